//! The client's part in a call that became a task: ask after it, and answer its questions.

use std::{collections::HashSet, time::Duration};

use serde_json::{Map, Value, json};

use crate::wire::Method;

/// The first looks come sooner than the server asks, because most tasks in tests are short.
const FIRST_WAIT: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// The task's id, if the result of a call is one.
pub(crate) fn id_of(result: &Value) -> Option<&str> {
    (result["taskId"].as_str()).filter(|_| result["resultType"] == "task")
}

/// The task's result. `report` gets each new status as the `params` of a progress notification, and
/// `fail` makes an error of a JSON-RPC one.
pub(crate) async fn follow<E, Sending: Future<Output = Result<Value, E>>>(
    id: &str,
    send: impl Fn(&'static str, Value) -> Sending,
    answer: impl Fn(&Value) -> Result<Value, E>,
    report: impl Fn(&Value),
    fail: fn(&Value) -> E,
) -> Result<Value, E> {
    let (mut wait, mut answered, mut shown) = (FIRST_WAIT, HashSet::new(), Value::Null);
    loop {
        let task = send(Method::GetTask.name(), json!({"taskId": id})).await?;
        if task["statusMessage"].is_string() && task["statusMessage"] != shown {
            shown = task["statusMessage"].clone();
            report(&json!({"message": shown}));
        }
        match task["status"].as_str() {
            Some("completed") => return Ok(task["result"].clone()),
            Some("failed") => return Err(fail(&task["error"])),
            Some("working" | "input_required") => {}
            _ => {
                let message = format!("the task ended with the status {}", task["status"]);
                return Err(fail(&json!({"code": -32603, "message": message})));
            }
        }
        let mut responses = Map::new();
        for (key, question) in task["inputRequests"].as_object().into_iter().flatten() {
            if answered.insert(key.clone()) {
                responses.insert(key.clone(), answer(question)?);
            }
        }
        if !responses.is_empty() {
            send(
                Method::UpdateTask.name(),
                json!({"taskId": id, "inputResponses": responses}),
            )
            .await?;
        }
        tokio::time::sleep(wait).await;
        let asked = task["pollIntervalMs"].as_u64().map(Duration::from_millis);
        wait = (wait * 2).min(
            asked
                .unwrap_or(LONGEST_WAIT)
                .clamp(FIRST_WAIT, LONGEST_WAIT),
        );
    }
}
