//! Runs one accepted request, and makes its HTTP response.

use std::sync::Arc;
use std::task::Poll;

use axum::http::StatusCode;
use futures_util::future::{self, BoxFuture};
use futures_util::{FutureExt, Stream, StreamExt, stream};
use tokio::sync::mpsc;

use super::media;
use super::replier::{LONGEST_SILENCE, Replier};
use super::response::Response;
use super::sessions::HttpSession;
use crate::handler::first_poll;
use crate::service::{self, Cancellation, Dispatcher, ServiceRequest, Sink};
use crate::wire::Method;

/// Clients of earlier versions fail on an event without a message.
const FIRST_VERSION_WITH_OPENING_EVENT: &str = "2025-11-25";

pub(super) struct Exchange {
    dispatcher: Arc<Dispatcher>,
    request: Box<ServiceRequest>,
    /// While this lives, a client with a session can cancel the request.
    cancellation: Option<Arc<Cancellation>>,
}

/// What a request sends, in order.
enum Outgoing {
    Message(Vec<u8>),
    /// There is no response to a request that was cancelled.
    End(Option<service::Response>),
}

/// This is for a client that takes nothing but the response.
struct Discard;

impl Exchange {
    pub fn new(dispatcher: &Arc<Dispatcher>, mut request: Box<ServiceRequest>) -> Self {
        let cancel = &mut request.context.cancel;
        let cancellation = match request.method {
            Method::Initialize => None,
            _ => dispatcher
                .inbox
                .register(&request.link, &request.id, cancel),
        };
        if let Some(cancellation) = &cancellation {
            cancel.clone_from(&cancellation.token);
        }
        Self {
            dispatcher: Arc::clone(dispatcher),
            request,
            cancellation,
        }
    }

    /// Runs the request for as long as its connection lasts. `may_send` is whether any message may
    /// come before the response.
    pub async fn on_connection(self, replier: Replier, may_send: bool) -> Response {
        if !(may_send && replier.accepted.events) {
            return replier.last(self.run(&Discard).await);
        }
        let mut outgoing = self.outgoing();
        match outgoing.next().await {
            Some(Outgoing::End(response)) => replier.last(response),
            first => {
                let events = stream::iter(first).chain(outgoing).filter_map(|outgoing| {
                    future::ready(match outgoing {
                        Outgoing::Message(json) => Some(media::as_event(&json)),
                        Outgoing::End(response) => {
                            response.map(|response| media::as_event(&response.json))
                        }
                    })
                });
                replier.events(events)
            }
        }
    }

    /// The request runs while this stream is read.
    fn outgoing(self) -> impl Stream<Item = Outgoing> + Unpin {
        let (sender, mut receiver) = mpsc::channel(1);
        let mut work = Some(Box::pin(async move { self.run(&sender).await }));
        let mut end = None;
        // Only the work sends, so the receiver needs no waker.
        stream::poll_fn(move |task| {
            if let Some(running) = work.as_mut().filter(|_| receiver.is_empty())
                && let Poll::Ready(response) = running.as_mut().poll(task)
            {
                work = None;
                end = Some(Outgoing::End(response));
            }
            match receiver.try_recv() {
                Ok(json) => Poll::Ready(Some(Outgoing::Message(json))),
                Err(_) if work.is_some() => Poll::Pending,
                Err(_) => Poll::Ready(end.take()),
            }
        })
    }

    /// Runs the request in a task of its own, so that a lost connection cancels nothing.
    /// `may_challenge` holds the response's head back, since it may yet become a 403.
    pub async fn in_session(
        self,
        replier: Replier,
        session: Arc<HttpSession>,
        may_challenge: bool,
    ) -> Response {
        let stream = session.begin_stream();
        let own_stream = Arc::clone(&stream);
        if !replier.accepted.events {
            let running = tokio::spawn(async move {
                // Its questions can reach the client only on the session's own stream.
                let response = self.run(&*session.standalone).await;
                session.finish_stream(own_stream);
                response
            });
            return match running.await {
                Ok(response) => replier.last(response),
                Err(_) => super::response::empty(StatusCode::INTERNAL_SERVER_ERROR),
            };
        }
        let version = self.request.context.client.protocol_version.as_deref();
        let opening =
            (version >= Some(FIRST_VERSION_WITH_OPENING_EVENT)).then(|| stream.opening_event());
        first_poll::spawn(Box::pin(async move {
            if let Some(response) = self.run(&*own_stream).await {
                own_stream.push(&response.json);
            }
            session.finish_stream(own_stream);
        }));
        if may_challenge {
            let _ = tokio::time::timeout(LONGEST_SILENCE, stream.begun()).await;
        }
        replier.events(stream::iter(opening).chain(stream.read(None)))
    }

    async fn run(self, sink: &dyn Sink) -> Option<service::Response> {
        let _cancellation = self.cancellation;
        let cancel = self.request.context.cancel.clone();
        let response = self.dispatcher.answer(self.request, sink).await;
        (!cancel.is_cancelled()).then_some(response)
    }
}

impl Sink for mpsc::Sender<Vec<u8>> {
    fn send(&self, message: Vec<u8>) -> BoxFuture<'_, ()> {
        Box::pin(mpsc::Sender::send(self, message).map(drop))
    }
}

impl Sink for Discard {
    fn send(&self, _: Vec<u8>) -> BoxFuture<'_, ()> {
        Box::pin(future::ready(()))
    }
}
