//! A parameter: where it goes, and how its value is written there.

use serde_json::Value;

use super::{Files, Slot, essence, is_json, is_true, members, values::MAX_LISTED, word};
use crate::openapi::schema::{Merged, may_fit};

pub(super) const MAX_PARAMETERS: usize = 1_000;
/// Servers refuse a longer header.
const MAX_HEADER_BYTES: usize = 8 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::openapi) enum Place {
    Path,
    Query,
    Header,
    Cookie,
    /// One field of the body.
    Field,
    /// The whole body.
    Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::openapi) enum Style {
    /// `simple` or `form`, which differ only by their place, and their kin with other separators.
    Delimited(char),
    Label,
    Matrix,
    DeepObject,
    /// Like `form`, but nothing is escaped.
    Cookie,
    Json,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::openapi) struct Encoding {
    pub style: Style,
    pub explode: bool,
    /// Slashes stay as they are, and in a query so do other signs that cannot end a value.
    pub allows_reserved: bool,
}

pub(in crate::openapi) struct Parameter<'a> {
    pub name: String,
    pub place: Place,
    pub encoding: Encoding,
    pub is_required: bool,
    pub description: Option<&'a str>,
    pub schema: &'a Value,
}

impl Place {
    /// As in the argument `id_query`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
            Self::Field | Self::Body => "body",
        }
    }
}

impl Encoding {
    pub const SIMPLE: Self = Self {
        style: Style::Delimited(','),
        explode: false,
        allows_reserved: false,
    };

    /// From the `style` and `explode` of a parameter or of a form's field.
    pub(super) fn of(declared: &Value, place: Place) -> Result<Self, String> {
        let usual = match place {
            Place::Path | Place::Header => "simple",
            _ => "form",
        };
        let name = declared["style"].as_str().unwrap_or(usual);
        let style = match (name, place) {
            ("simple" | "form", _) => Style::Delimited(','),
            ("cookie", Place::Cookie) => Style::Cookie,
            ("label", Place::Path) => Style::Label,
            ("matrix", Place::Path) => Style::Matrix,
            ("spaceDelimited", _) => Style::Delimited(' '),
            ("pipeDelimited", _) => Style::Delimited('|'),
            ("deepObject", Place::Query | Place::Field) => Style::DeepObject,
            _ => return Err(format!("a {} has no style {name:?}", place.word())),
        };
        let explode = declared["explode"]
            .as_bool()
            .unwrap_or(matches!(name, "form" | "cookie"));
        Ok(Self {
            style,
            explode,
            allows_reserved: is_true(&declared["allowReserved"]),
        })
    }

    fn of_swagger(declared: &Value) -> Self {
        let format = declared["collectionFormat"].as_str();
        let separator = match format {
            Some("ssv") => ' ',
            Some("tsv") => '\t',
            Some("pipes") => '|',
            _ => ',',
        };
        Self {
            style: Style::Delimited(separator),
            explode: format == Some("multi"),
            allows_reserved: false,
        }
    }
}

impl<'a> Parameter<'a> {
    /// One parameter, or all those of a `querystring`.
    pub(super) fn read(files: &'a Files, declared: &'a Value) -> Result<Vec<Self>, String> {
        let declared = files.resolve(declared)?;
        let mut name = word(&declared["name"]).ok_or("a parameter has no `name`")?;
        let place = declared["in"].as_str().unwrap_or_default();
        let place = match &*place.to_ascii_lowercase() {
            "path" => Place::Path,
            "query" => Place::Query,
            "querystring" => return Self::of_query_string(files, name, declared),
            "header" => Place::Header,
            "cookie" => Place::Cookie,
            "formdata" => Place::Field,
            "body" => Place::Body,
            _ => return Err(format!("the parameter {name:?} has no valid `in`")),
        };
        let mut encoding = match files.is_swagger() {
            true => Encoding::of_swagger(declared),
            false => Encoding::of(declared, place)
                .map_err(|why| format!("the parameter {name:?}: {why}"))?,
        };
        // In Swagger 2.0, a parameter has the keywords of a schema itself.
        let mut schema = declared.get("schema").unwrap_or(declared);
        if let Some((media_type, content)) = members(&declared["content"]).next() {
            schema = &files.resolve(content)?["schema"];
            if is_json(media_type) {
                encoding.style = Style::Json;
            }
        }
        if place == Place::Path {
            name = Slot::parse(&name).name.to_owned();
            // Azure has a flag for a value with slashes, and gRPC gateways show them in a pattern.
            let pattern = Merged::of(files, &[schema]).text("pattern");
            encoding.allows_reserved |= is_true(&declared["x-ms-skip-url-encoding"])
                || pattern.is_some_and(|pattern| pattern.contains("/[^/]+"));
        }
        let mut parameter = Self {
            name,
            place,
            encoding,
            is_required: place == Place::Path || is_true(&declared["required"]),
            description: declared["description"].as_str(),
            schema,
        };
        parameter.is_required &= parameter.header_default(files).is_none();
        Ok(vec![parameter])
    }

    /// OpenAPI 3.2 can describe the whole query as a form, whose fields are then the parameters.
    fn of_query_string(
        files: &'a Files,
        name: String,
        declared: &'a Value,
    ) -> Result<Vec<Self>, String> {
        let is_form = |(media_type, _): &(&str, _)| {
            essence(media_type) == "application/x-www-form-urlencoded"
        };
        let Some((_, content)) = members(&declared["content"]).take(MAX_LISTED).find(is_form)
        else {
            return Err(format!("the querystring {name:?} is not a form"));
        };
        let content = files.resolve(content)?;
        let form = Merged::of(files, &[&content["schema"]]);
        if form.is_wider_than(MAX_PARAMETERS) {
            return Err(too_many_parameters());
        }
        let mut parameters = Vec::new();
        for (field, schemas) in form.properties() {
            let stated = &content["encoding"][field];
            let schema = Merged::of(files, &schemas);
            let mut encoding = Encoding::of(stated, Place::Query)?;
            if stated.get("style").or(stated.get("explode")).is_none() && schema.is("object") {
                encoding.style = Style::Json;
            }
            parameters.push(Self {
                name: field.to_owned(),
                place: Place::Query,
                encoding,
                is_required: form.required().any(|required| required == field),
                description: None,
                schema: schemas[0],
            });
        }
        if parameters.is_empty() {
            parameters.push(Self {
                name,
                place: Place::Query,
                encoding: Encoding::of(&Value::Null, Place::Query)?,
                is_required: is_true(&declared["required"]),
                description: declared["description"].as_str(),
                schema: &content["schema"],
            });
        }
        Ok(parameters)
    }

    /// What is sent in a header that a call leaves out. APIs put their version there, and without
    /// the header they refuse the request or answer in another version.
    pub fn header_default(&self, files: &'a Files) -> Option<&'a Value> {
        if self.place != Place::Header {
            return None;
        }
        let default = Merged::of(files, &[self.schema]).get("default");
        default
            .filter(|value| !value.is_null() && *value != "" && may_fit([*value], MAX_HEADER_BYTES))
    }

    pub fn is(&self, place: Place, name: &str) -> bool {
        self.place == place
            && match place {
                Place::Header => self.name.eq_ignore_ascii_case(name),
                _ => self.name == name,
            }
    }
}

pub(super) fn too_many_parameters() -> String {
    format!("it has more than {MAX_PARAMETERS} parameters")
}
