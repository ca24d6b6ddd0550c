//! Texts that stay in a binary, so that `mcp-runtime package` knows it without running it.
//!
//! Each `#[mcp_server]` leaves a stamp: `mcp-runtime/1`, its crate's name, its crate's version, its
//! own `version` as it was written, and its module's path. The byte 1 stands before and after each.
//! `black_box` keeps a text through optimization, and stripping leaves it alone.

/// Left by `.run()` in a server that can serve stdio.
pub(crate) const CAN_BE_PACKAGED: &str = "\x01mcp-runtime can describe this server\x01";

/// The stamp of the `mcp-runtime` command.
#[cfg(feature = "cli")]
pub(crate) const COMMAND: &str = concat!(
    "\x01mcp-runtime/1\x01mcp-runtime\x01",
    env!("CARGO_PKG_VERSION"),
    "\x01\x01mcp_runtime::cli\x01"
);
