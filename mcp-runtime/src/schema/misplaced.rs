//! Finds the constraints that say nothing about the type that they are on.
//!
//! The compiler finds most. It cannot see the JSON form of every type of another crate.

use serde_json::Value;

use super::walk::{self, has_type, text};
use super::{Keywords, Problem, foreign, member_path, normal};

struct Constraint {
    keywords: [&'static str; 2],
    applies_to: fn(&Keywords) -> bool,
    complaint: &'static str,
}

const CONSTRAINTS: [Constraint; 4] = [
    Constraint {
        keywords: ["minimum", "maximum"],
        applies_to: may_be_number,
        complaint: "`min` and `max` apply to numbers",
    },
    Constraint {
        keywords: ["minLength", "maxLength"],
        applies_to: |variant| has_type(variant, "string"),
        complaint: "`min_length` and `max_length` apply to text",
    },
    Constraint {
        keywords: ["pattern", "pattern"],
        applies_to: |variant| has_type(variant, "string"),
        complaint: "`pattern` applies to text",
    },
    Constraint {
        keywords: ["minItems", "maxItems"],
        applies_to: |variant| has_type(variant, "array"),
        complaint: "`min_items` and `max_items` apply to lists",
    },
];

/// A plain string may spell a number, and is then held to the bounds.
fn may_be_number(variant: &Keywords) -> bool {
    let is_plain = !variant.contains_key("enum")
        && text(variant, "format").is_none_or(|format| format == foreign::DECIMAL);
    has_type(variant, "integer")
        || has_type(variant, "number")
        || (has_type(variant, "string") && is_plain)
}

/// `schema` is in the normal form, and stands at `path`.
pub(super) fn find(schema: &Keywords, path: &str, found: &mut Vec<Problem>) {
    let variants = normal::variants(schema);
    for constraint in &CONSTRAINTS {
        let has_it = |variant: &&Keywords| {
            let mut keywords = constraint.keywords.iter();
            keywords.any(|keyword| variant.contains_key(*keyword))
        };
        let suits =
            |variant: &&Keywords| !variant.contains_key("type") || (constraint.applies_to)(variant);
        if variants.iter().any(has_it) && !variants.iter().any(suits) {
            let message = format!(
                "{}, which this type is not sent as: remove the constraint, and check the value in the function",
                constraint.complaint
            );
            found.push(Problem::new(path, message));
        }
    }
    for variant in variants {
        walk::subschemas(variant, |keyword, name, child| {
            let property = name.filter(|_| keyword == "properties");
            let path = property.map_or_else(|| path.to_owned(), |name| member_path(path, name));
            if let Value::Object(child) = child {
                find(child, &path, found);
            }
        });
    }
}
