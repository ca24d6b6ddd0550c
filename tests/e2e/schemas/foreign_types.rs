//! The types that real servers use. What comes out goes back in unchanged, and its form is shown.

use mcp_runtime::{prelude::*, testing::Client};
use serde_json::{Value, json};
use serde_with::{DisplayFromStr, DurationSeconds, serde_as, skip_serializing_none};

#[mcp_type]
#[serde_as]
#[skip_serializing_none]
#[derive(Default)]
struct Record {
    decimal: Option<rust_decimal::Decimal>,
    big_decimal: Option<bigdecimal::BigDecimal>,
    chrono_moment: Option<chrono::DateTime<chrono::FixedOffset>>,
    chrono_local: Option<chrono::NaiveDateTime>,
    chrono_date: Option<chrono::NaiveDate>,
    chrono_time: Option<chrono::NaiveTime>,
    jiff_moment: Option<jiff02::Timestamp>,
    jiff_zoned: Option<jiff02::Zoned>,
    jiff_local: Option<jiff02::civil::DateTime>,
    jiff_date: Option<jiff02::civil::Date>,
    jiff_time: Option<jiff02::civil::Time>,
    jiff_span: Option<jiff02::Span>,
    jiff_duration: Option<jiff02::SignedDuration>,
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    jiff_1_moment: Option<jiff::Timestamp>,
    #[serde(default, with = "time::serde::rfc3339::option")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    time_moment: Option<time::OffsetDateTime>,
    uuid: Option<uuid::Uuid>,
    url: Option<url::Url>,
    address: Option<std::net::IpAddr>,
    #[serde_as(as = "Option<DisplayFromStr>")]
    as_text: Option<u64>,
    #[serde_as(as = "Option<DurationSeconds>")]
    seconds: Option<std::time::Duration>,
}

#[serde_as]
#[skip_serializing_none]
#[mcp_type]
struct MacrosAbove {
    #[serde_as(as = "Vec<DisplayFromStr>")]
    ids: Vec<u64>,
    note: Option<String>,
}

#[mcp_type]
#[derive(Debug)]
#[serde_with::serde_as]
#[serde_with::skip_serializing_none]
#[serde(rename_all = "lowercase")]
struct MacrosBelow {
    #[serde_as(as = "Vec<DisplayFromStr>")]
    ids: Vec<u64>,
    note: Option<String>,
}

#[mcp_server]
mod mirror {
    use super::*;

    /// Gives its arguments back.
    #[mcp_tool(annotations(read_only))]
    async fn reflect(#[arg(flatten)] record: Record) -> Record {
        record
    }

    /// Gives its arguments back.
    #[mcp_tool(annotations(read_only))]
    async fn above(#[arg(flatten)] value: MacrosAbove) -> MacrosAbove {
        value
    }

    /// Gives its arguments back.
    #[mcp_tool(annotations(read_only))]
    async fn below(#[arg(flatten)] value: MacrosBelow) -> MacrosBelow {
        value
    }
}

/// Each field, what its schema must show of its form, and values as its type writes them.
fn table() -> Vec<(&'static str, &'static str, Value)> {
    let moments = json!(["2026-01-31T09:30:00Z", "1969-12-31T23:59:59.123456789Z"]);
    let locals = json!(["2026-01-31T09:30:00", "2024-02-29T23:59:59.123"]);
    let times = json!(["09:30:00", "23:59:59.123456"]);
    let local_form = "no zone, such as 2026-01-31T09:30:00";
    vec![
        (
            "decimal",
            "pattern",
            json!([
                "0",
                "-12.50",
                "79228162514264337593543950335",
                "0.0000000000000000000000000001"
            ]),
        ),
        (
            "big_decimal",
            "pattern",
            json!([
                "12.50",
                "1E-20",
                "1e+40",
                "123456789012345678901234567890123456789.5"
            ]),
        ),
        (
            "chrono_moment",
            "date-time",
            json!(["2026-01-31T09:30:00+05:45", "2016-12-31T23:59:60Z"]),
        ),
        ("chrono_local", local_form, locals.clone()),
        ("chrono_date", "date", json!(["2024-02-29", "0001-01-01"])),
        ("chrono_time", "no zone, such as 09:30:00", times.clone()),
        ("jiff_moment", "date-time", moments.clone()),
        (
            "jiff_zoned",
            "[Europe/Paris]",
            json!(["2026-01-31T09:30:00+01:00[+01:00]"]),
        ),
        ("jiff_local", local_form, locals),
        ("jiff_date", "date", json!(["2024-02-29"])),
        ("jiff_time", "no zone, such as 09:30:00", times),
        (
            "jiff_span",
            "duration",
            json!(["P1DT2H", "P1Y2D", "-P3W", "PT1.5S"]),
        ),
        (
            "jiff_duration",
            "duration",
            json!(["PT2H30M", "-PT0.001S", "PT1H5S"]),
        ),
        ("jiff_1_moment", "date-time", moments.clone()),
        ("time_moment", "date-time", moments),
        (
            "uuid",
            "uuid",
            json!(["67e55044-10b1-426f-9247-bb680e5fe0c8"]),
        ),
        (
            "url",
            "ur",
            json!([
                "https://a.test/",
                "https://a.test/x?filter[a]=1|2",
                "mailto:a@b.test"
            ]),
        ),
        ("address", "IPv4 or IPv6", json!(["127.0.0.1", "::1"])),
        ("as_text", "string", json!(["18446744073709551615"])),
        ("seconds", "integer", json!([0, 86_400])),
    ]
}

#[tokio::test]
async fn a_value_that_comes_out_is_accepted_back_unchanged() {
    let client = Client::in_memory(mirror::server()).connect().await;
    let tool = client.tool("reflect").await;
    // Official clients check a result against its schema, formats included.
    let options = jsonschema::options().should_validate_formats(true);
    let as_clients_check = options.build(&tool["outputSchema"]).unwrap();
    for (field, _, values) in table() {
        for value in values.as_array().unwrap() {
            let record = json!({field: value});
            let result = client.call("reflect", record.clone()).await;
            assert_eq!(result.expect_success().structured(), &record);
            assert!(as_clients_check.is_valid(&record), "{record}");
        }
    }
}

#[tokio::test]
async fn each_schema_shows_the_form_of_its_values() {
    let client = Client::in_memory(mirror::server()).connect().await;
    let tool = client.tool("reflect").await;
    assert!(!tool.to_string().contains("x-mcp-runtime"), "{tool:#}");
    for (field, form, _) in table() {
        for side in ["inputSchema", "outputSchema"] {
            let schema = tool[side]["properties"][field].to_string().to_lowercase();
            assert!(
                schema.contains(&form.to_lowercase()),
                "{side}: {field}: {schema}"
            );
        }
    }
}

#[tokio::test]
async fn a_zone_on_a_local_time_is_refused_with_the_form_and_never_dropped() {
    let client = Client::in_memory(mirror::server()).connect().await;
    for (fields, time) in [
        (["chrono_local", "jiff_local"], "2026-01-31T09:30:00"),
        (["chrono_time", "jiff_time"], "09:30:00"),
    ] {
        for field in fields {
            for zone in ["Z", "+02:00", "-08:00", "[Europe/Paris]"] {
                let arguments = json!({field: format!("{time}{zone}")});
                let result = client.call("reflect", arguments).await;
                result
                    .expect_invalid(field)
                    .expect_error(&format!("no zone, such as {time}"));
            }
        }
    }
    let spaced = client
        .call("reflect", json!({"jiff_local": "2026-01-31 09:30"}))
        .await;
    assert_eq!(spaced.structured()["jiff_local"], "2026-01-31T09:30:00");
}

#[tokio::test]
async fn a_whole_moment_is_not_cut_down_to_a_date_or_a_time() {
    let client = Client::in_memory(mirror::server()).connect().await;
    for field in ["chrono_date", "jiff_date", "chrono_time", "jiff_time"] {
        for moment in [
            "2024-01-01T23:00:00-08:00",
            "2024-01-01 23:00",
            "20240101T23",
        ] {
            let result = client.call("reflect", json!({field: moment})).await;
            result.expect_invalid(field);
        }
    }
}

#[tokio::test]
async fn the_macros_of_serde_with_work_above_and_below() {
    let client = Client::in_memory(mirror::server()).connect().await;
    for name in ["above", "below"] {
        let value = json!({"ids": ["18446744073709551615"]});
        assert_eq!(client.call(name, value.clone()).await.structured(), &value);
        let tool = client.tool(name).await;
        assert_eq!(
            tool["inputSchema"]["properties"]["ids"]["items"]["type"],
            "string"
        );
        assert_eq!(tool["outputSchema"]["required"], json!(["ids"]));
    }
}
