//! A server that hosts reach by its URL, as `manifest` and `host-config` describe it.

use crate::{commands::CommandError, config::Reader, transport::TransportOptions};

#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub(super) struct Remote {
    pub url: String,
    /// Whether the URL is https, and not on localhost.
    pub is_public: bool,
    /// Where the static key goes, if the server takes one.
    pub key_header: Option<KeyHeader>,
}

#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub(super) struct KeyHeader {
    pub name: String,
    pub is_bearer: bool,
}

impl KeyHeader {
    pub fn value(&self, key: &str) -> String {
        match self.is_bearer {
            true => format!("Bearer {key}"),
            false => key.to_owned(),
        }
    }
}

impl Remote {
    /// `None` means that the server has no public URL.
    #[cfg(feature = "http")]
    pub fn read(
        options: &TransportOptions,
        mut reader: Reader,
    ) -> Result<Option<Self>, CommandError> {
        use crate::{
            auth::{Credential, PublicEndpoint},
            commands::terminal,
        };

        let endpoint = PublicEndpoint::read(&options.http.auth, &mut reader);
        reader.finish()?;
        let Some(endpoint) = endpoint else {
            return Ok(None);
        };
        if !endpoint.has_path {
            terminal::remark(
                "MCP_PUBLIC_URL has no path. It must be the endpoint's whole URL, which usually ends in /mcp.",
            );
        }
        let key_header = match endpoint.credential {
            Credential::Key(name) if name == http::header::AUTHORIZATION => Some(KeyHeader {
                name: "Authorization".to_owned(),
                is_bearer: true,
            }),
            Credential::Key(name) => Some(KeyHeader {
                name: name.to_string(),
                is_bearer: false,
            }),
            Credential::NoneToConfigure => None,
            Credential::Unknown => {
                terminal::remark(
                    "This sends no key. If the server takes one, run this again with MCP_API_KEY set to any value.",
                );
                None
            }
        };
        Ok(Some(Self {
            url: endpoint.url,
            is_public: endpoint.is_public,
            key_header,
        }))
    }

    #[cfg(not(feature = "http"))]
    pub fn read(_: &TransportOptions, _: Reader) -> Result<Option<Self>, CommandError> {
        Ok(None)
    }
}
