//! What a server offers, checked and ready to be called, and who may see it.

pub(crate) mod aliases;
pub(crate) mod caps;
pub(crate) mod entry;
pub(crate) mod extension;
#[cfg(feature = "http")]
pub(crate) mod headers;
pub(crate) mod identity;
pub(crate) mod limit;
pub(crate) mod lists;
pub(crate) mod lookup;
pub(crate) mod module;
pub(crate) mod not_found;
pub(crate) mod policy;
pub(crate) mod prompt;
pub(crate) mod registry;
pub(crate) mod resource;
pub(crate) mod selection;
mod template;
pub(crate) mod tool;
pub(crate) mod visibility;
