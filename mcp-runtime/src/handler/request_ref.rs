//! The server's own id for a request. A client's id is no use for that, since most of them are 1.

use std::{
    fmt,
    hash::{BuildHasher, Hasher, RandomState},
    num::NonZeroU64,
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering},
    },
};

const SHOWN_BYTES: usize = 12;

/// A request's number in this process, so that making one costs a single addition.
///
/// It is shown as 96 bits of a hash of that number, under a random key of the process. So no two
/// replicas show the same, and a caller who is told two cannot count the requests between them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RequestRef(NonZeroU64);

impl RequestRef {
    pub fn new() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self(NonZeroU64::MIN.saturating_add(COUNT.fetch_add(1, Ordering::Relaxed)))
    }
}

impl fmt::Display for RequestRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let mut hasher = KEY.build_hasher();
        hasher.write_u64(self.0.get());
        let high = hasher.finish();
        hasher.write_u8(0);
        let bits = [high, hasher.finish()].map(u64::to_be_bytes);
        // Each log line shows one, and this takes a fraction of the time of `{:016x}`.
        let mut digits = [0; 2 * SHOWN_BYTES];
        hex::encode_to_slice(&bits.as_flattened()[..SHOWN_BYTES], &mut digits)
            .map_err(|_| fmt::Error)?;
        f.write_str(str::from_utf8(&digits).map_err(|_| fmt::Error)?)
    }
}

tokio::task_local! {
    static IN_SCOPE: Option<RequestRef>;
}

/// Runs `work` so that its log lines name this request.
pub(crate) fn scope<F: Future>(
    request_ref: Option<RequestRef>,
    work: F,
) -> impl Future<Output = F::Output> {
    IN_SCOPE.scope(request_ref, work)
}

pub(super) fn in_scope() -> Option<RequestRef> {
    IN_SCOPE.try_get().ok().flatten()
}
