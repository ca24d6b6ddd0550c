//! An integer that a JavaScript host may have rounded must not name another record.

use mcp_runtime::{prelude::*, testing::Client};
use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};

const EXACT: u64 = 725_653_563_933_458_433;
const ROUNDED: u64 = 725_653_563_933_458_400;

#[mcp_server]
mod records {
    use super::*;

    /// Deletes one record.
    #[mcp_tool(annotations(destructive))]
    async fn delete(id: i64) -> String {
        id.to_string()
    }

    /// Takes numbers in other places.
    #[mcp_tool(annotations(read_only), paginated)]
    async fn find(
        _record_ids: Option<Vec<u64>>,
        _filter: Option<Value>,
        _number: Option<serde_json::Number>,
        _distance: Option<f64>,
        _height: Option<f32>,
        _cursor: Option<u8>,
        _limit: u64,
    ) -> Page<u8, u8> {
        Page::from(vec![1])
    }
}

async fn connect() -> Client {
    Client::in_memory(records::server()).connect().await
}

#[tokio::test]
async fn a_rounded_integer_is_refused_and_its_string_is_taken() {
    let client = connect().await;
    let delete = async |id: Value| client.call("delete", json!({"id": id})).await;
    for id in [json!(ROUNDED), json!(1_u64 << 53), json!(-(1_i64 << 53))] {
        delete(id)
            .await
            .expect_invalid("id")
            .expect_error("as a string");
    }
    for id in [EXACT, (1 << 53) - 1] {
        assert_eq!(delete(json!(id)).await.text(), id.to_string());
    }
    let as_string = delete(ROUNDED.to_string().into()).await;
    assert_eq!(as_string.text(), ROUNDED.to_string());
}

#[tokio::test]
async fn it_is_refused_wherever_an_integer_may_stand() {
    let client = connect().await;
    for (arguments, path) in [
        (json!({"record_ids": [1, ROUNDED]}), "record_ids[1]"),
        (json!({"recordIds": ROUNDED}), "recordIds"),
        (json!({"number": ROUNDED}), "number"),
        (
            json!({"filter": {"id": {"in": [ROUNDED]}}}),
            "filter.id.in[0]",
        ),
    ] {
        client.call("find", arguments).await.expect_invalid(path);
    }
    for arguments in [
        json!({"distance": ROUNDED, "height": ROUNDED, "number": 1e30}),
        json!({"filter": {"mass": 1e30, "note": format!(", {ROUNDED}")}}),
        json!({"limit": ROUNDED}),
        json!({"recordIds": [ROUNDED.to_string()], "limit": "5"}),
    ] {
        client.call("find", arguments).await.expect_success();
    }
}

#[tokio::test]
async fn no_id_that_went_through_a_float_arrives_as_another() {
    let client = connect().await;
    let mut runner = TestRunner::deterministic();
    let ids = (any::<i64>(), 0..16_u32).prop_map(|(id, shift)| id >> shift);
    for _ in 0..300 {
        let id = ids.new_tree(&mut runner).unwrap().current();
        // Rust prints a float with the same digits as JavaScript does.
        let as_hosts_send: Value = (id as f64).to_string().parse().unwrap();
        let result = client.call("delete", json!({"id": as_hosts_send})).await;
        let is_safe = id.unsigned_abs() < 1 << 53;
        assert_eq!(result.is_error(), !is_safe, "{id}");
        assert!(!is_safe || result.text() == id.to_string(), "{id}");
    }
}
