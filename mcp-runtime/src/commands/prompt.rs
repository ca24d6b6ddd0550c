//! `prompt`: the messages of one prompt.

use std::fmt;

use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::{Map, Value, json};

use super::{CommandError, Verdict, arguments, media, readable, show, text_option};

pub(crate) fn command() -> Command {
    Command::new("prompt")
        .about("Get a prompt and print its messages; exits 1 if that is refused")
        .after_help("Example: prompt review language=rust")
        .arg(
            Arg::new("prompt")
                .value_name("NAME")
                .required(true)
                .help("The prompt's name"),
        )
        .arg(
            Arg::new("arguments")
                .value_name("KEY=VALUE")
                .action(ArgAction::Append)
                .help("Each value is sent as text, as a host sends it"),
        )
        .args(show::options())
}

pub(crate) async fn run<E: fmt::Display>(
    matches: &ArgMatches,
    get: impl AsyncFnOnce(&str, Value) -> Result<Value, E>,
) -> Result<Verdict, CommandError> {
    let name = text_option(matches, "prompt");
    let words = matches.get_many::<String>("arguments").unwrap_or_default();
    let mut arguments = Map::new();
    for (index, word) in words.enumerate() {
        let (key, text) = arguments::split(index, word)?;
        if arguments.insert(key.to_owned(), text.into()).is_some() {
            return Err(format!("`{key}` is given twice").into());
        }
    }
    let folder = media::Folder::of(matches)?;
    let outcome = get(name, arguments.into()).await;
    show::result(matches, folder, name, outcome, |result| {
        let messages = || result["messages"].as_array().into_iter().flatten();
        let texts: Vec<_> = messages().map(with_role).collect();
        let blocks = messages().map(|message| message["content"].clone());
        (texts.join("\n\n"), blocks.collect())
    })
}

fn with_role(message: &Value) -> String {
    let role = message["role"].as_str().unwrap_or_default();
    let content = readable::result(&json!({"content": [message["content"]]}));
    format!("{role}:\n{content}")
}
