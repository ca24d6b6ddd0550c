//! Puts the secret on a request, and learns its health from the reply.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::{
    StatusCode,
    header::{AUTHORIZATION, COOKIE, HeaderName, HeaderValue},
};

use super::{
    target::Target,
    template::set_query,
    token_cache::{NoToken, Token},
    token_source::{TOKEN_KEY, TokenSource},
};
use crate::{
    config::Secret,
    handler::context::{CallContext, CredentialStatus, current},
};

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Placement {
    Bearer,
    Basic(String),
    /// Basic authentication, with a secret that is `user:password` or a user's name alone.
    Login,
    Cookie(String),
    Header(String),
    Query(String),
}

#[derive(Clone)]
pub(super) struct Credential {
    pub(super) placement: Placement,
    supply: Supply,
    /// Further secrets of the configuration, for an API that needs several in one request.
    pub(super) companions: Vec<Credential>,
}

#[derive(Clone)]
enum Supply {
    Fixed {
        key: String,
        secret: Option<Token>,
        /// A handler set it, so it may be a caller's text, which must not touch other calls.
        is_from_handler: bool,
    },
    Fetched(Arc<TokenSource>),
}

impl Credential {
    pub(super) fn fixed(placement: Placement, key: &str, secret: Option<&Secret>) -> Self {
        let supply = Supply::Fixed {
            key: key.to_owned(),
            secret: secret.cloned().map(Arc::new),
            is_from_handler: current::call().is_some(),
        };
        Self {
            placement,
            supply,
            companions: Vec::new(),
        }
    }

    /// For a secret of the server's configuration, which all calls mask already.
    pub(super) fn configured(placement: Placement, key: &str, secret: Option<&Secret>) -> Self {
        let mut credential = Self::fixed(placement, key, secret);
        if let Supply::Fixed {
            is_from_handler, ..
        } = &mut credential.supply
        {
            *is_from_handler = false;
        }
        credential
    }

    pub(super) fn fetched(placement: Placement, source: TokenSource) -> Self {
        let supply = Supply::Fetched(Arc::new(source));
        Self {
            placement,
            supply,
            companions: Vec::new(),
        }
    }

    pub(super) fn with_companions(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.companions)
    }

    /// The key and the secret, if the secret is fixed and set.
    fn fixed_secret(&self) -> Option<(&str, &Token)> {
        match &self.supply {
            Supply::Fixed { key, secret, .. } => Some((key, secret.as_ref()?)),
            Supply::Fetched(_) => None,
        }
    }

    /// Whether its secret is masked only for the calls that use it.
    pub(super) fn is_masked_per_call(&self) -> bool {
        match self.supply {
            Supply::Fixed {
                is_from_handler, ..
            } => is_from_handler,
            Supply::Fetched(_) => true,
        }
    }

    /// The secret to send, in place of `rejected` if there is one. The target's masker learns it.
    pub(super) async fn secret(
        &self,
        call: Option<&CallContext>,
        target: &Target,
        rejected: Option<&Token>,
    ) -> Result<Option<Token>, NoToken> {
        let (key, secret) = match &self.supply {
            Supply::Fixed { key, secret, .. } => (key, secret),
            Supply::Fetched(source) => return source.token(call, target, rejected).await.map(Some),
        };
        if let Some(call) = call {
            call.touch_credential(key);
        }
        // It may have come from elsewhere than the configuration, such as a login.
        match secret.as_deref().map(Secret::expose) {
            Some(secret) if self.is_masked_per_call() => target.masker.register_own(key, secret),
            Some(secret) => target.masker.register_later(key, secret),
            None => {}
        }
        Ok(secret.clone())
    }

    pub(super) fn attach(
        &self,
        secret: &str,
        request: &mut reqwest::Request,
    ) -> Result<(), String> {
        for companion in &self.companions {
            if let Some((_, secret)) = companion.fixed_secret() {
                companion.attach(secret.expose(), request)?;
            }
        }
        let (name, value) = match &self.placement {
            Placement::Query(name) => {
                set_query(request.url_mut(), &[(name.clone(), secret.to_owned())]);
                return Ok(());
            }
            Placement::Bearer => (AUTHORIZATION, format!("Bearer {}", secret.trim())),
            Placement::Basic(user) => {
                let login = BASE64_STANDARD.encode(format!("{user}:{secret}"));
                (AUTHORIZATION, format!("Basic {login}"))
            }
            Placement::Login => {
                let colon = if secret.contains(':') { "" } else { ":" };
                let login = BASE64_STANDARD.encode(format!("{}{colon}", secret.trim()));
                (AUTHORIZATION, format!("Basic {login}"))
            }
            Placement::Cookie(name) => {
                let others = request
                    .headers()
                    .get(COOKIE)
                    .and_then(|it| it.to_str().ok());
                let others = others.map(|it| format!("; {it}")).unwrap_or_default();
                (COOKIE, format!("{name}={}{others}", secret.trim()))
            }
            Placement::Header(name) => (header_name(name)?, secret.trim().to_owned()),
        };
        let mut value = HeaderValue::try_from(value).map_err(|_| {
            let key = match &self.supply {
                Supply::Fixed { key, .. } => key,
                Supply::Fetched(_) => TOKEN_KEY,
            };
            format!("{key} holds a line break or control character, which no header can carry")
        })?;
        value.set_sensitive(true);
        request.headers_mut().insert(name, value);
        Ok(())
    }

    /// Other statuses prove nothing: a 403 may be a rate limit, and a 503 never saw the secret.
    pub(super) fn learn(&self, status: StatusCode, call: &CallContext) {
        for companion in &self.companions {
            companion.learn(status, call);
        }
        let key = match &self.supply {
            Supply::Fixed { key, secret, .. } => secret.is_some().then_some(key.as_str()),
            Supply::Fetched(source) => source.judged_key(),
        };
        let Some(key) = key else {
            return;
        };
        if status == StatusCode::UNAUTHORIZED {
            call.report_credential(key, CredentialStatus::Rejected);
        } else if status.is_success() {
            call.report_credential(key, CredentialStatus::Ok);
        }
    }

    /// What to do about a 401.
    pub(super) fn remedy(&self, call: Option<&CallContext>) -> String {
        match &self.supply {
            Supply::Fixed { key, secret, .. } => match secret {
                Some(_) => {
                    let secrets = self.with_companions().filter_map(Self::fixed_secret);
                    let keys: Vec<_> = secrets.map(|(key, _)| key).collect();
                    format!(
                        "The credential was rejected: replace {}.",
                        keys.join(" or ")
                    )
                }
                None => format!("It needs a credential: set {key}."),
            },
            Supply::Fetched(source) => source.remedy(call),
        }
    }
}

pub(super) fn header_name(name: &str) -> Result<HeaderName, String> {
    HeaderName::try_from(name).map_err(|_| format!("{name:?} is not a valid header name"))
}
