//! A policy judges the values that the handler will get, also where the caller left them out.

use mcp_runtime::{Annotations, Tool, hooks::Denied, prelude::*, testing::Client};
use serde_json::{Value, json};

#[mcp_type]
#[serde(tag = "by", rename_all = "snake_case")]
enum Payment {
    Card {
        #[arg(default = 1)]
        fee: u32,
    },
    Wire {
        #[arg(default = 25)]
        fee: u32,
    },
}

#[mcp_server(name = "bank")]
mod bank {
    use super::*;

    /// Gives back what it got.
    #[mcp_tool(annotations(destructive))]
    async fn pay(#[arg(default = 5000)] amount: u32, payments: Vec<Payment>) -> Value {
        json!({"amount": amount, "payments": payments})
    }
}

#[tokio::test]
async fn a_policy_sees_the_defaults_that_the_handler_gets() {
    let judged = bank::server().authorize(async |access| match access.arguments() {
        Value::Null => Ok(()),
        arguments => Err(Denied::because(arguments.to_string())),
    });
    let judged = Client::in_memory(judged).connect().await;
    let free = Client::in_memory(bank::server()).connect().await;
    for arguments in [
        json!({"payments": []}),
        json!({"amount": null, "payments": [{"by": "wire"}, {"by": "card"}]}),
        json!({"amount": 3, "payments": [{"by": "wire", "fee": 2}]}),
    ] {
        let denial = judged.call("pay", arguments.clone()).await.text();
        let seen = &denial[denial.find('{').unwrap()..=denial.rfind('}').unwrap()];
        let got = free.call("pay", arguments).await;
        assert_eq!(
            &serde_json::from_str::<Value>(seen).unwrap(),
            &got.structured()["result"]
        );
    }
}

#[tokio::test]
async fn a_policy_sees_the_default_of_a_schema_that_is_given_as_json() {
    let amount = json!({"type": "integer", "default": 5000});
    let schema = json!({"type": "object", "properties": {"amount": amount}});
    let pay = Tool::new(
        "pay",
        "Pays.",
        Annotations::destructive(),
        schema,
        async |_, _| Ok(Reply::new("paid")),
    );
    let server = Server::new("bank", "1.0.0")
        .tool(pay)
        .authorize(
            async |access| match access.argument::<Option<u32>>("amount")? > Some(1000) {
                true => Err(Denied::because("That is too much.")),
                false => Ok(()),
            },
        );
    let client = Client::in_memory(server).connect().await;
    client.call("pay", json!({})).await.expect_error("too much");
    assert_eq!(
        client.call("pay", json!({"amount": 5})).await.text(),
        "paid"
    );
}
