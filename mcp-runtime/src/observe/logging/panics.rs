//! Logs a panic by its place. Rust's own report would print its message, unmasked.

use super::hint::hint;
use crate::{mask::Masker, panic::backtrace};

pub(super) fn log_from_now_on(with_message: bool, masker: Masker) {
    std::panic::set_hook(Box::new(move |panic| {
        let message = panic.payload_as_str().filter(|_| with_message);
        let backtrace = backtrace();
        tracing::error!(
            file = panic.location().map(|place| place.file()),
            line = panic.location().map(|place| place.line()),
            detail = message.map(|message| masker.mask(message)).as_deref(),
            hint = hint(with_message, backtrace.is_none()),
            backtrace = backtrace.as_ref().map(tracing::field::display),
            "A thread or task panicked"
        );
    }));
}
