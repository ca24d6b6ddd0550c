//! Sending a file to a tool, and reading the one that it gives.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{CallResult, journal::WAIT_LIMIT};
use crate::{client::Remote, percent};

/// The argument for an [`Upload`](crate::Upload), on any transport. It is a `data:` URL.
///
/// It must fit in one message, which by default leaves room for 3 MB. For a larger file, raise
/// `MCP_MAX_BODY_BYTES` with [`env`](super::Connect::env).
///
/// ```
/// use mcp_runtime::{serde_json::json, testing::upload};
///
/// let arguments = json!({"order": 7, "file": upload("receipt.txt", "Paid.")});
/// ```
pub fn upload(name: &str, bytes: impl AsRef<[u8]>) -> String {
    let name = percent::encode(name);
    format!("data:;name={name};base64,{}", BASE64_STANDARD.encode(bytes))
}

impl CallResult {
    /// Expects a [`Download`](crate::Download), and reads it from the disk or from its link.
    pub async fn download(&self) -> Vec<u8> {
        let file = self.expect_success().structured();
        let bytes = match (file["path"].as_str(), file["url"].as_str()) {
            (Some(path), _) => std::fs::read(path).map_err(Into::into),
            (None, Some(url)) => get(url).await,
            (None, None) => Err("it has neither a path nor a URL".into()),
        };
        bytes.unwrap_or_else(|error| panic!("cannot read a download from {self}: {error}"))
    }
}

async fn get(url: &str) -> Result<Vec<u8>, Box<dyn std::error::Error + Send + Sync>> {
    let Remote { url, http, .. } = Remote::new(url, &[])?;
    let response = http.get(url).timeout(WAIT_LIMIT).send().await?;
    Ok(response.error_for_status()?.bytes().await?.into())
}
