//! Whether a type can be a field of an `#[mcp_type]`.

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Is,
    parameter::{HoldsFile, HoldsSecret},
};

impl<T: Serialize + ?Sized> Is<T> {
    pub const WRITTEN: bool = true;
}

impl<T: DeserializeOwned> Is<T> {
    pub const READ: bool = true;
}

impl<T: JsonSchema + ?Sized> Is<T> {
    pub const DESCRIBED: bool = true;
}

impl<T: HoldsSecret> Is<T> {
    pub const SECRET: bool = true;
}

impl<T: HoldsFile> Is<T> {
    pub const FILE: bool = true;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of an `#[mcp_type]`: it has no JSON schema, or no JSON form",
    label = "there is no way to send this",
    note = "add `#[mcp_type]` to your own struct or enum, or leave the field out with `#[serde(skip)]`",
    note = "if it has `#[mcp_type(input)]` or `#[mcp_type(output)]`, the type that holds it needs the same"
)]
pub trait FieldType<const IS_FIT: bool> {
    const HOLDS: bool = true;
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> FieldType<true> for T {}

#[diagnostic::on_unimplemented(
    message = "a `Secret` cannot be a field of an `#[mcp_type]`: the model would be asked for it, or shown it",
    label = "secrets come from the configuration",
    note = "put it in a struct with `#[derive(Config)]`, and take it as `#[arg(config)] name_of_key: Secret`"
)]
pub trait SecretFreeField<const IS_FIT: bool> {
    const HOLDS: bool = true;
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> SecretFreeField<true> for T {}

#[diagnostic::on_unimplemented(
    message = "a file cannot be a field of an `#[mcp_type]`: it does not travel as JSON",
    label = "this holds a file",
    note = "take an `Upload` as a parameter of the tool, and return a `Download` as its whole result"
)]
pub trait FileFreeField<const IS_FIT: bool> {
    const HOLDS: bool = true;
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> FileFreeField<true> for T {}

/// Holds the checks of a field. If one fails, so does every type that is reached through this.
pub struct Verdict<const HOLDS: bool>;

pub trait Admits<T: ?Sized> {
    type Type: ?Sized;
}

impl<T: ?Sized> Admits<T> for Verdict<true> {
    type Type = T;
}
