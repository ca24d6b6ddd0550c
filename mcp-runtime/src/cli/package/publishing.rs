//! The commands that would publish the packages, as a script for a POSIX shell.

use std::path::Path;

use super::{archive::File, release::Release, repository::Forge};

pub(super) fn commands(
    release: &Release,
    out: &Path,
    npm: &[File<'_>],
    wheels: &[File<'_>],
    bundles: &[File<'_>],
) -> String {
    let paths = |files: &[File<'_>]| Vec::from_iter(files.iter().map(|file| &*file.path)).join(" ");
    let mut lines = vec![
        "# Nothing has been published. These commands would do it.".to_owned(),
        format!("cd -- {}", quoted(&out.to_string_lossy())),
    ];
    // npm refuses to make a prerelease the version that `npx NAME` gets.
    let tag = if release.version.is_prerelease {
        " --tag next"
    } else {
        ""
    };
    for package in npm {
        lines.push(format!(
            "npm publish --access public{tag} ./{}",
            package.path
        ));
    }
    lines.push(format!("uv publish {}", paths(wheels)));
    if release.server.is_none() {
        return lines.join("\n");
    }

    let repository = release.repository.as_ref();
    let forge = repository.and_then(|repository| Some((&repository.url, repository.forge?)));
    if let Some((url, forge)) = forge {
        let program = match forge {
            Forge::GitHub => "gh",
            Forge::GitLab => "glab",
        };
        let tag = release.tag();
        let url = quoted(url);
        lines.push(format!(
            "{program} release create {tag} --repo {url} --notes {tag} {}",
            paths(bundles)
        ));
    }
    lines.push("mcp-publisher publish # after `mcp-publisher login`".to_owned());
    lines.push(
        "# Push the folder `plugin` to a git repository of its own. Its users then run".to_owned(),
    );
    lines.push(
        "# `claude plugin marketplace add` with that repository, and `claude plugin install`."
            .to_owned(),
    );
    lines.join("\n")
}

fn quoted(word: &str) -> String {
    let is_plain = |sign: char| sign.is_ascii_alphanumeric() || "/._-:".contains(sign);
    match word.chars().all(is_plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
