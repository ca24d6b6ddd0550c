//! Reads one operation.

use serde_json::Value;

use super::{
    Body, Encoding, Files, Parameter, Place, Route, ServerUrl, Slot, entries, is_json, is_text,
    members,
    parameter::{MAX_PARAMETERS, too_many_parameters},
    values::MAX_LISTED,
};
use crate::openapi::schema::{Merged, TEXT};

pub(in crate::openapi) struct Operation<'a> {
    pub declared: &'a Value,
    pub parameters: Vec<Parameter<'a>>,
    pub body: Option<Body<'a>>,
    pub success: Success<'a>,
    pub server: ServerUrl,
    /// The value of `x-mcp.paging`, as it was written.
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

impl<'a> Operation<'a> {
    pub fn read(files: &'a Files, route: &Route) -> Result<Self, String> {
        let item = files.path_item(&route.path)?;
        let written = item.operation(&route.method).unwrap_or(&Value::Null);
        let declared = files.resolve(written)?;
        if !declared.is_object() {
            return Err("it is not an object".to_owned());
        }
        let lists = [item.get("parameters"), &declared["parameters"]];
        let mut parameters = parameters(files, route, lists)?;
        let inherited = |key| -> Vec<&str> {
            let types = entries(declared.get(key).unwrap_or(&files.root[key]));
            types
                .iter()
                .take(MAX_LISTED)
                .filter_map(Value::as_str)
                .collect()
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
            server: ServerUrl::of(declared, item.get("servers"), &files.root),
            stated_paging: files.owner_of_extension(written)["x-mcp"].get("paging"),
        })
    }
}

/// Those of the path and then the operation's own, which replace any of the same name.
fn parameters<'a>(
    files: &'a Files,
    route: &Route,
    lists: [&'a Value; 2],
) -> Result<Vec<Parameter<'a>>, String> {
    if lists
        .iter()
        .any(|list| entries(list).len() > MAX_PARAMETERS)
    {
        return Err(too_many_parameters());
    }
    let mut all: Vec<Parameter<'_>> = Vec::new();
    for declared in lists.into_iter().flat_map(entries) {
        for parameter in Parameter::read(files, declared)? {
            all.retain(|known| !known.is(parameter.place, &parameter.name));
            all.push(parameter);
            if all.len() > MAX_PARAMETERS {
                return Err(too_many_parameters());
            }
        }
    }
    let mut slots = Vec::new();
    for after_brace in route.template().split('{').skip(1).take(MAX_PARAMETERS) {
        let slot = after_brace.split_once('}');
        let (text, _) = slot.ok_or("its path has a `{` without a `}`")?;
        slots.push(Slot::parse(text));
    }
    // Descriptions forget to declare a slot, and keep the parameter of one that is gone.
    let has_slot = |name: &str| slots.iter().any(|slot| slot.name == name);
    all.retain(|parameter| parameter.place != Place::Path || has_slot(&parameter.name));
    for slot in slots {
        if !all.iter().any(|it| it.is(Place::Path, slot.name)) {
            all.push(Parameter {
                name: slot.name.to_owned(),
                place: Place::Path,
                encoding: Encoding::SIMPLE,
                is_required: true,
                description: None,
                schema: &TEXT,
            });
        }
        for parameter in all
            .iter_mut()
            .filter(|known| known.is(Place::Path, slot.name))
        {
            parameter.encoding.allows_reserved |= slot.pattern.is_some();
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
        let content = || members(&response["content"]).take(MAX_LISTED);
        let json = content().find(|(it, _)| is_json(it) || *it == "*/*");
        let media_types = content().map(|(it, _)| it).chain(produces);
        Self {
            media_types: media_types.take(16).collect(),
            schema: json
                .map_or(Ok(response), |(_, content)| files.resolve(content))
                .ok()
                .and_then(|content| content.get("schema")),
            has_link_header: members(&response["headers"])
                .take(MAX_LISTED)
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
