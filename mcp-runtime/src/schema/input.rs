//! The schema of a tool's arguments.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
};

use schemars::generate::Contract;
use serde_json::{Value, json};

use super::depth::{self, MAX_DEPTH};
use super::flatten::Parts;
use super::repair::{Decode, Repair};
use super::rules::{Definitions, is_whole};
use super::untagged::Untagged;
use super::walk::{self, has_type};
use super::{CLAMP_KEYWORD, DynSchemaFn, Keywords, Leniency, Problem, Problems, Validator};
use super::{
    canonical, defaults, enforced, foreign, member_path, misplaced, normal, published, rounding,
};
use crate::json::Document;

/// Builds the schema that is enforced, where only an outline of it is published. It comes with the
/// definitions that it refers to.
pub(crate) type FullSchemaFn =
    Arc<dyn Fn() -> Result<(Value, Arc<Definitions>), Problem> + Send + Sync>;

/// What a numeric argument allows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct NumberRule {
    pub(crate) min: Option<f64>,
    /// The lower of the author's maximum and the Rust type's.
    pub(crate) max: Option<f64>,
    pub(crate) default: Option<f64>,
    /// What the author said about clamping, if anything.
    pub(crate) clamp: Option<bool>,
}

/// Publishes, checks and repairs a tool's arguments.
pub(crate) struct InputSchema {
    published: Value,
    numbers: Vec<(String, NumberRule)>,
    /// Kept in place of its schema, which most tools of a large server never need again.
    build: Option<Box<DynSchemaFn>>,
    full: Option<FullSchemaFn>,
    enforcer: OnceLock<Result<Enforcer, Problems>>,
}

struct Enforcer {
    validator: Validator,
    bounds_depth: bool,
    has_decimals: bool,
    untagged: Option<Untagged>,
}

impl Enforcer {
    fn supplied(validator: Validator) -> Self {
        Self {
            validator,
            bounds_depth: false,
            has_decimals: false,
            untagged: None,
        }
    }
}

impl std::fmt::Debug for InputSchema {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("InputSchema").field(&self.published).finish()
    }
}

impl InputSchema {
    /// From a struct or a parameter list. Flattened structs are entries of a root `allOf`.
    pub(crate) fn derived(
        build: impl Fn(&mut schemars::SchemaGenerator) -> schemars::Schema + Send + Sync + 'static,
    ) -> Result<Self, Problems> {
        let mut root = normal_form(&build)?;
        let mut mistakes = Vec::new();
        find_misnamed(&root, "", &mut mistakes);
        misplaced::find(&root, "", &mut mistakes);
        if !mistakes.is_empty() {
            return Err(Problems(mistakes));
        }
        if root.get("additionalProperties") == Some(&false.into()) {
            // It is enforced anyway, and a host must stay free to add the keys that we ignore.
            root.shift_remove("additionalProperties");
        }
        if walk::properties(&root).next().is_none() && !root.contains_key("patternProperties") {
            // OpenAI's Agents SDK takes an open object with no properties for a map, and so gives
            // up strict mode for the tool.
            root.entry("additionalProperties").or_insert(false.into());
        }
        let mut schema = Value::Object(root);
        let numbers = number_rules(&schema);
        if let Value::Object(root) = &mut schema {
            published::simplify(root);
        }
        Ok(Self {
            published: schema,
            numbers,
            build: Some(Box::new(build)),
            full: None,
            enforcer: OnceLock::new(),
        })
    }

    /// From JSON, which is published as given and validated in its own dialect.
    pub(crate) fn supplied(schema: Value) -> Result<Self, Problems> {
        if schema["type"] != "object" {
            return Err(Problem::new("", "an input schema must have \"type\": \"object\"").into());
        }
        let enforcer = Enforcer::supplied(Validator::supplied(schema.clone())?);
        Ok(Self {
            numbers: number_rules(&schema),
            published: schema,
            build: None,
            full: None,
            enforcer: Ok(enforcer).into(),
        })
    }

    /// Publishes `outline`, and enforces what `full` gives at the first call.
    pub(crate) fn outlined(outline: Value, full: FullSchemaFn) -> Self {
        Self {
            numbers: number_rules(&outline),
            published: outline,
            build: None,
            full: Some(full),
            enforcer: OnceLock::new(),
        }
    }

    pub(crate) fn published(&self) -> &Value {
        &self.published
    }

    /// The rule of an argument, if it is a number.
    pub(crate) fn number(&self, property: &str) -> Option<NumberRule> {
        self.numbers
            .iter()
            .find(|(name, _)| name == property)
            .map(|(_, rule)| *rule)
    }

    /// Adds a sentence to the description of a derived argument, if it has one.
    pub(crate) fn extend_description(&mut self, property: &str, sentence: &str) {
        let description =
            (self.published).pointer_mut(&format!("/properties/{property}/description"));
        if let (Some(_), Some(Value::String(text))) = (&self.build, description) {
            let stop = if text.ends_with(['.', '!', '?']) {
                ""
            } else {
                "."
            };
            *text = format!("{text}{stop} {sentence}");
        }
    }

    /// Gives a derived argument a description, unless it has one.
    pub(crate) fn describe(&mut self, property: &str, text: &str) {
        let declared = self
            .published
            .get_mut("properties")
            .and_then(|all| all.get_mut(property));
        if let (Some(_), Some(Value::Object(declared))) = (&self.build, declared) {
            declared.entry("description").or_insert_with(|| text.into());
        }
    }

    /// Whether `json` is valid as it stands. The error is one that no repair can mend.
    pub(crate) fn accepts(&self, json: &str) -> Result<bool, Problem> {
        let Ok(enforcer) = self.enforcer() else {
            return Ok(false);
        };
        if enforcer.validator.confirms(json) {
            return Ok(enforcer.bounds_depth || !depth::exceeds(json, MAX_DEPTH));
        }
        let Ok(document) = Document::parse(json, MAX_DEPTH) else {
            return Ok(false);
        };
        let root = document.root();
        // Only the last value of a repeated key is checked, so repair must drop the others.
        let is_valid = !document.repeats_a_key()
            // A Rust integer refuses `3.0` and so sends it to repair. Untyped JSON would not.
            && (self.build.is_some() || !document.floats().any(is_whole))
            && enforcer.validator.is_valid(root);
        if let Some(untagged) = enforcer.untagged.as_ref().filter(|_| is_valid) {
            untagged.check(root).map_err(|too_much| Problem {
                path: "arguments".into(),
                ..Problem::from(too_much)
            })?;
        }
        Ok(is_valid)
    }

    /// Repairs `json`, validates the outcome, and gives it as text.
    pub(crate) fn repair(&self, json: &str, leniency: Leniency<'_>) -> Result<String, Problems> {
        let repaired = self
            .repairs(leniency)
            .and_then(|repair| repair.checked(json));
        repaired.map_err(|mut problems| {
            for problem in problems.0.iter_mut().filter(|it| it.path.is_empty()) {
                problem.path = "arguments".into();
            }
            problems
        })
    }

    /// Gives the arguments their declared names, and drops those that stand for no value. The
    /// outcome need not be valid.
    pub(crate) fn tidy(&self, json: &str, leniency: Leniency<'_>) -> Option<String> {
        self.repairs(leniency).ok()?.unchecked(json).ok()
    }

    /// Refuses a number that a host may have rounded, unless it is in an exempt argument. `sent`
    /// must be the host's own text, since repair turns an exact string into such a number.
    pub(crate) fn refuse_rounded(
        &self,
        sent: &str,
        is_exempt: &dyn Fn(&str) -> bool,
    ) -> Result<(), Problems> {
        if !rounding::may_be_rounded(sent) {
            return Ok(());
        }
        let enforcer = self.enforcer().map_err(Problems::clone)?;
        let rules = enforcer.validator.rules()?;
        Ok(rounding::refuse_rounded(rules, sent, is_exempt)?)
    }

    /// Valid arguments, spelled so that the handler's types lose no digit.
    pub(crate) fn for_decoding<'a>(
        &self,
        valid: &'a str,
        decode: Decode<'_>,
    ) -> Result<Cow<'a, str>, Problem> {
        match self.enforcer() {
            Ok(enforcer) if enforcer.has_decimals => {
                rounding::with_exact_decimals(enforcer.validator.rules()?, valid, decode)
            }
            _ => Ok(valid.into()),
        }
    }

    /// Valid arguments, with the defaults that the handler's types, or the handler itself, will give them.
    pub(crate) fn with_defaults<'a>(&self, valid: &'a str) -> Cow<'a, str> {
        let filled = || {
            let rules = self.enforcer().ok()?.validator.rules().ok()?;
            let document = Document::parse(valid, MAX_DEPTH).ok()?;
            Some(defaults::with_defaults(document.root(), rules))
        };
        filled().map_or(Cow::Borrowed(valid), Cow::Owned)
    }

    /// Whether an argument has exactly this name.
    pub(crate) fn declares(&self, name: &str) -> bool {
        self.published["properties"].get(name).is_some()
    }

    fn repairs<'a>(&'a self, mut leniency: Leniency<'a>) -> Result<Repair<'a>, Problems> {
        let enforcer = self.enforcer().map_err(Problems::clone)?;
        // The handler of a supplied schema decodes any JSON.
        leniency.decode = leniency.decode.filter(|_| self.build.is_some());
        Ok(Repair {
            rules: enforcer.validator.rules()?,
            untagged: enforcer.untagged.as_ref(),
            leniency,
        })
    }

    /// Text that is equal for arguments that mean the same, whatever their order and spelling.
    pub(crate) fn canonical(&self, json: &str) -> String {
        let rules = self
            .enforcer()
            .ok()
            .and_then(|it| it.validator.rules().ok());
        match (rules, Document::parse(json, MAX_DEPTH)) {
            (Some(rules), Ok(document)) => canonical::canonical(document.root(), rules),
            _ => json.to_owned(),
        }
    }

    fn enforcer(&self) -> Result<&Enforcer, &Problems> {
        let compile = || {
            if let Some(full) = &self.full {
                let (root, definitions) = full()?;
                return Validator::sharing(root, definitions).map(Enforcer::supplied);
            }
            let mut root = self
                .build
                .as_deref()
                .map(normal_form)
                .transpose()?
                .unwrap_or_default();
            enforced::tighten(&mut root);
            let recursive = self.build.as_deref().filter(|_| root.contains_key("$defs"));
            let has_decimals = foreign::has_decimals(&root);
            let schema = Value::Object(root);
            let bounds_depth = depth::is_bounded(&schema, MAX_DEPTH);
            Ok(Enforcer {
                validator: Validator::derived(schema)?,
                bounds_depth,
                has_decimals,
                untagged: recursive.map(Untagged::of).transpose()?.flatten(),
            })
        };
        self.enforcer.get_or_init(compile).as_ref()
    }
}

fn normal_form(build: &DynSchemaFn) -> Result<Keywords, Problems> {
    let mut root = normal::generate(build, Contract::Deserialize);
    check_parts(&root)?;
    normal::normalize(&mut root);
    normal::drop_optional_nulls(&mut root);
    if root.contains_key("anyOf") {
        let advice = "hosts reject a union at the root of the arguments: give the enum an argument or field of its own, without `flatten`";
        return Err(Problem::new("", advice).into());
    }
    if !has_type(&root, "object") {
        return Err(not_an_object());
    }
    root.entry("properties").or_insert_with(|| json!({}));
    Ok(root)
}

fn find_misnamed(schema: &Keywords, path: &str, found: &mut Vec<Problem>) {
    walk::subschemas(schema, |keyword, name, child| {
        let property = name.filter(|_| keyword == "properties");
        let path = property.map_or_else(|| path.to_owned(), |name| member_path(path, name));
        if property.is_some_and(|name| !published::is_portable_argument_name(name)) {
            let advice = format!("rename this property: {}", published::ARGUMENT_NAME_RULE);
            found.push(Problem::new(&path, advice));
        }
        if let Value::Object(child) = child {
            find_misnamed(child, &path, found);
        }
    });
}

fn not_an_object() -> Problems {
    let advice = "arguments need names: use a struct with named fields";
    Problem::new("", advice).into()
}

/// Refuses flattened parts that are no objects, or that declare one name twice.
fn check_parts(root: &Keywords) -> Result<(), Problems> {
    let mut taken: Vec<&String> = walk::properties(root).map(|(name, _)| name).collect();
    let mut repeated = Vec::new();
    for part in walk::list(root, "allOf") {
        let forms = Parts::of(part, part);
        if forms
            .iter()
            .any(|form| form.contains_key("type") && !has_type(form, "object"))
        {
            return Err(not_an_object());
        }
        let names: Vec<&String> = forms
            .iter()
            .flat_map(walk::properties)
            .map(|(name, _)| name)
            .collect();
        repeated.extend(
            names
                .iter()
                .filter(|name| taken.contains(name))
                .map(|name| {
                    Problem::new(*name, "two arguments have this name: rename one of them")
                }),
        );
        taken.extend(names);
    }
    repeated.dedup();
    if repeated.is_empty() {
        Ok(())
    } else {
        Err(Problems(repeated))
    }
}

fn number_rules(root: &Value) -> Vec<(String, NumberRule)> {
    let rule = |property: &Value| {
        let forms = Parts::of(root, property);
        let mut forms = forms
            .iter()
            .filter(|form| walk::text(form, "type") != Some("null"));
        let only = forms.next().filter(|_| forms.next().is_none())?;
        let mut number =
            (has_type(only, "integer") || has_type(only, "number")).then(|| only.clone())?;
        enforced::add_type_range(&mut number);
        let bound = |keyword| number.get(keyword).and_then(Value::as_f64);
        Some(NumberRule {
            min: bound("minimum").or(bound("exclusiveMinimum").map(|limit| limit.floor() + 1.0)),
            max: bound("maximum").or(bound("exclusiveMaximum").map(|limit| limit.ceil() - 1.0)),
            default: property.get("default").and_then(Value::as_f64),
            clamp: property.get(CLAMP_KEYWORD).and_then(Value::as_bool),
        })
    };
    (root.as_object().into_iter().flat_map(walk::properties))
        .filter_map(|(name, property)| Some((name.clone(), rule(property)?)))
        .collect()
}
