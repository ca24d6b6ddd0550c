//! Turns arguments as models send them into what the schema declares.
//!
//! A value changes only if the schema cannot take it as it is, and leaves one way to read it.
//! Whatever is still wrong afterwards is left for validation to explain. Where there were two
//! readings, a doubt that names both is added to the explanation.

mod decoder;
mod keys;
mod reading;
mod rewrite;

pub(super) use reading::as_whole;

use self::decoder::Decoder;
use self::rewrite::{Rewritten, Wrapping, rewrite};
use super::depth::{self, MAX_DEPTH};
use super::explain::explain;
use super::rules::{RuleId, Rules};
use super::untagged::Untagged;
use super::{Problem, Problems};

/// Decodes arguments as the handler would, and drops them.
pub(super) type Decode<'a> = &'a dyn Fn(&str) -> Result<(), Problem>;

/// What a repair may do beyond what the schema tells it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Leniency<'a> {
    /// Unknown arguments with these names are dropped.
    pub ignored: &'a [String],
    /// In these arguments an empty value may mean "clear this", so it is refused and not dropped.
    pub literal: &'a [String],
    /// If so, and there are no arguments to take, all unknown ones are dropped.
    pub read_only: bool,
    pub numbers_as_text: bool,
    pub decode: Option<Decode<'a>>,
}

/// A key that the Rust type of an object reads as another.
struct Alias {
    object: Vec<RuleId>,
    key: String,
    name: String,
}

pub(super) struct Repair<'a> {
    pub rules: &'a Rules,
    pub untagged: Option<&'a Untagged>,
    pub leniency: Leniency<'a>,
}

impl Repair<'_> {
    pub fn checked(&self, json: &str) -> Result<String, Problems> {
        let (mut decoder, mut aliases) = (Decoder::new(self, json), Vec::new());
        let mut repaired = self.rewrite(json, Wrapping::On, &mut decoder, &mut aliases)?;
        // A type that reads a single value itself may make something else of it than a list of one.
        if repaired.wrapped > 0 && decoder.is_available() {
            let unwrapped = self.rewrite(json, Wrapping::Off, &mut decoder, &mut aliases)?;
            if decoder.reads_misfits(&unwrapped) {
                return Ok(unwrapped.text);
            }
        }
        let Err(mut problems) = self.check(&repaired.text) else {
            return Ok(repaired.text);
        };
        if decoder.reads_misfits(&repaired) {
            return Ok(repaired.text);
        }
        for doubt in repaired.doubts.drain(..) {
            if let Some(problem) = problems.0.iter_mut().find(|it| it.path == doubt.path) {
                problem.message = format!("{}. {}", problem.message, doubt.message);
            }
        }
        Err(problems)
    }

    pub fn unchecked(&self, json: &str) -> Result<String, Problem> {
        let mut decoder = Decoder::new(self, json);
        let rewritten = self.rewrite(json, Wrapping::Off, &mut decoder, &mut Vec::new())?;
        Ok(rewritten.text)
    }

    /// Rewrites `json`, and again for as long as that shows new aliases: one can be inside another.
    fn rewrite(
        &self,
        json: &str,
        wrapping: Wrapping,
        decoder: &mut Decoder<'_>,
        aliases: &mut Vec<Alias>,
    ) -> Result<Rewritten, Problem> {
        loop {
            let (rewritten, known) = (rewrite(json, self, aliases, wrapping)?, aliases.len());
            aliases.extend(decoder.aliases_in(&rewritten));
            if aliases.len() == known {
                return Ok(rewritten);
            }
        }
    }

    fn check(&self, json: &str) -> Result<(), Problems> {
        let document = depth::parse(json, MAX_DEPTH)?;
        explain(self.rules, document.root())?;
        let decodable = self
            .untagged
            .map(|untagged| untagged.check(document.root()));
        Ok(decodable.unwrap_or(Ok(())).map_err(Problem::from)?)
    }
}
