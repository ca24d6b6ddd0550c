//! A schema, compiled for checking JSON text.
//!
//! Each schema inside a document becomes one [`Rule`], which names the others by [`RuleId`].
//! References are resolved while compiling, so a check only follows ids.
//!
//! We have our own validator because a caller chooses the input, and must not be able to choose
//! its cost. The crates that know every dialect (jsonschema, boon) put no bound on the work, and
//! build every error, each with a copy of its path, before the first can be read. boon also needs
//! the input as a tree. Both would be the largest part of a small server's build. jsonschema
//! remains as the oracle of our tests.

mod budget;
mod by_digits;
mod choices;
mod compile;
mod definition_id;
mod dialect;
mod evaluate;
mod format;
mod number;
mod pattern;
mod resources;
mod table;

use std::{
    cmp::Ordering,
    fmt,
    ops::Index,
    sync::{Arc, OnceLock},
};

use serde_json::Value;

pub(super) use budget::{Budget, TooMuchWork};
pub(super) use choices::Choices;
pub(super) use compile::Origin;
pub(super) use evaluate::{Detail, Evaluation, Fault, meets};
pub(super) use format::Format;
pub(super) use number::as_sent;
pub(super) use pattern::Pattern;
#[cfg(feature = "openapi")]
pub(crate) use pattern::is_pattern;
pub(super) use table::{Spellings, Table};

use self::{dialect::Dialect, number::Number, resources::Source};
use super::{flatten::Elsewhere, numeral::Numeral};
use crate::json::{Kind, Node};

pub(super) type RuleId = usize;

pub(super) struct Rules {
    schema: Arc<Value>,
    rules: Vec<Rule>,
    /// They have the rules whose ids are past these.
    definitions: Option<Arc<Definitions>>,
}

/// Schemas that are compiled once, for all the documents that refer to them.
///
/// They are added in batches, as they are first needed. A batch may refer to itself and to earlier
/// ones. It never changes, so a check takes no lock.
pub(crate) struct Definitions {
    batches: Box<[OnceLock<Rules>]>,
}

impl Definitions {
    /// The batch that has a rule, and the rule's index there.
    fn locate(&self, id: RuleId) -> Option<(&Rules, usize)> {
        let (batch, index) = definition_id::split(id)?;
        let rules = self.batches.get(batch)?.get()?;
        (index < rules.rules.len()).then_some((rules, index))
    }

    fn rule(&self, id: RuleId) -> Option<&Rule> {
        self.locate(id).map(|(batch, index)| &batch.rules[index])
    }
}

impl Elsewhere for Definitions {
    fn target(&self, reference: &str) -> Option<&Value> {
        let (batch, index) = self.locate(definition_id::of_reference(reference)?)?;
        Some(batch.source(index).1)
    }
}

impl fmt::Debug for Definitions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Definitions").finish_non_exhaustive()
    }
}

impl Rules {
    /// The rule of the schema `true`.
    pub const ANYTHING: RuleId = 0;
    pub const ROOT: RuleId = 1;

    /// The schema that a rule was made from, after the document that holds it.
    pub fn source(&self, id: RuleId) -> (&Value, &Value) {
        if let Some((batch, index)) = self.definitions.as_ref().and_then(|all| all.locate(id)) {
            return batch.source(index);
        }
        let source = &self[id].source;
        let document = source.document(&self.schema);
        let schema = document
            .pointer(&source.pointer)
            .filter(|_| id != Self::ANYTHING);
        (document, schema.unwrap_or(&Value::Bool(true)))
    }

    /// Where the references lead that leave the document.
    pub fn elsewhere(&self) -> Option<&dyn Elsewhere> {
        Some(self.definitions.as_deref()?)
    }

    #[inline(never)]
    fn definition(&self, id: RuleId) -> &Rule {
        let rule = self.definitions.as_ref().and_then(|all| all.rule(id));
        rule.expect("each reference was checked as it was compiled")
    }

    /// The first member of `object` that is a tag of `rule` and has another value, after the rule
    /// that names the right one.
    #[inline]
    pub fn wrong_tag<'a>(
        &self,
        rule: &Rule,
        object: Node<'a>,
        budget: &mut Budget,
    ) -> Result<Option<(RuleId, Node<'a>)>, TooMuchWork> {
        let tags = &rule.members.tags;
        for (key, sent) in object.members().take_while(|_| !tags.is_empty()) {
            budget.spend(1)?;
            if let Some(&(_, tag)) = tags.iter().find(|(name, _)| name == key.name())
                && !self[tag].admits(sent, budget)?
            {
                return Ok(Some((tag, sent)));
            }
        }
        Ok(None)
    }
}

impl Index<RuleId> for Rules {
    type Output = Rule;

    #[inline]
    fn index(&self, id: RuleId) -> &Rule {
        self.rules.get(id).unwrap_or_else(|| self.definition(id))
    }
}

#[derive(Default)]
pub(super) struct Rule {
    source: Source,
    /// It is the schema `false`.
    pub admits_nothing: bool,
    /// It is `true`, or has no keyword.
    pub is_blank: bool,
    /// It describes a value by itself, and not only through other rules.
    pub is_typed: bool,
    /// It applies other rules even to a value that has no parts.
    combines: bool,
    pub types: Option<Types>,
    /// It describes a decimal type, which takes a number or a string of its digits.
    pub is_decimal: bool,
    /// It describes a float, and not just any number.
    pub is_float: bool,
    /// From `const`, then from `enum`, each with its keyword.
    pub choices: Vec<(&'static str, Choices)>,
    /// The other demands on the value itself, each with its keyword.
    pub checks: Vec<(&'static str, Check)>,
    pub members: Members,
    pub items: Items,
    /// Rules for the same value, which hold if the object has the key.
    pub dependents: Vec<(String, RuleId)>,
    pub all_of: Vec<RuleId>,
    pub any_of: Vec<RuleId>,
    pub one_of: Vec<RuleId>,
    pub not: Option<RuleId>,
    /// From `if`, `then` and `else`.
    pub condition: Option<[RuleId; 3]>,
    pub references: Vec<RuleId>,
    /// As JSON text.
    pub default: Option<String>,
    /// Whether the string keywords let `""` stand for a value.
    pub may_be_empty: bool,
    /// Filled in by [`Forms`](super::forms::Forms).
    pub forms: OnceLock<Vec<RuleId>>,
}

impl Rule {
    /// Whether `value` is of the right type and, where there is a list, on it.
    pub fn admits(&self, value: Node<'_>, budget: &mut Budget) -> Result<bool, TooMuchWork> {
        match self.choices.first() {
            Some((_, choices)) => choices.contains(value, budget),
            None => Ok(self.may_be(value.kind())),
        }
    }

    pub fn may_be(&self, kind: Kind) -> bool {
        self.types.is_none_or(|types| types.may_be(kind))
    }

    pub fn declares(&self, wanted: Types) -> bool {
        self.types.is_some_and(|types| types.has(wanted))
    }
}

/// What a rule says about the members of an object.
#[derive(Default)]
pub(super) struct Members {
    pub properties: Table<RuleId>,
    pub spellings: Spellings,
    pub required: Table<()>,
    /// The properties that allow one value, and so tell the variants of a union apart. Each has
    /// the rule that names the value.
    pub tags: Vec<(String, RuleId)>,
    pub patterns: Vec<(Pattern, RuleId)>,
    pub others: Option<RuleId>,
    pub names: Option<RuleId>,
    pub unevaluated: Option<RuleId>,
}

/// What a rule says about the elements of a list.
#[derive(Default)]
pub(super) struct Items {
    pub positions: Vec<RuleId>,
    pub rest: Option<RuleId>,
    /// `rest` came from `additionalItems`.
    rest_is_additional: bool,
    contains: Option<Contains>,
    unevaluated: Option<RuleId>,
}

impl Items {
    pub fn at(&self, position: usize) -> Option<RuleId> {
        self.positions.get(position).copied().or(self.rest)
    }
}

struct Contains {
    rule: RuleId,
    least: Option<u64>,
    most: Option<u64>,
    /// Whether a matching element counts as evaluated.
    evaluates: bool,
}

pub(super) enum Check {
    /// Fails for a number on this side of the limit.
    Bound {
        limit: Number,
        beyond: Ordering,
        is_exclusive: bool,
    },
    MultipleOf(Numeral),
    /// Applies a check for numbers or for strings to the digits of either.
    ByDigits(Box<Check>),
    /// Fails for a string, list or object whose length is on this side of the limit.
    Length {
        of: Kind,
        limit: u64,
        beyond: Ordering,
    },
    /// These keys, if the object has `beside`, or always.
    Required {
        names: Vec<String>,
        beside: Option<String>,
    },
    Pattern(Pattern),
    Format(Format),
    Unique,
}

/// The types that `type` names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Types(u8);

impl Types {
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(1 << 1);
    pub const INTEGER: Self = Self(1 << 2);
    pub const NUMBER: Self = Self(1 << 3);
    pub const STRING: Self = Self(1 << 4);
    pub const ARRAY: Self = Self(1 << 5);
    pub const OBJECT: Self = Self(1 << 6);
    /// Since draft 6, `3.0` is an integer too.
    const WHOLE_FLOAT: Self = Self(1 << 7);

    fn named<'a>(names: impl Iterator<Item = &'a str>, dialect: Dialect) -> Self {
        let bits = names.map(|name| match name {
            "null" => Self::NULL.0,
            "boolean" => Self::BOOLEAN.0,
            "integer" if dialect == Dialect::Draft4 => Self::INTEGER.0,
            "integer" => Self::INTEGER.0 | Self::WHOLE_FLOAT.0,
            "number" => Self::NUMBER.0,
            "string" => Self::STRING.0,
            "array" => Self::ARRAY.0,
            "object" => Self::OBJECT.0,
            _ => 0,
        });
        Self(bits.fold(0, |all, bits| all | bits))
    }

    fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Here any number may be an integer.
    fn may_be(self, kind: Kind) -> bool {
        self.has(match kind {
            Kind::Null => Self::NULL,
            Kind::Boolean => Self::BOOLEAN,
            Kind::Integer | Kind::Float => Self(Self::INTEGER.0 | Self::NUMBER.0),
            Kind::String => Self::STRING,
            Kind::Array => Self::ARRAY,
            Kind::Object => Self::OBJECT,
        })
    }

    fn admit(self, value: Node<'_>) -> bool {
        match value.kind() {
            Kind::Float if !self.has(Self::NUMBER) => {
                // An integer this large reaches us as a float once it has been in a `Value`.
                let is_huge = |float: f64| float.abs() > i64::MAX as f64;
                (self.has(Self::WHOLE_FLOAT) && is_whole(value.text()))
                    || (self.has(Self::INTEGER) && value.text().parse().is_ok_and(is_huge))
            }
            kind => self.may_be(kind),
        }
    }
}

/// Whether the text of a number, such as `3.0`, has no fraction.
pub(super) fn is_whole(number: &str) -> bool {
    number.parse().is_ok_and(|float: f64| float.fract() == 0.0)
}
