//! `host-config`: the snippet that installs a server in a host. It never holds a key's value.

use clap::{Arg, ArgMatches, Command, builder::PossibleValuesParser};
use serde_json::{Map, Value, json};

use crate::{
    catalog::caps::{Caps, HostLimit},
    commands::{CommandError, Verdict, print, terminal, text_option},
    config::ConfigKey,
};

struct Host {
    name: &'static str,
    /// Where the snippet goes, and what is left to do.
    advice: &'static str,
    result_bytes: Option<usize>,
    media_bytes: Option<usize>,
    render: fn(&Installation<'_>) -> String,
}

const HOSTS: [Host; 5] = [
    Host {
        name: "claude-code",
        advice: "Add this to .mcp.json in your project. The keys come from your environment.",
        result_bytes: Some(HostLimit::CLAUDE_CODE.bytes),
        media_bytes: None,
        render: |entry| entry.under_mcp_servers(|key| format!("${{{}:-}}", key.name)),
    },
    Host {
        name: "claude-desktop",
        advice: "Add this to claude_desktop_config.json, and fill in the keys. Blank means unset.",
        result_bytes: Some(HostLimit::CLAUDE_DESKTOP.bytes),
        // It refuses a result over 1 MB, and base64 adds a third.
        media_bytes: Some(700_000),
        render: |entry| entry.under_mcp_servers(|_| String::new()),
    },
    Host {
        name: "cursor",
        advice: "Add this to .cursor/mcp.json. The keys come from your environment.",
        result_bytes: None,
        media_bytes: None,
        render: |entry| entry.under_mcp_servers(from_environment),
    },
    Host {
        name: "vscode",
        advice: "Add this to .vscode/mcp.json. VS Code asks for secrets, and takes other keys from your environment.",
        result_bytes: None,
        media_bytes: None,
        render: |entry| entry.for_vs_code(),
    },
    Host {
        name: "codex",
        advice: "Add this to ~/.codex/config.toml. The keys come from your environment.",
        result_bytes: Some(HostLimit::CODEX.bytes),
        media_bytes: None,
        render: |entry| entry.for_codex(),
    },
];

pub(crate) fn command() -> Command {
    let names = HOSTS.iter().map(|host| match host.name {
        "vscode" => clap::builder::PossibleValue::new(host.name).alias("vs-code"),
        name => name.into(),
    });
    Command::new("host-config")
        .about("Print the snippet that installs this server in a host")
        .arg(
            Arg::new("host")
                .value_name("HOST")
                .required(true)
                .ignore_case(true)
                .value_parser(PossibleValuesParser::new(names)),
        )
}

pub(crate) fn run(
    matches: &ArgMatches,
    server: &str,
    keys: &[&ConfigKey],
    caps: Caps,
) -> Result<Verdict, CommandError> {
    let letters = |name: &str| name.replace('-', "").to_ascii_lowercase();
    let wanted = letters(text_option(matches, "host"));
    let host = HOSTS.iter().find(|host| letters(host.name) == wanted);
    let host = host.ok_or("no such host")?;
    let program = std::env::current_exe()?;
    let limits = [
        ("MCP_MAX_RESULT_BYTES", host.result_bytes, caps.bytes),
        ("MCP_MAX_MEDIA_BYTES", host.media_bytes, caps.media()),
    ];
    let lower =
        |(key, limit, cap): (_, Option<_>, _)| Some((key, limit.filter(|limit| *limit < cap)?));
    let entry = Installation {
        // Hosts put this name in front of each tool's, where only these characters may stand.
        name: server.replace(
            |sign: char| !sign.is_ascii_alphanumeric() && sign != '_',
            "-",
        ),
        program: (program.to_str()).ok_or("this program's path is not UTF-8, which JSON needs")?,
        keys,
        caps: limits.into_iter().filter_map(lower).collect(),
    };
    terminal::remark(host.advice);
    print((host.render)(&entry))?;
    Ok(Verdict::Passed)
}

fn from_environment(key: &ConfigKey) -> String {
    format!("${{env:{}}}", key.name)
}

struct Installation<'a> {
    name: String,
    program: &'a str,
    keys: &'a [&'a ConfigKey],
    /// The variables that lower a cap to what the host takes.
    caps: Vec<(&'static str, usize)>,
}

impl Installation<'_> {
    fn launch(&self, value: impl Fn(&ConfigKey) -> String) -> Value {
        let keys = self.keys.iter().map(|key| (key.name, value(key)));
        let caps = self.caps.iter().map(|(key, cap)| (*key, cap.to_string()));
        let env = keys
            .chain(caps)
            .map(|(key, value)| (key.into(), value.into()));
        let env: Map<_, _> = env.collect();
        json!({"type": "stdio", "command": self.program, "args": [], "env": env})
    }

    fn under_mcp_servers(&self, value: impl Fn(&ConfigKey) -> String) -> String {
        format!(
            "{:#}",
            json!({"mcpServers": {&self.name: self.launch(value)}})
        )
    }

    fn for_vs_code(&self) -> String {
        let id = |key: &ConfigKey| format!("{}-{}", self.name, key.name.to_lowercase());
        let prompt = |key: &&ConfigKey| json!({"type": "promptString", "id": id(key), "description": key.name, "password": true});
        let inputs: Value = self
            .keys
            .iter()
            .filter(|key| key.secret)
            .map(prompt)
            .collect();
        let launch = self.launch(|key| match key.secret {
            true => format!("${{input:{}}}", id(key)),
            false => from_environment(key),
        });
        format!(
            "{:#}",
            json!({"inputs": inputs, "servers": {&self.name: launch}})
        )
    }

    /// A JSON string, or a list of them, is TOML as well.
    fn for_codex(&self) -> String {
        let names: Value = self.keys.iter().map(|key| key.name).collect();
        let caps = self
            .caps
            .iter()
            .map(|(key, cap)| format!("{key} = \"{cap}\""));
        let caps = caps.collect::<Vec<_>>().join(", ");
        let env = (!caps.is_empty()).then(|| format!("\nenv = {{ {caps} }}"));
        format!(
            "[mcp_servers.{}]\ncommand = {}\nenv_vars = {names}{}",
            self.name,
            Value::from(self.program),
            env.unwrap_or_default()
        )
    }
}
