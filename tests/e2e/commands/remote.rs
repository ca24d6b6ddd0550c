//! `manifest` and `host-config` for a server that has a public URL.

use serde_json::{Value, json};

use super::{ECHO, Shell};

const URL: &str = "https://notes.example.com/mcp";
const KEY: &str = "a-key-that-no-snippet-may-hold";

fn public() -> Shell {
    Shell::new().env("MCP_PUBLIC_URL", URL)
}

#[test]
fn each_host_gets_the_url_and_a_reference_to_the_key() {
    let shell = public().env("MCP_API_KEY", KEY);
    for (host, root, reference) in [
        ("claude-code", "mcpServers", "${ECHO_FIXTURE_MCP_KEY:-}"),
        ("gemini-cli", "mcpServers", "${ECHO_FIXTURE_MCP_KEY:-}"),
        ("cursor", "mcpServers", "${env:ECHO_FIXTURE_MCP_KEY}"),
        (
            "vscode",
            "servers",
            "${input:echo-fixture-echo_fixture_mcp_key}",
        ),
    ] {
        let headers = json!({"Authorization": format!("Bearer {reference}")});
        assert_eq!(
            shell.run(0, &[ECHO, "host-config", host]).json()[root]["echo-fixture"],
            json!({"type": "http", "url": URL, "headers": headers})
        );
    }
    let codex = |shell: &Shell| shell.run(0, &[ECHO, "host-config", "codex"]).stdout;
    let start = format!("[mcp_servers.echo-fixture]\nurl = {URL:?}\n");
    assert_eq!(
        codex(&shell),
        start.clone() + "bearer_token_env_var = \"ECHO_FIXTURE_MCP_KEY\"\n"
    );
    let desktop = shell.run(0, &[ECHO, "host-config", "claude-desktop"]);
    assert_eq!(desktop.says("custom connector").stdout.trim(), URL);
    let local = shell
        .run(0, &[ECHO, "host-config", "cursor", "--stdio"])
        .json();
    assert_eq!(local["mcpServers"]["echo-fixture"]["command"], ECHO);

    let shell = shell.env("MCP_API_KEY_HEADER", "X-API-Key");
    let header = "env_http_headers = { x-api-key = \"ECHO_FIXTURE_MCP_KEY\" }\n";
    assert_eq!(codex(&shell), start.clone() + header);
    // A host that sends a header of its own would never sign in.
    assert_eq!(
        codex(&shell.env("MCP_OAUTH_ISSUER", "https://login.example.com")),
        start
    );
    public()
        .run(0, &[ECHO, "host-config", "codex"])
        .says("This sends no key");
}

#[test]
fn the_manifest_lists_a_public_url_and_no_other() {
    let manifest = public().env("MCP_API_KEY", KEY).run(0, &[ECHO, "manifest"]);
    assert!(!manifest.stdout.contains(KEY));
    let remote = &manifest.json()["remotes"][0];
    assert_eq!([&remote["type"], &remote["url"]], ["streamable-http", URL]);
    assert_eq!(remote["headers"][0]["value"], "Bearer {key}");
    assert_eq!(remote["headers"][0]["variables"]["key"]["isSecret"], true);
    assert_eq!(manifest.json()["packages"][0]["registryType"], "cargo");

    let from_file = public().env("MCP_API_KEY_FILE", "/run/secrets/key");
    assert_eq!(
        from_file.run(0, &[ECHO, "manifest"]).json()["remotes"][0],
        *remote
    );
    let origin = Shell::new().env("MCP_PUBLIC_URL", "https://notes.example.com");
    origin.run(0, &[ECHO, "manifest"]).says("has no path");

    let only_remote = [ECHO, "manifest", "--registry", "none"];
    assert_eq!(
        public().run(0, &only_remote).json()["packages"],
        Value::Null
    );
    Shell::new().run(2, &only_remote).says("MCP_PUBLIC_URL");
    for url in [
        "http://notes.example.com/mcp",
        "https://localhost/mcp",
        "https://[::1]/mcp",
    ] {
        let ran = Shell::new()
            .env("MCP_PUBLIC_URL", url)
            .run(0, &[ECHO, "manifest"]);
        assert_eq!(ran.says("no `remotes`").json()["remotes"], Value::Null);
    }
    let broken = Shell::new().env("MCP_PUBLIC_URL", "notes.example.com");
    broken
        .run(2, &[ECHO, "manifest"])
        .says("MCP_PUBLIC_URL is not valid");
}
