//! From valid arguments to what the handler returns: decoding, the policy, and the hooks around it.

use std::{borrow::Cow, future, sync::Arc};

use tokio::sync::oneshot;

use super::{
    call::Call,
    cursor::Invalid,
    outcome::{EarlyEnd, Failure, FailureKind},
};
use crate::{
    handler::hooks::{self, Action, Change, Next},
    handler::result::Form,
    handler::tool::{HandlerFuture, Position},
    schema::Problems,
};

/// Where a later page starts.
#[derive(Clone, Copy)]
pub(super) struct Resumed<'a> {
    /// The handler's own position, as JSON.
    pub position: &'a str,
    pub cursor_name: &'a str,
}

impl Call<'_> {
    pub async fn perform(
        &self,
        arguments: &str,
        resumed: Option<Resumed<'_>>,
    ) -> Result<Form, EarlyEnd> {
        let (handler, decoded) = self.prepare(arguments, resumed).await?;
        if self.entry.module.hooks.wrappers.is_empty() {
            return self.run(handler, arguments).await;
        }
        let call = hooks::Call::new(
            self.context.clone(),
            Arc::clone(self.entry.target()),
            &decoded,
        );
        Box::pin(self.run_wrapped(call, handler, arguments, resumed)).await
    }

    /// The hooks run in the handler's task. Arguments that they change come back here to be checked.
    async fn run_wrapped(
        &self,
        call: hooks::Call,
        handler: HandlerFuture,
        arguments: &str,
        resumed: Option<Resumed<'_>>,
    ) -> Result<Form, EarlyEnd> {
        let (change, changed) = oneshot::channel::<Change>();
        let next = Next::new(self.entry.module.hooks.wrappers.clone(), handler, change);
        let wrapped = Box::pin(async move { next.run(call).await.map(|returned| returned.0) });
        let check_again = async {
            if let Ok((arguments, checked)) = changed.await {
                let arguments = self.validate(&arguments)?;
                let _ = checked.send(self.prepare(&arguments, resumed).await?.0);
            }
            future::pending().await
        };
        tokio::select! {
            form = self.run(wrapped, arguments) => form,
            refused = check_again => refused,
        }
    }

    /// The handler, which has not started, and the arguments that it and the policy were given.
    pub async fn prepare<'b>(
        &self,
        arguments: &'b str,
        resumed: Option<Resumed<'_>>,
    ) -> Result<(HandlerFuture, Cow<'b, str>), EarlyEnd> {
        let (handler, decoded) = self.decode(arguments, resumed)?;
        self.authorize(Action::Use, &decoded).await?;
        Ok((handler, decoded))
    }

    fn decode<'b>(
        &self,
        arguments: &'b str,
        resumed: Option<Resumed<'_>>,
    ) -> Result<(HandlerFuture, Cow<'b, str>), Failure> {
        let position = resumed.map(|it| Position::new(it.position));
        let invocation = self.invocation(position.clone());
        let handler = |valid: &str| {
            let input = &self.entry.input;
            let exact = input.for_decoding(valid, &|json| self.try_decoding(json))?;
            (self.entry.handler)(&exact, &invocation)
        };
        if let Ok(run) = handler(arguments) {
            return Ok((run, arguments.into()));
        }
        // A schema accepts some JSON that serde does not: `3.0` for an integer, a repeated key.
        let repaired = self.repair(arguments)?;
        match (handler(&repaired), resumed) {
            (Ok(run), _) => Ok((run, repaired.into())),
            (Err(_), Some(resumed)) if position.is_some_and(|it| it.is_unfit()) => {
                let message = Invalid::OutOfRange.explain(resumed.cursor_name);
                Err(Failure::new(FailureKind::InvalidCursor, message))
            }
            (Err(problem), _) => Err(Failure::invalid_input(Problems::from(problem))),
        }
    }
}
