use std::{fs, path::Path, time::Duration};

use proptest::{prelude::*, test_runner::RngSeed};
use redb::{ReadableDatabase, ReadableTableMetadata, TableDefinition};

use super::{
    FileStore,
    database::{Database, FORMAT},
    tables::ENTRIES,
};
use crate::store::{Allowance, MemoryStore, Pace, Store};

const HOUR: Duration = Duration::from_secs(3600);
const MAX_BYTES: usize = 4000;

async fn refusal(path: &Path) -> String {
    let store = FileStore::new(path.to_owned(), MAX_BYTES);
    store.open().await.unwrap_err().to_string()
}

#[derive(Clone, Debug)]
enum Step {
    Swap {
        key: u8,
        is_expected: bool,
        length: Option<usize>,
    },
    Enter {
        set: u8,
        member: u8,
        stays: bool,
    },
    Restart,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let length = proptest::option::weighted(0.8, 0..1500_usize);
    let swap = (0..4_u8, proptest::bool::weighted(0.8), length);
    let enter = (0..3_u8, 0..3_u8, proptest::bool::weighted(0.7));
    let step = prop_oneof![
        5 => swap.prop_map(|(key, is_expected, length)| Step::Swap { key, is_expected, length }),
        5 => enter.prop_map(|(set, member, stays)| Step::Enter { set, member, stays }),
        1 => Just(Step::Restart),
    ];
    proptest::collection::vec(step, 30)
}

/// Takes the step, and describes its answer and what the store then holds under its key.
async fn take(store: &dyn Store, step: &Step) -> String {
    match *step {
        Step::Swap {
            key,
            is_expected,
            length,
        } => {
            let name = "v".repeat(key.into());
            let expected = store.get(&name).await.unwrap().filter(|_| is_expected);
            let value = length.map(|length| vec![key; length]);
            let new = value.as_deref().map(|value| (value, HOUR));
            let answer = store.swap(&name, expected.as_deref(), new).await;
            format!("{answer:?} {:?}", store.get(&name).await)
        }
        Step::Enter { set, member, stays } => {
            let set = format!("set{}", "s".repeat(set.into()));
            let lifetime = HOUR * u32::from(stays);
            let member = "m".repeat(member.into());
            let answer = store.enter(&set, &member, lifetime).await;
            format!("{answer:?} {:?}", store.members(&set).await)
        }
        Step::Restart => String::new(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn it_answers_as_the_memory_store_does_across_restarts_and_when_full(steps in steps()) {
        let folder = tempfile::tempdir().unwrap();
        let open = || FileStore::new(folder.path().join("store"), MAX_BYTES);
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let memory = MemoryStore::new(MAX_BYTES);
        let mut file = open();
        for step in &steps {
            if matches!(step, Step::Restart) {
                file = open();
            }
            prop_assert_eq!(runtime.block_on(take(&file, step)), runtime.block_on(take(&memory, step)));
        }
    }
}

#[tokio::test]
async fn an_allowance_stays_spent_across_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let open = || FileStore::new(folder.path().join("store"), MAX_BYTES);
    let allowance = [Allowance {
        key: "rate".to_owned(),
        pace: Pace {
            interval: HOUR,
            burst: Duration::ZERO,
        },
    }];
    assert_eq!(open().spend(&allowance).await.unwrap(), None);
    let refusal = open().spend(&allowance).await.unwrap();
    assert!(refusal.is_some_and(|(_, wait)| wait > HOUR / 2 && wait <= HOUR));
}

#[test]
fn what_has_expired_leaves_the_file_without_being_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    let moment = Duration::from_millis(1);
    let mut database = Database::new(path.clone(), MAX_BYTES);
    let written = database.transact(|tables| {
        tables.set("brief", b"", moment)?;
        tables.enter("set", "brief", moment)?;
        tables.set("lasting", b"", Duration::MAX)
    });
    written.unwrap();
    std::thread::sleep(5 * moment);
    database.transact(|_| Ok(())).unwrap();
    drop(database);

    let database = redb::Database::open(path).unwrap();
    let entries = database.begin_read().unwrap().open_table(ENTRIES).unwrap();
    assert_eq!(entries.len().unwrap(), 1);
}

#[tokio::test]
async fn a_file_that_is_not_a_store_is_refused_and_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes.txt");
    for text in ["a".to_owned(), "my notes\n".repeat(20_000)] {
        fs::write(&path, &text).unwrap();
        assert!(refusal(&path).await.contains("notes.txt"));
        assert!(fs::read_to_string(&path).unwrap() == text);
    }
}

#[tokio::test]
async fn a_later_format_and_another_programs_database_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (table, problem) in [
        (FORMAT, "its format has version 2"),
        (TableDefinition::new("orders"), "another program's database"),
    ] {
        let path = folder.path().join(problem.len().to_string());
        let database = redb::Database::create(&path).unwrap();
        let transaction = database.begin_write().unwrap();
        let mut rows = transaction.open_table(table).unwrap();
        rows.insert("version", 2).unwrap();
        drop(rows);
        transaction.commit().unwrap();
        drop(database);
        let refusal = refusal(&path).await;
        assert!(refusal.contains(problem), "{refusal}");
    }
}
