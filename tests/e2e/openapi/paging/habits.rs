//! Walks over the habits of real APIs, which a name or a description does not show.

use super::{model::*, *};

const LIMITS: [&[usize]; 4] = [&[100], &[20], &[7], &[33, 1, 100]];
const OFFSET: Model = Model {
    moves: Moves::Offset { first: 0 },
    parameter: "offset",
    size_parameter: Some("limit"),
    ..PLAIN
};

async fn assert_whole(models: &[Model]) {
    let (_api, client) = serve(models).await;
    for (place, model) in models.iter().enumerate() {
        for limits in LIMITS {
            let walk = Walk::of(&client, &format!("list{place}"), json!({}), limits).await;
            assert_eq!(
                (walk.items, walk.doubt),
                (model.items(), None),
                "{limits:?} {model:?}"
            );
        }
    }
}

async fn assert_truncated(model: Model, given: usize, reason: &str) {
    let (_api, client) = serve(std::slice::from_ref(&model)).await;
    for limits in LIMITS {
        let walk = Walk::of(&client, "list0", json!({}), limits).await;
        assert_eq!(walk.items, model.items()[..given], "{limits:?} {model:?}");
        assert!(
            walk.doubt
                .as_ref()
                .is_some_and(|doubt| doubt.contains(reason)),
            "{:?}",
            walk.doubt
        );
    }
}

#[tokio::test]
async fn pages_count_from_0_or_1_whatever_the_description_says() {
    let from_0 = Model {
        moves: Moves::Pages { first: 0 },
        ..PLAIN
    };
    assert_whole(&[
        from_0.clone(),
        Model {
            size_parameter: Some("size"),
            has_ids: false,
            ..from_0.clone()
        },
        Model {
            described: Described::WithWrongDefault,
            ..from_0.clone()
        },
        Model {
            described: Described::AsRequired,
            ..from_0
        },
        Model {
            described: Described::WithWrongDefault,
            ..PLAIN
        },
        Model {
            described: Described::AsRequired,
            ..PLAIN
        },
    ])
    .await;
}

#[tokio::test]
async fn a_size_is_ignored_until_the_page_is_sent() {
    let like_gitea = Model {
        unpaged_size: Some(1_000),
        cap: 50,
        ..PLAIN
    };
    assert_whole(&[
        like_gitea.clone(),
        Model {
            leads: Leads::LinkHeader,
            total: Total::Header,
            ..like_gitea.clone()
        },
        Model {
            leads: Leads::LinkHeader,
            unpaged_size: Some(30),
            ..like_gitea
        },
        Model {
            unpaged_size: Some(30),
            ..OFFSET
        },
        Model {
            unpaged_size: Some(30),
            leads: Leads::Url("next"),
            described: Described::WithoutParameters,
            ..PLAIN
        },
    ])
    .await;
}

#[tokio::test]
async fn a_counter_is_optional_or_text_or_has_a_vague_name() {
    assert_whole(&[
        Model {
            described: Described::AsOptional,
            ..OFFSET
        },
        Model {
            described: Described::AsText,
            ..PLAIN
        },
        Model {
            parameter: "first",
            size_parameter: Some("max"),
            ..OFFSET
        },
    ])
    .await;
}

#[tokio::test]
async fn one_item_is_described_and_a_list_is_sent() {
    assert_whole(&[Model {
        described: Described::AsOneItem,
        leads: Leads::LinkHeader,
        ..PLAIN
    }])
    .await;
}

#[tokio::test]
async fn a_short_or_empty_page_is_no_proof_of_the_end() {
    for model in [PLAIN, OFFSET] {
        assert_whole(&[
            Model {
                hides: Hides::OneIn(3),
                ..model.clone()
            },
            Model {
                hides: Hides::AllButOneIn(10),
                cap: 20,
                ..model.clone()
            },
            Model {
                hides: Hides::Range(40, 100),
                cap: 20,
                ..model.clone()
            },
            Model {
                described: Described::WithWrongMaximum,
                cap: 25,
                ..model
            },
        ])
        .await;
    }
}

#[tokio::test]
async fn an_offset_starts_at_1_or_counts_pages() {
    assert_whole(&[
        Model {
            moves: Moves::Offset { first: 1 },
            parameter: "startIndex",
            total: Total::Field,
            ..OFFSET
        },
        Model {
            moves: Moves::Pages { first: 0 },
            ..OFFSET
        },
        Model {
            moves: Moves::Pages { first: 1 },
            ..OFFSET
        },
        Model {
            moves: Moves::Offset { first: 0 },
            ..PLAIN
        },
    ])
    .await;
}

#[tokio::test]
async fn a_link_in_the_body_is_followed_without_a_parameter() {
    let linked = Model {
        described: Described::WithoutParameters,
        leads: Leads::Url("nextLink"),
        ..PLAIN
    };
    assert_whole(&[
        Model {
            leads: Leads::Url("next"),
            ..linked.clone()
        },
        Model {
            moves: Moves::Token,
            parameter: "$seek",
            ..linked.clone()
        },
        Model {
            moves: Moves::Path,
            ..linked
        },
    ])
    .await;
}

#[tokio::test]
async fn the_end_is_null_or_an_error() {
    assert_whole(&[
        Model {
            past_the_end: PastTheEnd::Null,
            ..PLAIN
        },
        Model {
            past_the_end: PastTheEnd::Null,
            length: 200,
            ..PLAIN
        },
        Model {
            past_the_end: PastTheEnd::Status(404),
            length: 200,
            ..PLAIN
        },
        Model {
            past_the_end: PastTheEnd::Status(400),
            ..PLAIN
        },
        Model {
            past_the_end: PastTheEnd::FirstPage,
            ..PLAIN
        },
    ])
    .await;
    let api = Api::answering(200, "application/json", "null").await;
    let result = api
        .connect(listing(PAGES, None))
        .await
        .call("list", json!({}))
        .await;
    assert_eq!(*result.structured(), json!({"items": []}));
}

#[tokio::test]
async fn a_walk_that_cannot_be_sure_says_why() {
    let unknown = Model {
        parameter: "seek",
        ..PLAIN
    };
    assert_truncated(unknown.clone(), 20, "only the first page").await;
    assert_truncated(
        Model {
            leads: Leads::HasMore,
            ..unknown.clone()
        },
        20,
        "not how to ask",
    )
    .await;
    assert_truncated(
        Model {
            total: Total::Header,
            ..unknown
        },
        20,
        "counts 230 items, but its pages held 20",
    )
    .await;
    assert_truncated(
        Model {
            is_stuck: true,
            ..PLAIN
        },
        100,
        "did not move on",
    )
    .await;
    assert_truncated(
        Model {
            is_stuck: true,
            leads: Leads::LinkHeader,
            cap: 20,
            ..PLAIN
        },
        20,
        "already read",
    )
    .await;
    assert_truncated(
        Model {
            past_the_end: PastTheEnd::Status(400),
            length: 200,
            ..PLAIN
        },
        200,
        "status 400",
    )
    .await;
}

#[tokio::test]
async fn how_an_api_counts_is_found_out_once() {
    let counted = Model {
        total: Total::Field,
        ..PLAIN
    };
    let linked = Model {
        leads: Leads::LinkHeader,
        ..PLAIN
    };
    let from_0 = Model {
        moves: Moves::Pages { first: 0 },
        ..counted.clone()
    };
    let by_offset = Model {
        total: Total::Field,
        ..OFFSET
    };
    for (model, extra_requests) in [(linked, 1), (from_0, 2), (counted, 2), (by_offset, 2)] {
        for limit in [7, 100] {
            let (api, client) = serve(std::slice::from_ref(&model)).await;
            let calls = client.pages("list0", json!({"limit": limit})).await.len();
            assert_eq!(api.count(), calls + extra_requests, "{limit} {model:?}");
        }
    }
}

#[tokio::test]
async fn a_short_list_ends_in_its_first_result() {
    let (_api, client) = serve(&[
        Model { length: 3, ..PLAIN },
        Model {
            length: 3,
            ..OFFSET
        },
    ])
    .await;
    for tool in ["list0", "list1"] {
        let result = client.call(tool, json!({})).await;
        assert_eq!(
            *result.structured(),
            json!({"items": [{"id": 0}, {"id": 1}, {"id": 2}]})
        );
    }
}

#[tokio::test]
async fn a_short_first_page_is_tested_whatever_it_seems_to_say() {
    let short = Model {
        length: 40,
        cap: 3,
        ..PLAIN
    };
    assert_whole(&[
        Model {
            total: Total::OfThePage,
            ..short.clone()
        },
        Model {
            described: Described::WithFalseLink,
            ..short.clone()
        },
        Model {
            unpaged_size: Some(30),
            leads: Leads::LinkHeader,
            ..short.clone()
        },
        Model {
            unpaged_size: Some(30),
            length: 60,
            leads: Leads::Url("next"),
            ..OFFSET
        },
    ])
    .await;
    assert_truncated(
        Model {
            is_stuck: true,
            ..short
        },
        3,
        "did not move on",
    )
    .await;
    let small_default = Model {
        parameter: "seek",
        default_size: 5,
        ..PLAIN
    };
    assert_truncated(small_default, 5, "only the first page").await;
}

/// With the newest item first, as Discord has it, `after` leads back to the start of the list.
#[tokio::test]
async fn an_id_that_leads_backwards_is_not_the_end() {
    let api = Api::start(|seen| {
        let newer = seen.number("after").map_or(0, |id| id + 1)..9;
        let items = newer.rev().take(3).map(|id| json!({"id": id}));
        Json(Vec::from_iter(items)).into_response()
    })
    .await;
    let client = api.connect(listing(&[("after", "string")], None)).await;
    let walk = Walk::of(&client, "list", json!({}), &[100]).await;
    assert_eq!(walk.items.len(), 3);
    assert!(walk.doubt.unwrap().contains("did not move on"));
}

/// OData's `$top` limits the whole list, and each link has what is left of it.
#[tokio::test]
async fn top_is_not_taken_for_the_size_of_a_page() {
    let api = Api::start(|seen| {
        let start = seen.number("$skiptoken").unwrap_or(0);
        let left = seen.number("$top").unwrap_or(1_000);
        let mut body = json!({"value": PLAIN.window(start, left.min(20))});
        if left > 20 && start + 20 < PLAIN.length {
            let link = format!("/items?$skiptoken={}&$top={}", start + 20, left - 20);
            body["@odata.nextLink"] = link.into();
        }
        Json(body).into_response()
    })
    .await;
    let fields = json!({"value": {"type": "array"}, "@odata.nextLink": {}});
    let client = api
        .connect(listing(&[("$top", "integer")], Some(fields)))
        .await;
    for limits in LIMITS {
        let walk = Walk::of(&client, "list", json!({}), limits).await;
        assert_eq!((walk.items, walk.doubt), (PLAIN.items(), None));
    }
}

#[tokio::test]
async fn a_part_is_marked_however_its_reply_shows_the_rest() {
    let no_sign = ("x-served-by", "a");
    for (header, body, is_part) in [
        (("content-range", "0-1/230"), json!([1, 2]), true),
        (("content-range", "0-1/2"), json!([1, 2]), false),
        (("x-ms-continuation", "a"), json!({"Documents": [1]}), true),
        (
            no_sign,
            json!({"records": [1], "nextRecordsUrl": "http://elsewhere.invalid/2"}),
            true,
        ),
        (
            no_sign,
            json!({"rows": [1], "total": 9, "resume": "a"}),
            true,
        ),
        (
            no_sign,
            json!({"issues": [1], "components": [2], "paging": {"total": 9}}),
            true,
        ),
        (
            no_sign,
            json!({"lines": [1], "total": 999, "currency": "EUR"}),
            false,
        ),
    ] {
        let reply = body.clone();
        let api = Api::start(move |_| ([header], Json(reply.clone())).into_response()).await;
        let client = api.connect(listing(&[], Some(json!({})))).await;
        let result = client.call("list", json!({})).await;
        assert_eq!(result.structured()["truncated"] == true, is_part, "{body}");
    }
}

#[tokio::test]
async fn a_long_list_beside_what_may_be_a_token_is_marked() {
    let rows = Vec::from_iter(0..20);
    for (body, is_marked) in [
        (json!({"rows": rows, "resume": "abc"}), true),
        (json!({"found": {"rows": rows, "resume": "abc"}}), true),
        (json!({"rows": rows, "paging": {"resume": "abc"}}), true),
        (
            json!({"rows": rows, "resume": "abc", "truncated": false}),
            true,
        ),
        (json!({"rows": rows, "resume": null, "status": "ok"}), false),
        (json!({"rows": [1], "resume": "abc"}), false),
        (
            json!({"name": "one thing", "rows": rows, "color": "red"}),
            false,
        ),
    ] {
        let api = Api::answering(200, "application/json", body.to_string()).await;
        for fields in [json!({}), json!({"rows": {"type": "array"}, "resume": {}})] {
            let client = api
                .connect(listing(&[("seek", "string")], Some(fields)))
                .await;
            let result = client.call("list", json!({})).await;
            let reason = &result.structured()["truncatedBecause"];
            assert_eq!(reason.is_string(), is_marked, "{body}");
        }
    }
}

#[tokio::test]
async fn a_size_that_is_refused_is_lowered() {
    let api = Api::start(|seen| match seen.number("per_page") {
        Some(51..) => StatusCode::UNPROCESSABLE_ENTITY.into_response(),
        _ => PLAIN.reply("/items", seen),
    })
    .await;
    let client = api.connect(listing(PAGES, None)).await;
    let walk = Walk::of(&client, "list", json!({}), &[100]).await;
    assert_eq!((walk.items, walk.doubt), (PLAIN.items(), None));
}

#[tokio::test]
async fn a_filter_named_size_stays_an_argument() {
    let api = Api::start(|seen| match seen.number("size") {
        None | Some(42) => PLAIN.reply("/items", seen),
        Some(_) => Json(json!([])).into_response(),
    })
    .await;
    let client = api
        .connect(listing(&[("page", "integer"), ("size", "integer")], None))
        .await;
    for (filter, expected) in [
        (json!({}), 230),
        (json!({"size": 42}), 230),
        (json!({"size": 7}), 0),
    ] {
        let walk = Walk::of(&client, "list", filter, &[50]).await;
        assert_eq!((walk.items.len(), walk.doubt), (expected, None));
    }
}

#[tokio::test]
async fn a_required_token_is_an_argument_of_the_first_call() {
    let model = Model {
        moves: Moves::Token,
        parameter: "pageToken",
        leads: Leads::Value("nextPageToken"),
        ..PLAIN
    };
    let mut operation = model.operation("changes");
    operation["get"]["parameters"][0]["required"] = true.into();
    let expected = model.items().split_off(30);
    let api = Api::start(move |seen| model.reply("/changes", seen)).await;
    let client = api
        .connect(with_paths(json!({"/changes": operation})))
        .await;
    client
        .call("changes", json!({}))
        .await
        .expect_error("pageToken");
    let walk = Walk::of(&client, "changes", json!({"pageToken": "at-30"}), &[40, 7]).await;
    assert_eq!((walk.items, walk.doubt), (expected, None));
}

#[tokio::test]
async fn a_single_object_that_holds_a_list_keeps_its_fields() {
    let volume = json!({"id": "v1", "size": 10, "total": 3, "tags": ["a", "b"]});
    let fields = json!({"id": {}, "size": {}, "total": {}, "tags": {"type": "array"}});
    let api = Api::answering(200, "application/json", volume.to_string()).await;
    for parameters in [PAGES, &[("limit", "integer")], &[]] {
        for fields in [fields.clone(), json!({})] {
            let client = api.connect(listing(parameters, Some(fields))).await;
            assert_eq!(*client.call("list", json!({})).await.structured(), volume);
        }
    }
}

#[tokio::test]
async fn a_reply_that_cannot_be_walked_says_that_it_goes_on() {
    let api = Api::start(|seen| {
        let body = if seen.line.starts_with("POST") {
            json!([1])
        } else {
            json!({"sha": "a", "files": [1]})
        };
        ([("link", "<?page=2>; rel=next")], Json(body)).into_response()
    })
    .await;
    let fields = json!({"sha": {}, "files": {"type": "array"}});
    let client = api.connect(listing(PAGES, Some(fields))).await;
    let result = client.call("list", json!({"page": 1})).await;
    assert_eq!(
        (
            &result.structured()["files"],
            &result.structured()["truncated"]
        ),
        (&json!([1]), &json!(true))
    );

    let client = api
        .connect(with_paths(
            json!({"/search": {"post": {"operationId": "search"}}}),
        ))
        .await;
    let result = client.call("search", json!({})).await;
    assert_eq!(
        (
            &result.structured()["items"],
            &result.structured()["truncated"]
        ),
        (&json!([1]), &json!(true))
    );
}

#[tokio::test]
async fn an_error_with_status_200_is_not_the_end() {
    let api = Api::start(|seen| match seen.number("page") {
        Some(2..) => Json(json!({"ok": false, "error": "ratelimited"})).into_response(),
        _ => PLAIN.reply("/items", seen),
    })
    .await;
    let client = api.connect(listing(PAGES, None)).await;
    let walk = Walk::of(&client, "list", json!({}), &[100]).await;
    assert_eq!(walk.items.len(), 100);
    assert!(walk.doubt.unwrap().contains("ratelimited"));
}

/// Walks the ids from 100 to 159, which `change` alters after the first call.
async fn walk_while_changing(
    counter: &'static str,
    limit: usize,
    change: fn(&mut Vec<usize>),
) -> Walk {
    let ids = Arc::new(Mutex::new(Vec::from_iter(100..160)));
    let served = Arc::clone(&ids);
    let api = Api::start(move |seen| {
        let ids = served.lock().unwrap();
        let start = seen
            .number("offset")
            .or(seen.number("page").map(|page| (page - 1) * 20));
        let items = Vec::from_iter(
            ids.iter()
                .skip(start.unwrap_or(0))
                .take(20)
                .map(|id| json!({"id": id})),
        );
        Json(json!({"items": items, "total": ids.len()})).into_response()
    })
    .await;
    let client = api
        .connect(listing(&[(counter, "integer")], Some(json!({}))))
        .await;
    let first = client.call("list", json!({"limit": limit})).await;
    change(&mut ids.lock().unwrap());
    let mut walk = Walk::of(
        &client,
        "list",
        json!({"cursor": first.structured()["nextCursor"]}),
        &[limit],
    )
    .await;
    walk.items
        .splice(..0, first.structured()["items"].as_array().unwrap().clone());
    walk
}

#[tokio::test]
async fn a_list_that_changes_meanwhile_repeats_nothing_and_hides_no_loss() {
    let before = Vec::from_iter((100..160).map(|id| json!({"id": id})));
    for (counter, limit) in [("page", 20), ("page", 7), ("offset", 20), ("offset", 7)] {
        let walk = walk_while_changing(counter, limit, |ids| ids.insert(0, 1)).await;
        assert_eq!(walk.items, before);
        let walk = walk_while_changing(counter, limit, |ids| drop(ids.drain(..2))).await;
        assert!(
            walk.items == before || walk.doubt.is_some(),
            "{counter} {limit}"
        );
    }
}

#[tokio::test]
async fn equal_values_are_not_taken_for_repeats() {
    let values = Vec::from_iter((0..95).map(|place| json!(place / 4)));
    let all = values.clone();
    let api = Api::start(move |seen| {
        let start = seen
            .number("offset")
            .or(seen.number("page").map(|page| (page - 1) * 10));
        Json(Vec::from_iter(all.iter().skip(start.unwrap_or(0)).take(10))).into_response()
    })
    .await;
    for counter in ["page", "offset"] {
        let client = api.connect(listing(&[(counter, "integer")], None)).await;
        let walk = Walk::of(&client, "list", json!({}), &[7]).await;
        assert_eq!((&walk.items, walk.doubt), (&values, None), "{counter}");
    }
}
