//! What a request is for.

/// The things that a server offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A function that the model calls.
    Tool,
    /// Data at a URI.
    Resource,
    /// A message that the user picks.
    Prompt,
    /// Something that happens, to which a client subscribes.
    Event,
}

impl Kind {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Tool => "Tool",
            Self::Resource => "Resource",
            Self::Prompt => "Prompt",
            Self::Event => "Event",
        }
    }
}

/// A tool, resource or prompt, as it was declared.
#[derive(Debug)]
pub struct Target {
    pub(crate) kind: Kind,
    pub(crate) name: String,
    pub(crate) tags: Vec<String>,
    pub(crate) scopes: Vec<String>,
    pub(crate) read_only: bool,
    pub(crate) destructive: bool,
}

impl Target {
    /// Whether it is a tool, a resource, a prompt or an event.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its name, as clients know it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its own tags, and its module's.
    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// Whether it has this tag.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }

    /// The scopes that it always needs.
    pub fn scopes(&self) -> &[String] {
        &self.scopes
    }

    /// Whether it changes nothing, as no resource, prompt or event does.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// Whether it may overwrite or delete.
    pub fn is_destructive(&self) -> bool {
        self.destructive
    }
}
