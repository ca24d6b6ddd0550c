//! What an operator states in `x-mcp.paging`, and what `check` says of each list.

use super::{model::*, *};

/// A list whose names show nothing.
fn stating(method: &str, paging: Value) -> Value {
    let parameters = [
        parameter("query", "seek", "integer"),
        parameter("query", "batch", "integer"),
    ];
    let operation =
        json!({"operationId": "list", "parameters": parameters, "x-mcp": {"paging": paging}});
    description(json!({"/items": {method: operation}}))
}

#[tokio::test]
async fn each_way_can_be_stated() {
    let unusual = Model {
        parameter: "seek",
        size_parameter: Some("batch"),
        ..PLAIN
    };
    let offset = Model {
        moves: Moves::Offset { first: 1 },
        ..unusual.clone()
    };
    for (mut paging, model) in [
        (json!({"by": "page", "first": 1}), unusual.clone()),
        (
            json!({"by": " Page "}),
            Model {
                moves: Moves::Pages { first: 0 },
                ..unusual.clone()
            },
        ),
        (json!({"by": "offset", "first": "1"}), offset.clone()),
        (json!({"by": "offset"}), offset),
        (
            json!({"by": "link"}),
            Model {
                leads: Leads::LinkHeader,
                ..unusual.clone()
            },
        ),
        (
            json!({"by": "token", "next": "/resume", "items": "/rows"}),
            Model {
                moves: Moves::Token,
                leads: Leads::Value("resume"),
                ..unusual
            },
        ),
    ] {
        paging["parameter"] = "seek".into();
        paging["size"] = "batch".into();
        let expected = model.items();
        let api = Api::start(move |seen| model.reply("/items", seen)).await;
        let client = api.connect(import(&stating("get", paging.clone()))).await;
        assert_eq!(
            argument_names(&client.tool("list").await),
            ["cursor", "limit", "select"]
        );
        let walk = Walk::of(&client, "list", json!({}), &[50, 7]).await;
        assert_eq!((walk.items, walk.doubt), (expected, None), "{paging}");
    }
}

#[tokio::test]
async fn a_token_that_is_not_where_it_is_stated_is_noticed() {
    let model = Model {
        moves: Moves::Token,
        parameter: "seek",
        leads: Leads::Value("resume"),
        ..PLAIN
    };
    let api = Api::start(move |seen| model.reply("/items", seen)).await;
    let paging = json!({"by": "token", "parameter": "seek", "next": "/resumes"});
    let client = api.connect(import(&stating("get", paging))).await;
    assert_eq!(
        client.call("list", json!({})).await.structured()["truncated"],
        true
    );
}

#[tokio::test]
async fn none_passes_the_reply_on() {
    let body = json!({"items": [1], "next": "?seek=2"});
    let reply = body.clone();
    let api = Api::start(move |_| {
        ([("link", "<?seek=2>; rel=next")], Json(reply.clone())).into_response()
    })
    .await;
    for paging in [json!("none"), json!("None"), json!(false)] {
        let client = api.connect(import(&stating("get", paging))).await;
        assert_eq!(
            *client.call("list", json!({"seek": 1})).await.structured(),
            body
        );
    }
}

#[test]
fn a_mistake_stops_start_up_and_says_what_to_write() {
    let fault = |method, paging| {
        let import = import(&stating(method, paging)).base_url(NOWHERE);
        import.into_server().map(drop).unwrap_err().to_string()
    };
    for (paging, advice) in [
        (json!(true), "must be `none`, or an object"),
        (
            json!({"parameter": "seek"}),
            "needs `by`, which is page, offset, token or link",
        ),
        (
            json!({"by": "cursor"}),
            "has `by: cursor`, which must be page",
        ),
        (json!({"by": "page"}), "needs `parameter`"),
        (
            json!({"by": "page", "parameter": "seeks"}),
            r#"did you mean "seek"?"#,
        ),
        (
            json!({"by": "page", "parameter": 1}),
            "must have text as its `parameter`",
        ),
        (
            json!({"by": "page", "parameter": "seek", "size": "quantity"}),
            "add it to the operation's `parameters`",
        ),
        (
            json!({"by": "page", "parameter": "seek", "size": "seek"}),
            "as both",
        ),
        (
            json!({"by": "page", "parameter": "seek", "first": -1}),
            "a whole number",
        ),
        (
            json!({"by": "page", "parameter": "seek", "next": "/a"}),
            "its keys are by, parameter, size, items, first",
        ),
        (json!({"by": "token", "parameter": "seek"}), "needs `next`"),
        (
            json!({"by": "link", "parameter": "seek", "items": "data.rows"}),
            "must be a JSON pointer",
        ),
    ] {
        let fault = fault("get", paging);
        assert!(
            fault.contains("GET /items: x-mcp.paging ") && fault.contains(advice),
            "{fault}"
        );
    }
    let fault = fault("post", json!({"by": "page", "parameter": "seek"}));
    assert!(fault.contains("x-mcp.effect"), "{fault}");
}

#[test]
fn check_says_how_each_list_is_paged() {
    let mut description = stating(
        "get",
        json!({"by": "page", "parameter": "seek", "first": 0}),
    );
    for (name, model) in [
        ("counted", PLAIN),
        (
            "linked",
            Model {
                leads: Leads::LinkHeader,
                ..PLAIN
            },
        ),
        (
            "tokens",
            Model {
                moves: Moves::Token,
                parameter: "cursor",
                leads: Leads::Value("next_cursor"),
                ..PLAIN
            },
        ),
        (
            "unknown",
            Model {
                parameter: "seek",
                ..PLAIN
            },
        ),
    ] {
        description["paths"][format!("/{name}")] = model.operation(name);
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("api.json"), description.to_string()).unwrap();
    let (code, printed) = run(folder.path(), &["api.json", "--base-url", NOWHERE, "check"]);
    assert_eq!(code, 0, "{printed}");
    for line in [
        "list is paged by counting pages from 0 in `seek`, as is stated for it",
        "counted is paged by counting in `page`, a guess from its name that the first call tests",
        "linked is paged by the Link header, which the description promises, or else by counting",
        "tokens is paged by the field `next_cursor`, which the description gives its reply",
        "unknown is paged only if a reply names the next page; the description shows pages but",
    ] {
        assert!(printed.contains(line), "{line}\n{printed}");
    }
}
