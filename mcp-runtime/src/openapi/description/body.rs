//! A request's body: which of its media types is sent, and how.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    Encoding, Files, Parameter, Place, essence, is_json, is_text, is_true, members,
    parameter::MAX_PARAMETERS, values::MAX_LISTED,
};
use crate::openapi::schema::may_fit;

/// Two media types are found to have the same schema only if it is written in this many bytes.
const MAX_COMPARED_BYTES: usize = 128 * 1024;

/// In the order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::openapi) enum BodyKind {
    Json,
    Form,
    Multipart,
    Text,
    Bytes,
}

/// All that a call needs to write a body.
pub(in crate::openapi) struct BodyFormat {
    pub kind: BodyKind,
    pub media_type: String,
    /// The description has a range such as `image/*`, so a file may state its own type.
    pub takes_any_type: bool,
    pub is_required: bool,
    /// For the fields of a form that state a style.
    pub encodings: HashMap<String, Encoding>,
    /// For the parts that state a media type.
    pub part_types: HashMap<String, String>,
    /// The same fields as multipart, if the API takes that too. Only that can carry a file.
    pub for_files: Option<Box<BodyFormat>>,
}

pub(in crate::openapi) struct Body<'a> {
    pub format: BodyFormat,
    pub description: Option<&'a str>,
    /// `None` for a form of Swagger 2.0, whose fields are parameters.
    pub schema: Option<&'a Value>,
}

impl BodyKind {
    fn of(media_type: &str, schema: &Value) -> Self {
        match &*essence(media_type) {
            "application/x-www-form-urlencoded" => Self::Form,
            "multipart/form-data" => Self::Multipart,
            json if is_json(json) => Self::Json,
            _ if schema["format"] == "binary" => Self::Bytes,
            "*/*" | "application/*" => Self::Json,
            text if is_text(text) => Self::Text,
            _ => Self::Bytes,
        }
    }
}

impl BodyFormat {
    fn new(kind: BodyKind, media_type: &str, is_required: bool) -> Self {
        let takes_any_type = media_type.contains('*');
        let media_type = match kind {
            _ if !takes_any_type => media_type,
            BodyKind::Json => "application/json",
            BodyKind::Text => "text/plain",
            _ => "application/octet-stream",
        };
        Self {
            kind,
            media_type: media_type.to_owned(),
            takes_any_type,
            is_required,
            encodings: HashMap::new(),
            part_types: HashMap::new(),
            for_files: None,
        }
    }

    fn read(media_type: &str, content: &Value, is_required: bool) -> Result<Self, String> {
        let kind = BodyKind::of(media_type, &content["schema"]);
        let mut format = Self::new(kind, media_type, is_required);
        for (name, stated) in members(&content["encoding"]).take(MAX_PARAMETERS) {
            if stated.get("style").or(stated.get("explode")).is_some() {
                let encoding = Encoding::of(stated, Place::Field)?;
                format.encodings.insert(name.to_owned(), encoding);
            }
            let types = stated["contentType"].as_str().unwrap_or_default();
            let mut types = types.split(',').map(str::trim);
            if let Some(first) = types.find(|it| it.contains('/') && !it.contains('*')) {
                format.part_types.insert(name.to_owned(), first.to_owned());
            }
        }
        Ok(format)
    }

    /// In a merge patch, `null` removes a field, whatever the field's schema says (RFC 7396).
    pub fn is_merge_patch(&self) -> bool {
        essence(&self.media_type).ends_with("merge-patch+json")
    }
}

/// Among kinds of JSON, a model knows the plain one best, and then a merge patch.
fn rank(media_type: &str, schema: &Value) -> (BodyKind, bool, bool) {
    let essence = essence(media_type);
    (
        BodyKind::of(media_type, schema),
        essence != "application/json",
        essence != "application/merge-patch+json",
    )
}

impl<'a> Body<'a> {
    pub(super) fn read(files: &'a Files, declared: &'a Value) -> Result<Option<Self>, String> {
        let declared = files.resolve(declared)?;
        let offers = members(&declared["content"]).take(MAX_LISTED);
        let offers: Vec<_> = offers
            .map(|(media_type, content)| (media_type, files.resolve(content).unwrap_or(content)))
            .collect();
        let ranked = offers.iter();
        let best = ranked.min_by_key(|(media_type, content)| rank(media_type, &content["schema"]));
        let Some(&(media_type, content)) = best else {
            return Ok(None);
        };
        let content = files.resolve(content)?;
        let is_required = is_true(&declared["required"]);
        let mut format = BodyFormat::read(media_type, content, is_required)?;
        for (other_type, other) in offers {
            if format.kind < BodyKind::Multipart
                && BodyKind::of(other_type, &other["schema"]) == BodyKind::Multipart
                && may_fit([&other["schema"]], MAX_COMPARED_BYTES)
                && other["schema"] == content["schema"]
            {
                let multipart = BodyFormat::read(other_type, other, is_required);
                format.for_files = multipart.ok().map(Box::new);
            }
        }
        Ok(Some(Self {
            format,
            description: declared["description"].as_str(),
            schema: Some(&content["schema"]),
        }))
    }

    /// Swagger 2.0 gives a body as parameters. One that is the whole body is taken out of them.
    pub(super) fn among(parameters: &mut Vec<Parameter<'a>>, consumes: &[&str]) -> Option<Self> {
        if let Some(index) = parameters.iter().position(|it| it.place == Place::Body) {
            let whole = parameters.remove(index);
            parameters.retain(|it| !matches!(it.place, Place::Body | Place::Field));
            let offers = consumes.iter().copied();
            let media_type = offers.min_by_key(|it| rank(it, whole.schema));
            let media_type = media_type.unwrap_or("*/*");
            let kind = BodyKind::of(media_type, whole.schema);
            return Some(Self {
                format: BodyFormat::new(kind, media_type, whole.is_required),
                description: whole.description,
                schema: Some(whole.schema),
            });
        }
        let fields = || parameters.iter().filter(|it| it.place == Place::Field);
        fields().next()?;
        let takes = |kind| (consumes.iter()).any(|it| BodyKind::of(it, &Value::Null) == kind);
        let is_file = |field: &Parameter<'_>| {
            field.schema["type"] == "file" || field.schema["items"]["type"] == "file"
        };
        let is_multipart =
            fields().any(is_file) || (takes(BodyKind::Multipart) && !takes(BodyKind::Form));
        let mut format = match is_multipart {
            true => BodyFormat::new(BodyKind::Multipart, "multipart/form-data", false),
            false => BodyFormat::new(BodyKind::Form, "application/x-www-form-urlencoded", false),
        };
        format.encodings = fields().map(|it| (it.name.clone(), it.encoding)).collect();
        Some(Self {
            format,
            description: None,
            schema: None,
        })
    }
}
