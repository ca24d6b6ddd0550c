//! The promise of paging: a walk yields every item once, in order.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering},
    },
};

use mcp_runtime::{Limits, prelude::*, testing::Client};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::notes::note;

const BYTE_CAP: usize = 1500;

#[mcp_type]
struct Row {
    id: u32,
    padding: String,
}

/// The padding of each row, by id.
#[derive(Clone, Default)]
struct Table(Arc<Mutex<BTreeMap<u32, usize>>>);

impl Table {
    fn from(&self, first: u32, count: usize) -> Vec<Row> {
        let rows = self.0.lock().unwrap();
        let rows = rows.range(first..).take(count);
        rows.map(|(&id, &size)| Row {
            id,
            padding: "\"".repeat(size),
        })
        .collect()
    }

    fn page(&self, first: Option<u32>, size: usize) -> Page<Row, u32> {
        let mut rows = self.from(first.unwrap_or(0), size + 1);
        let next = rows.split_off(size.min(rows.len())).pop();
        Page::new(rows, next.map(|row| row.id))
    }
}

#[mcp_server(name = "walks", state = Table)]
mod tools {
    use super::*;

    /// The whole list each time.
    #[mcp_tool(annotations(read_only), paginated)]
    async fn whole(table: State<Table>, _cursor: Option<u32>, _limit: u32) -> Page<Row, u32> {
        Page::from(table.from(0, usize::MAX))
    }

    /// Pages of the caller's size.
    #[mcp_tool(annotations(read_only), paginated)]
    async fn sized(table: State<Table>, cursor: Option<u32>, limit: usize) -> Page<Row, u32> {
        table.page(cursor, limit)
    }

    /// Pages of a fixed size, as an upstream API gives.
    #[mcp_tool(annotations(read_only), paginated)]
    async fn fixed(table: State<Table>, cursor: Option<u32>, _limit: u32) -> Page<Row, u32> {
        table
            .page(cursor, 9)
            .text(|rows| format!("{} rows", rows.len()))
    }

    /// Pages by key.
    #[mcp_tool(annotations(read_only), paginated)]
    async fn keyed(table: State<Table>, cursor: Option<u32>, limit: usize) -> Page<Row, u32> {
        let rows = table.from(cursor.map_or(0, |last| last + 1), limit + 1);
        Page::from_overfetch(rows, limit, |row| row.id)
    }

    /// Pages by a key that three rows share, as they might a date.
    #[mcp_tool(annotations(read_only), paginated)]
    async fn by_day(table: State<Table>, cursor: Option<u32>, limit: usize) -> Page<Row, u32> {
        let rows = table.from(cursor.map_or(0, |day| (day + 1) * 6), limit + 1);
        Page::from_overfetch(rows, limit, |row| row.id / 6)
    }

    /// Rows that are different on every read.
    #[mcp_tool(annotations(read_only), paginated)]
    async fn volatile(table: State<Table>, _cursor: Option<u32>, _limit: u32) -> Page<Row, u32> {
        static READS: AtomicU32 = AtomicU32::new(0);
        let mut rows = table.from(0, usize::MAX);
        for row in &mut rows {
            row.padding = READS.fetch_add(1, Ordering::Relaxed).to_string();
        }
        Page::from(rows)
    }
}

/// The ids of a whole walk that has no notes. `between` runs after each page.
fn walk(tool: &str, table: &Table, limits: &[Option<i32>], between: impl FnMut()) -> Vec<u32> {
    let (ids, notes) = walk_with_notes(tool, table, limits, between);
    assert_eq!(notes, "");
    ids
}

/// Also gives what the pages noted, and the error that ended the walk.
#[tokio::main(flavor = "current_thread")]
async fn walk_with_notes(
    tool: &str,
    table: &Table,
    limits: &[Option<i32>],
    mut between: impl FnMut(),
) -> (Vec<u32>, String) {
    let server = tools::server().with_state(table.clone());
    let server = server.limits(Limits::new().items(7).bytes(BYTE_CAP));
    let client = Client::in_memory(server).connect().await;
    let (mut ids, mut cursor) = (Vec::new(), Value::Null);
    let mut notes = String::new();
    for limit in limits.iter().cycle().take(500) {
        let page = client
            .call(tool, json!({"cursor": cursor, "limit": limit}))
            .await;
        if page.is_error() {
            return (ids, notes + &page.text());
        }
        notes.push_str(note(&page));
        let items = page.expect_success().structured()["items"]
            .as_array()
            .unwrap();
        assert!(items.len() <= limit.unwrap_or(7).clamp(1, 7) as usize);
        assert!(page.raw().to_string().len() <= BYTE_CAP);
        ids.extend(items.iter().map(|row| row["id"].as_u64().unwrap() as u32));
        cursor = page.structured()["nextCursor"].clone();
        if cursor.is_null() {
            return (ids, notes);
        }
        between();
    }
    panic!("the walk does not end");
}

/// Deletes the row of this id, or inserts one.
fn toggle(table: &Table, id: u32) {
    let mut rows = table.0.lock().unwrap();
    if rows.remove(&id).is_none() {
        rows.insert(id, 10);
    }
}

/// Rows with even ids, which leaves room to insert.
fn table_of(sizes: &[usize]) -> Table {
    Table(Arc::new(Mutex::new(
        (0..).step_by(2).zip(sizes.iter().copied()).collect(),
    )))
}

fn limits() -> impl Strategy<Value = Vec<Option<i32>>> {
    vec(proptest::option::of(-1..12), 1..6)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_item_comes_once_and_in_order(sizes in vec(0..150_usize, 0..40), limits in limits()) {
        let table = table_of(&sizes);
        let expected: Vec<u32> = (0..).step_by(2).take(sizes.len()).collect();
        for tool in ["whole", "sized", "fixed", "keyed"] {
            prop_assert_eq!(&walk(tool, &table, &limits, || ()), &expected, "{}", tool);
        }
    }

    #[test]
    fn by_offset_the_rows_that_stay_come_once_or_the_walk_says_that_they_may_not(
        // Each row leaves room for a note.
        sizes in vec(0..60_usize, 1..40),
        limits in limits(),
        toggled in vec(0..80_u32, 0..30),
    ) {
        for tool in ["whole", "fixed"] {
            let table = table_of(&sizes);
            let mut toggles = toggled.iter();
            let (seen, notes) = walk_with_notes(tool, &table, &limits, || {
                toggles.by_ref().take(2).for_each(|id| toggle(&table, *id));
            });
            if notes.contains("missing or repeated") || notes.contains("the data has changed") {
                continue;
            }
            prop_assert!(seen.is_sorted_by(|a, b| a < b), "{:?}", seen);
            for id in (0..).step_by(2).take(sizes.len()).filter(|id| !toggled.contains(id)) {
                prop_assert!(seen.contains(&id), "{} is not in {:?}", id, seen);
            }
        }
    }

    #[test]
    fn rows_that_share_a_key_all_come(
        sizes in vec(0..150_usize, 0..40),
        limits in vec(proptest::option::of(3..12), 1..6),
    ) {
        let expected: Vec<u32> = (0..).step_by(2).take(sizes.len()).collect();
        prop_assert_eq!(walk("by_day", &table_of(&sizes), &limits, || ()), expected);
    }

    #[test]
    fn with_keys_the_rows_that_stay_survive_inserts_and_deletes(
        sizes in vec(0..150_usize, 1..40),
        limits in limits(),
        toggled in vec(0..80_u32, 0..30),
    ) {
        let table = table_of(&sizes);
        let mut toggles = toggled.iter();
        let seen = walk("keyed", &table, &limits, || {
            toggles.by_ref().take(2).for_each(|id| toggle(&table, *id));
        });
        prop_assert!(seen.is_sorted_by(|a, b| a < b), "{:?}", seen);
        for id in (0..).step_by(2).take(sizes.len()).filter(|id| !toggled.contains(id)) {
            prop_assert!(seen.contains(&id), "{} is not in {:?}", id, seen);
        }
    }
}

#[test]
fn a_walk_by_offset_goes_on_after_the_last_row_that_it_served() {
    for changed in [0, 1] {
        let table = table_of(&[0; 6]);
        let mut changes = Some(changed);
        let (seen, notes) = walk_with_notes("whole", &table, &[Some(3)], || {
            changes.take().into_iter().for_each(|id| toggle(&table, id));
        });
        assert_eq!(seen, [0, 2, 4, 6, 8, 10]);
        assert!(notes.contains("goes on after the last item"), "{notes}");
    }
}

#[test]
fn rows_that_change_on_every_read_can_still_be_walked() {
    let (seen, notes) = walk_with_notes("volatile", &table_of(&[0; 5]), &[Some(2)], || ());
    assert_eq!(seen, [0, 2, 4, 6, 8]);
    assert!(notes.contains("missing or repeated"), "{notes}");
}

#[test]
fn a_page_whose_rows_all_share_a_key_with_the_next_is_refused() {
    let (seen, error) = walk_with_notes("by_day", &table_of(&[0; 5]), &[Some(2)], || ());
    assert!(
        seen.is_empty() && error.contains("with a higher limit"),
        "{error}"
    );
}
