//! The requests of the Skills extension. A skill is the embedded files under one `skill://name/`.

use std::{collections::BTreeMap, fmt::Write, sync::Arc};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::ResourceEntry;
use crate::{
    handler::context::{Caller, Era},
    handler::tool::Embedded,
    pipeline::{Catalog, List, Pipeline, Refusal, outcome::excerpt},
    wire::Outcome,
};

/// In the form of a skill's manifest.
pub(crate) fn digest(bytes: &[u8]) -> String {
    let mut text = "sha256:".to_owned();
    for byte in Sha256::digest(bytes) {
        // Writing to a string cannot fail.
        let _ = write!(text, "{byte:02x}");
    }
    text
}

impl ResourceEntry {
    /// Only a `SKILL.md` has it.
    fn front_matter(&self) -> Option<&'static str> {
        self.embedded.as_ref()?.front_matter()
    }

    fn bytes(&self) -> &[u8] {
        self.embedded.as_ref().map_or(&[], Embedded::bytes)
    }

    fn in_manifest(&self) -> Value {
        let digest = self.digest.get_or_init(|| digest(self.bytes()));
        json!({"uri": self.uri, "digest": digest, "size": self.bytes().len()})
    }
}

impl Catalog {
    pub fn has_skills(&self) -> bool {
        self.resources.iter().any(|it| it.front_matter().is_some())
    }

    fn skill_files_under(&self, folder: &str) -> Vec<&ResourceEntry> {
        let is_under = |file: &&ResourceEntry| {
            matches!(file.embedded, Some(Embedded::SkillFile { .. }))
                && (file.uri.strip_prefix(folder)).is_some_and(|rest| rest.starts_with('/'))
        };
        self.resources.iter().filter(is_under).collect()
    }
}

impl Pipeline {
    pub(in crate::pipeline) async fn visible_skills(
        &self,
        caller: Option<&Arc<Caller>>,
    ) -> Vec<Value> {
        let resources = self.catalog.resources.iter();
        let skills = resources.filter(|it| it.front_matter().is_some());
        let skills = futures_util::future::join_all(skills.map(|it| self.skill(it, caller))).await;
        skills.into_iter().flatten().collect()
    }

    pub async fn get_skill(
        &self,
        uri: &str,
        caller: Option<&Arc<Caller>>,
        era: Era,
    ) -> Result<Value, Refusal> {
        let unknown = || not_found("Skill", uri);
        let main = self.catalog.resources.iter().find(|it| it.uri == uri);
        let skill = self.skill(main.ok_or_else(unknown)?, caller).await;
        let result = json!({"skill": skill.ok_or_else(unknown)?});
        Ok(self.with_list_fields(List::Skills, era, result))
    }

    /// What is directly inside a folder of a skill. It comes whole, since a skill has few files.
    pub async fn read_directory(
        &self,
        uri: &str,
        caller: Option<&Arc<Caller>>,
        era: Era,
    ) -> Result<Value, Refusal> {
        let folder = uri.strip_suffix('/').unwrap_or(uri);
        // Without a skill's name, the rest of each URI would pass for a path.
        let files = match folder.strip_prefix("skill://") {
            Some(_) => self.catalog.skill_files_under(folder),
            None => Vec::new(),
        };
        let mut children = BTreeMap::new();
        for file in self.visible_files(files, caller).await {
            let path = &file.uri[folder.len() + 1..];
            let (part, mut child) = match path.split_once('/') {
                Some((part, _)) => {
                    let uri = format!("{folder}/{part}");
                    (part, json!({"uri": uri, "mimeType": "inode/directory"}))
                }
                None => (path, file.listing.clone()),
            };
            if file.front_matter().is_none() {
                child["name"] = json!(percent_decode_str(part).decode_utf8_lossy());
            }
            children.insert(part, child);
        }
        if children.is_empty() {
            return Err(not_found("Directory", uri));
        }
        let result = json!({"resources": children.into_values().collect::<Value>()});
        Ok(self.with_list_fields(List::Skills, era, result))
    }

    /// A manifest must be whole, so a caller who may not see one of the files gets none.
    async fn skill(&self, main: &ResourceEntry, caller: Option<&Arc<Caller>>) -> Option<Value> {
        let front_matter: Value = serde_json::from_str(main.front_matter()?).ok()?;
        let (folder, _) = main.uri.rsplit_once('/')?;
        let files = self.catalog.skill_files_under(folder);
        let count = files.len();
        let files = self.visible_files(files, caller).await;
        (files.len() == count).then(|| {
            let manifest: Value = files.iter().map(|file| file.in_manifest()).collect();
            json!({"uri": main.uri, "frontmatter": front_matter, "resources": manifest})
        })
    }

    async fn visible_files<'a>(
        &self,
        files: Vec<&'a ResourceEntry>,
        caller: Option<&Arc<Caller>>,
    ) -> Vec<&'a ResourceEntry> {
        self.visible(files, caller, |it| (&it.entry, Some(&it.uri)))
            .await
    }
}

fn not_found(kind: &str, uri: &str) -> Refusal {
    let message = format!("{kind} not found: {}", excerpt(uri));
    Refusal::new(Refusal::INVALID_PARAMS, message).ending_as(Outcome::NotFound)
}
