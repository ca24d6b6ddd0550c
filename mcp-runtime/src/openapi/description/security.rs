//! Which credentials an operation takes, and which parameters must stay out of a caller's hands.

use std::sync::Arc;

use serde_json::Value;

use super::{Files, Operation, Parameter, Place, Scheme, entries, members};
use crate::upstream::Placement;

const MAX_SCHEMES: usize = 100;
/// A bearer token may travel in the first (RFC 6750), and many frameworks obey the second.
const RESERVED_PARAMETERS: [&str; 2] = ["access_token", "_method"];
/// These decide where a request goes, who sends it, what it does or how it is framed.
const RESERVED_HEADERS: &[&str] = &[
    "accept",
    "accept-encoding",
    "authorization",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "cookie",
    "expect",
    "forwarded",
    "host",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "x-forwarded-host",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

/// Which credentials an operation takes.
#[derive(Default)]
pub(in crate::openapi) struct Access {
    /// Any one of these will do, and each needs all its schemes.
    pub requirements: Vec<Vec<Arc<Scheme>>>,
    pub is_required: bool,
    /// Otherwise the description is silent, and the requirements are all that it could mean.
    pub is_stated: bool,
}

pub(in crate::openapi) struct Security {
    schemes: Vec<Arc<Scheme>>,
    /// Where a credential, or another choice of the author's, travels.
    reserved: Vec<(Place, String)>,
}

impl Security {
    /// `occupied` is what the client sets by itself.
    pub fn read(files: &Files, occupied: Vec<Placement>) -> Self {
        let root = &files.root;
        let declared = [
            &root["components"]["securitySchemes"],
            &root["securityDefinitions"],
        ];
        let declared = declared.into_iter().flat_map(|it| files.resolve(it));
        let schemes: Vec<_> = (declared.flat_map(members).take(MAX_SCHEMES))
            .map(|(name, scheme)| Scheme::read(name, files.resolve(scheme).unwrap_or(scheme)))
            .map(Arc::new)
            .collect();
        let named = |placement| match placement {
            Placement::Header(name) => Some((Place::Header, name)),
            Placement::Query(name) => Some((Place::Query, name)),
            Placement::Cookie(name) => Some((Place::Cookie, name)),
            _ => None,
        };
        let of_schemes = schemes.iter().filter_map(|scheme| scheme.placement.clone());
        let reserved = of_schemes.chain(occupied).filter_map(named).collect();
        Self { schemes, reserved }
    }

    /// The schemes that a token can meet.
    pub fn schemes(&self) -> impl Iterator<Item = &Scheme> {
        let schemes = self.schemes.iter().map(|scheme| &**scheme);
        schemes.filter(|scheme| scheme.placement.is_some())
    }

    /// Whether a credential or the client itself uses this name.
    fn is_occupied(&self, place: Place, name: &str) -> bool {
        (self.reserved.iter()).any(|(at, it)| *at == place && it.eq_ignore_ascii_case(name))
    }

    pub fn reserves(&self, place: Place, name: &str) -> bool {
        let is_name = |it: &&str| it.eq_ignore_ascii_case(name);
        self.is_occupied(place, name)
            || match place {
                Place::Header => RESERVED_HEADERS.iter().any(is_name),
                Place::Query => RESERVED_PARAMETERS.iter().any(is_name),
                Place::Cookie => self.is_occupied(Place::Header, "cookie"),
                _ => false,
            }
    }

    /// Whether a parameter is not offered as an argument.
    pub fn withholds(&self, parameter: &Parameter<'_>) -> bool {
        // Some descriptions, such as Slack's, repeat their scheme's token as a parameter.
        let repeats_the_token = parameter.name == "token"
            && parameter.place != Place::Path
            && !self.schemes.is_empty()
            && (parameter.description).is_some_and(|it| it.starts_with("Authentication token"));
        repeats_the_token || self.reserves(parameter.place, &parameter.name)
    }

    pub fn access(&self, files: &Files, operation: &Operation<'_>) -> Result<Access, String> {
        let stated = operation.declared.get("security");
        let Some(stated) = stated.or(files.root.get("security")) else {
            // Many descriptions are silent, GitHub's among them, about an API that takes a token.
            let usable = (self.schemes.iter()).filter(|scheme| scheme.placement.is_some());
            let mut requirements: Vec<_> = usable.map(|scheme| vec![Arc::clone(scheme)]).collect();
            if requirements.is_empty() {
                requirements.push(vec![Arc::new(Scheme::bearer(""))]);
            }
            return Ok(Access {
                requirements,
                is_required: false,
                is_stated: false,
            });
        };
        let stated = entries(stated);
        let names_a_scheme = |requirement: &Value| members(requirement).next().is_some();
        let is_required = !stated.is_empty() && stated.iter().take(MAX_SCHEMES).all(names_a_scheme);
        let requirements: Vec<_> = (stated.iter().take(MAX_SCHEMES))
            .filter(|requirement| names_a_scheme(requirement))
            .filter_map(|requirement| self.schemes_of(requirement))
            .collect();
        if is_required && requirements.is_empty() {
            return Err(
                "it needs a credential that is no token, such as mutual TLS or Digest".to_owned(),
            );
        }
        Ok(Access {
            requirements,
            is_required,
            is_stated: true,
        })
    }

    /// `None` if a token cannot meet one of them.
    fn schemes_of(&self, requirement: &Value) -> Option<Vec<Arc<Scheme>>> {
        let scheme = |(name, _): (&str, _)| {
            let declared = self.schemes.iter().find(|scheme| scheme.name == name);
            let scheme = declared.map_or_else(|| Arc::new(Scheme::bearer(name)), Arc::clone);
            scheme.placement.is_some().then_some(scheme)
        };
        members(requirement).take(MAX_SCHEMES).map(scheme).collect()
    }
}
