//! The error that a handler returns.

use std::{error::Error, fmt, iter, sync::Arc};

use rmcp::model::{ErrorCode, ErrorData};
use serde::Serialize;
use serde_json::Value;

use super::Finite;
use crate::{
    handler::{context::current, request_ref::RequestRef},
    mask::Masker,
};

type BoxError = Box<dyn Error + Send + Sync>;

/// The result of a handler. `Err` reaches the model as an `isError` result.
pub type ToolResult<T> = Result<T, ToolError>;

/// A failure that the model reads, so write it for the model: what is wrong, and what to do next.
///
/// `?` makes one from any standard error, an `anyhow::Error` or a `String`. That is why it cannot
/// itself implement [`Error`]. `?` also turns one into an `anyhow::Error`, and loses nothing.
///
/// Over HTTP the model sees the error's own message, and on stdio its causes too. Secrets are masked.
/// For an error whose own message is not for the model, use [`internal`](Self::internal).
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// /// Count the days from one day to another.
/// #[mcp_tool(annotations(read_only))]
/// async fn days(from: u32, to: u32) -> ToolResult<u32> {
///     let too_early = || ToolError::invalid_argument("to", "must not be before from");
///     to.checked_sub(from).ok_or_else(too_early)
/// }
/// ```
pub struct ToolError(Box<Inner>);

#[derive(Debug)]
struct Inner {
    source: BoxError,
    kind: ToolErrorKind,
    code: Option<String>,
    details: Option<Value>,
}

/// The failures that the protocol tells apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ToolErrorKind {
    Other,
    InvalidArgument,
    NotFound,
    UrlRequired(String),
    /// The handler succeeded, and its result could not be serialized.
    Unserializable,
    /// Serializing stopped at the [ceiling](super::ceiling), after this many items of a list.
    OverCeiling {
        items: usize,
    },
}

impl ToolError {
    /// An error with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self::from(message.into())
    }

    /// An argument that its schema allows and the handler does not. It reads
    /// `Invalid arguments: <path>: <message>`.
    pub fn invalid_argument(path: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self::new(format!("Invalid arguments: {path}: {message}"))
            .because(ToolErrorKind::InvalidArgument)
    }

    /// Something that does not exist. From a resource, this is the protocol's "not found" error.
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(message).because(ToolErrorKind::NotFound)
    }

    /// The user must visit `url` (to sign in, say) before the call can work. The client is asked
    /// to open it, and then to call again.
    ///
    /// A modern client gets `input_required`, and a 2025-11-25 client that can open URLs gets the
    /// error -32042. Any other gets an error result with the URL.
    pub fn url_required(url: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(message).because(ToolErrorKind::UrlRequired(url.into()))
    }

    /// A fault of the server that the caller must not learn about, such as a failed query.
    ///
    /// It logs the error and its causes, masked, and tells the model only a reference. That is the
    /// `requestRef` which the call's log lines and its audit line have.
    ///
    /// ```
    /// use mcp_runtime::prelude::*;
    ///
    /// /// Read the price list.
    /// #[mcp_tool(annotations(read_only))]
    /// async fn prices() -> ToolResult<String> {
    ///     let read = blocking(|| std::fs::read_to_string("/srv/shop/prices.txt")).await;
    ///     read.map_err(ToolError::internal)
    /// }
    /// ```
    pub fn internal(error: impl Into<Self>) -> Self {
        let reference = current::request_ref().unwrap_or_else(RequestRef::new);
        let causes = error.into().to_string();
        let call = current::call();
        let outside_a_call = Masker::default();
        let masker = call.as_ref().map_or(&outside_a_call, |call| call.masker());
        tracing::error!(requestRef = %reference, error = &*masker.mask(&causes), "Internal error");
        Self::new(format!(
            "The server failed with an internal error. Its operator can look it up by the reference {reference}."
        ))
    }

    /// Puts `<code>: ` before the message.
    #[must_use]
    pub fn code(mut self, code: impl Into<String>) -> Self {
        self.0.code = Some(code.into());
        self
    }

    /// Adds details, which follow the message as JSON in a text block of their own.
    #[must_use]
    pub fn details(mut self, details: impl Serialize) -> Self {
        self.0.details = Some(
            serde_json::to_value(Finite(&details)).unwrap_or_else(|error| {
                Value::String(format!("the details could not be serialized: {error}"))
            }),
        );
        self
    }

    /// The first error of type `E`: the original, or one of its causes.
    ///
    /// An `anyhow::Error` hides the type of its outermost error, and shows only its causes.
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        self.chain().find_map(|error| error.downcast_ref())
    }

    pub(super) fn unserializable(path: &str, error: &serde_json::Error) -> Self {
        let at = if path.is_empty() { "" } else { " at " };
        Self::new(format!(
            "the result could not be serialized{at}{path}: {error}"
        ))
        .because(ToolErrorKind::Unserializable)
    }

    /// The same failure, with `context: ` before its message.
    pub(crate) fn while_doing(self, context: impl fmt::Display) -> Self {
        Self::from(Wrapper {
            message: format!("{context}: {}", self.own_message()),
            source: self.carry(),
        })
    }

    /// Its code and message, without its causes.
    pub(crate) fn own_message(&self) -> String {
        let source = &self.0.source;
        let message = match source.downcast_ref::<ErrorData>() {
            // Its own text has its JSON-RPC code and its data around the message.
            Some(from_rmcp) => from_rmcp.message.to_string(),
            None => source.to_string(),
        };
        match &self.0.code {
            Some(code) => format!("{code}: {message}"),
            None => message,
        }
    }

    pub(crate) fn carry(self) -> Carried {
        Carried(Arc::new(self))
    }

    pub(super) fn over_ceiling(items: usize) -> Self {
        Self::new("the result is too large").because(ToolErrorKind::OverCeiling { items })
    }

    pub(crate) fn kind(&self) -> &ToolErrorKind {
        &self.0.kind
    }

    pub(crate) fn into_details(self) -> Option<Value> {
        self.0.details
    }

    fn from_boxed(source: BoxError) -> Self {
        let from_rmcp = source.downcast_ref::<ErrorData>();
        let mut error = Self(Box::new(Inner {
            kind: match from_rmcp.map(|error| error.code) {
                Some(ErrorCode::INVALID_PARAMS) => ToolErrorKind::InvalidArgument,
                Some(ErrorCode::RESOURCE_NOT_FOUND) => ToolErrorKind::NotFound,
                _ => ToolErrorKind::Other,
            },
            code: None,
            details: from_rmcp.and_then(|error| error.data.clone()),
            source,
        }));
        if let Some(carried) = error.downcast_ref::<Carried>().cloned() {
            let Carried(original) = &carried;
            error.0.kind = original.kind().clone();
            error.0.details.clone_from(&original.0.details);
            if matches!(original.kind(), ToolErrorKind::UrlRequired(_)) {
                // This message is written for the user, who has no use for what was put around it.
                error.0.source = Box::new(carried);
            }
        }
        error
    }

    fn because(mut self, kind: ToolErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    fn chain(&self) -> impl Iterator<Item = &(dyn Error + 'static)> {
        // An error that names itself as its source must not hang the server.
        const MAX_CAUSES: usize = 32;
        let first: &(dyn Error + 'static) = self.0.source.as_ref();
        iter::successors(Some(first), |&error| error.source()).take(MAX_CAUSES)
    }
}

impl<E: Into<BoxError>> From<E> for ToolError {
    fn from(source: E) -> Self {
        Self::from_boxed(source.into())
    }
}

/// A [`ToolError`] as the cause of another error. When that becomes a `ToolError` in its turn, it
/// gets this one's kind and details.
#[derive(Clone, Debug)]
pub(crate) struct Carried(Arc<ToolError>);

impl fmt::Display for Carried {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.own_message())
    }
}

impl Error for Carried {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.chain().next()
    }
}

#[derive(Debug)]
struct Wrapper {
    message: String,
    source: Carried,
}

impl fmt::Display for Wrapper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Wrapper {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.source)
    }
}

impl From<ToolError> for anyhow::Error {
    fn from(error: ToolError) -> Self {
        // It goes in as a cause, because anyhow hides the type of its outermost error.
        Self::new(Wrapper {
            message: error.own_message(),
            source: error.carry(),
        })
    }
}

/// The message and its causes. The flag in `{:-}` leaves the causes out.
impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = self.own_message();
        f.write_str(&shown)?;
        if f.sign_minus() {
            return Ok(());
        }
        for cause in self.chain().skip(1) {
            let message = cause.to_string();
            // Many errors print their cause and also return it as their source.
            let head = shown.strip_suffix(&message);
            if !head.is_some_and(|head| head.is_empty() || head.ends_with(": ")) {
                write!(f, ": {message}")?;
                shown = message;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolError")
            .field("message", &self.to_string())
            .field("details", &self.0.details)
            .finish()
    }
}
