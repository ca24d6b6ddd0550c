use std::{borrow::Cow, fmt, sync::Arc};

use bytes::Bytes;
use reqwest::Method;
use serde::Serialize;
use url::Url;

use super::{
    body::{Body, Part},
    credential::{Credential, Placement},
    exchange::Exchange,
    response::{Response, UpstreamError},
    service::{Service, root_cause},
    target::Target,
    template::{self, Pair},
    token_source,
};
use crate::handler::{context::CallContext, result::Finite};

/// A request that is being put together. A mistake in it is reported when it is sent.
///
/// A `POST`, `PUT` or `PATCH` without a body has `Content-Length: 0`.
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    service: Arc<Service>,
    method: Method,
    template: Cow<'static, str>,
    path: Vec<Pair>,
    query: Vec<Pair>,
    escaped_query: Vec<String>,
    headers: Vec<Pair>,
    body: Body,
    idempotent: bool,
    is_write: bool,
    mistake: Option<String>,
}

impl Request {
    pub(super) fn new(service: Arc<Service>, method: Method, template: Cow<'static, str>) -> Self {
        Self {
            service,
            idempotent: method.is_idempotent(),
            is_write: !method.is_safe(),
            method,
            template,
            path: Vec::new(),
            query: Vec::new(),
            escaped_query: Vec::new(),
            headers: Vec::new(),
            body: Body::Whole(Bytes::new()),
            mistake: None,
        }
    }

    /// Fills `{name}` in the path. The value is escaped, slashes included, and may not be empty,
    /// `.` or `..`.
    pub fn path(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.path.push((name.into(), value.to_string()));
        self
    }

    /// Adds a query parameter, escaped. A name may be repeated.
    pub fn query(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.query.push((name.into(), value.to_string()));
        self
    }

    /// Adds a query parameter if there is a value for it.
    pub fn optional_query(self, name: &str, value: Option<impl fmt::Display>) -> Self {
        match value {
            Some(value) => self.query(name, value),
            None => self,
        }
    }

    /// Sets a header, in place of the client's own of that name.
    pub fn header(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    /// Sends a value as JSON.
    pub fn json(self, body: &impl Serialize) -> Self {
        match serde_json::to_vec(&Finite(body)) {
            Ok(json) => self.body("application/json", json),
            Err(error) => self.mistaken(format!("its body cannot be written as JSON: {error}")),
        }
    }

    /// Sends a flat struct, a map or a list of pairs as `application/x-www-form-urlencoded`.
    pub fn form(self, fields: &impl Serialize) -> Self {
        let encoded = self.service.client().and_then(|client| {
            let form = client.post(self.service.base.clone()).form(fields).build();
            let form = form.map_err(|error| {
                format!(
                    "its body cannot be written as a form: {}",
                    root_cause(&error)
                )
            })?;
            Ok(form
                .body()
                .and_then(|it| it.as_bytes())
                .unwrap_or_default()
                .to_vec())
        });
        match encoded {
            Ok(form) => self.body("application/x-www-form-urlencoded", form),
            Err(mistake) => self.mistaken(mistake),
        }
    }

    /// Adds a text field to a `multipart/form-data` body.
    ///
    /// ```
    /// use mcp_runtime::upstream::{Request, Upstream};
    ///
    /// fn upload(api: &Upstream, title: &str, png: Vec<u8>) -> Request {
    ///     let request = api.post("/images").part("title", title);
    ///     request.file_part("image", "chart.png", "image/png", png)
    /// }
    /// ```
    pub fn part(self, name: &str, value: impl fmt::Display) -> Self {
        self.with_part(Part {
            name: name.into(),
            content: value.to_string().into(),
            file_name: None,
            media_type: None,
        })
    }

    /// Adds a file to a `multipart/form-data` body.
    pub fn file_part(
        self,
        name: &str,
        file_name: &str,
        content_type: &str,
        content: impl Into<Vec<u8>>,
    ) -> Self {
        self.with_part(Part {
            name: name.into(),
            content: content.into().into(),
            file_name: Some(file_name.into()),
            media_type: Some(content_type.into()),
        })
    }

    /// Sends bytes of any other type.
    pub fn body(mut self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        self.body = Body::Whole(body.into().into());
        self.header("content-type", content_type)
    }

    /// Says whether repeating the request is harmless, so that it may be retried. By default a
    /// `GET`, `HEAD`, `PUT` or `DELETE` is; a `POST` that only searches can say so here.
    ///
    /// A handler may also ask the user a question after a request that says so. After any other
    /// write, a question ends the call, because the handler would run again.
    pub fn idempotent(mut self, idempotent: bool) -> Self {
        self.idempotent = idempotent;
        self.is_write = !idempotent;
        self
    }

    /// Sends the request on behalf of a call, and stops if that call is cancelled.
    ///
    /// # Errors
    ///
    /// If there is no complete reply in time, or its status is not a 2xx one.
    pub async fn send(self, call: &CallContext) -> Result<Response, UpstreamError> {
        self.send_to(self.url()?, Some(call)).await
    }

    /// Sends the request for the server itself, as in a state's constructor or a background task.
    ///
    /// Credential health does not hear of it, and its error masks only this client's own secret.
    ///
    /// Of the tokens that a client fetches, only that of
    /// [`client_credentials`](crate::upstream::Upstream::client_credentials) works here.
    ///
    /// # Errors
    ///
    /// As for [`send`](Self::send).
    pub async fn send_outside_call(self) -> Result<Response, UpstreamError> {
        self.send_to(self.url()?, None).await
    }

    /// Adds `name=value` pairs that are escaped already. [`query`](Self::query) wins over them.
    pub(crate) fn escaped_query(mut self, pairs: Vec<String>) -> Self {
        self.escaped_query.extend(pairs);
        self
    }

    /// Adds a field that has a media type, but is no file.
    pub(crate) fn typed_part(self, name: &str, media_type: &str, content: String) -> Self {
        self.with_part(Part {
            name: name.into(),
            content: content.into(),
            file_name: None,
            media_type: Some(media_type.into()),
        })
    }

    pub(super) fn mistaken(mut self, mistake: String) -> Self {
        self.mistake = Some(mistake);
        self
    }

    fn with_part(mut self, part: Part) -> Self {
        match &mut self.body {
            Body::Parts(parts) => parts.push(part),
            body => *body = Body::Parts(vec![part]),
        }
        self
    }

    pub(super) fn url(&self) -> Result<Url, UpstreamError> {
        let filled = match &self.mistake {
            Some(mistake) => Err(mistake.clone()),
            None => template::fill(&self.service.base, &self.template, &self.path),
        };
        let mut url = filled.map_err(|why| {
            UpstreamError::new(format!(
                "{} {} was not sent: {why}",
                self.method, self.template
            ))
        })?;
        template::extend_query(&mut url, &self.escaped_query);
        template::set_query(&mut url, &self.query);
        Ok(url)
    }

    /// The names of the query parameters that carry a credential.
    pub(super) fn secret_parameters(&self) -> Vec<String> {
        let credentials = self.service.credential.iter();
        let in_query = |credential: &Credential| match &credential.placement {
            Placement::Query(name) => Some(name.clone()),
            _ => None,
        };
        credentials
            .flat_map(Credential::with_companions)
            .filter_map(in_query)
            .collect()
    }

    pub(super) async fn send_to(
        &self,
        url: Url,
        call: Option<&CallContext>,
    ) -> Result<Response, UpstreamError> {
        let credential = self.service.credential.as_ref();
        let masker = match call {
            Some(call) if credential.is_some_and(Credential::is_masked_per_call) => {
                call.own_masker()
            }
            Some(call) => call.masker(),
            None => &self.service.masker,
        };
        let target = Target {
            method: self.method.clone(),
            url,
            idempotent: self.idempotent,
            masker: masker.clone(),
            hidden_url: self.service.hidden_url.clone(),
        };
        let exchange = Exchange {
            service: &self.service,
            target,
            headers: &self.headers,
            body: &self.body,
            call,
            is_write: self.is_write && !token_source::is_fetching(),
            secret: None,
        };
        exchange.run().await
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Request({} {})", self.method, self.template)
    }
}
