//! Applies rules to a value.
//!
//! One walk serves two questions. Asked whether a value is valid, it has no room for a fault and
//! ends at the first. Asked what is wrong, it ends when its room is full.

mod parts;
mod unevaluated;

use std::{cmp::Ordering, collections::HashMap, mem};

use super::{Budget, Check, Number, Rule, RuleId, Rules, TooMuchWork, by_digits, choices, number};
use crate::json::{Kind, Node};

/// Rules that are being applied at once, each inside the last. This bounds the stack.
const MAX_NESTING: usize = 1024;
/// A verdict that took fewer steps is as quickly found again.
const STEPS_WORTH_KEEPING: usize = 64;
const MAX_KEPT_VERDICTS: usize = 400_000;
const STEPS_PER_DIVISION: usize = 16;

/// A keyword that a value does not meet. It holds no path, and no copy of the value.
pub(in crate::schema) struct Fault<'a> {
    pub rule: RuleId,
    /// Empty for the schema `false`.
    pub keyword: &'static str,
    pub value: Node<'a>,
    pub detail: Detail<'a>,
}

pub(in crate::schema) enum Detail<'a> {
    None,
    Missing(&'a str),
    UnknownKeys(Vec<&'a str>),
    /// What is wrong with a key.
    Key(Box<Fault<'a>>),
    /// No variant of the union fits. Why not is found out only if someone asks.
    NoVariant(&'a [RuleId]),
}

enum Halt {
    /// There is no room for more faults.
    Full,
    TooMuchWork,
}

impl From<TooMuchWork> for Halt {
    fn from(_: TooMuchWork) -> Self {
        Self::TooMuchWork
    }
}

type Flow = Result<(), Halt>;

pub(in crate::schema) struct Evaluation<'a> {
    rules: &'a Rules,
    pub budget: Budget,
    /// Where the values start that are to pass unchecked, in order.
    pub excused: &'a [usize],
    faults: Vec<Fault<'a>>,
    room: usize,
    nesting: usize,
    /// The references being followed, each with the index of its value.
    open: Vec<(RuleId, usize)>,
    /// Whether a reference's target holds for a value. Without this, the variants of a recursive
    /// union would each check their common part again, at every level.
    verdicts: HashMap<(RuleId, usize), bool>,
}

impl<'a> Evaluation<'a> {
    /// All the values given to one evaluation must be of one document.
    pub fn new(rules: &'a Rules, budget: Budget) -> Self {
        Self {
            rules,
            budget,
            excused: &[],
            faults: Vec::new(),
            room: 0,
            nesting: 0,
            open: Vec::new(),
            verdicts: HashMap::new(),
        }
    }

    pub fn holds(&mut self, rule: RuleId, value: Node<'a>) -> Result<bool, TooMuchWork> {
        let room = mem::take(&mut self.room);
        let flow = self.apply(rule, value);
        self.room = room;
        match flow {
            Ok(()) => Ok(true),
            Err(Halt::Full) => Ok(false),
            Err(Halt::TooMuchWork) => Err(TooMuchWork),
        }
    }

    /// The first faults, at most `most` of them.
    pub fn faults(
        &mut self,
        rule: RuleId,
        value: Node<'a>,
        most: usize,
    ) -> Result<Vec<Fault<'a>>, TooMuchWork> {
        let outer = (
            mem::take(&mut self.faults),
            mem::replace(&mut self.room, most),
        );
        let flow = self.apply(rule, value);
        let found = mem::replace(&mut self.faults, outer.0);
        self.room = outer.1;
        match flow {
            Err(Halt::TooMuchWork) if found.is_empty() => Err(TooMuchWork),
            _ => Ok(found),
        }
    }

    fn fault(&mut self, rule: RuleId, keyword: &'static str, value: Node<'a>) -> Flow {
        self.fault_with(rule, keyword, value, Detail::None)
    }

    fn fault_with(
        &mut self,
        rule: RuleId,
        keyword: &'static str,
        value: Node<'a>,
        detail: Detail<'a>,
    ) -> Flow {
        self.room = self.room.checked_sub(1).ok_or(Halt::Full)?;
        self.faults.push(Fault {
            rule,
            keyword,
            value,
            detail,
        });
        if self.room == 0 {
            Err(Halt::Full)
        } else {
            Ok(())
        }
    }

    fn apply(&mut self, id: RuleId, value: Node<'a>) -> Flow {
        if !self.excused.is_empty()
            && value
                .offset()
                .is_some_and(|at| self.excused.binary_search(&at).is_ok())
        {
            return Ok(());
        }
        let rule = &self.rules[id];
        self.check_itself(id, rule, value)?;
        if value.size() == 1 && !rule.combines {
            return Ok(());
        }
        if self.nesting == MAX_NESTING {
            return Err(Halt::TooMuchWork);
        }
        self.nesting += 1;
        let flow = self.apply_others(id, rule, value);
        self.nesting -= 1;
        flow
    }

    /// The demands that need no other rule.
    fn check_itself(&mut self, id: RuleId, rule: &'a Rule, value: Node<'a>) -> Flow {
        self.budget.spend(1)?;
        if value.kind() == Kind::Float {
            self.budget.read(value.text())?;
        }
        if rule.admits_nothing {
            return self.fault(id, "", value);
        }
        if rule.types.is_some_and(|types| !types.admit(value)) {
            self.fault(id, "type", value)?;
        }
        // The tag may be the last key, and the others may be large.
        if self.room == 0
            && self
                .rules
                .wrong_tag(rule, value, &mut self.budget)?
                .is_some()
        {
            return Err(Halt::Full);
        }
        for (keyword, choices) in &rule.choices {
            if !choices.contains(value, &mut self.budget)? {
                self.fault(id, keyword, value)?;
            }
        }
        for (keyword, check) in &rule.checks {
            if let Check::Required { names, beside } = check {
                self.require(id, keyword, names, beside.as_deref(), value)?;
            } else if !meets(check, value, &mut self.budget)? {
                self.fault(id, keyword, value)?;
            }
        }
        Ok(())
    }

    fn apply_others(&mut self, id: RuleId, rule: &'a Rule, value: Node<'a>) -> Flow {
        match value.kind() {
            Kind::Object => self.members(id, rule, value)?,
            Kind::Array => self.elements(id, rule, value)?,
            _ => {}
        }
        for &part in &rule.all_of {
            self.apply(part, value)?;
        }
        if !rule.any_of.is_empty() && self.fitting(&rule.any_of, value, 1)? == 0 {
            self.fault_with(id, "anyOf", value, Detail::NoVariant(&rule.any_of))?;
        }
        if !rule.one_of.is_empty() || rule.not.is_some() || rule.condition.is_some() {
            self.apply_logic(id, rule, value)?;
        }
        if rule.members.unevaluated.is_some() || rule.items.unevaluated.is_some() {
            self.unevaluated(id, rule, value)?;
        }
        for &target in &rule.references {
            self.follow(target, value)?;
        }
        Ok(())
    }

    fn apply_logic(&mut self, id: RuleId, rule: &'a Rule, value: Node<'a>) -> Flow {
        match self.fitting(&rule.one_of, value, 2)? {
            0 if !rule.one_of.is_empty() => {
                self.fault_with(id, "oneOf", value, Detail::NoVariant(&rule.one_of))?;
            }
            2 => self.fault(id, "oneOf", value)?,
            _ => {}
        }
        if let Some(excluded) = rule.not
            && self.holds(excluded, value)?
        {
            self.fault(id, "not", value)?;
        }
        if let Some([condition, then, otherwise]) = rule.condition {
            let branch = if self.holds(condition, value)? {
                then
            } else {
                otherwise
            };
            self.apply(branch, value)?;
        }
        Ok(())
    }

    /// How many of the variants hold, up to `enough`.
    fn fitting(
        &mut self,
        variants: &[RuleId],
        value: Node<'a>,
        enough: usize,
    ) -> Result<usize, Halt> {
        let mut count = 0;
        for &variant in variants {
            count += usize::from(self.holds(variant, value)?);
            if count == enough {
                break;
            }
        }
        Ok(count)
    }

    fn follow(&mut self, target: RuleId, value: Node<'a>) -> Flow {
        let place = (target, value.index());
        // A reference that leads back to itself, with the same value, demands nothing more.
        let mut of_value = self.open.iter().rev().take_while(|open| open.1 == place.1);
        if of_value.any(|open| *open == place) {
            return Ok(());
        }
        match self.verdicts.get(&place) {
            Some(true) => return Ok(()),
            Some(false) if self.room == 0 => return Err(Halt::Full),
            _ => {}
        }
        let (steps, faults) = (self.budget.left(), self.faults.len());
        self.open.push(place);
        let flow = self.apply(target, value);
        self.open.pop();
        if steps - self.budget.left() > STEPS_WORTH_KEEPING
            && self.verdicts.len() < MAX_KEPT_VERDICTS
            && !matches!(flow, Err(Halt::TooMuchWork))
        {
            let holds = flow.is_ok() && self.faults.len() == faults;
            self.verdicts.insert(place, holds);
        }
        flow
    }
}

/// Each check is for one type, and lets the others pass.
pub(in crate::schema) fn meets(
    check: &Check,
    value: Node<'_>,
    budget: &mut Budget,
) -> Result<bool, TooMuchWork> {
    let characters = || value.as_str().unwrap_or_default();
    Ok(match (check, value.kind()) {
        (
            &Check::Bound {
                limit,
                beyond,
                is_exclusive,
            },
            _,
        ) => Number::of(value).is_none_or(|number| match number.compare(limit) {
            Ordering::Equal => !is_exclusive,
            side => side != beyond,
        }),
        (Check::MultipleOf(divisor), Kind::Integer | Kind::Float) => {
            budget.spend(STEPS_PER_DIVISION)?;
            number::as_decoded(value).is_none_or(|number| number.is_multiple_of(divisor))
        }
        (Check::ByDigits(check), Kind::Integer | Kind::Float | Kind::String) => {
            by_digits::meets(check, value, budget)?
        }
        (&Check::Length { of, limit, beyond }, kind) if kind == of => {
            let (length, steps) = match kind {
                Kind::String => (characters().chars().count(), value.text().len() / 8),
                _ => {
                    let length = value.elements().count() + value.members().count();
                    (length, length / 4)
                }
            };
            budget.spend(steps)?;
            (length as u64).cmp(&limit) != beyond
        }
        (Check::Pattern(pattern), Kind::String) => pattern.is_match(&characters(), budget)?,
        (Check::Format(format), Kind::String) => format.admits(&characters(), budget)?,
        (Check::Unique, Kind::Array) => choices::are_unique(value, budget)?,
        _ => true,
    })
}
