//! The outline of a kept result: a line for each value, with its pointer, size and start.

use std::collections::VecDeque;

use crate::json::{Kind, Node, pointer};

const MAX_BYTES: usize = 4096;
const SHOWN_BYTES: usize = 200;
const MOST_NAMED: usize = 20;

/// The outermost values come first, as many as fit in `room` bytes.
pub(super) fn of(root: Node<'_>, room: usize) -> String {
    let room = room.min(MAX_BYTES);
    let mut lines = String::new();
    let mut values = VecDeque::from([(String::new(), root)]);
    while let Some((pointer, value)) = values.pop_front() {
        let line = format!(
            "{}: {}\n",
            serde_json::Value::from(&*pointer),
            describe(value, room / 4)
        );
        if lines.len() + line.len() > room {
            return lines + "There is more, which the pointer \"\" gives.";
        }
        lines += &line;
        let fields = value.members().take(room / 8);
        values.extend(fields.map(|(key, value)| (pointer::child(&pointer, key.name()), value)));
    }
    lines
}

/// What a value holds, for an error about a pointer that goes on from there.
pub(super) fn contents(value: Node<'_>) -> String {
    if value.kind() != Kind::Object {
        return describe(value, 0);
    }
    let names = value.members().take(MOST_NAMED);
    let names: Vec<_> = names.map(|(key, _)| start_of(key.name(), 64)).collect();
    format!("{}, such as {}", describe(value, 0), names.join(", "))
}

fn describe(value: Node<'_>, room: usize) -> String {
    let size = match value.kind() {
        Kind::Object => return format!("an object of {} fields", value.members().count()),
        Kind::Array => format!("a list of {} items", value.elements().count()),
        Kind::String => format!(
            "a text of {} bytes",
            value.as_str().unwrap_or_default().len()
        ),
        _ => return start_of(value.text(), SHOWN_BYTES),
    };
    match room {
        0 => size,
        _ => format!("{size}: {}", start_of(value.text(), room.min(SHOWN_BYTES))),
    }
}

fn start_of(text: &str, bytes: usize) -> String {
    let end = text.floor_char_boundary(bytes);
    let end = crate::mask::marker_around(text, end).map_or(end, |marker| marker.start);
    format!(
        "{}{}",
        &text[..end],
        if end < text.len() { "…" } else { "" }
    )
}
