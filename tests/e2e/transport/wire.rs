//! Messages and HTTP requests, written out so that a test controls every byte.

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::process::{KEY, soon};

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params, "id": id.into() })
}

pub fn initialize() -> Value {
    let params = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": { "elicitation": {} },
        "clientInfo": { "name": "transport-tests", "version": "1" },
    });
    request("initialize", "initialize", params)
}

pub fn ping(id: impl Into<Value>) -> Value {
    request(id, "ping", json!({}))
}

pub fn call(id: impl Into<Value>, tool: &str, arguments: Value) -> Value {
    request(
        id,
        "tools/call",
        json!({ "name": tool, "arguments": arguments }),
    )
}

/// A call of a tool that waits to be released. The tag is also its id.
pub fn held(tool: &str, tag: &str) -> Value {
    call(
        tag,
        &format!("{tool}_until_released"),
        json!({ "tag": tag }),
    )
}

pub fn cancel(id: impl Into<Value>) -> Value {
    let params = json!({ "requestId": id.into() });
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params })
}

/// A legacy client's answer to a question.
pub fn decline(question: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "decline" } })
}

pub fn listen() -> Value {
    let params = json!({ "notifications": { "toolsListChanged": true } });
    modern(request("listen", "subscriptions/listen", params))
}

pub fn modern(mut request: Value) -> Value {
    let meta = &mut request["params"]["_meta"];
    meta["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
    meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
    request
}

pub fn with_progress(mut request: Value) -> Value {
    request["params"]["_meta"]["progressToken"] = json!("progress");
    request
}

#[track_caller]
pub fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("no text in {reply}"))
}

/// A request to the fixture. It starts as an authorized POST of a ping to `/mcp`.
#[derive(Clone)]
pub struct Http {
    pub port: u16,
    line: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Http {
    pub fn new(port: u16) -> Self {
        Self {
            port,
            line: "POST /mcp".into(),
            headers: Vec::new(),
            body: Vec::new(),
        }
        .with("host", &format!("127.0.0.1:{port}"))
        .with("connection", "close")
        .with("content-type", "application/json")
        .with("accept", "application/json, text/event-stream")
        .bearer(KEY)
        .message(&ping(1))
    }

    /// Sets the method and the path, as in `GET /health`.
    pub fn to(&self, line: &str) -> Self {
        let request = Self {
            line: line.into(),
            ..self.clone()
        };
        if line.starts_with("POST") {
            request
        } else {
            request.body("")
        }
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        self.without(name).also(name, value)
    }

    pub fn also(&self, name: &str, value: &str) -> Self {
        let mut request = self.clone();
        request.headers.push((name.into(), value.into()));
        request
    }

    pub fn without(&self, name: &str) -> Self {
        let mut request = self.clone();
        request.headers.retain(|(known, _)| known != name);
        request
    }

    pub fn bearer(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    pub fn body(&self, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        let request = self.with("content-length", &body.len().to_string());
        Self { body, ..request }
    }

    /// Sets the body, and the headers that a modern message must come with.
    pub fn message(&self, message: &Value) -> Self {
        let params = &message["params"];
        let mut request = self.body(message.to_string());
        if let Some(version) = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str() {
            request = request.with("mcp-protocol-version", version);
            request = request.with("mcp-method", message["method"].as_str().unwrap());
            if let Some(name) = params["name"].as_str() {
                request = request.with("mcp-name", name);
            }
        }
        request
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Self {
        self.message(&call(1, tool, arguments))
    }

    pub fn bytes(&self) -> Vec<u8> {
        let headers = self
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"));
        let head = format!(
            "{} HTTP/1.1\r\n{}\r\n",
            self.line,
            headers.collect::<String>()
        );
        [head.as_bytes(), &self.body].concat()
    }

    /// Sends the request and leaves the response unread.
    pub async fn open(&self) -> Connection {
        let mut connection = Connection::to(self.port).await;
        connection.stream.write_all(&self.bytes()).await.unwrap();
        connection
    }

    /// Completes a legacy handshake, and gives a request that names its session.
    pub async fn in_session(&self) -> Self {
        let opened = self.message(&initialize()).expect(200).await;
        let session = self.with("mcp-session-id", opened.header("mcp-session-id"));
        let initialized = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        session.message(&initialized).expect(202).await;
        session
    }

    pub async fn expect(&self, status: u16) -> Response {
        self.open().await.response().await.having(status)
    }
}

pub struct Connection {
    pub stream: TcpStream,
    received: Vec<u8>,
}

impl Connection {
    pub async fn to(port: u16) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
        Self {
            stream,
            received: Vec::new(),
        }
    }

    pub async fn read_until(&mut self, text: &str) {
        while !String::from_utf8_lossy(&self.received).contains(text) {
            let length = soon(text, self.stream.read_buf(&mut self.received))
                .await
                .unwrap();
            assert!(
                length > 0,
                "no {text:?} in {}",
                String::from_utf8_lossy(&self.received)
            );
        }
    }

    /// Waits for the first event that holds `text`, and gives its message.
    pub async fn event(&mut self, text: &str) -> Value {
        loop {
            let received = String::from_utf8_lossy(&self.received);
            let events = received
                .lines()
                .filter_map(|line| line.strip_prefix("data:"));
            let mut matching = events.filter(|event| event.contains(text));
            if let Some(message) = matching.find_map(|event| serde_json::from_str(event).ok()) {
                return message;
            }
            let length = soon(text, self.stream.read_buf(&mut self.received)).await;
            assert!(length.unwrap() > 0, "the stream ended without {text:?}");
        }
    }

    /// All that arrives before the server closes the connection.
    pub async fn closed(mut self) -> String {
        let _ = soon(
            "the connection's end",
            self.stream.read_to_end(&mut self.received),
        )
        .await;
        String::from_utf8(self.received).unwrap()
    }

    pub async fn response(self) -> Response {
        let whole = self.closed().await;
        let (head, body) = whole.split_once("\r\n\r\n").expect("no response came");
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Response {
            status,
            head: head.into(),
            body: body.into(),
        }
    }
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    head: String,
    pub body: String,
}

impl Response {
    #[track_caller]
    pub fn having(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn saying(self, text: &str) -> Self {
        assert!(self.body.contains(text), "no {text:?} in {self:#?}");
        self
    }

    /// The header's value, or nothing if there is none.
    pub fn header(&self, name: &str) -> &str {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map_or("", |(_, value)| value)
    }

    pub fn cookies(&self) -> impl Iterator<Item = &str> {
        let lines = self.head.lines();
        lines.filter_map(|line| line.strip_prefix("set-cookie: "))
    }

    /// The body, or the last event of a stream.
    #[track_caller]
    pub fn json(&self) -> Value {
        let event = self
            .body
            .lines()
            .filter_map(|line| line.strip_prefix("data:"))
            .next_back();
        serde_json::from_str(event.unwrap_or(&self.body)).unwrap_or_else(|_| panic!("{self:#?}"))
    }

    pub fn structured(&self) -> Value {
        self.json()["result"]["structuredContent"].take()
    }
}
