//! Answers a browser: a download, the upload page, and the file that this page sends.
//!
//! No token comes with these requests. The id in the link is the whole permission.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{StreamExt, future::BoxFuture, stream};
use http::{
    HeaderName, HeaderValue, Method, Response, StatusCode,
    header::{
        CACHE_CONTROL, CONNECTION, CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_LENGTH,
        CONTENT_RANGE, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY,
        X_CONTENT_TYPE_OPTIONS,
    },
    request::Parts,
};

use super::{
    address::{self, DOWNLOAD, UPLOAD},
    argument::PAGE_PREFIX,
    blob::{NotKept, Writer},
    records::{self, DownloadRecord, StoredFile, StoredOwner, UploadRecord},
    sending,
    state::{FileResponse, Files, RequestBody},
};
use crate::{
    handler::{context::Caller, file::name, hooks::PendingRecord},
    percent,
    share::{Hold, Pool, Shortage},
    store::{Unavailable, random_id},
    wire::Outcome,
};

const PAGE: &str = include_str!("page.html");
const TEXT: &str = "text/plain; charset=utf-8";
/// A browser that showed the response all the same would run nothing, in an origin of its own.
const INERT: &str = "default-src 'none'; frame-ancestors 'none'; sandbox";
const GONE: &str = "This link has expired, or is not complete. Ask your assistant for a new one.";
const USED: &str = "A file has been uploaded with this link already.";

/// A status, and a sentence for the person.
struct Refused(StatusCode, String);

impl Refused {
    fn new(status: StatusCode, message: &str) -> Self {
        Self(status, message.to_owned())
    }

    fn outcome(&self) -> Outcome {
        match self.0 {
            StatusCode::NOT_FOUND => Outcome::NotFound,
            StatusCode::CONFLICT => Outcome::Repeated,
            StatusCode::PAYLOAD_TOO_LARGE => Outcome::TooLarge,
            StatusCode::TOO_MANY_REQUESTS => Outcome::RateLimited,
            StatusCode::SERVICE_UNAVAILABLE => Outcome::Unavailable,
            _ => Outcome::InvalidRequest,
        }
    }
}

impl From<Unavailable> for Refused {
    fn from(_: Unavailable) -> Self {
        let message = "The server's storage failed. Try again later.";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }
}

impl From<NotKept> for Refused {
    fn from(why: NotKept) -> Self {
        let status = match why {
            NotKept::NoRoom(_) => StatusCode::TOO_MANY_REQUESTS,
            NotKept::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            NotKept::Expired => StatusCode::REQUEST_TIMEOUT,
        };
        Self(status, why.to_string())
    }
}

struct LinkRequest<'a> {
    files: &'a Files,
    places: &'a Arc<Pool>,
    head: &'a Parts,
    id: String,
    pending_record: PendingRecord,
}

pub(super) fn respond<'a>(
    files: &'a Files,
    places: &'a Arc<Pool>,
    head: &'a Parts,
    body: RequestBody<'a>,
) -> BoxFuture<'a, FileResponse> {
    let query = head.uri.query().unwrap_or_default();
    let (kind, id) = match address::parameter(query, DOWNLOAD) {
        Some(id) => (DOWNLOAD, id),
        None => (
            UPLOAD,
            address::parameter(query, UPLOAD).unwrap_or_default(),
        ),
    };
    let pending_record = files.shared().map(|shared| shared.pending_record());
    let request = LinkRequest {
        files,
        places,
        head,
        id,
        pending_record: pending_record.unwrap_or_default(),
    };
    (request.pending_record).note(|record| record.method = Some(kind.to_owned()));
    Box::pin(async move {
        let answered = match (kind, &head.method) {
            (DOWNLOAD, &Method::GET | &Method::HEAD) => request.download().await,
            (UPLOAD, &Method::GET | &Method::HEAD) => request.page().await,
            (UPLOAD, &Method::PUT) => request.upload(body).await,
            _ => Err(Refused::new(
                StatusCode::BAD_REQUEST,
                "Open a link with GET, or send a file to an upload link with PUT.",
            )),
        };
        // The body of a download ends the record by itself.
        let is_sending = kind == DOWNLOAD && head.method == Method::GET;
        match &answered {
            Ok(_) if is_sending => {}
            Ok(_) => request.pending_record.end(Outcome::Success),
            Err(refused) => request.pending_record.end(refused.outcome()),
        }
        answered.unwrap_or_else(|Refused(status, message)| {
            let mut response = whole(TEXT, message + "\n");
            *response.status_mut() = status;
            // A refusal may leave a part of the body on the connection.
            set(&mut response, CONNECTION, "close");
            response
        })
    })
}

impl LinkRequest<'_> {
    async fn download(&self) -> Result<FileResponse, Refused> {
        let found = records::read(&self.files.store, &self.id).await?;
        let (record, _): (DownloadRecord, _) = found.ok_or_else(gone)?;
        self.note_origin(
            &record.tool,
            record.owner.as_ref(),
            record.request_ref.as_deref(),
        );
        let file = record.file;
        let size = file.blob.bytes;
        let body = if self.head.method == Method::HEAD {
            stream::empty().boxed()
        } else {
            let place = self.take_place(record.owner.map(|owner| owner.caller()).as_ref())?;
            let chunks = file.blob.read(&self.files.chunks);
            sending::begin(chunks, size, place, self.pending_record.clone()).await?
        };
        let media_type = file.media_type.as_deref().unwrap_or(name::UNKNOWN_TYPE);
        let mut response = guarded(Response::new(body), media_type, size);
        let name = file.name.as_deref().unwrap_or(name::UNNAMED);
        let is_unsafe = |character: char| !character.is_ascii() || "%;".contains(character);
        let disposition = format!(
            "attachment; filename=\"{}\"; filename*=UTF-8''{}",
            name.replace(is_unsafe, "_"),
            percent::encode(name)
        );
        set(&mut response, CONTENT_DISPOSITION, &disposition);
        Ok(response)
    }

    async fn page(&self) -> Result<FileResponse, Refused> {
        let (record, _) = self.unused_upload().await?;
        let shared = self.files.shared();
        let server = shared.map(|shared| shared.server_info.value["name"].clone());
        let owner = record.owner.filter(|owner| !owner.is_alone);
        let facts = serde_json::json!({
            "server": server,
            "tool": record.tool,
            "argument": record.argument,
            "account": owner.map(|owner| owner.id),
            "expected": record.expected_name,
            "maxBytes": self.files.max_upload_bytes,
        });
        let nonce = random_id()?;
        // The script shows these as text, and encoded they cannot end their attribute.
        let facts = percent::encode(&facts.to_string());
        let page = PAGE.replace("NONCE", &nonce).replacen("FACTS", &facts, 1);
        let mut response = whole("text/html; charset=utf-8", page);
        let policy = format!(
            "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; \
             connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
        );
        set(&mut response, CONTENT_SECURITY_POLICY, &policy);
        Ok(response)
    }

    async fn upload(&self, mut body: RequestBody<'_>) -> Result<FileResponse, Refused> {
        let (mut record, sealed) = self.unused_upload().await?;
        self.check_body_is_the_file()?;
        let name = self.sent_name()?;
        let announced = self.header(CONTENT_LENGTH).map(str::parse);
        self.check_size(announced.and_then(Result::ok).unwrap_or(0))?;
        let owner = record.owner.as_ref().map(StoredOwner::caller);
        let _place = self.take_place(owner.as_ref())?;
        let lifetime = Duration::from_secs(record.seconds);
        let mut writer = Writer::new(&self.files.chunks, owner.as_ref(), lifetime)?;
        while let Some(piece) = body.next().await {
            let piece = piece.map_err(|()| {
                let message = "The upload broke off, or was too slow. Try again.";
                Refused::new(StatusCode::BAD_REQUEST, message)
            })?;
            writer.time_left()?;
            self.check_size(writer.bytes() + piece.len())?;
            writer.write(&piece).await?;
        }
        let name = name.or_else(|| record.expected_name.clone());
        // curl says this of any data that it is given no type for.
        let stated = self.header(CONTENT_TYPE);
        let stated = stated.filter(|stated| *stated != "application/x-www-form-urlencoded");
        record.file = Some(StoredFile {
            media_type: name::media_type(stated, name.as_deref()),
            name,
            blob: writer.finish().await?,
        });
        let time_left = writer.time_left()?;
        let store = &self.files.store;
        let written = records::write(store, &self.id, Some(&sealed), &record, time_left).await;
        if matches!(written, Ok(false)) {
            return Err(Refused::new(StatusCode::CONFLICT, USED));
        }
        // A write that got no answer may still take effect.
        writer.keep();
        written?;
        let done = format!("Uploaded. The file is \"{PAGE_PREFIX}{}\".\n", self.id);
        Ok(whole(TEXT, done))
    }

    fn sent_name(&self) -> Result<Option<String>, Refused> {
        let query = self.head.uri.query().unwrap_or_default();
        if (query.split_once("&name=")).is_some_and(|(_, name)| name.contains('&')) {
            let message = "Put the name last in the link, and write any & in it as %26.";
            return Err(Refused::new(StatusCode::BAD_REQUEST, message));
        }
        let name = address::parameter(query, "name");
        Ok(name.as_deref().and_then(name::plain))
    }

    /// The body is stored as it comes, so a part or a wrapping would pass for the file.
    fn check_body_is_the_file(&self) -> Result<(), Refused> {
        if self.head.headers.contains_key(CONTENT_RANGE) {
            let message = "Send the whole file in one request, without Content-Range.";
            return Err(Refused::new(StatusCode::BAD_REQUEST, message));
        }
        let media_type = self.header(CONTENT_TYPE).unwrap_or_default();
        let is_form = (media_type.to_ascii_lowercase()).starts_with("multipart/form-data");
        let encoding = self.header(CONTENT_ENCODING).unwrap_or("identity");
        if is_form || !encoding.eq_ignore_ascii_case("identity") {
            let message = "Send the file's own bytes as the body, with no form around them and no \
                           Content-Encoding, as `curl -T FILE` does.";
            return Err(Refused::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
        }
        Ok(())
    }

    async fn unused_upload(&self) -> Result<(UploadRecord, Vec<u8>), Refused> {
        let found = records::read::<UploadRecord>(&self.files.store, &self.id).await?;
        let (record, sealed) = found.ok_or_else(gone)?;
        self.note_origin(
            &record.tool,
            record.owner.as_ref(),
            record.request_ref.as_deref(),
        );
        match record.file {
            Some(_) => Err(Refused::new(StatusCode::CONFLICT, USED)),
            None => Ok((record, sealed)),
        }
    }

    /// A file on its way counts against the share of the link's owner, whoever moves it.
    fn take_place(&self, owner: Option<&Caller>) -> Result<Hold, Refused> {
        let taken = self.places.take(Caller::owner(owner), 1);
        taken.map_err(|shortage| {
            let status = match shortage {
                Shortage::CallersShare | Shortage::TenantsShare => StatusCode::TOO_MANY_REQUESTS,
                Shortage::Full => StatusCode::SERVICE_UNAVAILABLE,
            };
            let why = shortage.explain("files on their way (MCP_MAX_BUFFERED_BYTES)");
            Refused(status, format!("Try again in a moment, because {why}."))
        })
    }

    fn check_size(&self, bytes: usize) -> Result<(), Refused> {
        let limit = self.files.max_upload_bytes;
        if bytes > limit {
            let message = format!(
                "The file is over the limit of {limit} bytes (MCP_MAX_UPLOAD_BYTES). Choose a smaller one."
            );
            return Err(Refused(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        Ok(())
    }

    fn header(&self, name: HeaderName) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    /// The owner is not recorded as the caller, since anyone may have been given the link.
    fn note_origin(&self, tool: &str, owner: Option<&StoredOwner>, request_ref: Option<&str>) {
        let Some(shared) = self.files.shared() else {
            return;
        };
        let fields = [
            ("owner", owner.map(|owner| &*owner.id)),
            (
                "ownerTenant",
                owner.and_then(|owner| owner.tenant.as_deref()),
            ),
            ("madeBy", request_ref),
        ];
        self.pending_record.note(|record| {
            record.name = Some(tool.to_owned());
            record.is_name_known = true;
            for (key, value) in fields {
                if let Some(value) = value {
                    record.set_field(key.to_owned(), shared.masker().mask(value).into_owned());
                }
            }
        });
    }
}

fn gone() -> Refused {
    Refused::new(StatusCode::NOT_FOUND, GONE)
}

fn whole(media_type: &str, text: String) -> FileResponse {
    let size = text.len();
    let body = stream::iter([Bytes::from(text)]).boxed();
    guarded(Response::new(body), media_type, size)
}

fn guarded(mut response: FileResponse, media_type: &str, size: usize) -> FileResponse {
    for (name, value) in [
        (CONTENT_TYPE, media_type),
        (CONTENT_LENGTH, &size.to_string()),
        (CONTENT_SECURITY_POLICY, INERT),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // A proxy that compressed the response would drop its length, and hide a short one.
        (CACHE_CONTROL, "no-store, no-transform"),
        (REFERRER_POLICY, "no-referrer"),
        (
            HeaderName::from_static("cross-origin-resource-policy"),
            "same-origin",
        ),
        (HeaderName::from_static("x-robots-tag"), "noindex"),
    ] {
        set(&mut response, name, value);
    }
    response
}

fn set(response: &mut FileResponse, name: HeaderName, value: &str) {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().insert(name, value);
    }
}
