//! The Tasks extension.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::{Answering, Extension};
use crate::{
    handler::context::{Request, TASKS_EXTENSION},
    pipeline::{Pipeline, Sweeper, TaskRequests},
    wire::{Method, Params, Refusal, questions},
};

const ACKNOWLEDGEMENT: &str = r#"{"resultType":"complete"}"#;

pub(super) struct Tasks(pub Arc<Pipeline>);

impl Extension for Tasks {
    fn capability(&self) -> Option<(&'static str, Value)> {
        let has_tasks = self.0.catalog.has_tasks();
        has_tasks.then(|| (TASKS_EXTENSION, json!({})))
    }

    fn methods(&self) -> &'static [Method] {
        &[Method::GetTask, Method::UpdateTask, Method::CancelTask]
    }

    fn answer<'a>(
        &'a self,
        method: Method,
        params: &'a Params,
        request: &'a Request,
    ) -> Answering<'a> {
        Box::pin(async move {
            let id = params.require_str("taskId")?;
            require_capability(request, method.name())?;
            let requests = TaskRequests::new(&self.0, &request.origin);
            match method {
                Method::UpdateTask => {
                    let responses =
                        params.decode("inputResponses", "`inputResponses` must be an object")?;
                    requests.update(id, &responses).await?;
                    Ok(ACKNOWLEDGEMENT.to_owned())
                }
                Method::CancelTask => {
                    requests.cancel(id).await?;
                    Ok(ACKNOWLEDGEMENT.to_owned())
                }
                _ => match requests.get(id).await? {
                    (task, true) => Ok(questions::with_ids(&task)?.to_string()),
                    (task, false) => Ok(task),
                },
            }
        })
    }

    fn check_subscription(&self, filter: &Value, request: &Request) -> Result<(), Refusal> {
        match filter["taskIds"] {
            Value::Null => Ok(()),
            _ => require_capability(request, "taskIds"),
        }
    }

    fn spawn_background(&self) {
        Sweeper::spawn(&self.0);
    }

    fn stop(&self, grace: Duration) -> BoxFuture<'_, ()> {
        Box::pin(self.0.tasks.stop(grace))
    }
}

/// `subject` is the part of the request that only a client with the extension may send.
fn require_capability(request: &Request, subject: &str) -> Result<(), Refusal> {
    if request.takes_tasks() {
        return Ok(());
    }
    let needed = json!({"extensions": {TASKS_EXTENSION: {}}});
    let message = format!("`{subject}` needs a client with the capability {needed}.");
    let refusal = Refusal::new(Refusal::MISSING_CAPABILITY, message);
    Err(refusal.with_data(json!({"requiredCapabilities": needed})))
}
