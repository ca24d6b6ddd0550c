//! Keeps the reading of a large reply off the threads that serve.

use crate::handler::{blocking::blocking, result::ceiling};

/// A smaller reply is read in a few milliseconds, which is not worth a change of thread.
const LARGE_BYTES: usize = 1 << 20;

pub(crate) fn is_large(bytes: usize) -> bool {
    bytes >= LARGE_BYTES
}

/// Runs `work`, whose time grows with a reply of this size.
pub(crate) async fn read<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    match is_large(bytes) {
        true => blocking(ceiling::carried(work)).await,
        false => work(),
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;
    use crate::handler::result::Output;

    #[tokio::test]
    async fn only_a_large_reply_is_read_on_another_thread_and_under_the_same_ceiling() {
        for (bytes, is_here) in [(LARGE_BYTES - 1, true), (LARGE_BYTES, false)] {
            let work = || (thread::current().id(), Output::data(&vec![7; 100]));
            let (reader, output) = ceiling::scope(50, read(bytes, work)).await;
            assert_eq!(reader == thread::current().id(), is_here);
            assert!(output.is_err());
        }
    }
}
