//! Where each parameter of a handler gets its value.

mod argument;
mod choice;
mod keep_null;
mod paging;
mod supplied;
mod upload;

use std::marker::PhantomData;

use schemars::{Schema, SchemaGenerator};
use serde::de::{Error as _, IgnoredAny, MapAccess};

pub use self::{
    argument::Property,
    choice::{HoldsSecret, Is, IsNot},
    keep_null::KeepNull,
    supplied::Supplied,
    upload::HoldsFile,
};
use super::reported;
use crate::{
    handler::result::ToolResult,
    handler::tool::{FileUse, Invocation},
    schema::Problem,
};

/// The part that a parameter plays in a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Argument {
        name: &'static str,
        is_required: bool,
    },
    /// It takes every argument that no other parameter names.
    Flattened,
    Cursor(&'static str),
    State,
    Context,
    Config,
    /// The runtime gives it, and no caller sees it.
    Hidden,
}

impl Role {
    pub(super) fn name(self) -> Option<&'static str> {
        match self {
            Self::Argument { name, .. } | Self::Cursor(name) => Some(name),
            _ => None,
        }
    }
}

/// A call whose arguments are being decoded.
pub struct Call<'a> {
    pub(super) arguments: &'a str,
    pub(super) invocation: &'a Invocation,
    /// The arguments that a flattened struct must leave to other parameters.
    pub(super) named: &'a [&'static str],
}

/// One parameter. Its value comes in two steps: decoding, which has no effects and may be tried
/// again, and supplying, once the call runs and the state exists.
pub trait Parameter: Send + Sync + 'static {
    type Decoded: Send + 'static;
    type Value;

    fn role(&self) -> Role;

    /// Its part of the input schema.
    fn schema(&self, _: &mut SchemaGenerator) -> Option<Schema> {
        None
    }

    fn note_files(&self, _: &mut Option<FileUse>) {}

    /// Reads the value of the argument that has its name.
    fn read<'de, A: MapAccess<'de>>(&self, map: &mut A) -> Result<Option<Self::Decoded>, A::Error> {
        map.next_value().map(|IgnoredAny| None)
    }

    /// Decodes it when [`read`](Self::read) has not.
    fn unread(&self, call: &Call) -> Result<Self::Decoded, Problem>;

    fn supply(&self, decoded: Self::Decoded, invocation: &Invocation) -> ToolResult<Self::Value>;
}

/// A parameter whose type has been reported as unfit.
pub struct Refused<T>(PhantomData<fn() -> T>);

impl<T: 'static> Parameter for Refused<T> {
    type Decoded = ();
    type Value = T;

    fn role(&self) -> Role {
        reported()
    }

    fn unread(&self, _: &Call) -> Result<(), Problem> {
        reported()
    }

    fn supply(&self, (): (), _: &Invocation) -> ToolResult<T> {
        reported()
    }
}

/// All the parameters of a handler, as `(first, (second, ()))`.
pub trait Parameters: Send + Sync + 'static {
    /// What has been read so far.
    type Slots: Default;
    type Decoded: Send + 'static;
    type Values;

    fn roles(&self, found: &mut Vec<Role>);

    fn schemas(&self, generator: &mut SchemaGenerator, found: &mut Vec<(Role, Schema)>);

    fn note_files(&self, _: &mut Option<FileUse>) {}

    fn read<'de, A: MapAccess<'de>>(
        &self,
        name: &str,
        map: &mut A,
        slots: &mut Self::Slots,
    ) -> Result<(), A::Error>;

    fn complete(&self, slots: Self::Slots, call: &Call) -> Result<Self::Decoded, Problem>;

    fn supply(&self, decoded: Self::Decoded, invocation: &Invocation) -> ToolResult<Self::Values>;
}

impl Parameters for () {
    type Slots = ();
    type Decoded = ();
    type Values = ();

    fn roles(&self, _: &mut Vec<Role>) {}

    fn schemas(&self, _: &mut SchemaGenerator, _: &mut Vec<(Role, Schema)>) {}

    // Unknown names are the schema's to refuse.
    fn read<'de, A: MapAccess<'de>>(
        &self,
        _: &str,
        map: &mut A,
        (): &mut (),
    ) -> Result<(), A::Error> {
        map.next_value().map(|IgnoredAny| ())
    }

    fn complete(&self, (): (), _: &Call) -> Result<(), Problem> {
        Ok(())
    }

    fn supply(&self, (): (), _: &Invocation) -> ToolResult<()> {
        Ok(())
    }
}

impl<First: Parameter, Rest: Parameters> Parameters for (First, Rest) {
    type Slots = (Option<First::Decoded>, Rest::Slots);
    type Decoded = (First::Decoded, Rest::Decoded);
    type Values = (First::Value, Rest::Values);

    fn roles(&self, found: &mut Vec<Role>) {
        found.push(self.0.role());
        self.1.roles(found);
    }

    fn schemas(&self, generator: &mut SchemaGenerator, found: &mut Vec<(Role, Schema)>) {
        found.extend(
            self.0
                .schema(generator)
                .map(|schema| (self.0.role(), schema)),
        );
        self.1.schemas(generator, found);
    }

    fn note_files(&self, file_use: &mut Option<FileUse>) {
        self.0.note_files(file_use);
        self.1.note_files(file_use);
    }

    fn read<'de, A: MapAccess<'de>>(
        &self,
        name: &str,
        map: &mut A,
        (slot, rest): &mut Self::Slots,
    ) -> Result<(), A::Error> {
        match self.0.role().name() {
            // Only one of the two values was validated. Repair keeps that one.
            Some(own) if own == name && slot.is_some() => Err(A::Error::duplicate_field(own)),
            Some(own) if own == name => self.0.read(map).map(|decoded| *slot = decoded),
            _ => self.1.read(name, map, rest),
        }
    }

    fn complete(&self, (slot, rest): Self::Slots, call: &Call) -> Result<Self::Decoded, Problem> {
        let first = slot.map_or_else(|| self.0.unread(call), Ok)?;
        Ok((first, self.1.complete(rest, call)?))
    }

    fn supply(
        &self,
        (first, rest): Self::Decoded,
        invocation: &Invocation,
    ) -> ToolResult<Self::Values> {
        Ok((
            self.0.supply(first, invocation)?,
            self.1.supply(rest, invocation)?,
        ))
    }
}
