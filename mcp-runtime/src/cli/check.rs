//! `check FILE`: the checks of a running server, on a contract file.

use std::path::Path;

use clap::{Arg, ArgMatches, Command};

use super::target;
use crate::{
    commands::{CommandError, Verdict, check},
    contract::file::ToolList,
};

pub(super) fn command() -> Command {
    let file = Arg::new("file")
        .value_name("FILE")
        .conflicts_with_all(["header", "era"])
        .help("A contract file, or a saved reply to tools/list")
        .help_heading("Target");
    target::with_options(check::command().arg(file)).mut_group("target", |group| group.arg("file"))
}

pub(super) fn run(matches: &ArgMatches, file: &str) -> Result<Verdict, CommandError> {
    // What `diff` and `mock` refuse in a definition is a finding here.
    let list = ToolList::read(Path::new(file))?;
    let mut setup = check::Setup::default();
    if list.is_partial {
        setup.warnings.push(super::files::partial(file));
    }
    check::run(matches, "server", &list.tools, setup)
}
