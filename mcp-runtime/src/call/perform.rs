//! From valid arguments to what the handler returns: decoding, the policy, and the hooks around it.

use std::{borrow::Cow, future, sync::Arc};

use tokio::sync::oneshot;

use super::{
    admission,
    outcome::{EarlyEnd, Failure, FailureKind},
    size::{self, Size},
    state::Call,
    supervision,
};
use crate::{
    handler::{
        hooks::{self, Action, Change, Next},
        result::Form,
        tool::{HandlerFuture, Position},
    },
    schema::Problems,
    seal::cursor::Invalid,
};

/// Where a later page starts.
#[derive(Clone, Copy)]
pub(super) struct Resumed<'a> {
    /// The handler's own position, as JSON.
    pub position: &'a str,
    pub cursor_name: &'a str,
}

pub(super) async fn perform(
    call: &Call<'_>,
    arguments: &str,
    resumed: Option<Resumed<'_>>,
) -> Result<Form, EarlyEnd> {
    let (handler, decoded) = prepare(call, arguments, resumed).await?;
    if call.entry.module.hooks.wrappers.is_empty() {
        return supervision::run(call, handler, arguments).await;
    }
    let hooked = hooks::Call::new(
        call.context.clone(),
        Arc::clone(call.entry.target()),
        &decoded,
    );
    Box::pin(run_wrapped(call, hooked, handler, arguments, resumed)).await
}

/// The hooks run in the handler's task. Arguments that they change come back here to be checked.
async fn run_wrapped(
    call: &Call<'_>,
    hooked: hooks::Call,
    handler: HandlerFuture,
    arguments: &str,
    resumed: Option<Resumed<'_>>,
) -> Result<Form, EarlyEnd> {
    let (change, changed) = oneshot::channel::<Change>();
    let next = Next::new(call.entry.module.hooks.wrappers.clone(), handler, change);
    let wrapped = Box::pin(async move { next.run(hooked).await.map(|returned| returned.0) });
    let check_again = async {
        if let Ok((arguments, checked)) = changed.await {
            let arguments = call.validate(&arguments)?;
            let _ = checked.send(prepare(call, &arguments, resumed).await?.0);
        }
        future::pending().await
    };
    tokio::select! {
        form = supervision::run(call, wrapped, arguments) => form,
        refused = check_again => refused,
    }
}

/// The handler, which has not started, and the arguments that it and the policy were given.
pub(super) async fn prepare<'b>(
    call: &Call<'_>,
    arguments: &'b str,
    resumed: Option<Resumed<'_>>,
) -> Result<(HandlerFuture, Cow<'b, str>), EarlyEnd> {
    let (handler, decoded) = decode(call, arguments, resumed)?;
    admission::authorize(call, Action::Use, &decoded).await?;
    Ok((handler, decoded))
}

fn decode<'b>(
    call: &Call<'_>,
    arguments: &'b str,
    resumed: Option<Resumed<'_>>,
) -> Result<(HandlerFuture, Cow<'b, str>), Failure> {
    let position = resumed.map(|resumed| Position::new(resumed.position));
    let invocation = call.invocation(position.clone());
    let handler = |valid: &str| {
        let input = &call.entry.input;
        let exact = input.for_decoding(valid, &|json| call.try_decoding(json))?;
        (call.entry.handler)(&exact, &invocation)
    };
    if let Ok(run) = handler(arguments) {
        return Ok((run, arguments.into()));
    }
    // A schema accepts some JSON that serde does not: `3.0` for an integer, a repeated key.
    let repaired = call.repair(arguments)?;
    match (handler(&repaired), resumed) {
        (Ok(run), _) => Ok((run, repaired.into())),
        (Err(_), Some(resumed)) if position.is_some_and(|position| position.is_unfit()) => {
            let message = Invalid::OutOfRange.explain(resumed.cursor_name);
            Err(Failure::new(FailureKind::InvalidCursor, message))
        }
        (Err(problem), _) => Err(Failure::invalid_input(Problems::from(problem))),
    }
}

/// Admits, validates, decodes and runs, for what has no cursor or limit.
pub(super) async fn run_with(call: &Call<'_>, arguments: &str) -> Result<Form, EarlyEnd> {
    admission::admit(call).await?;
    let arguments = call.validate(arguments)?;
    match perform(call, &arguments, None).await? {
        Form::OverCeiling { .. } => Err(size::too_large(call, Size::OverCeiling).into()),
        Form::OverMediaCap { bytes } => {
            let message = size::over_media_cap(call, bytes, size::advice(call));
            Err(Failure::new(FailureKind::TooLarge, message).into())
        }
        form => Ok(form),
    }
}
