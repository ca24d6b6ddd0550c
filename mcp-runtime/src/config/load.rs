//! Reading a configuration outside a server.

use super::{ConfigKey, DefaultEnvFile, Reader, Source, StartError, variables::Variables};
use crate::mask::Masker;

pub(super) fn load<C>(
    keys: &[ConfigKey],
    read: fn(&mut Reader) -> Option<C>,
) -> Result<C, StartError> {
    let mut reader = open();
    reader.declare(keys);
    let config = read(&mut reader);
    for warning in reader.finish()? {
        tracing::warn!("{warning}");
    }
    config.ok_or_else(|| StartError::new("the configuration did not load"))
}

/// A stdio server's `main` may be the caller, so `./.env` counts only where it would for a server.
fn open() -> Reader {
    let open = |file| {
        Reader::new(
            Source::from_process(&Variables::new(), file),
            Masker::default(),
        )
    };
    let mut reader = open(DefaultEnvFile::Skip);
    match reader.optional::<String>("MCP_TRANSPORT") {
        Some(name) if name.trim().eq_ignore_ascii_case("http") => open(DefaultEnvFile::Load),
        _ => reader,
    }
}
