//! The pauses between tries of a store command.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(50);
const LONGEST: Duration = Duration::from_secs(1);

/// Each pause is twice as long as the one before, up to a second.
#[derive(Default)]
pub(crate) struct Backoff {
    last_pause: Duration,
}

impl Backoff {
    pub async fn wait(&mut self) {
        self.last_pause = (2 * self.last_pause).clamp(FIRST, LONGEST);
        tokio::time::sleep(self.last_pause).await;
    }
}
