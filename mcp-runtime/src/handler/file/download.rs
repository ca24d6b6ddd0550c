//! [`Download`]: a file that a tool gives to the user.

use std::{
    fmt,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    mem,
    sync::Arc,
};

use super::{
    name,
    sink::{self, Sink},
};
use crate::handler::{
    blocking::blocking,
    result::{Parts, ToolError, ToolResult},
};

const READ_BYTES: u64 = 256 << 10;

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
/// content with `name`, `mediaType`, `size` and `url`, and either `path` or `expiresAt`.
///
/// # Where it goes
///
/// **For a local caller** it is a file in a new folder inside the system's temporary one. On Unix
/// only the user can open that folder. The server never removes it.
///
/// **Over HTTP** it is a link with 128 random bits, which works for whoever has it. It lasts for an
/// hour from when the file was begun, or until an hour after its task expires. It is served as an
/// attachment, with a policy under which nothing in it can run. A request for it has a line in the
/// audit file, with the method `download` and the tool's name. It has no caller, and its fields
/// `owner` and `ownerTenant` say for whom the link was made.
///
/// The link is `MCP_PUBLIC_URL` with `?download=ID`, so a proxy or an application that passes on the
/// endpoint passes on the link too. Without that variable, only a caller who came straight to a
/// loopback address gets a link. Any other call fails before the handler runs. So does each call
/// through [`into_rmcp`](crate::Server::into_rmcp) or with `MCP_REMOTE_CALLERS` on stdio, where the
/// server has no address of its own.
///
/// With `MCP_STORE_URL` the bytes are in that store, so any replica serves them. Without it they are
/// in the temporary folder until they expire or the server stops. Either way they are encrypted, and
/// count against the caller's share of `MCP_MAX_STORE_BYTES` as they are written.
///
/// # Secrets, failures and questions
///
/// The server's secrets are masked in the name and the bytes as in any result, and the model is told
/// if one was. That can break a binary format, so a tool whose file must hold a secret needs
/// `mask = false`. A secret inside compressed data is not found.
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

    /// A copy of an open file, from its start. It is read a piece at a time.
    pub fn from_file(name: impl Into<String>, file: File) -> Self {
        let mut download = Self::new(name);
        download.unsent.push(Piece::File(file));
        download
    }

    /// Sets the media type, in place of that of the name's extension. One that is not valid is ignored.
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
        let media_type = name::media_type(self.media_type.as_deref(), name.as_deref());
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

fn read_at(mut file: &File, offset: u64) -> io::Result<Vec<u8>> {
    let mut piece = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(READ_BYTES).read_to_end(&mut piece)?;
    Ok(piece)
}

impl fmt::Debug for Download {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Download").finish_non_exhaustive()
    }
}
