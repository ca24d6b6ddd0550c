//! JSON text that may be too large for a [`Document`](super::Document), such as an API's reply.
//!
//! A full index can be eight times as large as its text. This one holds only the ends of long lists
//! and objects. Whatever is short is scanned each time that it is passed.

use std::{borrow::Cow, iter, ops::Range};

use bytes::Bytes;

use super::{
    document::{Kind, syntax_error},
    lexer::{Lexer, outside_strings},
};

/// With 128 levels of nesting, the index is at worst half as large as the text.
const LONG_BYTES: usize = 4096;

pub(crate) struct SparseDocument {
    text: Bytes,
    /// Where each long list and object is, in the order of the text.
    long: Vec<Range<usize>>,
}

impl SparseDocument {
    /// `None` unless `serde_json` reads the text.
    pub fn parse(text: Bytes) -> Option<Self> {
        if syntax_error(str::from_utf8(&text).ok()?).is_some() {
            return None;
        }
        let mut open = Vec::new();
        let mut long = Vec::new();
        for (offset, byte) in outside_strings(&text) {
            match byte {
                b'[' | b'{' => open.push(offset),
                b']' | b'}' => {
                    let place = open.pop()?..offset + 1;
                    if place.len() >= LONG_BYTES {
                        long.push(place);
                    }
                }
                _ => {}
            }
        }
        long.sort_unstable_by_key(|place| place.start);
        Some(Self { text, long })
    }

    pub fn root(&self) -> SparseNode<'_> {
        self.at(self.next_token(0))
    }

    /// The node that has this [offset](SparseNode::offset).
    pub fn at(&self, start: usize) -> SparseNode<'_> {
        let mut rest = &self.text[start..];
        let length = match rest[0] {
            b'[' | b'{' => match self.long.binary_search_by_key(&start, |place| place.start) {
                Ok(index) => Some(self.long[index].len()),
                Err(_) => nested_length(rest),
            },
            b'"' => Lexer::Outside
                .next(&mut rest)
                .map(|string| string.bytes().len()),
            _ => rest
                .iter()
                .position(|byte| matches!(byte, b',' | b']' | b'}' | ..=b' ')),
        };
        SparseNode {
            document: self,
            start,
            end: length.map_or(self.text.len(), |length| start + length),
        }
    }

    /// The first place from `offset` on that holds no space, comma or colon.
    fn next_token(&self, mut offset: usize) -> usize {
        while matches!(self.text[offset], b',' | b':' | ..=b' ') {
            offset += 1;
        }
        offset
    }
}

/// The length of the list or object at the start of `json`.
fn nested_length(json: &[u8]) -> Option<usize> {
    let mut depth = 0;
    outside_strings(json).find_map(|(offset, byte)| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        (depth == 0).then_some(offset + 1)
    })
}

/// A value in a [`SparseDocument`], or a key.
#[derive(Clone, Copy)]
pub(crate) struct SparseNode<'a> {
    document: &'a SparseDocument,
    start: usize,
    end: usize,
}

impl<'a> SparseNode<'a> {
    /// Where in the text it starts.
    pub fn offset(self) -> usize {
        self.start
    }

    pub fn kind(self) -> Kind {
        match self.bytes() {
            [b'{', ..] => Kind::Object,
            [b'[', ..] => Kind::Array,
            [b'"', ..] => Kind::String,
            [b't' | b'f', ..] => Kind::Boolean,
            [b'n', ..] => Kind::Null,
            b"-0" => Kind::Float,
            number if number.iter().any(|byte| b".eE".contains(byte)) => Kind::Float,
            _ => Kind::Integer,
        }
    }

    /// Whether `other` is this node, or inside it.
    pub fn holds(self, other: Self) -> bool {
        (self.start..self.end).contains(&other.start)
    }

    /// Whether it is a list or an object that is not empty.
    pub fn has_parts(self) -> bool {
        matches!(self.kind(), Kind::Array | Kind::Object)
            && self.document.next_token(self.start + 1) < self.end - 1
    }

    /// The node as it was written.
    pub fn text(self) -> &'a str {
        str::from_utf8(self.bytes()).unwrap_or_default()
    }

    /// The characters of a string or a key.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let [b'"', characters @ .., b'"'] = self.bytes() else {
            return None;
        };
        match characters.contains(&b'\\') {
            true => serde_json::from_slice(self.bytes()).ok().map(Cow::Owned),
            false => str::from_utf8(characters).ok().map(Cow::Borrowed),
        }
    }

    /// The characters of a key.
    pub fn name(self) -> Cow<'a, str> {
        self.as_str().unwrap_or_default()
    }

    /// The value of a key.
    pub fn value(self) -> Self {
        self.document.at(self.document.next_token(self.end))
    }

    /// Empty for what is no list.
    pub fn elements(self) -> impl Iterator<Item = Self> + Clone {
        self.parts(Kind::Array)
    }

    /// Each key with its value, also if the key comes again. Empty for what is no object.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> + Clone {
        let mut parts = self.parts(Kind::Object);
        iter::from_fn(move || Some((parts.next()?, parts.next()?)))
    }

    /// The last member of this name, as in a `Value`.
    pub fn get(self, name: &str) -> Option<Self> {
        let named = self.members().filter(|(key, _)| key.name() == name);
        named.last().map(|(_, value)| value)
    }

    fn parts(self, kind: Kind) -> impl Iterator<Item = Self> + Clone {
        let mut offset = (self.kind() == kind).then_some(self.start + 1);
        iter::from_fn(move || {
            let start = self.document.next_token(offset?);
            let part = (start < self.end - 1).then(|| self.document.at(start))?;
            offset = Some(part.end);
            Some(part)
        })
    }

    fn bytes(self) -> &'a [u8] {
        &self.document.text[self.start..self.end]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::{Kind, LONG_BYTES, SparseDocument, SparseNode};

    fn values() -> impl Strategy<Value = Value> {
        let text = r#"[\\"\[\]{},: aé\n]{0,6}"#;
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            prop::sample::select(vec![0.5, -1e30]).prop_map(Value::from),
            text.prop_map(Value::from),
            Just(json!("]".repeat(LONG_BYTES))),
        ];
        leaf.prop_recursive(4, 24, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    fn rebuild(node: SparseNode<'_>) -> Value {
        let parts = node.elements().count() + node.members().count();
        assert_eq!(node.has_parts(), parts > 0);
        let member =
            |(key, _): (SparseNode<'_>, _)| (key.name().into_owned(), rebuild(key.value()));
        match node.kind() {
            Kind::Array => node.elements().map(rebuild).collect(),
            Kind::Object => node.members().map(member).collect(),
            Kind::String => node.as_str().unwrap().into(),
            Kind::Integer => node.text().parse::<i64>().unwrap().into(),
            Kind::Float => node.text().parse::<f64>().unwrap().into(),
            Kind::Boolean => node.text().parse::<bool>().unwrap().into(),
            Kind::Null => Value::Null,
        }
    }

    proptest! {
        #![proptest_config(crate::fuzzing::config(300))]

        #[test]
        fn fuzz_it_reads_what_serde_json_wrote(value in values(), cut in any::<prop::sample::Index>()) {
            for text in [value.to_string(), format!(" \r\n{value:#}\t")] {
                let document = SparseDocument::parse(text.clone().into()).unwrap();
                prop_assert_eq!(&rebuild(document.root()), &value);
                prop_assert_eq!(crate::json::compact(&text), value.to_string());

                let start = text.as_bytes()[..cut.index(text.len())].to_vec();
                let is_json = serde_json::from_slice::<Value>(&start).is_ok();
                prop_assert_eq!(SparseDocument::parse(start.into()).is_some(), is_json);
            }
        }
    }
}
