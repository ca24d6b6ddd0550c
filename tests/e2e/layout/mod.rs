//! How the source is laid out.

mod layers;
mod structure;

use std::{fs, path::Path};

#[test]
fn no_files_import_each_other_and_no_private_type_is_scattered() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for package in ["mcp-runtime", "mcp-macros"] {
        let root = repository.join(package).join("src");
        let faults = structure::faults(&|file| fs::read_to_string(root.join(file)).ok());
        assert!(faults.is_empty(), "In {package}:\n{}", faults.join("\n"));
    }
}
