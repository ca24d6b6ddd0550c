//! The names that APIs usually give to the parts of paging. Earlier ones are preferred.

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

/// The fields of an object, in a reply or in its schema.
pub(crate) struct Fields<'a> {
    pub lists: Vec<&'a str>,
    pub others: Vec<&'a str>,
}

impl<'a> Fields<'a> {
    /// Takes each field's name, and whether it is a list.
    pub fn new(fields: impl Iterator<Item = (&'a str, bool)>) -> Self {
        let mut lists = Vec::new();
        let mut others = Vec::new();
        for (name, is_list) in fields {
            match is_list {
                true => lists.push(name),
                false => others.push(name),
            }
        }
        Self { lists, others }
    }

    pub fn is_one_thing(&self) -> bool {
        let names_it = |name: &&str| is_among(name, ID_FIELDS) || is_among(name, NAME_FIELDS);
        self.others.iter().any(names_it)
    }

    /// Whether nothing stands beside the lists but a total, and other facts of paging.
    pub fn is_counted_page(&self) -> bool {
        let is_total = |name: &&str| is_among(name, TOTAL_FIELDS) || is(name, "count");
        let is_about_paging = |name: &&str| {
            is_total(name) || is_place(name) || is_size(name) || is_among(name, PAGE_COUNT_FIELDS)
        };
        self.others.iter().any(is_total) && self.others.iter().all(is_about_paging)
    }

    /// The list that holds the items, if this object is a page. A volume's `tags` is none.
    pub fn main_list(&self) -> Option<&'a str> {
        let named = |word: &&str| self.lists.iter().find(|name| is(name, word));
        if let Some(usual) = LIST_FIELDS.iter().find_map(named) {
            return Some(usual);
        }
        let mut lists = self.lists.clone();
        if lists.len() > 1 {
            lists.retain(|name| !is_among(name, OTHER_LIST_FIELDS));
        }
        match lists[..] {
            [only] if !self.is_one_thing() && !is_among(only, &["errors", "links"]) => Some(only),
            _ => None,
        }
    }
}
