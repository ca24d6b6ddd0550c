//! W3C Trace Context, as it comes in with a request and goes out to an API.

use opentelemetry::Context;
use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry::trace::{SpanContext, TraceContextExt};
use opentelemetry_sdk::propagation::TraceContextPropagator;

use crate::handler::context::Request;
use crate::mask::Masker;

/// The client's span, from the request's `_meta`.
pub(super) fn client_span(request: &Request, masker: &Masker) -> Option<SpanContext> {
    remote_span(|key| {
        // `tracestate` is exported as it came, so one that holds a secret is left out.
        let text = request.meta.get(key)?.as_str()?;
        (masker.mask(text) == text).then_some(text)
    })
}

pub(super) fn current_span() -> Option<SpanContext> {
    Context::map_current(span_of)
}

/// The span of an HTTP request: the application's, or else the one that a proxy or client names.
#[cfg(feature = "http")]
pub(crate) fn ambient_span(headers: &axum::http::HeaderMap) -> Option<SpanContext> {
    current_span().or_else(|| {
        let traceparent = headers.get("traceparent")?.to_str().ok()?;
        remote_span(|key| (key == "traceparent").then_some(traceparent))
    })
}

/// The headers that continue the current trace, if there is one.
#[cfg(feature = "upstream")]
pub(crate) fn trace_headers() -> impl Iterator<Item = (String, String)> {
    let mut headers = std::collections::HashMap::<String, String>::new();
    TraceContextPropagator::new().inject(&mut headers);
    headers.into_iter().filter(|(_, value)| !value.is_empty())
}

fn remote_span<'a>(field: impl Fn(&str) -> Option<&'a str>) -> Option<SpanContext> {
    let fields = Fields {
        traceparent: field("traceparent")?,
        tracestate: field("tracestate"),
    };
    span_of(&TraceContextPropagator::new().extract_with_context(&Context::new(), &fields))
}

fn span_of(context: &Context) -> Option<SpanContext> {
    Some(context.span().span_context().clone()).filter(SpanContext::is_valid)
}

struct Fields<'a> {
    traceparent: &'a str,
    tracestate: Option<&'a str>,
}

impl Extractor for Fields<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        match key {
            "traceparent" => Some(self.traceparent),
            "tracestate" => self.tracestate,
            _ => None,
        }
    }

    fn keys(&self) -> Vec<&str> {
        vec!["traceparent", "tracestate"]
    }
}

#[cfg(all(test, feature = "http"))]
mod tests {
    use super::*;

    #[test]
    fn the_applications_span_wins_over_the_one_in_a_header() {
        let traceparent = |digit: &str| format!("00-{}-{}-01", digit.repeat(32), digit.repeat(16));
        let mut headers = axum::http::HeaderMap::new();
        assert_eq!(ambient_span(&headers), None);

        headers.insert("traceparent", traceparent("1").parse().unwrap());
        let ambient = || ambient_span(&headers).unwrap().span_id().to_string();
        assert_eq!(ambient(), "1".repeat(16));

        let own = traceparent("2");
        let own = remote_span(|key| (key == "traceparent").then_some(own.as_str())).unwrap();
        let _entered = Context::new().with_remote_span_context(own).attach();
        assert_eq!(ambient(), "2".repeat(16));
    }
}
