//! Applying the masker to the parts of a result.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::state::Call;
use crate::{handler::result::Content, mask::Masker};

/// Masks a successful result, and remembers whether anything changed.
pub(super) struct ResultMask<'a> {
    /// `None` for `mask = false`.
    masker: Option<&'a Masker>,
    changed: bool,
}

impl<'a> ResultMask<'a> {
    pub fn new(call: &'a Call<'_>) -> Self {
        Self {
            masker: call.entry.mask.then(|| call.context.masker()),
            changed: false,
        }
    }

    pub fn json(&mut self, json: &mut String) {
        if let Some(Cow::Owned(masked)) = self.masker.map(|masker| masker.mask_result_json(json)) {
            *json = masked;
            self.changed = true;
        }
    }

    pub fn text(&mut self, text: &mut String) {
        if let Some(Cow::Owned(masked)) = self.masker.map(|masker| masker.mask_result_text(text)) {
            *text = masked;
            self.changed = true;
        }
    }

    pub fn content(&mut self, content: &mut Content) {
        let (texts, bytes) = content.fields_mut();
        for text in texts {
            self.text(text);
        }
        if let Some(bytes) = bytes
            && let Some(Cow::Owned(masked)) =
                self.masker.map(|masker| masker.mask_result_bytes(bytes))
        {
            *bytes = masked;
            self.changed = true;
        }
    }

    pub fn meta(&mut self, meta: &mut Map<String, Value>) {
        if !meta.is_empty() {
            let mut json = Value::Object(std::mem::take(meta)).to_string();
            self.json(&mut json);
            *meta = serde_json::from_str(&json).unwrap_or_default();
        }
    }

    /// What to tell the model, if anything was masked.
    pub fn notice(&self) -> Option<&'static str> {
        self.changed.then_some(
            "This result was masked: each SECRET marker stands for a secret of the server. \
             Never write a marker back, because it would replace the real value.",
        )
    }
}

/// Masks a block of an error, where secrets of any length go, and unregistered credentials too.
pub(super) fn error_content(masker: &Masker, content: &mut Content) {
    let (texts, bytes) = content.fields_mut();
    for text in texts {
        *text = masker.mask(text).into_owned();
    }
    if let Some(bytes) = bytes {
        *bytes = masker.mask_result_bytes(bytes).into_owned();
    }
}

/// However low the byte cap is, an error has room to say what to do.
pub(super) fn room_for_errors(byte_cap: usize) -> usize {
    byte_cap.max(2048)
}

/// Cuts text that is already masked, so that no half of a secret is left.
pub(super) fn shorten(masked: &str, max_bytes: usize) -> String {
    if masked.len() <= max_bytes {
        return masked.to_owned();
    }
    let kept = &masked[..masked.floor_char_boundary(max_bytes)];
    format!("{kept} [cut: {} more bytes]", masked.len() - kept.len())
}
