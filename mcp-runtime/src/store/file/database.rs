//! Opening the store's file, which is a redb database, and running transactions on it.

use std::{
    fs::File,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use redb::{DatabaseError, ReadableDatabase, TableDefinition, TableHandle, backends::FileBackend};

use super::tables::{Tables, Totals};
use crate::store::StoreError;

/// Its one row is `version`, the version of the other tables.
pub(super) const FORMAT: TableDefinition<'_, &str, u32> = TableDefinition::new("mcp-runtime");
const VERSION: u32 = 1;
/// redb's default is a gigabyte, and the system caches the file anyway.
const CACHE_BYTES: usize = 16 << 20;
/// A host may start a server again while the one that it has stopped is still on its way out.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Database {
    path: PathBuf,
    max_bytes: usize,
    open: Option<(redb::Database, Totals)>,
}

impl Database {
    pub fn new(path: PathBuf, max_bytes: usize) -> Self {
        Self {
            path,
            max_bytes,
            open: None,
        }
    }

    /// Runs `work` on what has not expired, and syncs its changes to the disk.
    pub fn transact(
        &mut self,
        work: impl FnOnce(&mut Tables<'_>) -> Result<(), StoreError>,
    ) -> Result<(), String> {
        self.try_transact(work)
            .map_err(|error| format!("cannot use the store file {}: {error}", self.path.display()))
    }

    /// A failure closes the file, because redb refuses all work after one until it is opened again.
    fn try_transact(
        &mut self,
        work: impl FnOnce(&mut Tables<'_>) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let (database, mut totals) = self.open.take().map_or_else(|| self.reopen(), Ok)?;
        let transaction = database.begin_write()?;
        let mut tables = Tables::open(&transaction, &mut totals)?;
        tables.remove_expired()?;
        work(&mut tables)?;
        if tables.close() {
            transaction.commit()?;
        } else {
            transaction.abort()?;
        }
        self.open = Some((database, totals));
        Ok(())
    }

    fn reopen(&self) -> Result<(redb::Database, Totals), StoreError> {
        let database = lock(&self.path)?;
        check_format(&database)?;
        let transaction = database.begin_write()?;
        transaction.open_table(FORMAT)?.insert("version", VERSION)?;
        let totals = Totals::count(&transaction, self.max_bytes)?;
        transaction.commit()?;
        Ok((database, totals))
    }
}

fn lock(path: &Path) -> Result<redb::Database, StoreError> {
    let mut options = File::options();
    options.read(true).write(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let deadline = Instant::now() + LOCK_TIMEOUT;
    loop {
        let backend = FileBackend::new(options.open(path)?);
        let mut builder = redb::Builder::new();
        match builder
            .set_cache_size(CACHE_BYTES)
            .create_with_backend(backend)
        {
            Err(DatabaseError::DatabaseAlreadyOpen) if Instant::now() < deadline => {
                thread::sleep(LOCK_RETRY_INTERVAL);
            }
            Err(DatabaseError::DatabaseAlreadyOpen) => {
                let problem = "another process has it open. Stop that one, give each its own file \
                               in MCP_STORE_URL, or let them share Redis";
                return Err(problem.into());
            }
            opened => return Ok(opened?),
        }
    }
}

/// Passes a database that is empty, or has the tables of this release.
fn check_format(database: &redb::Database) -> Result<(), StoreError> {
    let transaction = database.begin_read()?;
    let tables: Vec<_> = transaction.list_tables()?.collect();
    if tables.is_empty() {
        return Ok(());
    }
    if !tables.iter().any(|table| table.name() == FORMAT.name()) {
        return Err("it is another program's database. Name another file in MCP_STORE_URL".into());
    }
    let version = transaction.open_table(FORMAT)?.get_owned("version")?;
    match version.map_or(0, |version| version.value()) {
        VERSION => Ok(()),
        other => Err(format!(
            "its format has version {other}, and this release reads version {VERSION}. \
             Run the release that wrote it, or name another file in MCP_STORE_URL"
        )
        .into()),
    }
}
