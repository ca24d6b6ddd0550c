//! Protocol features, each written once and served in both eras.

mod asking;
mod events;
mod notifications;
mod request_state;
mod resources;
mod skill_folders;
mod skills;
mod tasks;
mod views;
mod with_rmcp;

const ERAS: [mcp_runtime::Era; 2] = [mcp_runtime::Era::Legacy, mcp_runtime::Era::Modern];
