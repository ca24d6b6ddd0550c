//! Puts each argument into its place in the request.

use std::collections::HashMap;

use super::{
    Endpoint,
    body::Field,
    style::{self, Pair},
};
use crate::{
    json_scan::{Kind, Node},
    openapi::{arguments::Destination, description::Place},
    percent::encode,
    schema::Problem,
    upstream::{Request, Upstream},
};

impl Endpoint {
    pub(super) fn request(
        &self,
        upstream: &Upstream,
        arguments: Node<'_>,
    ) -> Result<Request, Problem> {
        let mut slots = HashMap::new();
        let mut headers: Vec<_> = self
            .accept
            .iter()
            .map(|it| ("accept", it.clone()))
            .collect();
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
                Place::Path => drop(slots.insert(
                    name,
                    style::in_path(name, value, to.encoding).map_err(problem)?,
                )),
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
            .request(self.route.method, &filled(self.route.template(), &slots))
            .escaped_query(query.iter().map(style::written).collect())
            .idempotent(self.effect.is_idempotent());
        let request = (headers.into_iter()).fold(request, |request, (name, value)| {
            request.header(name, value)
        });
        match &self.body {
            Some(format) => self.with_body(request, format, whole, fields),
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

fn filled(template: &str, slots: &HashMap<&str, String>) -> String {
    let mut pieces = template.split('{');
    let mut path = pieces.next().unwrap_or_default().to_owned();
    for (slot, rest) in pieces.filter_map(|it| it.split_once('}')) {
        // Validation has seen to every slot. One that was left would stop the request.
        path.extend([slots.get(slot).map_or("{}", String::as_str), rest]);
    }
    path
}
