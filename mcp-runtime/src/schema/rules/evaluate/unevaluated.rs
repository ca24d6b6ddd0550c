//! `unevaluatedProperties` and `unevaluatedItems`: a rule for the parts that no other has covered.

use std::collections::BTreeSet;

use super::{Evaluation, Flow, Halt};
use crate::json::{Kind, Node};
use crate::schema::rules::{Rule, RuleId};

/// The rule for the parts of `value` that are left.
fn for_the_rest(rule: &Rule, value: Node<'_>) -> Option<RuleId> {
    match value.kind() {
        Kind::Object => rule.members.unevaluated,
        Kind::Array => rule.items.unevaluated,
        _ => None,
    }
}

impl<'a> Evaluation<'a> {
    pub(super) fn unevaluated(&mut self, id: RuleId, rule: &'a Rule, value: Node<'a>) -> Flow {
        let Some(rest) = for_the_rest(rule, value) else {
            return Ok(());
        };
        let applied = self.applied_in_place(id, value)?;
        let covers_all =
            |&other: &RuleId| other != id && for_the_rest(&self.rules[other], value).is_some();
        if applied.iter().any(covers_all) {
            return Ok(());
        }
        let mut unknown = Vec::new();
        for (key, member) in value.members() {
            if !self.covers_member(&applied, key.name())? && !self.holds(rest, member)? {
                self.note_unknown(&mut unknown, key.name())?;
            }
        }
        for (position, element) in value.elements().enumerate() {
            if !self.covers_element(&applied, position, element)? && !self.holds(rest, element)? {
                return self.fault(id, "unevaluatedItems", value);
            }
        }
        self.report_unknown(id, "unevaluatedProperties", value, unknown)
    }

    /// `id`, and the rules that apply to the same value through it. Of those that may fail, such
    /// as the variants of a union, only the ones that hold count.
    fn applied_in_place(&mut self, id: RuleId, value: Node<'a>) -> Result<BTreeSet<RuleId>, Halt> {
        let (mut applied, mut waiting) = (BTreeSet::new(), vec![id]);
        while let Some(next) = waiting.pop() {
            self.budget.spend(4)?;
            if !applied.insert(next) {
                continue;
            }
            let rule = &self.rules[next];
            waiting.extend(rule.all_of.iter().chain(&rule.references));
            for &variant in rule.any_of.iter().chain(&rule.one_of) {
                waiting.extend(self.holds(variant, value)?.then_some(variant));
            }
            for (name, dependent) in &rule.dependents {
                waiting.extend(self.has_key(value, name)?.then_some(dependent));
            }
            match rule.condition {
                Some([condition, then, _]) if self.holds(condition, value)? => {
                    waiting.extend([condition, then]);
                }
                Some([_, _, otherwise]) => waiting.push(otherwise),
                None => {}
            }
        }
        Ok(applied)
    }

    fn covers_member(&mut self, applied: &BTreeSet<RuleId>, name: &str) -> Result<bool, Halt> {
        for &id in applied {
            self.budget.spend(1)?;
            let members = &self.rules[id].members;
            if members.others.is_some() || members.properties.has(name) {
                return Ok(true);
            }
            for (pattern, _) in &members.patterns {
                if pattern.is_match(name, &mut self.budget)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn covers_element(
        &mut self,
        applied: &BTreeSet<RuleId>,
        position: usize,
        element: Node<'a>,
    ) -> Result<bool, Halt> {
        for &id in applied {
            self.budget.spend(1)?;
            let items = &self.rules[id].items;
            match items
                .contains
                .as_ref()
                .filter(|contains| contains.evaluates)
            {
                _ if items.at(position).is_some() => return Ok(true),
                Some(contains) if self.holds(contains.rule, element)? => return Ok(true),
                _ => {}
            }
        }
        Ok(false)
    }
}
