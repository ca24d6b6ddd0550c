//! A server's own command line.

pub(crate) mod caller;
mod host_config;
mod local;
pub(crate) mod manifest;
mod others;
mod remote;
mod user_keys;

use std::{
    env,
    ffi::OsString,
    panic::{self, AssertUnwindSafe},
    process::ExitCode,
    sync::Arc,
};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use serde_json::json;
use tracing::level_filters::LevelFilter;

use super::{Server, ServerSpec, Startable, build::DEGRADED, serve, stamp, variables};
use crate::{
    call::settings::Exposure,
    commands::{
        self, CommandError, Verdict, call,
        check::{self, Key, KeyStatus, Setup},
        list, prompt, read, terminal,
    },
    config::{Config, ConfigKey, DefaultEnvFile, Reader, Source},
    observe::logging::{self, LogSettings},
    service::Instance,
    store::StoreChoice,
    transport::TransportSettings,
    wire::Method,
};
use remote::Remote;

impl<C: Config, S> Server<C, S> {
    /// The whole `main` of a server: the runtime, logging, signals, and the subcommands `serve`
    /// (the default), `list`, `call`, `read`, `prompt`, `check`, `host-config` and `manifest`.
    ///
    /// Call it from a plain `fn main`. Async code calls [`serve`](Self::serve).
    pub fn run(self) -> ExitCode
    where
        S: Startable,
    {
        self.run_from(env::args_os())
    }

    /// [`run`](Self::run) with these arguments in place of the process's, for a program that has
    /// flags of its own. They may start with the program's name, as [`std::env::args`] does.
    ///
    /// ```no_run
    /// # fn main() -> std::process::ExitCode {
    /// let (own, rest): (Vec<_>, Vec<_>) = std::env::args().partition(|argument| argument == "--beta");
    /// let name = if own.is_empty() { "notes" } else { "notes-beta" };
    /// mcp_runtime::Server::new(name, "1.0.0").run_from(rest)
    /// # }
    /// ```
    pub fn run_from(self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode
    where
        S: Startable,
    {
        let arguments = arguments.into_iter().map(Into::into).collect();
        self.into_spec().run(arguments)
    }
}

impl ServerSpec {
    fn run(self, arguments: Vec<OsString>) -> ExitCode {
        match parse(self.command_line(), arguments) {
            Ok(matches) => self.run_parsed(&matches),
            Err(usage) => {
                let _ = usage.print();
                ExitCode::from(if usage.use_stderr() { 2 } else { 0 })
            }
        }
    }

    pub fn run_parsed(self, matches: &ArgMatches) -> ExitCode {
        let runs_handlers = matches!(
            matches.subcommand_name(),
            None | Some("serve" | "call" | "read" | "prompt")
        );
        if runs_handlers && is_in_async_code() {
            terminal::remark(format_args!(
                "{} cannot start: `.run()` makes its own Tokio runtime, and was called inside one. \
                 Use `.serve().await` there, or call `.run()` from a plain `fn main` without `#[tokio::main]`.",
                self.identity.name
            ));
            return ExitCode::FAILURE;
        }
        let outcome = match matches.subcommand() {
            Some(("list", options)) => self.list(options),
            Some((name @ ("call" | "read" | "prompt"), options)) => self.request(name, options),
            Some(("check", options)) => self.check(options),
            Some(("host-config", options)) => self.host_config(options),
            Some(("manifest", options)) => self.manifest(options),
            serve => {
                let options = serve.map_or(matches, |(_, options)| options);
                return serve::run_serve(
                    self,
                    options.get_flag("http"),
                    options.get_one("port").copied(),
                );
            }
        };
        commands::conclude(outcome)
    }

    fn command_line(&self) -> Command {
        let identity = &self.identity;
        let instructions = self.own.instructions.as_deref().unwrap_or("An MCP server.");
        let serve = serve_command();
        let for_callers = [
            list::command(),
            call::command(),
            read::command(),
            prompt::command(),
        ];
        Command::new(identity.name.clone())
            .version(identity.version.clone())
            .about(
                instructions
                    .split("\n\n")
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
            )
            // `serve` is the default, so its options work without it.
            .args(
                serve
                    .get_arguments()
                    .map(|option| option.clone().hide(true)),
            )
            .args_conflicts_with_subcommands(true)
            .subcommand(serve)
            .subcommands(for_callers.map(caller::with_options))
            .subcommands([
                check::command(),
                host_config::command(),
                manifest::command(),
            ])
    }

    /// A person runs these subcommands in a folder of their choice, so its `.env` applies.
    fn local_reader(&self) -> Reader {
        Reader::new(
            Source::from_process(&self.variables, DefaultEnvFile::Load),
            self.masker().clone(),
        )
    }

    /// The server's definitions, which need no configuration.
    fn describe(self) -> Result<Arc<Instance>, CommandError> {
        let mut reader = self.local_reader();
        let instance = self.build(&mut reader, Exposure::Local);
        match instance.shared.catalog.refused.as_slice() {
            [] => Ok(instance),
            refused => Err(refused.join("\n").into()),
        }
    }

    fn describe_for_installing(
        self,
    ) -> Result<(Arc<Instance>, Vec<&'static ConfigKey>), CommandError> {
        let fixed = variables::fixed_by_code(&self);
        let server = self.describe()?;
        let keys = user_keys::of(&server, &fixed);
        Ok((server, keys))
    }

    fn host_config(self, options: &ArgMatches) -> Result<Verdict, CommandError> {
        let remote = match options.get_flag("stdio") {
            true => None,
            false => Remote::read(&self.transport, self.local_reader())?,
        };
        let (server, keys) = self.describe_for_installing()?;
        host_config::run(options, &server, &keys, remote.as_ref())
    }

    fn manifest(self, options: &ArgMatches) -> Result<Verdict, CommandError> {
        if cfg!(feature = "stdio") {
            std::hint::black_box(stamp::CAN_BE_PACKAGED);
        }
        let remote = Remote::read(&self.transport, self.local_reader())?;
        let home = self.home;
        let (server, keys) = self.describe_for_installing()?;
        manifest::run(options, &server, &keys, home, remote.as_ref())
    }

    fn list(mut self, options: &ArgMatches) -> Result<Verdict, CommandError> {
        let transport = std::mem::take(&mut self.transport);
        let caller = caller::read(options, transport, || self.local_reader())?;
        let (tools, others) = others::list(&*self.describe()?, caller.as_ref())?;
        list::run(options, &tools, &others)
    }

    /// `call`, `read` or `prompt`.
    fn request(mut self, subcommand: &str, options: &ArgMatches) -> Result<Verdict, CommandError> {
        let transport = std::mem::take(&mut self.transport);
        let caller = caller::read(options, transport, || self.local_reader())?;
        if matches!(self.store, StoreChoice::Configured) {
            self.store = StoreChoice::ConfiguredUnlessFile;
        }
        let mut reader = self.local_reader();
        let log = LogSettings::read(&mut reader, LevelFilter::WARN);
        let _log = logging::install(&self.identity.name, log, self.masker());
        commands::runtime(async {
            let instance = &self.build(&mut reader, Exposure::Local);
            // A degraded tool says so itself, if it is the one that is called.
            for warning in reader
                .finish()?
                .iter()
                .filter(|warning| !warning.starts_with(DEGRADED))
            {
                tracing::warn!("{warning}");
            }
            instance.startup.start().await?;
            let send = |method, target: String, arguments| {
                local::send(instance, caller.as_ref(), method, target, arguments)
            };
            match subcommand {
                "read" => {
                    let get =
                        async |uri: &str| send(Method::ReadResource, uri.into(), json!({})).await;
                    read::run(options, get).await
                }
                "prompt" => {
                    let get = async |name: &str, arguments| {
                        send(Method::GetPrompt, name.into(), arguments).await
                    };
                    prompt::run(options, get).await
                }
                _ => {
                    let call_tool = |name, arguments| send(Method::CallTool, name, arguments);
                    let tools = instance.shared.lists().all_tools(caller.as_deref());
                    call::run(options, &tools, call_tool).await
                }
            }
        })?
    }

    /// Reads all that `serve` would, and serves nothing.
    fn check(mut self, options: &ArgMatches) -> Result<Verdict, CommandError> {
        let transport = std::mem::take(&mut self.transport);
        let (mut reader, kind) = self.open_settings(&transport);
        reader.keep_notes();
        LogSettings::read(&mut reader, LevelFilter::INFO);
        TransportSettings::read(kind, transport, &mut reader);
        let instance = self.build(&mut reader, kind.exposure());
        let keys = instance.shared.catalog.configuration().into_iter();
        let keys = keys.map(|(key, has_value)| {
            let status = match (reader.is_set(key.name), has_value) {
                (true, _) => KeyStatus::Set,
                (false, true) => KeyStatus::Default,
                (false, false) => KeyStatus::Missing,
            };
            report(&instance, key, status)
        });
        let keys = keys.collect();
        let notes: Vec<_> = reader.notes().map(others::note).collect();
        let (problems, warnings) = match reader.finish() {
            Ok(warnings) => (Vec::new(), warnings),
            Err(error) => (error.problems().to_vec(), error.warnings().to_vec()),
        };
        let tools = instance.shared.lists().all_tools(None);
        let setup = Setup {
            findings: [others::check_views(&instance, &tools), notes].concat(),
            keys,
            problems,
            warnings,
        };
        check::run(options, &instance.identity.name, &tools, setup)
    }
}

pub(crate) fn serve_command() -> Command {
    Command::new("serve")
        .about("Serve MCP, on stdio unless MCP_TRANSPORT is http (the default subcommand)")
        .arg(
            Arg::new("http")
                .long("http")
                .action(ArgAction::SetTrue)
                .help("Serve HTTP; needs MCP_API_KEY, or MCP_AUTH_DISABLED=true"),
        )
        .arg(
            Arg::new("port")
                .long("port")
                .value_parser(value_parser!(u16))
                .help("Serve HTTP on this port [default: PORT, or 8080]"),
        )
}

/// Clap drops the first argument as the program's name, so one is added if it was left out.
fn parse(command: Command, mut arguments: Vec<OsString>) -> Result<ArgMatches, clap::Error> {
    let own_name = env::args_os().next();
    let is_for_us = |first: &OsString| {
        let is_option = first.as_encoded_bytes().starts_with(b"-");
        let is_subcommand = first == "help" || command.find_subcommand(first).is_some();
        (is_option || is_subcommand) && Some(first) != own_name.as_ref()
    };
    if arguments.first().is_some_and(is_for_us) {
        arguments.insert(0, own_name.unwrap_or_default());
    }
    command.try_get_matches_from(arguments)
}

/// Tokio tells only by panicking. Having a handle is not enough: `spawn_blocking` has one too.
fn is_in_async_code() -> bool {
    tokio::runtime::Handle::try_current().is_ok_and(|runtime| {
        let hook = panic::take_hook();
        panic::set_hook(Box::new(|_| {}));
        let attempt = panic::catch_unwind(AssertUnwindSafe(|| runtime.block_on(async {})));
        panic::set_hook(hook);
        attempt.is_err()
    })
}

fn report(instance: &Instance, key: &ConfigKey, status: KeyStatus) -> Key {
    let mut degrades = Vec::new();
    instance.shared.catalog.each_entry(|entry| {
        if entry.missing.iter().any(|missing| missing == key.name) {
            degrades.push(entry.name.to_string());
        }
    });
    Key {
        key: key.name,
        status,
        required: key.required,
        secret: key.secret,
        degrades,
    }
}
