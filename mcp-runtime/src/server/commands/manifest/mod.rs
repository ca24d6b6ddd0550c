//! `manifest`: the MCP registry's `server.json`, with what a reviewer needs to audit the server.

mod audit;
mod package;

use std::{any::TypeId, path::PathBuf};

use clap::{Arg, ArgMatches, Command};
use serde_json::{Value, json};

use super::remote::Remote;
use crate::{
    catalog::identity::Identity,
    commands::{CommandError, Verdict, print, terminal, text_option},
    config::ConfigKey,
    server::Crate,
    service::Instance,
};

const SCHEMA: &str = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json";
/// The registry keeps this key of `_meta`, and drops any other.
const PUBLISHER_META: &str = "io.modelcontextprotocol.registry/publisher-provided";
pub(crate) const PLACEHOLDER_NAMESPACE: &str = "com.example";
const MAX_NAME_BYTES: usize = 200;
const MAX_FIELD_BYTES: usize = 255;
const MAX_DESCRIPTION_CHARS: usize = 100;

pub(crate) fn command() -> Command {
    let option = |name: &'static str, help| Arg::new(name).long(name).help(help);
    Command::new("manifest")
        .about("Print the MCP registry's server.json")
        .args([
            option("namespace", "Yours in the registry, such as io.github.NAME")
                .value_parser(namespace)
                .default_value(PLACEHOLDER_NAMESPACE),
            option(
                "package",
                "The package, image or URL that holds this server [default: its crate]",
            ),
            option(
                "registry",
                "The kind of package: cargo, oci, npm, pypi, nuget or mcpb; none for a server that is only remote",
            )
            .default_value("cargo"),
            option("sha256", "The SHA-256 of an mcpb file, in hex"),
        ])
}

fn is_namespace_character(sign: char) -> bool {
    sign.is_ascii_alphanumeric() || matches!(sign, '.' | '-')
}

/// Each half of a name starts and ends with a letter or a digit.
fn trimmed(half: &str) -> &str {
    half.trim_matches(|sign: char| !sign.is_ascii_alphanumeric())
}

pub(crate) fn namespace(text: &str) -> Result<String, &'static str> {
    (text.len() > 1 && trimmed(text) == text && text.chars().all(is_namespace_character))
        .then(|| text.to_owned())
        .ok_or("use two or more letters and digits, with `.` and `-` only between them")
}

pub(super) fn run(
    matches: &ArgMatches,
    server: &Instance,
    keys: &[&ConfigKey],
    home: Option<Crate>,
    remote: Option<&Remote>,
) -> Result<Verdict, CommandError> {
    let identity = &server.identity;
    let namespace = text_option(matches, "namespace");
    let own_name = own_name(&identity.name)?;
    let name = full_name(namespace, &own_name)?;
    check_version(&identity.version)?;
    if namespace == PLACEHOLDER_NAMESPACE {
        terminal::remark("Before you publish this, give your own --namespace.");
    }
    let listing = package::Listing {
        namespace,
        own_name: &own_name,
        version: &identity.version,
        home,
    };
    let instructions = identity.instructions.as_deref();
    let instructions = instructions.filter(|text| !text.trim().is_empty());
    let mut manifest = json!({
        "$schema": SCHEMA,
        "name": name,
        "description": summary(instructions.unwrap_or(&identity.name)),
        "version": identity.version,
    });
    if let Some(remote) = remote.and_then(remote_entry) {
        manifest["remotes"] = json!([remote]);
    }
    if !text_option(matches, "registry").eq_ignore_ascii_case("none") {
        let mut package = listing.package(matches)?;
        package["transport"] = json!({"type": "stdio"});
        package["environmentVariables"] = keys.iter().copied().map(variable).collect();
        manifest["packages"] = json!([package]);
    } else if manifest.get("remotes").is_none() {
        return Err(
            "with --registry none, set MCP_PUBLIC_URL to the server's public https URL".into(),
        );
    }
    manifest["_meta"] = json!({PUBLISHER_META: audit::of(server)});
    decorate(&mut manifest, identity);
    print(format_args!("{manifest:#}"))?;
    Ok(Verdict::Passed)
}

pub(crate) fn full_name(namespace: &str, own_name: &str) -> Result<String, String> {
    Some(format!("{namespace}/{own_name}"))
        .filter(|name| name.len() <= MAX_NAME_BYTES)
        .ok_or_else(|| format!("the registry takes a name of at most {MAX_NAME_BYTES} characters"))
}

fn remote_entry(remote: &Remote) -> Option<Value> {
    if !remote.is_public {
        terminal::remark(
            "There is no `remotes` entry, because the registry takes only an https URL that is not on localhost.",
        );
        return None;
    }
    let mut entry = json!({"type": "streamable-http", "url": remote.url});
    if let Some(header) = &remote.key_header {
        let key = json!({"description": "The server's key.", "isRequired": true, "isSecret": true});
        entry["headers"] = json!([{
            "name": header.name,
            "value": header.value("{key}"),
            "isRequired": true,
            "isSecret": true,
            "variables": {"key": key},
        }]);
    }
    Some(entry)
}

/// The registry takes only short `https` addresses, so any other is left out.
fn decorate(manifest: &mut Value, identity: &Identity) {
    let is_taken = |url: &&String| url.starts_with("https://") && url.len() <= MAX_FIELD_BYTES;
    if let Some(title) = identity
        .title
        .as_ref()
        .filter(|title| !title.trim().is_empty())
    {
        manifest["title"] = summary(title).into();
    }
    if let Some(website) = identity.website.as_ref().filter(is_taken) {
        manifest["websiteUrl"] = json!(website);
    }
    let icons = identity.icons.iter().filter(is_taken);
    let icons: Vec<_> = icons.map(|src| json!({"src": src})).collect();
    if !icons.is_empty() {
        manifest["icons"] = icons.into();
    }
}

fn own_name(server: &str) -> Result<String, String> {
    let name = server.replace(|sign| !is_namespace_character(sign) && sign != '_', "-");
    match trimmed(&name) {
        name if name.len() > 1 => Ok(name.to_owned()),
        _ => Err(format!(
            "the registry needs two ASCII letters or digits in a name; rename the server {server:?}"
        )),
    }
}

fn check_version(version: &str) -> Result<(), String> {
    let numbers = version.split(['-', '+']).next().unwrap_or_default();
    let is_range = version.starts_with(['^', '~', '<', '>', '='])
        || ["||", " - "]
            .iter()
            .any(|operator| version.contains(operator))
        || numbers
            .split('.')
            .any(|part| matches!(part, "x" | "X" | "*"));
    if is_range || matches!(version, "" | "latest") || version.len() > MAX_FIELD_BYTES {
        return Err(format!(
            "the registry needs one exact version, and the server's is {version:?}"
        ));
    }
    Ok(())
}

fn variable(key: &ConfigKey) -> Value {
    let mut variable =
        json!({"name": key.name, "isRequired": key.required, "isSecret": key.secret});
    if !key.description.is_empty() {
        variable["description"] = key.description.into();
    }
    if let Some(default) = key.default {
        variable["default"] = default.into();
    }
    if let Some(format) = key.parsed_as.and_then(format_of) {
        variable["format"] = format.into();
    }
    variable
}

/// `u64` and `i64` stay text, because a form that holds a number as a float would round an id.
fn format_of(parsed_as: TypeId) -> Option<&'static str> {
    const FORMATS: [(TypeId, &str); 9] = [
        (TypeId::of::<PathBuf>(), "filepath"),
        (TypeId::of::<bool>(), "boolean"),
        (TypeId::of::<u8>(), "number"),
        (TypeId::of::<u16>(), "number"),
        (TypeId::of::<u32>(), "number"),
        (TypeId::of::<usize>(), "number"),
        (TypeId::of::<i32>(), "number"),
        (TypeId::of::<f32>(), "number"),
        (TypeId::of::<f64>(), "number"),
    ];
    let found = FORMATS.iter().find(|(known, _)| *known == parsed_as);
    found.map(|(_, format)| *format)
}

fn summary(instructions: &str) -> String {
    let paragraph = instructions.trim().split("\n\n").next().unwrap_or_default();
    let text = paragraph.split_whitespace().collect::<Vec<_>>().join(" ");
    if text.chars().count() <= MAX_DESCRIPTION_CHARS {
        return text;
    }
    let start = text.chars().take(MAX_DESCRIPTION_CHARS - 1);
    start.chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Identity, check_version, decorate, namespace, own_name};

    #[test]
    fn only_https_addresses_are_published() {
        let identity = Identity {
            title: Some("Notes".into()),
            website: Some("http://example.com".into()),
            icons: vec![
                "data:image/png;base64,AA==".into(),
                "https://example.com/a.png".into(),
            ],
            ..Identity::default()
        };
        let mut manifest = json!({});
        decorate(&mut manifest, &identity);
        assert_eq!(
            manifest,
            json!({"title": "Notes", "icons": [{"src": "https://example.com/a.png"}]})
        );
    }

    #[test]
    fn names_and_versions_follow_the_registrys_rules() {
        assert_eq!(own_name("_My notes (β)").unwrap(), "My-notes");
        assert!(own_name("笔记").is_err());
        assert!(
            ["io.github.", "-a", "a"]
                .iter()
                .all(|name| namespace(name).is_err())
        );
        for version in ["", "latest", "^1.2", "1.x", "1 - 2", "1.2 || 1.3"] {
            assert!(check_version(version).is_err(), "{version}");
        }
        for version in ["1.0.0-rc.1+linux", "2025-06-18", "v1"] {
            assert_eq!(check_version(version), Ok(()));
        }
    }
}
