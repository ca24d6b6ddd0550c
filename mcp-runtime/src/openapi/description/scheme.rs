//! A security scheme: where in a request its credential goes, and in what form.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::word;
use crate::upstream::Placement;

const AUTHORIZATION: &str = "Authorization";

/// OpenAPI has no field for the word before an API key, so descriptions give it in prose. Django
/// REST's say `required prefix "Token"`, Gitea's say `prepended with "token"`, and others quote an
/// example such as `"Bearer {token}"`.
static STATED_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let named = r#"(?:required prefix|(?:prefixed|prepended) (?:with|by)):? ["'`]"#;
    let named = format!(r#"{named}(?<named>[a-z][a-z-]*) ?["'`]"#);
    let shown = r#"["'`](?:authorization: )?(?<shown>[a-z][a-z-]*) [<{\[]"#;
    Regex::new(&format!("(?i){named}|{shown}")).expect("the pattern is a valid constant")
});

pub(in crate::openapi) struct Scheme {
    pub name: String,
    /// `None` if no text can meet the scheme, as with mutual TLS.
    pub placement: Option<Placement>,
    /// The word that goes before the token in its header, such as `Bearer`.
    pub prefix: Option<String>,
    pub is_deprecated: bool,
}

impl Scheme {
    /// What a scheme is taken to be when the description does not declare it.
    pub(super) fn bearer(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            placement: Some(Placement::Header(AUTHORIZATION.to_owned())),
            prefix: Some("Bearer".to_owned()),
            is_deprecated: false,
        }
    }

    pub(super) fn read(name: &str, declared: &Value) -> Self {
        let lower = |key: &str| word(&declared[key]).unwrap_or_default().to_lowercase();
        let key_name = word(&declared["name"]);
        let mut scheme = Self::bearer(name);
        scheme.is_deprecated = declared["deprecated"] == true;
        match (&*lower("type"), &*lower("scheme")) {
            ("oauth2" | "openidconnect", _) | ("http", "bearer") => {}
            ("basic", _) | ("http", "basic") => {
                scheme.placement = Some(Placement::Login);
                scheme.prefix = None;
            }
            // Digest answers a challenge, and sending its password as a token would only expose it.
            ("http", "digest") => scheme.placement = None,
            ("http", other) if !other.is_empty() => scheme.prefix = word(&declared["scheme"]),
            ("apikey", _) => {
                scheme.placement = match &*lower("in") {
                    "header" => key_name.map(Placement::Header),
                    "query" => key_name.map(Placement::Query),
                    "cookie" => key_name.map(Placement::Cookie),
                    _ => None,
                };
                let text = declared["description"].as_str().unwrap_or_default();
                // In another header, a prefix is more often the start of the key itself.
                let may_have_prefix = scheme.is_in_authorization()
                    || (scheme.header().is_some() && text.contains("with required prefix"));
                scheme.prefix = stated_prefix(text).filter(|_| may_have_prefix);
            }
            _ => scheme.placement = None,
        }
        scheme
    }

    /// The header that it fills whole.
    pub fn header(&self) -> Option<&str> {
        match self.placement.as_ref()? {
            Placement::Header(name) => Some(name),
            Placement::Query(_) | Placement::Cookie(_) => None,
            _ => Some(AUTHORIZATION),
        }
    }

    pub fn is_in_authorization(&self) -> bool {
        self.header()
            .is_some_and(|header| header.eq_ignore_ascii_case(AUTHORIZATION))
    }

    pub fn is_basic(&self) -> bool {
        self.placement == Some(Placement::Login)
    }

    /// Whether a request has room for the credential of only one of the two.
    pub fn shares_place_with(&self, other: &Self) -> bool {
        match self.header().zip(other.header()) {
            Some((own, others)) => own.eq_ignore_ascii_case(others),
            None => self.placement == other.placement,
        }
    }
}

fn stated_prefix(text: &str) -> Option<String> {
    let found = STATED_PREFIX.captures(text)?;
    let prefix = found.name("named").or(found.name("shown"))?;
    Some(prefix.as_str().to_owned())
}
