//! Which fields of a multipart body are files.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    description::{Body, BodyKind, Files, Parameter, Place, is_json},
    schema::Merged,
};

/// How many variants of unions and items of lists are looked into, for one schema.
const MAX_FORMS: usize = 64;
const MAX_FIELDS: usize = 1_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    File,
    /// It takes plain text too, such as a URL, so only a `data:` URL is a file.
    FileOrText,
}

#[derive(Default)]
pub(super) struct FileFields {
    /// `None` is for a declared field that is no file.
    declared: HashMap<String, Option<Content>>,
    /// What the fields are that the schema does not name.
    others: Option<Content>,
}

impl FileFields {
    pub fn of<'a>(
        files: &'a Files,
        parameters: &[Parameter<'a>],
        body: &Body<'a>,
    ) -> Result<Self, String> {
        let is_multipart = body.format.kind == BodyKind::Multipart;
        if !is_multipart && body.format.for_files.is_none() {
            return Ok(Self::default());
        }
        let whole = Merged::of(files, body.schema.as_slice());
        let variants = whole.variants(MAX_FORMS).unwrap_or_default();
        let mut forms = variants.iter().chain([&whole]);
        if forms.any(|form| form.is_wider_than(MAX_FIELDS)) {
            return Err(format!(
                "its multipart body has more than {MAX_FIELDS} fields"
            ));
        }
        let parameters = parameters
            .iter()
            .filter(|field| field.place == Place::Field);
        let fields = (parameters.map(|field| (&*field.name, vec![field.schema])))
            .chain(variants.iter().chain([&whole]).flat_map(Merged::properties));
        let mut declared = HashMap::new();
        for (name, schemas) in fields {
            // A part with no type is `application/octet-stream`, unless its encoding says otherwise.
            let stated = body.format.part_types.get(name);
            let is_plain = stated.is_some_and(|stated| is_json(stated) || stated == "text/plain");
            let is_untyped_a_file = is_multipart && !is_plain;
            let found = content(&Merged::of(files, &schemas), is_untyped_a_file);
            let known = declared.entry(name.to_owned()).or_insert(found);
            if *known != found {
                *known = Some(Content::FileOrText);
            }
        }
        let others = content(&whole.inner("additionalProperties"), false);
        Ok(Self { declared, others })
    }

    pub fn get(&self, name: &str) -> Option<Content> {
        self.declared.get(name).copied().unwrap_or(self.others)
    }

    pub fn is_empty(&self) -> bool {
        self.others.is_none() && self.declared.values().all(Option::is_none)
    }
}

/// What a value of `schema` is, or each item if it is a list.
fn content(schema: &Merged<'_>, is_untyped_a_file: bool) -> Option<Content> {
    let mut pending = vec![schema.clone()];
    let mut has_file = false;
    let mut has_text = false;
    for _ in 0..MAX_FORMS {
        let Some(form) = pending.pop() else {
            break;
        };
        let variants = form.variants(MAX_FORMS)?;
        if is_binary(&form) && !form.is("array") {
            has_file = true;
        } else if !variants.is_empty() {
            pending.extend(variants);
        } else if form.is("array") {
            has_file |= is_binary(&form);
            pending.extend(form.get("items").map(|_| form.inner("items")));
        } else if is_untyped(&form) {
            has_file |= is_untyped_a_file;
        } else {
            has_text |= form.types().contains(&"string") || form.choices().is_some();
        }
    }
    has_file.then_some(match has_text {
        true => Content::FileOrText,
        false => Content::File,
    })
}

fn is_binary(schema: &Merged<'_>) -> bool {
    schema.text("type") == Some("file")
        || schema.text("format") == Some("binary")
        || (schema.get("contentMediaType").is_some() && schema.get("contentEncoding").is_none())
}

fn is_untyped(schema: &Merged<'_>) -> bool {
    let signs = [
        "type",
        "properties",
        "additionalProperties",
        "format",
        "pattern",
    ];
    let has = |keyword| {
        schema
            .get(keyword)
            .is_some_and(|value| *value != Value::Null)
    };
    !signs.into_iter().any(has) && schema.choices().is_none()
}
