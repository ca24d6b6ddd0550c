//! The rules that a value in one place might be meant for.

use std::{borrow::Cow, collections::HashSet};

use super::rules::{Budget, Rule, RuleId, Rules, Spellings, TooMuchWork, Types};
use crate::json::{Kind, Node};

/// Plain rules, with unions and references taken apart.
///
/// It errs towards admitting too much, so that repair leaves a doubtful value as it is.
#[derive(Clone)]
pub(super) struct Forms<'a> {
    rules: &'a Rules,
    ids: Cow<'a, [RuleId]>,
}

/// How the keys and tags of an object are compared with the declared ones.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Matching {
    Exact,
    /// Apart from letter case, `_` and `-`, where nothing matches exactly.
    Loose,
}

impl<'a> Forms<'a> {
    pub fn of(rules: &'a Rules, ids: impl IntoIterator<Item = RuleId>) -> Self {
        let mut all = Cow::Borrowed(&[][..]);
        for id in ids {
            let own = rules[id].forms.get_or_init(|| take_apart(rules, id));
            if all.is_empty() {
                all = Cow::Borrowed(own);
                continue;
            }
            for id in own {
                if !all.contains(id) {
                    all.to_mut().push(*id);
                }
            }
        }
        Self { rules, ids: all }
    }

    pub fn ids(&self) -> &[RuleId] {
        &self.ids
    }

    pub fn iter(&self) -> impl Iterator<Item = &'a Rule> + '_ {
        let rules = self.rules;
        self.ids.iter().map(move |&id| &rules[id])
    }

    /// Whether one of them names this type.
    pub fn declare(&self, wanted: Types) -> bool {
        self.iter().any(|rule| rule.declares(wanted))
    }

    /// Whether for one of them `value` is of the right type and, where there is a list, on it.
    pub fn admit(&self, value: Node<'_>, budget: &mut Budget) -> Result<bool, TooMuchWork> {
        for rule in self.iter() {
            budget.spend(1)?;
            if rule.admits(value, budget)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Those that an object's tag and keys point to.
    pub fn for_object(
        &self,
        object: Node<'_>,
        matching: Matching,
        budget: &mut Budget,
    ) -> Result<Self, TooMuchWork> {
        let mut forms = self.clone();
        if !self.iter().all(|rule| rule.may_be(Kind::Object)) {
            let is_object = |id: &RuleId| self.rules[*id].may_be(Kind::Object);
            forms.ids.to_mut().retain(is_object);
        }
        if forms.ids.len() < 2 {
            return Ok(forms);
        }
        let mut sent = Sent {
            rules: self.rules,
            object,
            budget,
            folded: Vec::new(),
        };
        forms.prefer(|rule| sent.has_tags_of(rule))?;
        let mut is_exact = matching == Matching::Exact || forms.ids.len() < 2;
        for rule in forms.iter() {
            is_exact = is_exact || sent.fits_exactly(rule)?;
        }
        if is_exact {
            forms.prefer(|rule| sent.has_keys_of(rule))?;
        } else {
            sent.fold_keys()?;
            forms.prefer(|rule| sent.has_tags_like(rule))?;
            forms.prefer(|rule| sent.has_keys_like(rule))?;
        }
        Ok(forms)
    }

    fn prefer(
        &mut self,
        mut fits: impl FnMut(&Rule) -> Result<bool, TooMuchWork>,
    ) -> Result<(), TooMuchWork> {
        let mut fitting = Vec::new();
        for &id in self.ids.iter().filter(|_| self.ids.len() > 1) {
            fitting.extend(fits(&self.rules[id])?.then_some(id));
        }
        if !fitting.is_empty() {
            self.ids = fitting.into();
        }
        Ok(())
    }

    /// The rules of the property `name`, where it is declared.
    pub fn declarations(&self, name: &str) -> impl Iterator<Item = RuleId> {
        self.iter()
            .filter_map(move |rule| rule.members.properties.get(name).copied())
    }

    pub fn declare_key(&self, name: &str) -> bool {
        self.declarations(name).next().is_some()
    }

    pub fn require(&self, name: &str) -> bool {
        self.iter().any(|rule| rule.members.required.has(name))
    }

    /// Whether an object may not have the undeclared key `name`.
    pub fn refuse_key(&self, name: &str, budget: &mut Budget) -> Result<bool, TooMuchWork> {
        for (pattern, _) in self.iter().flat_map(|rule| &rule.members.patterns) {
            if pattern.is_match(name, budget)? {
                return Ok(false);
            }
        }
        let rest = |rule: &Rule| rule.members.others.or(rule.members.unevaluated);
        let mut rests = self.iter().filter_map(rest);
        Ok(rests.any(|rest| self.rules[rest].admits_nothing))
    }

    /// The forms of an object's member.
    pub fn member(&self, name: &str) -> Self {
        let ids = self.iter().flat_map(|rule| {
            let members = &rule.members;
            let declared = members.properties.get(name).copied();
            let declared = declared.or(rule.is_blank.then_some(Rules::ANYTHING));
            let patterns = members.patterns.iter().map(|(_, id)| *id);
            let others = patterns.chain(members.others);
            others.filter(move |_| declared.is_none()).chain(declared)
        });
        Self::of(self.rules, ids)
    }

    /// The forms of a list's element.
    pub fn element(&self, position: usize) -> Self {
        let lists = self.iter().filter(|rule| rule.may_be(Kind::Array));
        let ids = lists.map(|rule| rule.items.at(position).unwrap_or(Rules::ANYTHING));
        Self::of(self.rules, ids)
    }

    /// From this position on, all elements have the same forms.
    pub fn positions(&self) -> usize {
        let counts = self.iter().map(|rule| rule.items.positions.len());
        counts.max().unwrap_or(0)
    }
}

fn take_apart(rules: &Rules, id: RuleId) -> Vec<RuleId> {
    let (mut forms, mut seen, mut waiting) = (Vec::new(), HashSet::new(), vec![(id, false)]);
    while let Some((id, inside_typed)) = waiting.pop() {
        let rule = &rules[id];
        if rule.admits_nothing || !seen.insert(id) {
            continue;
        }
        let parts = [&rule.any_of, &rule.one_of, &rule.all_of, &rule.references];
        if rule.is_typed || (!inside_typed && parts.iter().all(|part| part.is_empty())) {
            forms.push(id);
        }
        let inside_typed = inside_typed || rule.is_typed;
        waiting.extend(
            parts
                .into_iter()
                .flatten()
                .rev()
                .map(|&part| (part, inside_typed)),
        );
    }
    forms
}

/// An object that is being compared with the variants of a union.
struct Sent<'a> {
    rules: &'a Rules,
    object: Node<'a>,
    budget: &'a mut Budget,
    /// Its first members, with their keys folded.
    folded: Vec<(String, Node<'a>)>,
}

/// An object with more members than this is no variant of a union.
const FOLDED_KEYS: usize = 256;
const STEPS_PER_FOLD: usize = 4;

impl Sent<'_> {
    fn count_keys(&mut self, counts: impl Fn(&str) -> bool) -> Result<usize, TooMuchWork> {
        self.budget.spend(1 + self.object.members().count())?;
        Ok(self
            .object
            .members()
            .filter(|(key, _)| counts(key.name()))
            .count())
    }

    fn has_keys_of(&mut self, rule: &Rule) -> Result<bool, TooMuchWork> {
        let required = &rule.members.required;
        Ok(self.count_keys(|name| required.has(name))? == required.len())
    }

    fn fits_exactly(&mut self, rule: &Rule) -> Result<bool, TooMuchWork> {
        let members = &rule.members;
        let rest = members.others.or(members.unevaluated);
        let is_open = rest.is_none_or(|rest| !self.rules[rest].admits_nothing);
        Ok(self.has_tags_of(rule)?
            && self.has_keys_of(rule)?
            && (is_open || self.count_keys(|name| !members.properties.has(name))? == 0))
    }

    fn has_tags_of(&mut self, rule: &Rule) -> Result<bool, TooMuchWork> {
        Ok(self
            .rules
            .wrong_tag(rule, self.object, self.budget)?
            .is_none())
    }

    fn fold_keys(&mut self) -> Result<(), TooMuchWork> {
        for (key, member) in self.object.members().take(FOLDED_KEYS) {
            self.budget.spend(STEPS_PER_FOLD)?;
            self.folded
                .extend(Spellings::fold(key.name()).map(|key| (key, member)));
        }
        Ok(())
    }

    /// How many members have a key like a declared name that `counts`.
    fn count_like(
        &mut self,
        rule: &Rule,
        counts: impl Fn(&str, Node<'_>) -> bool,
    ) -> Result<usize, TooMuchWork> {
        self.budget.spend(1 + self.folded.len())?;
        let is_counted = |(key, member): &&(String, Node<'_>)| {
            rule.members
                .spellings
                .matching(key)
                .any(|name| counts(name, *member))
        };
        Ok(self.folded.iter().filter(is_counted).count())
    }

    fn has_keys_like(&mut self, rule: &Rule) -> Result<bool, TooMuchWork> {
        let required = &rule.members.required;
        Ok(
            self.count_like(rule, |name, _| required.has(name))? >= required.len()
                || self.has_keys_of(rule)?,
        )
    }

    fn has_tags_like(&mut self, rule: &Rule) -> Result<bool, TooMuchWork> {
        let rules = self.rules;
        let is_wrong = |name: &str, member: Node<'_>| {
            let tag = rule.members.tags.iter().find(|(tag, _)| tag == name);
            let choices = tag.and_then(|(_, id)| rules[*id].choices.first());
            let Some(((_, choices), text)) = choices.zip(member.as_str()) else {
                return false;
            };
            Spellings::fold(&text)
                .is_some_and(|text| choices.spellings.matching(&text).next().is_none())
        };
        Ok(self.count_like(rule, is_wrong)? == 0)
    }
}
