//! Reads an env file. Its lines may hold secrets, so messages give their numbers, never their text.

use std::{io, path::Path};

use dotenv::{EnvLoader, EnvMap, EnvSequence, ParseErrorKind};

use super::text_file;

const MAX_BAD_LINES: usize = 10;

pub(super) struct EnvFile {
    name: String,
    lines: Vec<String>,
    values: EnvMap,
}

impl EnvFile {
    /// Reads what can be read, so that one bad line does not make every key look missing, and
    /// returns the problems beside it.
    pub(super) fn load(path: &Path) -> (Self, Vec<String>) {
        let mut file = Self {
            name: path.display().to_string(),
            lines: Vec::new(),
            values: EnvMap::new(),
        };
        let problems = match text_file::lines(path) {
            Ok(lines) => {
                file.lines = lines;
                file.parse()
            }
            Err(error) => vec![unreadable(&file.name, &error)],
        };
        (file, problems)
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &String> {
        self.values.keys()
    }

    /// Ways in which the key's value may not be what its author meant.
    pub(super) fn doubts(&self, key: &str, secret: bool) -> Vec<String> {
        let mut assignments = (1..)
            .zip(&self.lines)
            .filter_map(|(number, line)| Some((number, written_value(line, key)?)));
        let first = assignments.next();
        let (Some(value), Some((number, written))) = (self.get(key), assignments.last().or(first))
        else {
            return Vec::new();
        };

        let mut doubts = Vec::new();
        if let Some((earlier, _)) = first.filter(|&(_, earlier)| earlier != written) {
            doubts.push(format!(
                "is also set on line {earlier}; the last one counts"
            ));
        }
        if written.starts_with(['“', '‘', '„', '«', '`']) {
            doubts.push("starts with a quote that is kept as part of it; use ' or \"".into());
        }
        let change = change_made(written, value).filter(|_| secret);
        doubts.extend(
            change
                .or_else(|| change_to_path(written, value))
                .map(Into::into),
        );
        doubts
            .iter()
            .map(|doubt| format!("{}, line {number}: {key} {doubt}", self.name))
            .collect()
    }

    /// The parser stops at a bad line, so each one is blanked and the rest is read again.
    fn parse(&mut self) -> Vec<String> {
        let mut problems = Vec::new();
        while problems.len() < MAX_BAD_LINES {
            let text = self.lines.join("\n");
            let loader = EnvLoader::with_reader(text.as_bytes()).sequence(EnvSequence::InputOnly);
            match loader.load() {
                Ok(values) => {
                    self.values = values;
                    break;
                }
                Err(dotenv::Error::Parse(error, _)) => {
                    let (number, advice) = (error.line(), advice(error.kind()));
                    problems.push(format!("{}, line {number}: {advice}", self.name));
                    match self.lines.get_mut(number.saturating_sub(1)) {
                        Some(line) => line.clear(),
                        None => break,
                    }
                }
                Err(_) => {
                    problems.push(format!("cannot read the env file {}", self.name));
                    break;
                }
            }
        }
        problems
    }
}

fn unreadable(name: &str, error: &io::Error) -> String {
    let why = match error.kind() {
        io::ErrorKind::NotFound => {
            "there is no such file; set MCP_ENV_FILE to its full path, or to `none`".into()
        }
        _ => error.to_string(),
    };
    format!("cannot read the env file {name}: {why}")
}

/// The parser's own messages quote the line.
fn advice(kind: &ParseErrorKind) -> &'static str {
    match kind {
        ParseErrorKind::UnterminatedQuote(_) => "a quote is opened and never closed",
        ParseErrorKind::TrailingCharacters => {
            "text follows a closing quote; escape a quote inside a value with `\\`, and check \
             that the quotes on earlier lines are closed"
        }
        ParseErrorKind::InvalidKeyCharacter(_) | ParseErrorKind::InvalidValueCharacter(_) => {
            "it holds a control character; save the file as plain UTF-8 text"
        }
        _ => "expected NAME=value, or a comment that starts with `#`",
    }
}

/// The text after `=`, if the line assigns to the key.
fn written_value<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let (name, value) = line.split_once('=')?;
    let mut words = name.split_whitespace().skip_while(|&word| word == "export");
    (words.next() == Some(key)).then(|| value.trim())
}

/// How the parser changed an unquoted value. Quotes show that the author knows the syntax.
fn change_made(written: &str, value: &str) -> Option<&'static str> {
    if written.starts_with(['\'', '"']) || written == value {
        None
    } else if written.matches('#').count() > value.matches('#').count() {
        Some("is cut at a `#`, which starts a comment there; put the value in single quotes")
    } else {
        Some(
            "loses a `\\`, which starts an escape there; put the value in single quotes and write `\\\\` for it",
        )
    }
}

/// How the parser changed what looks like a Windows path, which a `String` may hold too.
fn change_to_path(written: &str, value: &str) -> Option<&'static str> {
    let written = written.trim_start_matches(['"', '\'']);
    if written.get(1..3) == Some(r":\") && value.contains(char::is_control) {
        Some("gains a control character from a `\\` in double quotes; put a path in single quotes")
    } else if written.starts_with(r"\\") && !value.starts_with(r"\\") {
        Some(r"starts with one `\`, not two; write `\\\\` at the start of a network path")
    } else {
        None
    }
}
