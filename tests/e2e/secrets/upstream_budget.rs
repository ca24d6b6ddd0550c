//! An API's replies, which count against the budget of memory that requests use too.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::Path,
    routing::get,
};
use futures_util::{StreamExt, future, stream};
use mcp_runtime::{
    prelude::*,
    testing::Client,
    upstream::{Response, Upstream},
};
use serde_json::json;
use tokio::sync::{Semaphore, watch};

use super::tenants::{serve_to_tenants, signed_in};

#[derive(Clone)]
struct Depot {
    api: Upstream,
    /// How many calls have held a reply.
    holders: watch::Sender<usize>,
    /// Each permit lets one of them end.
    gate: Arc<Semaphore>,
    cache: Arc<Mutex<Vec<Response>>>,
}

#[mcp_server(name = "depot", state = Depot)]
mod depot {
    use super::*;

    /// Holds a reply until the gate opens.
    #[mcp_tool(annotations(read_only))]
    async fn hold(depot: State<Depot>, call: CallContext, bytes: usize) -> ToolResult<usize> {
        let request = depot.api.get("/stated/{bytes}").path("bytes", bytes);
        let reply = request.send(&call).await?;
        depot.holders.send_modify(|count| *count += 1);
        depot.gate.acquire().await?.forget();
        Ok(reply.bytes().len())
    }

    /// Keeps a reply after the call.
    #[mcp_tool(annotations(read_only))]
    async fn cache(depot: State<Depot>, call: CallContext, bytes: usize) -> ToolResult<()> {
        let request = depot.api.get("/stated/{bytes}").path("bytes", bytes);
        let reply = request.send(&call).await?;
        depot.cache.lock().unwrap().push(reply);
        Ok(())
    }

    /// Sends a write that waits for two seconds at most.
    #[mcp_tool(annotations(destructive))]
    async fn hurry(depot: State<Depot>, call: CallContext, bytes: usize) -> ToolResult<()> {
        let api = depot.api.clone().timeout(Duration::from_secs(2));
        let request = api.post("/stated/{bytes}").path("bytes", bytes);
        request.send(&call).await?;
        Ok(())
    }

    /// Holds some replies while it reads others, and leaves yet others unpolled meanwhile.
    #[mcp_tool(annotations(read_only))]
    async fn gather(depot: State<Depot>, call: CallContext, bytes: usize) -> ToolResult<usize> {
        let request = || depot.api.get("/chunked/{bytes}").path("bytes", bytes);
        let mut first = stream::iter([(); 3].map(|()| request().send(&call))).buffer_unordered(3);
        let mut replies = Vec::new();
        while let Some(reply) = first.next().await {
            replies.push(reply?);
            replies.push(request().send_outside_call().await?);
        }
        Ok(replies.iter().map(|reply| reply.bytes().len()).sum())
    }
}

impl Depot {
    async fn open() -> Self {
        let stated = async |Path(bytes): Path<usize>| vec![0_u8; bytes];
        let chunked = async |Path(bytes): Path<usize>| {
            let chunk = Ok::<_, Infallible>(Bytes::from(vec![0; bytes / 10]));
            Body::from_stream(stream::repeat(chunk).take(10))
        };
        let router = Router::new()
            .route("/stated/{bytes}", get(stated).post(stated))
            .route("/chunked/{bytes}", get(chunked));
        let api = Upstream::new(&super::serve(router).await).unwrap();
        Self {
            api: api.max_body_bytes(100_000_000),
            holders: watch::Sender::new(0),
            gate: Arc::new(Semaphore::new(0)),
            cache: Arc::default(),
        }
    }

    /// Runs `test` while one call holds all of the default budget but 4.4 MB.
    async fn while_nearly_full(&self, test: impl AsyncFnOnce(&Client)) {
        let server = depot::server().with_state(self.clone());
        let client = Client::in_memory(server).connect().await;
        let filling = client.call("hold", json!({"bytes": 88_000_000}));
        let (filled, ()) = tokio::join!(filling, async {
            self.until_holders(1).await;
            test(&client).await;
            self.gate.add_permits(1);
        });
        filled.expect_success();
    }

    async fn until_holders(&self, count: usize) {
        let mut holders = self.holders.subscribe();
        holders.wait_for(|holders| *holders >= count).await.unwrap();
    }
}

#[tokio::test]
async fn one_callers_replies_wait_at_its_share_and_another_is_served_meanwhile() {
    let depot = Depot::open().await;
    let url = serve_to_tenants(depot::server().with_state(depot.clone())).await;
    let greedy = signed_in(&url, "acme/ada/key").await;
    let quiet = signed_in(&url, "globex/eve/key").await;

    let calls = (0..12).map(|_| greedy.call("hold", json!({"bytes": 10_000_000})));
    let (results, ()) = tokio::join!(future::join_all(calls), async {
        // Each weighs 30 MB. Six fit in a share of 205 MB, and one call may go past the budget.
        depot.until_holders(7).await;
        let result = quiet.call("gather", json!({"bytes": 1_000_000})).await;
        assert_eq!(result.structured()["result"], 6_000_000);
        // This one is too large for what is left.
        let result = quiet.call("cache", json!({"bytes": 25_000_000})).await;
        result.expect_success();
        assert_eq!(*depot.holders.borrow(), 7);
        depot.gate.add_permits(12);
    });
    for result in results {
        assert_eq!(result.structured()["result"], 10_000_000);
    }
}

#[tokio::test]
async fn calls_that_each_hold_a_part_of_the_budget_and_need_more_all_end() {
    let depot = Depot::open().await;
    let test = async |client: &Client| {
        let calls = (0..20).map(|_| client.call("gather", json!({"bytes": 300_000})));
        for result in future::join_all(calls).await {
            assert_eq!(result.expect_success().structured()["result"], 1_800_000);
        }
    };
    depot.while_nearly_full(test).await;
}

#[tokio::test]
async fn a_reply_that_finds_no_room_in_time_says_so_and_that_its_write_was_done() {
    let depot = Depot::open().await;
    let large = json!({"bytes": 2_000_000});
    let test = async |client: &Client| {
        let (past_the_budget, ()) = tokio::join!(client.call("hold", large.clone()), async {
            depot.until_holders(2).await;
            (client.call("hurry", large.clone()).await)
                .expect_error("room for replies")
                .expect_error("do not repeat it");
            depot.gate.add_permits(2);
        });
        past_the_budget.expect_success();
    };
    depot.while_nearly_full(test).await;
}

#[tokio::test]
async fn a_reply_that_outlives_its_call_does_not_keep_the_next_from_going_past_the_budget() {
    let depot = Depot::open().await;
    let test = async |client: &Client| {
        for _ in 0..2 {
            let result = client.call("cache", json!({"bytes": 2_000_000})).await;
            result.expect_success();
        }
    };
    depot.while_nearly_full(test).await;
}
