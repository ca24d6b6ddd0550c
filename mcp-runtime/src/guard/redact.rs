//! Finds personal data and keys by their form, and replaces them.

use std::{borrow::Cow, error::Error, fmt, ops::Range, sync::LazyLock};

use regex::Regex;
use serde_json::{Map, Value};

const MARKER: &str = "[redacted]";

/// Fields of a result that the protocol needs intact, and binary data, which is no text.
const PROTOCOL_FIELDS: [&str; 9] = [
    "type",
    "mimeType",
    "role",
    "audience",
    "resultType",
    "cacheScope",
    "nextCursor",
    "data",
    "blob",
];

static EMAILS_AND_KEYS: LazyLock<Regex> = LazyLock::new(|| {
    built_in(
        r"(?x)
          [\p{L}\p{N}_] [\p{L}\p{N}._%+'-]* @ (?: [\p{L}\p{N}-]+ \. )+ \p{L}{2,}
        | (?-u:\b) (?:
              (?: sk | pk | rk ) [-_] [A-Za-z0-9_-]{16,}    # OpenAI, Anthropic, Stripe
            | (?: gh[pousr] | github_pat | npm | hf ) _ [A-Za-z0-9_]{20,}
            | (?: glpat | xox[a-z] ) - [A-Za-z0-9_-]{10,}   # GitLab, Slack
            | (?: AKIA | ASIA ) [A-Z0-9]{16}                # AWS
            | AIza [A-Za-z0-9_-]{35}                        # Google
            | eyJ [A-Za-z0-9_-]+ \. [A-Za-z0-9_-]+ \. [A-Za-z0-9_-]*   # JWT
          )",
    )
});

/// A key of no known form, found by its label. The label stays.
static LABELLED_KEYS: LazyLock<Regex> = LazyLock::new(|| {
    built_in(r#"(?i-u)(?:api[ _-]?key["']?\s*[:=]\s*["']?|bearer\s+)([A-Za-z0-9._~+/=-]{16,})"#)
});

static CARDS: LazyLock<Regex> = LazyLock::new(|| {
    built_in(r"(?-u)\b(?:[2-6]\d{3}(?:[ -]?\d{4}){3}|3\d{3}[ -]?\d{6}[ -]?\d{4,5})\b")
});

fn built_in(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the built-in patterns are valid")
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Redactor {
    pub built_in: bool,
    custom: Vec<Regex>,
}

impl Redactor {
    pub fn add(&mut self, pattern: &str) -> Result<(), InvalidPattern> {
        let pattern = Regex::new(pattern).map_err(InvalidPattern)?;
        self.custom.push(pattern);
        Ok(())
    }

    pub fn is_active(&self) -> bool {
        self.built_in || !self.custom.is_empty()
    }

    /// Redacts a result and keeps it valid. JSON of any other shape is all data.
    pub fn result(&self, result: &mut Value) {
        let lists = ["content", "contents", "messages"];
        let is_blocks = |list: &Value| {
            let is_block = |it: &Value| ["type", "uri", "role"].iter().any(|k| it[k].is_string());
            list.as_array()
                .is_some_and(|list| list.iter().all(is_block))
        };
        if lists.iter().any(|list| is_blocks(&result[list])) {
            self.envelope(result);
        } else {
            self.page(result);
        }
    }

    fn envelope(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.envelope(item)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    match key.as_str() {
                        "structuredContent" | "_meta" => self.page(field),
                        key if PROTOCOL_FIELDS.contains(&key) && field.is_string() => {}
                        _ => self.envelope(field),
                    }
                }
            }
            Value::String(_) => self.data(value),
            _ => {}
        }
    }

    /// Redacts data except its `nextCursor`, without which the next page could not be had.
    fn page(&self, value: &mut Value) {
        let cursor = value.get("nextCursor").filter(|it| it.is_string()).cloned();
        self.data(value);
        if let (Some(cursor), Some(slot)) = (cursor, value.get_mut("nextCursor")) {
            *slot = cursor;
        }
    }

    pub fn data(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(redacted) = self.string(text) {
                    *text = redacted;
                }
            }
            Value::Number(number) => {
                if matches!(self.text(&number.to_string()), Cow::Owned(_)) {
                    *value = MARKER.into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.data(item)),
            Value::Object(fields) => *fields = self.object(std::mem::take(fields)),
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn object(&self, fields: Map<String, Value>) -> Map<String, Value> {
        let mut redacted = Map::with_capacity(fields.len());
        for (position, (key, mut field)) in fields.into_iter().enumerate() {
            match &field {
                Value::String(text) if self.is_labelled_key(&key, text) => field = MARKER.into(),
                _ => self.data(&mut field),
            }
            let mut key = self.text(&key).into_owned();
            if redacted.contains_key(&key) {
                key = format!("{key} {position}");
            }
            redacted.insert(key, field);
        }
        redacted
    }

    fn is_labelled_key(&self, name: &str, text: &str) -> bool {
        let is_label = |name: String| name.replace(['_', '-'], "").ends_with("apikey");
        self.built_in && !text.is_empty() && is_label(name.to_ascii_lowercase())
    }

    /// JSON text is redacted as JSON: escapes hide nothing, and it stays valid.
    fn string<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if text.trim_start().starts_with(['{', '['])
            && let Ok(original) = serde_json::from_str::<Value>(text)
        {
            let mut redacted = original.clone();
            self.page(&mut redacted);
            if redacted != original {
                return redacted.to_string().into();
            }
            if original["nextCursor"].is_string() {
                return text.into();
            }
        }
        self.text(text)
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut found = self.find(text);
        if found.is_empty() {
            return text.into();
        }
        found.sort_by_key(|range| range.start);
        let (mut redacted, mut done) = (String::new(), 0);
        for range in found {
            if range.start >= done {
                redacted.push_str(&text[done..range.start]);
                redacted.push_str(MARKER);
            }
            done = done.max(range.end);
        }
        (redacted + &text[done..]).into()
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let custom = self.custom.iter().flat_map(|it| it.find_iter(text));
        let mut found: Vec<_> = custom.map(|it| it.range()).collect();
        found.retain(|range| !range.is_empty());
        if self.built_in {
            found.extend(EMAILS_AND_KEYS.find_iter(text).map(|it| it.range()));
            let labelled = LABELLED_KEYS.captures_iter(text);
            found.extend(labelled.filter_map(|it| Some(it.get(1)?.range())));
            found.extend(card_numbers(text));
        }
        found
    }
}

/// Candidates may overlap: in `2024 4111 1111 1111 1111` the card is the second one.
fn card_numbers(text: &str) -> impl Iterator<Item = Range<usize>> {
    let next = |last: &regex::Match<'_>| CARDS.find_at(text, last.start() + 1);
    let is_fraction = |start: usize| {
        let before = text[..start].strip_suffix('.');
        before.is_some_and(|before| before.ends_with(|it: char| it.is_ascii_digit()))
    };
    std::iter::successors(CARDS.find(text), next)
        .filter(move |it| passes_luhn(it.as_str()) && !is_fraction(it.start()))
        .map(|it| it.range())
}

fn passes_luhn(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|it| it.to_digit(10));
    let weighted = digits.zip([1, 2].into_iter().cycle()).map(|(d, w)| d * w);
    weighted.map(|it| it / 10 + it % 10).sum::<u32>() % 10 == 0
}

/// A redaction pattern that is no regular expression.
#[derive(Debug, Clone)]
pub struct InvalidPattern(regex::Error);

impl fmt::Display for InvalidPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot use the redaction pattern: {}", self.0)
    }
}

impl Error for InvalidPattern {}
