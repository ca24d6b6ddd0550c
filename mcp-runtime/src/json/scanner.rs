//! Walks over JSON text without decoding it.
//!
//! Every method gives `None` for text that is wrong, and also for some that is merely rare, such
//! as a number with a huge exponent. What it does accept, `serde_json` reads as a `Value`. So a
//! caller may trust a `Some`, and must leave a `None` to a full parser, which knows what to say.
//! [`Document`](super::Document) is one that builds no tree.

/// Lists and objects around the innermost part of one [`Scanner::value`].
const MAX_DEPTH: u32 = 32;
/// With two digits of exponent, no number this short overflows an `f64`.
const MAX_NUMBER_BYTES: usize = 64;
/// An `f64` holds every integer of this many digits.
const MAX_COUNT_DIGITS: usize = 15;

#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    pub(super) text: &'a str,
    pub(super) rest: &'a [u8],
}

/// A key with its quotes and its colon, in a form that one comparison can recognise.
#[derive(Debug)]
pub(crate) struct ShortKey {
    bytes: u128,
    mask: u128,
    length: usize,
}

impl ShortKey {
    /// `None` if the name is long or needs an escape.
    pub fn of(name: &str) -> Option<Self> {
        let key = format!("\"{name}\":");
        let mut bytes = [0; size_of::<u128>()];
        bytes.get_mut(..key.len())?.copy_from_slice(key.as_bytes());
        (plain_prefix(name.as_bytes()) == name.len()).then(|| Self {
            bytes: u128::from_le_bytes(bytes),
            mask: u128::MAX >> (8 * (bytes.len() - key.len())),
            length: key.len(),
        })
    }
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
        self.text_of(after_value)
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
        self.text_of(after_number)
    }

    #[inline(always)]
    pub fn skip_number(&mut self) -> Option<()> {
        self.rest = after_number(self.after_space())?;
        Some(())
    }

    /// Consumes the most usual kind of number, which is a few digits and nothing else.
    #[inline]
    pub fn count(&mut self) -> Option<u64> {
        let mut count = 0_u64;
        let mut rest = self.rest;
        while let [digit @ b'0'..=b'9', after @ ..] = rest {
            count = count.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            rest = after;
        }
        let digits = self.rest.len() - rest.len();
        let is_count = digits == 1 || (digits <= MAX_COUNT_DIGITS && *self.rest.first()? > b'0');
        if digits == 0 || !is_count || matches!(rest, [b'.' | b'e' | b'E', ..]) {
            return None;
        }
        self.rest = rest;
        Some(count)
    }

    /// Consumes `key` if it comes next, with no space before it. It may decline near the end.
    #[inline]
    pub fn short_key(&mut self, key: &ShortKey) -> Option<()> {
        let next = u128::from_le_bytes(*self.rest.first_chunk()?);
        self.rest = (self.rest.get(key.length..)).filter(|_| next & key.mask == key.bytes)?;
        Some(())
    }

    /// Consumes `token` if it comes next.
    #[inline(always)]
    pub fn token(&mut self, token: &str) -> Option<()> {
        self.rest = match self.rest.strip_prefix(token.as_bytes()) {
            Some(rest) => rest,
            None => self.after_space().strip_prefix(token.as_bytes())?,
        };
        Some(())
    }

    /// Reads an object. `member` consumes a key, its colon and its value.
    #[inline]
    pub fn object(&mut self, member: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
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
    fn text_of(&mut self, after: impl FnOnce(&[u8]) -> Option<&[u8]>) -> Option<&'a str> {
        self.rest = self.after_space();
        let start = self.offset();
        self.rest = after(self.rest)?;
        self.text.get(start..self.offset())
    }

    /// How many bytes have been consumed.
    #[inline]
    pub(super) fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    #[inline]
    pub(super) fn after_space(&self) -> &'a [u8] {
        after_space(self.rest)
    }

    #[inline(always)]
    pub fn skip_string(&mut self) -> Option<()> {
        self.token("\"")?;
        self.rest = after_string(self.rest)?;
        Some(())
    }
}

#[inline(always)]
fn after_space(mut rest: &[u8]) -> &[u8] {
    while let [b' ' | b'\t' | b'\n' | b'\r', after @ ..] = rest {
        rest = after;
    }
    rest
}

/// A loop and not a recursion, because every byte of every message passes through here.
fn after_value(mut rest: &[u8]) -> Option<&[u8]> {
    // Below the highest bit is one for each open object, which is set, and each open list.
    let mut open = 1_u64;
    loop {
        rest = match rest {
            [b'"', after @ ..] => after_string(after)?,
            [b'{' | b'[', ..] if open.ilog2() == MAX_DEPTH => return None,
            [b'{', after @ ..] => match after_space(after) {
                [b'}', after @ ..] => after,
                members => {
                    open = open << 1 | 1;
                    rest = after_key(members)?;
                    continue;
                }
            },
            [b'[', after @ ..] => match after_space(after) {
                [b']', after @ ..] => after,
                items => {
                    open <<= 1;
                    rest = items;
                    continue;
                }
            },
            [b't', ..] => rest.strip_prefix(b"true")?,
            [b'f', ..] => rest.strip_prefix(b"false")?,
            [b'n', ..] => rest.strip_prefix(b"null")?,
            [b' ' | b'\t' | b'\n' | b'\r', after @ ..] => {
                rest = after;
                continue;
            }
            _ => after_number(rest)?,
        };
        rest = loop {
            if open == 1 {
                return Some(rest);
            }
            let is_object = open & 1 == 1;
            let (&next, after) = rest.split_first()?;
            match next {
                b',' if is_object => break after_key(after)?,
                b',' => break after,
                b'}' if is_object => open >>= 1,
                b']' if !is_object => open >>= 1,
                b' ' | b'\t' | b'\n' | b'\r' => {}
                _ => return None,
            }
            rest = after;
        };
    }
}

/// Skips a key and its colon.
#[inline(always)]
fn after_key(rest: &[u8]) -> Option<&[u8]> {
    after_sign(after_string(after_sign(rest, b'"')?)?, b':')
}

#[inline(always)]
fn after_sign(rest: &[u8], sign: u8) -> Option<&[u8]> {
    match rest {
        [first, after @ ..] if *first == sign => Some(after),
        _ => after_space(rest).strip_prefix(&[sign]),
    }
}

/// Skips what follows an opening quote.
#[inline(always)]
fn after_string(mut rest: &[u8]) -> Option<&[u8]> {
    loop {
        match after_plain(rest) {
            [b'"', after @ ..] => return Some(after),
            [b'\\', after @ ..] => rest = after_escape(after)?,
            _ => return None,
        }
    }
}

#[inline(always)]
fn after_number(number: &[u8]) -> Option<&[u8]> {
    let mut rest = match number.strip_prefix(b"-").unwrap_or(number) {
        [b'0', after @ ..] => after,
        whole => after_digits(whole)?,
    };
    if let [b'.', fraction @ ..] = rest {
        rest = after_digits(fraction)?;
    }
    if let [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest {
        rest = after_digits(exponent).filter(|after| exponent.len() - after.len() <= 2)?;
    }
    (number.len() - rest.len() <= MAX_NUMBER_BYTES).then_some(rest)
}

/// How many bytes come before the first quote, backslash or control character.
#[inline]
pub(crate) fn plain_prefix(bytes: &[u8]) -> usize {
    bytes.len() - after_plain(bytes).len()
}

#[inline(always)]
fn after_plain(mut rest: &[u8]) -> &[u8] {
    const EACH: u64 = u64::MAX / 255;
    // This reads eight bytes at a time. A borrow can spoil only those after the first one found.
    while let Some((word, after)) = rest.split_first_chunk() {
        let word = u64::from_le_bytes(*word);
        // With its second bit flipped, a quote comes just after the control characters.
        let quote_or_control = (word ^ (EACH * 2)).wrapping_sub(EACH * 0x21);
        let backslash = (word ^ (EACH * u64::from(b'\\'))).wrapping_sub(EACH);
        let found = (quote_or_control | backslash) & !word & (EACH << 7);
        if found != 0 {
            return &rest[found.trailing_zeros() as usize / 8..];
        }
        rest = after;
    }
    while let [byte, after @ ..] = rest
        && !matches!(byte, ..b' ' | b'"' | b'\\')
    {
        rest = after;
    }
    rest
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
#[inline(always)]
fn after_digits(bytes: &[u8]) -> Option<&[u8]> {
    let [b'0'..=b'9', after @ ..] = bytes else {
        return None;
    };
    let mut rest = after;
    while let [b'0'..=b'9', after @ ..] = rest {
        rest = after;
    }
    Some(rest)
}
