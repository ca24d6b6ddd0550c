//! Reads the small text files that hold configuration. Errors quote none of their text.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

const MAX_BYTES: u64 = 1024 * 1024;

/// The file's lines, whatever ends them.
pub(crate) fn lines(path: &Path) -> io::Result<Vec<String>> {
    let mut limited = File::open(path)?.take(MAX_BYTES + 1);
    let text = io::read_to_string(&mut limited);
    if limited.limit() == 0 {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    let text = text.map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData => not_text(),
        _ => error,
    })?;
    Ok(text
        .replace("\r\n", "\n")
        .split(['\n', '\r'])
        // Joining files leaves a byte order mark at the start of a later line too.
        .map(|line| line.trim_start_matches('\u{feff}').to_owned())
        .collect())
}

/// The secret that a file holds, without the blanks around it. A value of several lines, such as a
/// PEM key, ends with a line break.
pub(super) fn secret(path: &Path) -> io::Result<String> {
    let text = lines(path)?.join("\n");
    // UTF-16 without a byte order mark passes for UTF-8.
    if text.contains('\0') {
        return Err(not_text());
    }
    let text = text.trim();
    let ending = if text.contains('\n') { "\n" } else { "" };
    Ok(format!("{text}{ending}"))
}

fn not_text() -> io::Error {
    io::Error::other("it is not UTF-8 text; save it as UTF-8")
}
