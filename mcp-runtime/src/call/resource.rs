//! Reading a resource.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    masking::ResultMask,
    outcome::{Failure, FailureKind},
    perform, respond,
    shared::Shared,
    state::Call,
};
use crate::{
    catalog::resource::ResourceEntry,
    handler::{
        context::{Era, Request},
        result::{Binary, Block, Body, Content, Form},
        tool::Embedded,
    },
    observe::telemetry::Operation,
    wire::{Finished, Refusal, excerpt},
};

pub(crate) async fn read_resource(
    shared: &Arc<Shared>,
    uri: &str,
    request: Request,
) -> Result<Finished, Refusal> {
    let (resource, variables) = shared
        .catalog
        .find_resource_for(uri, request.origin.caller.as_deref())
        .map_err(|refusal| {
            respond::unknown_target(shared, Operation::ReadResource, &request, refusal)
        })?;
    let mut call = Call::new(shared, &resource.entry, request);
    call.uri = Some(uri);
    let read = async {
        let form = perform::run_with(&call, &variables).await?;
        let mut contents = contents(resource, &call, uri, form)?;
        let mut mask = ResultMask::new(&call);
        contents
            .iter_mut()
            .for_each(|content| mask.content(content));
        let media = contents.iter().map(Content::encoded_media_bytes).sum();
        let contents = contents.iter().map(|content| {
            let mut content = json!(content)["resource"].take();
            if let Some(meta) = resource.embedded.as_ref().and_then(Embedded::meta) {
                content["_meta"] = meta;
            }
            content
        });
        let mut result = json!({"contents": contents.collect::<Value>()});
        if let Some(notice) = mask.notice() {
            result["_meta"] = json!({"mcp-runtime/masked": notice});
        }
        if call.context.era() == Era::Modern {
            result["ttlMs"] = json!(resource.cache.as_millis() as u64);
            // A handler or a hook may answer each caller differently.
            result["cacheScope"] = "private".into();
        }
        Ok((result, media))
    };
    let outcome = respond::respond(&call, Operation::ReadResource, variables.len(), read).await;
    outcome.map_err(|refusal| match refusal.code {
        Refusal::RESOURCE_NOT_FOUND => refusal.with_data(json!({"uri": excerpt(uri)})),
        _ => refusal,
    })
}

fn contents(
    resource: &ResourceEntry,
    call: &Call<'_>,
    uri: &str,
    form: Form,
) -> Result<Vec<Content>, Failure> {
    let at_uri = |body, usual: &str| {
        let mime_type = resource.mime_type.as_deref().unwrap_or(usual);
        Content::resource(uri.to_owned(), body, mime_type.to_owned())
    };
    let parts = match form {
        Form::Parts(parts) => parts,
        Form::Bytes(bytes) => {
            return Ok(vec![at_uri(
                Body::Blob(Binary(bytes)),
                "application/octet-stream",
            )]);
        }
        _ => return Err(call.wrong_form()),
    };
    if parts.is_error {
        let text = parts.content.iter().find_map(Content::as_text);
        return Err(Failure::new(FailureKind::Handler, text.unwrap_or_default()));
    }
    let data = parts
        .data
        .map(|json| Ok(at_uri(Body::Text(json), "application/json")));
    let blocks = parts.content.into_iter().map(|content| match content.0 {
        Block::Text { text } => Ok(at_uri(Body::Text(text), "text/plain")),
        Block::Image { data, mime_type } | Block::Audio { data, mime_type } => Ok(
            Content::resource(uri.to_owned(), Body::Blob(data), mime_type),
        ),
        embedded @ Block::Resource { .. } => Ok(Content::of(embedded)),
        Block::ResourceLink { .. } => Err(call.wrong_form()),
    });
    data.into_iter().chain(blocks).collect()
}
