//! What generated code calls. Not part of the public API.
//!
//! # One error for one mistake
//!
//! If generic code had bounds on the user's types, a type without a schema would fail at each use.
//! Instead each type is judged once, by a method of [`Probe`], which returns a value that already
//! knows how to decode or serialize it. Nothing after that has a bound on the user's type. When
//! the type is unfit, the method that is found asks for a trait from `mistake`, whose message
//! is the error. Values, such as a key in `requires`, are judged by the `const fn`s of `check`.
#![allow(missing_docs, missing_debug_implementations)]

mod check;
mod companion;
mod completer;
mod declaration;
mod decode;
mod event;
mod field;
mod function;
mod host;
mod integers;
mod json_type;
mod keywords;
mod mistake;
mod parameter;
mod probe;
mod returns;
mod server;
mod skills;
mod test_runtime;
mod view;

pub use mcp_runtime_macros::{HelperAttributes, discard, mcp_type_last};
pub use schemars;
pub use serde;

pub use self::{
    check::{
        Keys, Names, OwnListed, check_keys, ensure_aliases_are_free, ensure_ordered,
        ensure_positive, refuse_secret_name, require, require_setting,
    },
    companion::{Companion, HandlerKind, Spec, Summary, Unannotated},
    declaration::Declaration,
    field::{Admits, FieldType, FileFreeField, SecretFreeField, Verdict},
    host::{AnyHost, Host, Listing, Need, NoState, SettingNeed, listed, setting_fits},
    integers::{Integers, OmittableTextField, TextField},
    json_type::{HasJsonType, JsonChoice, JsonObject},
    keywords::{Keywords, bound, count},
    parameter::{Is, IsNot, KeepNull, Property},
    probe::{Probe, probe, reported},
    server::server,
    skills::{Skill, skill_files},
    test_runtime::run_test,
};
pub use crate::config::{
    ConfigField, ConfigKey, Reader,
    field::{Fallback, Field, Setting},
    key_hash,
    literal::{SyntaxOf, UnknownSyntax},
};
