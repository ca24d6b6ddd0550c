//! A request's `_meta`.

use std::sync::Arc;

use serde_json::{Map, Value};

#[derive(Clone, Debug, Default)]
pub(crate) struct RequestMeta {
    /// The entries that are the same in many requests, such as those that describe the client.
    pub common: Option<Arc<[(String, Value)]>>,
    /// The others, such as a progress token.
    pub own: Vec<(String, Value)>,
}

impl RequestMeta {
    /// Of a repeated key, the last counts.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let entry = self.entries().rfind(|(name, _)| name == key);
        entry.map(|(_, value)| value)
    }

    pub fn to_map(&self) -> Map<String, Value> {
        self.entries().cloned().collect()
    }

    fn entries(&self) -> impl DoubleEndedIterator<Item = &(String, Value)> {
        let common = self.common.as_deref().unwrap_or_default();
        common.iter().chain(&self.own)
    }
}
