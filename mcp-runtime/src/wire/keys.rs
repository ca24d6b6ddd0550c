//! The keys of `_meta` that the protocol defines, and the one that the runtime adds to a result's data.

pub(crate) const PROGRESS_TOKEN: &str = "progressToken";
/// Every key below starts with this.
#[cfg(feature = "testing")]
pub(crate) const PREFIX: &str = "io.modelcontextprotocol/";
pub(crate) const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub(crate) const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub(crate) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub(crate) const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub(crate) const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

/// The member of structured content in which the runtime tells the model something about it.
pub(crate) const NOTE: &str = "mcp-runtime/note";
