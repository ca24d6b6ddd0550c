//! Whether the server should be sent requests.
//!
//! Anyone may probe, so a probe starts no work of its own. The checks run in *rounds*: one at a
//! time, shared by the probes that come while it runs and for a moment after.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use tokio::time::{Instant, timeout};

use crate::{
    handler::result::ToolResult,
    mask::Masker,
    startup::{Startup, attempt},
};

/// How long a probe waits. The round goes on, so that a slow state is built all the same.
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a finished round answers for.
const ROUND_LIFETIME: Duration = Duration::from_secs(1);

type Check = Arc<dyn Fn() -> BoxFuture<'static, ToolResult<()>> + Send + Sync>;
type Obstacle = Arc<dyn Fn() -> Option<String> + Send + Sync>;
/// When it ended, and why it failed.
type Round = Shared<BoxFuture<'static, (Instant, Result<(), String>)>>;

#[derive(Default)]
pub(crate) struct Readiness(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    obstacles: Vec<Obstacle>,
    checks: Vec<Check>,
    round: Option<Round>,
    /// The cause that was logged last, so that frequent probes do not fill the log.
    logged: Option<String>,
}

impl Readiness {
    /// The server is not ready while `reason` gives one. Each probe calls it, so it must be quick.
    pub fn add_obstacle(&self, reason: impl Fn() -> Option<String> + Send + Sync + 'static) {
        self.lock().obstacles.push(Arc::new(reason));
    }

    /// Adds work to each round.
    pub fn add_check(
        &self,
        check: impl Fn() -> BoxFuture<'static, ToolResult<()>> + Send + Sync + 'static,
    ) {
        self.lock().checks.push(Arc::new(check));
    }

    /// Only the log is told why not. `limit` bounds a round of checks.
    pub async fn is_ready(&self, startup: &Startup, limit: Duration, masker: &Masker) -> bool {
        let judging = async {
            startup.start().await.map_err(|error| error.to_string())?;
            self.judge(limit).await
        };
        let cause = match timeout(PROBE_TIMEOUT, judging).await {
            Ok(judged) => judged.err(),
            Err(_) if startup.has_started() => {
                Some("its state or a check has not answered".to_owned())
            }
            Err(_) => Some("it is still starting".to_owned()),
        };
        let is_ready = cause.is_none();
        let cause = cause.map(|cause| masker.mask(&cause).into_owned());
        self.log(cause);
        is_ready
    }

    async fn judge(&self, limit: Duration) -> Result<(), String> {
        // The lock is given back first, so that an obstacle which waits holds up no other probe.
        let obstacles = self.lock().obstacles.clone();
        match obstacles.iter().find_map(|reason| reason()) {
            Some(reason) => Err(reason),
            None => self.round(limit).await.1,
        }
    }

    fn round(&self, limit: Duration) -> Round {
        let mut inner = self.lock();
        let is_current = |round: &Round| {
            let end = round.peek();
            end.is_none_or(|(ended, _)| ended.elapsed() < ROUND_LIFETIME)
        };
        if let Some(round) = inner.round.clone().filter(is_current) {
            return round;
        }
        // Only this task runs the checks, so that one which blocks its thread holds up no probe.
        let task = tokio::spawn(run(inner.checks.clone(), limit));
        let lost = |error: tokio::task::JoinError| (Instant::now(), Err(error.to_string()));
        let round = task.map(move |end| end.unwrap_or_else(lost));
        let round = round.boxed().shared();
        // Records the end even if every probe has given up.
        tokio::spawn(round.clone());
        inner.round.insert(round).clone()
    }

    fn log(&self, cause: Option<String>) {
        if std::mem::replace(&mut self.lock().logged, cause.clone()) == cause {
            return;
        }
        match cause {
            Some(cause) => tracing::warn!("Not ready: {cause}"),
            None => tracing::info!("Ready again"),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn run(checks: Vec<Check>, limit: Duration) -> (Instant, Result<(), String>) {
    let all = async {
        for check in checks {
            check().await?;
        }
        Ok(())
    };
    let late = |_| {
        Err(format!(
            "its checks timed out after {} ms",
            limit.as_millis()
        ))
    };
    let outcome = timeout(limit, attempt(all)).await.unwrap_or_else(late);
    (Instant::now(), outcome)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

    use super::*;

    const LIMIT: Duration = Duration::from_secs(60);

    #[tokio::test(start_paused = true)]
    async fn an_obstacle_counts_at_once_and_only_while_it_lasts() {
        let readiness = Readiness::default();
        let is_full = Arc::new(AtomicBool::new(false));
        let seen = Arc::clone(&is_full);
        readiness.add_obstacle(move || seen.load(Relaxed).then(|| "the disk is full".to_owned()));
        assert_eq!(readiness.judge(LIMIT).await, Ok(()));
        is_full.store(true, Relaxed);
        assert_eq!(
            readiness.judge(LIMIT).await.unwrap_err(),
            "the disk is full"
        );
        is_full.store(false, Relaxed);
        assert_eq!(readiness.judge(LIMIT).await, Ok(()));
    }

    #[tokio::test(start_paused = true)]
    async fn a_check_that_hangs_runs_once_until_it_times_out() {
        let readiness = Readiness::default();
        let runs = Arc::new(AtomicUsize::new(0));
        let counted = Arc::clone(&runs);
        readiness.add_check(move || {
            counted.fetch_add(1, Relaxed);
            Box::pin(std::future::pending())
        });
        for _ in 0..10 {
            assert!(
                timeout(PROBE_TIMEOUT, readiness.judge(LIMIT))
                    .await
                    .is_err()
            );
        }
        for _ in 0..10 {
            let cause = readiness.judge(LIMIT).await.unwrap_err();
            assert_eq!(cause, "its checks timed out after 60000 ms");
        }
        assert_eq!(runs.load(Relaxed), 1);

        tokio::time::sleep(ROUND_LIFETIME).await;
        readiness.judge(LIMIT).await.unwrap_err();
        assert_eq!(runs.load(Relaxed), 2);
    }
}
