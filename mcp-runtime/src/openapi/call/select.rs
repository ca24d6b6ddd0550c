//! Copies JSON without its spaces, and with only the fields that the caller named.

use crate::{
    handler::result::{ToolError, ToolResult},
    json::{self, Kind, Node, SparseNode, push_key, push_separator},
    openapi::prose::shorten,
    schema::Problem,
};

const MAX_PATHS: usize = 100;
/// How much of a result's field names an error shows.
const SHOWN_NAME_BYTES: usize = 1_500;

/// Paths such as `user.name`. With none, everything is kept.
#[derive(Default)]
pub(super) struct Selection {
    argument: String,
    paths: Vec<String>,
}

impl Selection {
    pub fn new(argument: &str, paths: Node<'_>) -> Result<Self, Problem> {
        let mut all = Vec::new();
        for text in paths.elements().filter_map(Node::as_str) {
            // Models also write `id,title` and `labels[].name`.
            let paths = text.split(',').map(|it| it.trim().replace("[]", ""));
            all.extend(paths.filter(|it| !it.is_empty()));
        }
        if all.len() > MAX_PATHS {
            return Err(Problem::new(
                argument,
                format!("must name at most {MAX_PATHS} fields"),
            ));
        }
        Ok(Self {
            argument: argument.to_owned(),
            paths: all,
        })
    }

    pub fn apply(&self, value: SparseNode<'_>) -> String {
        if self.paths.is_empty() {
            return json::compact(value.text());
        }
        let mut json = String::new();
        copy(
            value,
            &Vec::from_iter(self.paths.iter().map(String::as_str)),
            &mut json,
        );
        json
    }

    /// Fails if it would leave nothing of an object, or of the objects in a list.
    pub fn check(&self, value: SparseNode<'_>) -> ToolResult<()> {
        if self.paths.is_empty() {
            return Ok(());
        }
        let objects = || {
            value
                .elements()
                .chain([value])
                .filter(|part| part.kind() == Kind::Object && part.has_parts())
        };
        let is_named = |name: &str| self.paths.iter().any(|path| below(path, name).is_some());
        let Some(first) = objects().next() else {
            return Ok(());
        };
        if objects()
            .flat_map(SparseNode::members)
            .any(|(key, _)| is_named(&key.name()))
        {
            return Ok(());
        }
        let names = first.members().take(SHOWN_NAME_BYTES);
        let names = Vec::from_iter(names.map(|(key, _)| key.name()));
        let message = format!(
            "names no field of the result, whose fields are {}",
            shorten(&names.join(", "), SHOWN_NAME_BYTES)
        );
        Err(ToolError::invalid_argument(&self.argument, message))
    }
}

/// An argument's value, without its spaces.
pub(super) fn compact(value: Node<'_>) -> String {
    match value.kind() {
        Kind::Array | Kind::Object => json::compact(value.text()),
        _ => value.text().to_owned(),
    }
}

/// What is left of `path` inside the field `name`, which may have dots of its own.
fn below<'a>(path: &'a str, name: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(name)?;
    rest.strip_prefix('.').or(rest.is_empty().then_some(""))
}

fn copy(value: SparseNode<'_>, paths: &[&str], json: &mut String) {
    match value.kind() {
        Kind::Array => {
            json.push('[');
            for item in value.elements() {
                push_separator(json);
                copy(item, paths, json);
            }
            json.push(']');
        }
        Kind::Object => {
            json.push('{');
            for (key, member) in value.members() {
                let name = key.name();
                let inner: Vec<_> = paths.iter().filter_map(|path| below(path, &name)).collect();
                if paths.is_empty() || !inner.is_empty() {
                    push_key(json, &name);
                    copy(member, if inner.contains(&"") { &[] } else { &inner }, json);
                }
            }
            json.push('}');
        }
        _ => json.push_str(value.text()),
    }
}
