//! A call of an imported tool: from its arguments to a request, and from the reply to a result.
//!
//! JSON is read in place and copied as text, so numbers keep their digits in both directions.

mod body;
mod file;
mod reply;
mod request;
mod select;
mod style;

use std::{collections::HashMap, sync::Arc};

use self::select::Selection;
use super::{
    arguments::Destination,
    credentials::Connection,
    description::{BodyFormat, Route, is_json},
    file_fields::FileFields,
    paging::{Listing, Position},
    tool::{Api, Chosen, Plan},
};
use crate::{
    handler::tool::{Annotations, Handler, HandlerFuture, Invocation},
    json_scan::Document,
    schema::Problem,
    upstream::Upstream,
};

/// serde_json reads no deeper.
const MAX_LEVELS: usize = 128;

/// All that a call needs to know of its operation.
pub(super) struct Endpoint {
    api: Arc<Api>,
    connection: Arc<Connection>,
    route: Route,
    effect: Annotations,
    /// By the argument's name.
    destinations: HashMap<String, Destination>,
    body: Option<BodyFormat>,
    file_fields: FileFields,
    /// Whether an empty value in the body may mean "clear this".
    is_update: bool,
    default_headers: Vec<(String, String)>,
    accept: Option<String>,
    listing: Option<Listing>,
    has_limit: bool,
    select: Option<String>,
}

impl Endpoint {
    pub fn new(
        api: Arc<Api>,
        chosen: &Chosen,
        plan: Plan<'_>,
        connection: Arc<Connection>,
    ) -> Result<Self, String> {
        Upstream::check_path(chosen.route.template())?;
        let inputs = plan.arguments.inputs.into_iter();
        let default_headers = request::default_headers(&api.files, &plan.operation.parameters);
        Ok(Self {
            api,
            connection,
            route: chosen.route.clone(),
            effect: chosen.effect.clone(),
            destinations: inputs
                .filter_map(|it| Some((it.name, it.destination?)))
                .collect(),
            accept: plan.operation.success.accept(),
            body: plan.operation.body.map(|it| it.format),
            file_fields: plan.arguments.file_fields,
            is_update: plan.is_update,
            default_headers,
            listing: plan.listing,
            has_limit: plan.extras.limit,
            select: plan.arguments.select,
        })
    }

    pub fn handler(self) -> Handler {
        let endpoint = Arc::new(self);
        Arc::new(move |arguments, invocation| Arc::clone(&endpoint).prepare(arguments, invocation))
    }

    fn prepare(
        self: Arc<Self>,
        arguments: &str,
        invocation: &Invocation,
    ) -> Result<HandlerFuture, Problem> {
        let arguments = Document::parse(arguments, MAX_LEVELS);
        let arguments =
            arguments.map_err(|_| Problem::new("arguments", "must be a JSON object"))?;
        let (arguments, context) = (arguments.root(), invocation.context());
        let mut request = self.request(self.client(), arguments)?;
        let mut position = Position::default();
        if let Some(listing) = &self.listing {
            let limit = arguments.get("limit").filter(|_| self.has_limit);
            let limit = limit.and_then(|it| it.text().parse().ok());
            let start = || Position::start(limit.unwrap_or(context.item_cap() as u64));
            position = invocation.position()?.unwrap_or_else(start);
            let query = listing.query(&position);
            for (name, value) in query.ok_or_else(|| {
                Problem::new("cursor", "is not from this list; omit it to start again")
            })? {
                request = request.query(&name, value);
            }
        }
        let selection = self
            .select
            .as_ref()
            .and_then(|name| Some((name, arguments.get(name)?)));
        let selection = selection.map(|(name, paths)| Selection::new(name, paths));
        let selection = selection.transpose()?.unwrap_or_default();
        Ok(Box::pin(async move {
            let response = request.send(&context).await?;
            self.result(&response, &selection, &position)
        }))
    }

    fn client(&self) -> &Upstream {
        self.connection.client()
    }

    fn expects_json(&self) -> bool {
        self.listing.is_some() || self.accept.as_deref().is_some_and(is_json)
    }
}
