//! Files that go into and out of a tool without passing through the model.

mod download;
pub(crate) mod name;
pub(crate) mod sink;
mod upload;

pub use download::Download;
pub use upload::Upload;
