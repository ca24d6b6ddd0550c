//! A description's main file, while overlays can still change it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{
    Files,
    document::{MAX_BYTES, parse, read_file},
    files::OUTSIDE,
    overlay, word,
};

pub(in crate::openapi) struct Draft {
    root: Value,
    /// Its folder and its name there, unless it was given as text.
    home: Option<(PathBuf, String)>,
    /// How many more bytes its overlays and other files may have.
    room: usize,
}

impl Draft {
    pub fn read(path: &Path) -> Result<Self, String> {
        let mut room = MAX_BYTES;
        let root = read_file(path, &mut room)?;
        check_version(&root)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        let folder = fs::canonicalize(folder.unwrap_or(Path::new(".")));
        let folder = folder.map_err(|error| error.to_string())?;
        Ok(Self {
            root,
            home: Some((folder, name.into_owned())),
            room,
        })
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let mut room = MAX_BYTES;
        let root = parse(text.as_bytes(), &mut room)?;
        check_version(&root)?;
        Ok(Self {
            root,
            home: None,
            room,
        })
    }

    pub fn overlay_file(&mut self, path: &Path) -> Result<(), String> {
        let overlay = read_file(path, &mut self.room)?;
        self.overlay(&overlay)
    }

    pub fn overlay_text(&mut self, text: &str) -> Result<(), String> {
        let overlay = parse(text.as_bytes(), &mut self.room)?;
        self.overlay(&overlay)
    }

    fn overlay(&mut self, overlay: &Value) -> Result<(), String> {
        overlay::apply(overlay, &mut self.root, &mut self.room)?;
        check_version(&self.root).map_err(|why| format!("it spoils the description: {why}"))
    }

    /// Reads the files that it refers to.
    pub fn finish(mut self) -> Files {
        let Some((folder, main)) = self.home else {
            let why = "a description that is given as text has no folder";
            return Files::gather(self.root, "", |_| Err(why.to_owned()));
        };
        Files::gather(self.root, &main, |name| {
            // Links are resolved first, so that none leads out of the folder.
            let path = fs::canonicalize(folder.join(name)).map_err(|error| error.to_string())?;
            if !path.starts_with(&folder) {
                return Err(OUTSIDE.to_owned());
            }
            if !path.is_file() {
                return Err("it is not a file".to_owned());
            }
            read_file(&path, &mut self.room)
        })
    }
}

/// Refuses what is not a description of a version that we know.
fn check_version(root: &Value) -> Result<(), String> {
    match word(&root["openapi"]).or_else(|| word(&root["swagger"])) {
        Some(version) if matches!(version.split('.').next(), Some("2" | "3")) => Ok(()),
        Some(version) => Err(format!(
            "its version is {version:?}, and only OpenAPI 3 and Swagger 2.0 can be read"
        )),
        None => Err("it is not an OpenAPI description: it has no `openapi` field".to_owned()),
    }
}
