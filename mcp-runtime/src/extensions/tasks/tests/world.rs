//! Replicas that share a store, and a clock that moves in steps.
//!
//! Each replica has a runtime of its own, whose clock is paused. To drop that runtime is to kill the
//! process. To leave it out of some steps is to stop the process: when it is next run, all its
//! overdue timers fire at once.

use std::{sync::Arc, time::Duration};

use axum::http::{HeaderMap, HeaderValue};
use serde_json::{Map, Value, json};
use tokio::{
    runtime::{Builder, Runtime},
    sync::oneshot::{self, error::TryRecvError},
    time::{Instant, advance, sleep_until},
};

use super::{
    server::{HEADER, Journal, Kind, Release, server},
    store::FaultyStore,
};
use crate::{
    call::{settings::Exposure, tool::call_tool},
    config::{Reader, Source},
    extensions::tasks::{TaskRequests, Tasks},
    handler::context::{ClientInfo, Origin, Request, Resume, TASKS_EXTENSION},
    mask::Masker,
    server::Server,
    service::{Instance, ServerService},
    wire::Refusal,
};

pub const LEASE: Duration = Duration::from_secs(5);
pub const REGION: &str = "north";
const GRACE: Duration = Duration::from_secs(3);
const STEP: Duration = Duration::from_millis(100);

pub struct World {
    pub store: FaultyStore,
    pub journal: Journal,
    pub now: Duration,
    kinds: Vec<Kind>,
    variables: Vec<(String, String)>,
    /// `None` where one has ended.
    replicas: Vec<Option<Replica>>,
    requests: usize,
}

struct Replica {
    instance: Arc<Instance>,
    runtime: Runtime,
    /// One moment, by the world's clock and by its own.
    started: (Duration, Instant),
    paused_until: Duration,
    stopped: Option<Pending>,
}

/// A request that was sent.
pub struct Pending {
    pub id: String,
    reply: oneshot::Receiver<Value>,
}

impl Pending {
    /// The result, `{"error": MESSAGE}`, or `null` if the replica died first.
    pub fn reply(&mut self) -> Option<Value> {
        match self.reply.try_recv() {
            Ok(reply) => Some(reply),
            Err(TryRecvError::Closed) => Some(Value::Null),
            Err(TryRecvError::Empty) => None,
        }
    }
}

/// The text of a reply's error or result, or else the status message of its task.
pub fn text_of(reply: &Value) -> &str {
    let texts = [
        &reply["error"],
        &reply["error"]["message"],
        &reply["content"][0]["text"],
        &reply["result"]["content"][0]["text"],
        &reply["statusMessage"],
    ];
    texts.into_iter().find_map(Value::as_str).unwrap_or("")
}

impl World {
    pub fn new(kinds: &[Kind]) -> Self {
        let mut world = Self {
            store: FaultyStore::default(),
            journal: Journal::default(),
            now: Duration::ZERO,
            kinds: kinds.to_vec(),
            variables: Vec::new(),
            replicas: Vec::new(),
            requests: 0,
        };
        world.set("MCP_STATE_KEY", "the-key-that-all-these-replicas-share");
        world.set("MCP_TASK_LEASE_MS", LEASE.as_millis());
        world
    }

    /// Sets a variable for the replicas that start from now on.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.variables.push((name.to_owned(), value.to_string()));
    }

    /// Returns the number of the new replica.
    pub fn start(&mut self, release: Release) -> usize {
        let server = server(&self.kinds, release, self.replicas.len(), &self.journal);
        self.start_server(server, |_| {})
    }

    /// The same for any server. `prepare` runs before its background work starts.
    pub fn start_server(&mut self, server: Server, prepare: impl FnOnce(&Instance)) -> usize {
        let number = self.replicas.len();
        let mut builder = Builder::new_current_thread();
        let runtime = builder.enable_time().start_paused(true).build().unwrap();
        let spec = server.with_store(self.store.clone()).into_spec();
        let source = Source::from_values(self.variables.clone());
        let mut reader = Reader::new(source, Masker::default());
        let (instance, started) = runtime.block_on(async {
            let instance = spec.build(&mut reader, Exposure::Local);
            reader.finish().unwrap();
            instance.startup.start().await.unwrap();
            prepare(&instance);
            ServerService::shared(Arc::clone(&instance)).spawn_background();
            (instance, Instant::now())
        });
        self.replicas.push(Some(Replica {
            instance,
            runtime,
            started: (self.now, started),
            paused_until: Duration::ZERO,
            stopped: None,
        }));
        number
    }

    pub fn kill(&mut self, replica: usize) {
        self.replicas[replica] = None;
    }

    pub fn pause(&mut self, replica: usize, time: Duration) {
        if let Some(replica) = &mut self.replicas[replica] {
            replica.paused_until = self.now + time;
        }
    }

    /// Tells the replica to stop, and ends it once it has.
    pub fn stop(&mut self, replica: usize) {
        let stopped = self.spawn(replica, |instance, _| async move {
            ServerService::shared(instance).stop(GRACE).await;
            Ok("null".to_owned())
        });
        if let Some(replica) = &mut self.replicas[replica] {
            replica.stopped = Some(stopped);
        }
    }

    /// Moves every clock on, and runs each replica until it has nothing left to do.
    pub fn step(&mut self, time: Duration) {
        const LAST_BIT: Duration = Duration::from_millis(1);
        self.now += time;
        self.store.advance_to(self.now);
        for slot in &mut self.replicas {
            let is_awake = |replica: &&mut Replica| replica.paused_until <= self.now;
            let Some(replica) = slot.as_mut().filter(is_awake) else {
                continue;
            };
            let own_now = replica.started.1 + (self.now - replica.started.0);
            replica.runtime.block_on(async {
                advance((own_now - LAST_BIT).saturating_duration_since(Instant::now())).await;
                // A paused clock moves on by itself only once every task is idle.
                sleep_until(own_now).await;
            });
            if replica.stopped.as_mut().and_then(Pending::reply).is_some() {
                *slot = None;
            }
        }
    }

    pub fn run_for(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            self.step(STEP);
        }
    }

    pub fn wait(&mut self, mut pending: Pending) -> Value {
        for _ in 0..1000 {
            self.step(STEP);
            if let Some(reply) = pending.reply() {
                return reply;
            }
        }
        panic!("a request was never answered");
    }

    /// Sends `tools/call` with [`HEADER`]. With a `state` it also confirms.
    pub fn call(
        &mut self,
        replica: usize,
        tool: &str,
        arguments: &Value,
        state: Option<&str>,
    ) -> Pending {
        let capabilities = json!({"elicitation": {"url": {}}, "extensions": {TASKS_EXTENSION: {}}});
        let mut request = Request {
            client: Arc::new(ClientInfo {
                capabilities,
                ..ClientInfo::default()
            }),
            origin: origin(),
            resume: state.and_then(|state| Resume::of(Some(state.to_owned()), Some(yes()))),
            ..Request::default()
        };
        let tool = tool.to_owned();
        let arguments = arguments.to_string();
        self.spawn(replica, |instance, id| async move {
            request.id = Some(id);
            Ok(call_tool(&instance.shared, &tool, &arguments, request)
                .await?
                .json)
        })
    }

    pub fn get(&mut self, replica: usize, task: &str) -> Pending {
        let task = task.to_owned();
        self.spawn(replica, |instance, _| async move {
            Ok(
                TaskRequests::new(&tasks_of(&instance), &instance.shared, &origin())
                    .get(&task)
                    .await?
                    .0,
            )
        })
    }

    pub fn confirm_task(&mut self, replica: usize, task: &str) -> Pending {
        let task = task.to_owned();
        self.spawn(replica, |instance, _| async move {
            let origin = origin();
            let tasks = tasks_of(&instance);
            let requests = TaskRequests::new(&tasks, &instance.shared, &origin);
            requests.update(&task, &yes()).await?;
            Ok("{}".to_owned())
        })
    }

    pub fn cancel(&mut self, replica: usize, task: &str) -> Pending {
        let task = task.to_owned();
        self.spawn(replica, |instance, _| async move {
            TaskRequests::new(&tasks_of(&instance), &instance.shared, &origin())
                .cancel(&task)
                .await?;
            Ok("{}".to_owned())
        })
    }

    /// Does any work on a replica. It is given the id of its request, and returns JSON.
    pub fn spawn<F>(
        &mut self,
        replica: usize,
        work: impl FnOnce(Arc<Instance>, String) -> F,
    ) -> Pending
    where
        F: Future<Output = Result<String, Refusal>> + Send + 'static,
    {
        self.requests += 1;
        let id = self.requests.to_string();
        let (sender, reply) = oneshot::channel();
        if let Some(replica) = &self.replicas[replica] {
            let work = work(Arc::clone(&replica.instance), id.clone());
            replica.runtime.spawn(async move {
                sender.send(match work.await {
                    Ok(json) => serde_json::from_str(&json).unwrap(),
                    Err(refusal) => json!({"error": refusal.message}),
                })
            });
        }
        Pending { id, reply }
    }
}

pub fn tasks_of(instance: &Instance) -> Arc<Tasks> {
    instance.extensions.get().unwrap()
}

fn origin() -> Origin {
    let mut headers = HeaderMap::new();
    headers.insert(HEADER, HeaderValue::from_static(REGION));
    Origin {
        headers: Some(Arc::new(headers)),
        ..Origin::default()
    }
}

fn yes() -> Map<String, Value> {
    Map::from_iter([("sure".to_owned(), json!({"action": "accept"}))])
}
