//! Keeps a server responsive while handlers block their threads.
//!
//! A handler runs on one of the runtime's workers, which is cheapest. If it blocks there, as with
//! `thread::sleep`, two things keep everything else going:
//!
//! - The last free worker never runs a handler. It first passes its duties to a new thread.
//! - A thread of our own looks at the handlers that are being polled. While one is stuck, it wakes
//!   an idle worker, which then takes over the sockets, the timers and the queued tasks. It also
//!   gives a new task to the work that the stuck thread has [set aside](set_aside).
//!
//! A runtime with a single thread has nobody to take over, and gets only the log line.

use std::{
    mem,
    sync::{
        Arc, LazyLock, Mutex, Weak,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering},
    },
    thread::{self, Thread},
    time::Duration,
};

use futures_util::future::BoxFuture;
use tokio::runtime::{Handle, RuntimeFlavor};

use crate::mutex::lock;

const TICK: Duration = Duration::from_millis(25);
/// A poll that lasts this long is a mistake, and not a busy machine.
const TICKS_TO_REPORT: u64 = 20;
/// After this long without a poll the thread sleeps, so an idle server costs nothing.
const TICKS_TO_SLEEP: u64 = 40;

static TICKS: AtomicU64 = AtomicU64::new(0);
static POLLS_ON_WORKERS: AtomicUsize = AtomicUsize::new(0);
/// Polls whose thread has passed its duties on. If they counted as taking a worker, each slow
/// hand-over would cause the next, and a burst of quick calls would start dozens of threads.
static POLLS_HANDED_OVER: AtomicUsize = AtomicUsize::new(0);
static IS_ASLEEP: AtomicBool = AtomicBool::new(true);
/// A thread locks this only once, to add its slot.
static SLOTS: Mutex<Vec<Weak<Mutex<Slot>>>> = Mutex::new(Vec::new());

/// Without a thread, as at the system's limit, the rule of the last worker still holds.
static WATCHER: LazyLock<Option<Thread>> = LazyLock::new(|| {
    let spawned = thread::Builder::new().name("mcp-watchdog".into());
    Some(spawned.spawn(watch).ok()?.thread().clone())
});

thread_local! {
    static SLOT: Arc<Mutex<Slot>> = {
        let slot = Arc::default();
        lock(&SLOTS).push(Arc::downgrade(&slot));
        slot
    };
}

/// What one thread is doing. Only that thread and the watcher lock it.
#[derive(Default)]
struct Slot {
    polling: Option<Polling>,
    /// The tick at which the latest poll began.
    since: u64,
    aside: Option<Aside>,
}

#[derive(Clone)]
struct Polling {
    handler: Watched,
    runtime: Handle,
}

/// Work that waits for the thread's handler, and need not wait for a stuck one.
pub(crate) struct Aside {
    pub work: BoxFuture<'static, ()>,
    pub spawn: fn(&Handle, BoxFuture<'static, ()>),
}

/// Keeps `aside` while `poll` runs, and gives it back unless it has gone on in a task of its own.
/// `poll` must not panic.
pub(crate) fn set_aside(aside: Aside, poll: impl FnOnce()) -> Option<Aside> {
    SLOT.with(|slot| {
        // A handler may run a runtime of its own on this thread.
        let outer = lock(slot).aside.replace(aside);
        poll();
        mem::replace(&mut lock(slot).aside, outer)
    })
}

/// One run of a handler.
#[derive(Clone)]
pub(crate) struct Watched {
    name: Arc<str>,
    was_reported: bool,
}

impl Watched {
    pub fn new(name: Arc<str>) -> Self {
        Self {
            name,
            was_reported: false,
        }
    }

    /// Polls the handler once. `poll` must not panic.
    pub fn poll<T>(&mut self, poll: impl FnOnce() -> T) -> T {
        let runtime = Handle::current();
        let workers_taken = POLLS_ON_WORKERS.fetch_add(1, Ordering::SeqCst) + 1;
        let is_last_worker = runtime.runtime_flavor() == RuntimeFlavor::MultiThread
            && workers_taken >= runtime.metrics().num_workers();
        let polling = Polling {
            handler: self.clone(),
            runtime,
        };
        let outer = SLOT.with(|slot| lock(slot).begin(polling));
        if IS_ASLEEP.load(Ordering::SeqCst) && IS_ASLEEP.swap(false, Ordering::SeqCst) {
            WATCHER.iter().for_each(Thread::unpark);
        }
        let (outcome, count) = if is_last_worker {
            POLLS_HANDED_OVER.fetch_add(1, Ordering::SeqCst);
            POLLS_ON_WORKERS.fetch_sub(1, Ordering::SeqCst);
            (tokio::task::block_in_place(poll), &POLLS_HANDED_OVER)
        } else {
            (poll(), &POLLS_ON_WORKERS)
        };
        if let Some(ended) = SLOT.with(|slot| mem::replace(&mut lock(slot).polling, outer)) {
            self.was_reported = ended.handler.was_reported;
        }
        count.fetch_sub(1, Ordering::SeqCst);
        outcome
    }
}

impl Slot {
    /// Returns the poll that this one interrupts.
    fn begin(&mut self, polling: Polling) -> Option<Polling> {
        self.since = TICKS.load(Ordering::Relaxed);
        self.polling.replace(polling)
    }
}

fn watch() {
    loop {
        thread::sleep(TICK);
        let now = TICKS.fetch_add(1, Ordering::Relaxed) + 1;
        let slots: Vec<_> = {
            let mut slots = lock(&SLOTS);
            slots.retain(|slot| slot.strong_count() > 0);
            slots.iter().filter_map(Weak::upgrade).collect()
        };
        let youngest = slots.iter().map(|slot| inspect(slot, now)).min();
        if youngest.is_none_or(|ticks| ticks > TICKS_TO_SLEEP) {
            // A poll counts itself before it looks at this flag, so one of the two sees the other.
            IS_ASLEEP.store(true, Ordering::SeqCst);
            // A poll moves from the first count to the second, so this order misses none.
            let counts = [&POLLS_ON_WORKERS, &POLLS_HANDED_OVER];
            if counts.iter().all(|count| count.load(Ordering::SeqCst) == 0) {
                thread::park();
            }
        }
    }
}

/// Helps a thread if it is stuck. Returns the ticks since its latest poll began.
fn inspect(slot: &Mutex<Slot>, now: u64) -> u64 {
    let mut slot = lock(slot);
    let ticks = now.saturating_sub(slot.since);
    let Some(polling) = slot.polling.as_mut().filter(|_| ticks > 1) else {
        return ticks;
    };
    let Polling { handler, runtime } = polling.clone();
    polling.handler.was_reported |= ticks >= TICKS_TO_REPORT;
    let aside = slot.aside.take();
    drop(slot);
    // A task from outside wakes an idle worker.
    match aside {
        Some(Aside { work, spawn }) => spawn(&runtime, work),
        None => drop(runtime.spawn(async {})),
    }
    if ticks >= TICKS_TO_REPORT && !handler.was_reported {
        tracing::warn!(
            "{} has blocked its thread for {} ms, and cannot be stopped there; move that work into `blocking(..)`",
            handler.name,
            TICK.as_millis() * u128::from(ticks),
        );
    }
    ticks
}
