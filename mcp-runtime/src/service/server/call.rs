//! Runs a request that has a handler, with its notifications and its rounds of questions.

use std::{pin::pin, sync::Arc};

use rmcp::model::{ArgumentInfo, CompletionContext, Reference};

use super::{notifications::Forwarder, questions};
use crate::{
    call::{completion, prompt, resource, shared::Shared, tool::call_tool},
    catalog::lookup::Completable,
    handler::{
        context::{Request, Resume},
        tool::Completion,
    },
    service::{Link, ServiceRequest, interface::Peer},
    wire::{self, Era, Finished, Method, Outcome, Params, Refusal},
};

pub(super) async fn run(
    shared: &Arc<Shared>,
    request: Box<ServiceRequest>,
    peer: Peer<'_>,
) -> Result<Finished, Refusal> {
    let ServiceRequest {
        method,
        params,
        link,
        mut context,
        ..
    } = *request;
    let resume = resume(&params)?;
    context.resume = resume.filter(|_| context.era == Era::Modern);
    let forwarder = Forwarder::attach(&mut context, &link)?;
    let rounds = pin!(rounds(shared, method, &params, context, &link, peer));
    match forwarder {
        None => rounds.await,
        Some(forwarder) => Box::pin(forwarder.around(rounds, peer)).await,
    }
}

/// Runs the handler once for a modern client. For a legacy one, this asks the questions and runs
/// it again, as a modern client would, so that a handler behaves alike in both eras.
async fn rounds(
    shared: &Arc<Shared>,
    method: Method,
    params: &Params,
    mut request: Request,
    link: &Link,
    peer: Peer<'_>,
) -> Result<Finished, Refusal> {
    loop {
        let may_be_asked = request.era == Era::Legacy && request.client.answers_questions();
        let next_round = may_be_asked.then(|| request.clone());
        let mut finished = round(shared, method, params, request).await?;
        if finished.outcome != Outcome::InputRequired {
            return Ok(finished);
        }
        let asked = wire::questions::with_ids(&finished.json)?;
        let Some(next_round) = next_round else {
            finished.json = asked.to_string();
            return Ok(finished);
        };
        request = next_round;
        let answers = Box::pin(questions::ask_all(asked, link, peer, &request.cancel));
        request.resume = Some(answers.await?);
    }
}

async fn round(
    shared: &Arc<Shared>,
    method: Method,
    params: &Params,
    request: Request,
) -> Result<Finished, Refusal> {
    let name_and_arguments = || {
        let expected = "`name` must be a string, and `arguments` an object";
        params
            .name_and_arguments()
            .ok_or_else(|| Refusal::invalid_params(expected))
    };
    match method {
        Method::CallTool => {
            let (name, arguments) = name_and_arguments()?;
            call_tool(shared, name, arguments, request).await
        }
        Method::GetPrompt => {
            let (name, arguments) = name_and_arguments()?;
            Box::pin(prompt::get_prompt(shared, name, arguments, request)).await
        }
        Method::ReadResource => {
            Box::pin(resource::read_resource(
                shared,
                params.require_str("uri")?,
                request,
            ))
            .await
        }
        _ => Box::pin(complete(shared, params, request)).await,
    }
}

async fn complete(
    shared: &Arc<Shared>,
    params: &Params,
    request: Request,
) -> Result<Finished, Refusal> {
    let expected = "`ref` and `argument` are required";
    let reference: Reference = params.decode("ref", expected)?;
    let argument: ArgumentInfo = params.decode("argument", expected)?;
    let context: Option<CompletionContext> = params.decode(
        "context",
        "`context.arguments` must be an object of strings",
    )?;
    let target = match &reference {
        Reference::Prompt(prompt) => Some(Completable::Prompt(&prompt.name)),
        Reference::Resource(resource) => Some(Completable::Resource(&resource.uri)),
        _ => None,
    };
    let Some(target) = target.filter(|_| shared.catalog.offers_completion()) else {
        return Err(Refusal::method_not_found(Method::Complete));
    };
    let others = context.and_then(|context| context.arguments);
    let completion = Completion {
        typed: argument.value,
        others: others.into_iter().flatten().collect(),
    };
    completion::complete(shared, target, &argument.name, completion, request).await
}

fn resume(params: &Params) -> Result<Option<Resume>, Refusal> {
    let state = params.decode("requestState", "`requestState` must be a string")?;
    let responses = params.decode("inputResponses", "`inputResponses` must be an object")?;
    Ok(Resume::of(state, responses))
}
