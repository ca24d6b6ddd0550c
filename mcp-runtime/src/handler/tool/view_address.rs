//! A view's address, `ui://TOOL/VERSION/FILE`.
//!
//! Hosts cache a view by its address, so the version is a digest of the page and its policy. They
//! also keep addresses in old conversations, so any other version, or none, names the same view.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::percent;

pub(crate) const SCHEME: &str = "ui://";
const VERSION_BYTES: usize = 6;

pub(crate) fn of(tool: &str, file_name: &str, html: &str, allowed: &Value) -> String {
    let digest = Sha256::new()
        .chain_update(allowed.to_string())
        .chain_update(html)
        .finalize();
    let version = hex::encode(&digest[..VERSION_BYTES]);
    let tool = percent::encode(tool);
    let file_name = percent::encode(file_name);
    format!("{SCHEME}{tool}/{version}/{file_name}")
}

/// Whether two addresses name one view, whatever their versions.
pub(crate) fn is_same_view(one: &str, other: &str) -> bool {
    tool_and_file(one).is_some_and(|named| tool_and_file(other) == Some(named))
}

/// The same address under the name that its tool has now.
pub(crate) fn renamed(
    address: &str,
    real_name: impl FnOnce(&str) -> Option<String>,
) -> Option<String> {
    let (tool, rest) = address.strip_prefix(SCHEME)?.split_once('/')?;
    Some(format!("{SCHEME}{}/{rest}", real_name(tool)?))
}

fn tool_and_file(address: &str) -> Option<(&str, &str)> {
    let (tool, rest) = address.strip_prefix(SCHEME)?.split_once('/')?;
    match rest.split_once('/') {
        Some((version, file_name)) => is_version(version).then_some((tool, file_name)),
        None => Some((tool, rest)),
    }
}

fn is_version(text: &str) -> bool {
    text.len() == 2 * VERSION_BYTES && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
