//! Turns arguments as models send them into what the schema declares.
//!
//! A value changes only if the schema cannot take it as it is, and leaves one way to read it.
//! Whatever is still wrong afterwards is left for validation to explain. Where there were two
//! readings, a doubt that names both is added to the explanation.

mod decoder;
mod keys;
mod options;
mod reading;
mod rewrite;
mod state;

pub(crate) use options::Leniency;
pub(super) use options::{Decode, Repair};
pub(super) use reading::as_whole;

use self::decoder::Decoder;
use self::rewrite::rewrite;
use self::state::{Alias, Rewritten, Wrapping};
use super::depth::{self, MAX_DEPTH};
use super::explain::explain;
use super::{Problem, Problems};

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
