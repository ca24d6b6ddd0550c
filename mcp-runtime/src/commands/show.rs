//! Showing how a request ended.

use std::fmt;

use clap::{Arg, ArgMatches};
use serde_json::{Value, json};

use super::{CommandError, Verdict, json_flag, media, print, progress, terminal};

pub(super) fn options() -> [Arg; 2] {
    let json = json_flag("Print the result as the protocol has it, on one line");
    [media::save_option(), json]
}

/// The result, or else `None` once the refusal has been shown.
pub(super) fn unless_refused(outcome: Result<Value, impl fmt::Display>) -> Option<Value> {
    progress::erase();
    let report = |refusal| terminal::remark(format_args!("error: {refusal}"));
    outcome.map_err(report).ok()
}

/// `open` gives a result's text for a person, and its content blocks. Saved files are named after `stem`.
pub(super) fn result(
    matches: &ArgMatches,
    folder: Option<media::Folder<'_>>,
    stem: &str,
    outcome: Result<Value, impl fmt::Display>,
    open: impl FnOnce(&Value) -> (String, Vec<Value>),
) -> Result<Verdict, CommandError> {
    let Some(result) = unless_refused(outcome) else {
        return Ok(Verdict::Failed);
    };
    let (text, blocks) = open(&result);
    let saved = folder.map(|folder| folder.save(stem, &json!({"content": blocks})));
    match matches.get_flag("json") {
        true => print(&result)?,
        false => print(text)?,
    }
    saved.transpose()?;
    Ok(Verdict::Passed)
}
