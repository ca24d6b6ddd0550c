//! `check`: what a host would reject, a model would stumble on, or an operator has left to set.

use std::collections::HashMap;

use clap::{ArgMatches, Command};
use serde::Serialize;
use serde_json::Value;

use super::{CommandError, Verdict, json_flag, print};
use crate::contract::lint::{self, Finding, Severity};

/// How many more places of a repeated warning are named.
const MAX_NAMED_PLACES: usize = 3;

pub(crate) fn command() -> Command {
    Command::new("check")
        .about("Report what a host would reject or a model would stumble on; exits 1 on errors")
        .arg(json_flag("Print the report as JSON"))
}

/// What a list of tools does not show.
#[derive(Default)]
pub(crate) struct Setup {
    pub keys: Vec<Key>,
    /// Reasons why it would not start.
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
    /// About its views and skills.
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub(crate) struct Key {
    pub key: &'static str,
    pub status: KeyStatus,
    pub required: bool,
    pub secret: bool,
    /// What answers "not configured" for want of it.
    pub degrades: Vec<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum KeyStatus {
    Set,
    Default,
    Missing,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    server: &'a str,
    passed: bool,
    tools: usize,
    estimated_tokens: usize,
    estimated_output_schema_tokens: usize,
    errors: usize,
    warnings: usize,
    findings: Vec<Finding>,
    configuration: Vec<Key>,
}

pub(crate) fn run(
    matches: &ArgMatches,
    server: &str,
    tools: &[Value],
    setup: Setup,
) -> Result<Verdict, CommandError> {
    let of_start_up = |severity, messages: Vec<String>| {
        messages.into_iter().map(move |message| Finding {
            severity,
            tool: String::new(),
            path: String::new(),
            rule: "start-up",
            message,
        })
    };
    let mut findings = lint::tools(server, tools);
    findings.extend(of_start_up(Severity::Error, setup.problems));
    findings.extend(of_start_up(Severity::Warning, setup.warnings));
    findings.extend(setup.findings);
    findings.sort_by_key(|finding| finding.severity);
    let errors = findings.partition_point(|finding| finding.severity == Severity::Error);
    let report = Report {
        server,
        passed: errors == 0,
        tools: tools.len(),
        estimated_tokens: lint::estimated_tokens(tools),
        estimated_output_schema_tokens: lint::estimated_output_tokens(tools),
        errors,
        warnings: findings.partition_point(|it| it.severity != Severity::Note) - errors,
        findings,
        configuration: setup.keys,
    };
    if matches.get_flag("json") {
        print(serde_json::to_string_pretty(&report)?)?;
    } else {
        print(report.lines().join("\n"))?;
    }
    Ok(Verdict::failed_if(errors > 0))
}

impl Report<'_> {
    fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!(
            "{}: {}, about {} tokens in every conversation",
            self.server,
            count(self.tools, "tool"),
            self.estimated_tokens
        )];
        if self.estimated_output_schema_tokens > 0 {
            lines.push(format!(
                "Output schemas add about {} tokens, in hosts that show them to the model",
                self.estimated_output_schema_tokens
            ));
        }
        if !self.configuration.is_empty() {
            lines.push("\nConfiguration:".to_owned());
            lines.extend(self.configuration.iter().map(Key::line));
        }
        if !self.findings.is_empty() {
            lines.push(String::new());
        }
        let errors = &self.findings[..self.errors];
        lines.extend(errors.iter().map(|error| format!("error: {error}")));
        lines.extend(
            grouped(&self.findings[self.errors..])
                .iter()
                .map(|it| warning(it)),
        );
        let (errors, warnings) = (count(self.errors, "error"), count(self.warnings, "warning"));
        lines.push(format!("\n{errors}, {warnings}"));
        lines
    }
}

/// Findings that differ only in their place, in the order of the first of each.
fn grouped(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let (mut groups, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
    for finding in findings {
        let at = *places.entry(&finding.message).or_insert(groups.len());
        match groups.get_mut(at) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups
}

fn warning(group: &[&Finding]) -> String {
    let (first, others) = (group[0], &group[1..]);
    let label = if first.severity == Severity::Note {
        "note"
    } else {
        "warning"
    };
    if others.is_empty() {
        return format!("{label}: {first}");
    }
    let named = others.iter().take(MAX_NAMED_PLACES);
    let mut places: Vec<_> = named.map(|it| it.place()).collect();
    if others.len() > places.len() {
        places.push("--json lists them all".to_owned());
    }
    let more = count(others.len(), "more place");
    format!("{label}: {first}\n  and in {more}: {}", places.join("; "))
}

impl Key {
    fn line(&self) -> String {
        let status = match self.status {
            KeyStatus::Set => "set".to_owned(),
            KeyStatus::Default => "not set; the program's own value applies".to_owned(),
            KeyStatus::Missing if self.required => "missing; the server cannot start".to_owned(),
            KeyStatus::Missing if self.degrades.is_empty() => "not set; optional".to_owned(),
            KeyStatus::Missing => format!("missing; degrades {}", self.degrades.join(", ")),
        };
        format!("  {:<28}  {status}", self.key)
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
