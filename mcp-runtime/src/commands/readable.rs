//! A tool's result, for a person to read.

use serde_json::Value;

use crate::contract::tool_json;

/// Deep enough to give each row of a page a line of its own.
const SPREAD_LEVELS: usize = 2;
const LINE_WIDTH: usize = 80;

pub(super) fn result(result: &Value) -> String {
    let structured = tool_json::structured(result);
    let structured = structured.as_ref();
    let blocks = tool_json::blocks(result).map(|block| self::block(block, structured));
    let blocks: Vec<String> = blocks.collect();
    match structured {
        Some(data) if blocks.is_empty() => spread(data, 0),
        _ => blocks.join("\n"),
    }
}

fn block(block: &Value, structured: Option<&Value>) -> String {
    let field = |pointer| block.pointer(pointer).and_then(Value::as_str);
    if let Some(text) = field("/text").or(field("/resource/text")) {
        // Other text is shown as it came, even if it happens to be JSON.
        let same = |data: &&Value| serde_json::from_str::<Value>(text).is_ok_and(|it| it == **data);
        return (structured.filter(same)).map_or_else(|| text.to_owned(), |data| spread(data, 0));
    }
    let facts = ["/type", "/mimeType", "/uri", "/resource/uri"].map(field);
    format!(
        "[{}]",
        facts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    )
}

/// Valid JSON, whose outer levels have a line for each member.
fn spread(value: &Value, depth: usize) -> String {
    let compact = value.to_string();
    if depth == SPREAD_LEVELS || compact.len() <= LINE_WIDTH {
        return compact;
    }
    let inner = |member| spread(member, depth + 1);
    let named = |(key, member): (&String, _)| format!("{}: {}", Value::from(&**key), inner(member));
    let (open, members, close): (_, Vec<_>, _) = match value {
        Value::Array(items) => ('[', items.iter().map(inner).collect(), ']'),
        Value::Object(fields) => ('{', fields.iter().map(named).collect(), '}'),
        _ => return compact,
    };
    let indent = "  ".repeat(depth);
    let members = members.join(&format!(",\n{indent}  "));
    format!("{open}\n{indent}  {members}\n{indent}{close}")
}
