//! Reads a running server's views and skills, for `check`.

use std::time::Duration;

use serde_json::{Value, json};

use super::target::Reached;
use crate::{
    contract::extensions::{bytes_of, skills, views},
    contract::lint::Finding,
    wire::Method,
};

const READ_TIMEOUT: Duration = Duration::from_secs(30);

impl Reached {
    pub async fn check_extensions(&self, tools: &[Value]) -> Vec<Finding> {
        let (mut findings, mut listed) = (Vec::new(), None);
        for tool in tools {
            if let Some(uri) = views::uri_of(tool) {
                findings.extend(views::check(tool, self.view(uri, &mut listed).await));
            }
        }
        match self.skills().await {
            Ok(all) => {
                for skill in &all {
                    findings.extend(skills::check(skill, async |uri| self.read(uri).await).await);
                }
            }
            Err(problem) => findings.push(skills::finding("", "skill-manifest", problem)),
        }
        findings
    }

    /// A page may come as a blob, and its origins may stand in the list of resources.
    async fn view(&self, uri: &str, listed: &mut Option<Vec<Value>>) -> Result<Value, String> {
        let mut content = self.read(uri).await?;
        let bytes = bytes_of(&content).ok_or("it has neither `text` nor a `blob` in base64")?;
        content["text"] = json!(String::from_utf8_lossy(&bytes));
        if content["_meta"]["ui"].is_null() {
            if listed.is_none() {
                let resources = self
                    .list("resources", Method::ListResources.name(), "resources")
                    .await;
                *listed = Some(resources.unwrap_or_default());
            }
            if let Some(entry) = listed.iter().flatten().find(|it| it["uri"] == uri) {
                content["_meta"] = entry["_meta"].clone();
            }
        }
        Ok(content)
    }

    async fn read(&self, uri: &str) -> Result<Value, String> {
        let reading = (self.connection).complete(Method::ReadResource.name(), json!({"uri": uri}));
        let reply = tokio::time::timeout(READ_TIMEOUT, reading).await;
        let reply = reply.map_err(|_| format!("no answer in {} s", READ_TIMEOUT.as_secs()))?;
        Ok(reply.map_err(|error| error.to_string())?["contents"][0].clone())
    }
}
