//! `#[arg(as_text)]`: integers that travel as strings, because JavaScript rounds those past 2^53.

use std::{borrow::Cow, fmt, marker::PhantomData, num::NonZero, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, DeserializeOwned, Unexpected, Visitor},
};

/// An integer, or an `Option` or a `Vec` of them at any depth.
pub trait Integers: DeserializeOwned + JsonSchema + Send + 'static {
    /// The same type, with `Digits` in place of each integer.
    type Text: Serialize + DeserializeOwned + JsonSchema;

    fn to_text(&self) -> Self::Text;

    fn from_text(text: Self::Text) -> Self;

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_text().serialize(serializer)
    }

    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::Text::deserialize(deserializer).map(Self::from_text)
    }
}

impl<T: Integers> Integers for Option<T> {
    type Text = Option<T::Text>;

    fn to_text(&self) -> Self::Text {
        self.as_ref().map(T::to_text)
    }

    fn from_text(text: Self::Text) -> Self {
        text.map(T::from_text)
    }
}

impl<T: Integers> Integers for Vec<T> {
    type Text = Vec<T::Text>;

    fn to_text(&self) -> Self::Text {
        self.iter().map(T::to_text).collect()
    }

    fn from_text(text: Self::Text) -> Self {
        text.into_iter().map(T::from_text).collect()
    }
}

pub trait Integer: fmt::Display + FromStr {
    const LEAST: Self;
    const MOST: Self;
    const PATTERN: &str;
}

macro_rules! integers {
    ($pattern:literal => $($ty:ty),+) => {
        $(integers!(@one $pattern, $ty); integers!(@one $pattern, NonZero<$ty>);)+
    };
    (@one $pattern:literal, $ty:ty) => {
        impl Integer for $ty {
            const LEAST: Self = Self::MIN;
            const MOST: Self = Self::MAX;
            const PATTERN: &str = $pattern;
        }

        impl Integers for $ty {
            type Text = Digits<Self>;

            fn to_text(&self) -> Self::Text {
                Digits(*self)
            }

            fn from_text(Digits(number): Self::Text) -> Self {
                number
            }
        }
    };
}

integers!("^[0-9]+$" => u8, u16, u32, u64, u128, usize);
integers!("^-?[0-9]+$" => i8, i16, i32, i64, i128, isize);

/// One integer as a string.
pub struct Digits<N>(N);

impl<N: Integer> Serialize for Digits<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<N: Integer> JsonSchema for Digits<N> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Digits from {} to {}", N::LEAST, N::MOST).into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "pattern": N::PATTERN })
    }
}

/// It reads a number too, so that the same struct can hold an API's reply. A caller's number never
/// gets here, since the schema refuses what may have been rounded.
impl<'de, N: Integer> Deserialize<'de> for Digits<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DigitsVisitor(PhantomData))
    }
}

struct DigitsVisitor<N>(PhantomData<N>);

impl<N: Integer> Visitor<'_> for DigitsVisitor<N> {
    type Value = Digits<N>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "a string that holds a whole number from {} to {}",
            N::LEAST,
            N::MOST
        )
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Digits<N>, E> {
        (text.parse().map(Digits)).map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Digits<N>, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Digits<N>, E> {
        self.visit_str(&number.to_string())
    }
}

#[diagnostic::on_unimplemented(
    message = "`as_text` is for integers, and `{Self}` is not one",
    label = "this is not an integer, or an `Option` or `Vec` of integers",
    note = "remove `as_text`, or put it on the integer field inside your own type"
)]
pub trait TextField<const IS_FIT: bool> {
    const HOLDS: bool = true;
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> TextField<true> for T {}

#[diagnostic::on_unimplemented(
    message = "with `as_text`, a field is optional only if it is written as `Option<..>`",
    label = "this alias hides the `Option`",
    note = "write the `Option` out, or add `default` beside `as_text`"
)]
pub trait OmittableTextField<const IS_FIT: bool> {
    const HOLDS: bool = true;
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> OmittableTextField<true> for T {}
