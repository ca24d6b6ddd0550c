//! What is worked out about an API and its operations, before tools are made of them.

use super::{
    arguments::{Arguments, Extras},
    description::{BodyKind, Files, Operation, Security},
    paging::Listing,
    schema::{FullSchemas, Nulls},
};

/// What all the tools of one import share.
pub(super) struct Api {
    pub files: Files,
    pub full_schemas: FullSchemas,
    pub security: Security,
    pub takes_token: bool,
    pub has_output_schemas: bool,
    /// The bytes that one published schema should stay under.
    pub schema_budget: usize,
}

/// An operation, and how it is offered.
pub(super) struct Plan<'a> {
    pub operation: Operation<'a>,
    pub arguments: Arguments<'a>,
    pub listing: Option<Listing>,
    pub extras: Extras,
    /// Whether an empty value in the body may mean "clear this".
    pub is_update: bool,
}

impl Plan<'_> {
    pub fn nulls(&self) -> Nulls {
        match self.operation.body.as_ref().map(|body| &body.format) {
            Some(format) if format.is_merge_patch() => Nulls::Everywhere,
            Some(format) if format.kind == BodyKind::Json && self.is_update => Nulls::WhereDeclared,
            _ => Nulls::Hidden,
        }
    }
}
