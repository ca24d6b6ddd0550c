//! `list`: what a server offers, for a person, or its tools as a contract file.

use clap::{ArgMatches, Command};
use serde_json::Value;

use super::{CommandError, Verdict, json_flag, print};
use crate::{
    contract, contract::extensions::views, contract::tool_json, schema::flatten::alternatives,
};

pub(crate) fn command() -> Command {
    Command::new("list")
        .about("List the tools, resources, prompts, events and skills")
        .arg(json_flag(
            "Print the tools and events as a contract file, for `mcp-runtime diff` and `mcp-runtime mock`",
        ))
}

/// What a server offers beside its tools.
#[derive(Default)]
pub(crate) struct Others {
    pub resources: Vec<Value>,
    pub templates: Vec<Value>,
    pub prompts: Vec<Value>,
    pub events: Vec<Value>,
    pub skills: Vec<Value>,
}

pub(crate) fn run(
    matches: &ArgMatches,
    tools: &[Value],
    others: &Others,
) -> Result<Verdict, CommandError> {
    if matches.get_flag("json") {
        print(contract::file::render(tools, &others.events))?;
        return Ok(Verdict::Passed);
    }
    let mut entries: Vec<_> = tools.iter().map(tool).collect();
    if tools.is_empty() {
        entries.push("This server has no tools.".to_owned());
    }
    let is_skill = |it: &Value| others.skills.iter().any(|skill| skill["uri"] == it["uri"]);
    let is_view = |resource: &Value| {
        let mut addresses = tools.iter().filter_map(views::uri_of);
        addresses.any(|uri| resource["uri"] == uri)
    };
    entries.extend(
        others
            .resources
            .iter()
            .filter(|resource| !is_skill(resource) && !is_view(resource))
            .chain(&others.templates)
            .map(resource),
    );
    entries.extend(others.prompts.iter().map(prompt));
    entries.extend(others.events.iter().map(event));
    entries.extend(others.skills.iter().map(skill));
    print(entries.join("\n\n"))?;
    Ok(Verdict::Passed)
}

fn heading(name: &str, kind: &str, described: &Value) -> Vec<String> {
    let mut lines = vec![format!("{name} ({kind})")];
    lines.extend(summary(described).map(|summary| format!("  {summary}")));
    lines
}

fn argument_line(signature: &str, argument: &Value) -> String {
    match summary(argument) {
        Some(summary) => format!("    {signature:<26}  {summary}"),
        None => format!("    {signature}"),
    }
}

fn resource(resource: &Value) -> String {
    let uri = resource["uri"]
        .as_str()
        .or(resource["uriTemplate"].as_str());
    let kind = match resource["mimeType"].as_str() {
        Some(mime_type) => format!("resource, {mime_type}"),
        None => "resource".to_owned(),
    };
    heading(uri.unwrap_or_default(), &kind, resource).join("\n")
}

fn prompt(prompt: &Value) -> String {
    let mut lines = heading(tool_json::name(prompt), "prompt", prompt);
    for argument in prompt["arguments"].as_array().into_iter().flatten() {
        let mark = if argument["required"] == true {
            ""
        } else {
            "?"
        };
        let signature = format!("{}{mark}", tool_json::name(argument));
        lines.push(argument_line(&signature, argument));
    }
    lines.join("\n")
}

fn skill(skill: &Value) -> String {
    let front_matter = &skill["frontmatter"];
    let mut lines = heading(tool_json::name(front_matter), "skill", front_matter);
    let files = skill["resources"].as_array().into_iter().flatten();
    let uris = files.filter_map(|file| file["uri"].as_str());
    lines.extend(uris.map(|uri| format!("    {uri}")));
    lines.join("\n")
}

fn tool(tool: &Value) -> String {
    let mut lines = heading(tool_json::name(tool), tool_json::effect(tool), tool);
    lines.extend(views::uri_of(tool).map(|uri| format!("  Its view is {uri}")));
    lines.extend(arguments(&tool["inputSchema"]));
    lines.join("\n")
}

fn event(event: &Value) -> String {
    let mut lines = heading(tool_json::name(event), "event", event);
    lines.extend(arguments(&event["inputSchema"]));
    lines.join("\n")
}

fn arguments(schema: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    let required = schema["required"].as_array();
    for (name, argument) in schema["properties"].as_object().into_iter().flatten() {
        let is_required = required.is_some_and(|all| all.iter().any(|it| it == name));
        let mark = if is_required { "" } else { "?" };
        let default = argument.get("default").map(|value| format!(" = {value}"));
        let kinds = kinds(schema, argument);
        let signature = format!("{name}{mark}: {kinds}{}", default.unwrap_or_default());
        lines.push(argument_line(&signature, argument));
    }
    lines
}

/// The first paragraph of a description, on one line.
fn summary(described: &Value) -> Option<String> {
    let paragraph = described["description"]
        .as_str()?
        .trim()
        .split("\n\n")
        .next()?;
    Some(paragraph.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn kinds(root: &Value, schema: &Value) -> String {
    let mut kinds: Vec<String> = Vec::new();
    for shape in alternatives(root, &[schema]) {
        match shape.choices() {
            Some(choices) => kinds.extend(choices.iter().map(ToString::to_string)),
            None => kinds.push(shape.kind.unwrap_or("any").to_owned()),
        }
    }
    kinds.dedup();
    kinds.join(" | ")
}
