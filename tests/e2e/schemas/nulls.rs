//! A struct whose own deserializer tells `null` from absent.

use mcp_runtime::{prelude::*, testing::Client};
use serde::{Deserialize, Deserializer};
use serde_json::json;

fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(input).map(Some)
}

#[mcp_type(input)]
struct Update {
    #[allow(deprecated, reason = "one tool takes it with `keep_null`")]
    #[serde(default, deserialize_with = "present")]
    note: Option<Option<String>>,
    #[serde(default)]
    count: u8,
    next: Option<Box<Update>>,
}

impl Update {
    fn describe(&self) -> String {
        let next = self.next.as_ref().map(|it| it.describe());
        format!(
            "{:?} {};{}",
            self.note,
            self.count,
            next.unwrap_or_default()
        )
    }
}

#[mcp_server]
mod updates {
    use super::*;

    /// Takes `null` for absent.
    #[mcp_tool(annotations(read_only))]
    async fn plain(#[arg(flatten)] update: Update) -> String {
        update.describe()
    }

    /// Keeps `null`.
    #[mcp_tool(annotations(read_only))]
    async fn keeping(#[arg(flatten, keep_null)] update: Update) -> String {
        update.describe()
    }
}

#[tokio::test]
async fn null_reaches_it_only_with_keep_null() {
    let client = Client::in_memory(updates::server()).connect().await;
    for (tool, sent, seen) in [
        ("plain", json!({"note": null}), "None 0;"),
        ("keeping", json!({}), "None 0;"),
        ("keeping", json!({"note": null}), "Some(None) 0;"),
        (
            "keeping",
            json!({"note": null, "count": "3"}),
            "Some(None) 3;",
        ),
        ("keeping", json!({"count": null}), "None 0;"),
        (
            "keeping",
            json!({"next": {"note": null}}),
            "None 0;Some(None) 0;",
        ),
    ] {
        assert_eq!(client.call(tool, sent.clone()).await.text(), seen, "{sent}");
    }
    for (tool, is_nullable) in [("plain", false), ("keeping", true)] {
        let schema = client.tool(tool).await["inputSchema"].to_string();
        assert_eq!(schema.contains(r#""null""#), is_nullable, "{schema}");
        assert!(!schema.contains("x-mcp-runtime"), "{schema}");
    }
}

/// The compiler warns of this field too, or else the expectation fails the lint.
#[expect(deprecated)]
mod with_its_own_derive {
    #[mcp_runtime::mcp_type]
    #[derive(serde::Deserialize)]
    #[allow(dead_code)]
    struct Update {
        note: Option<Option<String>>,
    }
}
