//! The audit file: one line of JSON for each request.

mod file;

use std::num::NonZeroUsize;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::handler::{context::Caller, hooks::Record};
pub(crate) use file::AuditFile;

const VERSION: u32 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    version: u32,
    time: Option<String>,
    request_id: &'a Value,
    caller: Option<&'a str>,
    tenant: Option<&'a str>,
    method: Option<&'a str>,
    name: Option<&'a str>,
    outcome: &'a str,
    duration_ms: f64,
    result_bytes: usize,
    request_ref: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    task_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    fields: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fields_dropped: Option<NonZeroUsize>,
}

fn line(record: &Record) -> serde_json::Result<Vec<u8>> {
    let time = jiff::Timestamp::try_from(record.time()).ok();
    let fields = record.fields();
    let line = Line {
        version: VERSION,
        time: time.map(|time| format!("{time:.3}")),
        request_id: record.request_id(),
        caller: record.caller().map(Caller::id),
        tenant: record.caller().and_then(Caller::tenant),
        method: record.method(),
        name: record.name(),
        outcome: record.outcome(),
        duration_ms: record.duration().as_micros() as f64 / 1000.0,
        result_bytes: record.result_bytes(),
        request_ref: record.request_ref(),
        task_id: record.task_id(),
        fields: fields
            .map(|(key, value)| (key.to_owned(), value.into()))
            .collect(),
        fields_dropped: NonZeroUsize::new(record.dropped_fields),
    };
    let mut text = Vec::with_capacity(512);
    serde_json::to_writer(&mut text, &line)?;
    text.push(b'\n');
    Ok(text)
}

/// The line that stands for those which could not be held.
fn lost_line(lost: usize) -> String {
    format!("{}\n", json!({"version": VERSION, "lost": lost}))
}
