//! Handing a server to rmcp.

use super::{Server, ServerSpec, Startable, serve};
use crate::{
    call::settings::Exposure,
    config::{Config, StartError},
    service::{RmcpServer, ServerService},
    transport::{Transport, TransportOptions},
};

impl<C: Config, S> Server<C, S> {
    /// The server as an [`rmcp::ServerHandler`], to serve on any of rmcp's transports.
    /// Your program needs rmcp 3, the major version that this crate uses.
    ///
    /// Each call meets the same validation, caps, timeouts and masking as on our transports. The
    /// rest is then up to rmcp and your program: limits on messages and on calls in progress,
    /// shutdown, and authentication. On rmcp's HTTP, the caller is the [`Caller`](crate::Caller) that
    /// your middleware has put in the request's extensions, or else `anonymous`, who holds no scope.
    /// On any other transport the client is trusted as on stdio, so no scope is checked.
    /// As on our HTTP, a client sees no cause of an error, and the default rate limit applies.
    /// Messages pass through rmcp's types, which round an integer of more than 64 bits.
    ///
    /// ```no_run
    /// use rmcp::ServiceExt;
    ///
    /// # async fn example(socket: tokio::io::DuplexStream) -> Result<(), Box<dyn std::error::Error>> {
    /// let handler = mcp_runtime::Server::new("notes", "1.0.0").into_rmcp()?;
    /// handler.clone().serve(socket).await?.waiting().await?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// If the configuration is not valid.
    pub fn into_rmcp(self) -> Result<RmcpServer, StartError>
    where
        S: Startable,
    {
        into_rmcp(self.into_spec())
    }
}

fn into_rmcp(spec: ServerSpec) -> Result<RmcpServer, StartError> {
    // The settings are read as for stdio, so no `.env` file is loaded unless one is named.
    let options = TransportOptions {
        kind: Some(Transport::Stdio),
        ..TransportOptions::default()
    };
    let (reader, _) = spec.open_settings(&options);
    // The transport is unknown here, so the defaults are those for remote callers.
    let (instance, ()) = serve::start(spec, Exposure::Network, Some(()), reader)?;
    Ok(RmcpServer::new(ServerService::shared(instance)))
}
