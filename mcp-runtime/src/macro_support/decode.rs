//! Decodes arguments from JSON text straight into a handler's types.

use std::{borrow::Cow, fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{
        self, DeserializeOwned, DeserializeSeed, IgnoredAny, IntoDeserializer, MapAccess, Visitor,
        value::MapAccessDeserializer,
    },
    forward_to_deserialize_any,
};
use serde_path_to_error::{Path, Segment, Track};

use super::parameter::Parameters;
use crate::{
    json::{Document, Kind, Node},
    schema::{Problem, member_path},
};

/// Blanking searches the message once for each value that was sent. This bounds the bytes read.
const MAX_SEARCHED_BYTES: usize = 50_000_000;
/// serde_json reads no deeper.
const MAX_LEVELS: usize = 128;
const NOT_VALID: &str = "is not valid";

/// Reads each argument that one of `parameters` names.
pub(super) fn named<P: Parameters>(arguments: &str, parameters: &P) -> Result<P::Slots, Problem> {
    object(arguments, || Named(parameters))
}

/// Reads a `T` from the arguments other than those `named`.
pub(super) fn others<T: DeserializeOwned>(arguments: &str, named: &[&str]) -> Result<T, Problem> {
    object(arguments, || Others {
        named,
        value: PhantomData,
    })
}

/// The value that serde gives a field of this type when it is missing: an `Option` has one.
pub(super) fn absent<T: DeserializeOwned>() -> Option<T> {
    T::deserialize(Absent).ok()
}

/// Keeping track of the path is slow, so it is done in a second attempt, after a failure.
fn object<'de, V: Visitor<'de>>(
    json: &'de str,
    visitor: impl Fn() -> V,
) -> Result<V::Value, Problem> {
    serde_json::Deserializer::from_str(json)
        .deserialize_map(visitor())
        .or_else(|_| {
            let (mut text, mut track) = (serde_json::Deserializer::from_str(json), Track::new());
            let outcome = serde_path_to_error::Deserializer::new(&mut text, &mut track)
                .deserialize_map(visitor());
            outcome.map_err(|error| problem(&error, &track.path(), json))
        })
}

/// The name of an argument, copied only if it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

struct Named<'a, P>(&'a P);

impl<'de, P: Parameters> Visitor<'de> for Named<'_, P> {
    type Value = P::Slots;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<P::Slots, A::Error> {
        let mut slots = P::Slots::default();
        while let Some(Name(name)) = map.next_key()? {
            self.0.read(&name, &mut map, &mut slots)?;
        }
        Ok(slots)
    }
}

struct Others<'a, T> {
    named: &'a [&'a str],
    value: PhantomData<T>,
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Others<'_, T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(Without {
            named: self.named,
            map,
        }))
    }
}

struct Without<'a, A> {
    named: &'a [&'a str],
    map: A,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Without<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(Name(name)) = self.map.next_key()? {
            if !self.named.contains(&&*name) {
                return seed.deserialize(name.into_deserializer()).map(Some);
            }
            self.map.next_value::<IgnoredAny>()?;
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

struct Absent;

impl<'de> Deserializer<'de> for Absent {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("absent"))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        visitor.visit_none()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// Says what was wanted at `path`, without what was sent, which serde's messages quote.
fn problem(error: &serde_json::Error, path: &Path, json: &str) -> Problem {
    let Ok(document) = Document::parse(json, MAX_LEVELS) else {
        return Problem::new("", NOT_VALID);
    };
    let (mut shown, mut sent) = (String::new(), document.root());
    for segment in path {
        match segment {
            Segment::Seq { index } => {
                shown = format!("{shown}[{index}]");
                sent = sent.elements().nth(*index).unwrap_or(sent);
            }
            Segment::Map { key } | Segment::Enum { variant: key } => {
                shown = member_path(&shown, key);
                sent = sent.get(key).unwrap_or(sent);
            }
            Segment::Unknown => {}
        }
    }
    let text = error.to_string();
    let place = format!(" at line {} column {}", error.line(), error.column());
    Problem::new(
        shown,
        unquoted(text.strip_suffix(&place).unwrap_or(&text), sent),
    )
}

fn unquoted(message: &str, sent: Node<'_>) -> String {
    let starts_with = |starts: &[&str]| starts.iter().any(|start| message.starts_with(start));
    if starts_with(&[
        "invalid type: ",
        "invalid value: ",
        "invalid length ",
        "unknown variant ",
        "unknown field ",
    ]) {
        let expected = message.rsplit_once(", expected ");
        return expected.map_or_else(
            || NOT_VALID.to_owned(),
            |(_, wanted)| format!("expected {wanted}"),
        );
    }
    // A type's own message, such as "not a valid date", is worth keeping.
    let mut message = message.to_owned();
    if !starts_with(&["missing field ", "duplicate field "]) {
        if sent.size().saturating_mul(message.len()) > MAX_SEARCHED_BYTES {
            return NOT_VALID.to_owned();
        }
        blank_out(sent, &mut message);
    }
    message
}

/// Replaces each string and number of `sent` where `message` has it as whole words.
fn blank_out(sent: Node<'_>, message: &mut String) {
    match sent.kind() {
        Kind::Array => sent.elements().for_each(|item| blank_out(item, message)),
        Kind::Object => sent.members().for_each(|(_, it)| blank_out(it, message)),
        Kind::Integer => replace_words(message, sent.text()),
        Kind::Float => {
            if let Ok(number) = sent.text().parse::<serde_json::Number>() {
                replace_words(message, &number.to_string());
            }
        }
        Kind::String => {
            let text = sent.as_str().unwrap_or_default();
            replace_words(message, &format!("{text:?}"));
            replace_words(message, text.trim());
        }
        Kind::Null | Kind::Boolean => {}
    }
}

fn replace_words(message: &mut String, words: &str) {
    if words.is_empty() || words.len() > message.len() {
        return;
    }
    let joins = |outside: Option<char>, inside: Option<char>| {
        outside.is_some_and(char::is_alphanumeric) && inside.is_some_and(char::is_alphanumeric)
    };
    let (mut blanked, mut copied) = (String::new(), 0);
    for (start, _) in message.match_indices(words) {
        let end = start + words.len();
        if !joins(message[..start].chars().next_back(), words.chars().next())
            && !joins(message[end..].chars().next(), words.chars().next_back())
        {
            blanked.extend([&message[copied..start], "…"]);
            copied = end;
        }
    }
    message.replace_range(..copied, &blanked);
}
