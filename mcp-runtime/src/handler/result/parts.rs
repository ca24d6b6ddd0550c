//! The content and data of a result, with the data already serialized.

use serde::Serialize;
use serde_json::{Map, Value};

use super::{Content, ToolResult, json::counted_json};

#[derive(Debug, Default)]
pub(crate) struct Parts {
    pub content: Vec<Content>,
    /// Compact JSON, not yet wrapped in an object.
    pub data: Option<String>,
    /// How many items `data` has, if it is a list that was counted as it was written.
    pub list_length: Option<usize>,
    /// Whether `data` holds an integer that JavaScript would round.
    pub has_large_integer: bool,
    pub is_error: bool,
    /// The text is `{success, data | error}`.
    pub has_success_flag: bool,
    pub meta: Map<String, Value>,
}

impl Parts {
    pub(super) fn of_data<T: Serialize + ?Sized>(data: &T) -> ToolResult<Self> {
        let (data, tally) = counted_json(data)?;
        Ok(Self {
            data: Some(data),
            list_length: tally.list_length,
            has_large_integer: tally.has_large_integer,
            ..Self::default()
        })
    }
}
