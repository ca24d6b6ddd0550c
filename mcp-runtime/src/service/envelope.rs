//! The parts of a JSON-RPC request that decide its route, as slices of its text.

use std::borrow::Cow;

use rmcp::model::RequestId;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json_scan::Scanner;

#[derive(Debug, PartialEq)]
pub(super) struct Envelope<'a> {
    pub id: RequestId,
    pub method: Cow<'a, str>,
    pub params: Params<'a>,
}

/// A field that is `null` is absent. Those that are not decoded hold the text of an object.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Params<'a> {
    pub name: Option<Cow<'a, str>>,
    pub uri: Option<String>,
    pub cursor: Option<String>,
    pub request_state: Option<String>,
    pub arguments: Option<&'a str>,
    pub meta: Option<&'a str>,
    pub input_responses: Option<&'a str>,
}

impl<'a> Envelope<'a> {
    /// `None` for anything but a request whose known fields have their proper types.
    pub fn parse(message: &'a str) -> Option<Self> {
        Self::scan(message).or_else(|| Self::deserialize(message))
    }

    /// The usual spelling of a call, in one quick pass.
    pub(super) fn scan(message: &'a str) -> Option<Self> {
        let (mut version, mut id, mut method, mut params) = (None, None, None, None);
        Scanner::whole(message, |scanner| {
            scanner.members(|key, value| match key {
                "jsonrpc" => once(&mut version, value.token(r#""2.0""#)?),
                "id" => once(&mut id, serde_json::from_str(value.value()?).ok()?),
                "method" => once(&mut method, value.plain_string()?),
                "params" => once(&mut params, Params::scan(value)?),
                _ => None,
            })
        })?;
        Some(Self {
            id: version.and(id)?,
            method: method?.into(),
            params: params.unwrap_or_default(),
        })
    }

    /// Any other spelling: escapes, unknown keys, `null`, deep nesting.
    pub(super) fn deserialize(message: &'a str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Sent<'a> {
            jsonrpc: String,
            id: RequestId,
            method: String,
            #[serde(borrow)]
            params: Option<&'a RawValue>,
        }
        // serde would also read the fields from a list.
        let message = Some(message).filter(|it| it.trim_ascii_start().starts_with('{'))?;
        let sent: Sent<'_> = serde_json::from_str(message).ok()?;
        let params = match object(sent.params)? {
            Some(params) => Params::deserialize(params)?,
            None => Params::default(),
        };
        (sent.jsonrpc == "2.0").then(|| Self {
            id: sent.id,
            method: sent.method.into(),
            params,
        })
    }
}

impl<'a> Params<'a> {
    fn scan(scanner: &mut Scanner<'a>) -> Option<Self> {
        let object = |value: &mut Scanner<'a>| value.value().filter(|text| text.starts_with('{'));
        let mut params = Self::default();
        scanner.members(|key, value| match key {
            "name" => once(&mut params.name, value.plain_string()?.into()),
            "arguments" => once(&mut params.arguments, object(value)?),
            "_meta" => once(&mut params.meta, object(value)?),
            _ => None,
        })?;
        Some(params)
    }

    fn deserialize(params: &'a str) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Sent<'a> {
            name: Option<String>,
            uri: Option<String>,
            cursor: Option<String>,
            request_state: Option<String>,
            #[serde(borrow)]
            arguments: Option<&'a RawValue>,
            #[serde(borrow, rename = "_meta")]
            meta: Option<&'a RawValue>,
            #[serde(borrow)]
            input_responses: Option<&'a RawValue>,
        }
        let sent: Sent<'_> = serde_json::from_str(params).ok()?;
        Some(Self {
            name: sent.name.map(Cow::Owned),
            uri: sent.uri,
            cursor: sent.cursor,
            request_state: sent.request_state,
            arguments: object(sent.arguments)?,
            meta: object(sent.meta)?,
            input_responses: object(sent.input_responses)?,
        })
    }
}

/// `None` if the field is of another type. PHP writes an empty object as `[]`.
fn object(field: Option<&RawValue>) -> Option<Option<&str>> {
    match field.map(RawValue::get) {
        Some(text) if text.starts_with('{') => Some(Some(text)),
        Some(text) if text.strip_prefix('[')?.trim_ascii() != "]" => None,
        _ => Some(None),
    }
}

/// Fills a slot, unless a repeated key or header has done so already.
pub(super) fn once<T>(slot: &mut Option<T>, value: T) -> Option<()> {
    slot.replace(value).is_none().then_some(())
}
