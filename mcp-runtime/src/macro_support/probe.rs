//! Chooses by type where traits alone cannot, because the cases overlap.

use std::{marker::PhantomData, ops::Deref};

/// A question about `T`.
///
/// Each rank derefs to the next, so a method call finds the first rank whose `impl` admits `T`.
/// That works only where `T` is concrete, which it is in generated code.
///
/// A rank means nothing alone: each method has its own order, from the most particular case to the
/// most general. A case in italics is a mistake. One in brackets is reported elsewhere, and is
/// silent here. "Any" is every type that is left.
///
/// | Method | 0 | 1 | 2 | 3 | 4 | 5 | 6 |
/// |---|---|---|---|---|---|---|---|
/// | `parameter` | rmcp's `Parameters`, uploads | an argument | supplied by the server | (an unfit `State` or `Env`), *other files* | (not `Send`) | *a secret* | *any* |
/// | `argument` | uploads | an argument | *supplied by the server* | *other files* | | *a secret* | *any* |
/// | `argument_as_text` | integers | *any* | | | | | |
/// | `flattened` | *`Option`* | *known to be no object* | an argument | | | *a secret* | *any* |
/// | `setting` | *`Option`* | `Clone` | *any* | | | | |
/// | `limit` | unsigned | *any* | | | | | |
/// | `strict_cursor` | the page's position | *it cannot be stored* | *another position* | *no `Option`* | (no page) | *neither* | |
/// | `relaxed_cursor` | text, and a page | *any, and a page* | no page | | | | |
/// | `default_value` | `Option` | any | | | | | |
/// | `default_text` | `Option` of text | text | *any* | | | | |
/// | `publisher` | `Serialize` | any: not published | | | | | |
/// | `returned` | `Result` | any | | | | | |
/// | `error` | a `ToolError` source | *any* | | | | | |
/// | `tool_result` | text, `()`, `Reply`, `Page`, rmcp's results, `Download`, *other files* | `Reply<T>`, *`Result`*, (a page's position) | data | *a secret* | *an unfit `Reply` or `Page`* | *any* | |
/// | `resource_result` | sent as it is, *`()`*, *`Download`* | `Option` of data, *`Result`* | data | *a secret* | | *any* | |
/// | `prompt_result` | text, messages | | | | | *any* | |
/// | `event_result` | `Events` | (an event's position) | *a secret* | *an unfit payload* | | *any* | |
/// | `event_cursor` | the events' position | *it cannot be stored* | *another position* | *no `Option`* | (no `Events`) | | |
/// | `event_limit` | a count | *any* | | | | | |
/// | `require_page` | `Page` | *any* | | | | | |
/// | `constrained` | `Option`, `Patch` | any | | | | | |
/// | `number` | *known to be no number* | arithmetic | *a date or time* | *text* | any | | |
/// | `list` | *known to be no list* | *a number, date or time* | *text* | any | | | |
/// | `refuse_*`, and the other checks of constraints | *what it refuses* | any | | | | | |
pub struct Probe<const RANK: u8, T>(PhantomData<fn() -> T>);

pub const fn probe<T>() -> Probe<0, T> {
    Probe(PhantomData)
}

macro_rules! falls_back {
    ($($rank:literal => $next:literal),+) => {$(
        impl<T> Deref for Probe<$rank, T> {
            type Target = Probe<$next, T>;

            fn deref(&self) -> &Self::Target {
                &Probe(PhantomData)
            }
        }
    )+};
}

falls_back!(0 => 1, 1 => 2, 2 => 3, 3 => 4, 4 => 5, 5 => 6);

/// Stands for a value in a program that has a compile error, and so never runs.
pub fn reported<T>() -> T {
    unreachable!("a program with this mistake does not compile")
}
