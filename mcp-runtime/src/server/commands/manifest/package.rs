//! The package that holds a server. Each kind has its own fields, and its own proof of ownership.

use clap::ArgMatches;
use serde_json::{Value, json};

use crate::{
    commands::{terminal::remark, text_option},
    server::Crate,
};

/// The server, as the registry will know it.
pub(super) struct Listing<'a> {
    pub namespace: &'a str,
    pub own_name: &'a str,
    pub version: &'a str,
    pub home: Option<Crate>,
}

impl Listing<'_> {
    /// Its type, identifier and version. The author is told what else the registry will look for.
    pub fn package(&self, matches: &ArgMatches) -> Result<Value, String> {
        let kind = text_option(matches, "registry").to_ascii_lowercase();
        let given = matches.get_one::<String>("package").map(String::as_str);
        let sha256 = matches.get_one::<String>("sha256").map(String::as_str);
        if given.is_some_and(|text| text.is_empty() || text.contains(char::is_whitespace)) {
            return Err("--package needs a name without spaces".to_owned());
        }
        if sha256.is_some() && kind != "mcpb" {
            return Err("--sha256 is only for --registry mcpb".to_owned());
        }
        let default = self.home.map_or(self.own_name, |home| home.name);
        let identifier = given.unwrap_or(default);
        let mut package = json!({"registryType": kind, "identifier": identifier});
        match (&*kind, self.home) {
            ("oci", _) => package["identifier"] = self.image(given, default)?.into(),
            ("mcpb", _) => package["fileSha256"] = bundle_hash(identifier, sha256)?.into(),
            // A server may report another version than its crate has.
            ("cargo", Some(home)) if home.name == identifier => {
                package["version"] = home.version.into()
            }
            _ => package["version"] = self.version.into(),
        }
        if given.is_none() && (kind == "oci" || self.home.is_none()) {
            let guess = &package["identifier"];
            remark(format_args!(
                "If the package is not {guess}, give --package."
            ));
        }
        remark(self.proof(&kind));
        Ok(package)
    }

    /// An image has its version in its tag, and the registry refuses a `version` beside it.
    fn image(&self, given: Option<&str>, default: &str) -> Result<String, String> {
        let image = given.map(str::to_owned).unwrap_or_else(|| {
            let (host, owner) = match self.namespace.strip_prefix("io.github.") {
                Some(owner) => ("ghcr.io", owner),
                None => (
                    "docker.io",
                    self.namespace.rsplit('.').next().unwrap_or_default(),
                ),
            };
            format!("{host}/{owner}/{default}").to_ascii_lowercase()
        });
        let last_part = image.rsplit('/').next().unwrap_or_default();
        let is_in_tag =
            |sign: char| sign.is_ascii_alphanumeric() || matches!(sign, '.' | '-' | '_');
        match (
            last_part.contains([':', '@']),
            self.version.chars().all(is_in_tag),
        ) {
            (true, _) => Ok(image),
            (false, true) => Ok(format!("{image}:{}", self.version)),
            (false, false) => Err(format!(
                "the version {} cannot be an image's tag; give --package {image}:TAG",
                self.version
            )),
        }
    }

    fn proof(&self, kind: &str) -> String {
        let name = format!("{}/{}", self.namespace, self.own_name);
        let (place, line) = match kind {
            "cargo" => (
                "the published crate's README, as visible text and not in a comment",
                format!("mcp-name: {name}"),
            ),
            "pypi" | "nuget" => (
                "the published package's README",
                format!("mcp-name: {name}"),
            ),
            "npm" => (
                "the published package.json",
                format!("\"mcpName\": \"{name}\""),
            ),
            "oci" => (
                "the image's Dockerfile",
                format!("LABEL io.modelcontextprotocol.server.name=\"{name}\""),
            ),
            "mcpb" => {
                return "The registry takes this file only from a GitHub or GitLab release."
                    .to_owned();
            }
            _ => {
                return format!(
                    "The official registry may not know {kind:?} packages; see --help."
                );
            }
        };
        format!("To prove that the package is yours, put this line in {place}:\n{line}")
    }
}

fn bundle_hash(url: &str, sha256: Option<&str>) -> Result<String, &'static str> {
    if !(url.starts_with("https://") && url.to_ascii_lowercase().contains("mcp")) {
        return Err("for mcpb, --package is the file's https URL, which must contain `mcp`");
    }
    let is_hash =
        |text: &&str| text.len() == 64 && text.chars().all(|digit| digit.is_ascii_hexdigit());
    let hash = sha256.filter(is_hash).map(str::to_ascii_lowercase);
    hash.ok_or("for mcpb, give the file's --sha256 as 64 hex digits")
}
