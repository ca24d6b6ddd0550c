//! Puts the target's error in a form that the caller's version of the protocol has.

use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};

use crate::{
    contract::tool_json, handler::context::Capability, service::relay::Relayed, wire::Class,
    wire::Method, wire::Refusal,
};

/// The only version that has the error -32042.
const URL_ERROR_VERSION: &str = "2025-11-25";
/// Starts the keys of the questions that stand for that error.
const VISIT_KEY: &str = "guard-url-";
/// The protocol's own codes. They speak of the guard's request, which the caller cannot repair.
const RESERVED_CODES: RangeInclusive<i32> = -32099..=-32020;

/// What a modern caller's user did with the pages that the target wants opened.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Visit {
    Accepted,
    Declined,
}

/// Takes the answers to the guard's own questions out of a request.
pub(super) fn take_visit(params: &mut Value) -> Option<Visit> {
    let answers = params["inputResponses"].as_object()?;
    (answers.keys().any(|key| key.starts_with(VISIT_KEY))).then_some(())?;
    let is_accepted = answers.values().all(|it| it["action"] == "accept");
    params.as_object_mut()?.shift_remove("inputResponses");
    Some(match is_accepted {
        true => Visit::Accepted,
        false => Visit::Declined,
    })
}

pub(super) fn translate(
    mut refusal: Refusal,
    request: &Relayed<'_>,
    has_visited: bool,
) -> Result<Value, Refusal> {
    let names_uri = refusal
        .data
        .as_ref()
        .is_some_and(|it| it["uri"].is_string());
    match refusal.code {
        Refusal::URL_REQUIRED if version(request) == URL_ERROR_VERSION => {}
        Refusal::URL_REQUIRED => return require_urls(&refusal, request, has_visited),
        Refusal::MISSING_CAPABILITY => {
            let message = format!(
                "The server wants to ask a question, and its guard passes none on. It said: {}",
                refusal.message
            );
            return failure(request.method, message);
        }
        code if RESERVED_CODES.contains(&code) => {
            refusal.code = Refusal::INTERNAL;
            refusal.message = format!("The server answered its guard {code}: {}", refusal.message);
        }
        // The dispatcher turns this back for a modern caller.
        Refusal::INVALID_PARAMS if request.method == Method::ReadResource && names_uri => {
            refusal.code = Refusal::RESOURCE_NOT_FOUND;
        }
        _ => {}
    }
    Err(refusal)
}

/// A question for a modern caller who can open URLs and has not been asked yet, and otherwise text.
fn require_urls(
    refusal: &Refusal,
    request: &Relayed<'_>,
    has_visited: bool,
) -> Result<Value, Refusal> {
    let pages = refusal.data.as_ref().map(|it| &it["elicitations"]);
    let pages = pages.and_then(Value::as_array).into_iter().flatten();
    let pages: Vec<_> = pages
        .filter_map(|it| Some((it["url"].as_str()?, it)))
        .collect();
    let can_ask = version(request) > URL_ERROR_VERSION
        && request.client.supports(Capability::Url)
        && request.method.class() == Class::Call;
    if !can_ask || has_visited || pages.is_empty() {
        let lines = pages
            .iter()
            .map(|(url, _)| format!("\nThe user must open {url} before this call can work."));
        return failure(
            request.method,
            refusal.message.clone() + &lines.collect::<String>(),
        );
    }
    let questions = pages.iter().enumerate().map(|(index, (url, page))| {
        let key = format!("{VISIT_KEY}{index}");
        let message = page["message"].as_str().unwrap_or(&refusal.message);
        // rmcp wants an id in every version.
        let params = json!({"mode": "url", "url": url, "message": message, "elicitationId": key});
        (
            key,
            json!({"method": "elicitation/create", "params": params}),
        )
    });
    Ok(json!({"resultType": "input_required", "inputRequests": Map::from_iter(questions)}))
}

fn version<'a>(request: &Relayed<'a>) -> &'a str {
    request
        .client
        .protocol_version
        .as_deref()
        .unwrap_or_default()
}

/// A tool's failure is a result, so that the model reads it.
pub(super) fn failure(method: Method, message: String) -> Result<Value, Refusal> {
    match method {
        Method::CallTool => Ok(tool_json::error_result(message)),
        _ => Err(Refusal::new(Refusal::INTERNAL, message)),
    }
}
