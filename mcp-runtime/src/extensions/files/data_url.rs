//! A file inside a `data:` URL (RFC 2397), with its name as the parameter `name`.

use base64::{Engine, prelude::BASE64_STANDARD};
use mime_guess::Mime;
use percent_encoding::percent_decode_str;

pub(crate) struct DataUrl<'a> {
    media_type: &'a str,
    parameters: &'a str,
    data: &'a str,
}

impl<'a> DataUrl<'a> {
    /// `None` for text that only starts alike.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_at_checked("data:".len())?;
        let (head, data) = rest.split_once(',')?;
        let (media_type, parameters) = head.split_once(';').unwrap_or((head, ""));
        let has_type = media_type.is_empty() || media_type.parse::<Mime>().is_ok();
        (scheme.eq_ignore_ascii_case("data:") && has_type).then_some(Self {
            media_type,
            parameters,
            data,
        })
    }

    pub(super) fn media_type(&self) -> &'a str {
        self.media_type
    }

    pub(super) fn name(&self) -> Option<String> {
        let name = self.parameters().find_map(|parameter| {
            let (key, value) = parameter.split_once('=')?;
            matches!(&*key.to_ascii_lowercase(), "name" | "filename").then_some(value)
        })?;
        let name = percent_decode_str(name.trim_matches('"'));
        Some(name.decode_utf8_lossy().into_owned())
    }

    /// `None` if its base64 is not valid. Padding is required, which shows three cuts out of four.
    pub(super) fn bytes(&self) -> Option<Vec<u8>> {
        let mut bytes: Vec<u8> = percent_decode_str(self.data).collect();
        let mut parameters = self.parameters();
        if !parameters.any(|parameter| parameter.eq_ignore_ascii_case("base64")) {
            return Some(bytes);
        }
        bytes.retain(|byte| !byte.is_ascii_whitespace());
        BASE64_STANDARD.decode(bytes).ok()
    }

    fn parameters(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.parameters.split(';').map(str::trim)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_usual_spelling_gives_the_same_file() {
        for text in [
            "data:text/csv;name=a%20b.csv;base64,YSxiIw==",
            "DATA:text/csv; Name=\"a b.csv\"; BASE64,YSxi\r\nIw==\n",
            "data:text/csv;charset=utf-8;filename=a b.csv;base64,YSxiIw%3D%3D",
            "data:text/csv;name=a b.csv,a,b#",
        ] {
            let url = DataUrl::parse(text).unwrap();
            assert_eq!(url.media_type(), "text/csv");
            assert_eq!(url.name().unwrap(), "a b.csv");
            assert_eq!(url.bytes().unwrap(), b"a,b#");
        }
        assert!(DataUrl::parse("data: one, two").is_none());
        for cut in ["Y", "YSxiIw", "YSxiIyM", "YSxiIw="] {
            let text = format!("data:;base64,{cut}");
            assert!(DataUrl::parse(&text).unwrap().bytes().is_none(), "{cut}");
        }
    }
}
