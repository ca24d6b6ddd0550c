//! Checks a caller again, while a subscription of theirs runs.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use futures_util::future::BoxFuture;
use sha2::{Digest, Sha256};

use super::{AuthError, AuthErrorKind, Authenticator, Scheme, key::StaticKey};
use crate::config::Secret;
use crate::extensions::interface::{Unverified, Verifier};
use crate::handler::context::Caller;

impl Verifier for Authenticator {
    fn proof(&self, caller: &Caller) -> Option<Secret> {
        match &self.scheme {
            Scheme::Disabled | Scheme::Middleware(_) => None,
            Scheme::Key(key) => Some(digest_of(key).into()),
            _ => caller.token().cloned(),
        }
    }

    fn verify_again<'a>(
        &'a self,
        proof: &'a Secret,
    ) -> BoxFuture<'a, Result<Arc<Caller>, Unverified>> {
        Box::pin(async move {
            let token = proof.expose();
            let caller = match &self.scheme {
                Scheme::Key(key) if digest_of(key) == token => Ok(Arc::clone(&key.caller)),
                Scheme::Key(_) | Scheme::Disabled | Scheme::Middleware(_) => {
                    Err(AuthError::no_token())
                }
                #[cfg(feature = "oauth")]
                Scheme::Provider(provider) => self.verify(token, provider.verify(token)).await,
                #[cfg(feature = "sign-in")]
                Scheme::SignIn(sign_in) => {
                    let verdict = super::sign_in::verify(sign_in, token);
                    self.verify(token, verdict).await
                }
                Scheme::Verifier(verifier) => {
                    let verdict = async { verifier(proof.clone()).await };
                    self.verify(token, verdict).await
                }
            };
            let caller = caller.map_err(|error| match error.failure {
                AuthErrorKind::Unauthenticated | AuthErrorKind::Forbidden => Unverified::Refused,
                AuthErrorKind::Fault | AuthErrorKind::Unavailable => Unverified::Unavailable,
            })?;
            self.authorize(&caller, &[])
                .map_err(|_| Unverified::Refused)?;
            Ok(caller)
        })
    }
}

/// It shows whether the key is still the same, and lets nobody in.
fn digest_of(key: &StaticKey) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(key.key.expose()))
}
