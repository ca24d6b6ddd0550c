//! What every subcommand shares: its output, and its exit code.

use std::{
    fmt,
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use clap::{Arg, ArgAction, ArgMatches};

/// How a subcommand ended that could do its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// Exit code 0.
    Passed,
    /// Exit code 1: an error result, an error found, a breaking change.
    Failed,
}

impl Verdict {
    pub fn failed_if(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Passed }
    }
}

/// Why a subcommand could not do its job. Exit code 2, as for bad usage.
#[derive(Debug)]
pub(crate) enum CommandError {
    Because(String),
    /// The reader of stdout has seen enough, as `head` does.
    OutputClosed,
}

impl<E: fmt::Display> From<E> for CommandError {
    fn from(error: E) -> Self {
        Self::Because(error.to_string())
    }
}

pub(crate) fn conclude(outcome: Result<Verdict, CommandError>) -> ExitCode {
    match outcome {
        Ok(Verdict::Passed) | Err(CommandError::OutputClosed) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::FAILURE,
        Err(CommandError::Because(reason)) => {
            remark(format_args!("error: {reason}"));
            ExitCode::from(2)
        }
    }
}

/// Writes a line to stdout.
pub(crate) fn print(text: impl fmt::Display) -> Result<(), CommandError> {
    write_line(io::stdout().lock(), text).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => CommandError::OutputClosed,
        _ => format!("cannot write the output: {error}").into(),
    })
}

/// Writes a line to stderr.
pub(crate) fn remark(text: impl fmt::Display) {
    let _ = write_line(io::stderr().lock(), text);
}

fn write_line(mut stream: impl Write + IsTerminal, text: impl fmt::Display) -> io::Result<()> {
    if stream.is_terminal() {
        writeln!(stream, "{}", without_escapes(&text.to_string()))
    } else {
        writeln!(stream, "{text}")
    }
}

/// A server's text must not be able to drive the terminal.
pub(super) fn without_escapes(text: &str) -> String {
    let is_command = |it: char| it.is_control() && !matches!(it, '\n' | '\t');
    text.replace("\r\n", "\n").replace(is_command, "\u{fffd}")
}

pub(crate) fn json_flag(help: &'static str) -> Arg {
    let flag = Arg::new("json").long("json");
    flag.action(ArgAction::SetTrue).help(help)
}

/// The value of an option that is required, or has a default.
pub(crate) fn text_option<'a>(matches: &'a ArgMatches, name: &str) -> &'a str {
    matches.get_one::<String>(name).map_or("", String::as_str)
}

/// The values of `--scope`, which people also write with commas or spaces between them.
pub(crate) fn scopes(matches: &ArgMatches) -> Vec<String> {
    let given = matches.get_many::<String>("scope").unwrap_or_default();
    let scopes = given.flat_map(|text| text.split(',').flat_map(str::split_whitespace));
    scopes.map(str::to_owned).collect()
}

/// Runs `work` to its end, on threads of its own.
pub(crate) fn runtime<T>(work: impl Future<Output = T>) -> Result<T, String> {
    // Enough for a thread behind each call at the default cap, with as many to spare.
    const MAX_EXTRA_THREADS: usize = 2048;
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    if std::env::var_os("TOKIO_WORKER_THREADS").is_none() {
        // One worker is always kept free of handlers, in case they all block.
        builder.worker_threads(std::thread::available_parallelism().map_or(1, usize::from) + 1);
    }
    let runtime = (builder
        .max_blocking_threads(MAX_EXTRA_THREADS)
        .enable_all()
        .build())
    .map_err(|error| format!("cannot start its threads: {error}"))?;
    let output = runtime.block_on(work);
    // Blocking work that outlived its call must not keep the process alive.
    runtime.shutdown_background();
    Ok(output)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_terminal_gets_no_escape_sequences() {
        let shown = super::without_escapes("a\u{1b}[2J\tb\r\nc\r\u{9b}");
        assert_eq!(shown, "a\u{fffd}[2J\tb\nc\u{fffd}\u{fffd}");
    }
}
