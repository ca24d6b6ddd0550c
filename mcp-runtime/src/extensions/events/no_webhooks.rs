//! Stands in for `webhooks` when that feature is off.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use super::{errors, news::News};
use crate::{
    call::shared::Shared,
    extensions::interface::{Setup, Verifier},
    handler::context::Request,
    startup::Startup,
    wire::{Method, Params, Refusal},
};

pub(super) struct Webhooks;

impl Webhooks {
    pub fn new(_: &mut Setup<'_>, _: &Arc<News>, _: &Arc<OnceLock<Arc<dyn Verifier>>>) -> Self {
        Self
    }

    pub async fn stop(&self, _: Duration) {}
}

pub(super) async fn answer(
    _: &Arc<Webhooks>,
    _: &Arc<Shared>,
    _: Method,
    _: &Params,
    request: &Request,
) -> Result<String, Refusal> {
    request.caller().ok_or_else(errors::needs_caller)?;
    Err(errors::no_webhooks(
        "it was built without the feature `webhooks` of mcp-runtime",
    ))
}

pub(super) fn spawn_sweeper(_: &Arc<Webhooks>, _: &Arc<Shared>, _: &Arc<Startup>) {}
