//! `read` and `prompt`, and being a caller on the command line.

use mcp_runtime::testing::Client;
use serde_json::{Value, json};

use super::{COMMAND, CONFORMANCE, Shell};

const GUARDED: &str = env!("CARGO_BIN_EXE_transport-fixture");

fn guarded() -> Shell {
    Shell::new().env("FIXTURE_SETUP", "guarded")
}

#[tokio::test]
async fn a_local_caller_may_do_what_it_may_over_http() {
    let server = Client::http(GUARDED).env("FIXTURE_SETUP", "guarded");
    let server = server.bearer(json!({"id": "first"})).connect().await;
    let shell = guarded();
    let mut verdicts = Vec::new();
    for (id, scope) in [("guest", "pay"), ("ada", "admin"), ("bob", "pay large")] {
        let token = json!({"id": id, "scope": scope});
        let client = Client::url(server.endpoint()).bearer(token).connect().await;
        let caller = ["--as", id, "--scope", scope];
        for (tool, key, value) in [
            ("scoped", "", Value::Null),
            ("pay", "amount", json!(500)),
            ("account", "owner_id", json!("ada")),
            ("internal", "amount", json!(1)),
        ] {
            let argument = (!key.is_empty()).then(|| format!("{key}:={value}"));
            let arguments = argument.as_ref().map_or(json!({}), |_| json!({key: value}));
            let failed = client.call(tool, arguments).await.is_error();
            let mut words = [&[GUARDED, "call", tool][..], &caller].concat();
            words.extend(argument.as_deref());
            shell.run(failed.into(), &words);
            verdicts.push(failed);
        }
        let listed = shell.run(0, &[&[GUARDED, "list", "--json"][..], &caller].concat());
        let names = |tools: &[Value]| Vec::from_iter(tools.iter().map(|tool| tool["name"].clone()));
        let local = names(listed.json()["tools"].as_array().unwrap());
        let mut remote = names(&client.tools().await);
        remote.sort_by_key(|name| local.iter().position(|known| known == name));
        assert_eq!(local, remote);
    }
    assert_eq!(verdicts.iter().filter(|failed| !**failed).count(), 3);
}

#[test]
fn the_caller_reaches_resources_prompts_and_the_audit_file() {
    let shell = guarded().env("MCP_AUDIT_PATH", "audit.jsonl");
    let read = [GUARDED, "read", "file://ada", "--tenant", "acme", "--as"];
    assert_eq!(
        shell.run(0, &[&read[..], &["ada"]].concat()).stdout,
        "ada\n"
    );
    let audit = std::fs::read_to_string(shell.folder.path().join("audit.jsonl")).unwrap();
    assert!(audit.contains(r#""caller":"ada","tenant":"acme","method":"resources/read""#));
    shell
        .run(1, &[&read[..], &["bob"]].concat())
        .says("It is not yours");
    let prompt = [GUARDED, "prompt", "letter", "owner_id=ada", "to=007"];
    let shown = shell.run(0, &[&prompt[..], &["--as", "ada"]].concat());
    assert_eq!(shown.stdout, "user:\nada to 007\n");
    shell.run(1, &prompt).says("It is not yours");
}

#[test]
fn a_local_caller_follows_its_own_task() {
    let words = [CONFORMANCE, "call", "failing_job", "--as", "ada"];
    Shell::new().run(1, &words).says("failed on purpose");
}

#[test]
fn a_refusal_names_the_option_that_is_lacking() {
    let whoami = [GUARDED, "call", "whoami", "--as", "ada"];
    guarded()
        .run(1, &[GUARDED, "call", "internal"])
        .says("try --as ID");
    guarded()
        .run(1, &[GUARDED, "call", "internal", "--as", "ada"])
        .says("check --tenant and --scope");
    let unscoped = guarded().run(1, &[GUARDED, "call", "scoped", "--as", "ada"]);
    unscoped.says("notes:write").says("--scope");
    guarded()
        .run(2, &[GUARDED, "list", "--tenant", "acme"])
        .says("--as");
    let shell = guarded().env("MCP_REQUIRED_SCOPES", "notes:read");
    shell.run(2, &whoami).says("Missing scopes: notes:read");
    let implied = shell.run(0, &[&whoami[..], &["--scope", "a, admin"]].concat());
    let scopes = json!(["a", "admin", "notes:write", "notes:read"]);
    assert_eq!(implied.json()["scopes"], scopes);
    let shell = guarded().env("MCP_OAUTH_TENANT_CLAIM", "org");
    shell.run(2, &whoami).says("add --tenant");
    shell.run(0, &[&whoami[..], &["--tenant", "acme"]].concat());
}

#[test]
fn read_and_prompt_are_alike_on_a_server_and_in_the_command() {
    let shell = Shell::new();
    for (code, words, expected) in [
        (
            0,
            "read test://static-text",
            "This is the content of the static",
        ),
        (0, "read test://template/7/data --json", r#""contents":[{"#),
        (
            0,
            "read test://static-binary --save out",
            "[resource image/png test://static-binary]",
        ),
        (1, "read test://nothing", "not found"),
        (
            0,
            "prompt test_prompt_with_arguments arg1=007 arg2=a=b",
            "a=b",
        ),
        (
            0,
            "prompt test_prompt_with_image",
            "user:\n[image image/png]\n\nuser:\n",
        ),
        (1, "prompt test_prompt_with_arguments", "arg1"),
        (2, "prompt test_simple_prompt loose", "key=value"),
    ] {
        let words: Vec<_> = words.split(' ').collect();
        let own = shell.run(code, &[&[CONFORMANCE], &words[..]].concat());
        let any = shell.run(
            code,
            &[&[COMMAND], &words[..], &["--", CONFORMANCE]].concat(),
        );
        assert_eq!(own.says(expected).stdout, any.says(expected).stdout);
    }
    let saved = std::fs::read(shell.folder.path().join("out/resource-2.png")).unwrap();
    assert!(saved.starts_with(b"\x89PNG"));
}
