//! The cursor format. A cursor holds all that is needed to resume, so nothing is stored.
//!
//! Version 1 is these bytes, in URL-safe base64 without padding:
//!
//! | Bytes | Holds |
//! |---|---|
//! | 1 | the version |
//! | 1 | 1 if an offset follows, else 0 |
//! | 4 + 4 | the offset: items to skip, and the limit that made the page (big-endian) |
//! | any | the handler's position as JSON, or nothing for the start |
//! | 6 | the binding: an HMAC of the tool and its other arguments |
//! | 10 | the checksum: an HMAC of all the above |
//!
//! Version 2 always has an offset, and the 4 bytes of its [`Anchor`] follow that. A cursor without an
//! anchor is still written as version 1.
//!
//! The checksum does not depend on the arguments, which tells our own cursor, misused, from one
//! that we never issued.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use super::keys::Key;

const VERSION: u8 = 1;
const ANCHORED_VERSION: u8 = 2;
const BINDING_BYTES: usize = 6;
const CHECKSUM_BYTES: usize = 10;
pub(crate) const MAX_CURSOR_CHARS: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cursor {
    /// JSON. `None` is the start of the list.
    pub position: Option<String>,
    pub offset: Option<Offset>,
}

impl Cursor {
    pub fn at(position: String) -> Self {
        Self {
            position: Some(position),
            offset: None,
        }
    }
}

/// A place inside the page that the handler makes from the position and this limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Offset {
    pub skip: u32,
    pub limit: u32,
    pub anchor: Option<Anchor>,
}

/// A digest of the last item served, by which it is found again if the page has changed.
pub(crate) type Anchor = [u8; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Invalid {
    NotOurs,
    OtherCall,
    OutOfRange,
}

impl Invalid {
    pub fn explain(self, cursor_name: &str) -> String {
        let problem = match self {
            Self::NotOurs => "it is damaged, or this server did not issue it",
            Self::OtherCall => "it was issued for another tool or other arguments",
            Self::OutOfRange => "it is out of range, perhaps because the data has changed",
        };
        format!(
            "Invalid cursor: {problem}. Omit `{cursor_name}` to start again from the first page."
        )
    }
}

/// Seals and opens the cursors of one walk.
pub(crate) struct Walk<'a> {
    key: &'a Key,
    binding: [u8; BINDING_BYTES],
    /// The binding in a cursor that the previous key sealed.
    previous_binding: Option<[u8; BINDING_BYTES]>,
}

impl<'a> Walk<'a> {
    pub fn new(key: &'a Key, name: &str, arguments: &str) -> Self {
        let bind = |key: &Key| key.tag(&[b"cursor binding", name.as_bytes(), arguments.as_bytes()]);
        Self {
            key,
            binding: bind(key),
            previous_binding: key.previous().map(bind),
        }
    }

    pub fn seal(&self, cursor: &Cursor) -> String {
        let anchor = cursor.offset.and_then(|offset| offset.anchor);
        let version = anchor.map_or(VERSION, |_| ANCHORED_VERSION);
        let mut bytes = vec![version, u8::from(cursor.offset.is_some())];
        if let Some(offset) = cursor.offset {
            bytes.extend(offset.skip.to_be_bytes());
            bytes.extend(offset.limit.to_be_bytes());
            bytes.extend(anchor.into_iter().flatten());
        }
        bytes.extend(cursor.position.as_deref().unwrap_or_default().as_bytes());
        bytes.extend(self.binding);
        bytes.extend(self.key.tag::<CHECKSUM_BYTES>(&[b"cursor", &bytes]));
        URL_SAFE_NO_PAD.encode(bytes)
    }

    pub fn open(&self, text: &str) -> Result<Cursor, Invalid> {
        let bytes = Some(text)
            .filter(|text| text.len() <= MAX_CURSOR_CHARS)
            .and_then(|text| URL_SAFE_NO_PAD.decode(text).ok())
            .ok_or(Invalid::NotOurs)?;
        let (body, binding) = bytes
            .split_last_chunk::<CHECKSUM_BYTES>()
            .filter(|(signed, checksum)| self.key.verifies(&[b"cursor", signed], checksum))
            .and_then(|(signed, _)| signed.split_last_chunk::<BINDING_BYTES>())
            .ok_or(Invalid::NotOurs)?;
        if *binding != self.binding && Some(*binding) != self.previous_binding {
            return Err(Invalid::OtherCall);
        }
        parse(body).ok_or(Invalid::OutOfRange)
    }
}

fn parse(body: &[u8]) -> Option<Cursor> {
    let (offset, position) = match body {
        [VERSION, 0, position @ ..] => (None, position),
        [version @ (VERSION | ANCHORED_VERSION), 1, rest @ ..] => {
            let (skip, rest) = rest.split_first_chunk()?;
            let (limit, rest) = rest.split_first_chunk()?;
            let (anchor, position) = match *version {
                VERSION => (None, rest),
                _ => rest
                    .split_first_chunk()
                    .map(|(anchor, rest)| (Some(*anchor), rest))?,
            };
            let skip = u32::from_be_bytes(*skip);
            let limit = u32::from_be_bytes(*limit);
            (
                Some(Offset {
                    skip,
                    limit,
                    anchor,
                }),
                position,
            )
        }
        _ => return None,
    };
    let position = str::from_utf8(position).ok()?;
    Some(Cursor {
        position: (!position.is_empty()).then(|| position.to_owned()),
        offset,
    })
}

#[cfg(test)]
mod fuzz;

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn cursors() -> impl Strategy<Value = Cursor> {
        let position = proptest::option::of(any::<i64>().prop_map(|key| key.to_string()));
        let offset = any::<Option<(u32, u32, Option<Anchor>)>>();
        (position, offset).prop_map(|(position, offset)| Cursor {
            position,
            offset: offset.map(|(skip, limit, anchor)| Offset {
                skip,
                limit,
                anchor,
            }),
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_cursor_is_short_and_opens_only_for_its_own_walk(cursor in cursors()) {
            let key = Key::new(b"key");
            let other_key = Key::new(b"other");
            let sealed = Walk::new(&key, "tool", "{}").seal(&cursor);
            let is_anchored = cursor.offset.is_some_and(|offset| offset.anchor.is_some());
            prop_assert!(sealed.len() < if is_anchored { 68 } else { 64 }, "{sealed}");
            prop_assert_eq!(Walk::new(&key, "tool", "{}").open(&sealed), Ok(cursor));
            prop_assert_eq!(Walk::new(&key, "too", "l{}").open(&sealed), Err(Invalid::OtherCall));
            prop_assert_eq!(Walk::new(&other_key, "tool", "{}").open(&sealed), Err(Invalid::NotOurs));
        }

        #[test]
        fn any_damage_is_noticed(cursor in cursors(), at: prop::sample::Index, typed in "[ -~]{0,2}") {
            let key = Key::new(b"");
            let walk = Walk::new(&key, "tool", "{}");
            let sealed = walk.seal(&cursor);
            let at = at.index(sealed.len());
            let damaged = format!("{}{typed}{}", &sealed[..at], &sealed[at + 1..]);
            prop_assume!(damaged != sealed);
            prop_assert_eq!(walk.open(&damaged), Err(Invalid::NotOurs));
        }
    }

    /// Clients hold cursors across releases, so this text must open for ever.
    #[test]
    fn a_version_1_cursor_opens() {
        let key = Key::new(b"");
        let opened = Walk::new(&key, "search", r#"{"query":"a"}"#)
            .open("AQEAAAADAAAACjQyJL1nsyM4h_fj3ChiIJmR7A");
        let expected = Cursor {
            position: Some("42".to_owned()),
            offset: Some(Offset {
                skip: 3,
                limit: 10,
                anchor: None,
            }),
        };
        assert_eq!(opened, Ok(expected));
    }

    #[test]
    fn a_version_2_cursor_opens() {
        let key = Key::new(b"");
        let opened = Walk::new(&key, "search", r#"{"query":"a"}"#)
            .open("AgEAAAADAAAACgECAwQ0MiS9Z7MjOLsJY1BaNDDdLxE");
        let expected = Cursor {
            position: Some("42".to_owned()),
            offset: Some(Offset {
                skip: 3,
                limit: 10,
                anchor: Some([1, 2, 3, 4]),
            }),
        };
        assert_eq!(opened, Ok(expected));
    }
}
