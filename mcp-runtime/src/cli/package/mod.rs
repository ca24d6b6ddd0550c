//! `package`: what a server's users install with npx, uvx or a double click.
//!
//! Each binary is read for its [`target`] and its [stamps](binary). One is run, for the
//! server's [description](described), and Cargo gives the [crate](project). Those make a
//! [`Release`], from which each format is written.

mod archive;
mod binary;
mod bundle;
mod described;
mod form;
mod listing;
mod manylinux;
mod npm;
mod plugin;
mod project;
mod publishing;
mod release;
mod repository;
mod target;
mod wheel;

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use clap::{Arg, ArgMatches, Command, value_parser};

use crate::{
    commands::{CommandError, Verdict, print},
    server::manifest,
};
use binary::Binary;
use described::Described;
use project::Project;
use release::{Choices, Name, Release};
use repository::Repository;

const AFTER_HELP: &str = "\
Run it in the server's crate, which gives the licence and the README. It publishes nothing, and
prints the commands that would.

Example:
  mcp-runtime package target/*/release/notes --out dist";

pub(super) fn command() -> Command {
    let option =
        |name: &'static str, value, help| Arg::new(name).long(name).value_name(value).help(help);
    Command::new("package")
        .about("Make npm packages, wheels, MCPB bundles, a Claude Code plugin and server.json")
        .after_help(AFTER_HELP)
        .args([
            Arg::new("binaries")
                .value_name("BINARY")
                .num_args(1..)
                .required(true)
                .value_parser(value_parser!(PathBuf))
                .help("The server's binaries, one for each target"),
            option("out", "FOLDER", "A new or empty folder for the packages")
                .required(true)
                .value_parser(value_parser!(PathBuf)),
            option(
                "package",
                "NAME",
                "The packages' name, or @SCOPE/NAME [default: the crate's]",
            )
            .value_parser(Name::parse),
            option(
                "repository",
                "URL",
                "Where the bundles will be released [default: the crate's]",
            )
            .value_parser(Repository::parse),
            option(
                "namespace",
                "NAME",
                "Yours in the MCP registry [default: io.github.OWNER]",
            )
            .value_parser(manifest::namespace),
            option(
                "manifest",
                "FILE",
                "What `SERVER manifest` printed, if no binary runs here",
            )
            .value_parser(value_parser!(PathBuf)),
        ])
}

pub(super) fn run(matches: &ArgMatches) -> Result<Verdict, CommandError> {
    let path = |name| matches.get_one::<PathBuf>(name).map(PathBuf::as_path);
    let out = path("out").ok_or("give --out")?;
    // The packages of an older version must not be published with these.
    if out
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_some())
    {
        return Err(format!(
            "{} is not empty; remove it, or choose another",
            out.display()
        )
        .into());
    }
    let paths = matches
        .get_many::<PathBuf>("binaries")
        .into_iter()
        .flatten();
    let binaries = binary::read_all(paths)?;
    let server = match (
        binaries.iter().all(Binary::is_the_command),
        path("manifest"),
    ) {
        (true, _) => None,
        (false, Some(file)) => Some(Described::from_file(file, &binaries)?),
        (false, None) => Some(Described::by_running(&binaries)?),
    };
    let crate_name = server
        .as_ref()
        .map_or("mcp-runtime", |server| &server.crate_name);
    let project = Project::find(crate_name, &binaries)?;
    let choices = Choices {
        name: matches.get_one("package").cloned(),
        repository: matches.get_one("repository").cloned(),
        namespace: matches.get_one("namespace").cloned(),
    };
    let release = Release::new(binaries, server, project, choices)?;

    let npm = npm::packages(&release)?;
    let wheels = wheel::wheels(&release)?;
    let mut bundles = Vec::new();
    let mut others = Vec::new();
    if let Some(server) = &release.server {
        let form = form::Form::of(&server.described.variables());
        bundles = bundle::for_each_target(&release, &form)?;
        others = plugin::files(&release, &form)?;
        others.push(listing::server_json(&release, server, &bundles));
    }
    for file in [&npm, &wheels, &bundles, &others].into_iter().flatten() {
        let path = out.join(&file.path);
        write(&path, &file.bytes)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    print(publishing::commands(&release, out, &npm, &wheels, &bundles))?;
    Ok(Verdict::Passed)
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::write(path, bytes)
}
