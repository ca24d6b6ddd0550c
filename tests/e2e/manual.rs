//! Keeps the manual true where its code cannot.

use std::{collections::BTreeSet, fs, path::Path};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

fn text_under(folder: &Path) -> String {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.file_stem().unwrap() != "tests");
    let text = |path: std::path::PathBuf| match path.is_dir() {
        true => text_under(&path),
        false => fs::read_to_string(path).unwrap(),
    };
    paths.map(text).collect()
}

fn is_variable(word: &&str) -> bool {
    let is_ours = word.starts_with("MCP_") || word.starts_with("LOG_") || *word == "PORT";
    is_ours && word.chars().all(|it| it.is_ascii_uppercase() || it == '_')
}

/// Each row's variable and default.
fn table(page: &str) -> Vec<(&str, &str)> {
    let (_, table) = page.split_once("## Variables of the runtime").unwrap();
    let rows = table
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split_once("` | "));
    rows.map(|(name, rest)| (name, rest.split(" | ").next().unwrap()))
        .collect()
}

#[test]
fn the_table_has_exactly_the_variables_that_the_code_reads() {
    let (source, page) = (
        text_under(&Path::new(ROOT).join("mcp-runtime/src")),
        read("docs/reference/variables.md"),
    );
    let read: BTreeSet<_> = source.split('"').filter(is_variable).collect();
    let documented = table(&page)
        .into_iter()
        .map(|(name, _)| name)
        .filter(is_variable);
    assert_eq!(read, documented.collect());
}

#[test]
fn a_program_can_set_exactly_the_variables_of_a_server() {
    let page = read("docs/reference/variables.md");
    let is_for_server = |name: &&str| {
        let mut rows = page.lines();
        let row = rows.rfind(|row| row.starts_with(&format!("| `{name}` |")));
        !row.unwrap().contains("| For ")
    };
    let documented = table(&page).into_iter().map(|(name, _)| name);
    let documented: BTreeSet<_> = documented
        .filter(is_variable)
        .filter(is_for_server)
        .collect();
    let list = read("mcp-runtime/src/config/variables.rs");
    let listed = list.split_whitespace().filter(is_variable).collect();
    assert_eq!(documented, listed);
}

#[test]
fn each_documented_default_is_a_valid_value() {
    let page = read("docs/reference/variables.md");
    let defaults = table(&page).into_iter();
    let defaults = defaults.filter_map(|(name, default)| Some((name, default.split('`').nth(1)?)));
    let mut check = std::process::Command::new(env!("CARGO_BIN_EXE_echo-fixture"));
    check.arg("check").env_clear().envs(defaults);
    let output = check
        .env("MCP_TRANSPORT", "http")
        .env("MCP_AUTH_DISABLED", "true")
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn each_compile_error_that_is_shown_is_a_tested_one() {
    let folders = fs::read_dir(Path::new(ROOT).join("ui-tests/tests/fail")).unwrap();
    let tested: String = folders
        .map(|folder| text_under(&folder.unwrap().path()))
        .collect();
    // The manual shows each as if it came from a file of the reader's own.
    let without_places = |text: &str| {
        let lines = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("-->"));
        lines.collect::<Vec<_>>().join("\n")
    };
    let tested = without_places(&tested);
    for page in ["README.md", "docs/reference/compile-errors.md"].map(read) {
        let errors: Vec<_> = page
            .split("```")
            .filter_map(|it| it.strip_prefix("text\nerror"))
            .collect();
        assert!(!errors.is_empty());
        for error in errors {
            assert!(tested.contains(&without_places(error)), "error{error}");
        }
    }
}
