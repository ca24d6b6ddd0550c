//! Carrying a handler's questions to the client, and the answers back into its next run.
//!
//! The request state, version 1, is `1.<body>.<tag>` in URL-safe base64. The body is the JSON of
//! [`RequestState`]. The tag is an HMAC of the body, the caller and its tenant, the target, its
//! arguments and its cursor. It is signed and not encrypted: it holds only what the client itself
//! sent.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    outcome::{EarlyEnd, Failure, FailureKind},
    state::Call,
};
use crate::{
    clock::since_1970,
    handler::{
        context::{Answer, Answers, Caller, Capability, Era, GivenAnswer, Interruption, Question},
        result::Form,
    },
    seal::keys::Key,
    wire::{Finished, Outcome, Refusal},
};

/// How long a person has to answer.
pub(crate) const STATE_LIFETIME: Duration = Duration::from_secs(15 * 60);
const MAX_ROUNDS: u32 = 8;
const VERSION_PREFIX: &str = "1.";
const TAG_BYTES: usize = 32;
/// The key of the question that stands for `ToolError::url_required`.
const URL_KEY: &str = "url_required";
/// The only version that has the error -32042.
const URL_ERROR_VERSION: &str = "2025-11-25";

#[derive(Debug, Serialize, Deserialize)]
struct RequestState {
    /// Seconds since 1970.
    expires: u64,
    round: u32,
    answers: Answers,
    /// The digest of each open question.
    asked: BTreeMap<String, String>,
    #[serde(flatten)]
    call: CallId,
}

/// What lets a call write only once. All the states of one call have the same, so that a round which
/// is sent twice does not make two calls of it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct CallId {
    /// Tells two equal calls apart, since each may write once.
    #[serde(default)]
    pub nonce: u64,
    /// Names the record in the store without which the write does not run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
    /// In place of a ticket, the memory store that knows whether the write ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<u64>,
}

/// How a run of a task ends when it has questions. Its record holds them, in place of the client.
#[derive(Serialize, Deserialize)]
pub(crate) struct AskedInTask {
    pub answers: Answers,
    pub questions: Vec<OpenQuestion>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpenQuestion {
    pub key: String,
    pub digest: String,
    pub request: Value,
}

impl RequestState {
    fn seal(&self, key: &Key, binding: &str) -> String {
        let body = URL_SAFE_NO_PAD.encode(json!(self).to_string());
        let tag = key.tag::<TAG_BYTES>(&signed(binding, &body));
        format!("{VERSION_PREFIX}{body}.{}", URL_SAFE_NO_PAD.encode(tag))
    }

    fn open(text: &str, key: &Key, binding: &str, now: u64) -> Result<Self, &'static str> {
        let verified = || {
            let (body, tag) = text.strip_prefix(VERSION_PREFIX)?.split_once('.')?;
            let tag: [u8; TAG_BYTES] = URL_SAFE_NO_PAD.decode(tag).ok()?.try_into().ok()?;
            key.verifies(&signed(binding, body), &tag).then_some(())?;
            serde_json::from_slice::<Self>(&URL_SAFE_NO_PAD.decode(body).ok()?).ok()
        };
        match verified() {
            Some(state) if now <= state.expires => Ok(state),
            Some(_) => Err("it has expired"),
            None => Err(
                "it was altered, or belongs to another caller, call or server (replicas must share MCP_STATE_KEY)",
            ),
        }
    }
}

fn signed<'a>(binding: &'a str, body: &'a str) -> [&'a [u8]; 3] {
    [b"request state 1", binding.as_bytes(), body.as_bytes()]
}

/// An id is always a string, so no caller without a tenant can pass for one with a tenant.
fn identity(caller: &Caller) -> Value {
    match caller.tenant() {
        Some(tenant) => json!([tenant, caller.id()]),
        None => json!(caller.id()),
    }
}

/// Gives the context the answers so far, and returns how many rounds there have been.
pub(super) fn resume(call: &Call<'_>, arguments: &str) -> Result<u32, Refusal> {
    if let Some(task) = &call.context.request().task {
        call.context.set_answers(task.answers.clone());
        return Ok(task.round);
    }
    let Some(resume) = &call.context.request().resume else {
        return Ok(0);
    };
    let given = |to: Option<String>, response: &Value| GivenAnswer {
        to,
        response: response.clone(),
    };
    let Some(sealed) = &resume.state else {
        // The protocol lets a client answer without a state. It could have sent the same
        // answers a round later, so this gives it nothing.
        let answers = resume.responses.iter();
        let answers = answers.map(|(key, response)| (key.clone(), given(None, response)));
        call.context.set_answers(answers.collect());
        return Ok(0);
    };
    let mut state = open_state(call, sealed, arguments)?;
    for (key, digest) in state.asked {
        if let Some(response) = resume.responses.get(&key) {
            state.answers.insert(key, given(Some(digest), response));
        }
    }
    call.context.set_answers(state.answers);
    Ok(state.round)
}

pub(super) fn call_id(call: &Call<'_>, sealed: &str, arguments: &str) -> Result<CallId, Refusal> {
    Ok(open_state(call, sealed, arguments)?.call)
}

fn open_state(call: &Call<'_>, sealed: &str, arguments: &str) -> Result<RequestState, Refusal> {
    let key = &call.shared.settings.keys.state;
    let now = since_1970().as_secs();
    RequestState::open(sealed, key, &binding(call, arguments), now).map_err(|problem| {
        let mut message = format!("Invalid requestState: {problem}. Call again without it.");
        if !call.entry.read_only {
            message += " If you have sent it before, check the effect of that request first.";
        }
        Refusal::new(Refusal::INVALID_PARAMS, message)
    })
}

pub(super) fn interrupt(
    call: &Call<'_>,
    interruption: Interruption,
    round: u32,
    arguments: &str,
) -> Result<Form, EarlyEnd> {
    refuse_second_run(
        call,
        match interruption {
            Interruption::BeginTask => "asked to become a task",
            _ => "asked a question",
        },
    )?;
    match interruption {
        Interruption::BeginTask => Ok(Form::Deferred),
        Interruption::Questions(questions) => Err(ask(call, questions, round, arguments)),
        Interruption::BadAnswer { key, problem } => {
            let message = format!("Invalid answer to `{key}`: {problem}");
            Err(Refusal::new(Refusal::INVALID_PARAMS, message).into())
        }
    }
}

/// Fails if the handler has sent a write, which its next run would send again.
fn refuse_second_run(call: &Call<'_>, what_it_did: &str) -> Result<(), Failure> {
    if call.entry.read_only || call.context.running().writes().is_empty() {
        return Ok(());
    }
    let name = &call.entry.name;
    let mistake = format!(
        "{name} sent a write, and then {what_it_did}. That would run it again from its start and \
         send the write twice, so the call was ended. Its author must ask first, and write afterwards."
    );
    tracing::error!(
        "{mistake} If repeating that request is harmless, say so with `.idempotent(true)`"
    );
    let message = format!(
        "{mistake} The write may have been carried out: check its effect, and do not repeat the call."
    );
    Err(Failure::new(FailureKind::Handler, message))
}

/// `ToolError::url_required`, in the best form that this client has.
pub(super) fn require_url(
    call: &Call<'_>,
    message: &str,
    url: &str,
    round: u32,
    arguments: &str,
) -> EarlyEnd {
    if let Err(mut failure) = refuse_second_run(call, "asked the user to open a URL") {
        failure.message = format!("{}\n{message}\nThe URL is {url}", failure.message);
        return failure.into();
    }
    let context = &call.context;
    let question = Question::url(context, message, url);
    let has_declined = context
        .response_to(URL_KEY, &question)
        .is_some_and(|response| Answer::decode(response, |_| Ok(())) != Ok(Answer::Accept(())));
    if context.era() == Era::Modern && !has_declined {
        return ask(
            call,
            [(URL_KEY.to_owned(), question)].into(),
            round,
            arguments,
        );
    }
    let client = context.client();
    // Without a session, a legacy client's capabilities are unknown, and its version has to do.
    let opens_urls = client.supports(Capability::Url) || context.request().unreachable;
    if opens_urls && client.protocol_version.as_deref() == Some(URL_ERROR_VERSION) {
        let data = json!({"elicitations": [question.request["params"]]});
        return Refusal::new(Refusal::URL_REQUIRED, message)
            .with_data(data)
            .into();
    }
    let message = format!("{message}\nThe user must open {url} before this call can work.");
    Failure::new(FailureKind::Handler, message).into()
}

fn ask(
    call: &Call<'_>,
    questions: BTreeMap<String, Question>,
    round: u32,
    arguments: &str,
) -> EarlyEnd {
    let context = &call.context;
    let name = &call.entry.name;
    if context.request().unreachable {
        let message = format!(
            "{name} must ask the client a question, which cannot reach a legacy client without a session. \
             The client must send the Mcp-Session-Id that `initialize` gave it and accept text/event-stream, \
             or use protocol version 2026-07-28."
        );
        return Refusal::new(Refusal::INVALID_REQUEST, message).into();
    }
    let mut lacking: Vec<_> = questions.values().map(|question| question.needs).collect();
    lacking.retain(|&need| !context.client().supports(need));
    if !lacking.is_empty() {
        return Refusal::missing_capabilities(name, &lacking).into();
    }
    if round >= MAX_ROUNDS {
        let message = format!("{name}: still asking after {MAX_ROUNDS} rounds of questions.");
        return Failure::new(FailureKind::Handler, message).into();
    }
    let mut answers = context.answers_used();
    answers.retain(|key, _| !questions.contains_key(key));
    let questions = questions.into_iter().map(|(key, question)| OpenQuestion {
        key,
        digest: question.digest,
        request: question.request,
    });
    let questions = questions.collect();
    let asked = match context.request().task {
        Some(_) => json!(AskedInTask { answers, questions }),
        None => input_required(call, questions, answers, round + 1, arguments),
    };
    EarlyEnd::Asked(Finished {
        json: asked.to_string(),
        outcome: Outcome::InputRequired,
    })
}

fn input_required(
    call: &Call<'_>,
    questions: Vec<OpenQuestion>,
    answers: Answers,
    round: u32,
    arguments: &str,
) -> Value {
    let expires = (since_1970() + STATE_LIFETIME).as_secs();
    let mut state = RequestState {
        expires,
        round,
        answers,
        asked: BTreeMap::new(),
        call: earlier_id(call, arguments).unwrap_or_else(|| new_id(call, expires)),
    };
    let mut requests = Map::new();
    for question in questions {
        state.asked.insert(question.key.clone(), question.digest);
        requests.insert(question.key, question.request);
    }
    let result = json!({
        "resultType": "input_required",
        "inputRequests": requests,
        "requestState": state.seal(&call.shared.settings.keys.state, &binding(call, arguments)),
    });
    call.shared.stamp(call.context.era(), result)
}

/// The id in the state that this request came with, if that guards a write.
fn earlier_id(call: &Call<'_>, arguments: &str) -> Option<CallId> {
    let sealed = call.context.request().resume.as_ref()?.state.as_deref()?;
    let id = call_id(call, sealed, arguments).ok()?;
    (id.ticket.is_some() || id.memory.is_some()).then_some(id)
}

fn new_id(call: &Call<'_>, expires: u64) -> CallId {
    let mut id = CallId {
        nonce: getrandom::u64().unwrap_or_default(),
        ..CallId::default()
    };
    if !call.entry.read_only && call.context.era() == Era::Modern {
        id.memory = call.shared.store.memory_id;
        if id.memory.is_none() {
            let new_ticket = || format!("{expires:x}-{:x}", id.nonce);
            id.ticket = Some(call.issued_ticket.get_or_init(new_ticket).clone());
        }
    }
    id
}

fn binding(call: &Call<'_>, arguments: &str) -> String {
    json!([
        call.context.caller().map(identity),
        call.entry.kind.as_str(),
        call.entry.name,
        call.entry.input.canonical(arguments),
        call.context.raw_cursor(),
    ])
    .to_string()
}

#[cfg(test)]
mod fuzz;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_without_a_tenant_is_bound_by_its_id_alone() {
        let ada = Caller::new("ada");
        assert_eq!(identity(&ada).to_string(), r#""ada""#);
        assert_eq!(identity(&ada.with_tenant("a")), json!(["a", "ada"]));
    }

    #[test]
    fn a_state_opens_only_unaltered_unexpired_and_for_its_own_call() {
        let key = Key::new(b"key");
        let state = RequestState {
            expires: 100,
            round: 2,
            answers: Answers::new(),
            asked: BTreeMap::new(),
            call: Default::default(),
        };
        let sealed = state.seal(&key, "call");
        let open = |text: &str, key, binding, now| {
            RequestState::open(text, key, binding, now).map(|state| state.round)
        };
        assert_eq!(open(&sealed, &key, "call", 100), Ok(2));
        assert_eq!(open(&sealed, &key, "call", 101), Err("it has expired"));
        assert!(open(&sealed, &key, "other call", 0).is_err());
        let other_key = Key::new(b"other key");
        assert!(open(&sealed, &other_key, "call", 0).is_err());
        for index in 0..sealed.len() {
            let mut altered = sealed.clone();
            let other = if &sealed[index..=index] == "A" {
                "B"
            } else {
                "A"
            };
            altered.replace_range(index..=index, other);
            assert!(open(&altered, &key, "call", 0).is_err(), "{altered}");
        }
    }
}
