//! Fetches a file from the URL that a host gave for it.

use std::{sync::LazyLock, time::Duration};

use http::{HeaderMap, Method, header::CONTENT_TYPE};
use percent_encoding::percent_decode_str;
use url::Url;

use super::argument::Reference;
use crate::{handler::file::Upload, upstream::public::PublicClient};

/// The call's own timeout is usually the shorter.
const TIMEOUT: Duration = Duration::from_secs(5 * 60);

pub(super) static CLIENT: LazyLock<PublicClient> =
    LazyLock::new(|| PublicClient::new().with_timeout(TIMEOUT));

#[derive(Debug, PartialEq)]
pub(super) enum NotFetched {
    TooLarge,
    /// With what the model is told. The URL is left out, since it is a credential.
    Failed(String),
}

pub(super) async fn fetch(
    client: &PublicClient,
    reference: &Reference<'_>,
    max_bytes: usize,
) -> Result<Upload, NotFetched> {
    let failed = |why: &str| {
        NotFetched::Failed(format!(
            "its URL {why}. Have the file attached again, or send \"upload:\" to have the user \
             choose it on a page"
        ))
    };
    let url = Url::parse(reference.location.trim()).map_err(|_| failed("is not valid"))?;
    let name_in_url = percent_decode_str(url.path()).decode_utf8_lossy();
    let name_in_url = name_in_url.into_owned();
    let sent = client.send(Method::GET, url, HeaderMap::new(), Vec::new(), max_bytes);
    let response = sent.await.map_err(|error| {
        if error.is_too_large() {
            return NotFetched::TooLarge;
        }
        tracing::debug!("A file could not be fetched: {error}");
        failed("gave no answer, or is not at a public address")
    })?;
    let (head, bytes) = response.into_parts();
    if head.status != http::StatusCode::OK {
        return Err(failed(&format!("was answered with {}", head.status)));
    }
    let served_type = head.headers.get(CONTENT_TYPE);
    let served_type = served_type.and_then(|value| value.to_str().ok());
    let name = reference.name.as_deref().unwrap_or(&name_in_url);
    let media_type = reference.media_type.as_deref().or(served_type);
    Ok(Upload::described(Some(name), media_type, bytes))
}

#[cfg(all(test, feature = "http"))]
mod tests {
    use axum::{Router, routing::get};

    use super::*;

    #[tokio::test]
    async fn a_file_is_named_by_its_host_or_else_by_its_url() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let app = Router::new().route("/files/a.txt", get(async || "hello"));
        tokio::spawn(axum::serve(listener, app).into_future());
        let client = PublicClient::for_loopback();
        let get = async |rest: &str, max_bytes| {
            let text = format!("{origin}{rest}");
            fetch(&client, &Reference::parse(&text), max_bytes).await
        };
        let plain = get("/files/a.txt?sig=1", 5).await.unwrap();
        assert_eq!((plain.name(), plain.bytes()), ("a.txt", &b"hello"[..]));
        assert_eq!(plain.media_type(), "text/plain; charset=utf-8");
        let details = "/files/a.txt#file_details&name=b%20c.csv&type=text%2Fcsv";
        let named = get(details, 5).await.unwrap();
        assert_eq!((named.name(), named.media_type()), ("b c.csv", "text/csv"));
        assert_eq!(get("/files/a.txt", 4).await, Err(NotFetched::TooLarge));
        let missing = get("/files/b.txt", 500).await;
        assert!(matches!(missing, Err(NotFetched::Failed(why)) if why.contains("404")));
    }
}
