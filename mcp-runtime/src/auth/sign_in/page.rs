//! The pages that people see. They have no script, and whatever is put into one stays text.

use std::fmt::Write;
use std::sync::LazyLock;

use axum::http::header::{
    CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use base64::{Engine, engine::general_purpose::STANDARD};
use sha2::{Digest, Sha256};

use super::protocol::{self, Response};

/// A browser hashes the style with its line ends made `\n`, whatever the checkout has.
static STYLE: LazyLock<String> = LazyLock::new(|| include_str!("page.css").replace('\r', ""));

/// There is no `form-action`, because Chromium holds every redirect after a form to it, and a
/// provider may send the browser on to any other.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let hash = STANDARD.encode(Sha256::digest(&*STYLE));
    format!(
        "default-src 'none'; style-src 'sha256-{hash}'; base-uri 'none'; frame-ancestors 'none'"
    )
});

/// One row of a page's table.
pub(super) struct Fact<'a> {
    pub label: &'a str,
    pub value: &'a str,
    /// Shown as code, each in a box of its own.
    pub items: &'a [String],
    pub note: &'a str,
}

/// One entry of a list, whose button posts `value`.
pub(super) struct Row {
    pub title: String,
    pub note: String,
    pub value: String,
}

pub(super) struct Page {
    site: String,
    title: String,
    body: String,
}

impl Page {
    pub fn new(site: &str, title: &str) -> Self {
        Self {
            site: escape(site),
            title: escape(title),
            body: String::new(),
        }
    }

    pub fn text(self, text: &str) -> Self {
        self.with(format_args!("<p>{}</p>", escape(text)))
    }

    pub fn small_text(self, text: &str) -> Self {
        self.with(format_args!("<p class=\"small\">{}</p>", escape(text)))
    }

    pub fn warning(self, text: &str) -> Self {
        self.with(format_args!("<p class=\"warning\">{}</p>", escape(text)))
    }

    pub fn facts(mut self, facts: &[Fact<'_>]) -> Self {
        self.body += "<dl>";
        for fact in facts {
            let item = |item: &String| format!("<code>{}</code> ", escape(item));
            let items: String = fact.items.iter().map(item).collect();
            let [label, value, note] = [fact.label, fact.value, fact.note].map(escape);
            self = self.with(format_args!(
                "<div><dt>{label}</dt><dd><bdi>{value}</bdi>{items}<small>{note}</small></dd></div>"
            ));
        }
        self.with(format_args!("</dl>"))
    }

    /// Posts `request`, and as `decision` the value of the button that was pressed. Each button is
    /// a value and a label, and the last one stands out.
    pub fn form(mut self, action: &str, request: &str, buttons: &[(&str, &str)]) -> Self {
        self = self.open_form(action, request);
        for (value, label) in buttons {
            let [value, label] = [*value, *label].map(escape);
            self = self.with(format_args!(
                "<button name=\"decision\" value=\"{value}\">{label}</button>"
            ));
        }
        self.with(format_args!("</form>"))
    }

    /// A form like [`form`](Self::form), with a button that says `verb` beside each row.
    pub fn rows(mut self, action: &str, request: &str, rows: &[Row], verb: &str) -> Self {
        self = self.open_form(action, request).with(format_args!("<ul>"));
        for row in rows {
            let [title, note, value, verb] = [&row.title, &row.note, &row.value, verb].map(escape);
            self = self.with(format_args!(
                "<li><div><bdi>{title}</bdi><small>{note}</small></div>\
                 <button name=\"decision\" value=\"{value}\" aria-label=\"{verb} {title}\">{verb}</button></li>"
            ));
        }
        self.with(format_args!("</ul></form>"))
    }

    /// The URL must have been checked, since escaping does not make a scheme safe.
    pub fn link(self, url: &str, label: &str) -> Self {
        let [url, label] = [url, label].map(escape);
        self.with(format_args!("<a href=\"{url}\">{label}</a>"))
    }

    pub fn respond(self, status: StatusCode) -> Response {
        let Self { site, title, body } = self;
        let style = &*STYLE;
        let html = format!(
            "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
             <title>{title}</title><style>{style}</style></head>\
             <body><main><header>{site}</header><h1>{title}</h1>{body}</main></body></html>\n"
        );
        let mut response = protocol::response(status, "text/html; charset=utf-8", html);
        let headers = response.headers_mut();
        headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(&POLICY));
        headers.insert(X_FRAME_OPTIONS, HeaderValue::from_static("DENY"));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        // With `no-referrer`, a browser would hide the form's `Origin` from us too.
        headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
        response
    }

    fn open_form(self, action: &str, request: &str) -> Self {
        let [action, request] = [action, request].map(escape);
        self.with(format_args!(
            "<form method=\"post\" action=\"{action}\">\
             <input type=\"hidden\" name=\"request\" value=\"{request}\">"
        ))
    }

    fn with(mut self, html: std::fmt::Arguments<'_>) -> Self {
        let _ = self.body.write_fmt(html);
        self
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
