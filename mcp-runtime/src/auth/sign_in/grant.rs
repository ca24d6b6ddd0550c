//! A grant: what one person has allowed one installation of a client. This is its record and its
//! rules, with no clock and no store. Of our own codes and tokens it holds only digests.

use serde::{Deserialize, Serialize};

use super::identity::{Person, ProviderTokens};
use super::protocol::OAuthError;
use super::secret::{self, Digest, Token, TokenKind};

pub(super) const VERSION: u8 = 1;

const HOUR: u64 = 60 * 60;
const DAY: u64 = 24 * HOUR;
const CODE_SECONDS: u64 = 5 * 60;
const ACCESS_SECONDS: u64 = HOUR;
const IDLE_SECONDS: u64 = 30 * DAY;
pub(super) const LONGEST_SECONDS: u64 = 90 * DAY;
/// The life of a grant whose provider cannot be asked about the person again.
pub(super) const UNCHECKED_SECONDS: u64 = DAY;
/// Two refreshes with one token that are this close are a race, and get the same answer.
const RACE_SECONDS: u64 = 60;
const MAX_ACCESS_TOKENS: usize = 16;
const MAX_SUCCESSORS: usize = 16;

/// Times are in seconds since 1970.
#[derive(Serialize, Deserialize)]
pub(super) struct Grant {
    pub version: u8,
    pub client: Digest,
    pub client_name: String,
    pub person: Person,
    pub provider_tokens: ProviderTokens,
    /// What the person both agreed to and had at the time.
    pub scopes: Vec<String>,
    pub created_at: u64,
    pub ends_at: u64,
    /// It is kept after its use, so that a second use is known for what it is.
    pub code: Code,
    /// `None` until the code is used.
    pub rotation: Option<Rotation>,
    pub access_tokens: Vec<AccessToken>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Code {
    pub digest: Digest,
    pub challenge: Digest,
    pub redirect_uri: String,
}

/// Where the chain of refresh tokens stands.
#[derive(Serialize, Deserialize)]
pub(super) struct Rotation {
    family: Digest,
    /// The successors of `previous`. The first one that is used ends the others, so a thief and the
    /// client cannot both go on.
    current: Vec<Digest>,
    /// It works until a successor is used, since an answer may be lost, or a host's processes may share it.
    previous: Digest,
    /// With the previous token this gives the last successor again, which is how a race gets one answer
    /// although no token is stored.
    salt: String,
    at: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct AccessToken {
    digest: Digest,
    pub expires_at: u64,
    pub scopes: Vec<String>,
}

/// What a refresh token is to its grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Forged,
    /// It gets a new successor.
    Due,
    /// It has just been used, and gets the same successor.
    Racing,
    /// The chain has moved on without it, so two parties hold this grant.
    Replayed,
}

pub(super) struct Issued {
    pub access_token: String,
    pub refresh_token: String,
    pub expires_in: u64,
    pub scopes: Vec<String>,
}

impl Grant {
    pub fn expires_at(&self) -> u64 {
        match &self.rotation {
            Some(rotation) => self.ends_at.min(rotation.at + IDLE_SECONDS),
            None => self.created_at + CODE_SECONDS,
        }
    }

    pub fn access_token(&self, token: &Token) -> Option<&AccessToken> {
        let mut tokens = self.access_tokens.iter();
        tokens.find(|known| known.digest.is_of(&token.text))
    }

    pub fn standing(&self, token: &Token, now: u64) -> Standing {
        let rotation = self.rotation.as_ref();
        let is_it = |digest: &Digest| digest.is_of(&token.text);
        match rotation.filter(|rotation| rotation.family.is_of(&token.family)) {
            None => Standing::Forged,
            Some(rotation) if rotation.current.iter().any(is_it) => Standing::Due,
            Some(rotation) if !is_it(&rotation.previous) => Standing::Replayed,
            Some(rotation) if now <= rotation.at + RACE_SECONDS => Standing::Racing,
            Some(_) => Standing::Due,
        }
    }

    /// Issues tokens for the code, or for a refresh token that is due or racing.
    pub fn issue(
        &mut self,
        spent: &Token,
        scopes: Vec<String>,
        now: u64,
    ) -> Result<Issued, OAuthError> {
        let is_racing = self.standing(spent, now) == Standing::Racing;
        let earlier = self.rotation.as_ref();
        let earlier = earlier.filter(|rotation| rotation.previous.is_of(&spent.text));
        let mut current = earlier
            .map(|rotation| rotation.current.clone())
            .unwrap_or_default();
        let (family, salt, at) = match &self.rotation {
            Some(rotation) if is_racing => {
                (spent.family.clone(), rotation.salt.clone(), rotation.at)
            }
            Some(_) => (spent.family.clone(), secret::random()?, now),
            None => (secret::random()?, secret::random()?, now),
        };
        let successor = secret::derived(&salt, &["refresh", &spent.text]);
        let refresh_token = TokenKind::Refresh.write(&spent.grant, &[&family, &successor]);
        let access = secret::derived(&salt, &["access", &spent.text, &scopes.join(" ")]);
        let access_token = TokenKind::Access.write(&spent.grant, &[&access]);
        if !is_racing {
            current.drain(..(current.len() + 1).saturating_sub(MAX_SUCCESSORS));
            current.push(Digest::of(&refresh_token));
        }
        self.rotation = Some(Rotation {
            family: Digest::of(&family),
            current,
            previous: Digest::of(&spent.text),
            salt,
            at,
        });

        let expires_at = self.ends_at.min(now + ACCESS_SECONDS);
        let tokens = &mut self.access_tokens;
        tokens.retain(|known| now < known.expires_at && !known.digest.is_of(&access_token));
        tokens.drain(..(tokens.len() + 1).saturating_sub(MAX_ACCESS_TOKENS));
        tokens.push(AccessToken {
            digest: Digest::of(&access_token),
            expires_at,
            scopes: scopes.clone(),
        });
        Ok(Issued {
            access_token,
            refresh_token,
            expires_in: expires_at.saturating_sub(now),
            scopes,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Version 1, which every later release must read.
    const RECORD: &str = include_str!("grant-v1.json");

    fn token(kind: TokenKind, parts: &str) -> Token {
        let parts: Vec<_> = parts
            .chars()
            .map(|sign| sign.to_string().repeat(43))
            .collect();
        let parts: Vec<_> = parts.iter().map(String::as_str).collect();
        kind.read(&kind.write(parts[0], &parts[1..])).unwrap()
    }

    #[test]
    fn a_record_of_version_1_knows_its_tokens_and_its_times() {
        let mut grant: Grant = serde_json::from_str(RECORD).unwrap();
        let access = grant.access_token(&token(TokenKind::Access, "ga")).unwrap();
        assert_eq!(access.expires_at, 4600);
        for (parts, now, expected) in [
            ("gfc", 1000, Standing::Due),
            ("gfp", 1060, Standing::Racing),
            ("gfp", 1061, Standing::Due),
            ("gfo", 1000, Standing::Replayed),
            ("gxc", 1000, Standing::Forged),
        ] {
            let token = token(TokenKind::Refresh, parts);
            assert_eq!(grant.standing(&token, now), expected, "{parts}");
        }
        assert_eq!(grant.expires_at(), 1000 + 30 * DAY);

        let late = grant.ends_at - 10;
        let issued = grant
            .issue(&token(TokenKind::Refresh, "gfc"), Vec::new(), late)
            .unwrap();
        assert_eq!((issued.expires_in, grant.expires_at()), (10, grant.ends_at));
        grant.rotation = None;
        assert_eq!(grant.expires_at(), grant.created_at + 300);
    }

    /// However refreshes interleave, only the last token that was used and its successors
    /// work, a race has one answer, and the record stays small and holds no token.
    #[test]
    fn the_chain_never_forks() {
        for seed in 0..20 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut grant: Grant = serde_json::from_str(RECORD).unwrap();
            let mut used = token(TokenKind::Refresh, "gfc");
            let mut seen = vec![used.clone()];
            let mut now = 1000;
            let mut latest = grant.issue(&used, Vec::new(), now).unwrap().refresh_token;
            let mut successors = Vec::new();
            for _ in 0..40 {
                now += random.choice([0, 1, 59, 61]).unwrap();
                seen.push(TokenKind::Refresh.read(&latest).unwrap());
                successors.push(latest.clone());
                for token in &seen {
                    let works = token.text == used.text || successors.contains(&token.text);
                    assert_eq!(grant.standing(token, now) != Standing::Replayed, works);
                }
                if random.bool() {
                    used = TokenKind::Refresh
                        .read(random.choice(&successors).unwrap())
                        .unwrap();
                    successors.clear();
                }
                let is_racing = grant.standing(&used, now) == Standing::Racing;
                let issued = grant.issue(&used, Vec::new(), now).unwrap();
                assert_eq!(issued.refresh_token == latest, is_racing, "seed {seed}");
                let access = TokenKind::Access.read(&issued.access_token).unwrap();
                assert!(grant.access_token(&access).is_some());
                assert!(grant.access_tokens.len() <= MAX_ACCESS_TOKENS);
                let record = serde_json::to_string(&grant).unwrap();
                for text in [&issued.access_token, &issued.refresh_token] {
                    assert!(text.split('.').all(|part| !record.contains(part)));
                }
                latest = issued.refresh_token;
            }
        }
    }
}
