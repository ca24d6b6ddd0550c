//! What differs between two schemas, kept apart from where they are used.
//!
//! A definition may be reached by exponentially many paths. Its differences are found once and
//! shared, and get their paths only when they are listed.

use std::{
    collections::{HashMap, HashSet},
    fmt::Display,
    rc::Rc,
};

/// A shared definition with more differences than this is spelled out only at its first use.
const MAX_REPEATED: usize = 8;
const CACHED_SCHEMA: &str =
    "a client that is still connected checks results against the old schema, and refuses these";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Difference {
    pub path: String,
    pub breaking: bool,
    /// It breaks no program, but may fail a call.
    pub warning: bool,
    pub message: String,
}

impl Difference {
    pub fn new(path: &str, breaking: bool, message: impl Into<String>) -> Self {
        let (path, message) = (path.to_owned(), message.into());
        Self {
            path,
            breaking,
            warning: false,
            message,
        }
    }

    pub fn warning(path: &str, message: impl Into<String>) -> Self {
        Self {
            warning: true,
            ..Self::new(path, false, message)
        }
    }
}

#[derive(Default)]
pub(super) struct Differences {
    entries: Vec<Entry>,
    pub breaking: usize,
    pub total: usize,
    /// How many levels of nested differences there are.
    pub height: usize,
    /// They hold only if a recursive type that was still being compared turns out the same.
    pub is_provisional: bool,
}

/// Each path is a step from the schemas that were compared, such as `.name` or `[]`.
enum Entry {
    Own(Difference),
    Nested(String, Rc<Differences>),
}

impl Differences {
    pub fn provisional() -> Self {
        Self {
            is_provisional: true,
            ..Self::default()
        }
    }

    pub fn add(&mut self, step: &str, breaking: bool, message: impl Into<String>) {
        self.count(breaking.into(), 1);
        let difference = Difference::new(step, breaking, message);
        self.entries.push(Entry::Own(difference));
    }

    /// Adds a change that breaks nothing. `widens_output` says that the old schema refuses a result
    /// which the new one admits.
    pub fn add_widening(&mut self, step: &str, widens_output: bool, message: impl Into<String>) {
        if !widens_output {
            return self.add(step, false, message);
        }
        self.count(0, 1);
        let message = format!("{}; {CACHED_SCHEMA}", message.into());
        self.entries
            .push(Entry::Own(Difference::warning(step, message)));
    }

    pub fn nest(&mut self, step: &str, nested: Rc<Self>) {
        self.is_provisional |= nested.is_provisional;
        if nested.total > 0 {
            self.count(nested.breaking, nested.total);
            self.height = self.height.max(nested.height + 1);
            self.entries.push(Entry::Nested(step.to_owned(), nested));
        }
    }

    fn count(&mut self, breaking: usize, total: usize) {
        self.breaking = self.breaking.saturating_add(breaking);
        self.total = self.total.saturating_add(total);
    }

    pub fn list(&self, root: &str) -> Vec<Difference> {
        let mut listed = Vec::new();
        self.list_into(root, &mut listed, &mut HashMap::new());
        // Keywords beside a union are in each of its alternatives.
        let mut seen = HashSet::new();
        listed.retain(|difference| seen.insert(difference.clone()));
        listed
    }

    fn list_into(
        &self,
        path: &str,
        listed: &mut Vec<Difference>,
        first_uses: &mut HashMap<*const Self, String>,
    ) {
        for entry in &self.entries {
            let (path, nested) = match entry {
                Entry::Nested(step, nested) => (format!("{path}{step}"), nested),
                Entry::Own(own) => {
                    let path = format!("{path}{}", own.path);
                    listed.push(Difference {
                        path,
                        ..own.clone()
                    });
                    continue;
                }
            };
            match first_uses.get(&Rc::as_ptr(nested)) {
                Some(first) if *first == path => {}
                Some(first) if nested.total > MAX_REPEATED => {
                    let message = format!("changed in the same way as {first}");
                    listed.push(Difference::new(&path, nested.breaking > 0, message));
                }
                _ => {
                    first_uses.insert(Rc::as_ptr(nested), path.clone());
                    nested.list_into(&path, listed, first_uses);
                }
            }
        }
    }
}

pub(crate) fn changed<T: PartialEq + Display>(
    what: &str,
    old: Option<T>,
    new: Option<T>,
) -> Option<String> {
    match (old, new) {
        (Some(old), Some(new)) if old != new => Some(format!("{what} was {old}, now {new}")),
        (Some(old), None) => Some(format!("{what} was {old}, now none")),
        (None, Some(new)) => Some(format!("{what} added: {new}")),
        _ => None,
    }
}
