//! Writes an event as exactly one line, whatever its fields hold.

use std::cell::Cell;
use std::fmt::{self, Write};
use std::time::{SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use tracing::Metadata;

use super::fields::Fields;
use super::settings::Format;

const MESSAGE: &str = "message";
const SECOND_BYTES: usize = "2026-01-31T23:59:59".len();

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

/// RFC 3339 in UTC, to the microsecond.
fn write_time(line: &mut String, time: SystemTime) -> fmt::Result {
    thread_local! {
        /// The last second that this thread printed, since a date costs a tenth of a line.
        static PRINTED: Cell<Option<(u64, [u8; SECOND_BYTES])>> = const { Cell::new(None) };
    }
    let time = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    let second = time.as_secs();
    let text = match PRINTED.get() {
        Some((printed, text)) if printed == second => text,
        _ => {
            let whole = Timestamp::from_second(second.cast_signed()).unwrap_or_default();
            let text = whole.to_string();
            let text = *text.as_bytes().first_chunk().ok_or(fmt::Error)?;
            PRINTED.set(Some((second, text)));
            text
        }
    };
    line.push_str(str::from_utf8(&text).map_err(|_| fmt::Error)?);
    line.push('.');
    // The leading 1 keeps the zeros after it.
    line.push_str(&itoa::Buffer::new().format(1_000_000 + time.subsec_micros())[1..]);
    line.write_char('Z')
}

fn write_text(line: &mut String, metadata: &Metadata<'_>, fields: &Fields) -> fmt::Result {
    write_time(line, SystemTime::now())?;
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
    write_time(line, SystemTime::now())?;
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::fuzzing::config(100))]

        #[test]
        fn each_time_is_written_as_jiff_writes_it(
            start in 0..4_000_000_000_u64,
            later in prop::collection::vec(prop_oneof![0..100_u64, 0..3_000_000_u64], 1..6),
        ) {
            for microseconds in later {
                let time = UNIX_EPOCH + Duration::from_micros(start * 1_000_000 + microseconds);
                let mut line = String::new();
                write_time(&mut line, time).unwrap();
                prop_assert_eq!(line, format!("{:.6}", Timestamp::try_from(time).unwrap()));
            }
        }
    }
}
