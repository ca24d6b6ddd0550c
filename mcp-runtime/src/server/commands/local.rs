//! `call`, `read` and `prompt` on the server itself, with no transport between.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    call::{prompt, records, resource, tool},
    client::{rounds, tasks},
    commands::{progress, questions},
    extensions::files,
    extensions::tasks::{TaskRequests, Tasks, is_used},
    handler::context::{
        Caller, Capability, ClientInfo, Notification, Origin, Outbox, Request, Resume,
        TASKS_EXTENSION,
    },
    service::Instance,
    wire::{Finished, Method, Outcome, Refusal},
};

/// Sends a request as a modern client would whose user is at the terminal. `name` is a tool's or a
/// prompt's, or a resource's URI.
pub(super) async fn send(
    instance: &Arc<Instance>,
    caller: Option<&Arc<Caller>>,
    method: Method,
    name: String,
    arguments: Value,
) -> Result<Value, String> {
    let name = &name;
    let arguments = &arguments.to_string();
    let (outbox, mut notifications) = Outbox::new(progress::is_wanted(), None);
    let mut request = Request {
        outbox: Some(Arc::new(outbox)),
        ..Request::default()
    };
    request.origin.caller = caller.cloned();
    let mut capabilities = match questions::can_be_asked() {
        true => Capability::declaration(&[Capability::Form, Capability::Url]),
        false => json!({}),
    };
    capabilities["roots"] = json!({});
    if is_used(&instance.shared.catalog) {
        capabilities["extensions"][TASKS_EXTENSION] = json!({});
    }
    request.client = Arc::new(ClientInfo {
        capabilities,
        ..ClientInfo::default()
    });
    let send = |round: Value| {
        let mut request = request.clone();
        request.resume = round["requestState"].as_str().map(|state| Resume {
            state: Some(state.to_owned()),
            responses: (round["inputResponses"].as_object().cloned()).unwrap_or_default(),
        });
        request.origin.pending_record = instance.shared.pending_record();
        let pending_record = request.origin.pending_record.clone();
        pending_record.note(|record| record.caller = caller.cloned());
        records::note_request(
            &instance.shared,
            &pending_record,
            || Value::Null,
            method.name(),
            Some(name),
        );
        async move {
            let shared = &instance.shared;
            let outcome = match method {
                Method::ReadResource => resource::read_resource(shared, name, request).await,
                Method::GetPrompt => prompt::get_prompt(shared, name, arguments, request).await,
                _ => tool::call_tool(shared, name, arguments, request).await,
            };
            pending_record.end(Finished::outcome_of(&outcome));
            match outcome {
                Ok(finished) => {
                    serde_json::from_str(&finished.json).map_err(|error| error.to_string())
                }
                Err(refusal) => Err(explain(instance, caller, &refusal)),
            }
        }
    };
    let answer = |question: &Value| match question["method"] == "roots/list" {
        true => roots(),
        false => Ok(rounds::elicited(questions::ask(&question["params"]))),
    };
    let mut calling = std::pin::pin!(async {
        let result = rounds::complete(json!({}), send, answer, |error| error).await?;
        let Some(id) = tasks::id_of(&result) else {
            return Ok(result);
        };
        let send = |_, params| ask_after(instance, caller, id, params);
        let report = |status: &Value| {
            if progress::is_wanted() {
                progress::show(status);
            }
        };
        let fail = |error: &Value| error["message"].as_str().unwrap_or_default().to_owned();
        tasks::follow(id, send, answer, report, fail).await
    });
    loop {
        tokio::select! {
            biased;
            Some(Notification::Progress { done, total, message }) = notifications.recv() => {
                progress::show(&json!({"progress": done, "total": total, "message": message}));
            }
            outcome = &mut calling => return outcome,
        }
    }
}

/// The user works in the folder where they typed the command.
fn roots() -> Result<Value, String> {
    let folder = std::env::current_dir().map_err(|error| error.to_string())?;
    Ok(json!({"roots": [{"uri": files::path::to_url(&folder)}]}))
}

fn explain(instance: &Instance, caller: Option<&Arc<Caller>>, refusal: &Refusal) -> String {
    let message = instance.shared.masker().mask(&refusal.message);
    let has_policy = instance.shared.catalog.has_policy();
    let may_need_caller = has_policy && caller.is_none();
    let hint = match refusal.outcome {
        Outcome::NotFound | Outcome::Forbidden if may_need_caller => {
            "\nThis server has a policy, which may want a caller: try --as ID, and --tenant T."
        }
        Outcome::NotFound if has_policy => {
            "\nThis server has a policy, which may hide it from this caller: check --tenant and --scope."
        }
        Outcome::Forbidden => "\nAdd each scope that the caller lacks with --scope.",
        _ => "",
    };
    format!("{message}{hint}")
}

/// `tasks/update` if there are answers, and then `tasks/get`.
async fn ask_after(
    instance: &Arc<Instance>,
    caller: Option<&Arc<Caller>>,
    id: &str,
    params: Value,
) -> Result<Value, String> {
    let origin = Origin {
        caller: caller.cloned(),
        ..Origin::default()
    };
    let tasks = instance
        .extensions
        .get::<Tasks>()
        .ok_or("this server has no tasks")?;
    let requests = TaskRequests::new(&tasks, &instance.shared, &origin);
    if let Some(responses) = params["inputResponses"].as_object() {
        (requests.update(id, responses).await).map_err(|refusal| refusal.message)?;
    }
    let (task, _) = requests.get(id).await.map_err(|refusal| refusal.message)?;
    serde_json::from_str(&task).map_err(|error| error.to_string())
}
