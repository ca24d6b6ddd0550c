//! The builder's hooks: who may do what, what wraps each handler, and what became of each request.

use std::sync::Arc;

use super::{Server, ServerContext, ServerHandle};
use crate::{
    config::Config,
    handler::{
        hooks::{Access, Call, Denied, Next, Record, Returned},
        result::ToolResult,
    },
};

impl<C, S> Server<C, S> {
    /// Adds a rule for what a caller may see and use. It covers tools, resources, prompts, completions,
    /// events and subscriptions, also those of merged servers. A route has only its scopes.
    ///
    /// Every rule must agree. One that returns an error, panics or takes over five seconds denies.
    ///
    /// The rule is also asked on stdio and with authentication off, where there is no caller.
    /// [`Access::action`] says which question it is:
    ///
    /// | Request | The rule is asked about |
    /// |---|---|
    /// | A list | `See`, for each entry. What it denies is left out. |
    /// | A tool call, a resource read or a prompt | `See`, and then `Use` with the arguments |
    /// | A completion | `See`, and then `Complete` with the other arguments that the user has filled in |
    /// | A subscription to a resource | `See`, `Use` and then `Subscribe`, when the client subscribes. Its stream ends when its token expires, or at the first change after that is revoked, and a modern client that listens again is judged again. |
    /// | A subscription to an event | `See` and then `Use`, before each read |
    ///
    /// The arguments are those that the handler gets, after repair, so `tenantId` cannot slip past
    /// a rule on `tenant_id`. A field that the caller left out has the default that its schema
    /// shows, even in an imported update, which does not send it. A resource's
    /// arguments are the variables of its URI, already decoded, so prefer them to the URI's text.
    ///
    /// | The rule returns | The caller gets |
    /// |---|---|
    /// | `Denied::hidden()` | The error for something that does not exist. Under a policy that error suggests no other name. |
    /// | `Denied::because(reason)` | The reason: as an error result from a tool, and as the error -32600 from anything else. |
    /// | `Denied::needs_scopes([..])` | On HTTP, a 403 whose challenge names these scopes and the target's own. Deny `Use` and not `See`, or the client never learns of the tool. |
    /// | Any error, by `?` | A denial that does not say why. The log has the cause. A panic, or five seconds without an answer, is the same. |
    ///
    /// Under a policy, clients are told not to cache lists.
    ///
    /// ```
    /// use mcp_runtime::{Server, hooks::Denied};
    ///
    /// let server = Server::new("billing", "1.0.0").authorize(async |access| {
    ///     let is_admin = access.caller().is_some_and(|caller| caller.has_scope("admin"));
    ///     if access.target().has_tag("internal") && !is_admin {
    ///         return Err(Denied::hidden());
    ///     }
    ///     if access.argument::<Option<f64>>("amount")? > Some(1000.0) && !is_admin {
    ///         return Err(Denied::needs_scopes(["admin"]));
    ///     }
    ///     Ok(())
    /// });
    /// ```
    pub fn authorize<F>(mut self, rule: impl Fn(Access) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), Denied>> + Send + 'static,
    {
        let rules = &mut self.spec.own.hooks.rules;
        rules.push(Arc::new(move |access| Box::pin(rule(access))));
        self
    }

    /// Wraps the handler of each tool, resource and prompt, also those of merged servers. The hook that
    /// was added first is the outermost.
    ///
    /// It runs under the handler's timeout, and what it returns is masked and capped like any result.
    ///
    /// It runs after the policy and, like the handler, again after each question to the user.
    ///
    /// | To | Write |
    /// |---|---|
    /// | Refuse | `return Err(ToolError::new(".."))` |
    /// | Answer by itself | `return Returned::new(reply)`. The reply must fit the tool's output schema, if it has one. |
    /// | Change an argument | `call.set_argument(name, value)?`. The arguments are then validated and authorized again. |
    /// | Hand a value to the handler | `call.provide(value)`, which the handler takes with `context.provided::<T>()?` |
    /// | See the result | Look at `content()`, `data()` and `is_error()` of what `next.run(call).await` returns. |
    ///
    /// ```
    /// use mcp_runtime::{Server, ToolError};
    ///
    /// let server = Server::new("billing", "1.0.0").around(async |call, next| {
    ///     if call.target().is_destructive() && std::fs::exists("frozen")? {
    ///         return Err(ToolError::new("The books are closed until Monday."));
    ///     }
    ///     next.run(call).await
    /// });
    /// ```
    pub fn around<F>(mut self, hook: impl Fn(Call, Next) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ToolResult<Returned>> + Send + 'static,
    {
        let wrappers = &mut self.spec.own.hooks.wrappers;
        wrappers.push(Arc::new(move |call, next| Box::pin(hook(call, next))));
        self
    }

    /// Is told once of each request to the server, with its final outcome. It runs before the reply is
    /// sent, so hand slow work to a channel or a task.
    ///
    /// ```
    /// use mcp_runtime::Server;
    ///
    /// let server = Server::new("billing", "1.0.0").on_finished(|record| {
    ///     eprintln!("{:?} ended as {}", record.name(), record.outcome());
    /// });
    /// ```
    pub fn on_finished(mut self, hook: impl Fn(&Record) + Send + Sync + 'static) -> Self {
        self.spec.own.hooks.recorders.push(Arc::new(hook));
        self
    }
}

impl<C: Config, S> Server<C, S> {
    /// Runs `hook` once, inside the runtime, before the first request is served. An error stops
    /// start-up. Work that goes on while the server runs belongs in a task that it spawns.
    ///
    /// Requests wait until it returns, and `/health` answers meanwhile. A panic stops start-up too.
    /// A mounted server cannot end its application, so it logs the cause and answers 503. If its
    /// router was made outside a runtime, the hook runs at the first request or probe.
    ///
    /// The server subscribes to its event bus just before. Subcommands that only describe the
    /// server, such as `list` and `check`, do neither.
    ///
    /// ```no_run
    /// use mcp_runtime::{Annotations, Reply, Server, Tool, serde_json::json};
    ///
    /// # fn main() -> std::process::ExitCode {
    /// let server = Server::new("reports", "1.0.0").on_start(|_context, handle| async move {
    ///     let (effect, schema) = (Annotations::read_only(), json!({"type": "object"}));
    ///     let daily = |_, _| async { Ok(Reply::new("All is well.")) };
    ///     handle.add(Tool::new("daily", "Read today's report.", effect, schema, daily))?;
    ///     Ok(())
    /// });
    /// server.run()
    /// # }
    /// ```
    pub fn on_start<F>(
        mut self,
        hook: impl FnOnce(ServerContext<C>, ServerHandle) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ToolResult<()>> + Send + 'static,
    {
        let hooks = &mut self.spec.own.life_cycle.on_start;
        hooks.push(Box::new(|data, handle| {
            Box::pin(async move { hook(ServerContext::of(data)?, handle).await })
        }));
        self
    }

    /// Adds a check that must pass for `GET /ready` to answer 200. Its error goes to the log alone.
    /// However many probes come, it runs once at a time and at most once a second.
    ///
    /// ```
    /// use mcp_runtime::Server;
    ///
    /// let server = Server::new("reports", "1.0.0").readiness(|_context| async {
    ///     std::fs::metadata("/mnt/reports")?;
    ///     Ok(())
    /// });
    /// ```
    pub fn readiness<F>(
        mut self,
        check: impl Fn(ServerContext<C>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ToolResult<()>> + Send + 'static,
    {
        let checks = &mut self.spec.own.life_cycle.checks;
        checks.push(Box::new(move |data| {
            let checking = ServerContext::of(data).map(&check);
            Box::pin(async move { checking?.await })
        }));
        self
    }
}
