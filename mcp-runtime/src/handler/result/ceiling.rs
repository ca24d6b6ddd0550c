//! A bound on the work that a result can cause once it is clear that it will be refused.
//!
//! The ceiling is some way above the byte cap. So a refusal can mostly give the exact size, and
//! masking may still shrink a result to fit.

use super::{Content, Form, bounded::CEILING};

/// Stops each serialization inside `work` at `bytes`.
pub(crate) fn scope<F: Future>(bytes: usize, work: F) -> impl Future<Output = F::Output> {
    CEILING.scope(bytes, work)
}

pub(crate) fn sync_scope<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    CEILING.sync_scope(bytes, work)
}

/// `work`, under the ceiling that holds here, to be run on another thread.
#[cfg(feature = "upstream")]
pub(crate) fn carried<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let bytes = CEILING.try_get().unwrap_or(usize::MAX);
    move || sync_scope(bytes, work)
}

/// Drops text that is over the ceiling, and media that are over their cap, before they are masked
/// and copied.
pub(crate) fn hold(form: Form, ceiling: usize, media_cap: usize) -> Form {
    let total = |size: fn(&Content) -> usize| match &form {
        Form::Parts(parts) if !parts.is_error => parts.content.iter().map(size).sum(),
        Form::Messages(messages) => messages.iter().map(|it| size(&it.content)).sum(),
        _ => 0,
    };
    let media = match &form {
        Form::Bytes(bytes) => bytes.len(),
        _ => total(Content::media_bytes),
    };
    if media > media_cap {
        Form::OverMediaCap { bytes: media }
    } else if total(Content::text_bytes) > ceiling {
        Form::OverCeiling { items: 0 }
    } else {
        form
    }
}
