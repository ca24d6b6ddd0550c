//! Where the bytes of a [`Download`](super::Download) go. A higher layer provides that.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::handler::result::{Parts, ToolResult};

/// Takes one file. If it is dropped unfinished, it removes what was written.
pub(crate) trait Sink: Send + Sync {
    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> BoxFuture<'a, ToolResult<()>>;

    /// Gives the result that tells where the file is.
    fn finish(self: Box<Self>, media_type: String) -> BoxFuture<'static, ToolResult<Parts>>;
}

/// Makes the sink for a file of this name.
pub(crate) type Opener = Arc<dyn Fn(&str) -> Box<dyn Sink> + Send + Sync>;

tokio::task_local! {
    static OPENER: Opener;
}

pub(crate) fn scope<F: Future>(opener: Opener, handler: F) -> impl Future<Output = F::Output> {
    OPENER.scope(opener, handler)
}

/// There is none outside the call of a tool, as in a unit test.
pub(super) fn open(name: &str) -> Option<Box<dyn Sink>> {
    OPENER.try_with(|opener| opener(name)).ok()
}
