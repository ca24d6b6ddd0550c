//! `mock`: serves a contract file.

use std::sync::Arc;

use clap::{Arg, ArgMatches, Command};

use super::{files, serving};
use crate::{
    commands::{self, CommandError, Verdict, text_option},
    testing::Mock,
    transport::{self, Shutdown},
};

pub(super) fn command() -> Command {
    Command::new("mock")
        .about("Serve a contract file, on stdio unless MCP_TRANSPORT is http")
        .after_help(
            "A tool answers with a value made to fit its output schema, or with its entry in the file's\n\
             \"results\": {\"TOOL\": text, data or a whole result}.",
        )
        .arg(Arg::new("file").value_name("FILE").required(true).help("What `list --json` wrote"))
}

pub(super) fn run(matches: &ArgMatches) -> Result<Verdict, CommandError> {
    let file = text_option(matches, "file");
    let contract = files::contract(file)?;
    let mock = Mock::from_contract(contract).map_err(|problem| format!("{file}: {problem}"))?;
    let (settings, (), _log) = serving::prepare("mock", &Shutdown::new(), |_, _| ())?;
    commands::runtime(transport::serve(Arc::new(mock), settings))??;
    Ok(Verdict::Passed)
}
