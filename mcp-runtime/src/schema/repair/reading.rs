//! What a value that does not fit its place can be taken to mean.

use std::{borrow::Cow, fmt};

use super::state::{Place, Rewriter, Wrapping};
use crate::json::{Document, Kind, Node};
use crate::schema::Problem;
use crate::schema::depth::{self, MAX_DEPTH};
use crate::schema::foreign;
use crate::schema::forms::Forms;
use crate::schema::rules::{Check, Rule, Spellings, TooMuchWork, Types, meets};

/// From here on a float no longer tells neighbouring integers apart.
const EXACT_INTEGERS: u64 = 1 << 53;
/// Each wrapped value adds a list, so this bounds the growth of the arguments.
const MAX_WRAPPED: usize = 100_000;
/// Lists around one value. A recursive type would take any number.
const MAX_WRAPS: usize = 2;
const STEPS_PER_READING: usize = 4;

pub(super) enum Reading<'a> {
    AsSent,
    /// This JSON, which is no string, and may need repairs inside.
    Json(String),
    Text(Cow<'a, str>),
    /// A list with this value as its only element.
    OnlyElement,
    Doubtful(Readings<'a>),
    None,
}

pub(super) enum Readings<'a> {
    Choices(Vec<&'a str>),
    InWords(&'static str),
}

impl fmt::Display for Readings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InWords(words) => f.write_str(words),
            Self::Choices(choices) => {
                let quoted = choices
                    .iter()
                    .map(|it| serde_json::Value::from(*it).to_string());
                write!(
                    f,
                    "It could mean {}",
                    quoted.collect::<Vec<_>>().join(" or ")
                )
            }
        }
    }
}

/// Whether the value of an optional member is one.
pub(super) enum Presence {
    Present,
    Absent,
    Doubtful(&'static str),
}

const ONE_OR_SEVERAL: &str =
    r#"A string with a comma could be one item or several: send ["a, b"] or ["a", "b"]"#;
const ITEM_OR_LIST: &str =
    r#"A string that starts with `[` could be one item or a list: send ["[a]"] or ["a"]"#;
const EMPTY_OR_ONE: &str = "An empty object could mean no items or one: send [] or [{}]";
const OWN_OR_SHARED_LIST: &str =
    "These items could each be a list, or be one list together: send [[1], [2]] or [[1, 2]]";
const NULL_OR_ABSENT: &str =
    r#"The string "null" could mean null or no value: send null, or leave the key out"#;
const VALUE_OR_ABSENT: &str =
    r#"The string "null" could be a value or mean none: send it as declared, or leave the key out"#;

/// The integer that a float such as `3.0` stands for.
pub(in crate::schema) fn as_whole(number: Node<'_>) -> Option<i64> {
    let text = (number.kind() == Kind::Float).then(|| number.text())?;
    let float: f64 = text.parse().ok()?;
    (float.fract() == 0.0 && float.abs() < EXACT_INTEGERS as f64).then_some(float as i64)
}

fn spells_null(text: &str) -> bool {
    text.trim().eq_ignore_ascii_case("null")
}

impl<'a> Rewriter<'a> {
    /// `wraps` is how many lists have been put around the value so far.
    pub fn reading(
        &mut self,
        value: Node<'_>,
        declared: &Forms<'a>,
        place: &Place<'_>,
        wraps: usize,
    ) -> Result<Reading<'a>, Problem> {
        if declared.admit(value, &mut self.budget)? {
            let is_integer = declared.declare(Types::INTEGER) && !declared.declare(Types::NUMBER);
            return Ok(match as_whole(value).filter(|_| is_integer) {
                Some(whole) => Reading::Json(whole.to_string()),
                None if self.breaks_format(value, declared)? => Reading::None,
                None => Reading::AsSent,
            });
        }
        self.budget.spend(STEPS_PER_READING)?;
        let reading = match value.as_str() {
            Some(text) => self.text_reading(&text, declared, place)?,
            None => self.number_as_text(value, declared)?,
        };
        match reading {
            Reading::None if wraps < MAX_WRAPS && declared.declare(Types::ARRAY) => {
                self.list_reading(value, declared, place, wraps)
            }
            reading => Ok(reading),
        }
    }

    fn text_reading(
        &mut self,
        text: &str,
        declared: &Forms<'a>,
        place: &Place<'_>,
    ) -> Result<Reading<'a>, Problem> {
        // This also bounds the memory for strings inside strings, which are all held at once.
        self.budget.spend(text.len() / 2)?;
        if depth::exceeds(text, MAX_DEPTH.saturating_sub(place.depth())) {
            return Err(depth::too_deep(&place.path(), MAX_DEPTH));
        }
        let json = ["true", "false", "null"]
            .into_iter()
            .find(|word| text.trim().eq_ignore_ascii_case(word));
        let json = json.unwrap_or(text.trim());
        if !json.starts_with('"') && self.admits_json(json, declared)? {
            return Ok(Reading::Json(json.to_owned()));
        }
        let mut choices = choices_like(text, declared);
        Ok(match choices.len() {
            0 => Reading::None,
            1 => Reading::Text(choices.remove(0).into()),
            _ => Reading::Doubtful(Readings::Choices(choices)),
        })
    }

    /// A fraction or a very large number may have lost digits on its way.
    fn number_as_text(
        &mut self,
        value: Node<'_>,
        declared: &Forms<'a>,
    ) -> Result<Reading<'a>, TooMuchWork> {
        let is_exact = |digits: &str| {
            digits
                .parse()
                .is_ok_and(|it: i64| it.unsigned_abs() < EXACT_INTEGERS)
        };
        let is_text = self.leniency.numbers_as_text
            && value.kind() == Kind::Integer
            && is_exact(value.text())
            && self.admits_json(&format!("\"{}\"", value.text()), declared)?;
        Ok(if is_text {
            Reading::Text(value.text().to_owned().into())
        } else {
            Reading::None
        })
    }

    fn list_reading(
        &mut self,
        value: Node<'_>,
        declared: &Forms<'a>,
        place: &Place<'_>,
        wraps: usize,
    ) -> Result<Reading<'a>, Problem> {
        let text = value.as_str();
        let text = text.as_deref().map(str::trim);
        if self.wrapping == Wrapping::Off
            || self.out.wrapped >= MAX_WRAPPED
            || value.kind() == Kind::Null
            || text.is_some_and(|text| text.is_empty() || spells_null(text))
            || !declared.iter().any(may_hold_one)
        {
            return Ok(Reading::None);
        }
        let (element, inside) = (declared.element(0), Place::Element(place, 0, false));
        let reading = self.reading(value, &element, &inside, wraps + 1)?;
        let doubt = match (&reading, text) {
            (Reading::None, _) => return Ok(Reading::None),
            (Reading::Doubtful(Readings::InWords(doubt)), _) => doubt,
            (_, Some(text)) if text.starts_with('[') => ITEM_OR_LIST,
            (Reading::AsSent | Reading::Text(_), Some(text)) if text.contains(',') => {
                ONE_OR_SEVERAL
            }
            _ if value.kind() == Kind::Object && !has_a_key_of(value, &element) => {
                return Ok(Reading::None);
            }
            _ if value.kind() == Kind::Object && value.size() == 1 => EMPTY_OR_ONE,
            _ if matches!(place, Place::Element(.., true)) => OWN_OR_SHARED_LIST,
            _ => return Ok(Reading::OnlyElement),
        };
        Ok(Reading::Doubtful(Readings::InWords(doubt)))
    }

    /// Whether `value` is how a model fills in an optional argument that it has nothing to say about.
    pub fn presence(
        &mut self,
        value: Node<'_>,
        declared: &Forms<'a>,
    ) -> Result<Presence, TooMuchWork> {
        const LONGEST_SPELLING: usize = 32;
        let text = Some(value)
            .filter(|it| it.text().len() <= LONGEST_SPELLING)
            .and_then(Node::as_str);
        let is_absent = match text.as_deref() {
            None => value.kind() == Kind::Null && !declared.admit(value, &mut self.budget)?,
            Some("") => !declared.iter().any(|rule| {
                let is_listed = rule.choices.first().map(|(_, it)| it.has_string(""));
                rule.may_be_empty && is_listed.unwrap_or(rule.may_be(Kind::String))
            }),
            Some(text) if !spells_null(text) || self.takes(value, declared)? => false,
            // For a `Patch`, the wrong guess would erase data.
            Some(_) if self.admits_json("null", declared)? => {
                return Ok(Presence::Doubtful(NULL_OR_ABSENT));
            }
            Some(text) => {
                let is_item =
                    declared.declare(Types::ARRAY) && self.takes(value, &declared.element(0))?;
                if is_item || !choices_like(text, declared).is_empty() {
                    return Ok(Presence::Doubtful(VALUE_OR_ABSENT));
                }
                true
            }
        };
        Ok(if is_absent {
            Presence::Absent
        } else {
            Presence::Present
        })
    }

    fn admits_json(&mut self, json: &str, declared: &Forms<'a>) -> Result<bool, TooMuchWork> {
        match Document::parse(json, MAX_DEPTH) {
            Ok(document) => declared.admit(document.root(), &mut self.budget),
            Err(_) => Ok(false),
        }
    }

    /// Whether a string meets all the demands of one of the forms.
    fn takes(&mut self, string: Node<'_>, declared: &Forms<'a>) -> Result<bool, TooMuchWork> {
        for rule in declared.iter() {
            let mut holds = rule.admits(string, &mut self.budget)?;
            for (_, check) in &rule.checks {
                holds = holds && meets(check, string, &mut self.budget)?;
            }
            if holds {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A Rust type for dates, say, may read more than its format allows.
    fn breaks_format(
        &mut self,
        value: Node<'_>,
        declared: &Forms<'a>,
    ) -> Result<bool, TooMuchWork> {
        let mut checks = declared.iter().flat_map(|rule| &rule.checks);
        Ok(value.kind() == Kind::String
            && self.leniency.decode.is_some()
            && checks.any(|(_, check)| matches!(check, Check::Format(_)))
            && !self.takes(value, declared)?
            && !self.has_unwanted_part(value, declared))
    }

    fn has_unwanted_part(&self, string: Node<'_>, declared: &Forms<'a>) -> bool {
        let text = string.as_str().unwrap_or_default();
        declared.ids().iter().any(|&id| {
            let format = self.rules.source(id).1["format"].as_str();
            format.is_some_and(|format| foreign::has_unwanted_part(format, &text))
        })
    }
}

fn choices_like<'a>(text: &str, declared: &Forms<'a>) -> Vec<&'a str> {
    let choices = declared.iter().filter_map(|rule| rule.choices.first());
    Spellings::matching_any(choices.map(|(_, choices)| &choices.spellings), text)
}

fn may_hold_one(rule: &Rule) -> bool {
    let needs_more = |(keyword, check): &(&str, Check)| {
        *keyword == "minItems" && matches!(check, Check::Length { limit: 2.., .. })
    };
    rule.declares(Types::ARRAY) && !rule.checks.iter().any(needs_more)
}

/// An object such as `{"item": [..]}` is a list in disguise, and no element of one.
fn has_a_key_of(object: Node<'_>, element: &Forms<'_>) -> bool {
    let spellings = || element.iter().map(|rule| &rule.members.spellings);
    let mut keys = object
        .members()
        .take(8)
        .map(|(key, _)| key.name())
        .peekable();
    keys.peek().is_none()
        || element
            .iter()
            .all(|rule| rule.members.properties.is_empty())
        || keys.any(|key| !Spellings::matching_any(spellings(), key).is_empty())
}
