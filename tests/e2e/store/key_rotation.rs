//! `MCP_STATE_KEY_PREVIOUS`, through each step of the manual's rolling change of the key.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::SeqCst},
};

use mcp_runtime::{
    ChangeEvent, Server,
    prelude::*,
    store::MemoryStore,
    testing::{Client, Connect},
};
use serde_json::{Value, json};

use super::{KEY as OLD, confirmation, end_of, send, text};

const NEW: &str = "the-new-state-key-of-the-store-tests";
/// The key and the previous key at each step. Neighbours run side by side.
const STEPS: [Keys; 4] = [(OLD, ""), (OLD, NEW), (NEW, OLD), (NEW, "")];

type Keys = (&'static str, &'static str);
type Writes = Arc<AtomicU32>;

#[mcp_type]
struct Consent {
    confirm: bool,
}

#[mcp_server(name = "rotating", state = Writes)]
mod rotating {
    use super::*;

    /// Counts up.
    #[mcp_tool(annotations(read_only), paginated)]
    async fn count(cursor: Option<u32>, #[arg(default = 2)] limit: u32) -> Page<u32, u32> {
        let rows = (cursor.map_or(0, |last| last + 1)..).take(limit as usize + 1);
        Page::from_overfetch(rows.collect(), limit, |row| *row)
    }

    /// A text of several pages.
    #[mcp_tool(annotations(read_only), limits(bytes = 2000))]
    async fn story() -> TextPage {
        TextPage::from("Once more.\n".repeat(1000))
    }

    /// A result that is kept.
    #[mcp_tool(annotations(read_only), limits(bytes = 2000))]
    async fn report() -> String {
        "figures ".repeat(1000)
    }

    /// A task.
    #[mcp_tool(annotations(read_only), task)]
    async fn job() -> &'static str {
        "done"
    }

    /// Has a rate.
    #[mcp_tool(annotations(read_only), rate = "4/day")]
    async fn rationed() {}

    /// Asks, and then writes.
    #[mcp_tool(annotations(destructive))]
    async fn erase(context: CallContext, writes: State<Writes>) -> ToolResult<()> {
        let _ = context.elicit::<Consent>("confirm", "Sure?").await?;
        writes.fetch_add(1, SeqCst);
        Ok(())
    }
}

struct Fleet {
    store: MemoryStore,
    writes: Writes,
}

impl Fleet {
    fn new() -> Self {
        Self {
            store: MemoryStore::new(1 << 24),
            writes: Writes::default(),
        }
    }

    fn server(&self) -> Server {
        let server = rotating::server().with_state(Arc::clone(&self.writes));
        server.with_store(self.store.clone())
    }

    async fn replica(&self, keys: Keys) -> Client {
        with_keys(self.server(), keys).connect().await
    }
}

fn with_keys(server: Server, (key, previous): Keys) -> Connect {
    Client::in_memory(server)
        .env("MCP_STATE_KEY", key)
        .env("MCP_STATE_KEY_PREVIOUS", previous)
        .env("MCP_KEEP_OVERSIZE", "true")
        .on_elicitation(|_| Answer::Cancel)
}

/// Each pair of replicas that may run side by side, in both orders.
fn neighbours() -> impl Iterator<Item = (Keys, Keys)> {
    let pairs = STEPS.windows(2);
    pairs.flat_map(|pair| [(pair[0], pair[1]), (pair[1], pair[0])])
}

/// The word that follows `label` in a result's last block.
fn word_after(label: &str, result: &Value) -> String {
    let last = result["content"].as_array().unwrap().last().unwrap();
    let note = last["text"].as_str().unwrap();
    let (_, rest) = note.split_once(label).expect(note);
    let is_in_word = |sign: char| sign.is_ascii_alphanumeric() || "-_".contains(sign);
    let mut words = rest.split(|sign| !is_in_word(sign));
    words.find(|word| word.len() > 20).expect(note).to_owned()
}

#[tokio::test]
async fn what_one_replica_issues_its_neighbour_opens() {
    for (issuer_keys, opener_keys) in neighbours() {
        let fleet = Fleet::new();
        let issuer = fleet.replica(issuer_keys).await;
        let opener = fleet.replica(opener_keys).await;

        let page = send(&issuer, "count", json!({})).await;
        let cursor = &page["structuredContent"]["nextCursor"];
        let page = send(&opener, "count", json!({"cursor": cursor})).await;
        assert_eq!(page["structuredContent"]["items"], json!([2, 3]));

        let task = send(&issuer, "job", json!({})).await;
        assert_eq!(end_of(&opener, &task).await, "done");

        let handle = word_after("handle:", &send(&issuer, "report", json!({})).await);
        let part = send(&opener, "read_result", json!({"handle": handle})).await;
        assert!(text(&part).contains("figures figures"), "{part}");
    }
}

#[tokio::test]
async fn a_walk_through_a_text_outlasts_the_old_key() {
    let fleet = Fleet::new();
    let mut arguments = json!({});
    for keys in STEPS {
        let page = send(&fleet.replica(keys).await, "story", arguments).await;
        assert!(text(&page).starts_with("Once more."), "{page}");
        arguments = json!({"cursor": word_after("cursor", &page)});
    }
}

#[tokio::test]
async fn a_confirmed_write_runs_once_whichever_neighbours_get_it() {
    for (first_keys, second_keys) in neighbours() {
        let fleet = Fleet::new();
        let first = fleet.replica(first_keys).await;
        let second = fleet.replica(second_keys).await;
        for (round, issuer) in [(1, &first), (2, &second)] {
            let question = send(issuer, "erase", json!({})).await;
            let confirmed = confirmation("erase", json!({}), &question);
            let ran = first.request("tools/call", confirmed.clone()).await;
            assert_eq!(ran.unwrap()["isError"], false);
            let again = second.request("tools/call", confirmed).await.unwrap();
            assert!(text(&again).contains("already ran"), "{again}");
            assert_eq!(fleet.writes.load(SeqCst), round);
        }
    }
}

#[tokio::test]
async fn neighbours_share_a_rate() {
    let twice_the_same_key = ((OLD, OLD), (OLD, OLD));
    for (first_keys, second_keys) in neighbours().chain([twice_the_same_key]) {
        let fleet = Fleet::new();
        let first = fleet.replica(first_keys).await;
        let second = fleet.replica(second_keys).await;
        let mut admitted = 0;
        for replica in [&first, &second].repeat(4) {
            let result = send(replica, "rationed", json!({})).await;
            admitted += u32::from(result["isError"] == false);
        }
        assert_eq!(admitted, 4);
    }
}

#[tokio::test]
async fn a_change_is_heard_even_from_a_replica_whose_key_is_unknown() {
    for (speaker_keys, hearer_keys) in neighbours().chain([(STEPS[0], STEPS[3])]) {
        let fleet = Fleet::new();
        let speaker = fleet.server();
        let handle = speaker.handle();
        let _speaker = with_keys(speaker, speaker_keys).connect().await;
        let hearer = fleet.server();
        let _can_change = hearer.handle();
        let hearer = with_keys(hearer, hearer_keys).connect().await;
        hearer.listen(json!({"toolsListChanged": true})).await;
        handle.announce(ChangeEvent::Tools);
        let method = "notifications/tools/list_changed";
        hearer.wait_for_notification(method).await;
    }
}

#[tokio::test]
async fn a_key_that_was_dropped_opens_nothing() {
    let fleet = Fleet::new();
    let old = fleet.replica(STEPS[0]).await;
    let new = fleet.replica(STEPS[3]).await;
    let page = send(&old, "count", json!({})).await;
    let cursor = &page["structuredContent"]["nextCursor"];
    let refusal = send(&new, "count", json!({"cursor": cursor})).await;
    assert!(text(&refusal).contains("did not issue it"), "{refusal}");
    let question = send(&old, "erase", json!({})).await;
    let confirmed = confirmation("erase", json!({}), &question);
    new.request("tools/call", confirmed).await.unwrap_err();
    assert_eq!(fleet.writes.load(SeqCst), 0);
    let task = json!({"taskId": send(&old, "job", json!({})).await["taskId"]});
    let refusal = new.request("tasks/get", task).await.unwrap_err();
    assert!(refusal.message().contains("may have run"), "{refusal}");
}

#[tokio::test]
async fn a_previous_key_must_be_long_enough_and_have_a_successor() {
    for (keys, problem) in [
        ((NEW, "0123456789"), "MCP_STATE_KEY_PREVIOUS is too short"),
        (("", OLD), "MCP_STATE_KEY_PREVIOUS is set without"),
    ] {
        let started = with_keys(Fleet::new().server(), keys).try_connect().await;
        let error = started.unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}
