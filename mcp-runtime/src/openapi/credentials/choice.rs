//! Chooses which of the operator's credentials an operation sends.

use super::variables::{TOKEN_KEY, Variable, Variables, key_of};
use crate::{
    config::Secret,
    openapi::description::{Access, Scheme},
    upstream::Placement,
};

/// How an operation meets one of its security requirements, or comes closest to it.
#[derive(Default)]
pub(super) struct Choice<'a> {
    /// This is empty unless the whole requirement is met.
    pub sent: Vec<Sent<'a>>,
    /// The variables that are still needed.
    pub missing: Vec<String>,
}

pub(super) struct Sent<'a> {
    pub scheme: &'a Scheme,
    pub variable: &'a Variable,
    pub source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Named,
    General,
    FixedHeader,
}

/// A requirement, with what the operator has set for it.
struct Attempt<'a> {
    sent: Vec<Sent<'a>>,
    unmet: Vec<&'a Scheme>,
}

impl<'a> Choice<'a> {
    pub fn of(access: &'a Access, variables: &'a Variables) -> Self {
        let schemes = access.requirements.iter().flatten().map(|scheme| &**scheme);
        let mut attempts = Vec::new();
        // Where the description is silent, only the operator knows which tokens go together.
        if !access.is_stated && !variables.named.is_empty() {
            let named = schemes.filter(|scheme| variables.named_for(scheme).is_some());
            attempts.push(Attempt::new(named, variables));
        }
        for requirement in &access.requirements {
            let schemes = requirement.iter().map(|scheme| &**scheme);
            attempts.push(Attempt::new(schemes, variables));
        }
        attempts.retain(|attempt| !attempt.sent.is_empty() || !attempt.unmet.is_empty());
        let Some(best) = attempts
            .into_iter()
            .min_by_key(|attempt| attempt.rank(access))
        else {
            return Self::default();
        };
        let missing = match best.unmet[..] {
            [] => {
                return Self {
                    sent: best.sent,
                    missing: Vec::new(),
                };
            }
            [_] if variables.tokens().next().is_none() => vec![TOKEN_KEY.to_owned()],
            _ => best.unmet.into_iter().map(key_of).collect(),
        };
        Self {
            sent: Vec::new(),
            missing,
        }
    }

    pub fn sends(&self, variable: &Variable) -> bool {
        (self.sent.iter()).any(|sent| sent.variable.key == variable.key)
    }
}

impl<'a> Attempt<'a> {
    fn new(schemes: impl Iterator<Item = &'a Scheme>, variables: &'a Variables) -> Self {
        let mut schemes: Vec<_> = schemes.collect();
        schemes.sort_by_key(|scheme| {
            let takes_login = variables.is_login && scheme.is_basic();
            (variables.named_for(scheme).is_none(), !takes_login)
        });
        let mut sent = Vec::new();
        let mut unmet = Vec::new();
        let mut placed: Vec<&Scheme> = Vec::new();
        for scheme in schemes {
            if placed.iter().any(|other| other.shares_place_with(scheme)) {
                continue;
            }
            placed.push(scheme);
            let fixed = scheme.header().and_then(|name| variables.header(name));
            let (variable, source) = match (fixed, variables.named_for(scheme)) {
                (Some(header), _) => (header, Source::FixedHeader),
                (None, Some(token)) => (token, Source::Named),
                (None, None) => {
                    unmet.push(scheme);
                    continue;
                }
            };
            sent.push(Sent {
                scheme,
                variable,
                source,
            });
        }
        if let [scheme] = unmet[..]
            && let Some(variable) = &variables.general
            && (scheme.is_basic() || !variables.is_login)
        {
            unmet.clear();
            sent.push(Sent {
                scheme,
                variable,
                source: Source::General,
            });
        }
        Self { sent, unmet }
    }

    /// The lowest is chosen, and among equals the one that the description lists first.
    fn rank(&self, access: &Access) -> (usize, u8, u8) {
        let has = |source| self.sent.iter().any(|sent| sent.source == source);
        let intent = match (has(Source::Named), has(Source::General)) {
            (true, false) => 0,
            (_, true) if self.sent.len() > 1 => 1,
            (_, true) => 2,
            (false, false) => 3,
        };
        let of_sent = (self.sent.iter()).map(|sent| rank(sent.scheme, sent.variable.has_colon()));
        let of_unmet = self.unmet.iter().map(|scheme| rank(scheme, false));
        // All the named tokens together come first for a silent description, wherever they go.
        let is_place_weighed = access.is_stated || intent > 0;
        let worst = of_sent.chain(of_unmet).max();
        let place = worst.filter(|_| is_place_weighed).unwrap_or_default();
        (self.unmet.len(), intent, place)
    }
}

/// A query ends up in logs. A cookie is a browser's session, and an API that does not know its value
/// answers as it would to a stranger, with no error.
fn rank(scheme: &Scheme, has_colon: bool) -> u8 {
    match scheme.placement {
        _ if scheme.is_deprecated => 4,
        Some(Placement::Cookie(_)) => 3,
        Some(Placement::Login) if !has_colon => 2,
        Some(Placement::Query(_)) => 1,
        _ => 0,
    }
}

impl Sent<'_> {
    /// The word that is put before the variable's value.
    pub fn prefix(&self) -> Option<&str> {
        let is_whole = self.source == Source::FixedHeader || self.variable.has_prefix();
        self.scheme.prefix.as_deref().filter(|_| !is_whole)
    }

    pub fn placement(&self) -> Option<Placement> {
        match self.source {
            Source::FixedHeader => Some(Placement::Header(self.scheme.header()?.to_owned())),
            _ => self.scheme.placement.clone(),
        }
    }

    pub fn value(&self) -> Secret {
        let secret = &self.variable.secret;
        match self.prefix() {
            Some(prefix) => Secret::new(format!("{prefix} {}", secret.expose())),
            None => secret.clone(),
        }
    }
}
