//! A session id that carries what `initialize` said, so that nothing is stored for it.
//!
//! Version 1 is `1.` and then, in URL-safe Base64, 16 random bytes, a check value of 16 bytes, and
//! the JSON list `[protocol version, client's name, client's version, capabilities]`.
//!
//! The check value is a hash of the rest and of the caller. It has no secret key, so an id outlives
//! a restart and a change of `MCP_STATE_KEY`. A forged id gains nothing: it says only what anyone
//! may say in `initialize`, and its session key is made from the authenticated caller, so it leads
//! to no other caller's requests.

use std::{
    hash::BuildHasher,
    sync::{Arc, Mutex},
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Link, SessionKey, initialize};
use crate::handler::context::{Caller, CallerKey, ClientInfo};

const PREFIX: &str = "1.";
/// With these limits an id stays under 2 KiB, and nginx takes 4 KiB of headers by default.
const MAX_NAME_BYTES: usize = 64;
const MAX_CAPABILITY_BYTES: usize = 512;
const MAX_ID_BYTES: usize = 2048;
const RECENT_IDS: usize = 256;
/// A longer id is decoded each time, so that what it carries is not kept in memory.
const MAX_RECENT_ID_BYTES: usize = 512;

/// The id has our format, and is damaged or another caller's.
#[derive(Debug)]
pub(crate) struct UnknownSession;

/// `None` if the system has no random bytes.
pub(crate) fn issue(client: &ClientInfo, caller: Option<&Caller>) -> Option<String> {
    let mut nonce = [0; 16];
    getrandom::fill(&mut nonce).ok()?;
    let shorten = |text: &str| text[..text.floor_char_boundary(MAX_NAME_BYTES)].to_owned();
    let capabilities =
        initialize::capabilities_within(&client.capabilities.to_string(), MAX_CAPABILITY_BYTES);
    let handshake = json!([
        client.protocol_version,
        client.name().map(shorten),
        client.version().map(shorten),
        capabilities,
    ])
    .to_string();
    let (check, _) = digest(&nonce, handshake.as_bytes(), caller);
    let bytes = [&nonce, &check, handshake.as_bytes()].concat();
    Some(format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(bytes)))
}

/// The ids that were opened last, since a client sends the same one with every request.
pub(crate) struct RecentIds {
    hasher: foldhash::fast::RandomState,
    /// An id takes the slot of its hash from whichever id was there.
    slots: Box<[Mutex<Option<Box<Opened>>>]>,
}

struct Opened {
    id: Box<[u8]>,
    caller: Option<CallerKey>,
    link: Link,
}

impl RecentIds {
    pub fn new() -> Self {
        Self {
            hasher: foldhash::fast::RandomState::default(),
            slots: (0..RECENT_IDS).map(|_| Mutex::default()).collect(),
        }
    }

    /// Gives what [`open`] gives.
    pub fn open(&self, id: &[u8], caller: Option<&Caller>) -> Option<Result<Link, UnknownSession>> {
        let slot = &self.slots[self.hasher.hash_one(id) as usize % RECENT_IDS];
        // Decoding is quicker than waiting for another request that has the slot.
        let (Ok(mut slot), ..=MAX_RECENT_ID_BYTES) = (slot.try_lock(), id.len()) else {
            return open(id, caller);
        };
        let caller_key = caller.map(Caller::key);
        if let Some(opened) = slot.as_ref()
            && *opened.id == *id
            && opened.caller == caller_key
        {
            return Some(Ok(opened.link.clone()));
        }
        let opened = open(id, caller)?;
        if let Ok(link) = &opened {
            *slot = Some(Box::new(Opened {
                id: id.into(),
                caller: caller_key,
                link: link.clone(),
            }));
        }
        Some(opened)
    }
}

/// `None` for an id of another format, such as one that an earlier server at this address gave out.
fn open(id: &[u8], caller: Option<&Caller>) -> Option<Result<Link, UnknownSession>> {
    let encoded = id.strip_prefix(PREFIX.as_bytes())?;
    Some(decode(encoded, caller).ok_or(UnknownSession))
}

fn decode(encoded: &[u8], caller: Option<&Caller>) -> Option<Link> {
    if encoded.len() > MAX_ID_BYTES {
        return None;
    }
    let bytes = URL_SAFE_NO_PAD.decode(encoded).ok()?;
    let (nonce, rest) = bytes.split_first_chunk()?;
    let (check, handshake) = rest.split_first_chunk::<16>()?;
    let (expected, key) = digest(nonce, handshake, caller);
    if *check != expected {
        return None;
    }
    let (protocol_version, name, version, capabilities): (_, _, _, Value) =
        serde_json::from_slice(handshake).ok()?;
    let client = ClientInfo {
        name,
        version,
        protocol_version,
        capabilities,
    };
    Some(Link::Portable(key, Arc::new(client)))
}

/// The two halves of one hash, which are the check value and the session key.
fn digest(nonce: &[u8; 16], handshake: &[u8], caller: Option<&Caller>) -> ([u8; 16], SessionKey) {
    // JSON shows where it ends, so no two callers and handshakes give the same bytes.
    let caller = serde_json::to_vec(&caller.map(Caller::key)).unwrap_or_default();
    let hash = Sha256::new()
        .chain_update(nonce)
        .chain_update(caller)
        .chain_update(handshake)
        .finalize();
    let half = |start: usize| std::array::from_fn(|index| hash[start + index]);
    (half(0), half(16))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::handler::context::Capability;

    proptest! {
        #![proptest_config(crate::fuzzing::config(200))]

        #[test]
        fn an_id_is_short_and_opens_for_its_caller_alone(
            name in "(?s)[\\x00-\\x1f\"é]{0,300}",
            padding in 0..1200_usize,
            damaged in any::<prop::sample::Index>(),
        ) {
            let capabilities = json!({"elicitation": {"url": {}}, "experimental": {"x".repeat(padding): {}}});
            let client = ClientInfo {
                name: Some(name.clone()),
                version: Some(name.clone()),
                protocol_version: Some("2025-06-18".into()),
                capabilities,
            };
            let ada = Caller::new("ada");
            let id = issue(&client, Some(&ada)).unwrap();
            prop_assert!(id.len() <= MAX_ID_BYTES && id.bytes().all(|byte| byte.is_ascii_graphic()));

            // All that follows meets an id that is already remembered.
            let recent = RecentIds::new();
            let open = |id: &[u8], caller: Option<&Caller>| recent.open(id, caller);
            let first = open(id.as_bytes(), Some(&ada)).unwrap().unwrap();
            let link = open(id.as_bytes(), Some(&ada)).unwrap().unwrap();
            prop_assert_eq!(first.key(), link.key());
            let opened = link.legacy_client().unwrap();
            prop_assert!(name.starts_with(opened.name().unwrap()));
            prop_assert!(opened.supports(Capability::Url) && !opened.supports(Capability::Form));
            prop_assert_eq!(&opened.protocol_version, &client.protocol_version);

            let second = issue(&client, Some(&ada)).unwrap();
            prop_assert_ne!(open(second.as_bytes(), Some(&ada)).unwrap().unwrap().key(), link.key());
            for other in [None, Some(Caller::new("bob")), Some(ada.clone().with_tenant("acme"))] {
                prop_assert!(open(id.as_bytes(), other.as_ref()).unwrap().is_err());
            }
            let mut bytes = id.into_bytes();
            let position = damaged.index(bytes.len());
            bytes[position] ^= 1;
            prop_assert!(!matches!(open(&bytes, Some(&ada)), Some(Ok(_))));
        }
    }

    #[test]
    fn ids_that_share_a_slot_keep_their_own_sessions() {
        let recent = RecentIds::new();
        let issued = (0..2 * RECENT_IDS).map(|_| issue(&ClientInfo::default(), None).unwrap());
        let ids: Vec<_> = issued.collect();
        for id in ids.iter().chain(ids.iter().rev()) {
            let decoded = open(id.as_bytes(), None).unwrap().unwrap();
            let remembered = recent.open(id.as_bytes(), None).unwrap().unwrap();
            assert_eq!(remembered.key(), decoded.key());
        }
    }

    #[test]
    fn the_same_bytes_give_two_callers_two_session_keys() {
        let key = |id| digest(&[0; 16], b"[]", Some(&Caller::new(id))).1;
        assert_ne!(key("ada"), key("bob"));
    }

    #[test]
    fn an_id_of_version_1_still_opens() {
        let id = "1.AAECAwQFBgcICQoLDA0ODyKnuxYanU-jDp9YdgjqfedbIjIwMjUtMTEtMjUiLCJob3N0IiwiMSIseyJlbGljaXRhdGlvbiI6e319XQ";
        let link = open(id.as_bytes(), Some(&Caller::new("ada")))
            .unwrap()
            .unwrap();
        let client = link.legacy_client().unwrap();
        assert_eq!(client.name(), Some("host"));
        assert!(client.supports(Capability::Form));
    }
}
