//! Suggesting values for an argument of a prompt or a resource template.

use std::sync::Arc;

use serde_json::json;

use super::{
    admission, masking::ResultMask, outcome::EarlyEnd, respond, shared::Shared, state::Call,
    supervision,
};
use crate::{
    catalog::lookup::{Completable, choices},
    handler::{
        context::Request,
        hooks::Action,
        result::Form,
        tool::{Completer, Completion},
    },
    observe::telemetry::Operation,
    wire::{Finished, Refusal, excerpt},
};

/// The protocol's limit.
const MAX_VALUES: usize = 100;

pub(crate) async fn complete(
    shared: &Arc<Shared>,
    target: Completable<'_>,
    argument: &str,
    completion: Completion,
    request: Request,
) -> Result<Finished, Refusal> {
    let (entry, completers) = shared.catalog.find_completable(target).map_err(|refusal| {
        respond::unknown_target(shared, Operation::Complete, &request, refusal)
    })?;
    let mut call = Call::new(shared, entry, request);
    if let Completable::Resource(uri) = target {
        call.uri = Some(uri);
    }
    let typed_bytes = completion.typed.len();
    let suggest = async {
        admission::admit(&call).await?;
        admission::authorize(
            &call,
            Action::Complete,
            &json!(completion.others).to_string(),
        )
        .await?;
        let Some(property) = entry.input.published()["properties"].get(argument) else {
            let message = format!("{} has no argument {}.", entry.name, excerpt(argument));
            return Err(Refusal::new(Refusal::INVALID_PARAMS, message).into());
        };
        let mut values = match completers.iter().find(|(name, _)| name == argument) {
            Some((_, completer)) => suggestions(&call, completer, completion).await?,
            None => {
                let typed = completion.typed.to_lowercase();
                let mut values = choices(property);
                values.retain(|value| value.to_lowercase().starts_with(&typed));
                values
            }
        };
        let total = values.len();
        values.truncate(MAX_VALUES);
        let mut mask = ResultMask::new(&call);
        values.iter_mut().for_each(|value| mask.text(value));
        let completion = json!({"values": values, "total": total, "hasMore": total > MAX_VALUES});
        Ok((json!({"completion": completion}), 0))
    };
    respond::respond(&call, Operation::Complete, typed_bytes, suggest).await
}

async fn suggestions(
    call: &Call<'_>,
    completer: &Completer,
    completion: Completion,
) -> Result<Vec<String>, EarlyEnd> {
    match supervision::run(call, completer(completion, &call.invocation(None)), "{}").await {
        Ok(Form::Suggestions(values)) => Ok(values),
        Ok(_) => Err(call.wrong_form().into()),
        Err(EarlyEnd::Asked(_)) => {
            let message = "A completion cannot ask the client a question.";
            Err(Refusal::new(Refusal::INTERNAL, message).into())
        }
        Err(stop) => Err(stop),
    }
}
