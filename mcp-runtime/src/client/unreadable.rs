//! Finds the request that a line answers, when the line is too long to keep or is not JSON.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::json::{Lexer, Token};

const MAX_KEPT_BYTES: usize = 4096;

static ID: LazyLock<Regex> = LazyLock::new(|| built_in(r#"(?-u)"id"\s*:\s*"?(\d+)"?\s*[,}]"#));
static OUTCOME: LazyLock<Regex> = LazyLock::new(|| built_in(r#"(?-u)"(result|error)"\s*:"#));

fn built_in(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the built-in patterns are valid")
}

/// The members of a line's outermost object, without what is nested in them. Servers put the id
/// after the result as often as before it, so the start of the line would not do.
#[derive(Default)]
pub(super) struct Envelope {
    kept: Vec<u8>,
    depth: usize,
    lexer: Lexer,
}

impl Envelope {
    pub fn feed(&mut self, mut chunk: &[u8]) {
        loop {
            if self.depth == 0 {
                // Text before the object is not JSON, and may have any quotes or brackets.
                chunk = &chunk[memchr::memchr(b'{', chunk).unwrap_or(chunk.len())..];
            }
            let Some(token) = self.lexer.next(&mut chunk) else {
                return;
            };
            if self.depth == 1 && self.kept.len() + token.bytes().len() <= MAX_KEPT_BYTES {
                self.kept.extend(token.bytes());
            }
            match token {
                Token::Byte(b'{' | b'[') => self.depth += 1,
                Token::Byte(b'}' | b']') => self.depth -= 1,
                _ => {}
            }
        }
    }

    pub fn is_reply(&self) -> bool {
        OUTCOME.is_match(&self.kept)
    }

    /// The id of the request that it answers.
    pub fn reply_id(&self) -> Option<u64> {
        let digits = ID
            .captures(&self.kept)
            .filter(|_| self.is_reply())?
            .get(1)?;
        str::from_utf8(digits.as_bytes()).ok()?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::Envelope;

    fn reply_id(line: &[u8], chunk: usize) -> Option<u64> {
        let mut envelope = Envelope::default();
        line.chunks(chunk).for_each(|part| envelope.feed(part));
        envelope.reply_id()
    }

    #[test]
    fn only_the_id_of_a_reply_counts() {
        for (line, id) in [
            (r#"{"result":{"id":1,"a":NaN},"id":2}"#, Some(2)),
            (r#"{"id": "3", "result": {"content": ["#, Some(3)),
            (r#"[info] it's "up{"id":4,"error":{}}"#, Some(4)),
            (r#"{"id":5,"method":"ping","params":{"result":NaN}}"#, None),
        ] {
            assert_eq!(reply_id(line.as_bytes(), 3), id, "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_id_is_found_behind_any_result(text in r#"[\\"{}\[\]id:,1é]{0,40}"#, id: u64, chunk in 1..50_usize) {
            let line = json!({"result": {"id": 7, "all": [text, {&text: text}]}, "id": id});
            prop_assert_eq!(reply_id(line.to_string().as_bytes(), chunk), Some(id));
            prop_assert_eq!(reply_id(text.as_bytes(), chunk), None);
        }
    }
}
