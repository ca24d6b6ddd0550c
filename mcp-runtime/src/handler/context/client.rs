//! The program at the other end, and what it can do.

use serde_json::{Value, json};

pub(crate) const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub(crate) const VIEWS_EXTENSION: &str = "io.modelcontextprotocol/ui";

/// A kind of question that a client may be able to answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Capability {
    /// It shows its user a form.
    Form,
    /// It sends its user to a URL.
    Url,
    /// It runs its model for the server.
    Sampling,
    /// Its model can also be offered tools.
    SamplingWithTools,
    /// It lists the folders that the user works in.
    Roots,
}

impl Capability {
    /// How a client declares them.
    pub(crate) fn declaration(capabilities: &[Self]) -> Value {
        let mut declared = json!({});
        for capability in capabilities {
            let path: &[&str] = match capability {
                Self::Form => &["elicitation", "form"],
                Self::Url => &["elicitation", "url"],
                Self::Sampling => &["sampling"],
                Self::SamplingWithTools => &["sampling", "tools"],
                Self::Roots => &["roots"],
            };
            let place = path
                .iter()
                .fold(&mut declared, |parent, key| &mut parent[key]);
            if place.is_null() {
                *place = json!({});
            }
        }
        declared
    }
}

/// What the client says about itself. None of it is verified.
#[derive(Clone, Debug, Default)]
pub struct ClientInfo {
    pub(crate) name: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) protocol_version: Option<String>,
    pub(crate) capabilities: Value,
}

impl ClientInfo {
    /// What Gemini CLI calls itself.
    pub(crate) const GEMINI_CLI: &str = "gemini-cli-mcp-client";

    /// The client's name. A legacy client on HTTP gives none unless it sends its session id.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The client's own version.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// The capabilities that it declared, in the protocol's shape.
    pub fn capabilities(&self) -> &Value {
        &self.capabilities
    }

    /// Whether it can answer this kind of question.
    pub fn supports(&self, capability: Capability) -> bool {
        let elicitation = &self.capabilities["elicitation"];
        match capability {
            // Before there were modes, an empty object meant forms.
            Capability::Form => {
                elicitation["form"].is_object()
                    || (elicitation.is_object() && !elicitation["url"].is_object())
            }
            Capability::Url => elicitation["url"].is_object(),
            Capability::Sampling => self.capabilities["sampling"].is_object(),
            Capability::SamplingWithTools => self.capabilities["sampling"]["tools"].is_object(),
            Capability::Roots => self.capabilities["roots"].is_object(),
        }
    }

    /// Whether it can answer any kind of question.
    pub(crate) fn answers_questions(&self) -> bool {
        ["elicitation", "sampling", "roots"]
            .iter()
            .any(|kind| self.capabilities[kind].is_object())
    }

    /// Whether its handshake settled on a protocol version before this one. Without a handshake, as
    /// on stateless HTTP, an old version may only be the default for a missing header.
    pub(crate) fn predates(&self, version: &str) -> bool {
        self.name.is_some()
            && self
                .protocol_version
                .as_deref()
                .is_some_and(|own| own < version)
    }
}
