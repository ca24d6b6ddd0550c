//! Finds the id of a request that is too long to keep, so that its refusal reaches the right call.
//!
//! Clients put the id after the parameters as often as before them, so a prefix would not do.

use rmcp::model::RequestId;

use crate::service::message;

const MOST_BYTES: usize = 4096;

/// The top level of a JSON text, with everything inside its objects and lists left out.
#[derive(Default)]
pub(super) struct Outline {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    pub(super) fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let depth_before = self.depth;
            match (self.in_string, byte) {
                (true, _) if self.escaped => self.escaped = false,
                (true, b'\\') => self.escaped = true,
                (_, b'"') => self.in_string = !self.in_string,
                (false, b'{' | b'[') => self.depth = self.depth.saturating_add(1),
                (false, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if depth_before.min(self.depth) <= 1 && self.kept.len() < MOST_BYTES {
                self.kept.push(byte);
            }
        }
    }

    pub(super) fn request_id(&self) -> Option<RequestId> {
        message::request_id(&self.kept)
    }
}
