//! A table with one case for each tool, which knows what is safe to run where.

use std::{
    collections::BTreeSet, fmt, io::Write, panic::AssertUnwindSafe, str::FromStr, sync::Arc,
};

use futures_util::{FutureExt, future::LocalBoxFuture};
use serde_json::Value;

use super::{Client, launch::random_hex};
use crate::{
    config::{Reader, Source},
    contract::tool_json,
    mask::Masker,
};

const TARGET_KEY: &str = "MCP_IT_TARGET";
const COSTLY_KEY: &str = "MCP_IT_ALLOW_COSTLY";

type Step = Box<dyn for<'a> Fn(&'a Client, &'a str) -> LocalBoxFuture<'a, ()>>;

fn step(body: impl AsyncFn(&Client, &str) + 'static) -> Step {
    let body = Arc::new(body);
    Box::new(move |client, run_id| {
        let body = Arc::clone(&body);
        Box::pin(async move { body(client, run_id).await })
    })
}

/// What a case does to the service behind the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CaseKind {
    /// It only reads. These alone run with `MCP_IT_TARGET=live`.
    Read,
    /// It creates or changes something.
    Write,
    /// It deletes or overwrites something.
    Destructive,
    /// It costs money, so it runs only with `MCP_IT_ALLOW_COSTLY=true`.
    Costly,
}

/// The test of one tool, for [`run_cases`].
#[must_use]
pub struct Case {
    tool: String,
    kind: CaseKind,
    needs: Vec<String>,
    body: Step,
    clean_up: Option<Step>,
}

impl Case {
    /// `body` gets the client, and an id that is unique to this run, for naming what it creates.
    pub fn new(
        tool: impl Into<String>,
        kind: CaseKind,
        body: impl AsyncFn(&Client, &str) + 'static,
    ) -> Self {
        Self {
            tool: tool.into(),
            kind,
            needs: Vec::new(),
            body: step(body),
            clean_up: None,
        }
    }

    /// Skips the case unless this key was given to the server. For a server that the client did not
    /// isolate, the test's own environment counts as well.
    pub fn needs(mut self, key: impl Into<String>) -> Self {
        self.needs.push(key.into());
        self
    }

    /// Runs after the body, with the same id, whether or not the body failed.
    pub fn clean_up(mut self, clean_up: impl AsyncFn(&Client, &str) + 'static) -> Self {
        self.clean_up = Some(step(clean_up));
        self
    }

    fn reason_to_skip(&self, gates: &Gates, client: &Client) -> Option<String> {
        let missing = self.needs.iter().filter(|key| !client.has_key(key));
        let missing: Vec<_> = missing.map(String::as_str).collect();
        if gates.target == Target::Live && self.kind != CaseKind::Read {
            Some(format!("{TARGET_KEY}=live runs reads only"))
        } else if self.kind == CaseKind::Costly && !gates.allows_costly {
            Some(format!("it is costly; set {COSTLY_KEY}=true to run it"))
        } else {
            (!missing.is_empty()).then(|| format!("it needs {}", missing.join(", ")))
        }
    }

    async fn run(&self, client: &Client, run_id: &str) -> Vec<String> {
        let mut failures = Vec::new();
        let clean_up = self.clean_up.iter().map(|step| ("its clean-up", step));
        for (stage, step) in [("the case", &self.body)].into_iter().chain(clean_up) {
            if let Err(panic) = AssertUnwindSafe(step(client, run_id)).catch_unwind().await {
                let owned = panic.downcast_ref::<String>().map(String::as_str);
                let message = owned.or(panic.downcast_ref().copied()).unwrap_or_default();
                failures.push(format!("{}: {stage} failed: {message}", self.tool));
            }
        }
        failures
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut case = f.debug_struct("Case");
        case.field("tool", &self.tool)
            .field("kind", &self.kind)
            .finish_non_exhaustive()
    }
}

/// Runs every case that `MCP_IT_TARGET`, `MCP_IT_ALLOW_COSTLY` and the credentials allow, in order.
/// Each other one prints `[SKIP]` and the reason, past the test runner's capture.
///
/// # Panics
///
/// At once, unless tools and cases match one to one and each read case's tool is read-only. At the
/// end, if a case failed.
pub async fn run_cases(client: &Client, cases: impl IntoIterator<Item = Case>) {
    let cases: Vec<Case> = cases.into_iter().collect();
    let mismatches = mismatches(&client.tools().await, &cases);
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));

    let gates = Gates::from_environment();
    let run_id = format!("it{}", random_hex::<6>());
    let mut failures = Vec::new();
    for case in &cases {
        match case.reason_to_skip(&gates, client) {
            Some(reason) => {
                // `eprintln!` would be captured, and shown only after a failure.
                let line = format!("[SKIP] {}: {reason}\n", case.tool);
                let _ = std::io::stderr().write_all(line.as_bytes());
            }
            None => failures.extend(case.run(client, &run_id).await),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The check that [`run_cases`] starts with, for a suite that has no case table: `covered` names
/// each tool that has a test.
///
/// ```
/// use mcp_runtime::{serde_json::json, testing::assert_tools_covered};
///
/// let tools = [json!({"name": "add"}), json!({"name": "remove"})];
/// assert_tools_covered(&tools, ["add", "remove"]);
/// ```
///
/// # Panics
///
/// If a tool is not named, or a name is no tool's.
#[track_caller]
pub fn assert_tools_covered(tools: &[Value], covered: impl IntoIterator<Item = impl AsRef<str>>) {
    let covered: Vec<_> = covered.into_iter().collect();
    let gaps = gaps(tools, &covered.iter().map(AsRef::as_ref).collect());
    assert!(gaps.is_empty(), "{}", gaps.join("\n"));
}

fn gaps(tools: &[Value], covered: &BTreeSet<&str>) -> Vec<String> {
    let listed: BTreeSet<_> = tools.iter().map(tool_json::name).collect();
    let stale = covered.difference(&listed);
    let stale = stale.map(|name| format!("there is a case for `{name}`, but no such tool"));
    let missed = listed.difference(covered);
    let missed = missed.map(|name| format!("the tool `{name}` has no case"));
    stale.chain(missed).collect()
}

fn mismatches(tools: &[Value], cases: &[Case]) -> Vec<String> {
    let mut covered = BTreeSet::new();
    let mut found = Vec::new();
    for Case { tool, kind, .. } in cases {
        match tool_json::find(tools, tool).map(tool_json::effect) {
            _ if !covered.insert(tool.as_str()) => found.push(format!("`{tool}` has two cases")),
            Some(effect) if *kind == CaseKind::Read && effect != "read-only" => found.push(format!(
                "`{tool}` is {effect}, so its case cannot be a read: reads run against live data"
            )),
            _ => {}
        }
    }
    found.extend(gaps(tools, &covered));
    found
}

struct Gates {
    target: Target,
    allows_costly: bool,
}

impl Gates {
    fn from_environment() -> Self {
        let mut reader = Reader::new(Source::environment_only(), Masker::default());
        let target = reader.optional(TARGET_KEY).unwrap_or(Target::Test);
        let allows_costly = reader.flag(COSTLY_KEY).unwrap_or(false);
        // A misspelt `live` must not run the writes.
        if let Err(error) = reader.finish() {
            panic!("{error}");
        }
        Self {
            target,
            allows_costly,
        }
    }
}

#[derive(PartialEq)]
enum Target {
    Test,
    Live,
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "test" => Ok(Self::Test),
            "live" => Ok(Self::Live),
            _ => Err("expected `test` or `live`"),
        }
    }
}
