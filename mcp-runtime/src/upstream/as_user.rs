//! The credentials that are a signed-in user's own.

use std::sync::Arc;

use super::{
    OAuthClient, Placement, Upstream, UpstreamError,
    account::Account,
    token_source::TokenSource,
    user_tokens::{self, UserCredential},
};

impl Upstream {
    /// Sends the caller's own token at the provider where they signed in, such as GitHub or Google.
    /// It needs the feature `sign-in`, and a server with `MCP_SIGN_IN`.
    ///
    /// Use it only for that provider's APIs. The operator names their scopes in `MCP_SIGN_IN_SCOPES`.
    ///
    /// ```
    /// use mcp_runtime::upstream::{Upstream, UpstreamError};
    ///
    /// let api = Upstream::new("https://api.github.com")?.signed_in_user()?;
    /// # Ok::<_, UpstreamError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the API is beyond this machine and does not use `https`.
    pub fn signed_in_user(self) -> Result<Self, UpstreamError> {
        self.sending(UserCredential::AtProvider)
    }

    /// Sends the token of the caller's account at a second OAuth provider. It needs the feature
    /// `sign-in`, and a server with `MCP_SIGN_IN`.
    ///
    /// The first call that needs the account asks the user to open the server's connect page, which
    /// calls the provider `name`. The client's [parameters](OAuthClient::parameter), such as `scope`,
    /// go to `authorization_url`. Its redirect URI is `/oauth/connected/` at this server, followed
    /// by the host and path of `authorization_url`.
    ///
    /// ```
    /// use mcp_runtime::Secret;
    /// use mcp_runtime::upstream::{OAuthClient, Upstream, UpstreamError};
    ///
    /// fn calendar(secret: &Secret) -> Result<Upstream, UpstreamError> {
    ///     let url = "https://login.calendar.example/token";
    ///     let client = OAuthClient::new(url, "notes-mcp", "CALENDAR_CLIENT_SECRET", secret)?;
    ///     Upstream::new("https://api.calendar.example/v1")?.connected_account(
    ///         "Calendar",
    ///         "https://login.calendar.example/authorize",
    ///         client.parameter("scope", "events:read offline_access"),
    ///     )
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If the name is empty, if the API or an endpoint is beyond this machine and does not use
    /// `https`, or if a parameter is one that the server sets, such as `redirect_uri`.
    pub fn connected_account(
        self,
        name: &str,
        authorization_url: &str,
        client: OAuthClient,
    ) -> Result<Self, UpstreamError> {
        let what = "the authorization endpoint's URL";
        let example = "https://login.example.com/authorize";
        let authorization = Self::at(authorization_url, what, example)?;
        if authorization.is_in_the_clear() || client.endpoint.is_in_the_clear() {
            return Err(UpstreamError::new(format!(
                "the endpoints of {name} must use https, unless they are on this machine"
            )));
        }
        let account = Account::new(
            name,
            authorization.base_url(),
            client.endpoint.base_url(),
            client.login,
            client.parameters,
        );
        let account = account.map_err(UpstreamError::new)?;
        self.sending(UserCredential::Connected(Arc::new(account)))
    }

    fn sending(self, credential: UserCredential) -> Result<Self, UpstreamError> {
        if self.is_in_the_clear() {
            return Err(UpstreamError::new(
                "an API that gets a user's token must use https, unless it is on this machine"
                    .to_owned(),
            ));
        }
        user_tokens::note_need();
        Ok(self.fetched(Placement::Bearer, TokenSource::User(credential)))
    }
}
