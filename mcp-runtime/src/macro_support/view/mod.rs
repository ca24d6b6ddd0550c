//! A tool's `view`, and the script and the table that come with the runtime.

use serde_json::{Value, json};

use super::declaration::ToolDeclaration;
use crate::handler::tool::{Tool, View};

const TABLE_STYLE_TAG: &str = r#"<link rel="stylesheet" href="table.css">"#;

/// The files share one scope. Each names what it gives the later ones in an `exported` comment.
const TABLE_SCRIPT: &str = concat!(
    include_str!("table/values.js"),
    include_str!("table/exact.js"),
    include_str!("table/listing.js"),
    include_str!("table/walk.js"),
    include_str!("table/order.js"),
    include_str!("table/elements.js"),
    include_str!("table/grid.js"),
    include_str!("table/clipboard.js"),
    include_str!("table/summary.js"),
    include_str!("table/main.js"),
);

impl View {
    /// The built-in table, which shows a page, a list or one record.
    pub fn table() -> Self {
        let style = concat!("<style>\n", include_str!("table/table.css"), "</style>");
        let html = include_str!("table/table.html").replacen(TABLE_STYLE_TAG, style, 1);
        Self {
            file_name: "table.html",
            is_table: true,
            allowed: json!({
                "csp": {"connectDomains": [], "resourceDomains": []},
                "prefersBorder": true,
            }),
            ..Self::html(&with_script(&html, "table.js", TABLE_SCRIPT))
        }
    }

    /// A whole page of your own. The server puts its script for views in place of
    /// `<script src="mcp-view.js"></script>`.
    pub fn html(html: &str) -> Self {
        let html = html.trim_start_matches('\u{feff}');
        Self {
            file_name: "view.html",
            html: with_script(html, "mcp-view.js", include_str!("mcp-view.js")),
            is_table: false,
            allowed: json!({}),
            problem: (!html.contains('<'))
                .then(|| "it holds no HTML; give the page itself, as with `include_str!`".into()),
        }
    }
}

impl ToolDeclaration {
    pub fn view(mut self, file_name: &'static str, html: &str, allowed: Value) -> Self {
        self.0.view = Some(View {
            file_name,
            allowed,
            ..View::html(html)
        });
        self
    }

    pub fn table(mut self) -> Self {
        self.0.view = Some(View::table());
        self
    }

    pub fn only_for_views(self) -> Self {
        Self(Tool(self.0).only_for_views().0)
    }
}

/// Puts `code` in place of each `<script src="{file}"></script>`, since a view is one document.
fn with_script(html: &str, file: &str, code: &str) -> String {
    let lowered = html.to_ascii_lowercase();
    let (mut page, mut copied) = (String::new(), 0);
    for (start, _) in lowered.match_indices("<script") {
        if start >= copied
            && let Some(length) = length_of_tag(&lowered[start..], file)
        {
            page.extend([&html[copied..start], "<script>\n", code, "</script>"]);
            copied = start + length;
        }
    }
    page + &html[copied..]
}

/// The length of the empty script element that `html` starts with, if it loads `file`.
fn length_of_tag(html: &str, file: &str) -> Option<usize> {
    let (tag, rest) = html.split_once('>')?;
    let mut words = tag.split(|it: char| it.is_whitespace() || "=\"'".contains(it));
    words.find(|word| *word == "src")?;
    let source = words.find(|word| !word.is_empty())?;
    let rest = rest.trim_start().strip_prefix("</script")?;
    let rest = rest.trim_start().strip_prefix('>')?;
    (source.trim_start_matches(['.', '/']) == file).then_some(html.len() - rest.len())
}
