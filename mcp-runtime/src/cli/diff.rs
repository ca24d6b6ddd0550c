//! `diff`: what changed between two contract files.

use clap::{Arg, ArgMatches, Command};
use serde_json::json;

use super::files;
use crate::{
    commands::{CommandError, Verdict, json_flag, print, text_option},
    contract::diff::{changes, event_changes},
};

pub(super) fn command() -> Command {
    let file = |id, name, help| Arg::new(id).value_name(name).required(true).help(help);
    Command::new("diff")
        .about("Compare two contract files; exits 1 on a change that breaks callers")
        .arg(file("old", "OLD.json", "What callers were written against"))
        .arg(file("new", "NEW.json", "What `list --json` writes now"))
        .arg(json_flag("Print the changes as JSON"))
}

pub(super) fn run(matches: &ArgMatches) -> Result<Verdict, CommandError> {
    let read = |name| files::contract(text_option(matches, name));
    let old = read("old")?;
    let new = read("new")?;
    let mut changes = changes(&old.tools, &new.tools, old.has_scopes);
    changes.extend(event_changes(&old.events, &new.events));
    let breaking = changes.iter().filter(|change| change.breaking).count();
    if matches.get_flag("json") {
        print(format_args!(
            "{:#}",
            json!({"breaking": breaking > 0, "changes": changes})
        ))?;
    } else if changes.is_empty() {
        print("No changes.")?;
    } else {
        changes.iter().try_for_each(print)?;
        print(format_args!(
            "\n{} changed, {breaking} breaking",
            changes.len()
        ))?;
    }
    Ok(Verdict::failed_if(breaking > 0))
}
