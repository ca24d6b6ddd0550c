//! One version of a program, with all that its packages say about it.

use super::{
    archive::File,
    binary::Binary,
    described::Described,
    project::Project,
    repository::{Forge, Repository},
};
use crate::{
    commands::terminal::remark,
    server::manifest::{self, PLACEHOLDER_NAMESPACE},
};

/// It leaves room for a target's name within npm's limit of 214.
const MAX_NAME_BYTES: usize = 128;

/// npm gives no new package the name of one of Node's own modules.
const NODE_MODULES: &str = "assert async_hooks buffer child_process cluster console constants \
    crypto dgram diagnostics_channel dns domain events fs http http2 https inspector module net os \
    path perf_hooks process punycode querystring readline repl stream string_decoder sys timers \
    tls trace_events tty url util v8 vm wasi worker_threads zlib";

/// What the command line chose.
pub(super) struct Choices {
    pub name: Option<Name>,
    pub repository: Option<Repository>,
    pub namespace: Option<String>,
}

pub(super) struct Release {
    pub name: Name,
    pub version: Version,
    /// One line.
    pub description: String,
    pub license: Option<String>,
    pub repository: Option<Repository>,
    pub project: Project,
    pub binaries: Vec<Binary>,
    /// The `mcp-runtime` command has none, since it serves nothing without arguments.
    pub server: Option<Server>,
}

pub(super) struct Server {
    pub described: Described,
    /// `NAMESPACE/NAME`, which each package repeats as the proof of its owner.
    pub registry_name: String,
}

impl Release {
    pub fn new(
        binaries: Vec<Binary>,
        described: Option<Described>,
        project: Project,
        choices: Choices,
    ) -> Result<Self, String> {
        let cargo = &project.cargo;
        let name = match choices.name {
            Some(name) => name,
            None => Name::parse(&cargo.name.to_lowercase()).map_err(|rule| {
                format!(
                    "{} cannot name a package: {rule}; give --package",
                    cargo.name
                )
            })?,
        };
        let repository = match (choices.repository, &cargo.repository) {
            (None, Some(url)) => Some(
                Repository::parse(url)
                    .map_err(|rule| format!("`repository` in Cargo.toml is not valid: {rule}"))?,
            ),
            (chosen, _) => chosen,
        };
        let version = described
            .as_ref()
            .map_or(&cargo.version, |server| &server.version);
        let description = (cargo.description.as_ref())
            .or(described.as_ref().map(|server| &server.description))
            .unwrap_or(&cargo.name);
        Ok(Self {
            name,
            version: Version::parse(version)?,
            description: one_line(description),
            // Cargo still takes `/` for OR, and npm and PyPI do not.
            license: (cargo.license.as_ref())
                .map(|license| one_line(&license.replace('/', " OR "))),
            server: described
                .map(|described| Server::new(described, choices.namespace, repository.as_ref()))
                .transpose()?,
            repository,
            project,
            binaries,
        })
    }

    pub fn readme(&self) -> String {
        let made = || format!("# {}\n\n{}\n", self.name.plain, self.description);
        self.project.readme.clone().unwrap_or_else(made)
    }

    /// The README and the licence files.
    pub fn documents(&self) -> Vec<File<'static>> {
        let readme = File::new("README.md", self.readme().into_bytes());
        [&[readme], &*self.project.legal_files].concat()
    }

    /// The first author's name, without an address.
    pub fn author(&self) -> &str {
        let first = self.project.cargo.authors.first();
        let name = first
            .and_then(|author| author.split('<').next())
            .map(str::trim);
        let owner = self
            .repository
            .as_ref()
            .map(|repository| &*repository.owner);
        name.filter(|name| !name.is_empty())
            .or(owner)
            .unwrap_or(&self.name.plain)
    }

    pub fn homepage(&self) -> Option<String> {
        let server = self.server.as_ref();
        let website = server.and_then(|server| server.described.manifest["websiteUrl"].as_str());
        let homepage = website.or(self.project.cargo.homepage.as_deref());
        Some(url::Url::parse(homepage?).ok()?.into())
    }

    /// The tag of the release that holds the bundles.
    pub fn tag(&self) -> String {
        format!("v{}", self.version.semantic)
    }
}

impl Server {
    fn new(
        described: Described,
        namespace: Option<String>,
        repository: Option<&Repository>,
    ) -> Result<Self, String> {
        let own = Some(described.namespace.clone()).filter(|own| own != PLACEHOLDER_NAMESPACE);
        let on_github = repository.filter(|repository| repository.forge == Some(Forge::GitHub));
        let namespace = (namespace.or(own))
            .or(on_github.map(|repository| format!("io.github.{}", repository.owner)))
            .unwrap_or_else(|| {
                remark(format_args!(
                    "warning: the packages name their owner as {PLACEHOLDER_NAMESPACE}; before you \
                     publish, give --namespace or a --repository on GitHub"
                ));
                PLACEHOLDER_NAMESPACE.to_owned()
            });
        let namespace = manifest::namespace(&namespace)
            .map_err(|rule| format!("{namespace:?} cannot be a namespace: {rule}"))?;
        Ok(Self {
            registry_name: manifest::full_name(&namespace, &one_line(&described.own_name))?,
            described,
        })
    }
}

/// A name that npm and PyPI both take.
#[derive(Clone, Debug)]
pub(super) struct Name {
    /// It may have a scope, as in `@acme/notes`.
    pub npm: String,
    /// The name on PyPI, of the program, and of files: `acme-notes`.
    pub plain: String,
}

impl Name {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let is_letter = |sign: char| sign.is_ascii_lowercase() || sign.is_ascii_digit();
        let is_word = |word: &&str| {
            word.starts_with(is_letter)
                && word.ends_with(is_letter)
                && word
                    .chars()
                    .all(|sign| is_letter(sign) || matches!(sign, '-' | '_' | '.'))
        };
        let scoped = text.strip_prefix('@').and_then(|rest| rest.split_once('/'));
        let words = scoped.map_or(vec![text], |(scope, name)| vec![scope, name]);
        if !words.iter().all(is_word) || text.len() > MAX_NAME_BYTES {
            return Err(
                "use up to 128 lower-case letters and digits, with `-`, `_` and `.` only between them",
            );
        }
        if NODE_MODULES.split(' ').any(|module| module == text) {
            return Err("npm keeps this name for a module of Node's, unless it has a scope");
        }
        Ok(Self {
            npm: text.to_owned(),
            plain: words.join("-"),
        })
    }
}

/// A version that npm and PyPI both take, as each writes it.
pub(super) struct Version {
    pub semantic: String,
    pub python: String,
    pub is_prerelease: bool,
}

impl Version {
    fn parse(text: &str) -> Result<Self, String> {
        let python = python_version(text).ok_or_else(|| {
            format!(
                "npm and PyPI do not both take the version {text:?}; use one like 1.2.3, or \
                 1.2.3-rc.1 with alpha, beta, rc or dev"
            )
        })?;
        Ok(Self {
            semantic: text.to_owned(),
            python,
            is_prerelease: text.contains('-'),
        })
    }
}

fn python_version(semantic: &str) -> Option<String> {
    let is_number = |text: &str| {
        text.parse::<u32>()
            .is_ok_and(|number| number.to_string() == text)
    };
    let (release, prerelease) = match semantic.split_once('-') {
        Some((release, prerelease)) => (release, Some(prerelease)),
        None => (semantic, None),
    };
    if release.split('.').count() != 3 || !release.split('.').all(is_number) {
        return None;
    }
    let Some(prerelease) = prerelease else {
        return Some(release.to_owned());
    };
    let stages = [("alpha", "a"), ("beta", "b"), ("rc", "rc"), ("dev", ".dev")];
    stages.into_iter().find_map(|(stage, python)| {
        let number = match prerelease.strip_prefix(stage)? {
            "" => "0",
            rest => rest.strip_prefix('.').unwrap_or(rest),
        };
        is_number(number).then(|| format!("{release}{python}{number}"))
    })
}

fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[cfg(test)]
mod tests {
    use super::{Name, python_version};

    #[test]
    fn a_version_has_its_python_form_or_none() {
        for (semantic, python) in [
            ("1.20.3", "1.20.3"),
            ("1.0.0-rc.1", "1.0.0rc1"),
            ("1.0.0-beta2", "1.0.0b2"),
            ("0.1.0-alpha", "0.1.0a0"),
            ("0.1.0-dev.7", "0.1.0.dev7"),
        ] {
            assert_eq!(python_version(semantic).as_deref(), Some(python));
        }
        for text in [
            "",
            "1.0",
            "v1.0.0",
            "01.0.0",
            "1.0.0+linux",
            "1.0.0-",
            "1.0.0-next.1",
        ] {
            assert_eq!(python_version(text), None, "{text}");
        }
    }

    #[test]
    fn a_name_is_safe_in_every_registry_and_path() {
        assert_eq!(
            Name::parse("@acme/my_notes").unwrap().plain,
            "acme-my_notes"
        );
        for text in [
            "", "Notes", "a b", "../a", "a/b", "@a", "@a/b/c", "-a", "a_", "$(a)",
        ] {
            assert!(Name::parse(text).is_err(), "{text}");
        }
    }
}
