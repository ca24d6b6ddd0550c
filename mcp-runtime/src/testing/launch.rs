//! Starts the server of a test, apart from the machine that it runs on.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    fs, io,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use tempfile::TempDir;
use tokio::net::{TcpSocket, TcpStream};
use tokio_util::task::AbortOnDropHandle;

#[cfg(feature = "http")]
use super::callers::Callers;
use super::journal::{Journal, WAIT_LIMIT};
use crate::{
    client::{ConnectError, Connection, Options, Process, Remote, Target},
    config::{Source, StartError, variables},
    handler::context::Caller,
    server::{ServerSpec, in_memory},
    service::{ServerService, Service},
    transport::{Capacity, serve_streams},
};

const WORK: &str = "work";
const LOGS: &str = "logs";
const STATE: &str = "state";

const PIPE_BYTES: usize = 64 * 1024;

type Task = AbortOnDropHandle<()>;

pub(super) enum Place {
    Memory(Box<ServerSpec>),
    Mock(Arc<dyn Service>),
    Stdio(PathBuf),
    Http(PathBuf),
    Command(Box<Command>),
    Url(String),
}

#[derive(Default)]
pub(super) struct Launch {
    /// `None` removes a variable.
    pub env: BTreeMap<String, Option<String>>,
    pub state_key: Option<String>,
    pub arguments: Vec<OsString>,
    pub files: Vec<(PathBuf, Vec<u8>)>,
    pub headers: Vec<(String, String)>,
    pub caller: Option<Caller>,
    /// The server is that of an earlier client.
    pub joins_server: bool,
}

/// A server that is up, and what was made for it.
#[derive(Default)]
pub(super) struct Running {
    // Declared first, so that the process is killed before its folders are removed.
    pub process: Option<Process>,
    pub task: Option<Task>,
    pub remote: Option<Remote>,
    #[cfg(feature = "http")]
    pub callers: Option<Callers>,
    pub api_key: Option<String>,
    pub log_folder: Option<PathBuf>,
    pub folders: Option<TempDir>,
    /// The variables that have a value for the server.
    pub keys: BTreeSet<String>,
}

impl Running {
    #[track_caller]
    pub fn remote(&self) -> &Remote {
        self.remote
            .as_ref()
            .expect("this client does not use HTTP; one in memory does once it has a `.caller(..)`")
    }

    pub async fn stop(&mut self) -> Option<ExitStatus> {
        let process = self.process.as_mut()?;
        match self.remote {
            Some(_) => process.terminate().await,
            None => process.finish().await,
        }
    }
}

impl Launch {
    pub async fn start(
        mut self,
        place: Place,
        options: &Options,
        journal: &Journal,
    ) -> Result<(Connection, Running), ConnectError> {
        if self.joins_server && self.has_settings() {
            return Err(ConnectError::new(
                "the server of a second caller is running already; give its settings to the first client",
            ));
        }
        if let Place::Memory(spec) = &place {
            self.check_spelling(spec)?;
        }
        let mut server = Running {
            keys: self.keys(&place),
            ..Running::default()
        };
        let (connection, process) = match place {
            #[cfg(feature = "http")]
            Place::Memory(spec) if self.caller.is_some() => {
                let callers = server.callers.insert(Callers::default());
                let bearer =
                    (self.caller.take()).map(|caller| callers.add(&random_hex::<24>(), caller));
                self.headers.splice(..0, bearer);
                let (url, task) =
                    (callers.serve(*spec, self.values()).await).map_err(cannot_start)?;
                server.task = Some(task);
                let remote = server.remote.insert(Remote::new(&url, &self.headers)?);
                Target::Url(remote).connect(options).await?
            }
            _ if self.caller.is_some() => {
                return Err(ConnectError::new(
                    "`.caller(..)` needs `Client::in_memory`; any other server believes only a token, \
                     which `.bearer(..)` sends",
                ));
            }
            Place::Memory(spec) => {
                let (instance, capacity) =
                    in_memory::build(*spec, self.values()).map_err(cannot_start)?;
                instance.startup.start().await.map_err(cannot_start)?;
                let service = ServerService::shared(instance);
                (
                    over_pipe(service, capacity, options, &mut server).await?,
                    None,
                )
            }
            Place::Mock(mock) => {
                let capacity = Capacity::default();
                (over_pipe(mock, capacity, options, &mut server).await?, None)
            }
            Place::Url(url) => {
                let remote = server.remote.insert(Remote::new(&url, &self.headers)?);
                Target::Url(remote).connect(options).await?
            }
            Place::Command(command) => {
                // `Command` cannot be cloned, and is not `Sync` on every system.
                let command = Mutex::new(command);
                let copy = || self.extend(copy_of(&command.lock().expect("no holder panics")));
                Target::Command(&copy).connect(options).await?
            }
            Place::Stdio(binary) => {
                let work = self.isolate(&mut server).map_err(cannot_prepare)?;
                let command = || self.isolated(&binary, &work);
                Target::Command(&command).connect(options).await?
            }
            Place::Http(binary) => {
                let work = self.isolate(&mut server).map_err(cannot_prepare)?;
                self.set_default("MCP_TRANSPORT", "http");
                self.set_default("MCP_HTTP_HOST", "127.0.0.1");
                server.api_key = self.set_default("MCP_API_KEY", &random_hex::<24>());
                if let Some(key) = &server.api_key {
                    let bearer = ("authorization".to_owned(), format!("Bearer {key}"));
                    self.headers.insert(0, bearer);
                }
                let (process, port) = self.listen(&binary, &work, options, journal).await?;
                let url = format!("http://127.0.0.1:{port}/mcp");
                let remote = server.remote.insert(Remote::new(&url, &self.headers)?);
                (Target::Url(remote).connect(options).await?.0, Some(process))
            }
        };
        server.process = process;
        Ok((connection, server))
    }

    /// A server in memory has no log in which to warn, and the test would pass without its setting.
    fn check_spelling(&self, spec: &ServerSpec) -> Result<(), ConnectError> {
        let slip = |name| Some((name, variables::misspelt_by(name)?));
        let names = self.env.keys().map(String::as_str);
        match names.filter(|name| !spec.declares(name)).find_map(slip) {
            Some((name, known)) => Err(ConnectError::new(format!(
                "{name} has no effect; did you mean {known}?"
            ))),
            None => Ok(()),
        }
    }

    fn has_settings(&self) -> bool {
        !(self.env.is_empty() && self.arguments.is_empty() && self.files.is_empty())
            || self.state_key.is_some()
    }

    /// The environment of a server in this process.
    fn values(&self) -> Source {
        let values = self.env.clone().into_iter();
        Source::from_values(values.filter_map(|(key, value)| Some((key, value?))))
    }

    fn keys(&self, place: &Place) -> BTreeSet<String> {
        let mut env = BTreeMap::new();
        let text = |text: &std::ffi::OsStr| text.to_string_lossy().into_owned();
        if matches!(place, Place::Command(_) | Place::Url(_)) {
            env.extend(std::env::vars_os().map(|(key, value)| (text(&key), Some(text(&value)))));
        }
        if let Place::Command(command) = place {
            env.extend(
                command
                    .get_envs()
                    .map(|(key, value)| (text(key), value.map(text))),
            );
        }
        env.extend(self.env.clone());
        env.retain(|_, value| value.as_ref().is_some_and(|value| !value.trim().is_empty()));
        env.into_keys().collect()
    }

    /// Gives a variable a value unless the test chose one, and returns the value that holds.
    fn set_default(&mut self, key: &str, value: &str) -> Option<String> {
        let entry = self.env.entry(key.to_owned());
        entry.or_insert_with(|| Some(value.to_owned())).clone()
    }

    /// Makes the temporary folders, and returns the working directory.
    fn isolate(&mut self, server: &mut Running) -> io::Result<PathBuf> {
        let root = server.folders.insert(TempDir::new()?).path();
        for folder in [WORK, LOGS, STATE] {
            fs::create_dir(root.join(folder))?;
        }
        let work = root.join(WORK);
        for (name, contents) in &self.files {
            let path = work.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&work))?;
            fs::write(path, contents)?;
        }
        let state_key = self.state_key.take();
        let state_key = state_key.as_deref().unwrap_or("DATA_PATH");
        self.set_default(state_key, &root.join(STATE).to_string_lossy());
        let logs = self.set_default("LOG_PATH", &root.join(LOGS).to_string_lossy());
        server.log_folder = logs.map(|logs| work.join(logs));
        Ok(work)
    }

    fn isolated(&self, binary: &Path, work: &Path) -> Command {
        // A relative path means the test's directory, not the temporary one.
        let mut command = Command::new(std::path::absolute(binary).as_deref().unwrap_or(binary));
        command.env_clear().current_dir(work);
        if let Some(root) = std::env::var_os("SystemRoot") {
            // Windows cannot open a socket without it.
            command.env("SystemRoot", root);
        }
        self.extend(command)
    }

    fn extend(&self, mut command: Command) -> Command {
        command.args(&self.arguments).stderr(Stdio::piped());
        for (key, value) in &self.env {
            match value {
                Some(value) => command.env(key, value),
                None => command.env_remove(key),
            };
        }
        command
    }

    /// Starts an HTTP server, and waits until its port accepts connections.
    async fn listen(
        &self,
        binary: &Path,
        work: &Path,
        options: &Options,
        journal: &Journal,
    ) -> Result<(Process, u16), ConnectError> {
        let chosen = self.env.get("PORT").cloned().flatten();
        let mut retries = if chosen.is_some() { 0 } else { 3 };
        loop {
            let mut command = self.isolated(binary, work);
            let port = match chosen.as_deref().map(str::parse) {
                Some(Ok(port)) if port != 0 => port,
                _ => free_port().map_err(cannot_prepare)?,
            };
            if chosen.as_deref().is_none_or(|chosen| chosen == "0") {
                command.env("PORT", port.to_string());
            }
            command.stdin(Stdio::null()).stdout(Stdio::piped());
            let mut process = Process::spawn(command, &options.observer)?;
            process.observe_stdout();

            let problem = tokio::select! {
                () = accepting(port) => return Ok((process, port)),
                _ = process.exited() => "the server ended before it listened",
                () = tokio::time::sleep(WAIT_LIMIT) => "the server never listened on `PORT`",
            };
            let mut error = ConnectError::new(problem);
            error.exit_code = process.terminate().await.and_then(|status| status.code());
            // Another program may take the port between our finding it and the server's binding it.
            if retries == 0 || !journal.read(|entries| entries.stderr.contains("in use")) {
                return Err(error);
            }
            retries -= 1;
            journal.take();
        }
    }
}

/// Serves in this process, as on stdio.
async fn over_pipe(
    service: Arc<dyn Service>,
    capacity: Capacity,
    options: &Options,
    server: &mut Running,
) -> Result<Connection, ConnectError> {
    service.spawn_background();
    let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
    let (input, output) = tokio::io::split(theirs);
    let serving = serve_streams(service, input, output, capacity);
    server.task = Some(Task::new(tokio::spawn(serving)));
    let (input, output) = tokio::io::split(ours);
    Connection::over_streams(input, output, options).await
}

async fn accepting(port: u16) {
    while TcpStream::connect((Ipv4Addr::LOCALHOST, port))
        .await
        .is_err()
    {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Never gives a port twice, or two parallel tests could reach each other's server.
fn free_port() -> io::Result<u16> {
    /// Below the ports that a system hands out by itself, so that nothing takes one by chance.
    const PORTS: std::ops::Range<u16> = 12_000..32_000;
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let mut given = GIVEN.lock().unwrap_or_else(PoisonError::into_inner);
    for _ in 0..1000 {
        let random = getrandom::u32().map_err(|error| io::Error::other(error.to_string()))?;
        let port = PORTS.start + random as u16 % (PORTS.end - PORTS.start);
        // The probe does not listen: a child that is being forked could keep it open, and accept.
        let probe = TcpSocket::new_v4()?;
        if given.insert(port) && probe.bind((Ipv4Addr::LOCALHOST, port).into()).is_ok() {
            return Ok(port);
        }
    }
    Err(io::ErrorKind::AddrNotAvailable.into())
}

fn copy_of(original: &Command) -> Command {
    let mut command = Command::new(original.get_program());
    command.args(original.get_args());
    if let Some(directory) = original.get_current_dir() {
        command.current_dir(directory);
    }
    for (key, value) in original.get_envs() {
        match value {
            Some(value) => command.env(key, value),
            None => command.env_remove(key),
        };
    }
    command
}

pub(super) fn random_hex<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}

fn cannot_start(error: StartError) -> ConnectError {
    ConnectError::new(error.to_string())
}

fn cannot_prepare(error: io::Error) -> ConnectError {
    ConnectError::new(format!("cannot prepare the server's surroundings: {error}"))
}
