//! What is sent in place of a result that is over a cap: the server's own replacement, or else
//! the outline of the result, which is kept.

use serde_json::json;

use super::{ToolCall, draft::Draft, result::DID_RUN};
use crate::{
    handler::result::{Content, Form, Parts},
    pipeline::{
        Finished, Outcome, Oversize,
        kept::Source,
        outcome::{Failure, FailureKind},
    },
};

impl ToolCall<'_> {
    /// `message` is the refusal, which is sent if nothing else can be.
    pub(super) async fn oversize_result(
        &self,
        draft: Draft,
        message: String,
        arguments: &str,
    ) -> Result<Finished, Failure> {
        let sent = match self.ask_hook(&draft, &message)? {
            Some(parts) => self.replacement(parts, Some(&message)),
            None => self.keep(draft, arguments).await,
        };
        sent.ok_or_else(|| Failure::new(FailureKind::TooLarge, message))
    }

    fn ask_hook(&self, draft: &Draft, message: &str) -> Result<Option<Parts>, Failure> {
        let text = || draft.content.iter().find_map(Content::as_text);
        let oversize = Oversize {
            tool: &self.call.entry.name,
            message,
            payload: (draft.structured.as_deref().or_else(text)).unwrap_or_default(),
        };
        let hook = self.call.entry.module.hooks.on_oversize.as_ref();
        let replacement = hook.and_then(|hook| hook(&oversize)).transpose()?;
        Ok(match replacement.map(|output| output.0) {
            Some(Form::Parts(parts)) => Some(parts),
            _ => None,
        })
    }

    async fn keep(&self, draft: Draft, arguments: &str) -> Option<Finished> {
        let (entry, shelf) = (self.call.entry, self.pipeline.shelf.as_ref()?);
        if self.tool.is_added() || draft.media_bytes() > entry.caps.media() {
            return None;
        }
        // Media and short blocks, such as the notice of masking, still go with the reply.
        let mut room = self.page_bytes() / 4;
        let (sent, kept): (Vec<_>, Vec<_>) = draft.content.into_iter().partition(|block| {
            let bytes = json!(block).to_string().len() - block.encoded_media_bytes();
            room.checked_sub(bytes).map(|rest| room = rest).is_some()
        });
        let task = self.call.context.request().task.as_ref();
        let source = Source {
            caller: self.call.context.caller(),
            tool: &entry.name,
            arguments: Some(arguments).filter(|_| entry.has_policy()),
            task_time_left: task.map(|task| task.time_left()),
        };
        let blocks = kept.iter().map(|block| json!(block)).collect();
        let keeping = shelf.keep(source, draft.structured, blocks, self.page_bytes());
        let mut content = vec![Content::text(keeping.await?)];
        content.extend((!entry.read_only).then(|| Content::text(DID_RUN)));
        content.extend(sent);
        let parts = Parts {
            content,
            meta: draft.meta,
            ..Parts::default()
        };
        Some(Finished {
            outcome: Outcome::Kept,
            ..self.replacement(parts, None)?
        })
    }

    /// `None` if it does not fit either.
    fn replacement(&self, parts: Parts, refusal: Option<&str>) -> Option<Finished> {
        let mut draft = self.draft(parts);
        // Clients reject a success that breaks the output schema, and the model would see nothing.
        if draft.is_error || self.mismatch(&draft).is_some() {
            (draft.is_error, draft.structured) = (true, None);
            if draft.content.is_empty() || !self.call.entry.read_only {
                draft.content.extend(refusal.map(Content::text));
            }
            return Some(self.error_result(draft));
        }
        let (written, caps) = (self.write(&draft), self.call.entry.caps);
        (written.charged <= caps.bytes && draft.media_bytes() <= caps.media()).then_some(Finished {
            json: written.json,
            outcome: Outcome::Success,
        })
    }
}
