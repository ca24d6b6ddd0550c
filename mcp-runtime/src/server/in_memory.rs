//! Building a server for the test client, from given values alone.

use std::{mem::take, sync::Arc};

use super::ServerSpec;
#[cfg(feature = "http")]
use crate::{auth::Identify, store::StoreChoice, transport::http::Mount};
use crate::{
    call::settings::Exposure,
    config::{Reader, Source, StartError},
    service::Instance,
    transport::Capacity,
};

pub(crate) fn reader(spec: &ServerSpec, values: Source) -> Reader {
    let mut reader = Reader::new(values.under(&spec.variables), spec.masker().clone());
    spec.declare_keys(&mut reader);
    reader
}

/// The server as it is on stdio.
pub(crate) fn build(
    mut spec: ServerSpec,
    values: Source,
) -> Result<(Arc<Instance>, Capacity), StartError> {
    let mut reader = reader(&spec, values);
    let capacity = Capacity::read(&take(&mut spec.transport), &mut reader);
    let instance = spec.build(&mut reader, Exposure::Local);
    reader.finish()?;
    Ok((instance, capacity))
}

/// The server as it is on HTTP, with `identify` in place of its own way to tell who is calling.
#[cfg(feature = "http")]
pub(crate) fn mount(
    mut spec: ServerSpec,
    values: Source,
    identify: Identify,
) -> Result<(Arc<Instance>, Mount), StartError> {
    let mut reader = reader(&spec, values);
    let mut options = take(&mut spec.transport);
    // The client comes by a loopback address, and not by the name that the server is deployed under.
    options.http = options.http.allowed_hosts([""; 0]);
    options.http.auth.stand_in = Some(identify);
    // Sign-in would keep its store in the user's own folder.
    if matches!(spec.store, StoreChoice::Configured) && !reader.is_set("MCP_STORE_URL") {
        spec.store = StoreChoice::ConfiguredUnlessFile;
    }
    let mount = Mount::read(options, &mut reader);
    let instance = spec.build(&mut reader, Exposure::Network);
    reader.finish()?;
    let mount = mount.ok_or_else(|| StartError::new("its transport is not set up"))?;
    Ok((instance, mount))
}
