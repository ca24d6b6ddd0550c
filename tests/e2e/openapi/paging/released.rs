//! The cursors that 83c26b5 gave out continue their walks. Never record them again.

use super::{model::*, *};

const RECORDED: Model = Model {
    length: 57,
    default_size: 10,
    cap: 20,
    ..PLAIN
};

/// The API that the release walked.
async fn recorded_api() -> Api {
    let by_limit = Model {
        size_parameter: Some("limit"),
        ..RECORDED
    };
    Api::start(move |seen| {
        let path = seen.line.split([' ', '?']).nth(1).unwrap();
        let model = match path {
            "/pages" | "/optional" => RECORDED,
            "/sized" => Model {
                size_parameter: Some("size"),
                ..RECORDED
            },
            "/clamped" => Model {
                size_parameter: None,
                past_the_end: PastTheEnd::LastPage,
                ..RECORDED
            },
            "/links" => Model {
                leads: Leads::LinkHeader,
                ..RECORDED
            },
            "/offsets" => Model {
                moves: Moves::Offset { first: 0 },
                parameter: "offset",
                total: Total::Field,
                ..by_limit.clone()
            },
            "/tokens" => Model {
                moves: Moves::Token,
                parameter: "cursor",
                leads: Leads::Value("next_cursor"),
                ..by_limit.clone()
            },
            "/ids" => Model {
                moves: Moves::LastId,
                parameter: "starting_after",
                leads: Leads::HasMore,
                ..by_limit.clone()
            },
            _ => return Json(RECORDED.items()).into_response(),
        };
        model.reply(path, seen)
    })
    .await
}

#[tokio::test]
async fn of_imported_tools() {
    let recording = include_str!("../../stored_formats/83c26b5/walks.json");
    let recording: Value = serde_json::from_str(recording).unwrap();
    let api = recorded_api().await;
    let client = api.connect(import(&recording["description"])).await;
    for case in recording["imported"].as_array().unwrap() {
        let tool = case["tool"].as_str().unwrap();
        let given = case["given"].as_u64().unwrap();
        let rest = RECORDED.items().split_off(given as usize);
        for limit in [5, 100] {
            let walk = Walk::of(&client, tool, json!({"cursor": case["cursor"]}), &[limit]).await;
            assert_eq!((&walk.items, walk.doubt), (&rest, None), "{case}");
        }
    }
}
