//! The same subject in two tenants is two callers.

use serde_json::{Value, json};

use super::auth::holding;
use super::jwt::{Issuer, Key};
use super::process::Fixture;
use super::providers::changed;
use super::wire::{Http, held, text};

const CLAIM: &str = "MCP_OAUTH_TENANT_CLAIM";

fn fixture() -> Fixture {
    Fixture::http().setup("verifier").env(CLAIM, "org")
}

fn member(http: &Http, tenant: &str, id: &str) -> Http {
    holding(http, json!({ "id": id, "org": tenant }))
}

async fn echo(caller: &Http) -> String {
    let call = caller.call("echo", json!({ "text": "ran" }));
    text(&call.expect(200).await.json()).to_owned()
}

#[tokio::test]
async fn a_jwt_must_name_one_tenant_in_the_configured_claim() {
    let key = Key::new("one");
    let issuer = Issuer::start(Some(vec![key.public()])).await;
    let fixture = issuer.fixture().env(CLAIM, " /org/id ");
    let (_server, http) = fixture.env("MCP_RATE_LIMIT", "1/day").listening().await;
    let of = |tenant: &Value| {
        let claims = changed(issuer.claims(), json!({ "org": { "id": tenant } }));
        http.bearer(&key.sign(&claims))
    };
    for (tenant, same) in [(json!("acme"), json!(["acme"])), (json!(7), json!("7"))] {
        assert_eq!(echo(&of(&tenant)).await, "ran");
        assert!(echo(&of(&same)).await.contains("Rate limit"), "{same}");
    }
    let without = http.bearer(&key.sign(&issuer.claims()));
    without.expect(401).await.saying("no `/org/id` claim");
    for tenant in [
        json!(" "),
        json!([]),
        json!(["a", "b"]),
        json!({}),
        json!(1.5),
    ] {
        of(&tenant).expect(401).await.saying("exactly one tenant");
    }
}

#[tokio::test]
async fn a_rate_goes_by_tenant_and_subject_however_they_could_be_joined() {
    let (_server, http) = fixture().env("MCP_RATE_LIMIT", "1/day").listening().await;
    let callers = [
        ("a", "bc"),
        ("b", "bc"),
        ("ab", "c"),
        ("a:b", "c"),
        ("a", "b:c"),
    ];
    for (tenant, id) in callers {
        let caller = member(&http, tenant, id);
        assert_eq!(echo(&caller).await, "ran", "{tenant} {id}");
        assert!(echo(&caller).await.contains("Rate limit"));
    }
}

#[tokio::test]
async fn a_namesake_in_another_tenant_has_other_places_and_sessions() {
    let fixture = fixture().env("MCP_MAX_CALLS_PER_CALLER", "1");
    let (server, http) = fixture.env("MCP_HTTP_SESSIONS", "true").listening().await;
    let ada = member(&http, "acme", "ada").in_session().await;
    let namesake = member(&http, "globex", "ada").in_session().await;
    member(&ada, "globex", "ada").expect(404).await;

    let running = ada.message(&held("read", "slow")).open().await;
    server.says("slow started").await;
    ada.call("echo", json!({ "text": "" })).expect(429).await;
    assert_eq!(echo(&namesake).await, "ran");
    server.release("slow");
    running.response().await.having(200);
}

#[tokio::test]
async fn a_claim_that_no_caller_can_bring_is_a_warning() {
    let (server, http) = Fixture::http().env(CLAIM, "org").listening().await;
    server.says("MCP_OAUTH_TENANT_CLAIM has no effect").await;
    assert_eq!(echo(&http).await, "ran");
}

#[tokio::test]
async fn a_tenant_has_a_rate_for_all_of_its_callers() {
    let (_server, http) = fixture()
        .env("MCP_TENANT_RATE_LIMIT", "2/day")
        .listening()
        .await;
    for id in ["ada", "bob"] {
        assert_eq!(echo(&member(&http, "acme", id)).await, "ran");
    }
    let refusal = echo(&member(&http, "acme", "cy")).await;
    assert!(
        refusal.contains("whole organization, allows 2/day"),
        "{refusal}"
    );
    assert_eq!(echo(&member(&http, "globex", "cy")).await, "ran");
}
