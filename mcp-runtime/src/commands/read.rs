//! `read`: the contents of one resource.

use std::fmt;

use clap::{Arg, ArgMatches, Command};
use serde_json::{Value, json};

use super::{CommandError, Verdict, media, readable, show, text_option};

pub(crate) fn command() -> Command {
    Command::new("read")
        .about("Read a resource and print its contents; exits 1 if that is refused")
        .after_help("Example: read notes://7")
        .arg(
            Arg::new("uri")
                .value_name("URI")
                .required(true)
                .help("The resource's URI"),
        )
        .args(show::options())
}

pub(crate) async fn run<E: fmt::Display>(
    matches: &ArgMatches,
    read: impl AsyncFnOnce(&str) -> Result<Value, E>,
) -> Result<Verdict, CommandError> {
    let folder = media::Folder::of(matches)?;
    let outcome = read(text_option(matches, "uri")).await;
    show::result(matches, folder, "resource", outcome, |result| {
        let contents = result["contents"].as_array().into_iter().flatten();
        let blocks: Vec<_> = contents.map(as_block).collect();
        let text = readable::result(&json!({"content": blocks}));
        (text, blocks)
    })
}

fn as_block(content: &Value) -> Value {
    json!({"type": "resource", "mimeType": content["mimeType"], "resource": content})
}
