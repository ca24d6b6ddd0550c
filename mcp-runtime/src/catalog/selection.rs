//! The operator's choice of tools. A toolset is everything that has one tag.

use std::collections::BTreeSet;

use crate::{config::Reader, handler::tool::ToolSpec, schema::nearest, wire::excerpt};

const MAX_TAG_CHARS: usize = 64;
/// How many names a message offers when none is near.
const MOST_OFFERED: usize = 20;

#[derive(Default)]
pub(crate) struct Selection {
    /// `None` is all of them.
    toolsets: Option<Vec<String>>,
    excluded: Vec<String>,
    pub read_only: bool,
    pub hides_without_scopes: bool,
}

impl Selection {
    /// `hides_without_scopes` is the builder's.
    pub fn read(reader: &mut Reader, hides_without_scopes: Option<bool>) -> Self {
        let toolsets = reader.list("MCP_TOOLSETS");
        if toolsets.as_ref().is_some_and(Vec::is_empty) {
            reader.problem("MCP_TOOLSETS names no toolset; name one, or unset it for all of them");
        }
        Self {
            toolsets,
            excluded: reader.list("MCP_EXCLUDE_TOOLS").unwrap_or_default(),
            read_only: reader.flag("MCP_READ_ONLY").unwrap_or(false),
            hides_without_scopes: hides_without_scopes
                .or_else(|| reader.flag("MCP_HIDE_TOOLS_WITHOUT_SCOPES"))
                .unwrap_or(false),
        }
    }

    /// Whether the tool is in no chosen toolset, or is excluded.
    pub fn leaves_out(&self, tool: &ToolSpec) -> bool {
        let is_chosen = tool.added.is_some() || self.chooses(&tool.common.tags);
        // An operator who excluded a tool before it was renamed still means that tool.
        !is_chosen || tool.names().any(|name| self.excluded.contains(name))
    }

    /// Whether a resource or prompt stays. Many servers tag only their tools, so one without tags does.
    pub fn keeps(&self, tags: &[String]) -> bool {
        tags.is_empty() || self.chooses(tags)
    }

    pub fn has_names(&self) -> bool {
        self.toolsets.is_some() || !self.excluded.is_empty()
    }

    /// A message for each of the operator's names that the server lacks.
    pub fn unknown_names(&self, tags: &BTreeSet<&str>, tools: &BTreeSet<&str>) -> Vec<String> {
        let toolsets = self.toolsets.iter().flatten();
        let toolsets = toolsets.filter_map(|name| unknown("MCP_TOOLSETS", "toolset", name, tags));
        let excluded = self.excluded.iter();
        let excluded =
            excluded.filter_map(|name| unknown("MCP_EXCLUDE_TOOLS", "tool", name, tools));
        toolsets.chain(excluded).collect()
    }

    fn chooses(&self, tags: &[String]) -> bool {
        let has_one_of = |chosen: &Vec<String>| tags.iter().any(|tag| chosen.contains(tag));
        self.toolsets.as_ref().is_none_or(has_one_of)
    }
}

fn unknown(variable: &str, noun: &str, name: &str, known: &BTreeSet<&str>) -> Option<String> {
    if known.contains(name) {
        return None;
    }
    let advice = match nearest(name, known.iter().copied()) {
        _ if name.contains([' ', ';']) => "put commas between the names".to_owned(),
        Some(guess) => format!("did you mean `{guess}`?"),
        None if known.is_empty() => format!("it has no {noun}s"),
        None => {
            let first: Vec<_> = known.iter().copied().take(MOST_OFFERED).collect();
            let more = if known.len() > first.len() {
                ", .."
            } else {
                ""
            };
            format!("its {noun}s are {}{more}", first.join(", "))
        }
    };
    let name = excerpt(name).escape_debug();
    Some(format!(
        "{variable} names the {noun} `{name}`, which this server does not have; {advice}"
    ))
}

/// The macros check these too, but cannot see the tags that are given at run time.
pub(crate) fn check_tags(tags: &[String]) -> Result<(), String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let is_word =
        |tag: &str| (1..=MAX_TAG_CHARS).contains(&tag.len()) && tag.bytes().all(is_allowed);
    match tags.iter().find(|tag| !is_word(tag)) {
        None => Ok(()),
        Some(tag) => Err(format!(
            "its tag {:?} must be 1 to {MAX_TAG_CHARS} letters, digits, `_` or `-`",
            excerpt(tag)
        )),
    }
}
