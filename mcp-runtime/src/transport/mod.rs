//! Carries messages between clients and a [`Service`], over stdio or HTTP.
//!
//! Both transports do their own reading, writing and counting, and start only requests that
//! were admitted. That is what bounds memory, and what lets a shutdown know when it is done.

mod admission;
#[cfg(feature = "http")]
pub mod http;
mod os;
mod settings;
mod shutdown;
#[cfg(any(feature = "stdio", feature = "testing"))]
mod stdio;

use std::sync::Arc;

use futures_util::future::OptionFuture;

use crate::config::StartError;
use crate::service::Service;
use settings::Binding;
#[cfg(feature = "testing")]
pub(crate) use settings::Capacity;
pub use settings::Transport;
pub(crate) use settings::{TransportOptions, TransportSettings, open_settings};
pub use shutdown::Shutdown;
#[cfg(feature = "testing")]
pub(crate) use stdio::serve_streams;

/// Serves until the client leaves or the server is told to stop, and then drains the service.
pub(crate) async fn serve(
    service: Arc<dyn Service>,
    settings: TransportSettings,
) -> Result<(), StartError> {
    let TransportSettings {
        binding,
        capacity,
        shutdown,
        obeys_signals,
        store,
    } = settings;
    // A task that is taken over at start-up may need its user's token before the port is open.
    #[cfg(feature = "sign-in")]
    if let (Binding::Http(settings), Some(instance)) = (&binding, service.instance()) {
        settings.use_instance(instance);
    }
    if let Some(store) = &store {
        Arc::clone(store).start().await.map_err(StartError::new)?;
        #[cfg(feature = "sign-in")]
        match &binding {
            Binding::Http(settings) => settings.use_store(store),
            #[cfg(feature = "stdio")]
            Binding::Stdio => {}
        }
    }
    let _running = shutdown.track();
    let signal = obeys_signals
        .then(os::stop_signal)
        .transpose()
        .map_err(|error| StartError::new(format!("cannot listen for signals: {error}")))?;
    let obey = async {
        if let Some(signal) = OptionFuture::from(signal).await {
            tracing::info!("Received {signal}; finishing the calls in flight");
            shutdown.begin();
        }
        std::future::pending().await
    };
    let stopping = shutdown.stopping();
    let serving = async {
        let _ends_background = stopping.drop_guard_ref();
        serve_on(binding, Arc::clone(&service), capacity, stopping.clone()).await
    };
    let background = async {
        service.spawn_background();
        stopping.cancelled().await;
        service.stop(capacity.grace).await;
    };
    let served = tokio::select! {
        (served, ()) = async { tokio::join!(serving, background) } => served,
        never = obey => never,
    };
    if let Some(instance) = service.instance() {
        instance.close_audit();
    }
    served
}

#[cfg_attr(not(any(feature = "stdio", feature = "http")), allow(unused_variables))]
async fn serve_on(
    binding: Binding,
    service: Arc<dyn Service>,
    capacity: settings::Capacity,
    stopping: tokio_util::sync::CancellationToken,
) -> Result<(), StartError> {
    match binding {
        #[cfg(feature = "stdio")]
        Binding::Stdio => stdio::serve_process(service, capacity, stopping).await,
        #[cfg(feature = "http")]
        Binding::Http(settings) => http::listen(service, *settings, capacity, stopping).await,
    }
}
