//! The contract file: a `tools/list` result, whose `_meta` holds the format's version.

use serde_json::{Value, json};

const VERSION_KEY: &str = "mcp-runtime/contractVersion";
const VERSION: u64 = 1;
/// Says that the tools' scopes are in the file, so that a tool without any needs none.
const HAS_SCOPES_KEY: &str = "mcp-runtime/hasScopes";

pub(crate) fn render(tools: &[Value], events: &[Value]) -> String {
    let mut contract = json!({"tools": tools});
    if !events.is_empty() {
        contract["events"] = json!(events);
    }
    contract["_meta"] = json!({VERSION_KEY: VERSION, HAS_SCOPES_KEY: true});
    format!("{contract:#}")
}

#[cfg(feature = "testing")]
pub(crate) use reading::{Contract, ToolList};

#[cfg(feature = "testing")]
mod reading {
    use std::{collections::HashSet, fs::File, io, io::Read, path::Path};

    use serde_json::{Map, Value};

    use super::{HAS_SCOPES_KEY, VERSION, VERSION_KEY};
    use crate::contract::tool_json;

    const MAX_BYTES: u64 = 64 * 1024 * 1024;

    /// What a file holds, before its definitions are looked at.
    #[derive(Debug)]
    pub(crate) struct ToolList {
        pub tools: Vec<Value>,
        /// It is one page of a longer list.
        pub is_partial: bool,
        events: Vec<Value>,
        has_scopes: bool,
        results: Map<String, Value>,
    }

    #[derive(Debug)]
    pub(crate) struct Contract {
        /// Each has a name of its own and an input schema.
        pub tools: Vec<Value>,
        pub events: Vec<Value>,
        /// Whether it says which scopes its tools need.
        pub has_scopes: bool,
        /// What a mock answers, by tool.
        pub results: Map<String, Value>,
    }

    impl ToolList {
        /// The error names the file.
        pub fn read(path: &Path) -> Result<Self, String> {
            let text = read_text(path).map_err(|error| error.to_string());
            (text.and_then(|text| Self::parse(&text)))
                .map_err(|problem| format!("{}: {problem}", path.display()))
        }

        /// Takes a list, or the replies that a server wrote to stdout or to an event stream.
        pub fn parse(text: &str) -> Result<Self, String> {
            let text = text.trim_start_matches('\u{feff}');
            let events = event_data(text);
            let messages = serde_json::Deserializer::from_str(events.as_deref().unwrap_or(text));
            let messages: Vec<Value> = (messages.into_iter().collect::<Result<_, _>>())
                .map_err(|error| format!("this is not JSON: {error}"))?;
            let messages = match &messages[..] {
                [Value::Array(batch)] if batch.iter().any(|it| it["jsonrpc"].is_string()) => batch,
                _ => &messages,
            };
            let mut lists = messages.iter().filter(|it| tool_json::listed(it).is_some());
            match (lists.next().or(messages.last()), lists.next()) {
                (Some(list), None) => Self::of(list),
                (Some(_), Some(_)) => Err("there are several lists of tools; keep one".into()),
                (None, _) => Err("the file is empty".into()),
            }
        }

        pub fn of(list: &Value) -> Result<Self, String> {
            let Some(tools) = tool_json::listed(list) else {
                version_is_known(list)?;
                return Err(match list["error"]["message"].as_str() {
                    Some(message) => format!("this reply is an error, not a list: {message}"),
                    None => r#"expected {"tools": [...]}, as `list --json` writes it"#.into(),
                });
            };
            let result = tool_json::without_envelope(list);
            version_is_known(result)?;
            let results = match result.get("results").or(list.get("results")).cloned() {
                Some(Value::Object(results)) => results,
                None | Some(Value::Null) => Map::new(),
                Some(_) => {
                    return Err("`results` must be an object with a key for each tool".into());
                }
            };
            Ok(Self {
                tools: tools.to_vec(),
                events: result["events"].as_array().cloned().unwrap_or_default(),
                is_partial: tool_json::next_page(result).is_some(),
                has_scopes: result["_meta"][HAS_SCOPES_KEY] == true
                    || tools.iter().any(|tool| !tool_json::scopes(tool).is_empty()),
                results,
            })
        }

        pub fn into_contract(self) -> Result<Contract, String> {
            let Self {
                tools,
                events,
                has_scopes,
                results,
                ..
            } = self;
            let mut names = HashSet::new();
            for (index, tool) in tools.iter().enumerate() {
                let Some(name) = tool["name"].as_str() else {
                    return Err(format!("tools[{index}] has no `name`"));
                };
                if !tool["inputSchema"].is_object() {
                    return Err(format!("the tool {name:?} has no `inputSchema` object"));
                }
                if !names.insert(name) {
                    return Err(format!("the tool {name:?} is there twice"));
                }
            }
            Ok(Contract {
                tools,
                events,
                has_scopes,
                results,
            })
        }
    }

    fn version_is_known(contract: &Value) -> Result<(), String> {
        let version = &contract["_meta"][VERSION_KEY];
        if version.is_null() || version.as_f64() == Some(VERSION as f64) {
            return Ok(());
        }
        Err(format!(
            "this contract has version {version}, and this mcp-runtime reads {VERSION}"
        ))
    }

    /// The data of an event stream, with each line where it was. No line of JSON starts so.
    fn event_data(text: &str) -> Option<String> {
        let lines = || text.lines().flat_map(|line| line.split('\r'));
        let data = || lines().map(|line| line.strip_prefix("data:"));
        let joined = || Vec::from_iter(data().map(Option::unwrap_or_default)).join("\n");
        data().any(|it| it.is_some()).then(joined)
    }

    fn read_text(path: &Path) -> io::Result<String> {
        let mut bytes = Vec::new();
        File::open(path)?
            .take(MAX_BYTES + 1)
            .read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(io::Error::other("the file is over the limit of 64 MiB"));
        }
        String::from_utf8(bytes).map_err(|_| io::Error::other("save the file as UTF-8"))
    }
}
