//! A value of front matter, and its JSON.

use std::fmt::Write;

pub(super) enum Node {
    /// A number, a boolean or null, as JSON.
    Literal(String),
    Text(String),
    List(Vec<Node>),
    Map(Fields),
}

pub(super) type Fields = Vec<(String, Node)>;

impl Node {
    pub(super) fn to_json(&self) -> String {
        match self {
            Self::Literal(json) => json.clone(),
            Self::Text(text) => quoted(text),
            Self::List(items) => {
                let items: Vec<_> = items.iter().map(Self::to_json).collect();
                format!("[{}]", items.join(","))
            }
            Self::Map(fields) => {
                let field = |(key, value): &(String, Self)| quoted(key) + ":" + &value.to_json();
                format!(
                    "{{{}}}",
                    fields.iter().map(field).collect::<Vec<_>>().join(",")
                )
            }
        }
    }
}

fn quoted(text: &str) -> String {
    let mut json = String::from('"');
    for character in text.chars() {
        if matches!(character, '"' | '\\' | ..' ') {
            // Writing to a string cannot fail.
            let _ = write!(json, "\\u{:04x}", u32::from(character));
        } else {
            json.push(character);
        }
    }
    json + "\""
}
