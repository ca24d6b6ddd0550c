//! What surrounds a simulated server: the author's log, a verifier and a receiver. Each fails at times.

use std::{
    collections::HashSet,
    ops::Range,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use fastrand::Rng;
use futures_util::future::BoxFuture;
use http::{HeaderMap, Response, StatusCode};
use serde_json::{Value, json};
use url::Url;

use crate::{
    Caller,
    extensions::{
        events::webhooks::network::{Fault, Network},
        interface::{Unverified, Verifier},
    },
    prelude::*,
};

#[derive(Clone)]
pub struct Outside(Arc<Mutex<Facts>>);

pub struct Facts {
    /// The ids that the log still has. The first event has the id 1.
    pub log: Range<u64>,
    pub faults_in_100: u32,
    /// How the receiver answers a notice, if it knows only events.
    pub notice_status: Option<StatusCode>,
    /// Whether it answers some events with 410.
    pub is_choosy: bool,
    /// The events that it has so answered.
    pub unwanted: HashSet<u64>,
    /// The body of each post that it has taken, in order. It drops one whose id it knows.
    pub taken: Vec<Value>,
    known_ids: HashSet<String>,
    pub dropped: usize,
    pub posts: usize,
    rng: Rng,
}

impl Outside {
    pub fn new(rng: Rng) -> Self {
        Self(Arc::new(Mutex::new(Facts {
            log: 1..1,
            faults_in_100: 0,
            notice_status: None,
            is_choosy: false,
            unwanted: HashSet::new(),
            taken: Vec::new(),
            known_ids: HashSet::new(),
            dropped: 0,
            posts: 0,
            rng,
        })))
    }

    pub fn facts(&self) -> MutexGuard<'_, Facts> {
        self.0.lock().unwrap()
    }
}

impl Facts {
    /// Whether the subscriber may have to do without this event.
    pub fn may_miss(&self, id: u64) -> bool {
        id < self.log.start || self.unwanted.contains(&id)
    }

    fn fails(&mut self) -> bool {
        self.rng.u32(..100) < self.faults_in_100
    }
}

#[mcp_server(name = "log", state = Outside)]
pub mod log {
    use super::*;

    /// An entry was added.
    #[mcp_event]
    async fn added(
        outside: State<Outside>,
        cursor: Option<u64>,
        limit: usize,
    ) -> ToolResult<Events<u64, u64>> {
        let mut facts = outside.facts();
        if facts.fails() {
            return Err("the database is away".into());
        }
        let Range { start, end } = facts.log;
        Ok(match cursor {
            None => Events::starting_at(end - 1),
            Some(last) if last >= end => Events::starting_at(end - 1),
            Some(last) if last + 1 < start => Events::starting_at(start - 1),
            Some(last) => Events::new((last + 1..end).take(limit), |id| *id),
        })
    }
}

impl Network for Outside {
    fn post(
        &self,
        _: Url,
        headers: HeaderMap,
        body: Vec<u8>,
    ) -> BoxFuture<'_, Result<Response<Vec<u8>>, Fault>> {
        let mut facts = self.facts();
        let mut response = Response::new(Vec::new());
        let body: Value = serde_json::from_slice(&body).unwrap();
        facts.posts += 1;
        if body["type"] == "verification" {
            *response.body_mut() = json!({"challenge": body["challenge"]}).to_string().into();
        } else if facts.fails() {
            *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
        } else if let Some(status) = facts.notice_status.filter(|_| body["type"] == "gap") {
            *response.status_mut() = status;
        } else if facts.is_choosy && facts.rng.u32(..8) == 0 {
            facts.unwanted.extend(body["data"]["result"].as_u64());
            *response.status_mut() = StatusCode::GONE;
        } else if facts
            .known_ids
            .insert(headers["webhook-id"].to_str().unwrap().to_owned())
        {
            facts.taken.push(body);
        } else {
            facts.dropped += 1;
        }
        let loses_answer = facts.fails();
        let delay = Duration::from_millis(facts.rng.u64(..4) * 50);
        Box::pin(async move {
            tokio::time::sleep(delay).await;
            if loses_answer {
                Err(Fault::Timeout)
            } else {
                Ok(response)
            }
        })
    }
}

impl Verifier for Outside {
    fn proof(&self, caller: &Caller) -> Option<Secret> {
        Some(caller.id().into())
    }

    fn verify_again<'a>(
        &'a self,
        proof: &'a Secret,
    ) -> BoxFuture<'a, Result<Arc<Caller>, Unverified>> {
        let verdict = match self.facts().fails() {
            true => Err(Unverified::Unavailable),
            false => Ok(Arc::new(Caller::new(proof.expose()))),
        };
        Box::pin(std::future::ready(verdict))
    }
}
