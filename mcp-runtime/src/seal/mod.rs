//! Signing what a client holds for us: the keys, and the format of cursors.

pub(crate) mod cursor;
pub(crate) mod keys;
