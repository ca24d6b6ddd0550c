//! Serving inside someone else's axum application.

use std::sync::{Arc, Once};

use axum::Router;
use axum::extract::{OriginalUri, Request};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};

use super::HttpSettings;
use super::endpoint::Late;
use super::gate::Gate;
use super::routes::Routes;
use crate::config::Reader;
use crate::service::Service;
use crate::transport::settings::Capacity;
use crate::transport::{Shutdown, TransportOptions};

/// The settings of a mounted server.
pub(crate) struct Mount {
    settings: HttpSettings,
    capacity: Capacity,
    shutdown: Option<Shutdown>,
}

impl Mount {
    /// `None` means that the reader has recorded a problem.
    pub(crate) fn read(options: TransportOptions, reader: &mut Reader) -> Option<Self> {
        let capacity = Capacity::read(&options, reader);
        let settings = HttpSettings::read(options.http, options.routes, reader)?;
        Some(Self {
            settings,
            capacity,
            shutdown: options.shutdown,
        })
    }

    #[cfg(feature = "testing")]
    pub(crate) fn endpoint_path(&self) -> &str {
        &self.settings.path
    }

    /// A router with the server's own paths, and no fallback or layer to touch any other.
    pub(crate) fn into_router(self, service: Arc<dyn Service>) -> Router {
        let Self {
            settings,
            capacity,
            shutdown,
        } = self;
        #[cfg(feature = "sign-in")]
        if let Some(instance) = service.instance() {
            settings.use_instance(instance);
        }
        let stopping = shutdown
            .as_ref()
            .map(Shutdown::stopping)
            .unwrap_or_default();
        let ready_path = settings.mounted_ready_path();
        if let (Some(instance), Ok(_)) = (service.instance(), tokio::runtime::Handle::try_current())
        {
            drop(instance.startup.start());
        }
        let routes = Arc::new(Routes {
            ready_path: ready_path.clone(),
            gate: Gate::new(service, settings, capacity, stopping, Late::Refused),
        });
        let gate = &routes.gate;
        let mut paths: Vec<String> = gate.settings.paths().map(str::to_owned).collect();
        paths.extend(
            Some(gate.other_path.clone()).filter(|it| !it.is_empty() && !paths.contains(it)),
        );
        paths.extend(gate.settings.routes.router_paths());

        // A router may be built outside a runtime, so the first request starts the watcher.
        let watcher = Arc::new(Once::new());
        let handle = move |request: Request| async move {
            watcher.call_once(|| {
                super::files::serve_links(&routes.gate, prefix(&request));
                routes.gate.endpoint.dispatcher.service.spawn_background();
                if let Some(shutdown) = &shutdown {
                    drain_on(shutdown, Arc::clone(&routes));
                }
            });
            routes.handle(request).await.map(axum::body::Body::new)
        };
        let add =
            |router: Router, path: &String| router.route(path, axum::routing::any(handle.clone()));
        let router = paths.iter().fold(Router::new(), add);
        match ready_path.filter(|path| !paths.contains(path)) {
            Some(path) => yielding_route(router, &path, handle),
            None => router,
        }
    }
}

/// The path that the application has nested the router under.
fn prefix(request: &Request) -> &str {
    let whole = request.extensions().get::<OriginalUri>();
    let prefix = whole.and_then(|whole| whole.path().strip_suffix(request.uri().path()));
    prefix.unwrap_or_default()
}

/// Adds a route that any of the application's wins over, where two plain routes of one path would
/// make axum panic. It is the fallback of a nested router, which axum tries after all routes.
fn yielding_route<F: Future<Output = Response> + Send + 'static>(
    router: Router,
    path: &str,
    handle: impl FnOnce(Request) -> F + Clone + Send + Sync + 'static,
) -> Router {
    let whole = path.parse::<Uri>().ok();
    let fallback = move |mut request: Request| async move {
        // Nesting has taken the path off the front.
        match whole.filter(|_| request.uri().path() == "/") {
            Some(whole) => *request.uri_mut() = whole,
            None => return StatusCode::NOT_FOUND.into_response(),
        }
        handle(request).await
    };
    router.nest(path, Router::new().fallback(fallback))
}

fn drain_on(shutdown: &Shutdown, routes: Arc<Routes>) {
    let (running, stopping) = (shutdown.track(), shutdown.stopping());
    tokio::spawn(async move {
        stopping.cancelled().await;
        let admission = &routes.gate.endpoint.admission;
        let service = &routes.gate.endpoint.dispatcher.service;
        let calls = admission.within_grace(admission.idle(), &stopping);
        tokio::join!(calls, service.stop(admission.grace));
        if let Some(instance) = service.instance() {
            instance.close_audit();
        }
        drop(running);
    });
}
