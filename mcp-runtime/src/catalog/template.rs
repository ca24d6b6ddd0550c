//! Matching a URI against a template, so that no variable can climb out of its path.

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::{Map, Value};

const MAX_URI_BYTES: usize = 8192;

pub(crate) struct Template {
    pattern: Regex,
    variables: Vec<Variable>,
}

struct Variable {
    name: String,
    /// `{+name}`, which may hold several segments.
    is_path: bool,
}

impl Template {
    /// `None` for a URI without variables.
    pub fn parse(uri: &str) -> Result<Option<Self>, String> {
        let mut pattern = String::from("^");
        let mut variables = Vec::new();
        let mut rest = uri;
        while let Some((literal, opened)) = rest.split_once('{') {
            let (expression, after) = opened.split_once('}').ok_or("a `{` is never closed")?;
            let name = expression.strip_prefix('+').unwrap_or(expression);
            let is_path = name != expression;
            pattern.push_str(&regex::escape(literal));
            pattern.push_str(if is_path { "([^?#]+)" } else { "([^/?#]+)" });
            variables.push(Variable {
                name: name.to_owned(),
                is_path,
            });
            rest = after;
        }
        if variables.is_empty() {
            return Ok(None);
        }
        let pattern = Regex::new(&format!("{pattern}{}$", regex::escape(rest)));
        let pattern = pattern.map_err(|error| error.to_string())?;
        Ok(Some(Self { pattern, variables }))
    }

    /// The decoded variables, if the URI fits and each of them stays in its place.
    pub fn variables(&self, uri: &str) -> Option<Value> {
        let uri = Some(uri).filter(|uri| uri.len() <= MAX_URI_BYTES && is_escaped(uri))?;
        let captures = self.pattern.captures(uri)?;
        let mut values = Map::new();
        for (variable, capture) in self.variables.iter().zip(captures.iter().skip(1)) {
            let value = percent_decode_str(capture?.as_str()).decode_utf8().ok()?;
            let fits = variable.is_path || !value.contains('/');
            if !fits || starts_with_drive(&value) || !value.split('/').all(is_plain_segment) {
                return None;
            }
            values.insert(variable.name.clone(), value.into());
        }
        Some(Value::Object(values))
    }
}

fn is_escaped(uri: &str) -> bool {
    let starts_with_hex =
        |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    !uri.contains(char::is_whitespace) && uri.split('%').skip(1).all(starts_with_hex)
}

/// An empty segment makes a path absolute, and Windows reads `\` as a separator.
fn is_plain_segment(segment: &str) -> bool {
    !matches!(segment, "" | "." | "..") && !segment.contains(|c: char| c == '\\' || c.is_control())
}

/// On Windows, joining `C:name` onto a folder leaves that folder.
fn starts_with_drive(value: &str) -> bool {
    cfg!(windows) && matches!(value.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}

#[cfg(test)]
mod fuzz;

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn variables(template: &str, uri: &str) -> Option<Value> {
        Template::parse(template).unwrap().unwrap().variables(uri)
    }

    #[test]
    fn variables_are_decoded() {
        assert_eq!(
            variables("n://{team}/a.b/{+path}", "n://R%26D/a.b/x/..y%20z"),
            Some(json!({"team": "R&D", "path": "x/..y z"}))
        );
        assert_eq!(variables("n://a.b/{id}", "n://aXb/1"), None);
    }

    #[test]
    fn no_variable_climbs_out_of_its_path() {
        let climbers = [
            "..",
            "%2e%2E",
            ".",
            "../x",
            "a/../../x",
            "..%2Fx",
            "%2Fetc",
            "/etc",
            "..%5Cx",
            "a%00",
            "%ff",
            "%zz",
            "a b",
        ];
        for value in climbers {
            for template in ["n://{name}", "n://{+name}"] {
                let uri = format!("n://{value}");
                assert_eq!(variables(template, &uri), None, "{uri} in {template}");
            }
        }
        assert_eq!(variables("n://{name}", "n://a%2Fb"), None);
    }
}
