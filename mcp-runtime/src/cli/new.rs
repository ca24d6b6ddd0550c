//! `new`: a project that builds and passes its tests at once.

use std::{fs, io, path::Path};

use clap::{Arg, ArgGroup, ArgMatches, Command};
use serde_json::Value;

use crate::commands::{CommandError, Verdict, print, text_option};

/// Cargo would leave a folder with a real `Cargo.toml` out of this package.
const FILES: [(&str, &str); 7] = [
    ("Cargo.toml", include_str!("scaffold/Cargo.toml.in")),
    ("README.md", include_str!("scaffold/README.md.in")),
    (".gitignore", "/target\n/dist\n.env\n"),
    (
        ".github/workflows/release.yml",
        include_str!("scaffold/release.yml.in"),
    ),
    ("src/lib.rs", include_str!("scaffold/lib.rs.in")),
    ("src/main.rs", include_str!("scaffold/main.rs.in")),
    ("tests/server.rs", include_str!("scaffold/server.rs.in")),
];

const MAX_NAME_BYTES: usize = 48;
/// Names that Rust, Cargo or the project's own code already use.
const TAKEN: &str = "abstract alloc as async await become box break build const continue core \
    crate deps do dyn else enum examples extern false final fn for gen if impl in incremental let \
    loop macro match mcp_runtime mcp_runtime_macros mod move mut override priv proc_macro pub ref \
    return self static std struct super test trait true try type typeof unsafe unsized use virtual \
    where while yield";

pub(super) fn command() -> Command {
    let option =
        |name: &'static str, value, help| Arg::new(name).long(name).value_name(value).help(help);
    Command::new("new")
        .about("Make a project with a paginated tool, configuration, tests, a README and a release workflow")
        .arg(
            Arg::new("name")
                .value_name("NAME")
                .required(true)
                .help("The folder to make, which names the server"),
        )
        .arg(option(
            "git",
            "URL",
            "Take mcp-runtime from this git repository",
        ))
        .arg(option("path", "DIR", "Take mcp-runtime from this checkout"))
        .group(ArgGroup::new("source").args(["git", "path"]))
}

pub(super) fn run(matches: &ArgMatches) -> Result<Verdict, CommandError> {
    let folder = Path::new(text_option(matches, "name"));
    // `.` has no name of its own.
    let resolved = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let name = package_name(&resolved)?;
    let source = source(matches)?;
    if folder
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_some())
    {
        return Err(format!("{} is not empty; choose another name", folder.display()).into());
    }
    let library = name.replace('-', "_");
    for (file, template) in FILES {
        let text = template
            .replace("{{name}}", name)
            .replace("{{library}}", &library)
            .replace("{{source}}", &source);
        let path = folder.join(file);
        write(&path, &text).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    print(format_args!(
        "Made {0}. Next:\n  cd {0}\n  cargo test\n  cargo run -- call search limit=2",
        folder.display()
    ))?;
    Ok(Verdict::Passed)
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::write(path, text)
}

fn package_name(folder: &Path) -> Result<&str, String> {
    let name = folder
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    let is_allowed = |it: char| matches!(it, 'a'..='z' | '0'..='9' | '-' | '_');
    let starts_well = name.starts_with(|it: char| it.is_ascii_lowercase());
    if !starts_well || !name.chars().all(is_allowed) || name.len() > MAX_NAME_BYTES {
        return Err(format!(
            "a name starts with a letter, and has at most {MAX_NAME_BYTES} lower-case letters, digits, `-` and `_`"
        ));
    }
    if TAKEN
        .split(' ')
        .any(|taken| taken == name.replace('-', "_"))
    {
        return Err(format!(
            "Rust or Cargo already uses the name `{name}`; try `{name}-server`"
        ));
    }
    Ok(name)
}

/// The dependency's TOML. A JSON string is a TOML string as well.
fn source(matches: &ArgMatches) -> Result<String, String> {
    if let Some(url) = matches.get_one::<String>("git") {
        return Ok(format!("git = {}", Value::from(url.as_str())));
    }
    // With neither option, this is the code that the command was built from.
    let given = matches.get_one::<String>("path");
    let checkout = Path::new(given.map_or(env!("CARGO_MANIFEST_DIR"), String::as_str));
    let package = [checkout.join("mcp-runtime"), checkout.to_owned()]
        .into_iter()
        .find(|folder| folder.join("src/bin/mcp-runtime.rs").is_file())
        .and_then(|folder| folder.canonicalize().ok())
        .ok_or_else(|| {
            let place = checkout.display();
            format!("mcp-runtime is not in {place}; say where it is with --git URL or --path DIR")
        })?;
    Ok(format!("path = {}", Value::from(package.to_string_lossy())))
}
