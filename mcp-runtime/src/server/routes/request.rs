//! What a route's handler is given.

use std::{fmt, str::FromStr, sync::Arc};

use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{
    config::{Config, Env},
    handler::{
        context::CallContext,
        result::{ToolError, ToolResult},
        route::{Contents, StateUnavailable},
        tool::{ModuleData, State},
    },
    schema::read_body,
    server::ServerHandle,
    service::message::BYTE_ORDER_MARK,
};

/// A request to a [route](crate::Server::route), and the server that it was added to. `C` is that
/// server's configuration.
///
/// ```
/// use mcp_runtime::{prelude::*, routes::{Request, Response}};
/// use std::sync::atomic::{AtomicU32, Ordering};
///
/// // Route::authenticated("POST /stock/{item}")
/// async fn restock(request: Request) -> ToolResult<Response> {
///     let item: String = request.parameter("item")?;
///     let stock = request.state::<AtomicU32>().await?;
///     stock.fetch_add(request.json()?, Ordering::Relaxed);
///     request.context().audit("item", item);
///     Ok(Response::new(204))
/// }
/// ```
pub struct Request<C = ()> {
    config: Env<C>,
    untyped: Untyped,
}

pub(super) struct Untyped {
    pub contents: Contents,
    pub context: CallContext,
    pub data: Arc<ModuleData>,
    pub handle: ServerHandle,
}

impl<C: Config> Request<C> {
    pub(super) fn new(untyped: Untyped) -> ToolResult<Self> {
        let config = untyped.data.config()?;
        Ok(Self { config, untyped })
    }

    /// The body, byte for byte as it came, so that a signature of it can be checked. It is not
    /// decompressed, and its `Content-Type` is not checked.
    pub fn body(&self) -> &[u8] {
        &self.untyped.contents.body
    }

    /// The body, read as JSON. The constraints of an [`mcp_type`](crate::mcp_type) hold, and a
    /// decimal keeps its exact digits. Keys that `T` lacks are ignored, and nothing is repaired.
    /// For a type with no schema, decode [`body`](Self::body) yourself.
    ///
    /// # Errors
    ///
    /// If it is no `T`. Passed on with `?`, that is a 400 which says where.
    pub fn json<T: DeserializeOwned + JsonSchema>(&self) -> ToolResult<T> {
        let body = self.body();
        let json = body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(body);
        let json = str::from_utf8(json).map_err(|_| "must be UTF-8".to_owned());
        json.and_then(|json| read_body(json).map_err(|problems| problems.to_string()))
            .map_err(|problem| ToolError::invalid_argument("body", problem))
    }

    /// The first header of this name, in any letter case, if it is text. A route that needs a caller
    /// does not get the caller's credentials.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.context().header(name)
    }

    /// What stood in the place of `{name}` in the path. It is percent-decoded, so it may hold any
    /// text, also `/` and `..`.
    ///
    /// # Errors
    ///
    /// If it is not UTF-8 or is no `T`, which `?` makes a 400. If the route has no such parameter, it is a 500.
    pub fn parameter<T: FromStr<Err: fmt::Display>>(&self, name: &str) -> ToolResult<T> {
        let mut parameters = self.untyped.contents.parameters.iter();
        let (_, value) = parameters
            .find(|(known, _)| known == name)
            .ok_or_else(|| format!("the route has no {{{name}}} in its path"))?;
        parse(name, value)
    }

    /// The first value of this name in the URL's query, decoded as a form's is. It is `None` only if
    /// there is none.
    ///
    /// # Errors
    ///
    /// If it is not UTF-8 or is no `T`, which `?` makes a 400.
    pub fn query<T: FromStr<Err: fmt::Display>>(&self, name: &str) -> ToolResult<Option<T>> {
        let query = self.untyped.contents.query.replace('+', " ");
        let pairs = query.split('&');
        let mut pairs = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let found = pairs.find(|(key, _)| percent_decode_str(key).eq(name.bytes()));
        found.map(|(_, value)| parse(name, value)).transpose()
    }

    /// The server's configuration.
    pub fn config(&self) -> &Env<C> {
        &self.config
    }

    /// The server's state, which is built now if nothing has needed it yet. On a public route, check
    /// the sender first.
    ///
    /// # Errors
    ///
    /// If it cannot be built, which `?` makes a 503. If `T` is not its type, it is a 500.
    pub async fn state<T: Send + Sync + 'static>(&self) -> ToolResult<State<T>> {
        let data = &self.untyped.data;
        let made = data.make_state().await;
        made.map_err(|error| StateUnavailable(error.to_string()))?;
        data.state()
    }

    /// The server's handle, to tell its clients of what has changed.
    pub fn handle(&self) -> &ServerHandle {
        &self.untyped.handle
    }

    /// The context that a tool would have: for the [`caller`](CallContext::caller), for
    /// [`audit`](CallContext::audit), and for calling an API. There is no MCP client behind it, so
    /// progress goes nowhere, and a question ends the request with a 500.
    pub fn context(&self) -> &CallContext {
        &self.untyped.context
    }
}

fn parse<T: FromStr<Err: fmt::Display>>(name: &str, encoded: &str) -> ToolResult<T> {
    let text = percent_decode_str(encoded).decode_utf8();
    let text = text.map_err(|_| ToolError::invalid_argument(name, "it is not UTF-8"))?;
    (text.parse()).map_err(|error| ToolError::invalid_argument(name, error))
}

impl<C> fmt::Debug for Request<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("route", &self.untyped.context.name())
            .finish_non_exhaustive()
    }
}
