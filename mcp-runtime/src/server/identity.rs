//! The builder's options for what a server says about itself.

use super::{Server, module::ModuleSpec};

impl<C, S> Server<C, S> {
    /// Tells the model how to use this server, in place of the module's doc comment. The
    /// instructions of [merged](Self::merge) servers follow it.
    pub fn instructions(mut self, text: impl Into<String>) -> Self {
        self.spec.own.instructions = Some(text.into());
        self
    }

    /// The name that hosts show to people.
    ///
    /// ```
    /// let server = mcp_runtime::Server::new("notes", "1.0.0")
    ///     .title("Team notes")
    ///     .icon("https://notes.example.com/icon.png")
    ///     .website("https://notes.example.com");
    /// ```
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.spec.identity.title = Some(title.into());
        self
    }

    /// Adds an icon that hosts may show. Prefer `https:` to `data:`, because on 2026-07-28 the URL
    /// goes out with every result and counts against its cap.
    pub fn icon(mut self, url: impl Into<String>) -> Self {
        self.spec.identity.icons.push(url.into());
        self
    }

    /// The URL of the server's home page.
    pub fn website(mut self, url: impl Into<String>) -> Self {
        self.spec.identity.website = Some(url.into());
        self
    }
}

/// The instructions of all the modules as one text, which starts with the server's own.
pub(super) fn joined_instructions(modules: &[ModuleSpec]) -> Option<String> {
    let mut parts = Vec::new();
    for (place, module) in modules.iter().enumerate() {
        let text = module.instructions.as_deref();
        let prefix = &module.prefix;
        let part = match text.filter(|text| !text.trim().is_empty()) {
            None => continue,
            // Its author knew the tools by their names without the prefix.
            Some(text) if place > 0 && !prefix.is_empty() => {
                format!("For the tools whose names start with `{prefix}`:\n{text}")
            }
            Some(text) => text.to_owned(),
        };
        if !parts.contains(&part) {
            parts.push(part);
        }
    }
    (!parts.is_empty()).then(|| parts.join("\n\n"))
}
