//! The server that a subcommand works on: `--url URL`, or `-- COMMAND ...`.

use std::{
    collections::VecDeque,
    ffi::OsString,
    process::Stdio,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command, value_parser};
use serde_json::Value;

use crate::{
    call::settings::Exposure,
    client::{ConnectError, Connection, Event, Options, Process, Remote, Target},
    commands::{CommandError, list::Others, terminal},
    extensions::events,
    handler::context::Era,
    handler::tool::SKILLS_EXTENSION,
    wire::Method,
    wire::Refusal,
};

/// In the environment, because a command line is visible to every user of the machine.
const TOKEN_KEY: &str = "MCP_TARGET_TOKEN";
/// These set up the proxy. A server of ours behind it would take them for its own.
const PROXY_KEYS: [&str; 4] = [
    "MCP_TRANSPORT",
    "MCP_API_KEY",
    "MCP_KEEP_OVERSIZE",
    TOKEN_KEY,
];
const KEPT_STDERR_LINES: usize = 40;
const LIST_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) fn with_options(command: Command) -> Command {
    let options = [
        Arg::new("url").long("url").value_name("URL").help(format!(
            "A running server's endpoint; {TOKEN_KEY}, if set, is its bearer token"
        )),
        Arg::new("header")
            .long("header")
            .value_name("NAME: VALUE")
            .action(ArgAction::Append)
            .requires("url")
            .help("Send this header with every request"),
        Arg::new("era")
            .long("era")
            .value_name("ERA")
            .value_parser(["modern", "legacy"])
            .help("Speak only this era [default: modern, then legacy]"),
        Arg::new("command")
            .value_name("COMMAND")
            .num_args(1..)
            .last(true)
            .value_parser(value_parser!(OsString))
            .help("The command that starts a stdio server"),
    ];
    command
        .args(options.map(|option| option.help_heading("Target")))
        .group(
            ArgGroup::new("target")
                .args(["url", "command"])
                .required(true),
        )
}

/// What becomes of a started server's stderr.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stderr {
    KeepForErrors,
    PassThrough,
}

/// How a target's command is started.
#[derive(Clone, Copy)]
pub(super) struct Launch<'a> {
    pub stderr: Stderr,
    pub exposure: Exposure,
    /// The variables that hold this process's own secrets.
    pub withheld: &'a [String],
}

impl Launch<'static> {
    /// A subcommand such as `call` has no secrets, so any that are set are the target's.
    pub const FOR_A_COMMAND: Self = Self {
        stderr: Stderr::KeepForErrors,
        exposure: Exposure::Local,
        withheld: &[],
    };
}

pub(super) struct Reached {
    pub connection: Arc<Connection>,
    pub process: Option<Process>,
}

/// `token` is that of a sign-in.
pub(super) async fn reach(
    matches: &ArgMatches,
    launch: Launch<'_>,
    options: Options,
    token: Option<String>,
) -> Result<Reached, CommandError> {
    let last_lines = Arc::new(Mutex::new(VecDeque::new()));
    let kept = Arc::clone(&last_lines);
    let options = Options {
        era: matches.get_one::<String>("era").map(|era| match &**era {
            "legacy" => Era::Legacy,
            _ => Era::Modern,
        }),
        observer: Arc::new(move |event: Event<'_>| {
            let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
            // The server may be started twice, once for each era, and say the same each time.
            if let Event::Stderr(line) = event
                && !kept.contains(&line)
            {
                kept.push_front(line);
                kept.truncate(KEPT_STDERR_LINES);
            }
        }),
        ..options
    };
    let connected = match matches.get_one::<String>("url") {
        Some(url) => {
            let mut headers = headers(matches)?;
            headers.extend(token.map(|token| ("authorization".into(), format!("Bearer {token}"))));
            if launch.exposure == Exposure::Network {
                // The target must not take the guard's callers for users of its own machine.
                headers.insert(0, ("via".into(), "1.1 mcp-runtime".into()));
            }
            Target::Url(&Remote::new(url, &headers)?)
                .connect(&options)
                .await
        }
        None => {
            Target::Command(&|| child(matches, launch))
                .connect(&options)
                .await
        }
    };
    let (connection, process) = connected.map_err(|mut error| {
        let lines = last_lines.lock().unwrap_or_else(PoisonError::into_inner);
        error.stderr = lines.iter().rev().map(String::as_str).collect();
        if error.message == ConnectError::UNAUTHORIZED {
            error.message += &format!("; put one in {TOKEN_KEY}");
        }
        error
    })?;
    let connection = Arc::new(connection);
    Ok(Reached {
        connection,
        process,
    })
}

impl Reached {
    pub async fn tools(&self) -> Result<Vec<Value>, CommandError> {
        Ok(self
            .list("tools", Method::ListTools.name(), "tools")
            .await?)
    }

    /// A list that fails is only a warning, so that the tools are still shown.
    pub async fn others(&self) -> Others {
        let warn = |problem: &String| terminal::remark(format_args!("warning: {problem}"));
        let list = async |capability, method, key| {
            let listed = self.list(capability, method, key).await;
            listed.inspect_err(warn).unwrap_or_default()
        };
        Others {
            resources: list("resources", Method::ListResources.name(), "resources").await,
            templates: list(
                "resources",
                Method::ListTemplates.name(),
                "resourceTemplates",
            )
            .await,
            prompts: list("prompts", Method::ListPrompts.name(), "prompts").await,
            events: self.events().await.inspect_err(warn).unwrap_or_default(),
            skills: self.skills().await.inspect_err(warn).unwrap_or_default(),
        }
    }

    /// Without their ways of delivery, which depend on where the server runs.
    pub async fn events(&self) -> Result<Vec<Value>, String> {
        let mut events = self
            .list("events", Method::ListEvents.name(), "events")
            .await?;
        for event in events.iter_mut().filter_map(Value::as_object_mut) {
            event.shift_remove("delivery");
        }
        Ok(events)
    }

    pub async fn skills(&self) -> Result<Vec<Value>, String> {
        self.list("skills", Method::ListSkills.name(), "skills")
            .await
    }

    pub async fn list(
        &self,
        capability: &str,
        method: &str,
        key: &str,
    ) -> Result<Vec<Value>, String> {
        let extensions = &self.connection.server_info()["capabilities"]["extensions"];
        let is_offered = match capability {
            "skills" => !extensions[SKILLS_EXTENSION].is_null(),
            "events" => {
                self.connection.era() == Era::Modern && !extensions[events::EXTENSION].is_null()
            }
            _ => self.connection.offers(capability),
        };
        if !is_offered {
            return Ok(Vec::new());
        }
        let seconds = LIST_TIMEOUT.as_secs();
        let listed = tokio::time::timeout(LIST_TIMEOUT, self.connection.list(method, key)).await;
        match listed.map_err(|_| format!("the server listed no {capability} in {seconds} s"))? {
            // Many servers with resources have no templates, and say so in this way.
            Err(error)
                if key != capability && error.code() == Some(Refusal::METHOD_NOT_FOUND.into()) =>
            {
                Ok(Vec::new())
            }
            listed => listed.map_err(|error| format!("cannot list the {capability}: {error}")),
        }
    }

    pub async fn leave(self) {
        self.connection.close().await;
        if let Some(mut process) = self.process {
            process.finish().await;
        }
    }
}

pub(super) fn headers(matches: &ArgMatches) -> Result<Vec<(String, String)>, &'static str> {
    let token = std::env::var(TOKEN_KEY).unwrap_or_default();
    let bearer = (!token.trim().is_empty()).then(|| format!("authorization: Bearer {token}"));
    let given = matches.get_many::<String>("header").unwrap_or_default();
    let parse = |header: &String| {
        let (name, value) = header
            .split_once(':')
            .ok_or("a --header looks like 'Name: value'")?;
        Ok((name.trim().to_owned(), value.trim().to_owned()))
    };
    bearer.iter().chain(given).map(parse).collect()
}

fn child(matches: &ArgMatches, launch: Launch<'_>) -> std::process::Command {
    let mut words = matches.get_many::<OsString>("command").unwrap_or_default();
    let mut command = std::process::Command::new(words.next().cloned().unwrap_or_default());
    command.args(words);
    let withheld = launch.withheld.iter().map(String::as_str);
    for key in withheld.chain(PROXY_KEYS) {
        command.env_remove(key).env_remove(format!("{key}_FILE"));
    }
    if launch.exposure == Exposure::Network {
        command.env("MCP_REMOTE_CALLERS", "true");
    }
    if launch.stderr == Stderr::KeepForErrors {
        command.stderr(Stdio::piped());
    }
    command
}
