//! Reads the YAML of front matter.
//!
//! A host compares our reading with its own, so what readers disagree on is refused, as are
//! anchors and tags.

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Span, StrInput, options};

use super::{
    Flaw,
    node::{Fields, Node},
    scalar,
};

const MAX_DEPTH: usize = 32;
const QUOTE_IT: &str = "put the whole value in quotes";

/// An error comes with the index of its line.
type Read<T> = Result<T, (usize, Flaw)>;

/// The document, which must be a map.
pub(super) fn fields(lines: &[&str]) -> Read<Fields> {
    let is_control = |character: char| character.is_control() && character != '\t';
    if let Some(index) = lines.iter().position(|line| line.contains(is_control)) {
        let flaw = Flaw::new("this line has a control character", "remove it");
        return Err((index, flaw));
    }
    let text = lines.join("\n") + "\n";
    let mut reader = Reader {
        parser: Parser::new_from_str_with_options(&text, options! { strict_indentation: true }),
        text: &text,
        line: 0,
    };
    let fields = match reader.next()? {
        Event::StreamEnd { .. } => return Ok(Fields::new()),
        first => match (reader.line, reader.node(first, 0)?) {
            (_, Node::Map(fields)) => fields,
            (line, _) => return Err((line, not_a_field())),
        },
    };
    match reader.next()? {
        Event::StreamEnd { .. } => Ok(fields),
        _ => {
            let fix = "remove the `...` or `---` before it";
            Err((reader.line, Flaw::new("this is a second document", fix)))
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    /// The index of the line of the last event.
    line: usize,
}

impl<'a> Reader<'a> {
    /// The next event that is part of a value, or else the end of the text.
    fn next(&mut self) -> Read<Event<'a>> {
        while let Some(parsed) = self.parser.next() {
            let (event, span) = parsed.map_err(|error| explain(&error))?;
            self.line = span.start.line().saturating_sub(1);
            match event {
                Event::Scalar {
                    anchor_id, ref tag, ..
                }
                | Event::SequenceStart {
                    anchor_id, ref tag, ..
                }
                | Event::MappingStart {
                    anchor_id, ref tag, ..
                } => {
                    return match (anchor_id, tag) {
                        (0, None) => self.check_spelling(&event, span).map(|()| event),
                        (0, Some(_)) => Err((self.line, cannot_start_with('!'))),
                        _ => Err((self.line, cannot_start_with('&'))),
                    };
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::StreamEnd { .. } => {
                    return Ok(event);
                }
                // No alias is among these: its anchor was refused, or the parser found none.
                _ => {}
            }
        }
        Err((self.line, ends_early()))
    }

    /// Refuses two spellings that this parser takes, and others in common use do not.
    fn check_spelling(&self, event: &Event<'_>, span: Span) -> Read<()> {
        let start = span.start.byte_offset().unwrap_or_default();
        let end = span.end.byte_offset().unwrap_or_default();
        let before = self.text.get(..start).unwrap_or_default();
        let indentation = &before[before.trim_end_matches([' ', '\t']).len()..];
        let starts_line = span.start.col() == indentation.len();
        let written = self.text.get(start..end).unwrap_or_default();
        match event {
            Event::Scalar {
                style: ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. },
                ..
            } => Ok(()),
            Event::Scalar {
                style: ScalarStyle::DoubleQuoted { .. },
                ..
            } if has_surrogate(written) => Err((self.line, unsupported_escape())),
            _ if starts_line && indentation.contains('\t') => Err((self.line, indented_with_tab())),
            _ => Ok(()),
        }
    }

    /// The value that starts with `first`, and has `depth` lists and maps around it.
    fn node(&mut self, first: Event<'a>, depth: usize) -> Read<Node> {
        match first {
            _ if depth > MAX_DEPTH => Err((self.line, too_deep())),
            Event::Scalar {
                value,
                style: ScalarStyle::Plain { .. },
                ..
            } => scalar::typed(value.into_owned()).map_err(|flaw| (self.line, flaw)),
            Event::Scalar { value, .. } => Ok(Node::Text(value.into_owned())),
            Event::SequenceStart { .. } => self.list(depth + 1).map(Node::List),
            Event::MappingStart { .. } => self.map(depth + 1).map(Node::Map),
            _ => Err((self.line, ends_early())),
        }
    }

    fn list(&mut self, depth: usize) -> Read<Vec<Node>> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => return Ok(items),
                first => items.push(self.node(first, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Read<Fields> {
        let mut fields = Fields::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd { .. } => return Ok(fields),
                first => self.node(first, depth)?,
            };
            let key = match key {
                // Some readers take `<<` to merge another map into this one.
                Node::Text(key) if key != "<<" => key,
                _ => {
                    let fix = format!("write a word as the key, or {QUOTE_IT}");
                    return Err((
                        self.line,
                        Flaw::new("expected `key: value` in this value", fix),
                    ));
                }
            };
            if fields.iter().any(|(known, _)| *known == key) {
                let problem = format!("`{key}` is given twice");
                return Err((self.line, Flaw::new(problem, "remove one of them")));
            }
            let first = self.next()?;
            fields.push((key, self.node(first, depth)?));
        }
    }
}

/// The parser's messages are in the terms of YAML's grammar, and name no fix.
fn explain(error: &ScanError) -> (usize, Flaw) {
    use ErrorKind::*;
    let flaw = match error.kind() {
        MappingValueNotAllowed | InvalidColonPlacement => {
            Flaw::new("YAML takes a colon in this value for a key's", QUOTE_IT)
        }
        SimpleKeyExpected | InvalidSimpleKey => not_a_field(),
        UnknownAnchor => cannot_start_with('*'),
        UnexpectedCharacter { character } => cannot_start_with(*character),
        BlockSequenceEntryNotAllowed => cannot_start_with('-'),
        InvalidTrailingSingleQuotedScalar | InvalidTrailingDoubleQuotedScalar => {
            Flaw::new("there is more after the end of this value", QUOTE_IT)
        }
        UnclosedQuotedScalar | InvalidQuotedScalarIndent => Flaw::new(
            "the quotes of this value do not end",
            "close them, and indent each further line of the text",
        ),
        UnknownQuotedScalarEscape | InvalidQuotedScalarHexEscape | InvalidUnicodeEscape => {
            unsupported_escape()
        }
        TabNotAllowed | TabInIndentation | TabInBlockIndentation | TabInPlainScalar => {
            indented_with_tab()
        }
        ExpectedBlockMappingKey | ExpectedBlockSequenceEntry => Flaw::new(
            "this line has more after the end of a value, or its indentation fits nothing above it",
            format!("{QUOTE_IT}, or line it up with its neighbours"),
        ),
        InvalidBlockScalarIndent => Flaw::new(
            "a line of this text is indented less than its first",
            "line them up, and leave no spaces on a blank line before the text",
        ),
        RecursionLimitExceeded => too_deep(),
        _ => Flaw::new(
            format!("this is not valid YAML: {}", error.info()),
            format!("line it up with its neighbours, or {QUOTE_IT}"),
        ),
    };
    // Open quotes are noticed on the line after the value that has them.
    let is_late = *error.kind() == InvalidQuotedScalarIndent;
    (
        error
            .marker()
            .line()
            .saturating_sub(1 + usize::from(is_late)),
        flaw,
    )
}

/// Whether text in double quotes has an escape from `\uD800` to `\uDBFF`.
fn has_surrogate(written: &str) -> bool {
    let escapes = written.replace(r"\\", "").replace('D', "d");
    let mut after_starts = escapes.split(r"\ud").skip(1);
    after_starts.any(|rest| rest.starts_with(['8', '9', 'a', 'b', 'A', 'B']))
}

fn unsupported_escape() -> Flaw {
    let fix = "write `\\\\` for a backslash, or use single quotes";
    Flaw::new("this value has an escape that is not supported", fix)
}

fn indented_with_tab() -> Flaw {
    Flaw::new("this line is indented with a tab", "use spaces")
}

fn not_a_field() -> Flaw {
    let fix = "put a space after the colon, or indent the line if it continues the one above";
    Flaw::new("this line is not `key: value`", fix)
}

fn cannot_start_with(sign: char) -> Flaw {
    let problem = format!("a value without quotes cannot start with `{sign}`");
    Flaw::new(problem, QUOTE_IT)
}

fn too_deep() -> Flaw {
    let problem = format!("this is nested more than {MAX_DEPTH} levels deep");
    Flaw::new(problem, "flatten it")
}

fn ends_early() -> Flaw {
    Flaw::new("the front matter ends inside a value", QUOTE_IT)
}
