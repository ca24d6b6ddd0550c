//! Parameters that the caller sends.

use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{
    Serialize,
    de::{DeserializeOwned, MapAccess},
};
use serde_json::Value;

use super::{Call, Parameter, Role};
use crate::{
    __private::{Integers, Keywords, Probe, decode, mistake, reported},
    handler::result::ToolResult,
    handler::tool::Invocation,
    schema::Problem,
};

/// A type that a caller can send.
pub trait Sendable: DeserializeOwned + JsonSchema + Send + 'static {}

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Sendable for T {}

/// Writes a default into the schema, if its type can be serialized.
type Publisher<T> = fn(T) -> Option<Value>;

/// What the author wrote about an argument.
pub struct Property<T> {
    pub(super) name: &'static str,
    pub(super) description: Option<&'static str>,
    keywords: Keywords,
    pub(super) default: Option<DefaultValue<T>>,
}

type DefaultValue<T> = (fn() -> T, Publisher<T>);

impl<T> Property<T> {
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            description: None,
            keywords: Keywords::new(),
            default: None,
        }
    }

    #[must_use]
    pub fn description(self, text: &'static str) -> Self {
        Self {
            description: Some(text),
            ..self
        }
    }

    #[must_use]
    pub fn keywords(self, keywords: Keywords) -> Self {
        Self { keywords, ..self }
    }

    #[must_use]
    pub fn default(self, make: fn() -> T, publish: Publisher<T>) -> Self {
        Self {
            default: Some((make, publish)),
            ..self
        }
    }

    pub(super) fn added_to(&self, mut schema: Schema) -> Schema {
        if let Some(text) = self.description {
            schema.insert("description".to_owned(), text.into());
        }
        self.keywords.apply(&mut schema);
        if let Some(default) = self.default.and_then(|(make, publish)| publish(make())) {
            schema.insert("default".to_owned(), default);
        }
        schema
    }
}

pub struct Argument<T> {
    pub(super) property: Property<T>,
    is_required: bool,
}

impl<T: Sendable> Argument<T> {
    pub(super) fn new(property: Property<T>) -> Self {
        let is_required = property.default.is_none() && decode::absent::<T>().is_none();
        Self {
            property,
            is_required,
        }
    }
}

impl<T: Sendable> Parameter for Argument<T> {
    type Decoded = T;
    type Value = T;

    fn role(&self) -> Role {
        Role::Argument {
            name: self.property.name,
            is_required: self.is_required,
        }
    }

    fn schema(&self, generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(self.property.added_to(generator.subschema_for::<T>()))
    }

    fn read<'de, A: MapAccess<'de>>(&self, map: &mut A) -> Result<Option<T>, A::Error> {
        map.next_value().map(Some)
    }

    fn unread(&self, _: &Call) -> Result<T, Problem> {
        let value = self
            .property
            .default
            .map(|(make, _)| make())
            .or_else(decode::absent);
        value.ok_or_else(|| Problem::new(self.property.name, "is required"))
    }

    fn supply(&self, decoded: T, _: &Invocation) -> ToolResult<T> {
        Ok(decoded)
    }
}

/// `#[arg(as_text)]`.
pub struct TextArgument<T>(Argument<T>);

impl<T: Integers> TextArgument<T> {
    pub(super) fn new(mut property: Property<T>) -> Self {
        if let Some((_, publish)) = &mut property.default {
            *publish = |value| {
                serde_json::to_value(value.to_text())
                    .ok()
                    .filter(|text| !text.is_null())
            };
        }
        Self(Argument::new(property))
    }
}

impl<T: Integers> Parameter for TextArgument<T> {
    type Decoded = T;
    type Value = T;

    fn role(&self) -> Role {
        self.0.role()
    }

    fn schema(&self, generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(
            self.0
                .property
                .added_to(generator.subschema_for::<T::Text>()),
        )
    }

    fn read<'de, A: MapAccess<'de>>(&self, map: &mut A) -> Result<Option<T>, A::Error> {
        map.next_value().map(T::from_text).map(Some)
    }

    fn unread(&self, call: &Call) -> Result<T, Problem> {
        self.0.unread(call)
    }

    fn supply(&self, decoded: T, _: &Invocation) -> ToolResult<T> {
        Ok(decoded)
    }
}

/// `#[arg(flatten)]`.
pub struct Flattened<T>(pub(super) PhantomData<fn() -> T>);

impl<T: Sendable> Parameter for Flattened<T> {
    type Decoded = T;
    type Value = T;

    fn role(&self) -> Role {
        Role::Flattened
    }

    fn schema(&self, generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(T::json_schema(generator))
    }

    fn unread(&self, call: &Call) -> Result<T, Problem> {
        decode::others(call.arguments, call.named)
    }

    fn supply(&self, decoded: T, _: &Invocation) -> ToolResult<T> {
        Ok(decoded)
    }
}

impl<T: Serialize> Probe<0, T> {
    pub fn publisher(&self) -> Publisher<T> {
        |value| {
            // Through text, because a `Value` would widen the `f32` 0.1 to 0.10000000149.
            let value: Value = serde_json::to_string(&value).ok()?.parse().ok()?;
            (!value.is_null()).then_some(value)
        }
    }
}

impl<T> Probe<1, T> {
    pub fn publisher(&self) -> Publisher<T> {
        |_| None
    }
}

impl<T> Probe<0, Option<T>> {
    pub fn default_value(&self, make: fn() -> T) -> Option<T> {
        Some(make())
    }
}

impl<T> Probe<1, T> {
    pub fn default_value(&self, make: fn() -> T) -> T {
        make()
    }
}

impl<T: From<&'static str>> Probe<0, Option<T>> {
    pub fn default_text(&self, text: &'static str) -> Option<T> {
        Some(text.into())
    }
}

impl<T: From<&'static str>> Probe<1, T> {
    pub fn default_text(&self, text: &'static str) -> T {
        text.into()
    }
}

impl<T> Probe<2, T> {
    pub fn default_text<At>(&self, _: At) -> T
    where
        T: mistake::TextDefault<At>,
    {
        reported()
    }
}
