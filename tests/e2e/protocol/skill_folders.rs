//! What `skills = ".."` makes of real folders. A macro's crate exports only macros, so its reader
//! is compiled here a second time.

#[path = "../../../mcp-macros/src/skills/folder/mod.rs"]
mod folder;

use std::fs;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

const HEAD: &str = "---\nname: a\ndescription: Does it.\n";

/// The skills, or each flaw with its fix.
fn read(files: &[(&str, &[u8])]) -> Result<Vec<folder::Skill>, String> {
    let root = tempfile::tempdir().unwrap();
    for (path, bytes) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let (skills, flaws) = folder::read(root.path(), "skills");
    let flaws = flaws
        .iter()
        .map(|it| format!("{}; {}\n", it.problem, it.fix));
    let flaws: String = flaws.collect();
    flaws.is_empty().then_some(skills).ok_or(flaws)
}

fn front_matter(text: &str) -> Result<Value, String> {
    let skills = read(&[("a/SKILL.md", text.as_bytes())])?;
    Ok(serde_json::from_str(&skills[0].front_matter).unwrap())
}

fn field(yaml: &str) -> Result<Value, String> {
    Ok(front_matter(&format!("{HEAD}x:{yaml}\n---\n"))?["x"].take())
}

fn with_body(body: &str) -> Result<(), String> {
    let main = format!("{HEAD}---\n{body}\n");
    let other = ("a/references/My notes.md", &b"[up](../SKILL.md)"[..]);
    read(&[("a/SKILL.md", main.as_bytes()), other]).map(drop)
}

#[track_caller]
fn assert_flaw<T>(outcome: Result<T, String>, expected: &str) {
    let flaws = outcome.err().unwrap_or_default();
    assert!(flaws.contains(expected), "no {expected:?} in {flaws:?}");
}

#[test]
fn how_a_file_was_saved_makes_no_difference() {
    let clean = format!("{HEAD}x: |\n  one\n  two\n---\n");
    let expected = json!({"name": "a", "description": "Does it.", "x": "one\ntwo\n"});
    for saved in [
        clean.clone(),
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.trim_end().to_owned(),
        clean.replace("a\n", "a  \n\n# A comment\n"),
        clean.replace("---\n", "--- \n"),
    ] {
        assert_eq!(front_matter(&saved).as_ref(), Ok(&expected), "{saved:?}");
    }
    assert_flaw(front_matter(&clean.replace('\n', "\r")), "line ends");
    let utf16: Vec<_> = clean.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let utf16 = [&[0xff, 0xfe], &*utf16].concat();
    assert_flaw(read(&[("a/SKILL.md", &utf16)]), "save it as UTF-8");
}

#[test]
fn values_are_read_as_yaml_has_them() {
    for (yaml, expected) in [
        ("", json!(null)),
        (" one\n  two # note", json!("one two")),
        (" C# at https://a.test", json!("C# at https://a.test")),
        (" 'it''s'", json!("it's")),
        (r#" "a\tb\u00e9""#, json!("a\tbé")),
        (" >\n  a\n  b\n\n  c", json!("a b\nc\n")),
        (" |-\n  a\n    b", json!("a\n  b")),
        (
            " [1, 2.5, true, {a: ~}]",
            json!([1, 2.5, true, {"a": null}]),
        ),
        ("\n- a\n- b: 1\n  c: 2", json!(["a", {"b": 1, "c": 2}])),
        (" 1.2.3", json!("1.2.3")),
        (" '2026-01-31'", json!("2026-01-31")),
        (" 2026-01-31 or later", json!("2026-01-31 or later")),
    ] {
        assert_eq!(field(yaml), Ok(expected), "{yaml}");
    }
}

#[test]
fn bad_front_matter_is_named_with_its_line() {
    for (yaml, expected) in [
        (" Use when: asked", "SKILL.md:4: YAML takes a colon"),
        (" yes", "disagree on what `yes` is"),
        (" 2026-01-31", "disagree on what `2026-01-31` is"),
        (" 2026-1-31 9:30:00.5 +01:00", "disagree on what"),
        (" [2026-01-31T09:30:00Z]", "disagree on what"),
        (" 010", "disagree on what `010` is"),
        (" *anchor", "cannot start with `*`"),
        (
            " &anchor a",
            "SKILL.md:4: a value without quotes cannot start with `&`",
        ),
        (" [!!str 1]", "cannot start with `!`"),
        (" {<<: {a: 1}}", "expected `key: value`"),
        (r#" "\ud83d\ude00""#, "an escape that is not supported"),
        ("\n  \ta", "SKILL.md:5: this line is indented with a tab"),
        (" \"a\nb\"", "indent each further line"),
        (" 1\n...\ny: 2", "SKILL.md:6: this is a second document"),
        (" \"open", "SKILL.md:4: the quotes of this value do not end"),
        ("\n\ta: 1", "SKILL.md:5: this line is indented with a tab"),
        (" 1\nx: 2", "SKILL.md:5: `x` is given twice"),
        (&format!(" {}", "[".repeat(100_000)), "nested more than 32"),
    ] {
        assert_flaw(field(yaml), expected);
    }
    let long = HEAD.replace("Does it.", &"é".repeat(1025));
    for (text, expected) in [
        ("# Title\n", "does not start with front matter"),
        (HEAD, "does not end"),
        ("---\nname: a\n---", "has no `description`"),
        ("---\nname: b\n---", "named `b`, and its folder `a`"),
        ("---\nname: A\n---", "is not a skill's name"),
        (&format!("{long}---"), "longer than 1024 characters"),
    ] {
        assert_flaw(front_matter(text), expected);
    }
}

#[test]
fn a_link_must_lead_to_a_file_of_the_skill() {
    for body in [
        "[a](references/My%20notes.md#top) [b](<./references/My notes.md> \"Title\")",
        "[a](references/) [b](#top) [c](https://a.test/x) [d](skill://a/SKILL.md)",
        "`[a](gone.md)` <!-- [a](gone.md) --> \\[a\\](gone.md)",
        "```\n[a](gone.md)\n```\n\n    [a](gone.md)",
    ] {
        assert_eq!(with_body(body), Ok(()), "{body}");
    }
    for body in [
        "[a](gone.md)",
        "![a](gone.png)",
        "[a]: gone.md",
        "- [a](../b/SKILL.md)",
        "[a](skill://a/gone.md)",
    ] {
        assert_flaw(with_body(body), "skills/a/SKILL.md:5: the link to");
    }
    let other_case = with_body("[a](references/my%20notes.md)");
    assert_flaw(other_case, "spelled `references/My notes.md`");
}

#[test]
fn a_link_may_lead_to_a_file_of_a_sibling_skill() {
    let sibling = format!("{}---\n", HEAD.replace("name: a", "name: b"));
    let linking = |body: &str| {
        let main = format!("{HEAD}---\n{body}\n");
        read(&[
            ("a/SKILL.md", main.as_bytes()),
            ("a/references/more.md", b"[b](../../b/SKILL.md)"),
            ("b/SKILL.md", sibling.as_bytes()),
        ])
    };
    let good = "[b](../b/SKILL.md) [b](../b/) [b](skill://b/SKILL.md) [c](skill://other/x.md)";
    assert_eq!(linking(good).map(|skills| skills.len()), Ok(2));
    for body in [
        "[b](../b/gone.md)",
        "[b](skill://b/gone.md)",
        "[b](../../b/SKILL.md)",
    ] {
        assert_flaw(linking(body), "leads to no file");
    }
    assert_flaw(linking("[b](../b/skill.md)"), "spelled `../b/SKILL.md`");
}

#[test]
fn a_folder_must_hold_skills_and_its_litter_is_left_out() {
    let main = format!("{HEAD}---\n");
    let main = main.as_bytes();
    let litter = ["a/.DS_Store", "a/SKILL.md~", "README.md"].map(|path| (path, &b""[..]));
    let skill = &read(&[&litter[..], &[("a/SKILL.md", main)]].concat()).unwrap()[0];
    assert_eq!([&skill.name, &skill.description], ["a", "Does it."]);
    assert_eq!(skill.files, ["SKILL.md"]);

    assert_flaw(read(&[]), "holds no skill");
    assert_flaw(read(&[("SKILL.md", main)]), "is one skill");
    assert_flaw(read(&[("a/skill.md", main)]), "rename `skill.md`");
    let huge = vec![0; 16 << 20];
    assert_flaw(read(&[("a/SKILL.md", main), ("a/b", &huge)]), "16 MiB");
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = || "[ -~é\n\t]{0,8}";
    let leaf = prop_oneof![
        any::<Option<bool>>().prop_map(|it| json!(it)),
        any::<i32>().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 16, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(text(), inner, 0..4).prop_map(|it| json!(it)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(22),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn json_is_yaml_for_the_same_value(value in any_json()) {
        prop_assert_eq!(field(&format!(" {value}")), Ok(value));
    }

    #[test]
    fn any_text_is_read_or_refused_with_its_place(text in "[-:#|>'\"\\\\\\[\\]{}(),`%<! \n\ta1é]{0,24}") {
        for flaws in [field(&text).err(), with_body(&text).err()].into_iter().flatten() {
            prop_assert!(flaws.starts_with("skills/a/SKILL.md:"), "{}", flaws);
        }
    }
}
