//! The author's own routes beside the endpoint.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering},
};

use mcp_runtime::{
    Caller, ChangeEvent,
    hooks::Record,
    prelude::*,
    routes::{Request, Response, Route},
    testing::{Client, Connect},
};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::process::{Fixture, soon};

const SECRET: &str = "a-secret-of-the-payment-provider";

#[derive(Config)]
struct Settings {
    hook_secret: Option<Secret>,
}

type Bodies = Mutex<Vec<Vec<u8>>>;

#[mcp_server(name = "shop", config = Settings, state = Bodies)]
mod shop {
    use super::*;

    /// Gives the bodies that the webhook has taken.
    #[mcp_tool(annotations(read_only))]
    async fn bodies(bodies: State<Bodies>) -> String {
        json!(*bodies.lock().unwrap()).to_string()
    }

    /// Its subscribers hear of each payment.
    #[mcp_resource(uri = "shop://payments")]
    async fn payments() -> String {
        String::new()
    }
}

async fn paid(request: Request<Settings>) -> ToolResult<Response> {
    let secret = request.config().hook_secret.as_ref().map(Secret::expose);
    if request.header("X-Signature") != secret {
        return Ok(Response::new(401));
    }
    let bodies = request.state::<Bodies>().await?;
    bodies.lock().unwrap().push(request.body().to_vec());
    request.context().audit("order", 7);
    let news = ChangeEvent::Resource("shop://payments".into());
    request.handle().announce(news);
    Ok(Response::new(204))
}

async fn invoice(request: Request<Settings>) -> ToolResult<Response> {
    let id: u32 = request.parameter("id")?;
    if id == 0 {
        return Err(ToolError::not_found("There is no such invoice."));
    }
    Ok(Response::new(200).json(json!({
        "id": id,
        "tenant": request.context().caller().and_then(Caller::tenant),
        "note": request.query::<String>("note")?,
        "authorization": request.header("authorization"),
    })))
}

async fn odd(request: Request<Settings>) -> ToolResult<Response> {
    let ok = Response::new(200);
    Ok(match &*request.parameter::<String>("case")? {
        "text" => ok.text(SECRET).header("x-secret", SECRET),
        "json" => ok.json([SECRET]).header("content-length", "1"),
        "pdf" => ok.body("application/pdf", format!("%PDF {SECRET}")),
        "problem" => ok
            .json([SECRET])
            .header("Content-Type", "application/problem+json"),
        "status" => Response::new(101),
        "header" => ok.header("x-name", "a\r\nset-cookie: b"),
        "nan" => ok.json(f64::NAN),
        "asks" => ok.json(request.context().list_roots("roots").await?.len()),
        "reads" => ok.json(request.json::<u8>()?),
        _ => ok.text(request.header("authorization").unwrap_or_default()),
    })
}

fn with_routes(server: Server<Settings>) -> Server<Settings> {
    let webhook = Route::public("POST /hooks/paid").requires(["HOOK_SECRET"]);
    let invoices = Route::authenticated("GET /invoices/{id}").scopes(["invoices"]);
    server
        .route(webhook, paid)
        .route(invoices, invoice)
        .route(Route::public("PUT /invoices/{case}"), odd)
        .route(Route::public("PUT /unmasked/{case}").mask(false), odd)
}

fn server() -> Server<Settings> {
    with_routes(shop::server().with_state(Bodies::default()))
}

fn as_ada(server: Server<Settings>) -> Connect {
    let ada = Caller::new("ada").with_tenant("acme");
    let client = Client::in_memory(server).env("HOOK_SECRET", SECRET);
    client.caller(ada.with_scopes(["invoices"]))
}

async fn pay(client: &Client, body: &[u8]) -> u16 {
    let request = client
        .route("POST /hooks/paid")
        .header("x-signature", SECRET);
    let request = request.without_header("authorization").body(body);
    request.send().await.status()
}

#[tokio::test]
async fn a_webhook_gets_the_very_bytes_and_reaches_the_state_and_the_subscribers() {
    let client = as_ada(server()).connect().await;
    let filter = json!({"resourceSubscriptions": ["shop://payments"]});
    client.listen(filter).await;
    let unsigned = client.route("POST /hooks/paid");
    unsigned.send().await.expect_status(401);
    let body = b"\xef\xbb\xbf{ \xff\r\n";
    assert_eq!(pay(&client, body).await, 204);
    let taken = client.call("bodies", json!({})).await.text();
    assert_eq!(taken, json!([body]).to_string());
    let updated = "notifications/resources/updated";
    client.wait_for_notification(updated).await;
}

#[tokio::test]
async fn a_route_for_callers_has_the_guards_of_the_endpoint() {
    let client = as_ada(server()).env("MCP_ALLOWED_ORIGINS", "app.test");
    let client = client.connect().await;
    let get = || client.route("GET /invoices/7/?note=a+b%21");
    let expected = json!({"id": 7, "tenant": "acme", "note": "a b!", "authorization": null});
    assert_eq!(get().send().await.expect_status(200).json(), expected);
    assert_eq!(
        get().method("HEAD").send().await.expect_status(200).text(),
        ""
    );
    let refused = get().without_header("authorization").send().await;
    assert!(
        refused
            .expect_status(401)
            .header("www-authenticate")
            .is_some()
    );
    let bob = client.caller(Caller::new("bob")).connect().await;
    let refused = bob.route("GET /invoices/7").send().await;
    let challenge = refused.expect_status(403).header("www-authenticate");
    assert!(challenge.unwrap().contains(r#"scope="invoices""#));

    for line in ["GET /invoices/7", "POST /hooks/paid"] {
        let foreign = client.route(line).header("origin", "https://other.test");
        let refused = foreign.send().await;
        assert_eq!(refused.expect_status(403).json()["error"], "forbidden");
        assert_eq!(refused.header("access-control-allow-origin"), None);
    }
    let preflight = get().method("OPTIONS").header("origin", "https://app.test");
    let preflight = preflight.header("access-control-request-method", "PUT");
    let allowed = preflight.without_header("authorization").send().await;
    let methods = allowed.header("access-control-allow-methods");
    assert_eq!(methods, Some("GET, PUT"));
    let refused = get().method("DELETE").send().await;
    assert_eq!(refused.expect_status(405).header("allow"), Some("GET, PUT"));
    let refused = client.route("GET /invoices/seven").send().await;
    assert!(
        refused
            .expect_status(400)
            .text()
            .contains("id: invalid digit")
    );
    let refused = client.route("GET /invoices/0").send().await;
    assert!(
        refused
            .expect_status(404)
            .text()
            .contains("no such invoice")
    );
}

#[tokio::test]
async fn a_response_is_masked_and_one_that_cannot_be_sent_is_a_500() {
    let client = as_ada(server()).connect().await;
    let put = |case: &str| client.route(&format!("PUT /invoices/{case}"));
    let text = put("text").send().await;
    assert_eq!(text.text(), "[SECRET:HOOK_SECRET]");
    assert_eq!(text.header("x-secret"), Some("[SECRET:HOOK_SECRET]"));
    assert_eq!(text.header("x-content-type-options"), Some("nosniff"));
    assert_eq!(text.header("cache-control"), Some("no-store"));
    let json = put("json").send().await.json();
    assert_eq!(json, json!(["[SECRET:HOOK_SECRET]"]));
    let problem = put("problem").send().await;
    assert_eq!(problem.json(), json);
    let media_type = problem.header("content-type");
    assert_eq!(media_type, Some("application/problem+json"));
    let unmasked = client.route("PUT /unmasked/pdf").send().await;
    assert_eq!(unmasked.text(), format!("%PDF {SECRET}"));
    for case in ["pdf", "status", "header", "nan", "asks"] {
        let failed = put(case).send().await;
        assert!(failed.expect_status(500).text().contains("reference"));
    }
    assert_eq!(put("reads").body("\u{feff}7\r\n").send().await.text(), "7");
    put("reads").body("300").send().await.expect_status(400);
    let basic = put("echo").header("authorization", "Basic eDp5");
    assert_eq!(basic.send().await.text(), "Basic eDp5");
}

#[tokio::test]
async fn a_path_or_a_query_that_is_not_utf_8_is_a_400() {
    let client = as_ada(server()).connect().await;
    for line in ["GET /invoices/7?note=%ff", "PUT /invoices/%ff"] {
        let refused = client.route(line).send().await;
        assert!(refused.expect_status(400).text().contains("not UTF-8"));
    }
    let without = client.route("GET /invoices/7?other=%ff").send().await;
    assert_eq!(without.expect_status(200).json()["note"], Value::Null);
}

#[tokio::test]
async fn read_only_mode_stops_every_route_that_may_write() {
    let client = as_ada(server()).env("MCP_READ_ONLY", "true");
    let client = client.connect().await;
    assert_eq!(pay(&client, b"").await, 503);
    assert_eq!(client.call("bodies", json!({})).await.text(), "[]");
    let refused = client.route("PUT /invoices/echo").send().await;
    assert_eq!(refused.expect_status(503).header("retry-after"), Some("60"));
    assert!(refused.text().contains("MCP_READ_ONLY"));
    for line in ["GET /invoices/7", "HEAD /invoices/7"] {
        client.route(line).send().await.expect_status(200);
    }
}

#[tokio::test]
async fn each_request_has_one_record_without_its_path_or_query() {
    let records = Arc::new(Mutex::new(Vec::<Value>::new()));
    let seen = Arc::clone(&records);
    let server = server()
        .max_body_bytes(1000)
        .on_finished(move |record: &Record| {
            if record.method() == Some("route") {
                let fields: Vec<_> = record.fields().collect();
                let caller = record.caller().map(Caller::id);
                let line = json!([record.name(), caller, record.outcome(), fields]);
                seen.lock().unwrap().push(line);
            }
        });
    let client = as_ada(server).connect().await;
    assert_eq!(pay(&client, &[0; 1000]).await, 204);
    assert_eq!(pay(&client, &[0; 1001]).await, 413);
    client.route("POST /hooks/paid").send().await;
    client.route("GET /invoices/7?note=private").send().await;
    let expected = json!([
        ["POST /hooks/paid", null, "ok", [["order", "7"]]],
        ["POST /hooks/paid", null, "invalid_request", []],
        ["POST /hooks/paid", null, "unauthenticated", []],
        ["GET /invoices/{id}", "ada", "ok", []],
    ]);
    assert_eq!(json!(*records.lock().unwrap()), expected);
}

#[tokio::test]
async fn a_caller_has_one_rate_for_routes_and_tools_and_a_public_route_has_none() {
    let client = as_ada(server())
        .env("MCP_RATE_LIMIT", "2/h")
        .connect()
        .await;
    client.call("bodies", json!({})).await.expect_success();
    client
        .route("GET /invoices/7")
        .send()
        .await
        .expect_status(200);
    let refused = client.route("GET /invoices/7").send().await;
    let wait = refused.expect_status(429).header("retry-after").unwrap();
    assert!(wait.parse::<u32>().unwrap() > 60);
    for _ in 0..3 {
        assert_eq!(pay(&client, b"").await, 204);
    }
}

#[tokio::test]
async fn a_route_that_lacks_its_key_its_state_or_the_audit_file_answers_503() {
    let degraded = as_ada(server()).without_env("HOOK_SECRET").connect().await;
    // Without the key, its check of the signature would pass a request that has none.
    let refused = degraded.route("POST /hooks/paid").send().await;
    assert_eq!(refused.expect_status(503).json()["error"], "not_configured");

    let is_up = Arc::new(AtomicBool::new(false));
    let database = Arc::clone(&is_up);
    let late = shop::server().state(move |_| {
        let state = database.load(Ordering::Relaxed).then(Bodies::default);
        async { state.ok_or("db.internal is down") }
    });
    let client = as_ada(with_routes(late)).connect().await;
    let signed = client
        .route("POST /hooks/paid")
        .header("x-signature", SECRET);
    let refused = signed.send().await;
    assert!(!refused.expect_status(503).text().contains("db.internal"));
    client
        .route("GET /invoices/7")
        .send()
        .await
        .expect_status(200);
    is_up.store(true, Ordering::Relaxed);
    assert_eq!(pay(&client, b"").await, 204);

    let folder = tempfile::tempdir().unwrap();
    let unaudited = server().variable("MCP_AUDIT_PATH", folder.path().display());
    let client = as_ada(unaudited).connect().await;
    assert_eq!(pay(&client, b"").await, 503);
    client
        .route("GET /invoices/7")
        .send()
        .await
        .expect_status(200);
}

#[tokio::test]
async fn a_wrong_route_stops_start_up() {
    let public = Route::public;
    for (route, expected) in [
        (public("/hooks"), "write one of GET, POST"),
        (public("POST hooks"), "write one of GET, POST"),
        (public("POST /hooks/:id"), "such as {id}"),
        (public("POST /{a}/{a}/b"), "has {a} twice"),
        (public("POST /a").scopes(["b"]), "Route::authenticated"),
        (Route::authenticated("GET /a").scopes(["b c"]), "no scope"),
        (public("GET /a").requires(["HOOK_SECRT"]), "HOOK_SECRET?"),
        (public("GET /invoices/latest"), "could fit both"),
        (public("POST /hooks/paid/"), "could fit both"),
        (public("PUT /mcp/"), "own path /mcp"),
        (public("POST /health"), "own path /health"),
        (public("GET /ready"), "own path /ready"),
        (public("GET /{page}"), "own path"),
    ] {
        let refused = as_ada(server().route(route, odd)).try_connect().await;
        let said = refused.unwrap_err().to_string();
        assert!(said.contains(expected), "{said}");
    }
}

#[tokio::test]
async fn on_stdio_a_server_with_routes_serves_its_tools() {
    let client = Client::in_memory(server()).connect().await;
    client.call("bodies", json!({})).await.expect_success();
}

fn fixture() -> Fixture {
    Fixture::http().setup("routes").env("HOOK_SECRET", SECRET)
}

#[tokio::test]
async fn a_failure_tells_the_log_and_not_the_sender() {
    let fixture = fixture().env("MCP_ALLOWED_HOSTS", "127.0.0.1");
    let (server, http) = fixture.env("LOG_ERROR_DETAIL", "true").listening().await;
    let fail = http.without("authorization").to("POST /fail");
    let failed = fail.expect(500).await.saying("reference");
    assert!(!failed.body.contains("ledger"));
    server.says("the ledger refused [SECRET]").await;
    let panicked = fail.body("panic").expect(500).await.saying("panicked");
    assert!(!panicked.body.contains("over"));
    server.says("over [SECRET]").await;
    fail.with("host", "other.test").expect(403).await;
    http.expect(200).await;
    assert!(!server.stderr().contains(SECRET));
}

#[tokio::test]
async fn the_log_hints_at_more_only_where_it_has_left_the_cause_out() {
    let (server, http) = fixture().listening().await;
    http.to("POST /fail").expect(500).await;
    server.says("Route result").await;
    assert!(!server.stderr().contains("LOG_ERROR_DETAIL"));
    http.to("POST /fail").body("panic").expect(500).await;
    server
        .says("LOG_ERROR_DETAIL=true logs the cause, and RUST_BACKTRACE=1")
        .await;
}

#[tokio::test]
async fn strangers_who_only_announce_a_body_take_no_room() {
    let (_server, http) = fixture().listening().await;
    let fail = http.to("POST /fail").body("");
    let idle = fail.with("content-length", "4194304");
    let mut held = Vec::new();
    for _ in 0..9 {
        let mut connection = idle.with("expect", "100-continue").open().await;
        connection.read_until("100 Continue").await;
        held.push(connection);
    }
    let reached = fail.body(vec![b'x'; 20_000]).expect(500).await;
    reached.saying("reference");
    fail.with("content-length", "4194305").expect(413).await;
}

#[tokio::test]
async fn a_handler_that_waits_or_blocks_times_out() {
    let (server, http) = fixture()
        .env("MCP_TOOL_TIMEOUT_MS", "500")
        .listening()
        .await;
    http.to("POST /hold/late").expect(504).await;
    server.says("late dropped").await;
    http.to("POST /fail").body("block").expect(504).await;
    http.expect(200).await;
}

#[tokio::test]
async fn strangers_fill_only_their_own_places() {
    let fixture = fixture().without("HOOK_SECRET");
    let (server, http) = fixture
        .env("MCP_MAX_CONCURRENT_CALLS", "1")
        .listening()
        .await;
    server.says("set HOOK_SECRET to enable POST /fail").await;
    let held = http.to("POST /hold/first").open().await;
    server.says("first started").await;
    http.to("POST /hold/second").expect(503).await;
    http.call("whoami", json!({})).expect(200).await;
    server.release("first");
    held.response().await.having(200);
}

#[tokio::test]
async fn a_stop_waits_for_a_route_even_if_its_sender_has_left() {
    let (server, http) = fixture().listening().await;
    let waiting = http.to("POST /hold/waiting").open().await;
    let left = http.to("POST /hold/left").open().await;
    server.says("waiting started").await;
    server.says("left started").await;
    drop(left);
    server.signal(Signal::TERM);
    server.says("Received SIGTERM").await;
    server.release("waiting");
    waiting.response().await.having(200).saying("released");
    server.release("left");
    let log = soon("the exit", server.exits_cleanly()).await;
    assert!(log.contains("left finished"), "{log}");

    let (server, http) = fixture()
        .env("MCP_SHUTDOWN_GRACE_MS", "100")
        .listening()
        .await;
    let cut_off = http.to("POST /hold/slow").open().await;
    server.says("slow started").await;
    server.signal(Signal::TERM);
    cut_off.response().await.having(503).saying("cut_off");
    server.exits_cleanly().await;
}

#[tokio::test]
async fn a_mounted_route_is_drained_and_leaves_other_paths_alone() {
    let (server, http) = fixture().setup("mounted-routes").listening().await;
    http.to("POST /hold").expect(418).await;
    let held = http.to("POST /hold/first").open().await;
    server.says("first started").await;
    server.signal(Signal::USR1);
    server.says("shutdown began").await;
    http.to("POST /hold/second").expect(503).await;
    assert!(!server.stderr().contains("shutdown finished"));
    server.release("first");
    held.response().await.having(200);
    server.says("shutdown finished").await;
}

#[mcp_type]
struct Transfer {
    #[arg(min = 1)]
    amount: rust_decimal::Decimal,
    #[arg(max_length = 3)]
    currency: Option<String>,
}

#[tokio::test]
async fn a_body_is_held_to_its_type_and_keeps_its_digits() {
    let read = async |request: Request| {
        let transfer: Transfer = request.json()?;
        Ok(Response::new(200).text(transfer.amount.to_string()))
    };
    let server = Server::new("bank", "1.0.0").route(Route::public("POST /transfers"), read);
    let client = Client::in_memory(server).caller(Caller::new("ada"));
    let client = client.connect().await;
    let overlong = format!(r#"{{"amount": 1.{}1}}"#, "0".repeat(40));
    for (body, status, says) in [
        (
            r#"{"amount": 12345678901234567.89}"#,
            200,
            "12345678901234567.89",
        ),
        (
            r#"{"amount": "2.50", "currency": null, "new": 1}"#,
            200,
            "2.50",
        ),
        (r#"{"amount": "-5"}"#, 400, "amount: must be"),
        (
            r#"{"amount": 5, "currency": "euro"}"#,
            400,
            "currency: must have at most 3",
        ),
        (
            r#"{"amount": "1,50"}"#,
            400,
            "body: amount: must be a decimal number",
        ),
        (&overlong, 400, "amount: has more digits"),
        (r#"{"amount": 5} {}"#, 400, "body: "),
    ] {
        let reply = client.route("POST /transfers").body(body).send().await;
        let text = reply.expect_status(status).text();
        assert!(text.contains(says), "{body}: {text}");
    }
}
