//! Who gets in, with what, and for how long.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::flow::*;
use super::provider::Provider;
use crate::transport::process::Fixture;

const LIST: &str = "@example.com=notes:read, group:Editors = notes:write, id:guest-1";

async fn deploy_list() -> (Provider, Site) {
    deploy(|fixture| fixture.env("MCP_SIGN_IN_ALLOW", LIST)).await
}

#[tokio::test]
async fn only_listed_people_get_in() {
    let (provider, site) = deploy_list().await;
    for (claims, status) in [
        (
            json!({"email": "ada@example.com", "email_verified": false}),
            403,
        ),
        (json!({"email": "ada@example.com"}), 403),
        (
            json!({"email": "ada@notexample.com", "email_verified": true}),
            403,
        ),
        (
            json!({"email": "ada@sub.example.com", "email_verified": true}),
            403,
        ),
        (
            json!({"email": "ada@example.com.other.test", "email_verified": true}),
            403,
        ),
        (
            json!({"groups": ["editors", "Editors2"], "roles": ["Editors"]}),
            403,
        ),
        (
            json!({"email": "ADA@EXAMPLE.COM", "email_verified": true}),
            303,
        ),
        (json!({"groups": ["Staff", "Editors"]}), 303),
        (json!({"sub": "guest-1"}), 303),
    ] {
        provider.state().claims = json!({"sub": "someone"});
        provider.change_claims(claims);
        let answer = site.callback(&provider, json!({}), status).await;
        if status == 403 {
            let back = returned(&attribute(&answer, "href=\""));
            // Beside the error it has only `state` and `iss`: no code, and nothing of the person.
            assert_eq!((&*back["error"], back.len()), ("access_denied", 3));
        }
    }
    site.process
        .says("does not vouch for their mail address")
        .await;
    assert_eq!(
        provider.state().visits[0]["scope"],
        "openid email profile groups offline_access"
    );
}

#[tokio::test]
async fn a_scope_must_be_both_asked_for_and_listed() {
    let (provider, site) = deploy_list().await;
    let everything = json!({"scope": "notes:read notes:write admin offline_access"});
    let tokens = site.sign_in(&provider, everything.clone()).await;
    assert_eq!(tokens["scope"], "notes:read");
    site.with(&tokens)
        .call("scoped", json!({}))
        .expect(403)
        .await;
    let caller = site.caller(&tokens).await;
    assert_eq!(
        [&caller["id"], &caller["claims"]["email"]],
        ["ada-7", "Ada@example.com"]
    );

    // A new group adds nothing to a grant that was made without it.
    provider.change_claims(json!({"groups": ["Editors"]}));
    let wider = site.refresh(&tokens, everything.clone()).expect(200).await;
    assert_eq!(wider.json()["scope"], "notes:read");
    for (request, granted) in [
        (json!({"scope": "notes:write"}), "notes:write"),
        (json!({"scope": "offline_access"}), "notes:read notes:write"),
        (everything, "notes:read notes:write"),
    ] {
        let tokens = site.sign_in(&provider, request).await;
        assert_eq!(tokens["scope"], granted);
        let narrowed = site.refresh(&tokens, json!({"scope": "notes:write"}));
        let narrowed = narrowed.expect(200).await.json();
        assert_eq!(
            site.caller(&narrowed).await["scopes"],
            json!(["notes:write"])
        );
        assert_eq!(site.refreshed(&narrowed).await["scope"], granted);
    }
}

#[tokio::test]
async fn each_refresh_asks_the_provider_and_the_list_again() {
    let (provider, site) = deploy_list().await;
    provider.change_claims(json!({"groups": ["Editors"]}));
    let first = site.sign_in(&provider, json!({})).await;
    site.with(&first)
        .call("scoped", json!({}))
        .expect(200)
        .await;

    // A refresh need not bring an ID token.
    provider.state().gives_no_id_token = true;
    provider.change_claims(json!({"groups": null}));
    let tokens = site.refreshed(&first).await;
    provider.state().gives_no_id_token = false;
    assert_eq!(tokens["scope"], "notes:read");
    site.with(&first)
        .call("scoped", json!({}))
        .expect(403)
        .await;

    for changes in [
        json!({"email": "ada@other.test"}),
        json!({"sub": "someone-else"}),
    ] {
        provider.change_claims(json!({"email": "ada@example.com"}));
        let tokens = site.sign_in(&provider, json!({})).await;
        provider.change_claims(changes);
        site.refresh(&tokens, json!({})).expect(400).await;
        site.assert_ended(&tokens).await;
    }
}

#[tokio::test]
async fn the_providers_refusal_signs_a_person_out_and_its_outage_does_not() {
    let (provider, site) = deploy_list().await;
    let tokens = site.sign_in(&provider, json!({})).await;
    for failure in [(503, ""), (429, "slow_down"), (401, "invalid_client")] {
        provider.state().failure = Some(failure);
        site.refresh(&tokens, json!({})).expect(503).await;
        site.with(&tokens).expect(200).await;
    }
    // This outage comes after the provider has rotated its refresh token.
    provider.state().failure = None;
    provider.state().userinfo_is_down = true;
    site.refresh(&tokens, json!({})).expect(503).await;
    provider.state().userinfo_is_down = false;
    let tokens = site.refreshed(&tokens).await;

    provider.state().failure = Some((400, "invalid_grant"));
    site.refresh(&tokens, json!({})).expect(400).await;
    site.assert_ended(&tokens).await;

    provider.state().failure = None;
    provider.state().gives_no_refresh_token = true;
    let tokens = site.sign_in(&provider, json!({})).await;
    site.refreshed(&tokens).await;
    site.process.says("so it lasts one day").await;
}

#[tokio::test]
async fn an_answer_that_is_not_the_providers_to_this_sign_in_lets_nobody_in() {
    let (provider, site) = deploy_list().await;
    for changes in [
        json!({"nonce": "another"}),
        json!({"nonce": null}),
        json!({"aud": "another-client"}),
        json!({"azp": "another-client"}),
        json!({"iss": "https://other.test"}),
        json!({"exp": 1}),
        json!({"sub": "guest-1"}),
    ] {
        provider.state().in_id_token = changes;
        site.callback(&provider, json!({}), 503).await;
    }
    provider.state().in_id_token = Value::Null;
    provider.state().signs_with_another_key = true;
    site.callback(&provider, json!({}), 503).await;
    provider.state().signs_with_another_key = false;

    for (more, status) in [
        ("&iss=https://other.test", 403),
        ("&error=access_denied", 403),
        ("", 303),
    ] {
        let mut browser = site.browser();
        let location = browser.consent(&site.authorization(json!({}))).await;
        browser
            .come_back(&(provider.approve(&location) + more), status)
            .await;
    }
}

#[tokio::test]
async fn entra_is_believed_about_a_role_and_not_about_an_unverified_address() {
    let provider = Provider::start(json!({"cloud_instance_name": "microsoftonline.com"})).await;
    provider.state().userinfo_is_down = true;
    let fixture = signing_in(Fixture::stdio(), &provider.url);
    let list = "@example.com=notes:read,role:Writer=notes:write";
    let site = Site::start(fixture.env("MCP_SIGN_IN_ALLOW", list)).await;
    provider.change_claims(json!({"tid": "contoso", "_claim_names": {"groups": "src1"}}));
    site.callback(&provider, json!({}), 403).await;
    site.process.says("too many groups").await;
    assert_eq!(provider.state().visits[0]["prompt"], "select_account");

    provider.change_claims(json!({"roles": ["Writer"]}));
    assert_eq!(
        site.sign_in(&provider, json!({})).await["scope"],
        "notes:write"
    );
    provider.change_claims(json!({"xms_edov": true}));
    let tokens = site.sign_in(&provider, json!({})).await;
    assert_eq!(
        site.refreshed(&tokens).await["scope"],
        "notes:read notes:write"
    );

    assert!(!site.process.stderr().contains("so it lasts one day"));
    let tokens = site.sign_in(&provider, json!({})).await;
    provider.state().gives_no_id_token = true;
    site.refreshed(&tokens).await;
    site.process.says("so it lasts one day").await;
}

#[tokio::test]
async fn only_entra_is_told_the_scopes_again_at_a_refresh() {
    let entra = json!({"cloud_instance_name": "microsoftonline.com"});
    let scope = "openid email profile offline_access api://notes/use";
    for (metadata, expected) in [(entra, Some(scope)), (Value::Null, None)] {
        let provider = Provider::start(metadata).await;
        provider.change_claims(json!({"xms_edov": true}));
        let fixture = signing_in(Fixture::stdio(), &provider.url);
        let site = Site::start(fixture.env("MCP_SIGN_IN_SCOPES", "api://notes/use")).await;
        let tokens = site.sign_in(&provider, json!({})).await;
        site.refreshed(&tokens).await;
        let state = provider.state();
        assert_eq!(state.visits[0]["scope"], scope);
        assert_eq!(state.refreshed_scope.as_deref(), expected);
    }
}

#[tokio::test]
async fn the_tenant_comes_from_the_named_claim() {
    let (provider, mut site) = deploy(|fixture| {
        let fixture = fixture.env("MCP_OAUTH_TENANT_CLAIM", "org");
        let fixture = fixture.env("MCP_AUDIT_PATH", "audit.jsonl");
        fixture.env("MCP_SIGN_IN_ALLOW", "tenant:acme")
    })
    .await;
    let refusal = site.callback(&provider, json!({}), 403).await;
    refusal.saying("must belong to exactly one organization");
    provider.change_claims(json!({"org": "other"}));
    site.callback(&provider, json!({}), 403).await;
    provider.change_claims(json!({"org": "acme"}));
    let tokens = site.sign_in(&provider, json!({})).await;
    site.caller(&tokens).await;
    let audit = site.process.folder.path().join("audit.jsonl");
    site.process.signal(Signal::TERM);
    site.process.child.wait().await.unwrap();
    let line: Value = serde_json::from_slice(&std::fs::read(audit).unwrap()).unwrap();
    assert_eq!([&line["caller"], &line["tenant"]], ["ada-7", "acme"]);
}

#[tokio::test]
async fn a_handler_gets_an_address_only_if_the_provider_vouches_for_it() {
    let (provider, site) = deploy_list().await;
    for (is_verified, expected) in [(false, Value::Null), (true, json!("Ada@other.test"))] {
        provider.state().claims = json!({"sub": "guest-1"});
        provider.change_claims(json!({"email": "Ada@other.test", "email_verified": is_verified}));
        let tokens = site.sign_in(&provider, json!({})).await;
        assert_eq!(site.caller(&tokens).await["claims"]["email"], expected);
    }
}
