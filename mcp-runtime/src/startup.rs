//! The work that needs the runtime, and must be done before the first request is served.

use std::{
    mem::take,
    sync::{Mutex, OnceLock, PoisonError},
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};

use crate::{config::StartError, handler::result::ToolResult, mask::Masker, panic};

type Step = BoxFuture<'static, ToolResult<()>>;
type Run = Shared<BoxFuture<'static, Result<(), StartError>>>;

pub(crate) struct Startup {
    steps: Mutex<Vec<Step>>,
    run: OnceLock<Run>,
    masker: Masker,
}

impl Startup {
    pub fn new(masker: Masker) -> Self {
        Self {
            steps: Mutex::default(),
            run: OnceLock::new(),
            masker,
        }
    }

    /// The first call, which must be inside the runtime, sets the steps off in a task of their own.
    /// Every call gives their outcome.
    pub fn start(&self) -> Run {
        let run = self.run.get_or_init(|| {
            let steps = self.steps.lock();
            let steps = take(&mut *steps.unwrap_or_else(PoisonError::into_inner));
            let masker = self.masker.clone();
            let run = async move {
                for step in steps {
                    if let Err(cause) = attempt(step).await {
                        let cause = masker.mask(&cause).into_owned();
                        tracing::error!("Cannot start: {cause}");
                        return Err(StartError::new(cause));
                    }
                }
                Ok(())
            };
            let run = run.boxed().shared();
            tokio::spawn(run.clone());
            run
        });
        run.clone()
    }

    pub fn has_started(&self) -> bool {
        matches!(self.run.get().and_then(Shared::peek), Some(Ok(())))
    }

    /// Steps run in the order in which they were added, until one fails.
    pub fn add(&self, step: impl Future<Output = ToolResult<()>> + Send + 'static) {
        let mut steps = self.steps.lock().unwrap_or_else(PoisonError::into_inner);
        steps.push(Box::pin(step));
    }

    /// Adds work that goes on while the server runs.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.add(async {
            tokio::spawn(work);
            Ok(())
        });
    }
}

/// Runs the author's code. The error, or the panic, is not masked yet.
pub(crate) async fn attempt(work: impl Future<Output = ToolResult<()>>) -> Result<(), String> {
    match panic::catch_async(std::pin::pin!(work)).await {
        Ok(outcome) => outcome.map_err(|error| error.to_string()),
        Err(panic) => {
            let location = panic.location.map(|at| format!(" at {at}"));
            let location = location.unwrap_or_default();
            Err(format!("a panic{location}: {}", panic.message))
        }
    }
}
