//! One call's span and duration, named as OpenTelemetry's MCP conventions say.
//!
//! Like the log, they give the call's shape only: no argument, result, error text or URI.

use std::sync::LazyLock;
use std::time::Instant;

use opentelemetry::metrics::Histogram;
use opentelemetry::trace::{Link, SpanKind, Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue, context::FutureExt, global};

use super::{Ending, Operation, propagation};
use crate::handler::context::{CallContext, Request};
use crate::mask::Masker;
use crate::wire::Method;

const SCOPE: &str = "mcp-runtime";
/// JSON-RPC errors that blame the caller, which the conventions do not count as the server's.
const CALLERS_FAULTS: [i32; 5] = [-32700, -32600, -32601, -32602, -32002];

/// A client chooses its ids, and may make them as long as a request.
const MAX_ID_BYTES: usize = 128;

static DURATION: LazyLock<Histogram<f64>> = LazyLock::new(|| {
    let seconds = [
        0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1., 2., 5., 10., 30., 60., 120., 300.,
    ];
    global::meter(SCOPE)
        .f64_histogram("mcp.server.operation.duration")
        .with_unit("s")
        .with_description("The time from an MCP request to its result.")
        .with_boundaries(seconds.into())
        .build()
});

/// Ends when it is dropped, as cancelled if it was never told otherwise.
pub(crate) struct CallSpan {
    context: Context,
    attributes: Vec<KeyValue>,
    started: Instant,
    ending: Ending,
    /// Its request's id is noted at the end, when all its secrets are known.
    call: Option<CallContext>,
}

impl CallSpan {
    pub fn start(operation: Operation, call: &CallContext) -> Self {
        let mut span = Self::open(operation, Some(call.name()), call.request(), call.masker());
        span.call = Some(call.clone());
        span
    }

    /// For a name that the server does not know. It is left out, or a client could make any number
    /// of span names and metric series.
    pub fn without_target(operation: Operation, request: &Request, masker: &Masker) -> Self {
        let span = Self::open(operation, None, request, masker);
        span.note_id(request, masker);
        span
    }

    /// The id stays out of `attributes`, which also label the duration.
    fn note_id(&self, request: &Request, masker: &Masker) {
        if let Some(id) = &request.id {
            let mut id = masker.mask(id).into_owned();
            id.truncate(id.floor_char_boundary(MAX_ID_BYTES));
            let attribute = KeyValue::new("jsonrpc.request.id", id);
            self.context.span().set_attribute(attribute);
        }
    }

    fn open(
        operation: Operation,
        target: Option<&str>,
        request: &Request,
        masker: &Masker,
    ) -> Self {
        let (method, target_key) = match operation {
            Operation::CallTool => (Method::CallTool.name(), Some("gen_ai.tool.name")),
            Operation::GetPrompt => (Method::GetPrompt.name(), Some("gen_ai.prompt.name")),
            Operation::ReadResource => (Method::ReadResource.name(), None),
            Operation::Complete => (Method::Complete.name(), None),
        };
        let mut name = method.to_owned();
        let mut attributes = vec![KeyValue::new("mcp.method.name", method)];
        if let Some((key, target)) = target_key.zip(target) {
            name = format!("{method} {target}");
            attributes.push(KeyValue::new(key, target.to_owned()));
        }
        if operation == Operation::CallTool {
            attributes.push(KeyValue::new("gen_ai.operation.name", "execute_tool"));
        }
        if let Some(version) = &request.client.protocol_version {
            attributes.push(KeyValue::new("mcp.protocol.version", version.clone()));
        }
        let network = network(request).iter();
        attributes.extend(network.map(|&(key, value)| KeyValue::new(key, value)));

        let ambient = request.origin.ambient_span.clone();
        let ambient = ambient.or_else(propagation::current_span);
        let parent = match propagation::client_span(request, masker).or_else(|| ambient.clone()) {
            Some(span) => Context::current().with_remote_span_context(span),
            None => Context::current(),
        };
        let tracer = global::tracer(SCOPE);
        let span = tracer
            .span_builder(name)
            .with_kind(SpanKind::Server)
            .with_attributes(attributes.iter().cloned())
            .with_links(ambient.map(Link::with_context).into_iter().collect());
        Self {
            context: parent.with_span(span.start_with_context(&tracer, &parent)),
            attributes,
            started: Instant::now(),
            ending: Ending::Cancelled,
            call: None,
        }
    }

    /// Makes this span the parent of those that the handler starts.
    pub fn around<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        work.with_context(self.context.clone())
    }

    pub fn end(mut self, ending: Ending) {
        self.ending = ending;
    }
}

impl Drop for CallSpan {
    fn drop(&mut self) {
        if let Some(call) = &self.call {
            self.note_id(call.request(), call.masker());
        }
        let span = self.context.span();
        let (status_code, error_type) = match self.ending {
            Ending::Answered => (None, None),
            Ending::Cancelled => (None, Some("cancelled".to_owned())),
            Ending::ToolError => (None, Some("tool_error".to_owned())),
            Ending::Refused(code) if CALLERS_FAULTS.contains(&code) => (Some(code), None),
            Ending::Refused(code) => (Some(code), Some(code.to_string())),
        };
        if error_type.is_some() {
            span.set_status(Status::error(""));
        }
        let status_code =
            status_code.map(|code| KeyValue::new("rpc.status_code", code.to_string()));
        let error_type = error_type.map(|kind| KeyValue::new("error.type", kind));
        for attribute in status_code.into_iter().chain(error_type) {
            span.set_attribute(attribute.clone());
            self.attributes.push(attribute);
        }
        span.end();
        DURATION.record(self.started.elapsed().as_secs_f64(), &self.attributes);
    }
}

#[cfg_attr(not(feature = "http"), expect(unused_variables))]
fn network(request: &Request) -> &'static [(&'static str, &'static str)] {
    #[cfg(feature = "http")]
    if request.origin.headers.is_some() {
        return &[
            ("network.transport", "tcp"),
            ("network.protocol.name", "http"),
        ];
    }
    &[("network.transport", "pipe")]
}
