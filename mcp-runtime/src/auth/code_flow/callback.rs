//! The loopback port to which the browser brings the issuer's answer.

use std::{convert::Infallible, future::ready, net::Ipv4Addr, sync::OnceLock};

use futures_util::{StreamExt, stream::FuturesUnordered};
use http::{HeaderValue, Request, Response, header::CONTENT_TYPE};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};

const TAKEN: &str = "You can close this page, and go back to your terminal.";
const STRAY: &str = "This is not the sign-in that mcp-runtime is waiting for.";

pub(super) struct Callback {
    pub(super) url: String,
    listener: TcpListener,
}

impl Callback {
    pub(super) async fn listen() -> Result<Self, String> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
        let listener = listener.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let url = format!("http://{address}/callback");
        Ok(Self { url, listener })
    }

    /// The parameters of the first visit that has this state. Any page could make a visit without it.
    pub(super) async fn answer(self, state: &str) -> Result<Value, String> {
        // A browser opens spare connections, and sends nothing on them.
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => {
                    let (stream, _) = accepted.map_err(cannot_listen)?;
                    visits.push(visit(stream, state));
                }
                Some(visited) = visits.next() => {
                    if let Some(parameters) = visited {
                        return Ok(parameters);
                    }
                }
            }
        }
    }
}

/// Ends only once the page is sent, since the command may exit right afterwards.
async fn visit(stream: TcpStream, state: &str) -> Option<Value> {
    let taken = OnceLock::new();
    let service = service_fn(|request: Request<Incoming>| {
        let query = request.uri().query().unwrap_or_default();
        let parameters =
            Value::from_iter(url::form_urlencoded::parse(query.as_bytes()).into_owned());
        let is_taken = parameters["state"] == state && taken.set(parameters).is_ok();
        let mut page = Response::new(String::from(if is_taken { TAKEN } else { STRAY }));
        let plain = HeaderValue::from_static("text/plain; charset=utf-8");
        page.headers_mut().insert(CONTENT_TYPE, plain);
        ready(Ok::<_, Infallible>(page))
    });
    let _ = http1::Builder::new()
        .keep_alive(false)
        .serve_connection(TokioIo::new(stream), service)
        .await;
    taken.into_inner()
}

fn cannot_listen(error: std::io::Error) -> String {
    format!("cannot listen for the browser: {error}")
}
