//! Events in `list`, in contract files and in `diff`.

use std::process::Command;

use serde_json::{Value, json};

const FIXTURE: &str = env!("CARGO_BIN_EXE_conformance-fixture");
const COMMAND: &str = env!("CARGO_BIN_EXE_command-fixture");

fn run(program: &str, arguments: &[&str]) -> (Option<i32>, String) {
    let output = Command::new(program).args(arguments).output().unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stdout).unwrap(),
    )
}

#[test]
fn list_shows_events_and_diff_finds_what_breaks_their_subscribers() {
    for (_, listed) in [
        run(FIXTURE, &["list"]),
        run(COMMAND, &["list", "--", FIXTURE]),
    ] {
        assert!(
            listed.contains("note_added (event)\n  A note was added."),
            "{listed}"
        );
    }
    let own: Value = serde_json::from_str(&run(FIXTURE, &["list", "--json"]).1).unwrap();
    let reached = run(COMMAND, &["list", "--json", "--", FIXTURE]).1;
    assert_eq!(
        own["events"],
        serde_json::from_str::<Value>(&reached).unwrap()["events"]
    );

    let folder = tempfile::tempdir().unwrap();
    let [old, new] = ["old", "new"].map(|name| folder.path().join(name).display().to_string());
    std::fs::write(&old, own.to_string()).unwrap();
    for (pointer, value, expected) in [
        ("/events", json!([]), "note_added (event): event removed"),
        (
            "/events/0/payloadSchema/properties/text/type",
            json!("integer"),
            "note_added (event): output.text",
        ),
    ] {
        let mut changed = own.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        std::fs::write(&new, changed.to_string()).unwrap();
        let (code, report) = run(COMMAND, &["diff", &old, &new]);
        assert!(code == Some(1) && report.contains(expected), "{report}");
    }
}
