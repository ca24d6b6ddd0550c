//! The `mcp-runtime` command, which works on any MCP server.

mod check;
mod diff;
mod extensions;
mod files;
mod mock;
mod new;
mod openapi;
mod package;
mod proxy;
mod serving;
mod sign_in;
mod target;

use std::{process::ExitCode, sync::Arc};

use clap::{ArgMatches, Command};
use serde_json::{Value, json};

use crate::{
    client::{ConnectError, Options, Tracker},
    commands::{self, CommandError, Verdict, call, list, progress, prompt, questions, read},
    server::stamp,
    wire::Method,
};
use target::{Launch, Reached};

const EXAMPLES: &str = "\
Examples:
  mcp-runtime list -- npx -y @modelcontextprotocol/server-everything
  mcp-runtime call search query=rust --all --url http://localhost:8080/mcp
  mcp-runtime read notes://7 --sign-in --url https://notes.example.com/mcp
  mcp-runtime list --json -- ./server > tools.json
  mcp-runtime check tools.json
  mcp-runtime guard --allow read_file --redact -- ./server
  mcp-runtime openapi github.json --include 'issues/*'
  mcp-runtime package target/release/notes --out dist

Exit codes: 0 success; 1 an error result, an error found or a breaking change;
2 bad usage, a bad file or a server that cannot be reached.";

/// The whole `main` of the `mcp-runtime` command.
pub fn run_command() -> ExitCode {
    std::hint::black_box(stamp::COMMAND);
    let targeted = [
        list::command(),
        call::command(),
        read::command(),
        prompt::command(),
    ];
    let matches = Command::new("mcp-runtime")
        .version(env!("CARGO_PKG_VERSION"))
        .about("List, call, check, mock and guard any MCP server, start or package your own, or serve a REST API")
        .after_help(EXAMPLES)
        .arg_required_else_help(true)
        .subcommands(targeted.map(target::with_options).map(sign_in::with_options))
        .subcommands([
            target::with_options(proxy::command()),
            sign_in::with_options(check::command()),
            diff::command(),
            mock::command(),
            new::command(),
            openapi::command(),
            package::command(),
        ])
        .get_matches();
    match matches.subcommand() {
        Some(("openapi", options)) => openapi::run(options),
        _ => commands::conclude(run(&matches)),
    }
}

fn run(matches: &ArgMatches) -> Result<Verdict, CommandError> {
    match matches.subcommand().ok_or("name a subcommand")? {
        ("diff", options) => diff::run(options),
        ("mock", options) => mock::run(options),
        ("guard", options) => proxy::run(options),
        ("new", options) => new::run(options),
        ("package", options) => package::run(options),
        ("check", options) if options.contains_id("file") => {
            check::run(options, commands::text_option(options, "file"))
        }
        (subcommand, options) => commands::runtime(async {
            let mut client = Options::default();
            if matches!(subcommand, "call" | "read" | "prompt") && questions::can_be_asked() {
                client.answers.elicitation = Some(Arc::new(questions::ask));
            }
            let token = sign_in::token(options).await?;
            let reaching = target::reach(options, Launch::FOR_A_COMMAND, client, token);
            let server = reaching.await.map_err(|error| match error {
                CommandError::Because(reason)
                    if reason.starts_with(ConnectError::UNAUTHORIZED)
                        && !options.get_flag("sign-in") =>
                {
                    format!("{reason}, or add --sign-in").into()
                }
                other => other,
            })?;
            let verdict = match subcommand {
                "read" | "prompt" => get(subcommand, options, &server).await,
                _ => inspect(subcommand, options, &server).await,
            };
            server.leave().await;
            verdict
        })?,
    }
}

/// `read` or `prompt`, which need no list of tools.
async fn get(
    subcommand: &str,
    options: &ArgMatches,
    server: &Reached,
) -> Result<Verdict, CommandError> {
    let tracker = tracker();
    let send = |method: Method, params| {
        server
            .connection
            .complete_tracked(method.name(), params, &tracker)
    };
    if subcommand == "read" {
        let get = async |uri: &str| send(Method::ReadResource, json!({"uri": uri})).await;
        return read::run(options, get).await;
    }
    let get = async |name: &str, arguments: Value| {
        let params = json!({"name": name, "arguments": arguments});
        send(Method::GetPrompt, params).await
    };
    prompt::run(options, get).await
}

fn tracker() -> Tracker {
    let mut tracker = Tracker::default();
    if progress::is_wanted() {
        tracker.on_progress = Some(Arc::new(progress::show));
    }
    tracker
}

async fn inspect(
    subcommand: &str,
    options: &ArgMatches,
    server: &Reached,
) -> Result<Verdict, CommandError> {
    let connection = &server.connection;
    let tools = server.tools().await?;
    match subcommand {
        "list" if options.get_flag("json") => {
            let others = list::Others {
                events: server.events().await?,
                ..Default::default()
            };
            list::run(options, &tools, &others)
        }
        "list" => list::run(options, &tools, &server.others().await),
        "check" => {
            let info = connection.server_info();
            let name = info["serverInfo"]["name"].as_str().unwrap_or("server");
            let setup = commands::check::Setup {
                findings: server.check_extensions(&tools).await,
                ..Default::default()
            };
            commands::check::run(options, name, &tools, setup)
        }
        _ => {
            let tracker = tracker();
            let call_tool = |name: String, arguments: Value| {
                let params = json!({"name": name, "arguments": arguments});
                connection.complete_tracked(Method::CallTool.name(), params, &tracker)
            };
            call::run(options, &tools, call_tool).await
        }
    }
}
