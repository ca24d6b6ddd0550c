//! One replica's sole right to run a task or deliver a webhook, which lapses unless it is renewed.

use std::{num::NonZeroU64, sync::Arc, time::Duration};

use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};

use crate::{
    config::Reader,
    store::{ServerStore, Unavailable, random_id},
};

const RENEWALS_PER_TERM: u32 = 5;
const DEFAULT_TERM: Duration = Duration::from_secs(10);
const LONGEST_TERM: Duration = Duration::from_secs(86_400);

pub(super) fn read_term(reader: &mut Reader) -> Duration {
    let term = reader.optional::<NonZeroU64>("MCP_TASK_LEASE_MS");
    term.map_or(DEFAULT_TERM, |ms| Duration::from_millis(ms.get()))
        .min(LONGEST_TERM)
}

pub(super) struct Lease {
    store: Arc<ServerStore>,
    name: String,
    /// No other lease has this, not even one of the same replica.
    pub holder: String,
    sealed: Vec<u8>,
    term: Duration,
    /// Counted from before the store was asked, so it is never later than the store's own.
    lapses: watch::Sender<Instant>,
}

impl Lease {
    /// A lease that is not held yet. `kind` says what has this id.
    pub fn new(
        store: &Arc<ServerStore>,
        kind: &str,
        id: &str,
        term: Duration,
    ) -> Result<Self, Unavailable> {
        let name = name_of(kind, id);
        let holder = random_id()?;
        Ok(Self {
            store: Arc::clone(store),
            sealed: store.seal(&name, holder.as_bytes())?,
            name,
            holder,
            term,
            lapses: watch::Sender::new(Instant::now()),
        })
    }

    pub async fn is_taken(store: &ServerStore, kind: &str, id: &str) -> Result<bool, Unavailable> {
        Ok(store.read(&name_of(kind, id)).await?.is_some())
    }

    /// Takes it, or makes sure of it after a wait. `false` if another holds it.
    pub async fn acquire(&self) -> Result<bool, Unavailable> {
        let is_fresh = self.lapses() > Instant::now() + self.term / 2;
        // An earlier try that got no answer may have taken it.
        Ok(is_fresh || self.extend(None).await? || self.extend(Some(&self.sealed)).await?)
    }

    pub fn has_lapsed(&self) -> bool {
        self.can_lapse() && self.lapses() <= Instant::now()
    }

    /// The moment from which the handler must not be polled, as renewals move it on.
    pub fn deadline(&self) -> Option<watch::Receiver<Instant>> {
        self.can_lapse().then(|| self.lapses.subscribe())
    }

    /// Renews it while a handler runs, and resolves once another replica may have held it.
    pub async fn keep(&self) {
        if !self.can_lapse() {
            return self.keep_or_retake().await;
        }
        loop {
            let renew = async {
                sleep(self.term / RENEWALS_PER_TERM).await;
                self.extend(Some(&self.sealed)).await
            };
            tokio::select! {
                biased;
                () = sleep_until(self.lapses()) => return,
                renewed = renew => if matches!(renewed, Ok(false)) { return },
            }
        }
    }

    /// Renews it while no handler runs, when a gap does no harm. It never resolves.
    pub async fn keep_or_retake(&self) {
        loop {
            sleep(self.term / RENEWALS_PER_TERM).await;
            if matches!(self.extend(Some(&self.sealed)).await, Ok(false)) {
                let _ = self.extend(None).await;
            }
        }
    }

    /// This may take effect late, so the lease must not be acquired again.
    pub async fn release(self) {
        let _ = self.store.swap(&self.name, Some(&self.sealed), None).await;
    }

    /// With no other replica, a pause such as a laptop's sleep takes nothing away.
    fn can_lapse(&self) -> bool {
        self.store.is_shared
    }

    async fn extend(&self, expected: Option<&[u8]>) -> Result<bool, Unavailable> {
        let asked = Instant::now();
        let new = Some((&*self.sealed, self.term));
        let is_ours = self.store.swap(&self.name, expected, new).await?;
        let lapses = if is_ours { asked + self.term } else { asked };
        self.lapses.send_replace(lapses);
        Ok(is_ours)
    }

    fn lapses(&self) -> Instant {
        *self.lapses.borrow()
    }
}

fn name_of(kind: &str, id: &str) -> String {
    format!("{kind}-lease:{id}")
}
