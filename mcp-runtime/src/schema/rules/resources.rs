//! Finds what a reference points to. Nothing is ever fetched.
//!
//! A resource is a schema with an address of its own: a document's root, or one with an `$id`.
//! References inside it are relative to that address, and its anchors are its own.

use std::collections::{BTreeMap, HashMap};

use fluent_uri::{Iri, IriRef};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Dialect;
use crate::json::pointer;
use crate::schema::{Keywords, walk};

/// The address of a document that names none.
const DEFAULT_BASE: &str = "json-schema:///";
/// `$recursiveAnchor` is a dynamic anchor with no name.
const RECURSIVE_ANCHOR: &str = "";

/// Where a schema is.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Source {
    /// It is in this dialect's meta-schema, and not in the document being compiled.
    pub meta: Option<Dialect>,
    pub pointer: String,
}

impl Source {
    pub fn document<'a>(&self, own: &'a Value) -> &'a Value {
        self.meta.map_or(own, |dialect| dialect.meta_schema())
    }

    pub fn child(&self, keyword: &str, name: Option<&str>) -> Self {
        let mut child = self.clone();
        for segment in [keyword].into_iter().chain(name) {
            child.pointer.push('/');
            child.pointer += &pointer::escape(segment);
        }
        child
    }
}

/// Dynamic anchors by name. Of the resources that a check has entered, the first to have a name
/// keeps it.
pub(super) type Scope = BTreeMap<String, usize>;

struct Resource {
    uri: String,
    root: Source,
    dialect: Dialect,
    anchors: HashMap<String, Source>,
    dynamic_anchors: HashMap<String, Source>,
}

pub(super) struct Resources<'a> {
    document: &'a Value,
    list: Vec<Resource>,
    by_uri: HashMap<String, usize>,
    /// The resource that each schema is part of.
    owners: HashMap<Source, usize>,
    /// The schemas that only a reference shows to be schemas.
    pub strays: Vec<(Source, Dialect)>,
}

impl<'a> Resources<'a> {
    pub fn of(document: &'a Value, dialect: Dialect) -> Self {
        let mut resources = Self {
            document,
            list: Vec::new(),
            by_uri: HashMap::new(),
            owners: HashMap::new(),
            strays: Vec::new(),
        };
        let root = resources.add(DEFAULT_BASE.into(), Source::default(), dialect);
        resources.index(Source::default(), document, root);
        resources
    }

    pub fn schema(&self, source: &Source) -> Option<&'a Value> {
        source.document(self.document).pointer(&source.pointer)
    }

    pub fn dialect(&self, source: &Source) -> Dialect {
        self.list[self.owner(source)].dialect
    }

    /// The scope once a check has reached `source`.
    pub fn enter(&self, source: &Source, scope: &Scope) -> Scope {
        let (owner, mut scope) = (self.owner(source), scope.clone());
        for name in self.list[owner].dynamic_anchors.keys() {
            scope.entry(name.clone()).or_insert(owner);
        }
        scope
    }

    /// The target of a reference that stands at `from`. Only a dynamic one has a `scope`.
    pub fn resolve(
        &mut self,
        reference: &str,
        from: &Source,
        scope: Option<&Scope>,
    ) -> Option<Source> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = percent_decode_str(fragment).decode_utf8().ok()?;
        let mut owner = self.owner(from);
        if !address.is_empty() {
            owner = self.at(&join(&self.list[owner].uri, address)?)?;
        }
        let resource = &self.list[owner];
        if let Some(&outermost) = scope.and_then(|scope| scope.get(&*fragment))
            && resource.dynamic_anchors.contains_key(&*fragment)
        {
            return self.list[outermost]
                .dynamic_anchors
                .get(&*fragment)
                .cloned();
        }
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return resource.anchors.get(&*fragment).cloned();
        }
        let mut target = resource.root.clone();
        target.pointer += &fragment;
        let schema = self.schema(&target)?;
        if !self.owners.contains_key(&target) {
            self.strays.push((target.clone(), resource.dialect));
            self.index(target.clone(), schema, owner);
        }
        Some(target)
    }

    fn owner(&self, source: &Source) -> usize {
        self.owners.get(source).copied().unwrap_or_default()
    }

    fn at(&mut self, uri: &str) -> Option<usize> {
        if let Some(&known) = self.by_uri.get(uri) {
            return Some(known);
        }
        let dialect = Dialect::at(uri)?;
        let root = Source {
            meta: Some(dialect),
            pointer: String::new(),
        };
        let added = self.add(uri.into(), root.clone(), dialect);
        self.index(root, dialect.meta_schema(), added);
        Some(added)
    }

    fn add(&mut self, uri: String, root: Source, dialect: Dialect) -> usize {
        self.by_uri.insert(uri.clone(), self.list.len());
        self.list.push(Resource {
            uri,
            root,
            dialect,
            anchors: HashMap::new(),
            dynamic_anchors: HashMap::new(),
        });
        self.list.len() - 1
    }

    fn index(&mut self, source: Source, schema: &Value, mut owner: usize) {
        if let Value::Object(keywords) = schema {
            owner = self.read_names(&source, keywords, owner);
            walk::subschemas(keywords, |keyword, name, child| {
                self.index(source.child(keyword, name), child, owner);
            });
            let dependencies = keywords.get("dependencies").and_then(Value::as_object);
            for (name, child) in dependencies.into_iter().flatten() {
                self.index(source.child("dependencies", Some(name)), child, owner);
            }
        }
        self.owners.insert(source, owner);
    }

    /// Records the address and the anchors of a schema, and gives the resource that it is part of.
    fn read_names(&mut self, source: &Source, keywords: &Keywords, mut owner: usize) -> usize {
        let named = walk::text(keywords, "$schema").and_then(Dialect::at);
        let dialect = named.unwrap_or(self.list[owner].dialect);
        let text = |keyword| walk::text(keywords, keyword).filter(|_| dialect.knows(keyword));
        // Before 2019-09, a reference hides all that stands beside it.
        let is_hidden = dialect < Dialect::Draft2019 && keywords.contains_key("$ref");
        let id = text("$id")
            .or(text("id"))
            .filter(|_| !is_hidden)
            .unwrap_or_default();
        let (address, old_anchor) = id.split_once('#').unwrap_or((id, ""));
        if !address.is_empty()
            && let Some(uri) = join(&self.list[owner].uri, address)
        {
            owner = self.add(uri, source.clone(), dialect);
        }
        let resource = &mut self.list[owner];
        let anchors = [Some(old_anchor), text("$anchor"), text("$dynamicAnchor")];
        for name in anchors
            .into_iter()
            .flatten()
            .filter(|name| !name.is_empty())
        {
            resource.anchors.insert(name.into(), source.clone());
        }
        let is_recursive = dialect.knows("$recursiveAnchor")
            && keywords.get("$recursiveAnchor") == Some(&Value::Bool(true))
            && resource.root == *source;
        if let Some(name) = text("$dynamicAnchor").or(is_recursive.then_some(RECURSIVE_ANCHOR)) {
            resource.dynamic_anchors.insert(name.into(), source.clone());
        }
        owner
    }
}

fn join(base: &str, reference: &str) -> Option<String> {
    let joined = IriRef::parse(reference)
        .ok()?
        .resolve_against(&Iri::parse(base).ok()?);
    Some(joined.ok()?.normalize().into_string())
}
