//! What is wrong with a skill, and how to mend it.

use std::io;

pub(crate) struct Flaw {
    pub(crate) problem: String,
    pub(crate) fix: String,
}

impl Flaw {
    pub(super) fn new(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            problem: problem.into(),
            fix: fix.into(),
        }
    }

    pub(super) fn at(self, place: impl std::fmt::Display) -> Self {
        Self::new(format!("{place}: {}", self.problem), self.fix)
    }

    pub(super) fn unreadable(path: &str, error: &io::Error) -> Self {
        let fix = "write the path from the folder that has `Cargo.toml`";
        match error.kind() {
            io::ErrorKind::NotFound => Self::new(format!("there is no `{path}`"), fix),
            kind => Self::new(
                format!("`{path}` cannot be read: {kind}"),
                "check what is at that path",
            ),
        }
    }
}
