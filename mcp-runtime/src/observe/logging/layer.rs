//! Decides which events are logged, and where each goes.

use std::sync::Arc;

use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use super::console::Console;
use super::fields::{Field, Fields};
use super::file::LogFile;
use super::line;
use super::queue::Queue;
use super::settings::{Format, LogSettings};
use crate::handler::context::current;
use crate::mask::Masker;

const REQUEST_REF: &str = "requestRef";

pub(super) struct LogLayer {
    level: LevelFilter,
    format: Format,
    masker: Masker,
    destinations: Vec<Destination>,
}

struct Destination {
    only: Option<Level>,
    queue: Arc<Queue>,
}

impl LogLayer {
    pub(super) fn new(name: &str, settings: &LogSettings, masker: Masker) -> Self {
        let mut destinations = Vec::new();
        if settings.console {
            let queue = Queue::new("stderr".to_owned(), Console);
            destinations.push(Destination { only: None, queue });
        }
        for (is_on, suffix, only) in [
            (settings.main_file, "", None),
            (settings.exceptions_file, "-exceptions", Some(Level::ERROR)),
            (settings.debug_file, "-debug", Some(Level::DEBUG)),
        ] {
            if is_on && let Some(folder) = &settings.folder {
                let file = LogFile::new(folder, &format!("{name}{suffix}"));
                let queue = Queue::new(file.path().display().to_string(), file);
                destinations.push(Destination { only, queue });
            }
        }
        Self {
            level: if destinations.is_empty() {
                LevelFilter::OFF
            } else {
                settings.level
            },
            format: settings.format,
            masker,
            destinations,
        }
    }

    pub(super) fn queues(&self) -> Vec<Arc<Queue>> {
        let destinations = self.destinations.iter();
        destinations
            .map(|destination| destination.queue.clone())
            .collect()
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for LogLayer {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        *metadata.level() <= self.level && !quotes_messages(metadata)
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.level)
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        // Kept unmasked, since a secret may be registered between now and an event.
        let mut fields = Fields::new();
        attributes.record(&mut fields);
        if let Some(span) = context.span(id) {
            span.extensions_mut().replace(fields);
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        let mut added = Fields::new();
        values.record(&mut added);
        if let Some(span) = context.span(id)
            && let Some(fields) = span.extensions_mut().get_mut::<Fields>()
        {
            // A new text is made, so that a field which is recorded often leaves no old values behind.
            added.iter().for_each(|field| fields.set(field));
            let mut latest = Fields::new();
            fields.iter().for_each(|field| latest.set(field));
            *fields = latest;
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let mut fields = Fields::new();
        for span in context
            .event_scope(event)
            .into_iter()
            .flat_map(|scope| scope.from_root())
        {
            if let Some(inherited) = span.extensions().get::<Fields>() {
                inherited.iter().for_each(|field| fields.set(field));
            }
        }
        if let Some(id) = current::call()
            .as_deref()
            .and_then(|call| call.request_id())
        {
            fields.set(Field {
                name: "requestId",
                value: id,
                is_literal: false,
            });
        }
        event.record(&mut fields);
        // The runtime's own lines name their request themselves, for the sake of other subscribers.
        if event.metadata().fields().field(REQUEST_REF).is_none()
            && let Some(request_ref) = current::request_ref()
        {
            fields.set(Field {
                name: REQUEST_REF,
                value: &request_ref.to_string(),
                is_literal: false,
            });
        }
        let fields = fields.masked(&current::with_secrets(&self.masker));

        let mut line = String::with_capacity(256);
        if line::write(&mut line, self.format, event.metadata(), &fields).is_err() {
            return;
        }
        for Destination { only, queue } in &self.destinations {
            if only.is_none_or(|level| level == *event.metadata().level()) {
                queue.push(&line);
            }
        }
    }
}

/// rmcp logs whole messages, and parser errors that quote them, at every level.
pub(super) fn quotes_messages(metadata: &Metadata<'_>) -> bool {
    metadata.target().split("::").next() == Some("rmcp")
}
