//! A log file that is made on first use and rotated by size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::observe::lines::LineWriter;

pub(super) const MAX_FILE_BYTES: u64 = 10 * 1024 * 1024;
const ROTATED_FILES_KEPT: u64 = 5;

pub(super) struct LogFile {
    folder: PathBuf,
    name: String,
    /// The file, and its size.
    open: Option<(File, u64)>,
}

impl LogFile {
    pub(super) fn new(folder: &Path, stem: &str) -> Self {
        // A server may be named `@team/notes`, and its log still belongs in the folder.
        let stem = stem.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_");
        Self {
            folder: folder.to_owned(),
            name: format!("{stem}.log"),
            open: None,
        }
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder.join(&self.name)
    }

    fn reopen(&self) -> io::Result<(File, u64)> {
        fs::create_dir_all(&self.folder)?;
        let mut file = File::options()
            .append(true)
            .create(true)
            .open(self.path())?;
        let mut writer = LineWriter::default();
        writer.inspect(&file, &self.path());
        writer.end_line(&mut file)?;
        let size = file.metadata()?.len();
        Ok((file, size))
    }

    /// Gives each file the next number, from `name.log.1` for the newest. The oldest is replaced.
    fn rotate(&self) -> io::Result<()> {
        let numbered = |number| match number {
            0 => self.path(),
            _ => self.folder.join(format!("{}.{number}", self.name)),
        };
        for number in (0..ROTATED_FILES_KEPT).rev() {
            match fs::rename(numbered(number), numbered(number + 1)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}

impl Write for LogFile {
    /// A failure closes the file, so that the next write starts afresh.
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        let (mut file, mut size) = self.open.take().map_or_else(|| self.reopen(), Ok)?;
        if size + lines.len() as u64 >= MAX_FILE_BYTES {
            self.rotate()?;
            (file, size) = self.reopen()?;
        }
        file.write_all(lines)?;
        self.open = Some((file, size + lines.len() as u64));
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
