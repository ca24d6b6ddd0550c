//! Finds what a host would reject in a tool list, or a model would stumble on.
//!
//! It reads plain JSON definitions, so it serves any server's tools as well as our own.

use std::collections::HashSet;
use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::header_arguments::HeaderArguments;
use crate::schema::published::{
    ARGUMENT_NAME_RULE, LONGEST_NAME, is_portable_argument_name, is_standard_format,
};
use crate::schema::walk::{self, has_type, text};
use crate::schema::{Keywords, Validator};

const BYTES_PER_TOKEN: usize = 4;
/// A list past this takes a noticeable share of a model's context in every conversation.
const COSTLY_TOKENS: usize = 10_000;

/// How sure a finding is to do harm.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    /// A common host refuses the tool, or the whole list.
    Error,
    /// Some hosts or models do worse with it.
    Warning,
    /// It does harm only with some data.
    Note,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Finding {
    pub(crate) severity: Severity,
    /// Empty for a finding about the whole list.
    pub(crate) tool: String,
    /// Where in the definition, such as `inputSchema.properties.tags`.
    pub(crate) path: String,
    pub(crate) rule: &'static str,
    pub(crate) message: String,
}

impl Finding {
    /// Such as `search: inputSchema`. It is empty for a finding about the whole list.
    pub fn place(&self) -> String {
        let parts = [&self.tool, &self.path].into_iter();
        let parts = parts.filter(|part| !part.is_empty());
        let parts: Vec<_> = parts.map(|it| it.escape_debug().to_string()).collect();
        parts.join(": ")
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.place();
        let colon = if place.is_empty() { "" } else { ": " };
        write!(f, "{place}{colon}{} [{}]", self.message, self.rule)
    }
}

/// Checks the tools of the server that hosts know as `server_name`. Errors come first.
pub(crate) fn tools<'a>(
    server_name: &str,
    tools: impl IntoIterator<Item = &'a Value>,
) -> Vec<Finding> {
    let tools: Vec<&Value> = tools.into_iter().collect();
    let mut linter = Linter {
        tool: "",
        findings: Vec::new(),
    };
    let tokens = estimated_tokens(tools.iter().copied());
    if tokens > COSTLY_TOKENS {
        let message = format!(
            "the tool list costs about {tokens} tokens in every conversation: shorten it, or enable fewer tools"
        );
        linter.warn("", "token-cost", message);
    }
    let mut names = HashSet::new();
    for tool in tools {
        linter.tool = tool["name"].as_str().unwrap_or_default();
        if !names.insert(linter.tool) {
            linter.error(
                "name",
                "duplicate-name",
                "another tool has this name: rename one",
            );
        }
        linter.name(server_name);
        linter.definition(tool);
    }
    linter.findings.sort_by_key(|finding| finding.severity);
    linter.findings
}

/// Roughly what a model reads for these tools: their names, descriptions and input schemas.
pub(crate) fn estimated_tokens<'a>(tools: impl IntoIterator<Item = &'a Value>) -> usize {
    tokens_in(tools, &["name", "description", "inputSchema"])
}

/// What their output schemas add, in the hosts that show those to a model.
pub(crate) fn estimated_output_tokens(tools: &[Value]) -> usize {
    tokens_in(tools, &["outputSchema"])
}

fn tokens_in<'a>(tools: impl IntoIterator<Item = &'a Value>, keys: &[&str]) -> usize {
    let parts = |tool: &'a Value| keys.iter().filter_map(move |key| tool.get(key));
    let parts = tools.into_iter().flat_map(parts);
    let bytes: usize = parts.map(|part| part.to_string().len()).sum();
    bytes.div_ceil(BYTES_PER_TOKEN)
}

fn is_described(item: &Value) -> bool {
    item["description"]
        .as_str()
        .is_some_and(|description| !description.trim().is_empty())
}

struct Linter<'a> {
    tool: &'a str,
    findings: Vec<Finding>,
}

impl Linter<'_> {
    fn error(&mut self, path: &str, rule: &'static str, message: impl Into<String>) {
        self.add(Severity::Error, path, rule, message.into());
    }

    fn warn(&mut self, path: &str, rule: &'static str, message: impl Into<String>) {
        self.add(Severity::Warning, path, rule, message.into());
    }

    fn add(&mut self, severity: Severity, path: &str, rule: &'static str, message: String) {
        self.findings.push(Finding {
            severity,
            tool: self.tool.into(),
            path: path.into(),
            rule,
            message,
        });
    }

    fn name(&mut self, server_name: &str) {
        let name = self.tool;
        let prefixed = format!("mcp__{server_name}__{name}");
        if !is_portable_argument_name(name) {
            self.error(
                "name",
                "tool-name",
                format!("rename the tool: {ARGUMENT_NAME_RULE}"),
            );
        } else if prefixed.len() > LONGEST_NAME {
            let message = format!(
                "with a host's prefix the name is {prefixed:?}, {} characters, over the limit of {LONGEST_NAME}: shorten the tool's name or the server's",
                prefixed.len()
            );
            self.error("name", "name-length", message);
        } else if name.contains('.') {
            self.warn(
                "name",
                "tool-name",
                "some hosts refuse or replace `.` in a name: use `_`",
            );
        }
    }

    fn definition(&mut self, tool: &Value) {
        if !is_described(tool) {
            self.warn(
                "description",
                "missing-description",
                "has no description: say what it does and when to use it",
            );
        }
        if let Some(input) = self.root("inputSchema", &tool["inputSchema"]) {
            self.arguments(input);
        }
        for path in HeaderArguments::of(tool).invalid {
            let message = "`x-mcp-header` needs a header name of its own, on a string, integer or boolean that is reached through `properties` alone";
            self.error(&path, "header", message);
        }
        if let Some(output) = tool.get("outputSchema") {
            self.root("outputSchema", output);
            let takes_limit = tool["inputSchema"]["properties"].get("limit").is_some();
            let fields = output["properties"].as_object();
            // The item cap holds for a bare list, which is sent as `items`.
            let is_bare = fields.is_some_and(|it| it.len() == 1 && it.contains_key("items"));
            if !takes_limit && !is_bare && output["properties"].get("nextCursor").is_none() {
                self.unbounded_lists("outputSchema", output);
            }
        }
    }

    fn unbounded_lists(&mut self, path: &str, schema: &Value) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path}.properties.{name}");
            let is_list = field.as_object().is_some_and(|it| has_type(it, "array"));
            if is_list && field.get("maxItems").is_none() {
                let message = "nothing bounds this list, so the result may grow too large to send: page it, or state its `maxItems`";
                self.add(Severity::Note, &path, "unbounded-list", message.to_owned());
            }
            self.unbounded_lists(&path, field);
        }
    }

    fn root<'s>(&mut self, path: &str, schema: &'s Value) -> Option<&'s Keywords> {
        if schema["type"] != "object" {
            self.error(
                path,
                "root-type",
                "must be a schema with \"type\": \"object\"",
            );
        }
        let root = schema.as_object()?;
        if let Err(problems) = Validator::supplied(schema.clone()) {
            self.error(path, "invalid-schema", problems.to_string());
        }
        if root.contains_key("$schema") {
            self.warn(
                path,
                "dialect",
                "some hosts refuse `$schema`: leave it out and write JSON Schema 2020-12",
            );
        }
        if text(root, "title").is_some_and(|title| !title.contains(' ')) {
            self.warn(
                path,
                "title",
                "`title` looks like a type's name, which only costs tokens: remove it",
            );
        }
        self.schema(path, root);
        Some(root)
    }

    fn arguments(&mut self, root: &Keywords) {
        for union in ["anyOf", "oneOf", "allOf"]
            .into_iter()
            .filter(|union| root.contains_key(*union))
        {
            let message = format!(
                "hosts refuse `{union}` at the root: use one object, with optional properties"
            );
            self.error("inputSchema", "root-union", message);
        }
        if !root.contains_key("properties") {
            self.warn(
                "inputSchema",
                "missing-properties",
                "some hosts need `properties`, even if it is `{}`",
            );
        }
        for (name, argument) in walk::properties(root) {
            let path = format!("inputSchema.properties.{name}");
            if !is_portable_argument_name(name) {
                self.error(
                    &path,
                    "argument-name",
                    format!("rename this argument: {ARGUMENT_NAME_RULE}"),
                );
            }
            if !is_described(argument) {
                self.warn(
                    &path,
                    "missing-description",
                    "has no description: say what to pass",
                );
            }
        }
    }

    fn schema(&mut self, path: &str, schema: &Keywords) {
        self.keywords(path, schema);
        walk::subschemas(schema, |keyword, name, child| {
            let path = match name {
                Some(name) => format!("{path}.{keyword}.{name}"),
                None => format!("{path}.{keyword}"),
            };
            let takes_boolean =
                keyword.starts_with("additional") || keyword.starts_with("unevaluated");
            match child {
                Value::Object(child) => self.schema(&path, child),
                Value::Bool(bare) if !takes_boolean => {
                    let instead = if *bare { "{}" } else { "{\"not\": {}}" };
                    self.error(
                        &path,
                        "boolean-schema",
                        format!("hosts refuse a bare `{bare}`: write `{instead}`"),
                    );
                }
                _ => {}
            }
        });
    }

    fn keywords(&mut self, path: &str, schema: &Keywords) {
        if schema.contains_key("$ref") {
            let message = "some hosts cannot follow `$ref`: inline it, or if the type is recursive, give it a fixed depth";
            self.warn(path, "reference", message);
        }
        if schema.get("type").is_some_and(Value::is_array) {
            self.warn(
                path,
                "type-list",
                "some hosts need a single `type`: make the property optional, or use `anyOf`",
            );
        }
        if let Some(format) = text(schema, "format").filter(|format| !is_standard_format(format)) {
            self.warn(
                path,
                "format",
                format!("hosts do not know the format {format:?}: remove it"),
            );
        }
        if schema.contains_key("prefixItems") || schema.get("items").is_some_and(Value::is_array) {
            self.warn(
                path,
                "tuple",
                "some hosts cannot read a tuple: use one `items` schema, `minItems` and `maxItems`",
            );
        }
        if has_type(schema, "array") && !schema.contains_key("items") {
            self.error(
                path,
                "array-items",
                "hosts refuse an array without `items`: add it, if only as `{}`",
            );
        }
        let variants: Vec<&Value> = ["anyOf", "oneOf"]
            .iter()
            .flat_map(|union| walk::list(schema, union))
            .collect();
        if !variants.is_empty()
            && variants
                .iter()
                .all(|variant| walk::tag_value(variant).is_some())
        {
            self.warn(
                path,
                "constant-union",
                "some hosts cannot read a union of constants: use `type` with `enum`",
            );
        }
        if path.starts_with("inputSchema") {
            self.nullability(path, schema);
        }
    }

    fn nullability(&mut self, path: &str, schema: &Keywords) {
        if schema.get("default").is_some_and(Value::is_null) {
            self.warn(
                path,
                "null-default",
                "some hosts refuse `default: null`: remove it",
            );
        }
        for (name, property) in
            walk::properties(schema).filter(|(name, _)| !walk::requires(schema, name))
        {
            let mut variants = ["anyOf", "oneOf"]
                .iter()
                .filter_map(|union| property[union].as_array())
                .flatten();
            if variants.any(|variant| variant["type"] == "null") {
                let message = "some hosts cannot read a union with null: keep it only if null and absent differ, as in a `Patch`";
                self.warn(&format!("{path}.properties.{name}"), "nullable", message);
            }
        }
    }
}
