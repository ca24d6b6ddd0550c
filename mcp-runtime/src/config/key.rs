//! What is known about a key without reading it.

use std::any::TypeId;

/// One key of a [`Config`](super::Config).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConfigKey {
    /// The name of the variable.
    pub name: &'static str,
    /// The field's doc comment, or an empty string.
    pub description: &'static str,
    /// Whether it holds a [`Secret`](super::Secret).
    pub secret: bool,
    /// Whether the server refuses to start without it.
    pub required: bool,
    /// The default as an operator would type it. A computed default has no text.
    pub default: Option<&'static str>,
    /// The type that its text is parsed as, without an `Option`. A list or a secret has none.
    pub parsed_as: Option<TypeId>,
}
