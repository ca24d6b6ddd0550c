//! What a pass over the arguments keeps track of: where it is, and what it has written.

use std::ops::Range;

use super::Leniency;
use crate::schema::rules::{Budget, RuleId, Rules};
use crate::schema::{Problem, member_path};

/// A key that the Rust type of an object reads as another.
pub(super) struct Alias {
    pub object: Vec<RuleId>,
    pub key: String,
    pub name: String,
}

/// Whether a single value may become a list of one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wrapping {
    On,
    Off,
}

/// The new text, and what is still wrong in it. The ranges are in `text`.
#[derive(Default)]
pub(super) struct Rewritten {
    pub text: String,
    /// The readings of each value or key that had more than one.
    pub doubts: Vec<Problem>,
    pub strays: Vec<Stray>,
    /// For each set of forms, the first value that does not fit it.
    pub first_misfits: Vec<(Vec<RuleId>, Range<usize>)>,
    /// Where each value starts that does not fit one of those sets.
    pub misfits: Vec<usize>,
    pub wrapped: usize,
}

/// The first member with an unknown key, in objects of these forms.
pub(super) struct Stray {
    pub object: Vec<RuleId>,
    pub key: String,
    /// From the comma before the key, if there is one, to the end of the value.
    pub member: Range<usize>,
    pub value_start: usize,
}

pub(super) enum Place<'a> {
    Root,
    Member(&'a Place<'a>, &'a str),
    /// The flag says that this is one of several elements, of which none is a list.
    Element(&'a Place<'a>, usize, bool),
}

impl Place<'_> {
    pub fn depth(&self) -> usize {
        match self {
            Self::Root => 0,
            Self::Member(parent, _) | Self::Element(parent, ..) => parent.depth() + 1,
        }
    }

    /// The name of the argument that it is, or is inside.
    pub fn argument(&self) -> Option<&str> {
        match self {
            Self::Root => None,
            Self::Member(Self::Root, name) => Some(name),
            Self::Member(parent, _) | Self::Element(parent, ..) => parent.argument(),
        }
    }

    pub fn path(&self) -> String {
        match self {
            Self::Root => String::new(),
            Self::Member(parent, name) => member_path(&parent.path(), name),
            Self::Element(parent, index, _) => format!("{}[{index}]", parent.path()),
        }
    }
}

pub(super) struct Rewriter<'a> {
    pub rules: &'a Rules,
    pub leniency: Leniency<'a>,
    pub aliases: &'a [Alias],
    pub wrapping: Wrapping,
    pub budget: Budget,
    pub out: Rewritten,
}
