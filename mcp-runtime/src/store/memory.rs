//! The store of a server that has no replicas.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::{Allowance, Ledger, Listener, Store, StoreError, StoreFuture, capacity::Capacity};

/// A [`Store`] in this process's memory. Clones share their contents.
///
/// ```
/// use mcp_runtime::{Server, store::MemoryStore};
///
/// let server = Server::new("reports", "1.0.0").with_store(MemoryStore::new(64 << 20));
/// ```
#[derive(Clone)]
pub struct MemoryStore(Arc<Inner>);

struct Inner {
    contents: Mutex<Contents>,
    ledger: Ledger,
    listeners: Mutex<Vec<(String, Listener)>>,
}

/// A key, and a member if that key is a set.
type Location = (String, Option<String>);

struct Contents {
    start: Instant,
    capacity: Capacity,
    entries: BTreeMap<Location, (Vec<u8>, Duration)>,
    by_expiry: BTreeSet<(Duration, Location)>,
    set_sizes: HashMap<String, usize>,
}

impl MemoryStore {
    /// A store that holds at most `max_bytes`.
    pub fn new(max_bytes: usize) -> Self {
        Self(Arc::new(Inner {
            contents: Mutex::new(Contents {
                start: Instant::now(),
                capacity: Capacity::new(max_bytes),
                entries: BTreeMap::new(),
                by_expiry: BTreeSet::new(),
                set_sizes: HashMap::new(),
            }),
            ledger: Ledger::new(),
            listeners: Mutex::default(),
        }))
    }

    pub(super) fn max_bytes(&self) -> usize {
        self.contents().capacity.max_bytes()
    }

    /// Without what has expired.
    fn contents(&self) -> MutexGuard<'_, Contents> {
        let mut contents = (self.0.contents.lock()).unwrap_or_else(PoisonError::into_inner);
        let now = contents.start.elapsed();
        while let Some((_, location)) = contents.by_expiry.first().filter(|it| it.0 <= now).cloned()
        {
            contents.remove(&location);
        }
        contents
    }

    fn listeners(&self) -> MutexGuard<'_, Vec<(String, Listener)>> {
        (self.0.listeners.lock()).unwrap_or_else(PoisonError::into_inner)
    }
}

impl Contents {
    fn remove(&mut self, location: &Location) {
        let Some((value, expiry)) = self.entries.remove(location) else {
            return;
        };
        self.capacity.remove(value.len());
        self.by_expiry.remove(&(expiry, location.clone()));
        if let Some(size) = self.set_sizes.get_mut(&location.0) {
            *size -= 1;
            if *size == 0 {
                self.set_sizes.remove(&location.0);
            }
        }
    }

    fn put(
        &mut self,
        location: Location,
        value: &[u8],
        lifetime: Duration,
    ) -> Result<(), StoreError> {
        if !lifetime.is_zero() {
            let old_length = self.entries.get(&location).map(|(old, _)| old.len());
            self.capacity.check(old_length, value.len())?;
        }
        self.remove(&location);
        if !lifetime.is_zero() {
            let expiry = self.start.elapsed().saturating_add(lifetime);
            self.capacity.add(value.len());
            if location.1.is_some() {
                *self.set_sizes.entry(location.0.clone()).or_default() += 1;
            }
            self.by_expiry.insert((expiry, location.clone()));
            self.entries.insert(location, (value.to_vec(), expiry));
        }
        Ok(())
    }
}

impl Store for MemoryStore {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        Box::pin(async move {
            let contents = self.contents();
            let entry = contents.entries.get(&(key.to_owned(), None));
            Ok(entry.map(|(value, _)| value.clone()))
        })
    }

    fn swap<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        new: Option<(&'a [u8], Duration)>,
    ) -> StoreFuture<'a, bool> {
        Box::pin(async move {
            let mut contents = self.contents();
            let location = (key.to_owned(), None);
            if contents.entries.get(&location).map(|(value, _)| &**value) != expected {
                return Ok(false);
            }
            let (value, lifetime) = new.unwrap_or_default();
            contents.put(location, value, lifetime).map(|()| true)
        })
    }

    fn enter<'a>(
        &'a self,
        set: &'a str,
        member: &'a str,
        lifetime: Duration,
    ) -> StoreFuture<'a, usize> {
        Box::pin(async move {
            let mut contents = self.contents();
            contents.put((set.to_owned(), Some(member.to_owned())), &[], lifetime)?;
            Ok(contents.set_sizes.get(set).copied().unwrap_or(0))
        })
    }

    fn members<'a>(&'a self, set: &'a str) -> StoreFuture<'a, Vec<String>> {
        Box::pin(async move {
            let contents = self.contents();
            let places = contents.entries.range((set.to_owned(), None)..);
            let places = places.map(|it| it.0).take_while(|(key, _)| key == set);
            Ok(places.filter_map(|(_, member)| member.clone()).collect())
        })
    }

    fn spend<'a>(
        &'a self,
        allowances: &'a [Allowance],
    ) -> StoreFuture<'a, Option<(usize, Duration)>> {
        Box::pin(async move {
            let wait = |it: &Allowance| self.0.ledger.count(&it.key, it.pace).err();
            Ok((allowances.iter().enumerate()).find_map(|(index, it)| Some((index, wait(it)?))))
        })
    }

    fn publish<'a>(&'a self, channel: &'a str, message: &'a [u8]) -> StoreFuture<'a, ()> {
        Box::pin(async move {
            for (_, listener) in self.listeners().iter().filter(|it| it.0 == channel) {
                listener(message.to_vec());
            }
            Ok(())
        })
    }

    fn listen<'a>(&'a self, channel: &'a str, listener: Listener) -> StoreFuture<'a, ()> {
        Box::pin(async move {
            self.listeners().push((channel.to_owned(), listener));
            Ok(())
        })
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_full_store_refuses_what_does_not_fit_and_takes_it_when_there_is_room() {
        let store = MemoryStore::new(40_000);
        let hour = Duration::from_secs(3600);
        let sized = |bytes: usize| vec![0; bytes];
        let small = sized(29_000);
        let large = sized(39_000);
        let huge = sized(41_000);
        assert!(store.swap("a", None, Some((&small, hour))).await.unwrap());
        assert!(
            store
                .swap("b", None, Some((&sized(11_000), hour)))
                .await
                .is_err()
        );
        assert!(
            store
                .swap("a", Some(&small), Some((&huge, hour)))
                .await
                .is_err()
        );
        assert!(
            store
                .swap("a", Some(&small), Some((&large, hour)))
                .await
                .unwrap()
        );
        assert!(store.swap("a", Some(&large), None).await.unwrap());
        assert!(store.swap("b", None, Some((&small, hour))).await.unwrap());
    }
}
