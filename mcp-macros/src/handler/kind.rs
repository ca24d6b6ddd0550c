//! The kinds of handler.

use syn::Attribute;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HandlerKind {
    Tool,
    Resource,
    Prompt,
    Event,
}

impl HandlerKind {
    pub(crate) const ALL: [Self; 4] = [Self::Tool, Self::Resource, Self::Prompt, Self::Event];

    /// The kind that `attr` declares, by any path.
    pub(crate) fn of(attr: &Attribute) -> Option<Self> {
        let name = attr.path().segments.last()?.ident.to_string();
        let noun = name.strip_prefix("mcp_")?;
        Self::ALL.into_iter().find(|kind| kind.noun() == noun)
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Resource => "resource",
            Self::Prompt => "prompt",
            Self::Event => "event",
        }
    }

    /// Its noun, after "a" or "an".
    pub(crate) fn with_article(self) -> String {
        let article = if self == Self::Event { "an" } else { "a" };
        format!("{article} {}", self.noun())
    }

    /// The name of its attribute.
    pub(crate) fn attribute(self) -> String {
        format!("mcp_{}", self.noun())
    }
}
