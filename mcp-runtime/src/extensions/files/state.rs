//! What one server has for its files.

use std::{
    num::NonZeroUsize,
    path::PathBuf,
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{future::BoxFuture, stream::BoxStream};
use http::{Response, request::Parts};

use super::{address::Address, chunks::Chunks, path};
use crate::{
    call::shared::Shared,
    config::Reader,
    extensions::interface::Extension,
    handler::{context::CallContext, tool::ToolSpec},
    share::Pool,
    store::ServerStore,
};

const DEFAULT_UPLOAD_BYTES: usize = 25 << 20;
const LIFETIME: Duration = Duration::from_secs(60 * 60);

/// An error means that the body broke off or stalled.
pub(crate) type RequestBody<'a> = BoxStream<'a, Result<Bytes, ()>>;
pub(crate) type FileResponse = Response<BoxStream<'static, Bytes>>;
/// Answers a request for a link. The pool has a place for each file that may be on its way.
pub(crate) type Responder =
    for<'a> fn(&'a Files, &'a Arc<Pool>, &'a Parts, RequestBody<'a>) -> BoxFuture<'a, FileResponse>;

pub(crate) struct Files {
    pub(super) store: Arc<ServerStore>,
    pub(super) chunks: Arc<Chunks>,
    /// `None` leaves them to the client's roots.
    pub(super) folders: Option<Vec<PathBuf>>,
    pub(super) max_upload_bytes: usize,
    pub(super) address: OnceLock<Address>,
    /// Set by the first tool that has a use for links.
    pub(super) responder: OnceLock<Responder>,
    shared: OnceLock<Weak<Shared>>,
}

impl Files {
    pub(super) fn read(reader: &mut Reader, store: &Arc<ServerStore>) -> Self {
        let max_upload_bytes = reader.optional("MCP_MAX_UPLOAD_BYTES");
        Self {
            store: Arc::clone(store),
            chunks: Arc::new(Chunks::new(store)),
            folders: read_folders(reader),
            max_upload_bytes: max_upload_bytes.map_or(DEFAULT_UPLOAD_BYTES, NonZeroUsize::get),
            address: OnceLock::new(),
            responder: OnceLock::new(),
            shared: OnceLock::new(),
        }
    }

    /// Says that the server is on HTTP, with its endpoint at `path`.
    pub fn serve_at(&self, public_url: Option<&str>, path: &str) {
        self.address.get_or_init(|| Address::new(public_url, path));
    }

    /// There is none unless a tool takes or gives files.
    pub fn responder(&self) -> Option<Responder> {
        self.responder.get().copied()
    }

    pub(super) fn shared(&self) -> Option<Arc<Shared>> {
        self.shared.get()?.upgrade()
    }

    /// The link with this query parameter, or the clause that says why this call can have none.
    pub(super) fn link(
        &self,
        context: &CallContext,
        parameter: &str,
        id: &str,
    ) -> Result<String, &'static str> {
        let address = self.address.get().ok_or(
            "this server has no HTTP address of its own (its operator can serve it with `serve --http`)",
        )?;
        address.link(context, parameter, id)
    }

    /// What must be said with each link, if anything.
    pub(super) fn link_notice(&self) -> Option<&'static str> {
        self.address.get()?.notice()
    }
}

/// How long what this call stores must last. A task's result can be read until the task expires.
pub(super) fn lifetime(context: &CallContext) -> Duration {
    let task = context.request().task.as_ref();
    task.map_or(LIFETIME, |run| run.time_left().max(LIFETIME))
}

fn read_folders(reader: &mut Reader) -> Option<Vec<PathBuf>> {
    let whole = reader.optional::<String>("MCP_UPLOAD_FOLDERS")?;
    // A host's picker gives one folder, whose name may have a comma.
    let entries = match path::with_home(whole.trim()).is_dir() {
        true => vec![whole],
        false => reader.list("MCP_UPLOAD_FOLDERS")?,
    };
    let mut folders = Vec::new();
    for entry in entries {
        let folder = path::with_home(entry.trim());
        match std::path::absolute(folder) {
            Ok(folder) if folder.is_dir() => folders.push(folder),
            _ => reader.problem(format!(
                "MCP_UPLOAD_FOLDERS names {entry:?}, and there is no such folder: \
                 list folders that exist, separated by commas"
            )),
        }
    }
    Some(folders)
}

impl Extension for Files {
    fn tools(self: Arc<Self>, shared: &Arc<Shared>) -> Vec<ToolSpec> {
        self.shared.get_or_init(|| Arc::downgrade(shared));
        Vec::new()
    }

    fn stop(&self, grace: Duration) -> BoxFuture<'_, ()> {
        Box::pin(self.chunks.close(grace))
    }
}
