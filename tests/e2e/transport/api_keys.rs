//! Keys that a server hands out itself, and looks up in its state.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use mcp_runtime::{Caller, ChangeEvent, http::HttpOptions, prelude::*};
use serde_json::json;
use tokio::net::TcpListener;

use super::wire::{Http, listen, text};

/// The tenant of each key, or `None` while the database is down.
type Keys = Arc<Mutex<Option<HashMap<&'static str, &'static str>>>>;

#[mcp_server(state = Keys)]
mod shop {
    use super::*;

    /// Names the caller's tenant.
    #[mcp_tool(annotations(read_only))]
    async fn tenant(context: CallContext) -> String {
        let tenant = context.caller().and_then(Caller::tenant);
        tenant.unwrap_or_default().to_owned()
    }
}

fn server(keys: &Keys) -> Server {
    shop::server()
        .with_state(Arc::clone(keys))
        .api_keys(async |key, context| {
            let keys = context.state::<Keys>().await?;
            let keys = keys.lock().unwrap();
            let keys = keys.as_ref().ok_or("db.internal is down")?;
            let tenant = keys.get(key.expose());
            Ok(tenant.map(|&tenant| Caller::new("ada").with_tenant(tenant)))
        })
        // Options that come later must not undo the keys, and a key names no audience.
        .http(HttpOptions::new().public_url("https://shop.test/mcp"))
}

async fn serve(server: Server) -> Http {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let http = Http::new(listener.local_addr().unwrap().port());
    let router = server.into_router().unwrap();
    tokio::spawn(async { axum::serve(listener, router).await });
    http
}

#[tokio::test]
async fn each_request_is_the_caller_whom_its_key_names_now() {
    let known = HashMap::from([("first-key", "acme"), ("second-key", "globex")]);
    let keys = Arc::new(Mutex::new(Some(known.clone())));
    let http = serve(server(&keys).variable("MCP_AUTH_DISABLED", true)).await;

    for (key, tenant) in known {
        let call = http.bearer(key).call("tenant", json!({}));
        assert_eq!(text(&call.expect(200).await.json()), tenant);
    }
    http.without("authorization").expect(401).await;
    let guess = http.bearer("a-guess").expect(401).await;
    let challenge = guess.header("www-authenticate");
    assert_eq!(challenge, r#"Bearer error="invalid_token""#);

    keys.lock().unwrap().as_mut().unwrap().remove("first-key");
    http.bearer("first-key").expect(401).await;

    *keys.lock().unwrap() = None;
    let outage = http.bearer("second-key").expect(503).await;
    assert!(!outage.json().to_string().contains("db.internal"));
}

#[tokio::test]
async fn it_does_not_start_beside_another_way_to_name_callers() {
    let from_middleware = HttpOptions::new().caller_from(|_| Ok(Caller::new("ada")));
    let from_issuer = HttpOptions::new().oauth_issuer("https://login.test");
    for options in [from_middleware, from_issuer] {
        let server = server(&Keys::default()).http(options);
        let problem = server.into_router().unwrap_err().to_string();
        assert!(problem.contains("`api_keys` cannot be"), "{problem}");
    }
}

#[tokio::test]
async fn a_stream_of_changes_ends_with_its_key_in_both_eras() {
    const CHANGE: &str = "notifications/tools/list_changed";
    let keys = Arc::new(Mutex::new(Some(HashMap::from([("a-key", "acme")]))));
    let server = server(&keys).variable("MCP_HTTP_SESSIONS", true);
    let handle = server.handle();
    let http = serve(server).await.bearer("a-key");
    let mut modern = http.message(&listen()).open().await;
    modern.event("acknowledged").await;
    let session = http.in_session().await.to("GET /mcp");
    let mut legacy = session.open().await;
    legacy.read_until("200 OK").await;
    handle.announce(ChangeEvent::Tools);
    modern.event(CHANGE).await;
    legacy.event(CHANGE).await;

    keys.lock().unwrap().as_mut().unwrap().clear();
    handle.announce(ChangeEvent::Tools);
    for stream in [modern, legacy] {
        assert_eq!(stream.closed().await.matches(CHANGE).count(), 1);
    }

    // The change that ended the session's stream waits for its caller's next key.
    *keys.lock().unwrap() = Some(HashMap::from([("a-new-key", "acme")]));
    session.bearer("a-new-key").open().await.event(CHANGE).await;
}
