//! Ranks tools against a query, with BM25.

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock, Weak},
};

use bm25::{Embedder, EmbedderBuilder, Scorer, Tokenizer};
use regex::Regex;
use rust_stemmers::{Algorithm, Stemmer};

use crate::catalog::tool::ToolEntry;

pub(super) struct Index {
    /// Weak, so that a tool which is removed is dropped at once.
    tools: Vec<Weak<ToolEntry>>,
    embedder: Embedder<u64, Words>,
    scorer: Scorer<usize, u64>,
}

impl Index {
    pub fn new<'a>(tools: impl Iterator<Item = &'a Arc<ToolEntry>>) -> Self {
        let tools: Vec<_> = tools.collect();
        let texts: Vec<_> = tools.iter().map(|tool| text_of(tool)).collect();
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        let embedder = EmbedderBuilder::with_tokenizer_and_fit_to_corpus(Words, &texts).build();
        let mut scorer = Scorer::new();
        for (index, text) in texts.iter().enumerate() {
            scorer.upsert(&index, embedder.embed(text));
        }
        Self {
            tools: tools.into_iter().map(Arc::downgrade).collect(),
            embedder,
            scorer,
        }
    }

    /// The tools that share a word with the query, best first. A tool's exact name beats all.
    pub fn matches(&self, query: &str) -> Vec<Arc<ToolEntry>> {
        let mut scored = self.scorer.matches(&self.embedder.embed(query));
        scored.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.id.cmp(&b.id)));
        let is_named = |tool: &Arc<ToolEntry>| *tool.entry.name == *query.trim();
        let ranked = scored
            .iter()
            .filter_map(|scored| self.tools[scored.id].upgrade());
        let named = self.tools.iter().filter_map(Weak::upgrade).filter(is_named);
        named.chain(ranked.filter(|tool| !is_named(tool))).collect()
    }
}

fn text_of(tool: &ToolEntry) -> String {
    let common = &tool.tool.0.common;
    let arguments = tool.input_schema()["properties"].as_object();
    let parts = [&common.name, &common.description].into_iter();
    let parts = (parts.chain(&common.title).chain(&common.tags)).chain(
        arguments
            .into_iter()
            .flat_map(|properties| properties.keys()),
    );
    parts.map(String::as_str).collect::<Vec<_>>().join(" ")
}

/// A run of a script that puts no spaces between words. Korean has spaces, but none before a particle.
static UNSPACED: LazyLock<Regex> = LazyLock::new(|| {
    let scripts = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}";
    Regex::new(&format!(r"[[{scripts}]&&[\p{{L}}\p{{M}}]]+")).expect("the pattern is valid")
});

/// English stop words with a space between them, which the build script writes.
const STOP_WORDS: &str = env!("ENGLISH_STOP_WORDS");

struct Words;

impl Tokenizer for Words {
    fn tokenize(&self, text: &str) -> Vec<String> {
        static IGNORED: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
        let stemmer = Stemmer::create(Algorithm::English);
        let (spaced, runs) = match text.is_ascii() {
            true => (text.into(), Vec::new()),
            false => (
                UNSPACED.replace_all(text, " "),
                UNSPACED.find_iter(text).collect(),
            ),
        };
        let words = spaced.split(|character: char| !character.is_alphanumeric());
        (words.flat_map(with_humps).map(str::to_lowercase))
            .filter(|word| !word.is_empty() && !IGNORED.contains(word.as_str()))
            .map(|word| stemmer.stem(&word).into_owned())
            .chain(runs.iter().flat_map(|run| overlapping_pairs(run.as_str())))
            .collect()
    }
}

/// Without a dictionary, each pair of neighbours may be a word. So may each Chinese character, and
/// each Korean syllable.
fn overlapping_pairs(run: &str) -> Vec<String> {
    let characters: Vec<char> = run.chars().collect();
    let is_word = |character: &&char| {
        characters.len() == 1
            || matches!(character, '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..)
    };
    let singles = characters.iter().filter(is_word).map(char::to_string);
    let pairs = characters.windows(2).map(String::from_iter);
    singles.chain(pairs).collect()
}

/// A word, and its parts if it is in camel case: `GitHub` is sought as `github` and as `git hub`.
fn with_humps(word: &str) -> Vec<&str> {
    let letters: Vec<_> = word.char_indices().collect();
    let mut parts = vec![word];
    let mut start = 0;
    for (index, pair) in letters.windows(2).enumerate() {
        let (_, before) = pair[0];
        let (at, letter) = pair[1];
        let opens_word = letters
            .get(index + 2)
            .is_some_and(|next| next.1.is_lowercase());
        if letter.is_uppercase() && (!before.is_uppercase() || opens_word) {
            parts.push(&word[start..at]);
            start = at;
        }
    }
    parts.extend((start > 0).then(|| &word[start..]));
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_sentences_give_the_same_words() {
        assert_eq!(
            Words.tokenize("list_open_issues"),
            Words.tokenize("Listing the opened issue")
        );
        assert_eq!(
            with_humps("parseHTMLPage"),
            ["parseHTMLPage", "parse", "HTML", "Page"]
        );
        assert_eq!(with_humps("éÉ"), ["éÉ", "é", "É"]);
    }
}
