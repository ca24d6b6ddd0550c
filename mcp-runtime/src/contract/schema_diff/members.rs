//! Compares two branches, and the properties and items inside them.

use std::collections::HashSet;

use serde_json::Value;

use super::{Differences, Walk, unions::Branch};
use crate::schema::flatten::{Alternative, includes};

impl<'a> Walk<'a> {
    /// `union` holds `new` and its siblings.
    pub(super) fn members(
        &mut self,
        old: &Branch<'a>,
        new: &Branch<'a>,
        union: &[Branch<'a>],
    ) -> Differences {
        let mut found = Differences::default();
        let steps = |it: &Branch<'_>| {
            let choices = it.choices.as_ref().map_or(0, Vec::len);
            (it.names.len() + 1) * (it.shape.layer_count() + 1) + choices
        };
        if !self.budget.spend(steps(old) + steps(new)) {
            return found;
        }
        self.keywords()
            .choices(old.choices.as_deref(), new.choices.as_deref(), &mut found);
        let (before, after) = (&old.shape, &new.shape);
        if before.kind != after.kind {
            let breaking = includes(after.kind, before.kind) != self.is_input;
            let message = format!("type was {}, now {}", old.kind(), new.kind());
            found.add("", breaking, message);
        }
        if after.kind == Some("null") {
            return found;
        }
        self.keywords().compare(before, after, &mut found);
        if includes(after.kind, Some("object")) {
            self.properties(old, new, union, &mut found);
            self.other_keys(before, after, &mut found);
        }
        if includes(after.kind, Some("array")) {
            let tuple = before.tuple_length().max(after.tuple_length());
            self.budget.spend(tuple);
            for index in 0..=tuple {
                let step = match index < tuple {
                    true => format!("[{index}]"),
                    false => "[]".to_owned(),
                };
                found.nest(&step, self.schemas(&before.item(index), &after.item(index)));
            }
        }
        found
    }

    fn properties(
        &mut self,
        old: &Branch<'a>,
        new: &Branch<'a>,
        union: &[Branch<'a>],
        found: &mut Differences,
    ) {
        let noun = if self.is_input { "argument" } else { "field" };
        let [old_names, new_names] = [old, new].map(|it| HashSet::<_>::from_iter(&it.names));
        let [was_required, is_required] =
            [old, new].map(|it| HashSet::<_>::from_iter(it.shape.required()));
        for name in &old.names {
            let step = format!(".{name}");
            if !new_names.contains(name) {
                if !self.is_left_to_a_sibling(name, new, union) {
                    found.add(&step, true, format!("{noun} removed"));
                }
                continue;
            }
            match (was_required.contains(name), is_required.contains(name)) {
                (false, true) => {
                    let message = self.partly_required(name, new, union);
                    let message = message.as_deref().unwrap_or("now required");
                    found.add(&step, self.is_input, message);
                }
                (true, false) => found.add(&step, !self.is_input, "no longer required"),
                _ => {}
            }
            let nested = self.schemas(&old.shape.property(name), &new.shape.property(name));
            found.nest(&step, nested);
        }
        let other_keys = schemas_of_other_keys(&old.shape);
        let was_closed = other_keys.iter().any(|schema| **schema == false);
        for name in new.names.iter().filter(|name| !old_names.contains(name)) {
            let step = format!(".{name}");
            if is_required.contains(name) {
                let message = self.partly_required(name, new, union);
                let message = message.unwrap_or_else(|| format!("new required {noun}"));
                match self.is_input {
                    true => found.add(&step, true, message),
                    false => found.add_widening(&step, was_closed, message),
                }
            } else {
                let widens_output = was_closed && !self.is_input;
                found.add_widening(&step, widens_output, format!("new optional {noun}"));
            }
        }
    }

    /// Whether `branch` lets an argument pass that only another branch of its union describes.
    fn is_left_to_a_sibling(
        &mut self,
        name: &str,
        branch: &Branch<'a>,
        union: &[Branch<'a>],
    ) -> bool {
        let declares = |it: &Branch<'_>| !it.shape.property(name).is_empty();
        self.is_input
            && branch.condition().is_none()
            && schemas_of_other_keys(&branch.shape).is_empty()
            && self.budget.spend(union.len())
            && union.iter().any(declares)
    }

    /// What to say of a name that `branch` requires, if another branch of its union does not.
    fn partly_required(
        &mut self,
        name: &str,
        branch: &Branch<'a>,
        union: &[Branch<'a>],
    ) -> Option<String> {
        let mut siblings = union.iter().filter(|it| it.is_related(branch));
        let is_partly = siblings.any(|it| {
            let is_itself = std::ptr::eq(it, branch);
            !is_itself && self.budget.spend(it.names.len() + 1) && !it.shape.requires(name)
        });
        is_partly.then(|| match (branch.condition(), self.is_input) {
            (Some(condition), true) => format!("needed when {condition}"),
            (Some(condition), false) => format!("always there when {condition}"),
            (None, true) => "needed by one alternative of a union, and no other \
                alternative takes all that was valid"
                .to_owned(),
            (None, false) => "always there in one alternative of a union".to_owned(),
        })
    }

    fn other_keys(
        &mut self,
        old: &Alternative<'a>,
        new: &Alternative<'a>,
        found: &mut Differences,
    ) {
        let [was, is] = [old, new].map(schemas_of_other_keys);
        match [&was, &is].map(|others| others.iter().any(|it| *it == false)) {
            [false, true] => found.add("", self.is_input, "other keys are no longer allowed"),
            [true, false] => found.add_widening("", !self.is_input, "other keys are now allowed"),
            [true, true] => {}
            [false, false] => found.nest(".*", self.schemas(&was, &is)),
        }
    }
}

fn schemas_of_other_keys<'a>(shape: &Alternative<'a>) -> Vec<&'a Value> {
    let others = shape.all("additionalProperties");
    others.chain(shape.all("unevaluatedProperties")).collect()
}
