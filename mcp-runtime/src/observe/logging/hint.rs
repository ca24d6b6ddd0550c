//! What a failure's line says of the things that it leaves out.

/// How the operator can see them. Only a panic can lack a backtrace.
pub(crate) fn hint(has_cause: bool, lacks_backtrace: bool) -> Option<&'static str> {
    match (has_cause, lacks_backtrace) {
        (false, false) => Some("LOG_ERROR_DETAIL=true logs the cause"),
        (false, true) => {
            Some("LOG_ERROR_DETAIL=true logs the cause, and RUST_BACKTRACE=1 a backtrace")
        }
        (true, true) => Some("RUST_BACKTRACE=1 logs a backtrace"),
        (true, false) => None,
    }
}
