//! Checks that a JWT is the issuer's.

use std::sync::Arc;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Header, Validation};

use super::claims::{ClaimRules, Claims, check_issuer, invalid};
use super::discovery::Discovery;
use super::jwks::KeySet;
use super::refreshed::Refreshed;
use super::{AuthError, VerifiedToken, WebUrl};

/// The header of a token that public keys can verify. With a shared-secret algorithm, anyone could
/// sign with the issuer's public key.
pub(in crate::auth) fn header(token: &str) -> Option<Header> {
    let header = jsonwebtoken::decode_header(token).ok();
    header.filter(|header| header.alg.family() != AlgorithmFamily::Hmac)
}

pub(super) struct JwtVerifier {
    keys: Arc<Refreshed<KeySet>>,
}

impl JwtVerifier {
    pub(super) fn new(issuer: &WebUrl, discovery: Arc<Refreshed<Discovery>>) -> Self {
        Self {
            keys: KeySet::of(issuer, discovery),
        }
    }

    pub(super) async fn verify(
        &self,
        token: &str,
        header: &Header,
        rules: &ClaimRules,
    ) -> Result<VerifiedToken, AuthError> {
        // An unknown key may mean that the issuer has rotated its keys.
        let has_key = |keys: &KeySet| keys.keys_for(header).next().is_some();
        let keys = self.keys.get_suiting(has_key).await?;
        let verify = async {
            rules.describe_jwt(header.typ.as_deref(), signed_claims(token, header, &keys)?)
        };
        // The gate checks the expiry on each request, so a remembered token ends on time.
        keys.verified
            .of(token, verify)
            .await
            .map(Arc::unwrap_or_clone)
    }
}

fn signed_claims(token: &str, header: &Header, keys: &KeySet) -> Result<Claims, AuthError> {
    // The other claims are checked as those of an opaque token are.
    let mut validation = Validation::new(header.alg);
    validation.set_required_spec_claims(&["exp", "iss"]);
    validation.validate_aud = false;
    validation.validate_exp = false;

    let mut why = "is not signed with a key of the issuer: none has its key id and algorithm";
    for key in keys.keys_for(header) {
        let error = match jsonwebtoken::decode::<Claims>(token, key, &validation) {
            Ok(jwt) => return check_issuer(&jwt.claims, &keys.issuer).map(|()| jwt.claims),
            Err(error) => error,
        };
        why = match error.kind() {
            ErrorKind::MissingRequiredClaim(claim) => {
                return Err(invalid(&format!("has no valid `{claim}` claim")));
            }
            ErrorKind::InvalidSignature => "is not signed with a key of the issuer",
            _ => "is a malformed JWT, or needs an extension that this server lacks",
        };
    }
    Err(invalid(why))
}
