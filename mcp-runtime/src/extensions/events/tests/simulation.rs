//! Runs that are made up from a seed: a time of faults, then calm, and then the unsubscription.

use std::{collections::HashMap, sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::outside::{Outside, log};
use crate::{
    Caller,
    extensions::{
        events::extension::EventsExtension,
        interface::Extension,
        tasks::tests::{
            simulation::{QUICK_SEEDS, make_faulty, millis, seeds},
            world::{LEASE, Pending, World},
        },
    },
    handler::context::Request,
    wire::{Method, Params},
};

const TIME_OF_FAULTS: Duration = Duration::from_secs(20);
const LONGEST_RUN: Duration = Duration::from_secs(400);
const SECRET: &str = "whsec_c2VjcmV0IG9mIGEgc2ltdWxhdGVkIHJlY2VpdmVy";

/// The error is the rule that was broken.
type Checked = Result<(), &'static str>;

struct Simulation {
    rng: Rng,
    world: World,
    outside: Outside,
    replicas: Vec<usize>,
    /// The last cursor that the client got, from a response or from its receiver.
    cursor: Value,
    /// How many of the receiver's posts the client has seen.
    seen: usize,
    /// The client has every event up to here, or was told of its loss.
    reached: u64,
    gaps: usize,
    repeats: usize,
    renewal: Option<Pending>,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut world = World::new(&[]);
        world.set("MCP_EVENT_POLL_MS", 500);
        world.set("MCP_MAX_RESULT_ITEMS", rng.u32(1..8));
        let mut simulation = Self {
            outside: Outside::new(rng.fork()),
            rng,
            world,
            replicas: Vec::new(),
            cursor: Value::Null,
            seen: 0,
            reached: 0,
            gaps: 0,
            repeats: 0,
            renewal: None,
        };
        simulation.start_replica();
        simulation.start_replica();
        let first = simulation.send(Method::AddWebhook, None);
        simulation.cursor = simulation.world.wait(first)["cursor"].take();
        assert!(simulation.cursor.is_string());
        simulation
    }

    fn start_replica(&mut self) {
        let server = log::server().with_state(self.outside.clone());
        let outside = self.outside.clone();
        let replica = self.world.start_server(server, |instance| {
            let events = instance.extensions.get::<EventsExtension>().unwrap();
            events.use_verifier(Arc::new(outside.clone()));
            events.webhooks.network.get_or_init(|| Box::new(outside));
        });
        self.replicas.push(replica);
    }

    fn send(&mut self, method: Method, lifetime_ms: Option<u64>) -> Pending {
        let delivery =
            json!({"mode": "webhook", "url": "https://receiver.test/", "secret": SECRET});
        let others = [
            ("delivery", delivery),
            ("cursor", self.cursor.clone()),
            ("ttlMs", json!(lifetime_ms)),
        ];
        let others = others.into_iter().filter(|(_, value)| !value.is_null());
        let params = Params {
            name: Some("added".to_owned()),
            arguments: None,
            others: Map::from_iter(others.map(|(key, value)| (key.to_owned(), value))),
        };
        let mut request = Request::default();
        request.origin.caller = Some(Arc::new(Caller::new("ada")));
        let replica = self.replicas[self.rng.usize(..self.replicas.len())];
        self.world.spawn(replica, |instance, _| async move {
            let events = instance.extensions.get::<EventsExtension>().unwrap();
            events
                .answer(&instance.shared, method, &params, &request)
                .await
        })
    }

    /// Each seed leaves some kinds of fault out, since one kind can hide what another would show.
    fn misbehave(&mut self) -> Checked {
        let [evicts, ends_replicas, pauses, forgets] =
            [3, 2, 2, 3].map(|odds| self.rng.u32(..odds) == 0);
        make_faulty(&self.world.store, self.rng.fork());
        self.outside.facts().faults_in_100 = [0, 5, 20][self.rng.usize(..3)];
        while self.world.now < TIME_OF_FAULTS {
            self.outside.facts().log.end += self.rng.u64(..2);
            let index = self.rng.usize(..self.replicas.len());
            match self.rng.u32(..40) {
                0 | 1 if ends_replicas => {
                    self.world.kill(self.replicas.remove(index));
                    self.start_replica();
                }
                2 if ends_replicas => {
                    self.world.stop(self.replicas.remove(index));
                    self.start_replica();
                }
                3 | 4 if pauses => {
                    let time = millis(&mut self.rng, 3 * LEASE);
                    self.world.pause(self.replicas[index], time);
                }
                5..=7 if evicts => self.world.store.evict(|_| self.rng.u32(..3) == 0),
                8 | 9 if forgets => {
                    let log = &mut self.outside.facts().log;
                    log.start = self.rng.u64(log.start..=log.end);
                }
                10..=17 if self.renewal.is_none() => {
                    let lifetime = self.rng.u64(1000..12_000);
                    self.renewal = Some(self.send(Method::AddWebhook, Some(lifetime)));
                }
                _ => {}
            }
            let time = millis(&mut self.rng, Duration::from_millis(700));
            self.step(time)?;
        }
        Ok(())
    }

    fn calm_down(&mut self) -> Checked {
        self.world.store.heal();
        self.outside.facts().faults_in_100 = 0;
        let end_of_pauses = self.world.now + 3 * LEASE;
        while self.world.now < end_of_pauses
            || self.world.store.has_pending()
            || self.renewal.is_some()
        {
            self.step(Duration::from_secs(1))?;
        }
        self.renewal = Some(self.send(Method::AddWebhook, None));
        self.outside.facts().log.end += 1;
        while self.renewal.is_some() || self.reached + 1 < self.outside.facts().log.end {
            if self.world.now > LONGEST_RUN {
                return Err("an event never arrived");
            }
            self.step(Duration::from_millis(250))?;
        }
        Ok(())
    }

    fn unsubscribe(&mut self) -> Checked {
        let request = self.send(Method::RemoveWebhook, None);
        if self.world.wait(request)["resultType"] != "complete" {
            return Err("a live subscription could not be ended");
        }
        let posts = self.outside.facts().posts;
        self.outside.facts().log.end += 3;
        for _ in 0..2 * LEASE.as_secs() {
            self.step(Duration::from_secs(1))?;
        }
        let is_silent = self.outside.facts().posts == posts;
        is_silent
            .then_some(())
            .ok_or("a post followed the unsubscription")
    }

    /// Moves the world on, and checks all that the client was told meanwhile.
    fn step(&mut self, time: Duration) -> Checked {
        self.world.step(time);
        let outside = self.outside.clone();
        let facts = outside.facts();
        for post in &facts.taken[self.seen..] {
            let body = &post.body;
            match (body["type"].as_str(), body["data"]["result"].as_u64()) {
                (Some("gap"), _) => self.hear_of_gap(&body["cursor"], facts.log.start)?,
                (None, Some(id)) if id <= self.reached => self.repeats += 1,
                (None, Some(id)) if id == self.reached + 1 => self.reached = id,
                (None, _) => return Err("an event was skipped silently"),
                (Some(_), _) => return Err("the subscription was ended"),
            }
            self.keep_cursor(&body["cursor"])?;
        }
        self.seen = facts.taken.len();
        if let Some(reply) = self.renewal.as_mut().and_then(Pending::reply) {
            self.renewal = None;
            if reply["truncated"] == true {
                self.hear_of_gap(&reply["cursor"], facts.log.start)?;
            }
            if reply["cursor"].is_string() {
                self.keep_cursor(&reply["cursor"])?;
            }
        }
        Ok(())
    }

    fn hear_of_gap(&mut self, cursor: &Value, oldest_kept: u64) -> Checked {
        self.gaps += 1;
        let position = position_in(cursor);
        if position >= oldest_kept || oldest_kept == 1 {
            return Err("a gap covered an event that the log still had");
        }
        self.reached = self.reached.max(position);
        Ok(())
    }

    fn keep_cursor(&mut self, cursor: &Value) -> Checked {
        self.cursor = cursor.clone();
        let is_safe = position_in(cursor) <= self.reached;
        is_safe
            .then_some(())
            .ok_or("a cursor was ahead of what had arrived")
    }

    /// A receiver drops a post whose id it knows, so no two events may share one.
    fn check_ids(&self) -> Checked {
        let facts = self.outside.facts();
        let mut by_id = HashMap::new();
        for post in &facts.taken {
            let cursor = &post.body["cursor"];
            if *by_id.entry(&post.id).or_insert(cursor) != cursor {
                return Err("two messages had one id");
            }
        }
        Ok(())
    }

    fn run(&mut self) -> Checked {
        self.misbehave()?;
        self.calm_down()?;
        self.unsubscribe()?;
        self.check_ids()
    }
}

/// By the table in `seal::cursor`.
fn position_in(cursor: &Value) -> u64 {
    let bytes = URL_SAFE_NO_PAD.decode(cursor.as_str().unwrap()).unwrap();
    serde_json::from_slice(&bytes[2..bytes.len() - 16]).unwrap()
}

#[test]
fn no_event_of_a_webhook_is_lost_silently_on_every_seed() {
    let mut failures = Vec::new();
    let [mut posts, mut gaps, mut repeats] = [0; 3];
    for seed in seeds() {
        let mut simulation = Simulation::new(seed);
        failures.extend(simulation.run().err().map(|problem| (seed, problem)));
        posts += simulation.outside.facts().posts;
        gaps += simulation.gaps;
        repeats += simulation.repeats;
    }
    println!(
        "Seeds {:?}: {posts} posts, {gaps} gaps and {repeats} repeats",
        seeds()
    );
    assert!(
        failures.is_empty(),
        "these seeds broke a rule: {failures:?}"
    );
    if seeds() == QUICK_SEEDS {
        assert!(
            gaps > 0 && repeats > 0,
            "the faults never led to a gap or a repeat"
        );
    }
}

#[test]
fn a_seed_always_gives_the_same_run() {
    let trace = |seed| {
        let mut simulation = Simulation::new(seed);
        simulation.run().unwrap();
        let facts = simulation.outside.facts();
        let cursors = facts
            .taken
            .iter()
            .map(|post| position_in(&post.body["cursor"]));
        (Vec::from_iter(cursors), facts.posts, simulation.world.now)
    };
    for seed in 0..10 {
        assert_eq!(trace(seed), trace(seed));
    }
}
