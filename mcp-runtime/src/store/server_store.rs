//! One server's view of its store: its own names, encrypted values, and a bound on each wait.
//!
//! A key is `SERVER:1:NAME`, where 1 is the version of the layout.

use std::{
    any::Any,
    collections::HashMap,
    iter,
    sync::{Arc, Mutex, Once, PoisonError, Weak},
    time::Duration,
};

#[cfg(feature = "file-store")]
use super::FileStore;
use super::{Allowance, Cipher, Listener, MemoryStore, Pace, Store, StoreFuture, health::Health};
use crate::mask::Masker;

const LAYOUT_VERSION: u8 = 1;
const COMMAND_TIMEOUT: Duration = Duration::from_secs(3);
const PROBE_LIFETIME: Duration = Duration::from_millis(100);

/// The store failed, and the log says why. The command may still take effect, at any later time.
#[derive(Debug)]
pub(crate) struct Unavailable;

/// Where a server's records are.
pub(crate) enum Backend {
    Memory(MemoryStore),
    #[cfg(feature = "file-store")]
    File(FileStore),
    /// Redis, or the program's own store.
    Shared(Arc<dyn Store>),
}

pub(crate) struct ServerStore {
    backend: Backend,
    /// Whether other replicas may use the store at the same time.
    pub is_shared: bool,
    /// Whether the records outlive this process.
    pub is_durable: bool,
    /// Tells this memory store from that of another replica, or of an earlier run of the server.
    pub memory_id: Option<u64>,
    /// What the quotas share out.
    pub max_bytes: usize,
    parts: Mutex<HashMap<&'static str, Arc<dyn Any + Send + Sync>>>,
    prefix: String,
    cipher: Cipher,
    previous_cipher: Option<Cipher>,
    masker: Masker,
    health: Arc<Health>,
    /// A record that no key opens is met again at each sweep, so only the first is logged.
    unreadable_record: Once,
}

/// A value that was read.
pub(crate) struct Stored {
    /// What a swap must expect.
    pub sealed: Vec<u8>,
    pub contents: Vec<u8>,
}

/// 128 random bits, as 32 hex digits.
pub(crate) fn random_id() -> Result<String, Unavailable> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|_| Unavailable)?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}

impl ServerStore {
    pub fn new(
        backend: Backend,
        max_bytes: usize,
        server: &str,
        cipher: Cipher,
        previous_cipher: Option<Cipher>,
        masker: Masker,
    ) -> Self {
        let is_durable = !matches!(backend, Backend::Memory(_));
        Self {
            is_shared: matches!(backend, Backend::Shared(_)),
            is_durable,
            memory_id: (!is_durable).then(|| getrandom::u64().unwrap_or_default()),
            backend,
            max_bytes,
            parts: Mutex::default(),
            prefix: format!("{server}:{LAYOUT_VERSION}:"),
            cipher,
            previous_cipher,
            masker,
            health: Arc::default(),
            unreadable_record: Once::new(),
        }
    }

    /// Opens the store's file, if it has one, and begins to probe. A shared store that is down does
    /// not stop start-up, since plain calls need none.
    pub async fn start(self: Arc<Self>) -> Result<(), String> {
        #[cfg(feature = "file-store")]
        if let Backend::File(file) = &self.backend {
            file.open().await.map_err(|error| error.to_string())?;
        }
        if self.is_durable {
            tokio::spawn(Self::probe(Arc::downgrade(&self)));
        }
        Ok(())
    }

    /// Notices a failure, and its end, while no request uses the store.
    async fn probe(store: Weak<Self>) {
        while let Some(store) = store.upgrade() {
            if let Ok(id) = random_id() {
                let name = format!("probe:{id}");
                let _ = store.create(&name, &[], PROBE_LIFETIME).await;
            }
            let health = Arc::clone(&store.health);
            drop(store);
            health.next_probe().await;
        }
    }

    pub fn is_down(&self) -> bool {
        self.health.is_down()
    }

    /// A short name for something that the store must not learn, such as who a caller is.
    pub fn name_for(&self, secret: &impl serde::Serialize) -> String {
        self.cipher.name_for(secret)
    }

    /// The same as a number.
    pub fn number_for(&self, secret: &impl serde::Serialize) -> u64 {
        self.cipher.number_for(secret)
    }

    /// The number that `MCP_STATE_KEY_PREVIOUS` gives, or the same again without one.
    pub fn previous_number_for(&self, secret: &impl serde::Serialize) -> u64 {
        let cipher = self.previous_cipher.as_ref().unwrap_or(&self.cipher);
        cipher.number_for(secret)
    }

    /// What this process keeps about one part of the store, which the first to ask makes.
    pub(super) fn part<T: Any + Send + Sync>(
        &self,
        name: &'static str,
        make: impl Fn() -> T,
    ) -> Arc<T> {
        let mut parts = self.parts.lock().unwrap_or_else(PoisonError::into_inner);
        let part = parts.entry(name).or_insert_with(|| Arc::new(make()));
        let part = Arc::clone(part).downcast();
        part.expect("a part's name is used with one type")
    }

    /// [`name_for`](Self::name_for), and then the name that `MCP_STATE_KEY_PREVIOUS` gives.
    pub fn names_for(&self, secret: &impl serde::Serialize) -> Vec<String> {
        let ciphers = self.ciphers();
        ciphers.map(|cipher| cipher.name_for(secret)).collect()
    }

    pub fn seal(&self, name: &str, contents: &[u8]) -> Result<Vec<u8>, Unavailable> {
        self.cipher.seal(name, contents).ok_or(Unavailable)
    }

    /// For a value that came from outside, where one that does not open says nothing of the keys.
    pub fn open_untrusted(&self, name: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        self.ciphers().find_map(|cipher| cipher.open(name, sealed))
    }

    pub fn open(&self, name: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        let contents = self.open_untrusted(name, sealed);
        if contents.is_none() {
            self.unreadable_record.call_once(|| {
                tracing::error!(
                    "The store has a record that this server's keys do not open. Give all replicas the same \
                     MCP_STATE_KEY, and after changing it set MCP_STATE_KEY_PREVIOUS to the old one. \
                     Such records stay until they expire, and are not logged again"
                );
            });
        }
        contents
    }

    pub async fn read_sealed(&self, name: &str) -> Result<Option<Vec<u8>>, Unavailable> {
        self.run(self.store().get(&self.key(name))).await
    }

    pub async fn read(&self, name: &str) -> Result<Option<Stored>, Unavailable> {
        let Some(sealed) = self.read_sealed(name).await? else {
            return Ok(None);
        };
        let contents = self.open(name, &sealed).ok_or(Unavailable)?;
        Ok(Some(Stored { sealed, contents }))
    }

    /// [`Store::swap`], of sealed values.
    pub async fn swap(
        &self,
        name: &str,
        expected: Option<&[u8]>,
        new: Option<(&[u8], Duration)>,
    ) -> Result<bool, Unavailable> {
        let key = self.key(name);
        let has_swapped = self.run(self.store().swap(&key, expected, new)).await?;
        let has_created = has_swapped && expected.is_none() && new.is_some();
        if has_created && self.health.record_write() {
            tracing::warn!("The store is up again");
        }
        Ok(has_swapped)
    }

    /// Returns whether the name was free.
    pub async fn create(
        &self,
        name: &str,
        contents: &[u8],
        lifetime: Duration,
    ) -> Result<bool, Unavailable> {
        let sealed = self.seal(name, contents)?;
        self.swap(name, None, Some((&sealed, lifetime))).await
    }

    /// For tidying up. What a failure leaves behind will expire.
    pub async fn discard(&self, name: &str) {
        if let Ok(Some(sealed)) = self.read_sealed(name).await {
            let _ = self.swap(name, Some(&sealed), None).await;
        }
    }

    pub async fn enter(
        &self,
        set: &str,
        member: &str,
        lifetime: Duration,
    ) -> Result<usize, Unavailable> {
        let key = self.key(set);
        self.run(self.store().enter(&key, member, lifetime)).await
    }

    /// For tidying up, like [`discard`](Self::discard).
    #[cfg(any(feature = "sign-in", test))]
    pub async fn leave(&self, set: &str, member: &str) {
        let _ = self.enter(set, member, Duration::ZERO).await;
    }

    pub async fn members(&self, set: &str) -> Result<Vec<String>, Unavailable> {
        self.run(self.store().members(&self.key(set))).await
    }

    pub fn allowance_named(&self, name: &str, pace: Pace) -> Allowance {
        let key = self.key(name);
        Allowance { key, pace }
    }

    pub async fn spend(
        &self,
        allowances: &[Allowance],
    ) -> Result<Option<(usize, Duration)>, Unavailable> {
        self.run(self.store().spend(allowances)).await
    }

    pub async fn publish(&self, channel: &str, contents: &[u8]) -> Result<(), Unavailable> {
        let sealed = self.seal(channel, contents)?;
        let key = self.key(channel);
        self.run(self.store().publish(&key, &sealed)).await
    }

    /// The listener gets sealed messages.
    pub async fn listen(&self, channel: &str, listener: Listener) -> Result<(), Unavailable> {
        let key = self.key(channel);
        self.run(self.store().listen(&key, listener)).await
    }

    fn store(&self) -> &dyn Store {
        match &self.backend {
            Backend::Memory(store) => store,
            #[cfg(feature = "file-store")]
            Backend::File(store) => store,
            Backend::Shared(store) => &**store,
        }
    }

    fn ciphers(&self) -> impl Iterator<Item = &Cipher> {
        iter::once(&self.cipher).chain(&self.previous_cipher)
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    async fn run<T>(&self, command: StoreFuture<'_, T>) -> Result<T, Unavailable> {
        let reply = tokio::time::timeout(COMMAND_TIMEOUT, command).await;
        let reply = reply.unwrap_or_else(|_| Err("it did not answer in time".into()));
        reply.map_err(|error| {
            if self.health.record_failure() {
                tracing::error!(
                    "The store is down: {}. New tasks and confirmed writes are refused, and rates are counted locally",
                    self.masker.mask(error.to_string().trim_end_matches('.'))
                );
            }
            Unavailable
        })
    }
}
