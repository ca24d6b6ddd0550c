//! For Claude Code: one plugin for all systems. Its bundle holds every binary, and a shell script
//! that chooses among them, so that it needs neither Node nor a network.

use std::io;

use serde_json::json;

use super::{archive::File, binary::Binary, bundle, form::Form, release::Release, target::System};

const SCRIPT: &str = "server/start";

pub(super) fn files(release: &Release, form: &Form) -> io::Result<Vec<File<'static>>> {
    // A plugin's name is in kebab case.
    let name = release.name.plain.replace(['_', '.'], "-");
    let repository = release.repository.as_ref();
    let plugin = json!({
        "name": name,
        "version": release.version.semantic,
        "description": release.description,
        "author": {"name": release.author()},
        "homepage": release.homepage(),
        "repository": repository.map(|repository| &repository.url),
        "license": release.license,
        "mcpServers": format!("./{name}.mcpb"),
    });
    // With this, the folder or a repository of it is a marketplace that holds the one plugin.
    let marketplace = json!({
        "name": name,
        "owner": {"name": release.author()},
        "metadata": {"description": release.description},
        "plugins": [{"name": name, "source": "./", "description": release.description}],
    });
    let mut files = vec![
        File::json(".claude-plugin/plugin.json", plugin),
        File::json(".claude-plugin/marketplace.json", marketplace),
        File::new(format!("{name}.mcpb"), bundle_of_all(release, form)?),
    ];
    files.extend(release.documents());
    for file in &mut files {
        file.path.insert_str(0, "plugin/");
    }
    Ok(files)
}

fn bundle_of_all(release: &Release, form: &Form) -> io::Result<Vec<u8>> {
    // The binaries are sorted, so the first for a machine is the one that runs on most.
    let mut chosen: Vec<&Binary> = Vec::new();
    for binary in &release.binaries {
        if chosen.iter().all(|known| machine(known) != machine(binary)) {
            chosen.push(binary);
        }
    }
    let path = |binary: &Binary| {
        let target = binary.target;
        format!("{target}/{}", target.file_name(&release.name.plain))
    };
    let mut launch = json!({"command": "/bin/sh", "args": [format!("${{__dirname}}/{SCRIPT}")]});
    let mut cases = String::new();
    let mut programs = Vec::new();
    let mut systems = Vec::new();
    for binary in chosen {
        let path = path(binary);
        if binary.target.system == System::Windows {
            let command = format!("${{__dirname}}/server/{path}");
            launch["platform_overrides"] = json!({"win32": {"command": command, "args": []}});
        } else {
            cases += &format!("\"{}\") program={path} ;;\n", machine(binary));
        }
        programs.push(File::program(format!("server/{path}"), &binary.bytes));
        systems.push(binary.target.system.node_name());
    }
    systems.dedup();
    let script = include_str!("start.sh.in")
        .replace('\r', "")
        .replace("{{cases}}", &cases);
    programs.insert(0, File::program(SCRIPT, script.into_bytes()));
    bundle::pack(release, form, &systems, launch, &programs)
}

/// What `uname -sm` prints. Windows has no script to choose, and on ARM64 it runs x86-64 too.
fn machine(binary: &Binary) -> String {
    let cpu = binary.target.cpu.linux_name();
    match binary.target.system {
        System::Windows => "Windows".to_owned(),
        System::MacOs { .. } => format!("Darwin {}", cpu.replace("aarch64", "arm64")),
        System::StaticLinux | System::GlibcLinux { .. } | System::MuslLinux => {
            format!("Linux {cpu}")
        }
    }
}
