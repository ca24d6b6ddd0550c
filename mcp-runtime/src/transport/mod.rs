//! Carries messages between clients and an [`Endpoint`], over stdio or HTTP.
//!
//! Both transports do their own reading, writing and counting, and give rmcp only messages that
//! were admitted. That is what bounds memory, and what lets a shutdown know when it is done.

mod admission;
#[cfg(feature = "http")]
pub mod http;
mod os;
mod settings;
mod shutdown;
#[cfg(any(feature = "stdio", feature = "testing"))]
mod stdio;

use futures_util::future::OptionFuture;

use crate::config::StartError;
use crate::pipeline::Sweeper;
use crate::service::Endpoint;
use settings::Binding;
pub use settings::Transport;
pub(crate) use settings::{TransportOptions, TransportSettings, open_settings};
pub use shutdown::Shutdown;
#[cfg(feature = "testing")]
pub(crate) use stdio::serve_streams;

/// Serves the endpoint until its client leaves or it is told to stop, and then drains it.
pub(crate) async fn serve<E: Endpoint>(
    endpoint: E,
    settings: TransportSettings,
) -> Result<(), StartError> {
    let TransportSettings {
        binding,
        capacity,
        shutdown,
        obeys_signals,
    } = settings;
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
    let pipeline = endpoint.pipeline().cloned();
    let (stopping, grace) = (shutdown.stopping(), capacity.grace);
    let serving = async {
        let _ends_tasks = stopping.drop_guard_ref();
        serve_on(binding, endpoint, capacity, stopping.clone()).await
    };
    let tasks = pipeline.as_ref().map(async |pipeline| {
        Sweeper::spawn(pipeline);
        stopping.cancelled().await;
        pipeline.tasks.stop(grace).await;
    });
    let served = tokio::select! {
        (served, _) = async { tokio::join!(serving, OptionFuture::from(tasks)) } => served,
        never = obey => never,
    };
    pipeline.iter().for_each(|it| it.close_audit());
    served
}

#[cfg_attr(not(any(feature = "stdio", feature = "http")), allow(unused_variables))]
async fn serve_on<E: Endpoint>(
    binding: Binding,
    endpoint: E,
    capacity: settings::Capacity,
    stopping: tokio_util::sync::CancellationToken,
) -> Result<(), StartError> {
    match binding {
        #[cfg(feature = "stdio")]
        Binding::Stdio => stdio::serve_process(endpoint, capacity, stopping).await,
        #[cfg(feature = "http")]
        Binding::Http(settings) => http::listen(endpoint, *settings, capacity, stopping).await,
    }
}
