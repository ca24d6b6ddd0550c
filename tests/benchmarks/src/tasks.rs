//! How soon a task starts, what its requests cost, and how many end in a second.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;

use crate::client::HttpClient;
use crate::load::{CONNECTIONS, listen, repeat_until};
use crate::message::Era;
use crate::process::Process;
use crate::servers::Server;
use crate::services::Services;
use crate::statistics::quantile;
use crate::table::{self, figure};
use crate::workload::Workload;

const POLL_PAUSE: Duration = Duration::from_millis(2);
const RUN: Duration = Duration::from_secs(3);

const MEASURED_REQUESTS: usize = 500;

/// The two requests of which a task's life is made.
#[derive(Clone, Copy)]
pub enum TaskWorkload {
    /// The call that starts an empty task, with the run of that task.
    Start,
    /// `tasks/get` for a task that has ended.
    Get,
}

impl TaskWorkload {
    pub const BOTH: [Self; 2] = [Self::Start, Self::Get];

    pub fn name(self) -> &'static str {
        match self {
            Self::Start => "task start",
            Self::Get => "tasks/get",
        }
    }

    /// Runs one task, and then sends this request `times` times. Each run ends with a whole task
    /// too, so that those before it have had their turn.
    pub fn send(self, address: SocketAddr, times: usize) -> Result<()> {
        let mut client = connect(address)?;
        let (id, _) = run_task(&mut client)?;
        for _ in 0..times {
            match self {
                Self::Start => drop(start_task(&mut client)?),
                Self::Get => ensure!(result_of(&mut client, &id)?.is_some(), "the result is gone"),
            }
        }
        run_task(&mut client).map(drop)
    }
}

pub fn report(services: &Services) -> Result<()> {
    let redis = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    let port = redis.port().to_string();
    let settings = [
        "--bind",
        "127.0.0.1",
        "--port",
        &port,
        "--save",
        "",
        "--loglevel",
        "warning",
    ];
    let mut process = Process::spawn(Command::new("redis-server").args(settings))?;
    while TcpStream::connect(redis).is_err() {
        ensure!(!process.has_exited()?, "Redis exited before it listened");
        thread::sleep(POLL_PAUSE);
    }
    let on_redis = |server: Server| server.with("MCP_STORE_URL", format!("redis://{redis}"));
    let ours =
        Server::ours_in_full("real-server")?.with("MCP_STATE_KEY", "0123456789abcdef".repeat(2));
    let entrants = [
        ("memory", ours.clone()),
        ("Redis", on_redis(ours)),
        ("Redis", on_redis(Server::fastmcp("real.py")?)),
    ];

    table::start(
        "Tasks",
        &[
            "Server",
            "Store",
            "Start, p50 ms",
            "Start, p99 ms",
            "Tasks a second",
            "A start and its run, CPU µs",
            "`tasks/get`, CPU µs",
        ],
    );
    for (store, server) in entrants {
        let (process, address) = listen(&server.clone().with("API_URL", &services.url))?;
        let delays = run_tasks(address, 1).context(server.name.clone())?;
        let delay = |part| figure(quantile(delays.iter().copied(), part));
        let started = Instant::now();
        let ended = run_tasks(address, CONNECTIONS)?.len();
        let rate = figure(ended as f64 / started.elapsed().as_secs_f64());
        let mut row = vec![server.name, store.into(), delay(0.5), delay(0.99), rate];
        for workload in TaskWorkload::BOTH {
            let before = process.cpu_time()?;
            workload.send(address, MEASURED_REQUESTS)?;
            let spent = process.cpu_time()? - before;
            row.push(figure(spent.as_secs_f64() * 1e6 / MEASURED_REQUESTS as f64));
        }
        table::row(&row);
    }
    Ok(())
}

/// Each client runs one task after another. Returns how long each task took to start.
fn run_tasks(address: SocketAddr, clients: usize) -> Result<Vec<f64>> {
    let end = Instant::now() + RUN;
    let run = move || {
        let mut client = connect(address)?;
        repeat_until(end, || Ok(run_task(&mut client)?.1))
    };
    let threads: Vec<_> = (0..clients).map(|_| thread::spawn(run)).collect();
    let delays = threads
        .into_iter()
        .map(|it| it.join().map_err(|_| anyhow!("a client panicked"))?);
    Ok(delays.collect::<Result<Vec<_>>>()?.concat())
}

fn connect(address: SocketAddr) -> Result<HttpClient> {
    HttpClient::new(TcpStream::connect(address)?, Era::Modern, &Workload::echo())
}

/// Returns its id, and the milliseconds from the call to the start of the tool, which reads the clock.
fn run_task(client: &mut HttpClient) -> Result<(String, f64)> {
    let called = UNIX_EPOCH.elapsed()?.as_micros() as f64;
    let id = start_task(client)?;
    loop {
        thread::sleep(POLL_PAUSE);
        if let Some(started) = result_of(client, &id)? {
            return Ok((id, (started - called) / 1e3));
        }
    }
}

fn start_task(client: &mut HttpClient) -> Result<String> {
    let params = json!({ "name": "clock", "arguments": {} });
    let task = client.ask("tools/call", "clock", params)?;
    Ok(task["taskId"].as_str().context("no task was made")?.into())
}

/// The microseconds that the task read from the clock, once it has ended.
fn result_of(client: &mut HttpClient, id: &str) -> Result<Option<f64>> {
    let task = client.ask("tasks/get", id, json!({ "taskId": id }))?;
    ensure!(task["error"].is_null(), "the task failed: {task}");
    if task["result"].is_null() {
        return Ok(None);
    }
    let text = task["result"]["content"][0]["text"].as_str();
    Ok(Some(text.context("the result has no text")?.parse()?))
}
