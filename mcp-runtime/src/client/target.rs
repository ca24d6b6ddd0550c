//! Where a server is, and how to reach it in whichever era it speaks.

use std::{
    process::{Command, Stdio},
    time::Duration,
};

use super::{ConnectError, Connection, Options, Process, Remote, process::lead_own_group};
use crate::handler::context::Era;

/// Long enough for a launcher to install the server first.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) enum Target<'a> {
    /// Makes the command of a stdio server, once for each attempt.
    Command(&'a (dyn Fn() -> Command + Send + Sync)),
    Url(&'a Remote),
}

impl Target<'_> {
    pub async fn connect(
        &self,
        options: &Options,
    ) -> Result<(Connection, Option<Process>), ConnectError> {
        let attempts = async {
            match self.attempt(options).await {
                // Some legacy servers exit, or answer nonsense, when they meet the modern probe.
                Err(_) if options.era.is_none() => {
                    let mut legacy = options.clone();
                    legacy.era = Some(Era::Legacy);
                    self.attempt(&legacy).await
                }
                outcome => outcome,
            }
        };
        let seconds = HANDSHAKE_TIMEOUT.as_secs();
        tokio::time::timeout(HANDSHAKE_TIMEOUT, attempts)
            .await
            .map_err(|_| ConnectError::new(format!("the server did not answer in {seconds} s")))?
    }

    async fn attempt(
        &self,
        options: &Options,
    ) -> Result<(Connection, Option<Process>), ConnectError> {
        match self {
            Self::Url(remote) => Ok((Connection::over_http(remote, options).await?, None)),
            Self::Command(command) => spawn(command(), options).await,
        }
    }
}

async fn spawn(
    mut command: Command,
    options: &Options,
) -> Result<(Connection, Option<Process>), ConnectError> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    lead_own_group(&mut command);
    let mut process = Process::spawn(command, &options.observer)?;
    let (stdout, stdin) = process
        .take_pipes()
        .ok_or_else(|| ConnectError::new("the server's process has no stdin or stdout"))?;
    match Connection::over_streams(stdout, stdin, options).await {
        Ok(connection) => Ok((connection, Some(process))),
        Err(mut error) => {
            error.exit_code = process.finish().await.and_then(|status| status.code());
            Err(error)
        }
    }
}
