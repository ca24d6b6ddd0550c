//! A server's process, which never outlives its owner.

use std::{
    process::{Command, ExitStatus},
    sync::Arc,
    time::Duration,
};

use tokio::{
    io::{AsyncBufReadExt, AsyncRead, BufReader},
    process::{Child, ChildStdin, ChildStdout},
    task::JoinSet,
    time::timeout,
};

use super::{ConnectError, Event, Observer};

/// How long a server gets to end by itself once its stdin is closed.
const CLOSE_GRACE: Duration = Duration::from_secs(5);
/// How long it gets after SIGTERM: more than a server of ours takes to drain.
const TERMINATE_GRACE: Duration = Duration::from_secs(15);

pub(crate) struct Process {
    child: Child,
    pid: Option<u32>,
    readers: JoinSet<()>,
    observer: Observer,
}

impl Process {
    /// Starts a command whose stdio is set up. A piped stderr goes to the observer.
    pub fn spawn(command: Command, observer: &Observer) -> Result<Self, ConnectError> {
        let program = command.get_program().display().to_string();
        let mut child = tokio::process::Command::from(command)
            .kill_on_drop(true)
            .spawn()
            .map_err(|error| ConnectError::new(format!("cannot start `{program}`: {error}")))?;
        let stderr = child.stderr.take();
        let mut process = Self {
            pid: child.id(),
            child,
            readers: JoinSet::new(),
            observer: Arc::clone(observer),
        };
        process.observe(stderr, Event::Stderr);
        Ok(process)
    }

    pub fn pid(&self) -> Option<u32> {
        self.pid
    }

    pub(super) fn take_pipes(&mut self) -> Option<(ChildStdout, ChildStdin)> {
        self.child.stdout.take().zip(self.child.stdin.take())
    }

    /// For a server that speaks HTTP, where all of stdout is stray output.
    pub fn observe_stdout(&mut self) {
        let stdout = self.child.stdout.take();
        self.observe(stdout, Event::Stray);
    }

    fn observe(
        &mut self,
        stream: Option<impl AsyncRead + Send + Unpin + 'static>,
        event: fn(String) -> Event<'static>,
    ) {
        let Some(stream) = stream else { return };
        let observer = Arc::clone(&self.observer);
        self.readers.spawn(async move {
            let mut lines = BufReader::new(stream).split(b'\n');
            while let Ok(Some(line)) = lines.next_segment().await {
                observer(event(format!("{}\n", String::from_utf8_lossy(&line))));
            }
        });
    }

    /// Resolves when the process has ended.
    pub async fn exited(&mut self) -> Option<ExitStatus> {
        self.child.wait().await.ok()
    }

    /// Stops a server whose stdin was closed: it may end by itself, and is made to otherwise.
    pub async fn finish(&mut self) -> Option<ExitStatus> {
        let _ = timeout(CLOSE_GRACE, self.exited()).await;
        self.terminate().await
    }

    /// Asks the process to stop, kills it if it does not, and reads the rest of its output.
    pub async fn terminate(&mut self) -> Option<ExitStatus> {
        let asked = os::ask_to_stop(self.child.id());
        if !asked || timeout(TERMINATE_GRACE, self.exited()).await.is_err() {
            let _ = self.child.start_kill();
        }
        let status = self.exited().await;
        os::kill_group(self.pid.take());
        // A descendant outside the group could hold the pipes open for ever.
        let drained = async { while self.readers.join_next().await.is_some() {} };
        let _ = timeout(CLOSE_GRACE, drained).await;
        status
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        os::kill_group(self.pid);
    }
}

pub(super) use os::lead_own_group;

#[cfg(unix)]
mod os {
    use std::{os::unix::process::CommandExt, process::Command};

    use rustix::process::{Pid, Signal, kill_process, kill_process_group};

    /// A launcher such as `npx` runs the server as its own child. A group lets us stop both.
    pub fn lead_own_group(command: &mut Command) {
        command.process_group(0);
    }

    pub fn ask_to_stop(pid: Option<u32>) -> bool {
        to_pid(pid).is_some_and(|pid| kill_process(pid, Signal::TERM).is_ok())
    }

    /// Does nothing for a process that leads no group.
    pub fn kill_group(leader: Option<u32>) {
        if let Some(leader) = to_pid(leader) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }

    fn to_pid(pid: Option<u32>) -> Option<Pid> {
        Pid::from_raw(pid?.try_into().ok()?)
    }
}

#[cfg(not(unix))]
mod os {
    pub fn lead_own_group(_: &mut std::process::Command) {}

    pub fn ask_to_stop(_: Option<u32>) -> bool {
        false
    }

    pub fn kill_group(_: Option<u32>) {}
}
