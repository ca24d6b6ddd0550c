//! The constant that describes an annotated function.

use std::marker::PhantomData;

use super::reported;
use crate::{
    extensions::interface::ExtensionSpec,
    handler::tool::{PromptSpec, ResourceSpec, ToolSpec},
};

#[derive(Clone, Copy)]
pub enum HandlerKind {
    Tool,
    Resource,
    Prompt,
    Event,
}

#[expect(clippy::large_enum_variant, reason = "each is moved once, at start-up")]
pub enum Spec {
    Tool(ToolSpec),
    Resource(ResourceSpec),
    Prompt(PromptSpec),
    Extension(ExtensionSpec),
}

/// What is known of a handler at compile time, and how to get the rest.
#[derive(Clone, Copy)]
pub struct Summary {
    pub kind: HandlerKind,
    /// Its name, or a resource's URI.
    pub identity: &'static str,
    pub aliases: &'static [&'static str],
    pub requires: &'static [&'static str],
    /// The wire name of each parameter that could have one, and whether it is an argument.
    pub arguments: &'static [(&'static str, bool)],
    pub describe: fn(&Summary) -> Spec,
}

/// A [`Summary`], with what it needs of a server as a type.
pub struct Companion<Needs>(Summary, PhantomData<fn() -> Needs>);

impl<Needs> Companion<Needs> {
    pub const fn new(summary: Summary) -> Self {
        Self(summary, PhantomData)
    }

    pub const fn summary(&self) -> Summary {
        self.0
    }
}

/// The needs of a function that has no companion, which no server meets.
pub enum Unannotated {}

impl Companion<Unannotated> {
    pub const ABSENT: Self = Self::new(Summary {
        kind: HandlerKind::Tool,
        identity: "",
        aliases: &[],
        requires: &[],
        arguments: &[],
        describe: |_| reported(),
    });
}
