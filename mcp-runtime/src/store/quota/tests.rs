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
    let cipher = Cipher::new([1; 32], [2; 32]);
    let store = ServerStore::new(backend, CAPACITY, "test", cipher, None, Masker::default());
    Quota::new(&Arc::new(store), "test", CAPACITY)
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
