//! One open connection: requests and results as JSON, in either era.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use serde_json::{Map, Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::{Mutex, mpsc},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Answers, ConnectError, Event, Observer, Remote, RequestError,
    http::Http,
    inbox::{Inbox, ProgressListener, Reply},
    lines::{self, LineWriter},
};
use crate::{
    client::{rounds, tasks},
    contract::tool_json,
    handler::context::Era,
    wire::Method,
};

const MAX_LIST_PAGES: usize = 10_000;
const HEADER_MISMATCH: i64 = -32020;

#[derive(Clone)]
pub(crate) struct Options {
    /// `None` tries the modern era, then the legacy one.
    pub era: Option<Era>,
    pub answers: Answers,
    pub observer: Observer,
    /// A longer reply fails its request.
    pub max_message_bytes: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            era: None,
            answers: Answers::default(),
            observer: Arc::new(|_: Event<'_>| ()),
            max_message_bytes: 64 * 1024 * 1024,
        }
    }
}

/// Follows one request on its way.
#[derive(Default)]
pub(crate) struct Tracker {
    /// Asks for progress, under a token that no other request on the connection has.
    pub on_progress: Option<ProgressListener>,
    /// Until this is set, the server cannot have seen any of the request.
    pub was_sent: AtomicBool,
}

#[derive(Clone)]
pub(super) enum Wire {
    Lines(Arc<LineWriter>),
    Http(Arc<Http>),
}

impl Wire {
    /// Sends a notification or an answer.
    async fn send(&self, message: &Value) -> Result<(), RequestError> {
        match self {
            Self::Lines(lines) => lines.send(message, &AtomicBool::default()).await,
            Self::Http(http) => http.send(message, None).await,
        }
    }
}

pub(crate) struct Connection {
    pub(super) wire: Wire,
    pub(super) answers: Answers,
    pub(super) era: Era,
    pub(super) info: Value,
    /// Reads a child's stdout, or the stream of an HTTP session.
    pub(super) reader: Mutex<Option<AbortOnDropHandle<()>>>,
    inbox: Arc<Inbox>,
    next_id: AtomicU64,
    /// Held while an HTTP session that has ended is replaced.
    renewing: Mutex<()>,
    _answering: AbortOnDropHandle<()>,
}

impl Connection {
    /// Speaks the stdio transport over a pair of byte streams.
    pub async fn over_streams(
        reader: impl AsyncRead + Send + Unpin + 'static,
        writer: impl AsyncWrite + Send + Unpin + 'static,
        options: &Options,
    ) -> Result<Self, ConnectError> {
        let (inbox, questions) = Inbox::new(&options.observer, options.max_message_bytes);
        let reader = AbortOnDropHandle::new(tokio::spawn(lines::read(reader, Arc::clone(&inbox))));
        let wire = Wire::Lines(Arc::new(LineWriter::new(writer, Arc::clone(&inbox))));
        Self::open(wire, Some(reader), inbox, questions, options).await
    }

    pub(super) async fn over_http(
        remote: &Remote,
        options: &Options,
    ) -> Result<Self, ConnectError> {
        let (inbox, questions) = Inbox::new(&options.observer, options.max_message_bytes);
        let wire = Wire::Http(Arc::new(Http::new(remote.clone(), Arc::clone(&inbox))));
        Self::open(wire, None, inbox, questions, options).await
    }

    async fn open(
        wire: Wire,
        reader: Option<AbortOnDropHandle<()>>,
        inbox: Arc<Inbox>,
        mut questions: mpsc::Receiver<Value>,
        options: &Options,
    ) -> Result<Self, ConnectError> {
        let (answers, back) = (options.answers.clone(), wire.clone());
        let answering = tokio::spawn(async move {
            while let Some(question) = questions.recv().await {
                // If this fails, so does the request that waits for it.
                let _ = back.send(&answers.respond(&question)).await;
            }
        });
        let mut connection = Self {
            wire,
            answers: options.answers.clone(),
            era: Era::Legacy,
            info: Value::Null,
            reader: Mutex::new(reader),
            inbox,
            next_id: AtomicU64::new(1),
            renewing: Mutex::default(),
            _answering: AbortOnDropHandle::new(answering),
        };
        let shaken = connection.shake_hands(options.era).await;
        shaken.map_err(ConnectError::from_handshake)?;
        Ok(connection)
    }

    /// `protocolVersion`, `capabilities`, `serverInfo` and `instructions`, from the handshake.
    pub fn server_info(&self) -> &Value {
        &self.info
    }

    pub fn offers(&self, capability: &str) -> bool {
        !self.info["capabilities"][capability].is_null()
    }

    pub fn era(&self) -> Era {
        self.era
    }

    /// Whether calls carry `Mcp-Param-*` headers.
    pub fn mirrors_arguments(&self) -> bool {
        self.era == Era::Modern && matches!(self.wire, Wire::Http(_))
    }

    /// Sends one request. Dropping the future cancels it at the server, if it got there.
    pub async fn request(&self, method: &str, params: Value) -> Reply {
        self.tracked(method, params, &Tracker::default()).await
    }

    /// Sends a request, and sends it again with answers for as long as the server asks for input.
    pub async fn complete(&self, method: &str, params: Value) -> Reply {
        (self.complete_tracked(method, params, &Tracker::default())).await
    }

    pub async fn complete_tracked(&self, method: &str, params: Value, tracker: &Tracker) -> Reply {
        let send = |round: Value| async move {
            let again = (method == Method::CallTool.name() && self.mirrors_arguments())
                .then(|| round.clone());
            match (self.tracked(method, round, tracker).await, again) {
                // The tool's definition says which headers it wants, and may be new to us.
                (Err(error), Some(again)) if error.code() == Some(HEADER_MISMATCH) => {
                    self.tools().await.map_err(|_| error)?;
                    self.tracked(method, again, tracker).await
                }
                (reply, _) => reply,
            }
        };
        let answer = |question: &Value| self.answers.answer(question);
        let result = rounds::complete(params, send, answer, RequestError::unanswered).await?;
        let Some(id) = tasks::id_of(&result) else {
            return Ok(result);
        };
        let mut open = OpenTask(Some((self, id)));
        let send = |method, params| self.request(method, params);
        let report = |status: &Value| tracker.on_progress.iter().for_each(|it| it(status));
        let outcome = tasks::follow(id, send, answer, report, RequestError::refused).await;
        open.0.take_if(|_| outcome.is_ok());
        outcome
    }

    async fn tracked(&self, method: &str, params: Value, tracker: &Tracker) -> Reply {
        let Wire::Http(http) = &self.wire else {
            return self.exchange(method, params, tracker).await;
        };
        let session = http.agreed().session.clone();
        let again = session.as_ref().map(|_| params.clone());
        let reply = match (self.exchange(method, params, tracker).await, again) {
            (Err(error), Some(again)) if error.is_session_ended() => {
                let renewing = self.renewing.lock().await;
                let is_renewed = http.agreed().session != session;
                if !is_renewed {
                    self.initialize().await?;
                }
                drop(renewing);
                self.exchange(method, again, tracker).await?
            }
            (reply, _) => reply?,
        };
        if method == Method::ListTools.name()
            && let Some(tools) = reply["tools"].as_array()
        {
            http.mirrored.learn(tools);
        }
        Ok(reply)
    }

    pub(super) async fn exchange(&self, method: &str, params: Value, tracker: &Tracker) -> Reply {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let token = tracker.on_progress.as_ref().map(|_| id);
        let mut message = notification(method, self.with_meta(params, token));
        message["id"] = id.into();
        let replied = self.inbox.expect(id, tracker.on_progress.clone());
        let open = OpenRequest {
            connection: self,
            id,
            can_cancel: !matches!(
                Method::named(method),
                Some(Method::Initialize | Method::Discover)
            ),
            was_sent: &tracker.was_sent,
        };
        let send = async {
            match &self.wire {
                Wire::Lines(lines) => lines.send(&message, open.was_sent).await?,
                Wire::Http(http) => {
                    open.was_sent.store(true, Ordering::Relaxed);
                    http.send(&message, Some(id)).await?;
                }
            }
            drop(message);
            std::future::pending::<Reply>().await
        };
        let reply = tokio::select! {
            biased;
            Ok(reply) = replied => reply,
            () = self.closed() => Err(RequestError::closed()),
            failed = send => failed,
        };
        self.inbox.forget(id);
        reply
    }

    /// Adds what the era needs to `_meta`. The keys that are there already win.
    fn with_meta(&self, params: Value, progress_token: Option<u64>) -> Value {
        let modern = (self.era == Era::Modern).then(|| self.modern_meta());
        let token = progress_token.map(|token| ("progressToken", token.into()));
        let mut added = modern.into_iter().flatten().chain(token).peekable();
        let mut params = match params {
            Value::Null if added.peek().is_some() => Map::new(),
            Value::Object(params) if added.peek().is_some() => params,
            other => return other,
        };
        let mut meta = Map::from_iter(added.map(|(key, value)| (key.to_owned(), value)));
        if let Some(Value::Object(own)) = params.shift_remove("_meta") {
            meta.extend(own);
        }
        params.insert("_meta".to_owned(), meta.into());
        params.into()
    }

    pub async fn notify(&self, method: &str, params: Value) -> Result<(), RequestError> {
        self.wire.send(&notification(method, params)).await
    }

    pub async fn tools(&self) -> Result<Vec<Value>, RequestError> {
        self.list(Method::ListTools.name(), "tools").await
    }

    /// The items under `key`, from all pages of a list.
    pub async fn list(&self, method: &str, key: &str) -> Result<Vec<Value>, RequestError> {
        let mut items = Vec::new();
        let mut cursors = HashSet::new();
        let mut params = json!({});
        while cursors.len() < MAX_LIST_PAGES {
            let mut page = self.request(method, params).await?;
            let Some(listed) = page.get_mut(key).and_then(Value::as_array_mut) else {
                let page = page.to_string();
                let problem = format!("the result of {method} has no `{key}` array: {page:.300}");
                return Err(RequestError::unanswered(problem));
            };
            items.append(listed);
            match tool_json::next_page(&page) {
                None => return Ok(items),
                Some(cursor) if !cursors.insert(cursor.to_owned()) => break,
                Some(cursor) => params = json!({"cursor": cursor}),
            }
        }
        let problem = format!("the pages of {method} never end");
        Err(RequestError::unanswered(problem))
    }

    /// Resolves when a stdio server has closed its stdout or its stdin, even if it still runs.
    pub async fn closed(&self) {
        self.inbox.closed.cancelled().await;
    }

    /// Closes a child's stdin, or ends an HTTP session.
    pub async fn close(&self) {
        match &self.wire {
            Wire::Lines(lines) => lines.close().await,
            Wire::Http(http) => {
                self.reader.lock().await.take();
                http.end_session().await;
            }
        }
    }
}

fn notification(method: &str, params: Value) -> Value {
    let mut message = json!({"jsonrpc": "2.0", "method": method});
    if !params.is_null() {
        message["params"] = params;
    }
    message
}

/// Cancels a task whose caller stops following it.
struct OpenTask<'a>(Option<(&'a Connection, &'a str)>);

impl Drop for OpenTask<'_> {
    fn drop(&mut self) {
        if let (Some((connection, task)), Ok(runtime)) =
            (self.0, tokio::runtime::Handle::try_current())
        {
            let params = connection.with_meta(json!({"taskId": task}), None);
            let (wire, mut message) = (
                connection.wire.clone(),
                notification(Method::CancelTask.name(), params),
            );
            message["id"] = connection.next_id.fetch_add(1, Ordering::Relaxed).into();
            runtime.spawn(async move { wire.send(&message).await });
        }
    }
}

/// Cancels a request whose caller stops waiting for it.
struct OpenRequest<'a> {
    connection: &'a Connection,
    id: u64,
    can_cancel: bool,
    was_sent: &'a AtomicBool,
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        let is_abandoned = self.connection.inbox.forget(self.id);
        // On modern HTTP, hanging up is the cancellation.
        let must_tell = self.can_cancel && !self.connection.mirrors_arguments();
        if is_abandoned
            && must_tell
            && self.was_sent.load(Ordering::Relaxed)
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let wire = self.connection.wire.clone();
            let message = notification("notifications/cancelled", json!({"requestId": self.id}));
            runtime.spawn(async move { wire.send(&message).await });
        }
    }
}
