//! The pipeline, through the real protocol in memory.

mod aliases;
mod builder;
mod caps;
mod cursors;
mod defaults;
mod failures;
mod from_rmcp;
pub mod kept;
mod large_ids;
mod large_results;
mod notes;
mod rounded_ids;
mod run_time;
mod search;
mod variables;
mod walks;
