//! Lets a write that the user has confirmed run once, however often its request is sent.
//!
//! Each use of a request state leaves a *mark* in the store. A store may lose that, so with any
//! but the memory store a call also has a *ticket*, which is stored before the client gets the state.
//! The write runs only if its ticket is still there and unused, so no lost record lets it run again.
//! The memory store loses its marks only with its process, so there the state names the store.

use std::sync::Arc;

use super::{
    attempt::{Attempt, Entry, Usage},
    state::ToolCall,
};
use crate::{
    call::{
        outcome::{EarlyEnd, Failure, FailureKind},
        questions,
    },
    handler::context::{Caller, Era, GivenAnswer},
    store::Unavailable,
    wire::{Finished, Outcome, Refusal},
};

/// Whether this is a write whose client holds its request states, and so can send one twice.
pub(super) fn can_be_replayed(call: &ToolCall<'_>) -> bool {
    let request = call.context.request();
    !call.entry.read_only && request.era == Era::Modern && request.task.is_none()
}

pub(super) async fn run(
    call: &ToolCall<'_>,
    arguments: &str,
    write: impl Future<Output = Result<Finished, EarlyEnd>>,
) -> Result<Finished, EarlyEnd> {
    let attempt = begin_attempt(call, arguments).await?;
    let mut outcome = write.await;
    if matches!(outcome, Err(EarlyEnd::Asked(_)))
        && let Err(no_room) = Attempt::reserve(&call.shared.store, call.context.caller()).await
    {
        let what = "writes that ask for confirmation (MCP_MAX_STORE_BYTES)";
        outcome = Err(Failure::no_room(&call.entry.name, &no_room, what).into());
    } else if let Some(ticket) = call.issued_ticket.get()
        && Entry::ticket(ticket)
            .issue(&call.shared.store)
            .await
            .is_err()
    {
        outcome = Err(store_is_down(call, attempt.is_some()).into());
    }
    if let Some(attempt) = attempt {
        let usage = match usage_after(&outcome) {
            // The handler ran to its end, but was told not to write.
            Usage::Ran if call.context.answers_used().values().any(is_refusal) => Usage::Unknown,
            usage => usage,
        };
        attempt.end(usage).await;
    }
    outcome
}

/// `None` if the request has no state.
async fn begin_attempt(call: &ToolCall<'_>, arguments: &str) -> Result<Option<Attempt>, EarlyEnd> {
    let resume = call.context.request().resume.as_ref();
    let Some(state) = resume.and_then(|resume| resume.state.as_deref()) else {
        return Ok(None);
    };
    let store = &call.shared.store;
    let name = &call.entry.name;
    let caller = call.context.caller().map(Caller::key);
    let id = questions::call_id(call, state, arguments)?;
    let mut entries = Vec::from_iter(id.ticket.as_deref().map(Entry::ticket));
    if id.memory.is_some() {
        if id.memory != store.memory_id {
            let why = "may have run with this requestState, which comes from another replica or from \
                       before a restart (without MCP_STORE_URL, the server cannot know)";
            return Err(not_again(name, why));
        }
        entries.push(Entry::mark(&format!("call-{:x}", id.nonce)));
    }
    // While the state key is being changed, replicas differ on which name is the current one.
    let mut marks = store.names_for(&(caller, name, state));
    marks.sort();
    entries.extend(marks.iter().map(|mark| Entry::mark(mark)));
    let earlier = match Attempt::begin(Arc::clone(store), entries).await {
        Ok(Ok(attempt)) => return Ok(Some(attempt)),
        Ok(Err(earlier)) => earlier,
        Err(Unavailable) => return Err(store_is_down(call, true).into()),
    };
    let what = match earlier {
        Usage::Ran => "already ran with this requestState and its first answers".to_owned(),
        Usage::Task(id) => format!("may have run with this requestState, as the task {id}"),
        _ => "may have run with this requestState".to_owned(),
    };
    Err(not_again(name, &what))
}

fn not_again(name: &str, what: &str) -> EarlyEnd {
    let message = format!(
        "{name} {what}, and did not run again. Check its effect. \
         To do it once more, call again without the requestState."
    );
    Failure::new(FailureKind::Repeated, message).into()
}

fn is_refusal(answer: &GivenAnswer) -> bool {
    matches!(
        answer.response["action"].as_str(),
        Some("decline" | "cancel")
    )
}

fn store_is_down(call: &ToolCall<'_>, has_state: bool) -> Failure {
    let mut failure = Failure::store_is_down(&call.entry.name);
    if has_state {
        // Nothing is known of an earlier request with this state, which a new call could repeat.
        failure.message += " Keep this requestState, with which it runs at most once.";
    }
    failure
}

fn usage_after(outcome: &Result<Finished, EarlyEnd>) -> Usage {
    match outcome {
        Ok(finished) => match finished.outcome {
            Outcome::Success | Outcome::Kept => Usage::Ran,
            Outcome::TaskStarted => task_id(finished).map_or(Usage::Unknown, Usage::Task),
            _ => Usage::Unknown,
        },
        Err(EarlyEnd::Failed(failure)) => match failure.kind {
            FailureKind::Denied
            | FailureKind::Undecided
            | FailureKind::RateLimited
            | FailureKind::Unavailable => Usage::Unused,
            FailureKind::TooLarge | FailureKind::InvalidResult => Usage::Ran,
            // An error may come from a hook before the handler, or from the middle of the write.
            _ => Usage::Unknown,
        },
        Err(EarlyEnd::Refused(refusal)) if refusal.code == Refusal::CANCELLED => Usage::Unknown,
        // A handler asks before it acts.
        Err(EarlyEnd::Asked(_) | EarlyEnd::Refused(_)) => Usage::Unused,
    }
}

fn task_id(started: &Finished) -> Option<String> {
    let task: serde_json::Value = serde_json::from_str(&started.json).ok()?;
    Some(task["taskId"].as_str()?.to_owned())
}
