//! A handler runs again after a question, and must not send its write again.

use std::sync::{Arc, Mutex};

use axum::{Router, extract::Request, http::StatusCode};
use mcp_runtime::{Era, prelude::*, testing::Client, upstream::Upstream};
use serde_json::json;

#[mcp_type]
struct Consent {
    agreed: bool,
}

struct Apis {
    plain: Upstream,
    /// Gets its token with a POST.
    fetching: Upstream,
    unconnected: Upstream,
}

#[mcp_server(state = Apis)]
mod shop {
    use super::*;

    /// Sends one request, and then does what makes a handler run again.
    #[mcp_tool(annotations(destructive), task(manual))]
    async fn order(
        apis: State<Apis>,
        call: CallContext,
        first: String,
        then: String,
    ) -> ToolResult<()> {
        let request = match first.as_str() {
            "post" | "outside" => apis.plain.post("/orders"),
            "delete" => apis.plain.delete("/orders"),
            "conflict" => apis.plain.post("/conflict"),
            "search" => apis.plain.post("/search").idempotent(true),
            "token" => apis.fetching.get("/orders"),
            _ => apis.plain.get("/orders"),
        };
        let _ = match first.as_str() {
            "outside" => request.send_outside_call().await,
            _ => request.send(&call).await,
        };
        match then.as_str() {
            "url" => {
                return Err(ToolError::url_required(
                    "https://shop.test/pay",
                    "Pay first.",
                ));
            }
            "task" => call.begin_task().await,
            _ => drop(call.elicit::<Consent>("sure", "Sure?").await?),
        }
        Ok(())
    }

    /// Asks after a checkpoint, from which its next run goes on.
    #[mcp_tool(annotations(destructive), task)]
    async fn staged(apis: State<Apis>, call: CallContext) -> ToolResult<()> {
        if call.last_checkpoint::<bool>()?.is_none() {
            apis.plain.post("/orders").send(&call).await?;
            call.checkpoint(&true).await?;
        }
        let _ = call.elicit::<Consent>("sure", "Sure?").await?;
        Ok(())
    }

    /// Needs an account that the user has not connected.
    #[mcp_tool(annotations(read_only))]
    async fn account(apis: State<Apis>, call: CallContext) -> ToolResult<String> {
        Ok(apis.unconnected.get("/me").send(&call).await?.text().into())
    }

    /// Sends a number that JSON does not have.
    #[mcp_tool(annotations(destructive))]
    async fn reprice(apis: State<Apis>, call: CallContext) -> ToolResult<()> {
        apis.plain
            .post("/price")
            .json(&Some(f64::NAN))
            .send(&call)
            .await?;
        Ok(())
    }
}

/// A client, and the requests that the API has had.
async fn connect(era: Era) -> (Client, Arc<Mutex<Vec<String>>>) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let router = Router::new().fallback(async move |request: Request| {
        let line = format!("{} {}", request.method(), request.uri());
        log.lock().unwrap().push(line);
        match request.uri().path() {
            "/conflict" => StatusCode::CONFLICT,
            _ => StatusCode::OK,
        }
    });
    let plain = Upstream::new(&super::serve(router).await).unwrap();
    let tokens = plain.clone();
    let fetching = plain.clone().bearer_from(move |call: CallContext| {
        let request = tokens.post("/tokens");
        async move {
            request.send(&call).await?;
            Ok(Secret::new("sesame"))
        }
    });
    let unconnected = plain.clone().bearer_from(async |_| {
        Err(ToolError::url_required(
            "https://shop.test/connect",
            "Connect your account.",
        ))
    });
    let apis = Apis {
        plain,
        fetching,
        unconnected,
    };
    let server = Client::in_memory(shop::server().with_state(apis)).era(era);
    let server = server.on_elicitation(|question| match question["mode"].as_str() {
        Some("url") => Answer::Decline,
        _ => Answer::Accept(json!({"agreed": true})),
    });
    (server.connect().await, seen)
}

#[tokio::test]
async fn a_write_before_a_question_is_sent_once_and_the_author_is_told() {
    for (era, first, then) in [
        (Era::Modern, "post", "question"),
        (Era::Legacy, "post", "question"),
        (Era::Modern, "delete", "question"),
        (Era::Modern, "outside", "question"),
        (Era::Modern, "post", "url"),
        (Era::Modern, "post", "task"),
    ] {
        let (client, seen) = connect(era).await;
        let result = client
            .call("order", json!({"first": first, "then": then}))
            .await;
        result
            .expect_error("must ask first")
            .expect_error("do not repeat the call");
        assert_eq!(seen.lock().unwrap().len(), 1, "{first}, then {then}");
        assert!(client.questions().is_empty());
    }
}

#[tokio::test]
async fn a_request_that_changed_nothing_may_come_before_a_question() {
    for first in ["get", "conflict", "search", "token"] {
        let (client, _) = connect(Era::Modern).await;
        let result = client
            .call("order", json!({"first": first, "then": "question"}))
            .await;
        result.expect_success();
        assert_eq!(client.questions().len(), 1, "{first}");
    }
}

#[tokio::test]
async fn a_task_may_ask_after_a_write_that_a_checkpoint_has_passed() {
    let (client, seen) = connect(Era::Modern).await;
    client.call("staged", json!({})).await.expect_success();
    assert_eq!(*seen.lock().unwrap(), ["POST /orders"]);
}

#[tokio::test]
async fn a_credential_function_can_send_the_user_to_a_url() {
    let (client, seen) = connect(Era::Modern).await;
    let result = client.call("account", json!({})).await;
    result.expect_error("The user must open https://shop.test/connect");
    let asked = &client.questions()[0]["params"];
    assert_eq!(asked["url"], "https://shop.test/connect");
    assert_eq!(asked["message"], "Connect your account.");
    assert!(seen.lock().unwrap().is_empty());
}

#[tokio::test]
async fn nan_is_not_sent_to_an_api_as_null() {
    let (client, seen) = connect(Era::Modern).await;
    client.call("reprice", json!({})).await.expect_error("NaN");
    assert!(seen.lock().unwrap().is_empty());
}
