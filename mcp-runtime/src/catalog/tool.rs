//! A tool's definition, checked and ready to be called.

use std::sync::{Arc, OnceLock, atomic::AtomicBool};

use serde_json::{Value, value::RawValue};

#[cfg(feature = "http")]
use super::headers::HeaderArgument;
use super::{
    aliases,
    entry::{Defaults, Entry, describe},
    limit::LimitRule,
    module::Module,
    visibility::{Hidden, Visibility},
};
use crate::{
    handler::{
        context::Caller,
        hooks::Kind,
        tool::{Added, Paging, SchemaSource, Tool, ToolSpec},
    },
    schema::OutputSchema,
};

/// Where a tool's `_meta` lists its scopes, so that a contract file holds them.
pub(crate) const SCOPES_KEY: &str = "mcp-runtime/scopes";
const MAX_NAME_CHARS: usize = 64;

pub(crate) struct ToolEntry {
    pub entry: Entry,
    pub tool: Tool,
    pub output: Option<OutputSchema>,
    pub limit: Option<LimitRule>,
    pub has_sent_large_integer: AtomicBool,
    pub visibility: Visibility,
    listing_json: OnceLock<Box<RawValue>>,
    #[cfg(feature = "http")]
    header_arguments: OnceLock<Vec<HeaderArgument>>,
}

impl ToolEntry {
    pub fn new(
        spec: ToolSpec,
        module: &Arc<Module>,
        defaults: Defaults,
        visibility: Visibility,
    ) -> Result<Self, String> {
        check(&spec)?;
        let mut entry = Entry::new(Kind::Tool, &spec.common, spec.limits, module, defaults)?;
        aliases::check(&spec, &entry.input)?;
        entry.read_only = spec.annotations.is_read_only();
        entry.destructive = spec.annotations.is_destructive();
        entry.pages_text = spec.pages_text;
        let limit = LimitRule::new(&spec, &entry)?;
        if let Some(limit) = &limit {
            limit.state_bounds(&spec.limit_name, &mut entry.input);
        }
        if let Some(paging) = &spec.paging {
            let description = Paging::CURSOR_DESCRIPTION;
            entry.input.describe(&paging.cursor_name, description);
        }
        let envelope = spec.envelope.as_ref().map(|envelope| &*envelope.key);
        let output = spec.output.as_ref().map(|source| match source {
            SchemaSource::Derived(build) if spec.pages_list() => {
                OutputSchema::of_page(*build, spec.list_name.as_deref())
            }
            SchemaSource::Derived(build) => OutputSchema::derived(*build, envelope),
            SchemaSource::Supplied(schema) => OutputSchema::supplied(schema.clone()),
        });
        let output = output.transpose();
        let output = output.map_err(|problems| format!("its result: {problems}"))?;
        if let (Some(SchemaSource::Derived(_)), Some(output)) = (&spec.output, &output) {
            refuse_protocol_result(output)?;
        }
        Ok(Self {
            entry,
            output,
            limit,
            visibility,
            tool: Tool(spec),
            has_sent_large_integer: AtomicBool::new(false),
            listing_json: OnceLock::new(),
            #[cfg(feature = "http")]
            header_arguments: OnceLock::new(),
        })
    }

    /// The tool as `tools/list` gives it.
    pub fn listing(&self) -> Value {
        let spec = self.spec();
        let mut listed = describe(&spec.common);
        listed["inputSchema"] = self.input_schema().clone();
        if let Some(output) = &self.output {
            listed["outputSchema"] = output.published().clone();
        }
        listed["annotations"] = spec.annotations.to_wire();
        if !spec.common.scopes.is_empty() {
            listed["_meta"][SCOPES_KEY] = spec.common.scopes.as_slice().into();
        }
        if let Some(file_arguments) = &spec.file_arguments {
            file_arguments.publish(&mut listed);
        }
        listed
    }

    /// The tool as a contract file holds it: its listing, with its aliases.
    pub fn contract(&self) -> Value {
        let mut listing = self.listing();
        aliases::describe(self.spec(), &mut listing);
        listing
    }

    /// The [`listing`](Self::listing), serialized once.
    pub fn listing_json(&self) -> &RawValue {
        // A `Value` always serializes.
        let serialize = || serde_json::value::to_raw_value(&self.listing()).unwrap_or_default();
        self.listing_json.get_or_init(serialize)
    }

    #[cfg(feature = "http")]
    pub fn header_arguments(&self) -> &[HeaderArgument] {
        let find = || HeaderArgument::all_in(self.input_schema(), &[]);
        self.header_arguments.get_or_init(find)
    }

    pub fn input_schema(&self) -> &Value {
        self.entry.input.published()
    }

    pub fn is_open_to(&self, caller: Option<&Caller>) -> bool {
        self.hidden(caller).is_none()
    }

    pub fn hidden(&self, caller: Option<&Caller>) -> Option<Hidden> {
        self.visibility.hidden(&self.entry, &self.tool, caller)
    }

    pub fn is_added(&self) -> bool {
        self.spec().added.is_some()
    }

    pub fn is_forwarder(&self) -> bool {
        self.spec().added == Some(Added::Forwarder)
    }

    pub fn tags(&self) -> &[String] {
        &self.spec().common.tags
    }

    pub fn spec(&self) -> &ToolSpec {
        &self.tool.0
    }
}

/// The macros check these too, but cannot see a prefix or a tool made at run time.
fn check(spec: &ToolSpec) -> Result<(), String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let is_name =
        |name: &str| (1..=MAX_NAME_CHARS).contains(&name.len()) && name.bytes().all(is_allowed);
    let rule = format_args!("must be 1 to {MAX_NAME_CHARS} letters, digits, `_` or `-`");
    if !is_name(&spec.common.name) {
        return Err(format!("a name, with its prefix, {rule}"));
    }
    if let Some(alias) = spec.aliases.iter().find(|alias| !is_name(alias)) {
        return Err(format!("its alias {alias:?}, with its prefix, {rule}"));
    }
    if (spec.task.and_then(|task| task.ttl)).is_some_and(|ttl| ttl.as_millis() == 0) {
        return Err("its task's ttl must be a millisecond or more".to_owned());
    }
    match spec.list_name.as_deref() {
        Some(_) if !spec.pages_list() => {
            return Err("`items` names the list of a page, and it returns none".to_owned());
        }
        Some(name @ ("" | "nextCursor" | "total" | "truncated" | "truncatedBecause")) => {
            return Err(format!("its list cannot be named {name:?}; try \"rows\""));
        }
        _ => {}
    }
    if spec.common.description.trim().is_empty() {
        return Err("it needs a description, from which the model chooses it".to_owned());
    }
    if spec.paging.is_some() && spec.envelope.is_some() {
        return Err("a paged tool cannot have an envelope, which refuses instead".to_owned());
    }
    Ok(())
}

/// The `CallToolResult` of another rmcp is an unknown type, so its errors would pass for data.
fn refuse_protocol_result(output: &OutputSchema) -> Result<(), String> {
    let has_field = |name: &str| output.published()["properties"].get(name).is_some();
    match ["content", "structuredContent", "isError"].into_iter().all(has_field) {
        true => Err("its result has the fields of a `CallToolResult`, but is not the one of rmcp 3, \
                     so an error would be sent as a success: use rmcp 3, or return a `Reply`. If it \
                     is meant as data, put it in a field of another struct"
            .to_owned()),
        false => Ok(()),
    }
}
