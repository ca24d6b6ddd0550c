//! Masks a successful result that is too large to hold whole.

use super::{Masker, hit::Hit, marker};

/// The end of the text waits for more, in case a secret has begun there. No spelling is this long.
const HELD_BYTES: usize = 64 << 10;
/// The text before a password can be what shows it to be one.
const CONTEXT_BYTES: usize = 4 << 10;

/// A text that passes through in pieces, and is masked as if it were whole.
#[derive(Default)]
pub(crate) struct Pieces {
    buffer: Vec<u8>,
    /// How much of the buffer has been given out already.
    given: usize,
    pub has_masked: bool,
}

impl Pieces {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// About how many bytes [`take`](Self::take) would give before the text has ended.
    pub fn ready_bytes(&self) -> usize {
        (self.buffer.len() - self.given).saturating_sub(HELD_BYTES)
    }

    /// The next part of the text, which is left as it is without a masker.
    pub fn take(&mut self, masker: Option<&Masker>, has_ended: bool) -> Vec<u8> {
        let start = self.given;
        let mut end = match has_ended {
            true => self.buffer.len(),
            false => start + self.ready_bytes(),
        };
        let known = masker.map(Masker::known);
        let hits = known.as_ref().map(|known| known.result_hits(&self.buffer));
        let mut hits = hits.unwrap_or_default();
        hits.sort_by_key(|hit| hit.range.start);
        let mut inside = Vec::new();
        for Hit { range, marker } in hits {
            if range.end > start && range.start < end {
                end = end.max(range.end);
                let range = range.start.saturating_sub(start)..range.end - start;
                inside.push(Hit { range, marker });
            }
        }
        self.has_masked |= !inside.is_empty();
        let part = marker::replace_named(&self.buffer[start..end], inside).into_owned();
        self.given = end.min(CONTEXT_BYTES);
        self.buffer.drain(..end - self.given);
        part
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_masked_alike_wherever_it_is_cut() {
        let masker = Masker::default();
        masker.register("TOKEN", "tok-1234567890abcdef");
        masker.register("DATABASE", "postgres://shop:plain@db/shop");
        let secrets = "tok-1234567890abcdef tok%2D1234567890abcdef redis://me:plain@cache plain";
        let text = [secrets, &" ".repeat(HELD_BYTES), secrets].concat();
        let whole = masker.mask_result_bytes(text.as_bytes());
        assert_eq!(
            String::from_utf8_lossy(&whole).matches("[SECRET").count(),
            6
        );
        for cut in HELD_BYTES..=text.len() {
            let mut pieces = Pieces::default();
            pieces.push(&text.as_bytes()[..cut]);
            let mut masked = pieces.take(Some(&masker), false);
            pieces.push(&text.as_bytes()[cut..]);
            masked.extend(pieces.take(Some(&masker), true));
            assert!(masked == *whole, "cut at {cut}");
        }
    }
}
