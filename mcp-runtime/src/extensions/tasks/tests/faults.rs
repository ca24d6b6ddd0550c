//! One scripted run for each known fault.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    server::{Kind, Release},
    store::Fate,
    world::{LEASE, REGION, World, text_of},
};
use crate::extensions::tasks::record::Record;

const SECOND: Duration = Duration::from_secs(1);

fn fleet<const N: usize>(
    variables: &[(&str, &str)],
    releases: [Release; N],
) -> (World, [usize; N]) {
    let mut world = World::new(&Kind::ALL);
    for (name, value) in variables {
        world.set(name, value);
    }
    let replicas = releases.map(|release| world.start(release));
    (world, replicas)
}

/// A job with one step for each second.
fn seconds(steps: u32) -> Value {
    json!({"steps": steps, "step_ms": 1000})
}

fn call(world: &mut World, replica: usize, kind: Kind, arguments: &Value) -> Value {
    let pending = world.call(replica, &kind.name(), arguments, None);
    world.wait(pending)
}

fn start(world: &mut World, replica: usize, kind: Kind, arguments: &Value) -> String {
    let reply = call(world, replica, kind, arguments);
    let id = reply["taskId"].as_str();
    id.unwrap_or_else(|| panic!("{reply}")).to_owned()
}

fn get(world: &mut World, replica: usize, task: &str) -> Value {
    let pending = world.get(replica, task);
    world.wait(pending)
}

fn end_of(world: &mut World, replica: usize, task: &str) -> String {
    for _ in 0..300 {
        let reply = get(world, replica, task);
        if reply["status"] != "working" {
            return text_of(&reply).to_owned();
        }
        world.step(SECOND);
    }
    panic!("the task never ended");
}

fn ask(world: &mut World, replica: usize) -> String {
    let reply = call(world, replica, Kind::Confirmed, &seconds(1));
    reply["requestState"].as_str().unwrap().to_owned()
}

fn confirm(world: &mut World, replica: usize, state: &str) -> String {
    let pending = world.call(replica, &Kind::Confirmed.name(), &seconds(1), Some(state));
    text_of(&world.wait(pending)).to_owned()
}

/// The number of steps that each run made.
fn steps(world: &World) -> Vec<usize> {
    let runs = world.journal.runs();
    runs.iter().map(|run| run.steps.len()).collect()
}

/// Lets `prompt` commands pass, and then holds all of them for `time`. Probes do not count.
fn stall_after(world: &World, mut prompt: usize, time: Duration) {
    let mut end = None;
    world.store.set_rule(move |command| {
        let is_counted = !command.name.starts_with("probe");
        if end.is_none() && (prompt > 0 || !is_counted) {
            prompt -= usize::from(is_counted);
            return Fate::PROMPT;
        }
        Fate::delayed(
            end.get_or_insert(command.now + time)
                .saturating_sub(command.now),
        )
    });
}

fn edit_record(world: &mut World, replica: usize, task: &str, edit: fn(&mut Record)) {
    let task = task.to_owned();
    let pending = world.spawn(replica, |instance, _| async move {
        let store = &super::world::tasks_of(&instance).store;
        let lifetime = store
            .lifetime(&task, &store.record(&task).await?.unwrap())
            .await?;
        store.change(&task, &lifetime, edit).await?;
        Ok("{}".to_owned())
    });
    assert_eq!(world.wait(pending), json!({}));
}

#[track_caller]
fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{text:.500}");
}

#[test]
fn a_stall_at_any_point_of_a_start_gives_the_id_or_a_final_refusal() {
    let mut refusals = 0;
    for prompt in 0..10 {
        let (mut world, [one, other]) =
            fleet(&[("MCP_MAX_TASKS_PER_CALLER", "1")], [Release::New; 2]);
        world.step(SECOND / 10);
        stall_after(&world, prompt, 8 * SECOND);
        let reply = call(&mut world, one, Kind::Write, &seconds(1));
        world.run_for(4 * LEASE);
        match reply["taskId"].as_str() {
            Some(task) => {
                let end = end_of(&mut world, other, task);
                assert!(end == "done" || end.contains("may have run"), "{end}");
                assert!(steps(&world).len() <= 1);
            }
            None => {
                refusals += 1;
                assert_says(text_of(&reply), "did not run");
                assert_eq!(steps(&world), [0; 0]);
            }
        }
        // Nothing of it counts against the caller any more.
        start(&mut world, other, Kind::Write, &seconds(1));
    }
    assert!((1..10).contains(&refusals), "{refusals}");
}

#[test]
fn a_task_whose_record_is_lost_stops_counting_against_its_caller() {
    let (mut world, [one]) = fleet(&[("MCP_MAX_TASKS_PER_CALLER", "1")], [Release::New]);
    start(&mut world, one, Kind::Asking, &seconds(1));
    let refused = call(&mut world, one, Kind::Write, &seconds(1));
    assert_says(text_of(&refused), "1 unfinished tasks");
    world.store.evict(|name| name.starts_with("task:"));
    start(&mut world, one, Kind::Write, &seconds(1));
}

#[test]
fn a_confirmed_write_runs_once_after_a_stall_at_any_point() {
    for (prompt, stall) in (0..8).flat_map(|prompt| [3.5, 8.0, 30.0].map(|time| (prompt, time))) {
        let (mut world, [one, other]) = fleet(&[], [Release::New; 2]);
        let state = ask(&mut world, one);
        stall_after(&world, prompt, Duration::from_secs_f64(stall));
        let mut reply = confirm(&mut world, one, &state);
        while reply.contains("did not run, because") {
            assert_eq!(steps(&world), [0; 0]);
            reply = confirm(&mut world, other, &state);
        }
        assert_eq!(reply, "done", "{prompt} commands, then {stall} s");
        world.run_for(35 * SECOND);
        assert_says(&confirm(&mut world, other, &state), "already ran");
        assert_eq!(steps(&world), [1]);
    }
}

#[test]
fn a_confirmed_write_whose_replica_died_may_have_run() {
    let (mut world, [one, other]) = fleet(&[], [Release::New; 2]);
    let state = ask(&mut world, one);
    world.call(one, &Kind::Confirmed.name(), &seconds(1), Some(&state));
    world.step(SECOND / 10);
    world.kill(one);
    assert_says(&confirm(&mut world, other, &state), "may have run");
    assert_eq!(steps(&world), [1]);
}

#[test]
fn no_eviction_lets_a_confirmed_write_run_again() {
    for (evicted, told) in [
        ("used:", "already ran"),
        ("ticket:", "may have run"),
        ("", "may have run"),
    ] {
        let (mut world, [one, other]) = fleet(&[], [Release::New; 2]);
        let state = ask(&mut world, one);
        assert_eq!(confirm(&mut world, one, &state), "done");
        world.store.evict(|name| name.starts_with(evicted));
        assert_says(&confirm(&mut world, other, &state), told);
        assert_eq!(steps(&world), [1]);
    }
}

#[test]
fn a_write_asks_no_question_whose_ticket_was_not_stored() {
    let (mut world, [one]) = fleet(&[], [Release::New]);
    world.store.set_rule(|command| match command.writes {
        true => Fate::REFUSED,
        false => Fate::PROMPT,
    });
    let reply = call(&mut world, one, Kind::Confirmed, &seconds(1));
    assert_says(text_of(&reply), "did not run");
}

#[test]
fn a_replica_that_wakes_after_its_lease_makes_no_more_writes() {
    let (mut world, [one, other]) = fleet(&[], [Release::New; 2]);
    let task = start(
        &mut world,
        one,
        Kind::Write,
        &json!({"steps": 9, "step_ms": 300}),
    );
    world.pause(one, 4 * LEASE);
    assert_says(&end_of(&mut world, other, &task), "may have run");
    world.run_for(5 * LEASE);
    assert_eq!(steps(&world), [1]);
}

#[test]
fn a_release_that_lacks_the_tool_leaves_the_task() {
    let (mut world, [new, old]) = fleet(&[], [Release::New, Release::Old]);
    let task = start(&mut world, new, Kind::Added, &seconds(3));
    world.kill(new);
    world.run_for(20 * LEASE);
    assert_eq!(get(&mut world, old, &task)["status"], "working");
    world.start(Release::New);
    assert_eq!(end_of(&mut world, old, &task), "done");
}

#[test]
fn a_task_is_left_for_as_long_as_a_replica_with_its_tool_is_busy() {
    let releases = [Release::New, Release::New, Release::Old];
    let (mut world, [dying, busy, old]) = fleet(&[("MCP_MAX_RUNNING_TASKS", "1")], releases);
    start(&mut world, busy, Kind::Read, &seconds(250));
    let task = start(&mut world, dying, Kind::Added, &seconds(3));
    world.kill(dying);
    assert_eq!(end_of(&mut world, old, &task), "done");
    assert!(world.now > 40 * LEASE);
}

#[test]
fn the_record_decides_whether_a_write_may_be_repeated() {
    for releases in [[Release::Old, Release::New], [Release::New, Release::Old]] {
        let (mut world, [one, other]) = fleet(&[], releases);
        let task = start(&mut world, one, Kind::Redeclared, &seconds(3));
        world.kill(one);
        assert_says(&end_of(&mut world, other, &task), "may have run");
        assert_eq!(steps(&world), [1]);
    }
    let (mut world, [one, other]) = fleet(&[], [Release::New; 2]);
    let task = start(&mut world, one, Kind::Redeclared, &seconds(3));
    world.kill(one);
    assert_eq!(end_of(&mut world, other, &task), "done");
}

#[test]
fn a_half_done_task_whose_tool_is_gone_or_changed_says_that_part_may_have_run() {
    let no_longer_valid = json!({"steps": 3, "step_ms": 1000, "unit": "rows"});
    for (kind, arguments, releases) in [
        (Kind::Added, seconds(3), [Release::New, Release::Old]),
        (Kind::Batches, no_longer_valid, [Release::Old, Release::New]),
    ] {
        let (mut world, [one, other]) = fleet(&[], releases);
        let task = start(&mut world, one, kind, &arguments);
        world.kill(one);
        let end = end_of(&mut world, other, &task);
        assert_says(&end, "its tool is gone or no longer takes its arguments");
        assert_says(&end, "Part of it may have run");
    }
}

#[test]
fn an_error_after_a_takeover_says_that_part_may_have_run() {
    let (mut world, [one, other]) = fleet(&[], [Release::New; 2]);
    let task = start(&mut world, one, Kind::Batches, &seconds(3));
    world.kill(one);
    edit_record(&mut world, other, &task, |record| {
        record.checkpoint = Some("\"of another release\"".to_owned());
    });
    let end = end_of(&mut world, other, &task);
    assert_says(&end, "Part of this task may have run");
    assert_says(&end, "a form that this release cannot read");
}

#[test]
fn a_half_done_task_whose_record_or_call_has_vanished_says_that_part_may_have_run() {
    for evicted in ["task:", "task-call:"] {
        let (mut world, [one, other]) = fleet(&[], [Release::New; 2]);
        let task = start(&mut world, one, Kind::Batches, &seconds(3));
        world.kill(one);
        world.store.evict(|name| name.starts_with(evicted));
        assert_says(&end_of(&mut world, other, &task), "art of it may have run");
        assert_eq!(steps(&world), [1]);
    }
}

#[test]
fn a_task_whose_queue_was_evicted_goes_on_when_its_caller_asks() {
    let (mut world, [one, other]) = fleet(&[], [Release::New; 2]);
    let task = start(&mut world, one, Kind::Batches, &seconds(3));
    world.kill(one);
    world.store.evict(|name| name == "task-queue");
    assert_eq!(end_of(&mut world, other, &task), "done");
    assert_eq!(steps(&world), [1, 2]);
}

#[test]
fn reading_a_lost_header_fails_the_task_before_it_writes() {
    let (mut world, [one, other]) = fleet(&[], [Release::New; 2]);
    let task = start(&mut world, one, Kind::Regional, &seconds(3));
    world.kill(one);
    let end = end_of(&mut world, other, &task);
    assert_says(&end, "needs the header `x-region`");
    assert_says(&end, "may have run");
    assert_eq!(steps(&world), [1]);
}

#[test]
fn three_hundred_tasks_on_256_places_all_run_where_their_headers_are() {
    let (mut world, [one, other]) = fleet(&[], [Release::New; 2]);
    let arguments = json!({"steps": 1, "step_ms": 8000});
    let calls = [(); 300].map(|()| world.call(one, &Kind::Regional.name(), &arguments, None));
    world.step(SECOND / 10);
    assert_eq!(steps(&world).len(), 256);
    for _ in 0..10 {
        world.step(2 * SECOND);
    }
    for mut call in calls {
        let task = call.reply().unwrap()["taskId"].take();
        let mut poll = world.get(other, task.as_str().unwrap());
        world.step(Duration::from_millis(2));
        assert_eq!(text_of(&poll.reply().unwrap()), REGION);
    }
    assert_eq!(steps(&world).len(), 300);
}

#[test]
fn a_dead_replicas_tasks_go_before_younger_ones() {
    let (mut world, [dying, busy]) = fleet(&[("MCP_MAX_RUNNING_TASKS", "1")], [Release::New; 2]);
    let job = |job: usize| json!({"job": job, "steps": 1, "step_ms": 15_000});
    for number in 0..3 {
        start(&mut world, dying, Kind::Read, &job(number));
    }
    for number in 3..6 {
        start(&mut world, busy, Kind::Read, &job(number));
    }
    world.kill(dying);
    world.run_for(100 * SECOND);
    let runs = world.journal.runs();
    let on_busy = runs.iter().filter(|run| run.replica == busy);
    assert_eq!(
        Vec::from_iter(on_busy.map(|run| run.job)),
        [3, 0, 1, 2, 4, 5]
    );
}

#[test]
fn a_kept_result_lasts_as_long_as_its_task() {
    let variables = [
        ("MCP_KEEP_OVERSIZE", "true"),
        ("MCP_MAX_RESULT_BYTES", "8000"),
    ];
    let (mut world, [one]) = fleet(&variables, [Release::New]);
    let task = start(&mut world, one, Kind::Read, &json!({"padding": 10_000}));
    let end = end_of(&mut world, one, &task);
    assert_says(&end, "kept as long as its task");
    let handle = end.lines().find_map(|line| line.strip_prefix("handle: "));
    let mut read_after = |hours: u64| {
        world.step(Duration::from_secs(hours * 3600));
        let reading = world.call(one, "read_result", &json!({"handle": handle}), None);
        text_of(&world.wait(reading)).to_owned()
    };
    assert_says(&read_after(23), "donexxx");
    assert_says(&read_after(2), "has expired");
}

#[test]
fn a_result_waits_out_an_outage_but_not_a_store_that_has_no_room_for_it() {
    for (refused, end) in [("", "done"), ("task:", "ran, but the server had no room")] {
        let (mut world, [one]) = fleet(&[], [Release::New]);
        let task = start(&mut world, one, Kind::Write, &seconds(1));
        world.store.set_rule(move |command| {
            match command.writes && command.name.starts_with(refused) {
                true => Fate::REFUSED,
                false => Fate::PROMPT,
            }
        });
        world.run_for(100 * SECOND);
        world.store.heal();
        assert_says(&end_of(&mut world, one, &task), end);
    }
}

#[test]
fn only_the_stores_clock_ends_a_task() {
    // To a replica whose clock is 90 s ahead or behind, the record's time is off by as much.
    let skews: [fn(&mut Record); 2] = [
        |record| record.created -= 90_000,
        |record| record.created += 90_000,
    ];
    for skew in skews {
        let (mut world, [one, other]) = fleet(&[("MCP_TASK_TTL_MS", "60000")], [Release::New; 2]);
        let task = start(&mut world, one, Kind::Batches, &seconds(20));
        edit_record(&mut world, one, &task, skew);
        world.run_for(10 * SECOND);
        world.kill(one);
        assert_eq!(end_of(&mut world, other, &task), "done");
        world.run_for(59 * SECOND - world.now);
        assert_eq!(get(&mut world, other, &task)["status"], "completed");
        world.run_for(2 * SECOND);
        assert_says(text_of(&get(&mut world, other, &task)), "no such task");
    }
}

#[test]
fn a_progress_report_does_not_rewrite_the_checkpoint() {
    let (mut world, [one, other]) = fleet(&[], [Release::New; 2]);
    let arguments = json!({"steps": 1, "step_ms": 3000, "padding": 10_000});
    let task = start(&mut world, one, Kind::Batches, &arguments);
    world.run_for(5 * SECOND / 2);
    assert_eq!(get(&mut world, other, &task)["statusMessage"], "2");
    let log = world.store.take_log();
    assert_eq!(log.iter().filter(|(_, bytes)| *bytes > 10_000).count(), 1);
}

#[test]
fn an_idle_replica_looks_for_tasks_about_once_in_a_lease() {
    let (mut world, [_]) = fleet(&[], [Release::New]);
    world.run_for(30 * LEASE);
    let log = world.store.take_log();
    let looks = log
        .iter()
        .filter(|(name, _)| name.starts_with("task"))
        .count();
    assert!((30..=41).contains(&looks), "{looks}");
}
