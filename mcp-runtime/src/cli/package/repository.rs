//! The repository that holds a server's source, and its releases.

use url::Url;

#[derive(Clone, Debug)]
pub(super) struct Repository {
    /// Without `.git`, a final `/`, or the path of a folder on GitHub.
    pub url: String,
    pub forge: Option<Forge>,
    pub owner: String,
}

/// The two places from which the MCP registry takes a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Forge {
    GitHub,
    GitLab,
}

impl Repository {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const EXPECTED: &str = "expected a URL such as https://github.com/OWNER/NAME";
        let url = Url::parse(text.trim()).map_err(|_| EXPECTED)?;
        let host = url.host_str().ok_or(EXPECTED)?.trim_start_matches("www.");
        let forge = match host {
            "github.com" => Some(Forge::GitHub),
            "gitlab.com" => Some(Forge::GitLab),
            _ => None,
        };
        // What follows `-` on GitLab, or the name on GitHub, is a place inside the repository.
        let segments = url.path().split('/').filter(|segment| !segment.is_empty());
        let mut segments: Vec<_> = segments.take_while(|segment| *segment != "-").collect();
        if forge == Some(Forge::GitHub) {
            segments.truncate(2);
        }
        let fewest = if forge.is_some() { 2 } else { 1 };
        if segments.len() < fewest || !matches!(url.scheme(), "https" | "http") {
            return Err(EXPECTED);
        }
        let origin = match forge {
            Some(_) => format!("https://{host}"),
            None => url.origin().ascii_serialization(),
        };
        Ok(Self {
            url: format!("{origin}/{}", segments.join("/").trim_end_matches(".git")),
            forge,
            owner: segments[0].to_owned(),
        })
    }

    /// Where a file of the release `tag` will be, if the registry would take it from there.
    pub fn download_url(&self, tag: &str, file: &str) -> Option<String> {
        Some(match self.forge? {
            Forge::GitHub => format!("{}/releases/download/{tag}/{file}", self.url),
            Forge::GitLab => format!("{}/-/releases/{tag}/downloads/{file}", self.url),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Repository;

    #[test]
    fn every_spelling_gives_the_same_address() {
        for text in [
            "https://github.com/Acme/notes",
            " HTTPS://www.GitHub.com/Acme/notes.git/ ",
            "http://user:token@github.com/Acme/notes/tree/main/server?tab=readme",
        ] {
            let repository = Repository::parse(text).unwrap();
            assert_eq!(repository.url, "https://github.com/Acme/notes");
            assert_eq!(repository.owner, "Acme");
        }
        let nested = Repository::parse("https://gitlab.com/a/b/c/-/tree/main").unwrap();
        assert_eq!(
            nested.download_url("v1", "c.mcpb").unwrap(),
            "https://gitlab.com/a/b/c/-/releases/v1/downloads/c.mcpb"
        );
        for text in [
            "",
            "acme/notes",
            "git@github.com:a/b.git",
            "https://github.com/a",
        ] {
            assert!(Repository::parse(text).is_err(), "{text}");
        }
    }
}
