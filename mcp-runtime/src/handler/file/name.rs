//! The name and the media type of a file, which anyone may have chosen.

use mime_guess::Mime;

pub(crate) const UNNAMED: &str = "file";
pub(crate) const UNKNOWN_TYPE: &str = "application/octet-stream";
/// File systems take 255 bytes, which leaves room for a prefix.
const MAX_NAME_BYTES: usize = 200;
const MAX_EXTENSION_BYTES: usize = 16;
const MAX_TYPE_BYTES: usize = 200;

/// The last part of `text`, as a name that cannot leave a folder or a header on any system.
pub(crate) fn plain(text: &str) -> Option<String> {
    let last = text.rsplit(['/', '\\']).next().unwrap_or_default();
    let mut name = last.trim().replace(is_forbidden, "_");
    if name.len() > MAX_NAME_BYTES {
        let dot = name.rfind('.');
        let dot = dot.filter(|dot| name.len() - dot <= MAX_EXTENSION_BYTES);
        let extension = name.split_off(dot.unwrap_or(name.len()));
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES - extension.len()));
        name += &extension;
    }
    // Windows drops these, and without them neither `.` nor `..` is left.
    let name = name.trim_end_matches(['.', ' ']);
    let prefix = if is_device(name) { "_" } else { "" };
    (!name.is_empty()).then(|| format!("{prefix}{name}"))
}

fn is_forbidden(character: char) -> bool {
    // These reverse the text, so that a name seems to have another extension.
    let is_directional = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    character.is_control() || is_directional || "<>:\"|?*".contains(character)
}

/// Windows opens a device for these, in any folder and with any extension.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default();
    matches!(
        stem.trim_end().to_ascii_lowercase().as_bytes(),
        b"con"
            | b"prn"
            | b"aux"
            | b"nul"
            | [b'c', b'o', b'm', b'0'..=b'9']
            | [b'l', b'p', b't', b'0'..=b'9']
    )
}

/// The stated type if it is a valid one that says something, or else that of the name's extension.
pub(crate) fn media_type(stated: Option<&str>, name: Option<&str>) -> Option<String> {
    let stated = stated.and_then(valid_type);
    let stated = stated.filter(|media_type| media_type.essence_str() != UNKNOWN_TYPE);
    let known = stated.or_else(|| mime_guess::from_path(name?).first());
    known.map(|media_type| media_type.to_string())
}

pub(super) fn valid_type(text: &str) -> Option<Mime> {
    let text = Some(text.trim()).filter(|text| text.is_ascii() && text.len() <= MAX_TYPE_BYTES);
    text?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_harmless_part_of_a_path() {
        for (given, expected) in [
            ("Résumé 2026.pdf", Some("Résumé 2026.pdf")),
            (".gitignore", Some(".gitignore")),
            ("../../notes/a.txt", Some("a.txt")),
            ("C:\\Users\\me\\a.txt", Some("a.txt")),
            ("a\r\nSet-Cookie: \"b\"", Some("a__Set-Cookie_ _b_")),
            ("photo\u{202e}gnp.exe", Some("photo_gnp.exe")),
            ("NUL.txt", Some("_NUL.txt")),
            ("a.exe. ", Some("a.exe")),
            ("..", None),
            ("folder/", None),
        ] {
            assert_eq!(plain(given).as_deref(), expected, "{given}");
        }
        let long = plain(&format!("{}.csv", "é".repeat(300))).unwrap();
        assert_eq!(long, format!("{}.csv", "é".repeat(98)));
    }

    #[test]
    fn a_type_is_the_stated_one_or_that_of_the_extension() {
        for (stated, name, expected) in [
            (Some("Image/PNG"), Some("a.csv"), Some("image/png")),
            (Some("text/csv\r\nA: b"), Some("a.png"), Some("image/png")),
            (Some(UNKNOWN_TYPE), Some("a.PDF"), Some("application/pdf")),
            (None, Some("a"), None),
        ] {
            assert_eq!(media_type(stated, name).as_deref(), expected);
        }
    }
}
