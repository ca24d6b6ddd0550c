//! Masking for an application's own `tracing` subscriber.

use std::io::{self, Write};

use tracing::Metadata;
use tracing_subscriber::fmt::MakeWriter;

use super::layer::quotes_messages;
use crate::handler::context::current;
use crate::mask::Masker;

impl Masker {
    /// Wraps the writer of an application's own `tracing_subscriber::fmt` subscriber or layer.
    ///
    /// Each event is masked before it is written. The events of the protocol library, which quote
    /// whole messages, are left out. Give the same masker to the server, so that it learns the
    /// server's secrets.
    ///
    /// ```
    /// let masker = mcp_runtime::Masker::default();
    /// tracing_subscriber::fmt()
    ///     .with_writer(masker.log_writer(std::io::stderr))
    ///     .init();
    /// ```
    pub fn log_writer<W: for<'a> MakeWriter<'a>>(&self, writer: W) -> MaskedWriter<W> {
        let masker = self.clone();
        MaskedWriter { masker, writer }
    }
}

/// A `tracing_subscriber` writer that masks what it writes. Made by [`Masker::log_writer`].
#[derive(Clone, Debug)]
pub struct MaskedWriter<W> {
    masker: Masker,
    writer: W,
}

impl<'a, W: MakeWriter<'a>> MakeWriter<'a> for MaskedWriter<W> {
    type Writer = MaskedEvent<'a, W::Writer>;

    fn make_writer(&'a self) -> Self::Writer {
        MaskedEvent::new(&self.masker, Some(self.writer.make_writer()))
    }

    fn make_writer_for(&'a self, metadata: &Metadata<'_>) -> Self::Writer {
        let output = (!quotes_messages(metadata)).then(|| self.writer.make_writer_for(metadata));
        MaskedEvent::new(&self.masker, output)
    }
}

/// Holds an event back until it is whole, since a secret could be split between two writes.
pub struct MaskedEvent<'a, W: Write> {
    masker: &'a Masker,
    output: Option<W>,
    text: Vec<u8>,
}

impl<'a, W: Write> MaskedEvent<'a, W> {
    fn new(masker: &'a Masker, output: Option<W>) -> Self {
        let text = Vec::new();
        Self {
            masker,
            output,
            text,
        }
    }
}

impl<W: Write> Write for MaskedEvent<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.text.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<W: Write> Drop for MaskedEvent<'_, W> {
    fn drop(&mut self) {
        if let Some(output) = &mut self.output {
            let text = String::from_utf8_lossy(&self.text);
            let masker = current::with_secrets(self.masker);
            // A log that cannot be written has nowhere to say so.
            let _ = output.write_all(masker.mask(&text).as_bytes());
        }
    }
}

impl<W: Write> std::fmt::Debug for MaskedEvent<'_, W> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("MaskedEvent")
            .finish_non_exhaustive()
    }
}
