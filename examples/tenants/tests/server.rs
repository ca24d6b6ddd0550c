//! The built server, between the stand-in company and many callers.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    time::Duration,
};

use futures_util::future::join_all;
use mcp_runtime::{
    Secret,
    serde_json::{self, Value, json},
    testing::{Client, Connect, RequestError},
    upstream::Upstream,
};

struct Company {
    process: Child,
    url: String,
}

impl Company {
    fn start() -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_example-tenants-company"));
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let url = lines.next().unwrap().unwrap();
        Self { process, url }
    }

    async fn token(&self, tenant: &str, user: &str, scope: &str) -> String {
        let api = Upstream::new(&self.url).unwrap();
        let login = api
            .get("/login/{tenant}/{user}")
            .path("tenant", tenant)
            .path("user", user);
        let reply = login.query("scope", scope).send_outside_call().await;
        reply.unwrap().text().into_owned()
    }

    async fn server(&self) -> Connect {
        Client::http(env!("CARGO_BIN_EXE_example-tenants"))
            .without_env("MCP_API_KEY")
            .bearer(self.token("acme", "operator", "").await)
            .env("BILLING_URL", &self.url)
            .env("BILLING_SECRET", "the-secret-of-the-demo")
            .env("MCP_OAUTH_ISSUER", &self.url)
            .env("MCP_OAUTH_AUDIENCE", "billing")
            .env("MCP_OAUTH_TENANT_CLAIM", "org")
            .env("MCP_PUBLIC_URL", "https://billing.test/mcp")
            .env("MCP_RATE_LIMIT", "none")
            .env("LOG_LEVEL", "error")
    }

    async fn sign_in(&self, server: &Client, tenant: &str, user: &str, scope: &str) -> Client {
        let token = self.token(tenant, user, scope).await;
        Client::url(server.endpoint()).bearer(token).connect().await
    }
}

impl Drop for Company {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The audit file's word for what the client saw.
fn outcome(reply: &Result<Value, RequestError>) -> &'static str {
    let text = match reply {
        Ok(result) if result["isError"] == false => return "ok",
        Ok(result) => result["content"].to_string(),
        Err(error) => error.to_string(),
    };
    let signs = [
        ("access denied", "denied"),
        ("Input validation", "invalid_arguments"),
        ("Invalid cursor", "invalid_cursor"),
        ("403", "forbidden"),
        ("not found", "not_found"),
        ("404", "error"),
    ];
    let sign = signs.iter().find(|(sign, _)| text.contains(sign));
    sign.unwrap_or_else(|| panic!("an unexpected reply: {text}"))
        .1
}

fn call(number: usize, own: &str, other: &str) -> Value {
    let (name, arguments) = match number % 8 {
        0 => ("list_invoices", json!({"account": own, "limit": 2})),
        1 => (
            "pay_invoice",
            json!({"account": own, "number": number % 200 + 1}),
        ),
        2 => ("list_invoices", json!({"Account": other})),
        3 => ("pay_invoice", json!({"account": other, "number": 1})),
        4 => ("list_invoices", json!({"account": own, "limit": [1, 2]})),
        5 => (
            "list_invoices",
            json!({"account": own, "cursor": "made-up"}),
        ),
        6 => ("pay_invoice", json!({"account": own, "number": 999})),
        _ => ("delete_everything", json!({})),
    };
    json!({"name": name, "arguments": arguments})
}

#[mcp_runtime::test]
async fn ten_thousand_calls_each_have_their_audit_line_and_no_tenant_sees_the_other() {
    let (company, folder) = (Company::start(), tempfile::tempdir().unwrap());
    let audit = folder.path().join("audit.jsonl");
    let server = company
        .server()
        .await
        .env("MCP_AUDIT_PATH", audit.to_str().unwrap());
    let server = server.connect().await;
    let users = [
        ("ada", "pay"),
        ("bob", "pay"),
        ("cy", "pay"),
        ("dee", "pay"),
        ("eve", ""),
    ];
    let callers = [("acme", "globex"), ("globex", "acme")].map(|it| users.map(|user| (it, user)));
    let run = async |((own, other), (user, scope)): (
        (&'static str, &str),
        (&'static str, &str),
    )| {
        let client = company.sign_in(&server, own, user, scope).await;
        let balance =
            |account| json!({"resourceSubscriptions": [format!("billing://{account}/balance")]});
        client.listen(balance(own)).await;
        assert_eq!(client.listen(balance(other)).await, json!({}));
        let mut outcomes = Vec::new();
        for number in 0..1000 {
            outcomes.push(outcome(
                &client.request("tools/call", call(number, own, other)).await,
            ));
        }
        client
            .wait_for_notification("notifications/resources/updated")
            .await;
        let received = Value::from(client.received()).to_string();
        assert!(received.contains(&format!("customer of {own}")));
        assert!(!received.contains(other) && !received.contains("token-for"));
        ((json!(own), json!(user)), outcomes)
    };
    let seen = join_all(callers.into_iter().flatten().map(run)).await;
    server.stop().await;

    let mut recorded: HashMap<_, Vec<Value>> = HashMap::new();
    for line in std::fs::read_to_string(audit).unwrap().lines() {
        let mut line: Value = serde_json::from_str(line).unwrap();
        if line["method"] == "tools/call" {
            let caller = (line["tenant"].take(), line["caller"].take());
            recorded
                .entry(caller)
                .or_default()
                .push(line["outcome"].take());
        }
    }
    assert_eq!(recorded.len(), seen.len());
    for (caller, outcomes) in seen {
        assert_eq!(recorded[&caller], outcomes, "{caller:?}");
        let paying = if caller.1 == "eve" { "forbidden" } else { "ok" };
        assert_eq!(outcomes[..3], ["ok", paying, "denied"]);
    }
}

async fn start_export(client: &Client) -> Value {
    let export = json!({"name": "export_invoices", "arguments": {"account": "acme"}});
    json!({"taskId": client.request("tools/call", export).await.unwrap()["taskId"]})
}

#[mcp_runtime::test]
async fn a_task_exists_only_for_its_owner() {
    let company = Company::start();
    let server = company.server().await.connect().await;
    let ada = company.sign_in(&server, "acme", "ada", "").await;
    let mut task = start_export(&ada).await;
    task["inputResponses"] = json!({});
    let made_up = ada
        .request("tasks/get", json!({"taskId": "0".repeat(32)}))
        .await;
    for (tenant, user) in [("acme", "bob"), ("globex", "ada")] {
        let stranger = company.sign_in(&server, tenant, user, "").await;
        for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
            let refusal = stranger.request(method, task.clone()).await.unwrap_err();
            assert_eq!(
                refusal.to_string(),
                made_up.as_ref().unwrap_err().to_string()
            );
        }
    }
    assert_ne!(
        ada.request("tasks/get", task).await.unwrap()["status"],
        "cancelled"
    );
}

#[mcp_runtime::test]
#[ignore = "needs Redis: tests/clients/replicas.test.ts starts one and runs this"]
async fn on_redis_an_export_resumes_from_its_checkpoint_on_another_replica() {
    let company = Company::start();
    let replica = async || {
        let server = company.server().await.env("MCP_STATE_KEY", "k".repeat(32));
        let server = server.env("MCP_STORE_URL", std::env::var("TEST_REDIS_URL").unwrap());
        server.env("MCP_TASK_LEASE_MS", "2000").connect().await
    };
    let (first, second) = (replica().await, replica().await);
    let task = start_export(&first).await;
    let until = async |is_it: fn(&Value) -> bool| {
        for _ in 0..1200 {
            let seen = second.request("tasks/get", task.clone()).await.unwrap();
            if is_it(&seen) {
                return seen;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        panic!("the task never got there");
    };
    until(|task| task["statusMessage"].as_str() > Some("4")).await;
    let kill = Command::new("sh")
        .args(["-c", &format!("kill -9 {}", first.pid())])
        .status();
    assert!(kill.unwrap().success());
    let done = until(|task| task["status"] != "working").await;
    assert_eq!(
        done["result"]["structuredContent"],
        json!({"invoices": 200, "cents": 2_010_000})
    );

    // Twenty full batches, the empty one, this one, and at most one that was cut off.
    let api = Upstream::new(&company.url).unwrap();
    let api = api.bearer("TOKEN", &Secret::new("token-for.acme.test"));
    let reply = api
        .put("/accounts/acme/archive")
        .send_outside_call()
        .await
        .unwrap();
    assert!(matches!(reply.header("batches"), Some("22" | "23")));
}
