//! The page where a person sees their connected accounts, and disconnects them.

use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};

use super::connections::{self, Connection, Connections};
use super::user::{User, Visitor};
use crate::auth::sign_in::browser;
use crate::auth::sign_in::identity::{Person, ProviderTokens};
use crate::auth::sign_in::login::{self, Purpose};
use crate::auth::sign_in::page::{Page, Row};
use crate::auth::sign_in::protocol::{OAuthError, Parameters, Response, see_other};
use crate::auth::sign_in::server::SignIn;
use crate::auth::sign_in::site::Route;

const DISCONNECT: &str = "disconnect";

pub(in crate::auth::sign_in) async fn show(sign_in: &SignIn, headers: &HeaderMap) -> Response {
    let response = async {
        let Some(visitor) = Visitor::remembered(sign_in, headers) else {
            return login::start(sign_in, headers, &Purpose::Accounts).await;
        };
        let connections = Connections::read(sign_in, &visitor.user).await?;
        let page = |sealed: &str| accounts_page(sign_in, &visitor, connections.list, sealed);
        let user = &visitor.user;
        browser::with_form(sign_in, headers, DISCONNECT, user, page)
    };
    or_error_page(sign_in, response.await)
}

/// The browser is back from the identity provider.
pub(in crate::auth::sign_in) fn identified(
    sign_in: &SignIn,
    outcome: Result<(Person, ProviderTokens), OAuthError>,
) -> Response {
    let response = outcome.and_then(|(person, _)| {
        let mut response = see_other(&sign_in.site.url(Route::Accounts));
        Visitor::new(&person).remember(sign_in, &mut response)?;
        Ok(response)
    });
    or_error_page(sign_in, response)
}

pub(in crate::auth::sign_in) async fn disconnect(
    sign_in: &Arc<SignIn>,
    headers: &HeaderMap,
    form: &Parameters,
) -> Response {
    let response = async {
        let user = browser::posted::<User>(sign_in, headers, DISCONNECT, form.required("request")?);
        let expired = "The page was left for too long, so nothing was disconnected.";
        let user = user.ok_or_else(|| OAuthError::invalid_request(expired))?;
        let account = form.required("decision")?.to_owned();
        let remove = async move |sign_in: Arc<SignIn>, mut connections: Connections| {
            let removed = connections.take(&account);
            connections.save(&sign_in).await.map(|()| removed)
        };
        if let Some(removed) = connections::locked(sign_in, &user, remove).await?? {
            let account = removed.name;
            tracing::info!(caller = user.id, account, "An account was disconnected");
        }
        Ok(see_other(&sign_in.site.url(Route::Accounts)))
    };
    or_error_page(sign_in, response.await)
}

fn accounts_page(
    sign_in: &SignIn,
    visitor: &Visitor,
    mut connections: Vec<Connection>,
    sealed: &str,
) -> Response {
    let page = Page::new(sign_in.site.host(), "Connected accounts");
    let label = &visitor.label;
    if connections.is_empty() {
        return page
            .text(&format!("No account is connected for {label}."))
            .small_text("When a tool needs one, your application will ask you to connect it.")
            .respond(StatusCode::OK);
    }
    connections.sort_by_key(|connection| connection.connected_at);
    let rows: Vec<_> = connections.into_iter().map(row).collect();
    page.text(&format!("This server's tools can use these for {label}."))
        .rows(&sign_in.site.url(Route::Accounts), sealed, &rows, "Disconnect")
        .small_text("Disconnecting deletes the server's tokens. The other service may go on listing this server until you remove it there too.")
        .respond(StatusCode::OK)
}

fn row(connection: Connection) -> Row {
    let seconds = connection.connected_at.try_into().unwrap_or_default();
    let time = jiff::Timestamp::from_second(seconds).unwrap_or_default();
    let day = time.strftime("%-d %B %Y");
    Row {
        note: format!("{}, since {day}", connection.host),
        title: connection.name,
        value: connection.account,
    }
}

fn or_error_page(sign_in: &SignIn, response: Result<Response, OAuthError>) -> Response {
    response.unwrap_or_else(|error| {
        Page::new(sign_in.site.host(), "That did not work")
            .text(&error.description)
            .link(&sign_in.site.url(Route::Accounts), "Try again")
            .respond(error.status())
    })
}
