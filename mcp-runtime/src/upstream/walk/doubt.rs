//! Why a walk cannot be sure that it gave every item once.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Doubt {
    Link,
    Unreachable,
    Full,
    Loop,
    Stuck,
    Changed,
    Empty,
    NoList,
    Refused(u16),
    Total(u64, u64),
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sentence = match self {
            Self::Link => "The API links to a next page that cannot be followed safely.",
            Self::Unreachable => "The API says that there is more, but not how to ask for it.",
            Self::Full => {
                "This may be only the first page, and no way to a next one is known. Ask for a \
                 larger page, or narrow the request."
            }
            Self::Loop => "The API named a page that was already read as the next one.",
            Self::Stuck => {
                "The API did not move on when asked for the next page, so there may be more."
            }
            Self::Changed => {
                "The list changed while it was read, so items may be missing or repeated. Start \
                 again without a cursor."
            }
            Self::Empty => "The API sent a long run of empty pages, and says that there is more.",
            Self::NoList => "The API answered the request for the next page with no list.",
            Self::Refused(status) => {
                return write!(
                    f,
                    "The API refused the next page with status {status}, so there may be more. \
                     Narrow the request."
                );
            }
            Self::Total(total, given) => {
                return write!(
                    f,
                    "The API counts {total} items, but its pages held {given}."
                );
            }
        };
        f.write_str(sentence)
    }
}
