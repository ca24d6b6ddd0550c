//! Finds the operations of a description, and reads one.

use std::fmt;

use serde_json::Value;

use super::{
    Body, Encoding, Files, Parameter, Place, ServerUrl, entries, is_json, is_text, members, word,
};
use crate::openapi::schema::{Merged, TEXT};

const METHODS: [&str; 8] = [
    "GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE",
];
const MAX_OPERATIONS: usize = 20_000;
const MAX_PARAMETERS: usize = 1_000;

/// What an operation is known by.
#[derive(Clone)]
pub(in crate::openapi) struct Route {
    pub method: &'static str,
    pub path: String,
    pub id: Option<String>,
    pub tags: Vec<String>,
}

pub(in crate::openapi) struct Operation<'a> {
    pub declared: &'a Value,
    pub parameters: Vec<Parameter<'a>>,
    pub body: Option<Body<'a>>,
    pub success: Success<'a>,
    pub server: ServerUrl,
    /// The value of `x-mcp.paging`, as it was written.
    #[expect(dead_code)]
    pub stated_paging: Option<&'a Value>,
}

/// What the description promises of a 2xx reply.
#[derive(Default)]
pub(in crate::openapi) struct Success<'a> {
    pub media_types: Vec<&'a str>,
    /// Of the reply as JSON.
    pub schema: Option<&'a Value>,
    pub has_link_header: bool,
    pub is_empty: bool,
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
        write!(f, "{} {}", self.method, self.path.escape_debug())
    }
}

impl Files {
    /// Every operation. Why a path cannot be read is added to `skipped`.
    pub fn routes(&self, skipped: &mut Vec<String>) -> Result<Vec<Route>, String> {
        let mut routes = Vec::new();
        let paths = members(self.resolve(&self.root["paths"])?);
        for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
            let item = self.resolve(item).unwrap_or_else(|why| {
                skipped.push(format!("{} is skipped: {why}", path.escape_debug()));
                &Value::Null
            });
            for method in METHODS {
                let Some(operation) = under_method(item, method) else {
                    continue;
                };
                let operation = self.resolve(operation).unwrap_or(operation);
                routes.push(Route {
                    method,
                    path: path.to_owned(),
                    id: word(&operation["operationId"]),
                    tags: entries(&operation["tags"])
                        .iter()
                        .filter_map(word)
                        .collect(),
                });
            }
            if routes.len() > MAX_OPERATIONS {
                return Err(format!(
                    "a description may have {MAX_OPERATIONS} operations"
                ));
            }
        }
        Ok(routes)
    }
}

fn under_method<'a>(item: &'a Value, method: &str) -> Option<&'a Value> {
    members(item).find_map(|(key, it)| key.eq_ignore_ascii_case(method).then_some(it))
}

impl<'a> Operation<'a> {
    pub fn read(files: &'a Files, route: &Route) -> Result<Self, String> {
        let item = files.resolve(&files.resolve(&files.root["paths"])?[&route.path])?;
        let declared = files.resolve(under_method(item, route.method).unwrap_or(&Value::Null))?;
        if !declared.is_object() {
            return Err("it is not an object".to_owned());
        }
        let mut parameters = parameters(files, route, [item, declared])?;
        let inherited = |key| -> Vec<&str> {
            let types = entries(declared.get(key).unwrap_or(&files.root[key]));
            types.iter().filter_map(Value::as_str).collect()
        };
        let body = match declared.get("requestBody") {
            Some(body) => {
                parameters.retain(|it| !matches!(it.place, Place::Field | Place::Body));
                Body::read(files, body)?
            }
            None => Body::among(&mut parameters, &inherited("consumes")),
        };
        Ok(Self {
            declared,
            parameters,
            body,
            success: Success::read(files, &declared["responses"], inherited("produces")),
            server: ServerUrl::of([declared, item, &files.root]),
            stated_paging: declared["x-mcp"].get("paging"),
        })
    }
}

/// Those of the path and then the operation's own, which replace any of the same name.
fn parameters<'a>(
    files: &'a Files,
    route: &Route,
    owners: [&'a Value; 2],
) -> Result<Vec<Parameter<'a>>, String> {
    let mut all: Vec<Parameter<'_>> = Vec::new();
    for declared in owners.iter().flat_map(|it| entries(&it["parameters"])) {
        let parameter = Parameter::read(files, declared)?;
        all.retain(|it| !it.is(parameter.place, &parameter.name));
        all.push(parameter);
        if all.len() > MAX_PARAMETERS {
            return Err(format!("it has more than {MAX_PARAMETERS} parameters"));
        }
    }
    let mut slots = Vec::new();
    for after_brace in route.template().split('{').skip(1).take(MAX_PARAMETERS) {
        let slot = after_brace.split_once('}');
        slots.push(slot.ok_or("its path has a `{` without a `}`")?.0);
    }
    // Descriptions forget to declare a slot, and keep the parameter of one that is gone.
    all.retain(|it| it.place != Place::Path || slots.contains(&&*it.name));
    for slot in slots {
        if !all.iter().any(|it| it.is(Place::Path, slot)) {
            all.push(Parameter {
                name: slot.to_owned(),
                place: Place::Path,
                encoding: Encoding::SIMPLE,
                is_required: true,
                description: None,
                schema: &TEXT,
            });
        }
    }
    Ok(all)
}

impl<'a> Success<'a> {
    /// A flaw here costs only what we would have learnt from it, since a call can do without.
    fn read(files: &'a Files, responses: &'a Value, produces: Vec<&'a str>) -> Self {
        let successes = members(responses).filter(|(status, _)| status.starts_with('2'));
        let first = successes.min_by_key(|(status, _)| *status);
        let (status, response) = first.unwrap_or(("", &responses["default"]));
        let Ok(response) = files.resolve(response) else {
            return Self::default();
        };
        let content = || members(&response["content"]);
        let json = content().find(|(it, _)| is_json(it) || *it == "*/*");
        let media_types = content().map(|(it, _)| it).chain(produces);
        Self {
            media_types: media_types.take(16).collect(),
            schema: json.map_or(response, |(_, it)| it).get("schema"),
            has_link_header: members(&response["headers"])
                .any(|(name, _)| name.eq_ignore_ascii_case("link")),
            is_empty: status == "204",
        }
    }

    pub fn may_be_json(&self) -> bool {
        let is_open = |it: &&str| is_json(it) || it.contains('*');
        !self.is_empty && (self.media_types.is_empty() || self.media_types.iter().any(is_open))
    }

    /// Whether the reply can be text that is not JSON, such as a log or a CSV file.
    pub fn may_be_text(&self, files: &'a Files) -> bool {
        let offers = |is_kind: fn(&str) -> bool| self.media_types.iter().any(|it| is_kind(it));
        match (self.may_be_json(), self.schema) {
            (true, Some(schema)) => Merged::of(files, &[schema]).is("string"),
            (true, None) => !offers(is_json),
            (false, _) => !self.is_empty && offers(is_text),
        }
    }

    /// The value of the `Accept` header.
    pub fn accept(&self) -> Option<String> {
        let types = || self.media_types.iter().copied();
        let json = types().find(|it| *it == "application/json");
        let json = json.or_else(|| types().find(|it| is_json(it)));
        let accept = json.map_or_else(|| self.media_types.join(", "), str::to_owned);
        let is_valid = accept.bytes().all(|it| it == b' ' || it.is_ascii_graphic());
        (is_valid && !accept.is_empty()).then_some(accept)
    }
}
