//! Turns what a handler returns into an [`Output`], by its type and `Result` first.
//!
//! `Written` is the whole return type. Generated code passes it so that an error points there.

use std::{borrow::Cow, convert::Infallible};

use rmcp::model::{CallToolResult, ContentBlock, ReadResourceResult};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Probe, mistake, parameter::HoldsSecret, probe, reported};
use crate::{
    extensions::files,
    handler::file::{Download, Upload},
    handler::result::{Message, Output, Page, Reply, TextPage, ToolError, ToolResult},
    handler::tool::FileUse,
    schema::SchemaFn,
};

/// A return type `R`, taken apart into success and failure.
pub struct Returned<R, T, E>(fn(R) -> Result<T, E>);

impl<T, E> Probe<0, Result<T, E>> {
    pub fn returned(&self) -> Returned<Result<T, E>, T, E> {
        Returned(|result| result)
    }
}

impl<T> Probe<1, T> {
    pub fn returned(&self) -> Returned<T, T, Infallible> {
        Returned(Ok)
    }
}

impl<R, T, E> Returned<R, T, E> {
    pub fn ok(&self) -> Probe<0, T> {
        probe()
    }

    pub fn err(&self) -> Probe<0, E> {
        probe()
    }

    /// For the rules that concern both the result and the cursor.
    pub fn with<Cursor>(&self) -> Probe<0, (T, Cursor)> {
        probe()
    }

    pub fn returns(&self, success: Success<T>, failure: fn(E) -> ToolError) -> Returns<R, T, E> {
        Returns {
            split: self.0,
            success,
            failure,
        }
    }
}

/// How to send a `T`.
pub struct Success<T> {
    pub(super) convert: fn(T) -> ToolResult<Output>,
    pub(super) shape: ResultShape,
}

/// What a tool's definition needs to know of its result.
#[derive(Clone, Copy)]
pub(super) enum ResultShape {
    Unstructured,
    PagedText,
    Structured(SchemaFn),
    /// With the function that notes this in the tool.
    Download(SchemaFn, fn(&mut Option<FileUse>)),
}

impl<T> Success<T> {
    fn unstructured(convert: fn(T) -> ToolResult<Output>) -> Self {
        Self {
            convert,
            shape: ResultShape::Unstructured,
        }
    }
}

/// How to send whatever a handler returns.
pub struct Returns<R, T, E> {
    split: fn(R) -> Result<T, E>,
    pub(super) success: Success<T>,
    failure: fn(E) -> ToolError,
}

impl<R, T, E> Returns<R, T, E> {
    pub(super) fn convert(&self, returned: R) -> ToolResult<Output> {
        (self.split)(returned)
            .map_err(self.failure)
            .and_then(self.success.convert)
    }
}

impl<E: Into<ToolError>> Probe<0, E> {
    pub fn error<Written>(&self) -> fn(E) -> ToolError {
        E::into
    }
}

impl<E> Probe<1, E> {
    pub fn error<Written: mistake::ShownError<E>>(&self) -> fn(E) -> ToolError {
        reported()
    }
}

pub trait Text: Into<String> {}

impl Text for String {}
impl Text for &'static str {}
impl Text for Cow<'static, str> {}
impl Text for Box<str> {}

/// A type that can be sent as structured content.
pub trait Data: Serialize + JsonSchema {}

impl<T: Serialize + JsonSchema> Data for T {}

impl<T: Text> Probe<0, T> {
    pub fn tool_result<Written>(&self) -> Success<T> {
        Success::unstructured(|text| Ok(Output::text(text)))
    }

    pub fn prompt_result<Written>(&self) -> Success<T> {
        Success::unstructured(|text| Ok(Output::messages(vec![Message::user(text.into())])))
    }
}

impl Probe<0, ()> {
    pub fn tool_result<Written>(&self) -> Success<()> {
        Success::unstructured(|()| Ok(Output::done()))
    }

    pub fn resource_result<Written: mistake::ResourceContents<()>>(&self) -> Success<()> {
        reported()
    }
}

impl Probe<0, Reply> {
    pub fn tool_result<Written>(&self) -> Success<Reply> {
        Success::unstructured(Output::reply)
    }
}

impl Probe<0, TextPage> {
    pub fn tool_result<Written>(&self) -> Success<TextPage> {
        Success {
            convert: |page| Ok(Output::text(page.0)),
            shape: ResultShape::PagedText,
        }
    }
}

impl Probe<0, Download> {
    pub fn tool_result<Written>(&self) -> Success<Download> {
        Success {
            convert: Output::download,
            shape: ResultShape::Download(files::Delivered::json_schema, files::note_download),
        }
    }
}

impl Probe<0, CallToolResult> {
    pub fn tool_result<Written>(&self) -> Success<CallToolResult> {
        Success::unstructured(Output::of_rmcp_result)
    }
}

impl Probe<0, ContentBlock> {
    pub fn tool_result<Written>(&self) -> Success<ContentBlock> {
        Success::unstructured(Output::of_rmcp_block)
    }
}

impl<T, K, Extra> Probe<0, Page<T, K, Extra>>
where
    T: Data + Send + 'static,
    K: Serialize + Send + 'static,
    Extra: Data + Send + 'static,
{
    pub fn tool_result<Written>(&self) -> Success<Page<T, K, Extra>> {
        Success {
            convert: |page| Ok(Output::page(page)),
            shape: ResultShape::Structured(Page::<T, K, Extra>::schema),
        }
    }
}

/// What a resource sends as it is, rather than as JSON.
pub trait SentAsIs {
    fn into_output(self) -> ToolResult<Output>;
}

macro_rules! sent_as_is {
    ($($($ty:ty),+ => $convert:expr;)+) => {$($(
        impl SentAsIs for $ty {
            fn into_output(self) -> ToolResult<Output> {
                $convert(self)
            }
        }
    )+)+};
}

sent_as_is! {
    String, &'static str, Cow<'static, str>, Box<str> => |text| Ok(Output::text(text));
    Vec<u8> => |bytes| Ok(Output::bytes(bytes));
    &'static [u8] => |bytes| Ok(Output::bytes(Vec::from(bytes)));
    Reply => Output::reply;
    ReadResourceResult => Output::of_rmcp_resource;
}

impl<T: SentAsIs> SentAsIs for Option<T> {
    fn into_output(self) -> ToolResult<Output> {
        found(self)?.into_output()
    }
}

fn found<T>(contents: Option<T>) -> ToolResult<T> {
    contents.ok_or_else(|| ToolError::not_found("there is no resource at this URI"))
}

impl<T: SentAsIs> Probe<0, T> {
    pub fn resource_result<Written>(&self) -> Success<T> {
        Success::unstructured(T::into_output)
    }
}

impl<T: Serialize> Probe<1, Option<T>> {
    pub fn resource_result<Written>(&self) -> Success<Option<T>> {
        Success::unstructured(|data| Output::data(&found(data)?))
    }
}

impl Probe<0, Message> {
    pub fn prompt_result<Written>(&self) -> Success<Message> {
        Success::unstructured(|message| Ok(Output::messages(vec![message])))
    }
}

impl Probe<0, Vec<Message>> {
    pub fn prompt_result<Written>(&self) -> Success<Vec<Message>> {
        Success::unstructured(|messages| Ok(Output::messages(messages)))
    }
}

impl<T: Data> Probe<1, Reply<T>> {
    pub fn tool_result<Written>(&self) -> Success<Reply<T>> {
        Success {
            convert: Output::reply,
            shape: ResultShape::Structured(T::json_schema),
        }
    }
}

// Only the position is unfit, and the check of the cursor reports that.
impl<T: Data + Send + 'static, K, Extra: Data + Send + 'static> Probe<1, Page<T, K, Extra>> {
    pub fn tool_result<Written>(&self) -> Success<Page<T, K, Extra>> {
        reported()
    }
}

impl<T: Data> Probe<2, T> {
    pub fn tool_result<Written>(&self) -> Success<T> {
        Success {
            convert: |data| Output::data(&data),
            shape: ResultShape::Structured(T::json_schema),
        }
    }
}

impl<T: Serialize> Probe<2, T> {
    pub fn resource_result<Written>(&self) -> Success<T> {
        Success::unstructured(|data| Output::data(&data))
    }
}

/// Defines the probe methods that refuse `$ty` with a mistake.
macro_rules! refusals {
    ($(impl[$($generics:tt)*] $rank:literal, $ty:ty => { $($method:ident: $mistake:path),+ })+) => {$(
        impl<$($generics)*> Probe<$rank, $ty> {$(
            pub fn $method<Written: $mistake>(&self) -> Success<$ty> {
                reported()
            }
        )+}
    )+};
}

refusals! {
    impl[T, E] 1, Result<T, E> => { tool_result: mistake::SingleResult<T>, resource_result: mistake::SingleResult<T> }
    impl[T: HoldsSecret] 3, T => { tool_result: mistake::SecretFreeResult, resource_result: mistake::SecretFreeResult }
    impl[T] 4, Reply<T> => { tool_result: mistake::ResultType<T> }
    impl[T, K, Extra: Data] 4, Page<T, K, Extra> => { tool_result: mistake::ResultType<T> }
    impl[T] 5, T => {
        tool_result: mistake::ResultType<T>,
        resource_result: mistake::ResourceContents<T>,
        prompt_result: mistake::PromptMessages<T>
    }
}

refusals! {
    impl[] 0, Download => { resource_result: mistake::FileResource }
    impl[] 0, Option<Download> => { tool_result: mistake::FileResult, resource_result: mistake::FileResource }
    impl[] 0, Vec<Download> => { tool_result: mistake::FileResult }
    impl[] 0, Reply<Download> => { tool_result: mistake::FileResult }
    impl[] 0, Upload => { tool_result: mistake::FileResult }
    impl[] 0, Option<Upload> => { tool_result: mistake::FileResult }
    impl[] 0, Vec<Upload> => { tool_result: mistake::FileResult }
}
