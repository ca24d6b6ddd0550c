//! Two releases of a server whose handlers write down all that they do.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Server,
    handler::context::CallContext,
    handler::result::{Reply, ToolResult},
    handler::tool::{Annotations, TaskSpec, Tool},
};

pub const HEADER: &str = "x-region";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Release {
    Old,
    New,
}

/// A tool, by what its handler does. Each has some steps, which write unless it is `Read`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Read,
    Write,
    /// Only the new release says that it is idempotent.
    Redeclared,
    /// Only the new release has it. It is idempotent.
    Added,
    /// Saves a checkpoint after each step.
    Batches,
    /// Is idempotent, and gives the value of [`HEADER`].
    Regional,
    /// A task that asks before it writes.
    Asking,
    /// Asks before it writes, and is no task.
    Confirmed,
    /// Asks, and then becomes a task that writes.
    ConfirmedTask,
}

impl Kind {
    pub const ALL: [Self; 9] = [
        Self::Read,
        Self::Write,
        Self::Redeclared,
        Self::Added,
        Self::Batches,
        Self::Regional,
        Self::Asking,
        Self::Confirmed,
        Self::ConfirmedTask,
    ];

    pub fn name(self) -> String {
        format!("{self:?}")
    }

    fn annotations(self, release: Release) -> Annotations {
        match (self, release) {
            (Self::Read, _) => Annotations::read_only(),
            (Self::Added | Self::Regional, _) | (Self::Redeclared, Release::New) => {
                Annotations::additive().idempotent()
            }
            _ => Annotations::additive(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    job: usize,
    steps: u32,
    step_ms: u64,
    /// The size of its checkpoints and of its result.
    padding: usize,
    /// The step at which it returns an error.
    fails_at: Option<u32>,
}

/// One run of a handler that got past its question.
#[derive(Debug)]
pub struct Run {
    pub job: usize,
    /// The JSON-RPC id of its request, or the id of its task.
    pub request: String,
    pub replica: usize,
    /// Whether its tool, or a checkpoint that it saved or began from, allows another run.
    pub may_be_repeated: bool,
    /// The moment of each step, in the order of [`Journal::tick`].
    pub steps: Vec<usize>,
    pub has_finished: bool,
}

#[derive(Clone, Default)]
pub struct Journal {
    runs: Arc<Mutex<Vec<Run>>>,
    clock: Arc<Mutex<usize>>,
}

impl Journal {
    pub fn runs(&self) -> MutexGuard<'_, Vec<Run>> {
        self.runs.lock().unwrap()
    }

    /// A number that is greater than any before it.
    pub fn tick(&self) -> usize {
        let mut clock = self.clock.lock().unwrap();
        *clock += 1;
        *clock
    }
}

#[derive(Clone)]
struct Handler {
    kind: Kind,
    release: Release,
    replica: usize,
    journal: Journal,
}

pub fn server(kinds: &[Kind], release: Release, replica: usize, journal: &Journal) -> Server {
    let is_offered = |kind: &&Kind| **kind != Kind::Added || release == Release::New;
    let tools = kinds.iter().filter(is_offered).map(|&kind| {
        let handler = Handler {
            kind,
            release,
            replica,
            journal: journal.clone(),
        };
        handler.into_tool()
    });
    tools.fold(Server::new("jobs", "1.0.0"), Server::tool)
}

impl Handler {
    fn into_tool(self) -> Tool {
        let kind = self.kind;
        let mut schema = json!({"type": "object", "additionalProperties": true});
        if kind == Kind::Batches && self.release == Release::New {
            schema["properties"] = json!({"unit": {"type": "integer"}});
        }
        let annotations = kind.annotations(self.release);
        let handler = move |arguments, context| self.clone().run(arguments, context);
        let mut tool = Tool::new(&kind.name(), "Does a job.", annotations, schema, handler);
        tool.0.task = (kind != Kind::Confirmed).then_some(TaskSpec {
            manual: kind == Kind::ConfirmedTask,
            ..TaskSpec::default()
        });
        tool
    }

    async fn run(self, arguments: Value, context: CallContext) -> ToolResult<Reply> {
        let arguments: Arguments = serde_json::from_value(arguments)?;
        let kind = self.kind;
        if matches!(kind, Kind::Asking | Kind::Confirmed | Kind::ConfirmedTask) {
            let page = "https://example.com/confirm";
            let _ = context.elicit_url("sure", "Sure?", page).await?;
            context.begin_task().await;
        }
        let mut text = "done".to_owned();
        if kind == Kind::Regional {
            text = context.header(HEADER).unwrap_or("no region").to_owned();
        }
        let padding = "x".repeat(arguments.padding);
        let checkpoint: Option<(u32, String)> = context.last_checkpoint()?;
        let index = self.begin(&context, arguments.job, checkpoint.is_some());
        for step in checkpoint.map_or(0, |(step, _)| step)..arguments.steps {
            if arguments.fails_at == Some(step) {
                return Err("The job failed.".into());
            }
            let moment = self.journal.tick();
            self.journal.runs()[index].steps.push(moment);
            if kind == Kind::Batches {
                self.journal.runs()[index].may_be_repeated = true;
                context.checkpoint(&(step + 1, &padding)).await?;
                for part in 0..3 {
                    context.progress(u64::from(3 * step + part), None, "");
                    tokio::time::sleep(Duration::from_millis(arguments.step_ms / 3)).await;
                }
            } else {
                tokio::time::sleep(Duration::from_millis(arguments.step_ms)).await;
            }
        }
        self.journal.runs()[index].has_finished = true;
        Ok(Reply::new(text + &padding))
    }

    /// Returns the run's index in the journal.
    fn begin(&self, context: &CallContext, job: usize, has_checkpoint: bool) -> usize {
        let annotations = self.kind.annotations(self.release);
        let mut runs = self.journal.runs();
        runs.push(Run {
            job,
            request: context.request().id.clone().unwrap(),
            replica: self.replica,
            may_be_repeated: has_checkpoint || annotations.is_idempotent(),
            steps: Vec::new(),
            has_finished: false,
        });
        runs.len() - 1
    }
}
