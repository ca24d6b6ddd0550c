//! What the operator sees of a running server.

pub(crate) mod audit;
mod lines;
pub(crate) mod logging;
pub(crate) mod metrics;
pub(crate) mod telemetry;
