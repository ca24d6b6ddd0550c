//! The byte strings that give a secret away. Escaped forms are left to `escapes`.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};

/// Fewer base64 characters than this turn up in ordinary words.
const MIN_BASE64_CHARS: usize = 6;

pub(super) const LONG_SECRET_CHARS: usize = 16;
const MIXED_SECRET_CHARS: usize = 8;

/// How unlikely it is that a secret's text stands in the user's data by chance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rarity {
    Long,
    /// It is shorter, and has digits or signs beside its letters, as `Tr0ub4dor&3` does.
    Mixed,
    /// It could be a word or a number, as `postgres` is.
    Common,
}

impl Rarity {
    pub(super) const ALL: [Self; 3] = [Self::Long, Self::Mixed, Self::Common];

    fn of(secret: &str) -> Self {
        let is_other = |character: char| !character.is_alphabetic() && !character.is_whitespace();
        let is_mixed = secret.contains(char::is_alphabetic) && secret.contains(is_other);
        match secret.chars().count() {
            LONG_SECRET_CHARS.. => Self::Long,
            MIXED_SECRET_CHARS.. if is_mixed => Self::Mixed,
            _ => Self::Common,
        }
    }
}

pub(super) struct Spellings {
    /// What stands for the secret in a result.
    pub(super) marker: String,
    pub(super) rarity: Rarity,
    pub(super) patterns: Vec<String>,
}

impl Spellings {
    pub(super) fn new(secret: &str, marker: String) -> Self {
        // An HTML form spells a space as a plus sign.
        let mut patterns = vec![secret.to_owned(), secret.replace(' ', "+")];
        for engine in [&STANDARD, &URL_SAFE] {
            let padded = engine.encode(secret);
            let unpadded = padded.trim_end_matches('=').to_owned();
            let embedded = (0..3).map(|offset| base64_at_offset(engine, secret, offset));
            let partial = embedded.chain([unpadded]);
            patterns.extend(partial.filter(|text| text.len() >= MIN_BASE64_CHARS));
            patterns.push(padded);
        }
        patterns.sort_unstable();
        patterns.dedup();
        Self {
            marker,
            rarity: Rarity::of(secret),
            patterns,
        }
    }
}

/// The characters that depend on the secret alone, when it starts `offset` bytes into a group of
/// three inside longer data (as in `user:secret`).
fn base64_at_offset(engine: &impl Engine, secret: &str, offset: usize) -> String {
    let encoded = engine.encode(" ".repeat(offset) + secret);
    let first = (offset * 8).div_ceil(6);
    let end = (offset + secret.len()) * 8 / 6;
    encoded.get(first..end).unwrap_or_default().to_owned()
}
