//! From an operation's parameters and body to a tool's flat arguments.

use std::{collections::HashSet, sync::LazyLock};

use serde_json::{Value, json};

use super::{
    description::{Body, BodyKind, Encoding, Files, Parameter, Place},
    file_fields::{Content, FileFields},
    names::portable,
    prose::shorten,
    schema::{Merged, TEXT},
};
use crate::{handler::tool::Paging, schema::published::is_portable_argument_name};

/// A body with more fields is one argument.
const MAX_FIELDS: usize = 200;
/// A body with one of these has rules that span its fields, which flat arguments would lose.
const SPANNING: [&str; 10] = [
    "oneOf",
    "anyOf",
    "not",
    "if",
    "patternProperties",
    "propertyNames",
    "minProperties",
    "maxProperties",
    "dependentRequired",
    "dependentSchemas",
];
const FILE_NOTE: &str =
    "A file: its path, its text, or a URL like data:image/png;name=a.png;base64,...";
const FILE_OR_TEXT_NOTE: &str = "For a file, send a URL like data:image/png;name=a.png;base64,...";

static LIMIT: LazyLock<Value> = LazyLock::new(|| json!({"type": "integer", "minimum": 1}));
static TEXTS: LazyLock<Value> =
    LazyLock::new(|| json!({"type": "array", "items": {"type": "string"}}));
static OBJECT: LazyLock<Value> = LazyLock::new(|| json!({"type": "object"}));

/// Where in a request an argument goes.
#[derive(Clone)]
pub(super) struct Destination {
    pub place: Place,
    /// As the API spells it.
    pub name: String,
    pub encoding: Encoding,
}

/// One argument of a tool.
pub(super) struct Input<'a> {
    pub name: String,
    /// `None` for `cursor`, `limit` and `select`.
    pub destination: Option<Destination>,
    /// It must meet them all.
    pub schemas: Vec<&'a Value>,
    pub is_required: bool,
    /// It is a required field of a body that can be left out.
    pub is_required_with_body: bool,
    is_file: bool,
    description: Option<&'a str>,
    /// Ends the description, and is never shortened.
    note: String,
}

/// Which of our own arguments a tool has.
#[derive(Clone, Copy)]
pub(super) struct Extras {
    pub cursor: bool,
    pub limit: bool,
    pub select: bool,
}

pub(super) struct Arguments<'a> {
    pub inputs: Vec<Input<'a>>,
    /// The name of `select`, which gives way to an argument of the API's.
    pub select: Option<String>,
    pub file_fields: FileFields,
    /// The arguments that are a file or a list of files, or `None` if the tool takes no file anywhere.
    pub file_names: Option<Vec<String>>,
}

impl<'a> Input<'a> {
    fn own(name: &str, schema: &'a Value, note: &str) -> Self {
        Self {
            name: name.to_owned(),
            destination: None,
            schemas: vec![schema],
            is_required: false,
            is_required_with_body: false,
            is_file: false,
            description: None,
            note: note.to_owned(),
        }
    }

    fn to(place: Place, name: &str, schemas: Vec<&'a Value>) -> Self {
        Self {
            destination: Some(Destination {
                place,
                name: name.to_owned(),
                encoding: Encoding::SIMPLE,
            }),
            schemas,
            ..Self::own(name, &TEXT, "")
        }
    }

    fn of_parameter(parameter: &Parameter<'a>) -> Self {
        let mut input = Self::to(parameter.place, &parameter.name, vec![parameter.schema]);
        if let Some(destination) = &mut input.destination {
            destination.encoding = parameter.encoding;
        }
        (input.is_required, input.description) = (parameter.is_required, parameter.description);
        input
    }

    fn place(&self) -> Option<Place> {
        self.destination.as_ref().map(|it| it.place)
    }

    pub fn is_field(&self) -> bool {
        self.place() == Some(Place::Field)
    }

    pub fn is_required_field(&self) -> bool {
        self.is_field() && (self.is_required || self.is_required_with_body)
    }

    /// Whether the tool works if this is not published.
    pub fn is_dispensable(&self) -> bool {
        !self.is_required && self.destination.is_some()
    }

    /// The description's words, in at most `most` bytes, and then ours.
    pub fn description(&self, schema: &Merged<'_>, most: usize) -> String {
        let text = self.description.or(schema.text("description"));
        let text = shorten(text.unwrap_or_default(), most);
        format!("{text} {}", self.note).trim().to_owned()
    }
}

impl<'a> Arguments<'a> {
    pub fn of(
        files: &'a Files,
        parameters: &[Parameter<'a>],
        body: Option<&Body<'a>>,
        extras: Extras,
    ) -> Result<Self, String> {
        let mut inputs: Vec<_> = parameters.iter().map(Input::of_parameter).collect();
        inputs.sort_by_key(|it| it.place() != Some(Place::Path));
        let mut file_fields = FileFields::default();
        if let Some(body) = body {
            inputs.extend(body_inputs(files, body));
            file_fields = FileFields::of(files, parameters, body)?;
        }
        let is_bytes = body.is_some_and(|body| body.format.kind == BodyKind::Bytes);
        for input in &mut inputs {
            let note = match (input.place(), file_fields.get(&input.name)) {
                (Some(Place::Field), Some(Content::File)) => {
                    input.is_file = true;
                    continue;
                }
                (Some(Place::Body), _) if is_bytes => {
                    input.is_file = true;
                    continue;
                }
                (Some(Place::Field), Some(Content::FileOrText)) => FILE_OR_TEXT_NOTE,
                (Some(Place::Body), _) if !file_fields.is_empty() => FILE_NOTE,
                _ => continue,
            };
            input.note = note.to_owned();
        }
        let mut own = Vec::new();
        if extras.cursor {
            own.push(Input::own("cursor", &TEXT, Paging::CURSOR_DESCRIPTION));
        }
        if extras.limit {
            own.push(Input::own("limit", &LIMIT, "The most items to return."));
        }
        let mut taken = own.iter().map(|it| it.name.clone()).collect();
        assign_names(&mut inputs, &mut taken);
        let select = (extras.select).then(|| free_name("select", "fields", &mut taken));
        if let Some(name) = &select {
            let note = "Return only these fields, such as id or user.name.";
            own.push(Input::own(name, &TEXTS, note));
        }
        inputs.extend(own);
        let file_inputs = inputs.iter().filter(|input| input.is_file);
        let file_names = file_inputs.map(|input| input.name.clone()).collect();
        Ok(Self {
            file_names: (is_bytes || !file_fields.is_empty()).then_some(file_names),
            inputs,
            select,
            file_fields,
        })
    }

    /// The names of the arguments that make up the body.
    pub fn in_body(&self) -> Vec<String> {
        let inputs = self.inputs.iter();
        inputs
            .filter(|input| matches!(input.place(), Some(Place::Field | Place::Body)))
            .map(|input| input.name.clone())
            .collect()
    }

    /// Each argument that goes into a header, after that header's name.
    pub fn in_headers(&self) -> Vec<(String, String)> {
        let with_header = |input: &Input<'_>| {
            let destination = input.destination.as_ref()?;
            let header = match destination.place {
                Place::Header => &destination.name,
                Place::Cookie => "cookie",
                _ => return None,
            };
            Some((header.to_owned(), input.name.clone()))
        };
        self.inputs.iter().filter_map(with_header).collect()
    }
}

fn body_inputs<'a>(files: &'a Files, body: &Body<'a>) -> Vec<Input<'a>> {
    let Some(schema) = body.schema else {
        return Vec::new();
    };
    let format = &body.format;
    let (schemas, note) = match format.kind {
        BodyKind::Text => (
            vec![&*TEXT],
            format!("As {}.", shorten(&format.media_type, 80)),
        ),
        BodyKind::Bytes => (vec![&*TEXT], String::new()),
        kind => match fields(files, schema, format.is_required) {
            Some(fields) => return fields,
            None if kind == BodyKind::Json => (vec![schema], String::new()),
            None => (vec![schema, &OBJECT], String::new()),
        },
    };
    vec![Input {
        is_required: format.is_required,
        description: body.description,
        note,
        ..Input::to(Place::Body, "body", schemas)
    }]
}

/// One argument for each field, if the body is an object that has a fixed set of them.
fn fields<'a>(files: &'a Files, schema: &'a Value, is_required: bool) -> Option<Vec<Input<'a>>> {
    let schema = Merged::of(files, &[schema]);
    if schema.is_wider_than(MAX_FIELDS) {
        return None;
    }
    let properties = Vec::from_iter(schema.properties());
    let others = schema.get("additionalProperties");
    let required: HashSet<_> = schema.required().collect();
    let is_fixed = others.map_or(!properties.is_empty(), |it| it == false);
    let is_flat = schema.is("object")
        && is_fixed
        && properties.len() <= MAX_FIELDS
        && SPANNING.iter().all(|it| schema.get(it).is_none())
        && (required.iter()).all(|name| properties.iter().any(|(it, _)| it == name));
    let field = |(name, schemas): (&str, Vec<&'a Value>)| {
        let is_writable = !Merged::of(files, &schemas).is_set("readOnly");
        is_writable.then(|| Input {
            is_required: is_required && required.contains(name),
            is_required_with_body: !is_required && required.contains(name),
            ..Input::to(Place::Field, name, schemas)
        })
    };
    is_flat.then(|| properties.into_iter().filter_map(field).collect())
}

/// Names that can stay as they are go first, so that a mapped one never displaces them.
fn assign_names(inputs: &mut [Input<'_>], taken: &mut HashSet<String>) {
    let must_change = |it: &&mut Input<'_>| {
        !is_portable_argument_name(&it.name) || !taken.insert(it.name.clone())
    };
    let changing: Vec<_> = inputs.iter_mut().filter(must_change).collect();
    for input in changing {
        let place = input.place().map_or("", Place::word);
        let name = portable(&input.name, 50);
        input.name = free_name(if name.is_empty() { place } else { &name }, place, taken);
    }
}

/// The first of `name`, `name_suffix`, `name_suffix_2` and so on that is free.
fn free_name(name: &str, suffix: &str, taken: &mut HashSet<String>) -> String {
    let numbered = (2..).map(|number| format!("{name}_{suffix}_{number}"));
    let mut names = [name.to_owned(), format!("{name}_{suffix}")]
        .into_iter()
        .chain(numbered);
    names
        .find(|it| taken.insert(it.clone()))
        .unwrap_or_default()
}
