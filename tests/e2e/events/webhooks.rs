//! Webhooks, to a receiver on loopback.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use aws_lc_rs::hmac;
use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
    middleware::map_response,
    response::Response,
    routing::post,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use mcp_runtime::{
    prelude::*,
    store::MemoryStore,
    testing::{Client, RequestError},
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{
    FORBIDDEN, INTERNAL, INVALID_PARAMS, NOT_FOUND,
    shop::{Behaviour, Served, Settings, Shop, Verdict, listen, north, until},
};

const KEY: [u8; 32] = [7; 32];

struct Post {
    headers: HeaderMap,
    text: String,
    body: Value,
}

/// It takes the posts to `/hook`. `/hang` never answers an event, and `/deaf` echoes no challenge.
struct Receiver {
    origin: String,
    posts: mpsc::UnboundedReceiver<Post>,
    /// The statuses of the next answers. After them comes 200.
    statuses: Arc<Mutex<VecDeque<u16>>>,
}

impl Post {
    fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    fn is_signed_by(&self, key: &[u8]) -> bool {
        let signed = format!(
            "{}.{}.{}",
            self.header("webhook-id"),
            self.header("webhook-timestamp"),
            self.text
        );
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), signed.as_bytes());
        let expected = format!("v1,{}", STANDARD.encode(tag));
        self.header("webhook-signature")
            .split(' ')
            .any(|signature| signature == expected)
    }
}

impl Receiver {
    async fn start() -> Self {
        let (sender, posts) = mpsc::unbounded_channel();
        let statuses = Arc::new(Mutex::new(VecDeque::new()));
        let planned = Arc::clone(&statuses);
        let answer = async move |uri: Uri, headers: HeaderMap, text: String| {
            let body: Value = serde_json::from_str(&text).unwrap();
            match (uri.path(), body["type"] == "verification") {
                ("/deaf", _) => return (StatusCode::OK, "{}".to_owned()),
                (_, true) => {
                    return (
                        StatusCode::OK,
                        json!({"challenge": body["challenge"]}).to_string(),
                    );
                }
                ("/hang", _) => std::future::pending().await,
                _ => {}
            }
            let status = planned.lock().unwrap().pop_front().unwrap_or(200);
            let _ = sender.send(Post {
                headers,
                text,
                body,
            });
            // An answer that is too long to read still counts.
            (StatusCode::from_u16(status).unwrap(), "x".repeat(20_000))
        };
        let ask_to_wait = async |mut response: Response| {
            if response.status() == StatusCode::TOO_MANY_REQUESTS {
                let date = "Fri, 01 Jan 2100 00:00:00 GMT".parse().unwrap();
                response.headers_mut().insert("retry-after", date);
            }
            response
        };
        let router = Router::new().route("/{path}", post(answer));
        let origin = listen(router.layer(map_response(ask_to_wait))).await;
        Self {
            origin,
            posts,
            statuses,
        }
    }

    fn server(&self, shop: &Shop) -> Server<Settings> {
        let origins = format!(
            "{}, {}",
            self.origin,
            self.origin.replace("http:", "https:")
        );
        let server = shop
            .server()
            .variable("MCP_WEBHOOK_PRIVATE_ORIGINS", origins);
        server.variable("MCP_EVENT_POLL_MS", "3600000")
    }

    fn params(&self, path: &str, mut more: Value) -> Value {
        more["delivery"] = json!({"mode": "webhook", "url": format!("{}{path}", self.origin), "secret": secret(&KEY)});
        north(more)
    }

    async fn subscribe(&self, client: &Client, more: Value) -> Value {
        subscribe(client, self.params("/hook", more)).await.unwrap()
    }

    fn answer_with(&self, statuses: &[u16]) {
        self.statuses.lock().unwrap().extend(statuses);
    }

    async fn next(&mut self) -> Post {
        let next = tokio::time::timeout(Duration::from_secs(120), self.posts.recv());
        next.await.unwrap().unwrap()
    }

    /// The ids of the next events, or the types of the next notices.
    async fn expect(&mut self, expected: &[&str]) {
        for expected in expected {
            let body = self.next().await.body;
            assert_eq!(body.get("type").unwrap_or(&body["eventId"]), expected);
        }
    }
}

fn secret(key: &[u8]) -> String {
    format!("whsec_{}", STANDARD.encode(key))
}

async fn subscribe(client: &Client, params: Value) -> Result<Value, RequestError> {
    client.request("events/subscribe", params).await
}

async fn start() -> (Shop, Receiver, Client) {
    let shop = Shop::default();
    let receiver = Receiver::start().await;
    let client = shop.serve(receiver.server(&shop)).await.client("ada").await;
    (shop, receiver, client)
}

fn expiry_of(result: &Value) -> SystemTime {
    let time: jiff02::Timestamp = result["refreshBefore"].as_str().unwrap().parse().unwrap();
    time.into()
}

#[tokio::test]
async fn an_event_is_signed_and_sent_unchanged_until_it_is_taken() {
    let (shop, mut receiver, client) = start().await;
    let listed = client.request("events/list", json!({})).await.unwrap();
    assert_eq!(
        listed["events"][0]["delivery"],
        json!(["webhook", "push", "poll"])
    );
    let made = receiver.subscribe(&client, json!({})).await;
    receiver.answer_with(&[500, 404]);
    shop.place("north", "first");
    shop.place("north", "second");
    let first = receiver.next().await;
    assert!(first.is_signed_by(&KEY));
    assert_eq!(first.header("x-mcp-subscription-id"), made["id"]);
    assert_eq!(first.body["data"], json!({"id": 1, "note": "first"}));
    for _ in 0..2 {
        let again = receiver.next().await;
        assert_eq!(
            (again.header("webhook-id"), &again.text),
            (first.header("webhook-id"), &first.text)
        );
    }
    let second = receiver.next().await;
    assert_eq!(second.body["eventId"], "2");
    assert_ne!(second.header("webhook-id"), first.header("webhook-id"));
}

#[tokio::test]
async fn a_renewal_keeps_the_position_rotates_the_secret_and_tells_of_failures() {
    let (shop, mut receiver, client) = start().await;
    let made = receiver.subscribe(&client, json!({})).await;
    receiver.answer_with(&[503; 1000]);
    shop.place("north", "");
    let mut params = receiver.params("/hook", json!({}));
    params["delivery"]["secret"] = secret(&[9; 24]).into();
    let renewed = until(async || {
        let renewed = subscribe(&client, params.clone()).await.unwrap();
        (renewed["deliveryStatus"]["lastError"] == "http_5xx").then_some(renewed)
    })
    .await;
    assert_eq!(
        (&renewed["id"], &renewed["cursor"]),
        (&made["id"], &made["cursor"])
    );
    assert!(renewed["deliveryStatus"]["failedSince"].is_string());
    receiver.statuses.lock().unwrap().clear();
    shop.place("north", "");
    let mut post = receiver.next().await;
    while post.body["eventId"] == "1" {
        post = receiver.next().await;
    }
    assert!(post.is_signed_by(&[9; 24]) && post.is_signed_by(&KEY));
}

#[tokio::test]
async fn an_event_that_its_receiver_will_never_take_is_a_gap() {
    let (shop, mut receiver, client) = start().await;
    receiver.subscribe(&client, json!({})).await;
    receiver.answer_with(&[410, 200, 413]);
    for _ in 0..3 {
        shop.place("north", "");
    }
    receiver.expect(&["1", "gap", "2", "gap", "3"]).await;
}

#[tokio::test]
async fn a_date_in_retry_after_puts_the_next_try_off() {
    let (shop, mut receiver, client) = start().await;
    receiver.subscribe(&client, json!({})).await;
    receiver.answer_with(&[429]);
    shop.place("north", "");
    receiver.expect(&["1"]).await;
    tokio::time::sleep(Duration::from_millis(500)).await;
    assert!(receiver.posts.is_empty());
}

#[tokio::test]
async fn a_receiver_that_is_gone_shows_in_the_renewal() {
    let (shop, receiver, client) = start().await;
    let cursor = receiver.subscribe(&client, json!({})).await["cursor"].take();
    receiver.answer_with(&[410; 10]);
    shop.place("north", "");
    let renewed = until(async || {
        let renewed = receiver.subscribe(&client, json!({"cursor": cursor})).await;
        (renewed["cursor"] != cursor).then_some(renewed)
    })
    .await;
    assert_eq!(renewed["truncated"], true);
    assert_eq!(renewed["deliveryStatus"]["lastError"], "http_4xx");
}

#[tokio::test]
async fn a_gap_that_the_receiver_refuses_is_told_until_the_client_has_heard() {
    for status in [400, 500] {
        let (shop, mut receiver, client) = start().await;
        receiver.subscribe(&client, json!({})).await;
        receiver.answer_with(&[status; 4]);
        shop.place("north", &"x".repeat(300_000));
        shop.place("north", "");
        receiver.expect(&["gap"; 4]).await;
        let mut event = receiver.next().await.body;
        assert_eq!(event["eventId"], "2");
        let past_gap = json!({"cursor": event["cursor"].take()});

        let lost = receiver.subscribe(&client, past_gap.clone()).await;
        let told = receiver.subscribe(&client, past_gap.clone()).await;
        assert!(lost["truncated"] == true && told["truncated"] == true);
        let heard = json!({"cursor": told["cursor"]});
        assert_eq!(receiver.subscribe(&client, heard).await["truncated"], false);

        let restarted = shop.serve(receiver.server(&shop)).await.client("ada").await;
        let polled = restarted
            .request("events/poll", north(past_gap.clone()))
            .await;
        assert_eq!(polled.unwrap()["truncated"], true);
        assert_eq!(
            receiver.subscribe(&restarted, past_gap).await["truncated"],
            true
        );
    }
}

#[tokio::test]
async fn a_long_run_of_old_events_is_one_notice() {
    let shop = Shop::default();
    let mut receiver = Receiver::start().await;
    let server = receiver.server(&shop).variable("MCP_MAX_RESULT_ITEMS", "2");
    let client = shop.serve(server).await.client("ada").await;
    let now = client
        .request("events/poll", north(json!({})))
        .await
        .unwrap();
    for _ in 0..20 {
        shop.place_at("north", "", SystemTime::UNIX_EPOCH);
    }
    shop.place("north", "");
    let recent = json!({"cursor": now["cursor"], "maxAgeMs": 3_600_000.5});
    receiver.subscribe(&client, recent).await;
    receiver.expect(&["gap", "21"]).await;
}

#[tokio::test]
async fn the_function_is_asked_again_before_a_post_is_repeated() {
    let (shop, mut receiver, client) = start().await;
    receiver.subscribe(&client, json!({})).await;
    receiver.answer_with(&[503; 1000]);
    shop.place("north", "");
    receiver.expect(&["1"]).await;
    shop.facts().behaviour = Behaviour::LosesShop;
    while receiver.next().await.body["type"] != "terminated" {}
}

#[tokio::test]
async fn a_webhook_ends_with_its_token_and_goes_on_with_a_new_one() {
    let (shop, mut receiver, client) = start().await;
    shop.facts().token_expiry = Some(SystemTime::now() + Duration::from_secs(3));
    let made = receiver.subscribe(&client, json!({})).await;
    tokio::time::sleep(Duration::from_secs(4)).await;
    shop.place("north", "");
    tokio::time::sleep(Duration::from_millis(300)).await;
    assert!(receiver.posts.is_empty());
    shop.facts().token_expiry = None;
    let again = receiver
        .subscribe(&client, json!({"cursor": made["cursor"]}))
        .await;
    assert!(again["deliveryStatus"].is_null() && again["truncated"] == false);
    receiver.expect(&["1"]).await;
}

#[tokio::test]
async fn a_hidden_event_is_refused_like_a_missing_one_whatever_else_is_wrong() {
    let (shop, receiver, client) = start().await;
    shop.facts().policy = Verdict::Hidden;
    let mistakes = [
        json!({}),
        json!({"arguments": {}}),
        json!({"maxEvents": 0, "heartbeatMs": "1", "ttlMs": "1", "maxAgeMs": "1"}),
        json!({"delivery": 1}),
        json!({"delivery": {"url": "nowhere"}}),
        json!({"delivery": {"url": receiver.origin}}),
    ];
    for method in ["poll", "stream", "subscribe", "unsubscribe"] {
        for mistake in &mistakes {
            let refusal = async |name: &str| {
                let mut params = receiver.params("/hook", json!({"name": name}));
                for (key, value) in mistake.as_object().unwrap() {
                    params[key] = value.clone();
                }
                let refused = client.request(&format!("events/{method}"), params).await;
                let refused = refused.unwrap_err();
                (
                    refused.code(),
                    refused.message().replace(name, ""),
                    refused.data().cloned(),
                )
            };
            assert_eq!(
                refusal("order.placed").await,
                refusal("order.missed").await,
                "{method} {mistake}"
            );
        }
    }
}

#[tokio::test]
async fn a_rate_counts_each_way_of_subscribing() {
    let shop = Shop::default();
    let receiver = Receiver::start().await;
    let served = shop.serve(receiver.server(&shop)).await;
    let client = served.client("ada+books:read").await;
    let books = receiver.params("/hook", json!({"name": "books_closed", "arguments": {}}));
    let _stream = client.subscribe("books_closed", json!({})).await;
    subscribe(&client, books.clone()).await.unwrap();
    for method in ["events/poll", "events/stream", "events/subscribe"] {
        let refused = client.request(method, books.clone()).await.unwrap_err();
        assert_eq!(refused.code(), Some(INTERNAL));
        assert!(refused.message().contains("Rate limit"), "{refused}");
    }
}

#[tokio::test]
async fn a_subscription_is_recorded_with_its_host_and_is_charged_once() {
    let shop = Shop::default();
    let receiver = Receiver::start().await;
    let server = receiver
        .server(&shop)
        .variable("MCP_MAX_STORE_BYTES", "1048576");
    let client = shop.serve(server).await.client("ada").await;
    // Each of these takes a twentieth of the store.
    let large = |number: u32| json!({"arguments": {"shop": number.to_string().repeat(25_000)}});
    for number in 10..40 {
        let made = receiver.subscribe(&client, large(number)).await;
        receiver.subscribe(&client, large(number)).await;
        let params = receiver.params("/hook", large(number));
        client.request("events/unsubscribe", params).await.unwrap();
        let id = format!("subscription={}", made["id"].as_str().unwrap());
        until(async || shop.facts().fields.contains(&id).then_some(())).await;
    }
    assert!(shop.facts().fields.contains(&"host=127.0.0.1".to_owned()));
}

#[tokio::test]
async fn a_release_that_does_not_accept_a_subscription_leaves_it_to_the_others() {
    #[mcp_server]
    mod earlier {
        use super::*;

        /// An order was placed.
        #[mcp_event(name = "order.placed")]
        async fn placed(shop: u64, _cursor: Option<u64>, _limit: u32) -> Events<Value, u64> {
            Events::starting_at(shop)
        }
    }
    let shop = Shop::default();
    let mut receiver = Receiver::start().await;
    let store = MemoryStore::new(1 << 24);
    let key = "the-key-that-all-these-replicas-have";
    let later = |receiver: &Receiver| {
        let server = receiver.server(&shop).with_store(store.clone());
        Served::start(
            server
                .variable("MCP_STATE_KEY", key)
                .variable("MCP_API_KEY", key),
        )
    };
    let first = later(&receiver).await;
    receiver
        .subscribe(&first.client(key).await, json!({}))
        .await;
    first.stop().await;
    shop.place("north", "");

    let earlier = earlier::server()
        .with_store(store.clone())
        .variable("MCP_WEBHOOK_PRIVATE_ORIGINS", &receiver.origin)
        .variable("MCP_TASK_LEASE_MS", "200")
        .variable("MCP_STATE_KEY", key)
        .variable("MCP_API_KEY", key);
    let origin = listen(earlier.into_router().unwrap()).await;
    let _client = Client::url(format!("{origin}/mcp"))
        .bearer(key)
        .connect()
        .await;
    tokio::time::sleep(Duration::from_millis(500)).await;
    let _client = later(&receiver).await.client(key).await;
    receiver.expect(&["1"]).await;
}

#[tokio::test]
async fn only_its_owner_ends_a_subscription_and_a_cursor_starts_it_again() {
    let shop = Shop::default();
    let mut receiver = Receiver::start().await;
    let served = shop.serve(receiver.server(&shop)).await;
    let client = served.client("ada").await;
    let made = receiver.subscribe(&client, json!({})).await;
    let params = receiver.params("/hook", json!({}));
    let stranger = served.client("bob").await;
    let refused = stranger
        .request("events/unsubscribe", params.clone())
        .await
        .unwrap_err();
    assert_eq!(refused.code(), Some(NOT_FOUND));
    client.request("events/unsubscribe", params).await.unwrap();

    shop.place("north", "");
    shop.place("north", "");
    shop.facts().forgotten = 1;
    let again = receiver
        .subscribe(&client, json!({"cursor": made["cursor"]}))
        .await;
    assert_eq!(
        (&again["id"], &again["truncated"]),
        (&made["id"], &json!(true))
    );
    receiver.expect(&["gap", "2"]).await;
}

#[tokio::test]
async fn a_subscription_ends_with_its_access_and_waits_while_that_is_unknown() {
    type Judge = fn(&Shop, Verdict);
    let judges: [Judge; 2] = [
        |shop, verdict| shop.facts().policy = verdict,
        |shop, verdict| shop.facts().verifier = verdict,
    ];
    for judge in judges {
        let (shop, mut receiver, client) = start().await;
        receiver.subscribe(&client, json!({})).await;
        judge(&shop, Verdict::None);
        shop.place("north", "");
        let has_failed =
            |record: &String| record.starts_with("notifications/") && !record.ends_with("ok");
        until(async || shop.facts().records.iter().any(has_failed).then_some(())).await;
        assert!(receiver.posts.is_empty());
        judge(&shop, Verdict::Yes);
        receiver.expect(&["1"]).await;

        judge(&shop, Verdict::No);
        shop.place("north", "");
        let body = receiver.next().await.body;
        assert_eq!(
            (&body["type"], &body["error"]["code"]),
            (&json!("terminated"), &json!(FORBIDDEN))
        );
        judge(&shop, Verdict::Yes);
        let ended = client
            .request("events/unsubscribe", receiver.params("/hook", json!({})))
            .await;
        assert_eq!(ended.unwrap_err().code(), Some(NOT_FOUND));
    }
}

#[tokio::test]
async fn a_lifetime_is_at_most_what_was_asked_and_what_the_token_has() {
    let (shop, receiver, client) = start().await;
    for (asked, most) in [
        (json!(30_000), 30),
        (json!(null), 600),
        (json!(-1), 1),
        (json!(1.5), 1),
        (json!(1e30), 600),
        (json!(u64::MAX), 600),
    ] {
        let before = SystemTime::now();
        let expiry = expiry_of(&receiver.subscribe(&client, json!({"ttlMs": asked})).await);
        let granted = expiry - Duration::from_secs(most);
        assert!(before - Duration::from_millis(1) <= granted && granted <= SystemTime::now());
    }
    let token_expiry = SystemTime::now() + Duration::from_secs(300);
    shop.facts().token_expiry = Some(token_expiry);
    assert!(expiry_of(&receiver.subscribe(&client, json!({})).await) <= token_expiry);
}

#[tokio::test]
async fn a_bad_address_or_secret_is_refused() {
    let (shop, receiver, client) = start().await;
    let unlisted = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    unlisted.set_nonblocking(true).unwrap();
    let address = unlisted.local_addr().unwrap();
    let over_tls = receiver.origin.replace("http:", "https:");
    for (key, value, code, reason) in [
        ("secret", secret(&[1; 23]), INVALID_PARAMS, None),
        ("secret", secret(&[1; 65]), INVALID_PARAMS, None),
        ("secret", STANDARD.encode(KEY), INVALID_PARAMS, None),
        ("mode", "push".to_owned(), INVALID_PARAMS, None),
        (
            "url",
            format!("http://{address}/hook"),
            INVALID_PARAMS,
            None,
        ),
        (
            "url",
            format!("https://ada:word@{address}/hook"),
            INVALID_PARAMS,
            None,
        ),
        (
            "url",
            format!("https://{address}/hook"),
            -32027,
            Some("connection_refused"),
        ),
        ("url", format!("{over_tls}/hook"), -32027, Some("tls_error")),
        (
            "url",
            format!("{}/deaf", receiver.origin),
            -32027,
            Some("challenge_failed"),
        ),
    ] {
        let mut params = receiver.params("/hook", json!({}));
        params["delivery"][key] = json!(value);
        let refused = subscribe(&client, params).await.unwrap_err();
        let told = refused.data().and_then(|data| data["reason"].as_str());
        assert_eq!((refused.code(), told), (Some(code), reason), "{value}");
    }
    assert!(unlisted.accept().is_err());

    let refused = subscribe(&shop.client(&[]).await, receiver.params("/hook", json!({}))).await;
    assert_eq!(refused.unwrap_err().code(), Some(FORBIDDEN));
}

#[tokio::test]
async fn a_caller_has_a_share_and_their_dead_receivers_delay_nobody() {
    let shop = Shop::default();
    let mut receiver = Receiver::start().await;
    let served = shop
        .serve(receiver.server(&shop).variable("MCP_MAX_WEBHOOKS", "16"))
        .await;
    let greedy = served.client("bob").await;
    let hanging = |number: u32| receiver.params(&format!("/hang?{number}"), json!({}));
    for number in 0..14 {
        subscribe(&greedy, hanging(number)).await.unwrap();
    }
    let refused = subscribe(&greedy, hanging(14)).await.unwrap_err();
    assert_eq!(
        (refused.code(), refused.data()),
        (Some(-32025), Some(&json!({"limit": "subscriptions"})))
    );
    subscribe(&greedy, hanging(0)).await.unwrap();
    greedy
        .request("events/unsubscribe", hanging(0))
        .await
        .unwrap();
    subscribe(&greedy, hanging(14)).await.unwrap();

    receiver
        .subscribe(&served.client("ada").await, json!({}))
        .await;
    shop.place("north", "");
    shop.place("north", "");
    receiver.expect(&["1", "2"]).await;
}

#[tokio::test]
async fn a_subscription_outlives_its_replica_and_a_change_of_key() {
    let shop = Shop::default();
    let mut receiver = Receiver::start().await;
    let store = MemoryStore::new(1 << 24);
    let [old, new] = ["o", "n"].map(|letter| letter.repeat(32));
    let first = receiver
        .server(&shop)
        .with_store(store.clone())
        .variable("MCP_STATE_KEY", &old);
    let first = shop.serve(first).await;
    let made = receiver
        .subscribe(&first.client("ada").await, json!({}))
        .await;
    first.stop().await;
    shop.place("north", "");

    let second = receiver
        .server(&shop)
        .with_store(store)
        .variable("MCP_STATE_KEY", new);
    let second = shop
        .serve(second.variable("MCP_STATE_KEY_PREVIOUS", old))
        .await;
    let client = second.client("ada").await;
    receiver.expect(&["1"]).await;
    let renewed = receiver.subscribe(&client, json!({})).await;
    assert!(renewed["id"] == made["id"] && renewed["deliveryStatus"].is_object());
    shop.place("north", "");
    while receiver.next().await.body["eventId"] != "2" {}
}

#[tokio::test]
async fn a_subscription_ends_once_the_static_key_is_another() {
    let shop = Shop::default();
    let mut receiver = Receiver::start().await;
    let store = MemoryStore::new(1 << 24);
    let with_key = |key: &str| {
        let server = receiver.server(&shop).with_store(store.clone());
        Served::start(
            server
                .variable("MCP_STATE_KEY", "s".repeat(32))
                .variable("MCP_API_KEY", key),
        )
    };
    let first = with_key("the-key-that-leaked").await;
    receiver
        .subscribe(&first.client("the-key-that-leaked").await, json!({}))
        .await;
    first.stop().await;
    shop.place("north", "");
    let _client = with_key("the-key-in-its-place")
        .await
        .client("the-key-in-its-place")
        .await;
    receiver.expect(&["terminated"]).await;
}
