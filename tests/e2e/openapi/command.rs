//! `mcp-runtime openapi`, as a process.

use tempfile::TempDir;

use super::*;

fn notes() -> String {
    let mut whole = description(json!({
        "/notes/{id}": {"get": {"operationId": "notes/get"}, "delete": {"operationId": "notes/remove"}},
        "/users": {"get": {"operationId": "users/list"}},
    }));
    whole["servers"] = json!([{"url": "/v1"}]);
    whole.to_string()
}

#[tokio::test]
async fn it_serves_on_either_transport_with_the_variables_of_any_server() {
    let api = Api::agreeable().await;
    for command in [Client::stdio(COMMAND), Client::http(COMMAND)] {
        let words = [
            "openapi",
            "api.json",
            "--include",
            "notes/*",
            "--base-url",
            &api.url,
        ];
        let command = words
            .into_iter()
            .fold(command, Connect::arg)
            .file("api.json", notes());
        let command = command
            .env("OPENAPI_TOKEN", "open-sesame")
            .env("MCP_READ_ONLY", "true");
        let client = command.connect().await;
        assert_eq!(names(&client.tools().await), ["notes_get"]);
        assert_eq!(
            client
                .call("notes_get", json!({"id": "7"}))
                .await
                .structured()["ok"],
            true
        );
        assert_eq!(
            api.last().header("authorization"),
            Some("Bearer open-sesame")
        );
        client.stop().await.assert_no_leaks(&["open-sesame"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn it_lists_calls_and_explains_mistakes() {
    let (api, folder) = (Api::agreeable().await, TempDir::new().unwrap());
    std::fs::write(folder.path().join("api.json"), notes()).unwrap();
    let url = &api.url;
    for (line, expected_code, expected) in [
        (
            format!("api.json --base-url {url} call notes_get id=007"),
            0,
            "\"ok\"",
        ),
        (
            format!("api.json --exclude DELETE list --exclude users/* --base-url {url}"),
            0,
            "notes_get (read-only)\n  GET /notes/{id}",
        ),
        (
            format!("api.json --base-url {url} --include user/list"),
            2,
            "did you mean \"users/list\"?",
        ),
        (
            format!("api.json --base-url {url} --http"),
            1,
            "MCP_API_KEY",
        ),
        ("api.json".to_owned(), 2, "name one with `--base-url`"),
        (
            "api.json --base-url localhost:9".to_owned(),
            2,
            "base URL is not valid",
        ),
        ("gone.json".to_owned(), 2, "gone.json: "),
        (format!("{url}/api.json"), 2, "a URL is never fetched"),
    ] {
        let (code, printed) = run(folder.path(), &Vec::from_iter(line.split(' ')));
        assert!(
            code == expected_code && printed.contains(expected),
            "{line}: {code} {printed}"
        );
    }
    assert_eq!((api.count(), &*api.last().line), (1, "GET /v1/notes/007"));
}
