//! [`CallContext`]: what a handler knows about its call.

use std::{
    any::Any,
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use serde_json::Value;
use tokio::sync::SetOnce;

use super::{
    Answers, Caller, ClientInfo, CredentialStatus, Credentials, Era, LogLevel, Request,
    ask::Dialogue,
    current::RunningCall,
    replies::{CallOverdraft, Replies, ReplyBudget},
    writes::Writes,
};
use crate::{
    handler::{request_ref::RequestRef, tool::ModuleData},
    mask::Masker,
};

/// The parts of a server that its handlers reach through their context.
#[derive(Debug, Default)]
pub(crate) struct Services {
    pub masker: Masker,
    pub credentials: Credentials,
    /// Callers come over the network, so they are not the operator, and see no error's causes.
    pub has_remote_callers: bool,
    /// Set when people sign in. Its type is `upstream`'s, which lies above this layer.
    #[cfg(feature = "sign-in")]
    pub user_tokens: OnceLock<Box<dyn Any + Send + Sync>>,
    /// The transport sets this, so that replies and requests count against the same bytes.
    pub reply_budget: OnceLock<ReplyBudget>,
}

/// The call in progress: who made it, whether they still want it, and a way to talk to them.
///
/// Take it as a parameter of a tool, resource or prompt. It is cheap to clone.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// /// Say who is calling.
/// #[mcp_tool(annotations(read_only))]
/// async fn whoami(context: CallContext) -> String {
///     context.caller().map_or("a local user", |caller| caller.id()).to_owned()
/// }
/// ```
#[derive(Clone)]
pub struct CallContext(pub(super) Arc<Inner>);

pub(super) struct Inner {
    name: Arc<str>,
    pub request: Request,
    pub services: Arc<Services>,
    /// This is set when the call ends without its handler, as on a timeout.
    cut_short: SetOnce<()>,
    item_cap: usize,
    cursor: OnceLock<String>,
    touched: Mutex<Vec<(String, CredentialStatus)>>,
    pub dialogue: Dialogue,
    pub module: OnceLock<Arc<ModuleData>>,
    pub secrets: OnceLock<Box<CallSecrets>>,
    /// The values that hooks have handed to the handler.
    pub provided: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
    /// The checkpoint that this run saved last.
    pub saved: Mutex<Option<String>>,
    pub may_become_task: OnceLock<()>,
    /// Those of this run, since its last checkpoint.
    pub writes: Writes,
    overdraft: CallOverdraft,
}

/// Made when a call gets its first secret.
pub(super) struct CallSecrets {
    /// Knows the server's secrets too.
    pub masker: Masker,
    /// What each source of tokens keeps for this call.
    pub kept: Mutex<HashMap<u64, Arc<dyn Any + Send + Sync>>>,
}

impl RunningCall for Inner {
    fn masker(&self) -> &Masker {
        let own = self.secrets.get();
        own.map_or(&self.services.masker, |secrets| &secrets.masker)
    }

    fn has_own_secrets(&self) -> bool {
        self.secrets.get().is_some()
    }

    fn request_id(&self) -> Option<&str> {
        self.request.id.as_deref()
    }

    fn request_ref(&self) -> Option<RequestRef> {
        self.request.record.request_ref
    }

    fn is_remote(&self) -> bool {
        self.services.has_remote_callers
    }

    fn writes(&self) -> &Writes {
        &self.writes
    }

    fn replies(&self) -> Replies<'_> {
        let budget = self.services.reply_budget.get();
        Replies {
            budget: budget.unwrap_or_else(|| ReplyBudget::of_process()),
            owner: Caller::owner(self.request.caller()),
            overdraft: &self.overdraft,
        }
    }
}

impl CallContext {
    pub(crate) fn new(
        name: Arc<str>,
        request: Request,
        services: Arc<Services>,
        item_cap: usize,
    ) -> Self {
        Self(Arc::new(Inner {
            name,
            cut_short: SetOnce::new(),
            request,
            services,
            item_cap,
            cursor: OnceLock::new(),
            touched: Mutex::default(),
            dialogue: Dialogue::default(),
            module: OnceLock::new(),
            secrets: OnceLock::new(),
            provided: Mutex::default(),
            saved: Mutex::default(),
            may_become_task: OnceLock::new(),
            writes: Writes::default(),
            overdraft: CallOverdraft::default(),
        }))
    }

    /// The name of the tool, resource or prompt, as the client knows it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The generation of the protocol that the client speaks.
    pub fn era(&self) -> Era {
        self.0.request.era
    }

    /// The client's name and capabilities.
    pub fn client(&self) -> &ClientInfo {
        &self.0.request.client
    }

    /// An entry of the request's `_meta`.
    pub fn meta(&self, key: &str) -> Option<&Value> {
        self.0.request.meta.get(key)
    }

    /// The cursor as the client sent it, if this is a later page.
    pub fn raw_cursor(&self) -> Option<&str> {
        self.0.cursor.get().map(String::as_str)
    }

    /// The authenticated caller. There is none on stdio, or with authentication off.
    pub fn caller(&self) -> Option<&Caller> {
        self.0.request.caller()
    }

    /// A header of the HTTP request, except `Authorization`.
    ///
    /// The values of headers are never stored. So if a task goes on without the request that started
    /// it, as on another replica, asking for a header which that request had does not return: the
    /// function is unwound, and the task fails.
    #[cfg(feature = "http")]
    pub fn header(&self, name: &str) -> Option<&str> {
        let request = &self.0.request;
        let headers = request.origin.headers.as_ref();
        let value = headers.and_then(|headers| headers.get(name));
        if let (None, Some(run)) = (value, &request.task) {
            run.fail_if_header_is_lost(name);
        }
        value?.to_str().ok()
    }

    /// Whether the client has given up on the call, or it has timed out.
    ///
    /// A read-only handler is dropped then. A writing one runs on, and can look here for a safe
    /// place to stop. So can blocking work, which nothing else can stop.
    pub fn is_cancelled(&self) -> bool {
        self.0.cut_short.initialized() || self.0.request.cancel.is_cancelled()
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled).
    pub async fn cancelled(&self) {
        let cut_short = self.0.cut_short.wait();
        self.0.request.cancel.run_until_cancelled(cut_short).await;
    }

    /// Reports progress, if the client asked for it. A report is skipped unless `done` has grown
    /// and 25 ms have passed; the one that reaches `total` is never too soon.
    ///
    /// Nothing is sent once the call has ended. Reports and [log messages](Self::log) are masked,
    /// and cut at 8 KiB. Past 256 unsent ones, more are dropped.
    pub fn progress(&self, done: u64, total: impl Into<Option<u64>>, message: impl fmt::Display) {
        self.fractional_progress(done as f64, total.into().map(|it| it as f64), message);
    }

    /// [`progress`](Self::progress) in numbers that need not be whole, such as 0.25 of 1.0. A report
    /// with a number that is not finite is skipped.
    pub fn fractional_progress(
        &self,
        done: f64,
        total: impl Into<Option<f64>>,
        message: impl fmt::Display,
    ) {
        if let Some(outbox) = &self.0.request.outbox {
            outbox.progress(done, total.into(), || self.for_client(&message));
        }
    }

    /// Sends the client a log message, if it asked for this level. The operator's log is `tracing`.
    ///
    /// A legacy client chooses its level with `logging/setLevel`, and a modern one in each request.
    /// A request with an unknown level gets the error -32602. Messages are masked and limited as
    /// reports of [`progress`](Self::progress) are.
    pub fn log(&self, level: LogLevel, message: impl fmt::Display) {
        if let Some(outbox) = &self.0.request.outbox {
            outbox.log(level, || self.for_client(&message));
        }
    }

    /// Masks a secret that the handler obtained itself, such as a refreshed token.
    ///
    /// The server keeps 256 such secrets. Past that it forgets the oldest of the `key` that has the
    /// most, so give each kind of secret a key of its own.
    ///
    /// That holds for every caller, so a secret that one caller chose or owns belongs in
    /// [`register_call_secret`](Self::register_call_secret).
    pub fn register_secret(&self, key: &str, secret: &str) {
        self.0.services.masker.register_later(key, secret);
    }

    /// Records what a service made of a credential. The result then carries its status, and a
    /// rejection tells the user which key to replace.
    pub fn report_credential(&self, key: &str, status: CredentialStatus) {
        self.0.services.credentials.set(key, status);
        self.note_credential(key, status);
    }

    /// rmcp's own context, which changes with rmcp's major version. There is one only on a server
    /// that [`into_rmcp`](crate::Server::into_rmcp) has given to rmcp.
    ///
    /// ```
    /// use mcp_runtime::prelude::*;
    /// use rmcp::{ServiceExt, model::CallToolRequestParams};
    ///
    /// #[mcp_server(name = "raw")]
    /// mod raw {
    ///     use super::*;
    ///
    ///     /// Returns the id of the request.
    ///     #[mcp_tool(annotations(read_only))]
    ///     async fn request_id(context: CallContext) -> String {
    ///         context.rmcp().map_or("none".into(), |raw| format!("id {}", raw.id))
    ///     }
    /// }
    ///
    /// #[tokio::main]
    /// async fn main() -> Result<(), Box<dyn std::error::Error>> {
    ///     let (server_end, client_end) = tokio::io::duplex(4096);
    ///     let serving = raw::server().into_rmcp()?.serve(server_end);
    ///     let (_server, client) = tokio::join!(serving, ().serve(client_end));
    ///     let result = client?.call_tool(CallToolRequestParams::new("request_id")).await?;
    ///     assert!(result.content[0].as_text().unwrap().text.starts_with("id "));
    ///     Ok(())
    /// }
    /// ```
    #[cfg(feature = "unstable-rmcp")]
    pub fn rmcp(&self) -> Option<&rmcp::service::RequestContext<rmcp::RoleServer>> {
        self.0.request.raw.as_ref()?.downcast_ref()
    }

    /// Records that the call depends on a credential, without learning anything about it.
    pub(crate) fn touch_credential(&self, key: &str) {
        if let Some(status) = self.0.services.credentials.status(key) {
            self.note_credential(key, status);
        }
    }

    pub(crate) fn touched_credentials(&self) -> Vec<(String, CredentialStatus)> {
        self.touched().clone()
    }

    pub(crate) fn item_cap(&self) -> usize {
        self.0.item_cap
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.0.is_remote()
    }

    /// This call, for [`as_part_of`](super::current::as_part_of).
    pub(crate) fn running(&self) -> Arc<dyn RunningCall> {
        self.0.clone()
    }

    #[cfg(feature = "sign-in")]
    pub(crate) fn services(&self) -> &Services {
        &self.0.services
    }

    pub(crate) fn request(&self) -> &Request {
        &self.0.request
    }

    pub(crate) fn cut_short(&self) -> &SetOnce<()> {
        &self.0.cut_short
    }

    pub(crate) fn set_raw_cursor(&self, cursor: &str) {
        self.0.cursor.get_or_init(|| cursor.to_owned());
    }

    pub(crate) fn set_answers(&self, answers: Answers) {
        self.0.dialogue.answers.get_or_init(|| answers);
    }

    fn for_client(&self, message: &dyn fmt::Display) -> String {
        const MAX_BYTES: usize = 8192;
        let mut text = self.masker().mask(&message.to_string()).into_owned();
        text.truncate(text.floor_char_boundary(MAX_BYTES));
        text
    }

    fn note_credential(&self, key: &str, status: CredentialStatus) {
        let mut touched = self.touched();
        touched.retain(|(known, _)| known != key);
        touched.push((key.to_owned(), status));
    }

    fn touched(&self) -> MutexGuard<'_, Vec<(String, CredentialStatus)>> {
        self.0
            .touched
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for CallContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallContext")
            .field("name", &self.name())
            .field("era", &self.era())
            .finish_non_exhaustive()
    }
}
