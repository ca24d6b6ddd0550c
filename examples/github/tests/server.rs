//! The built server, against a local one that plays GitHub's documented replies.

use std::collections::HashMap;

use axum::{
    Json, Router,
    extract::{Path, Query},
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use mcp_runtime::{
    serde_json::{Value, json},
    testing::{Client, Connect},
};

const TOKEN: &str = "a-token-that-github-accepts";
const ISSUES: u64 = 250;

/// Every tenth one is a pull request.
fn issue(number: u64) -> Value {
    let mut issue = json!({
        "number": number, "title": "A title", "state": "open", "user": null, "labels": [],
        "comments": 0, "updated_at": "2026-01-01T00:00:00Z", "html_url": "", "body": "Some text",
    });
    if number.is_multiple_of(10) {
        issue["pull_request"] = json!({"html_url": "the-pull-request", "merged_at": null});
    }
    issue
}

fn refusal(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"message": message}))).into_response()
}

async fn list(
    Path(repo): Path<String>,
    Query(query): Query<HashMap<String, u64>>,
    headers: HeaderMap,
) -> Response {
    match &*repo {
        "busy" => {
            let limit = [
                ("x-ratelimit-remaining", "0"),
                ("x-ratelimit-reset", "9000000000"),
            ];
            return (
                limit,
                refusal(StatusCode::FORBIDDEN, "API rate limit exceeded"),
            )
                .into_response();
        }
        "private" => return refusal(StatusCode::NOT_FOUND, "Not Found"),
        _ => {}
    }
    let (page, size) = (*query.get("page").unwrap_or(&1), query["per_page"]);
    let numbers = (page - 1) * size + 1..=ISSUES.min(page * size);
    // GitHub's links name the repository by its id, not by the path that was asked for.
    let host = headers["host"].to_str().unwrap();
    let (relation, target) = if page * size < ISSUES {
        ("next", page + 1)
    } else {
        ("first", 1)
    };
    let link = format!(
        "<http://{host}/repositories/1/issues?per_page={size}&page={target}>; rel=\"{relation}\""
    );
    (
        [("link", link)],
        Json(numbers.map(issue).collect::<Value>()),
    )
        .into_response()
}

async fn comment(headers: HeaderMap, Json(sent): Json<Value>) -> Response {
    if headers["authorization"] != format!("Bearer {TOKEN}") {
        return refusal(StatusCode::UNAUTHORIZED, "Bad credentials");
    }
    let comment =
        json!({"id": 1, "user": null, "body": sent["body"], "created_at": "", "html_url": ""});
    (StatusCode::CREATED, Json(comment)).into_response()
}

/// GitHub answers a read with 301, and a write with 307.
async fn renamed(method: Method, uri: Uri) -> impl IntoResponse {
    let status = match method {
        Method::GET => StatusCode::MOVED_PERMANENTLY,
        _ => StatusCode::TEMPORARY_REDIRECT,
    };
    (
        status,
        [("location", uri.to_string().replace("/old/", "/acme/"))],
    )
}

const BINARY: &str = env!("CARGO_BIN_EXE_example-github");

async fn server() -> Connect {
    Client::stdio(BINARY).env("GITHUB_API_URL", start_github().await)
}

async fn start_github() -> String {
    let read = |Path((_, number)): Path<(String, u64)>| async move { Json(issue(number)) };
    let github = Router::new()
        .route("/repos/old/{*rest}", any(renamed))
        .route("/repos/acme/{repo}/issues", get(list))
        .route("/repos/acme/{repo}/issues/{number}", get(read))
        .route(
            "/repos/acme/{repo}/issues/{number}/comments",
            post(comment).get(async || Json(json!([]))),
        );
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, github).await });
    url
}

fn in_repo(repo: &str, mut arguments: Value) -> Value {
    arguments["owner"] = "acme".into();
    arguments["repo"] = repo.into();
    arguments
}

#[tokio::test]
async fn without_a_token_it_reads_and_does_not_comment() {
    let client = server().await.connect().await;
    let issues: Vec<Value> = client
        .walk("list_issues", in_repo("app", json!({"limit": 37})))
        .await;
    let numbers: Vec<_> = issues
        .iter()
        .map(|it| it["number"].as_u64().unwrap())
        .collect();
    assert_eq!(
        numbers,
        Vec::from_iter((1..=ISSUES).filter(|it| !it.is_multiple_of(10)))
    );

    let read = client
        .call("get_issue", in_repo("app", json!({"number": 7})))
        .await;
    assert_eq!(read.structured()["body"], "Some text");
    let write = client.call(
        "add_comment",
        in_repo("app", json!({"number": 7, "body": "Hi"})),
    );
    write
        .await
        .expect_error("github is not configured: set GITHUB_TOKEN");
}

#[tokio::test]
async fn a_comment_reports_the_health_of_the_token() {
    for (token, status) in [(TOKEN, "ok"), ("a-token-that-has-expired", "rejected")] {
        let client = server().await.env("GITHUB_TOKEN", token).connect().await;
        let arguments = in_repo("app", json!({"number": 7, "body": "Thank you all"}));
        let result = client.call("add_comment", arguments).await;
        let health = &result.raw()["_meta"]["mcp-runtime/credentials"];
        assert_eq!(*health, json!([{"key": "GITHUB_TOKEN", "status": status}]));
        if token == TOKEN {
            assert_eq!(result.structured()["body"], "Thank you all");
        } else {
            result
                .expect_error("401")
                .expect_error("replace GITHUB_TOKEN");
        }
        client.stop().await.assert_no_leaks(&[token]);
    }
}

#[tokio::test]
async fn errors_say_what_to_do_and_a_rate_limit_holds_back_later_calls() {
    let client = server().await.connect().await;
    let list = |repo| client.call("list_issues", in_repo(repo, json!({})));
    list("private")
        .await
        .expect_error("For a private repository, set GITHUB_TOKEN");
    list("busy").await.expect_error("rate_limited: ");
    list("app").await.expect_error("try again in");
}

#[tokio::test]
async fn a_pull_request_is_marked_as_one() {
    let client = server().await.connect().await;
    let read = |number| client.call("get_issue", in_repo("app", json!({"number": number})));
    assert_eq!(
        read(10).await.structured()["pull_request"]["html_url"],
        "the-pull-request"
    );
    assert_eq!(read(7).await.structured().get("pull_request"), None);
}

#[tokio::test]
async fn a_repository_that_has_moved_works_under_its_old_name() {
    let client = server().await.env("GITHUB_TOKEN", TOKEN).connect().await;
    let issues: Vec<Value> = client
        .walk("list_issues", json!({"owner": "old", "repo": "app"}))
        .await;
    assert_eq!(issues.len(), 225);
    let comment = json!({"owner": "old", "repo": "app", "number": 7, "body": "Hi"});
    assert_eq!(
        client.call("add_comment", comment).await.structured()["body"],
        "Hi"
    );
}
