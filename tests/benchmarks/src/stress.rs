//! Overload on loopback. It fails if memory passes its bound, or a reply is lost or crossed.

use std::net::TcpStream;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::json;

use crate::client::{Client, HttpClient, StdioClient};
use crate::load::listen;
use crate::message::{Dialogue, Era};
use crate::process::Process;
use crate::servers::Server;
use crate::table::{self, figure};
use crate::workload::Workload;

const PIPELINED_CALLS: usize = 50_000;
/// Several times what the server takes to make a reply.
const READER_PAUSE: Duration = Duration::from_micros(500);
const MAX_MEGABYTES: f64 = 64.0;
const CONNECTIONS: usize = 1000;
const CALLS_EACH: usize = 50;
const CANCELLED_TASKS: usize = 8000;
/// A cancelled task's record stays until it expires, and nothing else of it may.
const MAX_KILOBYTES_PER_CANCELLED_TASK: f64 = 4.0;

pub fn report() -> Result<()> {
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    let server = Server::ours("bench-server")?;
    table::start("Stress", &["Load", "Right replies", "Peak MB"]);
    for (load, (replies, megabytes)) in [
        (
            "Pipelined `rows` calls to a slow reader",
            slow_reader(&server)?,
        ),
        ("1,000 open connections", many_connections(&server)?),
        (
            "8,000 waiting tasks, each cancelled",
            cancelled_tasks(CANCELLED_TASKS)?,
        ),
        ("A tenth of those", cancelled_tasks(CANCELLED_TASKS / 10)?),
    ] {
        table::row(&[load, &replies.to_string(), &figure(megabytes)]);
    }
    Ok(())
}

fn slow_reader(server: &Server) -> Result<(usize, f64)> {
    let mut process = Process::spawn(&mut server.command())?;
    let mut client = StdioClient::new(process.take_pipes()?);
    let mut dialogue = Dialogue::new(&Workload::rows(100), Era::Modern);
    let replies = client.burst(&mut dialogue, PIPELINED_CALLS, READER_PAUSE)?;
    let megabytes = process.peak_megabytes()?;
    ensure!(
        megabytes < MAX_MEGABYTES,
        "the server grew to {megabytes:.0} MB"
    );
    Ok((replies.len(), megabytes))
}

/// The first task takes the only slot, so each of the others is cancelled while it waits.
fn cancelled_tasks(count: usize) -> Result<(usize, f64)> {
    let server = Server::ours("heavy")?
        .with("MCP_MAX_RUNNING_TASKS", 1)
        .with("MCP_RATE_LIMIT", "none");
    let (process, address) = listen(&server)?;
    let mut client = HttpClient::new(TcpStream::connect(address)?, Era::Modern, &Workload::echo())?;
    let call = json!({ "name": "endless", "arguments": {} });
    client.ask("tools/call", "endless", call.clone())?;
    let before = process.peak_megabytes()?;
    for _ in 0..count {
        let task = client.ask("tools/call", "endless", call.clone())?;
        let id = task["taskId"].as_str().context("no task was made")?;
        client.ask("tasks/cancel", id, json!({ "taskId": id }))?;
    }
    let megabytes = process.peak_megabytes()?;
    let kilobytes_each = (megabytes - before) * 1000.0 / count as f64;
    ensure!(
        kilobytes_each < MAX_KILOBYTES_PER_CANCELLED_TASK,
        "each cancelled task left {kilobytes_each:.1} kB"
    );
    Ok((2 * count, megabytes))
}

/// Every connection uses the same ids and a text of its own, so a crossed reply is a wrong one.
fn many_connections(server: &Server) -> Result<(usize, f64)> {
    let (process, address) = listen(server)?;
    let connect = |number| {
        let workload = Workload::echo_of(&format!("connection {number}"));
        let client = HttpClient::new(TcpStream::connect(address)?, Era::Modern, &workload)?;
        Ok((client, Dialogue::new(&workload, Era::Modern)))
    };
    let mut clients = (0..CONNECTIONS).map(connect).collect::<Result<Vec<_>>>()?;
    let start = &Barrier::new(CONNECTIONS);
    let replies = thread::scope(|scope| {
        let threads = clients.iter_mut().map(|(client, dialogue)| {
            scope.spawn(move || {
                start.wait();
                (0..CALLS_EACH)
                    .map(|_| client.call(dialogue).map(|_| 1))
                    .sum::<Result<usize>>()
            })
        });
        let threads: Vec<_> = threads.collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined
            .map(|it| it.map_err(|_| anyhow!("a client panicked"))?)
            .sum::<Result<usize>>()
    })?;
    Ok((replies, process.peak_megabytes()?))
}
