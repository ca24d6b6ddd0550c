//! For `npx`: a package for each target, and a launcher that depends on them all. npm installs only
//! those that fit the machine, and none has an install script.

use std::io;

use serde_json::{Map, Value, json};

use super::{
    archive::{self, File},
    binary::Binary,
    release::Release,
    target::System,
};

const LAUNCHER: &str = include_str!("launcher.cjs");

/// The launcher is last, because it must be published after what it depends on.
pub(super) fn packages(release: &Release) -> io::Result<Vec<File<'static>>> {
    let platforms = release
        .binaries
        .iter()
        .map(|binary| platform(release, binary));
    platforms.chain([launcher(release)]).collect()
}

fn platform_name(release: &Release, binary: &Binary) -> String {
    format!("{}-{}", release.name.npm, binary.target)
}

fn program_path(release: &Release, binary: &Binary) -> String {
    format!("bin/{}", binary.target.file_name(&release.name.plain))
}

fn libc(binary: &Binary) -> Option<&'static str> {
    match binary.target.system {
        System::GlibcLinux { .. } => Some("glibc"),
        System::MuslLinux => Some("musl"),
        System::StaticLinux | System::MacOs { .. } | System::Windows => None,
    }
}

fn platform(release: &Release, binary: &Binary) -> io::Result<File<'static>> {
    let target = binary.target;
    let mut package = package_json(release, &platform_name(release, binary));
    package["description"] = format!("The {target} binary of {}.", release.name.npm).into();
    package["os"] = json!([target.system.node_name()]);
    package["cpu"] = json!([target.cpu.node_name()]);
    package["libc"] = json!(libc(binary).map(|libc| [libc]));
    // Yarn would otherwise leave the binary inside an archive.
    package["preferUnplugged"] = true.into();
    let mut files = vec![
        File::json("package.json", package),
        File::program(program_path(release, binary), &binary.bytes),
    ];
    files.extend(release.project.legal_files.clone());
    tarball(release, &format!("{}-{target}", release.name.plain), &files)
}

fn launcher(release: &Release) -> io::Result<File<'static>> {
    let mut dependencies = Map::new();
    let mut builds = Vec::new();
    for binary in &release.binaries {
        let name = platform_name(release, binary);
        builds.push(json!({
            "package": name,
            "file": program_path(release, binary),
            "os": binary.target.system.node_name(),
            "cpu": binary.target.cpu.node_name(),
            "libc": libc(binary),
        }));
        dependencies.insert(name, release.version.semantic.clone().into());
    }
    let mut package = package_json(release, &release.name.npm);
    package["mcpName"] = json!(release.server.as_ref().map(|server| &server.registry_name));
    package["keywords"] = json!(release.project.cargo.keywords);
    package["bin"] = json!({&release.name.plain: "launcher.cjs"});
    package["engines"] = json!({"node": ">=18"});
    package["optionalDependencies"] = dependencies.into();
    let mut files = vec![
        File::json("package.json", package),
        File::json("builds.json", builds.into()),
        // A checkout on Windows may have changed the line ends, and `#!` does not bear that.
        File::program("launcher.cjs", LAUNCHER.replace('\r', "").into_bytes()),
    ];
    files.extend(release.documents());
    tarball(release, &release.name.plain, &files)
}

fn package_json(release: &Release, name: &str) -> Value {
    let repository = release.repository.as_ref();
    json!({
        "name": name,
        "version": release.version.semantic,
        "description": release.description,
        "license": release.license,
        "homepage": release.homepage(),
        "repository": repository.map(|repository| {
            json!({"type": "git", "url": format!("git+{}.git", repository.url)})
        }),
    })
}

fn tarball(release: &Release, name: &str, files: &[File<'_>]) -> io::Result<File<'static>> {
    let path = format!("npm/{name}-{}.tgz", release.version.semantic);
    Ok(File::new(path, archive::tar_gz("package", files)?))
}
