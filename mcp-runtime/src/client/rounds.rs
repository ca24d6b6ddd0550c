//! The client's part in a modern request that asks questions: answer them, and send it again.

use serde_json::{Value, json};

use crate::handler::context::Answer;

const MAX_ROUNDS: usize = 64;

/// Sends `params` until the result is complete. `answer` gets each question as `{method, params}`,
/// and `fail` makes an error of a message.
pub(crate) async fn complete<E, Sending: Future<Output = Result<Value, E>>>(
    params: Value,
    send: impl Fn(Value) -> Sending,
    answer: impl Fn(&Value) -> Result<Value, E>,
    fail: fn(String) -> E,
) -> Result<Value, E> {
    let mut round = params.clone();
    for _ in 0..MAX_ROUNDS {
        let result = send(round).await?;
        if !result.is_object() {
            return Err(fail("the server's result is not an object".to_owned()));
        }
        if result["resultType"] != "input_required" {
            return Ok(result);
        }
        let mut next = params.as_object().cloned().unwrap_or_default();
        if let Some(questions) = result["inputRequests"].as_object() {
            let answers = questions
                .iter()
                .map(|(key, question)| Ok((key.clone(), answer(question)?)))
                .collect::<Result<_, E>>()?;
            next.insert("inputResponses".to_owned(), Value::Object(answers));
        }
        if let Some(state) = result.get("requestState") {
            next.insert("requestState".to_owned(), state.clone());
        }
        round = Value::Object(next);
    }
    Err(fail(format!(
        "the server still asked for input after {MAX_ROUNDS} rounds"
    )))
}

pub(crate) fn elicited(answer: Answer<Value>) -> Value {
    match answer {
        Answer::Accept(Value::Null) => json!({"action": "accept"}),
        Answer::Accept(content) => json!({"action": "accept", "content": content}),
        Answer::Decline => json!({"action": "decline"}),
        Answer::Cancel => json!({"action": "cancel"}),
    }
}
