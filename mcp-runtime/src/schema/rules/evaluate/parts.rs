//! The keywords for the members of an object and the elements of a list.

use super::{Detail, Evaluation, Flow, Halt};
use crate::json::{Kind, Node};
use crate::schema::rules::{Contains, Rule, RuleId};

/// More unknown keys of one object than this are never shown.
const KEPT_KEYS: usize = 100;

impl<'a> Evaluation<'a> {
    pub(super) fn require(
        &mut self,
        id: RuleId,
        keyword: &'static str,
        names: &'a [String],
        beside: Option<&str>,
        object: Node<'a>,
    ) -> Flow {
        let applies = match beside {
            _ if object.kind() != Kind::Object => false,
            Some(key) => self.has_key(object, key)?,
            None => !self.has_all_required(&self.rules[id], object)?,
        };
        for name in names.iter().filter(|_| applies) {
            // Without `beside`, one is known to be missing, and a verdict needs no more.
            if (beside.is_none() && self.room == 0) || !self.has_key(object, name)? {
                self.fault_with(id, keyword, object, Detail::Missing(name))?;
            }
        }
        Ok(())
    }

    fn has_all_required(&mut self, rule: &Rule, object: Node<'a>) -> Result<bool, Halt> {
        let mut missing = rule.members.required.len();
        for (key, _) in object.members() {
            if missing == 0 {
                break;
            }
            self.budget.spend(1)?;
            missing -= usize::from(rule.members.required.has(key.name()));
        }
        Ok(missing == 0)
    }

    pub(super) fn has_key(&mut self, object: Node<'a>, name: &str) -> Result<bool, Halt> {
        let mut passed = 0;
        let mut members = object.members().inspect(|_| passed += 1);
        let has_key = members.any(|(key, _)| key.name() == name);
        self.budget.spend(1 + passed / 4)?;
        Ok(has_key)
    }

    pub(super) fn members(&mut self, id: RuleId, rule: &'a Rule, object: Node<'a>) -> Flow {
        let members = &rule.members;
        if !members.properties.is_empty()
            || !members.patterns.is_empty()
            || members.others.is_some()
        {
            let mut unknown = Vec::new();
            for (key, member) in object.members() {
                if !self.member(rule, key.name(), member)? {
                    self.note_unknown(&mut unknown, key.name())?;
                }
            }
            self.report_unknown(id, "additionalProperties", object, unknown)?;
        }
        if let Some(names) = members.names {
            self.names(id, names, object)?;
        }
        for (name, dependent) in &rule.dependents {
            if self.has_key(object, name)? {
                self.apply(*dependent, object)?;
            }
        }
        Ok(())
    }

    /// Says whether the key is allowed.
    fn member(&mut self, rule: &'a Rule, name: &str, member: Node<'a>) -> Result<bool, Halt> {
        let declared = rule.members.properties.get(name);
        let mut is_known = declared.is_some();
        match declared {
            Some(&property) => self.apply(property, member)?,
            None => self.budget.spend(1)?,
        }
        for (pattern, matching) in &rule.members.patterns {
            if pattern.is_match(name, &mut self.budget)? {
                is_known = true;
                self.apply(*matching, member)?;
            }
        }
        match rule.members.others.filter(|_| !is_known) {
            Some(others) if self.rules[others].admits_nothing => return Ok(false),
            Some(others) => self.apply(others, member)?,
            None => {}
        }
        Ok(true)
    }

    pub(super) fn note_unknown(&self, unknown: &mut Vec<&'a str>, name: &'a str) -> Flow {
        if self.room == 0 {
            return Err(Halt::Full);
        }
        if unknown.len() < KEPT_KEYS {
            unknown.push(name);
        }
        Ok(())
    }

    pub(super) fn report_unknown(
        &mut self,
        id: RuleId,
        keyword: &'static str,
        object: Node<'a>,
        unknown: Vec<&'a str>,
    ) -> Flow {
        if unknown.is_empty() {
            return Ok(());
        }
        self.fault_with(id, keyword, object, Detail::UnknownKeys(unknown))
    }

    fn names(&mut self, id: RuleId, names: RuleId, object: Node<'a>) -> Flow {
        if self.rules[names].admits_nothing && object.size() > 1 {
            return self.fault(names, "", object);
        }
        for (key, _) in object.members() {
            if !self.holds(names, key)? {
                for fault in self.faults(names, key, self.room.max(1))? {
                    self.fault_with(id, "propertyNames", object, Detail::Key(fault.into()))?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn elements(&mut self, id: RuleId, rule: &'a Rule, list: Node<'a>) -> Flow {
        let items = &rule.items;
        let is_closed = items.rest_is_additional
            && items
                .rest
                .is_some_and(|rest| self.rules[rest].admits_nothing);
        for (position, element) in list.elements().enumerate() {
            match items.at(position) {
                Some(_) if is_closed && position == items.positions.len() => {
                    self.fault(id, "additionalItems", list)?;
                    break;
                }
                Some(item) => self.apply(item, element)?,
                None => break,
            }
        }
        match &items.contains {
            Some(contains) => self.contains(id, contains, list),
            None => Ok(()),
        }
    }

    fn contains(&mut self, id: RuleId, contains: &Contains, list: Node<'a>) -> Flow {
        let least = contains.least.unwrap_or(1);
        let enough = contains
            .most
            .map_or(least, |most| least.max(most.saturating_add(1)));
        let mut count = 0;
        for element in list.elements() {
            if count == enough {
                break;
            }
            count += u64::from(self.holds(contains.rule, element)?);
        }
        match contains.least {
            _ if contains.most.is_some_and(|most| count > most) => {
                self.fault(id, "maxContains", list)
            }
            Some(_) if count < least => self.fault(id, "minContains", list),
            None if count < least => self.fault(id, "contains", list),
            _ => Ok(()),
        }
    }
}
