//! Splits the input into lines, holding no more of it than one line may be long.

use bytes::{Bytes, BytesMut};
use rmcp::model::RequestId;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::outline::Outline;
use crate::service::message::BYTE_ORDER_MARK;

const BUFFER_BYTES: usize = 64 * 1024;
const SMALLEST_READ: usize = 8 * 1024;

#[derive(Debug, PartialEq)]
pub(super) enum Line {
    /// Not blank, and without its line ending or a byte order mark.
    Text(Bytes),
    /// Over the limit, and thrown away but for its id.
    TooLong { id: Option<RequestId>, limit: usize },
}

pub(super) struct Lines<R> {
    input: R,
    limit: usize,
    buffer: BytesMut,
    /// How much of the buffer is known to hold no line ending.
    searched: usize,
    /// Set while the rest of a long line is being thrown away.
    skipping: Option<Outline>,
    ended: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(super) fn new(input: R, limit: usize) -> Self {
        Self {
            input,
            limit,
            buffer: BytesMut::new(),
            searched: 0,
            skipping: None,
            ended: false,
        }
    }

    /// The next line, or `None` at the end of the input. Dropping the future loses nothing.
    pub(super) async fn next(&mut self) -> Option<Line> {
        loop {
            if let Some(line) = self.buffered() {
                return Some(line);
            }
            if self.ended {
                return None;
            }
            if self.buffer.capacity() - self.buffer.len() < SMALLEST_READ {
                self.buffer.reserve(BUFFER_BYTES);
            }
            if let Ok(0) | Err(_) = self.input.read_buf(&mut self.buffer).await {
                self.ended = true;
                // The last line of a file often has no ending.
                self.buffer.extend_from_slice(b"\n");
            }
        }
    }

    /// The next line, if it has already been read.
    pub(super) fn buffered(&mut self) -> Option<Line> {
        while let Some(offset) = memchr::memchr(b'\n', &self.buffer[self.searched..]) {
            let raw = self.buffer.split_to(self.searched + offset + 1).freeze();
            self.searched = 0;
            let text = without_framing(&raw);
            if self.skipping.is_some() || text.len() > self.limit {
                let id = self.skip(&raw).request_id();
                self.skipping = None;
                return Some(Line::TooLong {
                    id,
                    limit: self.limit,
                });
            }
            if !text.is_empty() {
                return Some(Line::Text(raw.slice_ref(text)));
            }
        }
        let longest = self
            .limit
            .saturating_add(BYTE_ORDER_MARK.len() + "\r".len());
        if self.skipping.is_some() || self.buffer.len() > longest {
            let part = self.buffer.split();
            self.skip(&part);
        }
        self.searched = self.buffer.len();
        None
    }

    fn skip(&mut self, part: &[u8]) -> &Outline {
        let part = match self.skipping {
            None => part.strip_prefix(BYTE_ORDER_MARK).unwrap_or(part),
            Some(_) => part,
        };
        let outline = self.skipping.get_or_insert_default();
        outline.feed(part);
        outline
    }
}

fn without_framing(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK)
        .unwrap_or(line)
        .trim_ascii()
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::select};
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn lines_do_not_depend_on_how_the_input_arrives() {
        let long = format!(
            r#"{{"params":{{"id":1,"a":"\"}}]{}"}},"id":7}}"#,
            "x".repeat(200)
        );
        let exact = "y".repeat(40);
        let input =
            format!("\u{feff}one\r\n\r\n \t\n\u{feff}{long}\n\u{feff}{exact}\r\n{exact}y\nlast");
        for chunk in [1, 2, 3, 7, 41, 64, 1000] {
            let (mut sender, receiver) = tokio::io::duplex(chunk);
            let input = input.clone();
            tokio::spawn(async move { sender.write_all(input.as_bytes()).await });
            let mut lines = Lines::new(receiver, 40);
            let mut seen = Vec::new();
            while let Some(line) = lines.next().await {
                seen.push(line);
            }
            let expected = [
                Line::Text("one".into()),
                Line::TooLong {
                    id: Some(RequestId::Number(7)),
                    limit: 40,
                },
                Line::Text(exact.clone().into()),
                Line::TooLong {
                    id: None,
                    limit: 40,
                },
                Line::Text("last".into()),
            ];
            assert_eq!(seen, expected, "in chunks of {chunk}");
        }
    }

    proptest! {
        #![proptest_config(crate::fuzzing::config(1000))]

        #[test]
        fn fuzz_framing(
            pieces in vec(select(&["\n", "\r\n", " ", "\u{feff}", "a", "{\"id\":1}", "\"", "\\", "[", "é"]), 0..60),
            chunk in 1..20_usize,
            limit in 1..30_usize,
        ) {
            let input = pieces.concat();
            let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
            let (mut sender, receiver) = tokio::io::duplex(chunk);
            let (sent, mut lines) = (input.clone(), Lines::new(receiver, limit));
            runtime.spawn(async move { sender.write_all(sent.as_bytes()).await });
            for line in input.split('\n') {
                let text = line.strip_prefix('\u{feff}').unwrap_or(line).trim_ascii();
                if text.is_empty() && line.len() <= limit {
                    continue;
                }
                // Much padding may count towards the limit or not, by where the chunks end.
                if text.len() <= limit && line.len() > limit + 4 {
                    return Ok(());
                }
                if text.len() > limit {
                    let seen = runtime.block_on(lines.next());
                    prop_assert!(matches!(seen, Some(Line::TooLong { .. })), "{:?}", seen);
                } else if !text.is_empty() {
                    prop_assert_eq!(runtime.block_on(lines.next()), Some(Line::Text(text.to_owned().into())));
                }
            }
            prop_assert_eq!(runtime.block_on(lines.next()), None);
        }
    }
}
