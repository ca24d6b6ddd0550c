//! Takes a download to where its user can get it: a file on this machine, or a link.

use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::SystemTime,
};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    address::DOWNLOAD,
    blob::{CHUNK_BYTES, NotKept, Writer},
    folder::create_private_folder,
    path,
    records::{self, DownloadRecord, StoredFile, StoredOwner},
    state::{Files, lifetime},
};
use crate::{
    handler::{
        blocking::blocking,
        context::CallContext,
        file::{name, sink::Sink},
        result::{Content, Parts, ToolError, ToolResult},
    },
    mask::pieces::Pieces,
    store::random_id,
};

const MASKED_NOTICE: &str =
    "It held a secret of the server, which was replaced with a SECRET marker. Tell the user.";

// The structured content of a download. A doc comment would be published.
#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Delivered {
    name: String,
    media_type: String,
    /// In bytes.
    size: usize,
    url: String,
    /// Where the file is, if the server is on the user's machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    /// When the link stops working.
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<String>,
    /// What the user must be told.
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
}

pub(super) struct Delivery {
    files: Arc<Files>,
    context: CallContext,
    is_masked: bool,
    name: String,
    pieces: Pieces,
    size: usize,
    /// Made by the first bytes that leave the buffer.
    target: Option<Target>,
}

enum Target {
    Local(Arc<LocalFile>),
    Link(Writer),
}

/// Fails if a download of this call could not be reached, so that the handler need not run.
pub(super) fn check_reachable(files: &Files, context: &CallContext) -> ToolResult<()> {
    if !context.is_remote() {
        return Ok(());
    }
    files.link(context, DOWNLOAD, "").map(drop).map_err(|why| {
        let tool = context.name();
        tracing::error!("{tool} cannot give its file, because {why}");
        format!("{tool} did not run: it gives a link to a file, and {why}. Tell the user.").into()
    })
}

impl Delivery {
    pub fn new(files: &Arc<Files>, context: &CallContext, is_masked: bool, name: &str) -> Self {
        let name = match is_masked {
            true => context.masker().mask_result_text(name),
            false => name.into(),
        };
        Self {
            files: Arc::clone(files),
            context: context.clone(),
            is_masked,
            name: name::plain(&name).unwrap_or_else(|| name::UNNAMED.to_owned()),
            pieces: Pieces::default(),
            size: 0,
            target: None,
        }
    }

    async fn open(&self) -> ToolResult<Target> {
        let context = &self.context;
        if context.is_remote() {
            let writer = Writer::new(&self.files.chunks, context.caller(), lifetime(context));
            return writer.map(Target::Link).map_err(not_kept);
        }
        let name = self.name.clone();
        let file = blocking(move || LocalFile::create(&name)).await;
        Ok(Target::Local(Arc::new(file.map_err(not_saved)?)))
    }

    /// Empties the buffer into the target, which it then hands over.
    async fn flush(&mut self, has_ended: bool) -> ToolResult<Target> {
        let mut target = match self.target.take() {
            Some(target) => target,
            None => self.open().await?,
        };
        let masker = self.is_masked.then(|| self.context.masker());
        let bytes = self.pieces.take(masker, has_ended);
        self.size += bytes.len();
        match &mut target {
            Target::Link(writer) => writer.write(&bytes).await.map_err(not_kept)?,
            Target::Local(local) => {
                let local = Arc::clone(local);
                let written = blocking(move || (&local.file).write_all(&bytes)).await;
                written.map_err(not_saved)?;
            }
        }
        Ok(target)
    }

    /// Gives the link's id, and when it expires.
    async fn publish(
        &self,
        mut writer: Writer,
        media_type: &str,
    ) -> Result<(String, SystemTime), NotKept> {
        let record = DownloadRecord {
            tool: self.context.name().to_owned(),
            owner: self.context.caller().map(StoredOwner::of),
            request_ref: records::request_ref(&self.context),
            file: StoredFile {
                name: Some(self.name.clone()),
                media_type: Some(media_type.to_owned()),
                blob: writer.finish().await?,
            },
        };
        let id = random_id()?;
        let time_left = writer.time_left()?;
        let expires = SystemTime::now() + time_left;
        records::write(&self.files.store, &id, None, &record, time_left).await?;
        writer.keep();
        Ok((id, expires))
    }

    async fn result(mut self, media_type: String) -> ToolResult<Parts> {
        let target = self.flush(true).await?;
        let mut delivered = Delivered {
            name: self.name.clone(),
            media_type,
            size: self.size,
            url: String::new(),
            path: None,
            expires_at: None,
            notice: None,
        };
        let mut notices = Vec::from_iter(self.pieces.has_masked.then_some(MASKED_NOTICE));
        let place = match target {
            Target::Local(local) => {
                local.keep();
                let path = local.folder.join(&self.name);
                delivered.url = path::to_url(&path);
                delivered.path = Some(path.display().to_string());
                format!("It is saved at {}", path.display())
            }
            Target::Link(writer) => {
                let published = self.publish(writer, &delivered.media_type).await;
                let (id, expires) = published.map_err(not_kept)?;
                let expires = format!("{:.0}", jiff::Timestamp::try_from(expires)?);
                delivered.url = self.files.link(&self.context, DOWNLOAD, &id)?;
                let url = &delivered.url;
                let place = format!("Give the user this link, which works until {expires}: {url}");
                delivered.expires_at = Some(expires);
                notices.extend(self.files.link_notice());
                place
            }
        };
        delivered.notice = (!notices.is_empty()).then(|| notices.join(" "));
        notices.push(&place);
        let Delivered { name, size, .. } = &delivered;
        Ok(Parts {
            content: vec![
                Content::text(format!("{name} has {size} bytes. {}", notices.join(" "))),
                Content::link(&delivered.url, name),
            ],
            data: Some(serde_json::to_string(&delivered)?),
            ..Parts::default()
        })
    }
}

impl Sink for Delivery {
    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> BoxFuture<'a, ToolResult<()>> {
        Box::pin(async move {
            for piece in bytes.chunks(CHUNK_BYTES) {
                self.pieces.push(piece);
                if self.pieces.ready_bytes() >= CHUNK_BYTES {
                    self.target = Some(self.flush(false).await?);
                }
            }
            Ok(())
        })
    }

    fn finish(self: Box<Self>, media_type: String) -> BoxFuture<'static, ToolResult<Parts>> {
        Box::pin(self.result(media_type))
    }
}

fn not_kept(why: NotKept) -> ToolError {
    let message = why.to_string();
    tracing::warn!("{message}");
    ToolError::new(message)
}

fn not_saved(error: io::Error) -> ToolError {
    let folder = env::temp_dir();
    let folder = folder.display();
    ToolError::new(format!("The file could not be saved in {folder}: {error}."))
}

/// A file with a folder of its own, so that it keeps its name and replaces nothing.
struct LocalFile {
    folder: PathBuf,
    file: File,
    is_kept: AtomicBool,
}

impl LocalFile {
    fn create(name: &str) -> io::Result<Self> {
        let id = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        let folder = std::path::absolute(env::temp_dir().join(format!("mcp-download-{id:016x}")))?;
        create_private_folder(&folder)?;
        Ok(Self {
            file: File::create_new(folder.join(name))?,
            folder,
            is_kept: AtomicBool::new(false),
        })
    }

    fn keep(&self) {
        self.is_kept.store(true, Relaxed);
    }
}

impl Drop for LocalFile {
    fn drop(&mut self) {
        if !*self.is_kept.get_mut() {
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}
