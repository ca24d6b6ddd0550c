//! Values that a hook hands to a handler.

use std::{
    any::{Any, type_name},
    sync::{Arc, PoisonError},
};

use super::CallContext;
use crate::handler::result::{ToolError, ToolResult};

impl CallContext {
    /// The last value of this type that an [`around`](crate::Server::around) hook provided.
    ///
    /// # Errors
    ///
    /// If none did.
    pub fn provided<T: Send + Sync + 'static>(&self) -> ToolResult<Arc<T>> {
        let provided = self
            .0
            .provided
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let found = provided
            .iter()
            .rev()
            .find_map(|it| Arc::clone(it).downcast().ok());
        found.ok_or_else(|| {
            let wanted = type_name::<T>();
            ToolError::new(format!(
                "no hook provided a {wanted}, which is a fault of the server"
            ))
        })
    }

    pub(crate) fn provide(&self, value: Arc<dyn Any + Send + Sync>) {
        let provided = self.0.provided.lock();
        provided.unwrap_or_else(PoisonError::into_inner).push(value);
    }
}
