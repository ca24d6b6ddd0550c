//! All that the server knows about tenants: one rule, and one way to get a caller's token.

use mcp_runtime::{
    hooks::{Access, Denied},
    prelude::*,
    serde_json::json,
    upstream::{Upstream, UpstreamError},
};

use crate::Settings;

pub async fn own_account_only(access: Access) -> Result<(), Denied> {
    let tenant = access
        .caller()
        .and_then(|it| it.tenant())
        .ok_or_else(Denied::hidden)?;
    match access.argument::<Option<String>>("account")? {
        Some(account) if account != tenant => {
            Err(Denied::because(format!("Your account is {tenant}.")))
        }
        _ => Ok(()),
    }
}

/// The token comes from who the caller is, and not from their own token. So a task can go on at
/// another replica, which never saw that token.
pub fn api_for_each_caller(settings: &Settings) -> Result<Upstream, UpstreamError> {
    let api = || Upstream::new(&settings.billing_url);
    let tokens = api()?.bearer("BILLING_SECRET", &settings.billing_secret);
    Ok(api()?.bearer_from(move |call: CallContext| {
        let tokens = tokens.clone();
        async move {
            let caller = call.caller().ok_or("Sign in first.")?;
            let user = json!({"tenant": caller.tenant(), "user": caller.id()});
            let reply = tokens.post("/tokens").json(&user).send(&call).await?;
            Ok(Secret::new(reply.text()))
        }
    }))
}
