//! What a description costs whose operations all share something large. It fails if the cost
//! grows faster than the description.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::client::Client;
use crate::imported::{Imported, call};
use crate::servers::Server;
use crate::table::{self, figure};

/// No call gets past its validation.
const NO_API: &str = "http://127.0.0.1:9";
const OPERATIONS: usize = 2_000;
/// The most that ten times the description may cost. A cost that is quadratic gives nearly 100.
const MAX_GROWTH: f64 = 20.0;
const CALLED_TOOLS: usize = 200;
const MAX_ADDED_MEGABYTES: f64 = 30.0;

/// A name, and a description with this many operations.
type Case = (&'static str, fn(usize) -> Value);

const CASES: [Case; 4] = [
    ("One enum", |count| {
        let choices = Vec::from_iter((0..count * 10).map(|index| format!("v{index}")));
        let schemas = json!({ "T0": { "type": "string", "enum": choices } });
        description(count, |_| taking(to(0)), schemas)
    }),
    ("A chain of references that ends broken", |count| {
        let links = (0..count).map(|index| (format!("T{index}"), object(1, to(index + 1))));
        description(count, |_| taking(to(0)), links.collect())
    }),
    ("One wide body", |count| {
        let schemas = json!({ "T0": object(count * 10, json!({})) });
        description(count, |_| taking(to(0)), schemas)
    }),
    ("One wide reply", |count| {
        let operation = json!({ "get": { "responses": { "200": json_of(to(0)) } } });
        let schemas = json!({ "T0": object(count * 10, json!({})) });
        description(count, |_| operation.clone(), schemas)
    }),
];

pub fn report(server: &Server) -> Result<()> {
    table::start(
        "Importing 2,000 operations",
        &["They all share", "CPU ms", "A tenth: CPU ms"],
    );
    let mut over = Vec::new();
    for (name, description) in CASES {
        let whole = import_ms(server, &description(OPERATIONS))?;
        let tenth = import_ms(server, &description(OPERATIONS / 10))?;
        table::row(&[name, &figure(whole), &figure(tenth)]);
        over.extend((whole > tenth * MAX_GROWTH).then_some(name));
    }
    table::start(
        "Calling each of 200 tools that all reach the same 200 schemas",
        &["Added MB", "A tenth: MB"],
    );
    let whole = added_by_calls(server, CALLED_TOOLS)?;
    let tenth = added_by_calls(server, CALLED_TOOLS / 10)?;
    table::row(&[figure(whole), figure(tenth)]);
    let is_over = whole > MAX_ADDED_MEGABYTES || tenth > MAX_ADDED_MEGABYTES / 10.0;
    over.extend(is_over.then_some("Calling each tool"));
    ensure!(over.is_empty(), "over the bound: {over:?}");
    Ok(())
}

fn import_ms(server: &Server, description: &Value) -> Result<f64> {
    let server = Imported::start(server, description, NO_API)?;
    Ok(server.process.cpu_time()?.as_secs_f64() * 1e3)
}

/// The megabytes that the first call of every tool adds.
fn added_by_calls(server: &Server, tools: usize) -> Result<f64> {
    let ring = (0..tools).map(|index| (format!("T{index}"), object(15, to((index + 1) % tools))));
    let description = description(tools, |index| taking(to(index)), ring.collect());
    let mut server = Imported::start(server, &description, NO_API)?;
    let before = server.process.private_megabytes()?;
    for index in 0..tools {
        let tool = format!("post_t{index}");
        let request = call(index, &tool, json!({ "next": { "f0": [] } }));
        let reply = String::from_utf8_lossy(server.client.request(&request)?);
        ensure!(reply.contains("next.f0"), "the reply was {reply:.500}");
    }
    Ok(server.process.private_megabytes()? - before)
}

fn description(count: usize, path: impl Fn(usize) -> Value, schemas: Value) -> Value {
    let mut paths = Value::from_iter((0..count).map(|index| (format!("/t{index}"), path(index))));
    paths["/sound"] = json!({ "get": {} });
    json!({ "openapi": "3.0.3", "paths": paths, "components": { "schemas": schemas } })
}

fn taking(schema: Value) -> Value {
    json!({ "post": { "requestBody": json_of(schema) } })
}

fn json_of(schema: Value) -> Value {
    json!({ "content": { "application/json": { "schema": schema } } })
}

fn to(index: usize) -> Value {
    json!({ "$ref": format!("#/components/schemas/T{index}") })
}

fn object(fields: usize, next: Value) -> Value {
    let field = |index| (format!("f{index}"), json!({ "type": "string" }));
    let mut properties = Value::from_iter((0..fields).map(field));
    properties["next"] = next;
    json!({ "type": "object", "properties": properties })
}
