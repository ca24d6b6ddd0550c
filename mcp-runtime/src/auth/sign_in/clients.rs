//! Finds a client by its id: among those that the operator pinned, in the id itself, or in the
//! Client ID Metadata Document that the id is the URL of.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use axum::http::header::{ACCEPT, CACHE_CONTROL};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::Instant;
use url::Url;

use super::client::{Client, MAX_ID_BYTES, Metadata, Source};
use super::protocol::OAuthError;
use crate::auth::log::RefusalLog;
use crate::config::{Reader, text_file};
use crate::token_table::{Slot, TokenTable};
use crate::upstream::public::PublicClient;

const MAX_DOCUMENT_BYTES: usize = 8 * 1024;
const FETCHES_AT_ONCE: usize = 32;
const LONGEST_CACHED: Duration = Duration::from_secs(10 * 60);

pub(super) struct Clients {
    pinned: HashMap<String, Client>,
    fetched: TokenTable<Fetched>,
    fetches: Semaphore,
    http: PublicClient,
    log: RefusalLog,
}

/// A valid document, and until when it may be used.
#[derive(Default)]
struct Fetched(OnceLock<(Client, Instant)>);

impl Slot for Fetched {
    const IS_RENEWED_BY_USE: bool = true;

    fn is_of_use(&self, is_held: bool) -> bool {
        let fetched = self.0.get();
        fetched.map_or(is_held, |(_, until)| Instant::now() < *until)
    }
}

impl Clients {
    pub fn read(reader: &mut Reader) -> Self {
        let path = reader.optional("MCP_SIGN_IN_PINNED_CLIENTS");
        let pinned = path.map(read_pinned).transpose().unwrap_or_else(|why| {
            reader.problem(format!(
                "cannot use the file that MCP_SIGN_IN_PINNED_CLIENTS names: {why}"
            ));
            None
        });
        Self {
            pinned: pinned.unwrap_or_default(),
            fetched: TokenTable::default(),
            fetches: Semaphore::new(FETCHES_AT_ONCE),
            http: PublicClient::new(),
            log: RefusalLog::default(),
        }
    }

    pub async fn find(&self, id: &str) -> Result<Client, OAuthError> {
        let unknown = || {
            invalid_client(
                "This server does not know the application. Remove the server from the \
                 application, and add it again.",
            )
        };
        if id.len() > MAX_ID_BYTES {
            return Err(unknown());
        }
        let pinned = self.pinned.get(id).cloned();
        if let Some(client) = pinned.or_else(|| Client::registered_as(id)) {
            return Ok(client);
        }
        let url = document_url(id).ok_or_else(unknown)?;
        let slot = self.fetched.slot_for(id);
        if let Some((client, _)) = slot.0.get() {
            return Ok(client.clone());
        }
        let (client, lifetime) = self.fetch(url).await?;
        let _ = slot.0.set((client.clone(), Instant::now() + lifetime));
        Ok(client)
    }

    async fn fetch(&self, url: Url) -> Result<(Client, Duration), OAuthError> {
        let busy = |_| OAuthError::unavailable("The server is busy. Try again shortly.");
        let _permit = self.fetches.try_acquire().map_err(busy)?;
        // The page is the same for every cause, or it would tell which private names exist.
        let failed = |cause: String| {
            self.log.write(&format!(
                "The client's document at {url} cannot be fetched: {cause}; MCP_SIGN_IN_PINNED_CLIENTS can pin it"
            ));
            invalid_client(
                "The server could not fetch the document that describes the application.",
            )
        };
        let accept = HeaderValue::from_static("application/json");
        let headers = HeaderMap::from_iter([(ACCEPT, accept)]);
        let limit = MAX_DOCUMENT_BYTES;
        let sent = (self.http).send(Method::GET, url.clone(), headers, Vec::new(), limit);
        let response = sent.await.map_err(|error| failed(error.to_string()))?;
        if response.status() != StatusCode::OK {
            return Err(failed(format!("it answered {}", response.status())));
        }
        let client = read_document(&url, response.body())?;
        Ok((client, cache_lifetime(response.headers())))
    }
}

fn invalid_client(description: &str) -> OAuthError {
    OAuthError::new("invalid_client", description)
}

/// The id must be in its normal form, so that what is fetched is what was named.
fn document_url(id: &str) -> Option<Url> {
    let url = Url::parse(id).ok()?;
    let has_user = !url.username().is_empty() || url.password().is_some();
    let is_plain = url.as_str() == id && !has_user && url.fragment().is_none();
    (is_plain && url.scheme() == "https" && url.path() != "/").then_some(url)
}

fn read_document(url: &Url, body: &[u8]) -> Result<Client, OAuthError> {
    let metadata: Metadata = serde_json::from_slice(body)
        .map_err(|_| invalid_client("The application's document is not valid client metadata."))?;
    if metadata.client_id.as_deref() != Some(url.as_str()) {
        let why = "The client_id in the application's document is not the document's own URL.";
        return Err(invalid_client(why));
    }
    Client::documented(metadata, Source::Website(url.authority().to_owned()))
}

fn cache_lifetime(headers: &HeaderMap) -> Duration {
    let values = headers.get_all(CACHE_CONTROL).iter();
    let directives = values.flat_map(|value| value.to_str().unwrap_or_default().split(','));
    let limit = |directive: &str| match directive.trim().to_ascii_lowercase().as_str() {
        "no-store" | "no-cache" => Some(0),
        other => other.strip_prefix("max-age=")?.parse().ok(),
    };
    let limits = directives.filter_map(limit).map(Duration::from_secs);
    limits.fold(LONGEST_CACHED, Duration::min)
}

/// The file holds one document, or a list of them.
fn read_pinned(path: PathBuf) -> Result<HashMap<String, Client>, String> {
    let lines = text_file::lines(&path).map_err(|error| error.to_string())?;
    let documents = match serde_json::from_str(&lines.join("\n")) {
        Ok(Value::Array(documents)) => documents,
        Ok(document) => vec![document],
        Err(error) => return Err(format!("it is not JSON: {error}")),
    };
    let mut pinned = HashMap::new();
    for (document, number) in documents.into_iter().zip(1..) {
        let problem = |why: &str| format!("in document {number}: {why}");
        let metadata = serde_json::from_value::<Metadata>(document);
        let mut metadata = metadata.map_err(|error| problem(&error.to_string()))?;
        let id = metadata.client_id.take();
        let id = id.ok_or_else(|| problem("there is no client_id"))?;
        let client = Client::documented(metadata, Source::Operator);
        let client = client.map_err(|error| problem(&error.description))?;
        if pinned.insert(id, client).is_some() {
            return Err(problem("an earlier document has the same client_id"));
        }
    }
    Ok(pinned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const ID: &str = "https://app.test/client.json";

    #[test]
    fn only_a_plain_https_url_with_a_path_names_a_document() {
        assert!(document_url(ID).is_some());
        for id in [
            "http://app.test/client.json",
            "https://app.test",
            "https://app.test/",
            "https://APP.test/client.json",
            "https://app.test/a/../client.json",
            "https://app.test/a/%2e%2e/client.json",
            "https://user@app.test/client.json",
            "https://app.test/client.json#part",
        ] {
            assert!(document_url(id).is_none(), "{id}");
        }
    }

    #[test]
    fn a_document_must_name_itself_and_need_no_secret() {
        let read = |change: Value| {
            let uris = ["http://app.test/clear", "https://app.test/back"];
            let mut document = json!({ "client_id": ID, "redirect_uris": uris });
            let fields = change.as_object().unwrap().clone();
            document.as_object_mut().unwrap().extend(fields);
            read_document(&ID.parse().unwrap(), document.to_string().as_bytes())
        };
        let client = read(json!({})).unwrap();
        assert_eq!(client.redirect_uri(None).unwrap(), "https://app.test/back");
        assert!(matches!(client.source, Source::Website(host) if host == "app.test"));
        let either = json!({
            "token_endpoint_auth_method": "private_key_jwt",
            "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
        });
        assert!(read(either).is_ok());
        for change in [
            json!({ "client_id": "https://other.test/client.json" }),
            json!({ "client_id": null }),
            json!({ "token_endpoint_auth_method": "private_key_jwt" }),
            json!({ "token_endpoint_auth_method": "client_secret_basic" }),
            json!({ "grant_types": ["client_credentials"] }),
            json!({ "redirect_uris": ["javascript://a"] }),
        ] {
            assert!(read(change.clone()).is_err(), "{change}");
        }
    }

    #[test]
    fn a_document_is_cached_no_longer_than_it_allows() {
        for (header, seconds) in [
            ("public", 600),
            ("public, Max-Age=30", 30),
            ("max-age=86400", 600),
            ("max-age=30, no-store", 0),
        ] {
            let headers = HeaderMap::from_iter([(CACHE_CONTROL, header.parse().unwrap())]);
            assert_eq!(cache_lifetime(&headers).as_secs(), seconds, "{header}");
        }
    }
}
