//! The parts of a JSON-RPC message, as slices of its text. Reading them builds no tree.

use std::{borrow::Cow, fmt};

use rmcp::model::RequestId;
use serde::{Deserializer, de};
use serde_json::value::RawValue;

use crate::json::Scanner;

#[derive(Debug, PartialEq)]
pub(super) enum Envelope<'a> {
    Request {
        id: RequestId,
        method: Cow<'a, str>,
        params: ParamSlices<'a>,
    },
    Notification {
        method: String,
        params: ParamSlices<'a>,
    },
    Response {
        id: Option<RequestId>,
        /// The text of its `result`, or of its `error`.
        outcome: Result<&'a str, &'a str>,
    },
}

/// The parameters of a plain call, where they have their proper types.
#[derive(Debug, Default, PartialEq)]
pub(super) struct ParamSlices<'a> {
    pub name: Option<Cow<'a, str>>,
    pub arguments: Option<&'a str>,
    pub meta: Option<&'a str>,
    /// Whether the message holds any parameter but these.
    pub has_others: bool,
}

impl<'a> Envelope<'a> {
    /// `None` if the text is not a message.
    pub fn parse(message: &'a str) -> Option<Self> {
        Self::scan(message).or_else(|| Self::deserialize(message))
    }

    /// Reads the usual spelling of a request in one quick pass.
    pub(super) fn scan(message: &'a str) -> Option<Self> {
        let mut version = None;
        let mut id = None;
        let mut method = None;
        let mut params = None;
        Scanner::whole(message, |scanner| {
            scanner.members(|key, value| match key {
                "jsonrpc" => once(&mut version, value.token(r#""2.0""#)?),
                "id" => once(&mut id, serde_json::from_str(value.value()?).ok()?),
                "method" => once(&mut method, value.plain_string()?),
                "params" => once(&mut params, ParamSlices::scan(value)?),
                _ => None,
            })
        })?;
        Some(Self::Request {
            id: version.and(id)?,
            method: method?.into(),
            params: params.unwrap_or_default(),
        })
    }

    /// Reads any other message or spelling: escapes, unknown keys, `null`, deep nesting.
    pub(super) fn deserialize(message: &'a str) -> Option<Self> {
        let keys = ["jsonrpc", "id", "method", "params", "result", "error"];
        let [version, id, method, params, result, error] = pick(message, keys)?;
        if string(version?)? != "2.0" {
            return None;
        }
        let parse_id = |id: &str| serde_json::from_str::<RequestId>(id).ok();
        Some(match (method, id, result, error) {
            (Some(method), Some(id), None, None) => Self::Request {
                id: parse_id(id)?,
                method: string(method)?.into(),
                params: ParamSlices::deserialize(params)?,
            },
            (Some(method), None, None, None) => Self::Notification {
                method: string(method)?,
                params: ParamSlices::deserialize(params)?,
            },
            (None, Some(id), Some(result), None) => Self::Response {
                id: Some(parse_id(id)?),
                outcome: Ok(result),
            },
            (None, id, None, Some(error)) => Self::Response {
                id: id.and_then(parse_id),
                outcome: Err(error),
            },
            _ => return None,
        })
    }
}

impl<'a> ParamSlices<'a> {
    fn scan(scanner: &mut Scanner<'a>) -> Option<Self> {
        let object = |value: &mut Scanner<'a>| value.value().filter(|text| is_object(text));
        let mut params = Self::default();
        scanner.members(|key, value| match key {
            "name" => once(&mut params.name, value.plain_string()?.into()),
            "arguments" => once(&mut params.arguments, object(value)?),
            "_meta" => once(&mut params.meta, object(value)?),
            _ => {
                params.has_others = true;
                value.value().map(drop)
            }
        })?;
        Some(params)
    }

    /// `None` if the parameters or their `_meta` are not an object.
    fn deserialize(params: Option<&'a str>) -> Option<Self> {
        let mut slices = Self::default();
        let Some(params) = params.filter(|text| !is_absent(text)) else {
            return Some(slices);
        };
        let mut meta = None;
        let visit = |key: String, value: &'a str| {
            let is_taken = match &*key {
                "name" => {
                    slices.name = string(value).map(Cow::Owned);
                    slices.name.is_some()
                }
                "arguments" => {
                    slices.arguments = Some(value).filter(|text| is_object(text));
                    slices.arguments.is_some()
                }
                "_meta" => {
                    meta = Some(value).filter(|text| !is_absent(text));
                    true
                }
                _ => false,
            };
            slices.has_others |= !is_taken;
        };
        for_each_member(params, visit)?;
        slices.meta = meta;
        meta.is_none_or(is_object).then_some(slices)
    }
}

/// The values of these keys in an object. Of a repeated key, the last counts.
pub(super) fn pick<'a, const N: usize>(
    object: &'a str,
    keys: [&str; N],
) -> Option<[Option<&'a str>; N]> {
    let mut values = [None; N];
    for_each_member(object, |key, value| {
        if let Some(index) = keys.iter().position(|wanted| *wanted == key) {
            values[index] = Some(value);
        }
    })?;
    Some(values)
}

/// Visits each key with the text of its value. `None` if the text is not an object.
pub(super) fn for_each_member<'a>(
    object: &'a str,
    visit: impl FnMut(String, &'a str),
) -> Option<()> {
    struct Members<F>(F);

    impl<'de, F: FnMut(String, &'de str)> de::Visitor<'de> for Members<F> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
            while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
                self.0(key, value.get());
            }
            Ok(())
        }
    }

    let mut deserializer = serde_json::Deserializer::from_str(object);
    deserializer.deserialize_map(Members(visit)).ok()?;
    deserializer.end().ok()
}

fn string(json: &str) -> Option<String> {
    serde_json::from_str(json).ok()
}

fn is_object(json: &str) -> bool {
    json.starts_with('{')
}

/// PHP writes an empty object as `[]`.
fn is_absent(json: &str) -> bool {
    json == "null"
        || json
            .strip_prefix('[')
            .is_some_and(|rest| rest.trim_ascii() == "]")
}

/// Fills a slot, unless a repeated key has done so already.
fn once<T>(slot: &mut Option<T>, value: T) -> Option<()> {
    slot.replace(value).is_none().then_some(())
}
