//! Gives a parameter its role by its type, or says why it can have none.
//!
//! `Written` is always `T` again. Generated code passes it so that an error points at the type.

use std::marker::PhantomData;

use rmcp::handler::server::wrapper::Parameters as RmcpParameters;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{
    Property, Refused,
    argument::{Argument, Flattened, Sendable, TextArgument},
    supplied::{FromConfig, FromServer, Supplied},
};
use crate::{
    __private::{
        Integers, Probe, TextField,
        host::SuppliedBy,
        json_type::{HasJsonType, NotObject},
        mistake, reported,
    },
    config::{Config, Env, Secret},
    handler::result::{Page, Reply},
    handler::tool::State,
    schema::Patch,
};

/// A `Secret`, or a container of one.
pub trait HoldsSecret {}

impl HoldsSecret for Secret {}
impl<T: HoldsSecret> HoldsSecret for Option<T> {}
impl<T: HoldsSecret> HoldsSecret for Vec<T> {}
impl<T: HoldsSecret> HoldsSecret for Patch<T> {}
impl<T: HoldsSecret> HoldsSecret for Reply<T> {}
impl<T: HoldsSecret, K, Extra> HoldsSecret for Page<T, K, Extra> {}

/// What a type can be, as constants: the inherent ones where they apply, and otherwise [`IsNot`]'s.
pub struct Is<T: ?Sized>(PhantomData<T>);

impl<T: Sendable> Is<T> {
    pub const ARGUMENT: bool = true;
}

impl<T: Supplied> Is<T> {
    pub const SUPPLIED: bool = true;
}

impl<T: Integers> Is<T> {
    pub const INTEGERS: bool = true;
}

impl<T> Is<Option<T>> {
    pub const OPTION: bool = true;
}

pub trait IsNot {
    const ARGUMENT: bool = false;
    const SUPPLIED: bool = false;
    const WRITTEN: bool = false;
    const READ: bool = false;
    const DESCRIBED: bool = false;
    const SECRET: bool = false;
    const FILE: bool = false;
    const INTEGERS: bool = false;
    const OPTION: bool = false;
}

impl<T: ?Sized> IsNot for Is<T> {}

impl<T: Sendable> Probe<0, RmcpParameters<T>> {
    pub fn parameter<Written, Host>(
        &self,
        _: Property<RmcpParameters<T>>,
    ) -> Flattened<RmcpParameters<T>> {
        Flattened(PhantomData)
    }
}

impl<T: Sendable> Probe<1, T> {
    pub fn parameter<Written, Host>(&self, property: Property<T>) -> Argument<T> {
        Argument::new(property)
    }

    pub fn argument<Written>(&self, property: Property<T>) -> Argument<T> {
        Argument::new(property)
    }
}

impl<T: Integers> Probe<0, T> {
    pub fn argument_as_text<Written>(&self, property: Property<T>) -> TextArgument<T> {
        TextArgument::new(property)
    }
}

impl<T> Probe<1, T> {
    pub fn argument_as_text<Written: TextField<false>>(&self, _: Property<T>) -> Refused<T> {
        reported()
    }
}

impl<T: Sendable> Probe<0, T> {
    pub fn refuse_argument_outside_uri<At>(&self, _: At)
    where
        T: mistake::InUri<At>,
    {
    }
}

impl<T> Probe<1, T> {
    pub fn refuse_argument_outside_uri(&self, (): ()) {}
}

impl<T: Supplied> Probe<2, T> {
    pub fn parameter<Written: SuppliedBy<Host>, Host>(&self, _: Property<T>) -> FromServer<T> {
        FromServer(PhantomData)
    }

    pub fn argument<Written: mistake::SentByCaller>(&self, _: Property<T>) -> Refused<T> {
        reported()
    }
}

// These two are not `Send`. Nor then is the function's future, and the compiler says why.
impl<T: DeserializeOwned + JsonSchema> Probe<4, T> {
    pub fn parameter<Written, Host>(&self, _: Property<T>) -> Refused<T> {
        reported()
    }
}

impl<T> Probe<3, State<T>> {
    pub fn parameter<Written, Host>(&self, _: Property<State<T>>) -> Refused<State<T>> {
        reported()
    }
}

impl<C> Probe<3, Env<C>> {
    pub fn parameter<Written: std::ops::Deref<Target: Config>, Host>(
        &self,
        _: Property<Env<C>>,
    ) -> Refused<Env<C>> {
        reported()
    }
}

/// The refusals that every way to take an argument shares.
macro_rules! refusals {
    ($(impl<T: $bound:path> $rank:literal => $mistake:path;)+) => {$(
        impl<T: $bound> Probe<$rank, T> {
            pub fn parameter<Written: $mistake, Host>(&self, _: Property<T>) -> Refused<T> {
                reported()
            }

            pub fn argument<Written: $mistake>(&self, _: Property<T>) -> Refused<T> {
                reported()
            }

            pub fn flattened<Written: $mistake>(&self) -> Refused<T> {
                reported()
            }
        }
    )+};
}

refusals! {
    impl<T: HoldsSecret> 5 => mistake::SecretFreeArgument;
    impl<T: Sized> 6 => mistake::ArgumentType;
}

impl<T> Probe<0, Option<T>> {
    pub fn flattened<Written: mistake::FlattenedStruct>(&self) -> Refused<Option<T>> {
        reported()
    }

    pub fn setting<Written: mistake::RequiredSetting<T>>(&self, _: &str) -> Refused<Option<T>> {
        reported()
    }
}

impl<T: HasJsonType<Json: NotObject>> Probe<1, T> {
    pub fn flattened<Written: mistake::FlattenedStruct>(&self) -> Refused<T> {
        reported()
    }
}

impl<T: Sendable> Probe<2, T> {
    pub fn flattened<Written>(&self) -> Flattened<T> {
        Flattened(PhantomData)
    }
}

impl<T: Clone + 'static> Probe<1, T> {
    pub fn setting<Written>(&self, key: &'static str) -> FromConfig<T> {
        FromConfig(key, PhantomData)
    }
}

impl<T> Probe<2, T> {
    pub fn setting<Written: mistake::ClonedSetting>(&self, _: &str) -> Refused<T> {
        reported()
    }
}
