//! Which media types a request has and accepts, and turning a reply into one that it accepts.

use axum::http::HeaderMap;
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use bytes::Bytes;

pub(super) const JSON: &str = "application/json";
pub(super) const EVENTS: &str = "text/event-stream";
const BOTH: &str = "application/json, text/event-stream";

pub(super) fn has_type(headers: &HeaderMap, expected: &str) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|value| {
        let essence = value
            .as_bytes()
            .split(|&byte| byte == b';')
            .next()
            .unwrap_or_default();
        essence
            .trim_ascii()
            .eq_ignore_ascii_case(expected.as_bytes())
    })
}

/// The forms of reply that a client takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Accepted {
    pub(super) json: bool,
    pub(super) events: bool,
}

impl Accepted {
    pub(super) fn by(headers: &HeaderMap) -> Self {
        match headers.get(ACCEPT) {
            Some(value) if value != BOTH && !value.is_empty() => Self {
                json: accepts(headers, ["*/*", "application/*", JSON]),
                events: accepts(headers, ["*/*", "text/*", EVENTS]),
            },
            _ => Self {
                json: true,
                events: true,
            },
        }
    }
}

/// A stream with this message as its only event.
pub(super) fn as_event(json: &[u8]) -> Bytes {
    [b"event: message\ndata: ", json, b"\n\n"].concat().into()
}

/// `ranges` go from the widest to the narrowest, and the narrowest that is listed decides.
fn accepts(headers: &HeaderMap, ranges: [&str; 3]) -> bool {
    let values = headers
        .get_all(ACCEPT)
        .iter()
        .filter_map(|value| value.to_str().ok());
    let verdicts = values
        .flat_map(|value| value.split(','))
        .filter_map(|entry| {
            let mut parts = entry.split(';').map(str::trim);
            let listed = parts.next()?;
            let narrowness = ranges
                .iter()
                .position(|range| range.eq_ignore_ascii_case(listed))?;
            let is_refused =
                parts
                    .filter_map(|parameter| parameter.split_once('='))
                    .any(|(name, weight)| {
                        name.eq_ignore_ascii_case("q") && weight.parse() == Ok(0.0_f32)
                    });
            Some((narrowness, !is_refused))
        });
    verdicts.max().is_some_and(|(_, is_accepted)| is_accepted)
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    #[test]
    fn the_narrowest_range_decides() {
        for (accept, json, events) in [
            ("", true, true),
            ("*/*", true, true),
            ("Application/JSON; charset=utf-8", true, false),
            ("text/*;q=0.1", false, true),
            ("*/*, application/json;q=0", false, true),
            ("text/event-stream, */*;q=0.0", false, true),
            ("application/json-seq, text/html", false, false),
        ] {
            let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(accept))]);
            assert_eq!(
                Accepted::by(&headers),
                Accepted { json, events },
                "{accept}"
            );
        }
    }
}
