//! Whether a constraint suits a type.
//!
//! A type is refused if we know its JSON form, or if its traits show what it is. Any other is
//! judged by its schema, at start-up.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, LinkedList, VecDeque},
    fmt::Display,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    num::NonZero,
    ops::Sub,
    path::PathBuf,
    rc::Rc,
    sync::Arc,
    time::{Duration, SystemTime},
};

use super::{Probe, mistake, probe};
use crate::{handler::file::Upload, schema::Patch};

/// A type whose form in JSON is known. `#[mcp_type]` implements it.
pub trait HasJsonType {
    type Json;
}

pub enum JsonInteger {}
pub enum JsonFloat {}
pub enum JsonBool {}
pub enum JsonText {}
/// An enum of plain variants.
pub enum JsonChoice {}
pub enum JsonList {}
pub enum JsonObject {}

macro_rules! json_type {
    ($json:ty => $([$($generics:tt)*] $ty:ty),+) => {$(
        impl<$($generics)*> HasJsonType for $ty {
            type Json = $json;
        }
    )+};
}

macro_rules! integers {
    ($($ty:ty),+) => {
        json_type!(JsonInteger => $([] $ty, [] NonZero<$ty>),+);
    };
}

integers!(
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
);
json_type!(JsonFloat => [] f32, [] f64);
json_type!(JsonBool => [] bool);
json_type!(JsonText => [] String, [] str, [] char, [] PathBuf, [] Cow<'_, str>);
json_type!(JsonText => [] uuid::Uuid, [] IpAddr, [] Ipv4Addr, [] Ipv6Addr, [] SocketAddr);
json_type!(JsonObject => [] Duration, [] SystemTime, [] Upload);
json_type!(JsonList => [T] Vec<T>, [T] [T], [T, const N: usize] [T; N], [T] VecDeque<T>);
json_type!(JsonList => [T] LinkedList<T>, [T] BTreeSet<T>, [T, S] HashSet<T, S>);
json_type!(JsonList => [A, B] (A, B), [A, B, C] (A, B, C), [A, B, C, D] (A, B, C, D));
json_type!(JsonObject => [K, V] BTreeMap<K, V>, [K, V, S] HashMap<K, V, S>, [K, V] serde_json::Map<K, V>);
json_type!(T::Json => [T: HasJsonType] Option<T>, [T: HasJsonType] Patch<T>);
json_type!(T::Json => [T: HasJsonType + ?Sized] Box<T>, [T: HasJsonType + ?Sized] Arc<T>, [T: HasJsonType + ?Sized] Rc<T>);

/// Defines a set of JSON types.
macro_rules! json_type_set {
    ($set:ident: $($json:ty),+) => {
        pub trait $set {}
        $(impl $set for $json {})+
    };
}

json_type_set!(Numeric: JsonInteger, JsonFloat);
json_type_set!(NotNumber: JsonBool, JsonText, JsonChoice, JsonList, JsonObject);
json_type_set!(NotText: JsonInteger, JsonFloat, JsonBool, JsonChoice, JsonList, JsonObject);
json_type_set!(NotList: JsonInteger, JsonFloat, JsonBool, JsonText, JsonChoice, JsonObject);
json_type_set!(NotObject: JsonInteger, JsonFloat, JsonBool, JsonText, JsonChoice, JsonList);
json_type_set!(NotHeader: JsonFloat, JsonList, JsonObject);
json_type_set!(Compound: JsonList, JsonObject);

/// Defines a check of a type. The first of its cases that fits makes `$mistake` or passes.
macro_rules! check {
    ($check:ident, $mistake:ident: $($rank:literal $verdict:ident [$($bounds:tt)*]),+) => {$(
        check!(@$verdict $check, $mistake, $rank, $($bounds)*);
    )+};
    (@refuse $check:ident, $mistake:ident, $rank:literal, $($bounds:tt)*) => {
        impl<T: $($bounds)*> Probe<$rank, T> {
            pub fn $check<At>(&self, _: At)
            where
                T: mistake::$mistake<At>,
            {
            }
        }
    };
    (@pass $check:ident, $mistake:ident, $rank:literal, $($bounds:tt)*) => {
        impl<T: $($bounds)*> Probe<$rank, T> {
            pub fn $check(&self, (): ()) {}
        }
    };
}

// The difference of two numbers is another, while that of two dates or times is a duration.
check!(number, NumberConstraint:
    0 refuse [HasJsonType<Json: NotNumber>],
    1 pass [Sub<Output = T>],
    2 refuse [Sub + Ord + Display],
    3 refuse [AsRef<str>],
    4 pass []
);
check!(list, ListConstraint:
    0 refuse [HasJsonType<Json: NotList>],
    1 refuse [Sub + Display],
    2 refuse [AsRef<str>],
    3 pass []
);
check!(text, TextConstraint: 0 refuse [HasJsonType<Json: NotText>], 1 pass []);
check!(header, HeaderValue: 0 refuse [HasJsonType<Json: NotHeader>], 1 pass []);
check!(uri_variable, UriVariable: 0 refuse [HasJsonType<Json: Compound>], 1 pass []);
check!(refuse_unsaid_clamp, StatedClamp: 0 refuse [HasJsonType<Json: Numeric>], 1 pass []);

impl<T> Probe<0, Option<T>> {
    /// The type that a constraint is about.
    pub fn constrained(&self) -> Probe<0, T> {
        probe()
    }
}

impl<T> Probe<0, Patch<T>> {
    pub fn constrained(&self) -> Probe<0, T> {
        probe()
    }
}

impl<T> Probe<1, T> {
    pub fn constrained(&self) -> Probe<0, T> {
        probe()
    }
}
