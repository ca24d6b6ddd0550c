//! A handler's result with its type erased.

use std::{any::Any, fmt};

use serde::Serialize;

use super::{Content, Message, Page, Pages, Parts, Reply, ToolResult};
use crate::handler::file::Download;

/// What a handler produced. Data is already serialized, except for a page, which the pipeline
/// cuts first.
#[doc(hidden)]
pub struct Output(pub(crate) Form);

pub(crate) enum Form {
    Parts(Parts),
    Page(Box<dyn Pages>),
    Bytes(Vec<u8>),
    /// It becomes `Parts` before the pipeline or a hook sees it.
    Download(Box<Download>),
    Messages(Vec<Message>),
    Suggestions(Vec<String>),
    /// What a handler returns whose kind an extension serves.
    Extension(Box<dyn Any + Send>),
    /// The handler wants to go on as a task.
    Deferred,
    /// So large that it was given up. If it is a list, it has more than `items` items.
    OverCeiling {
        items: usize,
    },
    OverMediaCap {
        bytes: usize,
    },
}

impl Output {
    pub fn text(text: impl Into<String>) -> Self {
        Self(Form::Parts(Parts {
            content: vec![Content::text(text)],
            ..Parts::default()
        }))
    }

    /// What `()` gives: a model takes an empty result for a failure.
    pub fn done() -> Self {
        Self::text("Done.")
    }

    pub fn data<T: Serialize + ?Sized>(data: &T) -> ToolResult<Self> {
        Parts::of_data(data).map(Form::Parts).map(Self)
    }

    pub fn reply<T: Serialize>(reply: Reply<T>) -> ToolResult<Self> {
        let data = reply.data.as_ref().map(Parts::of_data).transpose()?;
        Ok(Self(Form::Parts(Parts {
            content: reply.content,
            is_error: reply.is_error,
            has_success_flag: reply.has_success_flag,
            meta: reply.meta,
            ..data.unwrap_or_default()
        })))
    }

    pub fn page<T, K, Extra>(page: Page<T, K, Extra>) -> Self
    where
        T: Serialize + Send + 'static,
        K: Serialize + Send + 'static,
        Extra: Serialize + Send + 'static,
    {
        Self(Form::Page(Box::new(page)))
    }

    pub fn download(download: Download) -> ToolResult<Self> {
        Ok(Self(Form::Download(Box::new(download))))
    }

    /// The contents of a binary resource.
    pub fn bytes(bytes: Vec<u8>) -> Self {
        Self(Form::Bytes(bytes))
    }

    /// The messages of a prompt.
    pub fn messages(messages: Vec<Message>) -> Self {
        Self(Form::Messages(messages))
    }

    /// The values that complete an argument.
    pub fn suggestions(values: Vec<String>) -> Self {
        Self(Form::Suggestions(values))
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output").finish_non_exhaustive()
    }
}
