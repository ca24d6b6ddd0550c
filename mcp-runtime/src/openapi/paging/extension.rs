//! Reads `x-mcp.paging`, in which an operator says how an operation is paged.

use serde_json::{Map, Value};

use super::{Paging, Step};
use crate::{
    openapi::{
        chosen::Chosen,
        description::{Files, Operation, Place},
    },
    schema::nearest,
};

const EXAMPLE: &str = "`none`, or an object such as {by: page, parameter: p}";
const WAYS: &str = "page, offset, token or link";
const COMMON_KEYS: [&str; 4] = ["by", "parameter", "size", "items"];

/// The paging that the description states for an operation, if it states one.
pub(in crate::openapi) fn stated_in_description(
    files: &Files,
    chosen: &Chosen,
) -> Result<Option<Paging>, String> {
    // An operation that cannot be read is skipped, with its reason, when its tool is made.
    let Ok(operation) = Operation::read(files, &chosen.route) else {
        return Ok(None);
    };
    let read = |stated| match parse(stated, &operation)? {
        paging if paging.is_none() || chosen.effect.is_read_only() => Ok(paging),
        _ => Err(
            "is for an operation that only reads, because a walk repeats its requests; \
                  state that with `x-mcp.effect`"
                .to_owned(),
        ),
    };
    let paging = operation.stated_paging.map(read).transpose();
    paging.map_err(|why| format!("{}: x-mcp.paging {why}", chosen.route))
}

fn parse(stated: &Value, operation: &Operation<'_>) -> Result<Paging, String> {
    let keys = match stated {
        Value::Bool(false) => return Ok(Paging::none()),
        Value::String(word) if word.trim().eq_ignore_ascii_case("none") => {
            return Ok(Paging::none());
        }
        Value::Object(keys) => Keys { keys, operation },
        _ => return Err(format!("must be {EXAMPLE}")),
    };
    let way = keys.text("by")?.map(str::to_ascii_lowercase);
    let own_key = match way.as_deref() {
        Some("page" | "offset") => Some("first"),
        Some("token") => Some("next"),
        Some("link") => None,
        Some(other) => {
            return Err(format!(
                "has `by: {}`, which must be {WAYS}",
                other.escape_debug()
            ));
        }
        None => return Err(format!("needs `by`, which is {WAYS}")),
    };
    keys.refuse_others(&Vec::from_iter(COMMON_KEYS.into_iter().chain(own_key)))?;
    let parameter = keys.parameter("parameter")?;
    let parameter =
        parameter.ok_or("needs `parameter`, the query parameter that chooses the page")?;
    let size = keys.parameter("size")?;
    if size.as_ref() == Some(&parameter) {
        return Err(format!(
            "has {parameter:?} as both its `parameter` and its `size`"
        ));
    }
    let step = match way.as_deref() {
        Some("link") => Step::Link(parameter),
        Some("token") => Step::Token {
            parameter,
            pointer: keys.pointer("next")?.ok_or(
                "needs `next`, the place of the token in a reply, as a JSON pointer such as /meta/next",
            )?,
        },
        way => Step::Counter {
            parameter,
            counts_items: way == Some("offset"),
            first: keys.number("first")?,
        },
    };
    Ok(Paging {
        step,
        items_at: keys.pointer("items")?,
        size,
    })
}

struct Keys<'a> {
    keys: &'a Map<String, Value>,
    operation: &'a Operation<'a>,
}

impl Keys<'_> {
    fn refuse_others(&self, known: &[&str]) -> Result<(), String> {
        match self.keys.keys().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(format!(
                "has the key {key:?}, but with this `by` its keys are {}",
                known.join(", ")
            )),
            None => Ok(()),
        }
    }

    fn text(&self, key: &str) -> Result<Option<&str>, String> {
        match self.keys.get(key) {
            Some(Value::String(text)) => Ok(Some(text.trim())),
            Some(_) => Err(format!("must have text as its `{key}`")),
            None => Ok(None),
        }
    }

    fn number(&self, key: &str) -> Result<Option<u64>, String> {
        let read = |value: &Value| {
            let number = value
                .as_u64()
                .or_else(|| value.as_str()?.trim().parse().ok());
            number
                .ok_or_else(|| format!("must have a whole number, such as 0 or 1, as its `{key}`"))
        };
        self.keys.get(key).map(read).transpose()
    }

    fn pointer(&self, key: &str) -> Result<Option<String>, String> {
        match self.text(key)? {
            Some(text) if !text.starts_with('/') => Err(format!(
                "has {text:?} as its `{key}`, which must be a JSON pointer such as \"/meta/{key}\""
            )),
            text => Ok(text.map(str::to_owned)),
        }
    }

    /// An API ignores a parameter that is mistyped, so it must be one that the operation declares.
    fn parameter(&self, key: &str) -> Result<Option<String>, String> {
        let Some(name) = self.text(key)? else {
            return Ok(None);
        };
        let parameters = self.operation.parameters.iter();
        let in_query = parameters.filter(|parameter| parameter.place == Place::Query);
        let declared = Vec::from_iter(in_query.map(|parameter| parameter.name.as_str()));
        if declared.contains(&name) {
            return Ok(Some(name.to_owned()));
        }
        let advice = match nearest(name, declared.iter().copied()) {
            Some(guess) => format!("did you mean {guess:?}?"),
            None => "if the API has it, add it to the operation's `parameters`".to_owned(),
        };
        Err(format!(
            "has {name:?} as its `{key}`, which is no query parameter of the operation; {advice}"
        ))
    }
}
