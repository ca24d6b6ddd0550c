//! Names that can be looked up quickly, as they are or loosely.

/// A longer text is no misspelled name.
const LONGEST_LOOSE_NAME: usize = 128;

/// Entries by name. Sorting by length first settles most comparisons without reading the text.
pub(in crate::schema) struct Table<T>(Vec<(String, T)>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> FromIterator<(String, T)> for Table<T> {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(entries: I) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by(|(left, _), (right, _)| order(left).cmp(&order(right)));
        Self(entries)
    }
}

#[inline]
fn order(name: &str) -> (usize, &str) {
    (name.len(), name)
}

impl<T> Table<T> {
    #[inline]
    pub fn get(&self, name: &str) -> Option<&T> {
        // The standard search does not stop at a match, which costs small tables dearly.
        let mut rest = self.0.as_slice();
        while let Some((known, entry)) = rest.get(rest.len() / 2) {
            rest = match order(name).cmp(&order(known)) {
                std::cmp::Ordering::Equal => return Some(entry),
                std::cmp::Ordering::Less => &rest[..rest.len() / 2],
                std::cmp::Ordering::Greater => &rest[rest.len() / 2 + 1..],
            };
        }
        None
    }

    #[inline]
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(name, entry)| (name.as_str(), entry))
    }
}

/// Finds the names that a text matches apart from letter case, `_` and `-`.
#[derive(Default)]
pub(in crate::schema) struct Spellings(Table<String>);

impl Spellings {
    /// Each of `aliases` comes with the name that it stands for.
    pub(super) fn of<'a>(
        names: impl Iterator<Item = &'a str>,
        aliases: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let spellings = names.map(|name| (name, name)).chain(aliases);
        let entry = |(spelling, name): (&str, &str)| Some((Self::fold(spelling)?, name.to_owned()));
        Self(spellings.filter_map(entry).collect())
    }

    /// What all the spellings of `name` have in common.
    pub fn fold(name: &str) -> Option<String> {
        if name.len() > LONGEST_LOOSE_NAME {
            return None;
        }
        let mut folded = name.to_lowercase();
        folded.retain(|character| !matches!(character, '_' | '-'));
        // A minus in front carries meaning: `-created` sorts the other way.
        if name.starts_with('-') {
            folded.insert(0, '-');
        }
        (!folded.is_empty()).then_some(folded)
    }

    /// The names in any of `all` that `text` matches, each once.
    pub fn matching_any<'a>(all: impl Iterator<Item = &'a Self>, text: &str) -> Vec<&'a str> {
        let mut all = all.filter(|spellings| !spellings.0.is_empty()).peekable();
        let Some(folded) = all.peek().and_then(|_| Self::fold(text)) else {
            return Vec::new();
        };
        let mut names: Vec<_> = all.flat_map(|it| it.matching(&folded)).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// `folded` comes from [`fold`](Self::fold).
    pub fn matching<'a>(&'a self, folded: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let entries = &self.0.0;
        let start = entries.partition_point(|(known, _)| order(known) < order(folded));
        let count = entries[start..].partition_point(|(known, _)| known == folded);
        let matches = entries[start..start + count].iter();
        matches.map(|(_, name)| name.as_str())
    }
}
