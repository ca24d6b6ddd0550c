//! Finding what a request names.

use serde_json::{Value, json};

use super::{entry::Entry, not_found, registry::Catalog, resource::ResourceEntry};
use crate::{
    handler::{
        context::Caller,
        hooks::Kind,
        tool::{Completer, view_address},
    },
    wire::{Method, Refusal, excerpt},
};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Completable<'a> {
    Prompt(&'a str),
    /// By its URI template.
    Resource(&'a str),
}

type Completers<'a> = &'a [(String, Completer)];

impl Catalog {
    /// The resource, and its variables as a JSON object. A fixed URI wins over a template.
    pub fn find_resource(&self, uri: &str) -> Result<(&ResourceEntry, String), Refusal> {
        let resources = || self.resources.iter();
        let at = |uri: &str| resources().find(|resource| resource.is_at(uri));
        let real_name = |alias: &str| Some(self.any_tool(alias)?.entry.name.to_string());
        let fixed = at(uri).or_else(|| at(&view_address::renamed(uri, real_name)?));
        let matching = || {
            resources()
                .find_map(|resource| Some((resource, resource.template.as_ref()?.variables(uri)?)))
        };
        let found = fixed
            .map(|resource| (resource, json!({})))
            .or_else(matching);
        let (resource, variables) = found.ok_or_else(|| not_found::resource(uri))?;
        Ok((resource, variables.to_string()))
    }

    /// Whether any argument has something to suggest.
    pub fn offers_completion(&self) -> bool {
        let prompts = self
            .prompts
            .iter()
            .map(|prompt| (&prompt.entry, &prompt.completers));
        let resources = self
            .resources
            .iter()
            .map(|resource| (&resource.entry, &resource.completers));
        prompts.chain(resources).any(|(entry, completers)| {
            let properties = entry.input.published()["properties"].as_object();
            let mut properties = properties.into_iter().flat_map(|all| all.values());
            !completers.is_empty() || properties.any(|property| !choices(property).is_empty())
        })
    }

    pub fn find_completable(
        &self,
        target: Completable<'_>,
    ) -> Result<(&Entry, Completers<'_>), Refusal> {
        match target {
            Completable::Prompt(name) => {
                let prompt = self.prompt(name)?;
                Ok((&prompt.entry, &prompt.completers))
            }
            Completable::Resource(uri) => {
                let resource = self.resources.iter().find(|resource| resource.uri == uri);
                let resource = resource.ok_or_else(|| {
                    let message = format!("Resource template {} not found.", excerpt(uri));
                    Refusal::new(Refusal::INVALID_PARAMS, message)
                })?;
                Ok((&resource.entry, &resource.completers))
            }
        }
    }

    /// Looks at what a request names: a tool, a prompt, a URI, or for a completion a prompt or a
    /// URI template.
    pub fn inspect_target<T>(
        &self,
        method: &str,
        name: &str,
        caller: Option<&Caller>,
        look: impl FnOnce(&Entry) -> T,
    ) -> Option<T> {
        let completable = |target| Some(self.find_completable(target).ok()?.0);
        let entry = match Method::named(method)? {
            Method::CallTool => {
                let tool = self.any_tool(name)?;
                return tool.is_open_to(caller).then(|| look(&tool.entry));
            }
            Method::GetPrompt => completable(Completable::Prompt(name)),
            Method::ReadResource | Method::Subscribe => self
                .find_resource(name)
                .ok()
                .map(|(resource, _)| &resource.entry),
            Method::Complete => completable(Completable::Prompt(name))
                .or_else(|| completable(Completable::Resource(name))),
            Method::PollEvents | Method::StreamEvents | Method::AddWebhook => {
                let event = self.extension_entry(Kind::Event, name, caller);
                event.ok().map(|event| &event.entry)
            }
            _ => None,
        };
        entry.map(look)
    }

    /// As [`find_resource`](Self::find_resource), without the resources of tools that this caller lacks.
    pub fn find_resource_for(
        &self,
        uri: &str,
        caller: Option<&Caller>,
    ) -> Result<(&ResourceEntry, String), Refusal> {
        let (resource, variables) = self.find_resource(uri)?;
        let tool = || self.any_tool(&resource.entry.name);
        if resource.follows_tool && !tool().is_some_and(|tool| tool.is_open_to(caller)) {
            return Err(not_found::resource(uri));
        }
        Ok((resource, variables))
    }
}

/// Every value of an enum or a boolean.
pub(crate) fn choices(property: &Value) -> Vec<String> {
    if property["type"] == "boolean" {
        return vec!["true".to_owned(), "false".to_owned()];
    }
    let variants = property["enum"].as_array().into_iter().flatten();
    variants
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect()
}
