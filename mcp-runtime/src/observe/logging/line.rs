//! Writes an event as exactly one line, whatever its fields hold.

use std::fmt::{self, Write};

use tracing::Metadata;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};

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

fn write_text(line: &mut String, metadata: &Metadata<'_>, fields: &Fields) -> fmt::Result {
    SystemTime.format_time(&mut Writer::new(line))?;
    write!(line, " {:>5} {}:", metadata.level(), metadata.target())?;
    if let Some(message) = fields.0.iter().find(|field| field.name == MESSAGE) {
        line.push(' ');
        write_escaped(line, &message.value, disturbs_a_line)?;
    }
    for field in fields.0.iter().filter(|field| field.name != MESSAGE) {
        write!(line, " {}=", field.name)?;
        let is_word = |c: char| c.is_ascii_graphic() && !matches!(c, '"' | '=');
        if !field.value.is_empty() && field.value.chars().all(is_word) {
            line.push_str(&field.value);
        } else {
            write_quoted(line, &field.value)?;
        }
    }
    Ok(())
}

fn write_json(line: &mut String, metadata: &Metadata<'_>, fields: &Fields) -> fmt::Result {
    line.push_str(r#"{"timestamp":""#);
    SystemTime.format_time(&mut Writer::new(line))?;
    write!(line, r#"","level":"{}","target":"#, metadata.level())?;
    write_quoted(line, metadata.target())?;
    for field in &fields.0 {
        line.push(',');
        match field.name {
            // Parsers keep the last of two equal keys, so a field could otherwise set the level.
            "timestamp" | "level" | "target" => write!(line, r#""field.{}""#, field.name)?,
            name => write_quoted(line, name)?,
        }
        line.push(':');
        if field.is_literal {
            line.push_str(&field.value);
        } else {
            write_quoted(line, &field.value)?;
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
