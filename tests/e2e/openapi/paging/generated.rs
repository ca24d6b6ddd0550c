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
            unpaged_size: unpaged_size.filter(|_| is_counted),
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

    fn is_counted(&self) -> bool {
        matches!(self.moves, Moves::Pages { .. } | Moves::Offset { .. })
    }

    fn has_usual_size(&self) -> bool {
        matches!(self.size_parameter, Some("per_page" | "limit"))
            && self.described != Described::WithoutParameters
    }

    fn says_that_there_is_more(&self) -> bool {
        let has_true_total = matches!(self.total, Total::Field | Total::Header | Total::Unfiltered);
        match self.leads {
            Leads::Not => has_true_total,
            // A field of unknown name is a sign only if the operation is known to take a token.
            Leads::Value("resume") => has_true_total || self.has_usual_name(),
            _ => true,
        }
    }

    /// The items that the described requests can reach, if the replies give no sign of the others.
    /// They are then those of a list that has only these items, so no client could tell.
    fn shorter_twin(&self) -> Option<Vec<Value>> {
        if self.says_that_there_is_more() {
            return None;
        }
        let widest = match self.has_usual_size() {
            true => self.cap,
            false => self.default_size.min(self.cap),
        };
        let first_page = self.window(0, self.unpaged_size.unwrap_or(widest));
        let has_false_link = self.described == Described::WithFalseLink;
        let claims_to_be_whole = self.total == Total::OfThePage || has_false_link;
        let has_vague_counter = self.parameter == "first"
            && self.is_walked()
            && !matches!(
                self.described,
                Described::AsText | Described::WithoutParameters
            );
        if self.is_stuck && self.has_usual_name() {
            let is_believed =
                self.total == Total::OfThePage || (has_false_link && !self.is_counted());
            return is_believed.then_some(first_page);
        }
        if self.moves == Moves::LastId && self.has_usual_name() {
            // No id leads over a run of hidden items that is as long as a page.
            return match self.hides {
                Hides::Range(from, to) if to - from >= widest => Some(self.window(0, from)),
                Hides::AllButOneIn(period) if period > widest => Some(self.window(0, 1)),
                _ => None,
            };
        }
        let has_way = self.has_usual_name() || (has_vague_counter && !self.is_stuck);
        let looks_cut = self.has_usual_size() && first_page.len() >= 10 && !claims_to_be_whole;
        (!has_way && !looks_cut).then_some(first_page)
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
        // One item on a page cannot show that a `page` counts items.
        let is_misread = matches!(self.moves, Moves::Offset { .. })
            && self.parameter.starts_with("page")
            && self.window(0, self.cap).len() < 2;
        has_way
            && !is_misread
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
    let cases = (models(), limits);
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
            (None, false) if model.shorter_twin().as_ref() == Some(&walk.items) => continue,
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
