//! How an OAuth client proves who it is at a token endpoint.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::assertion::Signer;
use crate::{config::Secret, percent};

const JWT_LOGIN: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

/// Its serialized form has the secret, so that must be encrypted.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ClientLogin {
    pub id: String,
    /// The configuration key of the secret.
    pub(super) key: String,
    #[serde(serialize_with = "write_secret", deserialize_with = "read_secret")]
    pub(super) secret: Option<Secret>,
    pub(super) method: LoginMethod,
    pub(super) assertion_key_id: Option<String>,
    pub(super) assertion_audience: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum LoginMethod {
    Basic,
    Form,
    Assertion,
}

/// What one request to a token endpoint carries, beside its grant.
#[derive(Default)]
pub(crate) struct Proof {
    /// The value of the header of that name.
    pub authorization: Option<String>,
    pub fields: Vec<(&'static str, String)>,
}

impl ClientLogin {
    /// The error says what the operator must mend.
    pub fn proof(&self, token_url: &str) -> Result<Proof, String> {
        let secret = self.secret()?;
        if self.method != LoginMethod::Assertion {
            if secret.contains("PRIVATE KEY-----") {
                return Err(format!(
                    "{} holds a private key, which must not be sent as a password: the program \
                     needs `.signed_assertion()`, and no `.secret_in_form()` after it.",
                    self.key
                ));
            }
            let is_in_form = self.method == LoginMethod::Form;
            return Ok(Proof::of_secret(&self.id, secret, is_in_form));
        }
        let audience = self.assertion_audience.as_deref().unwrap_or(token_url);
        let key_id = self.assertion_key_id.as_deref();
        let assertion = self.signer()?.assertion(&self.id, audience, key_id);
        let assertion = assertion.ok_or_else(|| format!("{} could not sign.", self.key))?;
        Ok(Proof {
            authorization: None,
            fields: vec![
                ("client_id", self.id.clone()),
                ("client_assertion_type", JWT_LOGIN.to_owned()),
                ("client_assertion", assertion),
            ],
        })
    }

    pub(super) fn secret(&self) -> Result<&str, String> {
        let lacking = || format!("it needs a credential: set {}.", self.key);
        Ok(self.secret.as_ref().ok_or_else(lacking)?.expose().trim())
    }

    pub(super) fn signer(&self) -> Result<Signer, String> {
        Signer::new(self.secret()?).map_err(|why| format!("{} {why}", self.key))
    }
}

impl Proof {
    pub fn of_secret(id: &str, secret: &str, is_in_form: bool) -> Self {
        let mut proof = Self::default();
        if is_in_form {
            proof.fields = vec![("client_id", id.into()), ("client_secret", secret.into())];
        } else {
            // RFC 6749, 2.3.1: both are form-encoded before they are joined.
            let login = [id, secret].map(percent::encode).join(":");
            proof.authorization = Some(format!("Basic {}", BASE64_STANDARD.encode(login)));
        }
        proof
    }
}

fn write_secret<S: Serializer>(secret: &Option<Secret>, serializer: S) -> Result<S::Ok, S::Error> {
    secret.as_ref().map(Secret::expose).serialize(serializer)
}

fn read_secret<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Secret>, D::Error> {
    Ok(Option::<String>::deserialize(deserializer)?.map(Secret::new))
}
