use std::{
    future::{pending, ready},
    io,
    sync::atomic::{AtomicUsize, Ordering},
};

use serde_json::json;

use super::*;

fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// Its tools return their arguments as the result.
fn mirror() -> Guard<impl CallTool> {
    guard(|_, result| ready(io::Result::Ok(result)))
}

async fn redacted(original: &str) -> Value {
    let result = mirror().redact().call("t", text(original)).await.unwrap();
    result["content"][0]["text"].clone()
}

#[tokio::test]
async fn by_default_any_tool_runs_and_nothing_is_redacted() {
    let result = text("ada@example.com");
    assert_eq!(mirror().call("any", result.clone()).await.unwrap(), result);
}

#[tokio::test]
async fn a_refused_call_never_reaches_the_tool() {
    let calls = AtomicUsize::new(0);
    let count = |_, _| ready(io::Result::Ok(calls.fetch_add(1, Ordering::SeqCst).into()));
    let guarded = guard(count).allow(["read"]);
    let long = "a".repeat(129);
    for (tool, code) in [
        ("write", "TOOL_DENIED"),
        ("READ", "TOOL_DENIED"),
        ("", "INVALID_TOOL"),
        (" ", "INVALID_TOOL"),
        ("read\n", "INVALID_TOOL"),
        (&long, "INVALID_TOOL"),
    ] {
        assert_eq!(
            guarded.call(tool, json!({})).await.unwrap_err().code(),
            code
        );
    }
    let aborted = guarded.call_until("read", json!({}), ready(())).await;
    assert_eq!(aborted.unwrap_err().code(), "ABORTED");
    assert_eq!(guarded.call("read", json!({})).await.unwrap(), 0);
}

#[tokio::test]
async fn an_empty_allowlist_denies_everything() {
    let error = mirror().allow([""; 0]).call("t", json!({})).await;
    assert_eq!(error.unwrap_err().code(), "TOOL_DENIED");
}

#[tokio::test(start_paused = true)]
async fn a_call_ends_after_five_seconds_or_when_aborted() {
    let guarded = guard(|_, _| pending::<io::Result<Value>>());
    let start = tokio::time::Instant::now();
    assert_eq!(
        guarded.call("t", json!({})).await.unwrap_err().code(),
        "TIMEOUT"
    );
    assert_eq!(start.elapsed(), Duration::from_secs(5));

    let abort = tokio::time::sleep(Duration::from_secs(1));
    let error = guarded.call_until("t", json!({}), abort).await.unwrap_err();
    assert_eq!(error.to_string(), "ABORTED: t was aborted");
}

#[tokio::test]
async fn the_cap_is_one_mebibyte_of_json() {
    let fits = Value::from("x".repeat(1024 * 1024 - 2));
    assert!(mirror().call("t", fits).await.is_ok());
    let error = mirror().call("t", "é".repeat(512 * 1024).into()).await;
    assert_eq!(error.unwrap_err().code(), "OUTPUT_TOO_LARGE");
}

#[tokio::test]
async fn the_cap_holds_after_redaction() {
    let guarded = mirror().max_bytes(10).redact_pattern("x").unwrap();
    let error = guarded.call("t", json!("x x")).await.unwrap_err();
    assert_eq!(error.code(), "OUTPUT_TOO_LARGE");
}

#[tokio::test]
async fn emails_keys_and_cards_are_redacted() {
    let filler = "a1B2".repeat(6);
    for private in [
        "o'neil+tag@mail.example.co.uk",
        "zoë@bücher.example",
        &format!("sk-proj-{filler}"),
        &format!("sk_live_{filler}"),
        &format!("ghp_{filler}"),
        &format!("xoxb-{filler}"),
        &format!("AKIA{}", "A1".repeat(8)),
        &format!("eyJ{filler}.{filler}.{filler}"),
        "4111111111111111",
        "4111 1111 1111 1111",
        "5555-5555-5555-4444",
        "3782 822463 10005",
    ] {
        assert_eq!(
            redacted(&format!("see '{private}'.")).await,
            "see '[redacted]'."
        );
    }
    assert_eq!(
        redacted("2024 4111 1111 1111 1111 12/29").await,
        "2024 [redacted] 12/29"
    );
    assert_eq!(
        redacted(&format!("API_KEY={filler}")).await,
        "API_KEY=[redacted]"
    );
    assert_eq!(
        redacted(&format!("Bearer {filler}")).await,
        "Bearer [redacted]"
    );
}

#[tokio::test]
async fn lookalikes_are_kept() {
    for ordinary in [
        "4111 1111 1111 1112",
        "0.4111111111111111",
        "1766685600000",
        "task-management-for-everyone",
        "react@18.2.0",
        "{ \"kept\": \"as it was\" }",
    ] {
        assert_eq!(redacted(ordinary).await, ordinary);
    }
}

#[tokio::test]
async fn structured_content_and_its_text_are_redacted_alike() {
    let data = json!({
        "note": "to\nada@example.com",
        "card": 4_111_111_111_111_111_u64,
        "apiKey": "plain",
        "seen": {"a@example.com": 1, "b@example.com": 2},
        "nextCursor": "4111111111111111",
    });
    let expected = json!({
        "note": "to\n[redacted]",
        "card": "[redacted]",
        "apiKey": "[redacted]",
        "seen": {"[redacted]": 1, "[redacted] 1": 2},
        "nextCursor": "4111111111111111",
    });
    let mut result = text(&data.to_string());
    result["structuredContent"] = data;
    let result = mirror().redact().call("t", result).await.unwrap();
    assert_eq!(result["structuredContent"], expected);
    assert_eq!(result["content"][0]["text"], expected.to_string());
}

#[tokio::test]
async fn a_custom_pattern_leaves_the_protocol_and_binary_data_intact() {
    let result = |word: &str| {
        json!({"content": [
            {"type": "text", "text": word},
            {"type": "image", "data": "text", "mimeType": "text/x"},
            {"type": "resource", "resource": {"uri": "a:b", "text": word}},
        ]})
    };
    let guarded = mirror().redact_pattern("text|z*").unwrap();
    assert_eq!(
        guarded.call("t", result("text")).await.unwrap(),
        result("[redacted]")
    );
    assert!(mirror().redact_pattern("(").is_err());
}

#[tokio::test]
async fn the_wrapped_callers_error_is_redacted() {
    let fail = |_, _| ready(Err::<Value, _>("no user ada@example.com"));
    let error = guard(fail).redact().call("t", json!({})).await.unwrap_err();
    assert_eq!(error.to_string(), "CALL_FAILED: no user [redacted]");
    assert!(error.source().is_none());
    assert!(
        guard(fail)
            .call("t", json!({}))
            .await
            .unwrap_err()
            .source()
            .is_some()
    );
}
