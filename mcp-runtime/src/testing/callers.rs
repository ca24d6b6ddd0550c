//! Serving a test's server over HTTP in this process, to the callers that the test names.

use std::{
    collections::HashMap,
    net::Ipv4Addr,
    sync::{Arc, Mutex},
};

use axum::http::{header::AUTHORIZATION, request::Parts};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    auth::AuthError,
    config::{Source, StartError},
    handler::context::Caller,
    mutex::lock,
    server::{ServerSpec, in_memory},
    service::ServerService,
};

/// Whom each `Authorization` header stands for.
#[derive(Clone, Default)]
pub(super) struct Callers(Arc<Mutex<HashMap<String, Caller>>>);

impl Callers {
    /// Gives the `Authorization` header by which `token` now stands for the caller.
    pub fn add(&self, token: &str, caller: Caller) -> (String, String) {
        let header = format!("Bearer {token}");
        lock(&self.0).insert(header.clone(), caller);
        (AUTHORIZATION.to_string(), header)
    }

    fn identify(&self, request: &Parts) -> Result<Caller, AuthError> {
        let header = request.headers.get(AUTHORIZATION);
        let header = header.and_then(|header| header.to_str().ok());
        let callers = lock(&self.0);
        let caller = header.and_then(|header| callers.get(header));
        let unknown = || AuthError::unauthenticated("The request has no token of a test's caller");
        caller.cloned().ok_or_else(unknown)
    }

    /// Serves on a free loopback port, and gives the endpoint's URL.
    pub async fn serve(
        &self,
        spec: ServerSpec,
        values: Source,
    ) -> Result<(String, AbortOnDropHandle<()>), StartError> {
        let callers = self.clone();
        let identify = Box::new(move |request: &Parts| callers.identify(request));
        let (instance, mount) = in_memory::mount(spec, values, identify)?;
        let cannot_listen = |error| StartError::new(format!("cannot listen on loopback: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
        let listener = listener.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let url = format!("http://{address}{}", mount.endpoint_path());
        let router = mount.into_router(ServerService::shared(Arc::clone(&instance)));
        instance.startup.start().await?;
        let serving = tokio::spawn(async move {
            // It goes on after an error of a connection, and never ends by itself.
            let _ = axum::serve(listener, router).await;
        });
        Ok((url, AbortOnDropHandle::new(serving)))
    }
}
