//! Reads a file for a local caller, from the folders that are allowed and from nowhere else.
//!
//! A path is first resolved to one without links or `..`, which must lie in a folder. That path is
//! then opened a step at a time, following no link. So a link that appears in between opens nothing.

use std::{
    env,
    ffi::OsStr,
    fs::File,
    io,
    path::{Component, Path, PathBuf, Prefix},
};

use percent_encoding::percent_decode_str;

use crate::percent;

#[derive(Debug)]
pub(super) enum Refusal {
    /// Whether something exists outside the folders is not the caller's to learn.
    NotInFolders,
    /// It is relative, and more than one folder has it.
    Ambiguous,
    /// Its name, or that of a folder on the way to it, starts with a dot.
    Hidden,
    NotRegular,
    Unreadable(io::Error),
}

/// Gives the open file, and its size.
pub(super) fn open(path: &Path, folders: &[PathBuf]) -> Result<(File, u64), Refusal> {
    let (folder, resolved) = resolve(path, folders)?;
    // To open a device may already have an effect.
    let metadata = resolved.symlink_metadata().map_err(Refusal::Unreadable)?;
    if !metadata.is_file() {
        return Err(Refusal::NotRegular);
    }
    open_resolved(&folder, &resolved)
}

/// The folder that holds the file, and the file, both without links.
fn resolve(path: &Path, folders: &[PathBuf]) -> Result<(PathBuf, PathBuf), Refusal> {
    if is_on_network(path) && !folders.iter().any(|folder| path.starts_with(folder)) {
        return Err(Refusal::NotInFolders);
    }
    let folders = folders.iter().map(|folder| folder.canonicalize());
    let folders: Vec<_> = folders.filter_map(Result::ok).collect();
    // An absolute path replaces what it is joined to.
    let candidates = folders.iter().map(|base| base.join(path).canonicalize());
    let mut found = candidates.filter_map(|candidate| {
        let resolved = candidate.ok()?;
        let holders = folders.iter().filter(|folder| resolved.starts_with(folder));
        // An inner folder could be replaced by whoever can write to an outer one.
        Some((holders.min()?.clone(), resolved))
    });
    let first = found.next().ok_or(Refusal::NotInFolders)?;
    if !found.all(|other| other == first) {
        return Err(Refusal::Ambiguous);
    }
    let (_, resolved) = &first;
    match folders.iter().any(|folder| is_in_view(resolved, folder)) {
        true => Ok(first),
        false => Err(Refusal::Hidden),
    }
}

/// A project keeps its credentials under names that start with a dot, such as `.env` and `.git`.
fn is_in_view(file: &Path, folder: &Path) -> bool {
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".");
    let steps = file.strip_prefix(folder);
    steps.is_ok_and(|steps| !steps.iter().any(is_hidden))
}

/// Windows sends the user's credentials to a host as soon as such a path is looked at.
fn is_on_network(path: &Path) -> bool {
    matches!(
        path.components().next(),
        Some(Component::Prefix(prefix))
            if !matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_))
    )
}

fn open_resolved(folder: &Path, resolved: &Path) -> Result<(File, u64), Refusal> {
    let steps = resolved.strip_prefix(folder);
    let steps = steps.map_err(|_| Refusal::NotInFolders)?;
    let file = open_without_links(folder, steps).map_err(Refusal::Unreadable)?;
    let metadata = file.metadata().map_err(Refusal::Unreadable)?;
    match metadata.is_file() {
        true => Ok((file, metadata.len())),
        false => Err(Refusal::NotRegular),
    }
}

#[cfg(unix)]
fn open_without_links(folder: &Path, steps: &Path) -> io::Result<File> {
    use rustix::fs::{CWD, Mode, OFlags, openat};

    // Without NONBLOCK, a FIFO would hold the thread until someone wrote to it.
    let flags =
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let mut opened = openat(CWD, folder, flags, Mode::empty())?;
    for step in steps {
        opened = openat(&opened, step, flags, Mode::empty())?;
    }
    Ok(opened.into())
}

/// What is open and not shared for deleting cannot be replaced, so each step is held until the last.
#[cfg(windows)]
fn open_without_links(folder: &Path, steps: &Path) -> io::Result<File> {
    use std::os::windows::fs::OpenOptionsExt;

    const SHARE_READ_AND_WRITE: u32 = 0x3;
    const BACKUP_SEMANTICS: u32 = 0x0200_0000;
    const OPEN_REPARSE_POINT: u32 = 0x0020_0000;
    let hold = |path: &Path| {
        let file = (File::options().read(true))
            .share_mode(SHARE_READ_AND_WRITE)
            .custom_flags(BACKUP_SEMANTICS | OPEN_REPARSE_POINT)
            .open(path)?;
        match file.metadata()?.is_symlink() {
            true => Err(io::Error::other("it changed while it was being opened")),
            false => Ok(file),
        }
    };
    let mut path = folder.to_owned();
    let mut held = vec![hold(&path)?];
    for step in steps {
        path.push(step);
        held.push(hold(&path)?);
    }
    // A file that is kept in the cloud gives its contents only when it is opened in the usual way.
    File::open(path)
}

/// A path as a model writes one.
pub(super) fn parse(text: &str) -> PathBuf {
    from_url(text).unwrap_or_else(|| with_home(text))
}

/// No shell stands between a host's configuration, or a model, and the server.
pub(super) fn with_home(text: &str) -> PathBuf {
    match (Path::new(text).strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => text.into(),
    }
}

/// `None` unless it is a `file:` URL of this machine.
pub(crate) fn from_url(url: &str) -> Option<PathBuf> {
    let rest = ["file://localhost", "file://", "file:"]
        .iter()
        .find_map(|start| {
            let (head, rest) = url.split_at_checked(start.len())?;
            head.eq_ignore_ascii_case(start).then_some(rest)
        })?;
    let path = percent_decode_str(rest).decode_utf8().ok()?;
    // On Windows the drive follows the first slash.
    let on_drive = path.strip_prefix('/')?;
    Some(if cfg!(windows) { on_drive } else { &path }.into())
}

/// `path` is absolute.
pub(crate) fn to_url(path: &Path) -> String {
    let part = |component: Component<'_>| {
        let text = component.as_os_str().to_string_lossy();
        match component {
            Component::RootDir => String::new(),
            Component::Prefix(_) => format!("/{text}"),
            _ => format!("/{}", percent::encode(&text)),
        }
    };
    let path: String = path.components().map(part).collect();
    format!("file://{}", if path.is_empty() { "/" } else { &path })
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    const NAMES: [&str; 4] = ["a", "b", "in", "in2"];

    fn read(path: &Path, folder: &Path) -> Option<String> {
        let (file, _) = open(path, &[folder.to_owned()]).ok()?;
        Some(io::read_to_string(file).unwrap())
    }

    fn random_path(random: &mut fastrand::Rng, top: &Path) -> PathBuf {
        let start = if random.u8(..4) == 0 {
            top
        } else {
            "".as_ref()
        };
        let steps = NAMES.into_iter().chain(["..", ".", "file"]);
        let steps: Vec<_> = steps.collect();
        let count = random.usize(1..5);
        let path: PathBuf = (0..count)
            .map(|_| steps[random.usize(..steps.len())])
            .collect();
        start.join(path)
    }

    /// Each folder has a file that says whether it is inside `in`, and links that lead anywhere.
    fn grow(random: &mut fastrand::Rng, top: &Path, folder: &Path, depth: u32) {
        let is_inside = folder.starts_with(top.join("in"));
        let side = if is_inside { "inside" } else { "outside" };
        fs::write(folder.join("file"), format!("{side} {}", random.u64(..))).unwrap();
        for path in NAMES.map(|name| folder.join(name)) {
            if depth == 0 || (depth < 3 && random.bool()) {
                fs::create_dir(&path).unwrap();
                grow(random, top, &path, depth + 1);
            } else {
                symlink(random_path(random, top), path).unwrap();
            }
        }
    }

    #[test]
    fn a_file_is_read_exactly_if_the_system_finds_it_inside() {
        let mut outcomes = [0; 2];
        for seed in 0..20 {
            let random = &mut fastrand::Rng::with_seed(seed);
            let temporary = tempfile::tempdir().unwrap();
            // No path has enough `..` to leave the temporary folder by itself.
            let top = &temporary.path().join("1/2/3/4");
            fs::create_dir_all(top).unwrap();
            grow(random, top, top, 0);
            let folder = &top.join("in");
            for _ in 0..300 {
                let path = &random_path(random, top).join("file");
                let found = fs::read_to_string(folder.join(path)).ok();
                let is_inside = |text: &String| text.starts_with("inside");
                if let Some(text) = &found {
                    outcomes[usize::from(is_inside(text))] += 1;
                }
                let expected = found.filter(is_inside);
                assert_eq!(read(path, folder), expected, "seed {seed}: {path:?}");
            }
        }
        assert!(outcomes.iter().all(|count| *count > 100), "{outcomes:?}");
    }

    #[test]
    fn what_changes_between_the_check_and_the_opening_is_not_followed() {
        let changes: [fn(&Path, &Path); 3] = [
            |inner, outside| symlink(outside.join("file"), inner.join("file")).unwrap(),
            |inner, outside| {
                fs::remove_dir(inner).unwrap();
                symlink(outside, inner).unwrap();
            },
            |inner, _| {
                let mut command = std::process::Command::new("mkfifo");
                assert!(command.arg(inner.join("file")).status().unwrap().success());
            },
        ];
        for change in changes {
            let allowed = tempfile::tempdir().unwrap();
            let outside = tempfile::tempdir().unwrap();
            let inner = allowed.path().join("inner");
            fs::create_dir(&inner).unwrap();
            fs::write(inner.join("file"), "inside").unwrap();
            fs::write(outside.path().join("file"), "outside").unwrap();
            let folders = [inner.clone(), allowed.path().to_owned()];
            let (folder, resolved) = resolve(&inner.join("file"), &folders).unwrap();
            assert!(open_resolved(&folder, &resolved).is_ok());
            fs::remove_file(&resolved).unwrap();
            change(&inner, outside.path());
            assert!(open_resolved(&folder, &resolved).is_err());
        }
    }

    #[test]
    fn a_url_gives_back_its_path() {
        for path in ["/", "/a b/100%/é#?.txt"].map(Path::new) {
            assert_eq!(from_url(&to_url(path)).as_deref(), Some(path));
        }
        for url in ["file://localhost/a", "FILE:///a", "file:/a"] {
            assert_eq!(from_url(url), Some("/a".into()));
        }
        assert_eq!(from_url("file://other/a"), None);
    }
}
