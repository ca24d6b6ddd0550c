//! `MCP_MAX_STORE_BYTES`, which bounds the stores in memory and in a file.

use std::{error::Error, fmt};

/// An estimate of what its key and the indexes add to each entry.
const ENTRY_BYTES: usize = 256;

pub(super) struct Capacity {
    max_bytes: usize,
    used_bytes: usize,
}

/// The store has no room for a value, and is unchanged.
#[derive(Debug)]
pub(super) struct Full;

impl Capacity {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            max_bytes,
            used_bytes: 0,
        }
    }

    /// New keys may use only three quarters, so that tasks which have begun can save their results.
    pub fn check(&self, old_length: Option<usize>, new_length: usize) -> Result<(), Full> {
        let (growth, limit) = match old_length {
            Some(old_length) => (new_length.saturating_sub(old_length), self.max_bytes),
            None => (new_length + ENTRY_BYTES, self.max_bytes / 4 * 3),
        };
        if self.used_bytes + growth > limit {
            return Err(Full);
        }
        Ok(())
    }

    pub fn add(&mut self, length: usize) {
        self.used_bytes += length + ENTRY_BYTES;
    }

    pub fn remove(&mut self, length: usize) {
        self.used_bytes -= length + ENTRY_BYTES;
    }
}

impl fmt::Display for Full {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it is full; MCP_MAX_STORE_BYTES allows more")
    }
}

impl Error for Full {}
