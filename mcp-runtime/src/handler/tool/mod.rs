//! Definitions of tools, resources and prompts, and what their handlers are given.

mod annotations;
mod dynamic;
mod embedded;
mod embedded_resource;
mod invocation;
mod limits;
mod module_data;
mod options;
mod prompt;
mod rate;
mod resource;
mod spec;
mod state;
mod view;
pub(crate) mod view_address;

pub use annotations::Annotations;
pub use dynamic::Tool;
pub use embedded::Embedded;
pub(crate) use embedded::{SKILLS_EXTENSION, VIEW_MIME_TYPE, is_only_for_views, views_capability};
pub(crate) use invocation::Position;
pub use invocation::{Completion, Invocation};
pub use limits::Limits;
pub(crate) use module_data::{ModuleData, Shared, StateConstructor};
pub use prompt::Prompt;
pub use rate::Rate;
pub use resource::Resource;
pub(crate) use resource::variables_of;
pub(crate) use spec::FileArguments;
pub use spec::{
    Added, Completer, Envelope, FileUse, Handler, HandlerFuture, HandlerSpec, Paging, PromptSpec,
    ResourceSpec, SchemaSource, TaskSpec, ToolSpec,
};
pub use state::State;
pub use view::View;
