//! Makes a server from a REST API's OpenAPI description.
//! It needs the feature `openapi`.
//!
//! ```no_run
//! use mcp_runtime::openapi::OpenApi;
//!
//! fn main() -> Result<std::process::ExitCode, mcp_runtime::StartError> {
//!     let api = OpenApi::from_file("github.json")?.include("issues/*");
//!     Ok(api.into_server()?.run())
//! }
//! ```

mod arguments;
mod builder;
mod call;
mod choices;
mod chosen;
mod clients;
mod credentials;
mod description;
mod effect;
mod file_fields;
mod import;
mod names;
mod paging;
mod plan;
mod prose;
mod schema;
#[cfg(test)]
mod tests;
mod tool;

pub use builder::OpenApi;
pub use paging::Paging;
