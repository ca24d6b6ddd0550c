//! The contract files that a subcommand is given.

use std::path::Path;

use crate::{
    commands::terminal,
    contract::file::{Contract, ToolList},
};

pub(super) fn contract(file: &str) -> Result<Contract, String> {
    let list = ToolList::read(Path::new(file))?;
    if list.is_partial {
        terminal::remark(format_args!("warning: {}", partial(file)));
    }
    (list.into_contract()).map_err(|problem| format!("{file}: {problem}"))
}

pub(super) fn partial(file: &str) -> String {
    format!(
        "{file} has a nextCursor, so it holds only some of the tools; `list --json` writes them all"
    )
}
