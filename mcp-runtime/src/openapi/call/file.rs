//! A file, as a model sends one to an imported tool: its text, or where it is.

use std::{collections::VecDeque, sync::LazyLock};

use regex::Regex;

use crate::{
    extensions::files::{self, PAGE_PREFIX, data_url::DataUrl},
    handler::{file::Upload, result::ToolResult},
};

/// Text that says where a file is. A bare name counts only with the ending of a usual kind of file.
///
/// A sentence that ends in such a name counts too. It is then refused, which the model can mend,
/// while a name that was taken for text would be uploaded in place of its file.
static LOCATION: LazyLock<Regex> = LazyLock::new(|| {
    let url = format!(r"(?:file|sandbox):/[^\r\n]*|https?://[^\r\n ]+|{PAGE_PREFIX}[0-9a-f]*");
    let path = r#"(?:~|\.\.?|[a-z]:|\\)?[/\\][^\r\n /\\*<>|"][^\r\n*<>|"]*"#;
    let endings = "7z|avif?|bin|bmp|csv|docx?|eml|epub|flac|gif|gz|heic|html?|ics|jpe?g|jsonl?|log|\
                   m4a|md|mkv|mov|mp[34]|od[pst]|ogg|parquet|pdf|png|pptx?|rtf|svg|tar|tgz|tiff?|\
                   tsv|txt|wav|web[mp]|xlsx?|xml|ya?ml|zip";
    let name = format!(r#"[^\r\n*<>|"]{{1,255}}\.(?:{endings})"#);
    Regex::new(&format!("(?i)^@?(?:{url}|{path}|{name})$"))
        .expect("the pattern is a valid constant")
});
/// A signed URL can be long.
const LONGEST_LOCATION: usize = 8_192;

/// The files of one request.
///
/// Decoding must have no effects, so a request that names files is written twice: first to learn
/// which they are, and then with their contents.
#[derive(Default)]
pub(super) struct Attachments {
    /// Each argument, with the place that it names.
    wanted: Vec<(String, String)>,
    received: VecDeque<Upload>,
}

pub(super) fn is_data_url(text: &str) -> bool {
    DataUrl::parse(text).is_some()
}

impl Attachments {
    /// The file that `text` is or names. One that has not been received yet is empty.
    pub fn file(&mut self, argument: &str, text: &str) -> Upload {
        let place = if is_data_url(text) {
            text
        } else if text.len() <= LONGEST_LOCATION && LOCATION.is_match(text.trim()) {
            text.trim().trim_start_matches('@')
        } else {
            return Upload::described(None, None, text.into());
        };
        self.received.pop_front().unwrap_or_else(|| {
            self.wanted.push((argument.to_owned(), place.to_owned()));
            Upload::described(None, None, Vec::new())
        })
    }

    pub fn are_missing(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub async fn receive(&mut self) -> ToolResult<()> {
        for (argument, place) in std::mem::take(&mut self.wanted) {
            let upload = files::receive(&argument, &place).await?;
            self.received.push_back(upload);
        }
        Ok(())
    }
}
