//! Turns faults into problems that a model can act on.

mod message;
mod path;

use serde_json::Value;

use self::message::{message, must_be};
use self::path::{Notation, Paths};
use super::expectation::{Bounds, expectation, listing, one_of};
use super::flatten::Parts;
use super::rules::{Budget, Detail, Evaluation, Fault, RuleId, Rules, TooMuchWork};
use super::{Problem, Problems, depth, foreign, nearest, walk};
use crate::json::Node;

pub(super) const KEPT_PROBLEMS: usize = 100;
/// Unions inside unions that are looked into. A schema can make them go round for ever.
const MAX_OPEN_UNIONS: usize = 200;
/// The rules of one variant that are searched for its tag.
const MAX_VARIANT_PARTS: usize = 32;

/// The first problems of `value`, if it has any.
pub(super) fn explain<'a>(rules: &'a Rules, value: Node<'a>) -> Result<(), Problems> {
    let problems = problems(rules, value, Notation::Dotted);
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Problems(problems))
    }
}

/// Where `value` stands inside `root`.
pub(crate) fn path_of<'a>(root: Node<'a>, value: Node<'a>) -> String {
    Paths::new(root, Notation::Dotted).of(value)
}

/// The first problem of `json`, with a JSON pointer as its path.
pub(super) fn first_with_pointer(rules: &Rules, json: &str) -> Option<Problem> {
    match depth::parse(json, depth::MAX_CHECKED_DEPTH) {
        Ok(document) => problems(rules, document.root(), Notation::Pointer)
            .into_iter()
            .next(),
        Err(problem) => Some(problem),
    }
}

fn problems<'a>(rules: &'a Rules, value: Node<'a>, notation: Notation) -> Vec<Problem> {
    let mut explainer = Explainer {
        rules,
        evaluation: Evaluation::new(rules, Budget::for_text(value.text())),
        paths: Paths::new(value, notation),
        problems: Vec::new(),
        open_unions: 0,
    };
    match explainer
        .evaluation
        .faults(Rules::ROOT, value, KEPT_PROBLEMS)
    {
        Ok(faults) => explainer.faults(&faults),
        Err(too_much) => explainer.problems.push(too_much.into()),
    }
    explainer.problems
}

struct Explainer<'a> {
    rules: &'a Rules,
    evaluation: Evaluation<'a>,
    paths: Paths<'a>,
    problems: Vec<Problem>,
    open_unions: usize,
}

/// Why a variant of a union does not fit.
enum Mismatch<'a> {
    /// It is for another type of value.
    Kind,
    /// It has another tag. This is the rule that names it, and what was sent.
    Tag(RuleId, Node<'a>),
    Faults(Vec<Fault<'a>>),
}

impl<'a> Explainer<'a> {
    fn add(&mut self, path: String, message: String) {
        let problem = Problem { path, message };
        if self.problems.len() < KEPT_PROBLEMS && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    fn faults(&mut self, faults: &[Fault<'a>]) {
        // Text that is no decimal also breaks the decimal's bounds, and to say so would mislead.
        let no_decimals: Vec<_> = faults
            .iter()
            .filter(|fault| self.wants_decimal(fault))
            .map(|fault| fault.value.index())
            .collect();
        for fault in faults {
            if fault.keyword != "format" && no_decimals.contains(&fault.value.index()) {
                continue;
            }
            // Faults can repeat each other without end, so even one that adds nothing has a price.
            let is_paid = self.evaluation.budget.spend(1000).is_ok();
            if self.problems.len() < KEPT_PROBLEMS && (is_paid || self.problems.is_empty()) {
                self.fault(fault);
            }
        }
    }

    fn wants_decimal(&self, fault: &Fault<'_>) -> bool {
        fault.keyword == "format" && self.rules.source(fault.rule).1["format"] == foreign::DECIMAL
    }

    fn fault(&mut self, fault: &Fault<'a>) {
        if let Detail::NoVariant(variants) = fault.detail
            && self.open_unions < MAX_OPEN_UNIONS
        {
            self.open_unions += 1;
            let is_explained = self.union(variants, fault.value);
            self.open_unions -= 1;
            if is_explained == Ok(true) {
                return;
            }
        }
        let path = self.paths.of(fault.value);
        let (document, schema) = self.rules.source(fault.rule);
        let owner = Parts::of_all(document, self.rules.elsewhere(), [schema]);
        match &fault.detail {
            Detail::Missing(name) => {
                let message = match expectation(&owner.member(name), Bounds::Near) {
                    Some(expected) => format!("is required ({expected})"),
                    None => "is required".into(),
                };
                self.add(self.paths.member(&path, name), message);
            }
            Detail::UnknownKeys(keys) => self.unknown_keys(&path, keys, &owner),
            Detail::NoVariant(_) => self.add(path, must_be(&owner, Bounds::Near)),
            Detail::Key(inner) => {
                let anything = Parts::of(&Value::Bool(true), &Value::Bool(true));
                let message = message(inner, self.rules.source(inner.rule).1, &anything);
                self.add(path, format!("each key {message}"));
            }
            Detail::None => self.add(path, message(fault, schema, &owner)),
        }
    }

    fn unknown_keys(&mut self, path: &str, keys: &[&str], owner: &Parts<'_>) {
        let valid: Vec<&str> = owner
            .iter()
            .flat_map(walk::properties)
            .map(|(name, _)| name.as_str())
            .collect();
        let patterns = owner
            .iter()
            .filter_map(|schema| schema.get("patternProperties")?.as_object());
        let patterns = patterns
            .flatten()
            .map(|(pattern, _)| format!("any that matches {pattern}"));
        let allowed = match listing(valid.iter().map(|name| format!("`{name}`")).chain(patterns)) {
            none if none.is_empty() => "No keys are allowed here".into(),
            names => format!("Valid keys: {names}"),
        };
        for key in keys.iter().take(KEPT_PROBLEMS - self.problems.len()) {
            let message = match nearest(key, valid.iter().copied()) {
                Some(meant) => format!("unknown key, did you mean `{meant}`? {allowed}"),
                None => format!("unknown key. {allowed}"),
            };
            self.add(self.paths.member(path, key), message);
        }
    }

    /// Reports the faults of the variant that was evidently meant. `false` if none was.
    fn union(&mut self, variants: &[RuleId], value: Node<'a>) -> Result<bool, TooMuchWork> {
        let (mut tags, mut candidates) = (Vec::new(), Vec::new());
        for &variant in variants {
            match self.mismatch(variant, value)? {
                Mismatch::Kind => {}
                Mismatch::Tag(rule, sent) => tags.push((rule, sent)),
                Mismatch::Faults(faults) => {
                    let own = faults.iter().filter(|it| it.value.index() == value.index());
                    candidates.push((own.count(), faults));
                    candidates.sort_by_key(|(own, faults)| (*own, faults.len()));
                    candidates.truncate(2);
                }
            }
        }
        match (candidates.as_slice(), tags.first()) {
            ([], Some(&(_, sent))) => {
                let wanted = |&(rule, _): &(RuleId, _)| walk::tag_value(self.rules.source(rule).1);
                let wanted: Vec<Value> = tags.iter().filter_map(wanted).cloned().collect();
                let path = self.paths.of(sent);
                self.add(path, format!("must be {}", one_of(&wanted)));
            }
            ([(own, faults), rest @ ..], _)
                if !faults.is_empty()
                    && (*own == 0 || rest.iter().all(|(other, _)| other > own)) =>
            {
                self.faults(faults);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn mismatch(&mut self, variant: RuleId, value: Node<'a>) -> Result<Mismatch<'a>, TooMuchWork> {
        let rules = self.rules;
        let mut parts = vec![variant];
        for index in 0..MAX_VARIANT_PARTS {
            let part = parts.get(index).map(|&part| &rules[part]);
            let Some(part) = part.filter(|part| part.may_be(value.kind())) else {
                break;
            };
            if let Some((rule, sent)) = rules.wrong_tag(part, value, &mut self.evaluation.budget)? {
                return Ok(Mismatch::Tag(rule, sent));
            }
            parts.extend(part.all_of.iter().chain(&part.references));
        }
        let faults = self.evaluation.faults(variant, value, KEPT_PROBLEMS)?;
        let is_choice = |fault: &Fault<'_>| matches!(fault.keyword, "const" | "enum");
        let is_kind = |fault: &Fault<'_>| {
            fault.value.index() == value.index() && (fault.keyword == "type" || is_choice(fault))
        };
        // A tuple can have a tag too.
        let is_tag = |fault: &&Fault<'_>| {
            let mut elements = value.elements().take(KEPT_PROBLEMS);
            is_choice(fault)
                && rules[fault.rule]
                    .choices
                    .iter()
                    .all(|(_, it)| it.len() == 1)
                && elements.any(|element| element.index() == fault.value.index())
        };
        Ok(match faults.iter().find(is_tag) {
            _ if faults.iter().any(is_kind) => Mismatch::Kind,
            Some(tag) => Mismatch::Tag(tag.rule, tag.value),
            None => Mismatch::Faults(faults),
        })
    }
}
