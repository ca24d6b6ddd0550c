use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;
use tracing_subscriber::layer::SubscriberExt;

use tracing::level_filters::LevelFilter;

use super::LogSettings;
use super::fields::MAX_VALUE_BYTES;
use super::file::{LogFile, MAX_FILE_BYTES};
use super::layer::LogLayer;
use super::queue::{MAX_QUEUED_BYTES, Queue};
use crate::config::{Reader, Source};
use crate::handler::context::{CallContext, Request, current};
use crate::mask::Masker;

const SECRET: &str = "hunter2-\"quoted\"-secret";

fn reader_of(variables: &[(&str, &str)]) -> Reader {
    let owned = variables
        .iter()
        .map(|&(key, value)| (key.into(), value.into()));
    Reader::new(Source::from_values(owned), Masker::default())
}

fn flush(queue: &Queue) {
    queue.flush(Instant::now() + Duration::from_secs(120));
}

/// The folder that `events` leave behind under these variables.
fn log(variables: &[(&str, &str)], events: impl FnOnce()) -> TempDir {
    let folder = TempDir::new().unwrap();
    let place = [
        ("LOG_CONSOLE", "false"),
        ("LOG_PATH", folder.path().to_str().unwrap()),
    ];
    let settings = LogSettings::read(
        &mut reader_of(&[&place, variables].concat()),
        LevelFilter::INFO,
    );
    let masker = Masker::default();
    masker.register("KEY", SECRET);
    masker.register("PIN", "40404040");
    let layer = LogLayer::new("notes", &settings, masker);
    let queues = layer.queues();
    tracing::subscriber::with_default(tracing_subscriber::registry().with(layer), events);
    queues.iter().for_each(|queue| flush(queue));
    folder
}

fn names(folder: &TempDir) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

/// The lines of a text log, without their time and this module's name.
fn lines(folder: &TempDir, name: &str) -> Vec<String> {
    let text = read(folder, name).replace(concat!(" ", module_path!()), "");
    text.lines()
        .map(|line| line.split_once(' ').unwrap().1.trim().to_owned())
        .collect()
}

fn one_of_each_level() {
    tracing::trace!("t");
    tracing::debug!("d");
    tracing::info!("i");
    tracing::error!("e");
    tracing::error!(target: "rmcp::service", "a whole message");
}

#[test]
fn each_file_gets_its_levels() {
    let folder = log(&[("LOG_LEVEL", "TRACE")], one_of_each_level);
    assert_eq!(
        lines(&folder, "notes.log"),
        ["TRACE: t", "DEBUG: d", "INFO: i", "ERROR: e"]
    );
    assert_eq!(lines(&folder, "notes-exceptions.log"), ["ERROR: e"]);
    assert_eq!(lines(&folder, "notes-debug.log"), ["DEBUG: d"]);
}

#[test]
fn a_file_exists_only_once_it_is_used_and_if_it_is_on() {
    assert_eq!(
        names(&log(&[], || tracing::debug!("below the level"))),
        [""; 0]
    );
    assert_eq!(names(&log(&[], || tracing::info!("i"))), ["notes.log"]);
    for (switch, left) in [
        ("LOG_FILE", ["notes-debug.log", "notes-exceptions.log"]),
        ("LOG_FILE_EXCEPTIONS", ["notes-debug.log", "notes.log"]),
        ("LOG_FILE_DEBUG", ["notes-exceptions.log", "notes.log"]),
    ] {
        let folder = log(
            &[("LOG_LEVEL", "debug"), (switch, "false")],
            one_of_each_level,
        );
        assert_eq!(names(&folder), left);
    }
}

#[test]
fn a_value_for_another_program_gives_a_warning_and_the_default() {
    let mut reader = reader_of(&[
        ("LOG_LEVEL", "loud"),
        ("LOG_FORMAT", "pretty"),
        ("LOG_FILE", "/var/log/app.log"),
    ]);
    let settings = LogSettings::read(&mut reader, LevelFilter::INFO);
    let defaults = LogSettings::read(&mut reader_of(&[]), LevelFilter::INFO);
    assert_eq!(format!("{settings:?}"), format!("{defaults:?}"));
    assert_eq!(
        reader.finish().unwrap(),
        [
            "LOG_LEVEL is not valid: expected off, error, warn, info, debug or trace; using the default",
            "LOG_FORMAT is not valid: expected text or json; using the default",
            "LOG_FILE is not valid: expected true or false; using the default",
        ]
    );
}

#[test]
fn every_kind_of_field_is_masked() {
    let folder = log(&[], || {
        let span = tracing::info_span!("work", early = SECRET, late = tracing::field::Empty);
        span.record("late", SECRET);
        let error = io::Error::other(SECRET);
        span.in_scope(|| {
            tracing::info!(
                debug = ?[SECRET],
                bytes = SECRET.as_bytes(),
                error = &error as &dyn std::error::Error,
                pin = 40_404_040,
                "sent {SECRET}"
            );
        });
    });
    let expected = r#"INFO: sent [SECRET] early=[SECRET] late=[SECRET] debug="[\"[SECRET]\"]" bytes=[SECRET] error=[SECRET] pin=[SECRET]"#;
    assert_eq!(lines(&folder, "notes.log"), [expected]);
}

#[test]
fn a_long_value_is_masked_before_it_is_cut() {
    let padding = "x".repeat(MAX_VALUE_BYTES - 5);
    let folder = log(&[], || tracing::info!("{padding}{SECRET}{padding}"));
    assert_eq!(
        lines(&folder, "notes.log"),
        [format!("INFO: {padding}[SECR...")]
    );
}

const FORGERY: &str = "a\r\nERROR \u{1b}[2J\u{85}\u{2028}\" admin=true";

#[test]
fn text_cannot_forge_a_line_or_a_field() {
    let folder = log(&[], || tracing::info!(user = FORGERY, "{FORGERY}"));
    let escaped = r"a\r\nERROR \u001b[2J\u0085\u2028";
    let expected = format!(r#"INFO: {escaped}" admin=true user="{escaped}\" admin=true""#);
    assert_eq!(lines(&folder, "notes.log"), [expected]);
}

#[test]
fn json_lines_keep_their_types_and_their_level() {
    let folder = log(&[("LOG_FORMAT", "json")], || {
        tracing::warn!(
            level = "ERROR",
            n = 3,
            ok = true,
            x = f64::NAN,
            pin = 40_404_040,
            "{FORGERY}"
        );
    });
    let text = read(&folder, "notes.log");
    assert!(
        text.trim_end()
            .chars()
            .all(|c| c == ' ' || c.is_ascii_graphic())
    );
    let mut line: Value = serde_json::from_str(&text).unwrap();
    assert!(line["timestamp"].take().as_str().unwrap().ends_with('Z'));
    let expected = json!({
        "timestamp": null, "level": "WARN", "target": module_path!(), "message": FORGERY,
        "field.level": "ERROR", "n": 3, "ok": true, "x": "NaN", "pin": "[SECRET]",
    });
    assert_eq!(line, expected);
}

#[test]
fn files_rotate_and_stay_in_their_folder() {
    let folder = TempDir::new().unwrap();
    let mut file = LogFile::new(folder.path(), "../50%");
    for mark in b'a'..=b'h' {
        file.write_all(&vec![mark; MAX_FILE_BYTES as usize / 2 + 1])
            .unwrap();
        file.flush().unwrap();
    }
    let marks: Vec<_> = names(&folder)
        .iter()
        .map(|name| format!("{name} {}", &read(&folder, name)[..1]))
        .collect();
    let expected = [" h", ".1 g", ".2 f", ".3 e", ".4 d", ".5 c"];
    assert_eq!(marks, expected.map(|ending| format!(".._50_.log{ending}")));
}

#[test]
fn what_an_earlier_run_wrote_counts_towards_rotation() {
    let folder = TempDir::new().unwrap();
    let earlier = File::create(folder.path().join("notes.log")).unwrap();
    earlier.set_len(MAX_FILE_BYTES - 1).unwrap();
    drop(earlier);
    let mut file = LogFile::new(folder.path(), "notes");
    file.write_all(b"new\n").unwrap();
    assert_eq!(names(&folder), ["notes.log", "notes.log.1"]);
    assert_eq!(read(&folder, "notes.log"), "new\n");
}

#[test]
fn a_line_that_an_earlier_run_cut_short_is_ended_first() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("notes.log"), "cut sh").unwrap();
    for line in [b"one\n", b"two\n"] {
        let mut file = LogFile::new(folder.path(), "notes");
        file.write_all(line).unwrap();
    }
    assert_eq!(read(&folder, "notes.log"), "cut sh\none\ntwo\n");
}

#[test]
fn logging_resumes_when_the_folder_becomes_usable() {
    let parent = TempDir::new().unwrap();
    let folder = parent.path().join("logs");
    fs::write(&folder, "a file in the way").unwrap();
    let queue = Queue::new(String::new(), LogFile::new(&folder, "notes"));
    queue.push("lost\n");
    flush(&queue);
    fs::remove_file(&folder).unwrap();
    queue.push("kept\n");
    flush(&queue);
    assert_eq!(read(&parent, "logs/notes.log"), "kept\n");
}

#[test]
fn an_unread_pipe_costs_whole_lines_and_no_waiting() {
    let (mut reader, writer) = io::pipe().unwrap();
    let queue = Queue::new(String::new(), writer.try_clone().unwrap());
    let line = "x".repeat(1023) + "\n";
    for _ in 0..3 * MAX_QUEUED_BYTES / line.len() {
        queue.push(&line);
    }
    queue.flush(Instant::now());

    let reading = std::thread::spawn(move || {
        let (mut bytes, mut chunk) = (0, [0; 1024]);
        while reader.read_exact(&mut chunk).is_ok() && chunk[1023] == b'\n' {
            bytes += chunk.len();
        }
        (bytes, chunk)
    });
    flush(&queue);
    (&writer).write_all(&[b'.'; 1024]).unwrap();
    let (bytes, last) = reading.join().unwrap();
    assert_eq!(last, [b'.'; 1024]);
    assert!(
        (MAX_QUEUED_BYTES..3 * MAX_QUEUED_BYTES).contains(&bytes),
        "{bytes}"
    );
}

#[test]
fn an_applications_own_subscriber_is_masked_and_spared_rmcp() {
    let folder = TempDir::new().unwrap();
    let file = Arc::new(File::create(folder.path().join("app.log")).unwrap());
    let masker = Masker::default();
    let subscriber = tracing_subscriber::fmt().without_time().with_target(false);
    let subscriber = subscriber.with_writer(masker.log_writer(file)).finish();
    masker.register("KEY", SECRET);
    tracing::subscriber::with_default(subscriber, || {
        tracing::info!(token = SECRET, "sent {SECRET}");
        tracing::warn!(target: "rmcp::service", "a whole message");
    });
    assert_eq!(
        read(&folder, "app.log"),
        " INFO sent [SECRET] token=\"[SECRET]\"\n"
    );
}

#[test]
fn an_applications_subscriber_masks_a_calls_secret_only_during_that_call() {
    let folder = TempDir::new().unwrap();
    let file = Arc::new(File::create(folder.path().join("app.log")).unwrap());
    let subscriber = tracing_subscriber::fmt().without_time().with_target(false);
    let subscriber = subscriber.with_writer(Masker::default().log_writer(file));
    let call = CallContext::new("tool".into(), Request::default(), Arc::default(), 1);
    call.register_call_secret("OWN", "sesame");
    tracing::subscriber::with_default(subscriber.finish(), || {
        for call in [Some(call.running()), None] {
            current::blocking_as_part_of(call, || tracing::info!("open sesame"));
        }
    });
    let expected = " INFO open [SECRET]\n INFO open sesame\n";
    assert_eq!(read(&folder, "app.log"), expected);
}
