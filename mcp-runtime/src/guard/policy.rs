//! The limits themselves, shared by the library's guard and the proxy.

use std::{collections::BTreeSet, time::Duration};

use serde_json::Value;

use super::{GuardError, redact::Redactor};

/// The protocol's own limit.
const MAX_NAME_CHARS: usize = 128;

#[derive(Clone, Debug)]
pub(crate) struct Policy {
    pub timeout: Duration,
    pub max_bytes: usize,
    /// A result up to this size is redacted and passed, for the proxy to keep.
    pub keepable_bytes: usize,
    /// `None` allows every tool.
    pub allowed: Option<BTreeSet<String>>,
    pub redactor: Redactor,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(5),
            max_bytes: 1024 * 1024,
            keepable_bytes: 0,
            allowed: None,
            redactor: Redactor::default(),
        }
    }
}

impl Policy {
    pub fn allow(&mut self, tools: impl IntoIterator<Item = impl Into<String>>) {
        let allowed = self.allowed.get_or_insert_default();
        allowed.extend(tools.into_iter().map(Into::into));
    }

    /// A view's page is for the host, so a cap that was lowered for the model's sake does not apply.
    #[cfg(feature = "cli")]
    pub fn for_views(&self) -> Self {
        Self {
            max_bytes: self.max_bytes.max(Self::default().max_bytes),
            ..self.clone()
        }
    }

    pub fn admit(&self, tool: &str) -> Result<(), GuardError> {
        let too_long = tool.chars().nth(MAX_NAME_CHARS).is_some();
        if tool.trim().is_empty() || too_long || tool.contains(char::is_control) {
            let message = format!("a tool's name has 1 to {MAX_NAME_CHARS} printable characters");
            return Err(GuardError::new("INVALID_TOOL", message));
        }
        if (self.allowed.as_ref()).is_some_and(|allowed| !allowed.contains(tool)) {
            let message = format!("{tool} is not on the allowlist");
            return Err(GuardError::new("TOOL_DENIED", message));
        }
        Ok(())
    }

    /// Runs a call under the timeout, then caps and redacts its result.
    pub async fn limit<E>(
        &self,
        name: &str,
        call: impl Future<Output = Result<Value, E>>,
        abort: impl Future<Output = ()>,
    ) -> Result<Result<Value, E>, GuardError> {
        let outcome = tokio::select! {
            biased;
            () = abort => return Err(GuardError::new("ABORTED", format!("{name} was aborted"))),
            outcome = tokio::time::timeout(self.timeout, call) => outcome,
        };
        match outcome {
            Ok(Ok(result)) => self.screen(name, result).map(Ok),
            Ok(Err(error)) => Ok(Err(error)),
            Err(_) => {
                let ms = self.timeout.as_millis();
                let message = format!("{name} gave no result in {ms} ms; it may have run");
                Err(GuardError::new("TIMEOUT", message))
            }
        }
    }

    /// Caps and redacts a result.
    pub fn screen(&self, name: &str, mut result: Value) -> Result<Value, GuardError> {
        // Before, to bound the work of redaction. After, since a marker may outgrow what it hides.
        self.cap(name, &result)?;
        if self.redactor.is_active() {
            self.redactor.result(&mut result);
            self.cap(name, &result)?;
        }
        Ok(result)
    }

    fn cap(&self, name: &str, result: &Value) -> Result<(), GuardError> {
        match result.to_string().len() {
            bytes if bytes > self.max_bytes.max(self.keepable_bytes) => {
                Err(self.too_large(name, Some(bytes)))
            }
            _ => Ok(()),
        }
    }

    /// A result that was too large even to read has no known size.
    pub fn too_large(&self, name: &str, bytes: Option<usize>) -> GuardError {
        let size = bytes.map_or_else(|| "far".to_owned(), |bytes| format!("{bytes} bytes,"));
        let message = format!(
            "{name} ran, but its result is {size} over the {} byte limit; \
             ask for less, and do not repeat a write",
            self.max_bytes
        );
        GuardError::new("OUTPUT_TOO_LARGE", message)
    }

    /// The timeout of a call that never left the guard.
    #[cfg(feature = "cli")]
    pub fn unsent(&self, name: &str) -> GuardError {
        let ms = self.timeout.as_millis();
        let message =
            format!("the server took no input for {ms} ms; {name} was not sent, and will not run");
        GuardError::new("TIMEOUT", message)
    }
}
