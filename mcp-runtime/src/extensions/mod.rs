//! The protocol's extensions. Each gives its capability, its methods and its background work.

mod skills;
mod tasks;
mod views;

use std::{future::ready, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{
    handler::context::Request,
    pipeline::Pipeline,
    wire::{Method, Params, Refusal},
};

/// The text of a result, as it is sent.
pub(crate) type Answering<'a> = BoxFuture<'a, Result<String, Refusal>>;

pub(crate) trait Extension: Send + Sync {
    /// Its key and value under `capabilities.extensions`. A server that has no use for the
    /// extension gives `None`, and then has none of its methods.
    fn capability(&self) -> Option<(&'static str, Value)>;

    fn methods(&self) -> &'static [Method] {
        &[]
    }

    /// Answers one of its [`methods`](Self::methods). The era has been checked.
    fn answer<'a>(&'a self, method: Method, _: &'a Params, _: &'a Request) -> Answering<'a> {
        Box::pin(ready(Err(Refusal::method_not_found(method))))
    }

    /// Checks its own keys in the `notifications` of a `subscriptions/listen`.
    fn check_subscription(&self, _filter: &Value, _: &Request) -> Result<(), Refusal> {
        Ok(())
    }

    /// Starts its background work. This is called inside the runtime, and only by a server that
    /// serves.
    fn spawn_background(&self) {}

    /// Ends its background work, which may take the grace period.
    fn stop(&self, _grace: Duration) -> BoxFuture<'_, ()> {
        Box::pin(ready(()))
    }
}

pub(crate) fn all(pipeline: &Arc<Pipeline>) -> Vec<Box<dyn Extension>> {
    vec![
        Box::new(views::Views(Arc::clone(pipeline))),
        Box::new(skills::Skills(Arc::clone(pipeline))),
        Box::new(tasks::Tasks(Arc::clone(pipeline))),
    ]
}
