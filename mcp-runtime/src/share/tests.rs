use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    iter,
    sync::Arc,
};

use fastrand::Rng;
use futures_util::FutureExt;

use super::{Hold, Owner, Pool, Shortage, Turn};

fn owner(tenant: Option<&str>, id: &str) -> Owner {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    Owner::new(tenant, id, |name| hasher.hash_one(name))
}

fn take_all(pool: &Arc<Pool>, owner: Owner) -> Vec<Hold> {
    iter::from_fn(|| pool.take(owner, 1).ok()).collect()
}

/// Some owners who take, grow, wait and give back at random, and last of all take what they can.
struct Crowd {
    holds: Vec<Hold>,
    turns: Vec<Turn>,
}

impl Crowd {
    fn run(pool: &Arc<Pool>, owners: &[Owner], capacity: usize, rng: &mut Rng) -> Self {
        let mut holds = Vec::<Hold>::new();
        let mut turns = Vec::new();
        for _ in 0..rng.usize(..100) {
            let owner = owners[rng.usize(..owners.len())];
            let most = capacity.div_ceil(1 << rng.u32(..8));
            let amount = rng.usize(1..=most);
            let any_hold = rng.usize(..holds.len().max(1));
            match rng.u32(..8) {
                0 if !holds.is_empty() => drop(holds.swap_remove(any_hold)),
                1 if !holds.is_empty() => drop(holds[any_hold].grow(amount)),
                2 if !turns.is_empty() => drop(turns.swap_remove(rng.usize(..turns.len()))),
                3 | 4 => turns.push(pool.queue(owner, amount, rng.i128(..))),
                _ => holds.extend(pool.take(owner, amount)),
            }
            turns.retain_mut(|turn| turn.now_or_never().map(|hold| holds.push(hold)).is_none());
            assert!(holds.iter().map(Hold::amount).sum::<usize>() <= capacity);
        }
        for owner in owners {
            holds.extend(take_all(pool, *owner));
        }
        Self { holds, turns }
    }

    fn held(&self) -> usize {
        self.holds.iter().map(Hold::amount).sum()
    }
}

#[test]
fn whatever_one_tenant_or_caller_does_another_can_take_a_part_of_what_bystanders_leave() {
    let acme = ["ada", "bob", "cy", "di"].map(|id| owner(Some("acme"), id));
    let strangers = [owner(Some("globex"), "ada"), owner(None, "acme")];
    let loner = [owner(None, "ada")];
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let largest = [16, 300, 2000][rng.usize(..3)];
        let capacity = rng.usize(4..largest);
        let pool = Pool::new(capacity);
        let (greedy, quiet) = match rng.u32(..3) {
            0 => (&acme[..], strangers[rng.usize(..2)]),
            1 => (&loner[..], strangers[rng.usize(..2)]),
            _ => (&acme[..1], acme[1]),
        };
        let bystander = owner(Some("initech"), "eve");
        let bystanders_hold = pool.take(bystander, rng.usize(..=capacity / 3)).unwrap();
        let left = capacity - bystanders_hold.amount();

        let crowd = Crowd::run(&pool, greedy, left, &mut rng);
        let served = take_all(&pool, quiet);
        assert!(served.len() >= (left / 12).max(1), "seed {seed}");
        assert!(crowd.held() + served.len() <= left, "seed {seed}");
        // The rule costs the greedy little.
        assert!(crowd.held() + 2 >= left * 3 / 4, "seed {seed}");

        drop((crowd.holds, crowd.turns, served, bystanders_hold));
        assert!(pool.is_unused(), "seed {seed}");
    }
}

#[test]
fn a_lone_caller_gets_most_of_a_pool_and_the_sole_one_all() {
    for (owner, share, shortage) in [
        (Owner::SOLE, 1024, Shortage::Full),
        (owner(None, "ada"), 896, Shortage::CallersShare),
        (owner(Some("acme"), "ada"), 784, Shortage::CallersShare),
    ] {
        let pool = Pool::new(1024);
        let holds = take_all(&pool, owner);
        assert_eq!((holds.len(), pool.largest_share(owner)), (share, share));
        assert_eq!(pool.take(owner, 1).unwrap_err(), shortage);
        assert_eq!(take_all(&Pool::new(1), owner).len(), 1);
    }
}

#[test]
fn a_caller_whose_colleagues_hold_more_hears_of_the_tenants_share() {
    let pool = Pool::new(1024);
    let _ada = take_all(&pool, owner(Some("acme"), "ada"));
    let bob = owner(Some("acme"), "bob");
    let _bob = take_all(&pool, bob);
    assert_eq!(pool.take(bob, 1).unwrap_err(), Shortage::TenantsShare);
}

#[test]
fn two_who_keep_asking_end_up_with_equal_parts() {
    let pool = Pool::new(1000);
    let owners = [owner(None, "ada"), owner(None, "bob")];
    let mut holds = owners.map(|owner| take_all(&pool, owner));
    for _ in 0..1000 {
        for (owner, held) in iter::zip(owners, &mut holds) {
            held.pop();
            held.extend(take_all(&pool, owner));
        }
    }
    let [first, second] = holds.map(|held| held.len());
    assert!(
        first.abs_diff(second) <= 8 && first > 450,
        "{first} {second}"
    );
}

#[test]
fn tenants_take_turns_then_their_callers_and_each_callers_lowest_rank_goes_first() {
    let pool = Pool::new(1);
    let ada = owner(Some("acme"), "ada");
    let bob = owner(Some("acme"), "bob");
    let eve = owner(Some("globex"), "eve");
    let mut hold = pool.take(ada, 1).unwrap();
    let requests = [
        ("ada 2", ada, 2),
        ("ada 1", ada, 1),
        ("bob 1", bob, 1),
        ("bob 2", bob, 2),
        ("eve 1", eve, 8),
        ("eve 2", eve, 9),
    ];
    let mut turns =
        Vec::from(requests.map(|(name, owner, rank)| (name, pool.queue(owner, 1, rank))));
    let mut order = Vec::new();
    while !turns.is_empty() {
        drop(hold);
        let mut waiting = turns.iter_mut().enumerate();
        let served = waiting.find_map(|(index, (_, turn))| Some((index, turn.now_or_never()?)));
        let (index, next) = served.unwrap();
        order.push(turns.remove(index).0);
        hold = next;
    }
    assert_eq!(
        order,
        ["eve 1", "bob 1", "eve 2", "ada 1", "bob 2", "ada 2"]
    );
}

#[test]
fn one_who_stops_waiting_leaves_nothing_behind_and_holds_nobody_up() {
    let pool = Pool::new(10);
    let hold = pool.take(Owner::SOLE, 8).unwrap();
    let large = pool.queue(Owner::SOLE, 10, 0);
    let mut small = pool.queue(Owner::SOLE, 3, 1);
    let other = pool.take(Owner::SOLE, 2).unwrap();
    drop(hold);
    assert!((&mut small).now_or_never().is_none());
    drop(large);
    assert_eq!(small.now_or_never().unwrap().amount(), 3);
    drop(other);
    assert!(pool.is_unused());
}
