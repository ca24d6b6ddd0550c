//! Tells the strings of JSON text from what is between them, and judges nothing.
//!
//! This is for text that a [`Scanner`](super::Scanner) would decline: it may be wrong, break off,
//! or come in chunks that are too many to keep.

use std::{iter, ops::Range, slice};

use super::scanner::plain_prefix;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    /// One byte outside any string.
    Byte(u8),
    /// A string with its quotes, or as much of one as this chunk has.
    String(&'a [u8]),
}

impl Token<'_> {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Byte(byte) => slice::from_ref(byte),
            Self::String(bytes) => bytes,
        }
    }
}

/// What the last chunk ended in.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Lexer {
    #[default]
    Outside,
    InString,
    AfterBackslash,
}

impl Lexer {
    /// Takes the next token off `chunk`.
    #[inline]
    pub fn next<'a>(&mut self, chunk: &mut &'a [u8]) -> Option<Token<'a>> {
        let (&first, rest) = chunk.split_first()?;
        let start = match self {
            Self::Outside if first != b'"' => {
                *chunk = rest;
                return Some(Token::Byte(first));
            }
            Self::Outside | Self::AfterBackslash => 1,
            Self::InString => 0,
        };
        let (string, rest) = chunk.split_at(self.end_of_string(chunk, start));
        *chunk = rest;
        Some(Token::String(string))
    }

    /// The place after the closing quote, or else the end of `chunk`. No escape is open at `start`.
    #[inline]
    fn end_of_string(&mut self, chunk: &[u8], start: usize) -> usize {
        let mut end = start;
        while let Some(byte) = chunk.get(end) {
            end += 1;
            match byte {
                b'"' => {
                    *self = Self::Outside;
                    return end;
                }
                b'\\' => end += 1,
                _ => end += plain_prefix(&chunk[end..]),
            }
        }
        *self = match end > chunk.len() {
            true => Self::AfterBackslash,
            false => Self::InString,
        };
        chunk.len()
    }
}

/// Each byte that is in no string, with its place.
#[inline]
pub(crate) fn outside_strings(json: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut rest = json;
    iter::from_fn(move || {
        loop {
            if let Token::Byte(byte) = Lexer::Outside.next(&mut rest)? {
                return Some((json.len() - rest.len() - 1, byte));
            }
        }
    })
}

/// Where each string and key is, with its quotes. One that does not end is left out.
pub(crate) fn strings(json: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    iter::from_fn(move || {
        let start = end + memchr::memchr(b'"', &json[end..])?;
        let mut lexer = Lexer::InString;
        end = lexer.end_of_string(json, start + 1);
        (lexer == Lexer::Outside).then_some(start..end)
    })
}

/// A value without the spaces between its tokens.
#[cfg(any(feature = "openapi", test))]
pub(crate) fn compact(json: &str) -> String {
    let mut rest = json.as_bytes();
    let mut compact = Vec::with_capacity(rest.len());
    while let Some(token) = Lexer::Outside.next(&mut rest) {
        match token {
            Token::Byte(..=b' ') => {}
            Token::Byte(byte) => compact.push(byte),
            Token::String(string) => compact.extend_from_slice(string),
        }
    }
    String::from_utf8(compact).expect("only ASCII is left out")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::{Lexer, Token, outside_strings, strings};

    proptest! {
        #![proptest_config(crate::fuzzing::config(1000))]

        #[test]
        fn fuzz_strings_are_told_from_the_rest_however_the_text_is_cut(
            texts in prop::collection::vec(r#"[\\"\[\],aé\n]{0,20}"#, 1..5),
            chunk_length in 1..20_usize,
        ) {
            let json = Value::from(texts.clone()).to_string();
            let signs = format!("[{}]", ",".repeat(texts.len() - 1)).into_bytes();

            let decode = |place| serde_json::from_str::<String>(&json[place]).unwrap();
            prop_assert_eq!(Vec::from_iter(strings(json.as_bytes()).map(decode)), texts);
            let at_its_place = |(place, _): (usize, u8)| json.as_bytes()[place];
            prop_assert_eq!(&Vec::from_iter(outside_strings(json.as_bytes()).map(at_its_place)), &signs);

            let mut lexer = Lexer::default();
            let mut outside = Vec::new();
            for mut chunk in json.as_bytes().chunks(chunk_length) {
                while let Some(token) = lexer.next(&mut chunk) {
                    if let Token::Byte(byte) = token {
                        outside.push(byte);
                    }
                }
            }
            prop_assert_eq!(outside, signs);
        }
    }

    #[test]
    fn a_string_that_breaks_off_takes_the_rest_of_the_text() {
        for json in [r#"["a,b"#, r#"["a\"#, r#"["a\","#, "[\"a\n,"] {
            assert_eq!(
                Vec::from_iter(outside_strings(json.as_bytes())),
                [(0, b'[')]
            );
            assert_eq!(strings(json.as_bytes()).count(), 0);
        }
    }
}
