//! Finds two handlers with one name. Comparing each pair would be too slow for the compiler's
//! interpreter, so this is a hash table.

use super::{keys::same, message::Message};
use crate::{
    __private::{HandlerKind, Summary},
    config::key_hash,
};

/// Who claimed each name first. It must have more slots than claims.
pub struct Names<const SLOTS: usize>([Option<(usize, Summary)>; SLOTS]);

impl<const SLOTS: usize> Names<SLOTS> {
    pub const fn claimed(mut claims: &[(usize, Summary)]) -> Self {
        let mut names = Self([None; SLOTS]);
        while let [claim, rest @ ..] = claims {
            let slot = names.slot(&claim.1);
            if names.0[slot].is_none() {
                names.0[slot] = Some(*claim);
            }
            claims = rest;
        }
        names
    }

    /// The slot that has the name of `summary`, or the free one where it belongs.
    const fn slot(&self, summary: &Summary) -> usize {
        let mut slot = (key_hash(summary.identity) % SLOTS as u64) as usize;
        while let Some((_, held)) = &self.0[slot] {
            if held.kind as u8 == summary.kind as u8 && same(held.identity, summary.identity) {
                break;
            }
            slot = (slot + 1) % SLOTS;
        }
        slot
    }

    #[track_caller]
    pub const fn ensure_first(&self, claimant: usize, summary: Summary) {
        let is_first = matches!(self.0[self.slot(&summary)], Some((first, _)) if first == claimant);
        // An empty name has been reported.
        if is_first || summary.identity.is_empty() {
            return;
        }
        let (clash, fix) = match summary.kind {
            HandlerKind::Tool => (
                "two tools are named `",
                "give one another name with `name = \"..\"`, or list it only once",
            ),
            HandlerKind::Prompt => (
                "two prompts are named `",
                "give one another name with `name = \"..\"`",
            ),
            HandlerKind::Event => (
                "two events are named `",
                "give one another name with `name = \"..\"`",
            ),
            HandlerKind::Resource => ("two resources have the URI `", "give each its own `uri`"),
        };
        Message::of(&[clash, summary.identity, "`\nhelp: ", fix]).fail()
    }
}

/// Few tools have aliases, so each alias is simply compared with the whole roster.
#[track_caller]
pub const fn ensure_aliases_are_free(roster: &[Summary], tool: Summary) {
    let mut aliases = tool.aliases;
    while let [alias, rest @ ..] = aliases {
        ensure_alias_is_free(roster, tool.identity, alias);
        aliases = rest;
    }
}

/// Of two tools with one alias, only the later is reported.
#[track_caller]
const fn ensure_alias_is_free(mut roster: &[Summary], owner: &str, alias: &str) {
    let mut is_before_owner = true;
    while let [other, rest @ ..] = roster {
        roster = rest;
        if !matches!(other.kind, HandlerKind::Tool) {
            continue;
        }
        if same(other.identity, owner) {
            is_before_owner = false;
        } else if same(other.identity, alias) {
            let fix = "help: remove the alias, or rename that tool";
            Message::of(&["the alias `", alias, "` is the name of another tool\n", fix]).fail()
        } else if is_before_owner && holds(other.aliases, alias) {
            let fix = "help: keep it only on the tool that had this name";
            Message::of(&["two tools have the alias `", alias, "`\n", fix]).fail()
        }
    }
}

const fn holds(mut names: &[&str], wanted: &str) -> bool {
    while let [name, rest @ ..] = names {
        if same(name, wanted) {
            return true;
        }
        names = rest;
    }
    false
}
