//! Puts each argument into its place in the request.

use std::collections::HashMap;

use super::{
    Endpoint,
    body::Field,
    file::Attachments,
    style::{self, Pair},
};
use crate::{
    json::{Document, Kind, Node},
    openapi::{
        arguments::Destination,
        description::{Files, Parameter, Place, Slot},
    },
    percent::encode,
    schema::Problem,
    upstream::{Request, Upstream},
};

/// serde_json reads no deeper.
pub(super) const MAX_LEVELS: usize = 128;

impl Endpoint {
    pub(super) fn request(
        &self,
        upstream: &Upstream,
        arguments: Node<'_>,
        attachments: &mut Attachments,
    ) -> Result<Request, Problem> {
        let mut slots = HashMap::new();
        let mut headers: Vec<_> = self
            .accept
            .iter()
            .map(|it| ("accept", it.clone()))
            .collect();
        // A header that the call gives comes later, and so replaces its default.
        let defaults = self.default_headers.iter();
        headers.extend(defaults.map(|(name, value)| (name.as_str(), value.clone())));
        // What the author or the operator sets, such as a vendor's media type, wins.
        headers.retain(|(name, _)| !upstream.sets_header(name));
        let (mut query, mut cookies) = (self.route.fixed_query(), Vec::new());
        query
            .iter_mut()
            .for_each(|(_, value)| *value = encode(value));
        let (mut fields, mut whole) = (Vec::new(), None);
        for (key, value) in arguments.members() {
            let argument = key.name();
            let Some(to) = self.destinations.get(argument) else {
                continue;
            };
            let (name, problem) = (to.name.as_str(), |why| Problem::new(argument, why));
            let field = Field {
                argument,
                name,
                value,
                is_key: false,
            };
            match to.place {
                Place::Field => fields.push(field),
                Place::Body => whole = Some(field),
                Place::Path => {
                    let written = style::in_path(name, value, to.encoding).map_err(problem)?;
                    slots.insert(name, (argument, written));
                }
                _ if value.kind() == Kind::Null => {}
                Place::Header => {
                    headers.push((name, style::in_header(value, to.encoding).map_err(problem)?))
                }
                Place::Query => query.extend(self.pairs(to, value).map_err(problem)?),
                Place::Cookie => cookies.extend(self.pairs(to, value).map_err(problem)?),
            }
        }
        if !cookies.is_empty() {
            headers.push((
                "cookie",
                Vec::from_iter(cookies.iter().map(style::written)).join("; "),
            ));
        }
        let request = upstream
            .request(&self.route.method, &filled(self.route.template(), &slots)?)
            .escaped_query(query.iter().map(style::written).collect())
            .idempotent(self.effect.is_idempotent());
        let request = (headers.into_iter()).fold(request, |request, (name, value)| {
            request.header(name, value)
        });
        match &self.body {
            Some(format) => self.with_body(request, format, whole, fields, attachments),
            None => Ok(request),
        }
    }

    /// The keys of an exploded object become parameters, which must not stand in for others.
    fn pairs(&self, to: &Destination, value: Node<'_>) -> Result<Vec<Pair>, String> {
        let pairs = style::pairs(&to.name, value, to.encoding)?;
        let fixed = self.route.fixed_query();
        let is_taken = |name: &str| {
            // Many servers read `key[]` as `key`.
            let stem = name.split('[').next().unwrap_or_default().trim();
            self.api.security.reserves(to.place, stem)
                || fixed.iter().any(|(it, _)| it == stem)
                || self
                    .destinations
                    .values()
                    .any(|it| it.place == to.place && it.name == name)
        };
        match pairs
            .iter()
            .find(|(name, _)| *name != to.name && is_taken(name))
        {
            Some((name, _)) => Err(format!(
                "must not have the key {name:?}, which is another parameter's"
            )),
            None => Ok(pairs),
        }
    }
}

/// The name and the value of each header that has a default.
pub(super) fn default_headers(
    files: &Files,
    parameters: &[Parameter<'_>],
) -> Vec<(String, String)> {
    let header = |parameter: &Parameter<'_>| {
        let json = parameter.header_default(files)?.to_string();
        let default = Document::parse(&json, MAX_LEVELS).ok()?;
        let written = style::in_header(default.root(), parameter.encoding).ok()?;
        Some((parameter.name.clone(), written))
    };
    parameters.iter().filter_map(header).collect()
}

/// `values` has the argument and the written value of each slot, by the slot's name.
fn filled(template: &str, values: &HashMap<&str, (&str, String)>) -> Result<String, Problem> {
    let mut pieces = template.split('{');
    let mut path = pieces.next().unwrap_or_default().to_owned();
    for (slot, rest) in pieces.filter_map(|piece| piece.split_once('}')) {
        let slot = Slot::parse(slot);
        let written = match values.get(slot.name) {
            Some((_, written)) if slot.admits(written) => written,
            Some((argument, _)) => {
                let pattern = slot.pattern.unwrap_or_default();
                let why = format!("must have the form {pattern}, with a name in place of each `*`");
                return Err(Problem::new(*argument, why));
            }
            // Validation has seen to every slot. One that was left would stop the request.
            None => "{}",
        };
        path.extend([written, rest]);
    }
    Ok(path)
}
