//! Takes the English stop words for tool search out of their crate. Linking the crate would bring
//! every other language too, and loading those would slow the start of every server.

fn main() {
    let words = stop_words::get("en").join(" ");
    println!("cargo::rustc-env=ENGLISH_STOP_WORDS={words}");
    println!("cargo::rerun-if-changed=build.rs");
}
