//! Starting each request's record, and handing it to those who want it.

use std::sync::Arc;

use serde_json::Value;

use super::shared::Shared;
use crate::{
    catalog::registry::Catalog,
    handler::hooks::{PendingRecord, Record, Recorder},
    observe::{audit::AuditFile, metrics::Metrics},
    panic,
    wire::{Method, excerpt},
};

/// One recorder for all, or `None` if nobody wants records.
pub(crate) fn recorder(
    catalog: &Catalog,
    audit: Option<Arc<AuditFile>>,
    metrics: Option<Arc<Metrics>>,
) -> Option<Recorder> {
    let hooks = catalog
        .modules
        .iter()
        .flat_map(|module| &module.hooks.recorders);
    let hooks: Vec<_> = hooks.cloned().collect();
    (audit.is_some() || metrics.is_some() || !hooks.is_empty()).then(|| {
        Arc::new(move |record: &Record| {
            if let Some(audit) = &audit {
                audit.append(record);
            }
            if let Some(metrics) = &metrics {
                metrics.observe(
                    record.method().unwrap_or_default(),
                    record.name().filter(|_| record.is_name_known),
                    record.outcome(),
                    record.duration(),
                    record.result_bytes(),
                );
            }
            for hook in &hooks {
                if let Err(panic) = panic::catch(|| hook(record)) {
                    tracing::error!(location = panic.location, "The `on_finished` hook panicked");
                }
            }
        }) as Recorder
    })
}

/// Notes what a request asks for. `target` is a tool's or prompt's name, or a URI.
pub(crate) fn note_request(
    shared: &Shared,
    pending_record: &PendingRecord,
    id: impl FnOnce() -> Value,
    method: &str,
    target: Option<&str>,
) {
    pending_record.note(|record| {
        record.request_id = match id() {
            Value::String(id) => as_sent(shared, &id).into(),
            number => number,
        };
        record.method = Some(as_sent(shared, method));
        let known = target.and_then(|target| {
            shared
                .catalog
                .inspect_target(method, target, None, |entry| entry.name.to_string())
        });
        record.is_name_known = known.is_some();
        // Any other target is a URI, which holds arguments, or the id of a task.
        let field = Method::named(method).and_then(Method::target_field);
        let made_up = target.filter(|_| field == Some("name"));
        let of_hidden_tool = || {
            let tool = shared.catalog.any_tool(made_up?)?;
            (method == Method::CallTool.name()).then(|| tool.entry.name.to_string())
        };
        let real = known.or_else(of_hidden_tool);
        record.name = real.or_else(|| made_up.map(|name| as_sent(shared, name)));
    });
}

/// A client's own text, fit for a record or a log line.
fn as_sent(shared: &Shared, text: &str) -> String {
    excerpt(&shared.masker().mask(text)).to_owned()
}
