//! Runs that are made up from a seed: a time of faults, and then calm until every job has ended.

use std::{collections::BTreeMap, fmt::Write, ops::Range, time::Duration};

use fastrand::Rng;
use serde_json::json;

use super::{
    caller::Caller,
    rules::{self, Claim, Harm},
    server::{Kind, Release},
    store::{Answer, Fate, FaultyStore},
    world::{LEASE, World, text_of},
};

pub const QUICK_SEEDS: Range<u64> = 0..200;
const JOBS: usize = 4;
const TIME_OF_FAULTS: Duration = Duration::from_secs(20);
/// This is long enough to give up a task whose tool is gone, twice over.
const LONGEST_RUN: Duration = Duration::from_secs(400);

struct Simulation {
    rng: Rng,
    world: World,
    callers: Vec<Caller>,
    /// Those that get requests.
    replicas: Vec<(usize, Release)>,
    harm: Harm,
    /// What happened to the replicas and the store, for whoever must understand a failure.
    story: String,
}

impl Simulation {
    fn run(seed: u64) -> Self {
        let mut simulation = Self::new(seed);
        simulation.misbehave();
        simulation.calm_down();
        simulation
    }

    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let kinds = [(); JOBS].map(|()| Kind::ALL[rng.usize(..Kind::ALL.len())]);
        let callers = kinds.iter().enumerate();
        let callers = callers.map(|(job, &kind)| Caller::new(job, kind, &mut rng));
        let callers = callers.collect();
        // A server without any task tool does not look for tasks, so each release has `Read`.
        let mut offered = Kind::ALL.to_vec();
        offered.retain(|kind| *kind == Kind::Read || kinds.contains(kind));
        let mut world = World::new(&offered);
        world.set("MCP_MAX_RUNNING_TASKS", rng.u32(1..4));
        world.set("MCP_MAX_TASKS_PER_CALLER", rng.u32(2..8));
        let mut simulation = Self {
            rng,
            world,
            callers,
            replicas: Vec::new(),
            harm: Harm::default(),
            story: String::new(),
        };
        for _ in 0..simulation.rng.u32(2..4) {
            simulation.start_any_replica();
        }
        simulation
    }

    /// Each seed leaves some kinds of fault out, since one kind can hide what another would show.
    fn misbehave(&mut self) {
        let [evicts, ends_replicas, pauses] = [3, 2, 2].map(|odds| self.rng.u32(..odds) == 0);
        self.make_store_faulty();
        while self.world.now < TIME_OF_FAULTS {
            let index = self.rng.usize(..self.replicas.len());
            let replica = self.replicas[index].0;
            match self.rng.u32(..40) {
                0 | 1 if ends_replicas => {
                    self.tell(format_args!("{replica} is killed"));
                    self.world.kill(replica);
                    self.replace(index);
                }
                2 if ends_replicas => {
                    self.tell(format_args!("{replica} is told to stop"));
                    self.world.stop(replica);
                    self.replace(index);
                }
                3 | 4 if pauses => {
                    let time = millis(&mut self.rng, 3 * LEASE);
                    self.tell(format_args!("{replica} is paused for {time:?}"));
                    self.world.pause(replica, time);
                }
                5..=7 if evicts => {
                    let odds = self.rng.u32(1..6);
                    self.tell(format_args!("one key in {odds} is evicted"));
                    self.world.store.evict(|_| self.rng.u32(..odds) == 0);
                    self.harm.has_evicted = true;
                }
                _ => {}
            }
            let time = Duration::from_millis(self.rng.u64(20..700));
            self.step(time);
        }
    }

    fn make_store_faulty(&mut self) {
        let faults = make_faulty(&self.world.store, self.rng.fork());
        self.tell(format_args!("{faults}"));
    }

    fn calm_down(&mut self) {
        self.world.store.heal();
        let mut releases = self.replicas.iter().map(|(_, release)| *release);
        self.harm.is_rolled_back = releases.all(|release| release == Release::Old);
        // A late command may still set something going, which a lease and a sweep later would show.
        let mut quiet_since = self.world.now;
        while self.world.now < (quiet_since + 2 * LEASE).min(LONGEST_RUN) {
            self.step(Duration::from_millis(1500));
            if self.world.store.has_pending() || !self.callers.iter().all(Caller::is_done) {
                quiet_since = self.world.now;
            }
        }
    }

    /// Whether a new task runs, which it would not if a place or a count had leaked.
    fn takes_a_new_task(&mut self) -> bool {
        let (replica, _) = self.replicas[0];
        let arguments = json!({"job": JOBS});
        let call = self
            .world
            .call(replica, &Kind::Read.name(), &arguments, None);
        self.world.wait(call);
        let runs = self.world.journal.runs();
        runs.iter().any(|run| run.job == JOBS)
    }

    fn step(&mut self, time: Duration) {
        for caller in &mut self.callers {
            let (replica, _) = self.replicas[self.rng.usize(..self.replicas.len())];
            caller.act(&mut self.world, replica, &mut self.rng);
        }
        self.world.step(time);
    }

    fn replace(&mut self, index: usize) {
        self.replicas.remove(index);
        self.harm.has_ended_replicas = true;
        self.start_any_replica();
    }

    fn start_any_replica(&mut self) {
        let release = [Release::Old, Release::New][self.rng.usize(..2)];
        let replica = self.world.start(release);
        self.tell(format_args!("{replica} starts as {release:?}"));
        self.replicas.push((replica, release));
    }

    fn tell(&mut self, event: std::fmt::Arguments<'_>) {
        writeln!(self.story, "{:?}: {event}", self.world.now).unwrap();
    }

    /// The first rule that is broken, and all that is known of its job.
    fn check(&mut self) -> Result<(), (&'static str, String)> {
        // A caller whose replica died may never have got the id of a task that waits for an answer.
        if !self.harm.has_ended_replicas && !self.takes_a_new_task() {
            return Err(("a new task did not run afterwards", self.story.clone()));
        }
        let runs = self.world.journal.runs();
        self.callers.iter().try_for_each(|caller| {
            let runs: Vec<_> = runs.iter().filter(|run| run.job == caller.job).collect();
            rules::check(caller, &runs, &self.harm).map_err(|problem| {
                let mut story = format!(
                    "{}A job of {:?} ran as {runs:#?}\n",
                    self.story, caller.kind
                );
                for told in &caller.told {
                    let text = text_of(&told.reply);
                    let claim = Claim::of(told);
                    writeln!(
                        story,
                        "{} at {}: {claim:?} {text}",
                        told.request, told.moment
                    )
                    .unwrap();
                }
                (problem, story)
            })
        })
    }

    /// All that was done and said, without the ids, which are random.
    fn trace(&self) -> String {
        let runs = self.world.journal.runs();
        let steps: Vec<_> = runs.iter().map(|run| (run.replica, &run.steps)).collect();
        let told = self.callers.iter().flat_map(|caller| &caller.told);
        let told: Vec<_> = told.map(|told| (told.moment, Claim::of(told))).collect();
        let commands = self.world.store.take_log().len();
        format!("{}{steps:?} {told:?} {commands}", self.story)
    }
}

/// Has commands fail, stall and take effect late. Returns a description of that.
pub fn make_faulty(store: &FaultyStore, mut rng: Rng) -> String {
    let faults_in_100 = [0, 3, 10, 30][rng.usize(..4)];
    let stall_start = millis(&mut rng, TIME_OF_FAULTS);
    let stall = stall_start..stall_start + millis(&mut rng, 2 * LEASE);
    let description = format!("{faults_in_100}% of commands fail, and all stall in {stall:?}");
    store.set_rule(move |command| {
        if stall.contains(&command.now) {
            return Fate::delayed(stall.end - command.now);
        }
        if rng.u32(..100) >= faults_in_100 {
            return Fate::PROMPT;
        }
        let soon = millis(&mut rng, Duration::from_secs(2));
        let late = millis(&mut rng, 4 * LEASE);
        let applied = [None, Some(Duration::ZERO), Some(soon), Some(late)];
        let delay = millis(&mut rng, Duration::from_secs(2));
        let answers = [Answer::After(delay), Answer::Error, Answer::Never];
        Fate {
            applied: applied[rng.usize(..applied.len())],
            answer: answers[rng.usize(..answers.len())],
        }
    });
    description
}

pub fn millis(rng: &mut Rng, most: Duration) -> Duration {
    Duration::from_millis(rng.u64(1..=most.as_millis() as u64))
}

/// `SIMULATION_SEEDS`, such as `0..10000`, or else the quick ones.
pub fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SIMULATION_SEEDS") else {
        return QUICK_SEEDS;
    };
    let range = text.split_once("..");
    let range = range.and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    range.expect("SIMULATION_SEEDS must be a range, such as 0..10000")
}

#[test]
fn what_callers_are_told_is_true_on_every_seed() {
    let mut failures = BTreeMap::<_, Vec<u64>>::new();
    let mut claims = BTreeMap::<Claim, usize>::new();
    let mut runs = 0;
    for seed in seeds() {
        let mut simulation = Simulation::run(seed);
        if let Err((problem, story)) = simulation.check() {
            let seeds = failures.entry(problem).or_default();
            if seeds.is_empty() {
                println!("Seed {seed}: {problem}\n{story}");
            }
            seeds.push(seed);
        }
        runs += simulation.world.journal.runs().len();
        for told in simulation.callers.iter().flat_map(|caller| &caller.told) {
            *claims.entry(Claim::of(told)).or_default() += 1;
        }
    }
    println!(
        "Seeds {:?}: {runs} runs of handlers, and these replies: {claims:?}",
        seeds()
    );
    assert!(
        failures.is_empty(),
        "these seeds broke a rule: {failures:?}"
    );
    if seeds() == QUICK_SEEDS {
        assert_eq!(
            claims.len(),
            7,
            "the faults never led to some kind of reply"
        );
    }
}

#[test]
fn a_seed_always_gives_the_same_run() {
    for seed in 0..15 {
        assert_eq!(Simulation::run(seed).trace(), Simulation::run(seed).trace());
    }
}
