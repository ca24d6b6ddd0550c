//! Follows a `$ref` within its document.

use serde_json::Value;

use crate::schema::Keywords;

pub(crate) fn local_target<'a>(root: &'a Value, keywords: &Keywords) -> Option<&'a Value> {
    let fragment = keywords.get("$ref")?.as_str()?.strip_prefix('#')?;
    root.pointer(&percent_encoding::percent_decode_str(fragment).decode_utf8_lossy())
}
