//! The routes that the server's author has added.

use std::{fmt, sync::Arc};

use bytes::Bytes;
use futures_util::future::BoxFuture;

use crate::{
    config::Reader,
    handler::route::{Received, Route},
};

/// Gives the work that answers a request, unless the server is gone. A server without routes has
/// none of these, so the linker leaves out all that they do.
type Run = Box<dyn Fn(Received) -> Option<BoxFuture<'static, http::Response<Bytes>>> + Send + Sync>;

#[derive(Default)]
pub(crate) struct RouteTable(Vec<AddedRoute>);

pub(super) struct AddedRoute {
    pub(super) route: Arc<Route>,
    pub(super) run: Run,
}

/// A route that has the path of a request, with the values of its parameters.
pub(super) type Fit<'a> = (&'a AddedRoute, Vec<(String, String)>);

impl RouteTable {
    pub(crate) fn add(&mut self, route: Arc<Route>, run: Run) {
        self.0.push(AddedRoute { route, run });
    }

    pub(crate) fn append(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The routes that have this path, whatever their methods.
    pub(super) fn at(&self, path: &str) -> Vec<Fit<'_>> {
        let fits = self.0.iter().filter_map(|added| {
            let parameters = added.route.parameters_of(path)?;
            Some((added, parameters))
        });
        fits.collect()
    }

    /// Each path once, as axum writes it, with and without a final slash.
    pub(super) fn router_paths(&self) -> Vec<String> {
        let paths = self.0.iter().map(|added| added.route.router_path());
        let mut paths: Vec<_> = paths.flat_map(|path| [format!("{path}/"), path]).collect();
        paths.retain(|path| !path.is_empty());
        paths.sort();
        paths.dedup();
        paths
    }

    /// No request may fit two routes, since one could be public and the other not.
    pub(super) fn check(&self, own_paths: &[String], reader: &mut Reader) {
        for (index, AddedRoute { route, .. }) in self.0.iter().enumerate() {
            let name = &route.name;
            let mut earlier = self.0[..index].iter().map(|added| &added.route);
            if let Some(other) = earlier.find(|other| other.overlaps(route)) {
                reader.problem(format!(
                    "one request could fit both of the routes {:?} and {name:?}; change the path \
                     of one",
                    other.name
                ));
            }
            let mut own_paths = own_paths.iter();
            if let Some(path) = own_paths.find(|path| route.parameters_of(path).is_some()) {
                reader.problem(format!(
                    "the route {name:?} would take the server's own path {path}; change the route, \
                     or move that path with `HttpOptions`"
                ));
            }
        }
    }
}

impl fmt::Debug for RouteTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.0.iter().map(|added| &added.route.name);
        f.debug_list().entries(names).finish()
    }
}
