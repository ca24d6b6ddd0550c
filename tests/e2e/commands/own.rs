//! What `.run()` gives every server.

use serde_json::{Value, json};

use super::{ECHO, Shell, TYPES};

const TOKEN: &str = "a-token-in-the-environment";

#[test]
fn list_shows_effects_and_arguments() {
    let ran = Shell::new().run(0, &[ECHO, "list"]);
    ran.says("note_delete (destructive)\n  Delete a note.\n    name: string")
        .says("prefix?: string");
}

#[test]
fn call_prints_the_result_and_exits_by_it() {
    let shell = Shell::new();
    assert_eq!(
        shell.run(0, &[ECHO, "call", "echo", "text=007"]).stdout,
        "echo: 007\n"
    );
    let data = shell
        .run(0, &[ECHO, "call", "echo_json", "text=a=b"])
        .json();
    assert_eq!(data, json!({"text": "a=b", "length": 3}));
    assert_eq!(
        shell.run(1, &[ECHO, "call", "boom", "--json"]).json()["isError"],
        true
    );
    shell
        .run(1, &[ECHO, "call", "echo"])
        .says("text: is required");
    shell
        .run(1, &[ECHO, "call", "ecko"])
        .says("not found")
        .says("echo");
    shell
        .run(2, &[ECHO, "call", "echo", "hello"])
        .says("key=value");

    shell
        .run(1, &[ECHO, "--http"])
        .says("HTTP needs authentication");
    shell.run(2, &[ECHO, "frobnicate"]).says("Usage");

    shell
        .run(1, &[ECHO, "call", "upstream_status"])
        .says("set ECHO_UPSTREAM_TOKEN");
    shell.write(".env", format!("ECHO_UPSTREAM_TOKEN={TOKEN}"));
    shell.run(0, &[ECHO, "call", "upstream_status"]);
}

#[test]
fn call_all_follows_cursors() {
    let ran = Shell::new().run(0, &[TYPES, "call", "numbers", "limit=2", "--all", "--json"]);
    let items =
        |line| serde_json::from_str::<Value>(line).unwrap()["structuredContent"]["items"].take();
    assert_eq!(
        ran.stdout.lines().map(items).collect::<Value>(),
        json!([[1, 2], [3, 4], [5]])
    );
}

#[test]
fn check_reports_configuration_and_fails_only_on_errors() {
    let report = Shell::new().run(0, &[ECHO, "check", "--json"]).json();
    let token = &report["configuration"][0];
    assert_eq!(
        (&token["status"], &token["degrades"]),
        (&json!("missing"), &json!(["upstream_status"]))
    );
    assert!(report["estimatedTokens"].as_u64() > Some(100));

    let shell = Shell::new().env("ECHO_UPSTREAM_TOKEN", TOKEN);
    assert_eq!(
        shell.run(0, &[ECHO, "check", "--json"]).json()["configuration"][0]["status"],
        "set"
    );
    let ran = shell.env("MCP_TRANSPORT", "http").run(1, &[ECHO, "check"]);
    assert!(
        !ran.says("error: ")
            .says("MCP_API_KEY")
            .stdout
            .contains(TOKEN)
    );
    Shell::new()
        .run(0, &[TYPES, "check"])
        .says("warning: tree: inputSchema")
        .says("0 errors");
}

#[test]
fn host_config_has_the_keys_and_no_value_and_only_lowers_the_cap() {
    let shell = Shell::new().env("ECHO_UPSTREAM_TOKEN", TOKEN);
    for (host, root, token, cap) in [
        (
            "claude-code",
            "mcpServers",
            "${ECHO_UPSTREAM_TOKEN:-}",
            json!("48000"),
        ),
        (
            "gemini",
            "mcpServers",
            "${ECHO_UPSTREAM_TOKEN:-}",
            json!("38000"),
        ),
        ("Claude-Desktop", "mcpServers", "", json!("150000")),
        (
            "cursor",
            "mcpServers",
            "${env:ECHO_UPSTREAM_TOKEN}",
            Value::Null,
        ),
        (
            "vscode",
            "servers",
            "${input:echo-fixture-echo_upstream_token}",
            Value::Null,
        ),
    ] {
        let entry = &shell.run(0, &[ECHO, "host-config", host]).json()[root]["echo-fixture"];
        assert_eq!(entry["command"], ECHO);
        assert_eq!(entry["env"]["ECHO_UPSTREAM_TOKEN"], token);
        assert_eq!(entry["env"]["MCP_MAX_RESULT_BYTES"], cap);
    }
    let codex = format!(
        "[mcp_servers.echo-fixture]\ncommand = {ECHO:?}\nenv_vars = [\"ECHO_UPSTREAM_TOKEN\",\"DATA_PATH\"]\n"
    );
    let lowered = codex.clone() + "env = { MCP_MAX_RESULT_BYTES = \"30000\" }\n";
    assert_eq!(
        shell.run(0, &[ECHO, "host-config", "codex"]).stdout,
        lowered
    );
    let shell = shell.env("MCP_MAX_RESULT_BYTES", "1000");
    assert_eq!(shell.run(0, &[ECHO, "host-config", "codex"]).stdout, codex);
    shell
        .run(2, &[ECHO, "host-config", "emacs"])
        .says("claude-code");
}

#[test]
fn the_manifest_marks_keys_and_audits_tools() {
    let shell = Shell::new();
    let words = [
        ECHO,
        "manifest",
        "--namespace",
        "io.github.acme",
        "--package",
        "echo",
    ];
    let manifest = shell.run(0, &words).json();
    assert_eq!(manifest["name"], "io.github.acme/echo-fixture");
    let package = &manifest["packages"][0];
    assert_eq!(package["identifier"], "echo");
    let token = &package["environmentVariables"][0];
    assert_eq!([&token["isSecret"], &token["isRequired"]], [true, false]);
    let audit = &manifest["_meta"]["io.modelcontextprotocol.registry/publisher-provided"];
    let expected = json!({"name": "upstream_status", "effect": "read-only", "scopes": [], "requires": ["ECHO_UPSTREAM_TOKEN"]});
    assert_eq!(audit["mcp-runtime"]["tools"][3], expected);
    shell.run(2, &[ECHO, "manifest", "--namespace", "a/b"]);
}

#[test]
fn the_manifest_has_the_fields_and_the_proof_of_each_kind_of_package() {
    let shell = Shell::new();
    let manifest = |code, words: &[&str]| {
        let start = [ECHO, "manifest", "--namespace", "io.github.Acme"];
        shell.run(code, &[&start, words].concat())
    };
    let (name, version) = (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
    let cargo = manifest(0, &[]);
    let package = &cargo.json()["packages"][0];
    assert_eq!(
        [&package["identifier"], &package["version"]],
        [name, version]
    );
    assert!(
        cargo
            .stderr
            .ends_with("\nmcp-name: io.github.Acme/echo-fixture\n")
    );
    manifest(0, &["--registry", "npm"]).says(r#""mcpName": "io.github.Acme/echo-fixture""#);

    for (words, image) in [
        (&[][..], format!("ghcr.io/acme/{name}:{version}")),
        (
            &["--package", "docker.io/a/b"],
            format!("docker.io/a/b:{version}"),
        ),
        (
            &["--package", "docker.io/a/b:7"],
            "docker.io/a/b:7".to_owned(),
        ),
    ] {
        let oci = manifest(0, &[&["--registry", "OCI"], words].concat());
        let package = &oci.says("LABEL io.modelcontextprotocol").json()["packages"][0];
        assert_eq!(
            [&package["registryType"], &package["identifier"]],
            ["oci", &image]
        );
        assert_eq!(package.get("version"), None);
    }

    let (url, hash) = (
        "https://github.com/a/b/releases/download/v1/b.mcpb",
        "a".repeat(64),
    );
    manifest(2, &["--registry", "mcpb", "--package", url]).says("--sha256");
    let bundle = manifest(
        0,
        &["--registry", "mcpb", "--package", url, "--sha256", &hash],
    );
    assert_eq!(bundle.json()["packages"][0]["fileSha256"], hash);
    manifest(2, &["--package", "two words"]);
}
