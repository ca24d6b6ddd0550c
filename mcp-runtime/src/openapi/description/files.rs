//! A description with the files that it refers to, and where its references lead.

use std::{borrow::Cow, collections::HashMap, sync::OnceLock};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::{entries, members, word};
use crate::json::pointer::escape;

const MAX_FILES: usize = 10_000;
/// How many references may lead straight to another.
const MAX_HOPS: usize = 32;
/// The name of the file that holds our own copies of schemas. No name with a colon is ever read.
const COPIES: &str = ":copies";
/// What still counts beside a `$ref` before OpenAPI 3.1. These only describe or loosen its target.
const KEPT_BESIDE_REFERENCE: [&str; 3] = ["$ref", "description", "nullable"];

/// A description as JSON. Each `$ref` in it is rewritten to name its file from the main file's
/// folder, so it means the same wherever it stands.
pub(in crate::openapi) struct Files {
    pub root: Value,
    /// A file that cannot be read costs only the operations that need it.
    others: HashMap<String, Result<Value, String>>,
    /// The JSON pointer of each `$anchor`, by the reference that names it.
    anchors: OnceLock<HashMap<String, String>>,
}

/// Rewrites the references of one file after another.
struct Linker<'a> {
    /// The main file's own name. Elsewhere it goes by the empty name.
    main: &'a str,
    ignores_siblings: bool,
    wanted: Vec<String>,
}

impl Files {
    pub(super) fn is_swagger(&self) -> bool {
        self.root.get("openapi").is_none()
    }

    pub(super) fn gather(
        mut root: Value,
        main: &str,
        mut read: impl FnMut(&str) -> Result<Value, String>,
    ) -> Self {
        let version = word(&root["openapi"]);
        let mut linker = Linker {
            main,
            ignores_siblings: version
                .is_none_or(|version| matches!(version.split('.').nth(1), None | Some("0"))),
            wanted: Vec::new(),
        };
        let mut others = HashMap::new();
        linker.link(&mut root, "", "");
        while let Some(name) = linker.wanted.pop() {
            if others.contains_key(&name) {
                continue;
            }
            let mut file = if name.contains(':') {
                Err("a URL is never fetched; save the file beside the description".to_owned())
            } else if name.starts_with('/') || name.starts_with("../") {
                Err(OUTSIDE.to_owned())
            } else if others.len() >= MAX_FILES {
                Err(format!("a description may have {MAX_FILES} files"))
            } else {
                read(&name)
            };
            if let Ok(value) = &mut file {
                linker.link(value, "", &name);
            }
            others.insert(name, file);
        }
        Self {
            root,
            others,
            anchors: OnceLock::new(),
        }
    }

    /// What one reference points to.
    pub fn target(&self, reference: &str) -> Result<&Value, String> {
        let (name, pointer) = self.split(reference);
        let file = match self.others.get(name) {
            None => &self.root,
            Some(Ok(file)) => file,
            Some(Err(why)) => return Err(format!("the $ref {reference:?} is not read: {why}")),
        };
        file.pointer(&pointer)
            .ok_or_else(|| format!("the $ref {reference:?} points to nothing"))
    }

    pub fn target_mut(&mut self, reference: &str) -> Option<&mut Value> {
        let (name, pointer) = self.split(reference);
        let file = match self.others.get_mut(name) {
            None => &mut self.root,
            Some(file) => file.as_mut().ok()?,
        };
        file.pointer_mut(&pointer)
    }

    /// What a reference leads to in the end, after the one spelling of a reference to that.
    pub fn locate<'a>(&'a self, mut reference: &'a str) -> Option<(String, &'a Value)> {
        for _ in 0..MAX_HOPS {
            let target = self.target(reference).ok()?;
            let Some(next) = target["$ref"].as_str() else {
                let (name, pointer) = self.split(reference);
                return Some((format!("{name}#{}", pointer.replace('%', "%25")), target));
            };
            reference = next;
        }
        None
    }

    pub fn other_names(&self) -> impl Iterator<Item = &String> {
        self.others.keys()
    }

    /// Keeps schemas that the description does not have, for [`Self::reference_to_copy`].
    pub fn keep_copies(&mut self, copies: Vec<Value>) {
        self.others.insert(COPIES.to_owned(), Ok(copies.into()));
    }

    pub fn reference_to_copy(index: usize) -> String {
        format!("{COPIES}#/{index}")
    }

    /// The name of a reference's file, and the JSON pointer in that file.
    fn split<'a>(&self, reference: &'a str) -> (&'a str, Cow<'a, str>) {
        let (name, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let is_anchor = !fragment.is_empty() && !fragment.starts_with('/');
        if is_anchor && let Some(pointer) = self.anchors().get(reference) {
            return (name, pointer.clone().into());
        }
        (name, percent_decode_str(fragment).decode_utf8_lossy())
    }

    fn anchors(&self) -> &HashMap<String, String> {
        self.anchors.get_or_init(|| {
            let mut anchors = HashMap::new();
            find_anchors(&self.root, "", &mut String::new(), &mut anchors);
            for (name, file) in &self.others {
                if let Ok(file) = file {
                    find_anchors(file, name, &mut String::new(), &mut anchors);
                }
            }
            anchors
        })
    }

    /// `value`, or what it refers to in the end.
    pub fn resolve<'a>(&'a self, mut value: &'a Value) -> Result<&'a Value, String> {
        for _ in 0..MAX_HOPS {
            match value["$ref"].as_str() {
                Some(reference) => value = self.target(reference)?,
                None => return Ok(value),
            }
        }
        Err(format!("the $ref {} leads in a circle", value["$ref"]))
    }
}

pub(super) const OUTSIDE: &str = "it is outside the description's folder";

impl Linker<'_> {
    /// `value` stands under `key` in the file `own`.
    fn link(&mut self, value: &mut Value, key: &str, own: &str) {
        match value {
            Value::Array(items) => {
                for item in items {
                    self.link(item, "", own);
                }
            }
            Value::String(reference) if key == "$ref" => self.rewrite(reference, own),
            Value::Object(members) => {
                // A path, unlike any other object, may have fields beside its `$ref`.
                if self.ignores_siblings && !key.starts_with('/') {
                    remove_siblings(members);
                }
                if key == "discriminator"
                    && let Some(Value::Object(mapping)) = members.get_mut("mapping")
                {
                    self.link_mapping(mapping, own);
                }
                for (key, member) in members {
                    self.link(member, key, own);
                }
            }
            _ => {}
        }
    }

    /// A discriminator maps each value to a reference, or else to the bare name of a schema.
    fn link_mapping(&mut self, mapping: &mut Map<String, Value>, own: &str) {
        let signs = ["#", "/", ".json", ".yaml", ".yml"];
        for target in mapping.values_mut() {
            if let Value::String(target) = target
                && signs.iter().any(|sign| target.contains(sign))
            {
                self.rewrite(target, own);
            }
        }
    }

    fn rewrite(&mut self, reference: &mut String, own: &str) {
        let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let name = match file {
            "" => own.to_owned(),
            file => beside(own, file),
        };
        let name = if name == self.main { "" } else { &name };
        if !name.is_empty() {
            self.wanted.push(name.to_owned());
        }
        *reference = format!("{name}#{pointer}");
    }
}

fn remove_siblings(object: &mut Map<String, Value>) {
    if object.len() > 1 && object.get("$ref").is_some_and(Value::is_string) {
        object.retain(|key, _| key.starts_with("x-") || KEPT_BESIDE_REFERENCE.contains(&&**key));
    }
}

/// `value` is at `pointer` in `file`.
fn find_anchors(
    value: &Value,
    file: &str,
    pointer: &mut String,
    anchors: &mut HashMap<String, String>,
) {
    for keyword in ["$anchor", "$dynamicAnchor"] {
        // Each anchor holds its whole pointer, so long names above many anchors would fill memory.
        if let Some(anchor) = value[keyword].as_str().filter(|_| pointer.len() <= 1_024) {
            let entry = anchors.entry(format!("{file}#{anchor}"));
            entry.or_insert_with(|| pointer.clone());
        }
    }
    let members = members(value).map(|(name, member)| (escape(name), member));
    let items = entries(value).iter().enumerate();
    for (step, inner) in members.chain(items.map(|(index, item)| (index.to_string(), item))) {
        let length = pointer.len();
        pointer.extend(["/", &step]);
        find_anchors(inner, file, pointer, anchors);
        pointer.truncate(length);
    }
}

/// The name from the main folder of what the file `own` calls `relative`.
fn beside(own: &str, relative: &str) -> String {
    let relative = percent_decode_str(relative).decode_utf8_lossy();
    let relative = relative.replace('\\', "/").replace('#', "%23");
    if relative.contains(':') || relative.starts_with('/') {
        return relative;
    }
    let mut segments: Vec<&str> = own.split('/').collect();
    segments.pop();
    for segment in relative.split('/') {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments.join("/")
}
