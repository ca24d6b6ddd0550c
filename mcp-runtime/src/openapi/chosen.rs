//! An operation that is to become a tool.

use super::{
    Paging,
    description::{Files, Route},
    effect,
};
use crate::handler::tool::Annotations;

/// An operation with the author's choices for it.
pub(super) struct Chosen {
    pub route: Route,
    pub name: String,
    pub description: Option<String>,
    pub effect: Annotations,
    pub paging: Option<Paging>,
}

impl Chosen {
    /// The operation as its description offers it. `name` is for one whose `x-mcp` has none.
    pub fn new(files: &Files, route: Route, name: String) -> Self {
        let stated = route.extension.clone();
        let effect = match stated.effect {
            Some(effect) if matches!(&*route.method, "PUT" | "DELETE") => effect.idempotent(),
            Some(effect) => effect,
            None => effect::implied(&route, files.operation(&route)),
        };
        Self {
            name: stated.name.unwrap_or(name),
            description: stated.description,
            effect,
            paging: None,
            route,
        }
    }
}
