//! A client's message: first what it weighs, and then what it says.

use rmcp::model::{CancelledNotificationMethod, ConstString, ErrorData, RequestId};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    envelope::{self, Envelope, ParamSlices},
    initialize,
    message::{self, Malformed},
    meta::{Meta, MetaReader},
    tolerance,
};
use crate::json::outside_strings;
use crate::wire::{Class, Method, Params, Refusal};

/// A pipeline reads arguments as text. All else becomes a tree, so its values are counted.
const MAX_VALUES: usize = 50_000;
/// A value costs at most this much while it is decoded and copied.
const BYTES_PER_VALUE: usize = 1024;
/// So little text cannot hold enough values to matter.
const UNCOUNTED_BYTES: usize = 512;

/// A message that is within the limits. A transport makes room for it before it is decoded.
pub(crate) struct Incoming<'a> {
    text: &'a str,
    pub(super) envelope: Envelope<'a>,
    /// What is kept of the parameters of a large `initialize`.
    cut_down: Option<Map<String, Value>>,
    /// An estimate of the memory that serving it takes, in bytes.
    pub weight: usize,
}

pub(crate) enum Message {
    Request(ParsedRequest),
    Notification {
        method: String,
        /// The request that it cancels.
        cancels: Option<RequestId>,
    },
    Reply(Reply),
}

/// A request as it was sent. Its method may not exist.
pub(crate) struct ParsedRequest {
    pub id: RequestId,
    /// The error is a name that is not in the table.
    pub method: Result<Method, String>,
    pub params: Params,
    pub meta: Meta,
}

/// A legacy client's reply to a question.
pub(crate) struct Reply {
    pub id: Option<RequestId>,
    /// The error says what the client sent in place of a result.
    pub answer: Result<Value, String>,
}

impl<'a> Incoming<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let not_a_message = || message::diagnose(bytes, None);
        let text = str::from_utf8(bytes).map_err(|_| not_a_message())?;
        Ok(Self {
            text,
            envelope: Envelope::parse(text).ok_or_else(not_a_message)?,
            cut_down: None,
            weight: bytes.len(),
        })
    }

    /// Adds the cost of its tree to its weight. A mock and a guard also make a tree of arguments.
    pub(super) fn weigh(&mut self, keeps_arguments_as_text: bool) -> Result<(), Malformed> {
        let text = self.text;
        let mut arguments = None;
        if let Envelope::Request { method, params, .. } = &self.envelope {
            arguments = params.arguments.filter(|_| keeps_arguments_as_text);
            if method == Method::Initialize.name() {
                self.cut_down = initialize::cut_down(text);
            }
        }
        let values = match arguments {
            _ if self.cut_down.is_some() => 0,
            Some(arguments) => {
                let start = arguments.as_ptr().addr() - text.as_ptr().addr();
                count_values(&text[..start]) + count_values(&text[start + arguments.len()..])
            }
            None => count_values(text),
        };
        if values > MAX_VALUES {
            let place = if keeps_arguments_as_text {
                " outside its arguments"
            } else {
                ""
            };
            let reason = format!(
                "Invalid request: the message holds over {MAX_VALUES} JSON values{place}; send less"
            );
            return Err(Malformed::new(
                text.as_bytes(),
                Refusal::INVALID_REQUEST,
                reason,
            ));
        }
        self.weight += values * BYTES_PER_VALUE;
        Ok(())
    }

    pub(super) fn decode(self, meta_reader: &MetaReader) -> Result<Message, Malformed> {
        let text = self.text;
        let unreadable = |error| message::diagnose(text.as_bytes(), Some(&error));
        match self.envelope {
            Envelope::Request {
                id,
                method,
                params: slices,
            } => {
                let (others, meta) = match self.cut_down {
                    Some(kept) => (kept, None),
                    None => (
                        other_params(text, &slices).map_err(unreadable)?,
                        slices.meta,
                    ),
                };
                let request = ParsedRequest {
                    id,
                    method: Method::named(&method).ok_or_else(|| method.into_owned()),
                    meta: meta_reader.read(meta).map_err(unreadable)?,
                    params: Params {
                        name: slices.name.map(Into::into),
                        arguments: slices.arguments.map(str::to_owned),
                        others,
                    },
                };
                // A call whose tool is unclear cannot be checked for its scopes, so it goes no further.
                if request.method == Ok(Method::CallTool)
                    && request.params.name_and_arguments().is_none()
                {
                    let reason =
                        "Invalid params: `name` must be a string, and `arguments` an object";
                    return Err(Malformed::new(
                        text.as_bytes(),
                        Refusal::INVALID_PARAMS,
                        reason,
                    ));
                }
                Ok(Message::Request(request))
            }
            Envelope::Notification { method, params } => {
                let others = other_params(text, &params).map_err(unreadable)?;
                let cancels = others
                    .get("requestId")
                    .filter(|_| method == CancelledNotificationMethod::VALUE)
                    .and_then(|id| RequestId::deserialize(id).ok());
                Ok(Message::Notification { method, cancels })
            }
            Envelope::Response { id, outcome } => {
                let answer = match outcome {
                    Ok(result) => Ok(serde_json::from_str(result).map_err(unreadable)?),
                    Err(error) => Err(describe_error(
                        &serde_json::from_str(error).map_err(unreadable)?,
                    )),
                };
                Ok(Message::Reply(Reply { id, answer }))
            }
        }
    }
}

impl ParsedRequest {
    pub fn method_name(&self) -> &str {
        match &self.method {
            Ok(method) => method.name(),
            Err(name) => name,
        }
    }

    #[cfg(feature = "http")]
    pub fn class(&self) -> Class {
        self.method
            .as_ref()
            .map_or(Class::Query, |method| method.class())
    }

    /// The tool, prompt, resource or task that it is for.
    pub fn target(&self) -> Option<&str> {
        let method = *self.method.as_ref().ok()?;
        if method == Method::Complete {
            let reference = self.params.others.get("ref")?;
            let field = if reference["type"] == "ref/prompt" {
                "name"
            } else {
                "uri"
            };
            return reference[field].as_str();
        }
        self.params.get_str(method.target_field()?)
    }
}

pub(super) fn describe_error(error: &ErrorData) -> String {
    format!(
        "the client sent the error {}: {:.256}",
        error.code.0, error.message
    )
}

/// The parameters that the slices do not hold.
fn other_params(message: &str, slices: &ParamSlices<'_>) -> serde_json::Result<Map<String, Value>> {
    let mut others = Map::new();
    let params = slices
        .has_others
        .then(|| envelope::pick(message, ["params"]));
    let Some(Some([Some(params)])) = params else {
        return Ok(others);
    };
    let mut members = Vec::new();
    envelope::for_each_member(params, |key, value| members.push((key, value)));
    for (key, value) in members {
        let is_taken = match &*key {
            "name" => slices.name.is_some(),
            "arguments" => slices.arguments.is_some(),
            other => other == "_meta",
        };
        if !is_taken {
            others.insert(key, serde_json::from_str(value)?);
        }
    }
    tolerance::mend_params(&mut others);
    Ok(others)
}

/// At least the number of values in a piece of JSON that starts outside a string.
fn count_values(json: &str) -> usize {
    if json.len() <= UNCOUNTED_BYTES {
        return 0;
    }
    let signs = outside_strings(json.as_bytes());
    1 + signs
        .filter(|(_, byte)| matches!(byte, b',' | b'[' | b'{'))
        .count()
}

#[cfg(test)]
pub(super) fn decode(bytes: &[u8]) -> Result<Message, Malformed> {
    let mut incoming = Incoming::parse(bytes)?;
    incoming.weigh(true)?;
    incoming.decode(&MetaReader::default())
}
