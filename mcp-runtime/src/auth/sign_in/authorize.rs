//! The authorization endpoint: the consent page, the person's decision, and the code.

use axum::http::{HeaderMap, StatusCode};

use super::client::{Client, Source};
use super::identity::{Person, ProviderTokens};
use super::login::{self, Purpose};
use super::page::{Fact, Page};
use super::protocol::{OAuthError, Parameters, Response, see_other};
use super::redirect::{self, Destination};
use super::request::{AuthorizationRequest, ReturnPath};
use super::server::SignIn;
use super::site::Route;
use super::{browser, grants};

const CONSENT: &str = "consent";
const ALLOW: &str = "allow";

/// Every request gets the page. The provider sees only one client, which is this server, so its own
/// consent says nothing about who is asking now.
pub(super) async fn ask(sign_in: &SignIn, headers: &HeaderMap, query: &Parameters) -> Response {
    let (client, back) = match find_client(sign_in, query).await {
        Ok(found) => found,
        Err(error) => return error_page(sign_in, &error, None),
    };
    let page = AuthorizationRequest::check(sign_in, query, back.clone()).and_then(|request| {
        let page = |sealed: &str| consent_page(sign_in, &client, &request, sealed);
        browser::with_form(sign_in, headers, CONSENT, &request, page)
    });
    page.unwrap_or_else(|error| error_page(sign_in, &error, Some(&back)))
}

pub(super) async fn decide(sign_in: &SignIn, headers: &HeaderMap, form: &Parameters) -> Response {
    let posted =
        |sealed| browser::posted::<AuthorizationRequest>(sign_in, headers, CONSENT, sealed);
    let Some(request) = form.required("request").ok().and_then(posted) else {
        return expired_page(sign_in);
    };
    let back = request.back.clone();
    if !matches!(form.required("decision"), Ok(ALLOW)) {
        let declined =
            OAuthError::access_denied("You cancelled, so the application has no access.");
        return error_page(sign_in, &declined, Some(&back));
    }
    let started = login::start(sign_in, headers, &Purpose::Authorize(request)).await;
    started.unwrap_or_else(|error| error_page(sign_in, &error, Some(&back)))
}

/// The browser is back from the provider.
pub(super) async fn finish(
    sign_in: &SignIn,
    request: AuthorizationRequest,
    outcome: Result<(Person, ProviderTokens), OAuthError>,
) -> Response {
    let code = async {
        let (person, tokens) = outcome?;
        grants::create(sign_in, &request, person, tokens).await
    };
    match code.await {
        Ok(code) => see_other(&request.back.with_code(sign_in, &code)),
        Err(error) => error_page(sign_in, &error, Some(&request.back)),
    }
}

async fn find_client(
    sign_in: &SignIn,
    query: &Parameters,
) -> Result<(Client, ReturnPath), OAuthError> {
    let client = sign_in.clients.find(query.required("client_id")?).await?;
    let redirect_uri = client.redirect_uri(query.optional("redirect_uri")?);
    let why = "The application asked to send you to an address that it has not registered.";
    let back = ReturnPath {
        client_name: client.name.clone(),
        redirect_uri: redirect_uri.ok_or_else(|| OAuthError::invalid_request(why))?,
        state: query.all("state").next().map(str::to_owned),
    };
    Ok((client, back))
}

fn consent_page(
    sign_in: &SignIn,
    client: &Client,
    request: &AuthorizationRequest,
    sealed: &str,
) -> Response {
    let name = &client.name;
    let uri = &request.back.redirect_uri;
    let source = match &client.source {
        Source::Itself => "Nobody has verified this name.".to_owned(),
        Source::Website(host) => format!("Published by {host}"),
        Source::Operator => "Listed by this server's administrator".to_owned(),
    };
    let (place, caution) = match redirect::destination(uri) {
        Some(Destination::Website(host)) => (host.clone(), format!(", and you trust {host}.")),
        Some(Destination::Application(scheme)) => (
            format!("The program that opens {scheme}: links"),
            ", and you know that program.".to_owned(),
        ),
        Some(Destination::Loopback) | None => (
            "A program on this device".to_owned(),
            ". Any program on this device can use that name.".to_owned(),
        ),
    };
    let (access, limit) = match request.scopes.as_slice() {
        [] => ("Basic access", "The tools that need no further permission"),
        _ => ("", "It gets only those that your account has."),
    };
    let provider = &sign_in.provider.name;
    let mut facts = vec![
        fact("Application", name, &[], &source),
        fact("Access goes to", &place, &[], uri),
        fact("Permissions", access, &request.scopes, limit),
    ];
    // The provider may not ask again, once the person has agreed for another client.
    let more_scopes = &sign_in.provider.more_scopes;
    let at_provider = format!("At {provider}");
    if !more_scopes.is_empty() {
        let note = "It can use these through this server's tools.";
        facts.push(fact(&at_provider, "", more_scopes, note));
    }
    let buttons = [("deny", "Cancel"), (ALLOW, "Allow")];
    Page::new(
        sign_in.site.host(),
        &format!("Allow {name} to use this server?"),
    )
    .text(&format!(
        "It will be able to act as you at {}, with any account that you connect there.",
        sign_in.site.resource.text
    ))
    .facts(&facts)
    .warning(&format!(
        "Allow this only if you started it yourself just now{caution}"
    ))
    .form(&sign_in.site.url(Route::Authorize), sealed, &buttons)
    .small_text(&format!("Next, you will sign in with {provider}."))
    .respond(StatusCode::OK)
}

fn fact<'a>(label: &'a str, value: &'a str, items: &'a [String], note: &'a str) -> Fact<'a> {
    Fact {
        label,
        value,
        items,
        note,
    }
}

/// Anyone can register any site, so an error never sends the browser on by itself (RFC 9700,
/// 4.11.2). The person gets a link that says where it leads.
fn error_page(sign_in: &SignIn, error: &OAuthError, back: Option<&ReturnPath>) -> Response {
    let title = match error.status() {
        StatusCode::FORBIDDEN => "You were not signed in",
        StatusCode::SERVICE_UNAVAILABLE => "Sign-in is not available right now",
        _ => "This sign-in cannot go on",
    };
    let mut page = Page::new(sign_in.site.host(), title).text(&error.description);
    if let Some(back) = back {
        let place = match redirect::destination(&back.redirect_uri) {
            Some(Destination::Website(host)) => host,
            _ => back.client_name.clone(),
        };
        page = page.link(
            &back.with_error(sign_in, error),
            &format!("Return to {place}"),
        );
    }
    let page = page.small_text(&format!("Error code: {}", error.code));
    page.respond(error.status())
}

pub(super) fn expired_page(sign_in: &SignIn) -> Response {
    Page::new(sign_in.site.host(), "This sign-in has expired")
        .text("It is already finished, was left for too long, or was begun in another browser.")
        .text("Go back to your application and connect again. This site needs cookies to sign you in.")
        .respond(StatusCode::BAD_REQUEST)
}
