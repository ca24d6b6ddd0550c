//! Refuses NaN and infinity, which serde_json writes as `null`, so that they would read as `None`.

use std::fmt::Display;

use serde::ser::{
    Error, Serialize, SerializeMap, SerializeSeq, SerializeStruct, SerializeStructVariant,
    SerializeTuple, SerializeTupleStruct, SerializeTupleVariant, Serializer,
};

/// Serializes as its value does, but for a float that is not finite.
pub(crate) struct Finite<'a, T: ?Sized>(pub &'a T);

impl<T: Serialize + ?Sized> Serialize for Finite<'_, T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Checked::<S, false>(serializer))
    }
}

/// As [`Finite`], for a formatter that escapes strings itself.
///
/// serde_json escapes a string byte by byte, and only bytes reach its formatter untouched. So this
/// gives each string as bytes, and real bytes as the list of numbers that they would become.
pub(super) struct StringsAsBytes<'a, T: ?Sized>(pub &'a T);

impl<T: Serialize + ?Sized> Serialize for StringsAsBytes<'_, T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Checked::<S, true>(serializer))
    }
}

/// Wraps a value, a serializer or a part of one.
struct Checked<T, const AS_BYTES: bool>(T);

impl<T: Serialize + ?Sized, const AS_BYTES: bool> Serialize for Checked<&T, AS_BYTES> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Checked::<S, AS_BYTES>(serializer))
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
        type $state = Checked<S::$state, AS_BYTES>;

        #[inline]
        fn $method(self, $($argument: $ty),*) -> Result<Self::$state, S::Error> {
            self.0.$method($($argument),*).map(Checked)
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
            self.0.$method($($argument,)* &Checked::<_, AS_BYTES>(value))
        }
    )+};
    ($state:ident: $($method:ident($($argument:ident: $ty:ty),*)),+) => {
        impl<S: $state, const AS_BYTES: bool> $state for Checked<S, AS_BYTES> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(#[inline]
            fn $method<T>(&mut self, $($argument: $ty,)* value: &T) -> Result<(), S::Error>
            where
                T: Serialize + ?Sized,
            {
                self.0.$method($($argument,)* &Checked::<_, AS_BYTES>(value))
            })+

            #[inline]
            fn end(self) -> Result<S::Ok, S::Error> {
                self.0.end()
            }
        }
    };
}

impl<S: Serializer, const AS_BYTES: bool> Serializer for Checked<S, AS_BYTES> {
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

    #[inline]
    fn serialize_str(self, value: &str) -> Result<S::Ok, S::Error> {
        match AS_BYTES {
            true => self.0.serialize_bytes(value.as_bytes()),
            false => self.0.serialize_str(value),
        }
    }

    fn serialize_bytes(self, value: &[u8]) -> Result<S::Ok, S::Error> {
        self.0.collect_seq(value)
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
nested!(SerializeStructVariant: serialize_field(key: &'static str));

impl<S: SerializeMap, const AS_BYTES: bool> SerializeMap for Checked<S, AS_BYTES> {
    type Ok = S::Ok;
    type Error = S::Error;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), S::Error> {
        self.0.serialize_key(&Finite(key))
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), S::Error> {
        self.0.serialize_value(&Checked::<_, AS_BYTES>(value))
    }

    #[inline]
    fn end(self) -> Result<S::Ok, S::Error> {
        self.0.end()
    }
}

impl<S: SerializeStruct, const AS_BYTES: bool> SerializeStruct for Checked<S, AS_BYTES> {
    type Ok = S::Ok;
    type Error = S::Error;

    #[inline]
    fn serialize_field<T>(&mut self, key: &'static str, value: &T) -> Result<(), S::Error>
    where
        T: Serialize + ?Sized,
    {
        // serde_json's raw values and exact numbers are strings under keys that start like this.
        match key.starts_with('$') {
            true => self.0.serialize_field(key, &Finite(value)),
            false => (self.0).serialize_field(key, &Checked::<_, AS_BYTES>(value)),
        }
    }

    #[inline]
    fn end(self) -> Result<S::Ok, S::Error> {
        self.0.end()
    }
}
