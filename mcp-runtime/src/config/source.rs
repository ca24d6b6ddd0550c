//! Where a key's text comes from: the program first, then the environment, then the env file.

use std::{
    collections::HashMap,
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use super::{env_file::EnvFile, parse, variables::Variables};

const ENV_FILE_KEY: &str = "MCP_ENV_FILE";
const DEFAULT_ENV_FILE: &str = ".env";

/// Whether to read `./.env` when `MCP_ENV_FILE` is unset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DefaultEnvFile {
    Load,
    /// For stdio: hosts start a server inside other people's projects, whose `.env` must not
    /// redirect it.
    Skip,
}

/// The places to look for a key.
pub(crate) struct Source {
    pub(super) from_code: Variables,
    /// Stands in for the process's environment.
    values: Option<HashMap<String, String>>,
    file: Option<EnvFile>,
    findings: Findings,
}

/// What was wrong or doubtful. Merged servers may read one key twice, so repeats are dropped.
#[derive(Clone, Default)]
pub(super) struct Findings {
    pub(super) problems: Vec<String>,
    pub(super) warnings: Vec<String>,
}

impl Findings {
    pub(super) fn problem(&mut self, message: String) {
        if !self.problems.contains(&message) {
            self.problems.push(message);
        }
    }

    pub(super) fn warn(&mut self, message: String) {
        if !self.warnings.contains(&message) {
            self.warnings.push(message);
        }
    }
}

impl Source {
    /// The program's variables, the process's environment, and the env file that they name.
    pub(crate) fn from_process(from_code: &Variables, default_file: DefaultEnvFile) -> Self {
        let source = Self::environment_only().under(from_code);
        source.with_env_file(Path::new(DEFAULT_ENV_FILE), default_file)
    }

    /// Puts the program's variables before every other place.
    pub(crate) fn under(mut self, from_code: &Variables) -> Self {
        self.from_code.clone_from(from_code);
        self
    }

    /// The process's environment, for deciding whether the default env file applies.
    pub(crate) fn environment_only() -> Self {
        Self {
            from_code: Variables::new(),
            values: None,
            file: None,
            findings: Findings::default(),
        }
    }

    /// These values and nothing else: neither the process's environment nor any file.
    #[cfg(any(test, feature = "testing"))]
    pub(crate) fn from_values(values: impl IntoIterator<Item = (String, String)>) -> Self {
        Self {
            values: Some(values.into_iter().collect()),
            ..Self::environment_only()
        }
    }

    pub(super) fn with_env_file(mut self, default: &Path, default_file: DefaultEnvFile) -> Self {
        let mut findings = Findings::default();
        let named = self.text(ENV_FILE_KEY, false, &mut findings);
        let path = match named.as_deref().map(str::trim) {
            Some(name) if name.eq_ignore_ascii_case("none") => None,
            Some(name) => parse::value::<PathBuf>(name)
                .map_err(|why| findings.problem(format!("{ENV_FILE_KEY} is not valid: {why}")))
                .ok(),
            // A folder named `.env` is commonly a Python virtual environment.
            None if !default.exists() || default.is_dir() => None,
            None if default_file == DefaultEnvFile::Load => Some(default.to_owned()),
            None => {
                findings.warn(format!(
                    "{DEFAULT_ENV_FILE} in the working directory was not loaded, because a stdio \
                     server may be started in any project; set {ENV_FILE_KEY} to its path to \
                     load it, or to `none` to hide this message"
                ));
                None
            }
        };
        if let Some(path) = path {
            let (file, problems) = EnvFile::load(&path);
            findings.problems.extend(problems);
            self.file = Some(file);
        }
        self.findings = findings;
        self
    }

    /// What opening the source found.
    pub(super) fn findings(&self) -> Findings {
        self.findings.clone()
    }

    /// The key's text from the first place that really sets it.
    pub(super) fn text(&self, key: &str, secret: bool, findings: &mut Findings) -> Option<String> {
        if let Some(text) = self.from_code.get(key) {
            return meaningful(key, text, secret, findings);
        }
        if let Some(raw) = self.variable(key) {
            let Ok(text) = raw.into_string() else {
                findings.problem(format!("{key} is not valid: expected UTF-8 text"));
                return None;
            };
            if let Some(text) = meaningful(key, &text, secret, findings) {
                return Some(text);
            }
        }
        let file = self.file.as_ref()?;
        for doubt in file.doubts(key, secret) {
            findings.warn(doubt);
        }
        meaningful(key, file.get(key)?, secret, findings)
    }

    /// The name of every variable, wherever it is set.
    pub(super) fn keys(&self) -> Vec<String> {
        let mut keys: Vec<String> = match &self.values {
            Some(values) => values.keys().cloned().collect(),
            None => env::vars_os()
                .filter_map(|(key, _)| key.into_string().ok())
                .collect(),
        };
        keys.extend(self.from_code.keys().cloned());
        keys.extend(self.file.iter().flat_map(EnvFile::keys).cloned());
        keys
    }

    fn variable(&self, key: &str) -> Option<OsString> {
        match &self.values {
            Some(values) => values.get(key).map(OsString::from),
            None => env::var_os(key),
        }
    }
}

/// The text, unless it is blank or a placeholder that a host failed to fill in.
fn meaningful(key: &str, text: &str, secret: bool, findings: &mut Findings) -> Option<String> {
    let trimmed = text.trim();
    if trimmed.is_empty() {
        return None;
    }
    if is_placeholder(key, trimmed) {
        findings.warn(format!(
            "{key} holds an unexpanded placeholder, so it counts as unset; give it the value itself"
        ));
        return None;
    }
    if !secret
        && text
            .split_once("${")
            .is_some_and(|(_, rest)| rest.contains('}'))
    {
        findings.warn(format!(
            "{key} contains `${{..}}`, which is not expanded but used as written"
        ));
    }
    // A token that was read from a file, or passed through a CRLF one, drags its line ending
    // along. A value of several lines, such as a PEM key, needs its last one.
    let line = text.trim_end_matches(['\r', '\n']);
    Some(if line.contains('\n') { text } else { line }.to_owned())
}

/// `$NAME` and `%NAME%` could be passwords, so they count only with the key's own name.
fn is_placeholder(key: &str, text: &str) -> bool {
    (text.starts_with("${") && text.ends_with('}'))
        || text.strip_prefix('$') == Some(key)
        || text
            .strip_prefix('%')
            .and_then(|rest| rest.strip_suffix('%'))
            == Some(key)
}
