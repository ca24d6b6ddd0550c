//! A constraint holds for every spelling of a value, and a decimal keeps every digit.

use bigdecimal::BigDecimal;
use mcp_runtime::{
    Annotations, Tool,
    hooks::{Access, Denied},
    prelude::*,
    testing::{CallResult, Client},
};
use rust_decimal::Decimal;
use serde_json::{Value, json};
use serde_with::{DisplayFromStr, PickFirst, serde_as};

#[mcp_type]
struct Code(#[arg(pattern = "^[A-Z]+$")] String);

#[mcp_type]
#[serde_as]
struct Line {
    #[arg(min = 0.01)]
    price: Option<Decimal>,
    #[serde_as(as = "Option<DisplayFromStr>")]
    #[arg(min = 1, max = 9, default = 1)]
    count: Option<i32>,
    #[serde_as(as = "Option<PickFirst<(_, DisplayFromStr)>>")]
    #[arg(max = 9)]
    either: Option<i32>,
    #[arg(pattern = "^.{2}$")]
    code: Option<Code>,
}

#[mcp_server]
mod till {
    use super::*;

    /// Pays a bounded amount.
    #[mcp_tool(annotations(additive))]
    async fn pay(#[arg(min = 1, max = 100)] amount: Decimal) -> String {
        amount.to_string()
    }

    /// Pays whole cents.
    #[mcp_tool(annotations(additive))]
    async fn cents(#[arg(pattern = r"^\d+(\.\d\d?)?$", max_length = 6)] amount: Decimal) -> String {
        amount.to_string()
    }

    /// Pays an amount of a fixed size.
    #[mcp_tool(annotations(additive))]
    async fn fixed(amount: Decimal) -> String {
        amount.to_string()
    }

    /// Pays an amount of any size.
    #[mcp_tool(annotations(additive))]
    async fn big(amount: BigDecimal) -> String {
        amount.to_plain_string()
    }

    /// Pays a float.
    #[mcp_tool(annotations(additive))]
    async fn float(amount: f64) -> String {
        amount.to_string()
    }

    /// Sells some lines.
    #[mcp_tool(annotations(additive))]
    async fn sell(lines: Vec<Line>) -> String {
        format!("{} sold", lines.len())
    }
}

async fn call(client: &Client, tool: &str, amount: Value) -> CallResult {
    client.call(tool, json!({"amount": amount})).await
}

#[tokio::test]
async fn bounds_hold_for_a_decimal_however_it_is_spelled() {
    let client = Client::in_memory(till::server()).connect().await;
    for (amount, paid) in [
        (json!("1"), "1"),
        (json!(100), "100"),
        (json!(12.5), "12.5"),
        (json!("1e2"), "100"),
        (json!("99.9999999999999999999"), "99.9999999999999999999"),
    ] {
        assert_eq!(call(&client, "pay", amount).await.text(), paid);
    }
    for amount in [
        json!("-5"),
        json!(-5),
        json!("0.999999999999999999999"),
        json!("100.000000000000000000001"),
        json!("1e3"),
        json!("1_000"),
        json!(" -5"),
        json!(["-5"]),
    ] {
        call(&client, "pay", amount).await.expect_invalid("amount");
    }
    call(&client, "pay", json!("-5"))
        .await
        .expect_error("must be at least 1");
}

#[tokio::test]
async fn a_pattern_and_a_length_hold_for_a_decimal_that_is_sent_as_a_number() {
    let client = Client::in_memory(till::server()).connect().await;
    assert_eq!(call(&client, "cents", json!(1.25)).await.text(), "1.25");
    for amount in [json!(1.255), json!("1.255"), json!(-1), json!(1_234_567)] {
        call(&client, "cents", amount)
            .await
            .expect_invalid("amount");
    }
}

#[tokio::test]
async fn constraints_hold_at_any_depth_and_through_an_adapter() {
    let client = Client::in_memory(till::server()).connect().await;
    let sell = async |line: Value| client.call("sell", json!({"lines": [line]})).await;
    let valid = json!({"price": "0.01", "count": "9", "either": "9", "code": "AB"});
    sell(valid).await.expect_success();
    for (field, value) in [
        ("price", json!("-50")),
        ("price", json!("0.009")),
        ("count", json!("0")),
        ("count", json!("+10")),
        ("either", json!("10")),
        ("either", json!(10)),
        ("code", json!("ABC")),
        ("code", json!("ab")),
    ] {
        let result = sell(json!({field: value})).await;
        result.expect_invalid(&format!("lines[0].{field}"));
    }
}

#[tokio::test]
async fn a_decimal_is_exact_or_refused() {
    let client = Client::in_memory(till::server()).connect().await;
    let long = "0.12345678901234567890123456789012345";
    for (tool, amount, exact) in [
        ("fixed", json!(0.1), "0.1"),
        ("big", json!(0.1), "0.1"),
        (
            "fixed",
            json!("12345678901234567.89"),
            "12345678901234567.89",
        ),
        (
            "fixed",
            json!(12_345_678_901_234_567_u64),
            "12345678901234567",
        ),
        ("big", json!(long), long),
    ] {
        assert_eq!(call(&client, tool, amount).await.text(), exact);
    }
    for tool in ["fixed", "big"] {
        for amount in [
            "12345678901234567.89",
            "12345678901234568",
            "0.12345678901234568",
            "1e21",
        ] {
            let result = call(&client, tool, amount.parse().unwrap()).await;
            result.expect_invalid("amount").expect_error("as a string");
        }
    }
    for amount in [long, "79228162514264337593543950335.5"] {
        let result = call(&client, "fixed", json!(amount)).await;
        result.expect_error("more digits than this tool can hold");
    }
}

#[tokio::test]
async fn each_type_of_a_supplied_schema_is_held_to_its_bounds() {
    let amount = json!({"type": ["integer", "number"], "minimum": 0});
    let schema = json!({"type": "object", "properties": {"amount": amount}});
    let tool = Tool::new(
        "pay",
        "Pays.",
        Annotations::additive(),
        schema,
        async |_: Value, _| ToolResult::Ok(Reply::new("paid")),
    );
    let server = Server::new("till", "1.0.0").tool(tool);
    let client = Client::in_memory(server).connect().await;
    call(&client, "pay", json!(0.5)).await.expect_success();
    for amount in [json!(-5), json!(-0.5)] {
        call(&client, "pay", amount).await.expect_invalid("amount");
    }
}

#[mcp_type]
struct Day(chrono::NaiveDate);

#[mcp_server]
mod diary {
    use super::*;

    /// Has a bound on a type whose form the compiler cannot see.
    #[mcp_tool(annotations(read_only))]
    async fn entries(#[arg(min = 2000)] _since: Option<Day>) {}
}

#[tokio::test]
async fn a_constraint_that_the_compiler_cannot_judge_stops_start_up() {
    let refusal = Client::in_memory(diary::server()).try_connect().await;
    let refusal = refusal.unwrap_err().to_string();
    assert!(
        refusal.contains("since: `min` and `max` apply to numbers"),
        "{refusal}"
    );
}

async fn small_only<T>(access: Access, most: T) -> Result<(), Denied>
where
    T: serde::de::DeserializeOwned + PartialOrd,
{
    match access.argument::<Option<T>>("amount")? {
        Some(amount) if amount > most => Err(Denied::because("That is too much.")),
        _ => Ok(()),
    }
}

#[tokio::test]
async fn a_policy_denies_an_argument_that_it_cannot_read() {
    let server = till::server().authorize(|access| small_only(access, 1000_u64));
    let client = Client::in_memory(server).connect().await;
    assert_eq!(client.tools().await.len(), 6);
    call(&client, "float", json!(1000)).await.expect_success();
    call(&client, "float", json!(5000))
        .await
        .expect_error("too much");
    for (tool, amount) in [("float", json!(5000.0)), ("fixed", json!("5000"))] {
        let result = call(&client, tool, amount).await;
        result.expect_error("access denied. The policy can check `amount` only as u64.");
    }

    let server = till::server().authorize(|access| small_only(access, Decimal::from(1000)));
    let client = Client::in_memory(server).connect().await;
    call(&client, "fixed", json!("999.99"))
        .await
        .expect_success();
    for amount in [json!(5000.0), json!("5000"), json!("5e3")] {
        call(&client, "fixed", amount)
            .await
            .expect_error("too much");
    }
}

#[tokio::test]
async fn a_policy_that_needs_an_absent_argument_denies() {
    let server = till::server().authorize(async |access| {
        if access.action() == mcp_runtime::hooks::Action::Use {
            access.argument::<f64>("amount")?;
        }
        Ok(())
    });
    let client = Client::in_memory(server).connect().await;
    let result = client.call("sell", json!({"lines": []})).await;
    result.expect_error("The policy needs the argument `amount`.");
}
