//! The client's end of the HTTP transport. A request is one future, and dropping it hangs up.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use reqwest::{
    Method, RequestBuilder, Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, HeaderValue},
};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::{
    ConnectError, Event, Remote, RequestError,
    events::{Bookmark, EventReader},
    inbox::{self, Inbox},
    mirrored_headers::MirroredHeaders,
    versions::MODERN_VERSION,
};
use crate::wire;

const SESSION_HEADER: &str = "mcp-session-id";
const EVENTS: &str = "text/event-stream";
/// For what nobody waits on: a notification, or an answer.
const ONE_WAY_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_RETRY: Duration = Duration::from_secs(1);
const MIN_RETRY: Duration = Duration::from_millis(50);
/// For tidying up, which must not hold up the caller.
const BRIEF: Duration = Duration::from_secs(5);

pub(super) struct Http {
    remote: Remote,
    inbox: Arc<Inbox>,
    agreed: Mutex<Agreed>,
    pub mirrored: MirroredHeaders,
}

/// What the handshake settled.
#[derive(Clone, Default)]
pub(super) struct Agreed {
    pub version: Option<String>,
    pub session: Option<HeaderValue>,
}

impl Http {
    pub fn new(remote: Remote, inbox: Arc<Inbox>) -> Self {
        Self {
            remote,
            inbox,
            agreed: Mutex::default(),
            mirrored: MirroredHeaders::default(),
        }
    }

    pub fn agreed(&self) -> MutexGuard<'_, Agreed> {
        self.agreed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn start(&self, method: Method, agreed: &Agreed) -> RequestBuilder {
        let Remote { url, headers, http } = &self.remote;
        let mut request = http.request(method, url.clone());
        request = request.header(ACCEPT, format!("application/json, {EVENTS}"));
        if let Some(version) = &agreed.version {
            request = request.header("mcp-protocol-version", version);
        }
        if let Some(session) = &agreed.session {
            request = request.header(SESSION_HEADER, session);
        }
        request.headers(headers.clone())
    }

    /// Posts a message. For the request `id`, it then reads until the inbox has the reply.
    pub async fn send(&self, message: &Value, id: Option<u64>) -> Result<(), RequestError> {
        let is_opening = message["method"] == wire::Method::Initialize.name();
        let mut agreed = match is_opening {
            true => Agreed::default(),
            false => self.agreed().clone(),
        };
        if let Some(own) = message["params"]["_meta"][wire::keys::VERSION].as_str() {
            agreed.version = Some(own.to_owned());
        }
        let is_modern = agreed.version.as_deref() >= Some(MODERN_VERSION);
        agreed.session.take_if(|_| is_modern);
        let mut request = self.start(Method::POST, &agreed).json(message);
        if is_modern {
            request = request.headers(self.mirrored.of(message));
        }
        if id.is_none() {
            request = request.timeout(ONE_WAY_TIMEOUT);
        }
        (self.inbox.observer)(Event::Sent(message));
        let response = request.send().await.map_err(RequestError::of_transport)?;
        match (response.status(), id) {
            (StatusCode::NOT_FOUND, _) if agreed.session.is_some() => {
                Err(RequestError::session_ended())
            }
            (status, _) if !status.is_success() => Err(self.refusal(response).await),
            (_, None) => Ok(()),
            // Some servers then reply on the session's own stream.
            (StatusCode::ACCEPTED, _) if agreed.session.is_some() => Ok(()),
            (_, Some(id)) => {
                if is_opening {
                    self.agreed().session = response.headers().get(SESSION_HEADER).cloned();
                }
                self.read_reply(response, id, !is_modern).await
            }
        }
    }

    async fn read_reply(
        &self,
        mut response: Response,
        id: u64,
        can_resume: bool,
    ) -> Result<(), RequestError> {
        let mut bookmark = Bookmark::default();
        while is_stream(&response) {
            let outcome = self.read_events(response, Some(id), &mut bookmark).await?;
            if !self.inbox.is_waiting(id) {
                return Ok(());
            }
            if !can_resume || bookmark.last_event.is_none() {
                return Err(RequestError::unreadable(outcome));
            }
            response = self.resume(&bookmark).await?;
        }
        let body = self.body(response).await?;
        let reply = inbox::parse(&body).map_err(RequestError::unreadable)?;
        // An error may lack the id, and still answers the request whose response it is.
        let error = reply.get("error").map(RequestError::refused);
        self.inbox.receive(reply);
        let error = error.unwrap_or_else(|| RequestError::unreadable("it has another id, or none"));
        self.inbox.settle(id, Err(error));
        Ok(())
    }

    /// Reads until the request `id` has its reply. Otherwise it says how the stream ended.
    async fn read_events(
        &self,
        mut response: Response,
        id: Option<u64>,
        bookmark: &mut Bookmark,
    ) -> Result<&'static str, RequestError> {
        let (mut reader, limit) = (EventReader::default(), self.inbox.max_message_bytes);
        loop {
            let chunk = match response.chunk().await {
                Ok(Some(chunk)) => chunk,
                Ok(None) => return Ok("its stream ended without it"),
                Err(_) => return Ok("its stream broke off"),
            };
            for data in reader.feed(&chunk, bookmark) {
                let message = inbox::parse(&data).map_err(RequestError::unreadable)?;
                self.inbox.receive(message);
            }
            if id.is_some_and(|id| !self.inbox.is_waiting(id)) {
                // Only a response that was read to its end leaves its connection for the next.
                let drain = async move { while let Ok(Some(_)) = response.chunk().await {} };
                tokio::spawn(timeout(BRIEF, drain));
                return Ok("it was answered");
            }
            if reader.held_bytes() > limit {
                return Err(RequestError::too_large(limit));
            }
        }
    }

    async fn resume(&self, bookmark: &Bookmark) -> Result<Response, RequestError> {
        sleep(bookmark.retry.unwrap_or(DEFAULT_RETRY).max(MIN_RETRY)).await;
        self.open_stream(bookmark).await
    }

    pub async fn open_stream(&self, bookmark: &Bookmark) -> Result<Response, RequestError> {
        let agreed = self.agreed().clone();
        let mut request = self.start(Method::GET, &agreed);
        if let Some(id) = &bookmark.last_event {
            request = request.header("last-event-id", id);
        }
        let response = request.send().await.map_err(RequestError::of_transport)?;
        match response.status() {
            status if status.is_success() && is_stream(&response) => Ok(response),
            status => Err(RequestError::unreadable(format_args!(
                "its stream ended, and asking for the rest gave HTTP {status}"
            ))),
        }
    }

    /// Reads a session's own stream, for as long as the server keeps it or lets it be resumed.
    pub async fn listen(&self, mut stream: Response) -> Result<(), RequestError> {
        let mut bookmark = Bookmark::default();
        loop {
            self.read_events(stream, None, &mut bookmark).await?;
            stream = self.resume(&bookmark).await?;
        }
    }

    async fn body(&self, mut response: Response) -> Result<Vec<u8>, RequestError> {
        let (mut body, limit) = (Vec::new(), self.inbox.max_message_bytes);
        let broke_off = |_| RequestError::unreadable("it broke off");
        while let Some(chunk) = response.chunk().await.map_err(broke_off)? {
            if body.len() + chunk.len() > limit {
                return Err(RequestError::too_large(limit));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    /// The JSON-RPC error in a failed response, or else its status.
    async fn refusal(&self, response: Response) -> RequestError {
        let status = response.status();
        if status == StatusCode::UNAUTHORIZED {
            return RequestError::unanswered(ConnectError::UNAUTHORIZED);
        }
        let body = self.body(response).await.unwrap_or_default();
        let reply = inbox::parse(&body).unwrap_or_default();
        let is_of_http = matches!(
            status,
            StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS
        );
        if reply["error"]["code"].is_i64() && !is_of_http {
            (self.inbox.observer)(Event::Received(&reply));
            return RequestError::refused(&reply["error"]);
        }
        let text = String::from_utf8_lossy(&body);
        let message = format!("the server answered HTTP {status}: {:.300}", text.trim());
        RequestError::unanswered(message.trim_end_matches([':', ' ']))
    }

    pub async fn end_session(&self) {
        let agreed = self.agreed().clone();
        if agreed.session.is_some() {
            // The server may not allow it, and then ends the session in its own time.
            let request = self.start(Method::DELETE, &agreed);
            let _ = request.timeout(BRIEF).send().await;
        }
    }
}

fn is_stream(response: &Response) -> bool {
    let declared = response.headers().get(CONTENT_TYPE);
    let declared = declared.and_then(|it| it.to_str().ok()?.split(';').next());
    declared.is_some_and(|it| it.trim().eq_ignore_ascii_case(EVENTS))
}
