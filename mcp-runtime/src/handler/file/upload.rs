//! [`Upload`]: a file that a tool is given.

use std::fmt;

use super::name;

/// A file that a tool is given. The model only says where it is.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// /// Count the lines of a file.
/// #[mcp_tool(annotations(read_only))]
/// async fn count_lines(file: Upload) -> String {
///     let lines = file.bytes().iter().filter(|&&byte| byte == b'\n').count();
///     format!("{} has {lines} lines.", file.name())
/// }
/// ```
///
/// A tool's parameter can be an `Upload`, an `Option<Upload>`, or a `Vec<Upload>` of up to 20.
///
/// # What the caller sends
///
/// | Argument | Local caller | Remote caller |
/// |---|---|---|
/// | A path or a `file:` URL | The file is read. | Nothing is read. The user is sent to the upload page. |
/// | `upload:`, or nothing for a required file | An error | The user is sent to the upload page. |
/// | `upload:ID` | An error | The file that came through that page |
/// | `data:TYPE;name=NAME;base64,..` | Its bytes. The name is percent-encoded. The base64 needs its padding, which shows most cuts. | The same |
/// | ChatGPT's file object, or an `https:` URL | An error | It is fetched with the feature `upstream`. Without that, the user is sent to the upload page. |
///
/// A caller is remote on HTTP, through [`into_rmcp`](crate::Server::into_rmcp), and with
/// `MCP_REMOTE_CALLERS`. The argument is published as a string. For remote callers it is not
/// required, and with the feature `upstream` it is published as ChatGPT's object and listed in
/// `openai/fileParams`. Both forms are always accepted.
///
/// **A path** must lead to a regular file in `MCP_UPLOAD_FOLDERS` or, if that is unset, in the
/// client's roots. A relative one is looked for in each of those. Symbolic links and `..` are
/// followed only to a file that is inside too, even if they change while it is being opened. A hard
/// link is a regular file like any other. The `mcp-runtime` command and its guard share no roots, so
/// a server that they start needs the variable, as in `MCP_UPLOAD_FOLDERS=.`.
///
/// **The upload page** takes one file within an hour, from whoever has its link.
/// `curl -T FILE 'LINK&name=NAME'` works too, with the name percent-encoded. The file must come whole
/// as the body of one request, with at least 64 KiB in each `MCP_HTTP_IDLE_TIMEOUT_MS`. It then waits
/// another hour for the caller who asked for it. In a task, each of these hours is the time that the
/// task has left, if that is longer. The file counts against their share as a
/// [`Download`](crate::Download) does. Each file of a list has a page of its own, one after the other.
///
/// A client that can open URLs is asked to, and the call waits for half of its timeout, up to 45
/// seconds. After that, and with any other client, the model is told the link and what to send when
/// the user is done. The page exists only where a download's link can.
///
/// **A URL** is fetched only from a public address, and no redirect is followed.
///
/// # Limits and order
///
/// The files of one call may have `MCP_MAX_UPLOAD_BYTES` together, which is 25 MiB by default. They
/// are held in memory, and count against `MCP_MAX_BUFFERED_BYTES` until the handler returns. A
/// `data:` URL must also fit in `MCP_MAX_BODY_BYTES`.
///
/// Files are read after the policy has allowed the call, and within its timeout. A policy or a hook
/// sees the argument as a string. They are read again whenever the handler runs again, as after a
/// question or in a task that is taken over. The runtime never logs a file's name or path.
///
/// A tool that writes refuses a file with the marker of a masked secret, such as `[SECRET:API_TOKEN]`,
/// as it does such an argument. `mask = false` lets it through.
#[derive(Clone, PartialEq, Eq)]
pub struct Upload {
    pub(crate) name: Option<String>,
    pub(crate) media_type: Option<String>,
    pub(crate) bytes: Vec<u8>,
}

impl Upload {
    /// A file for a test that calls a handler itself. A test with a client sends `testing::upload`.
    pub fn new(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self::described(Some(name), None, bytes.into())
    }

    pub(crate) fn described(name: Option<&str>, media_type: Option<&str>, bytes: Vec<u8>) -> Self {
        let name = name.and_then(name::plain);
        Self {
            media_type: name::media_type(media_type, name.as_deref()),
            name,
            bytes,
        }
    }

    /// Its name, or `file` if it came without one. It has no folder, no control character and
    /// nothing that Windows reserves, so it cannot lead out of a folder that it is joined to.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(name::UNNAMED)
    }

    /// The type that its sender stated, or else that of its extension, or else
    /// `application/octet-stream`. It is well-formed, but the bytes may be anything.
    pub fn media_type(&self) -> &str {
        self.media_type.as_deref().unwrap_or(name::UNKNOWN_TYPE)
    }

    /// How many bytes it has.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Its contents.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Its contents, without a copy.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upload")
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
