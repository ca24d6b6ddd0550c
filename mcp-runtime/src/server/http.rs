//! The builder's HTTP side.

use super::{Server, ServerContext, ServerSpec, Startable, serve};
use crate::{
    auth::{AuthError, VerifiedToken},
    call::settings::Exposure,
    config::{Config, Secret, StartError},
    handler::{
        context::Caller,
        result::{ToolError, ToolResult},
    },
    service::ServerService,
    transport::http::{HttpOptions, Mount},
};

impl<C: Config, S> Server<C, S> {
    /// Options for when the server runs over HTTP. They replace any given before, and do not
    /// choose the [`transport`](Self::transport).
    pub fn http(mut self, mut options: HttpOptions) -> Self {
        options.auth.api_keys = self.spec.transport.http.auth.api_keys.take();
        self.spec.transport.http = options;
        self
    }

    /// Lets HTTP callers in by keys that you hand out yourself, such as one for each customer.
    /// `look_up` gets the Bearer token of each request, and this server's configuration and state.
    ///
    /// ```
    /// use mcp_runtime::{Caller, prelude::*};
    /// # struct Db;
    /// # impl Db {
    /// #     async fn owner_of(&self, _: &Secret) -> ToolResult<Option<(String, String)>> { Ok(None) }
    /// # }
    ///
    /// let server = Server::new("notes", "1.0.0").api_keys(async |key, context| {
    ///     let owner = context.state::<Db>().await?.owner_of(&key).await?;
    ///     Ok(owner.map(|(person, company)| Caller::new(person).with_tenant(company)))
    /// });
    /// ```
    ///
    /// | It returns | The request |
    /// |---|---|
    /// | A caller | Goes on as that caller. |
    /// | `None` | Gets 401. |
    /// | An error | Gets 503, so the client keeps its key. Only the log has the cause. |
    ///
    /// - A panic, or no answer in ten seconds, is a 500.
    /// - No answer is remembered, so a key that you delete is refused from its next request.
    ///   Subscriptions look their key up again as they run. A task that it started goes on, and so
    ///   do its links for uploads and downloads.
    /// - A stranger's guess costs a look-up too, so limit each address's rate at your proxy.
    /// - Store a digest of each key, and look that up. The time of a look-up then tells nothing of a key.
    /// - The server publishes no OAuth metadata, and `host-config` prints a snippet that sends a key.
    /// - It does not start with a [`verifier`](HttpOptions::verifier), `caller_from`,
    ///   `MCP_OAUTH_ISSUER`, `MCP_OAUTH_AUDIENCE` or `MCP_SIGN_IN` as well. `MCP_API_KEY` and
    ///   `MCP_AUTH_DISABLED` have no effect.
    /// - It is an option for the whole process, so start-up stops if a [merged](Self::merge) server has it.
    pub fn api_keys<F>(
        mut self,
        look_up: impl Fn(Secret, ServerContext<C>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ToolResult<Option<Caller>>> + Send + 'static,
    {
        let slot = self.spec.own.handle.clone();
        self.spec.transport.http.auth.api_keys = Some(Box::new(move |key| {
            let data = slot.data();
            let data = data.ok_or_else(|| ToolError::new("the server has stopped"));
            let context = data.and_then(ServerContext::of);
            let looking = context.map(|context| look_up(key, context));
            Box::pin(async move {
                match async { looking?.await }.await {
                    Ok(Some(caller)) => Ok(VerifiedToken::new(caller)),
                    Ok(None) => Err(AuthError::unauthenticated("The key is not known")),
                    Err(error) => Err(AuthError::unavailable(error.carry())),
                }
            })
        }));
        self
    }

    /// A router to `merge` into an axum application.
    ///
    /// It has the MCP endpoint, the health and readiness checks, any OAuth metadata and each
    /// [`route`](Self::route), behind the same guards as on a port of their own.
    /// The application's routes and fallback are left alone.
    ///
    /// # Errors
    ///
    /// If the configuration is not valid, or authentication is neither set up nor switched off.
    pub fn into_router(self) -> Result<axum::Router, StartError>
    where
        S: Startable,
    {
        into_router(self.into_spec())
    }
}

fn into_router(mut spec: ServerSpec) -> Result<axum::Router, StartError> {
    let mut options = std::mem::take(&mut spec.transport);
    options.choose_http(None);
    let (mut reader, _) = spec.open_settings(&options);
    let mount = Mount::read(options, &mut reader);
    let (instance, mount) = serve::start(spec, Exposure::Network, mount, reader)?;
    Ok(mount.into_router(ServerService::shared(instance)))
}
