//! A store whose clock the test moves, and which decides a fate for each command.

use std::{
    collections::{BTreeMap, HashMap},
    future,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use tokio::sync::oneshot;

use crate::store::{Allowance, Listener, Store, StoreFuture};

/// A command as a [`Rule`] sees it.
pub struct Command<'a> {
    pub now: Duration,
    /// Without the server's prefix.
    pub name: &'a str,
    pub writes: bool,
}

#[derive(Clone, Copy)]
pub struct Fate {
    /// After how long it takes effect, if ever.
    pub applied: Option<Duration>,
    pub answer: Answer,
}

#[derive(Clone, Copy)]
pub enum Answer {
    /// This long after the command has taken effect.
    After(Duration),
    /// At once, as when a connection breaks.
    Error,
    Never,
}

impl Fate {
    pub const PROMPT: Self = Self::delayed(Duration::ZERO);
    pub const REFUSED: Self = Self {
        applied: None,
        answer: Answer::Error,
    };

    pub const fn delayed(time: Duration) -> Self {
        Self {
            applied: Some(time),
            answer: Answer::After(Duration::ZERO),
        }
    }
}

type Rule = Box<dyn FnMut(&Command<'_>) -> Fate + Send>;
type Event = Box<dyn FnOnce(&mut State) + Send>;

#[derive(Clone, Default)]
pub struct FaultyStore(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    now: Duration,
    slots: HashMap<String, Slot>,
    rule: Option<Rule>,
    /// By when each is due, and then by when it was planned.
    events: BTreeMap<(Duration, usize), Event>,
    /// Orders events and keys, since names are random and must not steer a run.
    counter: usize,
    /// Each command's name, with the bytes that it writes.
    log: Vec<(String, usize)>,
}

#[derive(Default)]
struct Slot {
    order: usize,
    expires: Duration,
    value: Vec<u8>,
    members: Vec<(String, Duration)>,
}

impl FaultyStore {
    pub fn set_rule(&self, rule: impl FnMut(&Command<'_>) -> Fate + Send + 'static) {
        self.state().rule = Some(Box::new(rule));
    }

    pub fn heal(&self) {
        self.state().rule = None;
    }

    pub fn advance_to(&self, now: Duration) {
        let mut state = self.state();
        state.now = now;
        state.slots.retain(|_, slot| slot.expires > now);
        while let Some(due) = state.events.first_entry().filter(|due| due.key().0 <= now) {
            due.remove()(&mut state);
        }
    }

    pub fn has_pending(&self) -> bool {
        !self.state().events.is_empty()
    }

    /// Forgets the keys that `is_lost` picks, which sees them from the oldest to the newest.
    pub fn evict(&self, mut is_lost: impl FnMut(&str) -> bool) {
        let mut state = self.state();
        let slots = state.slots.iter();
        let mut keys: Vec<_> = slots.map(|(key, slot)| (slot.order, key.clone())).collect();
        keys.sort();
        for (_, key) in keys.iter().filter(|(_, key)| is_lost(name_of(key))) {
            state.slots.remove(key);
        }
    }

    /// The commands since this was last called.
    pub fn take_log(&self) -> Vec<(String, usize)> {
        std::mem::take(&mut self.state().log)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// `written` is the size of the value, if the command writes.
    fn send<T: Send + 'static>(
        &self,
        key: &str,
        written: Option<usize>,
        apply: impl FnOnce(&mut State, &str) -> T + Send + 'static,
    ) -> StoreFuture<'static, T> {
        let mut state = self.state();
        let command = Command {
            now: state.now,
            name: name_of(key),
            writes: written.is_some(),
        };
        let logged = (command.name.to_owned(), written.unwrap_or(0));
        state.log.push(logged);
        let fate = state.rule.as_mut().map(|rule| rule(&command));
        let fate = fate.unwrap_or(Fate::PROMPT);
        let (sender, receiver) = oneshot::channel();
        let key = key.to_owned();
        if let Some(delay) = fate.applied {
            state.plan(delay, move |state| {
                let reply = apply(state, &key);
                if let Answer::After(delay) = fate.answer {
                    state.plan(delay, move |_| drop(sender.send(reply)));
                }
            });
        }
        Box::pin(async move {
            if matches!(fate.answer, Answer::Error) {
                return Err("the connection broke".into());
            }
            match receiver.await {
                Ok(reply) => Ok(reply),
                Err(_) => future::pending().await,
            }
        })
    }
}

impl State {
    fn plan(&mut self, delay: Duration, event: impl FnOnce(&mut Self) + Send + 'static) {
        if delay.is_zero() {
            return event(self);
        }
        self.counter += 1;
        let due = (self.now + delay, self.counter);
        self.events.insert(due, Box::new(event));
    }

    fn live(&self, key: &str) -> Option<&Slot> {
        self.slots.get(key).filter(|slot| slot.expires > self.now)
    }

    fn slot(&mut self, key: &str) -> &mut Slot {
        self.counter += 1;
        self.slots.entry(key.to_owned()).or_insert(Slot {
            order: self.counter,
            ..Slot::default()
        })
    }
}

fn name_of(key: &str) -> &str {
    key.splitn(3, ':').last().unwrap()
}

impl Store for FaultyStore {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        self.send(key, None, |state, key| Some(state.live(key)?.value.clone()))
    }

    fn swap<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        new: Option<(&'a [u8], Duration)>,
    ) -> StoreFuture<'a, bool> {
        let expected = expected.map(<[u8]>::to_vec);
        let (value, lifetime) = new.unwrap_or_default();
        let value = value.to_vec();
        self.send(key, Some(value.len()), move |state, key| {
            let is_expected = state.live(key).map(|slot| &slot.value) == expected.as_ref();
            if is_expected {
                let expires = state.now + lifetime;
                let slot = state.slot(key);
                slot.value = value;
                slot.expires = expires;
            }
            is_expected
        })
    }

    fn enter<'a>(
        &'a self,
        set: &'a str,
        member: &'a str,
        lifetime: Duration,
    ) -> StoreFuture<'a, usize> {
        let member = member.to_owned();
        self.send(set, Some(0), move |state, set| {
            let now = state.now;
            let slot = state.slot(set);
            slot.members.retain(|(known, _)| *known != member);
            slot.members.push((member, now + lifetime));
            slot.members.retain(|(_, expires)| *expires > now);
            slot.expires = slot.expires.max(now + lifetime);
            slot.members.len()
        })
    }

    fn members<'a>(&'a self, set: &'a str) -> StoreFuture<'a, Vec<String>> {
        self.send(set, None, |state, set| {
            let members = state.live(set).into_iter().flat_map(|slot| &slot.members);
            let live = members.filter(|(_, expires)| *expires > state.now);
            // A store may give them in any order, and the newest first is the least helpful.
            live.rev().map(|(member, _)| member.clone()).collect()
        })
    }

    fn spend<'a>(
        &'a self,
        allowances: &'a [Allowance],
    ) -> StoreFuture<'a, Option<(usize, Duration)>> {
        let [allowance] = allowances else {
            panic!("these servers have no rates, so only countdowns are spent");
        };
        let pace = allowance.pace;
        self.send(allowance.key(), Some(0), move |state, key| {
            let now = state.now;
            let slot = state.slot(key);
            let wait = slot.expires.saturating_sub(now + pace.burst);
            if wait.is_zero() {
                slot.expires = slot.expires.max(now) + pace.interval;
            }
            (!wait.is_zero()).then_some((0, wait))
        })
    }

    fn publish<'a>(&'a self, _: &'a str, _: &'a [u8]) -> StoreFuture<'a, ()> {
        panic!("these servers never change, so they have no events")
    }

    fn listen<'a>(&'a self, _: &'a str, _: Listener) -> StoreFuture<'a, ()> {
        panic!("these servers never change, so they have no events")
    }
}
