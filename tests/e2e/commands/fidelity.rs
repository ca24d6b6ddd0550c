//! What the command sees of a server, and what `guard` and `mock` pass on.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures_util::future::join_all;
use mcp_runtime::{
    Answer, Era,
    testing::{Client, Connect},
};
use serde_json::{Value, json};

use super::{
    COMMAND, CONFORMANCE, Shell, guard,
    targets::{HttpTarget, as_event, as_json, refusal, reply},
};

fn tool(name: &str, header: &str) -> Value {
    let region = json!({"type": "string", "x-mcp-header": header});
    let schema = json!({"type": "object", "properties": {"region": region}});
    json!({"name": name, "inputSchema": schema, "x-cost": 3, "annotations": {"x-new": true}})
}

fn in_front_of(target: &HttpTarget) -> Connect {
    guard(Client::stdio(COMMAND), &["--url", &target.url])
}

#[tokio::test(flavor = "multi_thread")]
async fn check_and_list_see_what_an_http_server_sent() {
    let tools = json!([tool("good", "Region"), tool("bad", "Not a token"), {"name": "bare"}]);
    for wrap in [as_json, as_event] {
        let listed = json!({"tools": tools});
        let target = HttpTarget::modern(move |request| wrap(reply(request, listed.clone()))).await;
        let shell = Shell::new();
        let contract = shell.run(0, &[COMMAND, "list", "--json", "--url", &target.url]);
        assert_eq!(contract.json()["tools"], tools);
        (shell.run(1, &[COMMAND, "check", "--url", &target.url]))
            .says("error: bad: inputSchema.properties.region: `x-mcp-header` needs")
            .says("error: bare: inputSchema");
    }
}

#[tokio::test]
async fn the_guard_sends_argument_headers_though_no_caller_lists() {
    let is_renamed = Arc::new(AtomicBool::new(false));
    let (renamed, has_refused) = (Arc::clone(&is_renamed), Arc::new(AtomicBool::new(false)));
    let target = HttpTarget::modern(move |request| {
        let is_renamed = renamed.load(Ordering::Relaxed);
        let header = if is_renamed { "Zone" } else { "Region" };
        if request["method"] == "tools/list" {
            let tools = [tool("deploy", header), tool("bad", "")];
            as_json(reply(request, json!({"tools": tools})))
        } else if is_renamed && !has_refused.swap(true, Ordering::Relaxed) {
            refusal(
                request,
                json!({"code": -32020, "message": "Header mismatch"}),
            )
        } else {
            as_json(reply(request, json!({"content": []})))
        }
    });
    let target = target.await;
    let client = in_front_of(&target).connect().await;
    (client.call("deploy", json!({"region": "é"})).await).expect_success();
    is_renamed.store(true, Ordering::Relaxed);
    (client.call("deploy", json!({"region": "eu"})).await).expect_success();

    let calls = target.calls();
    assert_eq!(calls[0].0["mcp-param-region"], "=?base64?w6k=?=");
    assert_eq!(calls[2].0["mcp-param-zone"], "eu");
    // The protocol has an HTTP client drop a tool whose header is not valid.
    assert_eq!(client.tools().await.len(), 1);
}

#[tokio::test]
async fn guard_and_mock_check_argument_headers() {
    const TOOL: &str = "test_header_argument";
    let contract = json!({"tools": [tool(TOOL, "Region")]}).to_string();
    let mock = Client::http(COMMAND).file("tools.json", contract);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": TOOL, "arguments": {"region": "eu"}, "_meta": meta});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    for server in [
        mock.arg("mock").arg("tools.json"),
        guard(Client::http(COMMAND), &["--", CONFORMANCE]),
    ] {
        let client = server.connect().await;
        let request = || {
            (client.raw_http().body(call.to_string()))
                .header("mcp-protocol-version", "2026-07-28")
                .header("mcp-method", "tools/call")
                .header("mcp-name", TOOL)
        };
        for wrong in [request(), request().header("mcp-param-region", "us")] {
            let response = wrong.send().await;
            assert_eq!(response.expect_status(400).json()["error"]["code"], -32020);
        }
        let right = request().header("mcp-param-region", "eu");
        right.send().await.expect_status(200);
    }
}

#[tokio::test]
async fn a_former_name_does_not_get_round_the_guards_check_of_headers() {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let target = ["--", env!("CARGO_BIN_EXE_transport-fixture")];
    for options in [&[][..], &["--allow", "routed,steered"]] {
        let server = guard(Client::http(COMMAND), &[options, &target].concat());
        let client = server.env("FIXTURE_SETUP", "unusual").connect().await;
        for (name, arguments, header, expected) in [
            (
                "steered",
                json!({"text": "evil"}),
                Some("good"),
                "is not listed",
            ),
            (
                "routed",
                json!({"words": "evil"}),
                None,
                "`words` is not as",
            ),
            ("routed", json!({"Text": "evil"}), None, "`Text` is not as"),
            ("routed", json!({"text": "good"}), Some("good"), "Some("),
        ] {
            let params = json!({"name": name, "arguments": arguments, "_meta": meta});
            let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
            let mut request = (client.raw_http().body(call.to_string()))
                .header("mcp-protocol-version", "2026-07-28")
                .header("mcp-method", "tools/call")
                .header("mcp-name", name);
            if let Some(header) = header {
                request = request.header("mcp-param-text", header);
            }
            let response = request.send().await;
            assert!(response.text().contains(expected), "{response:?}");
            assert!(!response.text().contains("evil"), "{response:?}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_kept_token_goes_only_to_the_url_that_it_was_given_for() {
    let serve = || HttpTarget::modern(|request| as_json(reply(request, json!({"tools": []}))));
    let own = serve().await;
    let other = serve().await;
    let mut shell = Shell::new();
    let state = shell.folder.path().to_owned();
    shell
        .env
        .push(("XDG_STATE_HOME", state.display().to_string()));
    let name = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, own.url.as_bytes()));
    let kept = json!({"version": 1, "url": own.url, "accessToken": "kept"});
    let tokens = state.join("mcp-runtime/tokens");
    std::fs::create_dir_all(&tokens).unwrap();
    std::fs::write(tokens.join(format!("{name}.json")), kept.to_string()).unwrap();
    for (target, query, expected) in [
        (&own, "", Some("Bearer kept")),
        (&own, "?tenant=other", None),
        (&other, "", None),
    ] {
        let url = format!("{}{query}", target.url);
        shell.run(0, &[COMMAND, "list", "--json", "--url", &url]);
        let (headers, _) = target.requests.lock().unwrap().pop().unwrap();
        let sent = headers.get("authorization");
        assert_eq!(sent.map(|value| value.to_str().unwrap()), expected);
    }
}

#[tokio::test]
async fn a_url_that_must_be_opened_reaches_each_caller_in_its_own_form() {
    const URL: &str = "https://example.com/sign-in";
    let shell = Shell::new();
    let page = json!({"mode": "url", "url": URL, "message": "Sign in.", "elicitationId": "1"});
    let error =
        json!({"code": -32042, "message": "Not signed in.", "data": {"elicitations": [page]}});
    let refuse = || {
        shell.write(
            "pay.reply",
            format!("{{\"jsonrpc\":\"2.0\",\"id\":@ID,\"error\":{error}}}\n"),
        )
    };
    refuse();
    let words = [&["--"][..], &shell.scripted()].concat();
    let server = || guard(Client::stdio(COMMAND), &words);

    let legacy = server().era(Era::Legacy).connect().await;
    let refused = legacy.request("tools/call", json!({"name": "pay"})).await;
    assert_eq!(refused.unwrap_err().code(), Some(-32042));
    (server().call_once("pay", json!({})).await).expect_error(&format!("must open {URL}"));
    let declining = server().on_elicitation(|_| Answer::Decline);
    (declining.call_once("pay", json!({})).await).expect_error("declined");

    let reply = shell.folder.path().join("pay.reply");
    let signing_in = server().on_elicitation(move |question| {
        assert_eq!(question["url"], URL);
        let paid = "{\"jsonrpc\":\"2.0\",\"id\":@ID,\"result\":{\"content\":[]}}\n";
        std::fs::write(&reply, paid).unwrap();
        Answer::Accept(Value::Null)
    });
    (signing_in.call_once("pay", json!({})).await).expect_success();
    assert!(
        !json!(shell.received())
            .to_string()
            .contains("inputResponses")
    );
}

#[tokio::test]
async fn results_and_errors_are_put_in_the_callers_version() {
    let link = json!({"type": "resource_link", "name": "Report", "uri": "file:///a"});
    let audio = json!({"type": "audio", "data": "AA==", "mimeType": "audio/wav"});
    let target = HttpTarget::modern(move |request| match request["method"].as_str().unwrap() {
        "resources/read" => refusal(
            request,
            json!({"code": -32602, "message": "Gone", "data": {"uri": "a://b"}}),
        ),
        "prompts/get" => as_json(reply(
            request,
            json!({"messages": [{"role": "user", "content": link}]}),
        )),
        _ if request["params"]["name"] == "ask" => {
            refusal(request, json!({"code": -32021, "message": "Needs forms"}))
        }
        _ => {
            let meta = json!({"io.modelcontextprotocol/serverInfo": {"name": "behind", "version": "1"}, "mcp-runtime/verbatim": "{}"});
            let result = json!({"content": [link, audio], "tools": [], "resultType": "complete", "_meta": meta});
            as_json(reply(request, result))
        }
    });
    let words = ["--url", &target.await.url];
    let client = guard(Client::http(COMMAND), &words).connect().await;
    let send = async |version, method, params| {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let request = client.raw_http().header("mcp-protocol-version", version);
        request.body(body.to_string()).send().await.json()
    };
    for (version, kinds) in [
        ("2024-11-05", ["text", "text"]),
        ("2025-03-26", ["text", "audio"]),
        ("2025-06-18", ["resource_link", "audio"]),
    ] {
        let result = &send(version, "tools/call", json!({"name": "t"})).await["result"];
        assert_eq!([0, 1].map(|it| &result["content"][it]["type"]), kinds);
        assert_eq!(result.as_object().unwrap().len(), 1, "{result}");
    }
    let prompt = send("2025-03-26", "prompts/get", json!({"name": "p"})).await;
    assert_eq!(
        prompt["result"]["messages"][0]["content"]["text"],
        "Report: file:///a"
    );

    let read = send("2025-11-25", "resources/read", json!({"uri": "a://b"})).await;
    assert_eq!(read["error"]["code"], -32002);
    assert_eq!(
        client.read_resource("a://b").await.unwrap_err().code(),
        Some(-32602)
    );
    (client.call("ask", json!({})).await).expect_error("its guard passes none on");
}

#[tokio::test]
async fn the_guard_passes_meta_on_and_progress_back_redacted() {
    const TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let target = HttpTarget::modern(|request| {
        let token = &request["params"]["_meta"]["progressToken"];
        let report = |done: u8| {
            let params =
                json!({"progressToken": token, "progress": done, "message": "ada@example.com"});
            json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
                .to_string()
        };
        let result = reply(request, json!({"content": [], "tools": []}));
        as_event([report(2), report(1), result].join("\n\ndata: "))
    });
    let target = target.await;
    for era in [Era::Legacy, Era::Modern] {
        let client = in_front_of(&target)
            .arg("--redact")
            .era(era)
            .connect()
            .await;
        let meta = json!({"traceparent": TRACE, "com.example/tenant": 7, "progressToken": "mine"});
        let call = json!({"name": "t", "_meta": meta});
        client.request("tools/call", call).await.unwrap();

        let sent = target.calls().pop().unwrap().1["params"]["_meta"].take();
        assert_eq!(
            [&sent["traceparent"], &sent["com.example/tenant"]],
            [&json!(TRACE), &json!(7)]
        );
        assert_ne!(sent["progressToken"], "mine");
        let reports =
            Value::from_iter(client.notifications().iter().map(|it| it["params"].clone()));
        assert_eq!(
            reports,
            json!([{"progressToken": "mine", "progress": 2.0, "message": "[redacted]"}])
        );
    }
}

/// Each client counts its tokens from one, so they all use the same.
#[tokio::test]
async fn callers_with_the_same_progress_token_each_get_their_own_progress() {
    let words = ["--timeout-ms", "60000", "--", CONFORMANCE];
    let server = guard(Client::http(COMMAND), &words).connect().await;
    let call = async |era| {
        let client = Client::url(server.endpoint()).bearer(server.api_key());
        let client = client.era(era).connect().await;
        (client.call_with_progress("test_tool_with_progress", json!({}))).await
    };
    for result in join_all([Era::Modern, Era::Legacy, Era::Modern].map(call)).await {
        let done = result
            .progress()
            .iter()
            .map(|it| it["progress"].as_f64().unwrap());
        assert_eq!(Vec::from_iter(done), [0.0, 50.0, 100.0]);
    }
}
