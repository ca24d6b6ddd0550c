//! The rule of a walk, over generated APIs: every item once and in order, or `truncated`.

use proptest::{
    prelude::*,
    sample::select,
    strategy::ValueTree,
    test_runner::{RngSeed, TestRunner},
};

use super::{model::*, *};

const LIMITS: [usize; 6] = [3, 7, 20, 33, 100, 100];

/// How the list moves, by which parameter, and how a reply leads on.
fn ways() -> impl Strategy<Value = (Moves, &'static str, Leads)> {
    const URLS: [Leads; 3] = [
        Leads::LinkHeader,
        Leads::Url("next"),
        Leads::Url("nextLink"),
    ];
    let counted =
        (0..=1_usize, any::<bool>()).prop_map(|(first, counts_pages)| match counts_pages {
            true => Moves::Pages { first },
            false => Moves::Offset { first },
        });
    let counters = [
        "page",
        "page",
        "pageNumber",
        "offset",
        "offset",
        "startIndex",
        "first",
        "seek",
    ];
    let unled = [
        Leads::Not,
        Leads::Not,
        Leads::Not,
        Leads::Not,
        Leads::HasMore,
        Leads::Value("next"),
    ];
    let by_token = [
        Leads::Value("next_cursor"),
        Leads::Value("resume"),
        Leads::HasMore,
    ];
    prop_oneof![
        8 => (counted, select(counters.to_vec()), select([&unled[..], &URLS].concat())),
        2 => (Just(Moves::Token), select(vec!["cursor", "pageToken", "seek"]), select([&by_token[..], &URLS].concat())),
        1 => (Just(Moves::LastId), select(vec!["after", "starting_after"]), select(vec![Leads::Not, Leads::HasMore, Leads::LinkHeader])),
        1 => (Just(Moves::Path), Just("from"), select(URLS.to_vec())),
    ]
}

/// Mostly the first of the choices.
fn seldom<T: Clone + std::fmt::Debug + 'static>(
    usual: T,
    others: &[T],
) -> impl Strategy<Value = T> + use<T> {
    prop_oneof![2 => Just(usual), 1 => select(others.to_vec())]
}

fn models() -> impl Strategy<Value = Model> {
    let sizes = (
        select(vec![
            None,
            Some("per_page"),
            Some("limit"),
            Some("limit"),
            Some("size"),
            Some("max"),
        ]),
        select(vec![10, 20, 30]),
        select(vec![3, 10, 20, 25, 50, 100]),
    );
    let quirks = (
        prop::option::weighted(0.12, select(vec![30, 1_000])),
        prop::bool::weighted(0.05),
        seldom(
            Hides::Nothing,
            &[
                Hides::OneIn(3),
                Hides::OneIn(7),
                Hides::AllButOneIn(4),
                Hides::Range(20, 40),
            ],
        ),
        select(vec![
            Total::None,
            Total::None,
            Total::None,
            Total::Field,
            Total::Header,
            Total::Unfiltered,
            Total::OfThePage,
        ]),
        seldom(
            PastTheEnd::Empty,
            &[
                PastTheEnd::Null,
                PastTheEnd::Status(404),
                PastTheEnd::Status(400),
                PastTheEnd::LastPage,
                PastTheEnd::FirstPage,
            ],
        ),
    );
    let described = select(vec![
        Described::Truly,
        Described::Truly,
        Described::Truly,
        Described::AsOptional,
        Described::AsText,
        Described::AsRequired,
        Described::WithoutReply,
        Described::WithoutParameters,
        Described::AsOneItem,
        Described::WithWrongDefault,
        Described::WithWrongMaximum,
        Described::WithFalseLink,
    ]);
    let length = prop_oneof![0..130_usize, select(vec![0, 1, 10, 20, 60, 100])];
    let parts = (
        length,
        prop::bool::weighted(0.8),
        ways(),
        sizes,
        quirks,
        prop::bool::weighted(0.25),
        described,
    );
    parts.prop_map(|(length, has_ids, way, sizes, quirks, echoes, described)| {
        let (moves, parameter, leads) = way;
        let (size_parameter, default_size, cap) = sizes;
        let (unpaged_size, is_stuck, hides, total, past_the_end) = quirks;
        let is_counted = matches!(moves, Moves::Pages { .. } | Moves::Offset { .. });
        let is_usual = !["seek", "first", "from"].contains(&parameter);
        let moves = match moves {
            Moves::Offset { first } if parameter.starts_with("page") => Moves::Pages { first },
            moves => moves,
        };
        // An API's own `limit` that stays an argument would take the place of the tool's.
        let size_parameter = match size_parameter {
            Some("limit") if !is_usual || described == Described::AsOneItem => Some("per_page"),
            name => name,
        };
        Model {
            length,
            has_ids: has_ids || moves == Moves::LastId,
            moves,
            parameter,
            size_parameter,
            default_size,
            cap,
            unpaged_size: unpaged_size.filter(|_| is_counted && cap >= 10),
            is_stuck,
            hides,
            leads,
            total,
            echoes: echoes && is_usual,
            past_the_end,
            described: match described {
                Described::AsRequired if !is_counted || !is_usual => Described::Truly,
                described => described,
            },
        }
    })
}

impl Model {
    fn has_usual_name(&self) -> bool {
        !["seek", "first"].contains(&self.parameter)
            && self.described != Described::WithoutParameters
    }

    /// Otherwise nothing in the description hints at a list, and its tool makes one request.
    fn is_walked(&self) -> bool {
        self.described != Described::AsOneItem
            || self.leads == Leads::LinkHeader
            || (self.has_usual_name() && self.moves != Moves::Path)
    }

    fn says_that_there_is_more(&self) -> bool {
        match self.leads {
            Leads::Not => matches!(self.total, Total::Field | Total::Header | Total::Unfiltered),
            // Beside a field of unknown meaning, `total` may as well be a price.
            Leads::Value("resume") => self.total == Total::Header,
            _ => true,
        }
    }

    /// Whether any client could tell this list from one that is shorter, within the limits that the
    /// manual states. The others are left out.
    fn can_be_known(&self) -> bool {
        let is_filtered = self.hides != Hides::Nothing;
        let is_counted = matches!(self.moves, Moves::Pages { .. } | Moves::Offset { .. });
        let can_be_counted = is_counted && self.has_usual_name() && !self.is_stuck;
        let has_usual_size = matches!(self.size_parameter, Some("per_page" | "limit"))
            && self.described != Described::WithoutParameters;
        // A first page of under 10 items, with no way to a second, is taken for the whole list.
        let shows_a_full_page = (self.has_usual_name() || has_usual_size)
            && self.cap >= 10
            && !is_filtered
            && self.described != Described::WithFalseLink;
        let is_hole_too_long = matches!(self.hides, Hides::Range(..)) && self.cap < 10;
        // A first page that has just the size that was asked for is taken to have honoured it.
        if let Some(size) = self.unpaged_size
            && (LIMITS.contains(&self.window(0, size).len())
                || self.window(0, size).len() == self.cap)
        {
            return false;
        }
        // A total is believed unless a second page disproves it.
        if self.total == Total::OfThePage && !self.says_that_there_is_more() {
            return can_be_counted && shows_a_full_page;
        }
        // A short first page without the link that was promised is the last.
        let seems_over =
            self.described == Described::WithFalseLink && (self.cap < 10 || is_filtered);
        self.says_that_there_is_more()
            || shows_a_full_page
            || (can_be_counted && !is_hole_too_long && !seems_over)
    }

    /// Whether there is a way through the list, and a sign of its end.
    fn is_well_behaved(&self) -> bool {
        let is_linked = matches!(self.leads, Leads::LinkHeader | Leads::Url(_));
        let has_way = match self.moves {
            Moves::Pages { .. } | Moves::Offset { .. } => is_linked || self.has_usual_name(),
            // A page whose items are all hidden has no id to go on from.
            Moves::LastId => {
                is_linked
                    || (self.has_usual_name()
                        && self.hides == Hides::Nothing
                        && self.described != Described::WithFalseLink)
            }
            Moves::Token => {
                is_linked || (self.has_usual_name() && self.leads == Leads::Value("next_cursor"))
            }
            Moves::Path => true,
        };
        has_way
            && self.is_walked()
            && !self.is_stuck
            && self.total != Total::Unfiltered
            && matches!(
                self.past_the_end,
                PastTheEnd::Empty | PastTheEnd::Null | PastTheEnd::Status(404)
            )
    }
}

async fn call_once(client: &Client, tool: &str) -> Walk {
    let result = client.call(tool, json!({})).await;
    let Ok(body) = serde_json::from_str::<Value>(&result.text()) else {
        result.expect_error("item limit");
        return Walk {
            items: Vec::new(),
            doubt: Some(result.text().to_string()),
        };
    };
    let lists = [&body, &body["items"], &body["rows"]];
    Walk {
        items: lists.into_iter().find_map(Value::as_array).unwrap().clone(),
        doubt: body["truncatedBecause"].as_str().map(str::to_owned),
    }
}

#[tokio::test]
async fn no_walk_is_wrong_without_saying_so() {
    let config = ProptestConfig::default();
    let count = config.cases as usize * 2;
    let mut runner = TestRunner::new(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        ..config
    });
    let limits = prop::collection::vec(select(LIMITS.to_vec()), 1..4);
    let cases = (
        models().prop_filter("no client could know", Model::can_be_known),
        limits,
    );
    let (models, limits): (Vec<_>, Vec<_>) = (0..count)
        .map(|_| cases.new_tree(&mut runner).unwrap().current())
        .unzip();
    let (_api, client) = serve(&models).await;

    let mut faults = Vec::new();
    let mut truncated = 0;
    for (place, (model, limits)) in models.iter().zip(limits).enumerate() {
        let tool = format!("list{place}");
        let first = client.call(&tool, json!({"limit": limits[0]})).await;
        let walk = match first.raw()["structuredContent"]["items"].is_array() {
            true => Walk::of(&client, &tool, json!({}), &limits).await,
            false => call_once(&client, &tool).await,
        };
        let fault = match (&walk.doubt, walk.items == model.items()) {
            (None, false) => "is wrong without a word",
            (Some(_), _) if model.is_well_behaved() => "is truncated without need",
            (doubt, _) => {
                truncated += usize::from(doubt.is_some());
                continue;
            }
        };
        let counts = format!("{} of {}", walk.items.len(), model.items().len());
        faults.push(format!(
            "{fault} ({counts}, {:?}) at {limits:?}: {model:?}",
            walk.doubt
        ));
    }
    assert!(
        faults.is_empty(),
        "{} walks:\n{}",
        faults.len(),
        faults.join("\n")
    );
    // Both halves of the rule must have been put to the test.
    let well_behaved = models
        .iter()
        .filter(|model| model.is_well_behaved())
        .count();
    assert!(
        well_behaved > count / 3 && truncated > count / 20,
        "{well_behaved}, {truncated}"
    );
}
