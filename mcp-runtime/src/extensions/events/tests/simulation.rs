//! Runs that are made up from a seed: a time of faults, then calm, then positions that start
//! again, and then the unsubscription.

use std::{collections::HashSet, sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use fastrand::Rng;
use http::StatusCode;
use serde_json::{Map, Value, json};

use super::outside::{Facts, Outside, log};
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
    received: HashSet<u64>,
    /// Whether the log was emptied, and the client has yet to hear of it.
    is_emptied: bool,
    loses_responses: bool,
    gaps: usize,
    /// The events that arrived before the client had heard of a gap before them.
    early: usize,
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
            received: HashSet::new(),
            is_emptied: false,
            loses_responses: false,
            gaps: 0,
            early: 0,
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
        let [
            evicts,
            ends_replicas,
            pauses,
            forgets,
            restarts,
            is_choosy,
            loses_responses,
        ] = [3, 2, 2, 2, 3, 3, 2].map(|odds| self.rng.u32(..odds) == 0);
        let statuses = [
            None,
            None,
            Some(StatusCode::BAD_REQUEST),
            Some(StatusCode::INTERNAL_SERVER_ERROR),
        ];
        self.outside.facts().notice_status = statuses[self.rng.usize(..statuses.len())];
        self.outside.facts().is_choosy = is_choosy;
        self.loses_responses = loses_responses;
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
                // As on a store in memory, nothing is left but the client's cursor.
                18 | 19 if restarts => {
                    for replica in std::mem::take(&mut self.replicas) {
                        self.world.kill(replica);
                    }
                    self.world.store.evict(|_| true);
                    self.start_replica();
                    self.start_replica();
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
        self.outside.facts().is_choosy = false;
        self.loses_responses = false;
        let end_of_pauses = self.world.now + 3 * LEASE;
        while self.world.now < end_of_pauses
            || self.world.store.has_pending()
            || self.renewal.is_some()
        {
            self.step(Duration::from_secs(1))?;
        }
        self.renewal = Some(self.send(Method::AddWebhook, None));
        self.add_and_await(1)
    }

    /// The same events come twice more at the same positions, and the receiver must not drop them.
    fn start_again(&mut self) -> Checked {
        for _ in 0..2 {
            self.settle()?;
            self.outside.facts().log = 1..1;
            self.outside.facts().unwanted.clear();
            self.is_emptied = true;
            self.settle()?;
            self.renew_until("the client never heard that the log was emptied", |run| {
                !run.is_emptied
            })?;
            self.add_and_await(2)?;
        }
        Ok(())
    }

    /// Lets the holder read and save, so that no response has a position of the earlier log.
    fn settle(&mut self) -> Checked {
        (0..6).try_for_each(|_| self.step(Duration::from_millis(500)))
    }

    fn add_and_await(&mut self, count: u64) -> Checked {
        self.outside.facts().log.end += count;
        let last = self.outside.facts().log.end - 1;
        while !self.received.contains(&last) {
            if self.world.now > LONGEST_RUN {
                return Err("an event never arrived");
            }
            self.step(Duration::from_millis(250))?;
        }
        self.renew_until("a gap was never told", |run| run.reached >= last)
    }

    fn renew_until(&mut self, problem: &'static str, is_done: impl Fn(&Self) -> bool) -> Checked {
        while self.renewal.is_some() || !is_done(self) {
            if self.world.now > LONGEST_RUN {
                return Err(problem);
            }
            if self.renewal.is_none() {
                self.renewal = Some(self.send(Method::AddWebhook, None));
            }
            self.step(Duration::from_millis(500))?;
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
        for body in &facts.taken[self.seen..] {
            match (body["type"].as_str(), body["data"]["result"].as_u64()) {
                (Some("gap"), _) => self.hear_of_gap(&body["cursor"], &facts)?,
                (None, Some(id)) => self.receive(id, &facts)?,
                _ => return Err("the subscription was ended"),
            }
            self.keep_cursor(&body["cursor"])?;
        }
        self.seen = facts.taken.len();
        if let Some(reply) = self.renewal.as_mut().and_then(Pending::reply) {
            self.renewal = None;
            if self.loses_responses && self.rng.bool() {
                return Ok(());
            }
            if reply["truncated"] == true {
                self.hear_of_gap(&reply["cursor"], &facts)?;
            }
            if reply["cursor"].is_string() {
                self.keep_cursor(&reply["cursor"])?;
            }
        }
        Ok(())
    }

    fn receive(&mut self, id: u64, facts: &Facts) -> Checked {
        self.received.insert(id);
        self.early += usize::from(id > self.reached + 1);
        self.check_missing(id, facts)?;
        self.reach(self.reached);
        Ok(())
    }

    fn hear_of_gap(&mut self, cursor: &Value, facts: &Facts) -> Checked {
        self.gaps += 1;
        let (position, _) = open(cursor);
        if self.is_emptied && position == 0 {
            self.is_emptied = false;
            self.reached = 0;
            self.received.clear();
        }
        self.check_missing(position, facts)?;
        self.reach(position);
        Ok(())
    }

    fn check_missing(&self, up_to: u64, facts: &Facts) -> Checked {
        let is_in_order =
            (self.reached + 1..=up_to).all(|id| self.received.contains(&id) || facts.may_miss(id));
        is_in_order
            .then_some(())
            .ok_or("an event was skipped that could have been delivered")
    }

    fn reach(&mut self, position: u64) {
        self.reached = self.reached.max(position);
        while self.received.contains(&(self.reached + 1)) {
            self.reached += 1;
        }
    }

    fn keep_cursor(&mut self, cursor: &Value) -> Checked {
        self.cursor = cursor.clone();
        let (position, has_untold_gap) = open(cursor);
        let is_safe = position <= self.reached || has_untold_gap;
        is_safe
            .then_some(())
            .ok_or("a cursor passed a gap of which the client had not heard")
    }

    fn run(&mut self) -> Checked {
        self.misbehave()?;
        self.calm_down()?;
        self.start_again()?;
        self.unsubscribe()
    }
}

/// The position of a cursor, and whether it is marked as past an untold gap, by the table in
/// `seal::cursor`.
fn open(cursor: &Value) -> (u64, bool) {
    let bytes = URL_SAFE_NO_PAD.decode(cursor.as_str().unwrap()).unwrap();
    let (offset, position) = bytes[2..bytes.len() - 16].split_at(8 * usize::from(bytes[1]));
    (serde_json::from_slice(position).unwrap(), offset == [0; 8])
}

#[test]
fn no_event_of_a_webhook_is_lost_silently_on_every_seed() {
    let mut failures = Vec::new();
    let [mut posts, mut gaps, mut repeats, mut early] = [0; 4];
    for seed in seeds() {
        let mut simulation = Simulation::new(seed);
        failures.extend(simulation.run().err().map(|problem| (seed, problem)));
        posts += simulation.outside.facts().posts;
        gaps += simulation.gaps;
        repeats += simulation.outside.facts().dropped;
        early += simulation.early;
    }
    println!(
        "Seeds {:?}: {posts} posts, {gaps} gaps, {repeats} repeats and {early} events before their gap",
        seeds()
    );
    assert!(
        failures.is_empty(),
        "these seeds broke a rule: {failures:?}"
    );
    if seeds() == QUICK_SEEDS {
        assert!(
            early > 0 && repeats > 0,
            "the faults never led to an untold gap or a repeat"
        );
    }
}

#[test]
fn a_seed_always_gives_the_same_run() {
    let trace = |seed| {
        let mut simulation = Simulation::new(seed);
        simulation.run().unwrap();
        let facts = simulation.outside.facts();
        let cursors = facts.taken.iter().map(|body| open(&body["cursor"]));
        (Vec::from_iter(cursors), facts.posts, simulation.world.now)
    };
    for seed in 0..10 {
        assert_eq!(trace(seed), trace(seed));
    }
}
