//! The cap on the tasks that run at once. A free slot goes to the oldest task that waits.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio::{sync::oneshot, time::Instant};

use super::lifetime::Lifetime;

pub(super) struct Slots {
    epoch: Instant,
    state: Mutex<State>,
}

struct State {
    free: usize,
    /// By when each task began, and then by when it asked.
    waiting: BTreeMap<(i128, u64), oneshot::Sender<TaskPermit>>,
    requests: u64,
}

/// One slot, which is given back when this is dropped.
pub(super) struct TaskPermit(Option<Arc<Slots>>);

impl Slots {
    pub fn new(count: usize) -> Arc<Self> {
        Arc::new(Self {
            epoch: Instant::now(),
            state: Mutex::new(State {
                free: count,
                waiting: BTreeMap::new(),
                requests: 0,
            }),
        })
    }

    /// Orders tasks from the oldest to the youngest.
    pub fn rank(&self, lifetime: &Lifetime) -> i128 {
        lifetime.began(self.epoch)
    }

    /// Joins the line at once. To drop the receiver leaves it.
    pub fn request(self: &Arc<Self>, lifetime: &Lifetime) -> oneshot::Receiver<TaskPermit> {
        let (sender, receiver) = oneshot::channel();
        let mut state = self.state();
        if state.free > 0 {
            state.free -= 1;
            drop(state);
            let _ = sender.send(TaskPermit(Some(Arc::clone(self))));
        } else {
            state.requests += 1;
            let turn = (self.rank(lifetime), state.requests);
            state.waiting.insert(turn, sender);
        }
        receiver
    }

    fn give_back(self: Arc<Self>) {
        loop {
            let mut state = self.state();
            let Some((_, oldest)) = state.waiting.pop_first() else {
                state.free += 1;
                return;
            };
            drop(state);
            match oldest.send(TaskPermit(Some(Arc::clone(&self)))) {
                Ok(()) => return,
                // That task has left the line, and this loop finds the next one.
                Err(mut unwanted) => unwanted.0 = None,
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for TaskPermit {
    fn drop(&mut self) {
        if let Some(slots) = self.0.take() {
            slots.give_back();
        }
    }
}
