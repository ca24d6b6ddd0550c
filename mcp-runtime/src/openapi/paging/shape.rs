//! What the schema of a reply shows of a list in it.

use serde_json::Value;

use crate::{
    openapi::{description::Files, schema::Merged},
    upstream::walk::words::{self, Fields, Words, is_among},
};

/// How far down a field about paging is looked for, as in `meta.pagination.next`.
const LEVELS: usize = 3;
const MAX_VARIANTS: usize = 8;
/// An object with more is a thing and no page, so the rest of them show nothing about paging.
pub(super) const MAX_PROPERTIES: usize = 200;
/// The parts of one object that are searched for a field about paging.
const MAX_CONTAINERS: usize = 8;

/// A schema, of which `null` is left out.
#[derive(Clone)]
pub(super) struct Shape<'a> {
    files: &'a Files,
    pub schema: Merged<'a>,
}

impl<'a> Shape<'a> {
    pub fn of(files: &'a Files, schemas: &[&'a Value]) -> Self {
        let schema = Merged::of(files, schemas);
        // FastAPI writes what is optional as `anyOf: [integer, null]`.
        let mut variants = schema.variants(MAX_VARIANTS).unwrap_or_default();
        variants.retain(|variant| !(variant.types().is_empty() && variant.get("type").is_some()));
        let schema = match <[_; 1]>::try_from(variants) {
            Ok([only]) => only,
            Err(_) => schema,
        };
        Self { files, schema }
    }

    pub fn is_list(&self) -> bool {
        self.schema.is("array")
    }

    /// Whether it says nothing of what the reply holds.
    pub fn is_unknown(&self) -> bool {
        let may_be_object = self.schema.types().is_empty() || self.schema.is("object");
        may_be_object && self.schema.properties().next().is_none()
    }

    pub fn at(&self, steps: &[String]) -> Option<Self> {
        steps.iter().try_fold(self.clone(), |outer, step| {
            let schemas = outer.schema.property(step);
            (!schemas.is_empty()).then(|| Self::of(self.files, &schemas))
        })
    }

    pub fn fields(&self) -> Fields<'a> {
        Fields::new(
            self.properties()
                .map(|(name, inner)| (name.into(), inner.is_list())),
        )
    }

    /// The names that lead to the items, if this object has the shape of a page.
    pub fn main_list(&self) -> Option<Vec<String>> {
        let fields = self.fields();
        let wrapped = || {
            self.properties().find_map(|(name, inner)| {
                let is_wrapper = is_among(name, words::WRAPPERS) && !fields.is_one_thing();
                let list = is_wrapper.then(|| inner.fields().main_list())??;
                Some(vec![name.to_owned(), list.into_owned()])
            })
        };
        let own = fields.main_list().map(|name| vec![name.into_owned()]);
        own.or_else(wrapped)
    }

    /// The name of a field among `words`, here or in a part that is about paging.
    pub fn field_among(&self, words: Words) -> Option<&'a str> {
        self.find(&|name| is_among(name, words), LEVELS)
    }

    pub fn has_field(&self, wanted: &str) -> bool {
        self.find(&|name| name == wanted, LEVELS).is_some()
    }

    /// Whether this is a list of objects that have this field.
    pub fn has_items_with(&self, field: &str) -> bool {
        !self.schema.inner("items").property(field).is_empty()
    }

    fn find(&self, is_wanted: &dyn Fn(&str) -> bool, levels: usize) -> Option<&'a str> {
        let mut containers = 0..MAX_CONTAINERS;
        let mut properties = self.schema.properties().take(MAX_PROPERTIES);
        properties.find_map(|(name, schemas)| {
            let may_hold_it = is_among(name, words::CONTAINERS) || is_among(name, words::WRAPPERS);
            match is_wanted(name) {
                true => Some(name),
                false if may_hold_it && levels > 0 && containers.next().is_some() => {
                    Self::of(self.files, &schemas).find(is_wanted, levels - 1)
                }
                false => None,
            }
        })
    }

    fn properties(&self) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        let files = self.files;
        let properties = self.schema.properties().take(MAX_PROPERTIES);
        properties.map(move |(name, schemas)| (name, Self::of(files, &schemas)))
    }
}
