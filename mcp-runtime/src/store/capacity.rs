//! `MCP_MAX_STORE_BYTES`, as the hard bound of the stores in memory and in a file. The quotas
//! refuse a caller before this is reached.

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

    pub fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    pub fn check(&self, old_length: Option<usize>, new_length: usize) -> Result<(), Full> {
        let growth = match old_length {
            Some(old_length) => new_length.saturating_sub(old_length),
            None => new_length + ENTRY_BYTES,
        };
        if self.used_bytes + growth > self.max_bytes {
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
