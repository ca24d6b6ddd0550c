//! JSON Schemas: what is published, what is enforced, and how arguments are repaired.
//!
//! A Rust type's schema is first brought into one [`normal`] form. Two schemas come from that:
//!
//! - the [`published`] one, as plain as hosts need it;
//! - the [`enforced`] one, as exact as the Rust type, built when the tool is first called.
//!
//! A schema that someone supplies as JSON is both, unchanged.
//!
//! Text is checked in place: by a [`shape`] if the schema is plain, and else by its [`rules`]. Only
//! a call that fails goes on, to [`repair`] what has one reading and to [`explain`] the rest. No
//! step builds a tree of the value, and no message quotes it.

mod aliases;
#[cfg(feature = "http")]
mod body;
mod canonical;
mod defaults;
mod depth;
mod enforced;
mod expectation;
mod explain;
pub(crate) mod flatten;
mod foreign;
mod forms;
mod input;
mod misplaced;
mod nearest;
mod normal;
mod numeral;
mod output;
mod patch;
mod problem;
pub(crate) mod published;
mod repair;
mod rounding;
mod rules;
mod shape;
#[cfg(test)]
mod tests;
mod untagged;
mod validator;
pub(crate) mod walk;

#[cfg(feature = "http")]
pub(crate) use body::read_body;
pub(crate) use explain::path_of;
pub(crate) use foreign::mark_decimal;
pub(crate) use input::{FullSchemaFn, InputSchema};
pub(crate) use nearest::nearest;
pub(crate) use output::{OutputSchema, Wrapping};
pub use patch::Patch;
pub(crate) use patch::keep_nulls;
pub(crate) use problem::member_path;
pub use problem::{Problem, Problems};
pub(crate) use repair::Leniency;
#[cfg(feature = "openapi")]
pub(crate) use rules::{Definitions, is_pattern};
pub(crate) use validator::Validator;

/// Describes a tool's parameter list to a schema generator.
pub type DynSchemaFn = dyn Fn(&mut schemars::SchemaGenerator) -> schemars::Schema + Send + Sync;

/// Describes a type to a schema generator.
pub type SchemaFn = fn(&mut schemars::SchemaGenerator) -> schemars::Schema;

/// A schema that is not `true` or `false`.
pub(crate) type Keywords = serde_json::Map<String, serde_json::Value>;

/// Keywords with this prefix carry facts from the macros to this module, and are never published.
const PRIVATE_PREFIX: &str = "x-mcp-runtime-";
const CLAMP_KEYWORD: &str = "x-mcp-runtime-clamp";
/// Marks a number whose bounds are only those of its Rust type.
const WHOLE_RANGE_KEYWORD: &str = "x-mcp-runtime-whole-range";
const PATCH_KEYWORD: &str = "x-mcp-runtime-patch";
