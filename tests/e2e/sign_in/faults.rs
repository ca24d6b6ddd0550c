//! Faults that have been published of other authorization servers.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::flow::*;
use crate::transport::process::Fixture;

#[tokio::test]
async fn every_request_of_every_client_gets_the_consent_page_first() {
    let (provider, site) = deploy(|fixture| fixture.env("MCP_SIGN_IN_SCOPES", "calendar")).await;
    let mut browser = site.browser();
    let location = browser.consent(&site.authorization(json!({}))).await;
    let answer = browser.come_back(&provider.approve(&location), 303).await;
    let back = returned(answer.header("location"));
    assert_eq!((&*back["state"], &*back["iss"]), (CLIENT_STATE, ORIGIN));

    let uri = "https://elsewhere.test/back";
    let second = site.register(json!({"client_name": "Second", "redirect_uris": [uri]}));
    let second = json!({"client_id": second.await, "redirect_uri": uri, "prompt": "none"});
    let page = browser.open(&site.authorization(second), 200).await;
    let page = page.saying("Second").saying("<bdi>elsewhere.test</bdi>");
    let page = page
        .saying("<code>notes:read</code>")
        .saying("<code>calendar</code>");
    assert!(provider.state().visits[0]["scope"].ends_with(" calendar"));
    let declined = browser.cancel(&page).await;
    assert!(
        declined.starts_with(&format!("{uri}?error=access_denied&")),
        "{declined}"
    );

    let again = browser.open(&site.authorization(json!({})), 200).await;
    again.saying("Notes app");
}

#[tokio::test]
async fn a_callback_is_finished_only_by_its_own_browser_and_two_tabs_work() {
    let (provider, site) = deploy(|fixture| fixture).await;
    // Both tabs load before either has a cookie.
    let (mut browser, mut tab) = (site.browser(), site.browser());
    let first = browser
        .open(&site.authorization(json!({"state": "1"})), 200)
        .await;
    let second = tab
        .open(&site.authorization(json!({"state": "2"})), 200)
        .await;
    browser.cookies.extend(tab.cookies);
    let first = provider.approve(&browser.press(&first, "allow").await);
    let second = provider.approve(&browser.press(&second, "allow").await);

    let mut other = site.browser();
    other.come_back(&first, 400).await.saying("another browser");
    other.consent(&site.authorization(json!({}))).await;
    other.come_back(&first, 400).await;
    // Nor does it help to give its own cookie the name of this sign-in.
    let (_, sealed) = other.cookies[1].split_once('=').unwrap();
    let (_, state) = first.split_once("state=").unwrap();
    other.cookies = vec![format!("__Host-mcp-login-{state}={sealed}")];
    other.come_back(&first, 400).await;

    for (callback, state) in [(&second, "2"), (&first, "1")] {
        let answer = browser.come_back(callback, 303).await;
        assert_eq!(returned(answer.header("location"))["state"], state);
        browser.come_back(callback, 400).await;
    }
}

#[tokio::test]
async fn a_redirect_uri_matches_exactly_but_for_a_loopback_port() {
    let (_provider, site) = deploy(|fixture| fixture).await;
    let uris = [
        REDIRECT_URI,
        "http://127.0.0.1/back",
        "http://localhost:1/back",
        "cursor://a/back",
    ];
    let client_id = site.register(json!({"redirect_uris": uris})).await;
    let request =
        |uri: Value| site.authorization(json!({"client_id": client_id, "redirect_uri": uri}));
    for uri in [
        "http://127.0.0.1:4711/back",
        "http://localhost/back",
        "cursor://a/back",
    ] {
        let location = async {
            let mut browser = site.browser();
            let page = browser.open(&request(json!(uri)), 200).await;
            browser.cancel(&page).await
        };
        assert!(location.await.starts_with(&format!("{uri}?")));
    }
    for uri in [
        json!("https://app.test/back/"),
        json!("https://app.test/back?next=a"),
        json!("https://app.test/back/../other"),
        json!("https://APP.test/back"),
        json!("https://app.test:8443/back"),
        json!("https://app.test.other.test/back"),
        json!("http://127.0.0.1:4711/other"),
        json!("http://127.0.0.1:1@other.test/back"),
        json!("http://localhost.other.test:1/back"),
        json!("http://[::1]:4711/back"),
        Value::Null,
    ] {
        let page = site.browser().open(&request(uri), 400).await;
        assert!(!page.body.contains("href") && page.header("location").is_empty());
    }
    for uri in [
        "javascript://a/%0aalert(1)",
        "http://app.test/back",
        "https://app.test/#a",
    ] {
        let registration = site.registration(json!({"redirect_uris": [REDIRECT_URI, uri]}));
        registration
            .expect(400)
            .await
            .saying("invalid_redirect_uri");
    }
}

#[tokio::test]
async fn a_bad_request_gets_a_page_with_a_link_and_never_a_redirect() {
    let (_provider, site) = deploy(|fixture| fixture).await;
    let twice = format!(
        "{}&code_challenge_method=plain",
        site.authorization(json!({}))
    );
    let requests = [
        (json!({"code_challenge": null}), "invalid_request"),
        (json!({"code_challenge": "short"}), "invalid_request"),
        (json!({"code_challenge_method": null}), "invalid_request"),
        (json!({"code_challenge_method": "plain"}), "invalid_request"),
        (
            json!({"response_type": "token"}),
            "unsupported_response_type",
        ),
        (
            json!({"resource": "https://other.test/mcp"}),
            "invalid_target",
        ),
    ];
    let requests = requests.map(|(changes, error)| (site.authorization(changes), error));
    for (request, error) in requests.into_iter().chain([(twice, "invalid_request")]) {
        let page = site.browser().open(&request, 400).await;
        let back = returned(&attribute(&page, "href=\""));
        assert_eq!(
            [&back["error"], &back["state"], &back["iss"]],
            [error, CLIENT_STATE, ORIGIN]
        );
        page.saying("Return to app.test");
    }
}

#[tokio::test]
async fn a_code_needs_its_verifier_and_a_second_use_ends_its_grant() {
    let (provider, site) = deploy(|fixture| fixture).await;
    let code = site.code(&provider, json!({})).await;
    let wrong_requests = [
        (json!({"code_verifier": null}), "invalid_request"),
        (
            json!({"code_verifier": super::provider::s256(VERIFIER)}),
            "invalid_grant",
        ),
        (
            json!({"client_id": site.register(json!({})).await}),
            "invalid_grant",
        ),
        (
            json!({"redirect_uri": "https://app.test/other"}),
            "invalid_grant",
        ),
        (
            json!({"resource": "https://other.test/mcp"}),
            "invalid_target",
        ),
        (
            json!({"grant_type": "client_credentials"}),
            "unsupported_grant_type",
        ),
    ];
    let refuse_all = async || {
        for (changes, error) in &wrong_requests {
            let refusal = site.redeem(&code, changes.clone()).expect(400).await;
            assert_eq!(refusal.json()["error"], *error, "{changes}");
        }
    };
    refuse_all().await;
    let answer = site.redeem(&code, json!({})).expect(200).await;
    assert_eq!(answer.header("cache-control"), "no-store");
    // Someone who only finds the code cannot sign its owner out.
    refuse_all().await;
    let tokens = site.refreshed(&answer.json()).await;

    site.redeem(&code, json!({}))
        .expect(400)
        .await
        .saying("invalid_grant");
    site.assert_ended(&tokens).await;

    let code = site.code(&provider, json!({})).await;
    let request = site.redeem(&code, json!({}));
    let answers = join_all((0..6).map(async |_| request.open().await.response().await)).await;
    let granted: Vec<_> = answers
        .iter()
        .filter(|answer| answer.status == 200)
        .collect();
    assert_eq!(granted.len(), 1);
    site.assert_ended(&granted[0].json()).await;
}

#[tokio::test]
async fn a_token_passes_only_as_what_it_is_and_only_at_its_own_server() {
    let folder = tempfile::TempDir::new().unwrap();
    let store = format!("file:{}", folder.path().join("store").display());
    let (provider, site) = deploy(|fixture| fixture.env("MCP_STORE_URL", &store)).await;
    let code = site.code(&provider, json!({})).await;
    let tokens = site.redeem(&code, json!({})).expect(200).await.json();
    let [access, refresh] =
        ["access_token", "refresh_token"].map(|name| tokens[name].as_str().unwrap());
    let parts: Vec<_> = refresh.split('.').collect();
    for token in [
        refresh,
        &code,
        &code.replace("mcp_ac1", "mcp_at1"),
        &format!("mcp_at1.{}.{}", parts[1], parts[2]),
        &format!("mcp_at1.{}.{}", parts[1], parts[3]),
        "providers-access-token-1",
    ] {
        site.http.bearer(token).expect(401).await;
    }
    let dressed_up = format!("{}.{}", access.replace("mcp_at1", "mcp_rt1"), parts[3]);
    for token in [access, &code, &dressed_up] {
        site.refresh(&json!({"refresh_token": token}), json!({}))
            .expect(400)
            .await;
    }
    let other_client = json!({"client_id": site.register(json!({})).await});
    site.refresh(&tokens, other_client).expect(400).await;
    site.with(&tokens).expect(200).await;

    // The other server has the same name, store and key.
    let client_id = site.client_id.clone();
    drop(site);
    for (url, status) in [("https://other.test/mcp", 401), (RESOURCE, 200)] {
        let fixture = signing_in(Fixture::stdio(), &provider.url).env("MCP_STORE_URL", &store);
        let mut site = Site::start(fixture.env("MCP_PUBLIC_URL", url)).await;
        site.client_id.clone_from(&client_id);
        site.with(&tokens).expect(status).await;
        site.refresh(&tokens, json!({}))
            .expect(status.min(400))
            .await;
    }
}

#[tokio::test]
async fn a_name_stays_text_and_the_page_can_be_neither_framed_nor_forged() {
    let (_provider, site) = deploy(|fixture| fixture).await;
    let uri = "https://app.test/\"><script>";
    let name = "</title><script>alert(1)</script>\u{202e}\n\"";
    let client_id = site
        .register(json!({"client_name": name, "redirect_uris": [uri]}))
        .await;
    let request = site.authorization(json!({"client_id": client_id, "redirect_uri": uri}));
    let mut browser = site.browser();
    let page = browser
        .open(&request, 200)
        .await
        .saying("&lt;script&gt;alert(1)");
    let error = browser.open(&request.replace("S256", "plain"), 400).await;
    for page in [&page, &error] {
        assert!(!page.body.contains("<script") && !page.body.contains('\u{202e}'));
        let policy = page.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'; style-src 'sha256-"));
        assert!(policy.ends_with("frame-ancestors 'none'"));
        assert_eq!(page.header("x-frame-options"), "DENY");
    }
    let cookie = page.header("set-cookie");
    assert!(cookie.starts_with("__Host-") && cookie.ends_with("HttpOnly; SameSite=Lax; Secure"));

    let form = browser.form_of(&page, "allow");
    let mut other = site.browser();
    other.send(form.clone(), 400).await;
    other.open(&request, 200).await;
    other.send(form.clone(), 400).await;
    for origin in ["https://app.test", "https://sub.notes.test", "null"] {
        browser.send(form.with("origin", origin), 400).await;
    }
    browser
        .send(form.body("request=made-up&decision=allow"), 400)
        .await;
    browser.send(form, 303).await;
    assert!(!site.process.stderr().contains("do not open"));
}

#[tokio::test]
async fn a_document_is_never_fetched_from_a_private_address_and_can_be_pinned() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let pinned = format!("https://localhost:{port}/pinned.json");
    let (provider, mut site) = deploy(|fixture| {
        let documents = json!([{"client_id": pinned, "redirect_uris": [REDIRECT_URI]}]);
        let text = format!("\u{feff}{documents:#}").replace('\n', "\r\n");
        std::fs::write(fixture.folder.path().join("clients.json"), text).unwrap();
        // A proxy would resolve the name itself, past the check.
        let fixture = fixture.env("HTTPS_PROXY", &format!("http://127.0.0.1:{port}"));
        fixture.env("MCP_SIGN_IN_PINNED_CLIENTS", "clients.json")
    })
    .await;
    for host in ["localhost", "127.0.0.1"] {
        let client_id = format!("https://{host}:{port}/client.json");
        let request = site.authorization(json!({"client_id": client_id}));
        let page = site.browser().open(&request, 400).await;
        assert!(!page.saying("could not fetch").body.contains("public"));
        let logged = site.process.says(&client_id).await;
        assert!(logged.contains("is not a public address"), "{logged}");
    }
    site.client_id = pinned;
    let tokens = site.sign_in(&provider, json!({})).await;
    site.with(&tokens).expect(200).await;
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn refreshes_that_race_all_succeed_and_an_old_token_ends_the_grant() {
    let (provider, site) = deploy(|fixture| fixture).await;
    let first = site.sign_in(&provider, json!({})).await;
    let racing = join_all((0..20).map(|_| site.refreshed(&first))).await;
    assert_eq!(provider.state().refreshes, 1);
    for tokens in &racing {
        site.with(tokens).expect(200).await;
        assert_ne!(tokens["refresh_token"], first["refresh_token"]);
    }
    // Whichever answer the client kept will do, and calls under way keep their token.
    site.refreshed(&racing[0]).await;
    let last = site.refreshed(&racing[19]).await;
    site.with(&first).expect(200).await;

    site.refresh(&first, json!({}))
        .expect(400)
        .await
        .saying("invalid_grant");
    site.assert_ended(&last).await;
    site.process.says("may have been stolen").await;
}

#[tokio::test]
async fn a_refresh_needs_no_client_id_and_a_replay_without_one_is_still_noticed() {
    let (provider, site) = deploy(|fixture| fixture).await;
    let refresh = |tokens: &Value| site.refresh(tokens, json!({"client_id": null}));
    let first = site.sign_in(&provider, json!({})).await;
    let second = refresh(&first).expect(200).await.json();
    let third = refresh(&second).expect(200).await.json();
    site.with(&third).expect(200).await;
    refresh(&first).expect(400).await.saying("invalid_grant");
    site.assert_ended(&third).await;
}

#[tokio::test]
async fn a_revocation_ends_only_the_grant_whose_token_it_has() {
    let (provider, site) = deploy(|fixture| fixture).await;
    let revoke = |token: &Value, changes| site.form("revoke", json!({"token": token}), changes);
    let kept = site.sign_in(&provider, json!({})).await;
    for name in ["access_token", "refresh_token"] {
        let tokens = site.sign_in(&provider, json!({})).await;
        revoke(&tokens[name], json!({"client_id": "another"}))
            .expect(400)
            .await;
        site.with(&tokens).expect(200).await;

        let parts = |tokens: &Value| -> Vec<String> {
            tokens[name]
                .as_str()
                .unwrap()
                .split('.')
                .map(str::to_owned)
                .collect()
        };
        let mut forged = parts(&tokens);
        forged[1] = parts(&kept).remove(1);
        revoke(&json!(forged.join(".")), json!({}))
            .expect(200)
            .await;

        revoke(&tokens[name], json!({})).expect(200).await;
        site.assert_ended(&tokens).await;
    }
    site.with(&kept).expect(200).await;
    site.refreshed(&kept).await;
}

#[tokio::test]
async fn strangers_store_nothing_and_a_person_only_so_much() {
    let (provider, site) = deploy(|fixture| fixture.env("MCP_MAX_STORE_BYTES", "20000")).await;
    let mut browser = site.browser();
    for _ in 0..100 {
        let client_id = site.register(json!({})).await;
        browser
            .consent(&site.authorization(json!({"client_id": client_id})))
            .await;
    }
    assert!(browser.cookies.concat().len() < 7000);
    site.sign_in(&provider, json!({})).await;
    let long_uri = format!("{REDIRECT_URI}/{}", "a".repeat(2000));
    site.registration(json!({"redirect_uris": [long_uri]}))
        .expect(400)
        .await;
    site.registration(json!({"logo_uri": "a".repeat(17_000)}))
        .expect(413)
        .await;

    let (provider, site) = deploy(|fixture| fixture).await;
    let oldest = site.sign_in(&provider, json!({})).await;
    let next = site.sign_in(&provider, json!({})).await;
    join_all((0..7).map(async |_| {
        for _ in 0..14 {
            site.code(&provider, json!({})).await;
        }
    }))
    .await;
    site.with(&oldest).expect(200).await;
    // One that has ended leaves its place free.
    let revocation = site.form("revoke", json!({"token": next["access_token"]}), json!({}));
    revocation.expect(200).await;
    let next = site.sign_in(&provider, json!({})).await;
    site.with(&oldest).expect(200).await;
    site.code(&provider, json!({})).await;
    site.assert_ended(&oldest).await;
    site.with(&next).expect(200).await;
}
