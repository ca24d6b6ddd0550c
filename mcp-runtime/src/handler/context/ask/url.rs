//! Sending the user to a web page.

use serde_json::json;

use super::{Answer, Question};
use crate::{
    handler::context::{CallContext, Capability},
    handler::result::ToolResult,
};

impl Question {
    pub(crate) fn url(context: &CallContext, message: &str, url: &str) -> Self {
        let params = json!({"mode": "url", "message": message, "url": url});
        Self::new(
            context.masker(),
            Capability::Url,
            "elicitation/create",
            params,
        )
    }
}

impl CallContext {
    /// Asks the user to open `url`, for what must not pass through the client: a password, a
    /// payment, a sign-in. Accepting means that they agreed to go there, not that they finished.
    ///
    /// It replays like [`elicit`](Self::elicit), so `url` must be the same on each run.
    ///
    /// # Errors
    ///
    /// If the call has already used `key` for another question.
    pub async fn elicit_url(
        &self,
        key: &str,
        message: impl Into<String>,
        url: impl Into<String>,
    ) -> ToolResult<Answer<()>> {
        let question = Question::url(self, &message.into(), &url.into());
        self.ask(key, question, |response| {
            Answer::decode(response, |_| Ok(()))
        })
        .await
    }
}
