//! Takes secrets out of text before it leaves the process.
//!
//! Masking has two strengths. Errors and logs lose every registered secret and whatever looks
//! like a credential. A successful result is the user's data, so it loses only registered secrets
//! that cannot be there by chance, and its marker names the key.
//!
//! Either way, everything is first found in the untouched text and then replaced at once, so
//! overlapping secrets cannot hide each other. The work is linear in the text.

mod credentials;
mod escapes;
mod finder;
mod hit;
mod marker;
pub(crate) mod pieces;
mod registry;
mod sieve;
mod spellings;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use serde_json::Value;

use hit::Hit;
pub(crate) use marker::marker_around;
use registry::{Lifetime, Registry};
use spellings::Rarity;

/// Replaces secrets in text with `[SECRET]`. Clones share one set of secrets.
///
/// A registered secret is found whether it is raw, percent-encoded, JSON-escaped or
/// base64-encoded. The password in a URL, the values of secret-like query parameters, and
/// `Bearer` and `Basic` credentials are found without being registered.
///
/// ```
/// let masker = mcp_runtime::Masker::default();
/// masker.register("NOTES_TOKEN", "tok-12345678");
/// assert_eq!(masker.mask("tok-12345678 was refused"), "[SECRET] was refused");
/// ```
#[derive(Clone, Default)]
pub struct Masker {
    registry: Arc<RwLock<Registry>>,
    /// The secrets of one call, which the masker that this one came from does not know.
    own: Option<Arc<RwLock<Registry>>>,
}

impl Masker {
    /// Masks `secret` from now on, and the password inside it if it is a URL.
    ///
    /// `key` says where the secret came from, such as `NOTES_TOKEN`. It is not itself secret.
    pub fn register(&self, key: &str, secret: &str) {
        write(&self.registry).add(key, secret, Lifetime::Permanent);
    }

    /// Like `register`, for secrets that keep coming: past a bound, the oldest are forgotten.
    pub(crate) fn register_later(&self, key: &str, secret: &str) {
        write(&self.registry).add(key, secret, Lifetime::Recent);
    }

    /// A masker that knows whatever this one does, and keeps its own secrets to itself.
    pub(crate) fn for_one_call(&self) -> Self {
        Self {
            registry: Arc::clone(&self.registry),
            own: Some(Arc::default()),
        }
    }

    /// This masker, with the own secrets of a call's.
    pub(crate) fn with_own_of(&self, call: &Self) -> Self {
        Self {
            registry: Arc::clone(&self.registry),
            own: call.own.clone(),
        }
    }

    /// Registers a secret of this masker's call. Without a call, it is `register_later`.
    pub(crate) fn register_own(&self, key: &str, secret: &str) {
        if !read(&self.registry).keeps_for_good(secret) {
            let registry = self.own.as_ref().unwrap_or(&self.registry);
            write(registry).add(key, secret, Lifetime::Recent);
        }
    }

    /// Returns `text` as it may appear in an error or a log.
    ///
    /// Mask before shortening a text: half of a secret is not recognised.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let known = self.known();
        let finders = || {
            let registries = known.registries();
            registries.flat_map(|registry| Rarity::ALL.map(|rarity| registry.finder(rarity)))
        };
        let wanted = |byte| finders().any(|it| it.uses(byte)) || credentials::uses(byte);
        let hits = escapes::search(text.as_bytes(), &wanted, &|view, hits| {
            finders().for_each(|finder| finder.find(view, hits));
            hits.extend(credentials::find(view).into_iter().map(Hit::unnamed));
        });
        into_text(text, marker::replace_unnamed(text.as_bytes(), hits))
    }

    /// Whether [`mask`](Self::mask) would leave each piece of `text` as it is, however it was cut.
    /// `false` proves nothing.
    pub(crate) fn leaves_every_part(&self, text: &str) -> bool {
        let text = text.as_bytes();
        if escapes::may_be_in(text) || credentials::may_be_in(text) {
            return false;
        }
        let known = self.known();
        let mut hits = Vec::new();
        for registry in known.registries() {
            for rarity in Rarity::ALL {
                registry.finder(rarity).find(text, &mut hits);
            }
        }
        hits.is_empty()
    }

    /// Applies `mask` to each string and key.
    pub(crate) fn mask_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(masked) = self.mask(text) {
                    *text = masked;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_value(item)),
            Value::Object(members) => {
                for (key, mut member) in std::mem::take(members) {
                    self.mask_value(&mut member);
                    members.insert(self.mask(&key).into_owned(), member);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Masks the text of a successful result. The answer is `Owned` only if it differs.
    pub(crate) fn mask_result_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        into_text(text, self.mask_result_bytes(text.as_bytes()))
    }

    /// Applies `mask_result_text` to each string and key of JSON text, and keeps the rest as it is.
    pub(crate) fn mask_result_json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        if self.known().result_hits(json.as_bytes()).is_empty() {
            return Cow::Borrowed(json);
        }
        let mut masked = String::new();
        let mut copied = 0;
        for place in crate::json::strings(json.as_bytes()) {
            let literal = &json[place.clone()];
            // Only a lone surrogate fails to parse. Such a string is masked as it is spelled.
            let text: String = serde_json::from_str(literal)
                .unwrap_or_else(|_| literal[1..literal.len() - 1].to_owned());
            if let Cow::Owned(text) = self.mask_result_text(&text) {
                masked.push_str(&json[copied..place.start]);
                masked.push_str(&Value::String(text).to_string());
                copied = place.end;
            }
        }
        if copied == 0 {
            return Cow::Borrowed(json);
        }
        Cow::Owned(masked + &json[copied..])
    }

    /// Masks the binary content of a successful result.
    pub(crate) fn mask_result_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        marker::replace_named(bytes, self.known().result_hits(bytes))
    }

    /// The first `[SECRET:KEY]` in JSON text or a file. Any key counts: another server may have put it there.
    pub(crate) fn marker_in(&self, text: impl AsRef<[u8]>) -> Option<String> {
        marker::first_named(text.as_ref())
    }

    fn known(&self) -> Known<'_> {
        Known {
            shared: read(&self.registry),
            own: self.own.as_deref().map(read),
        }
    }
}

/// All that a masker knows, held still for one search.
struct Known<'a> {
    shared: RwLockReadGuard<'a, Registry>,
    own: Option<RwLockReadGuard<'a, Registry>>,
}

impl Known<'_> {
    fn registries(&self) -> impl Iterator<Item = &Registry> {
        std::iter::once(&*self.shared).chain(self.own.as_deref())
    }

    /// The secrets that a successful result loses.
    fn result_hits(&self, bytes: &[u8]) -> Vec<Hit<'_>> {
        let mut hits = Vec::new();
        for registry in self.registries() {
            hits.extend(registry.finder(Rarity::Long).search(bytes));
            hits.extend(registry.finder(Rarity::Mixed).search(bytes));
            hits.extend(registry.finder(Rarity::Common).search_credentials(bytes));
        }
        hits
    }
}

fn read(registry: &RwLock<Registry>) -> RwLockReadGuard<'_, Registry> {
    registry.read().unwrap_or_else(PoisonError::into_inner)
}

fn write(registry: &RwLock<Registry>) -> RwLockWriteGuard<'_, Registry> {
    registry.write().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for Masker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Masker").finish_non_exhaustive()
    }
}

fn into_text<'a>(original: &'a str, masked: Cow<'_, [u8]>) -> Cow<'a, str> {
    match masked {
        Cow::Borrowed(_) => Cow::Borrowed(original),
        Cow::Owned(bytes) => Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()),
    }
}
