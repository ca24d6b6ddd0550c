//! Streams, and the test kit's subscriptions.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, SystemTime},
};

use mcp_runtime::{
    prelude::*,
    testing::{Client, Subscription},
};
use rmcp::transport::{
    StreamableHttpService, streamable_http_server::session::local::LocalSessionManager,
};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::{
    FORBIDDEN, NOT_FOUND,
    shop::{Behaviour, Order, SECRET, Shop, Verdict, listen, north, until},
};

async fn subscribe(client: &Client) -> Subscription {
    client
        .subscribe("order.placed", json!({"shop": "north"}))
        .await
}

async fn expect(subscription: &mut Subscription, kind: &str) -> Value {
    let mut message = subscription.next_message().await;
    assert_eq!(
        message["method"],
        format!("notifications/events/{kind}"),
        "{message}"
    );
    message["params"].take()
}

#[tokio::test]
async fn news_wakes_a_stream_which_gives_every_event_in_order_and_tells_of_gaps() {
    let shop = Shop::default();
    let client = shop.client(&[("MCP_MAX_RESULT_ITEMS", "7")]).await;
    shop.place("north", "before");
    let mut orders = subscribe(&client).await;
    let mut others = client
        .subscribe("order.placed", json!({"shop": "south"}))
        .await;
    for _ in 0..50 {
        shop.place("north", "");
    }
    shop.place("north", &"x".repeat(300_000));
    shop.place("north", "");
    shop.place("south", "");
    for id in 2..=51 {
        assert_eq!(orders.next::<Order>().await.id, id);
    }
    assert_eq!(expect(&mut orders, "active").await["truncated"], true);
    let last = expect(&mut orders, "event").await;
    assert_eq!(last["data"]["id"], 53);
    assert_eq!(others.next::<Order>().await.id, 54);

    shop.place("north", "");
    let polled = client
        .request("events/poll", north(json!({"cursor": last["cursor"]})))
        .await;
    assert_eq!(polled.unwrap()["events"][0]["eventId"], "55");
    let record = "notifications/events/event order.placed ok".to_owned();
    assert!(shop.facts().records.contains(&record));
}

#[tokio::test]
async fn a_long_run_of_skipped_events_is_one_gap() {
    let shop = Shop::default();
    let limits = [
        ("MCP_MAX_RESULT_ITEMS", "2"),
        ("MCP_MAX_RESULT_BYTES", "1500"),
    ];
    let client = shop.client(&limits).await;
    let mut orders = subscribe(&client).await;
    for _ in 0..20 {
        shop.place("north", &"x".repeat(2000));
    }
    shop.place("north", "");
    assert_eq!(expect(&mut orders, "active").await["truncated"], true);
    assert_eq!(expect(&mut orders, "event").await["eventId"], "21");
}

struct Gate {
    runs: AtomicUsize,
    passes: Semaphore,
}

#[tokio::test]
async fn news_runs_the_function_for_only_so_many_subscribers_at_once() {
    #[mcp_server(state = Arc<Gate>)]
    mod gated {
        use super::*;

        /// The gate has opened.
        #[mcp_event]
        async fn opened(
            gate: State<Arc<Gate>>,
            cursor: Option<u32>,
            _limit: u32,
        ) -> Events<u32, u32> {
            let Some(last) = cursor else {
                return Events::starting_at(0);
            };
            gate.runs.fetch_add(1, SeqCst);
            let _pass = gate.passes.acquire().await;
            Events::new(last + 1..2, |number| *number)
        }
    }
    let gate = Arc::new(Gate {
        runs: AtomicUsize::new(0),
        passes: Semaphore::new(0),
    });
    let server = gated::server().with_state(Arc::clone(&gate));
    let handle = server.handle();
    let client = Client::in_memory(server).connect().await;
    let mut streams = Vec::new();
    for _ in 0..40 {
        streams.push(client.subscribe("opened", json!({})).await);
    }
    handle.notify("opened");
    until(async || (gate.runs.load(SeqCst) >= 32).then_some(())).await;
    tokio::time::sleep(Duration::from_millis(200)).await;
    assert_eq!(gate.runs.load(SeqCst), 32);
    gate.passes.add_permits(1);
    for stream in &mut streams {
        assert_eq!(expect(stream, "event").await["eventId"], "1");
    }
}

#[tokio::test]
async fn a_stream_reports_what_may_pass_and_then_goes_on() {
    let shop = Shop::default();
    let client = shop.client(&[("MCP_EVENT_POLL_MS", "20")]).await;
    let mut orders = subscribe(&client).await;
    shop.facts().behaviour = Behaviour::Fails;
    shop.place("north", "");
    let message = expect(&mut orders, "error").await["error"]["message"].to_string();
    assert!(
        message.contains("no database") && !message.contains(SECRET),
        "{message}"
    );
    shop.facts().policy = Verdict::None;
    while !expect(&mut orders, "error")
        .await
        .to_string()
        .contains("could not check")
    {}
    shop.facts().behaviour = Behaviour::Right;
    shop.facts().policy = Verdict::Yes;
    let mut message = orders.next_message().await;
    while message["method"] == "notifications/events/error" {
        message = orders.next_message().await;
    }
    assert_eq!(message["params"]["eventId"], "1", "{message}");
}

#[tokio::test]
async fn a_stream_ends_when_its_access_or_its_subject_is_gone() {
    type Loss = fn(&Shop);
    let losses: [(Loss, i64); 3] = [
        (|shop| shop.facts().policy = Verdict::No, FORBIDDEN),
        (|shop| shop.facts().verifier = Verdict::No, FORBIDDEN),
        (
            |shop| shop.facts().behaviour = Behaviour::LosesShop,
            NOT_FOUND,
        ),
    ];
    for (lose, code) in losses {
        let shop = Shop::default();
        let client = shop.serve(shop.server()).await.client("ada").await;
        let mut orders = subscribe(&client).await;
        lose(&shop);
        shop.place("north", "");
        assert_eq!(
            expect(&mut orders, "terminated").await["error"]["code"],
            code
        );
    }
}

#[tokio::test]
async fn a_quiet_stream_has_heartbeats_and_closes_when_the_server_stops() {
    let shop = Shop::default();
    let served = shop.serve(shop.server()).await;
    let client = served.client("ada").await;
    let stream = client.request("events/stream", north(json!({"heartbeatMs": 1})));
    let stop = async {
        let heartbeat = client
            .wait_for_notification("notifications/events/heartbeat")
            .await;
        let active = client
            .wait_for_notification("notifications/events/active")
            .await;
        assert_eq!(active["params"]["heartbeatMs"], 100);
        assert_eq!(heartbeat["params"]["cursor"], active["params"]["cursor"]);
        served.stop().await;
    };
    let (result, ()) = tokio::join!(stream, stop);
    assert!(result.unwrap()["_meta"]["io.modelcontextprotocol/subscriptionId"].is_number());
}

#[tokio::test]
async fn a_quiet_stream_of_either_kind_closes_when_its_token_expires() {
    let shop = Shop::default();
    let client = shop.serve(shop.server()).await.client("ada").await;
    let expiry = SystemTime::now() + Duration::from_secs(4);
    shop.facts().token_expiry = Some(expiry);
    let until_closed = async |method, params| {
        client.request(method, params).await.unwrap();
        assert!(
            SystemTime::now() + Duration::from_millis(100) >= expiry,
            "{method}"
        );
    };
    let changes = json!({"notifications": {"toolsListChanged": true}});
    tokio::join!(
        until_closed("events/stream", north(json!({}))),
        until_closed("subscriptions/listen", changes),
    );
}

#[tokio::test]
async fn a_token_that_is_refused_just_before_its_expiry_only_closes_the_stream() {
    let shop = Shop::default();
    let client = shop.serve(shop.server()).await.client("ada").await;
    shop.facts().token_expiry = Some(SystemTime::now() + Duration::from_secs(50));
    let stream = client.request("events/stream", north(json!({})));
    let expire = async {
        client
            .wait_for_notification("notifications/events/active")
            .await;
        // The issuer's clock is ahead of ours.
        shop.facts().verifier = Verdict::No;
        shop.place("north", "");
    };
    tokio::join!(stream, expire).0.unwrap();
    assert_eq!(client.notifications().len(), 1);
}

#[tokio::test]
async fn a_stream_holds_no_place_of_a_call() {
    let shop = Shop::default();
    let served = shop.serve(shop.server().max_concurrent_calls(1)).await;
    let client = served.client("ada").await;
    let _streams = [subscribe(&client).await, subscribe(&client).await];
    client
        .request("events/poll", north(json!({})))
        .await
        .unwrap();
}

#[tokio::test]
async fn the_adapter_serves_a_stream_on_rmcps_http() {
    let shop = Shop::default();
    let handler = shop.server().into_rmcp().unwrap();
    let sessions = Arc::new(LocalSessionManager::default());
    let service =
        StreamableHttpService::new(move || Ok(handler.clone()), sessions, Default::default());
    let origin = listen(axum::Router::new().route_service("/mcp", service)).await;
    let client = Client::url(format!("{origin}/mcp")).connect().await;
    let mut orders = subscribe(&client).await;
    shop.place("north", "");
    assert_eq!(orders.next::<Order>().await.id, 1);
}
