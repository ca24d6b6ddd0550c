//! Counts of requests, for Prometheus. A server has them only if it has a port to serve them on.

mod text;

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio_util::{
    sync::CancellationToken,
    task::{TaskTracker, task_tracker::TaskTrackerToken},
};

use crate::{config::Reader, wire::Method};

/// This stands for any method that a client made up. No tool can have this name.
const OTHER: &str = "(other)";
/// For each method. A program may add and remove tools without end.
const MOST_NAMES: usize = 2000;

const SECONDS: &[f64] = &[
    0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0,
];
const BYTES: &[f64] = &[
    256.0,
    1024.0,
    4096.0,
    16384.0,
    65536.0,
    262_144.0,
    1_048_576.0,
];

/// By method, and then by name.
type Table = BTreeMap<&'static str, BTreeMap<String, Series>>;

pub(crate) struct Metrics {
    pub host: String,
    pub port: u16,
    /// Cancelled when the server is gone, to close the port.
    pub dropped: CancellationToken,
    in_flight: TaskTracker,
    table: Mutex<Table>,
}

/// Counts as a call in flight until it is dropped.
pub(crate) type InFlight = TaskTrackerToken;

#[derive(Clone)]
struct Series {
    outcomes: BTreeMap<&'static str, u64>,
    seconds: Histogram,
    bytes: Histogram,
}

#[derive(Clone)]
struct Histogram {
    bounds: &'static [f64],
    /// For each bound, the values above the one before it. Then the values above them all.
    counts: Vec<u64>,
    sum: f64,
}

impl Metrics {
    pub fn read(reader: &mut Reader) -> Option<Self> {
        let port = reader.optional("MCP_METRICS_PORT")?;
        if cfg!(not(feature = "http")) {
            reader.problem(
                "this server was built without the `http` feature of mcp-runtime; \
                 enable it, or unset MCP_METRICS_PORT",
            );
        }
        let host = reader.optional::<String>("MCP_METRICS_HOST");
        let host = host.as_deref().unwrap_or("127.0.0.1");
        Some(Self::new(host.trim().trim_matches(['[', ']']), port))
    }

    fn new(host: &str, port: u16) -> Self {
        Self {
            host: host.to_owned(),
            port,
            dropped: CancellationToken::new(),
            in_flight: TaskTracker::new(),
            table: Mutex::default(),
        }
    }

    pub fn store_text(is_up: bool) -> String {
        format!(
            "# HELP mcp_store_up Whether the store takes writes.\n# TYPE mcp_store_up gauge\nmcp_store_up {}\n",
            u8::from(is_up)
        )
    }

    pub fn begin_call(&self) -> InFlight {
        self.in_flight.token()
    }

    /// Counts a finished request. `name` must be the catalog's, and never what a client sent.
    /// `result_bytes` is 0 if there was no result.
    pub fn observe(
        &self,
        method: &str,
        name: Option<&str>,
        outcome: &'static str,
        duration: Duration,
        result_bytes: usize,
    ) {
        let method = Method::named(method).map(Method::name);
        let record = |series: &mut Series| {
            *series.outcomes.entry(outcome).or_default() += 1;
            series.seconds.add(duration.as_secs_f64());
            if result_bytes > 0 {
                series.bytes.add(result_bytes as f64);
            }
        };
        let mut table = self.table();
        let names = table.entry(method.unwrap_or(OTHER)).or_default();
        let name = name.unwrap_or_default();
        if let Some(series) = names.get_mut(name) {
            return record(series);
        }
        let name = if names.len() < MOST_NAMES {
            name
        } else {
            OTHER
        };
        record(names.entry(name.to_owned()).or_insert_with(Series::new));
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Metrics {
    fn drop(&mut self) {
        self.dropped.cancel();
    }
}

impl Series {
    fn new() -> Self {
        Self {
            outcomes: BTreeMap::new(),
            seconds: Histogram::new(SECONDS),
            bytes: Histogram::new(BYTES),
        }
    }
}

impl Histogram {
    fn new(bounds: &'static [f64]) -> Self {
        Self {
            bounds,
            counts: vec![0; bounds.len() + 1],
            sum: 0.0,
        }
    }

    fn add(&mut self, value: f64) {
        self.counts[self.bounds.partition_point(|&bound| bound < value)] += 1;
        self.sum += value;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::handler::context::CredentialStatus;

    #[test]
    fn a_bucket_counts_all_values_up_to_its_bound() {
        let metrics = Metrics::new("", 0);
        for bytes in [0, 256, 257, 2_000_000] {
            metrics.observe("tools/call", Some("a"), "ok", Duration::ZERO, bytes);
        }
        let text = metrics.to_text(&[]);
        for line in [
            r#"_bucket{method="tools/call",name="a",le="256"} 1"#,
            r#"_bucket{method="tools/call",name="a",le="1024"} 2"#,
            r#"_bucket{method="tools/call",name="a",le="1048576"} 2"#,
            r#"_bucket{method="tools/call",name="a",le="+Inf"} 3"#,
            r#"_sum{method="tools/call",name="a"} 2000513"#,
            r#"_count{method="tools/call",name="a"} 3"#,
        ] {
            let line = format!("\nmcp_result_size_bytes{line}\n");
            assert!(text.contains(&line), "no {line} in {text}");
        }
    }

    #[test]
    fn methods_and_names_are_bounded() {
        let metrics = Metrics::new("", 0);
        for number in 0..MOST_NAMES + 50 {
            let made_up = format!("made_up_{number}");
            metrics.observe(&made_up, None, "refused", Duration::ZERO, 0);
            metrics.observe("tools/call", Some(&made_up), "ok", Duration::ZERO, 1);
        }
        let table = metrics.table();
        assert_eq!(Vec::from_iter(table.keys().copied()), [OTHER, "tools/call"]);
        assert_eq!(table["tools/call"].len(), MOST_NAMES + 1);
        assert_eq!(table["tools/call"][OTHER].outcomes["ok"], 50);
    }

    #[test]
    fn a_label_stays_text() {
        let text = Metrics::new("", 0).to_text(&[("a\"b\\c\nd", CredentialStatus::Ok)]);
        assert!(
            text.contains(r#"{key="a\"b\\c\nd",status="ok"} 1"#),
            "{text}"
        );
    }
}
