//! How arguments become the body of a request.

use super::*;

async fn posting(api: &Api, media_type: &str, content: Value) -> Client {
    let body = json!({"required": true, "content": {media_type: content}});
    api.connect(with_paths(
        json!({"/": {"post": {"operationId": "post", "requestBody": body}}}),
    ))
    .await
}

#[tokio::test]
async fn a_form_nests_as_its_encoding_says_and_takes_no_credential() {
    let api = Api::agreeable().await;
    let content = json!({"schema": {"type": "object"}, "encoding": {"lines": {"style": "deepObject", "explode": true}}});
    let client = posting(&api, "application/x-www-form-urlencoded", content).await;
    let body = json!({"lines": [{"price": {"amount": 5}}], "tag": ["a", "b"], "meta": {"a": 1}});
    client
        .call("post", json!({"body": body}))
        .await
        .expect_success();
    let expected = "lines%5B0%5D%5Bprice%5D%5Bamount%5D=5&tag=a&tag=b&meta=%7B%22a%22%3A1%7D";
    assert_eq!(api.last().text(), expected);
    client
        .call("post", json!({"body": {"access_token": "x"}}))
        .await
        .expect_invalid("access_token");
}

#[tokio::test]
async fn a_file_is_its_text_or_a_data_url() {
    let api = Api::agreeable().await;
    let binary = json!({"type": "string", "format": "binary"});
    let client = posting(&api, "image/*", json!({"schema": binary})).await;
    client
        .call("post", json!({"body": "data:image/png;base64,AP8="}))
        .await
        .expect_success();
    assert_eq!(
        (api.last().header("content-type"), &*api.last().body),
        (Some("image/png"), &[0, 255][..])
    );
    client
        .call("post", json!({"body": "data: plain"}))
        .await
        .expect_success();
    assert_eq!(api.last().text(), "data: plain");
    client
        .call("post", json!({"body": "data:;base64,!"}))
        .await
        .expect_error("Invalid arguments: body: it is not valid base64");

    let client = posting(
        &api,
        "multipart/form-data",
        json!({"schema": {"properties": {"file": binary}}}),
    )
    .await;
    client
        .call(
            "post",
            json!({"file": "data:text/csv;name=my%20list.csv;base64,YSxi"}),
        )
        .await
        .expect_success();
    let part = "name=\"file\"; filename=\"my list.csv\"\r\nContent-Type: text/csv\r\n\r\na,b\r\n";
    assert!(api.last().text().contains(part), "{}", api.last().text());
}

async fn sending(api: &Api, method: &str, id: &str, content: Value) -> Client {
    let operation = json!({"operationId": id, "requestBody": {"content": content}});
    let mut whole = description(json!({"/": {method: operation}}));
    whole["components"] = json!({"schemas": {"Owner": {"type": "object", "properties": {"name": {"type": "string"}}}}});
    api.connect(import(&whole)).await
}

fn note() -> Value {
    json!({"schema": {"type": "object", "properties": {
        "title": {"type": "string"},
        "stars": {"type": "integer"},
        "due": {"type": "integer", "nullable": true},
        "state": {"type": "string", "enum": ["open"]},
        "tags": {"type": "array", "items": {"type": "string"}},
        "owner": {"$ref": "#/components/schemas/Owner"},
        "labels": {"type": "object", "additionalProperties": {"type": "string"}},
    }}})
}

#[tokio::test]
async fn a_merge_patch_forwards_null_at_every_depth() {
    let api = Api::agreeable().await;
    let mut open = note();
    open["schema"]["additionalProperties"] = json!({"type": "string"});
    let flat = sending(
        &api,
        "patch",
        "edit",
        json!({"application/merge-patch+json": note()}),
    )
    .await;
    let whole = sending(
        &api,
        "post",
        "send",
        json!({"application/merge-patch+json": open}),
    )
    .await;
    for patch in [
        json!({"title": null, "state": null, "tags": null, "owner": null}),
        json!({"owner": {"name": null}, "labels": {"a": null, "b": "c"}}),
    ] {
        flat.call("edit", patch.clone()).await.expect_success();
        assert_eq!(api.last().text(), patch.to_string());
        whole
            .call("send", json!({"body": patch}))
            .await
            .expect_success();
        assert_eq!(api.last().text(), patch.to_string());
    }
    // The other arguments are still repaired, and the null outlives that.
    let sent = json!({"stars": "3", "owner": {"name": null}, "select": null});
    flat.call("edit", sent).await.expect_success();
    assert_eq!(api.last().text(), r#"{"stars":3,"owner":{"name":null}}"#);
    flat.call("edit", json!({"stars": "null"}))
        .await
        .expect_invalid("stars");
    let published = &flat.tool("edit").await["inputSchema"]["properties"];
    let text_or_null = json!({"anyOf": [{"type": "string"}, {"type": "null"}]});
    assert_eq!(published["title"], text_or_null);
    assert_eq!(
        published["owner"]["anyOf"][0]["properties"]["name"],
        text_or_null
    );
}

#[tokio::test]
async fn an_update_forwards_or_refuses_an_empty_value_and_never_drops_it() {
    let api = Api::agreeable().await;
    for (method, id) in [("put", "save"), ("patch", "save"), ("post", "updateNote")] {
        let client = sending(&api, method, id, json!({"application/json": note()})).await;
        client
            .call(id, json!({"due": null, "title": ""}))
            .await
            .expect_success();
        assert_eq!(api.last().text(), r#"{"due":null,"title":""}"#);
        let before = api.count();
        for (arguments, named) in [
            (json!({"title": null}), "title"),
            (json!({"owner": {"name": null}}), "owner.name"),
            (json!({"stars": ""}), "stars"),
            (json!({"due": "null"}), "due"),
        ] {
            client.call(id, arguments).await.expect_invalid(named);
        }
        for form in ["application/x-www-form-urlencoded", "multipart/form-data"] {
            let client = sending(&api, method, id, json!({form: note()})).await;
            client
                .call(id, json!({"due": null}))
                .await
                .expect_invalid("cannot carry null");
            client
                .call(id, json!({"tags": []}))
                .await
                .expect_invalid("cannot carry null");
        }
        assert_eq!(api.count(), before);
    }
    let id = "createReplicaSet";
    let client = sending(&api, "post", id, json!({"application/json": note()})).await;
    client
        .call(id, json!({"title": null, "due": null}))
        .await
        .expect_success();
    assert_eq!(api.last().text(), r#"{"due":null}"#);
}

const DOT: &str = "data:image/png;name=dot.png;base64,Lg==";
const DOT_PART: &str =
    "name=\"file\"; filename=\"dot.png\"\r\nContent-Type: image/png\r\n\r\n.\r\n";

#[tokio::test]
async fn every_form_of_a_file_goes_as_a_file() {
    let api = Api::agreeable().await;
    let binary = json!({"type": "string", "format": "binary"});
    let list = |items: &Value| json!({"type": "array", "items": items});
    let optional = |schema: &Value| json!({"anyOf": [schema, {"type": "null"}]});
    let object = |file: Value| json!({"type": "object", "properties": {"file": file}});
    let one = json!({"file": DOT});
    let two = json!({"file": [DOT, DOT]});
    let in_body = json!({"body": one});
    for (schema, arguments, count) in [
        (object(optional(&binary)), &one, 1),
        (
            object(optional(
                &json!({"type": "string", "contentMediaType": "application/octet-stream"}),
            )),
            &one,
            1,
        ),
        (object(json!({})), &one, 1),
        (object(json!({"description": "The file"})), &one, 1),
        (
            object(json!({"oneOf": [{"type": "string", "format": "uri"}, binary]})),
            &one,
            1,
        ),
        (object(list(&binary)), &two, 2),
        (object(list(&json!({}))), &two, 2),
        (object(optional(&list(&binary))), &two, 2),
        (
            json!({"oneOf": [object(binary.clone()), {"required": ["url"]}]}),
            &in_body,
            1,
        ),
        (
            json!({"type": "object", "additionalProperties": binary}),
            &in_body,
            1,
        ),
    ] {
        let client = posting(&api, "multipart/form-data", json!({"schema": schema})).await;
        assert_says(&client.tool("post").await.to_string(), "base64");
        client
            .call("post", arguments.clone())
            .await
            .expect_success();
        assert_eq!(
            api.last().text().matches(DOT_PART).count(),
            count,
            "{schema}"
        );
    }

    let files =
        json!({"in": "formData", "name": "file", "type": "array", "items": {"type": "file"}});
    let swagger = json!({"swagger": "2.0", "paths": {"/": {"post": {"operationId": "post", "parameters": [files]}}}});
    api.connect(import(&swagger))
        .await
        .call("post", two)
        .await
        .expect_success();
    assert_eq!(api.last().text().matches(DOT_PART).count(), 2);
}

#[tokio::test]
async fn only_a_file_goes_as_a_file() {
    let api = Api::agreeable().await;
    let binary = json!({"type": "string", "format": "binary"});
    let fields = json!({"any": {}, "link": {"anyOf": [binary, {"type": "string"}]}, "title": {"type": "string"}});
    let client = posting(
        &api,
        "multipart/form-data",
        json!({"schema": {"properties": fields}}),
    )
    .await;
    client
        .call(
            "post",
            json!({"any": 5, "link": "https://a.test/a.png", "title": DOT}),
        )
        .await
        .expect_success();
    assert!(
        !api.last().text().contains("filename"),
        "{}",
        api.last().text()
    );

    // Django REST offers each body in all three media types, and only the last can carry a file.
    let content = json!({"schema": {"properties": {"file": binary, "title": {"type": "string"}}}});
    let offers = json!({"application/json": content, "application/x-www-form-urlencoded": content, "multipart/form-data": content});
    let client = sending(&api, "post", "add", offers).await;
    client
        .call("add", json!({"title": "a"}))
        .await
        .expect_success();
    assert_eq!(api.last().text(), r#"{"title":"a"}"#);
    client
        .call("add", json!({"title": "a", "file": DOT}))
        .await
        .expect_success();
    assert_says(api.last().text(), DOT_PART);
}

#[tokio::test]
async fn a_path_is_never_uploaded_as_the_content() {
    let api = Api::agreeable().await;
    let binary = json!({"type": "string", "format": "binary"});
    let part = posting(
        &api,
        "multipart/form-data",
        json!({"schema": {"properties": {"body": binary}}}),
    )
    .await;
    let whole = posting(&api, "application/octet-stream", json!({"schema": binary})).await;
    for client in [&part, &whole] {
        for path in [
            "/home/me/My Report.pdf",
            "/etc/hosts",
            "./a",
            "../a",
            "~/notes",
            "C:\\Users\\me\\a.docx",
            "c:/a",
            "\\\\host\\share\\a",
            "file:///tmp/a",
            "report.PDF\n",
            "data/report.csv",
            "@report.csv",
            "My Report (1).pdf",
            "reports/Q1 & Q2, final.odt",
        ] {
            client
                .call("post", json!({"body": path}))
                .await
                .expect_error("no path can be read");
        }
        let link = client.call("post", json!({"body": "https://a.test/a.png"}));
        link.await.expect_error("opens no link");
    }
    assert_eq!(api.count(), 0);
    for text in [
        "hello",
        "a.test",
        "1.5",
        "/* empty */",
        "// empty",
        "/bin\n/usr/bin\n",
        "See a.pdf first",
        "a/b",
    ] {
        whole
            .call("post", json!({"body": text}))
            .await
            .expect_success();
        assert_eq!(api.last().text(), text);
    }
}

#[tokio::test]
async fn a_file_is_taken_as_an_upload_is() {
    let api = Api::agreeable().await;
    let binary = json!({"type": "string", "format": "binary"});
    let properties = json!({"file": binary, "more": {"type": "array", "items": binary}});
    let content = json!({"multipart/form-data": {"schema": {"properties": properties}}});
    let post = json!({"operationId": "post", "requestBody": {"content": content}});
    let described = description(json!({"/": {"post": post}}));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.csv"), "a,b").unwrap();
    std::fs::write(folder.path().join("b.txt"), "four").unwrap();
    let mut variables = vec![
        ("MCP_UPLOAD_FOLDERS", folder.path().to_str().unwrap()),
        ("MCP_MAX_UPLOAD_BYTES", "7"),
    ];
    let has_part = |name: &str, rest: &str| {
        let part = format!("name=\"{name}\"; filename={rest}\r\n");
        assert!(api.last().text().contains(&part), "{}", api.last().text());
    };
    let local = api.connect_with(&described, &variables).await;
    let arguments = json!({"file": "a.csv", "more": ["plain", "./b.txt"]});
    local.call("post", arguments).await.expect_success();
    has_part("file", "\"a.csv\"\r\nContent-Type: text/csv\r\n\r\na,b");
    has_part("more", "\"b.txt\"\r\nContent-Type: text/plain\r\n\r\nfour");
    let large = local.call("post", json!({"more": ["b.txt", "b.txt"]}));
    large.await.expect_error("over the limit of 7 bytes");

    variables.push(("MCP_REMOTE_CALLERS", "true"));
    let remote = api.connect_with(&described, &variables).await;
    let listed = &remote.tool("post").await["_meta"]["openai/fileParams"];
    assert_eq!(*listed, json!(["file", "more"]));
    let path = remote.call("post", json!({"file": "a.csv"})).await;
    path.expect_error("no path is read for a remote caller");
    let file = json!({"download_url": "data:,c", "file_id": "1", "file_name": "c.csv"});
    let sent = remote.call("post", json!({"file": file})).await;
    sent.expect_success();
    has_part("file", "\"c.csv\"\r\nContent-Type: text/csv\r\n\r\nc");
    assert_eq!(api.count(), 2);
}

#[tokio::test]
async fn a_post_to_one_thing_is_an_update_unless_it_creates_or_reads() {
    let api = Api::agreeable().await;
    for (path, id, is_update) in [
        ("/users/{id}", "postUser", true),
        ("/users/{id}/profile", "saveProfile", true),
        ("/users/{id}", "createUser", false),
        ("/users/{id}", "searchUser", false),
        ("/users/{id}/notes", "postNote", false),
    ] {
        let operation = json!({
            "operationId": id,
            "parameters": [parameter("path", "id", "string")],
            "requestBody": {"content": {"application/json": {"schema": {
                "type": "object",
                "properties": {"name": {"type": "string"}, "phone": {"type": "string"}},
            }}}},
        });
        let client = api
            .connect(with_paths(json!({path: {"post": operation}})))
            .await;
        let tool = client.tools().await[0]["name"].as_str().unwrap().to_owned();
        let result = client
            .call(&tool, json!({"id": "1", "name": "a", "phone": null}))
            .await;
        if is_update {
            result.expect_invalid("phone");
        } else {
            result.expect_success();
            assert_eq!(api.last().text(), r#"{"name":"a"}"#);
        }
    }
}
