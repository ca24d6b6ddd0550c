//! One block of a reply or of a prompt's message.

use base64::{display::Base64Display, engine::general_purpose::STANDARD};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::media;
use crate::wire::NewerBlock;

/// Text, an image, audio, an embedded resource or a link. Strings convert into text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content(
    pub(crate) Block,
    /// Other fields of the protocol, such as `annotations`, which only rmcp's blocks bring.
    pub(super) Option<Box<Map<String, Value>>>,
);

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Joined<'a> {
            #[serde(flatten)]
            block: &'a Block,
            #[serde(flatten)]
            others: &'a Map<String, Value>,
        }
        match self {
            Self(block, None) => block.serialize(serializer),
            Self(block, Some(others)) => Joined { block, others }.serialize(serializer),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(
    tag = "type",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
pub(crate) enum Block {
    Text { text: String },
    Image { data: Binary, mime_type: String },
    Audio { data: Binary, mime_type: String },
    Resource { resource: Embedded },
    ResourceLink { uri: String, name: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Embedded {
    pub uri: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub mime_type: String,
    #[serde(flatten)]
    pub body: Body,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    pub meta: Option<Box<Value>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Body {
    Text(String),
    Blob(Binary),
}

/// Kept raw until it is written, so that masking sees the real bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Binary(pub Vec<u8>);

impl Content {
    pub(crate) fn of(block: Block) -> Self {
        Self(block, None)
    }

    /// Becomes text if it is a kind of block that came with a version which the client predates.
    pub(crate) fn downgrade(&mut self, predates: impl Fn(&str) -> bool) {
        let newer = match &self.0 {
            Block::Audio { .. } => NewerBlock::Audio,
            Block::ResourceLink { uri, name } => NewerBlock::ResourceLink { name, uri },
            _ => return,
        };
        if let Some(text) = newer.downgrade(predates) {
            *self = Self::text(text);
        }
    }

    /// Plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::of(Block::Text { text: text.into() })
    }

    /// An image, from its raw bytes. The base64 of a file of that type is not encoded again.
    ///
    /// Input counts as encoded only if it is the base64 of a file with the signature of its
    /// declared type, such as PNG, JPEG or SVG.
    pub fn image(bytes: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        let mime_type = mime_type.into();
        Self::of(Block::Image {
            data: Binary(media::raw(bytes.into(), &mime_type)),
            mime_type,
        })
    }

    /// Audio, from its raw bytes. The base64 of a file of that type is not encoded again.
    ///
    /// Input counts as encoded only if it is the base64 of a file with the signature of its
    /// declared type, such as WAV or MP3. For a type with no signature, such as `audio/pcm`, decode
    /// it first.
    pub fn audio(bytes: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        let mime_type = mime_type.into();
        Self::of(Block::Audio {
            data: Binary(media::raw(bytes.into(), &mime_type)),
            mime_type,
        })
    }

    /// An embedded resource that holds text.
    pub fn text_resource(
        uri: impl Into<String>,
        text: impl Into<String>,
        mime_type: impl Into<String>,
    ) -> Self {
        Self::resource(uri.into(), Body::Text(text.into()), mime_type.into())
    }

    /// An embedded resource that holds bytes.
    ///
    /// Give it raw bytes, which are sent as base64. They count against the cap on media, and not
    /// against the byte cap. The `uri` only names them, and the server need not serve it. The bytes
    /// go to the host with the result, so for a file that is meant for the user, return a
    /// [`Download`](crate::Download).
    ///
    /// ```
    /// use mcp_runtime::prelude::*;
    ///
    /// fn report(pdf: Vec<u8>) -> Reply {
    ///     Reply::new(Content::binary_resource("reports://2026", pdf, "application/pdf"))
    /// }
    /// ```
    pub fn binary_resource(
        uri: impl Into<String>,
        bytes: impl Into<Vec<u8>>,
        mime_type: impl Into<String>,
    ) -> Self {
        Self::resource(
            uri.into(),
            Body::Blob(Binary(bytes.into())),
            mime_type.into(),
        )
    }

    /// A link to a resource that the client can read if it wants to.
    pub fn link(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self::of(Block::ResourceLink {
            uri: uri.into(),
            name: name.into(),
        })
    }

    /// The text, if this is a text block.
    pub fn as_text(&self) -> Option<&str> {
        match &self.0 {
            Block::Text { text } => Some(text),
            _ => None,
        }
    }

    /// The text of a block that has no other field.
    pub(crate) fn as_plain_text(&self) -> Option<&str> {
        self.as_text().filter(|_| self.1.is_none())
    }

    /// Every string of the block, and its bytes if it has any.
    pub(crate) fn fields_mut(&mut self) -> (Vec<&mut String>, Option<&mut Vec<u8>>) {
        let (mut texts, bytes) = match &mut self.0 {
            Block::Text { text } => (vec![text], None),
            Block::Image { data, mime_type } | Block::Audio { data, mime_type } => {
                (vec![mime_type], Some(&mut data.0))
            }
            Block::ResourceLink { uri, name } => (vec![uri, name], None),
            Block::Resource { resource } => {
                let Embedded {
                    uri,
                    mime_type,
                    body,
                    meta,
                } = resource;
                let (mut texts, bytes) = match body {
                    Body::Text(text) => (vec![uri, mime_type, text], None),
                    Body::Blob(bytes) => (vec![uri, mime_type], Some(&mut bytes.0)),
                };
                if let Some(meta) = meta {
                    find_strings(meta, &mut texts);
                }
                (texts, bytes)
            }
        };
        for other in self.1.iter_mut().flat_map(|others| others.values_mut()) {
            find_strings(other, &mut texts);
        }
        (texts, bytes)
    }

    /// The size of the text that it carries.
    pub(crate) fn text_bytes(&self) -> usize {
        match &self.0 {
            Block::Text { text } => text.len(),
            Block::Image { .. } | Block::Audio { .. } => 0,
            Block::ResourceLink { uri, name } => uri.len() + name.len(),
            Block::Resource { resource } => match &resource.body {
                Body::Text(text) => text.len(),
                Body::Blob(_) => 0,
            },
        }
    }

    /// The size of the binary data that it carries, before that is encoded.
    pub(crate) fn media_bytes(&self) -> usize {
        match &self.0 {
            Block::Image { data, .. } | Block::Audio { data, .. } => data.0.len(),
            Block::Resource { resource } => match &resource.body {
                Body::Blob(bytes) => bytes.0.len(),
                Body::Text(_) => 0,
            },
            Block::Text { .. } | Block::ResourceLink { .. } => 0,
        }
    }

    /// The size of that data as base64.
    pub(crate) fn encoded_media_bytes(&self) -> usize {
        self.media_bytes().div_ceil(3) * 4
    }

    pub(crate) fn resource(uri: String, body: Body, mime_type: String) -> Self {
        Self::of(Block::Resource {
            resource: Embedded {
                uri,
                mime_type,
                body,
                meta: None,
            },
        })
    }
}

fn find_strings<'a>(value: &'a mut Value, found: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| find_strings(item, found)),
        Value::Object(members) => members.values_mut().for_each(|it| find_strings(it, found)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl Serialize for Binary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64Display::new(&self.0, &STANDARD))
    }
}
