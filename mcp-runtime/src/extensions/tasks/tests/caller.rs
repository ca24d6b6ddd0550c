//! A client that wants one job done, and remembers all that it is told.

use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    server::Kind,
    world::{Pending, World, text_of},
};

/// After this many refusals it stops calling.
const MAX_CALLS: usize = 12;
const POLL_INTERVAL: Duration = Duration::from_secs(3);

/// The reply to a `tools/call`, or the end of a task.
pub struct Told {
    /// The JSON-RPC id of the request, or the id of the task.
    pub request: String,
    pub reply: Value,
    /// In the order of the journal's steps.
    pub moment: usize,
}

pub struct Caller {
    pub job: usize,
    pub kind: Kind,
    pub told: Vec<Told>,
    pub task: Option<String>,
    pub cancels_at: Option<Duration>,
    arguments: Value,
    state: Option<String>,
    /// When it next sends a request, or `None` once it wants nothing more.
    next: Option<Duration>,
    calls: Vec<Pending>,
    poll: Option<Pending>,
    /// How often it sends its confirmation again although it was not told to.
    needless_retries: u32,
}

impl Caller {
    pub fn new(job: usize, kind: Kind, rng: &mut Rng) -> Self {
        let starts_at = Duration::from_millis(rng.u64(..8000));
        let steps = rng.u32(1..4);
        let fails_at = (rng.u32(..10) == 0).then(|| rng.u32(..steps));
        let step_ms = rng.u64(..3000);
        Self {
            job,
            kind,
            told: Vec::new(),
            task: None,
            cancels_at: (rng.u32(..10) == 0).then(|| starts_at + Duration::from_secs(rng.u64(..8))),
            arguments: json!({"job": job, "steps": steps, "step_ms": step_ms, "fails_at": fails_at}),
            state: None,
            next: Some(starts_at),
            calls: Vec::new(),
            poll: None,
            needless_retries: rng.u32(..3),
        }
    }

    pub fn is_done(&self) -> bool {
        self.next.is_none() && self.calls.is_empty() && self.poll.is_none()
    }

    /// Reads its replies, and sends what is due to `replica`.
    pub fn act(&mut self, world: &mut World, replica: usize, rng: &mut Rng) {
        for mut call in std::mem::take(&mut self.calls) {
            match call.reply() {
                Some(reply) => self.hear_call(world, call.id, reply),
                None => self.calls.push(call),
            }
        }
        if let Some(reply) = self.poll.as_mut().and_then(Pending::reply) {
            self.poll = None;
            self.hear_poll(world, replica, reply);
        }
        if self.state.is_some() && self.needless_retries > 0 && rng.u32(..4) == 0 {
            self.needless_retries -= 1;
            self.call(world, replica);
        }
        if self.poll.is_some() || self.next.take_if(|next| *next <= world.now).is_none() {
            return;
        }
        let Some(task) = &self.task else {
            return self.call(world, replica);
        };
        if self.cancels_at.is_some_and(|time| time <= world.now) {
            world.cancel(replica, task);
        }
        self.poll = Some(world.get(replica, task));
    }

    fn call(&mut self, world: &mut World, replica: usize) {
        let state = self.state.as_deref();
        let call = world.call(replica, &self.kind.name(), &self.arguments, state);
        self.calls.push(call);
    }

    fn hear_call(&mut self, world: &World, request: String, reply: Value) {
        let text = text_of(&reply);
        let may_retry = text.contains("did not run, because") || text.contains("not found");
        // To send a confirmation again is safe whatever became of it.
        let wants_to_know =
            self.state.is_some() && (reply.is_null() || text.contains("may have run"));
        if let Some(task) = reply["taskId"].as_str() {
            self.task = Some(task.to_owned());
            self.next = Some(world.now);
        } else if let Some(state) = reply["requestState"].as_str() {
            self.state = Some(state.to_owned());
            self.next = Some(world.now);
        } else if (may_retry || wants_to_know) && self.task.is_none() && self.told.len() < MAX_CALLS
        {
            self.next = Some(world.now + Duration::from_millis(300) * self.told.len() as u32);
        }
        self.note(world, request, reply);
    }

    fn hear_poll(&mut self, world: &mut World, replica: usize, reply: Value) {
        let task = self.task.clone().unwrap();
        let has_ended = match reply["status"].as_str() {
            Some("working") => false,
            Some("input_required") => {
                world.confirm_task(replica, &task);
                false
            }
            Some(_) => true,
            None => text_of(&reply).contains("no such task"),
        };
        match has_ended {
            true => self.note(world, task, reply),
            false => self.next = Some(world.now + POLL_INTERVAL),
        }
    }

    fn note(&mut self, world: &World, request: String, reply: Value) {
        self.told.push(Told {
            request,
            reply,
            moment: world.journal.tick(),
        });
    }
}
