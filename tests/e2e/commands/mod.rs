//! A server's own subcommands, and the `mcp-runtime` command.

mod any_server;
mod at_a_terminal;
mod bad_targets;
mod callers;
mod contract_files;
mod extensions;
mod fidelity;
mod own;
mod package;
mod proxy;
mod remote;
mod targets;

use std::process::Command;

use mcp_runtime::testing::Connect;
use serde_json::Value;
use tempfile::TempDir;

const COMMAND: &str = env!("CARGO_BIN_EXE_command-fixture");
const CONFORMANCE: &str = env!("CARGO_BIN_EXE_conformance-fixture");
const ECHO: &str = env!("CARGO_BIN_EXE_echo-fixture");
const TYPES: &str = env!("CARGO_BIN_EXE_types-fixture");

/// Makes the command's binary a guard, with these options and this target.
fn guard(command: Connect, words: &[&str]) -> Connect {
    (words.iter()).fold(command.arg("guard"), Connect::arg)
}

/// An empty folder to run commands in, with no environment but its own.
struct Shell {
    folder: TempDir,
    env: Vec<(&'static str, String)>,
}

#[derive(Debug)]
struct Ran {
    stdout: String,
    stderr: String,
}

impl Shell {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self {
            folder,
            env: Vec::new(),
        }
    }

    fn env(mut self, key: &'static str, value: &str) -> Self {
        self.env.push((key, value.to_owned()));
        self
    }

    fn write(&self, file: &str, contents: impl ToString) {
        std::fs::write(self.folder.path().join(file), contents.to_string()).unwrap();
    }

    #[track_caller]
    fn run(&self, code: i32, words: &[&str]) -> Ran {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(&self.folder);
        let output = command.env_clear().envs(self.env.clone()).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        let ran = Ran { stdout, stderr };
        assert_eq!(output.status.code(), Some(code), "{words:?}: {ran:#?}");
        ran
    }
}

impl Ran {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    fn says(&self, text: &str) -> &Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in {self:#?}"
        );
        self
    }
}
