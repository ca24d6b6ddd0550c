//! A quick way to say yes.
//!
//! Most schemas only give types, bounds, patterns and property names. One pass over
//! the text can confirm such a schema, several times as fast as the general validator, and with
//! nothing to compile. A shape never refuses: what it cannot confirm goes to the validator.

#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use super::rules::{Format, Pattern};
use super::{Keywords, normal};
use crate::json::{Scanner, ShortKey};

/// A number this short has at most 15 digits, so an `f64` orders it as its text does.
const MAX_COMPARED_BYTES: usize = 15;
/// In a wider object, comparing every key would cost more than it saves.
const MAX_COMPARED_KEYS: usize = 16;

#[derive(Debug)]
pub(super) enum Shape {
    Any,
    Null,
    Boolean,
    /// `None` is unbounded.
    Number {
        whole: bool,
        range: Option<RangeInclusive<f64>>,
    },
    AnyString,
    String(Box<Text>),
    Array(Box<Shape>, RangeInclusive<u64>),
    Object(Box<Object>),
    /// One of these JSON texts, which are sorted.
    Listed(Vec<String>),
    /// With no alternatives, this admits nothing.
    Either(Vec<Shape>),
}

#[derive(Debug)]
pub(super) struct Text {
    lengths: RangeInclusive<u64>,
    pattern: Option<regex::Regex>,
    format: Option<fn(&str) -> bool>,
}

#[derive(Debug)]
pub(super) struct Object {
    properties: Vec<Property>,
    /// A bit for each of `properties`.
    required: u64,
    others: Shape,
    /// Which property came first the last time. It is only a guess at the next key.
    first: AtomicUsize,
}

#[derive(Debug)]
struct Property {
    name: String,
    key: Option<ShortKey>,
    shape: Shape,
    /// Which property followed it the last time.
    follower: AtomicUsize,
}

impl Shape {
    /// `None` if the schema has a keyword that only the validator knows.
    pub(super) fn of(schema: &Value) -> Option<Self> {
        let keywords = match schema {
            Value::Object(keywords) => keywords,
            Value::Bool(true) => return Some(Self::Any),
            _ => return Some(Self::Either(Vec::new())),
        };
        let mut unread = keywords.clone();
        unread.retain(|keyword, _| !normal::is_annotation(keyword) && keyword != "$schema");
        let constant = unread
            .shift_remove("const")
            .map(|only| Value::Array(vec![only]));
        let listed = constant.or_else(|| unread.shift_remove("enum"));
        let shape = match unread.shift_remove("type") {
            Some(Value::Array(types)) => Self::of_types(&types, &mut unread)?,
            Some(name) => Self::typed(&name, &mut unread)?,
            None => match unread.shift_remove("anyOf") {
                Some(variants) => Self::either(variants.as_array()?, Self::of)?,
                None => Self::Any,
            },
        };
        let shape = match listed {
            None => shape,
            Some(values) => {
                let texts = values.as_array()?.iter().map(Value::to_string);
                let mut texts: Vec<_> = texts.filter(|text| shape.confirms(text)).collect();
                texts.sort_unstable();
                Self::Listed(texts)
            }
        };
        unread.is_empty().then_some(shape)
    }

    fn either(parts: &[Value], shape: impl FnMut(&Value) -> Option<Self>) -> Option<Self> {
        parts
            .iter()
            .map(shape)
            .collect::<Option<_>>()
            .map(Self::Either)
    }

    /// Each type reads its own copy of the keywords, because `integer` and `number` share theirs.
    fn of_types(names: &[Value], unread: &mut Keywords) -> Option<Self> {
        let all = unread.clone();
        Self::either(names, |name| {
            let mut left = all.clone();
            let shape = Self::typed(name, &mut left)?;
            unread.retain(|keyword, _| left.contains_key(keyword));
            Some(shape)
        })
    }

    /// Takes the keywords of one type out of `unread`.
    fn typed(name: &Value, unread: &mut Keywords) -> Option<Self> {
        Some(match name.as_str()? {
            "null" => Self::Null,
            "boolean" => Self::Boolean,
            "integer" | "number" => Self::number(name == "integer", unread)?,
            "string" => Self::string(unread)?,
            "array" => Self::Array(
                Box::new(Self::under(unread, "items")?),
                counts(unread, "minItems", "maxItems")?,
            ),
            "object" => Self::Object(Box::new(Object::of(unread)?)),
            _ => return None,
        })
    }

    fn string(unread: &mut Keywords) -> Option<Self> {
        let lengths = counts(unread, "minLength", "maxLength")?;
        let pattern = match unread.shift_remove("pattern") {
            Some(source) => Some(Pattern::linear(source.as_str()?)?),
            None => None,
        };
        let format = unread.shift_remove("format");
        let format = match format.and_then(|name| Format::latest(name.as_str()?)) {
            Some(Format::Plain(check)) => Some(check),
            Some(Format::Regex) => return None,
            None => None,
        };
        if lengths == ANY_COUNT && pattern.is_none() && format.is_none() {
            return Some(Self::AnyString);
        }
        Some(Self::String(Box::new(Text {
            lengths,
            pattern,
            format,
        })))
    }

    fn number(whole: bool, unread: &mut Keywords) -> Option<Self> {
        // The validator's formats are all for strings.
        unread.retain(|keyword, value| keyword != "format" || !is_number_format(value));
        let mut bound = |keyword, unset| {
            unread
                .shift_remove(keyword)
                .map_or(Some(unset), |it| it.as_f64())
        };
        let range = bound("minimum", f64::MIN)?..=bound("maximum", f64::MAX)?;
        let range = Some(range).filter(|range| *range != (f64::MIN..=f64::MAX));
        Some(Self::Number { whole, range })
    }

    fn under(unread: &mut Keywords, keyword: &str) -> Option<Self> {
        Self::of(&unread.shift_remove(keyword).unwrap_or(true.into()))
    }

    /// How often the same text may be read, because a union tries each of its variants on it.
    pub(super) fn most_passes(&self) -> usize {
        match self {
            Self::Array(item, _) => item.most_passes(),
            Self::Object(object) => {
                let properties = object
                    .properties
                    .iter()
                    .map(|property| property.shape.most_passes());
                properties.fold(object.others.most_passes(), usize::max)
            }
            Self::Either(shapes) => shapes.iter().map(Self::most_passes).sum(),
            _ => 1,
        }
    }

    /// True only if `json` is valid.
    pub(super) fn confirms(&self, json: &str) -> bool {
        Scanner::whole(json, |scanner| self.read(scanner)).is_some()
    }

    /// The commonest values are read here, without a call.
    #[inline(always)]
    fn read(&self, scanner: &mut Scanner<'_>) -> Option<()> {
        match self {
            Self::AnyString => scanner.skip_string(),
            Self::Boolean => scanner.token("true").or_else(|| scanner.token("false")),
            Self::Number {
                whole: false,
                range: None,
            } => scanner.skip_number(),
            Self::Number { whole, range } => {
                let range = range.as_ref();
                let holds = match scanner.count() {
                    Some(count) => range.is_none_or(|range| range.contains(&(count as f64))),
                    None => fits(scanner.number()?, *whole, range),
                };
                holds.then_some(())
            }
            Self::Object(object) => object.read(scanner),
            Self::Array(item, lengths) => item.read_list(scanner, lengths),
            Self::Any => scanner.value().map(drop),
            Self::Null => scanner.token("null"),
            Self::String(text) => text.read(scanner),
            Self::Listed(texts) => read_listed(texts, scanner),
            Self::Either(shapes) => read_either(shapes, scanner),
        }
    }

    /// Reads a list of such values.
    #[inline(never)]
    fn read_list(&self, scanner: &mut Scanner<'_>, lengths: &RangeInclusive<u64>) -> Option<()> {
        let mut length = 0;
        scanner.array(|scanner| {
            length += 1;
            self.read(scanner)
        })?;
        lengths.contains(&length).then_some(())
    }
}

#[inline(never)]
fn read_listed(texts: &[String], scanner: &mut Scanner<'_>) -> Option<()> {
    let sent = scanner.value()?;
    let found = texts.binary_search_by(|text| text.as_str().cmp(sent));
    found.ok().map(drop)
}

#[inline(never)]
fn read_either(shapes: &[Shape], scanner: &mut Scanner<'_>) -> Option<()> {
    let start = *scanner;
    shapes.iter().find_map(|shape| {
        *scanner = start;
        shape.read(scanner)
    })
}

impl Text {
    #[inline(never)]
    fn read(&self, scanner: &mut Scanner<'_>) -> Option<()> {
        let text = scanner.plain_string()?;
        let holds = self.lengths.contains(&(text.chars().count() as u64))
            && (self.pattern.as_ref()).is_none_or(|pattern| pattern.is_match(text))
            && self.format.is_none_or(|check| check(text));
        holds.then_some(())
    }
}

impl Object {
    fn of(unread: &mut Keywords) -> Option<Self> {
        let mut properties = Vec::new();
        if let Some(declared) = unread.shift_remove("properties") {
            for (name, schema) in declared.as_object()? {
                properties.push(Property {
                    name: name.clone(),
                    key: ShortKey::of(name),
                    shape: Shape::of(schema)?,
                    follower: AtomicUsize::new(properties.len() + 1),
                });
            }
        }
        let mut required = 0;
        if let Some(names) = unread.shift_remove("required") {
            for name in names.as_array()? {
                required |= bit(properties.iter().position(|known| *name == known.name)?)?;
            }
        }
        let others = Shape::under(unread, "additionalProperties")?;
        Some(Self {
            properties,
            required,
            others,
            first: AtomicUsize::new(0),
        })
    }

    /// Each value of a repeated key is checked, so it does not matter which one a reader takes.
    #[inline(never)]
    fn read(&self, scanner: &mut Scanner<'_>) -> Option<()> {
        let mut missing = self.required;
        let mut guess = &self.first;
        scanner.object(|scanner| {
            // The objects of a list have their keys in one order, which many clients sort.
            let next = guess.load(Ordering::Relaxed);
            let expected = self.properties.get(next);
            let key = expected.and_then(|property| property.key.as_ref());
            let index = match key.and_then(|key| scanner.short_key(key)) {
                Some(()) => Some(next),
                None => self.read_key(scanner, next)?,
            };
            let mut shape = &self.others;
            if let Some(index) = index {
                missing &= !bit(index).unwrap_or(0);
                if index != next {
                    guess.store(index, Ordering::Relaxed);
                }
                let property = &self.properties[index];
                guess = &property.follower;
                shape = &property.shape;
            }
            shape.read(scanner)
        })?;
        (missing == 0).then_some(())
    }

    /// Gives the index of the key's property, if it is declared.
    #[inline(never)]
    fn read_key(&self, scanner: &mut Scanner<'_>, expected: usize) -> Option<Option<usize>> {
        // Comparing each short key is still quicker than reading one.
        let mut is_next = |key| scanner.short_key(key).is_some();
        let first_few = self.properties.iter().take(MAX_COMPARED_KEYS);
        let mut keys = first_few.map(|property| property.key.as_ref());
        if let Some(index) = keys.position(|key| key.is_some_and(&mut is_next)) {
            return Some(Some(index));
        }
        let key = scanner.plain_string()?;
        scanner.token(":")?;
        let is_key = |property: &Property| property.name == key;
        let is_expected = self.properties.get(expected).is_some_and(is_key);
        Some((is_expected.then_some(expected)).or_else(|| self.properties.iter().position(is_key)))
    }
}

const ANY_COUNT: RangeInclusive<u64> = 0..=u64::MAX;

fn counts(unread: &mut Keywords, min: &str, max: &str) -> Option<RangeInclusive<u64>> {
    let mut bound = |keyword, unset| {
        unread
            .shift_remove(keyword)
            .map_or(Some(unset), |it| it.as_u64())
    };
    Some(bound(min, 0)?..=bound(max, u64::MAX)?)
}

fn bit(index: usize) -> Option<u64> {
    1_u64.checked_shl(index.try_into().ok()?)
}

fn is_number_format(format: &Value) -> bool {
    let name = format
        .as_str()
        .unwrap_or_default()
        .trim_end_matches(|it: char| it.is_ascii_digit());
    matches!(name, "int" | "uint" | "float" | "double")
}

fn fits(number: &str, whole: bool, range: Option<&RangeInclusive<f64>>) -> bool {
    let value = match (whole, range) {
        (false, None) => return true,
        (true, None) => return number.parse::<i128>().is_ok(),
        _ if number.len() > MAX_COMPARED_BYTES => return false,
        (true, Some(_)) => number.parse::<i64>().ok().map(|whole| whole as f64),
        (false, Some(_)) => number.parse().ok(),
    };
    value
        .zip(range)
        .is_some_and(|(value, range)| range.contains(&value))
}
