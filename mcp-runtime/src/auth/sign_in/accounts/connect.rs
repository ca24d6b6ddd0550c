//! The connect page, and the browser's way from there to the account's provider and back.

use std::sync::Arc;

use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use serde::{Deserialize, Serialize};

use super::connections::{self, Connection, Connections};
use super::endpoint::{self, Grant};
use super::invitation::Invitation;
use super::user::Visitor;
use crate::auth::sign_in::browser::{self, Cookies};
use crate::auth::sign_in::identity::{Person, ProviderTokens};
use crate::auth::sign_in::login::{self, Purpose};
use crate::auth::sign_in::page::{Fact, Page};
use crate::auth::sign_in::protocol::{OAuthError, Parameters, Response, see_other, with_query};
use crate::auth::sign_in::secret::{self, Digest};
use crate::auth::sign_in::server::SignIn;
use crate::auth::sign_in::site::Route;
use crate::upstream::Account;
use crate::wire::excerpt;

const CONNECT: &str = "connect";
const VISIT: &str = "visit";

/// A visit to the account's provider. It is sealed into a cookie of the browser that has proved
/// whose it is, so no other can finish it.
#[derive(Serialize, Deserialize)]
struct Visit {
    invitation: String,
    state: String,
    verifier: String,
}

/// Whoever has the link sees this page, so it says nothing about the user.
pub(in crate::auth::sign_in) async fn ask(
    sign_in: &SignIn,
    headers: &HeaderMap,
    query: &Parameters,
) -> Response {
    let id = query.required("id").unwrap_or_default();
    step(sign_in, id, async |invitation| {
        let page = |sealed: &str| connect_page(sign_in, &invitation.account, sealed);
        browser::with_form(sign_in, headers, CONNECT, id, page)
    })
    .await
}

pub(in crate::auth::sign_in) async fn decide(
    sign_in: &SignIn,
    headers: &HeaderMap,
    form: &Parameters,
) -> Response {
    let posted = |sealed| browser::posted::<String>(sign_in, headers, CONNECT, sealed);
    let Some(id) = form.required("request").ok().and_then(posted) else {
        return expired_page(sign_in);
    };
    if !matches!(form.required("decision"), Ok(CONNECT)) {
        let page = Page::new(sign_in.site.host(), "Nothing was connected");
        let page = page.text("You can close this page, and go back to your application.");
        return page.respond(StatusCode::OK);
    }
    let purpose = Purpose::Connect(id.clone());
    let start = async |_| login::start(sign_in, headers, &purpose).await;
    step(sign_in, &id, start).await
}

/// The browser is back from the identity provider. Only the invited user's goes on.
pub(in crate::auth::sign_in) async fn identified(
    sign_in: &SignIn,
    id: &str,
    outcome: Result<(Person, ProviderTokens), OAuthError>,
) -> Response {
    step(sign_in, id, async |invitation| {
        let (person, _) = outcome?;
        let visitor = Visitor::new(&person);
        if visitor.user != invitation.user {
            sign_in.log_refusal(&format!(
                "{:?} opened the link that connects the {} account of {:?}",
                visitor.user.id, invitation.account.name, invitation.user.id
            ));
            return Ok(wrong_person_page(sign_in, &visitor, id));
        }
        let visit = Visit {
            invitation: id.to_owned(),
            state: secret::random()?,
            verifier: secret::random()?,
        };
        let mut response = see_other(&authorization_url(sign_in, &invitation.account, &visit));
        let sealed = browser::seal(sign_in, VISIT, &visit)?;
        Cookies::of_kind(sign_in, VISIT).set(&mut response, &visit.state, &sealed);
        visitor.remember(sign_in, &mut response)?;
        Ok(response)
    })
    .await
}

/// The browser is back from the account's provider.
pub(in crate::auth::sign_in) async fn finish(
    sign_in: &Arc<SignIn>,
    request: &Parts,
    query: &Parameters,
) -> Response {
    let state = query.required("state").unwrap_or_default();
    let cookies = Cookies::of_kind(sign_in, VISIT);
    let sent = cookies.sent(&request.headers).into_iter();
    let mut visits = sent.filter_map(|(_, sealed)| browser::open::<Visit>(sign_in, VISIT, sealed));
    let Some(visit) = visits.find(|visit| visit.state == state) else {
        return expired_page(sign_in);
    };
    let provider = sign_in.site.provider_at(request.uri.path());
    let connect = async |invitation| connect(sign_in, invitation, &visit, provider, query).await;
    let mut response = step(sign_in, &visit.invitation, connect).await;
    cookies.remove(&mut response, state);
    response
}

/// `provider` is the one whose redirect URI the browser came to.
async fn connect(
    sign_in: &Arc<SignIn>,
    Invitation { user, account, .. }: Invitation,
    visit: &Visit,
    provider: Option<&str>,
    query: &Parameters,
) -> Result<Response, OAuthError> {
    let name = &account.name;
    // One provider could otherwise get another's code, by sending the browser on (RFC 9700, 4.4).
    if provider != Some(account.provider()) {
        let why = format!("The answer did not come from {name}.");
        return Err(OAuthError::invalid_request(why));
    }
    let failed = || {
        OAuthError::unavailable(format!(
            "{name} did not give the server access. The server's log has the cause."
        ))
    };
    match query.optional("error")? {
        None => {}
        Some("access_denied") => {
            let why = format!("The request was cancelled or refused at {name}.");
            return Err(OAuthError::access_denied(why));
        }
        Some(code) => {
            let description = query.optional("error_description")?.unwrap_or_default();
            let said = format!("{code}: {description}");
            let said = excerpt(&said);
            sign_in.log_refusal(&format!("{name} sent a browser back with {said:?}"));
            return Err(failed());
        }
    }
    let grant = Grant::Code {
        code: query.required("code")?,
        verifier: &visit.verifier,
    };
    let tokens = endpoint::ask(sign_in, &account, grant).await;
    let connection = Connection::new(&account, tokens.map_err(|_| failed())?);
    let add = async |sign_in: Arc<SignIn>, mut connections: Connections| {
        connections.put(connection);
        connections.save(&sign_in).await
    };
    connections::locked(sign_in, &user, add).await??;
    Invitation::withdraw(sign_in, &visit.invitation).await?;
    tracing::info!(caller = user.id, account = name, "An account was connected");
    let title = format!("Your {name} account is connected");
    Ok(Page::new(sign_in.site.host(), &title)
        .text("You can close this page, and go back to your application. If it has stopped waiting, ask it to try again.")
        .link(&sign_in.site.url(Route::Accounts), "Manage connected accounts")
        .respond(StatusCode::OK))
}

/// Takes one step with a link that still works. An error becomes a page that leads back to the link.
async fn step<F: Future<Output = Result<Response, OAuthError>>>(
    sign_in: &SignIn,
    id: &str,
    take: impl FnOnce(Invitation) -> F,
) -> Response {
    let outcome = match Invitation::find(sign_in, id).await {
        Ok(Some(invitation)) => take(invitation).await,
        Ok(None) => return expired_page(sign_in),
        Err(unavailable) => Err(unavailable.into()),
    };
    outcome.unwrap_or_else(|error| {
        Page::new(sign_in.site.host(), "Your account was not connected")
            .text(&error.description)
            .link(&sign_in.site.connect_url(id), "Try again")
            .respond(error.status())
    })
}

fn authorization_url(sign_in: &SignIn, account: &Account, visit: &Visit) -> String {
    let redirect_uri = sign_in.site.connected_url(account.provider());
    let challenge = Digest::of(&visit.verifier).0;
    let mut parameters = vec![
        ("response_type", "code"),
        ("client_id", account.login.id.as_str()),
        ("redirect_uri", &redirect_uri),
        ("state", &visit.state),
        ("code_challenge", &challenge),
        ("code_challenge_method", "S256"),
    ];
    let own = account.parameters.iter();
    parameters.extend(own.map(|(name, value)| (name.as_str(), value.as_str())));
    with_query(&account.authorization_url, &parameters)
}

fn connect_page(sign_in: &SignIn, account: &Account, sealed: &str) -> Response {
    let name = &account.name;
    let scopes = account.parameter("scope").flat_map(str::split_whitespace);
    let scopes: Vec<_> = scopes.map(str::to_owned).collect();
    let facts = [
        Fact {
            label: "Account at",
            value: name,
            items: &[],
            note: &account.host,
        },
        Fact {
            label: "Permissions",
            value: if scopes.is_empty() {
                "Its usual ones"
            } else {
                ""
            },
            items: &scopes,
            note: "You can disconnect the account at any time.",
        },
    ];
    let provider = &sign_in.provider.name;
    let buttons = [("cancel", "Cancel"), (CONNECT, "Connect")];
    Page::new(sign_in.site.host(), &format!("Connect your {name} account?"))
        .text("This server's tools will be able to use it for you, from any application that you have allowed here.")
        .facts(&facts)
        .form(&sign_in.site.url(Route::Connect), sealed, &buttons)
        .small_text(&format!("Next, you will confirm who you are with {provider}, and then go on to {name}."))
        .respond(StatusCode::OK)
}

fn wrong_person_page(sign_in: &SignIn, visitor: &Visitor, id: &str) -> Response {
    let provider = &sign_in.provider.name;
    let label = &visitor.label;
    Page::new(sign_in.site.host(), "This link is for someone else")
        .text(&format!("You signed in with {provider} as {label}, and the link was made for another person. Nothing was connected."))
        .warning("If someone sent you this link, close the page. They may be trying to get at your account.")
        .link(&sign_in.site.connect_url(id), "Try again with another account")
        .respond(StatusCode::FORBIDDEN)
}

fn expired_page(sign_in: &SignIn) -> Response {
    Page::new(sign_in.site.host(), "This link has expired")
        .text("It has been used, was left for too long, or was begun in another browser.")
        .text("Ask your application to try again. If the account is not connected yet, it will give you a new link.")
        .link(&sign_in.site.url(Route::Accounts), "Manage connected accounts")
        .respond(StatusCode::BAD_REQUEST)
}
