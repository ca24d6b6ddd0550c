//! Equality of JSON values, for `enum`, `const` and `uniqueItems`.

use std::{collections::HashSet, fmt::Write};

use serde_json::Value;

use super::{Budget, Spellings, Table, TooMuchWork};
use crate::json::{Document, Kind, Node, push_key, push_separator, push_string};

/// Below this a whole float is written out, so that it equals the same integer.
const LARGEST_SPELLED_OUT: f64 = 1e21;

/// The values that `enum` or `const` allows.
pub(in crate::schema) struct Choices {
    strings: Table<()>,
    pub spellings: Spellings,
    /// The identities of the values that are no strings.
    others: Table<()>,
    /// The size of the largest of those.
    largest: usize,
}

impl Choices {
    pub(super) fn new<'a>(
        values: &'a [Value],
        aliases: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let strings = || values.iter().filter_map(Value::as_str);
        let (mut others, mut largest) = (Vec::new(), 0);
        for value in values.iter().filter(|value| !value.is_string()) {
            if let Ok(document) = Document::parse(&value.to_string(), usize::MAX) {
                let mut identity = String::new();
                push_identity(&mut identity, document.root());
                others.push((identity, ()));
                largest = largest.max(document.root().size());
            }
        }
        Self {
            strings: strings().map(|text| (text.to_owned(), ())).collect(),
            spellings: Spellings::of(strings(), aliases),
            others: others.into_iter().collect(),
            largest,
        }
    }

    pub fn len(&self) -> usize {
        self.strings.len() + self.others.len()
    }

    pub fn has_string(&self, text: &str) -> bool {
        self.strings.has(text)
    }

    pub fn contains(&self, value: Node<'_>, budget: &mut Budget) -> Result<bool, TooMuchWork> {
        if value.kind() != Kind::String && value.size() > self.largest {
            return Ok(false);
        }
        budget.read(value.text())?;
        Ok(match value.kind() {
            Kind::String => value.as_str().is_some_and(|text| self.strings.has(&text)),
            Kind::Null | Kind::Boolean | Kind::Integer => self.others.has(value.text()),
            Kind::Float | Kind::Array | Kind::Object => {
                budget.spend(STEPS_PER_IDENTITY * value.size())?;
                let mut identity = String::new();
                push_identity(&mut identity, value);
                self.others.has(&identity)
            }
        })
    }
}

const STEPS_PER_IDENTITY: usize = 4;

/// Whether no two elements of `list` are equal.
pub(super) fn are_unique(list: Node<'_>, budget: &mut Budget) -> Result<bool, TooMuchWork> {
    if list.elements().nth(1).is_none() {
        return Ok(true);
    }
    budget.read(list.text())?;
    budget.spend(STEPS_PER_IDENTITY * list.size())?;
    let (mut identities, mut seen) = (String::new(), HashSet::new());
    for element in list.elements() {
        // An identity has no line break.
        identities.push('\n');
        push_identity(&mut identities, element);
    }
    Ok(identities.lines().all(|identity| seen.insert(identity)))
}

/// Appends a text that is the same exactly for equal values.
fn push_identity(out: &mut String, value: Node<'_>) {
    match value.kind() {
        Kind::Null | Kind::Boolean | Kind::Integer => out.push_str(value.text()),
        Kind::Float => {
            let float: f64 = value.text().parse().unwrap_or_default();
            let _ = if float.fract() == 0.0 && float.abs() < LARGEST_SPELLED_OUT {
                write!(out, "{}", float as i128)
            } else {
                write!(out, "{float:e}")
            };
        }
        Kind::String => push_string(out, &value.as_str().unwrap_or_default()),
        Kind::Array => {
            out.push('[');
            for element in value.elements() {
                push_separator(out);
                push_identity(out, element);
            }
            out.push(']');
        }
        Kind::Object => {
            out.push('{');
            for (key, member) in value.sorted_members() {
                push_key(out, key.name());
                push_identity(out, member);
            }
            out.push('}');
        }
    }
}
