//! Walks over APIs that page in each of the usual ways.

mod generated;
mod habits;
mod links;
mod model;
mod released;
mod stated;

use mcp_runtime::openapi::Paging;

use super::*;

const TOTAL: usize = 57;
/// Like many real ones, these APIs silently lower a larger page size.
const LARGEST_PAGE: usize = 20;

/// All that the calls of one walk gave.
struct Walk {
    items: Vec<Value>,
    /// Why its last result is truncated, if it is.
    doubt: Option<String>,
}

impl Walk {
    /// The calls take their limits from `limits` in turn.
    async fn of(client: &Client, tool: &str, mut arguments: Value, limits: &[usize]) -> Self {
        let mut items = Vec::new();
        for limit in limits.iter().cycle().take(500) {
            arguments["limit"] = json!(limit);
            let result = client.call(tool, arguments.clone()).await;
            let page = result.expect_success().structured();
            items.extend_from_slice(
                page["items"]
                    .as_array()
                    .unwrap_or_else(|| panic!("{tool}: {page}")),
            );
            let doubt = page["truncatedBecause"].as_str().map(str::to_owned);
            assert_eq!(page["truncated"] == true, doubt.is_some(), "{page}");
            let Some(cursor) = page.get("nextCursor") else {
                return Self { items, doubt };
            };
            assert_eq!(doubt, None, "only the last result says so");
            arguments["cursor"] = cursor.clone();
        }
        panic!("the walk of {tool} has no end");
    }
}

/// The items from `start`, and where the next page starts if there is one.
fn slice(start: usize, size: Option<usize>) -> (Vec<Value>, Option<usize>) {
    let end = (start + size.unwrap_or(10).min(LARGEST_PAGE)).min(TOTAL);
    let items = (start..end).map(|id| json!({"id": id, "text": "x".repeat(100)}));
    (items.collect(), (end < TOTAL).then_some(end))
}

fn numbered(page: usize, size: Option<usize>) -> (Vec<Value>, Option<usize>) {
    slice(page * size.unwrap_or(10).min(LARGEST_PAGE), size)
}

fn listing(parameters: &[(&str, &str)], fields: Option<Value>) -> OpenApi {
    let parameters = parameters.iter().chain([&("state", "string")]);
    let parameters = Vec::from_iter(parameters.map(|(name, kind)| parameter("query", name, kind)));
    let schema = fields.map_or(json!({"type": "array"}), |it| json!({"properties": it}));
    let get = json!({"operationId": "list", "parameters": parameters, "responses": {"200": json_of(schema)}});
    with_paths(json!({"/items": {"get": get}}))
}

/// Walks with several limits, which also change on the way, and under a byte cap that cuts pages.
async fn assert_each_item_once(import: impl Fn() -> OpenApi, reply: fn(&Seen) -> Response) {
    let api = Api::start(reply).await;
    for (limits, cap) in [
        ([100, 100], "262144"),
        ([7, 7], "262144"),
        ([19, 3], "262144"),
        ([4, 50], "262144"),
        ([100, 9], "2500"),
    ] {
        let server = import().base_url(&api.url).into_server().unwrap();
        let client = Client::in_memory(server)
            .env("MCP_MAX_RESULT_BYTES", cap)
            .connect()
            .await;
        assert_eq!(
            argument_names(&client.tool("list").await),
            ["state", "cursor", "limit", "select"]
        );
        let (mut ids, mut cursor) = (Vec::new(), Value::Null);
        for limit in limits.into_iter().cycle().take(100) {
            let result = client
                .call(
                    "list",
                    json!({"state": "open", "limit": limit, "cursor": cursor}),
                )
                .await;
            let page = result.expect_success().structured();
            let items = page["items"].as_array().unwrap();
            assert!(
                items.len() <= limit && page.get("truncated").is_none(),
                "{page}"
            );
            assert!(api.last().line.starts_with("GET /items?state=open"));
            ids.extend(items.iter().map(|it| it["id"].clone()));
            cursor = page["nextCursor"].clone();
            if cursor.is_null() {
                break;
            }
        }
        assert_eq!(
            (ids, cursor),
            (Vec::from_iter((0..TOTAL).map(Value::from)), Value::Null)
        );
    }
}

const PAGES: &[(&str, &str)] = &[("page", "integer"), ("per_page", "integer")];

#[tokio::test]
async fn by_link_headers_that_name_another_place() {
    assert_each_item_once(
        || listing(PAGES, None),
        |seen| {
            let page = seen.number("page").unwrap_or(1);
            let (items, next) = numbered(page - 1, seen.number("per_page"));
            let relation = next.map_or("prev", |_| "next");
            let link = format!("</other?state=all&page={}>; rel=\"{relation}\"", page + 1);
            ([("link", link)], Json(items)).into_response()
        },
    )
    .await;
}

#[tokio::test]
async fn by_page_numbers_alone() {
    assert_each_item_once(
        || listing(PAGES, None),
        |seen| {
            Json(
                numbered(
                    seen.number("page").unwrap_or(1) - 1,
                    seen.number("per_page"),
                )
                .0,
            )
            .into_response()
        },
    )
    .await;
}

#[tokio::test]
async fn by_page_numbers_where_the_last_page_repeats() {
    assert_each_item_once(
        || listing(&PAGES[..1], None),
        |seen| Json(numbered(seen.number("page").unwrap_or(1).min(6) - 1, None).0).into_response(),
    )
    .await;
}

#[tokio::test]
async fn by_offset_with_a_total() {
    let parameters = &[("offset", "integer"), ("limit", "integer")];
    assert_each_item_once(
        || listing(parameters, Some(json!({"notes": {"type": "array"}}))),
        |seen| {
            let start = seen.number("offset").unwrap_or(0);
            assert!(start < TOTAL);
            Json(json!({"total_count": TOTAL, "notes": slice(start, seen.number("limit")).0}))
                .into_response()
        },
    )
    .await;
}

#[tokio::test]
async fn by_a_token_in_the_body() {
    let fields = json!({"members": {"type": "array"}, "meta": {"properties": {"next_cursor": {}}}});
    assert_each_item_once(
        || {
            listing(
                &[("cursor", "string"), ("pageSize", "integer")],
                Some(fields.clone()),
            )
        },
        |seen| {
            let start = seen
                .query
                .get("cursor")
                .map(|it| it.strip_prefix("a+b= ").unwrap().parse().unwrap());
            let (items, next) = slice(start.unwrap_or(0), seen.number("pageSize"));
            let next = next.map(|it| format!("a+b= {it}")).unwrap_or_default();
            Json(json!({"members": items, "meta": {"next_cursor": next}})).into_response()
        },
    )
    .await;
}

#[tokio::test]
async fn by_a_url_in_the_body() {
    let fields = json!({"calls": {"type": "array"}, "next_page_uri": {}});
    let parameters = &[
        ("Page", "integer"),
        ("PageToken", "string"),
        ("PageSize", "integer"),
    ];
    assert_each_item_once(
        || listing(parameters, Some(fields.clone())),
        |seen| {
            let (items, next) = slice(
                seen.number("PageToken").unwrap_or(0),
                seen.number("PageSize"),
            );
            let next = next.map(|it| format!("/items?Page=1&PageToken={it}"));
            Json(json!({"calls": items, "next_page_uri": next})).into_response()
        },
    )
    .await;
}

#[tokio::test]
async fn by_the_last_id() {
    let fields = json!({"data": {"type": "array"}, "has_more": {}});
    let parameters = &[
        ("starting_after", "string"),
        ("ending_before", "string"),
        ("limit", "integer"),
    ];
    assert_each_item_once(
        || listing(parameters, Some(fields.clone())),
        |seen| {
            let (items, next) = slice(
                seen.number("starting_after").map_or(0, |it| it + 1),
                seen.number("limit"),
            );
            Json(json!({"data": items, "has_more": next.is_some()})).into_response()
        },
    )
    .await;
}

#[tokio::test]
async fn by_what_the_author_names() {
    let named = |paging: Paging| {
        move || {
            listing(&[("seek", "integer"), ("rows", "integer")], Some(json!({})))
                .paging("list", paging.clone().size("rows"))
        }
    };
    assert_each_item_once(
        named(Paging::token("seek", "/found/resume").items_at("/found/rows")),
        |seen| {
            let (items, next) = slice(seen.number("seek").unwrap_or(0), seen.number("rows"));
            Json(json!({"found": {"rows": items, "resume": next}})).into_response()
        },
    )
    .await;
    assert_each_item_once(named(Paging::page("seek", 0)), |seen| {
        Json(numbered(seen.number("seek").unwrap(), seen.number("rows")).0).into_response()
    })
    .await;
    assert_each_item_once(named(Paging::offset("seek")), |seen| {
        Json(slice(seen.number("seek").unwrap(), seen.number("rows")).0).into_response()
    })
    .await;
    assert_each_item_once(named(Paging::link("seek")), |seen| {
        let (items, next) = slice(seen.number("seek").unwrap_or(0), seen.number("rows"));
        (
            next.map(|it| [("link", format!("<?seek={it}>; rel=next"))]),
            Json(items),
        )
            .into_response()
    })
    .await;
    let tools = definitions(listing(PAGES, None).paging("list", Paging::none()));
    assert_eq!(
        argument_names(&tools[0]),
        ["page", "per_page", "state", "select"]
    );
}

#[tokio::test]
async fn a_list_that_comes_whole() {
    assert_each_item_once(
        || listing(&[], None),
        |_| {
            Json(Vec::from_iter(
                (0..TOTAL).map(|id| json!({"id": id, "text": "x".repeat(100)})),
            ))
            .into_response()
        },
    )
    .await;
}

#[tokio::test]
async fn a_page_keeps_its_other_fields_and_says_if_the_rest_is_out_of_reach() {
    let body = json!({"total_count": 9, "stale": true, "has_more": true, "hits": [{"id": 1, "text": "x"}], "resume": "b"});
    let api = Api::start(move |_| Json(body.clone()).into_response()).await;
    let client = api
        .connect(listing(
            &[("cursor", "string")],
            Some(json!({"hits": {"type": "array"}})),
        ))
        .await;
    let result = client
        .call("list", json!({"select": ["id"], "cursor_query": "a"}))
        .await;
    assert_eq!(
        *result.structured(),
        json!({"items": [{"id": 1}], "total": 9, "stale": true, "resume": "b", "truncated": true,
            "truncatedBecause": "The API says that there is more, but not how to ask for it."})
    );
    assert_eq!(api.last().line, "GET /items?cursor=a");
}
