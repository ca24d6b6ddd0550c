//! An index of JSON text, for code that must look at a value more than once.
//!
//! It takes 16 bytes for each key and value, where a `serde_json::Value` takes up to several
//! hundred, and numbers keep their digits. It reads exactly the texts that `serde_json` reads.

use std::{borrow::Cow, fmt, iter};

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::Scanner;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    Boolean,
    /// A number that is only digits, perhaps after a minus sign.
    Integer,
    /// Any other number, such as `3.0`, `1e2` or `-0`.
    Float,
    String,
    Array,
    Object,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unreadable {
    Syntax,
    TooDeep,
}

/// A key or a value. They are listed in the order of the text.
#[derive(Clone, Copy)]
struct Span {
    start: u32,
    end: u32,
    /// This span, and all inside it.
    size: u32,
    kind: Kind,
    has_escapes: bool,
    is_key: bool,
    /// A key that comes again later in its object.
    is_replaced: bool,
}

pub(crate) struct Document<'a> {
    text: &'a str,
    /// The keys that have escapes, decoded. Their spans point here, and not into `text`.
    decoded_keys: String,
    spans: Vec<Span>,
    repeats_a_key: bool,
}

impl<'a> Document<'a> {
    /// `levels` is how many lists and objects may be around the innermost value.
    pub fn parse(text: &'a str, levels: usize) -> Result<Self, Unreadable> {
        u32::try_from(text.len()).map_err(|_| Unreadable::Syntax)?;
        let mut indexer = Indexer {
            document: Self {
                text,
                decoded_keys: String::new(),
                spans: Vec::with_capacity((text.len() / 8).min(4096) + 1),
                repeats_a_key: false,
            },
            open_keys: Vec::new(),
            failure: Unreadable::Syntax,
        };
        match Scanner::whole(text, |scanner| indexer.value(scanner, levels)) {
            Some(()) => Ok(indexer.document),
            None => Err(indexer.failure),
        }
    }

    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    /// Whether some object has a key twice. Only the last of them is a member, as in a `Value`.
    pub fn repeats_a_key(&self) -> bool {
        self.repeats_a_key
    }

    /// The text of each number that is a [`Kind::Float`].
    pub fn floats(&self) -> impl Iterator<Item = &str> {
        let floats = self.spans.iter().filter(|span| span.kind == Kind::Float);
        floats.map(|span| &self.text[span.start as usize..span.end as usize])
    }

    fn node(&self, index: usize) -> Node<'_> {
        Node {
            document: self,
            index,
        }
    }
}

/// A value in a [`Document`], or a key.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    document: &'a Document<'a>,
    index: usize,
}

impl<'a> Node<'a> {
    #[inline]
    fn span(self) -> &'a Span {
        &self.document.spans[self.index]
    }

    /// Its place among all the keys and values of the document.
    pub fn index(self) -> usize {
        self.index
    }

    /// Where in the text a value starts. `None` for a key.
    pub fn offset(self) -> Option<usize> {
        (!self.span().is_key).then_some(self.span().start as usize)
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.span().kind
    }

    /// How many keys and values it is made of, with itself.
    #[inline]
    pub fn size(self) -> usize {
        self.span().size as usize
    }

    /// The node that comes `count` places later, which must exist.
    pub fn after(self, count: usize) -> Self {
        self.document.node(self.index + count)
    }

    /// Whether `other` is this node, or inside it.
    pub fn holds(self, other: Self) -> bool {
        (self.index..self.index + self.size()).contains(&other.index)
    }

    /// A value as it was written.
    #[inline]
    pub fn text(self) -> &'a str {
        let span = self.span();
        let text = match span.is_key && span.has_escapes {
            true => &self.document.decoded_keys,
            false => self.document.text,
        };
        &text[span.start as usize..span.end as usize]
    }

    /// The characters of a key.
    #[inline]
    pub fn name(self) -> &'a str {
        self.text()
    }

    /// The characters of a string or a key.
    #[inline]
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let (span, text) = (self.span(), self.text());
        match span.kind {
            Kind::String if span.is_key => Some(text.into()),
            Kind::String if span.has_escapes => serde_json::from_str(text).ok().map(Cow::Owned),
            Kind::String => Some(text[1..text.len() - 1].into()),
            _ => None,
        }
    }

    /// Empty for what is no list.
    #[inline]
    pub fn elements(self) -> impl Iterator<Item = Self> + Clone {
        let (mut next, end) = self.inside(Kind::Array);
        iter::from_fn(move || {
            let element = (next < end).then(|| self.document.node(next))?;
            next += element.size();
            Some(element)
        })
    }

    /// Each key with its value. Empty for what is no object.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> + Clone {
        let (mut next, end) = self.inside(Kind::Object);
        iter::from_fn(move || {
            while next < end {
                let (key, value) = (self.document.node(next), self.document.node(next + 1));
                next += 1 + value.size();
                if !key.span().is_replaced {
                    return Some((key, value));
                }
            }
            None
        })
    }

    /// The members in the order of their names.
    pub fn sorted_members(self) -> Vec<(Self, Self)> {
        let mut members: Vec<_> = self.members().collect();
        members.sort_unstable_by_key(|(key, _)| key.name());
        members
    }

    pub fn get(self, name: &str) -> Option<Self> {
        let found = self.members().find(|(key, _)| key.name() == name);
        found.map(|(_, value)| value)
    }

    #[inline]
    fn inside(self, kind: Kind) -> (usize, usize) {
        let size = if self.kind() == kind { self.size() } else { 0 };
        (self.index + 1, self.index + size)
    }
}

struct Indexer<'a> {
    document: Document<'a>,
    /// The keys so far of each object that has not ended.
    open_keys: Vec<u32>,
    failure: Unreadable,
}

impl<'a> Indexer<'a> {
    fn value(&mut self, scanner: &mut Scanner<'a>, levels: usize) -> Option<()> {
        scanner.rest = scanner.after_space();
        let (index, start) = (self.document.spans.len(), scanner.offset());
        let first = *scanner.rest.first()?;
        if !matches!(first, b'[' | b'{') {
            let span = scalar(scanner, first)?;
            self.document.spans.push(span);
            return Some(());
        }
        let Some(levels) = levels.checked_sub(1) else {
            self.failure = Unreadable::TooDeep;
            return None;
        };
        if first == b'[' {
            self.document.spans.push(span(Kind::Array, start, start));
            scanner.array(|scanner| self.value(scanner, levels))?;
        } else {
            self.document.spans.push(span(Kind::Object, start, start));
            let first_key = self.open_keys.len();
            scanner.object(|scanner| {
                self.key(scanner)?;
                self.value(scanner, levels)
            })?;
            self.close_object(first_key);
        }
        let size = self.document.spans.len() - index;
        let span = &mut self.document.spans[index];
        (span.end, span.size) = (scanner.offset() as u32, size as u32);
        Some(())
    }

    fn key(&mut self, scanner: &mut Scanner<'a>) -> Option<()> {
        scanner.rest = scanner.after_space();
        let mut key = scalar(scanner, b'"')?;
        let document = &mut self.document;
        if key.has_escapes {
            let quoted = &document.text[key.start as usize..key.end as usize];
            key.start = document.decoded_keys.len() as u32;
            document.decoded_keys += &serde_json::from_str::<String>(quoted).ok()?;
            key.end = document.decoded_keys.len() as u32;
        } else {
            (key.start, key.end) = (key.start + 1, key.end - 1);
        }
        key.is_key = true;
        self.open_keys.push(document.spans.len() as u32);
        document.spans.push(key);
        scanner.token(":")
    }

    /// Marks the keys that a later one replaces.
    fn close_object(&mut self, first_key: usize) {
        let (keys, document) = (&mut self.open_keys[first_key..], &mut self.document);
        if may_repeat(keys, document) {
            keys.sort_unstable_by_key(|&key| (document.node(key as usize).name(), key));
            for pair in keys.windows(2) {
                let (earlier, later) = (pair[0] as usize, pair[1] as usize);
                if document.node(earlier).name() == document.node(later).name() {
                    document.spans[earlier].is_replaced = true;
                    document.repeats_a_key = true;
                }
            }
        }
        self.open_keys.truncate(first_key);
    }
}

/// The few keys of most objects differ in their length or at their ends, which spares the sorting.
fn may_repeat(keys: &[u32], document: &Document<'_>) -> bool {
    let mut seen = 0_u128;
    keys.iter().any(|&key| {
        let name = document.node(key as usize).name().as_bytes();
        let [first, last] = [name.first(), name.last()].map(|end| end.map_or(0, |it| *it as usize));
        let bit = 1 << ((name.len() + first * 7 + last * 29) % 128);
        let is_seen = seen & bit != 0;
        seen |= bit;
        is_seen
    })
}

fn span(kind: Kind, start: usize, end: usize) -> Span {
    Span {
        start: start as u32,
        end: end as u32,
        size: 1,
        kind,
        has_escapes: false,
        is_key: false,
        is_replaced: false,
    }
}

#[inline]
fn scalar(scanner: &mut Scanner<'_>, first: u8) -> Option<Span> {
    let (start, mut has_escapes) = (scanner.offset(), false);
    let kind = match first {
        b'"' => {
            let before = *scanner;
            if scanner.plain_string().is_none() {
                (*scanner, has_escapes) = (before, true);
                scanner.skip_string()?;
            }
            Kind::String
        }
        b't' => scanner.token("true").map(|()| Kind::Boolean)?,
        b'f' => scanner.token("false").map(|()| Kind::Boolean)?,
        b'n' => scanner.token("null").map(|()| Kind::Null)?,
        _ => match scanner.number().or_else(|| rare_number(scanner, start))? {
            "-0" => Kind::Float,
            digits if digits.bytes().all(|it| it.is_ascii_digit() || it == b'-') => Kind::Integer,
            _ => Kind::Float,
        },
    };
    Some(Span {
        has_escapes,
        ..span(kind, start, scanner.offset())
    })
}

/// A number that the scanner declines, because it might be too large for an `f64`.
fn rare_number<'a>(scanner: &mut Scanner<'a>, start: usize) -> Option<&'a str> {
    let rest = scanner.text.get(start..)?;
    let after = rest.trim_start_matches(|it| matches!(it, '0'..='9' | '-' | '+' | '.' | 'e' | 'E'));
    let number = &rest[..rest.len() - after.len()];
    scanner.rest = after.as_bytes();
    serde_json::from_str::<f64>(number).ok().map(|_| number)
}

/// What `serde_json` has against `text`. This builds no tree.
pub(crate) fn syntax_error(text: &str) -> Option<serde_json::Error> {
    serde_json::from_str::<Discarded>(text).err()
}

/// Unlike `IgnoredAny`, this has strings and numbers read in full.
struct Discarded;

impl<'de> Deserialize<'de> for Discarded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! discard {
    ($($method:ident($($value:ty)?)),+) => {$(
        fn $method<E>(self $(, _: $value)?) -> Result<Self, E> {
            Ok(self)
        }
    )+};
}

impl<'de> Visitor<'de> for Discarded {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON")
    }

    discard!(visit_unit(), visit_bool(bool), visit_str(&str));
    discard!(visit_u64(u64), visit_i64(i64), visit_f64(f64));

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self, A::Error> {
        while list.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        while map.next_entry::<Self, Self>()?.is_some() {}
        Ok(self)
    }
}
