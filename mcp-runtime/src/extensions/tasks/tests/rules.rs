//! What must hold between what a caller was told and what the handlers did.

use super::{
    caller::{Caller, Told},
    server::{Kind, Run},
    world::{REGION, text_of},
};

/// The faults of a run that excuse something.
#[derive(Default)]
pub struct Harm {
    pub has_evicted: bool,
    pub has_ended_replicas: bool,
    /// At the end, no replica had the new release.
    pub is_rolled_back: bool,
}

/// What a reply says of a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    Succeeded,
    AlreadyRan,
    MayHaveRun,
    DidNotRun,
    /// The handler's own error, which speaks for itself.
    Failed,
    Cancelled,
    /// A question, the id of a task, or a broken connection.
    Nothing,
}

impl Claim {
    pub fn of(told: &Told) -> Self {
        let reply = &told.reply;
        let text = text_of(reply);
        if text.contains("already ran") {
            Self::AlreadyRan
        } else if text.contains("may have run") {
            Self::MayHaveRun
        } else if text.contains("The job failed") {
            Self::Failed
        } else if reply["status"] == "cancelled" {
            Self::Cancelled
        } else if reply["isError"] == false || reply["result"]["isError"] == false {
            Self::Succeeded
        } else if text.is_empty() {
            Self::Nothing
        } else {
            // A model takes any other error for leave to call again.
            Self::DidNotRun
        }
    }
}

/// The rule that is broken, if one is. `runs` are those of the caller's job.
pub fn check(caller: &Caller, runs: &[&Run], harm: &Harm) -> Result<(), &'static str> {
    require(caller.is_done(), "the job never reached an end")?;
    let writes: Vec<_> = runs.iter().filter(|run| has_written(caller, run)).collect();
    require(
        writes.len() <= 1 || writes.iter().all(|run| run.may_be_repeated),
        "a write ran twice",
    )?;
    // To evict a lease hands the task to a second replica before the first can know.
    let follows = |pair: &[&&Run]| pair[0].steps.last() < pair[1].steps.first();
    require(
        harm.has_evicted || writes.windows(2).all(follows),
        "a handler wrote after another replica had taken over",
    )?;
    for told in &caller.told {
        check_reply(caller, told, runs, harm)?;
    }
    let was_confirmed = caller
        .told
        .iter()
        .any(|told| told.reply["requestState"].is_string());
    let last = caller.told.last().map(Claim::of);
    let is_unexcused = !harm.has_evicted && !harm.has_ended_replicas;
    require(
        !(caller.kind == Kind::Confirmed && was_confirmed && is_unexcused)
            || last == Some(Claim::DidNotRun)
            || runs.len() == 1,
        "a confirmed write was used up without running",
    )
}

fn check_reply(
    caller: &Caller,
    told: &Told,
    runs: &[&Run],
    harm: &Harm,
) -> Result<(), &'static str> {
    let is_of_task = caller.task.as_ref() == Some(&told.request);
    let text = text_of(&told.reply);
    let is_own = |run: &&&Run| run.request == told.request;
    let own: Vec<_> = runs.iter().filter(is_own).collect();
    let own_writes = own.iter().filter(|run| has_written(caller, run)).count();
    match Claim::of(told) {
        Claim::Succeeded => {
            require(
                own.iter().any(|run| run.has_finished),
                "a success did not run",
            )?;
            let is_right = caller.kind != Kind::Regional || text == REGION;
            require(is_right, "a task went on without its header")?;
        }
        Claim::AlreadyRan => {
            let has_run = runs.iter().any(|run| run.has_finished);
            require(has_run, "told \"already ran\", and it had not")?;
        }
        Claim::DidNotRun => {
            // A refused call must not have left a task behind, whose id the caller never got.
            let is_known = |run: &&Run| {
                let mut replies = caller.told.iter();
                replies.any(|told| told.request == run.request || told.reply.is_null())
            };
            let is_true = own_writes == 0 && runs.iter().all(is_known);
            require(is_true, "told \"did not run\", and it ran")?;
        }
        Claim::Cancelled => require(own_writes == 0, "a cancelled task hid its writes")?,
        Claim::Failed => require(own_writes <= 1, "an error hid an earlier run")?,
        Claim::MayHaveRun | Claim::Nothing => {}
    }
    if is_of_task && !harm.has_evicted {
        let mut steps = own.iter().flat_map(|run| &run.steps);
        let is_over = steps.all(|moment| *moment < told.moment);
        require(is_over, "a handler went on after its task had ended")?;
        require(!text.contains("no such task"), "a task vanished")?;
    }
    require(
        !is_of_task
            || harm.is_rolled_back
            || !(text.contains("is gone") || text.contains("not found")),
        "a task failed although a replica had its tool",
    )
}

fn has_written(caller: &Caller, run: &Run) -> bool {
    caller.kind != Kind::Read && !run.steps.is_empty()
}

fn require(holds: bool, problem: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(problem)
}
