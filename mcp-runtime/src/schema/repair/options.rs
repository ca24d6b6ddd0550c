//! What a repair is given besides the arguments.

use crate::schema::Problem;
use crate::schema::rules::Rules;
use crate::schema::untagged::Untagged;

/// Decodes arguments as the handler would, and drops them.
pub(in crate::schema) type Decode<'a> = &'a dyn Fn(&str) -> Result<(), Problem>;

/// What a repair may do beyond what the schema tells it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Leniency<'a> {
    /// Unknown arguments with these names are dropped.
    pub ignored: &'a [String],
    /// In these arguments an empty value may mean "clear this", so it is refused and not dropped.
    pub literal: &'a [String],
    /// If so, and there are no arguments to take, all unknown ones are dropped.
    pub read_only: bool,
    pub numbers_as_text: bool,
    pub decode: Option<Decode<'a>>,
}

pub(in crate::schema) struct Repair<'a> {
    pub rules: &'a Rules,
    pub untagged: Option<&'a Untagged>,
    pub leniency: Leniency<'a>,
}
