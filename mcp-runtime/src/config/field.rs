//! What `#[derive(Config)]` knows about a field. It learns it all from the type's [`Setting`]
//! implementation and nothing from its spelling, so aliases and imports work.

use std::{
    any::{Any, TypeId},
    fmt::Display,
    marker::PhantomData,
    str::FromStr,
};

use super::{ConfigKey, Secret, parse};

/// A type that a configuration field may have.
///
/// `Shape` is always inferred. It keeps the implementations apart, since the compiler must assume
/// that `Option` and `Vec` could implement `FromStr` one day.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read from an environment variable",
    label = "no way to parse this type from text",
    note = "use `String`, a number, `bool`, `PathBuf`, `Secret`, or an `Option` or `Vec` of one",
    note = "for a type of your own, implement `FromStr` with an error that implements `Display`"
)]
pub trait Setting<Shape>: Sized + 'static {
    /// How to read and inspect a field of this type.
    const FIELD: Field<Self>;
}

/// How to read and inspect a field of type `T`.
#[derive(Debug)]
pub struct Field<T> {
    /// Whether the type holds a [`Secret`].
    pub secret: bool,
    parsed_as: Option<TypeId>,
    pub(super) unset: Option<fn() -> T>,
    pub(super) parse: fn(&str) -> Result<T, String>,
    value: fn(&T) -> Option<&dyn Any>,
    secrets: VisitSecrets<T>,
}

type VisitSecrets<T> = fn(&T, &mut dyn FnMut(&Secret));

/// What a field holds when its key is unset.
#[derive(Debug)]
pub enum Fallback<T> {
    /// No default was written.
    None,
    /// A literal, parsed as if the operator had typed it.
    Text(&'static str),
    /// Any other expression.
    Computed(fn() -> T),
}

impl<T> Field<T> {
    /// Describes the key that this field is read from.
    pub const fn key(
        &self,
        name: &'static str,
        description: &'static str,
        fallback: &Fallback<T>,
    ) -> ConfigKey {
        ConfigKey {
            name,
            description,
            secret: self.secret,
            required: self.unset.is_none() && matches!(fallback, Fallback::None),
            default: match fallback {
                Fallback::Text(text) => Some(text),
                Fallback::None | Fallback::Computed(_) => None,
            },
            parsed_as: self.parsed_as,
        }
    }

    /// The field's value without its `Option`.
    pub fn value<'a>(&self, field: &'a T) -> Option<&'a dyn Any> {
        (self.value)(field)
    }

    /// Visits the secrets that the field holds.
    pub fn secrets<'k>(&self, field: &T, key: &'k str, found: &mut dyn FnMut(&'k str, &Secret)) {
        (self.secrets)(field, &mut |secret| found(key, secret));
    }
}

/// The shape of a type that implements `FromStr`.
#[derive(Debug)]
pub enum Parsed {}

/// The shape of [`Secret`].
#[derive(Debug)]
pub enum Hidden {}

/// The shape of an `Option` or a `Vec` of another shape.
#[derive(Debug)]
pub struct Holding<Shape>(PhantomData<Shape>);

#[diagnostic::do_not_recommend]
impl<T: FromStr<Err: Display> + 'static> Setting<Parsed> for T {
    const FIELD: Field<T> = Field {
        secret: false,
        parsed_as: Some(TypeId::of::<T>()),
        unset: None,
        parse: parse::value,
        value: |value| Some(value),
        secrets: |_, _| {},
    };
}

#[diagnostic::do_not_recommend]
impl Setting<Hidden> for Secret {
    const FIELD: Field<Self> = Field {
        secret: true,
        parsed_as: None,
        unset: None,
        parse: |text| Ok(Self::new(text)),
        value: |secret| Some(secret),
        secrets: |secret, found| found(secret),
    };
}

#[diagnostic::do_not_recommend]
impl<T: Setting<Shape>, Shape> Setting<Holding<Shape>> for Option<T> {
    const FIELD: Field<Self> = Field {
        secret: T::FIELD.secret,
        parsed_as: T::FIELD.parsed_as,
        unset: Some(|| None),
        parse: |text| (T::FIELD.parse)(text).map(Some),
        value: |option| option.as_ref().and_then(T::FIELD.value),
        secrets: |option, found| {
            if let Some(value) = option {
                (T::FIELD.secrets)(value, found);
            }
        },
    };
}

#[diagnostic::do_not_recommend]
impl<T: Setting<Shape>, Shape> Setting<Holding<Shape>> for Vec<T> {
    const FIELD: Field<Self> = Field {
        secret: T::FIELD.secret,
        parsed_as: None,
        unset: None,
        parse: |text| {
            parse::items(text)?
                .iter()
                .zip(1..)
                .map(|(item, place)| {
                    (T::FIELD.parse)(item).map_err(|why| format!("item {place}: {why}"))
                })
                .collect()
        },
        value: |list| Some(list),
        secrets: |list, found| {
            for item in list {
                (T::FIELD.secrets)(item, found);
            }
        },
    };
}
