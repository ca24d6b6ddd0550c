//! Walks over JSON text without decoding it.
//!
//! Every method gives `None` for text that is wrong, and also for some that is merely rare, such
//! as a number with a huge exponent. What it does accept, `serde_json` reads as a `Value`. So a
//! caller may trust a `Some`, and must leave a `None` to a full parser, which knows what to say.
//! [`Document`](super::Document) is one that builds no tree.

/// Lists and objects around the innermost part of one [`Scanner::value`].
const MAX_DEPTH: usize = 32;
/// With two digits of exponent, no number this short overflows an `f64`.
const MAX_NUMBER_BYTES: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    pub(super) text: &'a str,
    pub(super) rest: &'a [u8],
}

impl<'a> Scanner<'a> {
    /// Runs `read`, which must consume all of `text`.
    pub fn whole<T>(text: &'a str, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut scanner = Self {
            text,
            rest: text.as_bytes(),
        };
        read(&mut scanner).filter(|_| scanner.after_space().is_empty())
    }

    /// The text of a value of any type.
    pub fn value(&mut self) -> Option<&'a str> {
        self.text_of(|scanner| scanner.skip_value(MAX_DEPTH))
    }

    /// A string that has no escapes, so that its text is its value.
    #[inline]
    pub fn plain_string(&mut self) -> Option<&'a str> {
        self.token("\"")?;
        let start = self.offset();
        let length = plain_prefix(self.rest);
        self.rest = self.rest.get(length..)?.strip_prefix(b"\"")?;
        self.text.get(start..start + length)
    }

    #[inline]
    pub fn number(&mut self) -> Option<&'a str> {
        self.text_of(Self::skip_number)
    }

    /// Consumes `token` if it comes next.
    #[inline]
    pub fn token(&mut self, token: &str) -> Option<()> {
        self.rest = match self.rest.strip_prefix(token.as_bytes()) {
            Some(rest) => rest,
            None => self.after_space().strip_prefix(token.as_bytes())?,
        };
        Some(())
    }

    /// Reads an object. `member` consumes a key, its colon and its value.
    #[inline]
    pub(super) fn object(&mut self, member: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.sequence("{", member, "}")
    }

    /// Reads an object whose keys have no escapes. `value` consumes the value of each.
    #[inline]
    pub fn members(
        &mut self,
        mut value: impl FnMut(&'a str, &mut Self) -> Option<()>,
    ) -> Option<()> {
        self.object(|scanner| {
            let key = scanner.plain_string()?;
            scanner.token(":")?;
            value(key, scanner)
        })
    }

    #[inline]
    pub fn array(&mut self, item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.sequence("[", item, "]")
    }

    #[inline]
    fn sequence(
        &mut self,
        open: &str,
        mut part: impl FnMut(&mut Self) -> Option<()>,
        close: &str,
    ) -> Option<()> {
        self.token(open)?;
        if self.token(close).is_some() {
            return Some(());
        }
        loop {
            part(self)?;
            if self.token(",").is_none() {
                return self.token(close);
            }
        }
    }

    #[inline]
    fn text_of(&mut self, skip: impl FnOnce(&mut Self) -> Option<()>) -> Option<&'a str> {
        self.rest = self.after_space();
        let start = self.offset();
        skip(self)?;
        self.text.get(start..self.offset())
    }

    /// How many bytes have been consumed.
    #[inline]
    pub(super) fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    #[inline]
    pub(super) fn after_space(&self) -> &'a [u8] {
        let mut rest = self.rest;
        while let [b' ' | b'\t' | b'\n' | b'\r', after @ ..] = rest {
            rest = after;
        }
        rest
    }

    #[inline]
    fn skip_value(&mut self, depth: usize) -> Option<()> {
        self.rest = self.after_space();
        match self.rest.first()? {
            b'"' => self.skip_string(),
            b'{' | b'[' => self.skip_nested(depth.checked_sub(1)?),
            b't' => self.token("true"),
            b'f' => self.token("false"),
            b'n' => self.token("null"),
            _ => self.skip_number(),
        }
    }

    fn skip_nested(&mut self, depth: usize) -> Option<()> {
        if self.rest.starts_with(b"[") {
            return self.array(|scanner| scanner.skip_value(depth));
        }
        self.object(|scanner| {
            scanner.skip_string()?;
            scanner.token(":")?;
            scanner.skip_value(depth)
        })
    }

    #[inline]
    pub fn skip_string(&mut self) -> Option<()> {
        self.token("\"")?;
        let mut rest = self.rest;
        loop {
            match rest.get(plain_prefix(rest)..)? {
                [b'"', after @ ..] => {
                    self.rest = after;
                    return Some(());
                }
                [b'\\', after @ ..] => rest = after_escape(after)?,
                _ => return None,
            }
        }
    }

    #[inline]
    fn skip_number(&mut self) -> Option<()> {
        let mut rest = match self.rest.strip_prefix(b"-").unwrap_or(self.rest) {
            [b'0', after @ ..] => after,
            whole => after_digits(whole)?,
        };
        if let [b'.', fraction @ ..] = rest {
            rest = after_digits(fraction)?;
        }
        if let [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest {
            rest = after_digits(exponent).filter(|after| exponent.len() - after.len() <= 2)?;
        }
        let length = self.rest.len() - rest.len();
        self.rest = rest;
        (length <= MAX_NUMBER_BYTES).then_some(())
    }
}

/// How many bytes come before the first quote, backslash or control character.
#[inline]
pub(super) fn plain_prefix(bytes: &[u8]) -> usize {
    const EACH: u64 = u64::MAX / 255;
    // Eight at a time. A borrow can spoil only the bytes after the first one found.
    let below = |word: u64, limit: u8| word.wrapping_sub(EACH * u64::from(limit)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (EACH * u64::from(byte)), 1);
    let mut length = 0;
    while let Some(word) = bytes[length..].first_chunk() {
        let word = u64::from_le_bytes(*word);
        let found = (below(word, b' ') | equal(word, b'"') | equal(word, b'\\')) & (EACH << 7);
        if found != 0 {
            return length + found.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    let is_plain = |byte: &&u8| !matches!(**byte, ..b' ' | b'"' | b'\\');
    length + bytes[length..].iter().take_while(is_plain).count()
}

/// Skips what follows a backslash. Half of a surrogate pair is no character.
fn after_escape(bytes: &[u8]) -> Option<&[u8]> {
    if let [
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
        after @ ..,
    ] = bytes
    {
        return Some(after);
    }
    match code_unit(bytes)? {
        (0xD800..=0xDBFF, after) => match code_unit(after.strip_prefix(b"\\")?)? {
            (0xDC00..=0xDFFF, after) => Some(after),
            _ => None,
        },
        (0xDC00..=0xDFFF, _) => None,
        (_, after) => Some(after),
    }
}

fn code_unit(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (digits, after) = bytes.strip_prefix(b"u")?.split_first_chunk::<4>()?;
    let add = |unit: u32, &digit: &u8| Some(unit * 16 + char::from(digit).to_digit(16)?);
    Some((digits.iter().try_fold(0, add)?, after))
}

/// Skips one digit or more.
#[inline]
fn after_digits(bytes: &[u8]) -> Option<&[u8]> {
    let count = bytes
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    bytes.get(count..).filter(|_| count > 0)
}
