//! The rules of Agent Skills for the head of a `SKILL.md`.

use super::{Flaw, node::Node, yaml};

const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const MAX_COMPATIBILITY_CHARS: usize = 500;

pub(super) struct FrontMatter {
    pub(super) description: String,
    pub(super) json: String,
    /// How many lines it takes, with both `---`.
    pub(super) lines: usize,
}

/// An error comes with the number of its line.
pub(super) fn read(lines: &[&str], folder: &str) -> Result<FrontMatter, (usize, Flaw)> {
    let first = lines.first().map_or("", |line| line.trim_end());
    if first.contains('\r') {
        let fix = "save it with LF or CRLF";
        return Err((1, Flaw::new("its line ends are CR alone", fix)));
    }
    // Hosts look for this at the very start, so nothing can be allowed before it.
    if first != "---" {
        let fix =
            "make `---` alone the first line, then write `name: ..`, `description: ..` and `---`";
        return Err((1, Flaw::new("it does not start with front matter", fix)));
    }
    let Some(length) = lines[1..].iter().position(|line| line.trim_end() == "---") else {
        let fix = "write `---` on a line after it";
        return Err((1, Flaw::new("the front matter does not end", fix)));
    };
    let inside = &lines[1..=length];
    let fields = yaml::fields(inside).map_err(|(index, flaw)| (index + 2, flaw))?;
    let flaw = |key: &str, problem: String, fix: &str| {
        let index = inside.iter().position(|line| line.starts_with(key));
        (index.map_or(1, |it| it + 2), Flaw::new(problem, fix))
    };
    let text = |key: &str, most: usize| match fields.iter().find(|(name, _)| name == key) {
        None => Ok(None),
        Some((_, Node::Text(text))) if text.chars().count() > most => {
            let problem = format!("`{key}` is longer than {most} characters");
            Err(flaw(key, problem, "shorten it"))
        }
        Some((_, Node::Text(text))) if !text.trim().is_empty() => Ok(Some(text.clone())),
        Some(_) => {
            let problem = format!("`{key}` must be text that is not empty");
            Err(flaw(
                key,
                problem,
                "write it, in quotes if it looks like a number or a list",
            ))
        }
    };
    let required = |key: &str, most, example: &str| {
        let problem = format!("the front matter has no `{key}`");
        let missing = (1, Flaw::new(problem, format!("add `{key}: {example}`")));
        text(key, most)?.ok_or(missing)
    };
    let name = required("name", MAX_NAME_CHARS, folder)?;
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    if !(name.split('-')).all(|word| !word.is_empty() && word.bytes().all(is_allowed)) {
        let fix =
            "use `a` to `z` and digits, with single hyphens between words, here and for the folder";
        return Err(flaw("name", format!("{name:?} is not a skill's name"), fix));
    }
    if name != folder {
        let problem = format!("the skill is named `{name}`, and its folder `{folder}`");
        return Err(flaw("name", problem, "give both the same name"));
    }
    let description = required("description", MAX_DESCRIPTION_CHARS, "When to use it.")?;
    text("compatibility", MAX_COMPATIBILITY_CHARS)?;
    Ok(FrontMatter {
        description,
        json: Node::Map(fields).to_json(),
        lines: length + 2,
    })
}
