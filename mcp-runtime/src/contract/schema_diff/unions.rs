//! Pairs each old alternative of a union with the new one that is most like it.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    rc::Rc,
};

use serde_json::Value;

use super::{Differences, Walk};
use crate::{
    schema::flatten::{Alternative, includes},
    schema::walk::tag_value,
};

/// An alternative, with the values of all its plain siblings of the same type.
pub(super) struct Branch<'a> {
    pub shape: Alternative<'a>,
    pub choices: Option<Vec<&'a Value>>,
    pub names: Vec<&'a str>,
    /// The properties that have one possible value, by name.
    tags: Vec<(&'a str, &'a Value)>,
}

/// What tells a branch from its siblings. Two branches with the same one are twins.
type Signature<'a> = (Option<&'a str>, Vec<(&'a str, &'a Value)>, Vec<&'a str>);

/// The places of an old branch and a new one, and what differs between them.
type Match = ((usize, usize), Differences);

impl<'a> Branch<'a> {
    fn signature(&self) -> Signature<'a> {
        let names = self.names.iter().filter(|_| self.tags.is_empty());
        let mut names: Vec<_> = names.copied().collect();
        names.sort_unstable();
        (self.shape.kind, self.tags.clone(), names)
    }

    /// Whether one value could have the type of both.
    pub fn is_related(&self, other: &Self) -> bool {
        includes(self.shape.kind, other.shape.kind) || includes(other.shape.kind, self.shape.kind)
    }

    fn has_other_tag(&self, other: &Self) -> bool {
        self.tags.iter().any(|(name, value)| {
            let found = other.tags.binary_search_by_key(name, |tag| tag.0);
            found.is_ok_and(|at| other.tags[at].1 != *value)
        })
    }

    /// Such as `kind is "circle"`.
    pub fn condition(&self) -> Option<String> {
        let tags = self.tags.iter();
        let tags: Vec<_> = tags.map(|(name, it)| format!("{name} is {it}")).collect();
        (!tags.is_empty()).then(|| tags.join(" and "))
    }

    pub fn kind(&self) -> &'a str {
        self.shape.kind.unwrap_or("anything")
    }
}

impl<'a> Walk<'a> {
    pub(super) fn unions(
        &mut self,
        old: Vec<Alternative<'a>>,
        new: Vec<Alternative<'a>>,
        found: &mut Differences,
    ) {
        let [was_exclusive, is_exclusive] =
            [&old, &new].map(|all| all.iter().any(|it| it.get("oneOf").is_some()));
        let (old, new) = (self.branches(old), self.branches(new));
        let mut twins: HashMap<_, VecDeque<_>> = HashMap::new();
        for (at, after) in new.iter().enumerate() {
            twins.entry(after.signature()).or_default().push_back(at);
        }
        let mut is_paired = vec![false; new.len()];
        let mut lost = Vec::new();
        for (from, before) in old.iter().enumerate() {
            let twins = twins.entry(before.signature()).or_default();
            match self.counterpart(from, twins, &old, &new) {
                Some(((_, to), differences)) => {
                    is_paired[to] = true;
                    found.nest("", Rc::new(differences));
                }
                None => lost.push(before),
            }
            // Twins mostly keep their order, so the next one is the best first guess.
            twins.rotate_left(twins.len().min(1));
        }
        let gained: Vec<_> = (0..new.len()).filter(|&to| !is_paired[to]).collect();
        let breaking = match self.is_input {
            true => !lost.is_empty(),
            false => self.gains_type(&gained, &old, &new, found),
        };
        if self.budget.is_spent() {
            return;
        }
        let gained: Vec<_> = gained.into_iter().map(|to| &new[to]).collect();
        let has_new_rivals = !was_exclusive || !gained.is_empty();
        if self.is_input && is_exclusive && has_new_rivals && may_overlap(&new) {
            let message = "a value may now fit two alternatives of a oneOf, which then refuses it";
            found.add("", true, message);
        }
        let message = match (lost.is_empty(), gained.is_empty()) {
            (true, true) => return,
            (false, true) => format!("may no longer be {}", kinds(&lost)),
            (true, false) => format!("may now also be {}", kinds(&gained)),
            (false, false) => format!("type was {}, now {}", kinds(&lost), kinds(&gained)),
        };
        match breaking {
            true => found.add("", true, message),
            false => found.add_widening("", !self.is_input && !gained.is_empty(), message),
        }
    }

    /// Makes `oneOf: [{const: a}, {const: b}]` read like `enum: [a, b]`.
    fn branches(&mut self, shapes: Vec<Alternative<'a>>) -> Vec<Branch<'a>> {
        let mut branches: Vec<Branch<'a>> = Vec::new();
        let mut with_choices = HashMap::new();
        for shape in shapes {
            let (choices, names) = (shape.choices(), shape.property_names());
            let steps = choices.as_ref().map_or(0, Vec::len) + names.len() * shape.layer_count();
            if !self.budget.spend(steps) {
                break;
            }
            if let Some(choices) = &choices {
                let at = *with_choices.entry(shape.kind).or_insert(branches.len());
                if let Some(earlier) = branches.get_mut(at) {
                    earlier.choices.get_or_insert_default().extend(choices);
                    continue;
                }
            }
            let tag = |name: &&'a str| {
                let value = shape.property(name).into_iter().find_map(tag_value)?;
                Some((*name, value))
            };
            let mut tags: Vec<_> = names.iter().filter_map(tag).collect();
            tags.sort_by_key(|tag| tag.0);
            branches.push(Branch {
                shape,
                choices,
                names,
                tags,
            });
        }
        branches
    }

    /// The new branch that keeps the most of an old one: a twin, unless that breaks it.
    fn counterpart(
        &mut self,
        from: usize,
        twins: &VecDeque<usize>,
        old: &[Branch<'a>],
        new: &[Branch<'a>],
    ) -> Option<Match> {
        let kept = self.provisional.len();
        let twin = self.closest(twins.iter().map(|&to| (from, to)), old, new);
        if twin.as_ref().is_some_and(|(_, it)| it.breaking == 0) || !self.budget.spend(new.len()) {
            return twin;
        }
        let before = &old[from];
        let relatives = |all: &[Branch<'a>]| all.iter().filter(|it| it.is_related(before)).count();
        // Outside a union, a tag with another value is only a changed constant.
        let is_union = relatives(new) > 1 || relatives(old) > 1;
        let candidates = (0..new.len())
            .filter(|&to| new[to].is_related(before))
            .filter(|&to| !(is_union && new[to].has_other_tag(before)));
        let candidates: Vec<_> = candidates.map(|to| (from, to)).collect();
        self.budget.spend(old.len());
        if candidates.len() == twins.len() {
            return twin;
        }
        self.forget_provisional(kept);
        self.closest(candidates.into_iter(), old, new)
    }

    fn closest(
        &mut self,
        candidates: impl Iterator<Item = (usize, usize)>,
        old: &[Branch<'a>],
        new: &[Branch<'a>],
    ) -> Option<Match> {
        let kept = self.provisional.len();
        let distance = |it: &Differences| (it.breaking, it.total);
        let mut best: Option<Match> = None;
        for (from, to) in candidates {
            self.forget_provisional(kept);
            let found = self.members(&old[from], &new[to], new);
            if found.total == 0 || self.budget.is_spent() {
                return Some(((from, to), found));
            }
            match &best {
                Some((_, best)) if distance(best) <= distance(&found) => {
                    self.forget_provisional(kept);
                }
                _ => best = Some(((from, to), found)),
            }
        }
        best
    }

    /// Whether an output may have a type that it never had. A gained branch that a reader would
    /// take for an old one is compared with that one.
    fn gains_type(
        &mut self,
        gained: &[usize],
        old: &[Branch<'a>],
        new: &[Branch<'a>],
        found: &mut Differences,
    ) -> bool {
        let mut twins: HashMap<_, Vec<_>> = HashMap::new();
        let mut by_kind: HashMap<_, Vec<_>> = HashMap::new();
        for (at, before) in old.iter().enumerate() {
            twins.entry(before.signature()).or_default().push(at);
            by_kind.entry(before.shape.kind).or_default().push(at);
        }
        let mut gains_type = false;
        for &to in gained {
            let after = &new[to];
            gains_type |= !by_kind.keys().any(|&it| includes(it, after.shape.kind));
            let only = by_kind.get(&after.shape.kind);
            let only = only.filter(|all| all.len() == 1 && !old[all[0]].has_other_tag(after));
            let candidates = twins.get(&after.signature()).or(only).into_iter().flatten();
            if let Some((_, differences)) = self.closest(candidates.map(|&it| (it, to)), old, new) {
                found.nest("", Rc::new(differences));
            }
        }
        gains_type
    }
}

/// False if each branch has a type, a tag, or a closed set of keys that no other has.
fn may_overlap(branches: &[Branch<'_>]) -> bool {
    let mut by_kind: HashMap<_, Vec<_>> = HashMap::new();
    for branch in branches {
        let kind = branch.shape.kind;
        let kind = kind.map(|it| if it == "integer" { "number" } else { it });
        by_kind.entry(kind).or_default().push(branch);
    }
    let are_apart = |all: &Vec<&Branch<'_>>| {
        let mut seen = HashSet::new();
        all.len() == 1
            || all.iter().all(|it| {
                let is_closed = it.shape.all("additionalProperties").any(|it| it == false);
                let has_keys = is_closed && it.shape.required().next().is_some();
                (has_keys || !it.tags.is_empty()) && seen.insert(it.signature())
            })
    };
    (by_kind.contains_key(&None) && by_kind.len() > 1) || !by_kind.values().all(are_apart)
}

fn kinds(branches: &[&Branch<'_>]) -> String {
    let kinds = branches.iter().map(|it| match it.condition() {
        Some(condition) => format!("{} whose {condition}", it.kind()),
        None => it.kind().to_owned(),
    });
    kinds.collect::<Vec<_>>().join(" or ")
}
