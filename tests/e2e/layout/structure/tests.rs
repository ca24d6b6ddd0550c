//! Small crates that show what the rules refuse, and what they allow.

use std::path::Path;

fn faults(files: &[(&str, &str)]) -> Vec<String> {
    super::faults(&|wanted| {
        let (_, source) = files.iter().find(|(file, _)| Path::new(file) == wanted)?;
        Some((*source).to_owned())
    })
}

/// `b.rs` imports `a.rs`, whose further code is `code`.
fn faults_with_code_in_a(code: &str) -> Vec<String> {
    faults(&[
        ("lib.rs", "mod a; mod b; pub use b::{make, B as Renamed};"),
        ("a.rs", &format!("pub struct A; {code}")),
        ("b.rs", "use crate::a::A; pub struct B; pub fn make() {}"),
    ])
}

#[test]
fn a_circle_is_reported_with_its_imports() {
    let found = faults(&[
        ("lib.rs", "mod a; mod c; mod outside;"),
        ("a/mod.rs", "mod b; use b::B; pub struct A;"),
        ("a/b.rs", "use crate::c::C; pub struct B;"),
        ("c.rs", "use crate::{a::A, outside::D}; pub struct C;"),
        ("outside.rs", "pub struct D;"),
    ]);
    let expected = "3 files import each other in a circle:
  a/b.rs -> c.rs: C
  a/mod.rs -> a/b.rs: B
  c.rs -> a/mod.rs: A";
    assert_eq!(found, [expected]);
}

#[test]
fn each_way_to_name_an_item_is_an_import() {
    for code in [
        "use super::b::B;",
        "use crate::Renamed;",
        "use crate::b::{self}; fn f() { b::make() }",
        "use crate::b::*; fn f(_: B) {}",
        "fn f() { use crate::b::B as _; }",
        "fn f() -> Vec<crate::b::B> {}",
        "fn f() { crate::b::B::new() }",
        "fn f() { vec![(1, crate::make())] }",
        "pub use crate::b::B; fn f(_: B) {}",
        "mod inner { use super::super::b::B; }",
        "#[cfg(any(test, unix))] use crate::b::B;",
    ] {
        assert_eq!(faults_with_code_in_a(code).len(), 1, "{code}");
    }
}

#[test]
fn re_exports_tests_and_other_crates_are_no_imports() {
    for code in [
        "pub(crate) use crate::b::B;",
        "pub use crate::b::make; fn f(make: u8) -> u8 { make }",
        "#[cfg(test)] mod tests { use crate::b::B; }",
        "#[cfg(all(test, unix))] use crate::b::B;",
        "impl A { #[cfg(test)] fn f(_: crate::b::B) {} }",
        "use other::b::B;",
        "fn f() { quote!(crate::b::B) }",
    ] {
        assert_eq!(faults_with_code_in_a(code), [""; 0], "{code}");
    }
}

#[test]
fn a_private_type_has_its_methods_in_at_most_three_files() {
    let faults_with = |export: &str, fourth: &str| {
        faults(&[
            ("lib.rs", &format!("mod a; mod b; mod c; mod d; {export}")),
            ("a.rs", "pub struct T<X>(X); impl<X> T<X> {} impl T<u8> {}"),
            ("b.rs", "use crate::a::T; impl<X> T<X> {}"),
            ("c.rs", "use crate::a::T as Other; impl Other<u8> {}"),
            ("d.rs", fourth),
        ])
    };
    let methods = "impl crate::a::T<u8> {}";
    let expected = r#"T has methods in 4 files: {"a.rs", "b.rs", "c.rs", "d.rs"}"#;
    assert_eq!(faults_with("pub(crate) use a::T;", methods), [expected]);

    assert!(faults_with("pub use a::T;", methods).is_empty());
    assert!(faults_with("", "impl Clone for crate::a::T<u8> {}").is_empty());
    assert!(faults_with("", "struct T; impl T {}").is_empty());
}
