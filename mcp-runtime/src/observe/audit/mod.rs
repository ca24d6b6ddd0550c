//! The audit file: one line of JSON for each request.

mod file;

use serde_json::{Value, json};

use crate::handler::{context::Caller, hooks::Record};
pub(crate) use file::AuditFile;

const VERSION: u32 = 1;

fn line(record: &Record) -> String {
    let time = jiff::Timestamp::try_from(record.time()).ok();
    let mut line = json!({
        "version": VERSION,
        "time": time.map(|time| format!("{time:.3}")),
        "requestId": record.request_id(),
        "caller": record.caller().map(Caller::id),
        "tenant": record.caller().and_then(Caller::tenant),
        "method": record.method(),
        "name": record.name(),
        "outcome": record.outcome(),
        "durationMs": record.duration().as_micros() as f64 / 1000.0,
        "resultBytes": record.result_bytes(),
        "requestRef": record.request_ref(),
    });
    if let Some(id) = record.task_id() {
        line["taskId"] = id.into();
    }
    for (key, value) in record.fields() {
        line["fields"][key] = Value::from(value);
    }
    if record.dropped_fields > 0 {
        line["fieldsDropped"] = record.dropped_fields.into();
    }
    format!("{line}\n")
}

/// The line that stands for those which could not be held.
fn lost_line(lost: usize) -> String {
    format!("{}\n", json!({"version": VERSION, "lost": lost}))
}
