//! The identity provider that `MCP_SIGN_IN` names: sends a browser there, and learns who came back.

mod github;
mod oidc;
mod person;
mod provider;
mod tokens;

pub(super) use person::{Needs, Person};
pub(super) use provider::{IdentityProvider, Login};
pub(super) use tokens::{ProviderError, ProviderTokens, TokenEndpoint};
