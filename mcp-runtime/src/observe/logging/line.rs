//! Writes an event as exactly one line, whatever its fields hold.

use std::fmt::{self, Write};
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use tracing::Metadata;

use super::fields::Fields;
use super::settings::Format;

const MESSAGE: &str = "message";

pub(super) fn write(
    line: &mut String,
    format: Format,
    metadata: &Metadata<'_>,
    fields: &Fields,
) -> fmt::Result {
    match format {
        Format::Text => write_text(line, metadata, fields)?,
        Format::Json => write_json(line, metadata, fields)?,
    }
    line.write_char('\n')
}

fn write_time(line: &mut String) -> fmt::Result {
    const MICROSECONDS: DateTimePrinter = DateTimePrinter::new().precision(Some(6));
    let now = Timestamp::try_from(SystemTime::now()).unwrap_or_default();
    (MICROSECONDS.print_timestamp(&now, line)).map_err(|_| fmt::Error)
}

fn write_text(line: &mut String, metadata: &Metadata<'_>, fields: &Fields) -> fmt::Result {
    write_time(line)?;
    let level = metadata.level().as_str();
    line.push_str(if level.len() < 5 { "  " } else { " " });
    line.push_str(level);
    line.push(' ');
    line.push_str(metadata.target());
    line.push(':');
    if let Some(message) = fields.iter().find(|field| field.name == MESSAGE) {
        line.push(' ');
        write_escaped(line, message.value, disturbs_a_line)?;
    }
    for field in fields.iter().filter(|field| field.name != MESSAGE) {
        line.push(' ');
        line.push_str(field.name);
        line.push('=');
        let is_word = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'=');
        if !field.value.is_empty() && field.value.bytes().all(is_word) {
            line.push_str(field.value);
        } else {
            write_quoted(line, field.value)?;
        }
    }
    Ok(())
}

fn write_json(line: &mut String, metadata: &Metadata<'_>, fields: &Fields) -> fmt::Result {
    line.push_str(r#"{"timestamp":""#);
    write_time(line)?;
    write!(line, r#"","level":"{}","target":"#, metadata.level())?;
    write_quoted(line, metadata.target())?;
    for field in fields.iter() {
        line.push(',');
        match field.name {
            // Parsers keep the last of two equal keys, so a field could otherwise set the level.
            "timestamp" | "level" | "target" => write!(line, r#""field.{}""#, field.name)?,
            name => write_quoted(line, name)?,
        }
        line.push(':');
        if field.is_literal {
            line.push_str(field.value);
        } else {
            write_quoted(line, field.value)?;
        }
    }
    line.write_char('}')
}

/// A JSON string, with more escaped than JSON demands.
fn write_quoted(line: &mut String, text: &str) -> fmt::Result {
    line.push('"');
    write_escaped(line, text, |c| {
        matches!(c, '"' | '\\') || disturbs_a_line(c)
    })?;
    line.write_char('"')
}

fn write_escaped(line: &mut String, text: &str, escapes: impl Fn(char) -> bool) -> fmt::Result {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\');
    if text.bytes().all(is_plain) {
        return line.write_str(text);
    }
    for character in text.chars() {
        match character {
            _ if !escapes(character) => line.push(character),
            '\n' | '\r' | '\t' | '"' | '\\' => line.extend(character.escape_default()),
            _ => write!(line, "\\u{:04x}", u32::from(character))?,
        }
    }
    Ok(())
}

/// Starts a new line for some reader, drives a terminal, or reorders the text around it.
fn disturbs_a_line(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
