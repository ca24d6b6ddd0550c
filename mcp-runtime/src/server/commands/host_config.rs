//! `host-config`: the snippet that installs a server in a host. It never holds a key's value.

use clap::{Arg, ArgAction, ArgMatches, Command, builder::PossibleValuesParser};
use serde_json::{Map, Value, json};

use super::remote::Remote;
use crate::{
    catalog::caps::HostLimit,
    commands::{CommandError, Verdict, print, terminal::remark, text_option},
    config::ConfigKey,
    service::Instance,
};

struct Host {
    name: &'static str,
    /// Where the snippet goes.
    file: &'static str,
    format: Format,
    result_bytes: Option<usize>,
    media_bytes: Option<usize>,
}

/// How a host's file is written, and how it refers to a key's value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    /// JSON, where a variable of the user's environment stands between these two texts.
    Variables(&'static str, &'static str),
    /// JSON that can hold only the values themselves, and no URL.
    Blanks,
    VsCode,
    Codex,
}

const HOSTS: [Host; 6] = [
    Host {
        name: "claude-code",
        file: ".mcp.json in your project",
        format: Format::Variables("${", ":-}"),
        result_bytes: Some(HostLimit::CLAUDE_CODE.bytes),
        media_bytes: None,
    },
    Host {
        name: "claude-desktop",
        file: "claude_desktop_config.json",
        format: Format::Blanks,
        result_bytes: Some(HostLimit::CLAUDE_DESKTOP.bytes),
        // It refuses a result over 1 MB, and base64 adds a third.
        media_bytes: Some(700_000),
    },
    Host {
        name: "cursor",
        file: ".cursor/mcp.json",
        format: Format::Variables("${env:", "}"),
        result_bytes: None,
        media_bytes: None,
    },
    Host {
        name: "vscode",
        file: ".vscode/mcp.json",
        format: Format::VsCode,
        result_bytes: None,
        media_bytes: None,
    },
    Host {
        name: "codex",
        file: "~/.codex/config.toml",
        format: Format::Codex,
        result_bytes: Some(HostLimit::CODEX.bytes),
        media_bytes: None,
    },
    Host {
        name: "gemini-cli",
        file: "~/.gemini/settings.json",
        format: Format::Variables("${", ":-}"),
        result_bytes: Some(HostLimit::GEMINI_CLI.bytes),
        media_bytes: None,
    },
];

pub(super) fn command() -> Command {
    let names = HOSTS.iter().map(|host| match host.name {
        "vscode" => clap::builder::PossibleValue::new(host.name).alias("vs-code"),
        "gemini-cli" => clap::builder::PossibleValue::new(host.name).alias("gemini"),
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
        .arg(
            Arg::new("stdio")
                .long("stdio")
                .action(ArgAction::SetTrue)
                .help("Have the host start this binary, even if MCP_PUBLIC_URL is set"),
        )
}

pub(super) fn run(
    matches: &ArgMatches,
    server: &Instance,
    keys: &[&ConfigKey],
    remote: Option<&Remote>,
) -> Result<Verdict, CommandError> {
    let letters = |name: &str| name.replace('-', "").to_ascii_lowercase();
    let wanted = letters(text_option(matches, "host"));
    let host = HOSTS
        .iter()
        .find(|host| letters(host.name).starts_with(&wanted));
    let host = host.ok_or("no such host")?;
    let mut snippet = Snippet {
        host,
        // Hosts put this name in front of each tool's, where only these characters may stand.
        name: (server.identity.name).replace(
            |sign: char| !sign.is_ascii_alphanumeric() && sign != '_',
            "-",
        ),
        prompts: Vec::new(),
    };
    let text = match remote {
        Some(remote) => snippet.for_url(remote)?,
        None => snippet.for_stdio(server, keys)?,
    };
    print(text)?;
    Ok(Verdict::Passed)
}

struct Snippet {
    host: &'static Host,
    name: String,
    /// The secrets that VS Code is to ask for.
    prompts: Vec<Value>,
}

impl Snippet {
    fn for_stdio(
        &mut self,
        server: &Instance,
        keys: &[&ConfigKey],
    ) -> Result<String, CommandError> {
        let program = std::env::current_exe()?;
        let program = program
            .to_str()
            .ok_or("this program's path is not UTF-8, which JSON needs")?;
        let host = self.host;
        let source = match host.format {
            Format::Blanks => "Fill in the keys. Blank means unset.",
            Format::VsCode => {
                "VS Code asks for secrets, and takes other keys from your environment."
            }
            Format::Variables(..) | Format::Codex => "The keys come from your environment.",
        };
        remark(format_args!("Add this to {}. {source}", host.file));

        let mut env = Map::new();
        if host.format != Format::Codex {
            for key in keys {
                env.insert(
                    key.name.to_owned(),
                    self.value_of(key.name, key.secret).into(),
                );
            }
        }
        let caps = server.shared.settings.caps;
        for (key, limit, cap) in [
            ("MCP_MAX_RESULT_BYTES", host.result_bytes, caps.bytes),
            ("MCP_MAX_MEDIA_BYTES", host.media_bytes, caps.media()),
        ] {
            if let Some(limit) = limit.filter(|limit| *limit < cap) {
                env.insert(key.to_owned(), limit.to_string().into());
            }
        }
        Ok(self.render(match host.format {
            Format::Codex => {
                let names: Value = keys.iter().map(|key| key.name).collect();
                json!({"command": program, "env_vars": names, "env": env})
            }
            _ => json!({"type": "stdio", "command": program, "args": [], "env": env}),
        }))
    }

    fn for_url(&mut self, remote: &Remote) -> Result<String, CommandError> {
        let format = self.host.format;
        if format == Format::Blanks {
            remark(
                "Add this URL in Claude's settings, as a custom connector. Claude calls it from the internet.",
            );
            if remote.key_header.is_some() {
                remark(
                    "A connector signs in by OAuth, and may have no place for this server's key.",
                );
            }
            return Ok(remote.url.clone());
        }
        let mut entry = match format {
            Format::Codex => json!({"url": remote.url}),
            _ => json!({"type": "http", "url": remote.url}),
        };
        remark(format_args!("Add this to {}.", self.host.file));
        if let Some(header) = &remote.key_header {
            // Each server has a variable of its own, so that none is sent the key of another.
            let variable = format!("{}_MCP_KEY", self.name.replace('-', "_").to_uppercase());
            let variable = match variable.starts_with(|sign: char| sign.is_ascii_digit()) {
                true => format!("_{variable}"),
                false => variable,
            };
            if format != Format::VsCode {
                remark(format_args!(
                    "Set {variable} in your environment to the server's key."
                ));
            }
            match format {
                Format::Codex if header.is_bearer => {
                    entry["bearer_token_env_var"] = variable.into()
                }
                Format::Codex => entry["env_http_headers"] = json!({&header.name: variable}),
                _ => {
                    let value = header.value(&self.value_of(&variable, true));
                    entry["headers"] = json!({&header.name: value});
                }
            }
        }
        Ok(self.render(entry))
    }

    /// What stands in the file for a key's value.
    fn value_of(&mut self, key: &str, is_secret: bool) -> String {
        match self.host.format {
            Format::Variables(before, after) => format!("{before}{key}{after}"),
            Format::VsCode if is_secret => {
                let id = format!("{}-{}", self.name, key.to_lowercase());
                let prompt =
                    json!({"type": "promptString", "id": id, "description": key, "password": true});
                self.prompts.push(prompt);
                format!("${{input:{id}}}")
            }
            Format::VsCode => format!("${{env:{key}}}"),
            Format::Blanks | Format::Codex => String::new(),
        }
    }

    fn render(&self, entry: Value) -> String {
        let file = match self.host.format {
            Format::Codex => return format!("[mcp_servers.{}]{}", self.name, toml_lines(&entry)),
            Format::VsCode => json!({"inputs": self.prompts, "servers": {&self.name: entry}}),
            Format::Variables(..) | Format::Blanks => json!({"mcpServers": {&self.name: entry}}),
        };
        format!("{file:#}")
    }
}

/// A JSON string, or a list of them, is TOML as well.
fn toml_lines(entry: &Value) -> String {
    let pair = |(key, value): (&String, &Value)| {
        let is_bare = key
            .chars()
            .all(|sign| sign.is_ascii_alphanumeric() || "_-".contains(sign));
        match is_bare {
            true => format!("{key} = {value}"),
            false => format!("{} = {value}", Value::from(key.as_str())),
        }
    };
    let line = |(key, value): (&String, &Value)| match value.as_object() {
        Some(table) if table.is_empty() => String::new(),
        Some(table) => format!(
            "\n{key} = {{ {} }}",
            Vec::from_iter(table.iter().map(pair)).join(", ")
        ),
        None => format!("\n{}", pair((key, value))),
    };
    entry.as_object().into_iter().flatten().map(line).collect()
}
