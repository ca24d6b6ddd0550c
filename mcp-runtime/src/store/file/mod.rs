//! The store in one file, for one process.
//!
//! Only a thread of its own touches the disk. It runs all the commands that are waiting in one
//! transaction, and answers them when that is synced, so what a caller was told survives a crash.

mod database;
mod tables;
#[cfg(test)]
mod tests;

use std::{path::PathBuf, sync::OnceLock, thread, time::Duration};

use tokio::sync::{mpsc, oneshot};

use super::{Allowance, Listener, MemoryStore, Store, StoreError, StoreFuture, capacity::Full};
use database::Database;
use tables::Tables;

/// Further commands wait with their callers, who can give up, so a hung disk takes little memory.
const MAX_QUEUED_COMMANDS: usize = 256;
const THREAD_ENDED: &str = "the thread that writes its file has ended";

pub(crate) struct FileStore {
    path: PathBuf,
    max_bytes: usize,
    /// The first command starts the thread, so a subcommand that only describes the server leaves
    /// the file alone.
    commands: OnceLock<mpsc::Sender<Command>>,
    /// Every listener is in this process.
    channels: MemoryStore,
}

type Work = Box<dyn FnOnce(&mut Tables<'_>) -> Result<(), StoreError> + Send>;

struct Command {
    /// An error from this aborts the whole transaction.
    work: Work,
    committed: oneshot::Sender<Result<(), String>>,
}

impl FileStore {
    pub fn new(path: PathBuf, max_bytes: usize) -> Self {
        Self {
            path,
            max_bytes,
            commands: OnceLock::new(),
            channels: MemoryStore::new(0),
        }
    }

    /// Creates the file and its folder or repairs it, as needed, and locks it until the store is dropped.
    pub async fn open(&self) -> Result<(), StoreError> {
        if let Some(folder) = self.path.parent() {
            std::fs::create_dir_all(folder).map_err(|error| {
                let folder = folder.display();
                format!("cannot create {folder} for the store: {error}. Name another place in MCP_STORE_URL")
            })?;
        }
        self.run(|_| Ok(())).await
    }

    fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tables<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> StoreFuture<'_, T> {
        let (output_sender, output) = oneshot::channel();
        let work: Work = Box::new(|tables| match work(tables) {
            Err(error) if !error.is::<Full>() => Err(error),
            output => {
                let _ = output_sender.send(output);
                Ok(())
            }
        });
        Box::pin(async move {
            let (committed, commit) = oneshot::channel();
            let commands = self.commands.get_or_init(|| self.start_thread());
            let sent = commands.send(Command { work, committed }).await;
            sent.map_err(|_| THREAD_ENDED)?;
            commit.await.map_err(|_| THREAD_ENDED)??;
            output.await?
        })
    }

    fn start_thread(&self) -> mpsc::Sender<Command> {
        let (sender, commands) = mpsc::channel(MAX_QUEUED_COMMANDS);
        let database = Database::new(self.path.clone(), self.max_bytes);
        let builder = thread::Builder::new().name("file store".to_owned());
        if let Err(error) = builder.spawn(|| serve(database, commands)) {
            tracing::error!("Cannot start the thread of the store: {error}");
        }
        sender
    }
}

fn serve(mut database: Database, mut commands: mpsc::Receiver<Command>) {
    let mut batch = Vec::new();
    while commands.blocking_recv_many(&mut batch, MAX_QUEUED_COMMANDS) > 0 {
        let (works, callers): (Vec<_>, Vec<_>) = batch
            .drain(..)
            .map(|command| (command.work, command.committed))
            .unzip();
        let outcome =
            database.transact(|tables| works.into_iter().try_for_each(|work| work(tables)));
        for caller in callers {
            let _ = caller.send(outcome.clone());
        }
    }
}

impl Store for FileStore {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        let key = key.to_owned();
        self.run(move |tables| tables.get(&key))
    }

    fn swap<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        new: Option<(&'a [u8], Duration)>,
    ) -> StoreFuture<'a, bool> {
        let key = key.to_owned();
        let expected = expected.map(<[u8]>::to_vec);
        let (value, lifetime) = new.unwrap_or_default();
        let value = value.to_vec();
        self.run(move |tables| {
            if tables.get(&key)? != expected {
                return Ok(false);
            }
            tables.set(&key, &value, lifetime)?;
            Ok(true)
        })
    }

    fn enter<'a>(
        &'a self,
        set: &'a str,
        member: &'a str,
        lifetime: Duration,
    ) -> StoreFuture<'a, usize> {
        let set = set.to_owned();
        let member = member.to_owned();
        self.run(move |tables| tables.enter(&set, &member, lifetime))
    }

    fn members<'a>(&'a self, set: &'a str) -> StoreFuture<'a, Vec<String>> {
        let set = set.to_owned();
        self.run(move |tables| tables.members(&set))
    }

    fn spend<'a>(
        &'a self,
        allowances: &'a [Allowance],
    ) -> StoreFuture<'a, Option<(usize, Duration)>> {
        let allowances = allowances.to_vec();
        self.run(move |tables| {
            for (index, allowance) in allowances.iter().enumerate() {
                if let Some(wait) = tables.spend(allowance)? {
                    return Ok(Some((index, wait)));
                }
            }
            Ok(None)
        })
    }

    fn publish<'a>(&'a self, channel: &'a str, message: &'a [u8]) -> StoreFuture<'a, ()> {
        self.channels.publish(channel, message)
    }

    fn listen<'a>(&'a self, channel: &'a str, listener: Listener) -> StoreFuture<'a, ()> {
        self.channels.listen(channel, listener)
    }
}
