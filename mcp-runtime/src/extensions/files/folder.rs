//! The temporary folders in which files are kept.

use std::{
    fs::{self, DirBuilder, File},
    io,
    path::Path,
    time::Duration,
};

/// How the name of each server's folder of chunks starts.
pub(super) const PREFIX: &str = "mcp-files-";
/// A folder that has changed since then is left alone, as its server may be about to lock it.
const ABANDONED_AFTER: Duration = Duration::from_secs(60 * 60);

pub(super) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Marks a folder as in use until the result is dropped, or the process ends in whatever way. Where
/// a folder cannot be locked, as on Windows, none is ever taken for abandoned.
pub(super) fn lock(folder: &Path) -> Option<File> {
    let lock = open(folder).ok()?;
    lock.try_lock_shared().ok()?;
    Some(lock)
}

/// Removes the folders that killed servers have left in `parent`. Nobody can use their chunks again.
pub(super) fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_name().to_string_lossy().starts_with(PREFIX) && is_abandoned(&path) {
            let _ = fs::remove_dir_all(path);
        }
    }
}

fn is_abandoned(folder: &Path) -> bool {
    let changed = folder
        .symlink_metadata()
        .and_then(|metadata| metadata.modified());
    let age = changed.ok().and_then(|time| time.elapsed().ok());
    age.is_some_and(|age| age > ABANDONED_AFTER)
        && open(folder).is_ok_and(|lock| lock.try_lock().is_ok())
}

/// With the dot, only a folder opens, and not a pipe that would block.
fn open(folder: &Path) -> io::Result<File> {
    File::open(folder.join("."))
}

#[cfg(all(test, unix))]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_an_old_folder_of_chunks_that_no_server_holds_is_removed() {
        let parent = tempfile::tempdir().unwrap();
        let make = |name: &str, age: Duration| {
            let folder = parent.path().join(name);
            create_private_folder(&folder).unwrap();
            fs::write(folder.join("chunk"), "").unwrap();
            let opened = open(&folder).unwrap();
            opened.set_modified(SystemTime::now() - age).unwrap();
            folder
        };
        let old = 2 * ABANDONED_AFTER;
        let folders = [
            make("mcp-files-killed", old),
            make("mcp-files-running", old),
            make("mcp-files-new", Duration::ZERO),
            make("mcp-download-1", old),
        ];
        let _running = lock(&folders[1]).unwrap();
        remove_abandoned(parent.path());
        let are_left = folders.map(|folder| folder.exists());
        assert_eq!(are_left, [false, true, true, true]);
    }
}
