//! What the run-time builders of tools, resources and prompts have in common.

use std::sync::Arc;

use serde_json::Value;

use super::{
    invocation::Completion,
    spec::{Completer, Handler},
};
use crate::{
    handler::{
        context::CallContext,
        result::{Output, ToolResult},
    },
    schema::Problem,
};

/// The methods for the keys that all three macros take, on a wrapper of a spec.
macro_rules! shared_options {
    () => {
        /// A name for display.
        pub fn title(mut self, title: impl Into<String>) -> Self {
            self.0.common.title = Some(title.into());
            self
        }

        /// Adds an icon, in the protocol's shape: `{"src": "https://.."}`.
        pub fn icon(mut self, icon: serde_json::Value) -> Self {
            self.0.common.icons.push(icon);
            self
        }

        /// Sets an entry of its `_meta`. An object for `ui` is added to what that holds.
        pub fn meta(mut self, key: impl Into<String>, value: impl Into<serde_json::Value>) -> Self {
            self.0.common.add_meta(key.into(), value.into());
            self
        }

        /// Adds configuration keys without which it answers "not configured".
        pub fn requires(mut self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
            super::options::add_new(&mut self.0.common.requires, keys);
            self
        }

        /// Adds scopes that an HTTP caller needs.
        pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
            super::options::add_new(&mut self.0.common.scopes, scopes);
            self
        }

        /// Adds toolsets that it is in, beside those of its server.
        pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
            super::options::add_new(&mut self.0.common.tags, tags);
            self
        }

        /// Its own timeout, or `None` for no timeout.
        pub fn timeout(mut self, timeout: impl Into<Option<std::time::Duration>>) -> Self {
            self.0.common.timeout = Some(timeout.into());
            self
        }

        /// How often each caller may use it.
        pub fn rate(mut self, rate: super::Rate) -> Self {
            self.0.common.rate = Some(rate);
            self
        }

        /// `false` lets its successful results hold secrets.
        pub fn mask(mut self, mask: bool) -> Self {
            self.0.common.mask = mask;
            self
        }
    };
}

pub(super) use shared_options;

pub(super) fn add_new(list: &mut Vec<String>, more: impl IntoIterator<Item = impl Into<String>>) {
    for text in more.into_iter().map(Into::into) {
        if !list.contains(&text) {
            list.push(text);
        }
    }
}

pub(super) fn parse(arguments: &str) -> Result<Value, Problem> {
    serde_json::from_str(arguments).map_err(|_| Problem::new("arguments", "must be a JSON object"))
}

/// Runs a closure of the arguments as JSON. `send` gives its result the form that is sent.
pub(super) fn handler<T: 'static, F>(
    user: impl Fn(Value, CallContext) -> F + Send + Sync + 'static,
    send: impl Fn(T) -> ToolResult<Output> + Copy + Send + Sync + 'static,
) -> Handler
where
    F: Future<Output = ToolResult<T>> + Send + 'static,
{
    let user = Arc::new(user);
    Arc::new(move |arguments, invocation| {
        let user = Arc::clone(&user);
        let context = invocation.context();
        let arguments = parse(arguments)?;
        Ok(Box::pin(
            async move { send(user(arguments, context).await?) },
        ))
    })
}

pub(super) fn completer<F>(
    user: impl Fn(Completion, CallContext) -> F + Send + Sync + 'static,
) -> Completer
where
    F: Future<Output = ToolResult<Vec<String>>> + Send + 'static,
{
    let user = Arc::new(user);
    Arc::new(move |completion, invocation| {
        let user = Arc::clone(&user);
        let context = invocation.context();
        Box::pin(async move { user(completion, context).await.map(Output::suggestions) })
    })
}
