//! Constraints, as the schema keywords that publish and enforce them.

use schemars::Schema;
use serde_json::{Value, json};

use crate::{handler::result::LARGEST_SAFE_INTEGER, schema::mark_decimal};

#[derive(Default)]
pub struct Keywords(Vec<(&'static str, Value)>);

impl Keywords {
    pub fn new() -> Self {
        Self::default()
    }

    #[must_use]
    pub fn with(mut self, keyword: &'static str, value: impl Into<Value>) -> Self {
        self.0.push((keyword, value.into()));
        self
    }

    pub fn apply(&self, schema: &mut Schema) {
        // The format of a decimal checks all that its own pattern does.
        let is_decimal = mark_decimal(schema.ensure_object());
        for (keyword, value) in &self.0 {
            if *keyword == "pattern" && !is_decimal {
                set_pattern_aside(schema);
            }
            narrow(schema, keyword, value.clone());
            if *keyword == "x-mcp-header" && is_wide_integer(schema) {
                // A JavaScript client could not copy a larger one into the header unchanged.
                narrow(
                    schema,
                    "minimum",
                    (-LARGEST_SAFE_INTEGER.cast_signed()).into(),
                );
                narrow(schema, "maximum", LARGEST_SAFE_INTEGER.into());
            }
        }
    }
}

/// Sets a keyword, unless it is a bound and the type's own is tighter.
fn narrow(schema: &mut Schema, keyword: &str, value: Value) {
    let is_looser = match (schema.get(keyword).and_then(Value::as_f64), value.as_f64()) {
        (Some(own), Some(given)) if keyword.starts_with("min") => given < own,
        (Some(own), Some(given)) if keyword.starts_with("max") => given > own,
        _ => false,
    };
    if !is_looser {
        schema.insert(keyword.to_owned(), value);
    }
}

/// A schema has room for one pattern, and the type's own must hold beside the author's.
fn set_pattern_aside(schema: &mut Schema) {
    let keywords = schema.ensure_object();
    if let Some(own) = keywords.shift_remove("pattern")
        && let Value::Array(parts) = keywords.entry("allOf").or_insert(json!([]))
    {
        parts.push(json!({"pattern": own}));
    }
}

fn is_wide_integer(schema: &Schema) -> bool {
    let format = schema.get("format").and_then(Value::as_str);
    format
        .is_some_and(|format| matches!(format.trim_start_matches('u'), "int" | "int64" | "int128"))
}

#[diagnostic::on_unimplemented(
    message = "`min` and `max` take a number, not `{Self}`",
    label = "this is not a number",
    note = "use a literal, or a constant of an integer or float type"
)]
pub trait Bound {
    fn into_json(self) -> Value;
}

macro_rules! bounds {
    ($($ty:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl Bound for $ty {
            fn into_json(self) -> Value {
                self.into()
            }
        }
    )+};
}

bounds!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f64);

#[diagnostic::do_not_recommend]
impl Bound for f32 {
    fn into_json(self) -> Value {
        // Through text, because widening would turn 0.1 into 0.10000000149.
        self.to_string().parse::<f64>().ok().into()
    }
}

/// A constant given as `min` or `max`.
pub fn bound(value: impl Bound) -> Value {
    value.into_json()
}

/// A constant given as a length or a number of items.
pub fn count(value: usize) -> Value {
    value.into()
}
