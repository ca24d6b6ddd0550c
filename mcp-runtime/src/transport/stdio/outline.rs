//! Finds the id of a request that is too long to keep, so that its refusal reaches the right call.
//!
//! Clients put the id after the parameters as often as before them, so a prefix would not do.

use rmcp::model::RequestId;

use crate::json::{Lexer, Token};
use crate::service::message;

const MOST_BYTES: usize = 4096;

/// The top level of a JSON text, with everything inside its objects and lists left out.
#[derive(Default)]
pub(super) struct Outline {
    kept: Vec<u8>,
    depth: usize,
    lexer: Lexer,
}

impl Outline {
    pub(super) fn feed(&mut self, mut chunk: &[u8]) {
        while let Some(token) = self.lexer.next(&mut chunk) {
            let depth_before = self.depth;
            match token {
                Token::Byte(b'{' | b'[') => self.depth = self.depth.saturating_add(1),
                Token::Byte(b'}' | b']') => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if depth_before.min(self.depth) <= 1 {
                let room = MOST_BYTES - self.kept.len();
                self.kept.extend(token.bytes().iter().take(room));
            }
        }
    }

    pub(super) fn request_id(&self) -> Option<RequestId> {
        message::request_id(&self.kept)
    }
}
