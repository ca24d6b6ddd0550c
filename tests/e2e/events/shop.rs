//! A server with events, whose data and whose faults a test controls.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, SystemTime},
};

use mcp_runtime::{
    Caller, ServerHandle, Shutdown,
    hooks::{Access, Denied, Record},
    http::{AuthError, HttpOptions, VerifiedToken},
    prelude::*,
    testing::Client,
};
use serde_json::{Value, json};

pub const SECRET: &str = "the-token-of-this-shop-1234567890";

#[mcp_type]
#[derive(Clone)]
pub struct Order {
    pub id: u64,
    pub note: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Behaviour {
    #[default]
    Right,
    Fails,
    Panics,
    RepeatsCursor,
    SharesPositions,
    GoesBackwards,
    IgnoresMissingCursor,
    LosesShop,
    /// It fetches `limit` orders of all shops, and then filters them.
    FiltersLate,
}

#[derive(Clone, Copy, Default)]
pub enum Verdict {
    #[default]
    Yes,
    No,
    None,
    /// Only the policy can say this.
    Hidden,
}

#[derive(Default)]
pub struct Facts {
    /// Each with its shop and its time.
    pub orders: Vec<(String, SystemTime, Order)>,
    /// The orders up to this id are no longer kept.
    pub forgotten: u64,
    pub behaviour: Behaviour,
    pub policy: Verdict,
    pub verifier: Verdict,
    pub token_expiry: Option<SystemTime>,
    /// The method, the name and the outcome of each.
    pub records: Vec<String>,
    /// What was added to the records, as `key=value`.
    pub fields: Vec<String>,
    handle: Option<ServerHandle>,
}

#[derive(Clone, Default)]
pub struct Shop(Arc<Mutex<Facts>>);

#[derive(Config)]
pub struct Settings {
    shop_token: Option<Secret>,
}

#[mcp_server(name = "shop", config = Settings, state = Shop)]
mod offers {
    use super::*;

    /// An order was placed.
    #[mcp_event(name = "order.placed")]
    async fn order_placed(
        state: State<Shop>,
        shop: String,
        cursor: Option<u64>,
        limit: usize,
    ) -> ToolResult<Events<Order, u64>> {
        let behaviour = state.facts().behaviour;
        assert!(behaviour != Behaviour::Panics, "the shop is on fire");
        let facts = state.facts();
        let newest = facts.orders.len() as u64;
        let last = match (cursor, behaviour) {
            (_, Behaviour::Fails) => return Err(format!("no database at {SECRET}").into()),
            (_, Behaviour::LosesShop) => {
                return Err(ToolError::not_found("There is no such shop."));
            }
            (None, Behaviour::IgnoresMissingCursor) => 0,
            (None, _) => return Ok(Events::starting_at(newest)),
            (Some(last), _) if last < facts.forgotten => {
                return Ok(Events::starting_at(facts.forgotten));
            }
            (Some(last), Behaviour::RepeatsCursor) => last - 1,
            (Some(last), _) => last,
        };
        if behaviour == Behaviour::FiltersLate {
            let end = newest.min(last + limit as u64);
            let page = &facts.orders[last as usize..end as usize];
            let ours = page.iter().filter(|(name, ..)| *name == shop);
            let events = Events::new(ours.map(|(.., order)| order.clone()), |order| order.id);
            return Ok(events.read_up_to(end, end < newest));
        }
        let later = facts
            .orders
            .iter()
            .filter(|(name, _, order)| *name == shop && order.id > last);
        let mut rows: Vec<_> = later.take(limit).collect();
        if behaviour == Behaviour::GoesBackwards {
            rows.reverse();
        }
        let has_all = rows.len() < limit;
        let events = Events::new(rows, |(_, _, order)| match behaviour {
            Behaviour::SharesPositions => newest,
            _ => order.id,
        });
        let events = events
            .times(|(_, time, _)| *time)
            .map(|(_, _, order)| order.clone());
        Ok(if has_all {
            events.read_up_to(newest, false)
        } else {
            events
        })
    }

    /// The books were closed.
    #[mcp_event(scopes = ["books:read"], tags = ["books"], rate = "2/day")]
    async fn books_closed(cursor: Option<String>, _limit: u32) -> Events<u32> {
        match cursor.as_deref() {
            None => Events::starting_at("start".to_owned()),
            Some("start") => Events::new([2026], |year| format!("after {year}"))
                .ids(|year| format!("year-{year}")),
            Some(_) => Events::new([], |_| String::new()),
        }
    }

    /// The supplier has called.
    #[mcp_event(requires = ["SHOP_TOKEN"], tags = ["supplies"])]
    async fn supplier_called(
        settings: Env<Settings>,
        _cursor: Option<bool>,
        _limit: u64,
    ) -> Events<Order, bool> {
        Events::starting_at(settings.shop_token.is_some())
    }
}

impl Shop {
    pub fn facts(&self) -> MutexGuard<'_, Facts> {
        self.0.lock().unwrap()
    }

    pub fn place(&self, shop: &str, note: &str) {
        self.place_at(shop, note, SystemTime::now());
    }

    pub fn place_at(&self, shop: &str, note: &str, time: SystemTime) {
        let mut facts = self.facts();
        let order = Order {
            id: facts.orders.len() as u64 + 1,
            note: note.to_owned(),
        };
        facts.orders.push((shop.to_owned(), time, order));
        drop(facts);
        self.notify();
    }

    pub fn notify(&self) {
        let handle = self.facts().handle.clone();
        handle.unwrap().notify("order.placed");
    }

    /// Its streams and webhooks wait an hour for anything that it does not notify them of.
    pub fn server(&self) -> Server<Settings> {
        let judge = self.clone();
        let policy = move |_: Access| {
            std::future::ready(match judge.facts().policy {
                Verdict::Yes => Ok(()),
                Verdict::No => Err(Denied::because("You have left the shop.")),
                Verdict::Hidden => Err(Denied::hidden()),
                Verdict::None => Err("the directory is away".into()),
            })
        };
        let recorder = self.clone();
        let record = move |record: &Record| {
            let [method, name] = [record.method(), record.name()].map(Option::unwrap_or_default);
            let line = format!("{method} {name} {}", record.outcome());
            let fields = record.fields().map(|(key, value)| format!("{key}={value}"));
            recorder.facts().fields.extend(fields);
            recorder.facts().records.push(line);
        };
        let server = offers::server().with_state(self.clone());
        let server = server.authorize(policy).on_finished(record);
        self.facts().handle = Some(server.handle());
        server
    }

    pub async fn client(&self, variables: &[(&str, &str)]) -> Client {
        let connect = Client::in_memory(self.server())
            .env("SHOP_TOKEN", SECRET)
            .env("MCP_EVENT_POLL_MS", "3600000");
        let add = |connect: mcp_runtime::testing::Connect, (key, value): &(&str, &str)| {
            connect.env(*key, *value)
        };
        variables.iter().fold(connect, add).connect().await
    }

    /// Serves HTTP on loopback. A token is its caller's id, and then its scopes.
    pub async fn serve(&self, server: Server<Settings>) -> Served {
        let judge = self.clone();
        let verifier = move |token: Secret| {
            let mut words = token.expose().split('+');
            let caller = Caller::new(words.next().unwrap()).with_scopes(words);
            let facts = judge.facts();
            std::future::ready(match facts.verifier {
                Verdict::Yes => Ok(facts
                    .token_expiry
                    .into_iter()
                    .fold(VerifiedToken::new(caller), VerifiedToken::expires_at)),
                Verdict::No | Verdict::Hidden => {
                    Err(AuthError::unauthenticated("The token was revoked"))
                }
                Verdict::None => Err(AuthError::unavailable("the issuer is away")),
            })
        };
        Served::start(server.http(HttpOptions::new().verifier(verifier))).await
    }
}

pub struct Served {
    url: String,
    shutdown: Shutdown,
}

impl Served {
    pub async fn start(server: Server<Settings>) -> Self {
        let shutdown = Shutdown::new();
        let router = server.shutdown(shutdown.clone()).into_router().unwrap();
        let url = format!("{}/mcp", listen(router).await);
        Self { url, shutdown }
    }

    pub async fn stop(&self) {
        self.shutdown.begin();
        self.shutdown.finished().await;
    }

    pub async fn client(&self, token: &str) -> Client {
        Client::url(&self.url).bearer(token).connect().await
    }
}

/// Gives the origin.
pub async fn listen(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    origin
}

/// The parameters for the orders of the shop `north`, and these.
pub fn north(more: Value) -> Value {
    let mut params = json!({"name": "order.placed", "arguments": {"shop": "north"}});
    for (key, value) in more.as_object().unwrap() {
        params[key] = value.clone();
    }
    params
}

pub async fn until<T>(mut look: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..6000 {
        if let Some(found) = look().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it never happened");
}
