//! The addresses that a page loads, as far as its text shows them.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::contract::lint::Severity;

/// A list of origins: its name in the extension, and in `view(..)`.
type OriginList = (&'static str, &'static str);

const CONNECT: OriginList = ("connectDomains", "connect");
const LOAD: OriginList = ("resourceDomains", "load");
const FRAMES: OriginList = ("frameDomains", "frames");

pub(super) struct Load<'a> {
    pub url: &'a str,
    pub list: OriginList,
    /// An address in a script is only a warning, since that code may never run.
    pub severity: Severity,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns of this file are valid")
}

static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let attributes = r#"((?:"[^"]*"|'[^']*'|[^'">])*)"#;
    pattern(&format!(
        r"(?is)<!--.*?-->|<(script)\b{attributes}>(.*?)</script|<(style)\b{attributes}>(.*?)</style|<([a-z][\w-]*){attributes}>"
    ))
});
static ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))"#));
static IN_STYLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?is)/\*.*?\*/|(?:\burl\(|@import)\s*(?:"([^"]*)"|'([^']*)')|\burl\(\s*([^\s)]+)"#)
});
static IN_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    let calls = r#"(?:fetch|WebSocket|EventSource|sendBeacon)\s*\(|open\s*\(\s*["'][A-Z]+["']\s*,"#;
    let imports = r"import\s*\(?|from|src\s*=";
    pattern(&format!(
        r#"\b(?:({calls})|{imports})\s*["'`]((?:https?|wss?)://[\w.:-]+)["'`/?#]"#
    ))
});
static IN_IMPORT_MAP: LazyLock<Regex> = LazyLock::new(|| pattern(r#":\s*"(https?://[^"]+)"#));

pub(super) fn find(html: &str) -> Vec<Load<'_>> {
    let mut loads = Vec::new();
    for element in MARKUP.captures_iter(html) {
        let mut parts = groups(&element);
        let Some((tag, attributes)) = parts.next().zip(parts.next()) else {
            continue;
        };
        let (tag, body) = (tag.to_ascii_lowercase(), parts.next().unwrap_or_default());
        in_tag(&tag, attributes, &mut loads);
        if tag == "style" {
            loads.extend(certain(&IN_STYLE, body));
        } else if attributes.contains("importmap") {
            loads.extend(certain(&IN_IMPORT_MAP, body));
        } else {
            loads.extend(IN_SCRIPT.captures_iter(body).filter_map(|found| {
                Some(Load {
                    url: found.get(2)?.as_str(),
                    list: found.get(1).map_or(LOAD, |_| CONNECT),
                    severity: Severity::Warning,
                })
            }));
        }
    }
    loads.retain(|load| !load.url.is_empty());
    loads
}

/// The groups that took part in a match.
fn groups<'a>(found: &Captures<'a>) -> impl Iterator<Item = &'a str> {
    found.iter().skip(1).flatten().map(|group| group.as_str())
}

fn certain<'a>(pattern: &'static Regex, text: &'a str) -> impl Iterator<Item = Load<'a>> {
    let urls = pattern.captures_iter(text);
    urls.filter_map(|found| Some(Load::certain(groups(&found).next()?, LOAD)))
}

impl<'a> Load<'a> {
    fn certain(url: &'a str, list: OriginList) -> Self {
        Self {
            url: url.trim(),
            list,
            severity: Severity::Error,
        }
    }
}

fn in_tag<'a>(tag: &str, attributes: &'a str, loads: &mut Vec<Load<'a>>) {
    let pairs = ATTRIBUTE.captures_iter(attributes).filter_map(|found| {
        let mut parts = groups(&found);
        Some((parts.next()?.to_ascii_lowercase(), parts.next()?))
    });
    let pairs: Vec<_> = pairs.collect();
    let is_loaded_link = pairs.iter().any(|(name, value)| {
        let value = value.to_ascii_lowercase();
        name == "rel" && (value.contains("stylesheet") || value.contains("preload"))
    });
    for (name, value) in pairs {
        match (tag, name.as_str()) {
            ("iframe", "src") => loads.push(Load::certain(value, FRAMES)),
            ("link", "href") if is_loaded_link => loads.push(Load::certain(value, LOAD)),
            ("script" | "img" | "audio" | "video" | "source" | "track", "src" | "poster") => {
                loads.push(Load::certain(value, LOAD));
            }
            (_, "srcset") => {
                let urls = value.split([' ', ',']).filter(|word| word.contains("://"));
                loads.extend(urls.map(|url| Load::certain(url, LOAD)));
            }
            (_, "style") => loads.extend(certain(&IN_STYLE, value)),
            _ => {}
        }
    }
}
