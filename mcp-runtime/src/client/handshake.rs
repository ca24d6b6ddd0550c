//! Finds the era that a server speaks, and opens the conversation in it.

use std::{sync::Arc, time::Duration};

use serde_json::{Map, Value, json};
use tokio::{sync::oneshot, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Connection, RequestError, Tracker,
    connection::Wire,
    events::Bookmark,
    versions::{LEGACY_VERSION, MODERN_VERSION},
};
use crate::{
    handler::{
        context::{Era, TASKS_EXTENSION, VIEWS_EXTENSION},
        tool::views_capability,
    },
    wire::Method,
    wire::keys,
};

/// A legacy server may never answer a request that comes before `initialize`.
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
/// Some servers hold back the head of a session's stream until its first event.
const STREAM_TIMEOUT: Duration = Duration::from_millis(500);

impl Connection {
    pub(super) async fn shake_hands(&mut self, era: Option<Era>) -> Result<(), RequestError> {
        let discovered = match era {
            Some(Era::Legacy) => None,
            Some(_) => Some(self.discover().await?),
            None => (timeout(PROBE_TIMEOUT, self.discover()).await.ok()).and_then(Result::ok),
        };
        (self.era, self.info) = match discovered {
            Some(info) => (Era::Modern, info),
            None => (Era::Legacy, self.initialize().await?),
        };
        Ok(())
    }

    /// What each modern request has in its `_meta`.
    pub(super) fn modern_meta(&self) -> [(&'static str, Value); 3] {
        let mut capabilities = self.answers.declared();
        let adopts = |extension: &str| {
            self.answers.capabilities.is_none()
                && self.info["capabilities"]["extensions"][extension].is_object()
        };
        if adopts(TASKS_EXTENSION) {
            capabilities["extensions"][TASKS_EXTENSION] = json!({});
        }
        // Without it, the tools that are only for views would be missing from the list.
        if adopts(VIEWS_EXTENSION) {
            capabilities["extensions"][VIEWS_EXTENSION] = views_capability();
        }
        [
            (keys::VERSION, MODERN_VERSION.into()),
            (keys::CLIENT_INFO, client_info(self.answers.name.as_deref())),
            (keys::CAPABILITIES, capabilities),
        ]
    }

    async fn discover(&self) -> Result<Value, RequestError> {
        let params = json!({"_meta": Value::from_iter(self.modern_meta())});
        let result = (self.exchange(Method::Discover.name(), params, &Tracker::default())).await?;
        let versions = &result["supportedVersions"];
        if !(versions.as_array()).is_some_and(|all| all.iter().any(|it| it == MODERN_VERSION)) {
            return Err(RequestError::unanswered(format!(
                "the server does not speak {MODERN_VERSION}; it names {versions}"
            )));
        }
        self.agree_on(MODERN_VERSION);
        Ok(info(
            MODERN_VERSION,
            &result["_meta"][keys::SERVER_INFO],
            &result,
        ))
    }

    pub(super) async fn initialize(&self) -> Result<Value, RequestError> {
        let params = json!({
            "protocolVersion": LEGACY_VERSION,
            "capabilities": self.answers.declared(),
            "clientInfo": client_info(self.answers.name.as_deref()),
        });
        let result =
            (self.exchange(Method::Initialize.name(), params, &Tracker::default())).await?;
        let version = result["protocolVersion"].as_str().ok_or_else(|| {
            RequestError::unanswered("the server's reply to initialize has no `protocolVersion`")
        })?;
        self.agree_on(version);
        self.notify("notifications/initialized", Value::Null)
            .await?;
        self.listen_to_session().await;
        Ok(info(version, &result["serverInfo"], &result))
    }

    fn agree_on(&self, version: &str) {
        if let Wire::Http(http) = &self.wire {
            http.agreed().version = Some(version.to_owned());
        }
    }

    async fn listen_to_session(&self) {
        let Wire::Http(http) = &self.wire else { return };
        if http.agreed().session.is_none() {
            return;
        }
        let (http, (opening, opened)) = (Arc::clone(http), oneshot::channel::<()>());
        let listening = tokio::spawn(async move {
            let stream = http.open_stream(&Bookmark::default()).await;
            drop(opening);
            // A server need not offer this stream.
            if let Ok(stream) = stream {
                let _ = http.listen(stream).await;
            }
        });
        *self.reader.lock().await = Some(AbortOnDropHandle::new(listening));
        let _ = timeout(STREAM_TIMEOUT, opened).await;
    }
}

fn client_info(name: Option<&str>) -> Value {
    json!({"name": name.unwrap_or(env!("CARGO_PKG_NAME")), "version": env!("CARGO_PKG_VERSION")})
}

fn info(version: &str, server: &Value, result: &Value) -> Value {
    let mut info = Map::from_iter([("protocolVersion".to_owned(), version.into())]);
    for (key, value) in [
        ("capabilities", &result["capabilities"]),
        ("serverInfo", server),
        ("instructions", &result["instructions"]),
        ("_meta", &result["_meta"]),
    ] {
        if !value.is_null() {
            info.insert(key.to_owned(), value.clone());
        }
    }
    info.into()
}
