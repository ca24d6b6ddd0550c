use std::{collections::HashMap, fmt, path::PathBuf, str::FromStr};

use super::{
    ConfigKey, Secret, StartError,
    field::{Fallback, Field, Parsed, Setting},
    source::{Findings, Source},
    text_file,
    variables::{self, Variables},
};
use crate::mask::Masker;

/// Reads keys, and collects what is wrong with them instead of stopping at the first.
pub struct Reader {
    source: Source,
    masker: Masker,
    findings: Findings,
    /// The program's own keys.
    declared: Vec<&'static str>,
    /// What the file of each secret held. A pipe can be read only once.
    from_files: HashMap<String, Given<Secret>>,
    /// The keys that were read as secrets, set or not.
    #[cfg(feature = "cli")]
    secret_keys: Vec<String>,
    /// Each variable that an import sends to its API, with an origin that it goes to.
    #[cfg(feature = "openapi")]
    pub(crate) destinations: Vec<(VariableId, String)>,
    /// Every scope that somebody can get, if the server signs people in.
    #[cfg(feature = "sign-in")]
    pub(crate) granted_scopes: Option<Vec<String>>,
    /// What only `check` shows, each after the name of its rule. No other command keeps notes.
    notes: Option<Vec<(&'static str, String)>>,
}

/// A variable's name, and its value if code has set that. Merged servers may each have their own.
#[cfg(feature = "openapi")]
type VariableId = (String, Option<String>);

/// What the operator gave for a key.
#[derive(Clone)]
enum Given<T> {
    Value(T),
    Unset,
    /// The problem is recorded.
    Invalid,
}

impl Reader {
    pub(crate) fn new(source: Source, masker: Masker) -> Self {
        Self {
            findings: source.findings(),
            source,
            masker,
            declared: Vec::new(),
            from_files: HashMap::new(),
            #[cfg(feature = "cli")]
            secret_keys: Vec::new(),
            #[cfg(feature = "openapi")]
            destinations: Vec::new(),
            #[cfg(feature = "sign-in")]
            granted_scopes: None,
            notes: None,
        }
    }

    /// Keeps a key of the program that ends in `_FILE` from being taken for the file of a secret.
    pub(crate) fn declare(&mut self, keys: &[ConfigKey]) {
        self.declared.extend(keys.iter().map(|key| key.name));
    }

    /// Reads with more variables from code, which win over those that the source has already.
    pub(crate) fn with_variables<T>(
        &mut self,
        variables: Variables,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let own = self.source.from_code.clone();
        self.source.from_code.extend(variables);
        let outcome = read(self);
        self.source.from_code = own;
        outcome
    }

    pub(crate) fn masker(&self) -> &Masker {
        &self.masker
    }

    /// Whether the operator gave the key a value, valid or not.
    pub(crate) fn is_set(&self, key: &str) -> bool {
        let mut findings = Findings::default();
        self.source.text(key, false, &mut findings).is_some()
            || !findings.problems.is_empty()
            || !matches!(self.from_files.get(key), None | Some(Given::Unset))
    }

    #[cfg(feature = "openapi")]
    pub(crate) fn id_of(&self, key: &str) -> VariableId {
        (key.to_owned(), self.source.from_code.get(key).cloned())
    }

    /// For a family of keys whose names the operator chooses.
    #[cfg(feature = "openapi")]
    pub(crate) fn keys_starting_with(&self, prefix: &str) -> Vec<String> {
        let mut keys = self.source.keys();
        keys.retain(|key| key.starts_with(prefix));
        keys
    }

    /// The key's value. `None` if it is unset, or if it is not valid, which is recorded.
    pub(crate) fn optional<T>(&mut self, key: &str) -> Option<T>
    where
        T: FromStr<Err: fmt::Display> + 'static,
    {
        self.setting::<T, Parsed>(key)
    }

    /// A key that other programs read too. A value that we do not know may be meant for one of
    /// them, so it gives a warning and `None`.
    pub(crate) fn lenient<T>(&mut self, key: &str) -> Option<T>
    where
        T: FromStr<Err: fmt::Display> + 'static,
    {
        let known = self.findings.problems.len();
        let value = self.optional(key);
        for problem in self.findings.problems.split_off(known) {
            self.warn(format!("{problem}; using the default"));
        }
        value
    }

    /// `true`, `1`, `yes` or `on`, or their opposites, in any letter case.
    pub(crate) fn flag(&mut self, key: &str) -> Option<bool> {
        self.setting(key)
    }

    /// A list, in JSON or between commas.
    pub(crate) fn list(&mut self, key: &str) -> Option<Vec<String>> {
        self.setting(key)
    }

    /// A secret, from the key or from the file that `<key>_FILE` names. It is masked from now on.
    pub(crate) fn secret(&mut self, key: &str) -> Option<Secret> {
        #[cfg(feature = "cli")]
        self.secret_keys.push(key.to_owned());
        self.setting(key)
    }

    /// The keys that [`secret`](Self::secret) has read so far.
    #[cfg(feature = "cli")]
    pub(crate) fn secret_keys(&self) -> &[String] {
        &self.secret_keys
    }

    /// Reads a field of a derived configuration. `None` means that a problem is recorded.
    pub fn field<T>(
        &mut self,
        field: &Field<T>,
        key: &ConfigKey,
        fallback: &Fallback<T>,
    ) -> Option<T> {
        let name = key.name;
        match self.given(field, name) {
            Given::Value(value) => return Some(value),
            Given::Invalid => return None,
            Given::Unset => {}
        }
        let value = match fallback {
            Fallback::Computed(make) => Ok(make()),
            Fallback::Text(text) => (field.parse)(text).map_err(|why| {
                format!("{name} is not set, and its default in the program is not valid: {why}")
            }),
            Fallback::None => field.unset.map(|unset| unset()).ok_or_else(|| missing(key)),
        };
        value.map_err(|problem| self.problem(problem)).ok()
    }

    /// Records a reason not to start.
    pub(crate) fn problem(&mut self, message: impl Into<String>) {
        self.findings.problem(message.into());
    }

    /// Records something that the operator should know, but that does not stop the server.
    pub(crate) fn warn(&mut self, message: impl Into<String>) {
        self.findings.warn(message.into());
    }

    pub(crate) fn keep_notes(&mut self) {
        self.notes = Some(Vec::new());
    }

    /// Whether it is worth the time to work out a note.
    #[cfg(feature = "openapi")]
    pub(crate) fn shows_notes(&self) -> bool {
        self.notes.is_some()
    }

    /// Records how a setting was understood, which `check` shows and start-up does not.
    #[cfg(feature = "openapi")]
    pub(crate) fn note(&mut self, rule: &'static str, message: String) {
        if let Some(notes) = &mut self.notes {
            notes.push((rule, message));
        }
    }

    /// The notes so far, masked, each after the name of its rule.
    pub(crate) fn notes(&self) -> impl Iterator<Item = (&'static str, String)> {
        let notes = self.notes.iter().flatten();
        notes.map(|(rule, message)| (*rule, self.masker.mask(message).into_owned()))
    }

    /// The warnings to log once logging is up, or every problem.
    ///
    /// Messages are masked only now, because one may quote a secret that was read after it.
    pub(crate) fn finish(mut self) -> Result<Vec<String>, StartError> {
        self.warn_of_misspelt();
        let Findings { problems, warnings } = self.findings;
        let mask = |message: String| self.masker.mask(&message).into_owned();
        if problems.is_empty() {
            return Ok(warnings.into_iter().map(mask).collect());
        }
        let (problems, warnings) = (
            problems.into_iter().map(mask),
            warnings.into_iter().map(mask),
        );
        Err(StartError::listing(problems.collect(), warnings.collect()))
    }

    /// A misspelt `MCP_READ_ONLY`, say, would otherwise leave a guard off with no sign.
    fn warn_of_misspelt(&mut self) {
        for name in self.source.keys() {
            if let Some(known) = variables::misspelt_by(&name)
                && !self.declared.contains(&&*name)
                && !self.is_set(known)
            {
                self.warn(format!("{name} has no effect; did you mean {known}?"));
            }
        }
    }

    fn setting<T: Setting<Shape>, Shape>(&mut self, key: &str) -> Option<T> {
        match self.given(&T::FIELD, key) {
            Given::Value(value) => Some(value),
            Given::Unset | Given::Invalid => None,
        }
    }

    fn given<T>(&mut self, field: &Field<T>, key: &str) -> Given<T> {
        let text = match self.text(key, field.secret) {
            Given::Value(text) => text,
            Given::Unset => return Given::Unset,
            Given::Invalid => return Given::Invalid,
        };
        match (field.parse)(text.expose()) {
            Ok(value) => {
                field.secrets(&value, key, &mut |key, secret| {
                    self.masker.register(key, secret.expose());
                });
                Given::Value(value)
            }
            Err(why) => {
                self.problem(format!("{key} is not valid: {why}"));
                Given::Invalid
            }
        }
    }

    fn text(&mut self, key: &str, secret: bool) -> Given<Secret> {
        let file_key = format!("{key}_FILE");
        let has_file = secret && !self.declared.contains(&&*file_key) && self.is_set(&file_key);
        if let Some(text) = self.source.text(key, secret, &mut self.findings) {
            if has_file {
                self.warn(format!("{key} and {file_key} are both set; using {key}"));
            }
            return Given::Value(text.into());
        }
        if let Some(known) = self.from_files.get(key).filter(|_| secret) {
            return known.clone();
        }
        if self.is_set(key) && !self.from_files.contains_key(key) {
            return Given::Invalid;
        }
        if !has_file {
            return Given::Unset;
        }
        let given = self.secret_in_file(&file_key);
        self.from_files.insert(key.to_owned(), given.clone());
        given
    }

    /// No message shows the path, in case the secret itself was put there.
    fn secret_in_file(&mut self, file_key: &str) -> Given<Secret> {
        let Some(path) = self.optional::<PathBuf>(file_key) else {
            return Given::Invalid;
        };
        match text_file::secret(&path) {
            Ok(text) if text.is_empty() => {
                self.warn(format!(
                    "{file_key} names an empty file, so it counts as unset"
                ));
                Given::Unset
            }
            Ok(text) => Given::Value(text.into()),
            Err(error) => {
                self.problem(format!(
                    "cannot read the file that {file_key} names: {error}"
                ));
                Given::Invalid
            }
        }
    }
}

fn missing(key: &ConfigKey) -> String {
    let name = key.name;
    match key.description.split("\n\n").next() {
        None | Some("") => format!("{name} is required but not set"),
        Some(summary) => format!(
            "{name} is required but not set: {}",
            summary.replace('\n', " ")
        ),
    }
}

// The source holds secrets as plain text.
impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").finish_non_exhaustive()
    }
}
