//! Serving `GET /metrics` on a port of its own.

use std::{
    convert::Infallible,
    io,
    net::{SocketAddr, ToSocketAddrs},
    sync::{Arc, Weak},
    time::Duration,
};

use axum::http::{
    HeaderValue, Method, Request, StatusCode,
    header::{ALLOW, CONTENT_TYPE},
    request::Parts,
};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use super::{
    allowlist::Hosts,
    listener::{ACCEPT_PAUSE, MOST_HEADER_BYTES},
    response::{self, Response},
};
use crate::{config::StartError, observe::metrics::Metrics, service::Instance};

const MOST_CONNECTIONS: usize = 64;
/// A connection serves one request, within this time.
const WAIT_LIMIT: Duration = Duration::from_secs(10);

struct Page {
    instance: Weak<Instance>,
    hosts: Hosts,
}

/// Serves the server's metrics, if it has any, until it is dropped.
pub(crate) fn serve_metrics(instance: &Arc<Instance>) -> Result<(), StartError> {
    let Some(metrics) = &instance.shared.metrics else {
        return Ok(());
    };
    let address = spawn(metrics, Arc::downgrade(instance)).map_err(|error| {
        let (host, port) = (&metrics.host, metrics.port);
        let message = format!(
            "cannot serve metrics on {host:?}, port {port}: {error}; \
             check MCP_METRICS_HOST and MCP_METRICS_PORT"
        );
        StartError::new(instance.shared.masker().mask(&message))
    })?;
    tracing::info!("Metrics are at http://{address}/metrics");
    Ok(())
}

/// On a thread of its own, so that it still answers when the handlers have taken all the others.
fn spawn(metrics: &Metrics, instance: Weak<Instance>) -> io::Result<SocketAddr> {
    let addresses = (metrics.host.as_str(), metrics.port).to_socket_addrs()?;
    let mut addresses: Vec<_> = addresses.collect();
    addresses.sort_by_key(SocketAddr::is_ipv6);
    let listener = std::net::TcpListener::bind(&*addresses)?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    // Otherwise a web page could read the metrics by DNS rebinding.
    let hosts = match address.ip().is_loopback() {
        true => Hosts::Loopback,
        false => Hosts::Any,
    };
    let (page, dropped) = (Page { instance, hosts }, metrics.dropped.clone());
    let serve = move || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let accepting = dropped.run_until_cancelled(accept(listener, Arc::new(page)));
        let served = runtime
            .enable_all()
            .build()
            .map(|it| it.block_on(accepting));
        if let Err(error) | Ok(Some(Err(error))) = served {
            tracing::error!("Cannot serve metrics: {error}");
        }
    };
    std::thread::Builder::new()
        .name("mcp-metrics".into())
        .spawn(serve)?;
    Ok(address)
}

async fn accept(listener: std::net::TcpListener, page: Arc<Page>) -> io::Result<()> {
    let listener = TcpListener::from_std(listener)?;
    let mut connections = JoinSet::new();
    loop {
        if connections.len() == MOST_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(converse(stream, Arc::clone(&page)))),
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
    }
}

async fn converse(stream: TcpStream, page: Arc<Page>) {
    let service = service_fn(move |request: Request<Incoming>| {
        std::future::ready(Ok::<_, Infallible>(page.answer(&request.into_parts().0)))
    });
    let connection = http1::Builder::new()
        .keep_alive(false)
        .max_header_size(MOST_HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    let _ = tokio::time::timeout(WAIT_LIMIT, connection).await;
}

impl Page {
    fn answer(&self, request: &Parts) -> Response {
        if self.hosts.check(request).is_err() {
            let message = "These metrics are on loopback, so the Host must be too\n";
            return plain(StatusCode::FORBIDDEN, message.into());
        }
        if request.uri.path() != "/metrics" {
            return plain(StatusCode::NOT_FOUND, "See /metrics\n".into());
        }
        if !matches!(request.method, Method::GET | Method::HEAD) {
            let mut response = response::empty(StatusCode::METHOD_NOT_ALLOWED);
            let allowed = HeaderValue::from_static("GET, HEAD");
            response.headers_mut().insert(ALLOW, allowed);
            return response;
        }
        match self.instance.upgrade().and_then(|it| it.metrics_text()) {
            Some(text) => plain(StatusCode::OK, text),
            None => response::empty(StatusCode::SERVICE_UNAVAILABLE),
        }
    }
}

fn plain(status: StatusCode, text: String) -> Response {
    let mut response = response::empty(status);
    let format = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, format);
    *response.body_mut() = response::whole(text.into());
    response
}
