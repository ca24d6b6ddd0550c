//! Compares numbers: an integer by its digits, and any other as the `f64` that a handler gets.

use std::cmp::Ordering;

use crate::json::{Kind, Node};
use crate::schema::numeral::Numeral;

#[derive(Clone, Copy)]
pub(in crate::schema) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub(super) fn of(value: Node<'_>) -> Option<Self> {
        let float = || value.text().parse().ok().map(Self::Float);
        match value.kind() {
            Kind::Integer => value.text().parse().ok().map(Self::Integer).or_else(float),
            Kind::Float => float(),
            _ => None,
        }
    }

    pub(super) fn from_json(number: &serde_json::Number) -> Option<Self> {
        let integer = number.as_i128().map(Self::Integer);
        integer.or_else(|| number.as_f64().map(Self::Float))
    }

    pub(super) fn compare(self, other: Self) -> Ordering {
        let floats = |left: f64, right: f64| left.partial_cmp(&right).unwrap_or(Ordering::Equal);
        match (self, other) {
            (Self::Integer(left), Self::Integer(right)) => left.cmp(&right),
            (Self::Float(left), Self::Float(right)) => floats(left, right),
            // If the integer rounds to the float, the float is whole.
            (Self::Integer(left), Self::Float(right)) => {
                floats(left as f64, right).then(left.cmp(&(right as i128)))
            }
            (Self::Float(_), Self::Integer(_)) => other.compare(self).reverse(),
        }
    }
}

/// The digits of a JSON number, which for a fraction are those of the `f64` that a handler gets.
pub(super) fn as_decoded(number: Node<'_>) -> Option<Numeral> {
    match number.kind() {
        Kind::Float => Numeral::parse(&format!("{:e}", number.text().parse::<f64>().ok()?)),
        _ => Numeral::parse(number.text()),
    }
}

/// The digits of a number or a string, exactly as they were sent.
pub(in crate::schema) fn as_sent(value: Node<'_>) -> Option<Numeral> {
    Numeral::parse(&value.as_str().unwrap_or(value.text().into()))
}
