//! Keeps a server responsive while handlers block their threads.
//!
//! A handler runs on one of the runtime's workers, which is cheapest. If it blocks there, as with
//! `thread::sleep`, two things keep everything else going:
//!
//! - The last free worker never runs a handler. It first passes its duties to a new thread.
//! - A thread of our own looks at the handlers that are being polled. While one is stuck, it wakes
//!   an idle worker, which then takes over the sockets, the timers and the queued tasks.
//!
//! A runtime with a single thread has nobody to take over, and gets only the log line.

use std::{
    sync::{
        Arc, LazyLock, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, Thread},
    time::Duration,
};

use tokio::{
    runtime::{Handle, RuntimeFlavor},
    sync::Notify,
};

const TICK: Duration = Duration::from_millis(25);
/// A poll that lasts this long is a mistake, and not a busy machine.
const TICKS_TO_REPORT: u64 = 20;
/// After this long without a poll the thread sleeps, so an idle server costs nothing.
const TICKS_TO_SLEEP: u64 = 40;

static POLLS: Mutex<Polls> = Mutex::new(Polls {
    running: Vec::new(),
    tick: 0,
    last_started: 0,
    is_asleep: true,
});

/// Without a thread, as at the system's limit, the rule of the last worker still holds.
static WATCHER: LazyLock<Option<Thread>> = LazyLock::new(|| {
    let spawned = thread::Builder::new().name("mcp-watchdog".into());
    Some(spawned.spawn(watch).ok()?.thread().clone())
});

struct Polls {
    /// Each with the tick at which it started.
    running: Vec<(Arc<Watched>, u64)>,
    tick: u64,
    last_started: u64,
    is_asleep: bool,
}

/// One run of a handler.
pub(crate) struct Watched {
    name: Arc<str>,
    runtime: Handle,
    /// Signalled when the handler waits or is stuck, and so may not end soon.
    pub is_slow: Notify,
    was_reported: AtomicBool,
}

impl Watched {
    pub fn new(name: Arc<str>) -> Arc<Self> {
        Arc::new(Self {
            name,
            runtime: Handle::current(),
            is_slow: Notify::new(),
            was_reported: AtomicBool::new(false),
        })
    }

    /// Polls the handler once. `poll` must not panic.
    pub fn poll<T>(self: &Arc<Self>, poll: impl FnOnce() -> T) -> T {
        let workers_taken = {
            let mut polls = polls();
            polls.last_started = polls.tick;
            let started = (Arc::clone(self), polls.tick);
            polls.running.push(started);
            if std::mem::take(&mut polls.is_asleep) {
                WATCHER.iter().for_each(Thread::unpark);
            }
            polls.running.len()
        };
        let is_last_worker = self.runtime.runtime_flavor() == RuntimeFlavor::MultiThread
            && workers_taken >= self.runtime.metrics().num_workers();
        let outcome = if is_last_worker {
            tokio::task::block_in_place(poll)
        } else {
            poll()
        };
        let running = &mut polls().running;
        if let Some(index) = running
            .iter()
            .position(|(watched, _)| Arc::ptr_eq(watched, self))
        {
            running.swap_remove(index);
        }
        outcome
    }

    fn rescue(&self, ticks: u64) {
        self.is_slow.notify_one();
        // A task from outside wakes an idle worker.
        self.runtime.spawn(async {});
        if ticks >= TICKS_TO_REPORT && !self.was_reported.swap(true, Ordering::Relaxed) {
            tracing::warn!(
                "{} has blocked its thread for {} ms, and cannot be stopped there; move that work into `blocking(..)`",
                self.name,
                TICK.as_millis() * u128::from(ticks),
            );
        }
    }
}

fn watch() {
    loop {
        thread::sleep(TICK);
        let mut locked = polls();
        locked.tick += 1;
        let ages = (locked.running.iter()).map(|(watched, since)| (watched, locked.tick - since));
        let stuck = ages.filter(|(_, ticks)| *ticks > 1);
        let stuck: Vec<_> = stuck
            .map(|(watched, ticks)| (Arc::clone(watched), ticks))
            .collect();
        let is_idle =
            locked.running.is_empty() && locked.tick - locked.last_started > TICKS_TO_SLEEP;
        locked.is_asleep = is_idle;
        drop(locked);
        for (watched, ticks) in stuck {
            watched.rescue(ticks);
        }
        if is_idle {
            thread::park();
        }
    }
}

fn polls() -> MutexGuard<'static, Polls> {
    POLLS.lock().unwrap_or_else(PoisonError::into_inner)
}
