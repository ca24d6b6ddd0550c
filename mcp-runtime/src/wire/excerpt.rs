//! Quoting a client in an error.

/// The start of a name that a client sent, so that an error about it stays short.
pub(crate) fn excerpt(name: &str) -> &str {
    const MAX_BYTES: usize = 256;
    &name[..name.floor_char_boundary(MAX_BYTES)]
}
