//! Names that are nearly those of the runtime's variables.

use crate::config::variables::{known_names, misspelt_by};

#[test]
fn only_a_slip_is_taken_for_one_of_ours() {
    for name in [
        "MCP_READONLY",
        "MCP_RAED_ONLY",
        "mcp_readonly",
        "MCP_READ-ONLY",
    ] {
        assert_eq!(misspelt_by(name), Some("MCP_READ_ONLY"), "{name}");
    }
    let others = [
        "MCP_TOOL_TIMEOUT",
        "MCP_TIMEOUT",
        "MCP_API_KEY_FILE",
        "PART",
    ];
    for name in others.into_iter().chain(known_names()) {
        assert_eq!(misspelt_by(name), None, "{name}");
    }
}
