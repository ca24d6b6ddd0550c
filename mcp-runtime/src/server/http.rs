//! The builder's HTTP side.

use super::{Server, ServerSpec, Startable, serve};
use crate::{
    call::settings::Exposure,
    config::{Config, StartError},
    service::ServerService,
    transport::http::{HttpOptions, Mount},
};

impl<C: Config, S> Server<C, S> {
    /// Options for when the server runs over HTTP. They replace any given before, and do not
    /// choose the [`transport`](Self::transport).
    pub fn http(mut self, options: HttpOptions) -> Self {
        self.spec.transport.http = options;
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
