//! The Skills extension. A skill is the embedded files under one `skill://name/`.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, PoisonError},
};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::interface::{Answering, Extension, Setup};
use crate::{
    call::shared::Shared,
    catalog::{registry::Catalog, resource::ResourceEntry},
    handler::{
        context::{Caller, Request},
        tool::{Embedded, SKILLS_EXTENSION},
    },
    wire::{Method, Outcome, Params, Refusal, excerpt},
};

/// In the form of a skill's manifest.
pub(crate) fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

#[derive(Default)]
pub(crate) struct Skills {
    /// By URI. Each is made when a manifest first needs it.
    digests: Mutex<HashMap<String, String>>,
}

pub(super) fn install(setup: &mut Setup<'_>) {
    setup.extensions.push(Arc::new(Skills::default()));
}

impl Extension for Skills {
    fn capability(&self, catalog: &Catalog) -> Option<(&'static str, Value)> {
        let has_skills = catalog
            .resources
            .iter()
            .any(|file| front_matter(file).is_some());
        has_skills.then(|| (SKILLS_EXTENSION, json!({"directoryRead": true})))
    }

    fn methods(&self) -> &'static [Method] {
        &[Method::ListSkills, Method::GetSkill, Method::ReadDirectory]
    }

    fn answer<'a>(
        self: Arc<Self>,
        shared: &'a Arc<Shared>,
        method: Method,
        params: &'a Params,
        request: &'a Request,
    ) -> Answering<'a> {
        let catalog = &shared.catalog;
        let caller = request.origin.caller.as_ref();
        Box::pin(async move {
            let result = match method {
                Method::GetSkill => {
                    self.get(catalog, params.require_str("uri")?, caller)
                        .await?
                }
                Method::ReadDirectory => {
                    read_directory(catalog, params.require_str("uri")?, caller).await?
                }
                _ => {
                    let cursor = params.cursor()?;
                    let skills = self.list(catalog, caller).await;
                    shared
                        .lists()
                        .page("skills", &Vec::from_iter(&skills), cursor)?
                }
            };
            Ok(shared
                .lists()
                .finish(false, request.era, result)
                .to_string())
        })
    }
}

impl Skills {
    fn in_manifest(&self, file: &ResourceEntry) -> Value {
        let bytes = file.embedded.as_ref().map_or(&[][..], Embedded::bytes);
        let mut digests = self.digests.lock().unwrap_or_else(PoisonError::into_inner);
        let digest = digests
            .entry(file.uri.clone())
            .or_insert_with(|| digest(bytes));
        json!({"uri": file.uri, "digest": digest, "size": bytes.len()})
    }

    /// The skills that this caller may see.
    pub async fn list(&self, catalog: &Catalog, caller: Option<&Arc<Caller>>) -> Vec<Value> {
        let resources = catalog.resources.iter();
        let skills = resources.filter(|file| front_matter(file).is_some());
        let skills =
            futures_util::future::join_all(skills.map(|main| self.skill(catalog, main, caller)))
                .await;
        skills.into_iter().flatten().collect()
    }

    async fn get(
        &self,
        catalog: &Catalog,
        uri: &str,
        caller: Option<&Arc<Caller>>,
    ) -> Result<Value, Refusal> {
        let missing = || unknown("Skill", uri);
        let main = catalog.resources.iter().find(|file| file.uri == uri);
        let skill = self.skill(catalog, main.ok_or_else(missing)?, caller).await;
        Ok(json!({"skill": skill.ok_or_else(missing)?}))
    }

    /// A manifest must be whole, so a caller who may not see one of the files gets none.
    async fn skill(
        &self,
        catalog: &Catalog,
        main: &ResourceEntry,
        caller: Option<&Arc<Caller>>,
    ) -> Option<Value> {
        let front_matter: Value = serde_json::from_str(front_matter(main)?).ok()?;
        let (folder, _) = main.uri.rsplit_once('/')?;
        let files = files_under(catalog, folder);
        let count = files.len();
        let files = visible_files(catalog, files, caller).await;
        (files.len() == count).then(|| {
            let manifest: Value = files.iter().map(|file| self.in_manifest(file)).collect();
            json!({"uri": main.uri, "frontmatter": front_matter, "resources": manifest})
        })
    }
}

fn unknown(kind: &str, uri: &str) -> Refusal {
    let message = format!("{kind} not found: {}", excerpt(uri));
    Refusal::new(Refusal::INVALID_PARAMS, message).ending_as(Outcome::NotFound)
}

/// What is directly inside a folder of a skill. It comes whole, since a skill has few files.
async fn read_directory(
    catalog: &Catalog,
    uri: &str,
    caller: Option<&Arc<Caller>>,
) -> Result<Value, Refusal> {
    let folder = uri.strip_suffix('/').unwrap_or(uri);
    // Without a skill's name, the rest of each URI would pass for a path.
    let files = match folder.strip_prefix("skill://") {
        Some(_) => files_under(catalog, folder),
        None => Vec::new(),
    };
    let mut children = BTreeMap::new();
    for file in visible_files(catalog, files, caller).await {
        let path = &file.uri[folder.len() + 1..];
        let (part, mut child) = match path.split_once('/') {
            Some((part, _)) => {
                let uri = format!("{folder}/{part}");
                (part, json!({"uri": uri, "mimeType": "inode/directory"}))
            }
            None => (path, file.listing.clone()),
        };
        if front_matter(file).is_none() {
            child["name"] = json!(percent_decode_str(part).decode_utf8_lossy());
        }
        children.insert(part, child);
    }
    if children.is_empty() {
        return Err(unknown("Directory", uri));
    }
    Ok(json!({"resources": children.into_values().collect::<Value>()}))
}

async fn visible_files<'a>(
    catalog: &Catalog,
    files: Vec<&'a ResourceEntry>,
    caller: Option<&Arc<Caller>>,
) -> Vec<&'a ResourceEntry> {
    catalog
        .visible(files, caller, |file| (&file.entry, Some(&file.uri)))
        .await
}

/// Only a `SKILL.md` has it.
fn front_matter(file: &ResourceEntry) -> Option<&'static str> {
    file.embedded.as_ref()?.front_matter()
}

fn files_under<'a>(catalog: &'a Catalog, folder: &str) -> Vec<&'a ResourceEntry> {
    let is_under = |file: &&ResourceEntry| {
        matches!(file.embedded, Some(Embedded::SkillFile { .. }))
            && (file.uri.strip_prefix(folder)).is_some_and(|rest| rest.starts_with('/'))
    };
    catalog.resources.iter().filter(is_under).collect()
}
