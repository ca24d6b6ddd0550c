//! Reading one page of a kept result.
//!
//! A call without a cursor reads the whole result to follow its pointer. A cursor holds byte
//! offsets, so each later page reads only itself, and a walk costs no more than the result's size.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use super::{
    outline,
    results::{CHUNK_BYTES, KeptResults, Label, MAX_LEVELS},
};
use crate::{
    call::long_text::{self, NOTE_BYTES},
    handler::result::{Content, Parts, ToolError, ToolResult},
    json::{Document, Node, pointer},
    seal::cursor::{Cursor, Invalid, Walk},
};

/// The longest that one character can be in a JSON string: a pair of surrogates.
const LONGEST_ESCAPE: usize = 12;
/// Read beyond a page, to see a secret's marker that its end would split.
const LOOK_AHEAD: usize = 160;

/// The arguments of `read_result`.
#[derive(Deserialize)]
pub(crate) struct Asked {
    pub handle: String,
    pointer: Option<String>,
    cursor: Option<String>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
enum Form {
    #[serde(rename = "l")]
    List,
    #[serde(rename = "t")]
    Text,
    /// Any other value is read as the text of its JSON.
    #[serde(rename = "j")]
    Json,
}

/// What is left to read of one value.
#[derive(Clone, Copy)]
struct Rest {
    form: Form,
    /// Offsets into the kept JSON.
    at: usize,
    end: usize,
    /// In items for a list, and else in bytes of text.
    done: usize,
    total: usize,
}

impl Rest {
    /// All of the value whose JSON is at `offset`.
    fn of(json: &str, offset: usize) -> ToolResult<Self> {
        let (form, total) = match json.as_bytes().first() {
            Some(b'[') => (
                Form::List,
                serde_json::from_str::<Vec<&RawValue>>(json)?.len(),
            ),
            Some(b'"') => (Form::Text, serde_json::from_str::<String>(json)?.len()),
            _ => (Form::Json, json.len()),
        };
        let bracket = usize::from(!matches!(form, Form::Json));
        let at = offset + bracket;
        let end = offset + json.len() - bracket;
        Ok(Self {
            form,
            at,
            end,
            done: 0,
            total,
        })
    }

    fn after(self, bytes: usize, count: usize) -> Self {
        let at = self.at + bytes;
        let done = self.done + count;
        Self { at, done, ..self }
    }
}

struct Reading<'a> {
    results: &'a KeptResults,
    handle: &'a str,
    pointer: &'a str,
    room: usize,
}

impl KeptResults {
    /// A page of at most `items` items, whose blocks and structured content take `room` bytes.
    pub async fn page(
        &self,
        label: &Label,
        asked: &Asked,
        items: usize,
        room: usize,
    ) -> ToolResult<Parts> {
        let reading = Reading {
            results: self,
            handle: &asked.handle,
            pointer: asked.pointer.as_deref().unwrap_or_default(),
            room: room.saturating_sub(NOTE_BYTES),
        };
        let rest = match asked.cursor.as_deref().map(str::trim) {
            None | Some("") => reading.follow_pointer(label).await?,
            Some(cursor) => reading.open(cursor, label)?,
        };
        match rest.form {
            Form::List => reading.list(rest, items).await,
            Form::Text | Form::Json => reading.text(rest).await,
        }
    }
}

impl Reading<'_> {
    async fn follow_pointer(&self, label: &Label) -> ToolResult<Rest> {
        let json = self.results.text(self.handle, 0..label.bytes).await?;
        let document = Document::parse(&json, MAX_LEVELS).map_err(|_| out_of_range())?;
        let mut value = document.root();
        let mut steps = self.pointer.split('/');
        if steps.next() != Some("") {
            let advice = "must be empty for the whole result, or start with /, as in /items/0";
            return Err(ToolError::invalid_argument("pointer", advice));
        }
        for step in steps {
            value = match inside(value, step) {
                Some(inner) => inner,
                // Models write this for the whole.
                None if self.pointer == "/" => value,
                None => {
                    let problem = format!("there is no {step:.64} in {}", outline::contents(value));
                    return Err(ToolError::invalid_argument("pointer", problem));
                }
            };
        }
        Rest::of(value.text(), value.offset().unwrap_or_default())
    }

    async fn text(&self, rest: Rest) -> ToolResult<Parts> {
        let window = self.window(rest, self.room.saturating_add(LOOK_AHEAD));
        let (page, bytes) = match (rest.form, window.await?) {
            (Form::Text, escaped) => self.unescaped_page(&escaped)?,
            (_, json) => {
                let page = long_text::first_page(&json, self.room);
                (page.to_owned(), page.len())
            }
        };
        let next = self.next_cursor(rest.after(bytes, page.len()));
        let note = (page.len() < rest.total)
            .then(|| long_text::note(rest.done, page.len(), rest.total, next.as_deref()));
        Ok(Parts {
            content: [page].into_iter().chain(note).map(Content::text).collect(),
            ..Parts::default()
        })
    }

    /// A page from the inside of a JSON string, and how many bytes of that it stands for.
    fn unescaped_page(&self, escaped: &str) -> ToolResult<(String, usize)> {
        let whole = &escaped[..character_ends(escaped).last().unwrap_or(0)];
        let text: String =
            serde_json::from_str(&format!("\"{whole}\"")).map_err(|_| out_of_range())?;
        let page = long_text::first_page(&text, self.room);
        let bytes = character_ends(whole).take(page.chars().count()).last();
        Ok((page.to_owned(), bytes.unwrap_or(0)))
    }

    async fn list(&self, rest: Rest, most: usize) -> ToolResult<Parts> {
        // The items are guessed to be of even size, so that a short page reads little of the store.
        let item_bytes = (rest.end - rest.at).div_ceil((rest.total - rest.done).max(1));
        let mut size = item_bytes
            .saturating_mul(most)
            .min(self.room)
            .max(LONGEST_ESCAPE);
        let (items, bytes) = loop {
            // The store gives whole chunks anyway.
            size = (rest.at + size).next_multiple_of(CHUNK_BYTES) - rest.at;
            let window = self.window(rest, size).await?;
            let is_all = size >= rest.end - rest.at;
            let (items, bytes) = self.fitting_items(&window, is_all, rest, most)?;
            let is_full = items.len() == most || (size >= self.room && !items.is_empty());
            if is_all || is_full {
                break (items, bytes);
            }
            // The page goes on, or its first item does, and the next page starts where that ends.
            size = size.saturating_mul(2);
        };
        let after = rest.after(bytes, items.len());
        let next = (after.done < rest.total && bytes > 0).then(|| self.seal(self.pointer, after));
        let next = next.map(|cursor| format!(r#","nextCursor":"{cursor}""#));
        let items = items.join(",");
        let next = next.unwrap_or_default();
        let total = rest.total;
        Ok(Parts {
            data: Some(format!(r#"{{"items":[{items}]{next},"total":{total}}}"#)),
            ..Parts::default()
        })
    }

    /// The items at the start of `window` that fit, and the bytes that they take there.
    fn fitting_items(
        &self,
        window: &str,
        is_all: bool,
        rest: Rest,
        most: usize,
    ) -> ToolResult<(Vec<String>, usize)> {
        let mut items = Vec::new();
        let mut bytes = 0;
        let mut room = self.room;
        while items.len() < most {
            let unread = window[bytes..].trim_start_matches([',', ' ', '\t', '\r', '\n']);
            let mut values = serde_json::Deserializer::from_str(unread).into_iter::<&RawValue>();
            // A number at the window's end may have more digits.
            let is_whole = |item: &&RawValue| is_all || item.get().len() < unread.len();
            let Some(item) = values.next().and_then(Result::ok).filter(is_whole) else {
                break;
            };
            let item = item.get();
            let start = window.len() - unread.len();
            match room.checked_sub(long_text::structured_bytes(item) + 2) {
                Some(left) => {
                    room = left;
                    items.push(item.to_owned());
                }
                None if items.is_empty() => {
                    let stand_in = self.stand_in(item, rest.at + start, rest.done)?;
                    return Ok((vec![stand_in.to_string()], start + item.len()));
                }
                None => break,
            }
            bytes = start + item.len();
        }
        Ok((items, bytes))
    }

    /// Says how to read an item that fits on no page.
    fn stand_in(&self, item: &str, offset: usize, index: usize) -> ToolResult<Value> {
        let pointer = format!(
            "{}/{index}",
            self.pointer
                .strip_suffix('/')
                .filter(|rest| rest.is_empty())
                .unwrap_or(self.pointer)
        );
        let cursor = self.seal(&pointer, Rest::of(item, offset)?);
        Ok(json!({"$tooLarge": {"bytes": item.len(), "pointer": pointer, "cursor": cursor}}))
    }

    async fn window(&self, rest: Rest, size: usize) -> ToolResult<String> {
        let end = rest.end.min(rest.at.saturating_add(size));
        self.results.text(self.handle, rest.at..end).await
    }

    fn next_cursor(&self, rest: Rest) -> Option<String> {
        (rest.at < rest.end).then(|| self.seal(self.pointer, rest))
    }

    fn walk(&self, pointer: &str) -> Walk<'_> {
        Walk::new(&self.results.cursor_key, self.handle, pointer)
    }

    fn seal(&self, pointer: &str, rest: Rest) -> String {
        let position = json!((rest.form, rest.at, rest.end, rest.done, rest.total));
        self.walk(pointer).seal(&Cursor::at(position.to_string()))
    }

    /// A cursor that is not signed can be forged, so its offsets are checked.
    fn open(&self, cursor: &str, label: &Label) -> ToolResult<Rest> {
        let cursor = self.walk(self.pointer).open(cursor).map_err(invalid)?;
        let position = serde_json::from_str(&cursor.position.unwrap_or_default());
        let (form, at, end, done, total) = position.map_err(|_| out_of_range())?;
        let is_inside = at <= end && end <= label.bytes && done <= total && total <= label.bytes;
        let rest = Rest {
            form,
            at,
            end,
            done,
            total,
        };
        is_inside.then_some(rest).ok_or_else(out_of_range)
    }
}

fn inside<'a>(value: Node<'a>, step: &str) -> Option<Node<'a>> {
    let field = value.get(&pointer::unescape(step));
    field.or_else(|| value.elements().nth(step.parse().ok()?))
}

/// Where each whole character ends in the inside of a JSON string.
fn character_ends(escaped: &str) -> impl Iterator<Item = usize> {
    let next = |&at: &usize| {
        let length = match &escaped.as_bytes()[at..] {
            [
                b'\\',
                b'u',
                b'd' | b'D',
                b'8'..=b'9' | b'a'..=b'b' | b'A'..=b'B',
                ..,
            ] => LONGEST_ESCAPE,
            [b'\\', b'u', ..] => 6,
            [b'\\', ..] => 2,
            _ => escaped[at..].chars().next()?.len_utf8(),
        };
        Some(at + length).filter(|end| escaped.is_char_boundary(*end))
    };
    std::iter::successors(Some(0), next).skip(1)
}

fn invalid(invalid: Invalid) -> ToolError {
    ToolError::invalid_argument("cursor", invalid.explain("cursor"))
}

fn out_of_range() -> ToolError {
    invalid(Invalid::OutOfRange)
}
