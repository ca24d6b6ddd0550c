//! JSON has no NaN or infinity, and `null` in their place would read as `None`.

use std::collections::BTreeMap;

use mcp_runtime::{prelude::*, testing::Client};
use serde_json::json;

#[mcp_type(output)]
#[derive(Default)]
struct Reading {
    label: String,
    plain: f64,
    optional: Option<f64>,
    samples: Vec<Option<f32>>,
    #[serde(flatten)]
    others: BTreeMap<String, Option<f64>>,
}

#[mcp_server]
mod sensor {
    use super::*;

    /// Lists a sound reading, and then one with `number` in this field.
    #[mcp_tool(annotations(read_only), paginated)]
    async fn readings(
        field: String,
        number: String,
        _cursor: Option<u8>,
        _limit: u32,
    ) -> ToolResult<Page<Reading, u8>> {
        let number: f64 = number.parse()?;
        let mut reading = Reading {
            label: r#"a "[{,: \"#.into(),
            ..Reading::default()
        };
        match field.as_str() {
            "plain" => reading.plain = number,
            "optional" => reading.optional = Some(number),
            "samples[1]" => reading.samples = vec![None, Some(number as f32)],
            _ => drop(reading.others.insert(field, Some(number))),
        }
        Ok(Page::from(vec![Reading::default(), reading]))
    }
}

#[tokio::test]
async fn a_number_that_json_lacks_fails_the_call_and_names_its_field() {
    let client = Client::in_memory(sensor::server()).connect().await;
    for field in ["plain", "optional", "samples[1]", "flattened"] {
        let read = async |number: &str| {
            let arguments = json!({"field": field, "number": number});
            client.call("readings", arguments).await
        };
        read("1.5").await.expect_success();
        for number in ["NaN", "inf", "-inf"] {
            let result = read(number).await;
            result.expect_error(&format!(" items[1].{field}: it is NaN or infinite"));
        }
    }
}
