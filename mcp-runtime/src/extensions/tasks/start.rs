//! Turning a call into a task.

use std::{fmt::Display, sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    call::StoredCall,
    candidate::Candidate,
    charge::{STORED, TaskCharge},
    holder::Holder,
    lifetime::Lifetime,
    record::Record,
    state::Tasks,
    store::{LEASE_KIND, Task},
};
use crate::{
    call::{
        outcome::{Failure, FailureKind},
        shared::TaskCall,
    },
    catalog::entry::Entry,
    extensions::lease::Lease,
    handler::{
        context::{Caller, Request, TASKS_EXTENSION},
        tool::TaskSpec,
    },
    store::{Backoff, Unavailable, random_id},
    wire::{Finished, Outcome, Refusal},
};

/// Every client's JSON holds this many milliseconds exactly.
const LONGEST_TTL: Duration = Duration::from_secs(10 * 365 * 86_400);
/// How long a refusal waits for its task to be removed, so that the next try finds the room free.
const WITHDRAWAL_WAIT: Duration = Duration::from_millis(200);
/// How long the removal goes on after that. What it leaves behind expires, and never runs.
const WITHDRAWAL_TIME: Duration = Duration::from_secs(60);

/// Whether this call may become a task.
pub(super) fn may_start(entry: &Entry, request: &Request, spec: TaskSpec) -> Result<bool, Refusal> {
    if spec.required {
        require_capability(
            request,
            format_args!("{} runs only as a task, so it", entry.name),
        )?;
    }
    Ok(request.takes_tasks() && request.task.is_none())
}

/// `subject` is what only a client with the extension may ask for.
pub(super) fn require_capability(request: &Request, subject: impl Display) -> Result<(), Refusal> {
    if request.takes_tasks() {
        return Ok(());
    }
    let needed = json!({"extensions": {TASKS_EXTENSION: {}}});
    let message = format!("{subject} needs a client with the capability {needed}.");
    let refusal = Refusal::new(Refusal::MISSING_CAPABILITY, message);
    Err(refusal.with_data(json!({"requiredCapabilities": needed})))
}

/// Stores the task, and sets it going. After a failure the task never runs, whatever the store
/// still does.
pub(super) async fn start(tasks: &Arc<Tasks>, call: &TaskCall<'_>) -> Result<Finished, Failure> {
    let name = &call.entry.name;
    let request = call.context.request();
    let shared = call.shared;
    let store_is_down = |Unavailable| Failure::store_is_down(name);
    let task = new_task(tasks, call).map_err(store_is_down)?;
    let lease = Lease::new(
        &tasks.store.inner,
        LEASE_KIND,
        &task.id,
        tasks.settings.lease,
    );
    let lease = lease.map_err(store_is_down)?;
    let charged = TaskCharge::for_new(&tasks.quota, request.caller(), &task).await;
    let charge = charged.map_err(|no_room| {
        let mut failure = Failure::no_room(name, &no_room, STORED);
        if no_room.retry_after.is_some() {
            failure.message +=
                " There may be room sooner, if a task of yours ends or is cancelled.";
        }
        failure
    })?;
    let admitted = admit(tasks, &task, &lease).await;
    if !matches!(admitted, Ok(true)) {
        withdraw(tasks, task, lease).await;
        charge.settle(None);
        admitted.map_err(store_is_down)?;
        let message = format!(
            "{name} did not run, because you have {} unfinished tasks. Wait for one, or cancel one.",
            tasks.settings.max_per_caller
        );
        return Err(Failure::new(FailureKind::RateLimited, message));
    }
    announce(tasks, &task).await;
    let mut reply = task.record.to_wire(&task.id);
    reply["resultType"] = "task".into();
    call.pending_record
        .note(|record| record.task_id = Some(task.id.clone()));
    let candidate = Candidate::new(shared, task, Some(&request.origin));
    Holder::spawn(tasks, shared, candidate, lease, charge);
    Ok(Finished {
        json: shared.stamp(request.era, reply).to_string(),
        outcome: Outcome::TaskStarted,
    })
}

fn new_task(tasks: &Tasks, call: &TaskCall<'_>) -> Result<Task, Unavailable> {
    let request = call.context.request();
    let ttl = call.spec.ttl.unwrap_or(tasks.settings.ttl).min(LONGEST_TTL);
    let caller = request.caller().map(Caller::key);
    let owner = tasks.store.inner.name_for(&caller);
    let answers = call.context.answers_used();
    let mut request_id = Value::Null;
    call.pending_record
        .note(|record| request_id = record.request_id().clone());
    Ok(Task {
        id: random_id()?,
        record: Record::new(&call.entry.name, owner, ttl.as_millis() as u64, answers),
        call: Some(StoredCall::new(request, call.arguments, request_id)),
        lifetime: Lifetime::from_now(ttl),
    })
}

/// Stores the task where no replica finds it. `false` if its caller has too many.
async fn admit(tasks: &Tasks, task: &Task, lease: &Lease) -> Result<bool, Unavailable> {
    let store = &tasks.store;
    let owner = &task.record.owner;
    // The lease keeps the first run here, where the caller's token is. The task counts for one term
    // only, in case this command arrives after the task has been refused.
    let (leased, created, count) = tokio::join!(
        biased;
        lease.acquire(),
        store.create(task),
        store.count_for(owner, &task.id, tasks.settings.lease),
    );
    leased.and(created)?;
    let most = tasks.settings.max_per_caller;
    Ok(count? <= most || store.recount(owner).await? <= most)
}

/// Lets the other replicas find the task. A command that fails here may still take effect, so the
/// task can no longer be refused. If it never does, the caller's next `tasks/get` queues the task.
async fn announce(tasks: &Tasks, task: &Task) {
    let store = &tasks.store;
    let _ = tokio::join!(
        biased;
        task.lifetime.publish(&store.inner, &task.id),
        store.count_for(&task.record.owner, &task.id, task.lifetime.left()),
        store.enqueue(&task.id, &task.lifetime),
    );
}

async fn withdraw(tasks: &Tasks, task: Task, lease: Lease) {
    let store = tasks.store.clone();
    let id = task.id;
    let owner = task.record.owner;
    let removal = tokio::spawn(timeout(WITHDRAWAL_TIME, async move {
        let mut backoff = Backoff::default();
        while store.withdraw(&id, &owner).await.is_err() {
            backoff.wait().await;
        }
        lease.release().await;
    }));
    let _ = timeout(WITHDRAWAL_WAIT, removal).await;
}
