//! From a reply that is no page to the tool's result.

use serde_json::value::RawValue;

use super::select::Selection;
use crate::{
    handler::result::{Content, Output, Reply, ToolResult},
    json::{Kind, SparseDocument, SparseNode, push_key, push_string},
    openapi::description::{essence, is_json, is_text},
    upstream::{Response, walk::NoPage},
};

const ONE_PAGE: &str = "The API sends this in pages, which this tool cannot walk. If it has an \
                        argument for the page, call it again with that.";
const PERHAPS_ONE_PAGE: &str = "This may be only a part. If a field beside the list is a token for the \
                                next page, call again with it in the argument that takes it.";

pub(super) struct ReplyReader {
    /// Whether the description promises JSON, whatever type a reply then states.
    pub expects_json: bool,
    pub is_read_only: bool,
    /// The author has said that it is no paged list, so nothing is added to its reply.
    pub is_passed_on: bool,
}

impl ReplyReader {
    pub(super) fn result(
        &self,
        response: Response,
        selection: &Selection,
        kind: NoPage,
    ) -> ToolResult<Output> {
        if response.bytes().is_empty() {
            return Ok(Output::text(without_body(&response)));
        }
        let stated = response.header("content-type");
        let media_type = stated.unwrap_or("text/plain");
        if !is_text(media_type) {
            return Output::reply(Reply::new(media(&response, essence(media_type))));
        }
        let may_be_json = stated.is_none_or(is_json) || self.expects_json;
        let Some(Some(document)) = may_be_json.then(|| SparseDocument::parse(response.utf8()))
        else {
            return Ok(Output::text(response.text()));
        };
        let body = document.root();
        let mut json = match selection.check(body) {
            Ok(()) => selection.apply(body),
            Err(error) if self.is_read_only => return Err(error),
            // A write has happened, so it must not look failed.
            Err(_) => Selection::default().apply(body),
        };
        let doubt = match kind {
            _ if self.is_passed_on => None,
            _ if response.link("next").is_some() => Some(ONE_PAGE),
            NoPage::Part => Some(ONE_PAGE),
            NoPage::PerhapsPart => Some(PERHAPS_ONE_PAGE),
            NoPage::Other => None,
        };
        if let Some(reason) = doubt {
            json = truncated(body, json, reason);
        }
        // The result is one more copy.
        drop((document, response));
        Output::data(&RawValue::from_string(json)?)
    }
}

/// `json`, which is a copy of `body`, with word that it is only a part. The API's own fields stay.
fn truncated(body: SparseNode<'_>, mut json: String, reason: &str) -> String {
    match body.kind() {
        Kind::Array => json.insert_str(0, r#"{"items":"#),
        Kind::Object if body.get("truncatedBecause").is_none() => drop(json.pop()),
        _ => return json,
    }
    if body.get("truncated").is_none() {
        push_key(&mut json, "truncated");
        json.push_str("true");
    }
    push_key(&mut json, "truncatedBecause");
    push_string(&mut json, reason);
    json.push('}');
    json
}

fn without_body(response: &Response) -> String {
    let done = format!(
        "Done: the API answered {}, with no body.",
        response.status()
    );
    match response.header("location") {
        Some(location) => format!("{done} Location: {location}"),
        None => done,
    }
}

fn media(response: &Response, media_type: String) -> Content {
    match media_type.split('/').next() {
        Some("image") => Content::image(response.bytes(), media_type),
        Some("audio") => Content::audio(response.bytes(), media_type),
        _ => Content::binary_resource("openapi://reply", response.bytes(), media_type),
    }
}
