//! Writes a value as its `style` and `explode` say. A caller's text is escaped, and the style's own
//! separators are not.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::{
    json::{Kind, Node},
    openapi::description::{Encoding, Style},
    percent::encode,
};

/// A string as it is, and any other value as JSON.
pub(super) fn text(value: Node<'_>) -> Cow<'_, str> {
    value
        .as_str()
        .unwrap_or_else(|| super::select::compact(value).into())
}

/// The values in a list or an object, each with its key if it has one. `null` is left out.
fn parts(value: Node<'_>) -> Vec<(Option<&str>, Node<'_>)> {
    let mut parts: Vec<_> = match value.kind() {
        Kind::Array => value.elements().map(|it| (None, it)).collect(),
        Kind::Object => value
            .members()
            .map(|(key, it)| (Some(key.name()), it))
            .collect(),
        _ => vec![(None, value)],
    };
    parts.retain(|(_, it)| it.kind() != Kind::Null);
    parts
}

/// `a,b` for a list, and `key,a` or `key=a` for an object.
fn joined(
    value: Node<'_>,
    separator: char,
    explode: bool,
    escape: fn(&str) -> String,
) -> Result<String, String> {
    // A URL cannot hold the other separators unescaped.
    let written = match separator {
        ',' | '.' => separator.to_string(),
        _ => escape(&separator.to_string()),
    };
    let is_compound = matches!(value.kind(), Kind::Array | Kind::Object);
    let piece = |text: &str| match escape(text) {
        it if is_compound && separator != '.' && it.contains(&written) => Err(format!(
            "an item must not hold {separator:?}, which separates the items"
        )),
        it => Ok(it),
    };
    let mut pieces = Vec::new();
    for (key, part) in parts(value) {
        let part = piece(&text(part))?;
        pieces.push(match key {
            Some(key) => format!(
                "{}{}{part}",
                piece(key)?,
                if explode { "=" } else { &written }
            ),
            None => part,
        });
    }
    Ok(pieces.join(&written))
}

pub(super) fn in_path(name: &str, value: Node<'_>, encoding: Encoding) -> Result<String, String> {
    let Encoding { style, explode, .. } = encoding;
    let written = match style {
        Style::Label => format!(
            ".{}",
            joined(value, if explode { '.' } else { ',' }, explode, encode)?
        ),
        Style::Matrix => {
            let pair = |(name, value): Pair| match value.is_empty() {
                true => format!(";{}", encode(&name)),
                false => format!(";{}={value}", encode(&name)),
            };
            pairs(name, value, encoding)?
                .into_iter()
                .map(pair)
                .collect()
        }
        Style::Delimited(separator) => joined(value, separator, explode, encode)?,
        Style::DeepObject | Style::Cookie | Style::Json => encode(&super::select::compact(value)),
    };
    // No escape hides these from a server, which would resolve them to another resource.
    let is_dots = |step: &str| matches!(step, "." | "..");
    let is_empty = written.split("%2F").all(str::is_empty);
    if is_empty || written.replace("%5C", "%2F").split("%2F").any(is_dots) {
        return Err("must not be empty, or have `.` or `..` as a step of a path".to_owned());
    }
    // Other signs stay escaped, because after a `:` or a `;` a server may read another action.
    Ok(match encoding.allows_reserved {
        true => written.replace("%2F", "/"),
        false => written,
    })
}

pub(super) fn in_header(value: Node<'_>, encoding: Encoding) -> Result<String, String> {
    let written = match encoding.style {
        Style::Delimited(separator) => joined(value, separator, encoding.explode, str::to_owned)?,
        _ => super::select::compact(value),
    };
    match written.contains(|it: char| it.is_control() && it != '\t') {
        true => Err("must not hold a line break or control character".to_owned()),
        false => Ok(written),
    }
}

/// A name as it is, and a value that is escaped.
pub(super) type Pair = (String, String);

pub(super) fn written((name, value): &Pair) -> String {
    format!("{}={value}", encode(name))
}

/// For a query, a cookie or a form.
pub(super) fn pairs(name: &str, value: Node<'_>, encoding: Encoding) -> Result<Vec<Pair>, String> {
    let mut pairs = escaped_pairs(name, value, encoding)?;
    for (_, written) in &mut pairs {
        if encoding.style == Style::Cookie {
            *written = percent_decode_str(written).decode_utf8_lossy().into_owned();
            if written.contains(|sign: char| sign == ';' || !sign.is_ascii_graphic()) {
                return Err("must have only visible ASCII characters, and no `;`".to_owned());
            }
        } else if encoding.allows_reserved {
            // Among the items of a list, a bare comma is the separator.
            let has_items = !encoding.explode && matches!(value.kind(), Kind::Array | Kind::Object);
            for sign in HARMLESS_SIGNS.matches(|sign| sign != ',' || !has_items) {
                *written = written.replace(&encode(sign), sign);
            }
        }
    }
    Ok(pairs)
}

/// The reserved characters of RFC 3986 that can neither end a value in a query nor change it.
const HARMLESS_SIGNS: &str = ":/?[]@!$'()*,";

fn escaped_pairs(name: &str, value: Node<'_>, encoding: Encoding) -> Result<Vec<Pair>, String> {
    let separator = match encoding.style {
        Style::Json => {
            return Ok(vec![(
                name.to_owned(),
                encode(&super::select::compact(value)),
            )]);
        }
        Style::DeepObject => {
            let mut pairs = Vec::new();
            add_nested(name.to_owned(), value, &mut pairs, &mut {
                MAX_NESTED_NAME_BYTES
            })?;
            return Ok(pairs);
        }
        Style::Delimited(separator) => separator,
        Style::Label | Style::Matrix | Style::Cookie => ',',
    };
    let parts = parts(value);
    if encoding.explode || parts.is_empty() {
        let pair =
            |(key, part): (Option<&str>, _)| (key.unwrap_or(name).to_owned(), encode(&text(part)));
        return Ok(parts.into_iter().map(pair).collect());
    }
    Ok(vec![(
        name.to_owned(),
        joined(value, separator, false, encode)?,
    )])
}

/// Each name repeats all the keys above it, so a small value could otherwise grow without bound.
const MAX_NESTED_NAME_BYTES: usize = 4 * 1024 * 1024;

/// OpenAPI defines only `name[key]`. Deeper values go as Rails, PHP and Stripe read them.
fn add_nested(
    name: String,
    value: Node<'_>,
    pairs: &mut Vec<Pair>,
    room: &mut usize,
) -> Result<(), String> {
    *room = room
        .checked_sub(name.len())
        .ok_or("is too large for a query or a form")?;
    if !matches!(value.kind(), Kind::Array | Kind::Object) {
        pairs.push((name, encode(&text(value))));
        return Ok(());
    }
    for (index, (key, part)) in parts(value).into_iter().enumerate() {
        if key.is_some_and(|it| it.contains(['[', ']'])) {
            return Err("a key must not hold `[` or `]`".to_owned());
        }
        let key = key.map_or_else(|| index.to_string(), str::to_owned);
        add_nested(format!("{name}[{key}]"), part, pairs, room)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;
    use crate::json::Document;

    /// The table of examples in OpenAPI 3.1.1, under "Style Examples".
    #[test]
    fn each_style_is_written_as_the_specification_shows() {
        let values = [r#""blue""#, r#"["blue","black"]"#, r#"{"R":100,"G":200}"#];
        let comma = Style::Delimited(',');
        for (is_path, style, explode, expected) in [
            (
                true,
                Style::Matrix,
                false,
                [";c=blue", ";c=blue,black", ";c=R,100,G,200"],
            ),
            (
                true,
                Style::Matrix,
                true,
                [";c=blue", ";c=blue;c=black", ";R=100;G=200"],
            ),
            (
                true,
                Style::Label,
                false,
                [".blue", ".blue,black", ".R,100,G,200"],
            ),
            (
                true,
                Style::Label,
                true,
                [".blue", ".blue.black", ".R=100.G=200"],
            ),
            (true, comma, false, ["blue", "blue,black", "R,100,G,200"]),
            (true, comma, true, ["blue", "blue,black", "R=100,G=200"]),
            (
                false,
                comma,
                false,
                ["c=blue", "c=blue,black", "c=R,100,G,200"],
            ),
            (
                false,
                comma,
                true,
                ["c=blue", "c=blue&c=black", "R=100&G=200"],
            ),
            (
                false,
                Style::Delimited(' '),
                false,
                ["c=blue", "c=blue%20black", "c=R%20100%20G%20200"],
            ),
            (
                false,
                Style::Delimited('|'),
                false,
                ["c=blue", "c=blue%7Cblack", "c=R%7C100%7CG%7C200"],
            ),
            (
                false,
                Style::DeepObject,
                true,
                [
                    "c=blue",
                    "c%5B0%5D=blue&c%5B1%5D=black",
                    "c%5BR%5D=100&c%5BG%5D=200",
                ],
            ),
        ] {
            let write = |json| {
                let (value, encoding) = (
                    Document::parse(json, 8).ok().unwrap(),
                    Encoding {
                        style,
                        explode,
                        allows_reserved: false,
                    },
                );
                match is_path {
                    true => in_path("c", value.root(), encoding).unwrap(),
                    false => Vec::from_iter(
                        pairs("c", value.root(), encoding)
                            .unwrap()
                            .iter()
                            .map(written),
                    )
                    .join("&"),
                }
            };
            assert_eq!(values.map(write), expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(21), ..ProptestConfig::default() })]

        #[test]
        fn any_items_stay_in_one_segment_and_come_back(items in prop::collection::vec(r"([./\\?#&=%,;{}]|\PC){0,4}", 1..4)) {
            let json = json!(items).to_string();
            let value = Document::parse(&json, 8).ok().unwrap();
            if let Ok(segment) = in_path("c", value.root(), Encoding::SIMPLE) {
                prop_assert!(!segment.contains(['/', '\\', '?', '#', ';', '{']), "{segment}");
                let read = segment.split(',').map(|it| percent_decode_str(it).decode_utf8().unwrap());
                prop_assert_eq!(read.collect::<Vec<_>>(), items);
            }
        }

        #[test]
        fn text_with_reserved_signs_stays_below_its_place_and_comes_back(text in r"(%2[eEfF]|[./\\?#&=%+,;:]|\PC){1,8}") {
            let json = json!(text).to_string();
            let value = Document::parse(&json, 8).ok().unwrap();
            let encoding = Encoding { allows_reserved: true, ..Encoding::SIMPLE };
            let mut url = url::Url::parse("https://api.test").unwrap();
            url.set_query(Some(&written(&pairs("c", value.root(), encoding).unwrap()[0])));
            prop_assert_eq!(url.query_pairs().collect::<Vec<_>>(), [("c".into(), (&text).into())]);
            if let Ok(path) = in_path("c", value.root(), encoding) {
                url.set_path(&format!("/files/{path}"));
                let read = percent_decode_str(url.path()).decode_utf8().unwrap();
                prop_assert_eq!(read, format!("/files/{text}"));
            }
        }
    }
}
