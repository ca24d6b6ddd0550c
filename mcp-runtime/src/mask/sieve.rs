//! Shows cheaply that a text holds none of a set of long patterns.
//!
//! Every result is searched and almost none holds a secret. Any 16 bytes of a text contain a whole
//! 8-byte word that starts at a multiple of 9. So it is enough to look at those words, and to ask
//! whether each occurs in the last 16 bytes of a pattern. That is one multiplication for 9 bytes
//! of text, however many patterns there are.

use super::spellings::LONG_SECRET_CHARS;

const TAIL: usize = LONG_SECRET_CHARS;
const WORD: usize = size_of::<u64>();
const STRIDE: usize = TAIL - WORD + 1;

pub(super) struct Sieve {
    /// Sorted.
    words: Vec<u64>,
    /// A bit for the hash of each word, so that few words of a text need to be looked up.
    bits: Vec<u64>,
    shift: u32,
}

impl Sieve {
    /// `None` if a pattern is too short to be sure of meeting it.
    pub(super) fn new<'a>(patterns: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let mut words = Vec::new();
        for pattern in patterns {
            // The tail, because secrets often start with common text such as `https://`.
            let tail = pattern.last_chunk::<TAIL>()?;
            words.extend(tail.array_windows().copied().map(u64::from_le_bytes));
        }
        words.sort_unstable();
        words.dedup();
        let mut bits = vec![0_u64; (words.len() * 2).next_power_of_two()];
        let shift = u64::BITS - (bits.len() * 64).ilog2();
        for &word in &words {
            let slot = slot(word, shift);
            bits[slot / 64] |= 1 << (slot % 64);
        }
        Some(Self { words, bits, shift })
    }

    pub(super) fn may_match(&self, text: &[u8]) -> bool {
        let (strides, rest) = text.as_chunks::<STRIDE>();
        let holds = |bytes: &[u8]| bytes.first_chunk().is_some_and(|word| self.holds(*word));
        strides.iter().any(|stride| holds(stride)) || holds(rest)
    }

    fn holds(&self, word: [u8; WORD]) -> bool {
        let word = u64::from_le_bytes(word);
        let slot = slot(word, self.shift);
        self.bits[slot / 64] >> (slot % 64) & 1 == 1 && self.words.binary_search(&word).is_ok()
    }
}

/// Fibonacci hashing.
fn slot(word: u64, shift: u32) -> usize {
    (word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> shift) as usize
}
