//! What the costliest messages of the largest size cost. It fails if one passes the bound.

use std::net::TcpStream;

use anyhow::{Result, ensure};

use crate::client::{Client, HttpClient, StdioClient};
use crate::load::listen;
use crate::message::Era;
use crate::process::Process;
use crate::servers::Server;
use crate::table::{self, figure};
use crate::workload::Workload;

/// The default of `MCP_MAX_BODY_BYTES`, less room for the envelope.
const LARGEST_BYTES: usize = (4 << 20) - 1000;
const MAX_MEGABYTES: f64 = 100.0;
const MAX_CPU_MS: f64 = 1000.0;
const PING: &str = r#"{"jsonrpc":"2.0","id":2,"method":"ping"}"#;

/// A name, the message for a size, and what its reply must say.
type Case = (&'static str, fn(usize) -> String, &'static str);

const CASES: [Case; 10] = [
    (
        "Empty objects as rows",
        |bytes| call("ingest", &format!(r#""rows":{}"#, list("{}", bytes))),
        "is required",
    ),
    (
        "The same, as a string",
        |bytes| call("ingest", &format!(r#""rows":"{}""#, list("{}", bytes))),
        "is required",
    ),
    (
        "Wrong items under a long key",
        |bytes| {
            let (key, items) = ("k".repeat(bytes / 2), list("[]", bytes / 2));
            call("groups", &format!(r#""groups":{{"{key}":{items}}}"#))
        },
        "must be an integer",
    ),
    (
        "Numbers that each need a repair",
        |bytes| {
            call(
                "groups",
                &format!(r#""groups":{{"a":{}}}"#, list("\"1\"", bytes)),
            )
        },
        r#""isError":false"#,
    ),
    (
        "A supplied recursive union, with bad leaves",
        |bytes| {
            let tree = nest(r#"{"kind":"c","child":"#, "0", "}", 11);
            call("trees", &format!(r#""trees":{}"#, list(&tree, bytes)))
        },
        "Input validation error",
    ),
    (
        "An untagged recursive enum, 50 deep",
        |bytes| {
            let chain = nest(r#"{"next":"#, "0", r#","right":true}"#, 50);
            call("chains", &format!(r#""chains":{}"#, list(&chain, bytes)))
        },
        r#""isError":true"#,
    ),
    (
        "A `ping` with small objects in `_meta`",
        |bytes| ping_with(&format!(r#""a":{}"#, list(r#"{"":0}"#, bytes))),
        r#""id":1"#,
    ),
    (
        "The same, just under the limit on values",
        |bytes| {
            let crowd = list(r#"{"":0}"#, bytes / 25);
            ping_with(&format!(
                r#""a":{crowd},"b":"{}""#,
                "x".repeat(bytes - crowd.len())
            ))
        },
        r#""result""#,
    ),
    (
        "A result of a row for every two bytes",
        |bytes| call("list", &format!(r#""count":{}"#, bytes / 2)),
        "item limit",
    ),
    (
        "A page of 50 times the size",
        |bytes| call("page", &format!(r#""bytes":{}"#, bytes / 2)),
        "byte limit",
    ),
];

pub fn report() -> Result<()> {
    let server = Server::ours("heavy")?;
    let columns = [
        "Message",
        "Added MB",
        "CPU ms",
        "A tenth: MB",
        "A tenth: CPU ms",
    ];
    table::start(
        "One message of 4 MiB: the worst of both transports",
        &columns,
    );
    let mut over = Vec::new();
    for (name, message, expected) in CASES {
        let mut row = vec![name.to_owned()];
        for bytes in [LARGEST_BYTES, LARGEST_BYTES / 10] {
            let (megabytes, ms) = worst(&server, &message(bytes), expected)?;
            row.extend([figure(megabytes), figure(ms)]);
            over.extend((megabytes > MAX_MEGABYTES || ms > MAX_CPU_MS).then_some(name));
        }
        table::row(&row);
    }
    ensure!(over.is_empty(), "over the bound: {over:?}");
    Ok(())
}

fn worst(server: &Server, message: &str, expected: &str) -> Result<(f64, f64)> {
    let mut process = Process::spawn(&mut server.command())?;
    let mut client = StdioClient::new(process.take_pipes()?);
    client.open(Era::Legacy)?;
    let on_stdio = cost(&process, &mut client, message, expected)?;
    let (process, address) = listen(server)?;
    let mut client = HttpClient::new(
        TcpStream::connect(address)?,
        Era::Legacy,
        &Workload::echo_of(""),
    )?;
    let on_http = cost(&process, &mut client, message, expected)?;
    Ok((on_stdio.0.max(on_http.0), on_stdio.1.max(on_http.1)))
}

fn cost(
    process: &Process,
    client: &mut impl Client,
    message: &str,
    expected: &str,
) -> Result<(f64, f64)> {
    client.request(PING)?;
    let (megabytes, time) = (process.peak_megabytes()?, process.cpu_time()?);
    let reply = String::from_utf8_lossy(client.request(message)?);
    ensure!(reply.contains(expected), "no {expected:?} in {reply:.500}");
    let time = process.cpu_time()? - time;
    Ok((
        process.peak_megabytes()? - megabytes,
        time.as_secs_f64() * 1e3,
    ))
}

/// As many of the item as fit in `bytes`.
fn list(item: &str, bytes: usize) -> String {
    format!("[{}]", vec![item; bytes / (item.len() + 1)].join(","))
}

fn nest(opening: &str, leaf: &str, closing: &str, depth: usize) -> String {
    [&opening.repeat(depth), leaf, &closing.repeat(depth)].concat()
}

fn call(tool: &str, arguments: &str) -> String {
    request(
        "tools/call",
        &format!(r#""name":"{tool}","arguments":{{{arguments}}}"#),
    )
}

fn ping_with(meta: &str) -> String {
    request("ping", &format!(r#""_meta":{{{meta}}}"#))
}

fn request(method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{{{params}}}}}"#)
}
