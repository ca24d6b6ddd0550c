//! Change events, capabilities and cache hints.

use mcp_runtime::{ChangeEvent, Era, LocalBus, prelude::*, testing::Client};
use serde_json::json;

use super::ERAS;

#[mcp_server(name = "board")]
mod board {
    use super::*;

    /// Does nothing.
    #[mcp_tool(annotations(read_only))]
    async fn idle() {}

    /// A card.
    #[mcp_resource(uri = "cards://{id}")]
    async fn card(id: String) -> String {
        id
    }

    /// Greets.
    #[mcp_prompt]
    async fn greet() -> String {
        "Hello".to_owned()
    }
}

async fn subscribe(client: &Client, uri: &str) {
    if client.era() == Era::Modern {
        let filter = json!({"toolsListChanged": true, "promptsListChanged": true, "resourceSubscriptions": [uri]});
        client.listen(filter).await;
    } else {
        client
            .request("resources/subscribe", json!({"uri": uri}))
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn changes_reach_subscribers_in_both_eras() {
    for era in ERAS {
        let server = board::server();
        let handle = server.handle();
        let client = Client::in_memory(server).era(era).connect().await;
        subscribe(&client, "cards://mine").await;
        handle.disable("idle").unwrap();
        client
            .wait_for_notification("notifications/tools/list_changed")
            .await;
        handle.announce(ChangeEvent::Prompts);
        client
            .wait_for_notification("notifications/prompts/list_changed")
            .await;
        handle.announce(ChangeEvent::Resource("cards://other".to_owned()));
        handle.announce(ChangeEvent::Resource("cards://mine".to_owned()));
        let updated = client
            .wait_for_notification("notifications/resources/updated")
            .await;
        assert!(updated.to_string().contains("cards://mine"), "{updated}");
    }
}

#[tokio::test]
async fn servers_on_one_bus_hear_each_other() {
    let bus = LocalBus::default();
    let speaker = board::server().with_event_bus(bus.clone());
    let handle = speaker.handle();
    let _speaker = Client::in_memory(speaker).connect().await;
    let listener = Client::in_memory(board::server().with_event_bus(bus))
        .connect()
        .await;
    subscribe(&listener, "cards://1").await;
    handle.announce(ChangeEvent::Resource("cards://1".to_owned()));
    let updated = listener
        .wait_for_notification("notifications/resources/updated")
        .await;
    assert!(updated.to_string().contains("cards://1"), "{updated}");
}

#[tokio::test]
async fn only_real_capabilities_are_advertised() {
    let discover = async |server| {
        let client = Client::in_memory(server).connect().await;
        client.request("server/discover", json!({})).await.unwrap()["capabilities"].take()
    };
    assert_eq!(
        discover(board::server()).await,
        json!({"tools": {}, "prompts": {}, "resources": {}})
    );
    assert_eq!(
        discover(mcp_runtime::Server::new("empty", "1")).await,
        json!({})
    );
    let changing = board::server().with_event_bus(LocalBus::default());
    assert_eq!(
        discover(changing).await["resources"],
        json!({"listChanged": true, "subscribe": true})
    );
}

#[tokio::test]
async fn modern_lists_say_how_long_and_for_whom_they_hold() {
    for (server, ttl, scope) in [
        (board::server(), 300_000, "public"),
        (
            board::server().with_event_bus(LocalBus::default()),
            0,
            "public",
        ),
        (
            board::server().filter_tools_by_caller(|_, _| true),
            300_000,
            "private",
        ),
    ] {
        let client = Client::in_memory(server).connect().await;
        let list = client.request("tools/list", json!({})).await.unwrap();
        assert_eq!(
            (&list["ttlMs"], &list["cacheScope"]),
            (&json!(ttl), &json!(scope))
        );
    }
}

#[tokio::test]
async fn only_a_client_with_the_tasks_extension_may_listen_for_tasks() {
    let fixture = env!("CARGO_BIN_EXE_conformance-fixture");
    let filter = json!({"taskIds": ["one"], "toolsListChanged": true});
    for server in [Client::stdio(fixture), Client::http(fixture)] {
        let client = server.capabilities(json!({})).connect().await;
        let params = json!({"notifications": filter});
        let refusal = client
            .request("subscriptions/listen", params)
            .await
            .unwrap_err();
        assert_eq!(refusal.code(), Some(-32021), "{refusal}");
    }
    let client = Client::stdio(fixture).connect().await;
    let accepted = client.listen(filter).await;
    assert!(
        accepted.to_string().contains("toolsListChanged"),
        "{accepted}"
    );
}
