//! A resource, checked and ready to be read.

use std::{collections::HashSet, sync::Arc, time::Duration};

use serde_json::{Value, json};

use super::{
    entry::{Defaults, Entry, describe},
    module::Module,
    template::Template,
};
use crate::handler::{
    hooks::Kind,
    tool::{Completer, Embedded, Limits, ResourceSpec, variables_of, view_address},
};

pub(crate) struct ResourceEntry {
    pub entry: Entry,
    pub uri: String,
    pub listing: Value,
    pub completers: Vec<(String, Completer)>,
    pub template: Option<Template>,
    pub mime_type: Option<String>,
    pub cache: Duration,
    pub embedded: Option<Embedded>,
    /// Whether it exists only for a caller who has the tool of the same name.
    pub follows_tool: bool,
}

impl ResourceEntry {
    pub fn new(
        spec: ResourceSpec,
        module: &Arc<Module>,
        defaults: Defaults,
    ) -> Result<Self, String> {
        check_uri(&spec.uri)?;
        let template = Template::parse(&spec.uri)?;
        let mut listing = describe(&spec.common);
        let key = if template.is_some() {
            "uriTemplate"
        } else {
            "uri"
        };
        listing[key] = json!(spec.uri);
        if let Some(mime_type) = &spec.mime_type {
            listing["mimeType"] = json!(mime_type);
        }
        if let Some(meta) = spec.embedded.as_ref().and_then(Embedded::meta) {
            listing["_meta"] = meta;
        }
        let mut limits = Limits::new();
        let mut cache = spec.cache;
        if spec.embedded.is_some() {
            // The cap is for what a handler may make. A file's size is the author's own choice.
            limits = limits.bytes(usize::MAX).media(usize::MAX);
            if !module.hooks.rules.is_empty() {
                cache = Duration::ZERO;
            }
        }
        let entry = Entry::new(Kind::Resource, &spec.common, limits, module, defaults)?;
        entry.check_completers(&spec.completers)?;
        if let Some(name) = variables_of(&spec.uri).find(|name| !entry.input.declares(name)) {
            return Err(format!("its schema has no property for `{{{name}}}`"));
        }
        Ok(Self {
            entry,
            uri: spec.uri,
            listing,
            completers: spec.completers,
            template,
            mime_type: spec.mime_type,
            cache,
            embedded: spec.embedded,
            follows_tool: false,
        })
    }

    /// A skill's other files are found through the one that has the front matter.
    pub fn is_listed(&self) -> bool {
        !matches!(
            self.embedded,
            Some(Embedded::SkillFile {
                front_matter: None,
                ..
            })
        )
    }

    pub fn is_view(&self) -> bool {
        matches!(self.embedded, Some(Embedded::View { .. }))
    }

    /// Whether `uri` names it, with no template to fill in.
    pub fn is_at(&self, uri: &str) -> bool {
        if self.is_view() {
            return view_address::is_same_view(&self.uri, uri);
        }
        !self.is_template() && self.uri == uri
    }

    pub fn is_template(&self) -> bool {
        self.template.is_some()
    }
}

/// The macro checks this too, but cannot see a resource that is made at run time.
fn check_uri(uri: &str) -> Result<(), &'static str> {
    let scheme = uri.split_once(':').map_or("", |(scheme, _)| scheme);
    if !scheme.starts_with(|first: char| first.is_ascii_alphabetic()) || scheme.contains('{') {
        return Err("its URI needs a scheme, as in `notes://{id}`");
    }
    if uri.contains(|character: char| character.is_whitespace() || character.is_control()) {
        return Err("its URI cannot hold a space or a control character; percent-encode it");
    }
    if uri.contains("}{") {
        return Err(
            "nothing shows where one variable ends and the next starts; put a `/` between them",
        );
    }
    let mut names = HashSet::new();
    if !variables_of(uri).all(|name| names.insert(name)) {
        return Err("its URI has a variable twice; rename or remove one");
    }
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let is_name = |name: &str| !name.is_empty() && name.bytes().all(is_in_name);
    let has_stray_brace = uri.matches(['{', '}']).count() != 2 * names.len();
    match !has_stray_brace && names.into_iter().all(is_name) {
        true => Ok(()),
        false => Err("write each variable as `{name}` for one segment, or `{+name}` for several"),
    }
}
