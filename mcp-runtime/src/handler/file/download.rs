//! [`Download`]: a file that a tool gives to the user.

use std::{fmt, fs::File, io, mem, sync::Arc};

use super::{
    name,
    sink::{self, Sink},
};
use crate::handler::{
    blocking::blocking,
    result::{Parts, ToolError, ToolResult},
};

const READ_BYTES: usize = 256 << 10;

/// A file that a tool gives to the user. The model gets only a link to it.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// /// Export the first squares.
/// #[mcp_tool(annotations(read_only))]
/// async fn squares(count: u32) -> ToolResult<Download> {
///     let mut file = Download::new("squares.csv");
///     for number in 0..u64::from(count) {
///         file.write(format!("{number},{}\n", number * number)).await?;
///     }
///     Ok(file)
/// }
/// ```
///
/// It is the whole result of a tool. The client gets a sentence, a `resource_link`, and structured
/// content with `name`, `mediaType`, `size` and `url`, and either `path` or `expiresAt`. It also has a
/// `notice` if there is something that the user must be told.
///
/// # Where it goes
///
/// **For a local caller** it is a file in a new folder inside the system's temporary one. On Unix
/// only the user can open that folder. The server never removes it.
///
/// **Over HTTP** it is a link with 128 random bits, which works for whoever has it. It lasts for an
/// hour from when the file was begun. From a task it lasts as long as the task's result can be
/// fetched, if that is longer. That is a day by default, so give a task with large files a short
/// `ttl`. It is served as an attachment, with a policy under which nothing in it can run.
///
/// The link is `MCP_PUBLIC_URL` with `?download=ID`, so a proxy or an application that passes on the
/// endpoint passes on the link too. Without that variable, a call gets a link only if it names a
/// loopback address and shows no sign of a proxy, such as `Via` or HTTP/1.0. A proxy may leave none,
/// so the result then says that the link works only on the server's machine. Any other call fails
/// before the handler runs. So does each call through [`into_rmcp`](crate::Server::into_rmcp) or with
/// `MCP_REMOTE_CALLERS` on stdio, where the server has no address of its own.
///
/// With `MCP_STORE_URL` the bytes are in that store, so any replica serves them. Without it they are
/// in the temporary folder until they expire or the server stops. What a killed server leaves there
/// is removed, on Unix, by a later one that keeps its first file an hour or more afterwards. Either
/// way the bytes are encrypted, and count against the caller's share of `MCP_MAX_STORE_BYTES` as they
/// are written. Files leave a quarter of that share free, so that their owner can still start tasks.
///
/// # Requests for a link
///
/// One upload or download may be on its way for each 2 MiB of `MCP_MAX_BUFFERED_BYTES`, which makes
/// 128 by default. Each counts against the share of the link's owner, and one more gets 429 or 503.
///
/// Each request has a line in the audit file, with the method `download` or `upload` and the tool's
/// name. It has no caller, as anyone may have the link. Its `fields` have the link's `owner` and
/// `ownerTenant`, and in `madeBy` the `requestRef` of the call that made it. A download's line is
/// written at its end, with the bytes that were handed to the connection. Its outcome is `ok` if
/// those were all, `cancelled` if the client left, and `unavailable` if the store failed.
///
/// # Secrets, failures and questions
///
/// The server's secrets are masked in the name and the bytes as in any result, and the model is told
/// if one was. That can break a binary format, so a tool whose file must hold a secret needs
/// `mask = false`. A secret inside compressed data is not found. A guard in front of the server sees
/// only the link or the path, so it neither redacts the file nor limits its size.
///
/// A file that is not returned is removed. A handler that runs again, as after a question or from a
/// task's checkpoint, must write the whole file again.
#[must_use = "return it from the tool"]
pub struct Download {
    name: String,
    media_type: Option<String>,
    /// What no sink has been given yet.
    unsent: Vec<Piece>,
    sink: Option<Box<dyn Sink>>,
    /// Set during a write, and so for good if one fails or is dropped.
    lacks_a_piece: bool,
}

enum Piece {
    Bytes(Vec<u8>),
    File(File),
}

impl Download {
    /// An empty file to [`write`](Self::write) to. Make it in the handler, and not in a task that
    /// the handler spawns, where it would be held in memory until it is returned.
    ///
    /// The name loses any folder, and whatever a file system or a header would not take.
    pub fn new(name: impl Into<String>) -> Self {
        let name = name.into();
        Self {
            sink: sink::open(&name),
            name,
            media_type: None,
            unsent: Vec::new(),
            lacks_a_piece: false,
        }
    }

    /// A file whose contents are in memory already.
    pub fn from_bytes(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let mut download = Self::new(name);
        download.unsent.push(Piece::Bytes(bytes.into()));
        download
    }

    /// A copy of an open file, from its start. It is read a piece at a time, and each by its position,
    /// so calls may use clones of one `File` at once.
    pub fn from_file(name: impl Into<String>, file: File) -> Self {
        let mut download = Self::new(name);
        download.unsent.push(Piece::File(file));
        download
    }

    /// Sets the media type, in place of that of the name's extension. One that is not valid
    /// fails the call with an internal error.
    pub fn media_type(mut self, media_type: impl Into<String>) -> Self {
        self.media_type = Some(media_type.into());
        self
    }

    /// Adds bytes to the end. They are buffered, so a row at a time is fine, and memory does not grow
    /// with the file.
    ///
    /// # Errors
    ///
    /// If the caller's share is used up, or the store or the disk fails. The file is then lost, and
    /// to return it is an error too.
    pub async fn write(&mut self, bytes: impl AsRef<[u8]>) -> ToolResult<()> {
        self.append(bytes.as_ref()).await
    }

    pub(crate) async fn finish(mut self) -> ToolResult<Parts> {
        self.append(&[]).await?;
        let name = name::plain(&self.name);
        let media_type = match &self.media_type {
            Some(stated) => Some(checked_type(stated)?),
            None => name::media_type(None, name.as_deref()),
        };
        let sink = self
            .sink
            .ok_or("a download was finished outside its call")?;
        sink.finish(media_type.unwrap_or_else(|| name::UNKNOWN_TYPE.to_owned()))
            .await
    }

    async fn append(&mut self, bytes: &[u8]) -> ToolResult<()> {
        if self.lacks_a_piece {
            return Err("The file was not kept, because a part of it could not be written.".into());
        }
        if self.sink.is_none() {
            self.sink = sink::open(&self.name);
        }
        let Some(sink) = &mut self.sink else {
            self.unsent.push(Piece::Bytes(bytes.to_vec()));
            return Ok(());
        };
        self.lacks_a_piece = true;
        for piece in mem::take(&mut self.unsent) {
            match piece {
                Piece::Bytes(bytes) => sink.write(&bytes).await?,
                Piece::File(file) => copy(file, &mut **sink).await?,
            }
        }
        sink.write(bytes).await?;
        self.lacks_a_piece = false;
        Ok(())
    }
}

fn checked_type(stated: &str) -> ToolResult<String> {
    let valid = name::valid_type(stated).ok_or_else(|| {
        ToolError::internal(format!(
            "`Download::media_type` was given {stated:?}; write a type such as \"text/csv\""
        ))
    })?;
    Ok(valid.to_string())
}

async fn copy(file: File, sink: &mut dyn Sink) -> ToolResult<()> {
    let file = Arc::new(file);
    let mut offset = 0;
    loop {
        let file = Arc::clone(&file);
        let piece = blocking(move || read_at(&file, offset)).await;
        let piece = piece.map_err(ToolError::internal)?;
        if piece.is_empty() {
            return Ok(());
        }
        offset += piece.len() as u64;
        sink.write(&piece).await?;
    }
}

/// The clones of a file share one position, so this must not seek and then read.
fn read_at(file: &File, offset: u64) -> io::Result<Vec<u8>> {
    let mut piece = vec![0; READ_BYTES];
    #[cfg(unix)]
    let length = std::os::unix::fs::FileExt::read_at(file, &mut piece, offset)?;
    #[cfg(windows)]
    let length = std::os::windows::fs::FileExt::seek_read(file, &mut piece, offset)?;
    piece.truncate(length);
    Ok(piece)
}

impl fmt::Debug for Download {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Download").finish_non_exhaustive()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::{Seek, Write};

    use super::*;

    #[test]
    fn reading_does_not_use_the_position_that_clones_share() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"abcdef").unwrap();
        file.rewind().unwrap();
        assert_eq!(read_at(&file.try_clone().unwrap(), 2).unwrap(), b"cdef");
        assert_eq!(file.stream_position().unwrap(), 0);
    }
}
