//! Searches text through its percent and backslash escapes.
//!
//! Encoders disagree about what to escape and how, so the escaped forms of a secret cannot be
//! listed. The text is decoded instead, and each hit is traced back to where it came from.

use memchr::{memchr, memchr2};

use super::hit::Hit;

/// Enough for a URL, inside a JSON body, inside a JSON string.
const MAX_LAYERS: usize = 3;

/// Whether a byte can be part of a hit. Escapes of other bytes are not worth decoding.
type Wanted<'f> = &'f dyn Fn(u8) -> bool;
type Find<'f, 'a> = &'f dyn Fn(&[u8], &mut Vec<Hit<'a>>);

/// Runs `find` on `text` and on each decoding of it. All ranges refer to `text`.
pub(super) fn search<'a>(text: &[u8], wanted: Wanted<'_>, find: Find<'_, 'a>) -> Vec<Hit<'a>> {
    search_layers(text, wanted, find, MAX_LAYERS)
}

pub(super) fn may_be_in(text: &[u8]) -> bool {
    memchr2(b'%', b'\\', text).is_some()
}

fn search_layers<'a>(
    text: &[u8],
    wanted: Wanted<'_>,
    find: Find<'_, 'a>,
    layers: usize,
) -> Vec<Hit<'a>> {
    let mut hits = Vec::new();
    find(text, &mut hits);
    if layers == 0 || !may_be_in(text) {
        return hits;
    }
    // One kind at a time: a secret may itself hold what looks like an escape of the other kind.
    for lead in [b'%', b'\\'] {
        if let Some(view) = Decoded::new(text, lead, wanted) {
            let inner = search_layers(&view.bytes, wanted, find, layers - 1);
            hits.extend(inner.into_iter().map(|hit| Hit {
                range: view.source(hit.range.start)..view.source(hit.range.end),
                ..hit
            }));
        }
    }
    hits
}

/// A text with one layer of escapes decoded.
struct Decoded {
    bytes: Vec<u8>,
    /// The position just after each escape: in `bytes`, and in the source.
    anchors: Vec<(usize, usize)>,
}

impl Decoded {
    /// `None` if there is nothing to decode.
    fn new(text: &[u8], lead: u8, wanted: Wanted<'_>) -> Option<Self> {
        let (mut bytes, mut anchors) = (Vec::new(), Vec::new());
        let (mut copied, mut position) = (0, 0);
        let mut buffer = [0; 4];
        while let Some(offset) = memchr(lead, &text[position..]) {
            let start = position + offset;
            position = start + 1;
            let Some((decoded, length)) = decode(&text[start..], &mut buffer) else {
                continue;
            };
            position = start + length;
            if decoded
                .iter()
                .all(|&byte| b"%\\".contains(&byte) || wanted(byte))
            {
                bytes.extend_from_slice(&text[copied..start]);
                bytes.extend_from_slice(decoded);
                anchors.push((bytes.len(), position));
                copied = position;
            }
        }
        (copied > 0).then(|| {
            bytes.extend_from_slice(&text[copied..]);
            Self { bytes, anchors }
        })
    }

    fn source(&self, position: usize) -> usize {
        let before = self.anchors.partition_point(|anchor| anchor.0 <= position);
        let (decoded, source) = self.anchors[..before].last().unwrap_or(&(0, 0));
        source + (position - decoded)
    }
}

/// What the escape at the start of `text` stands for, and its length. Beside JSON's escapes this
/// knows those of Rust's `Debug`, which is how a secret most often gets into a log.
fn decode<'b>(text: &[u8], buffer: &'b mut [u8; 4]) -> Option<(&'b [u8], usize)> {
    let (byte, length) = match text {
        [b'%', rest @ ..] => (hex(rest.get(..2)?)? as u8, 3),
        [_, b'x', rest @ ..] => (hex(rest.get(..2)?)? as u8, 4),
        [_, b'u', ..] => {
            let (character, length) = decode_unicode(text)?;
            return Some((character.encode_utf8(buffer).as_bytes(), length));
        }
        [_, b'n', ..] => (b'\n', 2),
        [_, b'r', ..] => (b'\r', 2),
        [_, b't', ..] => (b'\t', 2),
        [_, b'b', ..] => (0x08, 2),
        [_, b'f', ..] => (0x0c, 2),
        [_, b'0', ..] => (0, 2),
        [_, byte @ (b'"' | b'\'' | b'/' | b'\\'), ..] => (*byte, 2),
        _ => return None,
    };
    buffer[0] = byte;
    Some((&buffer[..1], length))
}

fn decode_unicode(text: &[u8]) -> Option<(char, usize)> {
    if let Some(rest) = text.strip_prefix(b"\\u{") {
        let digits = rest.iter().take(7).position(|&byte| byte == b'}')?;
        return Some((char::from_u32(hex(&rest[..digits])?)?, digits + 4));
    }
    let unit = |at: usize| Some(hex(text.get(at..at + 6)?.strip_prefix(b"\\u")?)? as u16);
    let character = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?;
    character.ok().map(|found| (found, found.len_utf16() * 6))
}

fn hex(digits: &[u8]) -> Option<u32> {
    let append = |value: u32, &digit: &u8| Some(value * 16 + char::from(digit).to_digit(16)?);
    digits.iter().try_fold(0, append)
}

/// `json` with the escapes in its strings decoded, if it has any.
pub(super) fn unescape_json(json: &[u8]) -> Option<Vec<u8>> {
    Decoded::new(json, b'\\', &|_| true).map(|view| view.bytes)
}
