//! Reads a reply for its items, and for what it says of the rest of the list.

use std::str::FromStr;

use super::{
    list::{List, scalar},
    position::Mark,
    scheme::{Items, SMALLEST_CAP, Scheme},
    words::{self, Fields, Words, is_among},
};
use crate::{
    json::{Kind, SparseDocument, SparseNode},
    upstream::Response,
};

/// What a reply says of the next page.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Lead {
    #[default]
    Silent,
    End,
    /// There is one, but the reply does not say where.
    More,
    Link(String),
    /// A parameter, and its value for the next page.
    Token(String, String),
}

/// What the walker needs to know of one page.
pub(super) struct Reading {
    pub list: List,
    /// Of the list's text.
    pub digest: Option<Mark>,
    pub last_id: Option<String>,
    pub second_last_id: Option<String>,
    pub lead: Lead,
    pub total: Option<u64>,
    pub page_count: Option<u64>,
    /// Whether some text of unknown meaning stands beside the list.
    pub has_unknown_text: bool,
}

/// What a reply is, if it is no page.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NoPage {
    /// It looks like a part of a list, but its items cannot be found.
    Part,
    /// A long list stands beside some text, which may be the token of a next page.
    PerhapsPart,
    Other,
}

/// The places where a reply may say something of its paging.
struct Envelope<'a> {
    response: &'a Response,
    /// The objects around the list, from the inside out.
    objects: Vec<SparseNode<'a>>,
}

impl Reading {
    /// Once a first reply has been a page, `is_list` is set, and later ones need no sign of it.
    pub fn of(response: &Response, scheme: &Scheme, is_list: bool) -> Result<Self, NoPage> {
        let text = match response.utf8() {
            blank if blank.trim_ascii().is_empty() => "null".into(),
            text => text,
        };
        let document = SparseDocument::parse(text).ok_or(NoPage::Other)?;
        let body = document.root();
        let list = find_list(body, scheme);
        let envelope = Envelope::around(list, body, response);
        let lead = envelope.lead(body, scheme);
        let is_page = match (list, &scheme.items) {
            _ if body.kind() == Kind::Null => true,
            (Some(_), Items::Unknown) => {
                body.kind() == Kind::Array
                    || is_list
                    || scheme.has_pages
                    || lead != Lead::Silent
                    || fields(body).is_counted_page()
                    || envelope.header(words::TOTAL_FIELDS).is_some()
            }
            (Some(_), _) => true,
            (None, Items::Exactly(_)) => false,
            // Some APIs leave out a list that is empty.
            (None, Items::Likely(steps)) if !steps.is_empty() => is_bare(body),
            (None, _) => is_bare(body) && (is_list || lead.goes_on()),
        };
        if !is_page {
            let may_be_cut = (scheme.has_pages && holds_a_long_list(body, 2))
                || envelope.says_that_a_part_is_missing(body, &lead, scheme);
            return Err(if fields(body).is_one_thing() || lead == Lead::End {
                NoPage::Other
            } else if may_be_cut {
                NoPage::Part
            } else if scheme.may_take_token && has_text_beside_a_long_list(body, response, 1) {
                NoPage::PerhapsPart
            } else {
                NoPage::Other
            });
        }
        // `count` is the total in some APIs, and the length or the size of the page in others.
        let is_echo = scheme.parameters.iter().any(|name| name == "count");
        let count = envelope.parsed(&["count"]).filter(|_| !is_echo);
        let total = envelope.parsed(words::TOTAL_FIELDS);
        let total_of_range = envelope.total_of_range();
        let page_count = envelope.parsed(words::PAGE_COUNT_FIELDS);
        let has_unknown_text = envelope.has_unknown_text();
        let stated_last_id = envelope.field(&["lastid"]).and_then(scalar);
        let digest = list.filter(|list| list.kind() == Kind::Array && list.has_parts());
        let digest = digest.map(|list| Mark::of(list.text()));
        let offset = list.map(SparseNode::offset);

        let list = List::new(document, offset);
        let count = count.filter(|count| *count > list.len() as u64);
        let [last_id, second_last_id] = list.last_ids();
        Ok(Self {
            list,
            digest,
            last_id: stated_last_id.or(last_id),
            second_last_id,
            lead: match lead {
                // After a redirect, only the reply knows what a link is relative to.
                Lead::Link(link) => {
                    Lead::Link(response.target.url.join(&link).map_or(link, Into::into))
                }
                lead => lead,
            },
            total: total.or(count).or(total_of_range),
            page_count,
            has_unknown_text,
        })
    }

    pub fn length(&self) -> u64 {
        self.list.len() as u64
    }

    /// What this page is known by if it is the first of its list.
    pub fn head(&self) -> Option<Mark> {
        match self.list.has_ids() {
            true => self.list.mark(0),
            false => self.digest,
        }
    }
}

impl Lead {
    pub fn goes_on(&self) -> bool {
        !matches!(self, Self::Silent | Self::End)
    }
}

impl<'a> Envelope<'a> {
    fn around(list: Option<SparseNode<'a>>, body: SparseNode<'a>, response: &'a Response) -> Self {
        let mut objects = list.map_or(vec![body], |list| objects_around(list, body));
        objects.reverse();
        Self { response, objects }
    }

    /// The first field of each of these names, in their order.
    fn fields(&self, words: Words) -> impl Iterator<Item = (&'static str, SparseNode<'a>)> {
        let mut found = vec![None; words.len()];
        for object in &self.objects {
            visit_members(*object, &mut |name, value| {
                if let Some(rank) = words::rank(name, words) {
                    found[rank].get_or_insert(value);
                }
            });
        }
        let pairs = words.iter().zip(found);
        pairs.filter_map(|(word, field)| Some((*word, field?)))
    }

    fn field(&self, words: Words) -> Option<SparseNode<'a>> {
        self.fields(words).next().map(|(_, field)| field)
    }

    /// The field that has a parameter's own name.
    fn named(&self, parameter: &str) -> Option<SparseNode<'a>> {
        let find = |object: &SparseNode<'a>| member(*object, &|name| name == parameter);
        self.objects.iter().find_map(find)
    }

    /// A header such as `X-Total-Count`, by its name without the `X-`.
    fn header(&self, words: Words) -> Option<(&'a str, &'a str)> {
        self.response.headers.iter().find_map(|(name, value)| {
            let name = name.as_str().trim_start_matches("x-");
            let name = name.trim_start_matches("pagination-");
            is_among(name, words).then_some((name, value.to_str().ok()?))
        })
    }

    /// The first field of these names that holds a `T`, or else such a header.
    fn parsed<T: FromStr>(&self, words: Words) -> Option<T> {
        let in_field =
            |(_, field): (_, SparseNode<'_>)| field.text().trim_matches('"').parse().ok();
        let in_header = || self.header(words)?.1.parse().ok();
        self.fields(words).find_map(in_field).or_else(in_header)
    }

    fn has_unknown_text(&self) -> bool {
        let is_unknown = |(key, value): (SparseNode<'_>, SparseNode<'_>)| {
            let Some(text) = value.as_str().filter(|text| !text.is_empty()) else {
                return false;
            };
            let mut sent = self.response.target.url.query_pairs();
            !is_among(&key.name(), words::LABEL_FIELDS) && !sent.any(|(_, echo)| echo == text)
        };
        let mut members = self.objects.iter().flat_map(|object| object.members());
        members.any(is_unknown)
    }

    /// Whether a reply that is no page leads on, or counts more things than any of its parts holds.
    fn says_that_a_part_is_missing(
        &self,
        body: SparseNode<'_>,
        lead: &Lead,
        scheme: &Scheme,
    ) -> bool {
        let lengths = body.members().map(|(_, part)| match part.kind() {
            // Some APIs key their items by id.
            Kind::Object if scheme.has_pages => part.members().count(),
            _ => part.elements().count(),
        });
        let longest = lengths.max().unwrap_or(0) as u64;
        let is_priced = self.field(words::PRICE_FIELDS).is_some();
        let total = self.parsed::<u64>(words::TOTAL_FIELDS);
        longest > 0 && (lead.goes_on() || (total > Some(longest) && !is_priced))
    }

    /// The total in a header such as `Content-Range: items 0-19/230`.
    fn total_of_range(&self) -> Option<u64> {
        let (range, total) = self.response.header("content-range")?.rsplit_once('/')?;
        total.parse().ok().filter(|_| !range.starts_with("bytes"))
    }

    fn lead(&self, body: SparseNode<'_>, scheme: &Scheme) -> Lead {
        if let Some((find, parameter)) = scheme.find_token.as_ref().zip(scheme.token.as_ref()) {
            match find(body, self.response) {
                Some(token) if token.is_empty() => return Lead::End,
                Some(token) => return Lead::Token(parameter.clone(), token),
                None => {}
            }
        }
        if let Some(link) = self.response.link("next") {
            return Lead::Link(link);
        }
        let is_last = self.parsed::<bool>(words::LAST_FIELDS);
        let has_more = self.parsed(words::MORE_FIELDS);
        let has_more = has_more.or(is_last.map(|is_last| !is_last));
        match (has_more, self.next(scheme)) {
            (Some(false), _) => Lead::End,
            (Some(true), Lead::Silent | Lead::End) => Lead::More,
            // An API that links to the page before would link to the one after.
            (None, Lead::Silent) if self.response.link("prev").is_some() => Lead::End,
            (_, lead) => lead,
        }
    }

    /// What a link or a token outside the `Link` header says.
    fn next(&self, scheme: &Scheme) -> Lead {
        if let Some((name, field)) = self.fields(words::NEXT_FIELDS).next() {
            return lead_in(name, field, scheme);
        }
        if let Some(link) = self.field(&["links", "link"]).and_then(next_among) {
            return Lead::Link(link);
        }
        if let Some((name, value)) = self.header(words::NEXT_FIELDS) {
            return lead_of(name, value, scheme);
        }
        // A field with the parameter's own name is the next token, unless it is an echo.
        let own = |parameter: &String| {
            let token = scalar(self.named(parameter)?)?;
            let mut sent = self.response.target.url.query_pairs();
            let is_echo = sent.any(|(name, value)| name == *parameter && value == token);
            let counter = scheme.counter.as_ref();
            let is_count = counter.is_some_and(|counter| counter.parameter == *parameter)
                && token.parse::<u64>().is_ok();
            (!is_echo && !is_count).then(|| Lead::Token(parameter.clone(), token))
        };
        let mut parameters = scheme.token.iter().chain(&scheme.after);
        parameters.find_map(own).unwrap_or_default()
    }
}

fn lead_in(name: &str, field: SparseNode<'_>, scheme: &Scheme) -> Lead {
    match field.kind() {
        Kind::Object => {
            let is_link = |name: &str| is_among(name, words::URL_FIELDS);
            let link = member(field, &is_link).and_then(scalar).map(Lead::Link);
            let token = || {
                let token = scalar(member(field, &words::is_place)?)?;
                Some(lead_of(name, &token, scheme))
            };
            link.or_else(token).unwrap_or(Lead::More)
        }
        _ if field.text() == "true" => Lead::More,
        // No page comes next that has a number under 1.
        Kind::Integer if field.text() == "0" || field.text().starts_with('-') => Lead::End,
        _ => scalar(field).map_or(Lead::End, |text| lead_of(name, &text, scheme)),
    }
}

/// `text` is a link, a token or a number, and `name` is that of its field or header.
fn lead_of(name: &str, text: &str, scheme: &Scheme) -> Lead {
    let token = scheme.token.as_ref().or(scheme.after.as_ref());
    let is_named_link = words::URL_FIELDS.iter().any(|word| name.ends_with(word));
    let is_link = is_named_link
        || text.contains("://")
        || (text.contains('?') && text.contains('='))
        || (text.starts_with('/') && token.is_none());
    let counter = scheme.counter.as_ref().filter(|counter| {
        let is_for_it = match counter.counts_items {
            true => !words::is(name, "nextpage"),
            false => !words::is(name, "nextoffset"),
        };
        is_for_it && !counter.is_vague && text.parse::<u64>().is_ok()
    });
    let counter = counter.map(|counter| &counter.parameter);
    let parameter = match is_among(name, &["nextpage", "nextoffset"]) {
        true => counter.or(token),
        false => token.or(counter),
    };
    match parameter {
        _ if text.is_empty() => Lead::End,
        _ if is_link => Lead::Link(text.to_owned()),
        Some(parameter) => Lead::Token(parameter.clone(), text.to_owned()),
        None => Lead::More,
    }
}

/// The next page's URL in a list of links such as `[{"rel": "next", "href": ".."}]`.
fn next_among(links: SparseNode<'_>) -> Option<String> {
    let text = |link: SparseNode<'_>, names| scalar(member(link, &|name| is_among(name, names))?);
    let is_next =
        |link: &SparseNode<'_>| text(*link, &["rel", "relation"]).as_deref() == Some("next");
    text(links.elements().find(is_next)?, words::URL_FIELDS)
}

/// The list in a reply. It may be `null`, which is how Go writes an empty one.
fn find_list<'a>(body: SparseNode<'a>, scheme: &Scheme) -> Option<SparseNode<'a>> {
    let stated =
        |steps| at(body, steps).filter(|list| matches!(list.kind(), Kind::Array | Kind::Null));
    let usual = |object: SparseNode<'a>| match object.kind() {
        Kind::Array => Some(object),
        _ => object.get(&fields(object).main_list()?),
    };
    let wrapped = || {
        let mut wrappers = body.members();
        wrappers.find_map(|(key, inner)| {
            let is_wrapper = is_among(&key.name(), words::WRAPPERS) && inner.kind() == Kind::Object;
            usual(inner).filter(|_| is_wrapper && !fields(body).is_one_thing())
        })
    };
    match &scheme.items {
        Items::Exactly(steps) => stated(steps),
        Items::Likely(steps) => stated(steps).or_else(|| usual(body)).or_else(wrapped),
        Items::Unknown => usual(body).or_else(wrapped),
    }
}

/// The objects that hold `list`, from the outside in.
pub(crate) fn objects_around<'a>(
    list: SparseNode<'a>,
    body: SparseNode<'a>,
) -> Vec<SparseNode<'a>> {
    let inner = |outer: &SparseNode<'a>| {
        let mut values = outer.members().map(|(_, value)| value);
        values.find(|value| value.holds(list))
    };
    std::iter::successors(Some(body), inner)
        .filter(|node| node.kind() == Kind::Object)
        .collect()
}

pub(crate) fn at<'a>(body: SparseNode<'a>, steps: &[String]) -> Option<SparseNode<'a>> {
    steps
        .iter()
        .try_fold(body, |outer, step| match outer.kind() {
            Kind::Array => outer.elements().nth(step.parse().ok()?),
            _ => outer.get(step),
        })
}

fn fields(object: SparseNode<'_>) -> Fields<'_> {
    let members = object.members();
    Fields::new(members.map(|(key, value)| (key.name(), value.kind() == Kind::Array)))
}

/// Whether this object could be a page that has left out its empty list.
fn is_bare(body: SparseNode<'_>) -> bool {
    let is_content = |(key, value): (SparseNode<'_>, SparseNode<'_>)| {
        let is_about_paging = is_among(&key.name(), words::CONTAINERS);
        let has_content = !is_about_paging && value.has_parts();
        has_content || (is_among(&key.name(), words::ERROR_FIELDS) && scalar(value).is_some())
    };
    body.kind() == Kind::Object && !fields(body).is_one_thing() && !body.members().any(is_content)
}

fn holds_a_long_list(object: SparseNode<'_>, levels: usize) -> bool {
    object.members().any(|(_, value)| {
        value.elements().nth(SMALLEST_CAP as usize - 1).is_some()
            || (levels > 0 && holds_a_long_list(value, levels - 1))
    })
}

/// `levels` is how many objects deep the list may lie in this one.
fn has_text_beside_a_long_list(object: SparseNode<'_>, response: &Response, levels: usize) -> bool {
    let mut objects = vec![object];
    for (key, inner) in object.members() {
        if is_among(&key.name(), words::CONTAINERS) {
            objects.push(inner);
        }
    }
    let is_in = |(_, inner): (_, SparseNode<'_>)| {
        !fields(inner).is_one_thing() && has_text_beside_a_long_list(inner, response, levels - 1)
    };
    (holds_a_long_list(object, levels) && Envelope { response, objects }.has_unknown_text())
        || (levels > 0 && object.members().any(is_in))
}

/// The member with a wanted name, in the object or in a part of it that is about paging.
fn member<'a>(object: SparseNode<'a>, is_wanted: &dyn Fn(&str) -> bool) -> Option<SparseNode<'a>> {
    let mut found = None;
    visit_members(object, &mut |name, value| {
        if found.is_none() && is_wanted(name) {
            found = Some(value);
        }
    });
    found
}

/// Visits the members of the object, and then those of each part of it that is about paging.
fn visit_members<'a>(object: SparseNode<'a>, visit: &mut dyn FnMut(&str, SparseNode<'a>)) {
    let is_container = |(key, value): &(SparseNode<'_>, SparseNode<'_>)| {
        value.kind() == Kind::Object && is_among(&key.name(), words::CONTAINERS)
    };
    let mut containers = 0;
    for member in object.members() {
        visit(&member.0.name(), member.1);
        containers += usize::from(is_container(&member));
    }
    for (_, inner) in object.members().filter(is_container).take(containers) {
        visit_members(inner, visit);
    }
}
