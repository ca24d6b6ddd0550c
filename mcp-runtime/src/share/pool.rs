//! Something of which one process has a fixed amount, such as places for calls or bytes of memory.

use std::{
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, ready},
};

use tokio::sync::oneshot;

use super::{
    owner::Owner,
    queue::{Position, Queue},
    usage::{Shortage, Usage},
};

#[derive(Debug)]
pub(crate) struct Pool(Mutex<State>);

#[derive(Debug)]
struct State {
    usage: Usage,
    /// Nobody in it can be served just now, so whoever finds room passes no one who could use it.
    waiting: Queue<Waiter>,
}

#[derive(Debug)]
struct Waiter {
    amount: usize,
    grant: oneshot::Sender<Hold>,
}

/// An owner's part of a pool, which is given back when this is dropped.
#[derive(Debug)]
pub(crate) struct Hold {
    pool: Arc<Pool>,
    owner: Owner,
    amount: usize,
}

/// Resolves to a [`Hold`] when its owner's turn has come. To drop it leaves the queue at once.
pub(crate) struct Turn {
    pool: Arc<Pool>,
    owner: Owner,
    /// `None` once it is known not to be in the queue.
    position: Option<Position>,
    granted: oneshot::Receiver<Hold>,
}

impl Pool {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State {
            usage: Usage::new(capacity),
            waiting: Queue::new(),
        })))
    }

    pub fn take(self: &Arc<Self>, owner: Owner, amount: usize) -> Result<Hold, Shortage> {
        self.take_within(owner, amount, usize::MAX)
    }

    /// Like [`take`](Self::take), for an owner who may hold no more than `cap` however much is free.
    pub fn take_within(
        self: &Arc<Self>,
        owner: Owner,
        amount: usize,
        cap: usize,
    ) -> Result<Hold, Shortage> {
        let usage = &mut self.state().usage;
        if cap < usize::MAX && usage.held_by(owner).saturating_add(amount) > cap {
            return Err(Shortage::CallersShare);
        }
        usage.check(owner, amount)?;
        Ok(self.grant(usage, owner, amount))
    }

    /// Joins the queue at once, where the owner's lowest `rank` goes first. Whoever asks for more
    /// than its [largest share](Self::largest_share) gets that.
    pub fn queue(self: &Arc<Self>, owner: Owner, amount: usize, rank: i128) -> Turn {
        let (grant, granted) = oneshot::channel();
        let mut state = self.state();
        let amount = amount.min(state.usage.largest_share(owner));
        let mut position = None;
        if state.usage.check(owner, amount).is_ok() {
            let hold = self.grant(&mut state.usage, owner, amount);
            drop(state);
            let _ = grant.send(hold);
        } else {
            position = Some(state.waiting.push(owner, rank, Waiter { amount, grant }));
        }
        Turn {
            pool: Arc::clone(self),
            owner,
            position,
            granted,
        }
    }

    /// What the owner may hold while nobody else holds anything.
    pub fn largest_share(&self, owner: Owner) -> usize {
        self.state().usage.largest_share(owner)
    }

    fn grant(self: &Arc<Self>, usage: &mut Usage, owner: Owner, amount: usize) -> Hold {
        usage.add(owner, amount);
        Hold {
            pool: Arc::clone(self),
            owner,
            amount,
        }
    }

    fn serve_waiting(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        let State { usage, waiting } = &mut *state;
        let mut grants = Vec::new();
        while let Some((owner, waiter)) =
            waiting.pop(|owner, waiter| usage.check(owner, waiter.amount).is_ok())
        {
            grants.push((waiter.grant, self.grant(usage, owner, waiter.amount)));
        }
        // A hold whose waiter has just left is dropped here, which takes the lock.
        drop(state);
        for (grant, hold) in grants {
            let _ = grant.send(hold);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cfg(test)]
    pub(super) fn is_unused(&self) -> bool {
        let state = self.state();
        state.usage.is_empty() && state.waiting.is_empty()
    }
}

impl Hold {
    pub fn amount(&self) -> usize {
        self.amount
    }

    pub fn grow(&mut self, more: usize) -> Result<(), Shortage> {
        let usage = &mut self.pool.state().usage;
        usage.check(self.owner, more)?;
        usage.add(self.owner, more);
        self.amount += more;
        Ok(())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut state = self.pool.state();
        state.usage.remove(self.owner, self.amount);
        if !state.waiting.is_empty() {
            // Those who began to wait while this was held go before its owner's next.
            state.waiting.end_turn(self.owner);
            self.pool.serve_waiting(state);
        }
    }
}

impl Future for Turn {
    type Output = Hold;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Hold> {
        let granted = ready!(Pin::new(&mut self.granted).poll(context));
        self.position = None;
        Poll::Ready(granted.expect("a waiter leaves the queue only with a hold, or with its turn"))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Some(position) = self.position {
            let mut state = self.pool.state();
            // The owner's next request may be smaller.
            if state.waiting.remove(self.owner, position).is_some() {
                self.pool.serve_waiting(state);
            }
        }
    }
}
