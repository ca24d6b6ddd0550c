//! The kinds of content that older versions of the protocol lack.

pub(crate) enum NewerBlock<'a> {
    Audio,
    ResourceLink { name: &'a str, uri: &'a str },
}

impl NewerBlock<'_> {
    /// The text to send in the block's place, if the client predates the version that brought it.
    pub fn downgrade(&self, predates: impl Fn(&str) -> bool) -> Option<String> {
        match self {
            Self::Audio if predates("2025-03-26") => Some(
                "Audio was left out, which this client's protocol version cannot carry.".into(),
            ),
            Self::ResourceLink { name, uri } if predates("2025-06-18") => {
                Some(format!("{name}: {uri}"))
            }
            _ => None,
        }
    }
}
