//! These need PostgreSQL, so run them with `./test`. Each test makes shops of its own.

use std::{env, sync::mpsc};

use futures_util::future::{join, join_all};
use hmac::{Hmac, KeyInit, Mac};
use mcp_runtime::{
    Answer, Caller, Era,
    serde_json::{Value, json},
    testing::{CallResult, Client, Connect, upload},
};
use sha2::Sha256;
use sqlx::PgPool;

const WEBHOOK_SECRET: &str = "the-secret-of-the-tests";

fn database_url() -> String {
    env::var("DATABASE_URL").expect("run the tests with examples/orders/test")
}

fn configured(server: Connect) -> Connect {
    let server = server.env("DATABASE_URL", database_url());
    server.env("WEBHOOK_SECRET", WEBHOOK_SECRET)
}

fn confirm(_question: &Value) -> Answer<Value> {
    Answer::Accept(json!({"refund": true}))
}

/// A new shop, and a client who may do everything there and confirms each refund.
struct Shop {
    id: String,
    database: PgPool,
    client: Client,
}

impl Shop {
    /// On a server of its own.
    async fn open() -> Self {
        Self::open_on(|owner| configured(Client::in_memory(orders::server())).caller(owner)).await
    }

    /// On the server of this one, and so with the same pool of connections.
    async fn neighbour(&self) -> Self {
        Self::open_on(|owner| self.client.caller(owner)).await
    }

    async fn open_on(server: impl FnOnce(Caller) -> Connect) -> Self {
        let database = PgPool::connect(&database_url()).await.unwrap();
        let insert = "INSERT INTO shops (id) VALUES (gen_random_uuid()) RETURNING id";
        let id: String = sqlx::query_scalar(insert)
            .fetch_one(&database)
            .await
            .unwrap();
        let client = server(owner(&id)).on_elicitation(confirm).connect().await;
        Self {
            id,
            database,
            client,
        }
    }

    async fn place(&self, customer: &str, total: &str) -> CallResult {
        let order = json!({"customer": customer, "total": total});
        self.client.call("place_order", order).await
    }

    /// Sends the payment provider's webhook, and gives the status of the reply.
    async fn pay(&self, order: i32, amount: &str, secret: &str) -> u16 {
        let body = json!({"shop": self.id, "order": order, "amount": amount}).to_string();
        let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap();
        let signature = hex::encode(mac.chain_update(&body).finalize().into_bytes());
        let request = self.client.route("POST /webhooks/payments");
        let request = request.without_header("authorization").body(body);
        request
            .header("x-signature", &signature)
            .send()
            .await
            .status()
    }

    /// Places and pays order 1.
    async fn sell(&self) {
        self.place("Grace", "19.90").await.expect_success();
        assert_eq!(self.pay(1, "19.90", WEBHOOK_SECRET).await, 204);
    }

    async fn fill(&self, count: i32) {
        let insert = sqlx::query(
            "INSERT INTO orders (shop, customer, total)
             SELECT $1, repeat('x', 200), 1 FROM generate_series(1, $2)",
        );
        let insert = insert.bind(&self.id).bind(count);
        insert.execute(&self.database).await.unwrap();
    }

    async fn order(&self, number: i32) -> Value {
        let order = self
            .client
            .call("get_order", json!({"order": number}))
            .await;
        order.decode()
    }

    async fn refunds(&self) -> Vec<String> {
        let query = sqlx::query_scalar("SELECT amount::text FROM refunds WHERE shop = $1");
        query
            .bind(&self.id)
            .fetch_all(&self.database)
            .await
            .unwrap()
    }

    async fn export(&self) -> String {
        let export = self.client.call("export_orders", json!({})).await;
        String::from_utf8(export.download().await).unwrap()
    }
}

fn owner(shop: &str) -> Caller {
    let scopes = ["orders:write", "orders:refund"];
    Caller::new("ada").with_tenant(shop).with_scopes(scopes)
}

#[mcp_runtime::test]
async fn a_shop_reaches_nothing_of_another() {
    let ours = Shop::open().await;
    let theirs = ours.neighbour().await;
    let mut events = ours.client.subscribe("order_placed", json!({})).await;
    theirs.sell().await;
    let first = json!({"order": 1});
    let receipt = json!({"order": 1, "file": upload("receipt.txt", "Paid.")});
    theirs
        .client
        .call("attach_receipt", receipt.clone())
        .await
        .expect_success();

    for (tool, arguments) in [
        ("get_order", &first),
        ("refund_order", &first),
        ("get_receipt", &first),
        ("attach_receipt", &receipt),
    ] {
        let result = ours.client.call(tool, arguments.clone()).await;
        result.expect_error("There is no");
    }
    let listed: Vec<Value> = ours.client.walk("list_orders", json!({})).await;
    assert!(listed.is_empty());
    assert_eq!(
        ours.export().await,
        "number,customer,total,status,placed_at\n"
    );
    assert_eq!(ours.pay(1, "19.90", WEBHOOK_SECRET).await, 404);

    // Both shops now have an order 1, and a change to ours leaves theirs alone.
    ours.place("Edsger", "5").await.expect_success();
    assert_eq!(events.next::<Value>().await["customer"], "Edsger");
    assert_eq!(ours.pay(1, "5", WEBHOOK_SECRET).await, 204);
    ours.client
        .call("refund_order", first)
        .await
        .expect_success();
    assert_eq!(theirs.order(1).await["status"], "paid");
}

#[mcp_runtime::test]
async fn a_caller_needs_a_shop_to_read_and_scopes_to_write() {
    let shop = Shop::open().await;
    let stranger = shop.client.caller(Caller::new("eve")).connect().await;
    assert!(stranger.tools().await.is_empty());
    stranger
        .call("list_orders", json!({}))
        .await
        .expect_unknown_tool();

    let reader = Caller::new("bob").with_tenant(&shop.id);
    let reader = shop.client.caller(reader).connect().await;
    reader.call("list_orders", json!({})).await.expect_success();
    let refund = reader.call("refund_order", json!({"order": 1})).await;
    refund.expect_missing_scope("orders:refund");
    let order = reader
        .call("place_order", json!({"customer": "Bob", "total": "1"}))
        .await;
    order.expect_missing_scope("orders:write");
}

#[mcp_runtime::test]
async fn the_binary_knows_each_shop_by_its_key() {
    for (key, customer) in [
        ("demo-key-of-ada", "Acme customer 1"),
        ("demo-key-of-bob", "Globex customer 1"),
    ] {
        let server = configured(Client::http(env!("CARGO_BIN_EXE_example-orders")));
        let client = server.bearer(key).connect().await;
        let order = client.call("get_order", json!({"order": 1})).await;
        assert_eq!(order.decode::<Value>()["customer"], customer);
        let guess = client.raw_http().header("authorization", "Bearer a-guess");
        guess.send().await.expect_status(401);
    }
}

#[mcp_runtime::test]
async fn pages_give_each_order_once() {
    let server = configured(Client::in_memory(orders::server()));
    let acme = server.caller(owner("acme")).connect().await;
    let unpaid = json!({"status": "placed", "limit": 7});
    let orders: Vec<Value> = acme.walk("list_orders", unpaid).await;
    let numbers = orders.iter().map(|order| order["number"].as_i64().unwrap());
    assert_eq!(Vec::from_iter(numbers), Vec::from_iter(201..=250));
}

#[mcp_runtime::test]
async fn money_is_exact_or_refused() {
    let shop = Shop::open().await;
    for total in ["1.005", "0", "-3", "1000000.01"] {
        shop.place("Grace", total).await.expect_error("total");
    }
    shop.place("Grace", "999999.9").await.expect_success();
    assert_eq!(shop.order(1).await["total"], "999999.90");
}

#[mcp_runtime::test]
async fn the_old_names_still_work() {
    let shop = Shop::open().await;
    shop.sell().await;
    let found = shop.client.call("find_order", json!({"id": 1})).await;
    assert_eq!(found.decode::<Value>(), shop.order(1).await);
}

#[mcp_runtime::test]
async fn only_a_signed_payment_of_the_total_counts() {
    let shop = Shop::open().await;
    shop.place("Grace", "19.90").await.expect_success();
    let unsigned = shop.client.route("POST /webhooks/payments").body("{}");
    unsigned.send().await.expect_status(401);
    assert_eq!(shop.pay(1, "19.90", "a-guess").await, 401);
    assert_eq!(shop.pay(1, "19.89", WEBHOOK_SECRET).await, 400);
    let refund = shop.client.call("refund_order", json!({"order": 1})).await;
    refund.expect_error("not paid");

    assert_eq!(shop.pay(1, "19.9", WEBHOOK_SECRET).await, 204);
    assert_eq!(shop.order(1).await["status"], "paid");
}

#[mcp_runtime::test]
async fn a_refund_needs_a_yes() {
    let shop = Shop::open().await;
    shop.sell().await;
    for answer in [Answer::Decline, Answer::Accept(json!({"refund": false}))] {
        let user = shop.client.caller(owner(&shop.id));
        let user = user.on_elicitation(move |_| answer.clone());
        let refund = user.call_once("refund_order", json!({"order": 1})).await;
        assert!(refund.text().contains("nothing was refunded"));
    }
    assert!(shop.refunds().await.is_empty());
}

#[mcp_runtime::test]
async fn an_order_is_refunded_once() {
    let shop = Shop::open().await;
    shop.sell().await;
    let legacy = shop.client.caller(owner(&shop.id)).era(Era::Legacy);
    let legacy = legacy.on_elicitation(confirm).connect().await;

    // The row is locked until both calls have been confirmed and are waiting to change it.
    let mut lock = shop.database.begin().await.unwrap();
    let select = sqlx::query("SELECT 1 FROM orders WHERE shop = $1 FOR UPDATE");
    select.bind(&shop.id).execute(&mut *lock).await.unwrap();
    let calls = [&shop.client, &legacy].map(|user| user.call("refund_order", json!({"order": 1})));
    let unlock = async {
        until_waiting(&shop.database, "WITH changed%", 2).await;
        lock.commit().await.unwrap();
    };
    let (results, ()) = join(join_all(calls), unlock).await;
    assert_eq!(
        results.iter().filter(|result| !result.is_error()).count(),
        1
    );

    // Nor does a repeat of the webhook make it refundable again.
    assert_eq!(shop.pay(1, "19.90", WEBHOOK_SECRET).await, 204);
    let again = shop.client.call("refund_order", json!({"order": 1})).await;
    again.expect_error("refunded already");
    assert_eq!(shop.refunds().await, ["19.90"]);
}

#[mcp_runtime::test]
async fn the_audit_says_what_was_refunded() {
    let (sender, records) = mpsc::channel();
    let server = orders::server().on_finished(move |record| {
        if record.name() == Some("refund_order") {
            let fields = record.fields().map(|(key, value)| format!("{key}={value}"));
            sender.send(Vec::from_iter(fields)).unwrap();
        }
    });
    let shop = Shop::open_on(|owner| configured(Client::in_memory(server)).caller(owner)).await;
    shop.sell().await;
    shop.client
        .call("refund_order", json!({"order": 1}))
        .await
        .expect_success();
    assert_eq!(
        records.try_iter().last().unwrap(),
        ["order=1", "refunded=19.90"]
    );
}

#[mcp_runtime::test]
async fn a_receipt_comes_back_as_it_was_sent() {
    let shop = Shop::open().await;
    shop.sell().await;
    let bytes = Vec::from_iter(0..=u8::MAX);
    let receipt = json!({"order": 1, "file": upload("receipt.pdf", bytes.clone())});
    shop.client
        .call("attach_receipt", receipt)
        .await
        .expect_success();
    let another = json!({"order": 1, "file": upload("other.txt", "Other.")});
    shop.client
        .call("attach_receipt", another)
        .await
        .expect_error("already");

    let receipt = shop.client.call("get_receipt", json!({"order": 1})).await;
    assert_eq!(receipt.download().await, bytes);
}

#[mcp_runtime::test]
async fn an_export_keeps_names_as_text() {
    let shop = Shop::open().await;
    shop.place("=1+1", "1").await.expect_success();
    shop.place("Smith, \"Jo\"", "2.5").await.expect_success();
    let export = shop.export().await;
    let rows = Vec::from_iter(export.lines().skip(1));
    assert_eq!(rows.len(), 2);
    assert!(rows[0].starts_with("1,'=1+1,1.00,placed,"), "{export}");
    assert!(
        rows[1].starts_with(r#"2,"Smith, ""Jo""",2.50,placed,"#),
        "{export}"
    );
}

#[mcp_runtime::test]
async fn a_long_export_has_each_order_once() {
    let shop = Shop::open().await;
    shop.fill(2500).await;
    let export = shop.export().await;
    let rows = export.lines().skip(1);
    let numbers = rows.map(|row| row.split(',').next().unwrap().parse::<i32>().unwrap());
    assert!(numbers.eq(1..=2500));
}

#[mcp_runtime::test]
async fn an_export_that_breaks_off_leaves_the_pool_usable() {
    let server = configured(Client::in_memory(orders::server()));
    let server = server.env("MCP_MAX_STORE_BYTES", "1048576");
    let ours = Shop::open_on(|owner| server.caller(owner)).await;
    let theirs = ours.neighbour().await;
    ours.fill(5000).await;
    theirs.sell().await;
    let export = ours.client.call("export_orders", json!({})).await;
    export.expect_error("could not be kept");
    for _ in 0..20 {
        assert_eq!(theirs.order(1).await["customer"], "Grace");
    }
}

#[mcp_runtime::test]
async fn an_order_that_is_slow_to_commit_is_not_lost() {
    let shop = Shop::open().await;
    let mut events = shop.client.subscribe("order_placed", json!({})).await;

    // Another program has begun an order. A later one must wait, or its event would pass that by.
    let mut slow = shop.database.begin().await.unwrap();
    let insert = sqlx::query("INSERT INTO orders (shop, customer, total) VALUES ($1, 'Slow', 1)");
    insert.bind(&shop.id).execute(&mut *slow).await.unwrap();
    let commit = async {
        until_waiting(&shop.database, "INSERT INTO orders%", 1).await;
        slow.commit().await.unwrap();
    };
    let (placed, ()) = join(shop.place("Quick", "1"), commit).await;
    placed.expect_success();

    assert_eq!(events.next::<Value>().await["customer"], "Slow");
    assert_eq!(events.next::<Value>().await["customer"], "Quick");
}

#[mcp_runtime::test]
async fn a_fault_of_the_database_is_not_shown() {
    let server = configured(Client::in_memory(orders::server()));
    let unknown = server.caller(owner("a shop with no row"));
    let order = json!({"customer": "Grace", "total": "1"});
    let result = unknown.call_once("place_order", order).await;
    result.expect_error("reference");
    assert!(!result.text().contains("rows"), "{}", result.text());
}

/// Returns once this many statements of that form are waiting for a lock.
async fn until_waiting(database: &PgPool, statement: &str, count: i64) {
    for _ in 0..3000 {
        let query = sqlx::query_scalar(
            "SELECT count(*) FROM pg_stat_activity
             WHERE wait_event_type = 'Lock' AND query LIKE $1",
        );
        let waiting: i64 = query.bind(statement).fetch_one(database).await.unwrap();
        if waiting >= count {
            return;
        }
        sqlx::query("SELECT pg_sleep(0.01)")
            .execute(database)
            .await
            .unwrap();
    }
    panic!("{count} statements like {statement:?} never came to wait for a lock");
}
