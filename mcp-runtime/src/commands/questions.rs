//! Puts a tool's questions to the person at the terminal.

use std::io::{self, IsTerminal, Write};

use serde_json::{Map, Value};

use super::{progress, terminal};
use crate::{
    handler::context::Answer,
    schema::Validator,
    schema::flatten::{Alternative, alternatives},
};

/// A script could not answer, so it is told at once that the tool needs a client that can.
pub(crate) fn can_be_asked() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Takes the `params` of `elicitation/create`. The end of the input cancels.
pub(crate) fn ask(question: &Value) -> Answer<Value> {
    progress::erase();
    terminal::remark(question["message"].as_str().unwrap_or_default());
    let form = &question["requestedSchema"];
    let fields = form["properties"].as_object().filter(|it| !it.is_empty());
    let answer = match (question["url"].as_str(), fields) {
        (Some(url), _) => agree(&format!("Open {url} in a browser. Go on?"), Value::Null),
        (None, None) => agree("Go on?", Map::new().into()),
        (None, Some(fields)) => fill_in(form, fields).map(Answer::Accept),
    };
    answer.unwrap_or(Answer::Cancel)
}

fn agree(prompt: &str, content: Value) -> Option<Answer<Value>> {
    loop {
        match yes_or_no(&read(&format!("{prompt} (y/n)"))?) {
            Some(true) => return Some(Answer::Accept(content)),
            Some(false) => return Some(Answer::Decline),
            None => {}
        }
    }
}

fn fill_in(form: &Value, fields: &Map<String, Value>) -> Option<Value> {
    let required = form["required"].as_array();
    let mut content = Map::new();
    for (name, field) in fields {
        let is_required = required.is_some_and(|all| all.iter().any(|it| it == name));
        let validator = Validator::supplied(field.clone()).ok();
        let prompt = prompt(name, field, is_required);
        let value = loop {
            let typed = read(&prompt)?;
            let value = match field.get("default") {
                _ if !typed.is_empty() => parse(&typed, field),
                None if is_required => continue,
                default => break default.cloned(),
            };
            match validator.as_ref().map(|it| it.check_value(&value)) {
                Some(Err(problems)) => terminal::remark(problems),
                _ => break Some(value),
            }
        };
        content.extend(value.map(|value| (name.clone(), value)));
    }
    Some(content.into())
}

fn prompt(name: &str, field: &Value, is_required: bool) -> String {
    let label = field["description"].as_str().or(field["title"].as_str());
    let choices = choices(field.get("items").unwrap_or(field));
    let mut hints = vec![match field["type"].as_str() {
        _ if !choices.is_empty() => choices.join(" | "),
        Some("boolean") => "y/n".to_owned(),
        kind => kind.unwrap_or("string").to_owned(),
    }];
    hints.extend((field["type"] == "array").then(|| "several, with commas".to_owned()));
    match field.get("default") {
        Some(default) => hints.push(format!("default {default}")),
        None => hints.extend((!is_required).then(|| "optional".to_owned())),
    }
    let label = label.map(|it| format!("{it}\n")).unwrap_or_default();
    format!("{label}{name} ({})", hints.join("; "))
}

fn choices(schema: &Value) -> Vec<&str> {
    let all = alternatives(schema, &[schema]);
    let values = all.iter().filter_map(Alternative::choices).flatten();
    values.filter_map(Value::as_str).collect()
}

/// What does not fit the field stays text, for the validator to explain.
fn parse(typed: &str, field: &Value) -> Value {
    let parsed = match field["type"].as_str() {
        Some("boolean") => yes_or_no(typed).map(Value::from),
        Some("integer" | "number") => serde_json::from_str(typed).ok(),
        Some("array") => {
            let items = typed.split(',').map(str::trim).filter(|it| !it.is_empty());
            Some(items.map(|item| parse(item, &field["items"])).collect())
        }
        _ => {
            let mut alike = choices(field);
            alike.retain(|it| it.eq_ignore_ascii_case(typed));
            (alike.len() == 1).then(|| alike[0].into())
        }
    };
    parsed.unwrap_or_else(|| typed.into())
}

fn yes_or_no(typed: &str) -> Option<bool> {
    match &*typed.to_ascii_lowercase() {
        "y" | "yes" | "true" => Some(true),
        "n" | "no" | "false" => Some(false),
        _ => None,
    }
}

fn read(prompt: &str) -> Option<String> {
    let _ = write!(
        io::stderr().lock(),
        "{}: ",
        terminal::without_escapes(prompt)
    );
    let mut line = String::new();
    if io::stdin().read_line(&mut line).unwrap_or(0) == 0 {
        terminal::remark("");
        return None;
    }
    Some(line.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn what_is_typed_takes_the_type_of_its_field() {
        let colours = json!({"anyOf": [{"const": "red"}, {"const": "blue"}]});
        for (typed, field, value) in [
            ("007", json!({"type": "string"}), json!("007")),
            ("7", json!({"type": "integer"}), json!(7)),
            ("seven", json!({"type": "integer"}), json!("seven")),
            ("Yes", json!({"type": "boolean"}), json!(true)),
            (
                "RED, blue,",
                json!({"type": "array", "items": colours}),
                json!(["red", "blue"]),
            ),
        ] {
            assert_eq!(super::parse(typed, &field), value);
        }
    }
}
