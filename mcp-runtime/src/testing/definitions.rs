//! Checks on tool definitions in plain JSON, from a server in any language.

use std::{collections::HashSet, fmt, fs, path::Path};

use serde_json::Value;

use crate::{
    call::settings::Exposure,
    config::{Config, Reader, Source},
    contract::{
        diff,
        file::{self, ToolList},
        lint, tool_json,
    },
    schema::{Problem, Validator},
    server::Server,
};

const UPDATE_KEY: &str = "MCP_UPDATE_CONTRACT";

/// A server's tool definitions, as a contract file holds them: what a client would get, with the
/// aliases in `_meta`. It needs no configuration or state.
///
/// # Panics
///
/// If the server would refuse one of its definitions.
#[track_caller]
pub fn definitions<C: Config, S>(server: Server<C, S>) -> Vec<Value> {
    let server = server.into_spec();
    let nothing = Source::from_values(std::iter::empty::<(String, String)>());
    let mut reader = crate::server::in_memory::reader(&server, nothing);
    let instance = server.build(&mut reader, Exposure::Local);
    let refused = &instance.shared.catalog.refused;
    assert!(refused.is_empty(), "{}", refused.join("\n"));
    instance.shared.lists().all_tools(None)
}

/// What [`contract_test`] found.
#[derive(Clone, Debug, Default)]
pub struct ContractReport {
    failures: Vec<Problem>,
    warnings: Vec<Problem>,
}

impl ContractReport {
    /// Whether there are no failures. Warnings do not count.
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }

    /// Where the list breaks the protocol's rules, with paths such as `tools[2].name`.
    pub fn failures(&self) -> &[Problem] {
        &self.failures
    }

    /// What `check` would report: what a host would reject or a model would stumble on.
    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }
}

impl fmt::Display for ContractReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.passed() { "passed" } else { "failed" })?;
        (self.failures.iter()).try_for_each(|failure| write!(f, "\nfailure: {failure}"))?;
        (self.warnings.iter()).try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}

/// Checks a list of definitions, or a `tools/list` result: each tool has a name of its own, a
/// description and an object input schema.
pub fn contract_test(list: impl Into<Value>) -> ContractReport {
    let list = list.into();
    let mut report = ContractReport::default();
    let Some(tools) = tool_json::listed(&list) else {
        report
            .failures
            .push(Problem::new("tools", "must be a list of tool definitions"));
        return report;
    };
    let mut names = HashSet::new();
    for (index, tool) in tools.iter().enumerate() {
        let is_blank = |key: &str| tool[key].as_str().is_none_or(|text| text.trim().is_empty());
        let is_repeated = !is_blank("name") && !names.insert(tool_json::name(tool));
        let is_object = tool["inputSchema"]["type"] == "object";
        let rules = [
            (
                is_blank("name"),
                "name",
                "must be a string that is not empty",
            ),
            (
                is_repeated,
                "name",
                "is a duplicate: each tool needs its own",
            ),
            (
                is_blank("description"),
                "description",
                "must be a string that is not empty",
            ),
            (
                !is_object,
                "inputSchema",
                "must be a schema of `type: object`",
            ),
        ];
        let broken = rules.into_iter().filter(|(is_broken, ..)| *is_broken);
        (report.failures).extend(
            broken.map(|(_, key, rule)| Problem::new(format!("tools[{index}].{key}"), rule)),
        );
    }
    let findings = lint::tools("server", tools).into_iter();
    let findings = findings.filter(|it| it.severity != lint::Severity::Note);
    report.warnings.extend(findings.map(|finding| {
        let path = format!("{}.{}", finding.tool, finding.path);
        Problem::new(path.trim_matches('.'), finding.message)
    }));
    report
}

/// What [`validate_args`] found.
#[derive(Clone, Debug)]
pub struct Validation(Vec<Problem>);

impl Validation {
    /// Whether there are no failures.
    pub fn valid(&self) -> bool {
        self.0.is_empty()
    }

    /// What is wrong, with paths such as `filter.tag` and `tags[1]`.
    pub fn failures(&self) -> &[Problem] {
        &self.0
    }
}

/// Checks arguments against a tool's definition, or against a bare schema, in the dialect that the
/// schema names. A `$ref` to another document is a failure: none is fetched.
pub fn validate_args(tool: &Value, arguments: &Value) -> Validation {
    let schema = tool.get("inputSchema").unwrap_or(tool).clone();
    let checked = Validator::supplied(schema).and_then(|schema| schema.check_value(arguments));
    Validation(checked.err().map(|problems| problems.0).unwrap_or_default())
}

/// Compares definitions with a committed contract file, as `mcp-runtime diff` does.
///
/// With `MCP_UPDATE_CONTRACT=true` in the environment it writes the file instead.
///
/// # Panics
///
/// If a change would break a caller, or the file cannot be read.
#[track_caller]
pub fn assert_no_breaking_changes(contract_file: impl AsRef<Path>, tools: &[Value]) {
    let path = contract_file.as_ref();
    let mut environment = Reader::new(Source::environment_only(), crate::mask::Masker::default());
    if environment.flag(UPDATE_KEY) == Some(true) {
        // This knows only tools, and must not drop what `list --json` has written beside them.
        let earlier = ToolList::read(path).and_then(ToolList::into_contract);
        let events = earlier.map(|contract| contract.events).unwrap_or_default();
        let folder = path.parent().map(fs::create_dir_all).transpose();
        if let Err(error) =
            folder.and_then(|_| fs::write(path, file::render(tools, &events) + "\n"))
        {
            panic!("cannot write {}: {error}", path.display());
        }
        return;
    }
    let committed = match ToolList::read(path).and_then(ToolList::into_contract) {
        Ok(contract) => contract,
        Err(error) => panic!("{error}\nTo write it, run this test with {UPDATE_KEY}=true."),
    };
    let changes = diff::changes(&committed.tools, tools, committed.has_scopes);
    for warning in changes.iter().filter(|change| change.warning) {
        eprintln!("{warning}");
    }
    let lines: Vec<_> = changes.iter().map(ToString::to_string).collect();
    assert!(
        !changes.iter().any(|change| change.breaking),
        "the tools no longer keep the contract in {}:\n{}\nIf that is meant, run this test with {UPDATE_KEY}=true.",
        path.display(),
        lines.join("\n")
    );
}
