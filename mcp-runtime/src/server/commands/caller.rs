//! `--as`, `--tenant` and `--scope`: the caller of a local subcommand.

use std::sync::Arc;

use clap::{Arg, ArgAction, ArgMatches, Command, builder::NonEmptyStringValueParser};

use crate::{
    commands::CommandError, config::Reader, handler::context::Caller, transport::TransportOptions,
};

pub(crate) fn with_options(command: Command) -> Command {
    let options = [
        Arg::new("as").long("as").value_name("ID").help(
            "Be this caller, under the policy and scopes of HTTP [default: none, as on stdio]",
        ),
        Arg::new("tenant")
            .long("tenant")
            .value_name("TENANT")
            .requires("as")
            .help("The caller's tenant"),
        Arg::new("scope")
            .long("scope")
            .value_name("SCOPE")
            .action(ArgAction::Append)
            .requires("as")
            .help("A scope that the caller holds; repeat it, or put commas between several"),
    ];
    command.args(options.map(|option| {
        let option = option.value_parser(NonEmptyStringValueParser::new());
        option.help_heading("Caller")
    }))
}

/// The caller that the options name, as it would be once HTTP had let it in.
pub(super) fn read(
    matches: &ArgMatches,
    transport: TransportOptions,
    reader: impl FnOnce() -> Reader,
) -> Result<Option<Arc<Caller>>, CommandError> {
    let Some(id) = matches.get_one::<String>("as") else {
        return Ok(None);
    };
    let mut caller = Caller::new(id).with_scopes(crate::commands::scopes(matches));
    if let Some(tenant) = matches.get_one::<String>("tenant") {
        caller = caller.with_tenant(tenant);
    }
    admit(caller, transport, reader()).map(Some)
}

#[cfg(feature = "http")]
fn admit(
    caller: Caller,
    transport: TransportOptions,
    mut reader: Reader,
) -> Result<Arc<Caller>, CommandError> {
    let admitted = crate::auth::admit_stand_in(caller, transport.http.auth, &mut reader);
    reader.finish()?;
    Ok(admitted?)
}

/// Without HTTP, no scope is required of everyone or implies another.
#[cfg(not(feature = "http"))]
fn admit(caller: Caller, _: TransportOptions, _: Reader) -> Result<Arc<Caller>, CommandError> {
    Ok(Arc::new(caller))
}
