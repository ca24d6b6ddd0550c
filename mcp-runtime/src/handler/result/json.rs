//! Serializing a handler's data, once.

use std::io;

use serde::Serialize;
use serde_json::{
    Serializer,
    ser::{CompactFormatter, Formatter},
};

use super::{ToolError, ToolResult, bounded::Bounded, finite::StringsAsBytes};
use crate::{
    json::{escaped_pieces, long_numbers, outside_strings, plain_prefix},
    schema::member_path,
};

pub(crate) fn compact_json<T: Serialize + ?Sized>(value: &T) -> ToolResult<String> {
    counted_json(value).map(|(json, _)| json)
}

/// The largest integer that JavaScript, and so many a host, can tell from its neighbours.
pub(crate) const LARGEST_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// What was seen as a value was written, which saves the pipeline from parsing it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    /// The length of a list. An empty list and a `RawValue` have none.
    pub list_length: Option<usize>,
    pub has_large_integer: bool,
}

pub(super) fn counted_json<T: Serialize + ?Sized>(value: &T) -> ToolResult<(String, Tally)> {
    let (mut json, mut items) = (Bounded::new(), 0);
    let mut has_large_integer = false;
    let counter = Counter {
        open_lists: 0,
        outer_items: &mut items,
        has_large_integer: &mut has_large_integer,
    };
    let serialized =
        StringsAsBytes(value).serialize(&mut Serializer::with_formatter(&mut json, counter));
    let length = (items > 0 && json.written.starts_with(b"[")).then_some(items);
    serialized.map_err(|error| match error.is_io() {
        true => ToolError::over_ceiling(length.unwrap_or(0)),
        false => ToolError::unserializable(&path_at_end(&json.written), &error),
    })?;
    let tally = Tally {
        list_length: length,
        has_large_integer,
    };
    Ok((on_one_line(String::from_utf8(json.written)?), tally))
}

/// The path of the value that would have come next in compact JSON that breaks off.
fn path_at_end(json: &[u8]) -> String {
    enum Open<'a> {
        List { index: usize },
        Object { key: &'a [u8], key_start: usize },
    }
    let mut open = Vec::new();
    for (at, byte) in outside_strings(json) {
        match (byte, open.last_mut()) {
            (b'[', _) => open.push(Open::List { index: 0 }),
            (b'{', _) => open.push(Open::Object {
                key: b"",
                key_start: at + 1,
            }),
            (b']' | b'}', _) => drop(open.pop()),
            (b',', Some(Open::List { index })) => *index += 1,
            (b',', Some(Open::Object { key, key_start })) => (*key, *key_start) = (b"", at + 1),
            (b':', Some(Open::Object { key, key_start })) => *key = &json[*key_start..at],
            _ => {}
        }
    }
    open.iter().fold(String::new(), |path, open| match open {
        Open::List { index } => format!("{path}[{index}]"),
        Open::Object { key, .. } => match serde_json::from_slice::<String>(key) {
            Ok(name) => member_path(&path, &name),
            Err(_) => path,
        },
    })
}

struct Counter<'a> {
    open_lists: usize,
    outer_items: &'a mut usize,
    has_large_integer: &'a mut bool,
}

macro_rules! watch_size {
    ($($write:ident: $ty:ty => $size:ty),+) => {$(
        fn $write<W: io::Write + ?Sized>(&mut self, writer: &mut W, value: $ty) -> io::Result<()> {
            if value.abs_diff(0) > LARGEST_SAFE_INTEGER as $size {
                *self.has_large_integer = true;
            }
            CompactFormatter.$write(writer, value)
        }
    )+};
}

impl Formatter for Counter<'_> {
    watch_size!(write_u64: u64 => u64, write_i64: i64 => u64, write_u128: u128 => u128, write_i128: i128 => u128);

    /// Strings arrive here, from [`StringsAsBytes`].
    #[inline]
    fn write_byte_array<W>(&mut self, writer: &mut W, text: &[u8]) -> io::Result<()>
    where
        W: io::Write + ?Sized,
    {
        let (plain, rest) = text.split_at(plain_prefix(text));
        writer.write_all(b"\"")?;
        writer.write_all(plain)?;
        if !rest.is_empty() {
            let rest = str::from_utf8(rest).map_err(io::Error::other)?;
            escaped_pieces(rest).try_for_each(|piece| writer.write_all(piece.as_bytes()))?;
        }
        writer.write_all(b"\"")
    }

    /// Data that is passed on from an API arrives here, as text.
    fn write_raw_fragment<W>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()>
    where
        W: io::Write + ?Sized,
    {
        let is_large = |number: &str| {
            let size = number.parse::<u128>();
            size.is_ok_and(|size| size > LARGEST_SAFE_INTEGER.into())
        };
        *self.has_large_integer |= long_numbers(fragment).any(is_large);
        writer.write_all(fragment.as_bytes())
    }

    fn begin_array<W: io::Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open_lists += 1;
        writer.write_all(b"[")
    }

    fn end_array_value<W: io::Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        *self.outer_items += usize::from(self.open_lists == 1);
        Ok(())
    }

    fn end_array<W: io::Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open_lists -= 1;
        writer.write_all(b"]")
    }
}

/// A `RawValue` keeps its line breaks, which would end a stdio message early. JSON allows them
/// only between tokens, so they can simply go.
fn on_one_line(mut json: String) -> String {
    if memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some() {
        json.retain(|character| !matches!(character, '\n' | '\r'));
    }
    json
}

#[cfg(test)]
mod tests {
    use serde_json::{json, value::RawValue};

    use super::counted_json;

    proptest::proptest! {
        #![proptest_config(crate::fuzzing::config(300))]

        #[test]
        fn a_value_is_written_as_serde_json_writes_it(text in r#"([\x00-\x7f"\\]|\PC){0,40}"#) {
            #[derive(serde::Serialize)]
            struct All<'a> {
                #[serde(rename = "$ref")]
                reference: &'a str,
                #[serde(flatten)]
                tree: serde_json::Value,
                raw: Box<RawValue>,
                bytes: Option<std::ffi::CString>,
                letters: Vec<char>,
                variant: Result<&'a str, ()>,
            }
            let all = All {
                reference: &text,
                tree: json!({&text: [&text, 1.5, {"": &text}]}),
                raw: serde_json::value::to_raw_value(&text).unwrap(),
                bytes: std::ffi::CString::new(&*text).ok(),
                letters: text.chars().collect(),
                variant: Ok(&text),
            };
            let expected = serde_json::to_string(&all).unwrap();
            proptest::prop_assert_eq!(counted_json(&all).unwrap().0, expected);
        }
    }

    #[test]
    fn only_the_items_of_an_outermost_list_are_counted() {
        let count = |value| counted_json(&value).unwrap().1.list_length;
        assert_eq!(count(json!([[1, 2], {"a": [3]}, []])), Some(3));
        assert_eq!(count(json!({"a": [1, 2]})), None);
        let raw = RawValue::from_string("[1,\n2]".into()).unwrap();
        assert_eq!(
            counted_json(&raw).unwrap(),
            ("[1,2]".into(), Default::default())
        );
    }
}
