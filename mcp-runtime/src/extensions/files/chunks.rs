//! Where the encrypted pieces of files are kept.
//!
//! They are in the store, as `chunk:FILE:N`. If the store is this process's memory, they are in a
//! temporary folder instead.

use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use tokio_util::task::TaskTracker;

use super::folder;
use crate::{
    handler::blocking::blocking,
    mutex::lock,
    store::{ServerStore, Unavailable},
};

pub(super) struct Chunks {
    pub store: Arc<ServerStore>,
    /// A stopping server keeps its folder for these.
    pub readers: TaskTracker,
    folder: OnceLock<PathBuf>,
    /// Tells other servers that the folder is in use.
    folder_lock: Arc<Mutex<Option<File>>>,
}

impl Chunks {
    pub fn new(store: &Arc<ServerStore>) -> Self {
        Self {
            store: Arc::clone(store),
            readers: TaskTracker::new(),
            folder: OnceLock::new(),
            folder_lock: Arc::default(),
        }
    }

    /// Whether a chunk stays until it is removed, whatever its lifetime.
    pub fn are_on_disk(&self) -> bool {
        !self.store.is_durable
    }

    pub async fn put(
        &self,
        file: &str,
        index: usize,
        contents: &[u8],
        lifetime: Duration,
    ) -> Result<(), Unavailable> {
        let name = name(file, index);
        if !self.are_on_disk() {
            return self.store.create(&name, contents, lifetime).await.map(drop);
        }
        let sealed = self.store.seal(&name, contents)?;
        let is_first = self.folder.get().is_none();
        let own_folder = self.folder().clone();
        let folder_lock = Arc::clone(&self.folder_lock);
        let path = self.path(file, index);
        let write = move || -> io::Result<()> {
            if is_first {
                folder::remove_abandoned(&env::temp_dir());
            }
            // The system may have cleared the folder away since the last chunk.
            folder::create_private_folder(&own_folder)?;
            *lock(&folder_lock) = folder::lock(&own_folder);
            File::create_new(path)?.write_all(&sealed)
        };
        blocking(write).await.map_err(|error| {
            tracing::error!(
                "A file could not be kept in {}: {error}. Set TMPDIR to a folder with room, or set MCP_STORE_URL",
                env::temp_dir().display()
            );
            Unavailable
        })
    }

    /// It is an error too if the chunk has expired or was evicted.
    pub async fn get(&self, file: &str, index: usize) -> Result<Vec<u8>, Unavailable> {
        let name = name(file, index);
        if !self.are_on_disk() {
            return Ok(self.store.read(&name).await?.ok_or(Unavailable)?.contents);
        }
        let path = self.path(file, index);
        let sealed = blocking(move || fs::read(path)).await;
        let contents = sealed.map(|sealed| self.store.open_untrusted(&name, &sealed));
        contents.ok().flatten().ok_or(Unavailable)
    }

    pub async fn remove(&self, file: &str, count: usize) {
        for index in 0..count {
            if self.are_on_disk() {
                let path = self.path(file, index);
                let _ = blocking(move || fs::remove_file(path)).await;
            } else if !self.store.is_down() {
                self.store.discard(&name(file, index)).await;
            }
        }
    }

    /// A process may end without dropping its server.
    pub async fn close(&self, grace: Duration) {
        self.readers.close();
        let _ = tokio::time::timeout(grace, self.readers.wait()).await;
        self.remove_folder();
    }

    fn remove_folder(&self) {
        if let Some(folder) = self.folder.get() {
            let _ = fs::remove_dir_all(folder);
        }
    }

    fn folder(&self) -> &PathBuf {
        self.folder.get_or_init(|| {
            let unguessable = self.store.name_for(&("files", self.store.memory_id));
            env::temp_dir().join(format!("{}{unguessable}", folder::PREFIX))
        })
    }

    fn path(&self, file: &str, index: usize) -> PathBuf {
        self.folder().join(format!("{file}.{index}"))
    }
}

impl Drop for Chunks {
    fn drop(&mut self) {
        self.remove_folder();
    }
}

fn name(file: &str, index: usize) -> String {
    format!("chunk:{file}:{index}")
}
