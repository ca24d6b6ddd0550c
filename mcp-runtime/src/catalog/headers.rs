//! Arguments that a modern HTTP client must repeat in `Mcp-Param-*` headers.
//!
//! A gateway may route or authorize by such a header, so it must say what the handler will get.

use std::{borrow::Cow, fmt};

use axum::http::{HeaderMap, HeaderValue};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserializer, de};
use serde_json::{Value, value::RawValue};

use crate::{
    handler::context::{Era, Request},
    wire::{Refusal, excerpt},
};

/// An argument with `x-mcp-header` in its schema.
pub(crate) struct HeaderArgument {
    path: Vec<String>,
    header: String,
}

impl HeaderArgument {
    /// The protocol allows them only where `properties` alone leads.
    pub fn all_in(schema: &Value, path: &[String]) -> Vec<Self> {
        let mut found = Vec::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let path = [path, std::slice::from_ref(name)].concat();
            found.extend(Self::all_in(property, &path));
            if let Some(header) = property["x-mcp-header"]
                .as_str()
                .filter(|header| !header.is_empty())
            {
                let header = format!("Mcp-Param-{header}");
                found.push(Self { path, header });
            }
        }
        found
    }

    /// Its value as JSON, if that is a string, a number or a boolean.
    fn value_in<'a>(&self, arguments: &'a str) -> Option<&'a str> {
        let member = |json, key: &String| {
            let mut object = serde_json::Deserializer::from_str(json);
            object.deserialize_map(Member(key)).ok()?
        };
        let value = self.path.iter().try_fold(arguments, member)?;
        (!value.starts_with(['n', '[', '{'])).then_some(value)
    }

    fn check(&self, headers: &HeaderMap, arguments: &str) -> Result<(), String> {
        let header = &self.header;
        let argument = || self.path.join(".");
        let mut sent = headers.get_all(header).iter();
        match (sent.next(), sent.next(), self.value_in(arguments)) {
            (None, _, None) => Ok(()),
            (_, Some(_), _) => Err(format!("duplicate {header} header")),
            (None, _, Some(_)) => Err(format!("missing {header} header for `{}`", argument())),
            (Some(_), _, None) => Err(format!(
                "unexpected {header} header for absent or null `{}`",
                argument()
            )),
            (Some(sent), _, Some(value)) => match header_text(sent) {
                Some(text) if says(&text, value) => Ok(()),
                Some(text) => Err(format!(
                    "{header} header `{}` does not match the argument `{}`",
                    excerpt(&text),
                    argument()
                )),
                None => Err(format!("{header} header is neither ASCII nor valid Base64")),
            },
        }
    }
}

/// Checks a call of a tool that is known only by its input schema, as to a mock or a guard.
#[cfg(feature = "testing")]
pub(crate) fn check_header_arguments(
    schema: &Value,
    sent: &str,
    request: &Request,
) -> Result<(), Refusal> {
    check_sent(&HeaderArgument::all_in(schema, &[]), sent, request)
}

fn check_each(
    arguments: &[HeaderArgument],
    request: &Request,
    check: impl Fn(&HeaderArgument, &HeaderMap) -> Result<(), String>,
) -> Result<(), Refusal> {
    let headers = (request.origin.headers.as_ref()).filter(|_| !request.is_indirect);
    let (Some(headers), Era::Modern) = (headers, request.era) else {
        return Ok(());
    };
    let checked = arguments
        .iter()
        .try_for_each(|argument| check(argument, headers));
    checked.map_err(|message| Refusal::new(Refusal::HEADER_MISMATCH, message))
}

/// What a header of the protocol says. Text that a header cannot hold comes as `=?base64?..?=`.
pub(crate) fn header_text(value: &HeaderValue) -> Option<Cow<'_, str>> {
    let text = value.to_str().ok()?;
    let encoded = text.strip_prefix("=?base64?");
    match encoded.and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => Some(
            String::from_utf8(STANDARD.decode(encoded).ok()?)
                .ok()?
                .into(),
        ),
        None => Some(text.into()),
    }
}

fn says(header: &str, json: &str) -> bool {
    /// `42.0` is `42`.
    fn trimmed(number: &str) -> &str {
        match number.split_once('.') {
            Some((whole, zeros))
                if !zeros.is_empty() && zeros.bytes().all(|digit| digit == b'0') =>
            {
                whole
            }
            _ => number,
        }
    }
    match serde_json::from_str(json) {
        Ok(Value::String(text)) => header == text,
        Ok(Value::Number(number)) => [json, &number.to_string()]
            .map(trimmed)
            .contains(&trimmed(header)),
        _ => header == json,
    }
}

/// Finds a member of an object without keeping the others. Of a repeated key, the last counts.
struct Member<'k>(&'k str);

impl<'de> de::Visitor<'de> for Member<'_> {
    type Value = Option<&'de str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            found = Some(value.get()).filter(|_| key == self.0).or(found);
        }
        Ok(found)
    }
}

/// Each header must match its argument as it was sent.
pub(crate) fn check_sent(
    arguments: &[HeaderArgument],
    sent: &str,
    request: &Request,
) -> Result<(), Refusal> {
    check_each(arguments, request, |argument, headers| {
        argument.check(headers, sent)
    })
}

/// A repair, such as of a name's letter case, must not bring in an argument without its header.
pub(crate) fn check_repaired(
    arguments: &[HeaderArgument],
    repaired: &str,
    request: &Request,
) -> Result<(), Refusal> {
    check_each(arguments, request, |argument, headers| {
        if headers.contains_key(&argument.header) {
            return Ok(());
        }
        argument.check(headers, repaired)
    })
}
