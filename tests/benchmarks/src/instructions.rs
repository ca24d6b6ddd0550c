//! Instructions for each call, counted by callgrind. Steady even on a busy machine.

use std::collections::BTreeMap;
use std::fs;
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::client::{Client, HttpClient, StdioClient};
use crate::load::listen;
use crate::message::Era;
use crate::process::Process;
use crate::servers::{BASELINE, FLOOR, Server, root};
use crate::services::Services;
use crate::table::{self, figure};
use crate::tasks::TaskWorkload;
use crate::workload::Workload;

const CALLS: usize = 400;
const BURST: usize = 20;
/// How much of a recorded lead must be left.
const LEAD_KEPT: f64 = 0.9;

pub fn report(services: &Services) -> Result<()> {
    let plain = Server::build_compared(Some(&[BASELINE.into(), FLOOR.into()]))?;
    print_table(&plain, &Workload::compared(), services)?;
    let real = Server::build_real(Some(&[BASELINE.into()]))?;
    print_table(&real, &Workload::real(&services.token), services)?;
    table::start(
        "The same on HTTP, for mcp-runtime alone",
        &["Workload", "Thousands"],
    );
    for (name, count) in on_http(&plain[0], &real[0], services)? {
        table::row(&[name.into(), figure(count / 1e3)]);
    }
    Ok(())
}

/// Our counts for the requests whose way through the server no workload on stdio takes.
fn on_http(plain: &Server, real: &Server, services: &Services) -> Result<Vec<(&'static str, f64)>> {
    let mut counts = Vec::new();
    for (name, era) in [
        ("HTTP echo", Era::Modern),
        ("legacy HTTP echo", Era::Legacy),
    ] {
        let send = |server: &Server, calls| call_on_http(server, &Workload::echo(), era, calls);
        counts.push((name, for_each(plain, name, send)?));
    }
    let real = real.clone().with("API_URL", &services.url);
    for workload in TaskWorkload::BOTH {
        let send = |server: &Server, times| {
            let (mut process, address) = listen(server)?;
            workload.send(address, times)?;
            process.stop()
        };
        counts.push((workload.name(), for_each(&real, workload.name(), send)?));
    }
    Ok(counts)
}

fn print_table(servers: &[Server], workloads: &[Workload], services: &Services) -> Result<()> {
    let names = workloads.iter().map(Workload::name);
    let columns: Vec<_> = ["Server"].into_iter().chain(names).collect();
    table::start("Thousands of instructions for each call", &columns);
    for server in servers {
        let mut row = vec![server.name.clone()];
        for workload in workloads {
            row.push(figure(for_each_call(server, workload, services)? / 1e3));
        }
        table::row(&row);
    }
    Ok(())
}

/// Fails if rmcp's count divided by ours has fallen by a tenth from the one in `leads.json`.
pub fn check_leads(services: &Services, should_record: bool) -> Result<()> {
    let plain = vec![
        Server::ours("bench-server")?,
        Server::rust("on-rmcp", "on-rmcp")?.named(BASELINE),
    ];
    let real = Server::build_real(Some(&[BASELINE.into()]))?;
    let mut leads = BTreeMap::new();
    let mut add = |name: &str, lead: f64| {
        leads.insert(name.to_owned(), (lead * 100.0).round() / 100.0);
    };
    let compared = [
        (&plain, Workload::compared().to_vec()),
        (&real, Workload::real(&services.token).to_vec()),
    ];
    for (servers, workloads) in compared {
        for workload in workloads {
            let count = |server| for_each_call(server, &workload, services);
            add(workload.name(), count(&servers[1])? / count(&servers[0])?);
        }
    }
    // The server on rmcp has no tasks, so its `echo` on stdio is the measure for all of these.
    let measure = for_each_call(&plain[1], &Workload::echo(), services)?;
    for (name, count) in on_http(&plain[0], &real[0], services)? {
        add(name, measure / count);
    }

    let file = root().join("leads.json");
    if should_record {
        fs::write(&file, serde_json::to_string_pretty(&leads)? + "\n")?;
    }
    let recorded: BTreeMap<String, f64> = serde_json::from_slice(&fs::read(file)?)?;
    table::start(
        "rmcp's instructions divided by ours",
        &["Workload", "Recorded", "Now"],
    );
    let mut shrunk = Vec::new();
    for (workload, now) in leads {
        let before = recorded
            .get(&workload)
            .context("a workload has no recorded lead")?;
        table::row(&[workload.clone(), before.to_string(), now.to_string()]);
        shrunk.extend((now < before * LEAD_KEPT).then_some(workload));
    }
    ensure!(
        shrunk.is_empty(),
        "the lead has shrunk by a tenth on {}",
        shrunk.join(", ")
    );
    Ok(())
}

fn for_each_call(server: &Server, workload: &Workload, services: &Services) -> Result<f64> {
    let server = services.configure(server, workload)?;
    let send = |server: &Server, calls| match workload.token {
        Some(_) => call_on_http(server, workload, Era::Modern, calls),
        None => call_pipelined(server, workload, calls),
    };
    for_each(&server, workload.name(), send)
}

/// `send` starts the server, prepares it, sends that many requests, and stops it.
fn for_each(
    server: &Server,
    workload: &str,
    send: impl Fn(&Server, usize) -> Result<()>,
) -> Result<f64> {
    let start_up = count(server, workload, |server| send(server, 0))?;
    let all = count(server, workload, |server| send(server, CALLS))?;
    Ok((all - start_up) / CALLS as f64)
}

/// Counts one run of a server. Its profile stays beside the binaries.
fn count(server: &Server, workload: &str, run: impl FnOnce(&Server) -> Result<()>) -> Result<f64> {
    let file = format!("callgrind.{}.{workload}", server.name.replace(", ", "-"));
    let file = file.replace([' ', '/'], "-");
    let profile = std::env::current_exe()?.with_file_name(file);
    let output = format!("--callgrind-out-file={}", profile.display());
    let server = server
        .clone()
        .under(&["valgrind", "--tool=callgrind", &output]);
    run(&server)?;
    let profile = fs::read_to_string(profile)?;
    let total = profile
        .lines()
        .find_map(|line| line.strip_prefix("summary: "));
    Ok(total.context("callgrind wrote no summary")?.parse()?)
}

fn call_pipelined(server: &Server, workload: &Workload, calls: usize) -> Result<()> {
    let mut process = Process::spawn(&mut server.command())?;
    let mut client = StdioClient::new(process.take_pipes()?);
    let mut dialogue = client.begin(workload, Era::Modern)?;
    // In small bursts, so that no server opens hundreds of connections to the API.
    for _ in 0..calls / BURST {
        client.burst(&mut dialogue, BURST, Duration::ZERO)?;
    }
    drop(client);
    process.wait()
}

fn call_on_http(server: &Server, workload: &Workload, era: Era, calls: usize) -> Result<()> {
    let (mut process, address) = listen(server)?;
    let mut client = HttpClient::new(TcpStream::connect(address)?, era, workload)?;
    let mut dialogue = client.begin(workload, era)?;
    for _ in 0..calls {
        client.call(&mut dialogue)?;
    }
    drop(client);
    process.stop()
}
