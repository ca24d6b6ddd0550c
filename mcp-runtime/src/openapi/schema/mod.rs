//! The two schemas of an imported tool.
//!
//! The [`outline`] is published. It has no references, and fits a budget. The [`full`] schema is
//! enforced, and is built when the tool is first called. Tools share the parts of it that they have
//! in common.

mod forms;
mod full;
mod merged;
mod outline;
mod size;
mod subtypes;
mod survey;

use std::sync::LazyLock;

use serde_json::{Value, json};

pub(super) use full::FullSchemas;
pub(super) use merged::Merged;
pub(super) use outline::Outliner;
pub(super) use size::{json_bytes, may_fit};
pub(super) use subtypes::add_subtype_fields;
pub(super) use survey::Survey;

pub(super) static TEXT: LazyLock<Value> = LazyLock::new(|| json!({"type": "string"}));

/// Which optional fields of a body are offered with `null`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nulls {
    /// It would mean the same as leaving the field out.
    Hidden,
    WhereDeclared,
    /// As in a merge patch.
    Everywhere,
}
