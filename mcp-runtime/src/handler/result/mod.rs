//! What a handler returns, and its type-erased form for the pipeline.

mod bounded;
pub(crate) mod ceiling;
mod content;
mod error;
mod finite;
mod from_rmcp;
mod json;
mod media;
mod message;
mod output;
mod page;
mod parts;
mod reply;
mod text_page;

pub use content::Content;
pub(crate) use content::{Binary, Block, Body};
#[cfg(feature = "upstream")]
pub(crate) use error::Carried;
pub(crate) use error::ToolErrorKind;
pub use error::{ToolError, ToolResult};
pub(crate) use finite::Finite;
pub(crate) use json::{LARGEST_SAFE_INTEGER, compact_json};
pub use message::Message;
pub(crate) use output::Form;
pub use output::Output;
pub use page::Page;
pub(crate) use page::Pages;
pub(crate) use parts::Parts;
pub use reply::Reply;
pub use text_page::TextPage;
