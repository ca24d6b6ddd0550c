//! Checks of values that only the compiler knows. Each fails by a panic in a `const`.
//!
//! `#[track_caller]` makes the compiler show the call, which has the span of the user's token.

mod keys;
mod message;
mod names;
mod served;

pub use keys::{Keys, check_keys, refuse_secret_name, require, require_setting};
pub use names::{Names, ensure_aliases_are_free};
pub use served::OwnListed;

#[track_caller]
pub const fn ensure_ordered(least: f64, most: f64, message: &str) {
    assert!(least <= most, "{}", message);
}

#[track_caller]
pub const fn ensure_positive(cap: usize, message: &str) {
    assert!(cap > 0, "{}", message);
}
