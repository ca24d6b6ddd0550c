//! A handler's questions to the client.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use mcp_runtime::{
    Era,
    prelude::*,
    testing::{Client, Connect},
};
use serde_json::{Value, json};

use super::ERAS;

#[mcp_type]
struct Age {
    #[arg(max = 150)]
    age: u32,
}

#[mcp_type]
struct Nested {
    inner: Age,
}

type Acts = Arc<AtomicU32>;

#[mcp_server(name = "asking", state = Acts)]
mod tools {
    use super::*;

    /// Tries to swallow its question, and acts.
    #[mcp_tool(annotations(destructive))]
    async fn act(context: CallContext, acts: State<Acts>) -> String {
        let answer = context
            .elicit::<Age>("age", "How old?")
            .await
            .unwrap_or(Answer::Cancel);
        acts.fetch_add(1, Ordering::Relaxed);
        match answer {
            Answer::Accept(answer) => answer.age.to_string(),
            Answer::Decline => "declined".to_owned(),
            Answer::Cancel => "cancelled".to_owned(),
        }
    }

    /// Asks the model and the client at once, and then the user.
    #[mcp_tool(annotations(read_only))]
    async fn survey(context: CallContext) -> ToolResult<String> {
        let (said, roots) = tokio::try_join!(
            context.sample("poem", "Write."),
            context.list_roots("roots")
        )?;
        let visit = context
            .elicit_url("visit", said.text(), "https://example.com/a")
            .await?;
        Ok(format!("{} {} {visit:?}", said.text(), roots[0].uri()))
    }

    /// Asks for what no form can show.
    #[mcp_tool(annotations(read_only))]
    async fn nested(context: CallContext) -> ToolResult<bool> {
        Ok(context
            .elicit::<Nested>("deep", "?")
            .await?
            .accepted()
            .is_some())
    }

    /// Words its question anew on each run.
    #[mcp_tool(annotations(read_only))]
    async fn restless(context: CallContext, runs: State<Acts>) -> ToolResult<bool> {
        let message = format!("Run {}?", runs.fetch_add(1, Ordering::Relaxed));
        Ok(context
            .elicit::<Age>("age", message)
            .await?
            .accepted()
            .is_some())
    }

    /// Needs a sign-in on its first run.
    #[mcp_tool(annotations(read_only))]
    async fn private(runs: State<Acts>) -> ToolResult<&'static str> {
        match runs.fetch_add(1, Ordering::Relaxed) {
            0 => Err(ToolError::url_required(
                "https://example.com/login?key=7",
                "Sign in.",
            )),
            _ => Ok("signed in"),
        }
    }
}

fn connect(era: Era, acts: &Acts) -> Connect {
    Client::in_memory(tools::server().with_state(Arc::clone(acts))).era(era)
}

fn with_urls(connect: Connect) -> Connect {
    connect
        .on_elicitation(|_| Answer::Accept(Value::Null))
        .capabilities(json!({"elicitation": {"url": {}}, "sampling": {}, "roots": {}}))
}

#[tokio::test]
async fn a_handler_acts_once_and_only_with_an_answer() {
    for era in ERAS {
        for (answer, text) in [
            (Answer::Accept(json!({"age": 30})), "30"),
            (Answer::Decline, "declined"),
            (Answer::Cancel, "cancelled"),
        ] {
            let acts = Acts::default();
            let client = connect(era, &acts)
                .on_elicitation(move |_| answer.clone())
                .connect()
                .await;
            assert_eq!(client.call("act", json!({})).await.text(), text);
            assert_eq!(acts.load(Ordering::Relaxed), 1);
        }
    }
}

#[tokio::test]
async fn an_invalid_answer_is_refused_and_the_handler_does_not_go_on() {
    for era in ERAS {
        let acts = Acts::default();
        let connect = connect(era, &acts).on_elicitation(|_| Answer::Accept(json!({"age": 999})));
        let result = connect.call_once("act", json!({})).await;
        let error = result.request_error().unwrap();
        assert_eq!(error.code(), Some(-32602));
        assert!(
            error
                .message()
                .starts_with("Invalid answer to `age`: age: "),
            "{error}"
        );
        assert_eq!(acts.load(Ordering::Relaxed), 0);
    }
}

#[tokio::test]
async fn a_client_without_the_capability_gets_the_protocols_error() {
    for era in ERAS {
        let acts = Acts::default();
        for connect in [connect(era, &acts), with_urls(connect(era, &acts))] {
            let result = connect.call_once("act", json!({})).await;
            let error = result.request_error().unwrap();
            assert_eq!(error.code(), Some(-32021));
            assert_eq!(
                error.data().unwrap()["requiredCapabilities"],
                json!({"elicitation": {"form": {}}})
            );
        }
        assert_eq!(acts.load(Ordering::Relaxed), 0);
    }
}

#[tokio::test]
async fn questions_awaited_together_go_out_together() {
    for era in ERAS {
        let connect = connect(era, &Acts::default()).on_sampling(|_| "ode".to_owned());
        let client = with_urls(connect.roots(["file:///work"])).connect().await;
        assert_eq!(
            client.call("survey", json!({})).await.text(),
            "ode file:///work Accept(())"
        );
        if era == Era::Modern {
            let round = client
                .request("tools/call", json!({"name": "survey"}))
                .await
                .unwrap();
            let keys: Vec<_> = round["inputRequests"].as_object().unwrap().keys().collect();
            assert_eq!(keys, ["poem", "roots"]);
        }
    }
}

#[tokio::test]
async fn a_type_that_is_no_flat_form_is_refused() {
    let connect = connect(Era::Modern, &Acts::default()).on_elicitation(|_| Answer::Cancel);
    let result = connect.call_once("nested", json!({})).await;
    result.expect_error("question `deep` cannot be shown as a form: inner: a field must be");
}

#[tokio::test]
async fn an_answer_fits_only_its_own_question_and_rounds_are_bounded() {
    for era in ERAS {
        let connect =
            connect(era, &Acts::default()).on_elicitation(|_| Answer::Accept(json!({"age": 1})));
        connect
            .call_once("restless", json!({}))
            .await
            .expect_error("still asking after 8 rounds");
    }
}

#[tokio::test]
async fn a_required_url_takes_the_form_that_the_client_has() {
    let call = async |connect: Connect| connect.call_once("private", json!({})).await;
    assert_eq!(
        call(with_urls(connect(Era::Modern, &Acts::default())))
            .await
            .text(),
        "signed in"
    );

    let legacy = call(with_urls(connect(Era::Legacy, &Acts::default()))).await;
    let error = legacy.request_error().unwrap();
    let elicitation = &error.data().unwrap()["elicitations"][0];
    assert_eq!(error.code(), Some(-32042));
    assert_eq!(elicitation["url"], "https://example.com/login?key=7");
    assert!(elicitation["elicitationId"].is_string());

    let plain = call(connect(Era::Legacy, &Acts::default())).await;
    plain.expect_error("The user must open https://example.com/login");
}

#[tokio::test]
async fn a_legacy_client_on_http_is_asked_with_either_kind_of_session() {
    for keeps_sessions in ["false", "true"] {
        let connect = Client::http(env!("CARGO_BIN_EXE_conformance-fixture"))
            .era(Era::Legacy)
            .env("MCP_HTTP_SESSIONS", keeps_sessions)
            .on_sampling(|_| "hi".to_owned());
        let result = connect.call_once("test_sampling", json!({"prompt": "Hello?"}));
        assert_eq!(result.await.text(), "LLM response: hi");
    }
}
