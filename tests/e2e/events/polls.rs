//! Listing and polling, with the rules that every way of delivery shares.

use std::time::{Duration, SystemTime};

use mcp_runtime::{Era, prelude::*, testing::Client};
use serde_json::{Value, json};

use super::{
    FORBIDDEN, INTERNAL, INVALID_PARAMS, NOT_FOUND,
    shop::{Behaviour, SECRET, Shop, Verdict, north},
};

async fn poll(client: &Client, more: Value) -> Value {
    client.request("events/poll", north(more)).await.unwrap()
}

async fn now(client: &Client) -> Value {
    poll(client, json!({})).await["cursor"].take()
}

async fn refusal(client: &Client, params: Value) -> (i64, String) {
    let error = client.request("events/poll", params).await.unwrap_err();
    (error.code().unwrap(), error.message().to_owned())
}

/// Polls to the end. A gap is a 0 among the ids.
async fn drain(client: &Client, mut more: Value) -> Vec<u64> {
    let mut ids = Vec::new();
    loop {
        let result = poll(client, more.clone()).await;
        ids.extend((result["truncated"] == true).then_some(0));
        let events = result["events"].as_array().unwrap();
        ids.extend(
            events
                .iter()
                .map(|event| event["data"]["id"].as_u64().unwrap()),
        );
        more["cursor"] = result["cursor"].clone();
        if result["hasMore"] == false {
            return ids;
        }
    }
}

#[tokio::test]
async fn the_list_has_the_schemas_of_the_types_and_only_the_modern_era_has_it() {
    let shop = Shop::default();
    let client = shop.client(&[]).await;
    let capabilities = &client.server_info()["capabilities"];
    assert_eq!(
        capabilities["extensions"]["io.modelcontextprotocol/events"],
        json!({})
    );
    assert_eq!(capabilities["events"], json!({}));
    let listed = client.request("events/list", json!({})).await.unwrap();
    let event = &listed["events"][0];
    assert_eq!(event["name"], "order.placed");
    assert_eq!(event["description"], "An order was placed.");
    assert_eq!(event["delivery"], json!(["push", "poll"]));
    assert_eq!(
        event["inputSchema"]["properties"],
        json!({"shop": {"type": "string"}})
    );
    assert_eq!(event["payloadSchema"]["required"], json!(["id", "note"]));

    let legacy = Client::in_memory(shop.server())
        .era(Era::Legacy)
        .connect()
        .await;
    let plain = Client::in_memory(Server::new("plain", "1")).connect().await;
    for client in [legacy, plain] {
        assert!(client.server_info()["capabilities"]["events"].is_null());
        let refused = client.request("events/list", json!({})).await.unwrap_err();
        assert_eq!(refused.code(), Some(-32601));
    }
}

#[tokio::test]
async fn a_poll_starts_from_now_and_gives_each_event_once_whatever_its_limits() {
    let shop = Shop::default();
    let client = shop
        .client(&[
            ("MCP_MAX_RESULT_ITEMS", "4"),
            ("MCP_MAX_RESULT_BYTES", "1500"),
        ])
        .await;
    shop.place("north", "before");
    let cursor = now(&client).await;
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000);
    for length in 0..20 {
        shop.place_at(
            ["north", "south"][length % 2],
            &"x".repeat(length * 40),
            time,
        );
    }
    let first = poll(&client, json!({"cursor": cursor, "maxEvents": 1})).await;
    let expected = json!({"eventId": "2", "name": "order.placed", "timestamp": "2027-01-15T08:00:00.000Z", "data": {"id": 2, "note": ""}});
    assert_eq!(first["events"], json!([expected]));
    for max_events in [1, 3, 4, 1000] {
        let ids = drain(&client, json!({"cursor": cursor, "maxEvents": max_events})).await;
        assert_eq!(ids, Vec::from_iter((2..=20).step_by(2)));
    }
    let results = client.received();
    let polls = results
        .iter()
        .filter(|message| message["result"]["events"].is_array());
    assert!(
        polls
            .map(|message| message["result"].to_string().len())
            .max()
            <= Some(1500)
    );
}

#[tokio::test]
async fn whatever_is_skipped_is_a_gap_in_its_place() {
    let shop = Shop::default();
    let client = shop.client(&[]).await;
    let cursor = now(&client).await;
    shop.place_at(
        "north",
        "old",
        SystemTime::now() - Duration::from_secs(7200),
    );
    for length in [1, 300_000, 2_000_000, 1] {
        shop.place("north", &"x".repeat(length));
    }
    assert_eq!(
        drain(&client, json!({"cursor": cursor})).await,
        [1, 2, 0, 5]
    );
    let recent = json!({"cursor": cursor, "maxAgeMs": 3_600_000});
    assert_eq!(drain(&client, recent).await, [0, 2, 0, 5]);
    shop.facts().forgotten = 4;
    assert_eq!(drain(&client, json!({"cursor": cursor})).await, [0, 5]);
}

#[tokio::test]
async fn a_quiet_subscriber_moves_on_with_what_the_function_has_read() {
    let shop = Shop::default();
    let client = shop.client(&[]).await;
    let cursor = now(&client).await;
    shop.place("south", "");
    let cursor = poll(&client, json!({"cursor": cursor})).await["cursor"].take();
    shop.facts().forgotten = 1;
    shop.place("north", "");
    assert_eq!(drain(&client, json!({"cursor": cursor})).await, [2]);
}

#[tokio::test]
async fn a_function_that_filters_is_read_to_its_end_without_a_pause() {
    let shop = Shop::default();
    let client = shop.client(&[("MCP_MAX_RESULT_ITEMS", "3")]).await;
    shop.facts().behaviour = Behaviour::FiltersLate;
    let cursor = now(&client).await;
    let mut stream = client
        .subscribe("order.placed", json!({"shop": "north"}))
        .await;
    for _ in 0..30 {
        shop.place("south", "");
    }
    shop.place("north", "");
    assert_eq!(drain(&client, json!({"cursor": cursor})).await, [31]);
    assert_eq!(stream.next::<Value>().await["id"], 31);
}

#[tokio::test]
async fn a_function_that_has_read_to_before_its_cursor_is_at_fault() {
    let shop = Shop::default();
    let client = shop.client(&[]).await;
    shop.place("north", "");
    let cursor = now(&client).await;
    shop.facts().orders.clear();
    let (code, message) = refusal(&client, north(json!({"cursor": cursor}))).await;
    assert!(
        code == INTERNAL && message.contains("before its cursor"),
        "{message}"
    );
}

#[tokio::test]
async fn a_start_can_be_followed_by_what_was_read() {
    #[mcp_server]
    mod skipping {
        use super::*;

        /// An order was placed.
        #[mcp_event(name = "order.placed")]
        async fn placed(shop: String, cursor: Option<u64>, _limit: u32) -> Events<Value, u64> {
            match cursor {
                None => Events::starting_at(1).read_up_to(5, false),
                Some(last) => Events::new([json!({"shop": shop})], |_| last + 1),
            }
        }
    }
    let client = Client::in_memory(skipping::server()).connect().await;
    let result = poll(&client, json!({"cursor": now(&client).await})).await;
    assert_eq!(result["events"][0]["eventId"], "6");
}

#[tokio::test]
async fn a_cursor_outlives_a_restart_and_a_key_that_is_gone_makes_a_gap() {
    let shop = Shop::default();
    let [old, new] = ["o", "n"].map(|letter| letter.repeat(32));
    let cursor = now(&shop.client(&[("MCP_STATE_KEY", &old)]).await).await;
    shop.place("north", "");
    let rotated = shop
        .client(&[("MCP_STATE_KEY", &new), ("MCP_STATE_KEY_PREVIOUS", &old)])
        .await;
    assert_eq!(drain(&rotated, json!({"cursor": cursor})).await, [1]);
    let changed = shop.client(&[("MCP_STATE_KEY", &new)]).await;
    assert_eq!(drain(&changed, json!({"cursor": cursor})).await, [0]);

    let (code, message) = refusal(
        &rotated,
        north(json!({"cursor": cursor, "arguments": {"shop": "south"}})),
    )
    .await;
    assert!(
        code == INVALID_PARAMS && message.contains("other arguments"),
        "{message}"
    );
}

#[tokio::test]
async fn a_position_of_an_earlier_type_makes_a_gap() {
    #[mcp_server]
    mod earlier {
        use super::*;

        /// An order was placed.
        #[mcp_event(name = "order.placed")]
        async fn placed(shop: String, _cursor: Option<String>, _limit: u32) -> Events<Value> {
            Events::starting_at(shop)
        }
    }
    let cursor = now(&Client::in_memory(earlier::server()).connect().await).await;
    let client = Shop::default().client(&[]).await;
    assert_eq!(drain(&client, json!({"cursor": cursor})).await, [0]);
}

#[tokio::test]
async fn a_function_at_fault_is_an_error_and_loses_nothing() {
    let shop = Shop::default();
    let client = shop.client(&[]).await;
    shop.place("north", "");
    let cursor = now(&client).await;
    shop.place("north", "");
    shop.place("north", "");
    for (behaviour, cursor, expected) in [
        (Behaviour::Fails, &cursor, "no database at ["),
        (Behaviour::Panics, &cursor, "panicked"),
        (
            Behaviour::RepeatsCursor,
            &cursor,
            "the event at its cursor again",
        ),
        (
            Behaviour::SharesPositions,
            &cursor,
            "two events have one position",
        ),
        (Behaviour::GoesBackwards, &cursor, "oldest first"),
        (
            Behaviour::IgnoresMissingCursor,
            &Value::Null,
            "`Events::starting_at`",
        ),
    ] {
        shop.facts().behaviour = behaviour;
        let (code, message) = refusal(&client, north(json!({"cursor": cursor}))).await;
        assert!(
            code == INTERNAL && message.contains(expected),
            "{code}: {message}"
        );
    }
    shop.facts().behaviour = Behaviour::Right;
    assert_eq!(drain(&client, json!({"cursor": cursor})).await, [2, 3]);
}

#[tokio::test]
async fn arguments_are_checked_and_repaired_and_payloads_are_masked() {
    let shop = Shop::default();
    let client = shop.client(&[]).await;
    let cursor = now(&client).await;
    shop.place("north", SECRET);
    let result = poll(
        &client,
        json!({"cursor": cursor, "arguments": {"Shop": "north"}}),
    )
    .await;
    let note = result["events"][0]["data"]["note"].as_str().unwrap();
    assert!(note.contains("SECRET"), "{note}");
    for (more, code, expected) in [
        (json!({"arguments": {}}), INVALID_PARAMS, "shop"),
        (
            json!({"arguments": {"shop": "north", "limit": 5}}),
            INVALID_PARAMS,
            "limit",
        ),
        (json!({"maxEvents": 0}), INVALID_PARAMS, "`maxEvents`"),
        (json!({"maxAgeMs": "1"}), INVALID_PARAMS, "`maxAgeMs`"),
        (json!({"cursor": 7}), INVALID_PARAMS, "`cursor`"),
        (json!({"name": "order.plced"}), NOT_FOUND, "not found"),
    ] {
        let refused = refusal(&client, north(more)).await;
        assert!(
            refused.0 == code && refused.1.contains(expected),
            "{refused:?}"
        );
    }
}

#[tokio::test]
async fn requires_rates_toolsets_the_policy_and_records_apply() {
    let shop = Shop::default();
    let client = shop.client(&[("SHOP_TOKEN", "")]).await;
    let (_, message) = refusal(&client, json!({"name": "supplier_called"})).await;
    assert_eq!(message, "shop is not configured: set SHOP_TOKEN");

    let mut books = json!({"name": "books_closed"});
    books["cursor"] = client.request("events/poll", books.clone()).await.unwrap()["cursor"].take();
    let event = client.request("events/poll", books.clone()).await.unwrap()["events"][0].take();
    assert_eq!(
        (&event["eventId"], &event["data"]),
        (&json!("year-2026"), &json!({"result": 2026}))
    );
    assert!(refusal(&client, books).await.1.contains("Rate limit"));

    for (verdict, code) in [(Verdict::No, FORBIDDEN), (Verdict::None, INTERNAL)] {
        shop.facts().policy = verdict;
        assert_eq!(refusal(&client, north(json!({}))).await.0, code);
        let listed = client.request("events/list", json!({})).await.unwrap();
        assert_eq!(listed["events"], json!([]));
    }
    let records = shop.facts().records.clone();
    for record in [
        "books_closed ok",
        "books_closed rate_limited",
        "order.placed denied",
    ] {
        assert!(
            records.contains(&format!("events/poll {record}")),
            "{records:?}"
        );
    }

    let client = Shop::default()
        .client(&[("MCP_TOOLSETS", "supplies")])
        .await;
    assert_eq!(
        refusal(&client, json!({"name": "books_closed"})).await.0,
        NOT_FOUND
    );
}

#[tokio::test]
async fn scopes_apply_and_can_hide_an_event() {
    let shop = Shop::default();
    let books = json!({"name": "books_closed"});
    let served = shop.serve(shop.server()).await;
    let refused = served
        .client("ada")
        .await
        .request("events/poll", books.clone())
        .await
        .unwrap_err();
    assert!(refused.to_string().contains("books:read"), "{refused}");
    let allowed = served.client("ada+books:read").await;
    allowed.request("events/poll", books.clone()).await.unwrap();

    let hiding = shop
        .serve(shop.server().hide_tools_without_scopes(true))
        .await;
    assert_eq!(
        refusal(&hiding.client("ada").await, books).await.0,
        NOT_FOUND
    );
}
