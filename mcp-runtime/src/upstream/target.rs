//! Words an error about a request, for the model that made the call.

use std::{borrow::Cow, fmt};

use reqwest::{Method, StatusCode};
use url::Url;

use super::hidden_url::HiddenUrl;
use crate::mask::Masker;

const EXCERPT_CHARS: usize = 300;

/// Whether a failed request changed anything. A model repeats what looks failed.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    None,
    Unknown,
    Done,
}

impl Effect {
    pub(super) fn after(status: StatusCode) -> Self {
        match status.as_u16() {
            // A 303 points to the result of what was done. Older servers use 302 for that too.
            200..=299 | 303 => Self::Done,
            302 | 500 | 502 | 504 => Self::Unknown,
            _ => Self::None,
        }
    }
}

/// The request that a message is about.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) method: Method,
    /// Without the credential.
    pub(super) url: Url,
    pub(super) idempotent: bool,
    pub(super) masker: Masker,
    pub(super) hidden_url: Option<HiddenUrl>,
}

impl Target {
    /// `GET https://host/path <what>`. The query is left out: it is long, and may be private.
    pub(super) fn message(&self, what: impl fmt::Display, effect: Effect) -> String {
        let warning = match effect {
            Effect::Unknown if !self.idempotent => {
                "\nIt may have been carried out; check before repeating it."
            }
            Effect::Done if !self.idempotent => "\nIt was carried out; do not repeat it.",
            Effect::Done if matches!(self.method, Method::PUT | Method::DELETE) => {
                "\nIt was carried out."
            }
            _ => "",
        };
        let address = &self.url[..url::Position::AfterPath];
        let message = format!("{} {address} {what}{warning}", self.method);
        self.mask(&message).into_owned()
    }

    /// The start of an API's text, on one line. It is masked first, so no half of a secret survives.
    pub(super) fn excerpt(&self, text: &str) -> String {
        let masked = self.mask(text);
        let words = masked.split(|c: char| c.is_whitespace() || c.is_control());
        let mut chars = words
            .filter(|word| !word.is_empty())
            .flat_map(|word| std::iter::once(' ').chain(word.chars()))
            .skip(1);
        let mut excerpt: String = chars.by_ref().take(EXCERPT_CHARS).collect();
        excerpt.extend(chars.next().map(|_| '…'));
        excerpt
    }

    fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let masked = self.masker.mask(text);
        match &self.hidden_url {
            Some(url) => url.hide(&masked).into(),
            None => masked,
        }
    }
}
