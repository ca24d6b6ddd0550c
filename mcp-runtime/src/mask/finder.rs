//! Finds every occurrence of a set of secrets, overlapping ones included.

use std::sync::{Arc, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::hit::Hit;
use super::sieve::Sieve;
use super::spellings::Spellings;
use super::{credentials, escapes};

pub(super) struct Finder {
    secrets: Vec<Arc<Spellings>>,
    /// For each pattern, its index in `secrets`.
    owners: Vec<usize>,
    used_bytes: [bool; 256],
    sieve: Option<Sieve>,
    /// Built when a text first gets past the sieve, which in most processes is never.
    automaton: OnceLock<Option<AhoCorasick>>,
}

impl Finder {
    pub(super) fn new(secrets: Vec<Arc<Spellings>>) -> Self {
        let mut used_bytes = [false; 256];
        for &byte in patterns(&secrets).flatten() {
            used_bytes[usize::from(byte)] = true;
        }
        let owners = secrets.iter().enumerate();
        Self {
            owners: owners
                .flat_map(|(index, secret)| secret.patterns.iter().map(move |_| index))
                .collect(),
            used_bytes,
            sieve: Sieve::new(patterns(&secrets)),
            automaton: OnceLock::new(),
            secrets,
        }
    }

    /// Whether any spelling of any secret holds this byte.
    pub(super) fn uses(&self, byte: u8) -> bool {
        self.used_bytes[usize::from(byte)]
    }

    /// The secrets in `text`, escaped or not.
    pub(super) fn search(&self, text: &[u8]) -> Vec<Hit<'_>> {
        if self.secrets.is_empty() {
            return Vec::new();
        }
        escapes::search(text, &|byte| self.uses(byte), &|view, hits| {
            self.find(view, hits);
        })
    }

    /// Those of [`search`](Self::search) that are a whole credential, such as a URL's password.
    pub(super) fn search_credentials(&self, text: &[u8]) -> Vec<Hit<'_>> {
        if self.secrets.is_empty() {
            return Vec::new();
        }
        let wanted = |byte| self.uses(byte) || credentials::uses(byte);
        escapes::search(text, &wanted, &|view, hits| {
            for range in credentials::find(view) {
                let mut inside = Vec::new();
                self.find(&view[range.clone()], &mut inside);
                let whole = inside
                    .into_iter()
                    .find(|hit| hit.range.len() == range.len());
                hits.extend(whole.map(|hit| Hit { range, ..hit }));
            }
        })
    }

    /// Adds the secrets that stand in `text` without escapes.
    pub(super) fn find<'a>(&'a self, text: &[u8], hits: &mut Vec<Hit<'a>>) {
        let ruled_out = |sieve: &Sieve| !sieve.may_match(text);
        if self.secrets.is_empty() || self.sieve.as_ref().is_some_and(ruled_out) {
            return;
        }
        let automaton = self.automaton.get_or_init(|| {
            let mut builder = AhoCorasick::builder();
            // A DFA would search faster, but takes megabytes for a few long tokens.
            builder.kind(Some(AhoCorasickKind::ContiguousNFA));
            builder.build(patterns(&self.secrets)).ok()
        });
        let Some(automaton) = automaton else {
            // Too many secrets to search for, so none of the text can be shown to be safe.
            hits.push(Hit::unnamed(0..text.len()));
            return;
        };
        hits.extend(automaton.find_overlapping_iter(text).map(|found| Hit {
            range: found.range(),
            marker: &self.secrets[self.owners[found.pattern().as_usize()]].marker,
        }));
    }
}

fn patterns(secrets: &[Arc<Spellings>]) -> impl Iterator<Item = &[u8]> {
    let patterns = secrets.iter().flat_map(|secret| &secret.patterns);
    patterns.map(String::as_bytes)
}
