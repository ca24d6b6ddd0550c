//! A link leads on within its list, and a forged position leads nowhere else.

use axum::http::header::LINK;
use mcp_runtime::{
    Secret,
    prelude::*,
    upstream::{Position, Upstream},
};

use super::{model::*, *};

/// Anyone can make the cursors of a server that has no `MCP_STATE_KEY`. This one makes them for a
/// tool `list` that was called with `state: "open"`.
#[mcp_server(name = "forger", state = Value)]
mod forger {
    use super::*;

    /// Give the position as a cursor.
    #[mcp_tool(annotations(read_only), paginated)]
    async fn list(
        position: State<Value>,
        state: String,
        _cursor: Option<Value>,
        _limit: u32,
    ) -> Page<String, Value> {
        Page::new(vec![state], Some(Value::clone(&position)))
    }
}

#[mcp_server(name = "notes", state = Upstream)]
mod notes {
    use super::*;

    /// List the notes.
    #[mcp_tool(annotations(read_only), paginated)]
    async fn list(
        api: State<Upstream>,
        call: CallContext,
        state: String,
        cursor: Option<Position>,
        _limit: u32,
    ) -> ToolResult<Page<Value, Position>> {
        let request = api.get("/items").query("state", state).query("since", 2026);
        let (notes, next) = request.paginate().page(&call, cursor).await?;
        Ok(Page::new(notes, next))
    }
}

async fn forged(position: Value) -> Value {
    let client = Client::in_memory(forger::server().with_state(position));
    let result = client.call_once("list", json!({"state": "open"})).await;
    json!({"state": "open", "cursor": result.structured()["nextCursor"]})
}

async fn hand_written(api: &Api) -> Client {
    let server = notes::server().with_state(Upstream::new(&api.url).unwrap());
    Client::in_memory(server).connect().await
}

/// An API whose first page has this link, and whose other pages have none.
async fn linking_to(link: &str) -> Api {
    let link = format!("<{link}>; rel=next");
    Api::start(move |seen| {
        match seen.line.ends_with("state=open") || seen.line.ends_with("since=2026") {
            true => ([(LINK, link.clone())], Json(json!([1]))).into_response(),
            false => Json(json!([2])).into_response(),
        }
    })
    .await
}

#[tokio::test]
async fn a_forged_position_cannot_change_an_imported_request() {
    let api = linking_to("/items/from/2?state=open").await;
    let client = api.connect(listing(&[], None)).await;
    let genuine = forged(json!({"v": 2, "b": "led", "u": "items/from/9?state=open&page=1"})).await;
    assert_eq!(
        client.call("list", genuine).await.structured()["items"],
        json!([2])
    );

    let other = Api::agreeable().await;
    for link in [
        "admin?state=open",
        "items/secrets/2?state=open&page=1/..",
        "items/from/2/secrets?state=open",
        "items/from/..%2F..%2Fadmin?state=open",
        "items/from/2?state=all",
        "items/from/2?state=open&state=all",
        "items/from/2?state=open&sudo=root",
        "items/from/2?state=open&page=1;sudo=root",
        "items/from/2",
        &format!("{}/items/from/2?state=open", other.url),
    ] {
        let result = client
            .call("list", forged(json!({"v": 2, "b": "led", "u": link})).await)
            .await;
        assert_eq!(result.structured()["truncated"], true, "{link}");
        assert_eq!(
            (&*api.last().line, other.count()),
            ("GET /items?state=open", 0)
        );
    }
    for position in [
        json!({"v": 2, "q": [["state", "all"]]}),
        json!({"v": 2, "q": [["page", "2"], ["sudo", "root"]]}),
        json!({"v": 3, "q": [["page", "2"]]}),
        json!({"q": [["sudo", "root"]], "s": 5}),
    ] {
        client
            .call("list", forged(position).await)
            .await
            .expect_error("Invalid cursor");
    }
}

#[tokio::test]
async fn forged_numbers_cause_no_panic() {
    let api = Api::answering(200, "application/json", "[1, 2]").await;
    let client = api.connect(listing(PAGES, None)).await;
    for way in ["unknown", "led", "after", "pages", "items", "over"] {
        for key in ["g", "n", "z", "w", "f", "e", "r", "k"] {
            let position =
                json!({"v": 2, "b": way, "q": [["page", u64::MAX.to_string()]], key: u64::MAX});
            client
                .call("list", forged(position).await)
                .await
                .expect_success();
        }
    }
}

#[tokio::test]
async fn a_forged_position_cannot_change_a_hand_written_request() {
    let api = linking_to("http://elsewhere.invalid/x?since=1970&key=k&page=2&after=a%26b").await;
    let client = hand_written(&api).await;
    assert_eq!(
        client.walk::<u8>("list", json!({"state": "open"})).await,
        [1, 2]
    );
    assert_eq!(
        api.last().line,
        "GET /items?state=open&since=2026&page=2&after=a%26b"
    );
    for position in [
        json!(""),
        json!("state=all"),
        json!("page=2&sudo=root"),
        json!("since=1970"),
        json!("/user"),
        json!({"v": 2, "q": [["since", "1970"]]}),
        json!({"v": 2, "u": "user"}),
    ] {
        client
            .call("list", forged(position).await)
            .await
            .expect_error("Invalid cursor");
    }
    assert_eq!(api.count(), 2);
}

/// In 444baf8 and 83c26b5, such a position was the text of a query.
#[tokio::test]
async fn a_hand_written_position_of_version_1_continues_its_walk() {
    let model = Model {
        leads: Leads::LinkHeader,
        total: Total::Header,
        ..PLAIN
    };
    let rest = model.items().split_off(40);
    let api = Api::start(move |seen| model.reply("/items", seen)).await;
    let client = hand_written(&api).await;
    let walk = Walk::of(&client, "list", forged(json!("page=3")).await, &[7, 100]).await;
    assert_eq!((walk.items, walk.doubt), (rest, None));
}

#[tokio::test]
async fn a_link_to_another_origin_is_not_followed() {
    let other = Api::agreeable().await;
    let api = linking_to(&format!("{}/items?seek=2", other.url)).await;
    let client = api.connect(listing(&[], None)).await;
    let walk = Walk::of(&client, "list", json!({"state": "open"}), &[10]).await;
    assert!(walk.doubt.unwrap().contains("cannot be followed"));
    assert_eq!((walk.items.len(), other.count()), (1, 0));
}

#[tokio::test]
async fn a_credential_in_a_link_stays_out_of_the_cursor() {
    let api = Api::start(|seen| match seen.query.get("seek") {
        None => {
            Json(json!({"items": [1], "next": "/items?seek=2&key=open-sesame"})).into_response()
        }
        Some(_) => Json(json!({"items": [2], "next": null})).into_response(),
    })
    .await;
    let upstream =
        Upstream::new(&api.url)
            .unwrap()
            .secret_query("key", "KEY", &Secret::new("open-sesame"));
    let server =
        listing(&[], Some(json!({"items": {"type": "array"}, "next": {}}))).upstream(upstream);
    let client = Client::in_memory(server.into_server().unwrap())
        .connect()
        .await;
    assert_eq!(client.walk::<u8>("list", json!({})).await, [1, 2]);
    assert_eq!(api.last().line, "GET /items?seek=2&key=open-sesame");
}

#[tokio::test]
async fn a_loop_of_links_has_an_end() {
    let api = Api::start(|seen| {
        let page = seen.number("page").unwrap_or(1);
        let link = format!("<?page={}>; rel=next", if page == 7 { 3 } else { page + 1 });
        ([(LINK, link)], Json(json!([{"id": page}]))).into_response()
    })
    .await;
    let client = api.connect(listing(&[], None)).await;
    let walk = Walk::of(&client, "list", json!({}), &[10]).await;
    assert!(walk.doubt.unwrap().contains("already read"));
}

#[tokio::test]
async fn a_hand_written_walk_gives_its_items_and_then_its_doubt() {
    let api = Api::start(|seen| {
        let mut response = Model {
            length: 30,
            leads: Leads::LinkHeader,
            ..PLAIN
        }
        .reply("/items", seen);
        response.headers_mut().insert("x-total-count", 45.into());
        response
    })
    .await;
    let client = hand_written(&api).await;
    let mut arguments = json!({"state": "open"});
    for length in [20, 10] {
        let result = client.call("list", arguments.clone()).await;
        assert_eq!(
            result.structured()["items"].as_array().unwrap().len(),
            length
        );
        arguments["cursor"] = result.structured()["nextCursor"].clone();
    }
    client
        .call("list", arguments)
        .await
        .expect_error("counts 45 items, but its pages held 30");

    let pages = Upstream::new(&api.url)
        .unwrap()
        .get("/items")
        .paginate::<Value>();
    let collected = pages.collect_outside_call().await.unwrap();
    assert_eq!(
        (collected.truncated(), collected.into_items().len()),
        (true, 30)
    );
}
