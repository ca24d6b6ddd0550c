//! What a server says of itself through its `manifest` subcommand.
//!
//! Its name, its keys and its tools are settled only when it runs, since it may merge other servers
//! or import an API. So they cannot be read out of a binary.

use std::{env, error::Error, fs, path::Path, process::Stdio, time::Duration};

use serde_json::Value;

use super::binary::Binary;
use crate::commands;

const TIMEOUT: Duration = Duration::from_secs(60);
const BY_FILE: &str = "run `SERVER manifest > manifest.json` with any build of this version, and \
                       give --manifest manifest.json";

pub(super) struct Described {
    /// The whole `server.json`.
    pub manifest: Value,
    pub namespace: String,
    pub own_name: String,
    pub version: String,
    pub description: String,
    /// A server from `Server::new` does not know its crate, and gives its own name for it.
    pub crate_name: String,
}

impl Described {
    pub fn by_running(binaries: &[Binary]) -> Result<Self, String> {
        let mut problem = "none of these binaries is for this machine".to_owned();
        for binary in binaries.iter().filter(|binary| binary.target.is_native()) {
            match ask(binary).and_then(|printed| Self::parse(&printed)) {
                Ok(described) => return Ok(described),
                Err(error) => {
                    problem = format!("`{} manifest` failed: {error}", binary.path.display());
                }
            }
        }
        Err(format!(
            "{problem}\nThe server must be asked for its name and its settings. Instead, {BY_FILE}."
        ))
    }

    pub fn from_file(path: &Path, binaries: &[Binary]) -> Result<Self, String> {
        let read = || Self::parse(&fs::read(path)?);
        let described =
            read().map_err(|error| format!("cannot use {}: {error}; {BY_FILE}", path.display()))?;
        let version = &described.manifest["packages"][0]["version"];
        for binary in binaries {
            let stamp = binary.stamp_of(&described.crate_name);
            if let Some(stamp) = stamp.filter(|stamp| *version != stamp.crate_version) {
                return Err(format!(
                    "{} is of version {}, and {} is of version {}; {BY_FILE}",
                    path.display(),
                    version.as_str().unwrap_or_default(),
                    binary.path.display(),
                    stamp.crate_version
                ));
            }
        }
        Ok(described)
    }

    fn parse(bytes: &[u8]) -> Result<Self, Box<dyn Error>> {
        // PowerShell's `>` writes UTF-16, or a byte order mark.
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let manifest: Value = serde_json::from_str(&text)?;
        let text_at = |pointer: &str| {
            let text = manifest.pointer(pointer).and_then(Value::as_str);
            text.map(str::to_owned)
                .ok_or_else(|| format!("it has no {pointer}"))
        };
        if text_at("/packages/0/registryType")? != "cargo" {
            return Err("it does not name a crate, so it was written with --registry".into());
        }
        let name = text_at("/name")?;
        let (namespace, own_name) = name.split_once('/').ok_or("its name has no namespace")?;
        Ok(Self {
            namespace: namespace.to_owned(),
            own_name: own_name.to_owned(),
            version: text_at("/version")?,
            description: text_at("/description")?,
            crate_name: text_at("/packages/0/identifier")?,
            manifest,
        })
    }

    /// The keys of its `Config`, as the registry writes them.
    pub fn variables(&self) -> Vec<Value> {
        let variables = self.manifest["packages"][0]["environmentVariables"].as_array();
        variables.cloned().unwrap_or_default()
    }
}

fn ask(binary: &Binary) -> Result<Vec<u8>, Box<dyn Error>> {
    // A copy is run, because a binary that comes out of a CI job's archive is not executable.
    let folder = tempfile::tempdir()?;
    let program = folder.path().join(binary.target.file_name("server"));
    fs::write(&program, &binary.bytes)?;
    #[cfg(unix)]
    fs::set_permissions(
        &program,
        std::os::unix::fs::PermissionsExt::from_mode(0o700),
    )?;

    let mut command = tokio::process::Command::new(program);
    // The packager's own settings must not shape the packages, but for those that describe a remote
    // server. Windows needs `SystemRoot`.
    let passed_on = [
        "MCP_PUBLIC_URL",
        "MCP_API_KEY",
        concat!("MCP_API_KEY", "_FILE"),
        "MCP_API_KEY_HEADER",
        "MCP_OAUTH_ISSUER",
        "MCP_SIGN_IN",
        "SystemRoot",
    ];
    let passed_on = passed_on.map(|name| Some((name, env::var_os(name)?)));
    command.env_clear().envs(passed_on.into_iter().flatten());
    command.env("MCP_ENV_FILE", "none").arg("manifest");
    command.stdin(Stdio::null()).kill_on_drop(true);
    let output =
        commands::runtime(async { tokio::time::timeout(TIMEOUT, command.output()).await })?;
    let output = output.map_err(|_| "it did not end within a minute")??;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{}\n{}", output.status, said.trim()).into());
    }
    Ok(output.stdout)
}
