//! One client, one message a line.
//!
//! The [`Intake`] reads lines and admits requests, each request runs in a task of its own, and the
//! writer empties the outbox. They share an [`Exchange`]. A reader that is slow fills the outbox,
//! which stops admission, which in turn stops reading. Nothing in between grows without a bound.

mod exchange;
mod intake;
mod lines;
mod outbox;
mod outline;
mod scheduling;

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use super::admission::Admission;
use super::settings::Capacity;
use crate::service::{Dispatcher, Service};
use exchange::Exchange;
use intake::Intake;
use lines::Lines;
use scheduling::spawn;

/// Serves on the standard streams of this process.
#[cfg(feature = "stdio")]
pub(super) async fn serve_process(
    service: Arc<dyn Service>,
    capacity: Capacity,
    stopping: CancellationToken,
) -> Result<(), crate::config::StartError> {
    use std::io::{IsTerminal, Write};

    if std::io::stdin().is_terminal() {
        let _ = writeln!(
            std::io::stderr(),
            "This is an MCP server, waiting for a client to send JSON-RPC messages on stdin. \
             Add it to an MCP host, or try it with --help. Ctrl-C or Ctrl-D ends it."
        );
    }
    let masker = service
        .instance()
        .map(|instance| instance.shared.masker().clone());
    let (input, output, _claim) =
        super::os::claim_stdio(masker.unwrap_or_default()).map_err(|error| {
            crate::config::StartError::new(format!("cannot use stdin and stdout: {error}"))
        })?;
    // Only now, so that what the author's code prints cannot reach the client.
    if let Some(instance) = service.instance() {
        let started = stopping.run_until_cancelled(instance.startup.start()).await;
        started.transpose()?;
    }
    tracing::info!("Serving on stdio");
    converse(service, input, output, capacity, stopping).await;
    Ok(())
}

/// Serves on any pair of streams, until the input ends and every request is answered.
#[cfg(feature = "testing")]
pub(crate) async fn serve_streams(
    service: Arc<dyn Service>,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    capacity: Capacity,
) {
    converse(service, input, output, capacity, CancellationToken::new()).await;
}

async fn converse(
    service: Arc<dyn Service>,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    capacity: Capacity,
    stopping: CancellationToken,
) {
    // Subscriptions and open questions end when the client leaves, as they do when the server stops.
    let ending = stopping.child_token();
    let _ends_with_this_future = ending.drop_guard_ref();
    let admission = Arc::new(Admission::new(capacity, &*service));
    let exchange = Exchange::new(Dispatcher::new(service, ending.clone()), output);
    let intake = Intake::new(
        Arc::clone(&exchange),
        Arc::clone(&admission),
        stopping.clone(),
        ending.clone(),
    );
    let orphaned = async {
        ending.cancelled().await;
        tokio::time::sleep(capacity.grace).await;
        admission.stops.endless_reads.cancel();
        std::future::pending().await
    };

    // Spawned, because the caller may be a main thread, where each wake-up costs a thread switch.
    let writer = spawn(Arc::clone(&exchange).keep_writing());
    let intake = spawn(intake.run(Lines::new(input, capacity.message_bytes)));
    let finish = async {
        let _ = intake.await;
        exchange.outbox.close();
        let _ = writer.await;
    };
    tokio::select! {
        () = admission.within_grace(finish, &stopping) => {}
        never = orphaned => never,
    }
}
