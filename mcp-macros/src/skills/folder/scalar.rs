//! The values of YAML that indentation does not shape: text, numbers, `[..]` and `{..}`.

use super::{
    Flaw,
    yaml::{self, Line, MAX_DEPTH, Node},
};

pub(super) const SPACES: [char; 2] = [' ', '\t'];
const BREAKS: [char; 3] = [' ', '\t', '\n'];
const QUOTE_IT: &str = "put the whole value in quotes";

pub(super) fn is_blank(line: &str) -> bool {
    matches!(
        line.trim_start_matches(SPACES).chars().next(),
        None | Some('#')
    )
}

/// The key of a `key: value` line, and what follows its colon.
pub(super) fn key(line: &str) -> Option<(String, &str)> {
    let mut scanner = Scanner { rest: line };
    let key = scanner.key(false).ok()?;
    let value = scanner.rest.trim_start_matches(SPACES);
    (value.is_empty() || value.len() < scanner.rest.len()).then_some((key, value))
}

/// Text after `|`, which keeps its lines, or after `>`, which joins them.
pub(super) fn block(header: &str, lines: &[Line<'_>]) -> Result<String, Flaw> {
    let (style, comment) = header.split_once(SPACES).unwrap_or((header, ""));
    if !["|", "|-", ">", ">-"].contains(&style) || !is_blank(comment) {
        let fix = "write `|`, `|-`, `>` or `>-` alone, and the text on indented lines below";
        return Err(Flaw::new(format!("`{header}` is not supported"), fix));
    }
    let first = lines.iter().find(|line| !line.text.is_empty());
    let indent = first.map_or(usize::MAX, |line| line.indent);
    let (mut text, mut breaks, mut was_prose) = (String::new(), 0, false);
    for line in lines {
        if line.text.is_empty() && line.indent <= indent {
            breaks += 1;
            continue;
        }
        let Some(extra) = line.indent.checked_sub(indent) else {
            let problem = "a line of this text is indented less than its first";
            return Err(Flaw::new(problem, "line them up"));
        };
        let is_prose = style.starts_with('>') && extra == 0 && !line.text.starts_with('\t');
        text += &if is_prose && was_prose {
            folded(breaks)
        } else {
            "\n".repeat(breaks)
        };
        text.extend([&" ".repeat(extra), line.text]);
        (breaks, was_prose) = (1, is_prose);
    }
    if !text.is_empty() && !style.ends_with('-') {
        text.push('\n');
    }
    Ok(text)
}

/// What a run of line breaks stands for in text that is joined.
fn folded(breaks: usize) -> String {
    match breaks {
        1 => " ".to_owned(),
        _ => "\n".repeat(breaks.saturating_sub(1)),
    }
}

/// One whole value, which may go over several lines.
pub(super) fn inline(text: &str) -> Result<Node, Flaw> {
    let mut scanner = Scanner { rest: text };
    let node = scanner.value(0)?;
    scanner.skip_blanks();
    match scanner.rest.chars().next() {
        None => Ok(node),
        Some(':') => Err(Flaw::new(
            "YAML takes a colon in this value for a key's",
            QUOTE_IT,
        )),
        Some(_) => Err(Flaw::new(
            "there is more after the end of this value",
            QUOTE_IT,
        )),
    }
}

struct Scanner<'a> {
    rest: &'a str,
}

impl Scanner<'_> {
    fn eat(&mut self, wanted: char) -> bool {
        let rest = self.rest.strip_prefix(wanted);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn next_char(&mut self) -> Option<char> {
        self.rest.chars().next().filter(|&first| self.eat(first))
    }

    /// Skips white space, and gives what it stands for inside text.
    fn gap(&mut self) -> String {
        let rest = self.rest.trim_start_matches(BREAKS);
        let gap = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        match gap.matches('\n').count() {
            0 => gap.to_owned(),
            breaks => folded(breaks),
        }
    }

    fn skip_blanks(&mut self) {
        while !self.gap().is_empty() && self.rest.starts_with('#') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
    }

    /// `depth` is the number of brackets around it.
    fn value(&mut self, depth: usize) -> Result<Node, Flaw> {
        if depth > MAX_DEPTH {
            return Err(yaml::too_deep());
        }
        if self.eat('[') {
            let mut items = Vec::new();
            self.members(']', |scanner| {
                scanner.value(depth + 1).map(|it| items.push(it))
            })?;
            Ok(Node::List(items))
        } else if self.eat('{') {
            let mut fields = Vec::new();
            self.members('}', |scanner| {
                let key = scanner.key(true)?;
                scanner.skip_blanks();
                yaml::add_field(&mut fields, key, scanner.value(depth + 1)?)
            })?;
            Ok(Node::Map(fields))
        } else if self.rest.starts_with(['"', '\'']) {
            self.quoted().map(Node::Text)
        } else {
            typed(self.plain(depth > 0)?)
        }
    }

    fn members(
        &mut self,
        end: char,
        mut member: impl FnMut(&mut Self) -> Result<(), Flaw>,
    ) -> Result<(), Flaw> {
        self.skip_blanks();
        while !self.eat(end) {
            if !self.rest.is_empty() {
                member(self)?;
            }
            self.skip_blanks();
            if !self.eat(',') && !self.rest.starts_with(end) {
                let fix = format!("close it on an indented line, or {QUOTE_IT}");
                return Err(Flaw::new(
                    format!("expected `,` or `{end}` in this value"),
                    fix,
                ));
            }
            self.skip_blanks();
        }
        Ok(())
    }

    /// A key, with its colon.
    fn key(&mut self, is_in_brackets: bool) -> Result<String, Flaw> {
        let key = if self.rest.starts_with(['"', '\'']) {
            Node::Text(self.quoted()?)
        } else {
            typed(self.plain(is_in_brackets)?)?
        };
        self.gap();
        match key {
            Node::Text(key) if key != "<<" && self.eat(':') => Ok(key),
            _ => Err(Flaw::new("expected `key: value` in this value", QUOTE_IT)),
        }
    }

    fn plain(&mut self, is_in_brackets: bool) -> Result<String, Flaw> {
        let is_separator = |it: char| is_in_brackets && ",[]{}".contains(it);
        let stands_alone = |rest: &str, marks: &[char]| {
            let next = rest.strip_prefix(marks).map(|after| after.chars().next());
            next.is_some_and(|it| it.is_none_or(|it| BREAKS.contains(&it) || is_separator(it)))
        };
        let first = self.rest.chars().next().unwrap_or(',');
        if ",[]{}#&*!|>%@`".contains(first) || stands_alone(self.rest, &['-', '?', ':']) {
            let problem = format!("a value without quotes cannot start with `{first}`");
            return Err(Flaw::new(problem, QUOTE_IT));
        }
        let mut text = String::new();
        loop {
            let before = self.rest;
            let gap = self.gap();
            let is_end = (!gap.is_empty() && self.rest.starts_with('#'))
                || self.rest.starts_with(is_separator)
                || stands_alone(self.rest, &[':']);
            let Some(next) = self.next_char().filter(|_| !is_end) else {
                self.rest = before;
                return Ok(text);
            };
            text += &gap;
            text.push(next);
        }
    }

    fn quoted(&mut self) -> Result<String, Flaw> {
        let (quote, mut text) = (self.next_char(), String::new());
        loop {
            text += &self.gap();
            match self.next_char() {
                None => {
                    let fix = "close them, and indent each further line of the text";
                    return Err(Flaw::new("the quotes of this value do not end", fix));
                }
                Some('\'') if quote == Some('\'') && self.eat('\'') => text.push('\''),
                Some('\\') if quote == Some('"') => text.extend(self.escaped()?),
                end if end == quote => return Ok(text),
                Some(other) => text.push(other),
            }
        }
    }

    /// What follows a backslash. At the end of a line, that is nothing.
    fn escaped(&mut self) -> Result<Option<char>, Flaw> {
        let letter = self.next_char().unwrap_or('\n');
        if letter == '\n' && !self.rest.starts_with('\n') {
            return Ok(None);
        }
        let mut coded = |digits: usize| {
            let (code, rest) = self.rest.split_at_checked(digits)?;
            self.rest = rest;
            let code = u32::from_str_radix(code, 16)
                .ok()
                .filter(|_| !code.starts_with('+'));
            char::from_u32(code?)
        };
        let character = match letter {
            '"' | '\\' | '/' | ' ' => Some(letter),
            'n' => Some('\n'),
            'r' => Some('\r'),
            't' => Some('\t'),
            'x' => coded(2),
            'u' => coded(4),
            'U' => coded(8),
            _ => None,
        };
        let fix = "write `\\\\` for a backslash, or use single quotes";
        let unknown = || Flaw::new("this value has an escape that is not supported", fix);
        character.map(Some).ok_or_else(unknown)
    }
}

/// What a value without quotes is.
fn typed(text: String) -> Result<Node, Flaw> {
    // More would be rounded by a host that reads each number as a float.
    const MAX_DIGITS: usize = 15;
    let lowered = text.to_ascii_lowercase();
    let unsigned = lowered.strip_prefix(['-', '+']).unwrap_or(&lowered);
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_json_number = is_digits(whole)
        && is_digits(fraction)
        && (whole == "0" || !whole.starts_with('0'))
        && unsigned.len() <= MAX_DIGITS
        && !text.starts_with('+')
        && text != "-0";
    let is_in_radix = |(prefix, radix)| {
        let digits = unsigned.strip_prefix(prefix);
        digits.is_some_and(|it| it.chars().all(|it| it.is_digit(radix) || it == '_'))
    };
    let is_other_number = [".inf", ".nan"].contains(&unsigned)
        || [("0x", 16), ("0o", 8), ("0b", 2)]
            .into_iter()
            .any(is_in_radix)
        || (unsigned.starts_with(|it: char| it.is_ascii_digit() || it == '.')
            && unsigned.replace(['_', ':'], "").parse::<f64>().is_ok());
    match &*text {
        "~" | "null" | "Null" | "NULL" => Ok(Node::Literal("null".to_owned())),
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Ok(Node::Literal(lowered)),
        _ if is_json_number => Ok(Node::Literal(text)),
        _ if is_other_number || ["yes", "no", "on", "off"].contains(&&*lowered) => {
            let problem = format!("readers of YAML disagree on what `{text}` is");
            Err(Flaw::new(
                problem,
                "put it in quotes, or write `true`, `false` or a plain number",
            ))
        }
        _ if is_timestamp(&text) || text == "=" => {
            let problem = format!("readers of YAML disagree on what `{text}` is");
            Err(Flaw::new(problem, "put it in quotes"))
        }
        _ => Ok(Node::Text(text)),
    }
}

/// Whether YAML 1.1 reads it as a date, alone or with a time and a zone.
fn is_timestamp(text: &str) -> bool {
    let has_numbers = |text: &str, separator: char| {
        let is_number =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        text.split(separator).count() == 3 && text.split(separator).all(is_number)
    };
    let (date, time) = text
        .split_once(['T', 't', ' ', '\t'])
        .unwrap_or((text, "0:0:0"));
    let time = time.trim_start();
    let (clock, rest) = time.split_at(time.find(['.', 'Z', '+', '-', ' ']).unwrap_or(time.len()));
    date.find('-') == Some(4)
        && has_numbers(date, '-')
        && has_numbers(clock, ':')
        && rest
            .chars()
            .all(|character| character.is_ascii_digit() || ".Z+-: ".contains(character))
}
