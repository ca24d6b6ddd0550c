//! Compares two schemas by what they admit, not by how they are spelled.
//!
//! An input breaks when it admits less. An output breaks when a field may be missing, or may have
//! a new type. A change that cannot be classed, such as another `pattern`, counts as narrowing.
//!
//! Each pair of subschemas is compared once, and all the work comes out of a budget in step with
//! the size of the schemas. Whatever is not compared in the end is reported as a break.

mod differences;
mod keywords;
mod members;
mod unions;

use std::{collections::HashMap, ptr, rc::Rc};

use serde_json::{Value, json};

use crate::schema::flatten::{Budget, alternatives_within, local_target};
use differences::Differences;
pub(super) use differences::{Difference, changed};
use keywords::{KeywordDiff, values};

const BASE_STEPS: usize = 1_000_000;
const STEPS_PER_VALUE: usize = 64;
const MAX_DEPTH: usize = 128;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Side {
    Input,
    Output,
}

pub(super) fn compare(side: Side, old: &Value, new: &Value) -> Vec<Difference> {
    if old == new {
        return Vec::new();
    }
    let size = values(old).count() + values(new).count();
    let mut walk = Walk {
        is_input: side == Side::Input,
        roots: (old, new),
        has_named_parts: has_named_parts(old) || has_named_parts(new),
        budget: Budget::new(BASE_STEPS + STEPS_PER_VALUE * size),
        known: HashMap::new(),
        provisional: Vec::new(),
        depth: 0,
    };
    let root = if walk.is_input { "input" } else { "output" };
    let mut found = walk.schemas(&[old], &[new]).list(root);
    if walk.budget.is_spent() {
        let message = "changed, and too intricate to compare in full";
        found.push(Difference::new(root, true, message));
    }
    found
}

/// Whether a reference that is no JSON pointer might still lead into this schema.
fn has_named_parts(root: &Value) -> bool {
    let names = ["$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor"];
    let is_named = |part: &Value| {
        let mut given = names.iter().filter_map(|name| part.get(name));
        given.any(|name| !name.is_object())
    };
    values(root).any(is_named)
}

/// What is inside a reference, an `allOf` of one, or a union with null, if `other` is that kind of
/// wrapper too and has the same notes.
fn wrapped<'a>(root: &'a Value, schema: &'a Value, other: &Value) -> Option<&'a Value> {
    let keywords = schema.as_object()?;
    let is_shared_note = |(keyword, value): &(&String, &Value)| {
        matches!(keyword.as_str(), "description" | "title" | "default")
            && other.get(keyword) == Some(value)
    };
    let mut rest = keywords.iter().filter(|it| !is_shared_note(it));
    let (keyword, value) = rest.next().filter(|_| rest.next().is_none())?;
    other.get(keyword)?;
    match (keyword.as_str(), value.as_array().map(Vec::as_slice)) {
        ("$ref", _) => local_target(root, keywords),
        ("allOf", Some([inner])) => Some(inner),
        ("anyOf", Some([inner, null] | [null, inner])) if *null == json!({"type": "null"}) => {
            Some(inner)
        }
        _ => None,
    }
}

type Pair = [Vec<*const Value>; 2];

struct Walk<'a> {
    is_input: bool,
    roots: (&'a Value, &'a Value),
    has_named_parts: bool,
    budget: Budget,
    /// A pair that is still being compared is here too, as the same. Meeting it again means that
    /// the type is recursive, and its differences are reported where it was first met.
    known: HashMap<Pair, Rc<Differences>>,
    /// The pairs in `known` that rest on such an assumption, oldest first.
    provisional: Vec<Pair>,
    depth: usize,
}

impl<'a> Walk<'a> {
    /// Compares a value that fits all of `old` with one that fits all of `new`.
    fn schemas(&mut self, old: &[&'a Value], new: &[&'a Value]) -> Rc<Differences> {
        let [old, new] = match (old, new) {
            ([], []) => return Rc::default(),
            ([old], [new]) => self.unwrapped(old, new).map(|it| vec![it]),
            _ => [old.to_vec(), new.to_vec()],
        };
        let pair: Pair = [&old, &new].map(|all| all.iter().map(|it| ptr::from_ref(*it)).collect());
        if let Some(known) = self.known.get(&pair) {
            return Rc::clone(known);
        }
        let old = alternatives_within(&mut self.budget, self.roots.0, &old);
        let new = alternatives_within(&mut self.budget, self.roots.1, &new);
        if self.depth > MAX_DEPTH {
            self.budget.give_up();
        }
        if self.budget.is_spent() {
            return Rc::default();
        }
        (self.known).insert(pair.clone(), Rc::new(Differences::provisional()));
        let mut found = Differences::default();
        keywords::notes(&old, &new, &mut found);
        self.depth += 1;
        self.unions(old, new, &mut found);
        self.depth -= 1;
        // Known pairs can chain to any height, and listing them recurses.
        if found.height > 4 * MAX_DEPTH {
            self.budget.give_up();
        }
        if found.is_provisional {
            self.provisional.push(pair.clone());
        }
        let found = Rc::new(found);
        self.known.insert(pair, Rc::clone(&found));
        found
    }

    fn keywords(&mut self) -> KeywordDiff<'a, '_> {
        KeywordDiff {
            is_input: self.is_input,
            roots: self.roots,
            has_named_parts: self.has_named_parts,
            budget: &mut self.budget,
        }
    }

    /// Takes off the wrappers that both sides have alike. So all the uses of a definition lead to
    /// one pair, which is compared once.
    fn unwrapped(&mut self, mut old: &'a Value, mut new: &'a Value) -> [&'a Value; 2] {
        while let Some(before) = wrapped(self.roots.0, old, new)
            && let Some(after) = wrapped(self.roots.1, new, old)
            && self.budget.spend(1)
        {
            (old, new) = (before, after);
        }
        [old, new]
    }

    /// Drops the provisional pairs but the first `kept`, because the comparison that they relied
    /// on to report a difference is being thrown away.
    fn forget_provisional(&mut self, kept: usize) {
        for pair in self.provisional.drain(kept..) {
            self.known.remove(&pair);
        }
    }
}
