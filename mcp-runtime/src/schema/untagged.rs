//! Refuses arguments that serde would take too long to decode.
//!
//! For an untagged enum, serde copies the value and tries each variant on the copy. If the enum is
//! recursive, the copies pile up with each level, and variants that share a field multiply the
//! work. serde cannot be stopped once it runs, so this takes the same steps first, and counts them.

use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::rules::{Budget, Members, Origin, Rule, RuleId, Rules, TooMuchWork, Types, meets};
use super::walk::{self, has_type};
use super::{DynSchemaFn, Keywords, Problem, enforced, normal};
use crate::json::{Kind, Node};

/// serde's steps are slower than the validator's, and a short value can need all of them.
const STEPS_FOR_ANY_VALUE: usize = 1_000_000;
const STEPS_PER_BYTE: usize = 4;
const COPIED_VALUE_BYTES: usize = 32;
/// Keys and values in the copies that exist at one time.
const MAX_COPIED: usize = 2_200_000;
const MAX_NESTING: usize = 512;

/// The schema of a recursive type as it was generated. There `anyOf` is an untagged enum, with its
/// variants in order, and `oneOf` a tagged one.
pub(super) struct Untagged(Rules);

impl Untagged {
    /// `None` if the type has no untagged enum.
    pub fn of(build: &DynSchemaFn) -> Result<Option<Self>, Problem> {
        let mut schema = normal::generate_with(build, SchemaSettings::draft2020_12());
        if !prepare(&mut schema) {
            return Ok(None);
        }
        Ok(Some(Self(Rules::compile(
            Value::from(schema).into(),
            Origin::Derived,
        )?)))
    }

    pub fn check(&self, arguments: Node<'_>) -> Result<(), TooMuchWork> {
        let mut rehearsal = Rehearsal {
            rules: &self.0,
            budget: Budget::new(STEPS_FOR_ANY_VALUE + STEPS_PER_BYTE * arguments.text().len()),
            copied: 0,
            nesting: 0,
        };
        rehearsal.read(Rules::ROOT, arguments, false).map(drop)
    }
}

/// Adds what serde knows and the schema leaves out. Says whether there is an untagged enum.
fn prepare(schema: &mut Keywords) -> bool {
    enforced::add_type_range(schema);
    normal::make_patches_optional(schema);
    let variants = walk::list(schema, "anyOf").iter();
    let is_null = |variant: &&Value| variant.as_object().is_some_and(|it| has_type(it, "null"));
    let mut has_untagged = variants.filter(|variant| !is_null(variant)).count() > 1;
    walk::subschemas_mut(schema, |_, child| {
        has_untagged |= child.as_object_mut().is_some_and(prepare);
    });
    has_untagged
}

/// How serde's attempt ends. Where it is doubtful, the rehearsal goes on as if it had succeeded,
/// and also tries the next variant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Attempt {
    Fails,
    Doubtful,
    Succeeds,
}

struct Rehearsal<'a> {
    rules: &'a Rules,
    budget: Budget,
    copied: usize,
    nesting: usize,
}

impl Rehearsal<'_> {
    /// `is_named` says that the rule is a type of its own, and not a variant written in place.
    fn read(
        &mut self,
        id: RuleId,
        value: Node<'_>,
        is_named: bool,
    ) -> Result<Attempt, TooMuchWork> {
        self.budget.spend(1)?;
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(TooMuchWork);
        }
        let rule = &self.rules[id];
        let mut attempt = self.read_own(rule, value, is_named)?;
        for &part in rule.references.iter().chain(&rule.all_of) {
            if attempt != Attempt::Fails {
                attempt = attempt.min(self.read(part, value, true)?);
            }
        }
        if attempt != Attempt::Fails && !rule.one_of.is_empty() {
            attempt = attempt.min(self.try_each(&rule.one_of, value)?);
        }
        if attempt != Attempt::Fails && !rule.any_of.is_empty() {
            attempt = attempt.min(self.try_on_copy(&rule.any_of, value)?);
        }
        self.nesting -= 1;
        Ok(attempt)
    }

    fn try_on_copy(
        &mut self,
        variants: &[RuleId],
        value: Node<'_>,
    ) -> Result<Attempt, TooMuchWork> {
        let is_option = matches!(variants, [_, last] if self.rules[*last].declares(Types::NULL));
        // A string with escapes is copied too.
        let size = value.size().max(value.text().len() / COPIED_VALUE_BYTES);
        let copy = if is_option { 0 } else { size };
        self.budget.spend(copy)?;
        self.copied += copy;
        if self.copied > MAX_COPIED {
            return Err(TooMuchWork);
        }
        let attempt = self.try_each(variants, value);
        self.copied -= copy;
        attempt
    }

    fn try_each(&mut self, variants: &[RuleId], value: Node<'_>) -> Result<Attempt, TooMuchWork> {
        let mut best = Attempt::Fails;
        for &variant in variants {
            best = best.max(self.read(variant, value, false)?);
            if best == Attempt::Succeeds {
                break;
            }
        }
        Ok(best)
    }

    fn read_own(
        &mut self,
        rule: &Rule,
        value: Node<'_>,
        is_named: bool,
    ) -> Result<Attempt, TooMuchWork> {
        if is_named && value.kind() == Kind::Array && !rule.members.properties.is_empty() {
            // serde reads a struct from a list too. Ids are in the order of declaration.
            let mut fields: Vec<_> = rule.members.properties.iter().map(|(_, id)| *id).collect();
            fields.sort_unstable();
            let attempt = self.read_all(fields.into_iter().zip(value.elements()))?;
            return Ok(attempt.min(Attempt::Doubtful));
        }
        // The tag of a tagged enum is a `const`, and is read first wherever it stands.
        let wrong_tag = self.rules.wrong_tag(rule, value, &mut self.budget)?;
        if rule.admits_nothing
            || !rule.admits(value, &mut self.budget)?
            || wrong_tag.is_some_and(|(tag, _)| self.rules[tag].choices[0].0 == "const")
        {
            return Ok(Attempt::Fails);
        }
        let mut attempt = match value.kind() {
            Kind::Object if rule.is_typed => self.read_object(&rule.members, value)?,
            Kind::Array => {
                let with_rule = |(position, element)| Some((rule.items.at(position)?, element));
                self.read_all(value.elements().enumerate().map_while(with_rule))?
            }
            Kind::Float if rule.declares(Types::INTEGER) => Attempt::Fails,
            _ => Attempt::Succeeds,
        };
        // A constraint may be the Rust type's, or one that serde knows nothing of.
        for (_, check) in &rule.checks {
            if attempt == Attempt::Succeeds && !meets(check, value, &mut self.budget)? {
                attempt = Attempt::Doubtful;
            }
        }
        Ok(attempt)
    }

    fn read_object(&mut self, members: &Members, object: Node<'_>) -> Result<Attempt, TooMuchWork> {
        let others = members
            .patterns
            .first()
            .map(|(_, id)| *id)
            .or(members.others);
        let mut missing = members.required.len();
        let attempt = self.read_all(object.members().map(|(key, member)| {
            missing -= usize::from(members.required.has(key.name()));
            let declared = members.properties.get(key.name()).copied();
            (declared.or(others).unwrap_or(Rules::ANYTHING), member)
        }))?;
        Ok(if missing == 0 {
            attempt
        } else {
            Attempt::Fails
        })
    }

    /// serde gives up at the first part that fails.
    fn read_all<'v>(
        &mut self,
        parts: impl Iterator<Item = (RuleId, Node<'v>)>,
    ) -> Result<Attempt, TooMuchWork> {
        let mut attempt = Attempt::Succeeds;
        for (rule, part) in parts {
            attempt = attempt.min(self.read(rule, part, false)?);
            if attempt == Attempt::Fails {
                break;
            }
        }
        Ok(attempt)
    }
}
