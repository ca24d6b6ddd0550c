//! The loopback port to which the browser brings the issuer's answer.

use std::net::Ipv4Addr;

use axum::{Router, http::Uri, routing::get};
use serde_json::Value;
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
};
use tokio_util::task::AbortOnDropHandle;

const PATH: &str = "/callback";
const TAKEN: &str = "You can close this page, and go back to your terminal.";
const STRAY: &str = "This is not the sign-in that mcp-runtime is waiting for.";

/// The parameters of a visit, and where its page goes.
type Visit = (Value, oneshot::Sender<&'static str>);

pub(super) struct Callback {
    pub(super) url: String,
    visits: mpsc::Receiver<Visit>,
    _serving: AbortOnDropHandle<()>,
}

impl Callback {
    pub(super) async fn listen() -> Result<Self, String> {
        let cannot_listen = |error| format!("cannot listen for the browser: {error}");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
        let listener = listener.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let (sender, visits) = mpsc::channel::<Visit>(1);
        let receive = move |uri: Uri| async move {
            let query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
            let parameters = Value::from_iter(query.into_owned());
            let (reply, page) = oneshot::channel();
            let _ = sender.send((parameters, reply)).await;
            page.await.unwrap_or(STRAY)
        };
        let router = Router::new().route(PATH, get(receive));
        let serving = tokio::spawn(async move {
            let _ = axum::serve(listener, router).await;
        });
        Ok(Self {
            url: format!("http://{address}{PATH}"),
            visits,
            _serving: AbortOnDropHandle::new(serving),
        })
    }

    /// The parameters of the first visit that has this state. Any page could make a visit without it.
    pub(super) async fn answer(&mut self, state: &str) -> Result<Value, String> {
        while let Some((parameters, page)) = self.visits.recv().await {
            if parameters["state"] == state {
                let _ = page.send(TAKEN);
                return Ok(parameters);
            }
        }
        Err("the port for the browser has closed".to_owned())
    }
}
