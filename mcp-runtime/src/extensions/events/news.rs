//! When a stream or a webhook reads again: at its interval, or once there is news, and in its turn.

use std::{
    collections::HashMap,
    num::NonZeroU64,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::batch::Batch;
use crate::{config::Reader, mutex, share::Pool};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(5);
const LONGEST_INTERVAL: Duration = Duration::from_secs(86_400);
/// However much news there is, a subscriber who has caught up reads no more often than this.
const SHORTEST_WAIT: Duration = Duration::from_millis(20);
/// News wakes all subscribers together, who must not take all the connections to the author's database.
const MAX_READS_AT_ONCE: usize = 32;

pub(super) struct News {
    pub interval: Duration,
    pub reads: Arc<Pool>,
    /// By the name of the event.
    senders: Mutex<HashMap<Arc<str>, watch::Sender<()>>>,
}

/// One subscriber's end. It also hears the news that came while it was not waiting.
pub(super) struct Alarm {
    news: watch::Receiver<()>,
    pub interval: Duration,
}

impl News {
    pub fn read(reader: &mut Reader) -> Self {
        let interval = reader.optional::<NonZeroU64>("MCP_EVENT_POLL_MS");
        let interval = interval.map_or(DEFAULT_INTERVAL, |ms| Duration::from_millis(ms.get()));
        Self {
            interval: interval.min(LONGEST_INTERVAL),
            reads: Pool::new(MAX_READS_AT_ONCE),
            senders: Mutex::default(),
        }
    }

    /// Make this before the first read, so that no news falls between the two.
    pub fn alarm(&self, event: &Arc<str>) -> Alarm {
        let mut senders = self.senders();
        Alarm {
            news: senders.entry(Arc::clone(event)).or_default().subscribe(),
            interval: self.interval,
        }
    }

    pub fn tell(&self, event: &str) {
        if let Some(sender) = self.senders().get(event) {
            sender.send_replace(());
        }
    }

    pub fn tell_all(&self) {
        for sender in self.senders().values() {
            sender.send_replace(());
        }
    }

    fn senders(&self) -> MutexGuard<'_, HashMap<Arc<str>, watch::Sender<()>>> {
        mutex::lock(&self.senders)
    }
}

impl Alarm {
    /// Waits until it is time for the read that follows this batch.
    pub async fn wait_after(&mut self, batch: &Batch) {
        if batch.has_more && !batch.occurrences.is_empty() {
            return;
        }
        sleep(SHORTEST_WAIT).await;
        // A function may return fewer events than it has, so only an empty read shows the end.
        if batch.is_empty() && !batch.has_more {
            let rest = self.interval.saturating_sub(SHORTEST_WAIT);
            let _ = timeout(rest, self.news.changed()).await;
        }
    }
}
