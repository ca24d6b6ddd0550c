//! What `call` and `list` do for a person, in a server's own binary and in the command.

use std::{
    fs::File,
    io::{Read, Write},
    process::{Command, Stdio},
};

use rustix::{
    fs::{Mode, OFlags},
    pty::{self, OpenptFlags},
};

use super::{COMMAND, CONFORMANCE, Ran, Shell};

/// The same subcommand as the server's own, and through the command in each era.
fn each_way<'a>(words: &[&'a str]) -> [Vec<&'a str>; 3] {
    let through = |era| [&[COMMAND], words, &["--era", era, "--", CONFORMANCE]].concat();
    [
        [&[CONFORMANCE], words].concat(),
        through("modern"),
        through("legacy"),
    ]
}

/// Runs a command whose stdin and stderr are a terminal, at which `typed` is typed.
fn at_terminal(words: &[&str], typed: &str) -> Ran {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let keyboard = pty::openpt(flags).unwrap();
    pty::grantpt(&keyboard).unwrap();
    pty::unlockpt(&keyboard).unwrap();
    let name = pty::ptsname(&keyboard, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = rustix::fs::open(name, flags, Mode::empty()).unwrap();
    let child = (Command::new(words[0]).args(&words[1..]).env_clear())
        .stdin(terminal.try_clone().unwrap())
        .stderr(terminal)
        .stdout(Stdio::piped())
        .spawn();
    let (mut keyboard, mut screen) = (File::from(keyboard), Vec::new());
    keyboard.write_all(typed.as_bytes()).unwrap();
    // It fails once the other side is closed.
    let _ = keyboard.read_to_end(&mut screen);
    let output = child.unwrap().wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, screen].map(|it| String::from_utf8(it).unwrap());
    Ran { stdout, stderr }
}

#[test]
fn call_shows_progress_only_on_a_terminal() {
    for words in each_way(&["call", "test_tool_with_progress"]) {
        let ran = at_terminal(&words, "");
        assert!(ran.stderr.contains("[50/100] working"), "{ran:?}");
        let piped = Shell::new().run(0, &words);
        assert_eq!((piped.stdout, &*piped.stderr), (ran.stdout, ""));
    }
}

#[test]
fn call_asks_a_tools_questions_only_on_a_terminal() {
    for words in each_way(&["call", "test_elicitation_sep1034_defaults"]) {
        at_terminal(&words, "Ada\nold\n36\n\nPENDING\nn\n")
            .says("Check your profile.")
            .says("age (integer; default 30)")
            .says(r#"name: "Ada", age: 36, score: 95.5, status: Pending, verified: false"#);
        at_terminal(&words, "\u{4}").says("Cancel");
        Shell::new().run(1, &words).says("must ask a question");
    }
}

#[test]
fn call_saves_an_image_and_overwrites_nothing() {
    let shell = Shell::new();
    let ways = each_way(&["call", "test_image_content", "--save", "out"]);
    for (number, words) in (1..).zip(ways) {
        let file = format!("out/test_image_content-{number}.png");
        shell.run(0, &words).says(&format!("Saved {file}"));
        let saved = std::fs::read(shell.folder.path().join(file)).unwrap();
        assert!(saved.starts_with(b"\x89PNG"));
    }
    shell.write("taken", "");
    (shell.run(
        2,
        &[CONFORMANCE, "call", "test_image_content", "--save", "taken"],
    ))
    .says("cannot save in taken");
    (shell.run(
        0,
        &[CONFORMANCE, "call", "test_simple_text", "--save", "out"],
    ))
    .says("no image");
}

#[test]
fn list_shows_resources_and_prompts_from_every_page() {
    let shell = Shell::new().env("MCP_MAX_RESULT_ITEMS", "2");
    let [own, modern, legacy] = each_way(&["list"]).map(|words| shell.run(0, &words));
    own.says("test://static-binary (resource, image/png)\n  A fixed image.")
        .says("test://template/{id}/data (resource, application/json)")
        .says("test_prompt_with_arguments (prompt)\n  A prompt with two arguments.\n    arg1")
        .says("test_prompt_with_image (prompt)");
    assert_eq!(modern.stdout, own.stdout);
    // Only the modern era has events.
    let event = "\n\nnote_added (event)\n  A note was added.";
    own.says(event);
    assert_eq!(legacy.stdout, own.stdout.replace(event, ""));
}
