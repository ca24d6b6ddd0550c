//! The run-time builders can say what the macros can.

use std::time::Duration;

use mcp_runtime::{
    Annotations, Prompt, Resource, Tool, View,
    prelude::*,
    testing::{Client, definitions},
};
use serde_json::{Value, json};

fn tool(name: &str) -> Tool {
    let schema = json!({"type": "object"});
    Tool::new(
        name,
        "Says done.",
        Annotations::read_only(),
        schema,
        async |_, _| Ok(Reply::new("done")),
    )
}

fn note(uri: &str) -> Resource {
    Resource::new(uri, "note", "One note.", async |variables, _| {
        Ok(Reply::new(variables.to_string()))
    })
}

#[mcp_server(state = String)]
mod empty {}

#[tokio::test]
async fn an_empty_module_gives_its_state_to_run_time_tools() {
    let schema = json!({"type": "object"});
    let greet = Tool::new(
        "greet",
        "Greet.",
        Annotations::read_only(),
        schema,
        async |_, context| Ok(Reply::new(context.state::<String>().await?.as_str())),
    );
    let server = empty::server().with_state("hello".to_owned()).tool(greet);
    let result = Client::in_memory(server)
        .call_once("greet", json!({}))
        .await;
    assert_eq!(result.text(), "hello");
}

#[tokio::test]
async fn lists_grow_with_each_call() {
    let both = tool("both")
        .tags(["a"])
        .tags(["b"])
        .scopes(["x"])
        .scopes(["y", "x"]);
    assert!(both.has_tag("a") && both.has_tag("b"));
    let listed = definitions(Server::new("s", "1.0.0").tool(both));
    assert_eq!(listed[0]["_meta"]["mcp-runtime/scopes"], json!(["x", "y"]));
}

#[tokio::test]
async fn a_task_can_be_required_manual_or_short_lived() {
    let server = || {
        let brief = tool("brief")
            .task_ttl(Duration::from_secs(90))
            .task_required();
        Server::new("s", "1.0.0")
            .tool(brief.task())
            .tool(tool("manual").task_manual())
    };
    let tasks = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    let client = Client::in_memory(server())
        .capabilities(tasks)
        .connect()
        .await;
    let call = async |name| {
        client
            .request("tools/call", json!({"name": name}))
            .await
            .unwrap()
    };
    assert_eq!(call("brief").await["ttlMs"], 90_000);
    assert_eq!(call("manual").await["content"][0]["text"], "done");

    let without = Client::in_memory(server()).capabilities(json!({"extensions": {}}));
    let refused = without.call_once("brief", json!({})).await;
    assert_eq!(refused.request_error().unwrap().code(), Some(-32021));
}

#[tokio::test]
async fn a_tool_can_have_a_view_and_name_its_list() {
    let schema = json!({"type": "object"});
    let rows = Tool::paginated("rows", "List.", schema, async |_, _: Option<u32>, _, _| {
        Ok(Page::<u32, u32>::from(vec![1, 2]))
    });
    let map = View::html("<script src=\"mcp-view.js\"></script>")
        .connect(["https://A.example.com/"])
        .connect(["wss://b.example.com"])
        .permissions(["clipboard_write"]);
    let server = Server::new("s", "1.0.0")
        .tool(rows.items("rows").view(View::table()))
        .tool(tool("map").view(map))
        .tool(tool("star").only_for_views());
    let handle = server.handle();
    let client = Client::in_memory(server).connect().await;
    let page = client.call("rows", json!({})).await;
    assert_eq!(*page.structured(), json!({"rows": [1, 2]}));
    let ui = async |name| client.tool(name).await["_meta"]["ui"].take();
    assert_eq!(ui("star").await["visibility"], json!(["app"]));
    assert!(
        ui("rows").await["resourceUri"]
            .as_str()
            .unwrap()
            .ends_with("table.html")
    );

    let address = ui("map").await["resourceUri"].take();
    let read = client
        .read_resource(address.as_str().unwrap())
        .await
        .unwrap();
    let page = &read["contents"][0];
    assert!(page["text"].as_str().unwrap().contains("onResult"));
    let origins = ["https://a.example.com", "wss://b.example.com"];
    let allowed =
        json!({"csp": {"connectDomains": origins}, "permissions": {"clipboardWrite": {}}});
    assert_eq!(page["_meta"]["ui"], allowed);
    let late = handle.add(tool("late").view(View::table())).unwrap_err();
    assert!(late.to_string().contains("cannot add a view"), "{late}");
}

#[tokio::test]
async fn resources_and_prompts_can_be_defined_at_run_time() {
    let suggest = async |completion: Completion, _| Ok(vec![format!("{}7", completion.typed())]);
    let schema = json!({"type": "object", "properties": {"id": {"type": "integer"}}});
    let prompt = Prompt::new("ask", "Ask.", schema.clone(), async |arguments, _| {
        Ok(vec![Message::user(arguments.to_string())])
    });
    let typed = note("typed://{id}")
        .variables(schema)
        .mime_type("text/markdown");
    let server = Server::new("s", "1.0.0")
        .resource(note("notes://{+id}").complete("id", suggest))
        .resource(typed.cache(Duration::from_secs(5)))
        .prompt(prompt.complete("id", suggest));
    let client = Client::in_memory(server).connect().await;

    let read = client.read_resource("notes://a/1").await.unwrap();
    assert_eq!(read["contents"][0]["text"], r#"{"id":"a/1"}"#);
    let read = client.read_resource("typed://1").await.unwrap();
    assert_eq!(read["contents"][0]["text"], r#"{"id":1}"#);
    assert_eq!(read["contents"][0]["mimeType"], "text/markdown");
    assert_eq!(read["ttlMs"], 5000);
    client.read_resource("typed://one").await.unwrap_err();
    let asked = client.get_prompt("ask", json!({"id": "2"})).await.unwrap();
    assert_eq!(asked["messages"][0]["content"]["text"], r#"{"id":2}"#);
    for target in [
        json!({"type": "ref/prompt", "name": "ask"}),
        json!({"type": "ref/resource", "uri": "notes://{+id}"}),
    ] {
        let params = json!({"ref": target, "argument": {"name": "id", "value": "4"}});
        let result: Value = client.request("completion/complete", params).await.unwrap();
        assert_eq!(result["completion"]["values"], json!(["47"]));
    }
}

#[tokio::test]
async fn what_would_be_a_compile_error_stops_start_up() {
    let server = || Server::new("s", "1.0.0");
    let viewed = |view| server().tool(tool("a").view(view));
    let at = |uri| server().resource(note(uri));
    let suggest = async |_, _| Ok(Vec::new());
    let no_arguments = || json!({"type": "object"});
    let prompt = |name| Prompt::new(name, "Asks.", no_arguments(), async |_, _| Ok(Vec::new()));
    for (server, problem) in [
        (
            server().tool(tool("a").task_ttl(Duration::ZERO)),
            "ttl must be",
        ),
        (server().tool(tool("a").items("rows")), "it returns none"),
        (
            viewed(View::table().load(["https://a.example; *"])),
            "is not an origin",
        ),
        (
            viewed(View::table().permissions(["usb"])),
            "none of the permissions",
        ),
        (viewed(View::html("views/map.html")), "holds no HTML"),
        (server().tool(tool("a").scopes(["a b"])), "is no scope"),
        (
            server().tool(tool("a").timeout(Duration::ZERO)),
            "above zero",
        ),
        (at("notes"), "needs a scheme"),
        (at("notes://a{?q}"), "write each variable"),
        (at("notes://{id}}"), "write each variable"),
        (at("notes://{id}/{+id}"), "a variable twice"),
        (at("notes://{a}{b}"), "put a `/` between"),
        (at("notes://my notes/{id}"), "percent-encode"),
        (
            server().resource(note("notes://{id}").variables(no_arguments())),
            "no property for `{id}`",
        ),
        (
            server().resource(note("notes://{id}").complete("idd", suggest)),
            "completes `idd`",
        ),
        (
            server().prompt(prompt("a").complete("topic", suggest)),
            "completes `topic`",
        ),
        (server().prompt(prompt("")), "needs a name"),
    ] {
        let error = Client::in_memory(server).try_connect().await.unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
}

#[tokio::test]
async fn more_meta_for_a_view_does_not_give_a_tool_back_to_the_model() {
    let hidden = tool("a").only_for_views().meta("ui", json!({"own": 1}));
    let listed = definitions(Server::new("s", "1.0.0").tool(hidden));
    assert_eq!(
        listed[0]["_meta"]["ui"],
        json!({"visibility": ["app"], "own": 1})
    );
}
