//! rmcp's results as ours, so that a ported handler is masked and capped, and its errors stay errors.

use rmcp::model::{CallToolResult, ContentBlock, ReadResourceResult};
use serde::de::Error as _;
use serde_json::{Map, Value, json};

use super::{
    Binary, Block, Body, Content, Form, Output, Parts, ToolError, ToolResult, content::Embedded,
    media,
};

type Fields = Map<String, Value>;

impl Output {
    pub(crate) fn of_rmcp_result(result: CallToolResult) -> ToolResult<Self> {
        let is_error = result.is_error == Some(true);
        let mut content = blocks(result.content.iter().map(|block| json!(block)))?;
        let mut parts = match &result.structured_content {
            // An error has no structured content, so that becomes its text if it has none.
            Some(data) if is_error && content.is_empty() => {
                content.push(Content::text(data.to_string()));
                Parts::default()
            }
            Some(data) if !is_error => Parts::of_data(data)?,
            _ => Parts::default(),
        };
        (parts.content, parts.is_error) = (content, is_error);
        parts.meta = result.meta.map(|meta| meta.0).unwrap_or_default();
        Ok(Self(Form::Parts(parts)))
    }

    pub(crate) fn of_rmcp_block(block: ContentBlock) -> ToolResult<Self> {
        Self::of_rmcp_result(CallToolResult::success(vec![block]))
    }

    pub(crate) fn of_rmcp_resource(result: ReadResourceResult) -> ToolResult<Self> {
        let embedded = result
            .contents
            .iter()
            .map(|it| json!({"type": "resource", "resource": it}));
        Ok(Self(Form::Parts(Parts {
            content: blocks(embedded)?,
            ..Parts::default()
        })))
    }
}

/// Blocks are read from the protocol's JSON, so a field that rmcp gains later is passed on too.
fn blocks(written: impl Iterator<Item = Value>) -> ToolResult<Vec<Content>> {
    let read = written.map(|json| block(serde_json::from_value(json)?));
    read.collect::<Result<_, _>>()
        .map_err(|error| ToolError::unserializable("", &error))
}

fn block(mut fields: Fields) -> serde_json::Result<Content> {
    let block = match text(&mut fields, "type").as_str() {
        "text" => Block::Text {
            text: text(&mut fields, "text"),
        },
        "image" => Block::Image {
            data: binary(&mut fields, "data")?,
            mime_type: text(&mut fields, "mimeType"),
        },
        "audio" => Block::Audio {
            data: binary(&mut fields, "data")?,
            mime_type: text(&mut fields, "mimeType"),
        },
        "resource_link" => Block::ResourceLink {
            uri: text(&mut fields, "uri"),
            name: text(&mut fields, "name"),
        },
        "resource" => Block::Resource {
            resource: embedded(serde_json::from_value(
                fields.remove("resource").unwrap_or_default(),
            )?)?,
        },
        other => {
            return Err(serde_json::Error::custom(format!(
                "a block of the type {other:?} cannot be sent"
            )));
        }
    };
    Ok(Content(
        block,
        (!fields.is_empty()).then(|| Box::new(fields)),
    ))
}

fn embedded(mut fields: Fields) -> serde_json::Result<Embedded> {
    Ok(Embedded {
        uri: text(&mut fields, "uri"),
        mime_type: text(&mut fields, "mimeType"),
        body: match fields.contains_key("blob") {
            true => Body::Blob(binary(&mut fields, "blob")?),
            false => Body::Text(text(&mut fields, "text")),
        },
        meta: fields.remove("_meta").map(Box::new),
    })
}

fn text(fields: &mut Fields, name: &str) -> String {
    match fields.remove(name) {
        Some(Value::String(text)) => text,
        _ => String::new(),
    }
}

fn binary(fields: &mut Fields, name: &str) -> serde_json::Result<Binary> {
    let bytes = media::decode(text(fields, name).as_bytes());
    bytes
        .map(Binary)
        .map_err(|_| serde_json::Error::custom(format!("a block's `{name}` is not base64")))
}
