//! Constraints on a Rust type that reads a number from a string.
//!
//! In JSON Schema `minimum` says nothing about `"-5"`, and `pattern` nothing about `1.234`. To a
//! type such as a decimal, each of those is a value like any other, so its constraints must hold.

use std::cmp::Ordering;

use super::{Budget, Check, Number, TooMuchWork, number};
use crate::json::{Kind, Node};
use crate::schema::numeral::Numeral;

/// The check, made to hold for strings. For a decimal type it then holds for numbers too.
pub(super) fn widen(check: Check, is_decimal: bool) -> Check {
    match check {
        Check::Bound { .. } | Check::MultipleOf(_) => Check::ByDigits(check.into()),
        Check::Pattern(_)
        | Check::Length {
            of: Kind::String, ..
        } if is_decimal => Check::ByDigits(check.into()),
        other => other,
    }
}

/// A string that is no number meets no demand on numbers.
pub(super) fn meets(
    check: &Check,
    value: Node<'_>,
    budget: &mut Budget,
) -> Result<bool, TooMuchWork> {
    budget.read(value.text())?;
    let text = || value.as_str().unwrap_or(value.text().into());
    Ok(match check {
        &Check::Bound {
            limit,
            beyond,
            is_exclusive,
        } => {
            let both = number::as_sent(value).zip(digits_of(limit));
            both.is_some_and(|(sent, limit)| match sent.compare(&limit) {
                Ordering::Equal => !is_exclusive,
                side => side != beyond,
            })
        }
        Check::MultipleOf(divisor) => {
            number::as_sent(value).is_some_and(|sent| sent.is_multiple_of(divisor))
        }
        Check::Pattern(pattern) => pattern.is_match(&text(), budget)?,
        &Check::Length { limit, beyond, .. } => {
            (text().chars().count() as u64).cmp(&limit) != beyond
        }
        _ => true,
    })
}

/// The shortest digits of a float are those that its author wrote.
fn digits_of(limit: Number) -> Option<Numeral> {
    Numeral::parse(&match limit {
        Number::Integer(whole) => whole.to_string(),
        Number::Float(float) => format!("{float:e}"),
    })
}
