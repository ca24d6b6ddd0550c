//! Serving on a port of our own.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderValue, header::CONNECTION};
use futures_util::future::{FusedFuture, OptionFuture};
use futures_util::{FutureExt, StreamExt};
use http_body_util::Either;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::HttpSettings;
use super::endpoint::Late;
use super::gate::Gate;
use super::response::{data, streamed};
use super::routes::Routes;
use crate::config::StartError;
use crate::handler::first_poll;
use crate::service::Service;
use crate::transport::os;
use crate::transport::settings::Capacity;

const BACKLOG: u32 = 4096;
pub(super) const MOST_HEADER_BYTES: usize = 64 * 1024;
/// Each connection may buffer this much, which does not count against the budget for requests.
const MOST_BUFFER_BYTES: usize = 2 * MOST_HEADER_BYTES;
/// How long a client may go on sending after its connection was closed on our side.
const LINGER: Duration = Duration::from_secs(2);
/// How long an idle connection may still bring a request to a stopping server. A proxy does not
/// repeat a POST that it had begun to send when the connection closed.
const LAST_REQUEST: Duration = Duration::from_secs(1);
pub(super) const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

pub(in crate::transport) async fn listen(
    service: Arc<dyn Service>,
    settings: HttpSettings,
    capacity: Capacity,
    stopping: CancellationToken,
) -> Result<(), StartError> {
    let HttpSettings {
        host, port, path, ..
    } = &settings;
    let (listener, address) = bind(host, *port).await.map_err(|error| {
        let message = format!(
            "cannot listen on {host:?}, port {port}: {error}; check MCP_HTTP_HOST and PORT"
        );
        StartError::new(settings.masker.mask(&message))
    })?;
    tracing::info!("MCP server listening on http://{address}{path}");

    let mut starting =
        OptionFuture::from(service.instance().map(|instance| instance.startup.start()));
    let routes = Arc::new(Routes {
        ready_path: settings.ready_path(Some("/ready".into())),
        gate: Gate::new(service, settings, capacity, stopping.clone(), Late::Served),
    });
    super::files::serve_links(&routes.gate, "");
    let connections = TaskTracker::new();
    connections.close();
    let abandoned = CancellationToken::new();
    let _ends_with_this_future = abandoned.drop_guard_ref();
    let serve = |stream| {
        // Each connection has tokens of its own, so that they do not contend for one lock.
        let conversation = converse(Arc::clone(&routes), stream, stopping.child_token());
        let conversation = (abandoned.child_token()).run_until_cancelled_owned(conversation);
        first_poll::spawn(Box::pin(connections.track_future(conversation).map(drop)));
    };
    loop {
        let accepted = tokio::select! {
            biased;
            () = stopping.cancelled() => break,
            Some(Err(error)) = &mut starting, if !starting.is_terminated() => return Err(error),
            accepted = listener.accept() => accepted,
        };
        match accepted {
            Ok((stream, _)) => serve(stream),
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::warn!("Cannot accept a connection: {error}");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
    close(listener).into_iter().for_each(serve);
    let admission = &routes.gate.endpoint.admission;
    let drain = async {
        connections.wait().await;
        admission.idle().await;
    };
    admission.within_grace(drain, &stopping).await;
    Ok(())
}

async fn bind(host: &str, port: u16) -> io::Result<(TcpListener, SocketAddr)> {
    // Where a name has both kinds of address, IPv4 is the one that every client tries.
    let address = tokio::net::lookup_host((host, port))
        .await?
        .min_by_key(SocketAddr::is_ipv6);
    let address = address.ok_or_else(|| io::Error::other("the name has no address"))?;
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    os::prepare_to_listen(&socket)?;
    socket.bind(address)?;
    let address = socket.local_addr()?;
    Ok((socket.listen(BACKLOG)?, address))
}

/// Returns the connections that were waiting. Closing would reset them, and a proxy repeats a POST
/// only if its connection was refused.
fn close(listener: TcpListener) -> Vec<TcpStream> {
    let Ok(listener) = listener.into_std() else {
        return Vec::new();
    };
    let waiting = listener.incoming().take(BACKLOG as usize);
    let adopt = |stream: std::net::TcpStream| {
        stream.set_nonblocking(true).ok()?;
        TcpStream::from_std(stream).ok()
    };
    waiting.map_while(Result::ok).filter_map(adopt).collect()
}

async fn converse(routes: Arc<Routes>, stream: TcpStream, stopping: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let (routes, gate) = (&*routes, &routes.gate);
    let idle_timeout = gate.settings.idle_timeout;
    // The timer runs only while a write is blocked, so it ends a client that has stopped reading.
    let mut socket = TimeoutWriter::new(stream);
    socket.set_timeout(Some(idle_timeout));
    let mut socket = pin!(socket);
    let (stopping, streams) = (&stopping, &TaskTracker::new());
    let service = service_fn(|request| async move {
        let mut response = routes.handle(request).await;
        if stopping.is_cancelled() {
            let close = HeaderValue::from_static("close");
            response.headers_mut().insert(CONNECTION, close);
        } else if matches!(response.body(), Either::Right(_)) {
            // Its head promises that the connection stays open, however late it ends.
            let open = streams.token();
            response = response.map(|body| streamed(data(body).inspect(move |_| _ = &open)));
        }
        Ok::<_, Infallible>(response)
    });
    let may_close = async {
        stopping.cancelled().await;
        streams.close();
        streams.wait().await;
        tokio::time::sleep(LAST_REQUEST.min(gate.endpoint.admission.grace / 2)).await;
    };
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(idle_timeout)
        .max_header_size(MOST_HEADER_BYTES)
        .max_buf_size(MOST_BUFFER_BYTES)
        .serve_connection(TokioIo::new(&mut socket), service);
    let served = tokio::select! {
        biased;
        served = &mut connection => served,
        () = may_close => {
            std::pin::Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await
        }
    };
    drop(connection);
    if served.is_ok() {
        // Closing with a refused body unread would reset the connection, and lose the refusal.
        let mut nowhere = tokio::io::sink();
        let discard = tokio::time::timeout(LINGER, tokio::io::copy(&mut socket, &mut nowhere));
        stopping.run_until_cancelled(discard).await;
    }
}
