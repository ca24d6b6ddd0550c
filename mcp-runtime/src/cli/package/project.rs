//! The server's crate, as Cargo describes it, with its README and its licence files.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde::Deserialize;

use super::{archive::File, binary::Binary};
use crate::commands::terminal::remark;

/// How the names of the files begin that must travel with a binary.
const LEGAL_FILES: [&str; 4] = ["LICENSE", "LICENCE", "COPYING", "NOTICE"];

pub(super) struct Project {
    pub cargo: Package,
    pub readme: Option<String>,
    /// Each has only its name for a path.
    pub legal_files: Vec<File<'static>>,
}

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
    workspace_root: PathBuf,
}

#[derive(Deserialize)]
pub(super) struct Package {
    pub name: String,
    pub version: String,
    pub description: Option<String>,
    pub license: Option<String>,
    pub repository: Option<String>,
    pub homepage: Option<String>,
    pub authors: Vec<String>,
    pub keywords: Vec<String>,
    license_file: Option<PathBuf>,
    readme: Option<PathBuf>,
    manifest_path: PathBuf,
    targets: Vec<CargoTarget>,
}

#[derive(Deserialize)]
struct CargoTarget {
    name: String,
}

impl Project {
    /// Looks in the workspace of the current folder, and then in the one that holds the binary.
    pub fn find(crate_name: &str, binaries: &[Binary]) -> Result<Self, String> {
        let binary = binaries.first().ok_or("give a binary")?;
        let beside = binary.path.parent().filter(|folder| folder.is_dir());
        let mut problems = Vec::new();
        for folder in [Path::new(".")].into_iter().chain(beside) {
            let mut workspace = match Workspace::at(folder) {
                Ok(workspace) => workspace,
                Err(problem) => {
                    problems.push(problem);
                    continue;
                }
            };
            if let Some(package) = workspace.take(crate_name, binary) {
                package.check(binaries)?;
                return Self::read(package, &workspace.workspace_root);
            }
            problems.push(format!(
                "It is not in {}.",
                workspace.workspace_root.display()
            ));
        }
        Err(format!(
            "run this in the crate {crate_name}, which gives the licence and the README.\n{}",
            problems[0]
        ))
    }

    fn read(cargo: Package, workspace: &Path) -> Result<Self, String> {
        let folder = cargo.manifest_path.parent().unwrap_or(workspace);
        let failed = |path: &Path, error| format!("cannot read {}: {error}", path.display());
        let readme = cargo.readme.as_ref().map(|name| {
            let path = folder.join(name);
            let text = fs::read_to_string(&path).map_err(|error| failed(&path, error))?;
            Ok::<_, String>(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
        });
        let readme = readme.transpose()?;

        let mut paths = legal_files_in(folder);
        paths.extend(cargo.license_file.iter().map(|name| folder.join(name)));
        if paths.is_empty() {
            paths = legal_files_in(workspace);
        }
        paths.sort_by(|first, second| first.file_name().cmp(&second.file_name()));
        paths.dedup_by(|first, second| first.file_name() == second.file_name());
        let legal_files = paths.iter().map(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            Ok(File::new(
                name,
                fs::read(path).map_err(|error| failed(path, error))?,
            ))
        });
        let legal_files: Vec<_> = legal_files.collect::<Result<_, String>>()?;
        if cargo.license.is_none() && legal_files.is_empty() {
            remark("warning: the packages name no licence; add `license` to Cargo.toml");
        }
        Ok(Self {
            cargo,
            readme,
            legal_files,
        })
    }
}

impl Workspace {
    fn at(folder: &Path) -> Result<Self, String> {
        let output = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
            .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
            .current_dir(folder)
            .output()
            .map_err(|error| format!("Cargo did not start: {error}"))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(format!("Cargo says: {}", said.trim()));
        }
        serde_json::from_slice(&output.stdout)
            .map_err(|error| format!("Cargo's answer cannot be read: {error}"))
    }

    /// A server that does not know its crate is found by its binary's name, or by being alone.
    fn take(&mut self, crate_name: &str, binary: &Binary) -> Option<Package> {
        let builds_it = |package: &Package| {
            let mut targets = package.targets.iter();
            targets.any(|target| binary.path.file_stem() == Some(target.name.as_ref()))
        };
        let by_name = self
            .packages
            .iter()
            .position(|package| package.name == crate_name);
        let place = match by_name {
            None if binary.stamp_of(crate_name).is_none() => {
                let alone = (self.packages.len() == 1).then_some(0);
                self.packages.iter().position(builds_it).or(alone)
            }
            place => place,
        };
        Some(self.packages.swap_remove(place?))
    }
}

impl Package {
    fn check(&self, binaries: &[Binary]) -> Result<(), String> {
        for binary in binaries {
            let path = binary.path.display();
            match binary.stamp_of(&self.name) {
                Some(stamp) if stamp.crate_version != self.version => {
                    return Err(format!(
                        "{path} was built from version {} of {}, and {} now has version {}; build \
                         it again",
                        stamp.crate_version,
                        self.name,
                        self.manifest_path.display(),
                        self.version
                    ));
                }
                Some(_) => {}
                None => remark(format_args!(
                    "warning: {path} has no `#[mcp_server]` of the crate {}, so its version cannot \
                     be checked",
                    self.name
                )),
            }
        }
        Ok(())
    }
}

fn legal_files_in(folder: &Path) -> Vec<PathBuf> {
    let is_legal = |path: &PathBuf| {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_uppercase();
        path.is_file() && LEGAL_FILES.iter().any(|start| name.starts_with(start))
    };
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(is_legal).collect()
}
