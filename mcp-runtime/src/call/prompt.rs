//! Getting a prompt.

use std::sync::Arc;

use serde_json::json;

use super::{
    masking::ResultMask,
    outcome::{Failure, FailureKind},
    perform, respond,
    shared::Shared,
    state::Call,
};
use crate::{
    handler::{
        context::Request,
        result::{Content, Form, Message},
    },
    observe::telemetry::Operation,
    wire::{Finished, Refusal},
};

pub(crate) async fn get_prompt(
    shared: &Arc<Shared>,
    name: &str,
    arguments: &str,
    request: Request,
) -> Result<Finished, Refusal> {
    let prompt = shared.catalog.prompt(name);
    let prompt = prompt.map_err(|refusal| {
        respond::unknown_target(shared, Operation::GetPrompt, &request, refusal)
    })?;
    let call = Call::new(shared, &prompt.entry, request);
    let get = async {
        let mut messages = messages_of(&call, perform::run_with(&call, arguments).await?)?;
        let mut mask = ResultMask::new(&call);
        for message in &mut messages {
            mask.content(&mut message.content);
            message
                .content
                .downgrade(|version| call.context.client().predates(version));
        }
        messages.extend(mask.notice().map(Message::user));
        let mut result = json!({"messages": messages});
        if let Some(description) = prompt.listing.get("description") {
            result["description"] = description.clone();
        }
        let media = messages
            .iter()
            .map(|message| message.content.encoded_media_bytes());
        Ok((result, media.sum()))
    };
    respond::respond(&call, Operation::GetPrompt, arguments.len(), get).await
}

fn messages_of(call: &Call<'_>, form: Form) -> Result<Vec<Message>, Failure> {
    match form {
        Form::Messages(messages) => Ok(messages),
        Form::Parts(parts) if parts.is_error => {
            let text = parts.content.iter().find_map(Content::as_text);
            Err(Failure::new(FailureKind::Handler, text.unwrap_or_default()))
        }
        Form::Parts(parts) => {
            let blocks = parts
                .data
                .map(Content::text)
                .into_iter()
                .chain(parts.content);
            Ok(blocks.map(Message::user).collect())
        }
        _ => Err(call.wrong_form()),
    }
}
