//! Logs a panic by its place. Rust's own report would print its message, unmasked.

use crate::{mask::Masker, panic::backtrace};

pub(super) fn log_from_now_on(with_message: bool, masker: Masker) {
    std::panic::set_hook(Box::new(move |panic| {
        let message = panic.payload_as_str().filter(|_| with_message);
        tracing::error!(
            file = panic.location().map(|place| place.file()),
            line = panic.location().map(|place| place.line()),
            detail = message.map(|message| masker.mask(message)).as_deref(),
            hint = (!with_message).then_some("LOG_ERROR_DETAIL=true logs the cause"),
            backtrace = backtrace().map(tracing::field::display),
            "A thread or task panicked"
        );
    }));
}
