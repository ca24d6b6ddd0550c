//! A server's tool definitions as plain JSON: the file that holds them, and what changed in them.

pub(crate) mod aliases;
#[cfg(feature = "testing")]
pub(crate) mod diff;
pub(crate) mod extensions;
pub(crate) mod file;
pub(crate) mod header_arguments;
pub(crate) mod lint;
#[cfg(feature = "testing")]
mod renames;
#[cfg(feature = "testing")]
pub(crate) mod sample;
#[cfg(feature = "testing")]
mod schema_diff;
#[cfg(all(test, feature = "testing"))]
mod tests;
pub(crate) mod tool_json;
