//! Writes a request's body.

use percent_encoding::percent_decode_str;

use super::{
    Endpoint,
    file::{Attachments, is_data_url},
    select::compact,
    style,
};
use crate::{
    json::{Kind, Node, push_key},
    openapi::{
        description::{BodyFormat, BodyKind, Encoding, Place, Style, is_json},
        file_fields::Content,
    },
    schema::Problem,
    upstream::Request,
};

pub(super) struct Field<'a> {
    pub argument: &'a str,
    /// As the API spells it.
    pub name: &'a str,
    pub value: Node<'a>,
    /// The name is a key inside the argument, and so the caller's own text.
    pub is_key: bool,
}

impl Endpoint {
    /// The body is one argument, `whole`, or else has `fields`.
    pub(super) fn with_body<'a>(
        &self,
        request: Request,
        format: &BodyFormat,
        whole: Option<Field<'a>>,
        mut fields: Vec<Field<'a>>,
        attachments: &mut Attachments,
    ) -> Result<Request, Problem> {
        let has_file = fields
            .iter()
            .any(|field| self.is_file(field.name, field.value))
            || (whole.iter().flat_map(|whole| whole.value.members()))
                .any(|(key, value)| self.is_file(key.name(), value));
        let format = (format.for_files.as_deref().filter(|_| has_file)).unwrap_or(format);
        let media_type = &format.media_type;
        match (whole, format.kind) {
            (None, _) if fields.is_empty() && !format.is_required => return Ok(request),
            (None, _) => {}
            (Some(whole), BodyKind::Json) => {
                return Ok(request.body(media_type, compact(whole.value)));
            }
            (Some(whole), BodyKind::Text) => {
                return Ok(request.body(media_type, &*style::text(whole.value)));
            }
            (Some(whole), BodyKind::Bytes) => {
                let file = attachments.file(whole.argument, &style::text(whole.value));
                let stated = file.media_type.as_ref().filter(|_| format.takes_any_type);
                return Ok(request.body(stated.unwrap_or(media_type), file.bytes));
            }
            (
                Some(Field {
                    argument, value, ..
                }),
                _,
            ) => {
                fields.extend(value.members().map(|(key, value)| Field {
                    argument,
                    name: key.name(),
                    value,
                    is_key: true,
                }));
            }
        }
        if format.kind == BodyKind::Json {
            let mut json = String::from("{");
            for field in fields {
                push_key(&mut json, field.name);
                json.push_str(&compact(field.value));
            }
            return Ok(request.body(media_type, json + "}"));
        }
        let is_lost = |field: &&Field<'_>| self.is_update && is_lost_in_form(format, field);
        if let Some(Field { argument, name, .. }) = fields.iter().find(is_lost) {
            return Err(Problem::new(
                *argument,
                format!(
                    "is sent in a form, which cannot carry null, [] or {{}}. Leave {name:?} out to \
                     keep it, or send \"\" if the API clears it that way"
                ),
            ));
        }
        fields.retain(|it| it.value.kind() != Kind::Null);
        // Many servers read a form's fields as they read the query.
        let is_reserved =
            |it: &&Field<'_>| it.is_key && self.api.security.reserves(Place::Query, it.name);
        if let Some(Field { argument, name, .. }) = fields.iter().find(is_reserved) {
            return Err(Problem::new(
                *argument,
                format!("must not have the key {name:?}"),
            ));
        }
        if format.kind == BodyKind::Multipart {
            return fields.iter().try_fold(request, |request, field| {
                self.with_parts(request, format, field, attachments)
            });
        }
        let mut pairs = Vec::new();
        for field in &fields {
            pairs.extend(form_pairs(format, field)?.iter().map(style::written));
        }
        Ok(request.body(media_type, pairs.join("&")))
    }

    /// Whether the value of this field is a file, or a list with one.
    fn is_file(&self, name: &str, value: Node<'_>) -> bool {
        let is_one = |item: Node<'_>| match self.file_fields.get(name) {
            Some(Content::File) => item.kind() == Kind::String,
            Some(Content::FileOrText) => item.as_str().is_some_and(|text| is_data_url(&text)),
            None => false,
        };
        is_one(value) || value.elements().any(is_one)
    }

    /// A list is one part for each item.
    fn with_parts(
        &self,
        mut request: Request,
        format: &BodyFormat,
        field: &Field<'_>,
        attachments: &mut Attachments,
    ) -> Result<Request, Problem> {
        let Field {
            argument,
            name,
            value,
            ..
        } = *field;
        let is_file = self.is_file(name, value);
        let stated = format.part_types.get(name);
        if !is_file && format.encodings.contains_key(name) {
            let pairs = form_pairs(format, field)?.into_iter();
            return Ok(pairs.fold(request, |request, (name, value)| {
                request.part(&name, percent_decode_str(&value).decode_utf8_lossy())
            }));
        }
        let as_json = stated.filter(|it| is_json(it) && !is_file);
        let items = match value.kind() {
            Kind::Array if as_json.is_none() => value.elements().collect(),
            _ => vec![value],
        };
        for item in items {
            request = match (item.kind(), as_json, stated) {
                (_, Some(json), _) => request.typed_part(name, json, compact(item)),
                (Kind::Array | Kind::Object, ..) => {
                    request.typed_part(name, "application/json", compact(item))
                }
                (Kind::Null, ..) => request,
                _ if self.is_file(name, item) => {
                    let file = attachments.file(argument, &style::text(item));
                    let media_type = file.media_type.as_ref().or(stated);
                    let media_type = media_type.map_or("application/octet-stream", String::as_str);
                    request.file_part(
                        name,
                        file.name.as_deref().unwrap_or(name),
                        media_type,
                        file.bytes,
                    )
                }
                (_, _, Some(stated)) => request.typed_part(name, stated, style::text(item).into()),
                _ => request.part(name, style::text(item)),
            };
        }
        Ok(request)
    }
}

/// Where no style is stated, an object goes as JSON, and a list as one field for each item.
fn form_pairs(format: &BodyFormat, field: &Field<'_>) -> Result<Vec<style::Pair>, Problem> {
    let as_json = field.value.kind() == Kind::Object
        || format
            .part_types
            .get(field.name)
            .is_some_and(|it| is_json(it));
    let usual = Encoding {
        style: if as_json {
            Style::Json
        } else {
            Style::Delimited(',')
        },
        explode: true,
        allows_reserved: false,
    };
    let encoding = format.encodings.get(field.name).copied().unwrap_or(usual);
    style::pairs(field.name, field.value, encoding).map_err(|why| Problem::new(field.argument, why))
}

/// Whether it has a `null` or an empty list or object, for which a form has no spelling.
fn has_blank(value: Node<'_>) -> bool {
    match value.kind() {
        Kind::Null => true,
        Kind::Array => value.size() == 1 || value.elements().any(has_blank),
        Kind::Object => value.size() == 1 || value.members().any(|(_, member)| has_blank(member)),
        _ => false,
    }
}

/// Whether a form or a multipart body would leave out the field, or a part of it.
fn is_lost_in_form(format: &BodyFormat, field: &Field<'_>) -> bool {
    let goes_as_json = !format.encodings.contains_key(field.name)
        && (field.value.kind() == Kind::Object
            || (format.part_types.get(field.name)).is_some_and(|stated| is_json(stated)));
    field.value.kind() == Kind::Null || (!goes_as_json && has_blank(field.value))
}
