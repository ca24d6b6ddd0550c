//! Configuration: where values come from, how they are read, and how secrets are held.
//!
//! A [`Source`] finds the text of a key in the environment or the env file. A [`Reader`] turns
//! text into values and collects what is wrong, so that an operator learns of every problem from
//! one failed start. The user's [`Config`] and our own `MCP_*` settings share one reader.

pub(crate) mod address;
mod env;
mod env_file;
mod error;
pub(crate) mod field;
mod key;
pub(crate) mod literal;
mod load;
mod parse;
mod reader;
mod secret;
mod source;
#[cfg(test)]
mod tests;
pub(crate) mod text_file;
pub(crate) mod variables;

use std::any::Any;

pub use env::Env;
pub use error::StartError;
pub use key::ConfigKey;
pub use reader::Reader;
pub use secret::Secret;
pub(crate) use source::{DefaultEnvFile, Source};

/// Settings that a server loads from its environment at start-up.
///
/// Implement it with `#[derive(Config)]`; of its items, only [`load`](Self::load) is public API.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a configuration",
    label = "this type cannot be loaded from the environment",
    note = "add `#[derive(Config)]` to `{Self}`"
)]
pub trait Config: Sized + Send + Sync + 'static {
    /// Reads the configuration outside a server, from the places where a server would.
    ///
    /// A type that has a `load` of its own keeps it, and reaches this one as `Config::load()`.
    ///
    /// ```
    /// use mcp_runtime::prelude::*;
    ///
    /// #[derive(Config)]
    /// struct Settings {
    ///     #[config(default = "notes.db")]
    ///     notes_path: String,
    /// }
    ///
    /// println!("Migrating {}", Settings::load()?.notes_path);
    /// # Ok::<(), mcp_runtime::StartError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// With every key that is missing or not valid.
    fn load() -> Result<Self, StartError> {
        load::load(Self::KEYS, Self::read)
    }

    /// Every key, in the order of the fields.
    #[doc(hidden)]
    const KEYS: &'static [ConfigKey];

    /// Reads every key. `None` means that the reader has recorded why not.
    #[doc(hidden)]
    fn read(reader: &mut Reader) -> Option<Self>;

    /// The value of a key without its `Option`, or `None` when it is unset.
    #[doc(hidden)]
    fn value(&self, key: &str) -> Option<&dyn Any>;

    /// Visits each secret that is set, with its key.
    #[doc(hidden)]
    fn secrets(&self, found: &mut dyn FnMut(&'static str, &Secret));
}

#[diagnostic::do_not_recommend]
impl Config for () {
    const KEYS: &'static [ConfigKey] = &[];

    fn read(_: &mut Reader) -> Option<Self> {
        Some(())
    }

    fn value(&self, _: &str) -> Option<&dyn Any> {
        None
    }

    fn secrets(&self, _: &mut dyn FnMut(&'static str, &Secret)) {}
}

/// Says that a [`Config`] reads the key whose [`key_hash`] is `KEY` into a field of type `Declared`.
///
/// `Declared` is a parameter because an associated type could not be private to the user's module.
pub trait ConfigField<const KEY: u64, Declared> {}

/// FNV-1a 64 of a key's name, because a string cannot be a const parameter.
pub const fn key_hash(name: &str) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    let mut rest = name.as_bytes();
    while let [byte, tail @ ..] = rest {
        hash = (hash ^ *byte as u64).wrapping_mul(0x0100_0000_01b3);
        rest = tail;
    }
    hash
}
