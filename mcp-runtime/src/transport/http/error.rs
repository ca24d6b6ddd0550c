//! A request that does not get through.

use std::borrow::Cow;
use std::{error::Error, fmt, time::Duration};

use axum::http::header::{ALLOW, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use rmcp::model::{ErrorCode, ErrorData, RequestId};

use super::response::{self, Response};
use crate::auth::Rejection;
use crate::clock::seconds_to_wait;
use crate::service::message::{self, Malformed};
use crate::share::Shortage;
use crate::wire::Outcome;

/// Why a request was refused, or what failed while it was checked.
///
/// Its text holds no token and no part of the request's body.
#[derive(Debug)]
pub struct HttpError(Box<Details>);

#[derive(Debug)]
struct Details {
    status: StatusCode,
    message: Cow<'static, str>,
    form: Form,
    headers: Vec<(HeaderName, HeaderValue)>,
    /// For the operator alone.
    cause: Option<String>,
}

#[derive(Debug)]
enum Form {
    JsonRpc(ErrorCode, Option<RequestId>),
    /// RFC 6750's, with its error code.
    OAuth(&'static str),
}

impl HttpError {
    /// The status that the client was sent.
    pub fn status(&self) -> StatusCode {
        self.0.status
    }

    /// Whether something failed that the operator must hear of.
    pub(super) fn has_cause(&self) -> bool {
        self.0.cause.is_some()
    }

    /// For the request's record.
    pub(super) fn outcome(&self) -> Outcome {
        match self.0.status {
            StatusCode::UNAUTHORIZED => Outcome::Unauthenticated,
            StatusCode::FORBIDDEN => Outcome::Forbidden,
            StatusCode::TOO_MANY_REQUESTS => Outcome::RateLimited,
            StatusCode::SERVICE_UNAVAILABLE => Outcome::Unavailable,
            StatusCode::INTERNAL_SERVER_ERROR => Outcome::Error,
            _ => Outcome::InvalidRequest,
        }
    }

    pub(super) fn new(status: StatusCode, message: impl Into<Cow<'static, str>>) -> Self {
        let code = match status.is_server_error() {
            true => ErrorCode::INTERNAL_ERROR,
            false => ErrorCode::INVALID_REQUEST,
        };
        let form = Form::JsonRpc(code, None);
        Self(Box::new(Details {
            status,
            message: message.into(),
            form,
            headers: Vec::new(),
            cause: None,
        }))
    }

    pub(super) fn malformed(malformed: Malformed) -> Self {
        let mut error = Self::new(StatusCode::BAD_REQUEST, malformed.refusal.message);
        error.0.form = Form::JsonRpc(ErrorCode(malformed.refusal.code), malformed.id);
        error
    }

    pub(super) fn unknown_session() -> Self {
        let message = "Session not found; send `initialize` to start a new one";
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub(super) fn method_not_allowed(allowed: &'static str) -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "Send messages by POST")
            .with_header(ALLOW, HeaderValue::from_static(allowed))
    }

    pub(super) fn unavailable(message: &'static str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
            .with_header(RETRY_AFTER, HeaderValue::from_static("1"))
    }

    /// `what` is what a pool holds, in the plural, and `variable` sets its size.
    pub(super) fn no_room(shortage: Shortage, what: &str, variable: &str) -> Self {
        Self::no_room_for(Duration::from_secs(1), shortage, what, variable)
    }

    /// The same, where the time until there is room is known.
    pub(super) fn no_room_for(
        wait: Duration,
        shortage: Shortage,
        what: &str,
        variable: &str,
    ) -> Self {
        let seconds = seconds_to_wait(wait);
        let time = match seconds {
            1 => "a second".to_owned(),
            _ => format!("{seconds} s"),
        };
        let status = match shortage {
            Shortage::CallersShare | Shortage::TenantsShare => StatusCode::TOO_MANY_REQUESTS,
            Shortage::Full => StatusCode::SERVICE_UNAVAILABLE,
        };
        let reason = shortage.explain(what);
        let message = format!(
            "This request did not run, because {reason}; send it again in {time}, or when one \
             of those has ended ({variable})"
        );
        Self::new(status, message).with_header(RETRY_AFTER, HeaderValue::from(seconds))
    }

    /// `cause` must already be masked.
    pub(super) fn fault(message: &'static str, cause: String) -> Self {
        let mut error = Self::new(StatusCode::INTERNAL_SERVER_ERROR, message);
        error.0.cause = Some(cause);
        error
    }

    pub(super) fn with_header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.0.headers.push((name, value));
        self
    }

    /// For a request that is no MCP message.
    pub(super) fn without_json_rpc(mut self) -> Self {
        if matches!(self.0.form, Form::JsonRpc(..)) {
            self.0.form = Form::OAuth(self.outcome().as_str());
        }
        self
    }

    /// Names the request that this answers.
    pub(super) fn answering(mut self, request: &RequestId) -> Self {
        if let Form::JsonRpc(_, id) = &mut self.0.form {
            *id = Some(request.clone());
        }
        self
    }

    pub(super) fn into_response(self) -> Response {
        let Details {
            status,
            message,
            form,
            headers,
            ..
        } = *self.0;
        let body = match form {
            Form::JsonRpc(code, id) => {
                message::error_reply(id, ErrorData::new(code, message, None))
            }
            Form::OAuth(code) => serde_json::json!({ "error": code, "error_description": message })
                .to_string()
                .into(),
        };
        let mut response = response::json(status, body.into());
        response.headers_mut().extend(headers);
        response
    }
}

impl From<Rejection> for HttpError {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Challenge {
                status,
                code,
                message,
                challenge,
            } => {
                let mut error = Self::new(status, message).with_header(WWW_AUTHENTICATE, challenge);
                error.0.form = Form::OAuth(code);
                error
            }
            Rejection::Fault(cause) => Self::fault("The caller could not be verified", cause),
            Rejection::Unavailable(cause) => {
                let message = "The caller cannot be verified now; keep the token, and try again";
                let mut error = Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
                    .with_header(RETRY_AFTER, HeaderValue::from_static("5"));
                error.0.cause = Some(cause);
                error
            }
        }
    }
}

impl fmt::Display for HttpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        match &self.0.cause {
            Some(cause) => write!(f, ": {cause}"),
            None => Ok(()),
        }
    }
}

impl Error for HttpError {}
