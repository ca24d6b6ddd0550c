//! Writes the images, audio and binary resources of a result to files.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use clap::{Arg, ArgMatches, value_parser};
use serde_json::Value;

use super::terminal;
use crate::contract::tool_json;

pub(super) fn save_option() -> Arg {
    Arg::new("save")
        .long("save")
        .value_name("FOLDER")
        .value_parser(value_parser!(PathBuf))
        .help("Write the result's images, audio and binary resources to new files there")
}

pub(super) struct Folder<'a>(&'a Path);

impl<'a> Folder<'a> {
    /// Made before the call, so that a bad path does not cost a write its result.
    pub fn of(matches: &'a ArgMatches) -> Result<Option<Self>, String> {
        let Some(path) = matches.get_one::<PathBuf>("save") else {
            return Ok(None);
        };
        let failed = |error| format!("cannot save in {}: {error}", path.display());
        fs::create_dir_all(path).map_err(failed)?;
        Ok(Some(Self(path)))
    }

    pub fn save(&self, tool: &str, result: &Value) -> Result<(), String> {
        let stem = plain(tool);
        let binaries = tool_json::blocks(result).filter_map(|block| {
            let block = block.get("resource").unwrap_or(block);
            let data = block["data"].as_str().or(block["blob"].as_str())?;
            Some((data, block["mimeType"].as_str().unwrap_or_default()))
        });
        let mut numbers = 1..;
        for (data, mime_type) in binaries {
            // Some encoders break their lines.
            let bytes = STANDARD.decode(data.split_ascii_whitespace().collect::<String>());
            let bytes = bytes.map_err(|error| format!("a block is not base64: {error}"))?;
            let extension = extension(mime_type);
            let names = numbers
                .by_ref()
                .map(|it: u64| format!("{stem}-{it}.{extension}"));
            let written = self.write_new(names, &bytes);
            let path =
                written.map_err(|it| format!("cannot save in {}: {it}", self.0.display()))?;
            terminal::remark(format_args!("Saved {}", path.display()));
        }
        if numbers.start == 1 {
            terminal::remark("The result has no image, audio or binary resource to save.");
        }
        Ok(())
    }

    /// Takes the first name that is free, so nothing is overwritten.
    fn write_new(&self, names: impl Iterator<Item = String>, bytes: &[u8]) -> io::Result<PathBuf> {
        for path in names.map(|name| self.0.join(name)) {
            match File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                file => return file?.write_all(bytes).map(|()| path),
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }
}

/// A name that cannot leave its folder.
fn plain(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_")
}

/// Only of types that no system runs, since the server chooses the type.
fn extension(mime_type: &str) -> &'static str {
    let essence = mime_type.split(';').next().unwrap_or_default();
    match &*essence.trim().to_ascii_lowercase() {
        "image/png" => "png",
        "image/jpeg" | "image/jpg" => "jpg",
        "image/gif" => "gif",
        "image/webp" => "webp",
        "image/svg+xml" => "svg",
        "audio/wav" | "audio/x-wav" => "wav",
        "audio/mpeg" => "mp3",
        "audio/ogg" => "ogg",
        "application/pdf" => "pdf",
        _ => "bin",
    }
}
