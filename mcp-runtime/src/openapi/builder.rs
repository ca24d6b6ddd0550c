//! The builder that collects the author's choices for an import.

use std::{fmt, path::Path, sync::Arc};

use super::{
    Paging,
    choices::{Client, Rule},
    description::Draft,
    import::import,
};
use crate::{
    config::StartError,
    handler::tool::{Annotations, Tool},
    server::Server,
    upstream::Upstream,
};

/// An OpenAPI 3 or Swagger 2.0 description, on its way to being a [`Server`].
///
/// A *pattern* chooses operations by id, tag, method or path, or by a method and a path such as
/// `POST /search/*`. `*` stands for any text, and letter case does not matter.
///
/// ```
/// use mcp_runtime::{Annotations, openapi::OpenApi};
///
/// let description = "
/// openapi: 3.1.0
/// paths:
///   /notes/search: {post: {operationId: searchNotesV2}}
///   /notes/{id}: {delete: {operationId: deleteNote}}
/// ";
/// let server = OpenApi::from_text(description)?
///     .base_url("https://notes.example.com/v2")
///     .rename("searchNotesV2", "search_notes")
///     .describe("searchNotesV2", "Find notes by the words in them.")
///     .annotations("POST */search", Annotations::read_only())
///     .adjust("DELETE", |tool| tool.scopes(["notes:write"]))
///     .into_server()?;
/// # Ok::<(), mcp_runtime::StartError>(())
/// ```
#[must_use = "nothing is imported until `.into_server()`"]
pub struct OpenApi {
    draft: Draft,
    /// What messages call the description.
    origin: String,
    client: Client,
    /// Each with its pattern, in the order given.
    rules: Vec<(String, Rule)>,
    has_output_schemas: bool,
}

impl OpenApi {
    /// Reads JSON or YAML, which may refer to the files in its folder.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is no description, or is over a limit.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, StartError> {
        let path = path.as_ref();
        Self::new(Draft::read(path), path.display().to_string())
    }

    /// Reads JSON or YAML that refers to no other file, as from `include_str!`.
    ///
    /// # Errors
    ///
    /// If the text is no description, or is over a limit.
    pub fn from_text(text: &str) -> Result<Self, StartError> {
        Self::new(Draft::parse(text), "the OpenAPI description".to_owned())
    }

    /// Changes the description as the [OpenAPI Overlay](https://spec.openapis.org/overlay/v1.1.0)
    /// in this file says. Several overlays apply in the order given.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is no overlay, or has an action that is not valid or matches
    /// nothing.
    pub fn overlay_file(mut self, path: impl AsRef<Path>) -> Result<Self, StartError> {
        let path = path.as_ref();
        let applied = self.draft.overlay_file(path);
        applied.map_err(|why| error_in(&path.display().to_string(), &why))?;
        Ok(self)
    }

    /// Like [`overlay_file`](Self::overlay_file), for JSON or YAML as from `include_str!`.
    ///
    /// # Errors
    ///
    /// If the text is no overlay, or has an action that is not valid or matches nothing.
    pub fn overlay_text(mut self, text: &str) -> Result<Self, StartError> {
        let applied = self.draft.overlay_text(text);
        applied.map_err(|why| error_in("the overlay", &why))?;
        Ok(self)
    }

    /// Where the API is, in place of the description's servers or an earlier
    /// [`upstream`](Self::upstream). The credential comes from `OPENAPI_TOKEN`.
    ///
    /// An origin alone, such as `http://localhost:3000`, keeps the description's base path. A URL
    /// that has a path, even `/`, replaces it.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.client = Client::At(url.into());
        self
    }

    /// Sends every request with this client, and so with its base URL, credential, headers and
    /// limits. No `OPENAPI_` variable is read.
    pub fn upstream(mut self, upstream: Upstream) -> Self {
        self.client = Client::Own(upstream);
        self
    }

    /// Keeps only the operations that match this pattern, or that of another `include`.
    pub fn include(self, pattern: impl Into<String>) -> Self {
        self.rule(pattern, Rule::Include)
    }

    /// Leaves out the operations that match, even if they are included.
    pub fn exclude(self, pattern: impl Into<String>) -> Self {
        self.rule(pattern, Rule::Exclude)
    }

    /// Names the tool of the one operation that matches.
    pub fn rename(self, pattern: impl Into<String>, name: impl Into<String>) -> Self {
        self.rule(pattern, Rule::Name(name.into()))
    }

    /// Describes the tool of the one operation that matches.
    pub fn describe(self, pattern: impl Into<String>, text: impl Into<String>) -> Self {
        self.rule(pattern, Rule::Description(text.into()))
    }

    /// The effect of the operations that match, in place of what their method implies.
    pub fn annotations(self, pattern: impl Into<String>, effect: Annotations) -> Self {
        self.rule(pattern, Rule::Annotations(effect))
    }

    /// How the read-only operations that match are paged, where the usual names do not show it.
    pub fn paging(self, pattern: impl Into<String>, paging: Paging) -> Self {
        self.rule(pattern, Rule::Paging(paging))
    }

    /// Changes the tools of the operations that match, as to give them scopes or a timeout.
    pub fn adjust(
        self,
        pattern: impl Into<String>,
        change: impl Fn(Tool) -> Tool + Send + Sync + 'static,
    ) -> Self {
        self.rule(pattern, Rule::Adjust(Arc::new(change)))
    }

    /// Whether tools have output schemas. By default they have none, because a reply that breaks
    /// its schema becomes an error, and real replies often do.
    pub fn output_schemas(mut self, on: bool) -> Self {
        self.has_output_schemas = on;
        self
    }

    /// A server with one tool for each operation. One that cannot be used is skipped, with a
    /// warning at start-up and from `check`.
    ///
    /// # Errors
    ///
    /// If a pattern matches nothing, an `x-mcp` object has a mistake, there is no valid base URL, or
    /// no operation is left.
    pub fn into_server(self) -> Result<Server, StartError> {
        import(
            self.draft,
            self.client,
            &self.rules,
            self.has_output_schemas,
        )
        .map_err(|why| error_in(&self.origin, &why))
    }

    fn new(draft: Result<Draft, String>, origin: String) -> Result<Self, StartError> {
        Ok(Self {
            draft: draft.map_err(|why| error_in(&origin, &why))?,
            origin,
            client: Client::Described,
            rules: Vec::new(),
            has_output_schemas: false,
        })
    }

    fn rule(mut self, pattern: impl Into<String>, rule: Rule) -> Self {
        self.rules.push((pattern.into(), rule));
        self
    }
}

/// `mistakes` has one on each line.
fn error_in(origin: &str, mistakes: &str) -> StartError {
    let problems = mistakes.lines().map(|why| format!("{origin}: {why}"));
    StartError::listing(problems.collect(), Vec::new())
}

impl fmt::Debug for OpenApi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OpenApi").field(&self.origin).finish()
    }
}
