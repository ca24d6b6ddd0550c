//! Reads `key=value` words as a tool's arguments.

use serde_json::{Map, Value};

use crate::schema::flatten::{Alternative, alternatives};

/// `key=value` is text where the schema takes a string, and otherwise JSON. `key:=value` is always
/// JSON. What is not JSON stays text, so that the server can say what it wanted.
pub(super) fn parse<'a>(
    words: impl IntoIterator<Item = &'a str>,
    schema: &Value,
) -> Result<Map<String, Value>, String> {
    let root = alternatives(schema, &[schema]);
    let mut arguments = Map::new();
    for (index, word) in words.into_iter().enumerate() {
        let (key, text) = split(index, word)?;
        let (key, value) = match (key.strip_suffix(':'), serde_json::from_str(text)) {
            (Some(key), Ok(json)) => (key, json),
            (Some(key), Err(error)) => return Err(format!("`{key}:=` needs JSON: {error}")),
            (None, Ok(json)) if !takes_text(schema, &root, key) => (key, json),
            (None, _) => (key, text.into()),
        };
        if arguments.insert(key.to_owned(), value).is_some() {
            return Err(format!(
                "`{key}` is given twice; write a list as {key}='[\"a\", \"b\"]'"
            ));
        }
    }
    Ok(arguments)
}

/// The key and the value of the word at this index.
pub(super) fn split(index: usize, word: &str) -> Result<(&str, &str), String> {
    let parts = word.split_once('=').filter(|(key, _)| !key.is_empty());
    parts.ok_or_else(|| {
        format!(
            "argument {} must look like key=value; put quotes round a value that has spaces",
            index + 1
        )
    })
}

fn takes_text<'a>(schema: &'a Value, root: &[Alternative<'a>], key: &str) -> bool {
    root.iter()
        .flat_map(|object| alternatives(schema, &object.property(key)))
        .any(|shape| shape.kind == Some("string"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    fn parse(words: &[&str]) -> Result<Value, String> {
        let schema = json!({"type": "object", "properties": {
            "text": {"type": "string"},
            "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
            "count": {"type": "integer"},
            "tags": {"type": "array"},
            "anything": {},
        }});
        super::parse(words.iter().copied(), &schema).map(Value::from)
    }

    #[test]
    fn the_schema_decides_what_is_text() {
        let words = ["text=007", "note=1", "count=3", "tags=[1]", "anything=true"];
        let expected =
            json!({"text": "007", "note": "1", "count": 3, "tags": [1], "anything": true});
        assert_eq!(parse(&words), Ok(expected));
        assert_eq!(parse(&["text=a=b"]), Ok(json!({"text": "a=b"})));
        assert_eq!(parse(&["text="]), Ok(json!({"text": ""})));
        assert_eq!(parse(&["count=three"]), Ok(json!({"count": "three"})));
        assert_eq!(parse(&["note:=null"]), Ok(json!({"note": null})));
    }

    #[test]
    fn a_word_that_cannot_be_read_is_named() {
        let problem = |words| parse(words).unwrap_err();
        assert!(problem(&["text=a", "b"]).starts_with("argument 2 must look like key=value"));
        assert!(problem(&["tags=a", "tags=b"]).starts_with("`tags` is given twice"));
        assert!(problem(&["note:=nul"]).starts_with("`note:=` needs JSON"));
    }
}
