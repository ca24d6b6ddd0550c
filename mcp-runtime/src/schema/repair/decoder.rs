//! Asks the handler's own types about what their schema does not tell.
//!
//! A schema shows neither `#[serde(alias)]` nor what a `deserialize_with` accepts, and a type need
//! not come from our macros. But decoding has no effects, so it can be tried on a changed text.

use std::ops::Range;

use serde_json::Value;

use super::Repair;
use super::state::{Alias, Rewritten, Stray};
use crate::json::Document;
use crate::schema::depth::MAX_DEPTH;
use crate::schema::forms::Forms;
use crate::schema::rules::{Budget, Evaluation, Rules};
use crate::schema::{Problem, WHOLE_RANGE_KEYWORD, normal, walk};

/// Each question decodes all the arguments, so a large call gets few.
const MAX_DECODED_BYTES: usize = 8 << 20;
const MAX_QUESTIONS: usize = 128;
/// One value of each type, for a field whose own value cannot be decoded yet.
const STAND_INS: [&str; 6] = ["null", "0", "\"\"", "[]", "false", "{}"];
/// Only a type that takes any JSON, or any string, decodes these.
const NONSENSE: &str = r#"[[{"\u0000":[]}],false]"#;
const NONSENSE_TEXT: &str = r#""nonsense""#;

pub(super) struct Decoder<'a> {
    repair: &'a Repair<'a>,
    questions: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(repair: &'a Repair<'a>, json: &str) -> Self {
        let questions = (MAX_DECODED_BYTES / json.len().max(1)).min(MAX_QUESTIONS);
        Self { repair, questions }
    }

    pub fn is_available(&self) -> bool {
        self.repair.leniency.decode.is_some() && self.questions > 0
    }

    pub fn aliases_in(&mut self, rewritten: &Rewritten) -> Vec<Alias> {
        let alias = |stray: &Stray| {
            let name = self.field_of(stray, &rewritten.text)?;
            Forms::of(self.repair.rules, stray.object.iter().copied())
                .declare_key(&name)
                .then(|| Alias {
                    object: stray.object.clone(),
                    key: stray.key.clone(),
                    name,
                })
        };
        rewritten.strays.iter().filter_map(alias).collect()
    }

    /// Given a key twice, serde names the field that it belongs to.
    fn field_of(&mut self, stray: &Stray, text: &str) -> Option<String> {
        let key = &text[stray.member.start..stray.value_start];
        let again = key.trim_start_matches(',');
        let own = &text[stray.value_start..stray.member.end];
        let is_read = |problem: &Problem| problem.path.contains(&stray.key);
        let mut name = None;
        for value in [own].into_iter().chain(STAND_INS) {
            let twice = format!("{key}{value},{again}null");
            let problem = self.decode(&replaced(text, &stray.member, &twice))?.err()?;
            let field = problem.message.strip_prefix("duplicate field `");
            name = field.and_then(|it| it.strip_suffix('`')).map(String::from);
            if name.is_some() || !(is_read(&problem) || problem.message.starts_with("expected ")) {
                break;
            }
        }
        // Another key may be the one that is there twice.
        let without = replaced(
            text,
            &stray.member,
            &format!("{}\"\":0", &key[..key.len() - again.len()]),
        );
        let name = name?;
        let is_anothers = |problem: Problem| problem.message == format!("duplicate field `{name}`");
        (!self.decode(&without)?.is_err_and(is_anothers)).then_some(name)
    }

    /// Whether the types read all the values that do not fit the schema, and the rest is valid.
    ///
    /// We never see what a type makes of such a value, so one with a constraint stays refused.
    pub fn reads_misfits(&mut self, rewritten: &Rewritten) -> bool {
        let (rules, text) = (self.repair.rules, &rewritten.text);
        let mut forms = rewritten.first_misfits.iter().flat_map(|(ids, _)| ids);
        if rewritten.misfits.is_empty()
            || !forms.all(|&id| is_unconstrained(rules.source(id).1))
            || !is_valid_without_misfits(rules, rewritten)
            || self.decode(text) != Some(Ok(()))
        {
            return false;
        }
        // The schema of a type that takes anything is the author's constraint on it.
        rewritten.first_misfits.iter().all(|(ids, range)| {
            let is_formatted = ids
                .iter()
                .any(|&id| !rules[id].checks.is_empty() && rules.source(id).1["type"] == "string");
            let nonsense = if is_formatted {
                NONSENSE_TEXT
            } else {
                NONSENSE
            };
            matches!(self.decode(&replaced(text, range, nonsense)), Some(Err(_)))
        })
    }

    /// `None` if the question may not be asked.
    fn decode(&mut self, json: &str) -> Option<Result<(), Problem>> {
        let decode = self.repair.leniency.decode?;
        self.questions = self.questions.checked_sub(1)?;
        if let Some(untagged) = self.repair.untagged {
            untagged
                .check(Document::parse(json, MAX_DEPTH).ok()?.root())
                .ok()?;
        }
        Some(decode(json))
    }
}

fn replaced(text: &str, range: &Range<usize>, part: &str) -> String {
    [&text[..range.start], part, &text[range.end..]].concat()
}

fn is_valid_without_misfits(rules: &Rules, rewritten: &Rewritten) -> bool {
    Document::parse(&rewritten.text, MAX_DEPTH).is_ok_and(|document| {
        let mut evaluation = Evaluation::new(rules, Budget::for_text(&rewritten.text));
        evaluation.excused = &rewritten.misfits;
        evaluation.holds(Rules::ROOT, document.root()) == Ok(true)
    })
}

/// Whether `schema` demands nothing beyond the Rust type. A format counts only at the top, where
/// the decoder can be asked about it.
fn is_unconstrained(schema: &Value) -> bool {
    fn demands_nothing(schema: &Value, is_top: bool) -> bool {
        let Value::Object(keywords) = schema else {
            return true;
        };
        let mut holds = keywords.keys().all(|keyword| match keyword.as_str() {
            "type" | "items" | "anyOf" | "properties" | "required" | "additionalProperties" => true,
            "minimum" | "maximum" => keywords.contains_key(WHOLE_RANGE_KEYWORD),
            "format" => is_top || !walk::has_type(keywords, "string"),
            other => normal::is_annotation(other),
        });
        walk::subschemas(keywords, |_, _, child| {
            holds &= demands_nothing(child, false)
        });
        holds
    }
    demands_nothing(schema, true)
}
