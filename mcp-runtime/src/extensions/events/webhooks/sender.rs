//! One signed post, by Standard Webhooks.

use std::{
    ops::RangeInclusive,
    time::{Duration, SystemTime},
};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT, URL_SAFE_NO_PAD},
};
use hmac::{Hmac, KeyInit, Mac};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{
    network::{Fault, Network},
    record::Subscription,
};
use crate::{clock, extensions::events::batch::Occurrence, upstream::retry::asked_wait};

const SECRET_BYTES: RangeInclusive<usize> = 24..=64;

pub(super) struct Message {
    /// Stays the same when the message is sent again, also by another replica.
    id: String,
    body: String,
}

/// A post that was not answered with success.
pub(super) struct Rejected {
    pub fault: Fault,
    pub status: Option<StatusCode>,
    pub retry_after: Option<Duration>,
}

impl Rejected {
    /// Whether the protocol forbids another try.
    pub fn is_final(&self) -> bool {
        matches!(
            self.status,
            Some(StatusCode::GONE | StatusCode::PAYLOAD_TOO_LARGE)
        )
    }
}

impl Message {
    /// The payload counts too, in case a holder goes on from before a gap that was never saved.
    pub fn event(series: &str, occurrence: &Occurrence, cursor: &str) -> Self {
        let unique = [series, &occurrence.bookmark.position, occurrence.data()];
        Self {
            id: format!("msg_{}", digest(&unique)),
            body: occurrence.with_cursor(cursor),
        }
    }

    /// `unique` tells the message from all others of its type.
    pub fn control(body: &Value, unique: &[&str]) -> Self {
        let kind = body["type"].as_str().unwrap_or_default();
        Self {
            id: format!("msg_{kind}_{}", digest(unique)),
            body: body.to_string(),
        }
    }

    /// Gives the body of the answer.
    pub async fn send(
        &self,
        network: &dyn Network,
        to: &Subscription,
    ) -> Result<Vec<u8>, Rejected> {
        let unanswered = |fault| Rejected {
            fault,
            status: None,
            retry_after: None,
        };
        let url = to
            .url
            .parse()
            .map_err(|_| unanswered(Fault::ConnectionRefused))?;
        let headers = self.headers(to);
        let response = network.post(url, headers, self.body.clone().into_bytes());
        let response = response.await.map_err(unanswered)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        Err(Rejected {
            fault: match status.is_server_error() {
                true => Fault::Http5xx,
                false => Fault::Http4xx,
            },
            status: Some(status),
            retry_after: asked_wait(response.headers(), SystemTime::now()),
        })
    }

    fn headers(&self, to: &Subscription) -> HeaderMap {
        let now = SystemTime::now();
        let time = clock::since_1970().as_secs().to_string();
        let previous = to.previous_secret.iter().filter(|(_, until)| now < *until);
        let secrets = [&to.secret]
            .into_iter()
            .chain(previous.map(|(secret, _)| secret));
        let signatures: Vec<_> = secrets
            .filter_map(|secret| self.signature(secret, &time))
            .collect();
        let signatures = signatures.join(" ");
        let headers = [
            ("content-type", "application/json"),
            ("webhook-id", &self.id),
            ("webhook-timestamp", &time),
            ("webhook-signature", &signatures),
            ("x-mcp-subscription-id", &to.id),
        ];
        let header = |(name, value)| {
            Some((
                HeaderName::from_static(name),
                HeaderValue::from_str(value).ok()?,
            ))
        };
        headers.into_iter().filter_map(header).collect()
    }

    fn signature(&self, secret: &str, time: &str) -> Option<String> {
        let mut mac = Hmac::<Sha256>::new_from_slice(&key_of(secret)?).ok()?;
        mac.update(format!("{}.{time}.", self.id).as_bytes());
        mac.update(self.body.as_bytes());
        Some(format!(
            "v1,{}",
            STANDARD.encode(mac.finalize().into_bytes())
        ))
    }
}

/// Asks the address whether it wants these events, so that nobody can aim them at a stranger.
pub(super) async fn verify(
    network: &dyn Network,
    to: &Subscription,
    challenge: &str,
) -> Result<(), Fault> {
    let body = json!({"type": "verification", "challenge": challenge});
    let answer = Message::control(&body, &[challenge])
        .send(network, to)
        .await;
    let answer = answer.map_err(|rejected| match rejected.status {
        Some(_) => Fault::ChallengeFailed,
        None => rejected.fault,
    })?;
    let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
    let echoed = answer["challenge"].as_str().unwrap_or_default();
    let is_echoed = bool::from(echoed.as_bytes().ct_eq(challenge.as_bytes()));
    is_echoed.then_some(()).ok_or(Fault::ChallengeFailed)
}

/// `None` unless the secret has the form that the protocol asks for.
pub(super) fn key_of(secret: &str) -> Option<Vec<u8>> {
    let key = STANDARD_PAD_INDIFFERENT
        .decode(secret.strip_prefix("whsec_")?)
        .ok()?;
    SECRET_BYTES.contains(&key.len()).then_some(key)
}

/// 144 bits that stand for these texts, in signs that an id may have.
pub(super) fn digest(texts: &[&str]) -> String {
    URL_SAFE_NO_PAD.encode(&Sha256::digest(json!(texts).to_string())[..18])
}
