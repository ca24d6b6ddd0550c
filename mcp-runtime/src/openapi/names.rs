//! Names for tools, toolsets and arguments, and the patterns that choose operations.

use std::collections::HashMap;

use regex::{Regex, RegexBuilder};
use sha2::{Digest, Sha256};

use super::description::Route;
use crate::schema::nearest;

/// Leaves room for a host's prefix, such as `mcp__openapi__`, within 64 characters.
const LONGEST_TOOL_NAME: usize = 48;
const DIGEST_BYTES: usize = 3;

/// `text` with one `_` for each run of other characters than hosts take, cut to `most`.
pub(super) fn portable(text: &str, most: usize) -> String {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !matches!(it, '_' | '-'));
    let mut name = Vec::from_iter(words.filter(|it| !it.is_empty())).join("_");
    name.truncate(most);
    name
}

pub(super) fn digest(text: &str, bytes: usize) -> String {
    hex::encode(&Sha256::digest(text)[..bytes])
}

/// A name for each route. It depends neither on their order nor on which of them are chosen.
pub(super) fn tool_names(routes: &[Route]) -> Vec<String> {
    let plain = |route: &Route| {
        let from_id = route.id.as_deref().map(|it| portable(it, usize::MAX));
        from_id.filter(|it| !it.is_empty()).unwrap_or_else(|| {
            let method = route.method.to_ascii_lowercase();
            portable(&format!("{method} {}", route.path), usize::MAX)
        })
    };
    let plain: Vec<String> = routes.iter().map(plain).collect();
    let is_exact = |route: &Route, name: &str| route.id.as_deref() == Some(name);
    // How many routes want each name, and how many of them have it as their id.
    let mut claims: HashMap<&str, (usize, usize)> = HashMap::new();
    for (route, name) in routes.iter().zip(&plain) {
        let (all, exact) = claims.entry(name).or_default();
        *all += 1;
        *exact += usize::from(is_exact(route, name));
    }
    let unique = |(route, name): (&Route, &String)| {
        let (all, exact) = claims[name.as_str()];
        if name.len() <= LONGEST_TOOL_NAME && (all == 1 || (exact == 1 && is_exact(route, name))) {
            return name.clone();
        }
        let start = portable(name, LONGEST_TOOL_NAME - 2 * DIGEST_BYTES - 1);
        format!("{start}_{}", digest(&route.to_string(), DIGEST_BYTES))
    };
    routes.iter().zip(&plain).map(unique).collect()
}

/// Text in which `*` stands for anything. Letter case does not matter.
pub(super) struct Pattern<'a> {
    text: &'a str,
    regex: Regex,
}

impl<'a> Pattern<'a> {
    pub fn new(text: &'a str) -> Result<Self, String> {
        let literals: Vec<_> = text.trim().split('*').map(regex::escape).collect();
        let regex = RegexBuilder::new(&format!("^{}$", literals.join(".*")))
            .case_insensitive(true)
            .build();
        let regex = regex.map_err(|_| "a pattern is too long")?;
        Ok(Self { text, regex })
    }

    /// The places of the routes, with their names, that it matches. None is an error, because a
    /// mistyped pattern would leave open what was meant to be hidden.
    pub fn among(&self, routes: &[(Route, String)]) -> Result<Vec<usize>, String> {
        let labels: Vec<_> = routes
            .iter()
            .map(|(route, name)| labels(route, name))
            .collect();
        let matches = |place: &usize| labels[*place].iter().any(|it| self.regex.is_match(it));
        let places: Vec<_> = (0..routes.len()).filter(matches).collect();
        if !places.is_empty() {
            return Ok(places);
        }
        let advice = match nearest(self.text, labels.iter().flatten().map(String::as_str)) {
            Some(guess) => format!("did you mean {guess:?}?"),
            None => "give an id, a tag, a method or a path, with `*` for any text".to_owned(),
        };
        Err(format!("no operation matches {:?}; {advice}", self.text))
    }
}

fn labels(route: &Route, name: &str) -> Vec<String> {
    let Route { method, path, .. } = route;
    let mut labels = vec![
        name.into(),
        method.clone(),
        path.clone(),
        format!("{method} {path}"),
    ];
    labels.extend(route.id.iter().chain(&route.tags).cloned());
    labels.extend(route.extension.name.clone());
    labels.extend(toolsets(route));
    labels
}

pub(super) fn toolsets(route: &Route) -> impl Iterator<Item = String> {
    let tags = route.tags.iter().map(|tag| portable(tag, 64));
    tags.filter(|tag| !tag.is_empty())
}
