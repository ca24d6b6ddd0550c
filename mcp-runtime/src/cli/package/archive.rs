//! Archives that hold no time, owner or other trace of the machine, so that the same files always
//! give the same bytes.

use std::{
    borrow::Cow,
    io::{self, Cursor, Write},
};

use flate2::{Compression, write::GzEncoder};
use serde_json::Value;
use zip::{CompressionMethod, DateTime, System, ZipWriter, write::SimpleFileOptions};

/// The date of npm's own archives, in 1985. Some tools take a time of 0 for a missing file.
const TAR_TIME: u64 = 499_162_500;

/// A file in an archive, or in the output folder.
#[derive(Clone)]
pub(super) struct File<'a> {
    pub path: String,
    pub bytes: Cow<'a, [u8]>,
    is_program: bool,
}

impl<'a> File<'a> {
    pub fn new(path: impl Into<String>, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self {
            path: path.into(),
            bytes: bytes.into(),
            is_program: false,
        }
    }

    pub fn program(path: impl Into<String>, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self {
            is_program: true,
            ..Self::new(path, bytes)
        }
    }

    /// A key of the outer object is left out if its value is `null`.
    pub fn json(path: impl Into<String>, mut value: Value) -> Self {
        if let Some(object) = value.as_object_mut() {
            object.retain(|_, member| !member.is_null());
        }
        Self::new(path, format!("{value:#}\n").into_bytes())
    }

    fn mode(&self) -> u32 {
        if self.is_program { 0o755 } else { 0o644 }
    }
}

pub(super) fn zip(files: &[File<'_>]) -> io::Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for file in files {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::DEFAULT)
            .system(System::Unix)
            .unix_permissions(file.mode());
        archive.start_file(&file.path, options)?;
        archive.write_all(&file.bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}

pub(super) fn tar_gz(folder: &str, files: &[File<'_>]) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for file in files {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(file.bytes.len() as u64);
        header.set_mode(file.mode());
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(TAR_TIME);
        archive.append_data(&mut header, format!("{folder}/{}", file.path), &*file.bytes)?;
    }
    archive.into_inner()?.finish()
}
