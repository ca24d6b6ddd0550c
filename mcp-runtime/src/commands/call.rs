//! `call`: one call of a tool, or all of its pages.

use std::collections::HashSet;

use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::Value;

use super::{
    CommandError, Verdict, arguments, json_flag, media, print, readable, show, text_option,
};
use crate::{
    contract::{aliases, tool_json},
    guard::CallTool,
};

pub(crate) fn command() -> Command {
    Command::new("call")
        .about("Call a tool and print its result; exits 1 on an error result")
        .after_help("Example: call search query=rust limit=2 tags='[\"new\"]'")
        .arg(
            Arg::new("tool")
                .value_name("TOOL")
                .required(true)
                .help("The tool's name"),
        )
        .arg(
            Arg::new("arguments")
                .value_name("KEY=VALUE")
                .action(ArgAction::Append)
                .help("Text where the tool takes a string, otherwise JSON; KEY:=VALUE forces JSON"),
        )
        .arg(
            Arg::new("all")
                .long("all")
                .action(ArgAction::SetTrue)
                .help("Follow nextCursor to the last page"),
        )
        .arg(media::save_option())
        .arg(json_flag(
            "Print each result as the protocol has it, on one line",
        ))
}

pub(crate) async fn run(
    matches: &ArgMatches,
    tools: &[Value],
    server: impl CallTool,
) -> Result<Verdict, CommandError> {
    let name = text_option(matches, "tool");
    // The server is the one to refuse an unknown tool: it may know a better name.
    let tool = aliases::find(tools, name).unwrap_or(&Value::Null);
    let words = matches.get_many::<String>("arguments").unwrap_or_default();
    let mut arguments = arguments::parse(words.map(String::as_str), &aliases::input_schema(tool))?;
    let folder = media::Folder::of(matches)?;
    let mut cursors = HashSet::new();
    loop {
        let outcome = server.call_tool(name, arguments.clone().into()).await;
        let Some(result) = show::unless_refused(outcome) else {
            return Ok(Verdict::Failed);
        };
        let saved = folder.as_ref().map(|folder| folder.save(name, &result));
        if matches.get_flag("json") {
            print(&result)?;
        } else {
            print(readable::result(&result))?;
        }
        saved.transpose()?;
        if tool_json::is_error(&result) {
            return Ok(Verdict::Failed);
        }
        let Some(cursor) = tool_json::next_cursor(&result).filter(|_| matches.get_flag("all"))
        else {
            return Ok(Verdict::Passed);
        };
        if !cursors.insert(cursor.clone()) {
            return Err(format!("{name} gave a cursor twice, so its pages never end").into());
        }
        arguments.insert(tool_json::cursor_argument(tool).to_owned(), cursor.into());
    }
}
