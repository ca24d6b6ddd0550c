//! For `uvx` and `pip`: a wheel for each target. It holds the binary as a script, and no Python.

use std::io;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};

use super::{
    archive::{self, File},
    binary::Binary,
    release::Release,
    target::{Cpu, System, Target},
};

pub(super) fn wheels(release: &Release) -> io::Result<Vec<File<'static>>> {
    let wheels = release.binaries.iter().map(|binary| wheel(release, binary));
    wheels.collect()
}

fn wheel(release: &Release, binary: &Binary) -> io::Result<File<'static>> {
    let words = release.name.plain.split(['-', '_', '.']);
    let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("_");
    let stem = format!("{name}-{}", release.version.python);
    let info = format!("{stem}.dist-info");
    let platforms = platforms(binary.target);

    let mut about =
        String::from("Wheel-Version: 1.0\nGenerator: mcp-runtime\nRoot-Is-Purelib: false\n");
    about.extend(
        platforms
            .iter()
            .map(|platform| format!("Tag: py3-none-{platform}\n")),
    );
    let program = binary.target.file_name(&release.name.plain);
    let mut files = vec![
        File::program(format!("{stem}.data/scripts/{program}"), &binary.bytes),
        File::new(format!("{info}/METADATA"), metadata(release).into_bytes()),
        File::new(format!("{info}/WHEEL"), about.into_bytes()),
    ];
    for file in &release.project.legal_files {
        files.push(File::new(
            format!("{info}/licenses/{}", file.path),
            &*file.bytes,
        ));
    }
    let mut record: String = files.iter().map(record_line).collect();
    record += &format!("{info}/RECORD,,\n");
    files.push(File::new(format!("{info}/RECORD"), record.into_bytes()));

    let path = format!("pypi/{stem}-py3-none-{}.whl", platforms.join("."));
    Ok(File::new(path, archive::zip(&files)?))
}

/// The platform tags, in the sorted order that a wheel's name needs.
fn platforms(target: Target) -> Vec<String> {
    let cpu = target.cpu.linux_name();
    match (target.system, target.cpu) {
        (System::StaticLinux, _) => {
            vec![
                format!("manylinux_2_17_{cpu}"),
                format!("musllinux_1_1_{cpu}"),
            ]
        }
        (System::GlibcLinux { minor }, _) => vec![format!("manylinux_2_{minor}_{cpu}")],
        (System::MuslLinux, _) => vec![format!("musllinux_1_2_{cpu}")],
        (System::MacOs { major, minor }, _) => vec![mac_os(major.into(), minor, target.cpu)],
        (System::Windows, Cpu::X64) => vec!["win_amd64".to_owned()],
        (System::Windows, Cpu::Arm64) => vec!["win_arm64".to_owned()],
    }
}

/// From macOS 11 on, installers know only whole versions. So 13.3 must claim 14, and not 13.
fn mac_os(major: u32, minor: u8, cpu: Cpu) -> String {
    let whole = (major + u32::from(minor > 0)).max(11);
    match cpu {
        Cpu::X64 if major < 11 => format!("macosx_{major}_{minor}_x86_64"),
        Cpu::X64 => format!("macosx_{whole}_0_x86_64"),
        Cpu::Arm64 => format!("macosx_{whole}_0_arm64"),
    }
}

fn metadata(release: &Release) -> String {
    let repository = release.repository.as_ref();
    let fields = [
        ("Metadata-Version", Some("2.4".to_owned())),
        ("Name", Some(release.name.plain.clone())),
        ("Version", Some(release.version.python.clone())),
        ("Summary", Some(release.description.clone())),
        // `License-Expression` must be valid SPDX, which Cargo does not check before crates.io.
        ("License", release.license.clone()),
        (
            "Project-URL",
            release.homepage().map(|url| format!("Homepage, {url}")),
        ),
        (
            "Project-URL",
            repository.map(|source| format!("Source, {}", source.url)),
        ),
        ("Description-Content-Type", Some("text/markdown".to_owned())),
    ];
    let legal_files = release.project.legal_files.iter();
    let legal_files = legal_files.map(|file| ("License-File", Some(file.path.clone())));
    let lines = fields.into_iter().chain(legal_files);
    let head: String = lines
        .filter_map(|(name, value)| Some(format!("{name}: {}\n", value?)))
        .collect();
    // The MCP registry looks for this line in the description.
    let proof = release.server.as_ref();
    let proof = proof.map(|server| format!("\nmcp-name: {}\n", server.registry_name));
    format!(
        "{head}\n{}\n{}",
        release.readme().trim_end(),
        proof.unwrap_or_default()
    )
}

/// A row of CSV.
fn record_line(file: &File<'_>) -> String {
    let path = match file.path.contains([',', '"']) {
        true => format!("\"{}\"", file.path.replace('"', "\"\"")),
        false => file.path.clone(),
    };
    let hash = URL_SAFE_NO_PAD.encode(Sha256::digest(&file.bytes));
    format!("{path},sha256={hash},{}\n", file.bytes.len())
}
