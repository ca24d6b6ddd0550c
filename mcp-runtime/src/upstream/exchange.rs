//! Sends a request: the attempts, their limits, and what their failures mean.

use std::{
    fmt::Write,
    sync::Arc,
    time::{Duration, SystemTime},
};

use reqwest::{
    StatusCode,
    header::{ACCEPT_ENCODING, HeaderValue, RANGE},
};
use tokio::time::Instant;

use super::{
    body::Body,
    credential::header_name,
    download::{Download, Unread},
    redirect::Redirect,
    response::{Response, UpstreamError},
    retry::{self, Waits},
    service::{Service, root_cause},
    target::{Effect, Target},
    template::Pair,
    token_cache::Token,
};
use crate::handler::context::{
    CallContext,
    current::{self, RunningCall},
};

/// A longer error page is dropped whole, because cutting it could leave half of a secret.
const MAX_ERROR_BODY_BYTES: usize = 1024 * 1024;

/// One request, with all its attempts and redirects.
pub(super) struct Exchange<'a> {
    pub(super) service: &'a Service,
    /// Its URL moves with each redirect.
    pub(super) target: Target,
    pub(super) headers: &'a [Pair],
    pub(super) body: &'a Body,
    pub(super) call: Option<&'a CallContext>,
    /// Whether the handler must not run again once this has been carried out.
    pub(super) is_write: bool,
    /// The credential's, once it has been asked for.
    pub(super) secret: Option<Token>,
}

impl Exchange<'_> {
    /// The one way out, so that no request can skip the origin check or outlive its call.
    pub(super) async fn run(mut self) -> Result<Response, UpstreamError> {
        let Some(call) = self.call else {
            return self.attempts().await;
        };
        if call.is_cancelled() {
            return Err(self.not_sent("the call was cancelled"));
        }
        tokio::select! {
            outcome = self.attempts() => return outcome,
            () = call.cancelled() => {}
        }
        let what = "was stopped: the call was cancelled";
        Err(self.target.error(what, Effect::Unknown))
    }

    async fn attempts(&mut self) -> Result<Response, UpstreamError> {
        let mut waits = Waits::new(self.service.retry);
        let (mut attempts, mut redirects) = (1, 0);
        let mut renewals = 0..1;
        self.renew_secret().await?;
        loop {
            let started = Instant::now();
            let reply = self.reply().await?;
            // A request that got a 401 was not carried out, so even a write may be sent again.
            let may_renew = reply.status() == StatusCode::UNAUTHORIZED && renewals.next().is_some();
            if may_renew && self.renew_secret().await? {
                continue;
            }
            if let Some((credential, call)) = self.service.credential.as_ref().zip(self.call) {
                credential.learn(reply.status(), call);
            }
            let response = self.read(reply, started).await?;
            if response.status.is_success() {
                return Ok(response);
            }
            let advice = match Redirect::of(&response, redirects) {
                Some(Redirect::Follow(url)) => {
                    (self.target.url, redirects) = (url, redirects + 1);
                    continue;
                }
                Some(Redirect::Stop(why)) => Some(why),
                None => self.remedy(response.status),
            };
            let asked = retry::asked_wait(&response.headers, SystemTime::now());
            let may_repeat = self.target.idempotent && (self.service.is_worth_retrying)(&response);
            match waits.after(response.status, asked).filter(|_| may_repeat) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Err(refused(response, attempts, advice, asked)),
            }
            attempts += 1;
        }
    }

    /// Gets the credential's secret, in place of any that was sent. Says whether it is another one.
    async fn renew_secret(&mut self) -> Result<bool, UpstreamError> {
        let Some(credential) = &self.service.credential else {
            return Ok(false);
        };
        let rejected = self.secret.take();
        let secret = credential.secret(self.call, &self.target, rejected.as_ref());
        self.secret = secret.await.map_err(|failure| {
            let why = &failure.message;
            let error = match rejected {
                Some(_) => {
                    let what = format_args!("failed with 401 Unauthorized, and then {why}");
                    self.target.error(what, Effect::None)
                }
                None => self.not_sent(why),
            };
            error.caused_by(failure.source)
        })?;
        let both = self.secret.as_ref().zip(rejected);
        Ok(both.is_some_and(|(new, old)| new.expose() != old.expose()))
    }

    /// A server may close an idle connection just as a request goes out on it. Another connection
    /// will work, so there is no wait.
    async fn reply(&self) -> Result<reqwest::Response, UpstreamError> {
        let client = self.service.client().map_err(|why| self.not_sent(&why))?;
        let mut resends = 0..self.service.retry.times;
        loop {
            let request = self.request(client).map_err(|why| self.not_sent(&why))?;
            let error = match self.execute(client, request).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let was_closed = error.is_request() && !error.is_connect() && !error.is_timeout();
            if !(was_closed && self.target.idempotent && resends.next().is_some()) {
                return Err(self.broken(&error, Effect::Unknown));
            }
        }
    }

    /// Sends one request, and keeps the call's count of its writes.
    async fn execute(
        &self,
        client: &reqwest::Client,
        request: reqwest::Request,
    ) -> reqwest::Result<reqwest::Response> {
        let Some(call) = self.sender().filter(|_| self.is_write) else {
            return client.execute(request).await;
        };
        call.writes().add();
        let outcome = client.execute(request).await;
        let changed_nothing = match &outcome {
            Ok(reply) => matches!(Effect::after(reply.status()), Effect::None),
            Err(error) => error.is_connect(),
        };
        if changed_nothing {
            call.writes().take_back();
        }
        outcome
    }

    /// The call whose handler has sent this, if only with `send_outside_call`.
    fn sender(&self) -> Option<Arc<dyn RunningCall>> {
        self.call.map(CallContext::running).or_else(current::call)
    }

    fn request(&self, client: &reqwest::Client) -> Result<reqwest::Request, String> {
        let Self {
            service, target, ..
        } = self;
        if target.url.origin() != service.base.origin() {
            let origin = service.base.origin().ascii_serialization();
            return Err(format!("this client talks only to {origin}"));
        }
        let mut request = reqwest::Request::new(target.method.clone(), target.url.clone());
        *request.timeout_mut() = Some(service.timeout);
        let headers = request.headers_mut();
        #[cfg(feature = "otel")]
        for (name, value) in crate::observe::telemetry::trace_headers() {
            // A client's `tracestate` that no header can carry is dropped.
            if let Ok(value) = HeaderValue::try_from(value) {
                headers.insert(header_name(&name)?, value);
            }
        }
        for (name, value) in service.headers.iter().chain(self.headers) {
            let value = HeaderValue::try_from(value).map_err(|_| {
                format!("the header {name} must not hold a line break or control character")
            })?;
            headers.insert(header_name(name)?, value);
        }
        if headers.contains_key(RANGE) {
            // A range would count compressed bytes, and a piece of those cannot be decoded.
            let identity = HeaderValue::from_static("identity");
            headers.entry(ACCEPT_ENCODING).or_insert(identity);
        }
        if let Some((credential, secret)) = service.credential.as_ref().zip(self.secret.as_ref()) {
            credential.attach(secret.expose(), &mut request)?;
        }
        self.body.put_on(request, client)
    }

    async fn read(
        &self,
        mut reply: reqwest::Response,
        started: Instant,
    ) -> Result<Response, UpstreamError> {
        let status = reply.status();
        let limit = self.service.max_body_bytes;
        let download = Download {
            call: self.sender(),
            started,
            timeout: self.service.timeout,
        };
        let body = if status.is_success() {
            let body = download.body(&mut reply, limit).await;
            body.map_err(|unread| self.unread(unread))?
        } else {
            // The status is the news; its explanation is optional.
            let body = download.body(&mut reply, limit.min(MAX_ERROR_BODY_BYTES));
            body.await.unwrap_or_default()
        };
        Ok(Response {
            target: self.target.clone(),
            status,
            headers: std::mem::take(reply.headers_mut()),
            body,
        })
    }

    fn unread(&self, unread: Unread) -> UpstreamError {
        let what = match unread {
            Unread::Broken(error) => return self.broken(&error, Effect::Done),
            Unread::TooLong => {
                let limit = self.service.max_body_bytes;
                format!("answered with more than {limit} bytes; ask for less")
            }
            Unread::NoRoom(shortage) => {
                let why = shortage.explain("replies");
                let advice = match self.target.idempotent {
                    true => " Ask for less, or try again when other calls have ended.",
                    false => "",
                };
                format!("answered, but that was not read, because {why}.{advice}")
            }
        };
        self.target.error(what, Effect::Done)
    }

    fn remedy(&self, status: StatusCode) -> Option<String> {
        let credential = self.service.credential.as_ref()?;
        (status == StatusCode::UNAUTHORIZED).then(|| credential.remedy(self.call))
    }

    fn not_sent(&self, why: &str) -> UpstreamError {
        let what = format_args!("was not sent: {why}");
        self.target.error(what, Effect::None)
    }

    /// reqwest's own message is not used, because it holds the URL with its query.
    fn broken(&self, error: &reqwest::Error, effect: Effect) -> UpstreamError {
        let (target, cause) = (&self.target, root_cause(error));
        if error.is_connect() {
            target.error(format_args!("could not connect: {cause}"), Effect::None)
        } else if error.is_timeout() {
            let timeout = self.service.timeout;
            target.error(format_args!("timed out after {timeout:?}"), effect)
        } else {
            target.error(format_args!("broke off: {cause}"), effect)
        }
    }
}

fn refused(
    response: Response,
    attempts: usize,
    advice: Option<String>,
    asked: Option<Duration>,
) -> UpstreamError {
    let Response { target, status, .. } = &response;
    let effect = Effect::after(*status);
    let mut what = match effect {
        Effect::Done => format!("answered {status}"),
        _ => format!("failed with {status}"),
    };
    if attempts > 1 {
        let _ = write!(what, " after {attempts} attempts");
    }
    let excerpt = target.excerpt(&response.text());
    if !excerpt.is_empty() {
        let _ = write!(what, ": {excerpt}");
    }
    if let Some(advice) = advice {
        let _ = write!(what, "\n{advice}");
    }
    if let Some(wait) = asked {
        let _ = write!(what, "\nTry again in {} s.", wait.as_secs_f64().ceil());
    }
    target.error(what, effect).with_response(response)
}
