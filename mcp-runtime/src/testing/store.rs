//! The checks that any [`Store`] must pass.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use tokio::{sync::mpsc, time::sleep};

use super::journal::WAIT_LIMIT;
use crate::{
    handler::tool::Rate,
    store::{Allowance, Pace, Store, StoreError, random_id},
};

const LONG: Duration = Duration::from_secs(600);
const SHORT: Duration = Duration::from_millis(50);
const RIVALS: u8 = 20;

/// Panics unless the store keeps each promise of [`Store`]. Its keys are new, and expire in ten
/// minutes.
///
/// ```
/// use mcp_runtime::{store::MemoryStore, testing::check_store};
///
/// # #[tokio::main] async fn main() {
/// check_store(MemoryStore::new(1 << 24)).await;
/// # }
/// ```
pub async fn check_store(store: impl Store) {
    let store: Arc<dyn Store> = Arc::new(store);
    let key = &format!("check-store:{}:", random_id().expect("a random id"));
    let all = async {
        values(&*store, &format!("{key}value")).await?;
        rivals(&store, &format!("{key}rivals")).await?;
        sets(&*store, &format!("{key}set")).await?;
        allowances(&*store, &format!("{key}rate")).await?;
        channels(&*store, &format!("{key}channel")).await
    };
    if let Err(error) = all.await {
        panic!("the store failed: {error}");
    }
}

#[cfg(all(test, feature = "file-store"))]
#[tokio::test]
async fn the_file_store_keeps_every_promise() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    check_store(crate::store::FileStore::new(path, 1 << 24)).await;
}

async fn values(store: &dyn Store, key: &str) -> Result<(), StoreError> {
    let bytes: &[u8] = &Vec::from_iter((0..=255).cycle().take(1 << 20));
    let short = Some((&b"short"[..], SHORT));
    assert_eq!(store.get(key).await?, None, "a new key has a value");
    assert!(
        !store.swap(key, Some(b""), short).await?,
        "no value passed for an empty one"
    );
    assert!(
        store.swap(key, None, Some((bytes, LONG))).await?,
        "a free key was refused"
    );
    assert!(
        !store.swap(key, None, short).await?,
        "a used key passed for free"
    );
    assert!(
        !store.swap(key, Some(&bytes[1..]), None).await?,
        "a wrong value was accepted"
    );
    assert!(
        store.get(key).await?.as_deref() == Some(bytes),
        "a value changed"
    );
    assert!(
        store.swap(key, Some(bytes), None).await?,
        "a removal was refused"
    );
    assert!(
        store.swap(key, None, short).await?,
        "a removed key is not free"
    );
    sleep(SHORT * 4).await;
    assert_eq!(store.get(key).await?, None, "a value did not expire");
    assert!(
        store.swap(key, None, short).await?,
        "an expired key is not free"
    );
    Ok(())
}

async fn rivals(store: &Arc<dyn Store>, key: &str) -> Result<(), StoreError> {
    let rivals = (0..RIVALS).map(|rival| {
        let (store, key) = (Arc::clone(store), key.to_owned());
        tokio::spawn(async move { store.swap(&key, None, Some((&[rival], LONG))).await })
    });
    let mut winners = 0;
    for has_won in join_all(rivals).await {
        winners += u8::from(has_won??);
    }
    assert_eq!(winners, 1, "`swap` is not atomic");
    Ok(())
}

async fn sets(store: &dyn Store, set: &str) -> Result<(), StoreError> {
    assert_eq!(store.enter(set, "a", LONG).await?, 1, "a first member");
    assert_eq!(
        store.enter(set, "a", LONG).await?,
        1,
        "a member counts twice"
    );
    assert_eq!(store.enter(set, "b é", LONG).await?, 2, "a second member");
    assert_eq!(
        store.enter(set, "a", Duration::ZERO).await?,
        1,
        "zero did not remove"
    );
    assert_eq!(store.enter(set, "c", SHORT).await?, 2, "a brief member");
    sleep(SHORT * 4).await;
    assert_eq!(
        store.members(set).await?,
        ["b é"],
        "members expire one by one"
    );
    assert_eq!(
        store.enter(set, "d", LONG).await?,
        2,
        "an expired member counts"
    );
    assert!(
        store.members(&format!("{set}2")).await?.is_empty(),
        "a new set has members"
    );
    Ok(())
}

async fn allowances(store: &dyn Store, key: &str) -> Result<(), StoreError> {
    let allowance = |name: &str, calls, period| Allowance {
        key: format!("{key}:{name}"),
        pace: Pace::of(Rate::new(calls, period)).expect("a usable rate"),
    };
    let both = [allowance("wide", 100, LONG), allowance("narrow", 3, LONG)];
    let mut admitted = 0;
    for spent in join_all((0..RIVALS).map(|_| store.spend(&both))).await {
        match spent? {
            None => admitted += 1,
            Some((index, wait)) => {
                assert_eq!(index, 1, "the wrong allowance refused");
                assert!(
                    wait > LONG / 6 && wait <= LONG / 3,
                    "a wrong wait: {wait:?}"
                );
            }
        }
    }
    assert_eq!(admitted, 3, "an allowance of 3 calls");
    let brief = [allowance("brief", 1, SHORT)];
    let after_a_refusal = [both[1].clone(), allowance("last", 1, LONG)];
    assert!(
        store.spend(&after_a_refusal).await?.is_some(),
        "a spent allowance has calls"
    );
    assert_eq!(
        store.spend(&after_a_refusal[1..]).await?,
        None,
        "a refused call went on counting"
    );
    assert_eq!(store.spend(&brief).await?, None, "a new allowance is spent");
    sleep(SHORT * 4).await;
    assert_eq!(
        store.spend(&brief).await?,
        None,
        "an allowance did not come back"
    );
    Ok(())
}

async fn channels(store: &dyn Store, channel: &str) -> Result<(), StoreError> {
    let mut receivers = Vec::new();
    for _ in 0..2 {
        let (sender, receiver) = mpsc::unbounded_channel();
        (store.listen(channel, Box::new(move |it| drop(sender.send(it))))).await?;
        receivers.push(receiver);
    }
    store.publish(&format!("{channel}2"), b"other").await?;
    store.publish(channel, b"\xff\0").await?;
    store.publish(channel, b"last").await?;
    for receiver in &mut receivers {
        for expected in [&b"\xff\0"[..], b"last"] {
            let heard = tokio::time::timeout(WAIT_LIMIT, receiver.recv()).await?;
            assert_eq!(
                heard.as_deref(),
                Some(expected),
                "each listener hears each message once"
            );
        }
    }
    Ok(())
}
