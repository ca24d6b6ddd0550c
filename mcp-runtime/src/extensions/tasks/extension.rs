//! What tasks add to a server: their methods, their part in a call, and their background work.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::{
    requests::TaskRequests,
    start::{self, require_capability},
    state::{TaskSettings, Tasks, is_used},
    sweep::Sweeper,
};
use crate::{
    call::{
        outcome::Failure,
        shared::{Shared, TaskCall, TaskStarter},
    },
    catalog::{
        entry::Entry,
        registry::{Catalog, ToolRule},
    },
    extensions::interface::{Answering, Extension, Setup},
    handler::{
        context::{Request, TASKS_EXTENSION},
        tool::{TaskSpec, ToolSpec},
    },
    startup::Startup,
    wire::{Finished, Method, Params, Refusal, questions},
};

const ACKNOWLEDGEMENT: &str = r#"{"resultType":"complete"}"#;

pub(crate) fn install(setup: &mut Setup<'_>) {
    let settings = TaskSettings::read(setup.reader);
    let tasks = Arc::new(Tasks::new(settings, Arc::clone(setup.store)));
    setup.delegates.task_starter = Some(tasks.clone());
    setup.tool_rules.push(tasks.clone());
    setup.extensions.push(tasks);
}

impl ToolRule for Tasks {
    fn adjust(&self, tool: &mut ToolSpec) {
        if tool.task.is_some() {
            tool.common
                .timeout
                .get_or_insert(Some(self.settings.timeout));
        }
    }
}

impl TaskStarter for Tasks {
    fn may_start(&self, entry: &Entry, request: &Request, spec: TaskSpec) -> Result<bool, Refusal> {
        start::may_start(entry, request, spec)
    }

    fn start(self: Arc<Self>, call: TaskCall<'_>) -> BoxFuture<'_, Result<Finished, Failure>> {
        Box::pin(async move { start::start(&self, &call).await })
    }
}

impl Extension for Tasks {
    fn capability(&self, catalog: &Catalog) -> Option<(&'static str, Value)> {
        is_used(catalog).then(|| (TASKS_EXTENSION, json!({})))
    }

    fn methods(&self) -> &'static [Method] {
        &[Method::GetTask, Method::UpdateTask, Method::CancelTask]
    }

    fn answer<'a>(
        self: Arc<Self>,
        shared: &'a Arc<Shared>,
        method: Method,
        params: &'a Params,
        request: &'a Request,
    ) -> Answering<'a> {
        Box::pin(async move {
            let id = params.require_str("taskId")?;
            require_capability(request, format_args!("`{}`", method.name()))?;
            let requests = TaskRequests::new(&self, shared, &request.origin);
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
            _ => require_capability(request, "`taskIds`"),
        }
    }

    fn spawn_background(self: Arc<Self>, shared: &Arc<Shared>, startup: &Arc<Startup>) {
        Sweeper::spawn(&self, shared, startup);
    }

    fn stop(&self, grace: Duration) -> BoxFuture<'_, ()> {
        Box::pin(self.shut_down(grace))
    }
}
