//! Finds the operations of a description.

use std::fmt;

use serde_json::Value;

use super::{Extension, Files, entries, extension, members, word};

const METHODS: [&str; 9] = [
    "GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE", "QUERY",
];
/// OpenAPI 3.2 keeps the operations of all other methods under this key.
pub(super) const ADDITIONAL: &str = "additionalOperations";
const MAX_OPERATIONS: usize = 20_000;

/// What an operation is known by.
#[derive(Clone)]
pub(in crate::openapi) struct Route {
    pub method: String,
    pub path: String,
    pub id: Option<String>,
    pub tags: Vec<String>,
    pub extension: Extension,
}

impl Route {
    /// The path alone. Some descriptions add a query or a fragment, to tell two operations apart.
    pub fn template(&self) -> &str {
        self.path.split(['?', '#']).next().unwrap_or_default()
    }

    /// The parameters of such a query.
    pub fn fixed_query(&self) -> Vec<(String, String)> {
        let path = self.path.split('#').next().unwrap_or_default();
        let query = path.split_once('?').unwrap_or_default().1;
        let pairs = url::form_urlencoded::parse(query.as_bytes()).into_owned();
        pairs.filter(|(_, value)| !value.contains('{')).collect()
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}",
            self.method.escape_debug(),
            self.path.escape_debug()
        )
    }
}

impl Files {
    /// Every operation. What cannot be read as one is added to `skipped`, with the reason.
    pub fn routes(&self, skipped: &mut Vec<String>) -> Result<Vec<Route>, String> {
        let mut routes = Vec::new();
        let mut mistakes = Vec::new();
        let paths = members(self.resolve(&self.root["paths"])?);
        for (path, _) in paths.filter(|(path, _)| !path.starts_with("x-")) {
            let shown = path.escape_debug();
            let item = match self.path_item(path) {
                Ok(item) => item,
                Err(why) => {
                    skipped.push(format!("{shown} is skipped: {why}"));
                    continue;
                }
            };
            if !item.get(extension::KEY).is_null() {
                mistakes.push(format!(
                    "the `x-mcp` of {shown}: it is on the path; put it under a method, such as `get`"
                ));
            }
            for key in item.strays() {
                skipped.push(format!(
                    "{key:?} of {shown} is skipped: OpenAPI has no such method; put it under `{ADDITIONAL}`"
                ));
            }
            for (method, declared) in item.operations() {
                let operation = self.resolve(declared).unwrap_or(declared);
                let tags = entries(&operation["tags"]);
                let mut route = Route {
                    method,
                    path: path.to_owned(),
                    id: word(&operation["operationId"]),
                    tags: tags.iter().filter_map(word).collect(),
                    extension: Extension::default(),
                };
                match Extension::read(self.owner_of_extension(declared)) {
                    Ok(extension) => route.extension = extension,
                    Err(why) => mistakes.push(format!("the `x-mcp` of {route}: {why}")),
                }
                routes.push(route);
            }
            if routes.len() > MAX_OPERATIONS {
                return Err(format!(
                    "a description may have {MAX_OPERATIONS} operations"
                ));
            }
        }
        match mistakes.is_empty() {
            true => Ok(routes),
            false => Err(mistakes.join("\n")),
        }
    }

    /// The operation's own object, or `null` if that cannot be read.
    pub fn operation(&self, route: &Route) -> &Value {
        let item = self.path_item(&route.path).ok();
        let written = item.and_then(|item| item.operation(&route.method));
        let resolved = written.and_then(|operation| self.resolve(operation).ok());
        resolved.unwrap_or(&Value::Null)
    }

    pub(super) fn path_item(&self, path: &str) -> Result<PathItem<'_>, String> {
        let own = &self.resolve(&self.root["paths"])?[path];
        Ok(PathItem([own, self.resolve(own)?]))
    }

    /// An overlay cannot reach an operation in another file, so `x-mcp` may stand beside its `$ref`.
    pub(super) fn owner_of_extension<'a>(&'a self, operation: &'a Value) -> &'a Value {
        match operation.get(extension::KEY) {
            Some(_) => operation,
            None => self.resolve(operation).unwrap_or(operation),
        }
    }
}

/// A path's own fields, and then those that its `$ref` leads to.
pub(super) struct PathItem<'a>([&'a Value; 2]);

impl<'a> PathItem<'a> {
    pub fn get(&self, key: &str) -> &'a Value {
        let found = self.0.iter().find_map(|part| part.get(key));
        found.unwrap_or(&Value::Null)
    }

    pub fn operation(&self, method: &str) -> Option<&'a Value> {
        // A path may have any number of these, so they are not searched if that can be helped.
        let additional = self.get(ADDITIONAL);
        let spelled_as_usual =
            (additional.get(method)).or_else(|| additional.get(method.to_ascii_lowercase()));
        let named =
            |(key, operation): (&str, _)| key.eq_ignore_ascii_case(method).then_some(operation);
        (self.members().find_map(named))
            .or(spelled_as_usual)
            .or_else(|| members(additional).find_map(named))
    }

    fn operations(&self) -> Vec<(String, &'a Value)> {
        let usual = METHODS.iter();
        let usual = usual.filter_map(|method| Some((*method, self.operation(method)?)));
        let others = members(self.get(ADDITIONAL)).filter(|(method, _)| !is_usual(method));
        (usual.chain(others))
            .map(|(method, operation)| (method.to_ascii_uppercase(), operation))
            .collect()
    }

    /// The keys that hold an operation, but under no method that OpenAPI has a field for.
    fn strays(&self) -> Vec<&'a str> {
        let mut strays = Vec::new();
        for (key, value) in self.members() {
            let is_operation = value
                .get("responses")
                .or(value.get("operationId"))
                .is_some();
            if is_operation && !is_usual(key) && !strays.contains(&key) {
                strays.push(key);
            }
        }
        strays
    }

    fn members(&self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.0.into_iter().flat_map(members)
    }
}

pub(super) fn is_usual(method: &str) -> bool {
    METHODS
        .iter()
        .any(|usual| usual.eq_ignore_ascii_case(method))
}
