//! The schema of a tool's structured result.

use std::sync::OnceLock;

use schemars::generate::Contract;
use serde_json::{Value, json};

use super::walk::{self, has_type};
use super::{Keywords, Problem, Problems, SchemaFn, Validator, foreign, normal, published};

/// How a handler's value becomes the object that `structuredContent` must be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Wrapping {
    AsIs,
    Under(String),
    /// For untyped JSON, which may or may not be an object that has the key already.
    UnderUnlessPresent(String),
}

/// Publishes and checks a tool's structured results.
#[derive(Debug)]
pub(crate) struct OutputSchema {
    published: Value,
    wrapping: Wrapping,
    source: Option<Source>,
    validator: OnceLock<Result<Validator, Problems>>,
}

/// The type that a schema is derived from.
#[derive(Clone, Debug)]
struct Source {
    build: SchemaFn,
    /// For a page, whose schema calls its list [`UNNAMED_LIST`].
    list_name: String,
}

const UNNAMED_LIST: &str = "$list";

impl OutputSchema {
    /// From the type of a page.
    pub(crate) fn of_page(build: SchemaFn, name: Option<&str>) -> Result<Self, Problems> {
        let has_field = |name| {
            let page = normal::generate(&build, Contract::Serialize);
            walk::property(&page, name).is_some()
        };
        if let Some(name) = name.filter(|name| has_field(name)) {
            let advice = "the page has this field already; give its list another name in `items`";
            return Err(Problem::new(name, advice).into());
        }
        let list_name = name.unwrap_or("items").to_owned();
        Ok(Self::of(Source { build, list_name }, None))
    }

    /// From the result's type, and the key of the tool's envelope if it has one.
    pub(crate) fn derived(build: SchemaFn, envelope: Option<&str>) -> Result<Self, Problems> {
        let list_name = UNNAMED_LIST.to_owned();
        Ok(Self::of(Source { build, list_name }, envelope))
    }

    fn of(source: Source, envelope: Option<&str>) -> Self {
        let payload = normal_form(&source);
        let wrapping = wrapping_for(&payload, envelope);
        let mut root = wrap(payload, &wrapping);
        published::simplify(&mut root);
        Self {
            published: root.into(),
            wrapping,
            source: Some(source),
            validator: OnceLock::new(),
        }
    }

    /// From JSON, which is published as given and validated in its own dialect.
    pub(crate) fn supplied(schema: Value) -> Result<Self, Problems> {
        if schema["type"] != "object" {
            return Err(Problem::new("", "an output schema must have \"type\": \"object\"").into());
        }
        let validator = Ok(Validator::supplied(schema.clone())?).into();
        Ok(Self {
            published: schema,
            wrapping: Wrapping::AsIs,
            source: None,
            validator,
        })
    }

    pub(crate) fn published(&self) -> &Value {
        &self.published
    }

    pub(crate) fn wrapping(&self) -> &Wrapping {
        &self.wrapping
    }

    /// Checks a result that is already wrapped.
    pub(crate) fn check(&self, json: &str) -> Result<(), Problems> {
        let compile = || {
            let payload = self.source.as_ref().map(normal_form).unwrap_or_default();
            Validator::derived(wrap(payload, &self.wrapping).into())
        };
        self.validator
            .get_or_init(compile)
            .as_ref()
            .map_err(Problems::clone)?
            .check(json)
    }
}

fn normal_form(source: &Source) -> Keywords {
    let list_name = source.list_name.as_str();
    let mut payload = normal::generate(&source.build, Contract::Serialize);
    if let Some(Value::Object(fields)) = payload.get_mut("properties")
        && let Some(place) = fields.keys().position(|name| name == UNNAMED_LIST)
        && let Some(list) = fields.shift_remove(UNNAMED_LIST)
    {
        fields.shift_remove(list_name);
        fields.shift_insert(place.min(fields.len()), list_name.into(), list);
    }
    if let Some(Value::Array(required)) = payload.get_mut("required") {
        let unnamed = required.iter_mut().filter(|name| *name == UNNAMED_LIST);
        unnamed.for_each(|name| *name = list_name.into());
    }
    foreign::relax_written_formats(&mut payload);
    normal::normalize(&mut payload);
    payload
}

fn wrapping_for(payload: &Keywords, envelope: Option<&str>) -> Wrapping {
    let variants = normal::variants(payload);
    let always = |type_name| variants.iter().all(|variant| has_type(variant, type_name));
    match envelope {
        None if always("object") => Wrapping::AsIs,
        None if always("array") => Wrapping::Under("items".into()),
        None => Wrapping::Under("result".into()),
        Some(key)
            if variants
                .iter()
                .all(|variant| walk::property(variant, key).is_some()) =>
        {
            Wrapping::AsIs
        }
        Some(key) if payload.keys().all(|keyword| normal::is_annotation(keyword)) => {
            Wrapping::UnderUnlessPresent(key.into())
        }
        Some(key) => Wrapping::Under(key.into()),
    }
}

fn wrap(mut payload: Keywords, wrapping: &Wrapping) -> Keywords {
    let mut root = Keywords::from_iter([("type".to_owned(), "object".into())]);
    match wrapping {
        Wrapping::AsIs => root.extend(payload),
        Wrapping::Under(key) | Wrapping::UnderUnlessPresent(key) => {
            // References start at the root, so their targets must stay there.
            let definitions = payload.shift_remove_entry("$defs");
            root.insert(
                "properties".into(),
                Keywords::from_iter([(key.clone(), payload.into())]).into(),
            );
            root.insert("required".into(), json!([key]));
            root.extend(definitions);
        }
    }
    root
}
