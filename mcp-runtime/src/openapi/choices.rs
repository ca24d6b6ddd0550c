//! What the author can choose for an import: its client, and rules for its operations.

use std::sync::Arc;

use super::Paging;
use crate::{
    handler::tool::{Annotations, Tool},
    upstream::Upstream,
};

/// What requests are sent with.
pub(super) enum Client {
    Described,
    At(String),
    Own(Upstream),
}

pub(super) enum Rule {
    Include,
    Exclude,
    Name(String),
    Description(String),
    Annotations(Annotations),
    Paging(Paging),
    Adjust(Arc<dyn Fn(Tool) -> Tool + Send + Sync>),
}
