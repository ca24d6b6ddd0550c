//! `mcp-runtime package`, on small stand-ins for other systems' binaries that carry a real server's
//! stamp. `tests/hosts` gives the packages of a real binary to npm, uv, mcpb and Claude Code.

mod headers;

use std::{
    collections::BTreeMap,
    fs,
    io::{Cursor, Read},
    path::Path,
};

use serde_json::{Value, json};

use super::{COMMAND, ECHO, Ran, Shell, TYPES};
use headers::{ELF_ARM64, ELF_RISC_V, MACH_ARM64, MACH_X64};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const REGISTRY_NAME: &str = "io.github.Acme/echo-fixture";

type Files = BTreeMap<String, Vec<u8>>;

/// A crate with the name of the fixtures' own, and what the echo fixture says of itself.
fn project() -> Shell {
    let shell = Shell::new().env("CARGO", env!("CARGO"));
    let package = format!(
        "[package]\nname = \"e2e-tests\"\nversion = \"{VERSION}\"\nedition = \"2024\"\n\
         license = \"MIT/Apache-2.0\"\nrepository = \"https://github.com/Acme/notes.git\"\n\
         [lib]\npath = \"lib.rs\"\n[workspace]\n"
    );
    shell.write("Cargo.toml", package);
    shell.write("README.md", "\u{feff}# Notes\r\n\r\nKeeps notes.\r\n");
    shell.write("LICENSE-MIT", "Permission is granted.");
    shell.write("echo.json", shell.run(0, &[ECHO, "manifest"]).stdout);
    shell
}

fn stand_in(shell: &Shell, name: &str, header: Vec<u8>, version: &str) {
    let stamps = format!(
        "\x01mcp-runtime can describe this server\x01\
         \x01mcp-runtime/1\x01e2e-tests\x01{version}\x01\x01e2e_tests::echo::echo_fixture\x01"
    );
    fs::write(
        shell.folder.path().join(name),
        [header, stamps.into()].concat(),
    )
    .unwrap();
}

#[track_caller]
fn package(shell: &Shell, code: i32, words: &str) -> Ran {
    let words = Vec::from_iter(words.split(' '));
    shell.run(code, &[&[COMMAND, "package"], &*words].concat())
}

fn files_in(root: &Path, folder: &str) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(root.join(folder)).unwrap() {
        let entry = entry.unwrap();
        let path = format!("{folder}{}", entry.file_name().display());
        match fs::read(entry.path()) {
            Ok(bytes) => files.extend([(path, bytes)]),
            Err(_) => files.extend(files_in(root, &format!("{path}/"))),
        }
    }
    files
}

fn text_in(archive: &[u8], path: &str) -> String {
    let mut text = String::new();
    if let Ok(mut zip) = zip::ZipArchive::new(Cursor::new(archive)) {
        zip.by_name(path)
            .unwrap()
            .read_to_string(&mut text)
            .unwrap();
        return text;
    }
    let mut tar = tar::Archive::new(flate2::read::GzDecoder::new(archive));
    let mut entries = tar.entries().unwrap().map(Result::unwrap);
    let entry = entries.find(|entry| entry.path().unwrap() == Path::new(path));
    entry.unwrap().read_to_string(&mut text).unwrap();
    text
}

fn json_in(archive: &[u8], path: &str) -> Value {
    serde_json::from_str(&text_in(archive, path)).unwrap()
}

#[test]
fn each_target_gets_its_packages_and_the_same_input_gives_the_same_bytes() {
    let shell = project();
    stand_in(&shell, "linux", headers::linux(ELF_ARM64), VERSION);
    stand_in(&shell, "intel", headers::mac_os(MACH_X64, 10, 12), VERSION);
    stand_in(&shell, "apple", headers::mac_os(MACH_ARM64, 13, 3), VERSION);
    stand_in(&shell, "windows", headers::windows(), VERSION);
    let options = "--manifest echo.json --package @acme/notes --out";
    let ran = package(
        &shell,
        0,
        &format!("linux intel apple windows {options} one"),
    );
    package(
        &shell,
        0,
        &format!("windows apple linux intel {options} two"),
    );
    let files = files_in(&shell.folder.path().join("one"), "");
    assert!(files == files_in(&shell.folder.path().join("two"), ""));

    let mut expected = vec![format!("npm/acme-notes-{VERSION}.tgz")];
    for (target, tag) in [
        (
            "linux-arm64",
            "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
        ),
        ("darwin-x64", "macosx_10_12_x86_64"),
        ("darwin-arm64", "macosx_14_0_arm64"),
        ("win32-x64", "win_amd64"),
    ] {
        expected.push(format!("npm/acme-notes-{target}-{VERSION}.tgz"));
        expected.push(format!("pypi/acme_notes-{VERSION}-py3-none-{tag}.whl"));
        expected.push(format!("mcpb/acme-notes-{VERSION}-{target}.mcpb"));
    }
    for path in &expected {
        assert!(files.contains_key(path), "{path} in {:?}", files.keys());
        ran.says(path);
    }
    let last_on_npm = ran
        .stdout
        .lines()
        .rfind(|line| line.starts_with("npm publish"));
    assert!(last_on_npm.unwrap().ends_with(&expected[0]));

    let launcher = json_in(&files[&expected[0]], "package/package.json");
    assert_eq!(launcher["mcpName"], REGISTRY_NAME);
    assert_eq!(launcher["license"], "MIT OR Apache-2.0");
    assert_eq!(
        launcher["description"],
        "Echoes text and keeps notes, for testing."
    );
    assert_eq!(
        launcher["optionalDependencies"]["@acme/notes-win32-x64"],
        VERSION
    );
    assert_eq!(launcher["scripts"], Value::Null);
    let windows = json_in(&files[&expected[10]], "package/package.json");
    assert_eq!([&windows["os"][0], &windows["cpu"][0]], ["win32", "x64"]);
    assert_eq!(
        text_in(&files[&expected[10]], "package/LICENSE-MIT"),
        "Permission is granted."
    );

    let metadata = text_in(
        &files[&expected[2]],
        &format!("acme_notes-{VERSION}.dist-info/METADATA"),
    );
    let description = format!("\n\n# Notes\n\nKeeps notes.\n\nmcp-name: {REGISTRY_NAME}\n");
    assert!(metadata.ends_with(&description), "{metadata}");

    let bundle = json_in(&files[&expected[12]], "manifest.json");
    let launch = &bundle["server"]["mcp_config"];
    assert_eq!(launch["command"], "${__dirname}/server/acme-notes.exe");
    assert_eq!(launch["env"]["DATA_PATH"], "${user_config.DATA_PATH}");
    assert_eq!(
        bundle["user_config"]["ECHO_UPSTREAM_TOKEN"]["sensitive"],
        true
    );
    let folder = json!({
        "type": "directory",
        "title": "Data path",
        "description": "The folder for notes. By default, a new temporary one.",
        "required": false,
        "default": "",
    });
    assert_eq!(bundle["user_config"]["DATA_PATH"], folder);

    let plugin = &files["plugin/acme-notes.mcpb"];
    let systems = &json_in(plugin, "manifest.json")["compatibility"]["platforms"];
    assert_eq!(*systems, json!(["linux", "darwin", "win32"]));
    assert!(
        text_in(plugin, "server/start")
            .contains("\"Darwin arm64\") program=darwin-arm64/acme-notes")
    );

    let listing: Value = serde_json::from_slice(&files["server.json"]).unwrap();
    assert_eq!(listing["name"], REGISTRY_NAME);
    let packages = listing["packages"].as_array().unwrap();
    let names = Vec::from_iter(
        packages
            .iter()
            .map(|package| package["identifier"].as_str().unwrap()),
    );
    let release = format!("https://github.com/Acme/notes/releases/download/v{VERSION}");
    let first_bundle = format!("{release}/acme-notes-{VERSION}-linux-arm64.mcpb");
    assert_eq!(names[..3], ["@acme/notes", "acme-notes", &first_bundle]);
    assert_eq!(names.len(), 6);
    let hash = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, &files[&expected[3]]);
    let hash: String = hash
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    assert_eq!(packages[2]["fileSha256"], hash);

    package(&shell, 2, &format!("linux {options} one")).says("one is not empty");
}

#[test]
fn a_wrong_binary_is_named_and_nothing_is_written() {
    let shell = project();
    let refused = |words: &str| package(&shell, 2, &format!("{words} --out dist"));
    stand_in(&shell, "new", headers::windows(), VERSION);
    stand_in(&shell, "old", headers::mac_os(MACH_ARM64, 11, 0), "0.0.9");
    stand_in(&shell, "risc", headers::linux(ELF_RISC_V), VERSION);
    stand_in(&shell, "cut", headers::windows()[..70].to_vec(), VERSION);

    refused("missing").says("cannot package missing");
    refused(".").says("not a file");
    refused("README.md").says("not the binary of a server");
    refused(env!("CARGO")).says("not the binary of a server");
    refused("risc").says("Riscv64");
    refused("cut").says("cannot package cut");
    refused("new new").says("both for win32-x64");
    refused("new old").says("old has version 0.0.9");
    refused("old --manifest echo.json").says("old is of version 0.0.9");
    refused("new --manifest README.md").says("cannot use README.md");
    refused("new --package events").says("module of Node");
    refused("new --package Notes").says("lower-case");
    if !cfg!(windows) {
        refused("new")
            .says("none of these binaries is for this machine")
            .says("--manifest");
    }

    // These read the stamps that the macro really left.
    shell
        .run(2, &[COMMAND, "package", ECHO, "old", "--out", "dist"])
        .says("old has version 0.0.9");
    shell
        .run(2, &[COMMAND, "package", TYPES, "old", "--out", "dist"])
        .says("different servers");

    // The server is asked first, and names its crate.
    let cargo_toml = fs::read_to_string(shell.folder.path().join("Cargo.toml")).unwrap();
    shell.write("Cargo.toml", cargo_toml.replace(VERSION, "9.0.0"));
    shell
        .run(2, &[COMMAND, "package", ECHO, "--out", "dist"])
        .says("now has version 9.0.0");
    shell.write("Cargo.toml", cargo_toml.replace("e2e-tests", "another"));
    refused("new --manifest echo.json").says("run this in the crate e2e-tests");
    assert!(!shell.folder.path().join("dist").exists());
}
