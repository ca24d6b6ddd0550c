//! What `list` and `check` say about views and skills.

use axum::{Json, Router, routing::post};
use serde_json::{Value, json};

use super::{
    COMMAND, CONFORMANCE, Shell,
    targets::{HttpTarget, as_json, refusal, reply},
};

const SKILL: &str = "skill://a/SKILL.md";
/// Of `abc`.
const DIGEST: &str = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

/// The errors and warnings about the views and skills of someone else's server. Each content of
/// `contents` with a `ui://` URI gets a tool.
async fn findings(code: i32, contents: Value, skills: Value) -> Vec<String> {
    let answer = async move |Json(request): Json<Value>| {
        let contents = contents.as_array().unwrap();
        let result = match request["method"].as_str().unwrap() {
            "server/discover" => json!({
                "supportedVersions": ["2026-07-28"],
                "capabilities": {"tools": {}, "resources": {}, "extensions": {"io.modelcontextprotocol/skills": {}}},
            }),
            "tools/list" => {
                let uris = contents.iter().map(|it| it["uri"].as_str().unwrap());
                let tools = uris.filter_map(|uri| {
                    Some(json!({
                        "name": uri.strip_prefix("ui://")?,
                        "description": "Shows a page.",
                        "inputSchema": {"type": "object"},
                        "_meta": {"ui": {"resourceUri": uri}},
                    }))
                });
                json!({"tools": tools.collect::<Value>()})
            }
            "skills/list" => json!({"skills": skills}),
            "resources/list" => json!({"resources": []}),
            _ => match (contents.iter()).find(|it| it["uri"] == request["params"]["uri"]) {
                Some(content) if content["gone"].is_null() => json!({"contents": [content]}),
                _ => return refusal(&request, json!({"code": -32602, "message": "Not here"})),
            },
        };
        as_json(reply(&request, result))
    };
    let url = HttpTarget::serve(Router::new().route("/mcp", post(answer))).await;
    let report = Shell::new().run(code, &[COMMAND, "check", "--json", "--url", &url]);
    let report = report.json();
    let lines = report["findings"].as_array().unwrap().iter().map(|it| {
        let words = ["rule", "severity", "path", "message"].map(|key| it[key].as_str().unwrap());
        words.join(" ")
    });
    let is_ours = |line: &String| line.starts_with("view-") || line.starts_with("skill-");
    lines.filter(is_ours).collect()
}

fn view(name: &str, html: &str, csp: Value) -> Value {
    let (uri, mime_type) = (format!("ui://{name}"), "text/html;profile=mcp-app");
    json!({"uri": uri, "mimeType": mime_type, "text": html, "_meta": {"ui": {"csp": csp}}})
}

#[track_caller]
fn assert_found(found: &[String], expected: &[&str]) {
    let fits = found
        .iter()
        .zip(expected)
        .all(|(it, part)| it.contains(part));
    assert!(fits && found.len() == expected.len(), "{found:#?}");
}

const PAGE: &str = r#"<!doctype html>
    <LINK REL=stylesheet HREF=https://styles.test/a.css>
    <style>@import "https://fonts.test/a.css"; p { background: url(data:image/png,x) }</style>
    <img alt="a > b" src='//a.tiles.test:443/0.png'>
    <iframe src="https://player.test/1"></iframe>
    <a href="https://link.test">Not loaded</a> <!-- <img src="https://comment.test/a.png"> -->
    <script>fetch(`https://api.test/${id}`); const ns = "http://www.w3.org/2000/svg";</script>"#;

#[tokio::test(flavor = "multi_thread")]
async fn check_reports_each_origin_that_a_page_does_not_declare() {
    let undeclared = json!([view(
        "a",
        PAGE,
        json!({"connectDomains": ["https://styles.test"]})
    )]);
    assert_found(
        &findings(1, undeclared, json!([])).await,
        &[
            "view-origin error ui://a the view reaches https://styles.test, ",
            "error ui://a the view reaches https://fonts.test, ",
            "error ui://a the view reaches https://a.tiles.test, ",
            "`csp.frameDomains`",
            "warning ui://a the view reaches https://api.test, ",
        ],
    );
    let csp = json!({
        "resourceDomains": ["https://styles.test/", "fonts.test", "https://*.tiles.test"],
        "frameDomains": ["https://player.test"],
        "connectDomains": ["https://api.test"],
    });
    let declared = json!([view("a", PAGE, csp)]);
    assert_found(&findings(0, declared, json!([])).await, &[]);
}

#[tokio::test(flavor = "multi_thread")]
async fn check_reports_a_view_that_would_stay_blank() {
    let views = json!([
        {"uri": "ui://gone", "gone": true},
        {"uri": "ui://plain", "mimeType": "text/html", "blob": "PHA+"},
        view("split", "<script src=\"app.js\"></script>", json!({})),
    ]);
    assert_found(
        &findings(1, views, json!([])).await,
        &["view-missing", "view-type", "the view loads \"app.js\""],
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn check_verifies_each_file_of_a_skill() {
    let uri = |file| format!("skill://a/{file}");
    let files = json!([
        {"uri": SKILL, "text": "abc"},
        {"uri": uri("blob"), "blob": "YWJj"},
        {"uri": uri("changed"), "text": "abd"},
        {"uri": uri("longer"), "text": "abc\r"},
    ]);
    let manifest = ["SKILL.md", "blob", "changed", "longer", "gone"]
        .map(|file| json!({"uri": uri(file), "digest": DIGEST, "size": 3}));
    let skills = json!([
        {"uri": SKILL, "resources": manifest},
        {"uri": "skill://b/SKILL.md", "resources": "dynamic"},
        {"uri": "skill://c/SKILL.md"},
    ]);
    assert_found(
        &findings(1, files, skills).await,
        &[
            "skill://a/changed the file's digest is sha256:",
            "skill://a/longer the file's size is 4 and the manifest says 3",
            "skill://a/gone the file cannot be read",
            "skill-manifest error skill://c/SKILL.md",
        ],
    );
}

#[test]
fn our_own_views_and_skills_are_listed_and_pass() {
    for era in ["modern", "legacy"] {
        let through = |word| [COMMAND, word, "--era", era, "--", CONFORMANCE];
        for words in [&through("list")[..], &[CONFORMANCE, "list"]] {
            (Shell::new().run(0, words))
                .says("Its view is ui://note/")
                .says("star (additive)")
                .says("A skill with a byte order mark and CRLF.")
                .says("    skill://saved-on-windows/references/price%20list.csv");
        }
        for words in [&through("check")[..], &[CONFORMANCE, "check"]] {
            // The conformance suite asks for some tools that fail other rules.
            let report = Shell::new().run(1, words).stdout;
            assert!(!report.contains("[view-") && !report.contains("[skill-"));
        }
    }
}

#[test]
fn list_asks_the_policy_about_resources_and_prompts() {
    let shell = Shell::new().env("FIXTURE_SETUP", "guarded");
    let listed = shell.run(0, &[env!("CARGO_BIN_EXE_transport-fixture"), "list"]);
    listed.says("file://{owner_id}").says("letter");
    assert!(!listed.stdout.contains("internal://plans"), "{listed:?}");
    assert!(!listed.stdout.contains("internal_memo"), "{listed:?}");
}
