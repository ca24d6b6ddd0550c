use std::{sync::Arc, time::Duration};

use fastrand::Rng;
use tokio::time::{advance, sleep};

use super::{Charge, Quota};
use crate::{
    handler::context::Caller,
    mask::Masker,
    share::Shortage,
    store::{Backend, Cipher, MemoryStore, ServerStore},
};

const CAPACITY: usize = 1 << 20;
const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);

fn quota_on(backend: Backend) -> Quota {
    quota_with_keys(backend, 1, None)
}

fn quota_with_keys(backend: Backend, key: u8, previous_key: Option<u8>) -> Quota {
    let cipher = |key| Cipher::new([key; 32], [key; 32]);
    let previous = previous_key.map(cipher);
    let masker = Masker::default();
    let store = ServerStore::new(backend, CAPACITY, "test", cipher(key), previous, masker);
    Quota::new(&Arc::new(store), "test", CAPACITY)
}

async fn statements(quota: &Quota) -> Vec<String> {
    quota.store.members("quota:test").await.unwrap()
}

async fn fill(quota: &Quota, caller: &Caller, lifetime: Duration) {
    let bytes = CAPACITY / 128;
    while quota.charge(Some(caller), bytes, lifetime).await.is_ok() {}
}

fn replica_of(store: &MemoryStore) -> Quota {
    quota_on(Backend::Shared(Arc::new(store.clone())))
}

fn member(tenant: &str, id: impl ToString) -> Caller {
    Caller::new(id.to_string()).with_tenant(tenant)
}

#[tokio::test(start_paused = true)]
async fn whatever_one_tenant_charges_on_any_replica_another_finds_room_on_each() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let store = MemoryStore::new(1 << 24);
        let mut replicas = Vec::from_iter((0..rng.usize(1..5)).map(|_| replica_of(&store)));
        let mut charges = Vec::<Charge>::new();
        let mut restarts = 0;
        for _ in 0..300 {
            let replica = rng.usize(..replicas.len());
            let most = CAPACITY >> rng.u32(2..12);
            let bytes = rng.usize(1..most);
            let any_charge = rng.usize(..charges.len().max(1));
            match rng.u32(..20) {
                0 if !charges.is_empty() => charges.swap_remove(any_charge).release(),
                1 if !charges.is_empty() => charges[any_charge].shrink_to(bytes),
                2 if !charges.is_empty() => drop(charges[any_charge].grow_to(bytes).await),
                3 => sleep(2 * SECOND).await,
                4 if restarts < 3 => {
                    restarts += 1;
                    replicas[replica] = replica_of(&store);
                }
                _ => {
                    let caller = member("greedy", rng.u32(..4));
                    charges.extend(replicas[replica].charge(Some(&caller), bytes, HOUR).await);
                }
            }
            let unseen = (replicas.len() + restarts) * CAPACITY / 256;
            let held: usize = charges.iter().map(Charge::bytes).sum();
            assert!(held <= CAPACITY / 8 * 7 + unseen, "seed {seed}");
        }
        let held: usize = charges.iter().map(Charge::bytes).sum();
        assert!(held > CAPACITY / 2, "seed {seed}");
        sleep(2 * SECOND).await;
        let quiet = member("quiet", "eve");
        for replica in &replicas {
            let charged = replica.charge(Some(&quiet), CAPACITY / 64, HOUR).await;
            assert!(charged.is_ok(), "seed {seed}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_says_whose_share_it_is_and_when_the_charge_will_fit() {
    let quota = quota_on(Backend::Memory(MemoryStore::new(0)));
    let ada = member("acme", "ada");
    let charge = async |bytes| quota.charge(Some(&ada), bytes, HOUR).await.map(drop);
    charge(CAPACITY / 2).await.unwrap();
    let refusal = charge(CAPACITY / 2).await.unwrap_err();
    assert_eq!(refusal.shortage, Shortage::CallersShare);
    let wait = refusal.retry_after.unwrap();
    assert!(wait > HOUR && wait <= HOUR + HOUR / 16, "{wait:?}");
    assert_eq!(charge(CAPACITY).await.unwrap_err().retry_after, None);
    advance(wait - SECOND).await;
    assert!(charge(CAPACITY / 2).await.is_err());
    advance(SECOND).await;
    charge(CAPACITY / 2).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn what_has_begun_can_grow_when_nothing_more_may_begin() {
    let quota = quota_on(Backend::Memory(MemoryStore::new(0)));
    let begun = quota.open(None, HOUR);
    begun.grow_with_margin_to(CAPACITY / 8 * 7).await.unwrap();
    let next = quota.open(None, HOUR);
    assert!(next.grow_with_margin_to(100).await.is_err());
    begun.grow_to(CAPACITY).await.unwrap();
    assert!(begun.grow_to(CAPACITY + 1).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn what_one_replica_gives_back_is_free_on_another_and_many_charges_make_one_statement() {
    let store = MemoryStore::new(1 << 24);
    let [one, other] = [(); 2].map(|()| replica_of(&store));
    let mut charges = Vec::new();
    while let Ok(charge) = one.charge(None, 1024, HOUR).await {
        charges.push(charge);
    }
    assert_eq!(charges.len(), CAPACITY / 1024);
    sleep(2 * SECOND).await;
    assert_eq!(one.store.members("quota:test").await.unwrap().len(), 1);
    assert!(other.charge(None, 1, HOUR).await.is_err());
    charges.into_iter().for_each(Charge::release);
    sleep(2 * SECOND).await;
    assert!(other.charge(None, CAPACITY, HOUR).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn small_accounts_are_stated_in_sums_that_count_in_full_on_another_replica() {
    for has_tenant in [true, false] {
        let store = MemoryStore::new(1 << 24);
        let [one, other] = [(); 2].map(|()| replica_of(&store));
        let caller = |id: usize| match has_tenant {
            true => member("greedy", id),
            false => Caller::new(id.to_string()),
        };
        for id in 0..1024 {
            let charged = one.charge(Some(&caller(id)), 2048, HOUR).await;
            charged.unwrap().shrink_to(512);
        }
        one.flush().await;
        assert_eq!(statements(&one).await.len(), 1);
        let newcomer = caller(1024);
        let refused = other.charge(Some(&newcomer), CAPACITY / 2, HOUR).await;
        let expected = match has_tenant {
            true => Shortage::TenantsShare,
            false => Shortage::Full,
        };
        assert_eq!(refused.map(drop).unwrap_err().shortage, expected);
        let charged = other.charge(Some(&newcomer), CAPACITY / 4, HOUR).await;
        assert!(charged.is_ok());
    }
}

#[tokio::test(start_paused = true)]
async fn what_the_store_has_lost_is_free_again_even_if_its_account_changes_first() {
    for changes_first in [false, true] {
        let quota = replica_of(&MemoryStore::new(1 << 24));
        let charge = quota.charge(None, CAPACITY, HOUR).await.unwrap();
        sleep(3 * SECOND).await;
        assert!(quota.charge(None, 1, HOUR).await.is_err());
        for statement in statements(&quota).await {
            quota.store.leave("quota:test", &statement).await;
        }
        if changes_first {
            charge.shrink_to(CAPACITY - 1);
        }
        sleep(3 * SECOND).await;
        assert!(quota.charge(None, CAPACITY, HOUR).await.is_ok());
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_replica_gives_back_as_it_stops_is_free_for_the_next() {
    let store = MemoryStore::new(1 << 24);
    let stopping = replica_of(&store);
    let charge = stopping.charge(None, CAPACITY, HOUR).await.unwrap();
    charge.release();
    stopping.flush().await;
    assert!(statements(&stopping).await.is_empty());
    let next = replica_of(&store);
    assert!(next.charge(None, CAPACITY, HOUR).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn one_who_holds_little_is_not_blamed_and_waits_only_for_what_is_in_the_way() {
    for quiet_lifetime in [HOUR / 60, 24 * HOUR] {
        let quota = quota_on(Backend::Memory(MemoryStore::new(0)));
        let quiet = member("quiet", "eve");
        let charge = async |bytes, lifetime| {
            let charged = quota.charge(Some(&quiet), bytes, lifetime).await;
            charged.map(drop)
        };
        charge(5, quiet_lifetime).await.unwrap();
        fill(&quota, &member("greedy", "ada"), HOUR).await;
        let refusal = charge(CAPACITY / 4, HOUR).await.unwrap_err();
        assert_eq!(refusal.shortage, Shortage::Full);
        let wait = refusal.retry_after.unwrap();
        assert!(wait > HOUR && wait <= HOUR + HOUR / 16, "{wait:?}");
        advance(wait).await;
        charge(CAPACITY / 4, HOUR).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_of_the_state_key_gives_nobody_a_second_share() {
    let store = MemoryStore::new(1 << 24);
    let replica = |key, previous_key| {
        quota_with_keys(Backend::Shared(Arc::new(store.clone())), key, previous_key)
    };
    let greedy = member("greedy", "ada");
    let before = replica(1, None);
    fill(&before, &greedy, HOUR).await;
    let after = replica(2, Some(1));
    let refused = after.charge(Some(&greedy), CAPACITY / 128, HOUR).await;
    let refusal = refused.map(drop).unwrap_err();
    assert_eq!(refusal.shortage, Shortage::CallersShare);
    let quiet = member("quiet", "eve");
    assert!(after.charge(Some(&quiet), CAPACITY / 8, HOUR).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_statement_that_arrives_after_its_removal_is_removed_again() {
    let quota = replica_of(&MemoryStore::new(1 << 24));
    let ada = member("acme", "ada");
    let charge = quota.charge(Some(&ada), CAPACITY / 2, HOUR).await.unwrap();
    let late = statements(&quota).await.remove(0);
    charge.release();
    quota.flush().await;
    quota.store.enter("quota:test", &late, HOUR).await.unwrap();
    quota.charge(None, 1, HOUR).await.map(drop).unwrap();
    quota.flush().await;
    assert!(!statements(&quota).await.contains(&late));
}
