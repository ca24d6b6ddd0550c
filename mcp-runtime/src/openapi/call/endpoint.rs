//! An operation, as its calls need it.

use std::{collections::HashMap, sync::Arc};

use super::reply::ReplyReader;
use crate::{
    handler::tool::Annotations,
    openapi::{
        arguments::Destination,
        credentials::Connection,
        description::{BodyFormat, Route},
        file_fields::FileFields,
        paging::Listing,
        plan::Api,
    },
};

/// All that a call needs to know of its operation.
pub(in crate::openapi) struct Endpoint {
    pub(super) api: Arc<Api>,
    pub(super) connection: Arc<Connection>,
    pub(super) route: Route,
    pub(super) effect: Annotations,
    /// By the argument's name.
    pub(super) destinations: HashMap<String, Destination>,
    pub(super) body: Option<BodyFormat>,
    pub(super) file_fields: FileFields,
    /// Whether an empty value in the body may mean "clear this".
    pub(super) is_update: bool,
    pub(super) default_headers: Vec<(String, String)>,
    pub(super) accept: Option<String>,
    pub(super) listing: Option<Listing>,
    pub(super) replies: ReplyReader,
    /// Whether the operation has a parameter for the size of a page.
    pub(super) takes_size: bool,
    /// Whether it has an optional query parameter, which could take the token of a next page.
    pub(super) may_take_token: bool,
    pub(super) has_limit: bool,
    pub(super) select: Option<String>,
}
