//! What a description shows of an operation's paging.

use std::sync::Arc;

use super::{
    Paging, Step,
    query::{Candidate, Query, USUAL_LARGEST_PAGE, any_size},
    shape::Shape,
};
use crate::{
    json::pointer,
    openapi::{
        chosen::Chosen,
        description::{Files, Operation, Parameter, Place},
        schema::Merged,
    },
    upstream::walk::{self, Counter, Items, Links, Scheme, Start, words},
};

/// Pages are compared to find out how they are counted, which takes a few items in each.
const SMALLEST_COUNTED_PAGE: u64 = 20;

pub(in crate::openapi) struct Listing {
    pub scheme: Scheme,
    /// The parameters that are not arguments, because the walk sets them.
    driven: Vec<String>,
    /// How the list is paged, and on what evidence.
    summary: String,
}

/// All that the description says of one operation's paging.
struct Evidence<'o, 'a> {
    query: Query<'o, 'a>,
    reply: Shape<'a>,
    /// The names that lead to the items in a reply.
    items_at: Option<Vec<String>>,
    promises_link: bool,
}

impl Listing {
    /// `None` if the operation gives no list that can be walked.
    pub fn of(files: &Files, chosen: &Chosen, operation: &Operation<'_>) -> Option<Self> {
        // A walk sends a request again to resume inside a page.
        if !chosen.effect.is_read_only() {
            return None;
        }
        let reply = Shape::of(files, operation.success.schema.as_slice());
        let evidence = Evidence {
            query: Query::new(files, operation),
            items_at: if reply.is_list() {
                Some(Vec::new())
            } else {
                reply.main_list()
            },
            reply,
            promises_link: operation.success.has_link_header,
        };
        if let Some(paging) = &chosen.paging {
            return evidence.stated(paging);
        }
        if chosen.route.method == "HEAD" || !operation.success.may_be_json() {
            return None;
        }
        let may_be_a_collection = operation.success.schema.is_none()
            && chosen.route.method == "GET"
            && !chosen.route.template().ends_with('}');
        evidence.usual(may_be_a_collection)
    }

    /// What `check` says of the tool of this name.
    pub fn note(&self, tool: &str) -> String {
        format!("{tool} is paged {}", self.summary)
    }

    pub fn drives(&self, parameter: &Parameter<'_>) -> bool {
        parameter.place == Place::Query && self.driven.contains(&parameter.name)
    }

    /// The schema of the list inside a reply.
    pub fn schema<'a>(&self, files: &'a Files, reply: &'a serde_json::Value) -> Option<Merged<'a>> {
        let Items::Likely(steps) = &self.scheme.items else {
            return None;
        };
        let list = Shape::of(files, &[reply]).at(steps)?;
        list.is_list().then_some(list.schema)
    }
}

impl<'o, 'a> Evidence<'o, 'a> {
    fn stated(&self, paging: &Paging) -> Option<Listing> {
        let mut scheme = self.scheme();
        scheme.has_pages = true;
        if let Some(pointer) = &paging.items_at {
            scheme.items = Items::Likely(pointer::keys(pointer));
        }
        let (parameter, way) = match &paging.step {
            Step::None => return None,
            Step::Link(parameter) => {
                scheme.announces_more = true;
                (parameter, "the Link header, which changes".to_owned())
            }
            Step::Token { parameter, pointer } => {
                let steps = pointer::keys(pointer);
                scheme.announces_in_body = self.reply.at(&steps).is_some();
                scheme.announces_more = scheme.announces_in_body;
                scheme.token = Some(parameter.clone());
                scheme.find_token = Some(Arc::new(move |body, _| {
                    Some(walk::scalar(walk::at(body, &steps)?).unwrap_or_default())
                }));
                (
                    parameter,
                    format!("the token at {}, sent as", quoted(pointer)),
                )
            }
            Step::Counter {
                parameter,
                counts_items,
                first,
            } => {
                let declared = self.query.named(parameter);
                let found = declared.map_or(Start::Omitted, |declared| start_of(&declared));
                scheme.counter = Some(Counter {
                    parameter: parameter.clone(),
                    counts_items: *counts_items,
                    start: first.map_or(found, Start::Stated),
                    is_vague: false,
                });
                let unit = if *counts_items { "items" } else { "pages" };
                let from = first
                    .map(|first| format!(" from {first}"))
                    .unwrap_or_default();
                (parameter, format!("counting {unit}{from} in"))
            }
        };
        scheme.size = match &paging.size {
            Some(name) => {
                let declared = self.query.named(name).map(|declared| declared.size());
                scheme.size_in_version_1 = declared.or_else(|| Some(any_size(name.clone())));
                scheme.size_in_version_1.clone()
            }
            None => self.size().map(|size| size.size()),
        };
        scheme.size.take_if(|size| size.parameter == *parameter);
        scheme.parameters.push(parameter.clone());
        let summary = format!("by {way} {}, as is stated for it", quoted(parameter));
        Some(self.listing(scheme, vec![parameter.clone()], summary))
    }

    fn usual(&self, may_be_a_collection: bool) -> Option<Listing> {
        let query = &self.query;
        // A page or an offset that is text may be a token by another name.
        let as_text = query
            .find(&["page", "offset"])
            .filter(|text| !text.is_number());
        let token = query.find(words::TOKEN_PARAMETERS).or(as_text);
        let after = query.find(words::AFTER_PARAMETERS);
        let next_field = self
            .reply
            .field_among(words::NEXT_FIELDS)
            .map(str::to_owned);
        let own_field = token.as_ref().map(Candidate::name);
        let own_field = own_field.filter(|name| name != "page" && self.reply.has_field(name));
        let next_field = next_field.or(own_field);
        let more_field = self.reply.field_among(words::MORE_FIELDS);
        let counter = self.counter(next_field.is_some());
        let has_place = token.is_some()
            || after.is_some()
            || counter.as_ref().is_some_and(|counter| !counter.is_vague);
        let vague_size = query.find_number(words::VAGUE_SIZE_PARAMETERS);
        let has_vague_pages =
            vague_size.is_some_and(|size| counter.is_some() || size.number("default").is_some());

        let mut scheme = self.scheme();
        scheme.size = self.size().map(|size| size.size());
        scheme.announces_in_body = next_field.is_some() || more_field.is_some();
        scheme.announces_more = self.promises_link || scheme.announces_in_body;
        scheme.has_pages = has_place
            || has_vague_pages
            || scheme.size.is_some()
            || self.promises_link
            || query.has_paging_elsewhere();
        let is_described_as_list = match &self.items_at {
            Some(_) if self.reply.is_list() => true,
            Some(_) => {
                scheme.has_pages || scheme.announces_more || self.reply.fields().is_counted_page()
            }
            None => self.reply.is_unknown() && (scheme.has_pages || may_be_a_collection),
        };
        // Some descriptions give one item where the API sends a list of them. Such a reply is walked
        // if it comes, but the API's parameters stay arguments in case it does not.
        if !is_described_as_list && !has_place && !self.promises_link {
            return None;
        }
        if !scheme.has_pages {
            scheme.size_in_version_1 = None;
        }

        let mut driven = Vec::new();
        // A token stays an argument unless replies are known to say what it must be next.
        if self.promises_link || next_field.is_some() || (after.is_some() && more_field.is_some()) {
            let by_id = query.find(&["startingafter"]);
            let backward = query.find(words::BACKWARD_PARAMETERS);
            let tokens = token.iter().chain(&by_id).chain(&backward);
            driven.extend(
                tokens
                    .filter(|token| !token.parameter.is_required)
                    .map(Candidate::name),
            );
        }
        scheme.token = token.as_ref().map(Candidate::name);
        scheme.after = after.as_ref().map(Candidate::name);
        scheme.counter = counter;
        if let Some(counter) = &mut scheme.counter {
            let is_number = query
                .named(&counter.parameter)
                .is_some_and(|declared| declared.is_number());
            match is_described_as_list && is_number && !counter.is_vague {
                true => driven.push(counter.parameter.clone()),
                false => counter.start = Start::Omitted,
            }
        }
        if let Some(size) = &mut scheme.size {
            let can_go_on = has_place || self.promises_link || next_field.is_some();
            // In OData, `$top` limits the whole list, and the links stop when it is used up.
            let limits_the_list = words::is(&size.parameter, "top");
            size.is_argument = limits_the_list || !(is_described_as_list && can_go_on);
        }
        let mut summary = self.summary(&scheme, next_field.as_deref(), more_field);
        if !is_described_as_list {
            driven.clear();
            summary.push_str(", if the reply is a list, which the description does not show");
        }
        Some(self.listing(scheme, driven, summary))
    }

    /// The parts of a scheme that do not depend on how the list is paged.
    fn scheme(&self) -> Scheme {
        let names = self.query.all().map(|parameter| parameter.name.clone());
        let is_paging = |name: &String| {
            words::is_place(name)
                || words::is_size(name)
                || words::LINK_PARAMETERS.contains(&name.as_str())
        };
        Scheme {
            items: self.items_at.clone().map_or(Items::Unknown, Items::Likely),
            parameters: names.filter(is_paging).collect(),
            size_in_version_1: self.query.size_in_version_1(),
            links: Links::Vouched,
            may_take_token: self.query.all().any(|parameter| !parameter.is_required),
            ..Scheme::default()
        }
    }

    fn listing(&self, mut scheme: Scheme, mut driven: Vec<String>, summary: String) -> Listing {
        let has_total = self.reply.field_among(words::TOTAL_FIELDS).is_some();
        let is_led = scheme.announces_more || scheme.find_token.is_some();
        if let Some(size) = scheme.size.as_mut().filter(|size| !size.is_argument) {
            size.floor = match scheme.counter {
                // Only empty pages will show the end, and the larger they are, the more they prove.
                _ if !is_led && !has_total => USUAL_LARGEST_PAGE,
                Some(_) => SMALLEST_COUNTED_PAGE,
                None => 1,
            };
            driven.push(size.parameter.clone());
        }
        let counter = scheme
            .counter
            .iter()
            .map(|counter| counter.parameter.clone());
        scheme
            .parameters
            .extend(counter.chain(driven.iter().cloned()));
        Listing {
            scheme,
            driven,
            summary,
        }
    }

    /// Where replies are described as naming the next page, a counter that is text is their token.
    fn counter(&self, names_next: bool) -> Option<Counter> {
        let query = &self.query;
        let as_text = |words| query.find(words).filter(|_| !names_next);
        let (declared, counts_items) = None
            .or_else(|| query.find_number(words::PAGE_PARAMETERS).zip(Some(false)))
            .or_else(|| query.find_number(words::OFFSET_PARAMETERS).zip(Some(true)))
            .or_else(|| as_text(words::PAGE_PARAMETERS).zip(Some(false)))
            .or_else(|| as_text(words::OFFSET_PARAMETERS).zip(Some(true)))
            .or_else(|| {
                query
                    .find_number(words::VAGUE_OFFSET_PARAMETERS)
                    .zip(Some(true))
            })?;
        let parameter = declared.name();
        // The notes on a book's pages may have a `page`, and be filtered by it.
        let may_be_filter = self.is_field_of_items(&parameter) && self.size().is_none();
        Some(Counter {
            is_vague: may_be_filter || words::is_among(&parameter, words::VAGUE_OFFSET_PARAMETERS),
            start: start_of(&declared),
            parameter,
            counts_items,
        })
    }

    /// A name such as `size` is not enough, since a wrong guess would filter the list.
    fn size(&self) -> Option<Candidate<'o, 'a>> {
        let is_of_a_page = |size: &Candidate<'_, '_>| {
            let name = &size.parameter.name;
            let is_echoed = self.items_at.is_some() && self.reply.has_field(name);
            is_echoed || (size.is_said_to_be_of_a_page() && !self.is_field_of_items(name))
        };
        let vague = || {
            self.query
                .find_number(words::VAGUE_SIZE_PARAMETERS)
                .filter(is_of_a_page)
        };
        self.query.find(words::SIZE_PARAMETERS).or_else(vague)
    }

    fn is_field_of_items(&self, name: &str) -> bool {
        let list = self
            .items_at
            .as_ref()
            .and_then(|steps| self.reply.at(steps));
        list.is_some_and(|list| list.has_items_with(name))
    }

    fn summary(
        &self,
        scheme: &Scheme,
        next_field: Option<&str>,
        more_field: Option<&str>,
    ) -> String {
        let mut ways = Vec::new();
        if self.promises_link {
            ways.push("by the Link header, which the description promises".to_owned());
        }
        if let Some(field) = next_field {
            ways.push(format!(
                "by the field {}, which the description gives its reply",
                quoted(field)
            ));
        }
        if let Some(counter) = &scheme.counter {
            let name = quoted(&counter.parameter);
            ways.push(format!(
                "by counting in {name}, a guess from its name that the first call tests"
            ));
        }
        if let Some(after) = scheme.after.as_ref().filter(|_| ways.is_empty()) {
            ways.push(match more_field {
                Some(more) => format!(
                    "by the last id in {}, for as long as the described field {} is true",
                    quoted(after),
                    quoted(more)
                ),
                None => format!(
                    "by an id in {}, a guess from its name that each page tests",
                    quoted(after)
                ),
            });
        }
        if let Some(token) = scheme.token.as_ref().filter(|_| ways.is_empty()) {
            let name = quoted(token);
            ways.push(format!(
                "by a token in {name}, a guess from its name, where a reply gives one"
            ));
        }
        match (ways.is_empty(), scheme.has_pages) {
            (false, _) => ways.join(", or else "),
            (true, true) => "only if a reply names the next page; the description shows pages but no way through \
                             them, so a full one is marked as truncated until x-mcp.paging gives one"
                .to_owned(),
            (true, false) => "only if a reply names the next page; the description shows no paging".to_owned(),
        }
    }
}

/// A default may be wrong, but a minimum is enforced.
fn start_of(counter: &Candidate<'_, '_>) -> Start {
    match counter.parameter.is_required {
        true => Start::AtLeast(counter.number("minimum").unwrap_or(0)),
        false => Start::Omitted,
    }
}

fn quoted(name: &str) -> String {
    format!("`{}`", name.escape_debug())
}
