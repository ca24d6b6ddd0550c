//! `openapi`: serves the REST API of a description.

use std::{path::PathBuf, process::ExitCode};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::{
    commands::{self, call, check, list},
    config::StartError,
    openapi::OpenApi,
    server::{Server, caller, serve_command},
};

const AFTER_HELP: &str = "\
The API's credential comes from OPENAPI_TOKEN, or from OPENAPI_TOKEN_<SCHEME> for one security
scheme. OPENAPI_HEADER_<NAME> sets a header of every request. `check` says where each one goes.

A pattern is an operation's id, tag, method or path, or a method and a path, with * for any text.

Examples:
  mcp-runtime openapi github.json --include 'issues/*'
  mcp-runtime openapi shop.yaml --exclude DELETE --base-url http://localhost:3000 list";

pub(super) fn command() -> Command {
    let option =
        |name: &'static str, help: &'static str| Arg::new(name).long(name).global(true).help(help);
    // A global option would keep only the values on one side of a subcommand.
    let patterns = |name, help| {
        let option = option(name, help).global(false);
        option.value_name("PATTERN").action(ArgAction::Append)
    };
    let choices = [
        patterns(
            "include",
            "Serve only the operations that match; may be repeated",
        ),
        patterns(
            "exclude",
            "Leave out the operations that match; may be repeated",
        ),
        Arg::new("overlay")
            .long("overlay")
            .value_name("FILE")
            .value_parser(value_parser!(PathBuf))
            .action(ArgAction::Append)
            .help("Correct the description with an OpenAPI Overlay; may be repeated"),
    ];
    let serve = serve_command();
    let [list, call] = [list::command(), call::command()].map(caller::with_options);
    Command::new("openapi")
        .about("Serve a REST API from its OpenAPI description")
        .after_help(AFTER_HELP)
        .arg(
            Arg::new("file")
                .value_name("FILE")
                .value_parser(value_parser!(PathBuf))
                .required(true)
                .help("OpenAPI 3 or Swagger 2.0, as JSON or YAML"),
        )
        .arg(
            option(
                "base-url",
                "Where the API is; an origin alone keeps the description's base path",
            )
            .value_name("URL"),
        )
        .args(&choices)
        .arg(
            option(
                "output-schemas",
                "Publish and enforce the schemas of replies",
            )
            .action(ArgAction::SetTrue),
        )
        .args(serve.get_arguments().map(|it| it.clone().global(true)))
        .subcommands(
            [serve, list, call, check::command()].map(|subcommand| subcommand.args(&choices)),
        )
        .disable_help_subcommand(true)
}

pub(super) fn run(matches: &ArgMatches) -> ExitCode {
    match import(matches) {
        Ok(server) => server.into_spec().run_parsed(matches),
        Err(error) => commands::conclude(Err(error.into())),
    }
}

fn import(matches: &ArgMatches) -> Result<Server, StartError> {
    let file = matches.get_one::<PathBuf>("file");
    let mut api = OpenApi::from_file(file.cloned().unwrap_or_default())?;
    if let Some(url) = matches.get_one::<String>("base-url") {
        api = api.base_url(url);
    }
    for options in [Some(matches), matches.subcommand().map(|it| it.1)]
        .into_iter()
        .flatten()
    {
        let mut overlays = options.get_many::<PathBuf>("overlay").into_iter().flatten();
        api = overlays.try_fold(api, OpenApi::overlay_file)?;
        let patterns = |name| options.get_many::<String>(name).into_iter().flatten();
        api = patterns("include").fold(api, OpenApi::include);
        api = patterns("exclude").fold(api, OpenApi::exclude);
    }
    api.output_schemas(matches.get_flag("output-schemas"))
        .into_server()
}
