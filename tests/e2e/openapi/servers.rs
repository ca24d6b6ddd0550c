//! Which server is chosen. Those that are not on loopback are only ever seen by `check`.

use super::*;

const TOKEN: [(&str, &str); 1] = [("OPENAPI_TOKEN", "open-sesame-123456")];

fn served_by(servers: Value) -> Value {
    let mut whole = description(json!({"/notes": {"put": {"operationId": "put"}}}));
    whole["servers"] = servers;
    whole
}

fn listing(urls: &[&str]) -> Value {
    served_by(urls.iter().map(|url| json!({"url": url})).collect())
}

#[test]
fn an_absolute_https_server_is_preferred() {
    let variables = json!({"scheme": {"default": "http", "enum": ["http", "https"]}});
    for (description, expected) in [
        (
            listing(&[
                "/v1",
                "http://a.test/v1",
                "https://b.test/v2",
                "https://c.test",
            ]),
            "https://b.test/v2",
        ),
        (
            listing(&[
                "/v1",
                "wss://a.test",
                "https://{unknown}.test",
                "http://b.test/v2",
            ]),
            "http://b.test/v2",
        ),
        (listing(&["//a.test/v1"]), "https://a.test/v1"),
        (
            served_by(json!([{"url": "{scheme}://a.test/v1", "variables": variables}])),
            "https://a.test/v1",
        ),
    ] {
        let (_, printed) = check(&description, &[], &[]);
        assert_says(
            &printed,
            &format!("note: {expected} serves 1 of 1 operations"),
        );
    }
}

#[test]
fn a_credential_goes_over_plain_http_only_to_loopback_or_when_asked() {
    let plain = listing(&["http://a.test"]);
    for variables in [TOKEN, [("OPENAPI_HEADER_X_KEY", "open-sesame")]] {
        let (code, printed) = check(&plain, &variables, &[]);
        assert_says(
            &printed,
            "error: a credential would travel unencrypted to http://a.test/",
        );
        assert_says(&printed, "0 tools");
        assert_eq!(code, 1);
    }
    assert_eq!(check(&plain, &[], &[]).0, 0);
    assert_eq!(check(&plain, &TOKEN, &["--base-url", "http://a.test"]).0, 0);
    assert_eq!(check(&listing(&["http://localhost:9"]), &TOKEN, &[]).0, 0);

    let mut mixed = listing(&["https://a.test"]);
    mixed["paths"]["/old"] =
        json!({"servers": [{"url": "http://a.test"}], "put": {"operationId": "old"}});
    let (code, printed) = check(&mixed, &TOKEN, &[]);
    assert_says(
        &printed,
        "warning: old is skipped: a credential would travel unencrypted",
    );
    assert_says(&printed, "openapi: 1 tool,");
    assert_eq!(code, 0);
}

#[tokio::test]
async fn an_origin_keeps_the_base_path_and_a_path_replaces_it() {
    let api = Api::agreeable().await;
    let swagger = json!({"swagger": "2.0", "basePath": "/api/v1", "paths": listing(&[])["paths"]});
    for (description, ending, expected) in [
        (listing(&["https://a.test/api/v1/"]), "", "/api/v1/notes"),
        (listing(&["https://{tenant}.a.test/v1"]), "", "/v1/notes"),
        (listing(&["/v1"]), "?key=1", "/v1/notes?key=1"),
        (listing(&["./v1"]), "", "/v1/notes"),
        (listing(&["api/v1"]), "", "/api/v1/notes"),
        (listing(&["a.test/v1"]), "", "/v1/notes"),
        (listing(&["https://a.test"]), "", "/notes"),
        (listing(&[]), "", "/notes"),
        (swagger, "", "/api/v1/notes"),
        (listing(&["/v1"]), "/v2", "/v2/notes"),
        (listing(&["/v1"]), "/", "/notes"),
    ] {
        let server = import(&description).base_url(format!("{}{ending}", api.url));
        let client = Client::in_memory(server.into_server().unwrap())
            .connect()
            .await;
        client.call("put", json!({})).await.expect_success();
        assert_eq!(api.last().line, format!("PUT {expected}"), "{description}");
    }
    let unknown = import(&listing(&["https://a.test/{version}"])).base_url(&api.url);
    let error = unknown.into_server().unwrap_err().to_string();
    assert_says(&error, "give the base URL with its path");
}
