//! The names that APIs usually give to the parts of paging. Earlier ones are preferred.

use std::borrow::Cow;

pub(crate) type Words = &'static [&'static str];

/// The parameters of a link that a hand-written tool's position may hold, spelled exactly.
pub(crate) const LINK_PARAMETERS: Words = &[
    "page",
    "after",
    "cursor",
    "offset",
    "since",
    "start",
    "marker",
    "page_token",
    "pageToken",
    "page_info",
    "starting_after",
    "id_after",
    "max_id",
];
pub(crate) const TOKEN_PARAMETERS: Words = &[
    "cursor",
    "pagetoken",
    "nextpagetoken",
    "nexttoken",
    "nextcursor",
    "startcursor",
    "pagecursor",
    "pageafter",
    "paginationtoken",
    "continuationtoken",
    "continue",
    "skiptoken",
    "marker",
];
/// These take the id of the last item.
pub(crate) const AFTER_PARAMETERS: Words = &["startingafter", "after", "afterid"];
pub(crate) const BACKWARD_PARAMETERS: Words = &["endingbefore"];
pub(crate) const PAGE_PARAMETERS: Words = &[
    "page",
    "pagenumber",
    "pagenum",
    "pageno",
    "pageindex",
    "currentpage",
];
pub(crate) const OFFSET_PARAMETERS: Words = &[
    "offset",
    "skip",
    "pageoffset",
    "startat",
    "startindex",
    "firstresult",
];
/// Each is as often a filter as an offset.
pub(crate) const VAGUE_OFFSET_PARAMETERS: Words = &["first", "start", "from"];
pub(crate) const SIZE_PARAMETERS: Words = &[
    "perpage",
    "pagesize",
    "limit",
    "pagelimit",
    "maxresults",
    "maxitems",
    "top",
    "maxpagesize",
    "itemsperpage",
    "pagelen",
];
/// Each is as often a filter as the size of a page.
pub(crate) const VAGUE_SIZE_PARAMETERS: Words = &["size", "count", "max", "rows", "take"];

const LIST_FIELDS: Words = &[
    "items",
    "data",
    "results",
    "value",
    "values",
    "records",
    "entries",
    "content",
    "resources",
];
/// Lists that stand beside the items.
const OTHER_LIST_FIELDS: Words = &[
    "links",
    "link",
    "errors",
    "warnings",
    "warningmessages",
    "messages",
    "schemas",
];
/// Objects in a reply that may hold the page.
pub(crate) const WRAPPERS: Words = &["data", "result", "response", "embedded", "hits"];
/// Each tells an item from all the others of its list.
pub(crate) const ID_FIELDS: Words = &["id", "uuid", "guid", "sid", "uid"];
/// With the ids, these show that an object is one thing, and not a page of things.
const NAME_FIELDS: Words = &["name", "title", "sha", "slug", "key"];
/// Text beside a list that is known to be no token.
pub(crate) const LABEL_FIELDS: Words = &[
    "apiversion",
    "code",
    "etag",
    "href",
    "kind",
    "message",
    "object",
    "odatacontext",
    "requestid",
    "status",
    "type",
    "url",
];
/// Beside one of these, a `total` is a sum of money.
pub(crate) const PRICE_FIELDS: Words = &["currency", "currencycode", "subtotal", "tax", "discount"];
pub(crate) const ERROR_FIELDS: Words = &["error", "errors", "message", "detail"];
/// Each holds a token, a page's number or a URL.
pub(crate) const NEXT_FIELDS: Words = &[
    "nextcursor",
    "nextpagetoken",
    "nexttoken",
    "nextmarker",
    "nextcontinuationtoken",
    "nextpageuri",
    "nextpageurl",
    "nextpagelink",
    "nextrecordsurl",
    "nexturl",
    "nexturi",
    "nexthref",
    "nextlink",
    "odatanextlink",
    "nextpage",
    "nextoffset",
    "next",
    "endcursor",
    "continuationtoken",
    "mscontinuation",
    "continue",
];
pub(crate) const URL_FIELDS: Words = &["href", "url", "link", "uri"];
pub(crate) const MORE_FIELDS: Words = &[
    "hasmore",
    "hasnext",
    "hasnextpage",
    "moreresults",
    "more",
    "istruncated",
];
pub(crate) const LAST_FIELDS: Words = &["islast", "islastpage", "last"];
pub(crate) const TOTAL_FIELDS: Words = &[
    "total",
    "totalcount",
    "totalresults",
    "totalitems",
    "totalelements",
    "totalrecords",
    "totalentries",
    "odatacount",
    "wptotal",
];
pub(crate) const PAGE_COUNT_FIELDS: Words = &[
    "totalpages",
    "pages",
    "numpages",
    "lastpage",
    "wptotalpages",
];
/// Objects in a reply that may hold the fields above.
pub(crate) const CONTAINERS: Words = &[
    "meta",
    "metadata",
    "responsemetadata",
    "pagination",
    "paging",
    "pageinfo",
    "resultinfo",
    "page",
    "pages",
    "links",
    "cursors",
];

/// Whether `name` is `word`, whatever its letter case and punctuation: `page[size]` is `pagesize`.
pub(crate) fn is(name: &str, word: &str) -> bool {
    let letters = name.bytes().filter(u8::is_ascii_alphanumeric);
    letters
        .map(|letter| letter.to_ascii_lowercase())
        .eq(word.bytes())
}

pub(crate) fn is_among(name: &str, words: Words) -> bool {
    words.iter().any(|word| is(name, word))
}

/// Which of the words `name` is.
pub(crate) fn rank(name: &str, words: Words) -> Option<usize> {
    words.iter().position(|word| is(name, word))
}

/// Whether a parameter of this name says where in a list a page starts.
pub(crate) fn is_place(name: &str) -> bool {
    let kinds = [
        TOKEN_PARAMETERS,
        AFTER_PARAMETERS,
        PAGE_PARAMETERS,
        OFFSET_PARAMETERS,
    ];
    kinds.iter().any(|words| is_among(name, words))
}

pub(crate) fn is_size(name: &str) -> bool {
    is_among(name, SIZE_PARAMETERS) || is_among(name, VAGUE_SIZE_PARAMETERS)
}

/// What the fields of an object show, in a reply or in its schema. An object may have millions, so
/// only a few names are kept.
#[derive(Default)]
pub(crate) struct Fields<'a> {
    /// The list with the most usual name, after its rank.
    usual_list: Option<(usize, Cow<'a, str>)>,
    /// The first two lists.
    lists: Vec<Cow<'a, str>>,
    /// The first two that are not known to stand beside the items.
    likely_lists: Vec<Cow<'a, str>>,
    has_name: bool,
    has_total: bool,
    /// Some field is neither a list nor about paging.
    has_content: bool,
}

impl<'a> Fields<'a> {
    /// Takes each field's name, and whether it is a list.
    pub fn new(fields: impl Iterator<Item = (Cow<'a, str>, bool)>) -> Self {
        let mut all = Self::default();
        for (name, is_list) in fields {
            match is_list {
                true => all.add_list(name),
                false => all.add_other(&name),
            }
        }
        all
    }

    fn add_list(&mut self, name: Cow<'a, str>) {
        if self.lists.len() < 2 {
            self.lists.push(name.clone());
        }
        if self.likely_lists.len() < 2 && !is_among(&name, OTHER_LIST_FIELDS) {
            self.likely_lists.push(name.clone());
        }
        let best = self
            .usual_list
            .as_ref()
            .map_or(usize::MAX, |(best, _)| *best);
        if let Some(rank) = rank(&name, LIST_FIELDS).filter(|rank| *rank < best) {
            self.usual_list = Some((rank, name));
        }
    }

    fn add_other(&mut self, name: &str) {
        self.has_name = self.has_name || is_among(name, ID_FIELDS) || is_among(name, NAME_FIELDS);
        if !self.has_content {
            let is_total = is_among(name, TOTAL_FIELDS) || is(name, "count");
            self.has_total |= is_total;
            self.has_content =
                !(is_total || is_place(name) || is_size(name) || is_among(name, PAGE_COUNT_FIELDS));
        }
    }

    pub fn is_one_thing(&self) -> bool {
        self.has_name
    }

    /// Whether nothing stands beside the lists but a total, and other facts of paging.
    pub fn is_counted_page(&self) -> bool {
        self.has_total && !self.has_content
    }

    /// The list that holds the items, if this object is a page. A volume's `tags` is none.
    pub fn main_list(&self) -> Option<Cow<'a, str>> {
        if let Some((_, usual)) = &self.usual_list {
            return Some(usual.clone());
        }
        match (&self.lists[..], &self.likely_lists[..]) {
            ([only], _) | (_, [only])
                if !self.has_name && !is_among(only, &["errors", "links"]) =>
            {
                Some(only.clone())
            }
            _ => None,
        }
    }
}
