//! Copies JSON without its spaces, and with only the fields that the caller named.

use crate::{
    handler::result::{ToolError, ToolResult},
    json::{Kind, Node, push_key, push_separator},
    openapi::prose::shorten,
    schema::Problem,
};

const MAX_PATHS: usize = 100;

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

    pub fn apply(&self, value: Node<'_>) -> String {
        let mut json = String::new();
        copy(
            value,
            &Vec::from_iter(self.paths.iter().map(String::as_str)),
            &mut json,
        );
        json
    }

    /// Fails if it would leave nothing of an object, or of the objects in a list.
    pub fn check(&self, value: Node<'_>) -> ToolResult<()> {
        let objects = || {
            value
                .elements()
                .chain([value])
                .filter(|it| it.members().next().is_some())
        };
        let is_named = |name: &str| self.paths.iter().any(|path| below(path, name).is_some());
        let Some(first) = objects().next().filter(|_| !self.paths.is_empty()) else {
            return Ok(());
        };
        if objects()
            .flat_map(Node::members)
            .any(|(key, _)| is_named(key.name()))
        {
            return Ok(());
        }
        let names = Vec::from_iter(first.members().map(|(key, _)| key.name()));
        let message = format!(
            "names no field of the result, whose fields are {}",
            shorten(&names.join(", "), 1_500)
        );
        Err(ToolError::invalid_argument(&self.argument, message))
    }
}

pub(super) fn compact(value: Node<'_>) -> String {
    Selection::default().apply(value)
}

/// What is left of `path` inside the field `name`, which may have dots of its own.
fn below<'a>(path: &'a str, name: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(name)?;
    rest.strip_prefix('.').or(rest.is_empty().then_some(""))
}

fn copy(value: Node<'_>, paths: &[&str], json: &mut String) {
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
                let inner: Vec<_> = paths
                    .iter()
                    .filter_map(|it| below(it, key.name()))
                    .collect();
                if paths.is_empty() || !inner.is_empty() {
                    push_key(json, key.name());
                    copy(member, if inner.contains(&"") { &[] } else { &inner }, json);
                }
            }
            json.push('}');
        }
        _ => json.push_str(value.text()),
    }
}
