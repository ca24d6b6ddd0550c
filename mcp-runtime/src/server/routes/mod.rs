//! HTTP routes beside the MCP endpoint, such as a webhook. [`Server::route`] has the rules.

mod request;

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;

use super::{Server, ServerHandle, ServerSpec};
pub use crate::handler::route::{Response, Route};
use crate::{
    call::route::{RouteCall, RouteFuture},
    config::Config,
    handler::{result::ToolResult, route::Received},
};
pub use request::Request;
use request::Untyped;

type Handler = Arc<dyn Fn(Untyped) -> RouteFuture + Send + Sync>;

impl<C: Config, S> Server<C, S> {
    /// Serves one more HTTP route beside the MCP endpoint, such as a webhook.
    ///
    /// ```
    /// use mcp_runtime::{Server, routes::{Response, Route}};
    ///
    /// let server = Server::new("notes", "1.0.0").route(Route::public("GET /version"), async |_| {
    ///     Ok(Response::new(200).text("1.0.0"))
    /// });
    /// ```
    ///
    /// The [`Route`] says whether it is public or needs a caller. The [`Request`] has the body, and this
    /// server's configuration, state and handle. As with [`handle`](Self::handle), the server then
    /// tells clients that its lists may change.
    ///
    /// A request meets these in order. The body of a refusal is `{"error", "error_description"}`.
    ///
    /// | Check | Refusal |
    /// |---|---|
    /// | `Origin` and `Host`, as at the endpoint. A page on an allowed origin gets CORS headers. | 403 |
    /// | The method | 405 |
    /// | The token and the scopes, unless the route is public | 401, 403 |
    /// | The body fits `MCP_MAX_BODY_BYTES`, and arrives in time | 413, 408 |
    /// | There is room | 429 or 503 |
    /// | `MCP_READ_ONLY` is off, unless the method is `GET` or `HEAD`. This holds for a public route too. | 503 with `Retry-After`, so that a webhook's sender tries again later |
    /// | A caller is within its rates | 429 |
    /// | The keys that the route [requires](Route::requires) are set | 503 |
    /// | The audit file can be written, unless the method is `GET` | 503 |
    ///
    /// | The handler | The sender gets |
    /// |---|---|
    /// | Returns a [`Response`] | That, without the server's secrets, or a 500 if masking would corrupt it |
    /// | Returns [`invalid_argument`](crate::ToolError::invalid_argument) or [`not_found`](crate::ToolError::not_found) | 400 or 404, with the error's message |
    /// | Passes on the error of a [state](Request::state) that cannot be built | 503. The log has the cause. |
    /// | Returns any other error | 500 and a reference, as from [`internal`](crate::ToolError::internal) |
    /// | Panics | 500 |
    /// | Runs past the server's [`timeout`](Self::timeout), or the grace period of a stop | 504 or 503, and it is dropped |
    ///
    /// - The handler runs on if its sender hangs up, and a stopping server waits for it.
    /// - Each request gets an audit line, whose `method` is `route` and whose `name` is the route as it
    ///   was declared. Its `outcome` follows from the status.
    /// - What is about tools does not apply: [`authorize`](Self::authorize), [`around`](Self::around),
    ///   toolsets and the caps on results.
    /// - [`into_router`](Self::into_router) and [`merge`](Self::merge) take routes along. On stdio and
    ///   through [`into_rmcp`](Self::into_rmcp), they are not served.
    pub fn route<F>(
        mut self,
        route: Route,
        handler: impl Fn(Request<C>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ToolResult<Response>> + Send + 'static,
    {
        let handler = Arc::new(handler);
        let start = move |request: Untyped| -> RouteFuture {
            let handler = Arc::clone(&handler);
            Box::pin(async move { handler(Request::new(request)?).await })
        };
        add(&mut self.spec, route, Arc::new(start));
        self
    }
}

fn add(spec: &mut ServerSpec, route: Route, handler: Handler) {
    if let Err(problem) = route.check() {
        let problem = format!("the route {:?} cannot be served: {problem}", route.name);
        return spec.own.problems.push(problem);
    }
    let route = Arc::new(route);
    let needs = (route.name.to_string(), route.requires.clone());
    spec.own.route_keys.push(needs);
    let handle = spec.own.handle.hand_out();
    let served = Arc::clone(&route);
    let run = move |received| run(&served, &handle, &handler, received);
    spec.transport.routes.add(route, Box::new(run));
}

/// `None` if the server is gone.
fn run(
    route: &Arc<Route>,
    handle: &ServerHandle,
    handler: &Handler,
    Received { origin, contents }: Received,
) -> Option<BoxFuture<'static, http::Response<Bytes>>> {
    let (instance, module) = handle.running()?;
    let data = Arc::clone(&module.data);
    let handle = handle.clone();
    let handler = Arc::clone(handler);
    let call = RouteCall {
        shared: Arc::clone(&instance.shared),
        module,
        route: Arc::clone(route),
    };
    Some(Box::pin(call.run(origin, move |context| {
        handler(Untyped {
            contents,
            context,
            data,
            handle,
        })
    })))
}
