//! Whether a task that has no live holder may run, which its record decides.

use super::record::{Effect, PART_MAY_HAVE_RUN, Record};
use crate::call::tool::MAY_HAVE_RUN;

/// A task that has lost this many holders in a row is probably what kills them.
const MAX_LOSSES: u32 = 3;

/// What one replica can do with a task's call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ability {
    /// It has the tool, which declares this effect and takes the arguments.
    Runs(Effect),
    /// It lacks such a tool, but a replica of another release may have one.
    LacksTool,
    /// It lacks such a tool, and has waited in vain for a replica that has one.
    ToolIsGone,
    CallIsLost,
}

#[derive(PartialEq)]
pub(super) enum Verdict {
    /// With the effect that the record must show before the run begins.
    Run(Effect),
    /// The task stays as it is, for another replica.
    Leave,
    Cancel,
    /// With the text for the caller.
    GiveUp(String),
}

/// Judges a working task. A holder that the record still names has lost its lease.
pub(super) fn judge(record: &Record, ability: Ability) -> Verdict {
    let name = &record.tool;
    let was_cut_off = record.holder.is_some();
    let may_repeat = record.checkpoint.is_some()
        || match (record.effect, ability) {
            (Effect::Nothing | Effect::Read, _) => true,
            // The new release must not take a step that the old one began for one that is new.
            (Effect::Idempotent, _) => ability != Ability::Runs(Effect::Write),
            // Whatever the run was, a tool that only reads cannot repeat a write.
            (Effect::Unknown, Ability::Runs(Effect::Read) | Ability::LacksTool) => true,
            (Effect::Write | Effect::Unknown, _) => !was_cut_off,
        };
    let so_far = match record.effect {
        Effect::Nothing if record.round == 0 => "It did not run.",
        _ => PART_MAY_HAVE_RUN,
    };
    let problem = match ability {
        _ if !may_repeat => format!(
            "the server that ran this task stopped, and it was not run again. {MAY_HAVE_RUN}"
        ),
        _ if record.is_cancelled => return Verdict::Cancel,
        _ if record.losses + u32::from(was_cut_off) >= MAX_LOSSES => format!(
            "the task was given up, because {MAX_LOSSES} servers stopped while they ran it. \
             Part of it may have run. Ask for less at a time, or tell the user."
        ),
        Ability::CallIsLost => format!("the server's store has lost this task's call. {so_far}"),
        Ability::ToolIsGone => format!(
            "the task was given up, because its tool is gone or no longer takes its arguments. {so_far}"
        ),
        Ability::LacksTool => return Verdict::Leave,
        Ability::Runs(effect) if record.effect == Effect::Unknown => return Verdict::Run(effect),
        Ability::Runs(effect) => return Verdict::Run(effect.max(record.effect)),
    };
    Verdict::GiveUp(format!("{name}: {problem}"))
}
