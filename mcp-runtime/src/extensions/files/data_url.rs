//! A file inside a `data:` URL (RFC 2397), with its name as the parameter `name`.

use base64::{Engine, prelude::BASE64_STANDARD};
use mime_guess::Mime;
use percent_encoding::percent_decode_str;

/// No file system takes a longer name.
const MAX_NAME_BYTES: usize = 255;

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
        let name = self.parameters().find_map(name_in)?;
        let name = percent_decode_str(name.trim_matches('"'));
        Some(name.decode_utf8_lossy().into_owned())
    }

    /// An error says how to mend the URL. Padding is required, which shows three cuts out of four.
    pub(super) fn bytes(&self) -> Result<Vec<u8>, &'static str> {
        if self.has_cut_name() {
            return Err(
                "its name seems to hold a `,` or a `;`, which ends a name. Write them as \
                 %2C and %3B. If the name has neither, send the file as base64",
            );
        }
        if self.data.starts_with("base64,") {
            return Err("it needs a `;` before `base64,`, where it has a `,`");
        }
        let mut bytes: Vec<u8> = percent_decode_str(self.data).collect();
        if !self.is_base64() {
            return Ok(bytes);
        }
        bytes.retain(|byte| !byte.is_ascii_whitespace());
        BASE64_STANDARD.decode(bytes).map_err(|_| {
            "it is not valid base64 after `;base64,`. It may have been cut short, or lack the `=` \
             at its end"
        })
    }

    fn is_base64(&self) -> bool {
        let mut parameters = self.parameters();
        parameters.any(|parameter| parameter.eq_ignore_ascii_case("base64"))
    }

    /// Whether a part of the name has become another parameter, or the start of the data.
    fn has_cut_name(&self) -> bool {
        let mut after_name = self.parameters();
        if after_name.find_map(name_in).is_none() {
            return false;
        }
        let is_whole = |parameter: &str| {
            parameter.contains('=')
                || matches!(
                    &*parameter.to_ascii_lowercase(),
                    "" | "base64" | "utf8" | "utf-8"
                )
        };
        let start = &self.data[..self.data.floor_char_boundary(2 * MAX_NAME_BYTES)];
        let first_line = start.lines().next().unwrap_or_default();
        let first_line = first_line.to_ascii_lowercase().replace(' ', "");
        // A page or a style sheet may hold a `data:` URL of its own.
        let before_base64 = first_line.split_once(";base64,");
        let runs_on = before_base64.is_some_and(|(before, _)| !before.contains("data:"));
        !after_name.all(is_whole) || (runs_on && !self.is_base64())
    }

    fn parameters(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.parameters.split(';').map(str::trim)
    }
}

fn name_in(parameter: &str) -> Option<&str> {
    let (key, value) = parameter.split_once('=')?;
    matches!(&*key.to_ascii_lowercase(), "name" | "filename").then_some(value)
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
        assert!(
            DataUrl::parse("data:,base64,aGk=")
                .unwrap()
                .bytes()
                .is_err()
        );
        for cut in ["Y", "YSxiIw", "YSxiIyM", "YSxiIw="] {
            let text = format!("data:;base64,{cut}");
            assert!(DataUrl::parse(&text).unwrap().bytes().is_err(), "{cut}");
        }
    }

    #[test]
    fn a_name_with_a_separator_is_refused_until_it_is_encoded() {
        let with_name = |name: &str| format!("data:text/plain;name={name};base64,aGk=");
        for name in ["Invoice, March.txt", "\"a,b,c.txt\"", "a;b.txt", "a;b,c"] {
            let text = with_name(name);
            let refusal = DataUrl::parse(&text).unwrap().bytes().unwrap_err();
            assert!(refusal.contains("%2C and %3B"), "{name}: {refusal}");

            let text = with_name(&name.replace(',', "%2C").replace(';', "%3B"));
            let url = DataUrl::parse(&text).unwrap();
            assert_eq!(url.name().unwrap(), name.trim_matches('"'));
            assert_eq!(url.bytes().unwrap(), b"hi");
        }
        let page = r#"<img src="data:image/png;base64,aGk=">"#;
        let text = format!("data:text/html;name=a.html,{page}");
        assert_eq!(
            DataUrl::parse(&text).unwrap().bytes().unwrap(),
            page.as_bytes()
        );
    }
}
