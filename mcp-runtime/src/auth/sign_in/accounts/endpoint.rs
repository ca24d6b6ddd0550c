//! Requests to the token endpoint of an account's provider.

use crate::auth::provider::client::IssuerClient;
use crate::auth::sign_in::identity::{ProviderError, ProviderTokens, TokenEndpoint};
use crate::auth::sign_in::server::SignIn;
use crate::auth::web_url::WebUrl;
use crate::upstream::Account;

pub(super) enum Grant<'a> {
    Code { code: &'a str, verifier: &'a str },
    Refresh(&'a str),
}

/// A failure is logged here.
pub(super) async fn ask(
    sign_in: &SignIn,
    account: &Account,
    grant: Grant<'_>,
) -> Result<ProviderTokens, ProviderError> {
    send(sign_in, account, grant).await.inspect_err(|error| {
        let cause = error.cause();
        let name = &account.name;
        sign_in.log_refusal(&format!("{name} gave no token for an account: {cause}"));
    })
}

async fn send(
    sign_in: &SignIn,
    account: &Account,
    grant: Grant<'_>,
) -> Result<ProviderTokens, ProviderError> {
    let url = WebUrl::parse(&account.token_url);
    let url = url.ok_or_else(|| ProviderError::Failed("its token URL is not valid".to_owned()))?;
    let proof = account.login.proof(&url.text);
    let mut proof = proof.map_err(ProviderError::Failed)?;
    // RFC 8707 names the resource at both endpoints.
    let resources = account.parameter("resource");
    (proof.fields).extend(resources.map(|resource| ("resource", resource.to_owned())));
    let endpoint = TokenEndpoint {
        http: &IssuerClient::private(&url),
        url: url.text,
        proof,
    };
    match grant {
        Grant::Code { code, verifier } => {
            let redirect_uri = sign_in.site.connected_url(account.provider());
            endpoint.redeem(code, verifier, &redirect_uri).await
        }
        Grant::Refresh(token) => endpoint.refresh(token).await,
    }
}
