//! What `check` finds in the views and skills of any server.

mod loads;
#[cfg(feature = "cli")]
pub(crate) mod skills;
pub(crate) mod views;

#[cfg(feature = "cli")]
use base64::{Engine, engine::general_purpose::STANDARD};

/// The bytes of one of the `contents` of a resource.
#[cfg(feature = "cli")]
pub(crate) fn bytes_of(content: &serde_json::Value) -> Option<Vec<u8>> {
    match content["text"].as_str() {
        Some(text) => Some(text.into()),
        None => STANDARD.decode(content["blob"].as_str()?).ok(),
    }
}
