//! A result built by hand.

use serde_json::{Map, Value};

use super::Content;
use crate::handler::context::current;

/// A result built by hand: text of its own beside typed data, images, audio, resources and links.
///
/// `T` is the structured content, and gives the tool its output schema. If the reply has data and
/// no text, the data's JSON is its text.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// /// Show the chart of sales.
/// #[mcp_tool(annotations(read_only))]
/// async fn chart() -> ToolResult<Reply> {
///     let png = blocking(|| std::fs::read("sales.png")).await?;
///     Ok(Reply::new("Sales by month").with(Content::image(png, "image/png")))
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply<T = ()> {
    pub(super) content: Vec<Content>,
    pub(super) data: Option<T>,
    pub(super) is_error: bool,
    pub(super) has_success_flag: bool,
    pub(super) meta: Map<String, Value>,
}

impl Reply {
    /// A reply of one block and no structured content: text, or any other [`Content`].
    pub fn new(content: impl Into<Content>) -> Self {
        Self::empty().with(content)
    }
}

impl<T> Reply<T> {
    /// A reply whose structured content is `data`.
    pub fn structured(data: T) -> Self {
        Self {
            data: Some(data),
            ..Self::empty()
        }
    }

    /// An `isError` reply. It never has structured content, because clients would validate it.
    pub fn error(content: impl Into<Content>) -> Self {
        Self {
            is_error: true,
            ..Self::empty().with(content)
        }
    }

    /// The older shape `{"success": true, "data": ..}` or `{"success": false, "error": ".."}`.
    /// That JSON is the text, `data` is the structured content, and a failure is `isError`.
    pub fn success_or_error<E: std::fmt::Display>(outcome: Result<T, E>) -> Self {
        match outcome {
            Ok(data) => Self {
                has_success_flag: true,
                ..Self::structured(data)
            },
            Err(error) => {
                // With this flag a `ToolError` leaves out its causes, and other errors ignore it.
                let message = match current::call().is_some_and(|call| call.is_remote()) {
                    true => format!("{error:-}"),
                    false => error.to_string(),
                };
                Self {
                    has_success_flag: true,
                    ..Self::error(message)
                }
            }
        }
    }

    /// Adds a block.
    pub fn with(mut self, content: impl Into<Content>) -> Self {
        self.content.push(content.into());
        self
    }

    /// Adds an entry to the result's `_meta`.
    pub fn meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.meta.insert(key.into(), value.into());
        self
    }

    /// The blocks that were added.
    pub fn content(&self) -> &[Content] {
        &self.content
    }

    /// The structured content.
    pub fn data(&self) -> Option<&T> {
        self.data.as_ref()
    }

    /// Whether this is an `isError` reply.
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    fn empty() -> Self {
        Self {
            content: Vec::new(),
            data: None,
            is_error: false,
            has_success_flag: false,
            meta: Map::new(),
        }
    }
}
