//! A file, as a model sends one: its text, or a `data:` URL.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::schema::Problem;

/// The start of a `data:` URL in base64. Other text is a file's content, even if it starts alike.
static DATA_URL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^data:(?<type>[[:word:].+-]+/[[:word:].+-]+)?(?<parameters>(?:;[^;,]*)*?);base64,")
        .expect("the pattern is a valid constant")
});
/// Text that says where a file is. A bare name counts only with the ending of a usual kind of file.
static LOCATION: LazyLock<Regex> = LazyLock::new(|| {
    let url = r"(?:file|sandbox):/[^\r\n]*|https?://[^\r\n ]+";
    let path = r#"(?:~|\.\.?|[a-z]:|\\)?[/\\][^\r\n /\\*<>|"][^\r\n*<>|"]*"#;
    let endings = "bin|bmp|csv|docx?|gif|gz|heic|html?|jpe?g|jsonl?|log|m4a|md|mov|mp[34]|ogg|pdf|\
                   png|pptx?|svg|tar|tiff?|tsv|txt|wav|web[mp]|xlsx?|xml|ya?ml|zip";
    let name = format!(r"[\w./\\-]+\.(?:{endings})");
    Regex::new(&format!("(?i)^@?(?:{url}|{path}|{name})$"))
        .expect("the pattern is a valid constant")
});
const LONGEST_LOCATION: usize = 2_048;

pub(super) struct File {
    pub name: Option<String>,
    pub media_type: Option<String>,
    pub content: Vec<u8>,
}

pub(super) fn is_data_url(text: &str) -> bool {
    DATA_URL.is_match(text)
}

impl File {
    pub fn read(argument: &str, text: &str) -> Result<Self, Problem> {
        if text.len() <= LONGEST_LOCATION && LOCATION.is_match(text.trim()) {
            return Err(Problem::new(
                argument,
                "is a path or a link, and this tool opens neither. Send the file's own text, or \
                 its bytes as a URL like data:image/png;name=a.png;base64,...",
            ));
        }
        let Some(start) = DATA_URL.captures(text) else {
            return Ok(Self {
                name: None,
                media_type: None,
                content: text.as_bytes().to_vec(),
            });
        };
        let mut base64 = text[start[0].len()..].to_owned();
        base64.retain(|it| !it.is_ascii_whitespace());
        let content = BASE64_STANDARD_NO_PAD.decode(base64.trim_end_matches('='));
        let name = start["parameters"]
            .split(';')
            .find_map(|it| it.strip_prefix("name="));
        Ok(Self {
            name: name.map(|it| percent_decode_str(it).decode_utf8_lossy().into()),
            media_type: start.name("type").map(|it| it.as_str().to_owned()),
            content: content
                .map_err(|_| Problem::new(argument, "is not valid base64 after `;base64,`"))?,
        })
    }
}
