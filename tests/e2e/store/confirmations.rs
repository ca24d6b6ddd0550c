//! What a second request with one request state hears, on the memory store and on one that lasts.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use mcp_runtime::{prelude::*, store::MemoryStore, testing::Client};
use serde_json::{Value, json};

use super::{KEY, send, text};

#[mcp_type]
struct Consent {
    agreed: bool,
}

type Writes = Arc<AtomicUsize>;

#[mcp_server(state = Writes)]
mod bank {
    use super::*;

    /// Asks twice, and writes unless the last answer is no.
    #[mcp_tool(annotations(destructive))]
    async fn close(writes: State<Writes>, call: CallContext) -> ToolResult<()> {
        let _ = call.elicit::<Consent>("first", "Close it?").await?;
        if let Answer::Accept(_) = call.elicit::<Consent>("second", "Really?").await? {
            writes.fetch_add(1, SeqCst);
        }
        Ok(())
    }
}

/// A store that is given to the builder counts as one that lasts.
async fn serve(writes: &Writes, has_store: bool) -> Client {
    let mut server = bank::server().with_state(Arc::clone(writes));
    if has_store {
        server = server.with_store(MemoryStore::new(1 << 20));
    }
    let server = Client::in_memory(server).env("MCP_STATE_KEY", KEY);
    server.on_elicitation(|_| Answer::Cancel).connect().await
}

async fn answer(client: &Client, question: &Value, action: &str) -> Value {
    let key = question["inputRequests"].as_object().unwrap().keys().next();
    let params = json!({
        "name": "close",
        "requestState": question["requestState"],
        "inputResponses": {key.unwrap(): {"action": action, "content": {"agreed": true}}},
    });
    client.request("tools/call", params).await.unwrap()
}

async fn last_question(client: &Client) -> Value {
    answer(client, &send(client, "close", json!({})).await, "accept").await
}

#[tokio::test]
async fn a_write_that_was_declined_is_not_said_to_have_run() {
    for (has_store, action) in [(false, "decline"), (true, "cancel")] {
        let writes = Writes::default();
        let client = serve(&writes, has_store).await;
        let question = last_question(&client).await;
        answer(&client, &question, action).await;
        let again = answer(&client, &question, "accept").await;
        assert!(text(&again).contains("may have run"), "{again}");
        assert_eq!(writes.load(SeqCst), 0);
    }
}

#[tokio::test]
async fn a_round_that_is_sent_twice_leads_to_one_write() {
    for has_store in [false, true] {
        let writes = Writes::default();
        let client = serve(&writes, has_store).await;
        let first = send(&client, "close", json!({})).await;
        let second = answer(&client, &first, "accept").await;
        // An answer that differs makes a state that differs.
        let fork = answer(&client, &first, "decline").await;
        assert_eq!(answer(&client, &second, "accept").await["isError"], false);
        let again = answer(&client, &fork, "accept").await;
        assert!(text(&again).contains("already ran"), "{again}");
        assert_eq!(writes.load(SeqCst), 1);
    }
}

#[tokio::test]
async fn without_a_store_another_process_does_not_repeat_a_write() {
    let writes = Writes::default();
    let client = serve(&writes, false).await;
    let question = last_question(&client).await;
    answer(&client, &question, "accept").await;
    let again = answer(&serve(&writes, false).await, &question, "accept").await;
    assert!(text(&again).contains("may have run"), "{again}");
    assert!(text(&again).contains("MCP_STORE_URL"), "{again}");
    assert_eq!(writes.load(SeqCst), 1);
}
