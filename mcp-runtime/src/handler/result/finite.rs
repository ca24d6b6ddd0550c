//! Refuses NaN and infinity, which serde_json writes as `null`, so that they would read as `None`.

use std::fmt::Display;

use serde::ser::{
    Error, Serialize, SerializeMap, SerializeSeq, SerializeStruct, SerializeStructVariant,
    SerializeTuple, SerializeTupleStruct, SerializeTupleVariant, Serializer,
};

/// Wraps a value, a serializer or a part of one, and passes all on but a float that is not finite.
pub(crate) struct Finite<T>(pub T);

impl<T: Serialize + ?Sized> Serialize for Finite<&T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Finite(serializer))
    }
}

fn not_finite<E: Error>() -> E {
    E::custom("it is NaN or infinite, and JSON has no such number")
}

/// Methods whose arguments hold no further value.
macro_rules! plain {
    ($($method:ident($($argument:ident: $ty:ty),*);)+) => {$(
        #[inline]
        fn $method(self, $($argument: $ty),*) -> Result<S::Ok, S::Error> {
            self.0.$method($($argument),*)
        }
    )+};
}

/// Methods that begin a list, a map or a struct.
macro_rules! compound {
    ($($method:ident($($argument:ident: $ty:ty),*) -> $state:ident;)+) => {$(
        type $state = Finite<S::$state>;

        #[inline]
        fn $method(self, $($argument: $ty),*) -> Result<Self::$state, S::Error> {
            self.0.$method($($argument),*).map(Finite)
        }
    )+};
}

/// Methods whose last argument is a value, on a serializer or on a part of one.
macro_rules! nested {
    (by_value: $($method:ident($($argument:ident: $ty:ty),*);)+) => {$(
        #[inline]
        fn $method<T>(self, $($argument: $ty,)* value: &T) -> Result<S::Ok, S::Error>
        where
            T: Serialize + ?Sized,
        {
            self.0.$method($($argument,)* &Finite(value))
        }
    )+};
    ($state:ident: $($method:ident($($argument:ident: $ty:ty),*)),+) => {
        impl<S: $state> $state for Finite<S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(#[inline]
            fn $method<T>(&mut self, $($argument: $ty,)* value: &T) -> Result<(), S::Error>
            where
                T: Serialize + ?Sized,
            {
                self.0.$method($($argument,)* &Finite(value))
            })+

            #[inline]
            fn end(self) -> Result<S::Ok, S::Error> {
                self.0.end()
            }
        }
    };
}

impl<S: Serializer> Serializer for Finite<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    #[inline]
    fn serialize_f32(self, value: f32) -> Result<S::Ok, S::Error> {
        match value.is_finite() {
            true => self.0.serialize_f32(value),
            false => Err(not_finite()),
        }
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Result<S::Ok, S::Error> {
        match value.is_finite() {
            true => self.0.serialize_f64(value),
            false => Err(not_finite()),
        }
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.0.collect_str(value)
    }

    plain! {
        serialize_bool(value: bool);
        serialize_i8(value: i8);
        serialize_i16(value: i16);
        serialize_i32(value: i32);
        serialize_i64(value: i64);
        serialize_i128(value: i128);
        serialize_u8(value: u8);
        serialize_u16(value: u16);
        serialize_u32(value: u32);
        serialize_u64(value: u64);
        serialize_u128(value: u128);
        serialize_char(value: char);
        serialize_str(value: &str);
        serialize_bytes(value: &[u8]);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(name: &'static str);
        serialize_unit_variant(name: &'static str, index: u32, variant: &'static str);
    }

    nested! { by_value:
        serialize_some();
        serialize_newtype_struct(name: &'static str);
        serialize_newtype_variant(name: &'static str, index: u32, variant: &'static str);
    }

    compound! {
        serialize_seq(length: Option<usize>) -> SerializeSeq;
        serialize_tuple(length: usize) -> SerializeTuple;
        serialize_tuple_struct(name: &'static str, length: usize) -> SerializeTupleStruct;
        serialize_tuple_variant(name: &'static str, index: u32, variant: &'static str, length: usize)
            -> SerializeTupleVariant;
        serialize_map(length: Option<usize>) -> SerializeMap;
        serialize_struct(name: &'static str, length: usize) -> SerializeStruct;
        serialize_struct_variant(name: &'static str, index: u32, variant: &'static str, length: usize)
            -> SerializeStructVariant;
    }
}

nested!(SerializeSeq: serialize_element());
nested!(SerializeTuple: serialize_element());
nested!(SerializeTupleStruct: serialize_field());
nested!(SerializeTupleVariant: serialize_field());
nested!(SerializeMap: serialize_key(), serialize_value());
nested!(SerializeStruct: serialize_field(key: &'static str));
nested!(SerializeStructVariant: serialize_field(key: &'static str));
