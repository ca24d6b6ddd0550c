//! Reads a stream of server-sent events.
//!
//! The reader that rmcp uses cannot say how much it holds, and fails on lines that the standard
//! says to ignore.

use std::{mem::take, time::Duration};

/// Where a legacy stream goes on if its connection ends.
#[derive(Default)]
pub(super) struct Bookmark {
    pub last_event: Option<String>,
    pub retry: Option<Duration>,
}

/// The event that is being read.
#[derive(Default)]
pub(super) struct EventReader {
    line: Vec<u8>,
    is_after_return: bool,
    data: Vec<u8>,
    id: Option<String>,
    is_no_message: bool,
}

impl EventReader {
    pub fn held_bytes(&self) -> usize {
        self.line.len() + self.data.len()
    }

    /// The data of each message that this chunk completes.
    pub fn feed(&mut self, mut chunk: &[u8], bookmark: &mut Bookmark) -> Vec<Vec<u8>> {
        let mut messages = Vec::new();
        while let Some(end) = memchr::memchr2(b'\r', b'\n', chunk) {
            self.line.extend_from_slice(&chunk[..end]);
            let ends_pair = self.is_after_return && self.line.is_empty() && chunk[end] == b'\n';
            self.is_after_return = chunk[end] == b'\r';
            if !ends_pair {
                messages.extend(self.end_line(bookmark));
            }
            chunk = &chunk[end + 1..];
        }
        self.line.extend_from_slice(chunk);
        messages
    }

    fn end_line(&mut self, bookmark: &mut Bookmark) -> Option<Vec<u8>> {
        let line = take(&mut self.line);
        if line.is_empty() {
            bookmark.last_event = self.id.take().or(bookmark.last_event.take());
            let (data, is_no_message) = (take(&mut self.data), take(&mut self.is_no_message));
            return (!is_no_message && !data.trim_ascii().is_empty()).then_some(data);
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        let mut parts = line.splitn(2, |byte| *byte == b':');
        let (field, value) = (parts.next()?, parts.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match field {
            b"data" => self.data.extend([value, b"\n"].concat()),
            b"event" => self.is_no_message = !matches!(value, b"" | b"message"),
            b"id" => self.id = Some(str::from_utf8(value).ok()?.to_owned()),
            b"retry" => {
                let ms = str::from_utf8(value).ok()?.parse().ok()?;
                bookmark.retry = Some(Duration::from_millis(ms));
            }
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{Bookmark, EventReader};

    #[test]
    fn any_line_ends_and_any_chunks_give_the_same_messages() {
        let stream = "\u{feff}data:a\ndata:  é\n\n: alive\n\nid: 7\nretry: 20\ndata\n\n\
            event: ping\ndata: b\n\nevent: message\nnew: c\ndata: d:e\n\nid: 8\ndata: cut";
        for line_end in ["\n", "\r\n", "\r"] {
            let stream = stream.replace('\n', line_end);
            for size in 1..=stream.len() {
                let (mut reader, mut bookmark) = (EventReader::default(), Bookmark::default());
                let chunks = stream.as_bytes().chunks(size);
                let messages: Vec<_> = chunks
                    .flat_map(|it| reader.feed(it, &mut bookmark))
                    .collect();
                assert_eq!(messages, ["a\n é\n".as_bytes(), b"d:e\n"]);
                assert_eq!(bookmark.last_event.as_deref(), Some("7"));
                assert_eq!(bookmark.retry, Some(Duration::from_millis(20)));
                assert_eq!(reader.held_bytes(), "data: cut".len());
            }
        }
    }
}
