//! The answers that a run of a handler has, and the questions that it still needs answered.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use futures_util::task::AtomicWaker;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{handler::context::Capability, mask::Masker};

#[derive(Clone, Debug)]
pub(crate) struct Question {
    pub needs: Capability,
    /// `{method, params}`.
    pub request: Value,
    /// Ties an answer to the very question that was shown.
    pub digest: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GivenAnswer {
    /// The digest of the question. An answer that the client volunteered has none.
    pub to: Option<String>,
    pub response: Value,
}

pub(crate) type Answers = BTreeMap<String, GivenAnswer>;

/// Why a handler cannot go on.
#[derive(Debug)]
pub(crate) enum Interruption {
    Questions(BTreeMap<String, Question>),
    BadAnswer {
        key: String,
        problem: String,
    },
    /// It goes on as a task.
    BeginTask,
}

#[derive(Debug, Default)]
pub(crate) struct Dialogue {
    pub answers: OnceLock<Answers>,
    asked: Mutex<Asked>,
    pub(super) waker: AtomicWaker,
}

#[derive(Debug, Default)]
pub(super) struct Asked {
    pub(super) digests: BTreeMap<String, String>,
    pub(super) interruption: Option<Interruption>,
    /// No pipeline is watching, so a question that waited would wait for ever.
    pub(super) is_unattended: bool,
}

impl Question {
    pub(super) fn new(masker: &Masker, needs: Capability, method: &str, params: Value) -> Self {
        let mut request = json!({"method": method, "params": params});
        let text = request.to_string();
        if let std::borrow::Cow::Owned(masked) = masker.mask_result_json(&text) {
            request = serde_json::from_str(&masked).unwrap_or_default();
        }
        Self {
            needs,
            request,
            digest: URL_SAFE_NO_PAD.encode(&Sha256::digest(&text)[..16]),
        }
    }
}

impl Dialogue {
    pub fn interrupt(&self, interruption: Interruption) {
        self.asked().interruption.get_or_insert(interruption);
        self.waker.wake();
    }

    pub(super) fn asked(&self) -> MutexGuard<'_, Asked> {
        self.asked.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
