//! The settings form of a bundle, which has a field for each key of the server's `Config`.

use serde_json::{Map, Value, json};

use crate::commands::terminal::remark;

pub(super) struct Form {
    /// The bundle's `user_config`.
    pub fields: Map<String, Value>,
    /// The variables that carry the answers to the server.
    pub env: Map<String, Value>,
}

impl Form {
    /// `variables` are as the registry's `server.json` has them.
    pub fn of(variables: &[Value]) -> Self {
        let mut fields = Map::new();
        let mut env = Map::new();
        for variable in variables {
            let name = variable["name"].as_str().unwrap_or_default();
            env.insert(name.to_owned(), format!("${{user_config.{name}}}").into());
            fields.insert(name.to_owned(), field(name, variable));
        }
        Self { fields, env }
    }
}

fn field(name: &str, variable: &Value) -> Value {
    let description = variable["description"].as_str().unwrap_or(name);
    let is_required = variable["isRequired"] == true;
    let default = variable["default"].as_str();
    // A checkbox or a number cannot be left blank, which is how an optional key stays unset.
    let typed = default.and_then(|text| serde_json::from_str::<Value>(text).ok());
    let (kind, default) = match (variable["format"].as_str(), typed) {
        (Some("boolean"), Some(typed @ Value::Bool(_))) => ("boolean", Some(typed)),
        (Some("number"), Some(typed @ Value::Number(_))) => ("number", Some(typed)),
        (Some("number"), _) if is_required => ("number", None),
        (Some("filepath"), _) => (picker(name, description), default.map(Value::from)),
        _ => ("string", default.map(Value::from)),
    };
    let mut field = json!({
        "type": kind,
        "title": title(name),
        "description": description,
        "required": is_required,
    });
    if variable["isSecret"] == true {
        field["sensitive"] = true.into();
    }
    // Without a default, a host would pass on the placeholder itself. The server takes a blank
    // value for an unset one.
    if let Some(default) = default.or((!is_required).then(|| "".into())) {
        field["default"] = default;
    }
    field
}

fn title(name: &str) -> String {
    let words = name.replace('_', " ").to_lowercase();
    let mut letters = words.trim().chars();
    let first = letters.next().map(|letter| letter.to_ascii_uppercase());
    first.into_iter().chain(letters).collect()
}

/// A `PathBuf` may be a folder or a file, and the wrong picker would let nobody choose the right
/// one. So a path gets a picker only if its author has said which it is, and else a text field.
fn picker(name: &str, description: &str) -> &'static str {
    let kind = |word: &str| match word.to_lowercase().as_str() {
        "dir" | "directory" | "folder" => Some("directory"),
        "file" => Some("file"),
        _ => None,
    };
    let mut words = description.split([' ', '.', ',', ':', '\n']);
    let is_article = |word: &&str| ["the", "a", "an"].contains(&&*word.to_lowercase());
    let subject = words.find(|word| !is_article(word));
    let said = name
        .rsplit('_')
        .next()
        .and_then(kind)
        .or(subject.and_then(kind));
    said.unwrap_or_else(|| {
        remark(format_args!(
            "note: {name} gets a text field; for a picker, start its doc comment with \"The \
             folder\" or \"The file\""
        ));
        "string"
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{field, picker};

    #[test]
    fn a_path_gets_a_picker_only_if_its_kind_is_stated() {
        assert_eq!(picker("DATA_DIR", "Where notes go."), "directory");
        assert_eq!(picker("DATA_PATH", "The folder for notes."), "directory");
        assert_eq!(picker("DATABASE", "A file, in the data folder."), "file");
        assert_eq!(
            picker("DATABASE", "The database in the data folder."),
            "string"
        );
    }

    #[test]
    fn a_field_that_cannot_be_blank_needs_a_default() {
        for (variable, kind, default) in [
            (
                json!({"format": "boolean", "default": "true"}),
                "boolean",
                json!(true),
            ),
            (
                json!({"format": "boolean", "default": "yes"}),
                "string",
                json!("yes"),
            ),
            (json!({"format": "boolean"}), "string", json!("")),
            (
                json!({"format": "number", "default": "8"}),
                "number",
                json!(8),
            ),
            (
                json!({"format": "number", "isRequired": true}),
                "number",
                Value::Null,
            ),
            (json!({"format": "number"}), "string", json!("")),
            (json!({"default": "8"}), "string", json!("8")),
        ] {
            let field = field("KEY", &variable);
            assert_eq!(field["type"], kind, "{variable}");
            assert_eq!(field["default"], default, "{variable}");
        }
    }
}
