//! Reads the values of a description as authors really write them.

use serde_json::Value;

use crate::schema::nearest;

/// How many media types, headers, schemes or requirements are read of one list of them. Any number
/// of operations may share that list.
pub(super) const MAX_LISTED: usize = 100;

/// The entries of a list. What is no list has none.
pub(in crate::openapi) fn entries(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The members of an object. What is no object has none.
pub(in crate::openapi) fn members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let members = object.as_object().into_iter().flatten();
    members.map(|(name, value)| (name.as_str(), value))
}

/// A name or a version, which YAML reads as a number if it looks like one and has no quotes.
pub(in crate::openapi) fn word(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.trim().to_owned()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// A flag, which some descriptions put in quotes.
pub(super) fn is_true(flag: &Value) -> bool {
    flag == true
        || flag
            .as_str()
            .is_some_and(|text| text.trim().eq_ignore_ascii_case("true"))
}

/// Refuses the first key that is not `known`, because a misspelt key would do nothing.
pub(in crate::openapi) fn check_keys<'a>(
    mut keys: impl Iterator<Item = &'a str>,
    known: &[&str],
) -> Result<(), String> {
    let Some(unknown) = keys.find(|key| !known.contains(key)) else {
        return Ok(());
    };
    let advice = match nearest(unknown, known.iter().copied()) {
        Some(guess) => format!("did you mean `{guess}`?"),
        None => format!("it takes {}", known.join(", ")),
    };
    Err(format!("it has the unknown key {unknown:?}; {advice}"))
}
