//! The fields of an event or a span, collected so that each can be masked on its own.

use std::borrow::Cow;
use std::error::Error;
use std::fmt::{Debug, Display, Write};
use std::ops::Range;

use tracing::field::{self, Visit};

use crate::mask::Masker;

pub(super) const MAX_VALUE_BYTES: usize = 16 * 1024;
/// A chain of causes can be a cycle.
const MAX_CAUSES: usize = 32;

/// All values are in one text, so that one search can show that none holds a secret.
pub(super) struct Fields {
    values: String,
    entries: Vec<Entry>,
}

struct Entry {
    name: &'static str,
    value: Range<usize>,
    is_literal: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub(super) name: &'static str,
    pub(super) value: &'a str,
    /// The value is a number or a boolean, which JSON does not quote.
    pub(super) is_literal: bool,
}

impl Fields {
    pub(super) fn new() -> Self {
        Self {
            values: String::with_capacity(128),
            entries: Vec::with_capacity(8),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Field<'_>> {
        self.entries.iter().map(|entry| Field {
            name: entry.name,
            value: &self.values[entry.value.clone()],
            is_literal: entry.is_literal,
        })
    }

    /// Adds `field`, in place of an earlier one of its name.
    pub(super) fn set(&mut self, field: Field<'_>) {
        let start = self.values.len();
        self.values.push_str(field.value);
        self.end_value(field.name, start, field.is_literal);
    }

    /// Masks, and only then shortens, so that no half of a secret is left.
    pub(super) fn masked(self, masker: &Masker) -> Self {
        if self.values.len() <= MAX_VALUE_BYTES && masker.leaves_every_part(&self.values) {
            return self;
        }
        let mut masked = Self::new();
        for field in self.iter() {
            let mut value = masker.mask(field.value);
            let is_literal = field.is_literal && matches!(value, Cow::Borrowed(_));
            if value.len() > MAX_VALUE_BYTES {
                let kept = &value[..value.floor_char_boundary(MAX_VALUE_BYTES)];
                value = format!("{kept}...").into();
            }
            masked.set(Field {
                name: field.name,
                value: &value,
                is_literal,
            });
        }
        masked
    }

    fn end_value(&mut self, name: &'static str, start: usize, is_literal: bool) {
        if let Some(earlier) = self.entries.iter().position(|entry| entry.name == name) {
            self.entries.remove(earlier);
        }
        self.entries.push(Entry {
            name,
            value: start..self.values.len(),
            is_literal,
        });
    }

    fn record_text(&mut self, field: &field::Field, value: &str, is_literal: bool) {
        self.set(Field {
            name: field.name(),
            value,
            is_literal,
        });
    }

    fn record_display(&mut self, field: &field::Field, value: impl Display, is_literal: bool) {
        let start = self.values.len();
        // A value that fails to format keeps what it wrote.
        let _ = write!(self.values, "{value}");
        self.end_value(field.name(), start, is_literal);
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &field::Field, value: &dyn Debug) {
        self.record_display(field, std::fmt::from_fn(|out| value.fmt(out)), false);
    }

    fn record_str(&mut self, field: &field::Field, value: &str) {
        self.record_text(field, value, false);
    }

    /// As text, because a secret in the default hexadecimal form would not be recognised.
    fn record_bytes(&mut self, field: &field::Field, value: &[u8]) {
        self.record_display(field, value.escape_ascii(), false);
    }

    fn record_error(&mut self, field: &field::Field, value: &(dyn Error + 'static)) {
        let chain = std::iter::successors(Some(value), |&error| error.source());
        let messages: Vec<_> = chain.take(MAX_CAUSES).map(ToString::to_string).collect();
        self.record_text(field, &messages.join(": "), false);
    }

    fn record_bool(&mut self, field: &field::Field, value: bool) {
        self.record_display(field, value, true);
    }

    fn record_i64(&mut self, field: &field::Field, value: i64) {
        self.record_text(field, itoa::Buffer::new().format(value), true);
    }

    fn record_u64(&mut self, field: &field::Field, value: u64) {
        self.record_text(field, itoa::Buffer::new().format(value), true);
    }

    fn record_f64(&mut self, field: &field::Field, value: f64) {
        self.record_display(field, value, value.is_finite());
    }
}
