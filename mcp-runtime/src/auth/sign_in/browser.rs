//! What a browser holds for us, and how it is tied to that one browser.

use axum::http::header::{COOKIE, ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, HeaderValue};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::protocol::{OAuthError, Response};
use super::secret::{self, Digest};
use super::server::SignIn;
use crate::store::Unavailable;

/// How long a person has for a page of ours, and again for the provider's.
const LIFETIME_SECONDS: u64 = 15 * 60;
const VERSION: u8 = 1;
/// The cookie that a form is tied to.
const BROWSER: &str = "browser";

#[derive(Serialize, Deserialize)]
struct Sealed<T> {
    version: u8,
    expires_at: u64,
    value: T,
}

/// Encrypts a value, so that any replica can go on with it and nothing is stored.
pub(super) fn seal(
    sign_in: &SignIn,
    purpose: &str,
    value: impl Serialize,
) -> Result<String, Unavailable> {
    let sealed = Sealed {
        version: VERSION,
        expires_at: secret::now() + LIFETIME_SECONDS,
        value,
    };
    let json = serde_json::to_vec(&sealed).map_err(|_| Unavailable)?;
    let name = sign_in.name("sealed", purpose);
    Ok(URL_SAFE_NO_PAD.encode(sign_in.store()?.seal(&name, &json)?))
}

pub(super) fn open<T: DeserializeOwned>(sign_in: &SignIn, purpose: &str, text: &str) -> Option<T> {
    let bytes = URL_SAFE_NO_PAD.decode(text).ok()?;
    let name = sign_in.name("sealed", purpose);
    let json = sign_in.store().ok()?.open_untrusted(&name, &bytes)?;
    let sealed: Sealed<T> = serde_json::from_slice(&json).ok()?;
    (sealed.version == VERSION && secret::now() < sealed.expires_at).then_some(sealed.value)
}

/// The cookies of one kind. Each has an id in its name, so that two tabs never overwrite each other.
pub(super) struct Cookies {
    prefix: String,
    is_secure: bool,
}

impl Cookies {
    pub fn of_kind(sign_in: &SignIn, kind: &str) -> Self {
        // With `__Host-`, no neighbouring subdomain can plant one. It needs https.
        let is_secure = sign_in.site.resource.is_https();
        let guard = if is_secure { "__Host-" } else { "" };
        let prefix = format!("{guard}mcp-{kind}-");
        Self { prefix, is_secure }
    }

    /// The id and value of each, which browsers send from the oldest to the newest.
    pub fn sent<'a>(&self, headers: &'a HeaderMap) -> Vec<(&'a str, &'a str)> {
        // Another application's cookie on this host may not be text.
        let lines = headers.get_all(COOKIE).iter();
        let pairs = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
        let pairs = pairs.filter_map(|pair| str::from_utf8(pair).ok());
        let ours = pairs.filter_map(|pair| pair.trim().strip_prefix(&self.prefix));
        ours.filter_map(|pair| pair.split_once('=')).collect()
    }

    pub fn set(&self, response: &mut Response, id: &str, value: &str) {
        self.write(response, id, value, LIFETIME_SECONDS);
    }

    pub fn remove(&self, response: &mut Response, id: &str) {
        self.write(response, id, "", 0);
    }

    /// `Lax` lets the cookie come back from the provider, and keeps it from another site's form.
    fn write(&self, response: &mut Response, id: &str, value: &str, seconds: u64) {
        let prefix = &self.prefix;
        let secure = if self.is_secure { "; Secure" } else { "" };
        let cookie = format!(
            "{prefix}{id}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}"
        );
        if let Ok(cookie) = HeaderValue::try_from(cookie) {
            response.headers_mut().append(SET_COOKIE, cookie);
        }
    }
}

/// Makes a page whose form carries `value` back. The text that `page` is given for its hidden field
/// is also the CSRF token: it opens only beside the cookie of the browser that got the page.
pub(super) fn with_form(
    sign_in: &SignIn,
    headers: &HeaderMap,
    purpose: &str,
    value: impl Serialize,
    page: impl FnOnce(&str) -> Response,
) -> Result<Response, OAuthError> {
    let cookies = Cookies::of_kind(sign_in, BROWSER);
    let mut sent = cookies.sent(headers).into_iter();
    let known = sent.find(|(_, browser)| secret::is_256_bits(browser));
    let browser = known.map_or_else(secret::random, |(_, browser)| Ok(browser.to_owned()))?;
    let mut response = page(&seal(sign_in, purpose, (Digest::of(&browser), value))?);
    cookies.set(&mut response, &browser[..8], &browser);
    Ok(response)
}

/// The value of a form that this browser got from [`with_form`], and posted from our own page.
pub(super) fn posted<T: DeserializeOwned>(
    sign_in: &SignIn,
    headers: &HeaderMap,
    purpose: &str,
    field: &str,
) -> Option<T> {
    let mut origins = headers.get_all(ORIGIN).iter();
    let is_from_our_page = origins.all(|origin| *origin == sign_in.site.resource.origin);
    let (owner, value): (Digest, T) = open(sign_in, purpose, field)?;
    let sent = Cookies::of_kind(sign_in, BROWSER).sent(headers);
    let is_owner = sent.iter().any(|(_, browser)| owner.is_of(browser));
    (is_from_our_page && is_owner).then_some(value)
}
