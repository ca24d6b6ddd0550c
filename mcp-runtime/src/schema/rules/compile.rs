//! From a schema to its rules.

use std::{
    cmp::Ordering::{Greater, Less},
    collections::{BTreeSet, HashMap},
    sync::{Arc, OnceLock},
};

use serde_json::{Value, json};

use super::resources::{Resources, Scope, Source};
use super::{Budget, Check, Choices, Contains, Dialect, Format, Items, Members, Number, Pattern};
use super::{Definitions, Rule, RuleId, Rules, Spellings, Types, by_digits, definition_id};
use crate::json::Kind;
use crate::schema::numeral::Numeral;
use crate::schema::{Keywords, Problem, aliases, explain, foreign, walk};

/// A schema is compiled once for each dynamic scope that it is reached in, and those can multiply.
const MAX_RULES: usize = 100_000;
/// How many references may lie between a tag's property and its value.
const MAX_TAG_HOPS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::schema) enum Origin {
    /// From a Rust type: it is valid, and its formats are demands and not hints.
    Derived,
    Supplied,
}

impl Rules {
    /// Compiles `schema` in the dialect that it names, or else as 2020-12.
    pub fn compile(schema: Arc<Value>, origin: Origin) -> Result<Self, Problem> {
        let dialect = match schema.get("$schema").and_then(Value::as_str) {
            None => Dialect::Draft2020,
            Some(uri) => Dialect::at(uri).ok_or_else(|| {
                invalid("/$schema", "must name draft 4, 6, 7, 2019-09 or 2020-12")
            })?,
        };
        Self::compile_as(schema, origin, dialect, Sharing::default())
    }

    /// Compiles a schema of 2020-12 that may refer to `definitions`.
    pub fn compile_with(
        schema: Arc<Value>,
        definitions: Arc<Definitions>,
    ) -> Result<Self, Problem> {
        let sharing = Sharing {
            definitions: Some(&definitions),
            ..Sharing::default()
        };
        let rules = Self::compile_as(schema, Origin::Supplied, Dialect::Draft2020, sharing)?;
        Ok(Self {
            definitions: Some(definitions),
            ..rules
        })
    }

    fn compile_as(
        schema: Arc<Value>,
        origin: Origin,
        dialect: Dialect,
        sharing: Sharing<'_>,
    ) -> Result<Self, Problem> {
        let is_supplied = origin == Origin::Supplied;
        if is_supplied {
            check_against_meta_schema(&schema, "", dialect)?;
        }
        let mut compiler = Compiler {
            resources: Resources::of(&schema, dialect),
            origin,
            sharing,
            ids: HashMap::new(),
            places: vec![Default::default()],
        };
        compiler.id_of(Source::default(), &Scope::new());
        for place in 0..sharing.batch_length {
            let source = Source::default().child("$defs", Some(&place.to_string()));
            compiler.id_of(source, &Scope::new());
        }
        let mut rules = vec![Rule::of_boolean(true)];
        // A queue, so that a long chain of references cannot exhaust the stack.
        while let Some((source, scope)) = compiler.places.get(rules.len()).cloned() {
            if rules.len() > MAX_RULES {
                return Err(invalid("", "it has too many parts"));
            }
            rules.push(compiler.rule(source, scope)?);
        }
        for (source, dialect) in compiler.resources.strays.iter().filter(|_| is_supplied) {
            if let Some(stray) = compiler.resources.schema(source) {
                check_against_meta_schema(stray, &source.pointer, *dialect)?;
            }
        }
        for index in 0..rules.len() {
            rules[index].members.tags = tags(&rules[index], |id| sharing.rule(&rules, id));
        }
        rules.shrink_to_fit();
        Ok(Self {
            schema,
            rules,
            definitions: None,
        })
    }
}

#[cfg_attr(not(feature = "openapi"), allow(dead_code))]
impl Definitions {
    /// It has room for this many batches.
    pub(crate) fn new(batches: usize) -> Self {
        Self {
            batches: (0..batches).map(|_| OnceLock::new()).collect(),
        }
    }

    /// The value of a `$ref` to the schema at this place in a batch.
    pub(crate) fn reference(batch: usize, place: usize) -> String {
        definition_id::reference(batch, place)
    }

    /// Compiles schemas of 2020-12 as the batch of this number, which must be free.
    pub(crate) fn add(&self, batch: usize, schemas: Vec<Value>) -> Result<(), Problem> {
        let sharing = Sharing {
            definitions: Some(self),
            first_id: definition_id::first_of(batch),
            batch_length: schemas.len(),
        };
        let named =
            (schemas.into_iter().enumerate()).map(|(place, schema)| (place.to_string(), schema));
        let mut document = json!({});
        document["$defs"] = named.collect();
        let rules = Rules::compile_as(
            document.into(),
            Origin::Supplied,
            Dialect::Draft2020,
            sharing,
        )?;
        let kept = self
            .batches
            .get(batch)
            .and_then(|free| free.set(rules).ok());
        kept.ok_or_else(|| invalid("", "there is no room for its definitions"))
    }
}

/// How the document that is being compiled stands to shared definitions.
#[derive(Clone, Copy, Default)]
struct Sharing<'a> {
    definitions: Option<&'a Definitions>,
    /// If it is a batch of them, its ids start here, and its `$defs` has this many.
    first_id: RuleId,
    batch_length: usize,
}

impl<'a> Sharing<'a> {
    fn resolve(self, reference: &str) -> Option<RuleId> {
        let id = definition_id::of_reference(reference)?;
        let root = self.first_id + Rules::ROOT;
        let is_in_this_batch = id > root && id <= root + self.batch_length;
        (self.definitions?.rule(id).is_some() || is_in_this_batch).then_some(id)
    }

    fn rule(self, own: &'a [Rule], id: RuleId) -> Option<&'a Rule> {
        let own = id
            .checked_sub(self.first_id)
            .and_then(|index| own.get(index));
        own.or_else(|| self.definitions?.rule(id))
    }
}

fn check_against_meta_schema(schema: &Value, at: &str, dialect: Dialect) -> Result<(), Problem> {
    static COMPILED: [OnceLock<Result<Rules, Problem>>; Dialect::COUNT] =
        [const { OnceLock::new() }; _];
    let compile = || {
        Rules::compile_as(
            dialect.meta_schema().clone().into(),
            Origin::Derived,
            dialect,
            Sharing::default(),
        )
    };
    let meta = COMPILED[dialect as usize].get_or_init(compile);
    match explain::first_with_pointer(meta.as_ref().map_err(Problem::clone)?, &schema.to_string()) {
        None => Ok(()),
        Some(problem) => Err(invalid(&format!("{at}{}", problem.path), &problem.message)),
    }
}

fn invalid(pointer: &str, why: &str) -> Problem {
    let at = if pointer.is_empty() { "" } else { " at " };
    Problem::new("", format!("the schema is not valid{at}{pointer}: {why}"))
}

fn tags<'a>(rule: &Rule, by_id: impl Fn(RuleId) -> Option<&'a Rule>) -> Vec<(String, RuleId)> {
    let allows_one = |&id: &RuleId| {
        let choices = by_id(id).and_then(|rule| rule.choices.first());
        choices.is_some_and(|(_, choices)| choices.len() == 1)
    };
    let tag = |(name, &property): (&str, &RuleId)| {
        let hops =
            std::iter::successors(Some(property), |&id| by_id(id)?.references.first().copied());
        Some((name.to_owned(), hops.take(MAX_TAG_HOPS).find(allows_one)?))
    };
    rule.members.properties.iter().filter_map(tag).collect()
}

impl Rule {
    fn of_boolean(admits_all: bool) -> Self {
        Self {
            admits_nothing: !admits_all,
            is_blank: admits_all,
            may_be_empty: true,
            ..Self::default()
        }
    }
}

struct Compiler<'a> {
    resources: Resources<'a>,
    origin: Origin,
    sharing: Sharing<'a>,
    ids: HashMap<(Source, Scope), RuleId>,
    /// In the order of their ids, what each rule is made from.
    places: Vec<(Source, Scope)>,
}

/// The schema that is being compiled.
struct Site<'a> {
    source: Source,
    scope: Scope,
    dialect: Dialect,
    keywords: &'a Keywords,
}

impl<'a> Site<'a> {
    fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.keywords
            .get(keyword)
            .filter(|_| self.dialect.knows(keyword))
    }

    fn text(&self, keyword: &str) -> Option<&'a str> {
        self.get(keyword)?.as_str()
    }

    fn count(&self, keyword: &str) -> Option<u64> {
        let count = self.get(keyword)?;
        count.as_u64().or(count.as_f64().map(|whole| whole as u64))
    }

    fn entries(&self, keyword: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        self.get(keyword)
            .and_then(Value::as_object)
            .into_iter()
            .flatten()
    }

    fn pattern(&self, keyword: &str, source: &str) -> Result<Pattern, Problem> {
        Pattern::new(source).ok_or_else(|| {
            let why = format!("{} is not a regular expression", Value::from(source));
            invalid(&self.source.child(keyword, None).pointer, &why)
        })
    }
}

impl<'a> Compiler<'a> {
    fn id_of(&mut self, source: Source, scope: &Scope) -> RuleId {
        let scope = self.resources.enter(&source, scope);
        *self.ids.entry((source, scope)).or_insert_with_key(|place| {
            self.places.push(place.clone());
            self.sharing.first_id + self.places.len() - 1
        })
    }

    fn named(&mut self, site: &Site<'_>, keyword: &str, name: &str) -> RuleId {
        self.id_of(site.source.child(keyword, Some(name)), &site.scope)
    }

    fn one(&mut self, site: &Site<'_>, keyword: &str) -> Option<RuleId> {
        site.get(keyword).filter(|schema| !schema.is_array())?;
        Some(self.id_of(site.source.child(keyword, None), &site.scope))
    }

    fn list(&mut self, site: &Site<'_>, keyword: &str) -> Vec<RuleId> {
        let count = site
            .get(keyword)
            .and_then(Value::as_array)
            .map_or(0, Vec::len);
        let ids = (0..count).map(|index| self.named(site, keyword, &index.to_string()));
        ids.collect()
    }

    fn rule(&mut self, source: Source, scope: Scope) -> Result<Rule, Problem> {
        let keywords = match self.resources.schema(&source) {
            Some(Value::Object(keywords)) if !keywords.is_empty() => keywords,
            other => {
                let rule = Rule::of_boolean(other != Some(&Value::Bool(false)));
                return Ok(Rule { source, ..rule });
            }
        };
        let site = Site {
            dialect: self.resources.dialect(&source),
            source,
            scope,
            keywords,
        };
        let mut rule = Rule {
            source: site.source.clone(),
            references: self.references(&site)?,
            default: keywords.get("default").map(Value::to_string),
            ..Rule::default()
        };
        if site.dialect >= Dialect::Draft2019 || rule.references.is_empty() {
            self.describe_value(&site, &mut rule)?;
            self.combine(&site, &mut rule);
        }
        let lists = [&rule.references, &rule.all_of, &rule.any_of, &rule.one_of];
        rule.combines = lists.iter().any(|list| !list.is_empty())
            || rule.not.is_some()
            || rule.condition.is_some()
            || rule.items.contains.is_some();
        Ok(rule)
    }

    fn references(&mut self, site: &Site<'_>) -> Result<Vec<RuleId>, Problem> {
        let mut targets = Vec::new();
        for keyword in ["$ref", "$recursiveRef", "$dynamicRef"] {
            let Some(reference) = site.text(keyword) else {
                continue;
            };
            if let Some(shared) = self.sharing.resolve(reference) {
                targets.push(shared);
                continue;
            }
            let scope = (keyword != "$ref").then_some(&site.scope);
            let Some(target) = self.resources.resolve(reference, &site.source, scope) else {
                let why = format!(
                    "{} is not in this schema, and nothing is fetched",
                    Value::from(reference)
                );
                return Err(invalid(&site.source.child(keyword, None).pointer, &why));
            };
            targets.push(self.id_of(target, &site.scope));
        }
        Ok(targets)
    }

    fn describe_value(&mut self, site: &Site<'a>, rule: &mut Rule) -> Result<(), Problem> {
        let typing = ["type", "enum", "const", "properties"];
        rule.is_typed = typing.iter().any(|keyword| site.get(keyword).is_some());
        rule.types = site.get("type").map(|types| {
            let listed = walk::list(site.keywords, "type").iter().chain([types]);
            Types::named(listed.filter_map(Value::as_str), site.dialect)
        });
        if let Some(only) = site.get("const") {
            let choices = Choices::new(std::slice::from_ref(only), []);
            rule.choices.push(("const", choices));
        }
        if let Some(Value::Array(listed)) = site.get("enum") {
            let choices = Choices::new(listed, aliases::of(site.keywords));
            rule.choices.push(("enum", choices));
        }
        rule.checks = number_checks(site);
        rule.checks.extend(size_checks(site));
        rule.checks.extend(self.string_checks(site)?);
        if site.get("uniqueItems") == Some(&Value::Bool(true)) {
            rule.checks.push(("uniqueItems", Check::Unique));
        }
        rule.may_be_empty = may_be_empty(site, &rule.checks);
        rule.is_float = matches!(site.text("format"), Some("float" | "double"));
        if self.origin == Origin::Derived {
            rule.is_decimal = site.text("format") == Some(foreign::DECIMAL);
            if rule.is_decimal || (rule.declares(Types::STRING) && rule.choices.is_empty()) {
                let checks = std::mem::take(&mut rule.checks).into_iter();
                rule.checks = checks
                    .map(|(keyword, check)| (keyword, by_digits::widen(check, rule.is_decimal)))
                    .collect();
            }
        }
        rule.members = self.members(site)?;
        rule.items = self.items(site);
        Ok(())
    }

    fn combine(&mut self, site: &Site<'_>, rule: &mut Rule) {
        for keyword in ["dependencies", "dependentSchemas"] {
            for (name, _) in site.entries(keyword).filter(|(_, it)| !it.is_array()) {
                let dependent = self.named(site, keyword, name);
                rule.dependents.push((name.clone(), dependent));
            }
        }
        rule.all_of = self.list(site, "allOf");
        rule.any_of = self.list(site, "anyOf");
        rule.one_of = self.list(site, "oneOf");
        rule.not = self.one(site, "not");
        rule.condition = site.get("if").map(|_| {
            ["if", "then", "else"].map(|part| self.one(site, part).unwrap_or(Rules::ANYTHING))
        });
    }

    fn string_checks(&self, site: &Site<'_>) -> Result<Vec<(&'static str, Check)>, Problem> {
        let mut checks = Vec::new();
        if let Some(source) = site.text("pattern") {
            checks.push(("pattern", Check::Pattern(site.pattern("pattern", source)?)));
        }
        let mut add = |keyword, format: Option<Format>| {
            checks.extend(format.map(|format| (keyword, Check::Format(format))));
        };
        // Later dialects make these notes.
        let is_old = site.dialect < Dialect::Draft2019;
        if is_old || self.origin == Origin::Derived {
            let name = site.text("format");
            add(
                "format",
                name.and_then(|it| Format::named(it, site.dialect)),
            );
        }
        if is_old {
            let encoding = site.text("contentEncoding");
            add("contentEncoding", encoding.and_then(Format::encoding));
            if site.text("contentMediaType") == Some("application/json") {
                add("contentMediaType", Format::json(encoding));
            }
        }
        Ok(checks)
    }

    fn members(&mut self, site: &Site<'_>) -> Result<Members, Problem> {
        let mut patterns = Vec::new();
        for (source, _) in site.entries("patternProperties") {
            let pattern = site.pattern("patternProperties", source)?;
            patterns.push((pattern, self.named(site, "patternProperties", source)));
        }
        let declared = || site.entries("properties").map(|(name, _)| name.as_str());
        let property = |name: &str| (name.to_owned(), self.named(site, "properties", name));
        let required = BTreeSet::from_iter(site.get("required").into_iter().flat_map(names));
        Ok(Members {
            properties: declared().map(property).collect(),
            spellings: Spellings::of(declared(), aliases::of(site.keywords)),
            required: required.into_iter().map(|name| (name, ())).collect(),
            tags: Vec::new(),
            patterns,
            others: self.one(site, "additionalProperties"),
            names: self.one(site, "propertyNames"),
            unevaluated: self.one(site, "unevaluatedProperties"),
        })
    }

    fn items(&mut self, site: &Site<'_>) -> Items {
        let rest_is_additional = site.get("items").is_some_and(Value::is_array);
        let (positions, rest) = match rest_is_additional {
            true => ("items", "additionalItems"),
            false => ("prefixItems", "items"),
        };
        Items {
            positions: self.list(site, positions),
            rest: self.one(site, rest),
            rest_is_additional,
            contains: self.one(site, "contains").map(|rule| Contains {
                rule,
                least: site.count("minContains"),
                most: site.count("maxContains"),
                evaluates: site.dialect == Dialect::Draft2020,
            }),
            unevaluated: self.one(site, "unevaluatedItems"),
        }
    }
}

fn names(list: &Value) -> Vec<String> {
    let names = list.as_array().into_iter().flatten();
    names.filter_map(Value::as_str).map(String::from).collect()
}

fn number_checks(site: &Site<'_>) -> Vec<(&'static str, Check)> {
    let limit = |keyword| Number::from_json(site.get(keyword)?.as_number()?);
    let mut checks = Vec::new();
    for is_exclusive in [false, true] {
        for (inclusive, exclusive, beyond) in [
            ("minimum", "exclusiveMinimum", Less),
            ("maximum", "exclusiveMaximum", Greater),
        ] {
            // In draft 4 the exclusive keyword is a flag on the other.
            let is_flagged = site.get(exclusive) == Some(&Value::Bool(true));
            let (keyword, limit) = match (is_exclusive, is_flagged) {
                (false, false) => (inclusive, limit(inclusive)),
                (false, true) => continue,
                (true, false) => (exclusive, limit(exclusive)),
                (true, true) => (exclusive, limit(inclusive)),
            };
            let bound = |limit| Check::Bound {
                limit,
                beyond,
                is_exclusive,
            };
            checks.extend(limit.map(|limit| (keyword, bound(limit))));
        }
    }
    if let Some(Value::Number(divisor)) = site.get("multipleOf") {
        let divisor = Numeral::parse(&divisor.to_string());
        checks.extend(divisor.map(|divisor| ("multipleOf", Check::MultipleOf(divisor))));
    }
    checks
}

/// Lengths, and the keys that must be present.
fn size_checks(site: &Site<'_>) -> Vec<(&'static str, Check)> {
    let mut checks = Vec::new();
    for (keyword, of, beyond) in [
        ("minLength", Kind::String, Less),
        ("maxLength", Kind::String, Greater),
        ("minItems", Kind::Array, Less),
        ("maxItems", Kind::Array, Greater),
        ("minProperties", Kind::Object, Less),
        ("maxProperties", Kind::Object, Greater),
    ] {
        let limit = site.count(keyword);
        checks.extend(limit.map(|limit| (keyword, Check::Length { of, limit, beyond })));
    }
    let required = |list, beside| Check::Required {
        names: names(list),
        beside,
    };
    checks.extend(
        site.get("required")
            .map(|list| ("required", required(list, None))),
    );
    for keyword in ["dependentRequired", "dependencies"] {
        for (name, list) in site.entries(keyword).filter(|(_, it)| it.is_array()) {
            checks.push((keyword, required(list, Some(name.clone()))));
        }
    }
    checks
}

/// A format counts here even where it is only a note.
fn may_be_empty(site: &Site<'_>, checks: &[(&str, Check)]) -> bool {
    let fits_format = site.text("format").is_none_or(|format| {
        matches!(
            format,
            "uri-reference"
                | "iri-reference"
                | "uri-template"
                | "json-pointer"
                | "regex"
                | "password"
        )
    });
    let fits_pattern = checks.iter().all(|(_, check)| match check {
        Check::Pattern(pattern) => pattern.is_match("", &mut Budget::for_text("")) == Ok(true),
        _ => true,
    });
    site.count("minLength").unwrap_or(0) == 0 && fits_format && fits_pattern
}
