//! Receives the files of one run of a handler, within the limit that they share.

use std::{
    collections::HashMap,
    io::Read,
    mem,
    path::PathBuf,
    pin::pin,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use futures_util::StreamExt;
use tokio::time::Instant;

#[cfg(feature = "upstream")]
use super::fetch::{self, NotFetched};
use super::{
    argument::{PAGE_PREFIX, Reference},
    data_url::DataUrl,
    path::{self, Refusal},
    state::Files,
    upload_page::{Item, PageRequest},
};
use crate::{
    handler::{
        blocking::blocking,
        context::{CallContext, Capability, Charge},
        file::Upload,
        result::{ToolError, ToolResult},
    },
    mutex,
};

/// Hosts give up on a call after about a minute.
const LONGEST_WAIT: Duration = Duration::from_secs(45);
const ROOTS_KEY: &str = "upload-roots";

tokio::task_local! {
    static CURRENT: Arc<Transfer>;
}

pub(super) struct Transfer {
    files: Arc<Files>,
    context: CallContext,
    /// When to stop waiting for the user or for memory, so that the handler has time left.
    deadline: Instant,
    /// Whether the tool writes, and would refuse the marker of a masked secret in an argument.
    refuses_markers: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    count: usize,
    bytes: usize,
    /// Counts `bytes` against the server's memory until the handler has ended.
    charge: Charge,
    by_argument: HashMap<String, Vec<Upload>>,
}

/// The files of an argument, which were received before the handler began.
pub(crate) fn take_received(argument: &str) -> Vec<Upload> {
    let taken = CURRENT.try_with(|transfer| transfer.state().by_argument.remove(argument));
    taken.ok().flatten().unwrap_or_default()
}

/// For a handler that finds out by itself which of its arguments are files.
#[cfg(feature = "openapi")]
pub(crate) async fn receive(argument: &str, reference: &str) -> ToolResult<Upload> {
    let transfer = CURRENT.try_get().map_err(|_| "this tool takes no files")?;
    transfer.receive(argument, reference, None).await
}

impl Transfer {
    pub fn new(
        files: &Arc<Files>,
        context: &CallContext,
        timeout: Option<Duration>,
        refuses_markers: bool,
    ) -> Self {
        let wait = timeout.map_or(LONGEST_WAIT, |timeout| LONGEST_WAIT.min(timeout / 2));
        Self {
            files: Arc::clone(files),
            context: context.clone(),
            deadline: Instant::now() + wait,
            refuses_markers,
            state: Mutex::default(),
        }
    }

    /// Receives the files that each argument refers to, and then runs the handler.
    pub async fn around<T>(
        self,
        wanted: Vec<(String, Vec<String>)>,
        handler: impl Future<Output = ToolResult<T>>,
    ) -> ToolResult<T> {
        for (argument, references) in wanted {
            let count = references.len();
            let mut uploads = Vec::new();
            for (number, reference) in (1..).zip(&references) {
                let item = (count > 1).then_some(Item { number, count });
                uploads.push(self.receive(&argument, reference, item).await?);
            }
            self.state().by_argument.insert(argument, uploads);
        }
        CURRENT.scope(Arc::new(self), handler).await
    }

    async fn receive(
        &self,
        argument: &str,
        reference: &str,
        item: Option<Item>,
    ) -> ToolResult<Upload> {
        let upload = self.obtain(argument, reference, item).await?;
        let marker = || self.context.masker().marker_in(upload.bytes());
        if let Some(marker) = self.refuses_markers.then(marker).flatten() {
            let why = format!(
                "the file holds {marker}, the marker of a masked secret. Writing it would replace \
                 the real value, so the call did not run. Ask the user to edit that part"
            );
            return Err(ToolError::invalid_argument(argument, why));
        }
        Ok(upload)
    }

    async fn obtain(
        &self,
        argument: &str,
        reference: &str,
        item: Option<Item>,
    ) -> ToolResult<Upload> {
        let reference = Reference::parse(reference);
        let location = reference.location.trim();
        self.state().count += 1;
        if let Some(url) = DataUrl::parse(reference.location.trim_start()) {
            return self.decode(argument, &url, &reference).await;
        }
        if !self.context.is_remote() {
            return self.read_path(argument, reference.location).await;
        }
        #[cfg(feature = "upstream")]
        if location.starts_with("https://") && !self.is_own_page(location) {
            return self.fetch(argument, &reference).await;
        }
        self.ask_user(argument, location, item).await
    }

    async fn decode(
        &self,
        argument: &str,
        url: &DataUrl<'_>,
        reference: &Reference<'_>,
    ) -> ToolResult<Upload> {
        let bytes = url.bytes();
        let bytes = bytes.map_err(|why| ToolError::invalid_argument(argument, why))?;
        self.make_room(argument, bytes.len()).await?;
        let name = reference.name.clone().or_else(|| url.name());
        let media_type = reference.media_type.as_deref().or(Some(url.media_type()));
        Ok(Upload::described(name.as_deref(), media_type, bytes))
    }

    async fn read_path(&self, argument: &str, location: &str) -> ToolResult<Upload> {
        let refuse = |why: String| ToolError::invalid_argument(argument, why);
        let starts = [PAGE_PREFIX, "https://", "http://"];
        if starts
            .iter()
            .any(|start| location.trim_start().starts_with(start))
        {
            let why = "this server opens no link. Send the path of a file on this machine";
            return Err(refuse(why.to_owned()));
        }
        let folders = self.folders().await?;
        if folders.is_empty() {
            return Err(refuse(
                "no path can be read, because the client shares no folders (roots). Ask the user \
                 to set MCP_UPLOAD_FOLDERS for this server, or send a small file as a URL like \
                 data:text/csv;name=a.csv;base64,..."
                    .to_owned(),
            ));
        }
        let exact = path::parse(location);
        let trimmed = path::parse(location.trim());
        let name = trimmed.to_string_lossy().into_owned();
        let open = move || {
            // Spaces around a path are a slip, unless a file's name really has them.
            let opened = match path::open(&exact, &folders) {
                Err(Refusal::NotInFolders) if trimmed != exact => path::open(&trimmed, &folders),
                opened => opened,
            };
            opened.map_err(|why| explain(&why, &folders))
        };
        let (file, size) = blocking(open).await.map_err(refuse)?;
        let length = usize::try_from(size).unwrap_or(usize::MAX);
        self.make_room(argument, length).await?;
        let read = move || {
            let mut bytes = Vec::with_capacity(length);
            file.take(size + 1).read_to_end(&mut bytes).map(|_| bytes)
        };
        match blocking(read).await {
            Ok(bytes) if bytes.len() == length => Ok(Upload::described(Some(&name), None, bytes)),
            Ok(_) => Err(refuse("it changed while it was read. Try again".to_owned())),
            Err(error) => Err(refuse(explain(&Refusal::Unreadable(error), &[]))),
        }
    }

    async fn folders(&self) -> ToolResult<Vec<PathBuf>> {
        if let Some(folders) = &self.files.folders {
            return Ok(folders.clone());
        }
        if !self.context.client().supports(Capability::Roots) {
            return Ok(Vec::new());
        }
        let roots = self.context.list_roots(ROOTS_KEY).await?;
        let folders = roots.iter().filter_map(|root| path::from_url(root.uri()));
        Ok(folders.collect())
    }

    /// A model may send back the link of an upload page in place of its id.
    #[cfg(feature = "upstream")]
    fn is_own_page(&self, location: &str) -> bool {
        let start = self.files.link(&self.context, super::address::UPLOAD, "");
        start.is_ok_and(|start| location.starts_with(&start))
    }

    #[cfg(feature = "upstream")]
    async fn fetch(&self, argument: &str, reference: &Reference<'_>) -> ToolResult<Upload> {
        let room = self.files.max_upload_bytes - self.state().bytes;
        // The size is not known before the end, so until then it counts as the most that it may be.
        let mut while_fetching = Charge::default();
        self.cover(&mut while_fetching, room).await?;
        let fetched = fetch::fetch(&fetch::CLIENT, reference, room).await;
        drop(while_fetching);
        let upload = fetched.map_err(|why| match why {
            NotFetched::TooLarge => self.too_large(argument, format_args!("more than {room}")),
            NotFetched::Failed(why) => ToolError::invalid_argument(argument, why),
        })?;
        self.make_room(argument, upload.size()).await?;
        Ok(upload)
    }

    async fn ask_user(
        &self,
        argument: &str,
        location: &str,
        item: Option<Item>,
    ) -> ToolResult<Upload> {
        let ordinal = self.state().count;
        let request = PageRequest {
            files: &self.files,
            context: &self.context,
            argument,
            item,
            ordinal,
            deadline: self.deadline,
        };
        let file = request.file(location).await?;
        self.make_room(argument, file.blob.bytes).await?;
        let mut bytes = Vec::with_capacity(file.blob.bytes);
        let mut chunks = pin!(file.blob.read(&self.files.chunks));
        while let Some(chunk) = chunks.next().await {
            bytes.extend(chunk.map_err(|_| {
                "The uploaded file could not be read back, so the call did not run. Try again, \
                 and then send \"upload:\" to have the user choose it again."
            })?);
        }
        let name = file.name.as_deref();
        Ok(Upload::described(name, file.media_type.as_deref(), bytes))
    }

    async fn make_room(&self, argument: &str, bytes: usize) -> ToolResult<()> {
        let total = self.state().bytes.saturating_add(bytes);
        if total > self.files.max_upload_bytes {
            return Err(self.too_large(argument, bytes));
        }
        let mut charge = mem::take(&mut self.state().charge);
        self.cover(&mut charge, total).await?;
        let mut state = self.state();
        state.charge = charge;
        state.bytes = total;
        Ok(())
    }

    async fn cover(&self, charge: &mut Charge, bytes: usize) -> ToolResult<()> {
        let call = self.context.running();
        let time_left = self.deadline.saturating_duration_since(Instant::now());
        let covered = call.replies().cover(charge, bytes, time_left).await;
        covered.map_err(|shortage| {
            let why = shortage.explain("files in memory (MCP_MAX_BUFFERED_BYTES)");
            format!("The call did not run, because {why}. Try again later.").into()
        })
    }

    fn too_large(&self, argument: &str, size: impl std::fmt::Display) -> ToolError {
        let limit = self.files.max_upload_bytes;
        let others = match self.state().bytes {
            0 => String::new(),
            bytes => format!(" and the call's other files have {bytes}"),
        };
        let advice = format!(
            "the file has {size} bytes{others}, over the limit of {limit} bytes for a call \
             (MCP_MAX_UPLOAD_BYTES). Send a smaller file or a part of it, or tell the user"
        );
        ToolError::invalid_argument(argument, advice)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        mutex::lock(&self.state)
    }
}

fn explain(refusal: &Refusal, folders: &[PathBuf]) -> String {
    let folders = folders.iter().map(|folder| folder.to_string_lossy());
    let folders = folders.collect::<Vec<_>>().join(", ");
    match refusal {
        Refusal::NotInFolders => format!(
            "there is no such file in the folders that may be read, which are {folders}. \
             Check the path, or ask the user to put the file there"
        ),
        Refusal::Ambiguous => {
            format!("more than one of the folders {folders} has such a file. Send its whole path")
        }
        Refusal::Hidden => "a file or folder whose name starts with a dot is not read, since it may \
                            hold credentials. If the user wants it sent, they can copy it themselves"
            .to_owned(),
        Refusal::NotRegular => {
            "it is not a regular file, but a folder, a pipe or a device".to_owned()
        }
        Refusal::Unreadable(error) => format!("it cannot be read: {error}"),
    }
}
