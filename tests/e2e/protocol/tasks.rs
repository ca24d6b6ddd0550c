//! Tasks in one process. What needs several, and Redis, is in `tests/clients/replicas.test.ts`.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use mcp_runtime::{
    Era,
    hooks::Denied,
    prelude::*,
    store::MemoryStore,
    testing::{Client, Connect, check_store},
};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

#[mcp_type]
struct Age {
    age: u32,
}

#[derive(Config)]
struct Settings {
    token: Option<Secret>,
}

/// What has run, and a gate that holds jobs until a test opens it.
#[derive(Clone)]
struct Bench(Arc<(Mutex<Vec<String>>, Semaphore)>);

impl Bench {
    fn note(&self, what: impl Into<String>) {
        self.0.0.lock().unwrap().push(what.into());
    }

    fn notes(&self) -> Vec<String> {
        self.0.0.lock().unwrap().clone()
    }

    async fn gate(&self) {
        self.0.1.acquire().await.unwrap().forget();
    }

    fn open(&self) {
        self.0.1.add_permits(1);
    }
}

#[mcp_server(name = "jobs", config = Settings, state = Bench)]
mod jobs {
    use super::*;

    /// Reports its text, waits at the gate, and returns it.
    #[mcp_tool(annotations(read_only), task)]
    async fn read(context: CallContext, bench: State<Bench>, text: String) -> String {
        bench.note(&text);
        context.progress(1, 2, &text);
        bench.gate().await;
        text
    }

    /// Finishes although it was cancelled.
    #[mcp_tool(annotations(additive), task)]
    async fn write(context: CallContext) -> &'static str {
        context.progress(0, None, "writing");
        context.cancelled().await;
        "written"
    }

    /// Asks twice, and under the same key.
    #[mcp_tool(annotations(additive), task)]
    async fn ask(context: CallContext, bench: State<Bench>) -> ToolResult<u32> {
        let asked = context.last_checkpoint()?.unwrap_or(0u32);
        let answer = context
            .elicit::<Age>("age", format!("Age {asked}?"))
            .await?;
        if asked == 0 {
            context.checkpoint(&1).await?;
            let _ = context.elicit::<Age>("other", "Another?").await?;
        }
        bench.note("asked");
        Ok(answer.accepted().map_or(0, |it| it.age))
    }

    /// Lists numbers that JavaScript would round.
    #[mcp_tool(annotations(read_only), paginated, task(required, ttl = "1h"))]
    async fn numbers(cursor: Option<u64>, limit: u32) -> Page<u64, u64> {
        let rows = (cursor.map_or(0, |it| it + 1)..5).map(|it| u64::MAX - it);
        Page::from_overfetch(rows.collect(), limit, |it| u64::MAX - it)
    }

    /// Saves checkpoints of these lengths.
    #[mcp_tool(annotations(read_only), task)]
    async fn save(context: CallContext, lengths: Vec<usize>) -> ToolResult<&'static str> {
        for length in lengths {
            context.checkpoint(&"x".repeat(length)).await?;
        }
        Ok("saved")
    }

    /// Never ends.
    #[mcp_tool(annotations(additive), task, timeout = "20ms")]
    async fn endless() {
        std::future::pending().await
    }

    /// Writes after a confirmation, and is no task.
    #[mcp_tool(annotations(destructive))]
    async fn confirmed(context: CallContext, bench: State<Bench>) -> ToolResult<()> {
        let _ = context.elicit::<Age>("age", "Sure?").await?;
        bench.note("confirmed");
        Ok(())
    }
}

fn bench() -> Bench {
    Bench(Arc::new((Mutex::default(), Semaphore::new(0))))
}

fn connect(bench: &Bench) -> Connect {
    let client = Client::in_memory(jobs::server().with_state(bench.clone()));
    client.on_elicitation(|_| Answer::Accept(json!({"age": 7})))
}

async fn send(client: &Client, tool: &str, arguments: Value) -> Value {
    let params = json!({"name": tool, "arguments": arguments});
    client.request("tools/call", params).await.unwrap()
}

/// The `params` that name the new task.
async fn start(client: &Client, tool: &str, arguments: Value) -> Value {
    let task = send(client, tool, arguments).await;
    assert_eq!(task["resultType"], "task", "{task}");
    json!({"taskId": task["taskId"]})
}

async fn until(client: &Client, task: &Value, key: &str, value: &str) -> Value {
    let mut seen = Value::Null;
    for _ in 0..3000 {
        seen = client.request("tasks/get", task.clone()).await.unwrap();
        if seen[key] == value {
            return seen;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("{key} never became {value}: {seen}")
}

#[tokio::test]
async fn the_memory_store_keeps_every_promise() {
    check_store(MemoryStore::new(1 << 24)).await;
}

#[tokio::test]
#[ignore = "needs Redis: tests/clients/replicas.test.ts starts one and runs this"]
async fn the_redis_store_keeps_every_promise() {
    let url = std::env::var("TEST_REDIS_URL").unwrap();
    check_store(mcp_runtime::store::RedisStore::new(&url).unwrap()).await;
}

#[tokio::test]
async fn a_task_shows_its_progress_and_its_result_masked() {
    let (bench, secret) = (bench(), "a-secret-of-the-server");
    let client = connect(&bench).env("TOKEN", secret).connect().await;
    let task = start(&client, "read", json!({"text": secret})).await;
    until(&client, &task, "statusMessage", "[SECRET] (1 of 2)").await;
    bench.open();
    let done = until(&client, &task, "status", "completed").await;
    assert_eq!(done["result"]["content"][0]["text"], "[SECRET:TOKEN]");
    assert_eq!(done["ttlMs"], 86_400_000);
    assert!(client.notifications().is_empty());
}

#[tokio::test]
async fn a_client_without_the_extension_gets_an_ordinary_call_or_a_refusal() {
    for era in super::ERAS {
        let bench = bench();
        let client = connect(&bench)
            .era(era)
            .capabilities(json!({}))
            .connect()
            .await;
        bench.open();
        let result = client
            .call_with_progress("read", json!({"text": "a"}))
            .await;
        assert_eq!(
            (result.text().as_str(), &result.progress()[0]["total"]),
            ("a", &json!(2.0))
        );
        let refused = client
            .request("tools/call", json!({"name": "numbers"}))
            .await;
        assert_eq!(refused.unwrap_err().code(), Some(-32021));
    }
}

#[tokio::test]
async fn the_test_client_follows_tasks_through_pages_and_questions() {
    let bench = bench();
    let client = connect(&bench).connect().await;
    let numbers: Vec<u64> = client.walk("numbers", json!({"limit": 2})).await;
    assert_eq!(numbers, [0, 1, 2, 3, 4].map(|it| u64::MAX - it));
    assert_eq!(
        send(&client, "numbers", json!({})).await["ttlMs"],
        3_600_000
    );

    assert_eq!(
        client.call("ask", json!({})).await.text(),
        r#"{"result":7}"#
    );
    let keys = client.received().into_iter().filter_map(|it| {
        Some(
            it["result"]["inputRequests"]
                .as_object()?
                .keys()
                .next()?
                .clone(),
        )
    });
    assert_eq!(Vec::from_iter(keys), ["age", "other#2", "age#3"]);
    assert_eq!(bench.notes(), ["asked"]);
}

#[tokio::test]
async fn a_call_that_could_never_run_becomes_no_task() {
    let server = jobs::server()
        .with_state(bench())
        .authorize(async |access| match access.arguments()["text"] == "no" {
            true => Err(Denied::because("Not that.")),
            false => Ok(()),
        });
    let client = Client::in_memory(server).connect().await;
    for (arguments, problem) in [(json!({}), "text"), (json!({"text": "no"}), "Not that.")] {
        let result = send(&client, "read", arguments).await;
        assert_eq!(result["isError"], true);
        assert!(result["content"].to_string().contains(problem), "{result}");
    }
}

#[tokio::test]
async fn cancelling_drops_a_read_and_lets_a_write_say_what_it_did() {
    let client = connect(&bench()).connect().await;
    for (tool, arguments, (key, value), end) in [
        (
            "read",
            json!({"text": "a"}),
            ("statusMessage", "a (1 of 2)"),
            "cancelled",
        ),
        (
            "write",
            json!({}),
            ("statusMessage", "writing"),
            "completed",
        ),
        ("ask", json!({}), ("status", "input_required"), "cancelled"),
    ] {
        let task = start(&client, tool, arguments).await;
        until(&client, &task, key, value).await;
        client.request("tasks/cancel", task.clone()).await.unwrap();
        until(&client, &task, "status", end).await;
    }
    let late = client.call("endless", json!({})).await.text();
    assert!(
        late.contains("timed out after 20 ms. The call may have run"),
        "{late}"
    );
}

#[tokio::test]
async fn tasks_wait_for_a_place_and_a_caller_may_hold_only_so_many() {
    let bench = bench();
    let client = connect(&bench).env("MCP_MAX_RUNNING_TASKS", "1");
    let client = client.env("MCP_MAX_TASKS_PER_CALLER", "2").connect().await;
    let first = start(&client, "read", json!({"text": "a"})).await;
    let second = start(&client, "read", json!({"text": "b"})).await;
    let refused = client.call("read", json!({"text": "c"})).await.text();
    assert!(refused.contains("2 unfinished tasks"), "{refused}");
    until(&client, &first, "statusMessage", "a (1 of 2)").await;
    assert_eq!(bench.notes(), ["a"]);
    bench.open();
    until(&client, &second, "statusMessage", "b (1 of 2)").await;
    start(&client, "read", json!({"text": "d"})).await;
}

#[tokio::test]
async fn a_full_store_refuses_a_task_or_says_that_its_result_was_lost() {
    let bench = bench();
    let client = connect(&bench)
        .env("MCP_MAX_STORE_BYTES", "100000")
        .connect()
        .await;
    let refused = client
        .call("read", json!({"text": "a".repeat(80_000)}))
        .await
        .text();
    assert!(refused.contains("did not run"), "{refused}");
    bench.open();
    let lost = client
        .call("read", json!({"text": "a".repeat(60_000)}))
        .await
        .text();
    assert!(lost.contains("no room to keep its result"), "{lost:.200}");
    assert_eq!(bench.notes().len(), 1);
}

#[tokio::test]
async fn a_task_gives_back_the_room_of_its_call_and_its_checkpoints() {
    let bench = bench();
    let client = connect(&bench).env("MCP_MAX_STORE_BYTES", "200000");
    let client = client.env("MCP_MAX_RUNNING_TASKS", "1").connect().await;
    let save = async |lengths: Value| client.call("save", json!({"lengths": lengths})).await;
    let refused = save(json!([10, 180_000])).await;
    refused.expect_error("checkpoint was not saved, because it is larger than one caller's share");
    for _ in 0..10 {
        assert_eq!(save(json!(vec![50_000; 5])).await.text(), "saved");
    }
    start(&client, "read", json!({"text": "has the slot"})).await;
    for _ in 0..20 {
        let waiting = start(&client, "read", json!({"text": "a".repeat(30_000)})).await;
        client.request("tasks/cancel", waiting).await.unwrap();
    }
}

#[tokio::test]
async fn answers_need_room_and_a_store_full_of_tasks_still_takes_a_confirmed_write() {
    let bench = bench();
    let client = connect(&bench).env("MCP_MAX_STORE_BYTES", "100000");
    let client = client.connect().await;
    let mut asking = start(&client, "ask", json!({})).await;
    until(&client, &asking, "status", "input_required").await;
    let refusal = loop {
        let reply = send(&client, "read", json!({"text": "a".repeat(1000)})).await;
        if let Some(text) = reply["content"][0]["text"].as_str() {
            break text.to_owned();
        }
    };
    let advice = " s. Retry after that. There may be room sooner, if a task of yours ends";
    assert!(refusal.contains(advice), "{refusal}");

    let content = json!({"age": 7, "padding": "a".repeat(30_000)});
    asking["inputResponses"] = json!({"age": {"action": "accept", "content": content}});
    let refusal = client.request("tasks/update", asking).await.unwrap_err();
    assert!(refusal.message().contains("still waits"), "{refusal}");
    client.call("confirmed", json!({})).await.expect_success();
}

#[tokio::test]
async fn a_task_expires_and_its_start_and_run_each_have_a_record() {
    let (bench, records) = (bench(), bench());
    let seen = records.clone();
    let server = jobs::server()
        .with_state(bench.clone())
        .on_finished(move |record| {
            if record.name() == Some("read") && record.task_id().is_some() {
                seen.note(record.outcome());
            }
        });
    let client = Client::in_memory(server)
        .env("MCP_TASK_TTL_MS", "3000")
        .connect()
        .await;
    let task = start(&client, "read", json!({"text": "a"})).await;
    bench.open();
    until(&client, &task, "status", "completed").await;
    assert_eq!(records.notes(), ["task_started", "ok"]);
    tokio::time::sleep(Duration::from_millis(3100)).await;
    let gone = client.request("tasks/get", task).await.unwrap_err();
    assert_eq!(gone.code(), Some(-32602));
}

#[tokio::test]
async fn a_confirmed_write_runs_once_and_a_bad_answer_does_not_use_it_up() {
    let bench = bench();
    let client = connect(&bench).era(Era::Modern).connect().await;
    for written in [1, 2] {
        let state = send(&client, "confirmed", json!({})).await["requestState"].take();
        let answer = |age: Value| {
            let responses = json!({"age": {"action": "accept", "content": {"age": age}}});
            let params =
                json!({"name": "confirmed", "requestState": state, "inputResponses": responses});
            client.request("tools/call", params)
        };
        answer(json!("old")).await.unwrap_err();
        assert_eq!(answer(json!(1)).await.unwrap()["isError"], false);
        let again = answer(json!(2)).await.unwrap().to_string();
        assert!(again.contains("already ran"), "{again}");
        assert_eq!(bench.notes().len(), written);
    }
}

#[tokio::test]
async fn a_shared_store_needs_a_key_and_a_usable_url() {
    let password = "the-password-of-redis";
    for (url, problem) in [
        (
            format!("redis://:{password}@127.0.0.1:1"),
            "needs MCP_STATE_KEY",
        ),
        (format!("http://:{password}@127.0.0.1:1"), "write redis://"),
    ] {
        let started = connect(&bench())
            .env("MCP_STORE_URL", url)
            .try_connect()
            .await;
        let error = started.unwrap_err().to_string();
        assert!(
            error.contains(problem) && !error.contains(password),
            "{error}"
        );
    }
}
