//! Where the credential goes.

use mcp_runtime::{Secret, upstream::Upstream};

use super::*;

const TOKEN: &str = "open-sesame-123456";

fn secured(scheme: Value) -> OpenApi {
    let mut whole = description(json!({
        "/private": {"put": {"operationId": "private", "parameters": [
            {"in": "query", "name": "ids", "explode": false, "schema": {"type": "array"}},
            parameter("header", "X-Tenant", "string"),
        ]}},
        "/public": {"put": {"operationId": "public", "security": []}},
    }));
    whole["security"] = json!([{"main": []}]);
    whole["components"] = json!({"securitySchemes": {"main": scheme}});
    import(&whole)
}

#[test]
fn a_password_for_digest_is_never_sent_as_a_token() {
    let tools = definitions(secured(json!({"type": "http", "scheme": "Digest"})));
    assert_eq!(names(&tools), ["public"]);
}

#[tokio::test]
async fn the_token_goes_where_the_scheme_says_and_is_masked() {
    let api = Api::start(|seen| format!("{seen:?} {TOKEN}").into_response()).await;
    let key = |place: &str| json!({"type": "apiKey", "in": place, "name": "key"});
    let basic = json!({"type": "http", "scheme": "Basic"});
    for (scheme, token, header, expected) in [
        (
            json!({"type": "http", "scheme": "bearer"}),
            TOKEN,
            "authorization",
            "Bearer open-sesame-123456",
        ),
        (
            json!({"type": "oauth2"}),
            TOKEN,
            "authorization",
            "Bearer open-sesame-123456",
        ),
        (
            basic.clone(),
            "me:open-sesame-123456",
            "authorization",
            "Basic bWU6b3Blbi1zZXNhbWUtMTIzNDU2",
        ),
        (
            basic,
            TOKEN,
            "authorization",
            "Basic b3Blbi1zZXNhbWUtMTIzNDU2Og==",
        ),
        (
            key("header"),
            "Bot open-sesame-123456",
            "key",
            "Bot open-sesame-123456",
        ),
        (key("cookie"), TOKEN, "cookie", "key=open-sesame-123456"),
        (
            key("query"),
            TOKEN,
            "",
            "PUT /private?ids=a,b%2Cc&key=open-sesame-123456",
        ),
    ] {
        let server = secured(scheme).base_url(&api.url).into_server().unwrap();
        let client = Client::in_memory(server)
            .env("OPENAPI_TOKEN", token)
            .connect()
            .await;
        let result = client.call("private", json!({"ids": ["a", "b,c"]})).await;
        let (text, seen) = (result.expect_success().text(), api.last());
        assert_eq!(seen.header(header).unwrap_or(&seen.line), expected);
        assert!(!text.contains(TOKEN) && !text.contains(expected), "{text}");
        client.call("public", json!({})).await.expect_success();
        assert_eq!(
            (&*api.last().line, api.last().header(header)),
            ("PUT /public", None)
        );
    }
}

#[tokio::test]
async fn without_a_token_only_the_tools_that_need_one_are_degraded() {
    let api = Api::agreeable().await;
    let client = api.connect(secured(json!({"type": "oauth2"}))).await;
    client
        .call("private", json!({}))
        .await
        .expect_error("OPENAPI_TOKEN");
    assert_eq!(api.count(), 0);
    client.call("public", json!({})).await.expect_success();
}

#[tokio::test]
async fn the_authors_client_is_used_as_it_is() {
    let api = Api::agreeable().await;
    let upstream = Upstream::new(&format!("{}/v1?version=2", api.url)).unwrap();
    let upstream =
        upstream
            .header("x-tenant", "acme")
            .secret_header("X-Own", "OWN_KEY", &Secret::new(TOKEN));
    let server = secured(json!({"type": "oauth2"}))
        .upstream(upstream)
        .into_server()
        .unwrap();
    let client = Client::in_memory(server)
        .env("OPENAPI_TOKEN", "of-another-api")
        .connect()
        .await;
    assert_eq!(
        argument_names(&client.tool("private").await),
        ["ids", "select"]
    );
    client
        .call("private", json!({"ids": [1]}))
        .await
        .expect_success();
    let seen = api.last();
    assert_eq!(seen.line, "PUT /v1/private?version=2&ids=1");
    assert_eq!(
        ["x-own", "x-tenant", "authorization"].map(|it| seen.header(it)),
        [Some(TOKEN), Some("acme"), None]
    );
}

fn api_key(place: &str, name: &str, text: &str) -> Value {
    json!({"type": "apiKey", "in": place, "name": name, "description": text})
}

/// A description with one operation for each entry of `operations`, which gives its `security`.
fn offering(schemes: Value, operations: Value) -> Value {
    let path = |(id, security): (&String, &Value)| {
        let mut operation = json!({"operationId": id, "summary": "Do it"});
        if !security.is_null() {
            operation["security"] = security.clone();
        }
        (format!("/{id}"), json!({"put": operation}))
    };
    let mut whole = description(operations.as_object().unwrap().iter().map(path).collect());
    whole["components"] = json!({"securitySchemes": schemes});
    whole["servers"] = json!([{"url": NOWHERE}]);
    whole
}

fn django_rest() -> Value {
    let token = "Token-based authentication with required prefix \"Token\"";
    offering(
        json!({
            "basicAuth": {"type": "http", "scheme": "basic"},
            "cookieAuth": api_key("cookie", "sessionid", ""),
            "tokenAuth": api_key("header", "Authorization", token),
        }),
        json!({"any": [{"cookieAuth": []}, {"basicAuth": []}, {"tokenAuth": []}, {}]}),
    )
}

fn gitea() -> Value {
    let token = "API tokens must be prepended with \"token\" followed by a space.";
    let schemes = json!({
        "BasicAuth": {"type": "basic"},
        "Token": api_key("query", "token", ""),
        "AccessToken": api_key("query", "access_token", ""),
        "AuthorizationHeaderToken": api_key("header", "Authorization", token),
        "SudoParam": api_key("query", "sudo", ""),
        "SudoHeader": api_key("header", "Sudo", ""),
        "TOTPHeader": api_key("header", "X-GITEA-OTP", ""),
    });
    let names = schemes.as_object().unwrap().keys();
    let security: Value = names.map(|name| json!({name: []})).collect();
    json!({
        "swagger": "2.0", "securityDefinitions": schemes, "security": security,
        "paths": {"/any": {"put": {"operationId": "any"}}},
    })
}

fn jira() -> Value {
    offering(
        json!({"OAuth2": {"type": "oauth2"}, "basicAuth": {"type": "http", "scheme": "basic"}}),
        json!({
            "any": [{"basicAuth": []}, {"OAuth2": []}, {}],
            "apps": [{"OAuth2": []}],
            "open": [{"OAuth2": []}, {}],
        }),
    )
}

fn cloudflare() -> Value {
    let pair = json!({"api_email": [], "api_key": []});
    offering(
        json!({
            "api_email": api_key("header", "X-Auth-Email", ""),
            "api_key": api_key("header", "X-Auth-Key", ""),
            "api_token": {"type": "http", "scheme": "bearer"},
        }),
        json!({"any": [pair, {"api_token": []}], "pair": [pair], "other": [pair]}),
    )
}

/// The query, and every header that is not part of all requests.
fn credentials_in(seen: &Seen) -> String {
    let usual = [
        "accept",
        "accept-encoding",
        "content-length",
        "host",
        "user-agent",
    ];
    let headers = seen.headers.iter();
    let mut found: Vec<_> = headers
        .filter(|(name, _)| !usual.contains(&name.as_str()))
        .map(|(name, value)| format!("{name}: {}", value.to_str().unwrap()))
        .collect();
    found.extend(
        seen.query
            .iter()
            .map(|(name, value)| format!("?{name}={value}")),
    );
    found.sort();
    found.join(", ")
}

#[tokio::test]
async fn the_variables_choose_among_the_schemes_that_real_apis_offer() {
    let api = Api::agreeable().await;
    let only = |scheme: Value| {
        offering(
            json!({"my scheme.1": scheme}),
            json!({"any": [{"my scheme.1": []}]}),
        )
    };
    let in_authorization = |text: &str| only(api_key("header", "Authorization", text));
    let two_keys =
        json!({"key": api_key("query", "key", ""), "token": api_key("query", "token", "")});
    let token = |value| vec![("OPENAPI_TOKEN", value)];
    let email = ("OPENAPI_TOKEN_API_EMAIL", "me@a.test");
    let pair = "x-auth-email: me@a.test, x-auth-key: abc";
    let cases = [
        (django_rest(), token("abc"), "authorization: Token abc"),
        (
            django_rest(),
            token("Token abc"),
            "authorization: Token abc",
        ),
        (
            django_rest(),
            token("me:pw"),
            "authorization: Basic bWU6cHc=",
        ),
        (
            django_rest(),
            vec![("OPENAPI_TOKEN_COOKIEAUTH", "abc")],
            "cookie: sessionid=abc",
        ),
        (
            django_rest(),
            vec![("OPENAPI_TOKEN_tokenAuth", "a:b")],
            "authorization: Token a:b",
        ),
        (django_rest(), vec![], ""),
        (gitea(), token(" abc\r\n"), "authorization: token abc"),
        (gitea(), token("me:pw"), "authorization: Basic bWU6cHc="),
        (
            gitea(),
            vec![("OPENAPI_TOKEN_ACCESSTOKEN", "abc")],
            "?access_token=abc",
        ),
        (
            gitea(),
            vec![("OPENAPI_TOKEN", "abc"), ("OPENAPI_HEADER_SUDO", "bob")],
            "authorization: token abc, sudo: bob",
        ),
        (
            gitea(),
            vec![("OPENAPI_HEADER_AUTHORIZATION", "abc")],
            "authorization: abc",
        ),
        (jira(), token("me:pw"), "authorization: Basic bWU6cHc="),
        (jira(), token("abc"), "authorization: Bearer abc"),
        (jira(), token("Bearer abc"), "authorization: Bearer abc"),
        (cloudflare(), token("abc"), "authorization: Bearer abc"),
        (cloudflare(), token("a:b"), "authorization: Bearer a:b"),
        (
            cloudflare(),
            vec![email, ("OPENAPI_TOKEN_API_KEY", "abc")],
            pair,
        ),
        (cloudflare(), vec![email, ("OPENAPI_TOKEN", "abc")], pair),
        (
            cloudflare(),
            vec![
                ("OPENAPI_HEADER_X_AUTH_EMAIL", "me@a.test"),
                ("OPENAPI_TOKEN", "abc"),
            ],
            pair,
        ),
        (
            only(json!({"type": "http", "scheme": "DPoP"})),
            vec![("OPENAPI_TOKEN_MY_SCHEME_1", "abc")],
            "authorization: DPoP abc",
        ),
        (
            only(json!({"type": "http", "scheme": "OAuth"})),
            token("a=\"1\", b=\"2\""),
            "authorization: OAuth a=\"1\", b=\"2\"",
        ),
        (
            in_authorization("Example: \"Authorization: Bearer {token}\""),
            token("abc"),
            "authorization: Bearer abc",
        ),
        (
            in_authorization("Your key"),
            token("abc"),
            "authorization: abc",
        ),
        (
            only(api_key("header", "Key", "Keys are prefixed with `sk`")),
            token("sk1"),
            "key: sk1",
        ),
        (
            offering(two_keys, json!({"any": null})),
            vec![("OPENAPI_TOKEN_KEY", "a"), ("OPENAPI_TOKEN_TOKEN", "b")],
            "?key=a, ?token=b",
        ),
    ];
    for (description, variables, expected) in cases {
        let client = api.connect_with(&description, &variables).await;
        client.call("any", json!({})).await.expect_success();
        assert_eq!(credentials_in(&api.last()), expected, "{variables:?}");
    }
}

#[tokio::test]
async fn a_tool_names_the_variables_that_it_lacks_or_that_were_rejected() {
    let api = Api::answering(401, "text/plain", "No").await;
    let client = api
        .connect_with(&cloudflare(), &[("OPENAPI_TOKEN", TOKEN)])
        .await;
    let result = client.call("pair", json!({})).await;
    result.expect_error("set OPENAPI_TOKEN_API_EMAIL, OPENAPI_TOKEN_API_KEY");
    let client = api
        .connect_with(&jira(), &[("OPENAPI_TOKEN", "me:pw")])
        .await;
    let result = client.call("apps", json!({})).await;
    result.expect_error("set OPENAPI_TOKEN_OAUTH2");
    assert_eq!(api.count(), 0);

    let both = [
        ("OPENAPI_TOKEN_API_EMAIL", "me@a.test"),
        ("OPENAPI_TOKEN_API_KEY", TOKEN),
    ];
    let client = api.connect_with(&cloudflare(), &both).await;
    let result = client.call("pair", json!({})).await;
    result.expect_error("replace OPENAPI_TOKEN_API_EMAIL or OPENAPI_TOKEN_API_KEY");
    let client = api.connect_with(&django_rest(), &[]).await;
    let result = client.call("any", json!({})).await;
    result.expect_error("It needs a credential: set OPENAPI_TOKEN.");
}

#[tokio::test]
async fn a_fixed_header_is_always_sent_is_no_argument_and_is_masked() {
    let api = Api::start(|seen| format!("{seen:?}").into_response()).await;
    let mut tenant = parameter("header", "X-Tenant", "string");
    tenant["required"] = true.into();
    let parameters = json!([
        tenant,
        parameter("header", "team_id", "string"),
        parameter("header", "X-Note", "string")
    ]);
    let whole = description(json!({"/": {"put": {
        "operationId": "put", "parameters": parameters, "responses": {"200": {"content": {"text/plain": {}}}},
    }}}));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "from-a-file\n").unwrap();
    let variables = [
        ("OPENAPI_HEADER_X_TENANT", TOKEN),
        ("OPENAPI_HEADER_TEAM_ID", "7"),
        ("OPENAPI_HEADER_ACCEPT", "text/csv"),
        (
            "OPENAPI_HEADER_X_UNDECLARED_FILE",
            file.path().to_str().unwrap(),
        ),
    ];
    let client = api.connect_with(&whole, &variables).await;
    assert_eq!(argument_names(&client.tool("put").await), ["X-Note"]);
    let text = client.call("put", json!({})).await.expect_success().text();
    assert!(text.contains("x-tenant") && !text.contains(TOKEN), "{text}");
    let seen = api.last();
    assert_eq!(
        ["x-tenant", "team_id", "accept", "x-undeclared"].map(|name| seen.header(name)),
        [TOKEN, "7", "text/csv", "from-a-file"].map(Some)
    );
    let result = client.call("put", json!({"X-Tenant": "other"})).await;
    result.expect_invalid("X-Tenant");
}

#[test]
fn check_says_where_each_token_goes_and_where_it_does_not() {
    let token = [("OPENAPI_TOKEN", TOKEN)];
    let unprefixed = offering(
        json!({"bot": api_key("header", "Authorization", "")}),
        json!({"any": [{"bot": []}]}),
    );
    let cases: [(_, &[_], _, _); 10] = [
        (
            django_rest(),
            &token,
            0,
            "note: OPENAPI_TOKEN goes into the header Authorization after the word \"Token\" (scheme tokenAuth), in 1 of 1 operations",
        ),
        (
            django_rest(),
            &[("OPENAPI_HEADER_X_TEAM", TOKEN)],
            0,
            "note: OPENAPI_HEADER_X_TEAM is the header x-team of every request",
        ),
        (
            cloudflare(),
            &token,
            0,
            "warning: OPENAPI_TOKEN is set, but 2 of 3 operations would not send it: 2 need OPENAPI_TOKEN_API_EMAIL and OPENAPI_TOKEN_API_KEY",
        ),
        (
            jira(),
            &[("OPENAPI_TOKEN", "me:pw")],
            0,
            "warning: 1 of 3 operations would be called anonymously; set OPENAPI_TOKEN_OAUTH2",
        ),
        (
            offering(json!({}), json!({"any": []})),
            &token,
            0,
            "1 of 1 operations would not send it: 1 take no credential",
        ),
        (
            django_rest(),
            &[token[0], ("OPENAPI_TOKEN_COOKIEAUTH", "abc")],
            0,
            "1 send OPENAPI_TOKEN_COOKIEAUTH instead",
        ),
        (
            unprefixed,
            &token,
            0,
            "warning: OPENAPI_TOKEN is sent as the whole Authorization header",
        ),
        (
            jira(),
            &[("OPENAPI_TOKEN_BASIC", TOKEN)],
            1,
            "error: OPENAPI_TOKEN_BASIC names no security scheme of the description, which takes OPENAPI_TOKEN_OAUTH2, OPENAPI_TOKEN_BASICAUTH",
        ),
        (
            jira(),
            &[("OPENAPI_HEADER_X_TEAM", "a\nb")],
            1,
            "error: OPENAPI_HEADER_X_TEAM is not valid",
        ),
        (
            jira(),
            &[("OPENAPI_HEADER_CONTENT_LENGTH", "99999")],
            1,
            "error: OPENAPI_HEADER_CONTENT_LENGTH cannot be set",
        ),
    ];
    for (description, variables, expected_code, expected) in cases {
        let (code, printed) = check(&description, variables, &[]);
        assert_says(&printed, expected);
        assert!(
            code == expected_code && !printed.contains(TOKEN),
            "{printed}"
        );
    }
    assert_says(
        &check(&django_rest(), &token, &[]).1,
        "0 errors, 0 warnings",
    );
}

#[tokio::test]
async fn a_merged_and_renamed_import_gets_its_credentials() {
    let api = Api::agreeable().await;
    let imported = import(&gitea()).base_url(&api.url).into_server().unwrap();
    let server = mcp_runtime::Server::new("both", "1").merge(imported.prefix("git_"));
    let client = Client::in_memory(server).env("OPENAPI_TOKEN_TOKEN", "abc");
    let client = client.connect().await;
    client.call("git_any", json!({})).await.expect_success();
    assert_eq!(credentials_in(&api.last()), "?token=abc");
}

#[tokio::test]
async fn two_imports_cannot_send_one_credential_to_different_apis() {
    let first = Api::agreeable().await;
    let second = Api::agreeable().await;
    let start = async |other: &str, key: &str| {
        let server = |url: &str, prefix| {
            let import = secured(json!({"type": "http", "scheme": "bearer"}));
            import.base_url(url).into_server().unwrap().prefix(prefix)
        };
        let both = mcp_runtime::Server::new("both", "1")
            .merge(server(&first.url, "first_"))
            .merge(server(other, "second_"));
        Client::in_memory(both).env(key, TOKEN).try_connect().await
    };
    for key in [
        "OPENAPI_TOKEN",
        "OPENAPI_TOKEN_MAIN",
        "OPENAPI_HEADER_X_KEY",
    ] {
        let error = start(&second.url, key).await.err().unwrap().to_string();
        assert_says(
            &error,
            &format!("two imports would send {key} to different APIs"),
        );
        assert!(start(&format!("{}/v2", first.url), key).await.is_ok());
    }
    assert!(
        start(&second.url, "OPENAPI_HEADER_USER_AGENT")
            .await
            .is_ok()
    );
}

#[tokio::test]
async fn each_merged_import_sends_the_token_that_its_code_gives_it() {
    let apis = [Api::agreeable().await, Api::agreeable().await];
    let tokens = [TOKEN, "another-token-654321"];
    let mut both = mcp_runtime::Server::new("both", "1");
    for (number, (api, token)) in apis.iter().zip(tokens).enumerate() {
        let import = secured(json!({"type": "http", "scheme": "bearer"}));
        let server = import.base_url(&api.url).into_server().unwrap();
        let server = server.prefix(format!("api{number}_"));
        both = both.merge(server.variable("OPENAPI_TOKEN", token));
    }
    let client = Client::in_memory(both).connect().await;
    for (number, (api, token)) in apis.iter().zip(tokens).enumerate() {
        let tool = format!("api{number}_private");
        client.call(&tool, json!({})).await.expect_success();
        assert_says(&credentials_in(&api.last()), token);
    }
}

#[tokio::test]
async fn a_header_that_holds_no_credential_is_not_masked() {
    let body =
        json!({"type": "application/json", "since": "2022-11-28.preview", "team": "acme-corp"});
    let api = Api::answering(200, "application/json", body.to_string()).await;
    let variables = [
        ("OPENAPI_HEADER_ACCEPT", "application/json"),
        ("OPENAPI_HEADER_X_API_VERSION", "2022-11-28.preview"),
        ("OPENAPI_HEADER_X_TEAM", "acme-corp"),
    ];
    let described = description(json!({"/": {"put": {"operationId": "put"}}}));
    let client = api.connect_with(&described, &variables).await;
    let mut expected = body;
    expected["team"] = "[SECRET:OPENAPI_HEADER_X_TEAM]".into();
    assert_eq!(
        client.call("put", json!({})).await.decode::<Value>(),
        expected
    );
    assert_eq!(
        api.last().header("x-api-version"),
        Some("2022-11-28.preview")
    );
}
