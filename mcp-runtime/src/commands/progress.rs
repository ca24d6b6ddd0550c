//! A call's progress, on one line of the terminal that each report overwrites.

use std::io::{self, IsTerminal, Write};

use serde_json::Value;

use super::terminal::without_escapes;

/// A line that wraps could not be overwritten.
const MAX_CHARS: usize = 72;
const ERASE_LINE: &str = "\r\u{1b}[K";

pub(crate) fn is_wanted() -> bool {
    io::stderr().is_terminal()
}

/// Takes the `params` of a progress notification. A task's status has only a `message`.
pub(crate) fn show(progress: &Value) {
    let [done, total] = ["progress", "total"].map(|key| progress[key].as_f64());
    let total = total.map(|total| format!("/{total}")).unwrap_or_default();
    let message = progress["message"].as_str().unwrap_or_default();
    let count = done.map(|done| format!("[{done}{total}] "));
    let line = count.unwrap_or_default() + message;
    let line = without_escapes(&line).replace(['\n', '\t'], " ");
    let _ = write!(io::stderr().lock(), "{ERASE_LINE}{line:.MAX_CHARS$}");
}

pub(super) fn erase() {
    if is_wanted() {
        let _ = write!(io::stderr().lock(), "{ERASE_LINE}");
    }
}
