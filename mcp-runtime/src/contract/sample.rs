//! Makes up a value that fits a schema.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value, json};

use crate::schema::flatten::{Alternative, alternatives};

/// Optional parts are left out from here down, which also ends a recursive type.
const FULL_DEPTH: usize = 5;
const MAX_DEPTH: usize = 32;
/// Bounds the values and characters made for one sample.
const BUDGET: usize = 100_000;

/// Values that probably fit, the fullest first. The caller's validator has the last word.
pub(crate) fn candidates(schema: &Value) -> impl Iterator<Item = Value> {
    let attempts = [FULL_DEPTH, 0]
        .into_iter()
        .flat_map(|depth| (0..4).map(move |n| (depth, n)));
    attempts.filter_map(move |(full_depth, variant)| {
        let mut sampler = Sampler {
            root: schema,
            full_depth,
            budget: BUDGET,
        };
        sampler.value(&[schema], 0, variant)
    })
}

struct Sampler<'a> {
    root: &'a Value,
    full_depth: usize,
    budget: usize,
}

impl<'a> Sampler<'a> {
    fn spend(&mut self, amount: usize) -> Option<usize> {
        self.budget = self.budget.checked_sub(amount)?;
        Some(amount)
    }

    /// Different `variant`s give different values, where the schema leaves a choice.
    fn value(&mut self, schemas: &[&'a Value], depth: usize, variant: usize) -> Option<Value> {
        self.spend(1).filter(|_| depth < MAX_DEPTH)?;
        let mut shapes = alternatives(self.root, schemas);
        let turn = variant.checked_rem(shapes.len())?;
        shapes.rotate_left(turn);
        let wants_null = depth >= self.full_depth;
        shapes.sort_by_key(|shape| (shape.kind == Some("null")) != wants_null);
        shapes
            .iter()
            .find_map(|shape| self.shaped(shape, depth, variant))
    }

    fn shaped(&mut self, shape: &Alternative<'a>, depth: usize, variant: usize) -> Option<Value> {
        if let Some(choices) = shape.choices() {
            return Some(choices[variant.checked_rem(choices.len())?].clone());
        }
        let example = shape.get("examples").and_then(|all| all.get(0));
        if let (0, Some(given)) = (variant, example.or(shape.get("default"))) {
            return Some(given.clone());
        }
        match shape.kind {
            Some("null") => Some(Value::Null),
            Some("boolean") => Some(variant.is_multiple_of(2).into()),
            Some("integer" | "number") => Some(number(shape, variant)),
            Some("string") => self.string(shape, variant).map(Value::from),
            Some("array") => self.array(shape, depth, variant),
            _ => self.object(shape, depth, variant),
        }
    }

    fn object(&mut self, shape: &Alternative<'a>, depth: usize, variant: usize) -> Option<Value> {
        let mut object = Map::new();
        for name in shape.property_names() {
            let schemas = shape.property(name);
            // A made-up cursor would send a client after the next page for ever.
            if name == "nextCursor" {
                if shape.requires(name) {
                    let shapes = alternatives(self.root, &schemas);
                    let nullable = shapes
                        .iter()
                        .any(|it| matches!(it.kind, None | Some("null")));
                    object.insert(name.into(), if nullable { Value::Null } else { json!("") });
                }
            } else if shape.requires(name) {
                object.insert(name.into(), self.value(&schemas, depth + 1, variant)?);
            } else if depth < self.full_depth
                && let Some(value) = self.value(&schemas, depth + 1, variant)
            {
                object.insert(name.into(), value);
            }
        }
        let others: Vec<_> = shape.all("additionalProperties").collect();
        for index in object.len()..size(shape, "Properties", 0) {
            object.insert(
                format!("key{index}"),
                self.value(&others, depth + 1, variant)?,
            );
        }
        Some(object.into())
    }

    fn array(&mut self, shape: &Alternative<'a>, depth: usize, variant: usize) -> Option<Value> {
        let wished = shape.tuple_length().max((depth < self.full_depth).into());
        (0..size(shape, "Items", wished))
            .map(|index| self.value(&shape.item(index), depth + 1, variant + index))
            .collect()
    }

    fn string(&mut self, shape: &Alternative<'_>, variant: usize) -> Option<String> {
        let by_format = match shape.get("format").and_then(Value::as_str) {
            Some("date-time") => "2025-01-01T00:00:00Z",
            Some("date") => "2025-01-01",
            Some("time") => "00:00:00Z",
            Some("duration") => "P1D",
            Some("email" | "idn-email") => "user@example.com",
            Some("hostname" | "idn-hostname") => "example.com",
            Some("uri" | "uri-reference" | "iri" | "url") => "https://example.com/",
            Some("uuid") => "00000000-0000-4000-8000-000000000000",
            Some("ipv4") => "192.0.2.1",
            Some("ipv6") => "2001:db8::1",
            _ => "",
        };
        if !by_format.is_empty() {
            return Some(by_format.to_owned());
        }
        if let Some(pattern) = shape.get("pattern").and_then(Value::as_str) {
            let pattern = regex_syntax::parse(pattern).ok()?;
            let repeats = size(shape, "Length", 1);
            let mut text = String::new();
            self.matching(&pattern, repeats, variant, &mut text)?;
            return Some(text);
        }
        let word = if variant == 0 {
            "example".to_owned()
        } else {
            format!("{variant}example")
        };
        let length = self.spend(size(shape, "Length", word.len()))?;
        Some(word.chars().cycle().take(length).collect())
    }

    fn matching(
        &mut self,
        pattern: &Hir,
        repeats: usize,
        variant: usize,
        text: &mut String,
    ) -> Option<()> {
        self.spend(1)?;
        match pattern.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => text.push_str(str::from_utf8(&literal.0).ok()?),
            HirKind::Class(Class::Unicode(class)) => {
                let members = || class.iter().flat_map(|range| range.start()..=range.end());
                let plain = members().take(128).filter(char::is_ascii_alphanumeric);
                let plain: Vec<_> = plain.collect();
                let chosen = variant.checked_rem(plain.len()).map(|index| plain[index]);
                text.push(chosen.or(members().next())?);
            }
            HirKind::Class(Class::Bytes(class)) => text.push(class.iter().next()?.start().into()),
            HirKind::Capture(group) => self.matching(&group.sub, repeats, variant, text)?,
            HirKind::Alternation(options) => {
                self.matching(&options[variant % options.len()], repeats, variant, text)?;
            }
            HirKind::Concat(parts) => {
                for part in parts {
                    self.matching(part, repeats, variant, text)?;
                }
            }
            HirKind::Repetition(repeated) => {
                let most = repeated.max.map_or(usize::MAX, |max| max as usize);
                for _ in 0..repeats.max(repeated.min as usize).min(most) {
                    self.matching(&repeated.sub, repeats, variant, text)?;
                }
            }
        }
        Some(())
    }
}

/// `wished`, moved inside the `min..` and `max..` keywords that end in `suffix`.
fn size(shape: &Alternative<'_>, suffix: &str, wished: usize) -> usize {
    let bound = |end: &str| shape.bound(&format!("{end}{suffix}")).map(|it| it as usize);
    wished
        .max(bound("min").unwrap_or(0))
        .min(bound("max").unwrap_or(usize::MAX))
}

fn number(shape: &Alternative<'_>, variant: usize) -> Value {
    let step = shape
        .get("multipleOf")
        .and_then(Value::as_f64)
        .unwrap_or(1.0);
    let limit = |closed: &str, open: &str, inward: fn(f64) -> f64, past: f64| {
        let closed = shape.bound(closed).map(|it| inward(it / step));
        let open = shape.bound(open).map(|it| -inward(-it / step) + past);
        closed.into_iter().chain(open)
    };
    let low = limit("minimum", "exclusiveMinimum", f64::ceil, 1.0).fold(f64::MIN, f64::max);
    let high = limit("maximum", "exclusiveMaximum", f64::floor, -1.0).fold(f64::MAX, f64::min);
    let number = if low <= high {
        (low.max(1.0) + variant as f64).min(high) * step
    } else {
        // No whole step lies in the range, as in 0 < x < 1.
        let edges = ["minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"];
        let edges: Vec<_> = edges.iter().filter_map(|edge| shape.bound(edge)).collect();
        edges.iter().sum::<f64>() / edges.len() as f64
    };
    if number.fract() == 0.0 {
        json!(number as i64)
    } else {
        json!(number)
    }
}
