//! Uploads over HTTP.

use tokio::sync::mpsc;

use super::*;

const NOT_YET: &str = "Ask the user to upload it at";

/// The link in an error, and what the model is told to send afterwards.
fn page_of(result: &CallResult) -> (String, String) {
    let text = result.expect_error(NOT_YET).text();
    let link = text.split(' ').find(|word| word.contains("?upload="));
    let reference = text.split('"').nth(1).unwrap();
    (link.unwrap().to_owned(), reference.to_owned())
}

#[tokio::test]
async fn chatgpts_form_is_published_and_each_form_is_accepted() {
    let client = Client::http(FIXTURE).connect().await;
    let tool = client.tool("names").await;
    assert_eq!(
        tool["_meta"]["openai/fileParams"],
        json!(["cover", "pages"])
    );
    let properties = &tool["inputSchema"]["properties"];
    for file in [&properties["cover"], &properties["pages"]["items"]] {
        let fields: Vec<_> = file["properties"].as_object().unwrap().keys().collect();
        assert_eq!(
            fields,
            ["download_url", "file_id", "mime_type", "file_name"]
        );
        assert_eq!(file["required"], json!(["download_url", "file_id"]));
    }
    let object =
        |name: &str| json!({"download_url": "data:,hi", "file_id": "1", "file_name": name});
    let pages = json!([
        object("b&c.txt"),
        upload("d.txt", "hi"),
        object("e").to_string()
    ]);
    let named = client.call("names", json!({"Cover": object("a.txt"), "pages": pages}));
    assert_eq!(named.await.text(), "a.txt b&c.txt d.txt e");
    let bad = attach(&client, "data:;base64,!").await;
    bad.expect_error("not valid base64");
    let text = "x#file_details&rest";
    let whole = attach(&client, format!("data:text/plain,{text}")).await;
    assert_eq!(whole.structured()["start"], text);
}

#[tokio::test]
async fn a_url_in_the_servers_own_network_is_not_fetched() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let client = Client::http(FIXTURE).connect().await;
    for host in ["127.0.0.1", "localhost"] {
        let url = format!("https://{host}:{port}/a.csv");
        let refusal = attach(&client, json!({"download_url": url, "file_id": "1"})).await;
        refusal.expect_error("is not at a public address");
    }
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn a_path_leads_to_the_page_and_the_file_is_only_its_callers() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("receipt.txt");
    fs::write(&path, "on the server").unwrap();
    let server = with_callers().env("MCP_UPLOAD_FOLDERS", text_of(folder.path()));
    let ada = server.connect().await;
    let (link, reference) = page_of(&attach(&ada, text_of(&path)).await);
    assert!(link.starts_with(ada.endpoint()), "{link}");
    assert_eq!(page_of(&attach(&ada, &*reference).await).0, link);

    let page = visit(&ada, "GET", &link).send().await;
    assert!(page.expect_status(200).text().contains("receipt.txt"));
    let part = visit(&ada, "PUT", &link).header("content-range", "bytes 4-7/8");
    part.body("5678").send().await.expect_status(400);
    for (header, value) in [
        ("content-type", "Multipart/Form-Data; boundary=a"),
        ("content-encoding", "gzip"),
    ] {
        let wrapped = visit(&ada, "PUT", &link).header(header, value);
        wrapped.body("wrapped").send().await.expect_status(415);
    }
    let cut_name = visit(&ada, "PUT", &format!("{link}&name=R&D.txt"));
    cut_name.body("a").send().await.expect_status(400);
    let contents = "from the user".repeat(50_000);
    let put = || visit(&ada, "PUT", &link).body(&*contents).send();
    put().await.expect_status(200);
    put().await.expect_status(409);
    for file in [&reference, &link, &format!("{link}&name=a")] {
        let received = attach(&ada, &**file).await;
        assert_eq!(received.structured()["name"], "receipt.txt");
        assert_eq!(received.structured()["size"], contents.len());
    }
    let copy = ada.call("copy", json!({"file": reference})).await;
    assert!(copy.download().await == contents.as_bytes());

    let bob = Client::url(ada.endpoint()).bearer("bob").connect().await;
    let stolen = attach(&bob, &*reference).await;
    stolen.expect_error("there is no such upload");
    let as_download = link.replace("upload=", "download=");
    let as_download = visit(&ada, "GET", &as_download).send().await;
    as_download.expect_status(404);
    let (other_link, _) = page_of(&ada.call("attach", json!({})).await);
    assert_ne!(other_link, link);
}

#[tokio::test]
async fn a_client_that_opens_urls_needs_one_call_also_with_a_question_and_a_task() {
    for era in ERAS {
        let (opened, mut links) = mpsc::unbounded_channel();
        let answer = move |question: &Value| match question["url"].as_str() {
            Some(link) => {
                opened.send(link.to_owned()).unwrap();
                Answer::Accept(Value::Null)
            }
            None => Answer::Accept(json!({"sure": true})),
        };
        let client = Client::http(FIXTURE).era(era).on_elicitation(answer);
        let client = client.connect().await;
        for tool in ["attach", "attach_confirmed"] {
            let user = async {
                let link = links.recv().await.unwrap() + "&name=..%2Fa.csv";
                let put = visit(&client, "PUT", &link).body("a,b").send().await;
                put.expect_status(200);
            };
            let (result, ()) = tokio::join!(client.call(tool, json!({})), user);
            let expected =
                json!({"name": "a.csv", "media_type": "text/csv", "size": 3, "start": "a,b"});
            assert_eq!(result.decode::<Value>(), expected);
        }
        assert!(links.is_empty());
    }
}

#[tokio::test]
async fn a_user_may_be_slow_or_say_no() {
    let slow = Client::http(FIXTURE).on_elicitation(|_| Answer::Accept(Value::Null));
    let slow = slow.env("MCP_MAX_UPLOAD_BYTES", "3").connect().await;
    let (link, reference) = page_of(&slow.call("attach_quickly", json!({})).await);
    assert_eq!(slow.questions()[0]["params"]["url"], link);
    let large = visit(&slow, "PUT", &link).body("1234").send().await;
    assert!(large.expect_status(413).text().contains("limit of 3 bytes"));
    let empty = visit(&slow, "PUT", &link).send().await;
    empty.expect_status(200);
    assert_eq!(attach(&slow, reference).await.structured()["size"], 0);

    let unwilling = Client::http(FIXTURE).on_elicitation(|_| Answer::Decline);
    let result = unwilling.call_once("attach", json!({})).await;
    result.expect_error("the user chose not to upload");
}

#[tokio::test]
async fn the_advice_for_each_file_of_a_list_leads_to_the_whole_list() {
    let client = with_callers().connect().await;
    let mut pages = ["a.txt".to_owned(), "b.txt".to_owned()];
    for number in 1..=pages.len() {
        let refusal = client.call("names", json!({"pages": pages})).await;
        refusal.expect_error(&format!("file {number} of 2"));
        refusal.expect_error(&format!(
            "as item {number} of the list, and keep the others"
        ));
        let (link, reference) = page_of(&refusal);
        let put = visit(&client, "PUT", &link).body("page");
        let put = put.header("content-type", "application/x-www-form-urlencoded");
        put.send().await.expect_status(200);
        pages[number - 1] = reference;
    }
    let named = client.call("names", json!({"pages": pages})).await;
    assert_eq!(named.text(), "a.txt b.txt");
    let first = attach(&client, &*pages[0]).await;
    assert_eq!(first.structured()["media_type"], "text/plain");
    let schema = &client.tool("names").await["inputSchema"];
    let advice = schema["properties"]["pages"]["description"].as_str();
    assert!(advice.unwrap().starts_with("One item for each file"));
}

#[tokio::test]
async fn only_a_tool_that_writes_refuses_a_file_with_a_masked_secret() {
    let client = with_callers().connect().await;
    let file = upload("settings.env", b"\xff\nTOKEN=[SECRET:FILES_TOKEN]\n");
    let refusal = attach(&client, &*file).await;
    refusal.expect_error("holds [SECRET:FILES_TOKEN], the marker");
    let read = client.call("attach_quickly", json!({"file": file})).await;
    read.expect_success();
}
