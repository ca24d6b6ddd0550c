//! One spelling for arguments that mean the same.
//!
//! Cursors and request state are bound to this text, so a change to it makes the old ones invalid.

use std::collections::HashMap;

use serde_json::Number;

use super::depth::MAX_CHECKED_DEPTH;
use super::forms::{Forms, Matching};
use super::repair::as_whole;
use super::rules::{Budget, RuleId, Rules};
use crate::json::{Document, Kind, Node, push_key, push_separator, push_string};

/// How far defaults inside defaults are followed. In a recursive type they can go on for ever.
const NESTED_DEFAULTS: usize = 8;

/// Sorts keys, writes whole numbers as integers, and drops members that equal their default.
pub(super) fn canonical(value: Node<'_>, rules: &Rules) -> String {
    let mut speller = Speller {
        rules,
        budget: Budget::for_text(value.text()),
        defaults: HashMap::new(),
    };
    let (mut text, declared) = (String::new(), Forms::of(rules, [Rules::ROOT]));
    speller.write(&mut text, value, &declared, NESTED_DEFAULTS);
    text
}

struct Speller<'a> {
    rules: &'a Rules,
    budget: Budget,
    /// The canonical text of a property's default, by how many more defaults may be followed.
    defaults: HashMap<(RuleId, usize), String>,
}

impl<'a> Speller<'a> {
    fn write(&mut self, out: &mut String, value: Node<'_>, declared: &Forms<'a>, nested: usize) {
        match value.kind() {
            Kind::Integer if value.text().parse::<i64>().is_ok() => out.push_str(value.text()),
            Kind::Integer | Kind::Float => {
                match (as_whole(value), value.text().parse::<Number>()) {
                    (Some(whole), _) => out.push_str(&whole.to_string()),
                    (None, Ok(number)) => out.push_str(&number.to_string()),
                    (None, Err(_)) => out.push_str(value.text()),
                }
            }
            Kind::Null | Kind::Boolean => out.push_str(value.text()),
            Kind::String => push_string(out, &value.as_str().unwrap_or_default()),
            Kind::Array => {
                let (positions, mut of_element) = (declared.positions(), declared.element(0));
                out.push('[');
                for (position, element) in value.elements().enumerate() {
                    if (1..=positions).contains(&position) {
                        of_element = declared.element(position);
                    }
                    push_separator(out);
                    self.write(out, element, &of_element, nested);
                }
                out.push(']');
            }
            Kind::Object => self.write_object(out, value, declared, nested),
        }
    }

    fn write_object(
        &mut self,
        out: &mut String,
        object: Node<'_>,
        declared: &Forms<'a>,
        nested: usize,
    ) {
        // Once the budget is spent, defaults stay in. Equal texts still give equal outcomes.
        let declared = declared.for_object(object, Matching::Exact, &mut self.budget);
        let declared = declared.unwrap_or_else(|_| Forms::of(self.rules, None));
        out.push('{');
        for (key, member) in object.sorted_members() {
            let (before, of_member) = (out.len(), declared.member(key.name()));
            push_key(out, key.name());
            let start = out.len();
            self.write(out, member, &of_member, nested);
            let has_default = |id: &RuleId| nested > 0 && self.rules[*id].default.is_some();
            if let Some(property) = declared.declarations(key.name()).find(has_default)
                && self.default(property, &of_member, nested - 1) == &out[start..]
            {
                out.truncate(before);
            }
        }
        out.push('}');
    }

    fn default(&mut self, property: RuleId, declared: &Forms<'a>, nested: usize) -> &str {
        if !self.defaults.contains_key(&(property, nested)) {
            let (json, mut text) = (self.rules[property].default.as_deref(), String::new());
            if let Ok(default) = Document::parse(json.unwrap_or_default(), MAX_CHECKED_DEPTH) {
                self.write(&mut text, default.root(), declared, nested);
            }
            self.defaults.insert((property, nested), text);
        }
        &self.defaults[&(property, nested)]
    }
}
