//! Puts the receiving and the delivery of files around a tool's handler.

use std::{any::Any, borrow::Cow, sync::Arc};

use super::{
    argument::Arguments,
    delivery::{self, Delivery},
    state::Files,
    transfer::Transfer,
    web,
};
use crate::{
    call::tool::DID_RUN,
    handler::{
        context::CallContext,
        file::sink::{self, Opener},
        result::{Form, Output, ToolError, ToolResult},
        tool::{FileUse, HandlerFuture, ToolSpec},
    },
    json::Document,
};

const MAX_LEVELS: usize = 128;

/// Notes that an argument holds a file, or a list of them.
pub(crate) fn note_upload(file_use: &mut Option<FileUse>, argument: &str) {
    let file_use = file_use.get_or_insert_with(|| FileUse::new(attach));
    file_use.arguments.push(argument.to_owned());
}

pub(crate) fn note_download(file_use: &mut Option<FileUse>) {
    let file_use = file_use.get_or_insert_with(|| FileUse::new(attach));
    file_use.gives_download = true;
}

#[cfg(feature = "openapi")]
pub(crate) fn for_imported_tool(arguments: Vec<String>) -> FileUse {
    FileUse {
        arguments,
        takes_text: true,
        ..FileUse::new(attach)
    }
}

fn attach(file_use: FileUse, files: Arc<dyn Any + Send + Sync>, tool: &mut ToolSpec) {
    let Ok(files) = files.downcast::<Files>() else {
        return;
    };
    files.responder.get_or_init(|| web::respond);
    if !file_use.arguments.is_empty() {
        tool.file_arguments = Some(Arc::new(Arguments {
            files: Arc::clone(&files),
            names: file_use.arguments.clone(),
            takes_text: file_use.takes_text,
        }));
    }
    let file_tool = Arc::new(FileTool {
        files,
        file_use,
        is_masked: tool.common.mask,
        is_read_only: tool.annotations.is_read_only(),
    });
    let inner = Arc::clone(&tool.common.handler);
    tool.common.handler = Arc::new(move |arguments, invocation| {
        let handler = inner(arguments, invocation)?;
        let wanted = file_tool.references(arguments);
        let running = Arc::clone(&file_tool).run(invocation.context(), wanted, handler);
        Ok(Box::pin(running))
    });
}

struct FileTool {
    files: Arc<Files>,
    file_use: FileUse,
    is_masked: bool,
    is_read_only: bool,
}

impl FileTool {
    /// Each argument's name, and its files to receive before the handler begins.
    fn references(&self, arguments: &str) -> Vec<(String, Vec<String>)> {
        let document = Document::parse(arguments, MAX_LEVELS).ok();
        let Some(document) = document.filter(|_| !self.file_use.takes_text) else {
            return Vec::new();
        };
        let mut references = Vec::new();
        for name in &self.file_use.arguments {
            let value = document.root().get(name).into_iter();
            let values = value.flat_map(|value| value.elements().chain([value]));
            let texts = values.filter_map(|value| value.as_str());
            references.push((name.clone(), texts.map(Cow::into_owned).collect()));
        }
        references
    }

    async fn run(
        self: Arc<Self>,
        context: CallContext,
        wanted: Vec<(String, Vec<String>)>,
        handler: HandlerFuture,
    ) -> ToolResult<Output> {
        if self.file_use.gives_download {
            delivery::check_reachable(&self.files, &context)?;
        }
        let shared = self.files.shared();
        let timeout =
            shared.and_then(|shared| shared.catalog.any_tool(context.name())?.entry.timeout);
        let refuses_markers = self.is_masked && !self.is_read_only;
        let transfer = Transfer::new(&self.files, &context, timeout, refuses_markers);
        let running = transfer.around(wanted, handler);
        if !self.file_use.gives_download {
            return running.await;
        }
        let tool = Arc::clone(&self);
        let opener: Opener = Arc::new(move |name| {
            Box::new(Delivery::new(&tool.files, &context, tool.is_masked, name))
        });
        sink::scope(opener, async { self.deliver(running.await?).await }).await
    }

    async fn deliver(&self, output: Output) -> ToolResult<Output> {
        let Form::Download(download) = output.0 else {
            return Ok(output);
        };
        match download.finish().await {
            Ok(parts) => Ok(Output(Form::Parts(parts))),
            Err(error) if self.is_read_only => Err(error),
            Err(error) => Err(ToolError::new(format!("{} {DID_RUN}", error.own_message()))),
        }
    }
}
