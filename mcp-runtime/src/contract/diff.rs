//! What changed between two lists of tools, and whether it breaks their callers.

use std::{collections::HashSet, fmt};

use serde::Serialize;
use serde_json::Value;

use super::{
    renames,
    schema_diff::{self, Difference, Side, changed},
    tool_json,
};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Change {
    pub tool: String,
    /// Such as `input.filter.tag` or `output.items[].id`. Empty for the tool itself.
    pub path: String,
    pub breaking: bool,
    pub warning: bool,
    pub message: String,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = match (self.breaking, self.warning) {
            (true, _) => "BREAKING",
            (_, true) => "WARNING",
            _ => "changed",
        };
        write!(f, "{label:<9} {}: ", self.tool)?;
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

/// `knows_scopes` says whether a tool of `old` that names no scopes is known to have had none.
pub(crate) fn changes(old: &[Value], new: &[Value], knows_scopes: bool) -> Vec<Change> {
    changes_of("tool", old, new, knows_scopes)
}

/// An event is judged as a tool whose output is its payload.
#[cfg(feature = "cli")]
pub(crate) fn event_changes(old: &[Value], new: &[Value]) -> Vec<Change> {
    let as_tool = |event: &Value| {
        serde_json::json!({
            "name": format!("{} (event)", tool_json::name(event)),
            "title": event["title"],
            "description": event["description"],
            "inputSchema": event["inputSchema"],
            "outputSchema": event["payloadSchema"],
            "_meta": event["_meta"],
        })
    };
    let [old, new] = [old, new].map(|events| Vec::from_iter(events.iter().map(as_tool)));
    changes_of("event", &old, &new, true)
}

fn changes_of(noun: &str, old: &[Value], new: &[Value], knows_scopes: bool) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut record = |tool: &Value, differences: Vec<Difference>| {
        changes.extend(differences.into_iter().map(|difference| Change {
            tool: tool_json::name(tool).to_owned(),
            path: difference.path,
            breaking: difference.breaking,
            warning: difference.warning,
            message: difference.message,
        }));
    };
    let reached = renames::reached(new);
    let mut continued = HashSet::new();
    for before in old {
        let Some(&after) = reached.get(tool_json::name(before)) else {
            record(
                before,
                vec![Difference::new("", true, format!("{noun} removed"))],
            );
            continue;
        };
        continued.insert(tool_json::name(after));
        if before != after {
            record(before, renames::of_tool(before, after, &reached));
            record(before, compare_scopes(before, after, knows_scopes));
            record(before, compare(before, after));
        }
    }
    for after in new {
        if !continued.contains(tool_json::name(after)) {
            record(
                after,
                vec![Difference::new("", false, format!("{noun} added"))],
            );
        }
    }
    changes
}

fn compare_scopes(old: &Value, new: &Value, knows_scopes: bool) -> Vec<Difference> {
    let [before, after] = [old, new].map(tool_json::scopes);
    let added = after.difference(&before).map(|scope| match knows_scopes {
        true => Difference::new("", true, format!("now needs the scope {scope}")),
        false => Difference::warning(
            "",
            format!("needs the scope {scope}, and the old file does not say whether it did; write that file again"),
        ),
    });
    let removed = before.difference(&after);
    let removed = removed
        .map(|scope| Difference::new("", false, format!("no longer needs the scope {scope}")));
    added.chain(removed).collect()
}

fn compare(old: &Value, new: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    match (tool_json::effect(old), tool_json::effect(new)) {
        (before, after) if before == after => {}
        ("read-only", after) => {
            let message = format!("no longer read-only, now {after}");
            found.push(Difference::new("", true, message));
        }
        (before, after) => {
            // A host that lets additive tools run unasked would now lose data.
            let breaking = after == "destructive";
            found.push(Difference::new(
                "",
                breaking,
                format!("was {before}, now {after}"),
            ));
        }
    }
    for field in [
        "title",
        "description",
        "annotations/title",
        "annotations/idempotentHint",
        "annotations/openWorldHint",
    ] {
        let pointer = format!("/{field}");
        let message = changed(
            &field.replace('/', "."),
            old.pointer(&pointer),
            new.pointer(&pointer),
        );
        found.extend(message.map(|message| Difference::new("", false, message)));
    }
    let (before, renamed) = renames::of_arguments(old, new);
    found.extend(renamed);
    let [before, after] = [&before, &new["inputSchema"]];
    let mut of_input = schema_diff::compare(Side::Input, before, after);
    if takes_nothing(before) && takes_nothing(after) {
        // No caller had a reason to send the keys that are now refused.
        of_input.iter_mut().for_each(|it| it.breaking = false);
    }
    found.extend(of_input);
    match (&old["outputSchema"], &new["outputSchema"]) {
        (Value::Null, Value::Null) => {}
        (Value::Null, _) => found.push(Difference::new("output", false, "schema added")),
        (_, Value::Null) => found.push(Difference::new("output", true, "schema removed")),
        (before, after) => found.extend(schema_diff::compare(Side::Output, before, after)),
    }
    found
}

/// Whether the schema says that there are no arguments, in any of the usual spellings.
fn takes_nothing(schema: &Value) -> bool {
    let is_plain = |(keyword, value): (&String, &Value)| match &**keyword {
        "type" => value == "object",
        "properties" => value.as_object().is_some_and(|all| all.is_empty()),
        "required" => value.as_array().is_some_and(Vec::is_empty),
        "additionalProperties" => value == false,
        other => matches!(other, "$schema" | "title" | "description"),
    };
    let says_so = schema["properties"].is_object() || schema["additionalProperties"] == false;
    says_so && schema.as_object().is_some_and(|it| it.iter().all(is_plain))
}
