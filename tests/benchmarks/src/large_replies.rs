//! What an API's largest replies cost an imported tool. It fails if one passes its bound.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use anyhow::{Result, ensure};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::client::Client;
use crate::imported::{Imported, call};
use crate::servers::Server;
use crate::table::{self, figure};

const LARGEST_BYTES: usize = 24_000_000;
/// The most that a reply may cost, as a multiple of its size.
const WEIGHT: usize = 3;
/// The default of `MCP_MAX_BUFFERED_BYTES`.
const BUDGET_BYTES: usize = 256 << 20;

struct Case {
    name: &'static str,
    tool: &'static str,
    body: fn(usize) -> String,
    is_gzip: bool,
    calls: usize,
    /// Whether glibc is told to give large blocks back as they are freed. Otherwise each thread
    /// keeps some, which no budget can count.
    frees_at_once: bool,
    /// What each result must say.
    expected: &'static str,
}

const ROWS: Case = Case {
    name: "Rows",
    tool: "list",
    body: |bytes| {
        let row = |id: usize| format!(r#"{{"id":{id},"name":"{id:0>100}"}}"#);
        format!("[{}]", parts(bytes, row))
    },
    is_gzip: false,
    calls: 1,
    frees_at_once: false,
    expected: "nextCursor",
};

const CASES: [Case; 8] = [
    ROWS,
    Case {
        name: "Rows of only an id",
        body: |bytes| format!("[{}]", parts(bytes, |id| format!(r#"{{"id":{id}}}"#))),
        ..ROWS
    },
    Case {
        name: "Numbers of one digit",
        body: |bytes| format!("[{}]", parts(bytes, |index| (index % 10).to_string())),
        ..ROWS
    },
    Case {
        name: "An object of short fields, which is refused",
        tool: "read",
        body: |bytes| format!("{{{}}}", parts(bytes, |id| format!(r#""{id}":0"#))),
        expected: r#""isError":true"#,
        ..ROWS
    },
    Case {
        name: "Rows, with gzip",
        is_gzip: true,
        ..ROWS
    },
    Case {
        name: "Rows, for 40 calls at once",
        calls: 40,
        ..ROWS
    },
    Case {
        name: "The same, if freed memory goes back at once",
        calls: 40,
        frees_at_once: true,
        ..ROWS
    },
    Case {
        name: "That again, with gzip",
        is_gzip: true,
        calls: 40,
        frees_at_once: true,
        ..ROWS
    },
];

pub fn report(server: &Server) -> Result<()> {
    table::start(
        "Replies of 24 MB, of which a list's call takes ten items",
        &[
            "Reply",
            "Added MB",
            "CPU ms",
            "A tenth: MB",
            "A tenth: CPU ms",
        ],
    );
    let mut over = Vec::new();
    for case in CASES {
        let mut row = vec![case.name.to_owned()];
        for bytes in [LARGEST_BYTES, LARGEST_BYTES / 10] {
            let (megabytes, ms) = cost(server, &case, bytes)?;
            let mut bound = case.calls * WEIGHT * bytes;
            if case.frees_at_once {
                // One call at a time may go past the budget.
                bound = bound.min(BUDGET_BYTES + WEIGHT * bytes);
            }
            row.extend([figure(megabytes), figure(ms)]);
            over.extend((megabytes > bound as f64 / 1e6).then_some(case.name));
        }
        table::row(&row);
    }
    ensure!(over.is_empty(), "over the bound: {over:?}");
    Ok(())
}

/// The added megabytes, and the milliseconds of CPU.
fn cost(server: &Server, case: &Case, bytes: usize) -> Result<(f64, f64)> {
    let url = serve([response(case, 1000)?, response(case, bytes)?])?;
    let mut server = server.clone();
    if case.frees_at_once {
        server = server.with("MALLOC_MMAP_THRESHOLD_", 128 * 1024);
    }
    let mut server = Imported::start(&server, &description(), &url)?;
    let request = |id: usize, is_large: bool| {
        let mut arguments = json!({ "large": is_large });
        if case.tool == "list" {
            arguments["limit"] = 10.into();
        }
        call(id, case.tool, arguments)
    };
    server.client.request(&request(0, false))?;
    let megabytes = server.process.peak_megabytes()?;
    let time = server.process.cpu_time()?;
    for id in 1..=case.calls {
        server.client.notify(&request(id, true))?;
    }
    for _ in 0..case.calls {
        let reply = String::from_utf8_lossy(server.client.next_reply()?);
        let expected = case.expected;
        ensure!(reply.contains(expected), "no {expected:?} in {reply:.500}");
    }
    Ok((
        server.process.peak_megabytes()? - megabytes,
        (server.process.cpu_time()? - time).as_secs_f64() * 1e3,
    ))
}

fn description() -> Value {
    let operation = |id: &str, kind: &str| {
        let content = json!({ "application/json": { "schema": { "type": kind } } });
        json!({ "get": {
            "operationId": id,
            "parameters": [{ "in": "query", "name": "large", "schema": { "type": "boolean" } }],
            "responses": { "200": { "content": content } },
        }})
    };
    let paths = json!({ "/all": operation("list", "array"), "/one": operation("read", "object") });
    json!({ "openapi": "3.0.3", "paths": paths })
}

/// As many parts as fill `bytes`, with commas between them.
fn parts(bytes: usize, part: impl Fn(usize) -> String) -> String {
    let mut text = part(0);
    for index in 1.. {
        if text.len() >= bytes {
            break;
        }
        text.extend([",", &part(index)]);
    }
    text
}

fn response(case: &Case, bytes: usize) -> Result<Vec<u8>> {
    let mut body = (case.body)(bytes).into_bytes();
    let mut head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n".to_owned();
    if case.is_gzip {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&body)?;
        body = encoder.finish()?;
        head += "content-encoding: gzip\r\n";
    }
    head += &format!("content-length: {}\r\n\r\n", body.len());
    Ok([head.into_bytes(), body].concat())
}

/// Serves a small and a large response on loopback, and returns the URL.
fn serve(responses: [Vec<u8>; 2]) -> Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let url = format!("http://{}", listener.local_addr()?);
    let responses = Arc::new(responses);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let responses = Arc::clone(&responses);
            thread::spawn(move || answer(&stream, &responses));
        }
    });
    Ok(url)
}

fn answer(mut stream: &TcpStream, responses: &[Vec<u8>; 2]) -> Option<()> {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    loop {
        let is_large = lines.next()?.contains("large=true");
        lines.find(String::is_empty)?;
        stream.write_all(&responses[usize::from(is_large)]).ok()?;
    }
}
