//! Reads the operator's tokens and fixed headers.

use reqwest::header::{HeaderName, HeaderValue};

use crate::{
    config::{Reader, Secret},
    openapi::description::Scheme,
};

pub(in crate::openapi) const TOKEN_KEY: &str = "OPENAPI_TOKEN";
const SCHEME_PREFIX: &str = "OPENAPI_TOKEN_";
const HEADER_PREFIX: &str = "OPENAPI_HEADER_";
const FILE_SUFFIX: &str = "_FILE";
/// Masking a shorter part of a token would spoil ordinary text.
const MIN_PART_BYTES: usize = 8;
/// These describe one request's body, so no value is right for all requests.
const BODY_HEADERS: [&str; 3] = ["content-length", "content-type", "transfer-encoding"];
/// No API takes a credential in these, and to mask one such as `application/json` would spoil results.
const PLAIN_HEADERS: [&str; 5] = [
    "ACCEPT",
    "ACCEPT_CHARSET",
    "ACCEPT_ENCODING",
    "ACCEPT_LANGUAGE",
    "USER_AGENT",
];

/// A variable that is set.
pub(super) struct Variable {
    pub key: String,
    pub secret: Secret,
}

pub(super) struct Variables {
    /// `OPENAPI_TOKEN`, which names no scheme.
    pub general: Option<Variable>,
    /// The general token is `user:password`, for an API that has basic authentication.
    pub is_login: bool,
    /// Each `OPENAPI_TOKEN_<SCHEME>`.
    pub named: Vec<Variable>,
    /// Each `OPENAPI_HEADER_<NAME>`, after its header's name.
    pub headers: Vec<(String, Variable)>,
}

impl Variable {
    fn read(reader: &mut Reader, key: &str) -> Option<Self> {
        let is_secret = is_secret(key);
        let secret = match is_secret || !reader.is_set(key) {
            true => Secret::new(reader.secret(key)?.expose().trim()),
            false => Secret::new(reader.optional::<String>(key)?.trim()),
        };
        if HeaderValue::try_from(secret.expose()).is_err() {
            reader.problem(format!(
                "{key} is not valid: it holds a line break or control character"
            ));
        }
        // An API may repeat only the end of `user:password` or of `Bot abc`.
        let end = secret.expose().split_once([':', ' ']).map(|(_, end)| end);
        let end = end.filter(|end| end.len() >= MIN_PART_BYTES);
        if is_secret {
            for text in end.into_iter().chain([secret.expose()]) {
                reader.masker().register(key, text);
            }
        }
        Some(Self {
            key: key.to_owned(),
            secret,
        })
    }

    /// Whether it starts with a word such as `Bearer`, and so needs none from its scheme.
    pub fn has_prefix(&self) -> bool {
        let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '-';
        let words = self.secret.expose().split_once(' ');
        words.is_some_and(|(first, _)| first.chars().all(is_letter))
    }

    pub fn has_colon(&self) -> bool {
        self.secret.expose().contains(':')
    }

    fn is_for(&self, scheme: &Scheme) -> bool {
        variable_name(&self.key) == key_of(scheme)
    }
}

impl Variables {
    /// `headers` has the names of the headers that the description mentions.
    pub fn read(reader: &mut Reader, schemes: &[&Scheme], headers: &[&str]) -> Self {
        let general = Variable::read(reader, TOKEN_KEY);
        let has_basic = schemes.iter().any(|scheme| scheme.is_basic());
        Self {
            is_login: has_basic && general.as_ref().is_some_and(Variable::has_colon),
            named: read_named(reader, schemes, general.is_some()),
            headers: read_headers(reader, headers),
            general,
        }
    }

    pub fn tokens(&self) -> impl Iterator<Item = &Variable> {
        self.general.iter().chain(&self.named)
    }

    pub fn all(&self) -> impl Iterator<Item = &Variable> {
        let headers = self.headers.iter().map(|(_, variable)| variable);
        self.tokens().chain(headers)
    }

    pub fn named_for(&self, scheme: &Scheme) -> Option<&Variable> {
        self.named.iter().find(|token| token.is_for(scheme))
    }

    pub fn header(&self, name: &str) -> Option<&Variable> {
        let mut headers = self.headers.iter();
        let found = headers.find(|(fixed, _)| fixed.eq_ignore_ascii_case(name));
        found.map(|(_, variable)| variable)
    }
}

/// Whether this variable may hold a credential.
pub(super) fn is_secret(key: &str) -> bool {
    let header = key.strip_prefix(HEADER_PREFIX).map(variable_name);
    header.is_none_or(|name| !PLAIN_HEADERS.contains(&&*name) && !name.ends_with("_VERSION"))
}

/// The variable that holds this scheme's own token.
pub(super) fn key_of(scheme: &Scheme) -> String {
    format!("{SCHEME_PREFIX}{}", variable_name(&scheme.name))
}

fn variable_name(name: &str) -> String {
    let spell = |letter: char| match letter.is_ascii_alphanumeric() {
        true => letter.to_ascii_uppercase(),
        false => '_',
    };
    name.chars().map(spell).collect()
}

/// The keys that start with `prefix`. One that ends in `_FILE` names the file of another, unless it
/// is among `known`.
fn keys(reader: &Reader, prefix: &str, known: &[String]) -> Vec<String> {
    let mut keys = reader.keys_starting_with(prefix);
    for key in &mut keys {
        if key.ends_with(FILE_SUFFIX) && !known.contains(key) {
            key.truncate(key.len() - FILE_SUFFIX.len());
        }
    }
    keys.retain(|key| key.len() > prefix.len());
    keys.sort();
    keys.dedup();
    keys
}

fn read_named(reader: &mut Reader, schemes: &[&Scheme], has_general: bool) -> Vec<Variable> {
    let known: Vec<_> = schemes.iter().map(|scheme| key_of(scheme)).collect();
    let keys = keys(reader, SCHEME_PREFIX, &known);
    let tokens = keys.iter().filter_map(|key| Variable::read(reader, key));
    let (named, strays): (Vec<_>, Vec<_>) =
        tokens.partition(|token| schemes.iter().any(|scheme| token.is_for(scheme)));
    for Variable { key, .. } in strays {
        if known.is_empty() {
            reader.warn(format!(
                "{key} is not sent, because the description has no security scheme; \
                 set {TOKEN_KEY} for a bearer token, or {HEADER_PREFIX}<NAME> for a header"
            ));
            continue;
        }
        let message = format!(
            "{key} names no security scheme of the description, which takes {}",
            known.join(", ")
        );
        // Beside a token that is used, it may be meant for another API in the same server.
        match has_general || !named.is_empty() {
            true => reader.warn(message),
            false => reader.problem(message),
        }
    }
    named
}

fn read_headers(reader: &mut Reader, mentioned: &[&str]) -> Vec<(String, Variable)> {
    let key_of_header = |name: &&str| format!("{HEADER_PREFIX}{}", variable_name(name));
    let known: Vec<_> = mentioned.iter().map(key_of_header).collect();
    let mut headers = Vec::new();
    for key in keys(reader, HEADER_PREFIX, &known) {
        let Some(variable) = Variable::read(reader, &key) else {
            continue;
        };
        // Only the description can show that a header's name has an underscore.
        let spelled = variable_name(&key);
        let name = match known.iter().position(|known| *known == spelled) {
            Some(index) => mentioned[index].to_owned(),
            None => key[HEADER_PREFIX.len()..].replace('_', "-").to_lowercase(),
        };
        match HeaderName::try_from(&name) {
            Ok(header) if BODY_HEADERS.contains(&header.as_str()) => reader.problem(format!(
                "{key} cannot be set, because each request's body decides that header"
            )),
            Ok(_) => headers.push((name, variable)),
            Err(_) => reader.problem(format!("{key} does not end in the name of a header")),
        }
    }
    headers
}
