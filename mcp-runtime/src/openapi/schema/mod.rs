//! The two schemas of an imported tool.
//!
//! The [`outline`] is published. It has no references, and fits a budget. The [`full`] schema is
//! enforced, and is built when the tool is first called.

mod forms;
mod full;
mod merged;
mod outline;
mod subtypes;
mod survey;

use std::sync::LazyLock;

use serde_json::{Value, json};

pub(super) use full::full;
pub(super) use merged::Merged;
pub(super) use outline::{Outliner, json_bytes};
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
