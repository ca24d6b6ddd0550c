//! The policy, and the hook around handlers.

use serde_json::{Value, json};

use super::auth::holding;
use super::process::{Fixture, Process};
use super::wire::{Http, call, modern, request, text};

/// Ada's requests: in a session that its id carries, and in one that the server keeps.
async fn routes() -> Vec<(Process, Http)> {
    let mut routes = Vec::new();
    for keeps_sessions in ["false", "true"] {
        let (server, http) = Fixture::http()
            .setup("guarded")
            .env("MCP_HTTP_SESSIONS", keeps_sessions)
            .listening()
            .await;
        let ada = holding(&http, json!({"id": "ada", "scope": "pay"}));
        let ada = ada.in_session().await;
        routes.push((server, ada));
    }
    routes
}

async fn ask(http: &Http, method: &str, params: Value) -> Value {
    http.message(&request(1, method, params))
        .expect(200)
        .await
        .json()
}

async fn account(http: &Http, arguments: Value) -> String {
    text(&http.call("account", arguments).expect(200).await.json()).to_owned()
}

#[tokio::test]
async fn what_is_hidden_is_in_no_list_and_looks_like_what_does_not_exist() {
    for (_server, ada) in routes().await {
        for (method, shown) in [
            ("tools/list", "account"),
            ("prompts/list", "letter"),
            ("resources/list", "[]"),
            ("resources/templates/list", "file://"),
        ] {
            let listed = ask(&ada, method, json!({})).await["result"].to_string();
            assert!(
                listed.contains(shown) && !listed.contains("internal"),
                "{listed}"
            );
        }
        for (method, key, hidden) in [
            ("tools/call", "name", "internal"),
            ("prompts/get", "name", "internal_memo"),
            ("resources/read", "uri", "internal://plans"),
        ] {
            let absent = format!("{hidden}z");
            let of_hidden = ask(&ada, method, json!({key: hidden})).await.to_string();
            let of_absent = ask(&ada, method, json!({key: absent})).await.to_string();
            assert_eq!(of_hidden, of_absent.replace(&absent, hidden));
        }
    }
}

#[tokio::test]
async fn a_list_under_a_policy_is_not_for_a_shared_cache() {
    let mut server = Fixture::stdio().setup("guarded").spawn();
    server
        .send(&modern(request(1, "prompts/list", json!({}))))
        .await;
    assert_eq!(server.receive().await["result"]["cacheScope"], "private");
}

#[tokio::test]
async fn the_rule_sees_the_arguments_that_the_handler_gets() {
    for (_server, ada) in routes().await {
        assert_eq!(
            account(&ada, json!({"owner_id": "ada"})).await,
            "ada, stamped for account"
        );
        let denied = "account: access denied. It is not yours.";
        assert_eq!(account(&ada, json!({"owner_id": "bob"})).await, denied);
        assert_eq!(account(&ada, json!({"ownerId": "bob"})).await, denied);
        let repeated = call(1, "account", json!({"owner_id": "?"})).to_string();
        let repeated = ada.body(repeated.replace(r#""?""#, r#""ada","owner_id":"bob""#));
        assert_eq!(text(&repeated.expect(200).await.json()), denied);

        let letter = json!({"type": "ref/prompt", "name": "letter"});
        for (owner, is_served) in [("ada", true), ("bob", false)] {
            let filled = json!({"arguments": {"owner_id": owner}});
            for (method, params) in [
                ("resources/read", json!({"uri": format!("file://{owner}")})),
                (
                    "prompts/get",
                    json!({"name": "letter", "arguments": {"owner_id": owner, "to": "a"}}),
                ),
                (
                    "completion/complete",
                    json!({"ref": letter, "argument": {"name": "to", "value": ""}, "context": filled}),
                ),
            ] {
                let reply = ask(&ada, method, params).await;
                assert_eq!(reply["result"].is_object(), is_served, "{reply}");
                assert_eq!(reply.to_string().contains("It is not yours"), !is_served);
            }
        }
    }
}

#[tokio::test]
async fn scopes_that_the_rule_names_are_asked_for_with_the_tools_own() {
    for (server, ada) in routes().await {
        ada.call("pay", json!({"amount": 100}))
            .expect(200)
            .await
            .saying("paid");
        let refusal = ada.call("pay", json!({"amount": "101"})).expect(403).await;
        assert!(
            refusal
                .header("www-authenticate")
                .contains(r#"scope="pay large""#),
            "{refusal:?}"
        );
        let without = holding(&ada, json!({"id": "ada"})).call("pay", json!({"amount": 1}));
        assert!(
            without
                .expect(403)
                .await
                .header("www-authenticate")
                .contains(r#"scope="pay""#)
        );
        assert!(!server.stderr().contains("paid 101"));
    }
}

#[tokio::test]
async fn a_rule_that_fails_panics_or_hangs_denies() {
    let mut server = Fixture::stdio().setup("guarded").initialized().await;
    for (owner, logged) in [
        ("error", "hunter2 is down"),
        ("panic", "it panicked at"),
        ("hang", "did not answer in time"),
    ] {
        server
            .send(&call(1, "account", json!({"owner_id": owner})))
            .await;
        let reply = server.receive().await;
        assert_eq!(
            text(&reply),
            "account: access denied. The server could not check it; try again later."
        );
        server.says(logged).await;
    }
}

#[tokio::test]
async fn a_caller_hears_only_of_what_they_may_read_and_subscribe_to() {
    let mut routes = routes().await;
    let (_server, in_session) = routes.pop().unwrap();
    let refused = ask(
        &in_session,
        "resources/subscribe",
        json!({"uri": "file://bob"}),
    )
    .await;
    assert!(
        refused["error"]["message"]
            .as_str()
            .unwrap()
            .contains("It is not yours")
    );
    assert!(
        ask(
            &in_session,
            "resources/subscribe",
            json!({"uri": "file://ada"})
        )
        .await["result"]
            .is_object()
    );

    let ada = &routes[0].1;
    let uris = [
        "file://bob",
        "file://ada",
        "file://deaf",
        "internal://plans",
    ];
    let listen = modern(request(
        1,
        "subscriptions/listen",
        json!({"notifications": {"resourceSubscriptions": uris}}),
    ));
    let mut deaf = holding(ada, json!({"id": "deaf"}))
        .message(&listen)
        .open()
        .await;
    deaf.read_until(r#""notifications":{}"#).await;
    let mut stream = ada.message(&listen).open().await;
    stream
        .read_until(r#""resourceSubscriptions":["file://ada"]"#)
        .await;
    for file in ["bob", "ada"] {
        ada.call("touch", json!({"file": file})).expect(200).await;
    }
    stream.read_until("notifications/resources/updated").await;
    routes.clear();
    assert!(!stream.closed().await.contains("bob"));
}

#[tokio::test]
async fn a_hook_may_refuse_answer_change_and_read_and_is_held_to_every_check() {
    let mut server = Fixture::stdio().setup("guarded").initialized().await;
    for (owner, expected, is_error) in [
        ("hook refuses", "The hook refuses.", true),
        ("hook leaks", "[SECRET:GUARDED]", false),
        ("hook floods", "over the 262144 byte limit", true),
        ("hook panics", "the handler panicked", true),
        ("hook changes", "hook changed, stamped for account", false),
        (
            "hook breaks",
            "Input validation error: owner_id: must be a string",
            true,
        ),
        ("hook steals", "It is not yours.", true),
        ("hook reads", "HOOK READS, STAMPED FOR ACCOUNT", false),
    ] {
        server
            .send(&call(1, "account", json!({"owner_id": owner})))
            .await;
        let reply = server.receive().await;
        assert!(text(&reply).contains(expected), "{reply}");
        assert_eq!(reply["result"]["isError"], is_error, "{reply}");
    }
    server
        .send(&request(
            1,
            "resources/read",
            json!({"uri": "file://hook%20changes"}),
        ))
        .await;
    assert_eq!(
        server.receive().await["result"]["contents"][0]["text"],
        "hook changed"
    );
}
