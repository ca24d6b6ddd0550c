//! Each tool's effect, scopes and keys, in as much detail as the registry has room for.

use serde_json::{Value, json};

use crate::{commands::terminal, contract::tool_json, service::Instance};

/// The registry's limit on the publisher's `_meta`.
const MAX_BYTES: usize = 4096;

pub(super) fn of(server: &Instance) -> Value {
    let definitions = server.shared.lists().all_tools(None);
    let tools = server.shared.catalog.tools(None);
    let audited = tools.iter().zip(&definitions).map(|(tool, definition)| {
        json!({
            "name": tool_json::name(definition),
            "effect": tool_json::effect(definition),
            "scopes": tool.entry.scopes,
            "requires": tool.entry.requires,
        })
    });
    let (audit, loss) = fitting(&audited.collect::<Vec<_>>());
    if let Some(loss) = loss {
        terminal::remark(format_args!(
            "The registry keeps only {MAX_BYTES} bytes of `_meta`, so it {loss}."
        ));
    }
    audit
}

/// The fullest form that fits, and what it lacks.
fn fitting(tools: &[Value]) -> (Value, Option<&'static str>) {
    let mut groups: Vec<(Value, Vec<Value>)> = Vec::new();
    for mut tool in tools.iter().filter_map(Value::as_object).cloned() {
        let name = tool.shift_remove("name");
        let shared = Value::from(tool);
        match groups.iter_mut().find(|(known, _)| *known == shared) {
            Some((_, names)) => names.extend(name),
            None => groups.push((shared, Vec::from_iter(name))),
        }
    }
    let grouped = |key: &str, members: fn(&[Value]) -> Value| {
        let groups = groups.iter().map(|(shared, names)| {
            let mut group = shared.clone();
            group[key] = members(names);
            group
        });
        json!({"toolGroups": Value::from_iter(groups)})
    };
    let forms = [
        (json!({"tools": tools}), None),
        (
            grouped("names", |names| names.into()),
            Some("groups the tools that are alike"),
        ),
        (
            grouped("count", |names| names.len().into()),
            Some("counts the tools and names none"),
        ),
    ];
    let wrapped = |(form, loss): (Value, _)| (json!({"mcp-runtime": form}), loss);
    let mut forms = forms.into_iter().map(wrapped);
    let least = || {
        wrapped((
            json!({"toolCount": tools.len()}),
            Some("has only the number of tools"),
        ))
    };
    (forms.find(|(form, _)| size(form) <= MAX_BYTES)).unwrap_or_else(least)
}

/// As the registry measures it. Go writes these characters as `\uXXXX`.
fn size(json: &Value) -> usize {
    let text = json.to_string();
    let escaped = text.matches(['<', '>', '&', '\u{2028}', '\u{2029}']);
    text.len() + escaped.map(|sign| 6 - sign.len()).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{MAX_BYTES, fitting, size};

    #[test]
    fn any_number_of_tools_fits_and_keeps_what_it_can() {
        for (count, scopes, kept) in [
            (20, 2, "/tools/19/name"),
            (120, 2, "/toolGroups/1/names/59"),
            (2000, 2, "/toolGroups/1/count"),
            (2000, 500, "/toolCount"),
        ] {
            let tool = |index| json!({"name": format!("list_things_{index}"), "effect": "read-only", "scopes": [index % scopes], "requires": []});
            let (audit, loss) = fitting(&Vec::from_iter((0..count).map(tool)));
            assert!(audit.to_string().len() <= MAX_BYTES);
            assert!(audit["mcp-runtime"].pointer(kept).is_some(), "{audit}");
            assert_eq!(loss.is_none(), count == 20);
        }
        assert_eq!(size(&json!("a&b")), r#""a\u0026b""#.len());
    }
}
