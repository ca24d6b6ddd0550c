//! How a handler puts a question, and how the pipeline learns of it.

use std::{collections::BTreeMap, future, task::Waker};

use serde::Deserialize;
use serde_json::Value;

use super::{Answers, Interruption, Question};
use crate::{
    handler::context::CallContext,
    handler::result::{ToolError, ToolResult},
};

impl CallContext {
    /// The client's response to this very question, if it has given one.
    pub(crate) fn response_to(&self, key: &str, question: &Question) -> Option<&Value> {
        let answer = self.0.dialogue.answers.get()?.get(key)?;
        let fits = answer.to.as_ref().is_none_or(|to| *to == question.digest);
        fits.then_some(&answer.response)
    }

    /// Makes a question that these do not answer an error.
    #[cfg(feature = "testing")]
    pub(crate) fn set_final_answers(&self, answers: Answers) {
        self.set_answers(answers);
        self.0.dialogue.asked().is_unattended = true;
    }

    /// The question that the handler cannot get past. If there is none yet, `waker` hears of it.
    pub(crate) fn interruption(&self, waker: &Waker) -> Option<Interruption> {
        let dialogue = &self.0.dialogue;
        dialogue.waker.register(waker);
        dialogue.asked().interruption.take()
    }

    /// The answers that this run used, each tied to its question.
    pub(crate) fn answers_used(&self) -> Answers {
        let dialogue = &self.0.dialogue;
        let mut answers = dialogue.answers.get().cloned().unwrap_or_default();
        let asked = dialogue.asked();
        answers.retain(|key, answer| {
            answer.to = answer.to.take().or_else(|| asked.digests.get(key).cloned());
            answer.to.is_some()
        });
        answers
    }

    /// Gives the decoded answer, or never resolves.
    pub(super) async fn ask<T>(
        &self,
        key: &str,
        question: Question,
        decode: impl FnOnce(&Value) -> Result<T, String>,
    ) -> ToolResult<T> {
        let dialogue = &self.0.dialogue;
        let decoded = self.response_to(key, &question).map(decode);
        {
            let mut asked = dialogue.asked();
            let before = asked
                .digests
                .insert(key.to_owned(), question.digest.clone());
            if before.is_some_and(|digest| digest != question.digest) {
                return Err(ToolError::new(format!(
                    "the server asked two different questions under the key `{key}`; each needs a key of its own"
                )));
            }
            let (key, is_unattended) = (key.to_owned(), asked.is_unattended);
            match (decoded, &mut asked.interruption) {
                (Some(Ok(answer)), _) => return Ok(answer),
                (unusable, _) if is_unattended => {
                    let problem = unusable.and_then(Result::err);
                    let problem = problem.as_deref().unwrap_or("there is none");
                    return Err(ToolError::new(format!(
                        "the test's answer to `{key}`: {problem}"
                    )));
                }
                (Some(Err(problem)), slot) => {
                    *slot = Some(Interruption::BadAnswer { key, problem })
                }
                (None, slot) => {
                    let pending = slot.get_or_insert(Interruption::Questions(BTreeMap::new()));
                    if let Interruption::Questions(questions) = pending {
                        questions.insert(key, question);
                    }
                }
            }
        }
        dialogue.waker.wake();
        future::pending().await
    }
}

/// Decodes a response. Serde's own message is left out, because it quotes the value.
pub(super) fn decode_as<T: for<'a> Deserialize<'a>>(
    response: &Value,
    expected: &str,
) -> Result<T, String> {
    T::deserialize(response).map_err(|_| format!("it is not {expected}"))
}
