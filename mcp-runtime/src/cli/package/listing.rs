//! For the MCP registry: the server's own `server.json`, with the packages that were made.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    archive::File,
    release::{Release, Server},
    repository::Forge,
};
use crate::commands::terminal::remark;

pub(super) fn server_json(
    release: &Release,
    server: &Server,
    bundles: &[File<'_>],
) -> File<'static> {
    let version = &release.version;
    let installed = [
        ("npm", &release.name.npm, &version.semantic, "npx"),
        ("pypi", &release.name.plain, &version.python, "uvx"),
    ];
    let installed = installed.map(|(kind, name, version, runner)| {
        json!({
            "registryType": kind,
            "identifier": name,
            "version": version,
            "runtimeHint": runner,
            "transport": {"type": "stdio"},
            "environmentVariables": server.described.variables(),
        })
    });
    let mut packages = Vec::from(installed);
    let mut manifest = server.described.manifest.clone();
    manifest["name"] = json!(server.registry_name);

    let repository = release.repository.as_ref();
    match repository.and_then(|repository| Some((repository, repository.forge?))) {
        Some((repository, forge)) => {
            let source = match forge {
                Forge::GitHub => "github",
                Forge::GitLab => "gitlab",
            };
            manifest["repository"] = json!({"url": repository.url, "source": source});
            packages.extend(bundles.iter().map(|bundle| {
                let name = bundle.path.rsplit('/').next().unwrap_or_default();
                json!({
                    "registryType": "mcpb",
                    "identifier": repository.download_url(&release.tag(), name),
                    "version": version.semantic,
                    "fileSha256": hex::encode(Sha256::digest(&bundle.bytes)),
                    "transport": {"type": "stdio"},
                })
            }));
        }
        None => remark(
            "warning: server.json leaves out the bundles, because the registry takes one only from \
             a release on GitHub or GitLab; add `repository` to Cargo.toml, or give --repository",
        ),
    }
    manifest["packages"] = packages.into();
    match manifest["remotes"].get(0) {
        Some(remote) if remote.get("headers").is_none() => remark(
            "note: server.json asks for no key for the remote server; if that takes one, set \
             MCP_API_KEY to any value",
        ),
        None if std::env::var_os("MCP_PUBLIC_URL").is_some() => remark(
            "warning: server.json lists no remote server; the registry takes only an https URL \
             that is not on localhost",
        ),
        _ => {}
    }
    File::json("server.json", manifest)
}
