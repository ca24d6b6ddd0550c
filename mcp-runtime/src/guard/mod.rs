//! Limits around tools that someone else wrote: a timeout, an allowlist, an output cap, redaction.
//!
//! ```
//! use mcp_runtime::{guard, serde_json::{Value, json}};
//!
//! async fn call_tool(_name: String, _arguments: Value) -> std::io::Result<Value> {
//!     Ok(json!({"content": [{"type": "text", "text": "Ask ada@example.com"}]}))
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! let guarded = guard(call_tool).allow(["search"]).redact();
//! let result = guarded.call("search", json!({})).await.unwrap();
//! assert_eq!(result["content"][0]["text"], "Ask [redacted]");
//! assert_eq!(guarded.call("delete", json!({})).await.unwrap_err().code(), "TOOL_DENIED");
//! # }
//! ```

mod error;
mod policy;
mod redact;
#[cfg(test)]
mod tests;

use std::{error::Error, fmt, future::pending, time::Duration};

pub use error::GuardError;
pub(crate) use policy::Policy;
pub use redact::InvalidPattern;
use serde_json::Value;

/// Anything that can call a tool by name: a client, a mock, a [`Guard`], or an async function of
/// the name and the arguments.
pub trait CallTool: Send + Sync {
    /// Gives the result in the protocol's shape. Dropping the future should cancel the call.
    fn call_tool(
        &self,
        name: &str,
        arguments: Value,
    ) -> impl Future<Output = Result<Value, Box<dyn Error + Send + Sync>>> + Send;
}

impl<F, Fut, E> CallTool for F
where
    F: Fn(String, Value) -> Fut + Send + Sync,
    Fut: Future<Output = Result<Value, E>> + Send,
    E: Into<Box<dyn Error + Send + Sync>>,
{
    async fn call_tool(
        &self,
        name: &str,
        arguments: Value,
    ) -> Result<Value, Box<dyn Error + Send + Sync>> {
        self(name.to_owned(), arguments).await.map_err(Into::into)
    }
}

/// Wraps a caller of tools. By default a call may take 5 s and return 1 MiB, every tool is allowed,
/// and nothing is redacted.
pub fn guard<C: CallTool>(inner: C) -> Guard<C> {
    let policy = Policy::default();
    Guard { inner, policy }
}

/// A caller of tools behind limits, made by [`guard()`].
pub struct Guard<C> {
    inner: C,
    policy: Policy,
}

impl<C: CallTool> Guard<C> {
    /// How long a call may take.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.policy.timeout = timeout;
        self
    }

    /// Adds to the allowlist. Once there is one, even an empty one, other tools are denied.
    #[must_use]
    pub fn allow(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.policy.allow(tools);
        self
    }

    /// The largest result, in bytes of JSON.
    #[must_use]
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.policy.max_bytes = bytes;
        self
    }

    /// Replaces email addresses, API keys and card numbers with `[redacted]`.
    ///
    /// The guard sees only the result. A file that the result links to or names, as a
    /// [`Download`](crate::Download) does, is not redacted, and is not limited in size.
    #[must_use]
    pub fn redact(mut self) -> Self {
        self.policy.redactor.built_in = true;
        self
    }

    /// Replaces the matches of a regular expression with `[redacted]`. As with
    /// [`redact`](Self::redact), a file that a result links to is not reached.
    pub fn redact_pattern(mut self, pattern: &str) -> Result<Self, InvalidPattern> {
        self.policy.redactor.add(pattern)?;
        Ok(self)
    }

    /// Calls a tool. An `isError` result is a result, and is capped and redacted like any other.
    pub async fn call(&self, name: &str, arguments: Value) -> Result<Value, GuardError> {
        self.call_until(name, arguments, pending()).await
    }

    /// Like [`call`](Self::call), but gives up with `ABORTED` once `abort` resolves.
    pub async fn call_until(
        &self,
        name: &str,
        arguments: Value,
        abort: impl Future<Output = ()>,
    ) -> Result<Value, GuardError> {
        self.policy.admit(name)?;
        // Inside a block, so that a call which is already aborted never starts.
        let call = async { self.inner.call_tool(name, arguments).await };
        match self.policy.limit(name, call, abort).await? {
            Ok(result) => Ok(result),
            Err(error) => Err(GuardError::failed(error, &self.policy.redactor)),
        }
    }

    /// The caller behind the guard.
    pub fn into_inner(self) -> C {
        self.inner
    }
}

impl<C: CallTool> CallTool for Guard<C> {
    async fn call_tool(
        &self,
        name: &str,
        arguments: Value,
    ) -> Result<Value, Box<dyn Error + Send + Sync>> {
        Ok(self.call(name, arguments).await?)
    }
}

impl<C> fmt::Debug for Guard<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut guard = f.debug_struct("Guard");
        guard.field("policy", &self.policy).finish_non_exhaustive()
    }
}
