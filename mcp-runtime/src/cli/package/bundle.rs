//! For a double click: an MCPB bundle for each target, since a bundle cannot choose by processor.

use std::io;

use serde_json::{Value, json};

use super::{
    archive::{self, File},
    binary::Binary,
    form::Form,
    release::Release,
    target::System,
};

/// Claude Desktop on macOS is reported to unpack a program without its executable bit.
const MAKE_EXECUTABLE: &str = r#"[ -x "$0" ] || chmod +x "$0"; exec "$0""#;

pub(super) fn for_each_target(release: &Release, form: &Form) -> io::Result<Vec<File<'static>>> {
    let bundle = |binary: &Binary| {
        let target = binary.target;
        let path = format!("server/{}", target.file_name(&release.name.plain));
        let program = format!("${{__dirname}}/{path}");
        let launch = match target.system {
            System::MacOs { .. } => {
                json!({"command": "/bin/sh", "args": ["-c", MAKE_EXECUTABLE, program]})
            }
            _ => json!({"command": program, "args": []}),
        };
        let programs = [File::program(path, &binary.bytes)];
        let bytes = pack(
            release,
            form,
            &[target.system.node_name()],
            launch,
            &programs,
        )?;
        let name = format!(
            "{}-{}-{target}",
            release.name.plain, release.version.semantic
        );
        Ok(File::new(format!("mcpb/{name}.mcpb"), bytes))
    };
    release.binaries.iter().map(bundle).collect()
}

/// The first of `programs` is the entry point.
pub(super) fn pack(
    release: &Release,
    form: &Form,
    systems: &[&str],
    mut launch: Value,
    programs: &[File<'_>],
) -> io::Result<Vec<u8>> {
    launch["env"] = form.env.clone().into();
    let described = release.server.as_ref().map(|server| &server.described);
    let repository = release.repository.as_ref();
    let manifest = json!({
        "manifest_version": "0.3",
        "name": release.name.plain,
        "display_name": described.map(|server| &server.manifest["title"]),
        "version": release.version.semantic,
        "description": release.description,
        "long_description": release.project.readme,
        "author": {"name": release.author()},
        "license": release.license,
        "homepage": release.homepage(),
        "repository": repository.map(|repository| json!({"type": "git", "url": repository.url})),
        "keywords": release.project.cargo.keywords,
        "server": {"type": "binary", "entry_point": programs[0].path, "mcp_config": launch},
        "tools_generated": true,
        "compatibility": {"platforms": systems},
        "user_config": form.fields,
    });
    let manifest = File::json("manifest.json", manifest);
    archive::zip(&[&[manifest], programs, &release.documents()].concat())
}
