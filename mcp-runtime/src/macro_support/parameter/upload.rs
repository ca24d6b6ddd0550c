//! Parameters that hold files, and the mistakes that can be made with them.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde::de::{IgnoredAny, MapAccess};

use super::{Call, Parameter, Property, Refused, Role};
use crate::{
    __private::{Probe, mistake, reported},
    extensions::files,
    handler::{
        file::{Download, Upload},
        result::{ToolError, ToolResult},
        tool::{FileUse, Invocation},
    },
    schema::Problem,
};

/// Each may be a request to another server, or a visit to a page.
const MAX_FILES: usize = 20;

/// A type that a tool can take files as.
pub trait Uploads: Sized + 'static {
    const IS_REQUIRED: bool;

    fn schema() -> Schema;

    fn of(files: Vec<Upload>) -> Option<Self>;
}

impl Uploads for Upload {
    const IS_REQUIRED: bool = true;

    fn schema() -> Schema {
        json_schema!({"type": "string", "minLength": 1})
    }

    fn of(mut files: Vec<Upload>) -> Option<Self> {
        files.pop()
    }
}

impl Uploads for Vec<Upload> {
    const IS_REQUIRED: bool = true;

    fn schema() -> Schema {
        json_schema!({"type": "array", "items": (Upload::schema()), "maxItems": MAX_FILES})
    }

    fn of(files: Vec<Upload>) -> Option<Self> {
        Some(files)
    }
}

impl<T: Uploads> Uploads for Option<T> {
    const IS_REQUIRED: bool = false;

    fn schema() -> Schema {
        json_schema!({"anyOf": [(T::schema()), {"type": "null"}]})
    }

    fn of(files: Vec<Upload>) -> Option<Self> {
        match files.is_empty() {
            true => Some(None),
            false => T::of(files).map(Some),
        }
    }
}

/// The files are received around the handler, so decoding notes only whether any were named.
pub struct UploadArgument<T>(Property<T>);

impl<T: Uploads> Parameter for UploadArgument<T> {
    type Decoded = bool;
    type Value = T;

    fn role(&self) -> Role {
        Role::Argument {
            name: self.0.name,
            is_required: T::IS_REQUIRED && self.0.default.is_none(),
        }
    }

    fn schema(&self, _: &mut SchemaGenerator) -> Option<Schema> {
        Some(self.0.added_to(T::schema()))
    }

    fn note_files(&self, file_use: &mut Option<FileUse>) {
        files::note_upload(file_use, self.0.name);
    }

    fn read<'de, A: MapAccess<'de>>(&self, map: &mut A) -> Result<Option<bool>, A::Error> {
        map.next_value().map(|IgnoredAny| Some(true))
    }

    fn unread(&self, _: &Call) -> Result<bool, Problem> {
        Ok(false)
    }

    fn supply(&self, is_given: bool, _: &Invocation) -> ToolResult<T> {
        match self.0.default {
            Some((make, _)) if !is_given => Ok(make()),
            _ => T::of(files::take_received(self.0.name))
                .ok_or_else(|| ToolError::invalid_argument(self.0.name, "is required")),
        }
    }
}

/// An `Upload` or a `Download`, or a container of one.
pub trait HoldsFile {}

impl HoldsFile for Upload {}
impl HoldsFile for Download {}
impl<T: HoldsFile> HoldsFile for Option<T> {}
impl<T: HoldsFile> HoldsFile for Vec<T> {}

impl<T: Uploads> Probe<0, T> {
    pub fn parameter<Written, Host>(&self, property: Property<T>) -> UploadArgument<T> {
        UploadArgument(property)
    }

    pub fn argument<Written>(&self, property: Property<T>) -> UploadArgument<T> {
        UploadArgument(property)
    }
}

impl<T: HoldsFile> Probe<3, T> {
    pub fn parameter<Written: mistake::FileArgument, Host>(&self, _: Property<T>) -> Refused<T> {
        reported()
    }

    pub fn argument<Written: mistake::FileArgument>(&self, _: Property<T>) -> Refused<T> {
        reported()
    }
}
