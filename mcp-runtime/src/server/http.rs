//! The builder's HTTP side.

use super::{Server, ServerSpec, Startable};
use crate::config::{Config, StartError};
use crate::pipeline::Exposure;
use crate::service::ServerService;
use crate::transport::http::{HttpOptions, Mount};

impl<C: Config, S> Server<C, S> {
    /// Options for when the server runs over HTTP. They replace any given before, and do not
    /// choose the [`transport`](Self::transport).
    pub fn http(mut self, options: HttpOptions) -> Self {
        self.spec.transport.http = options;
        self
    }

    /// A router to `merge` into an axum application.
    ///
    /// It has the MCP endpoint, the health and readiness checks and any OAuth metadata, behind the
    /// same guards as on a port of their own.
    /// The application's routes and fallback are left alone.
    ///
    /// # Errors
    ///
    /// If the configuration is not valid, or authentication is neither set up nor switched off.
    pub fn into_router(self) -> Result<axum::Router, StartError>
    where
        S: Startable,
    {
        self.into_spec().into_router()
    }
}

impl ServerSpec {
    fn into_router(mut self) -> Result<axum::Router, StartError> {
        let mut options = std::mem::take(&mut self.transport);
        options.choose_http(None);
        let (mut reader, _) = self.open_settings(&options);
        let mount = Mount::read(options, &mut reader);
        let (pipeline, mount) = self.start(Exposure::Network, mount, reader)?;
        Ok(mount.into_router(ServerService::shared(pipeline)))
    }
}
