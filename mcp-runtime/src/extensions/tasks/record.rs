//! A task's record, which is JSON at version 1.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    call::questions::OpenQuestion,
    catalog::tool::ToolEntry,
    clock::since_1970,
    handler::context::{Answers, GivenAnswer},
    wire::Refusal,
};

pub(super) const VERSION: u32 = 1;
pub(super) const PART_MAY_HAVE_RUN: &str =
    "Part of it may have run: check its effect before you repeat it.";
const SHORTEST_POLL_INTERVAL_MS: u64 = 100;
const LONGEST_POLL_INTERVAL_MS: u64 = 5000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub version: u32,
    pub tool: String,
    /// The store's name for the caller.
    pub owner: String,
    /// Milliseconds since 1970 by some replica's clock. It is shown, and decides nothing.
    pub created: u64,
    pub updated: u64,
    pub ttl_ms: u64,
    pub status: Status,
    pub message: Option<String>,
    /// Set from before a run begins until after it has ended.
    pub holder: Option<String>,
    /// How many holders have vanished since the task last made progress.
    pub losses: u32,
    pub is_cancelled: bool,
    pub checkpoint: Option<String>,
    pub answers: Answers,
    pub round: u32,
    #[serde(default)]
    pub effect: Effect,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Working,
    /// By the key that the client sees, which is never used twice.
    InputRequired(BTreeMap<String, OpenQuestion>),
    /// The result stays text, so that its numbers keep their digits.
    Completed(String),
    Failed(Value),
    Cancelled,
}

/// The most that a task's runs may have done, by what its tool declared as each run began.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Effect {
    /// No run has begun, or each one only asked questions.
    Nothing,
    Read,
    Idempotent,
    Write,
    /// The record was last written by a release that did not keep this.
    #[default]
    Unknown,
}

impl Effect {
    pub fn of(tool: &ToolEntry) -> Self {
        let annotations = tool.tool.annotations();
        if annotations.is_read_only() {
            Self::Read
        } else if annotations.is_idempotent() {
            Self::Idempotent
        } else {
            Self::Write
        }
    }

    pub fn writes(self) -> bool {
        self > Self::Read
    }
}

impl Status {
    pub fn failed(refusal: Refusal) -> Self {
        let mut error = json!({"code": refusal.code, "message": refusal.message});
        if let Some(data) = refusal.data {
            error["data"] = data;
        }
        Self::Failed(error)
    }

    pub fn is_final(&self) -> bool {
        !matches!(self, Self::Working | Self::InputRequired(_))
    }
}

pub(super) fn now_ms() -> u64 {
    since_1970().as_millis() as u64
}

impl Record {
    pub fn new(tool: &str, owner: String, ttl_ms: u64, answers: Answers) -> Self {
        let now = now_ms();
        Self {
            version: VERSION,
            tool: tool.to_owned(),
            owner,
            created: now,
            updated: now,
            ttl_ms,
            status: Status::Working,
            message: None,
            holder: None,
            losses: 0,
            is_cancelled: false,
            checkpoint: None,
            answers,
            round: 0,
            effect: Effect::Nothing,
        }
    }

    /// Gives the task a final status, and drops what only a run would need.
    pub fn end(&mut self, status: Status) {
        let is_half_done = status == Status::Cancelled && self.effect.writes();
        self.message = is_half_done.then(|| PART_MAY_HAVE_RUN.to_owned());
        self.status = status;
        self.holder = None;
        self.checkpoint = None;
        self.answers.clear();
    }

    /// A task that is running ends when its holder notices. Any other ends now.
    pub fn cancel(&mut self) {
        self.is_cancelled = true;
        if self.holder.is_none() {
            self.end(Status::Cancelled);
        }
    }

    /// Whether one of these responses is to an open question.
    pub fn awaits(&self, responses: &Map<String, Value>) -> bool {
        matches!(&self.status, Status::InputRequired(questions)
            if questions.keys().any(|key| responses.contains_key(key)))
    }

    pub fn answer(&mut self, responses: &Map<String, Value>) {
        let Status::InputRequired(questions) = &mut self.status else {
            return;
        };
        for (shown_key, response) in responses {
            if let Some(question) = questions.remove(shown_key) {
                let answer = GivenAnswer {
                    to: Some(question.digest),
                    response: response.clone(),
                };
                self.answers.insert(question.key, answer);
            }
        }
        if questions.is_empty() {
            self.status = Status::Working;
        }
    }

    /// The protocol's task, without its result.
    pub fn to_wire(&self, id: &str) -> Value {
        let time = |ms: u64| jiff::Timestamp::from_millisecond(ms as i64).unwrap_or_default();
        // A young task is worth asking about soon, and an old one is not.
        let interval = now_ms().saturating_sub(self.created) / 10;
        let mut task = json!({
            "taskId": id,
            "createdAt": format!("{:.3}", time(self.created)),
            "lastUpdatedAt": format!("{:.3}", time(self.updated)),
            "ttlMs": self.ttl_ms,
            "pollIntervalMs": interval.clamp(SHORTEST_POLL_INTERVAL_MS, LONGEST_POLL_INTERVAL_MS),
        });
        let status = match &self.status {
            Status::Working => "working",
            Status::InputRequired(questions) => {
                let requests = questions.iter();
                let requests = requests.map(|(key, question)| (key, question.request.clone()));
                task["inputRequests"] = requests.collect();
                "input_required"
            }
            Status::Completed(_) => "completed",
            Status::Failed(error) => {
                task["error"] = error.clone();
                "failed"
            }
            Status::Cancelled => "cancelled",
        };
        task["status"] = status.into();
        if let Some(message) = &self.message {
            task["statusMessage"] = message.as_str().into();
        }
        task
    }
}
