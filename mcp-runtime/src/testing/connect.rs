//! The options of a test client that is not connected yet.

use std::{
    ffi::OsString,
    fmt,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use serde_json::Value;

use super::{
    CallResult, Client, ConnectError,
    journal::Journal,
    launch::{Launch, Place},
};
#[cfg(feature = "http")]
use crate::handler::context::Caller;
use crate::{
    client::Options,
    config::Config,
    handler::context::{Answer, Era},
    server::{Server, Startable},
};

/// How a [`Client`] will connect. Finish it with [`connect`](Self::connect).
#[must_use = "call `.connect().await`"]
pub struct Connect {
    place: Place,
    launch: Launch,
    options: Options,
}

impl Client {
    /// Serves in this process, through the real protocol and pipeline.
    ///
    /// The server reads only what [`env`](Connect::env) gives it: never the process's environment
    /// or an env file. It is served as on stdio, with no caller, unless it is given a
    /// `caller`.
    pub fn in_memory<C: Config, S: Startable + 'static>(server: Server<C, S>) -> Connect {
        let place = Place::Memory(Box::new(server.into_spec()));
        Connect::new(place).era(Era::Modern)
    }

    /// A second client of this client's server, who is this caller. The server lasts as long as the
    /// first client. Panics unless that was given a [`caller`](Connect::caller).
    ///
    /// The server has the first client's settings, so this one fails to connect if it is given any.
    #[cfg(feature = "http")]
    #[track_caller]
    pub fn caller(&self, caller: Caller) -> Connect {
        let (name, value) = self
            .callers()
            .add(&super::launch::random_hex::<24>(), caller);
        let mut connect = Self::url(self.endpoint());
        connect.launch.joins_server = true;
        connect.header(name, value).era(self.era())
    }

    /// Runs a built binary, such as `env!("CARGO_BIN_EXE_my-server")`, on stdio.
    ///
    /// It gets temporary folders as its working directory, `LOG_PATH` and `DATA_PATH`, and no
    /// environment but what [`env`](Connect::env) gives it.
    pub fn stdio(binary: impl AsRef<Path>) -> Connect {
        Connect::new(Place::Stdio(binary.as_ref().to_owned())).era(Era::Modern)
    }

    /// Like [`stdio`](Self::stdio), but over HTTP on a free loopback port, with a generated key.
    pub fn http(binary: impl AsRef<Path>) -> Connect {
        Connect::new(Place::Http(binary.as_ref().to_owned())).era(Era::Modern)
    }

    /// Runs any stdio server, with this process's environment and the command's own changes to it.
    pub fn command(command: Command) -> Connect {
        Connect::new(Place::Command(Box::new(command)))
    }

    /// Connects to any server that is running.
    pub fn url(url: impl Into<String>) -> Connect {
        Connect::new(Place::Url(url.into()))
    }
}

impl Connect {
    pub(super) fn new(place: Place) -> Self {
        Self {
            place,
            launch: Launch::default(),
            options: Options::default(),
        }
    }

    /// Sets a configuration key or an `MCP_*` setting of the server, as its environment would. So the
    /// server's own [`variable`](Server::variable) wins over it.
    pub fn env(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.launch.env.insert(key.into(), Some(value.into()));
        self
    }

    /// Leaves out a variable that the kit would set or pass on, such as `MCP_API_KEY`.
    pub fn without_env(mut self, key: impl Into<String>) -> Self {
        self.launch.env.insert(key.into(), None);
        self
    }

    /// Passes the temporary state folder under this key instead of `DATA_PATH`.
    pub fn state_key(mut self, key: impl Into<String>) -> Self {
        self.launch.state_key = Some(key.into());
        self
    }

    /// Adds an argument to the server's command line.
    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.launch.arguments.push(argument.into());
        self
    }

    /// Puts a file into the temporary working directory of a binary.
    pub fn file(mut self, name: impl Into<PathBuf>, contents: impl Into<Vec<u8>>) -> Self {
        self.launch.files.push((name.into(), contents.into()));
        self
    }

    /// Speaks only this era. By default a command or URL is tried in the modern era and then in
    /// the legacy one, and everything else speaks the modern one.
    pub fn era(mut self, era: Era) -> Self {
        self.options.era = Some(era);
        self
    }

    /// Makes the client of an [`in_memory`](Client::in_memory) server this caller. Any other server
    /// then fails to connect, since it believes only a token.
    ///
    /// The server is then served over HTTP, on a loopback port of this process. So its policy, scopes,
    /// rates, errors and [routes](Client::route) are those of HTTP, and a missing scope is a 403. Two
    /// things differ: the test names the caller, in place of a key, a verifier or sign-in, and any
    /// `Host` is allowed. [`Client::caller`] connects a second caller to the same server.
    ///
    /// ```test_harness
    /// use mcp_runtime::{Caller, prelude::*, serde_json::json, testing::Client};
    ///
    /// #[mcp_server]
    /// mod shop {
    ///     use super::*;
    ///
    ///     /// Name the caller's company.
    ///     #[mcp_tool(annotations(read_only), scopes = ["shop:read"])]
    ///     async fn company(context: CallContext) -> String {
    ///         let tenant = context.caller().and_then(Caller::tenant);
    ///         tenant.unwrap_or("none").to_owned()
    ///     }
    /// }
    ///
    /// #[mcp_runtime::test]
    /// async fn it_knows_the_company() {
    ///     let ada = Caller::new("ada").with_tenant("acme").with_scopes(["shop:read"]);
    ///     let client = Client::in_memory(shop::server()).caller(ada).connect().await;
    ///     assert_eq!(client.call("company", json!({})).await.text(), "acme");
    /// }
    /// ```
    #[cfg(feature = "http")]
    pub fn caller(mut self, caller: Caller) -> Self {
        self.launch.caller = Some(caller);
        self
    }

    /// Sends this token over HTTP, in place of the generated key.
    pub fn bearer(self, token: impl fmt::Display) -> Self {
        self.header("authorization", format!("Bearer {token}"))
    }

    /// Sends this header with every HTTP request.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.launch.headers.push((name.into(), value.into()));
        self
    }

    /// Declares elicitation, and answers each question from its `params`. `Accept(Value::Null)`
    /// agrees to open a URL.
    pub fn on_elicitation(
        mut self,
        answer: impl Fn(&Value) -> Answer<Value> + Send + Sync + 'static,
    ) -> Self {
        self.options.answers.elicitation = Some(Arc::new(answer));
        self
    }

    /// Declares sampling, and gives the model's text for each request's `params`.
    pub fn on_sampling(mut self, text: impl Fn(&Value) -> String + Send + Sync + 'static) -> Self {
        self.options.answers.sampling = Some(Arc::new(text));
        self
    }

    /// Declares roots, and lists these URIs.
    pub fn roots(mut self, uris: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.answers.roots = Some(uris.into_iter().map(Into::into).collect());
        self
    }

    /// Gives this as the client's name, such as `claude-code`, whose pages are cut to fit it.
    pub fn client_name(mut self, name: impl Into<String>) -> Self {
        self.options.answers.name = Some(name.into());
        self
    }

    /// Declares exactly these client capabilities, whatever answers are scripted.
    #[track_caller]
    pub fn capabilities(mut self, capabilities: Value) -> Self {
        assert!(capabilities.is_object(), "these are no client capabilities");
        self.options.answers.capabilities = Some(capabilities);
        self
    }

    /// Starts the server and waits until it is ready. Panics, with its stderr, if that fails.
    pub async fn connect(self) -> Client {
        let connected = self.try_connect().await;
        connected.unwrap_or_else(|error| panic!("cannot connect: {error}"))
    }

    /// Like [`connect`](Self::connect), for a test that expects start-up to fail.
    pub async fn try_connect(mut self) -> Result<Client, ConnectError> {
        let journal = Journal::default();
        self.options.observer = journal.observer();
        match self.launch.start(self.place, &self.options, &journal).await {
            Ok((connection, server)) => Ok(Client::new(connection, journal, server)),
            Err(mut error) => {
                error.stderr = journal.take().stderr;
                Err(error)
            }
        }
    }

    /// Connects, makes one call, and stops.
    pub async fn call_once(self, tool: &str, arguments: Value) -> CallResult {
        let client = self.connect().await;
        let result = client.call(tool, arguments).await;
        client.stop().await;
        result
    }
}

impl fmt::Debug for Connect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut connect = f.debug_struct("Connect");
        connect.field("era", &self.options.era);
        connect.finish_non_exhaustive()
    }
}
