//! The runtime's folders are layers: each imports only those below it.

use std::path::{Path, PathBuf};

/// From the top. Entries on one line may not import each other.
const LAYERS: &[&[&str]] = &[
    &["bin", "cli"],
    &["testing"],
    &["openapi"],
    &["macro_support"],
    &["server"],
    &["commands"],
    &["guard", "client"],
    &["contract"],
    &["transport"],
    &["auth"],
    &["service"],
    &["extensions"],
    &["call"],
    &["catalog"],
    &["upstream"],
    &["store"],
    &["seal", "startup"],
    &["observe"],
    &["handler"],
    &["wire"],
    &["schema"],
    &["config"],
    &["mask"],
    &[
        "clock",
        "json",
        "mutex",
        "panic",
        "percent",
        "share",
        "token_table",
        "fuzzing",
    ],
];

fn height(entry: &str) -> Option<usize> {
    let entry = entry.replace("__private", "macro_support");
    LAYERS.iter().rev().position(|it| it.contains(&&*entry))
}

/// The files of the product. A unit test may use any layer.
fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        _ if path.file_stem().is_some_and(|name| name == "tests") => Vec::new(),
        Ok(files) => files.flat_map(|it| sources(&it.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|it| it == "rs") => vec![path.to_owned()],
        Err(_) => Vec::new(),
    }
}

/// The first segment of each path that starts at `crate::`.
fn imports(source: &str) -> Vec<String> {
    let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines = product.lines().filter(|it| !it.trim().starts_with("//"));
    let code = lines.collect::<String>().replace("$crate::", "");
    let first_word = |text: &str| {
        let is_in_name = |it: &char| it.is_alphanumeric() || *it == '_';
        text.trim().chars().take_while(is_in_name).collect()
    };
    let mut found = Vec::new();
    for (at, prefix) in code.match_indices("crate::") {
        let (path, mut depth) = (&code[at + prefix.len()..], 0);
        if !path.starts_with('{') {
            found.push(first_word(path));
            continue;
        }
        for (index, sign) in path.char_indices() {
            depth += i32::from(sign == '{') - i32::from(sign == '}');
            match (depth, sign) {
                (0, _) => break,
                (1, '{' | ',') => found.push(first_word(&path[index + 1..])),
                _ => {}
            }
        }
    }
    found.retain(|name: &String| !name.is_empty());
    found
}

#[test]
fn grouped_and_plain_imports_are_both_seen() {
    let source = "use crate::{a::{b, c}, d,};\n// crate::e\nfn f() { crate::g::h() }";
    assert_eq!(imports(source), ["a", "d", "g"]);
}

#[test]
fn a_layer_imports_only_those_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../mcp-runtime/src");
    let mut faults = Vec::new();
    for file in sources(&root) {
        let shown = file.strip_prefix(&root).unwrap();
        let layer = shown.iter().next().unwrap().to_str().unwrap();
        let layer = layer.trim_end_matches(".rs");
        if layer == "lib" {
            continue;
        }
        let own = height(layer).unwrap_or_else(|| panic!("{layer} is in no layer"));
        for import in imports(&std::fs::read_to_string(&file).unwrap()) {
            let is_own = import.replace("__private", "macro_support") == layer;
            // A re-export of lib.rs has no height, and would hide where a name lives.
            if !is_own && height(&import).is_none_or(|other| other >= own) {
                faults.push(format!("{} imports crate::{import}", shown.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
