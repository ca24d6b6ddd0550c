//! `guard`: a proxy that holds any server to a [`Policy`].

mod eras;
mod forward;
mod header_arguments;
mod kept;
mod views;

use std::{future::pending, num::NonZeroU64, sync::Arc, time::Duration};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use super::{
    serving,
    target::{self, Launch, Reached, Stderr},
};
use crate::{
    client::Options,
    commands::{self, CommandError, Verdict},
    contract::tool_json,
    guard::Policy,
    transport::{self, Shutdown},
};
use forward::Proxy;
use kept::Keeper;

/// A reply is read up to this many times the cap on results, because escapes and indentation make
/// it longer than the result that is measured.
const SPELLING_FACTOR: usize = 8;
/// A low cap on results must leave room for the list of tools.
const MIN_MESSAGE_BYTES: usize = 16 * 1024 * 1024;

pub(super) fn command() -> Command {
    let option =
        |name: &'static str, value, help| Arg::new(name).long(name).value_name(value).help(help);
    Command::new("guard")
        .about("Serve a target behind limits, on stdio unless MCP_TRANSPORT is http")
        .args([
            option(
                "allow",
                "TOOL,..",
                "List and serve only these tools and their views, and no other resources or prompts",
            )
            .action(ArgAction::Append)
            .value_delimiter(','),
            option(
                "timeout-ms",
                "MS",
                "How long a call may take [default: 5000]",
            )
            .value_parser(value_parser!(NonZeroU64)),
            option(
                "max-bytes",
                "BYTES",
                "The largest result, not counting a file that it links to [default: 1048576]",
            )
            .value_parser(value_parser!(std::num::NonZeroUsize)),
            Arg::new("redact")
                .long("redact")
                .action(ArgAction::SetTrue)
                .help("Replace email addresses, API keys and card numbers with [redacted], but not in a file that a result links to"),
            option(
                "redact-pattern",
                "REGEX",
                "Replace what this matches with [redacted], but not in a file that a result links to",
            )
            .action(ArgAction::Append),
        ])
}

pub(super) fn run(matches: &ArgMatches) -> Result<Verdict, CommandError> {
    let mut policy = policy(matches)?;
    let shutdown = Shutdown::new();
    let (settings, (keeper, secret_keys), _log) =
        serving::prepare("guard", &shutdown, |reader, store| {
            let keeper = Keeper::read(reader, store);
            (keeper, reader.secret_keys().to_vec())
        })?;
    policy.keepable_bytes = keeper.as_ref().map_or(0, Keeper::max_bytes);
    let options = Options {
        max_message_bytes: (policy.max_bytes.saturating_mul(SPELLING_FACTOR))
            .max(MIN_MESSAGE_BYTES + policy.keepable_bytes),
        ..Options::default()
    };
    commands::runtime(async {
        let launch = Launch {
            stderr: Stderr::PassThrough,
            exposure: settings.exposure(),
            withheld: &secret_keys,
        };
        let mut target = target::reach(matches, launch, options, None).await?;
        let proxy = stand_in(&target, policy, keeper).await?;
        let mut serving = Box::pin(transport::serve(Arc::new(proxy), settings));
        tokio::select! {
            served = &mut serving => {
                target.leave().await;
                Ok(served.map(|()| Verdict::Passed)?)
            }
            () = ended(&mut target) => {
                // The calls in flight get their errors. Whoever supervises the guard can then
                // start both again.
                shutdown.begin();
                drop(target.process.take());
                serving.await?;
                Err("the server behind the guard has ended, or has closed its stdin or stdout".into())
            }
        }
    })?
}

/// Lists the tools first: a call's headers follow from them, even if no caller ever lists.
async fn stand_in(
    target: &Reached,
    policy: Policy,
    keeper: Option<Keeper>,
) -> Result<Proxy, CommandError> {
    let tools = match &policy.allowed {
        Some(allowed) => {
            let tools = target.tools().await?;
            for name in (allowed.iter()).filter(|it| tool_json::find(&tools, it).is_none()) {
                tracing::warn!("--allow names {name}, which the target does not list");
            }
            tools
        }
        None => {
            let wait_limit = policy.timeout.max(Policy::default().timeout);
            let listed = tokio::time::timeout(wait_limit, target.tools()).await;
            listed.ok().and_then(Result::ok).unwrap_or_else(|| {
                tracing::warn!("The target listed no tools; headers go unchecked until it does");
                Vec::new()
            })
        }
    };
    let proxy = Proxy::new(Arc::clone(&target.connection), policy, keeper);
    proxy.adopt(tools);
    Ok(proxy)
}

async fn ended(target: &mut Reached) {
    let Some(process) = &mut target.process else {
        return pending().await;
    };
    tokio::select! {
        _ = process.exited() => {}
        () = target.connection.closed() => {}
    }
}

fn policy(matches: &ArgMatches) -> Result<Policy, CommandError> {
    let mut policy = Policy::default();
    if let Some(tools) = matches.get_many::<String>("allow") {
        policy.allow(tools.map(|tool| tool.trim()));
    }
    if let Some(ms) = matches.get_one::<NonZeroU64>("timeout-ms") {
        policy.timeout = Duration::from_millis(ms.get());
    }
    if let Some(bytes) = matches.get_one::<std::num::NonZeroUsize>("max-bytes") {
        policy.max_bytes = bytes.get();
    }
    policy.redactor.built_in = matches.get_flag("redact");
    for pattern in matches
        .get_many::<String>("redact-pattern")
        .unwrap_or_default()
    {
        policy.redactor.add(pattern)?;
    }
    Ok(policy)
}
