//! What a handler can do because its call is a task.

use std::sync::PoisonError;

use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::oneshot;

use super::{CallContext, Interruption};
use crate::handler::result::{Finite, ToolError, ToolResult};

const MAX_CHECKPOINT_BYTES: usize = 1 << 20;

impl CallContext {
    /// Saves how far a task has come, and returns once that is stored. In a call that is no task,
    /// nothing is stored.
    ///
    /// If the replica then stops, another runs the function again from the top, and
    /// [`last_checkpoint`](Self::last_checkpoint) gives it this value. So saving one is a promise
    /// that what follows may be repeated, even in a tool that writes.
    ///
    /// ```
    /// use mcp_runtime::prelude::*;
    ///
    /// # async fn send_batch(_: u32) {}
    /// /// Send the newsletter.
    /// #[mcp_tool(annotations(additive), task)]
    /// async fn send(context: CallContext, batches: u32) -> ToolResult<()> {
    ///     for batch in context.last_checkpoint()?.unwrap_or(0)..batches {
    ///         send_batch(batch).await;
    ///         context.checkpoint(&(batch + 1)).await?;
    ///     }
    ///     Ok(())
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If its JSON is over 1 MiB or over what is left of its caller's share of the store, or the
    /// task has ended.
    pub async fn checkpoint(&self, reached: &impl Serialize) -> ToolResult<()> {
        let json = serde_json::to_string(&Finite(reached))?;
        if json.len() > MAX_CHECKPOINT_BYTES {
            return Err(ToolError::new(format!(
                "the task's checkpoint is {} bytes, over the limit of {MAX_CHECKPOINT_BYTES}",
                json.len()
            )));
        }
        if let Some(task) = &self.0.request.task {
            let (stored, is_stored) = oneshot::channel();
            let _ = task.save.send((json.clone(), stored)).await;
            let outcome = is_stored.await;
            let outcome = outcome.unwrap_or_else(|_| Err("the task has ended".to_owned()));
            outcome.map_err(ToolError::new)?;
            self.0.writes.clear();
        }
        *self.0.saved.lock().unwrap_or_else(PoisonError::into_inner) = Some(json);
        Ok(())
    }

    /// The value that this task gave to [`checkpoint`](Self::checkpoint) last, on any replica.
    ///
    /// # Errors
    ///
    /// If it is not a `T`, as can happen when a new release takes over the task.
    pub fn last_checkpoint<T: DeserializeOwned>(&self) -> ToolResult<Option<T>> {
        let saved = self.0.saved.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = || self.0.request.task.as_ref()?.checkpoint.as_ref();
        let decoded = saved.as_ref().or_else(earlier);
        (decoded.map(|json| serde_json::from_str(json)).transpose()).map_err(|_| {
            ToolError::new("the task's checkpoint has a form that this release cannot read")
        })
    }

    /// Turns the call of a `task(manual)` tool into a task. The function then runs again from the
    /// top, with the answers that it has so far, and passes this point.
    ///
    /// Call it after the questions that the user should answer at once, or only when the job turns
    /// out to be long. If the call is a task already, or cannot be one, this does nothing.
    ///
    /// ```
    /// use mcp_runtime::prelude::*;
    ///
    /// /// Count the primes below a number.
    /// #[mcp_tool(annotations(read_only), task(manual))]
    /// async fn primes(context: CallContext, below: u64) -> u64 {
    ///     if below > 1_000_000 {
    ///         context.begin_task().await;
    ///     }
    ///     let is_prime = |n: &u64| (2..=n.isqrt()).all(|it| n % it != 0);
    ///     blocking(move || (2..below).filter(is_prime).count() as u64).await
    /// }
    /// ```
    pub async fn begin_task(&self) {
        if self.0.may_become_task.get().is_some() {
            self.0.dialogue.interrupt(Interruption::BeginTask);
            std::future::pending().await
        }
    }

    pub(crate) fn allow_task(&self) {
        self.0.may_become_task.get_or_init(|| ());
    }
}
