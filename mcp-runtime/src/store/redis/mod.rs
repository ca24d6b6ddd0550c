//! The store on Redis or Valkey. Each method is one round trip, except `spend` in cluster mode.

mod connection;
mod durability;

use std::{
    fmt, slice,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use futures_util::StreamExt;
use redis::{Client, Cmd, FromRedisValue, RedisError, RedisResult, cmd};
use tokio::time::{sleep, timeout};

use super::{Allowance, Listener, Store, StoreError, StoreFuture};
use connection::{Connector, TIMEOUT};

/// A listener only reads, so nothing else would tell it that its connection has died silently.
const PING_INTERVAL: Duration = Duration::from_secs(20);
/// Lua counts in floats, which hold whole microseconds only up to some centuries.
const LONGEST: Duration = Duration::from_secs(50 * 365 * 86_400);

const SWAP: &str = "
local found = redis.call('GET', KEYS[1])
if found ~= (ARGV[1] == '1' and ARGV[2]) then return 0 end
if ARGV[4] == '0' then redis.call('DEL', KEYS[1])
else redis.call('SET', KEYS[1], ARGV[3], 'PX', ARGV[4]) end
return 1";

/// A set is sorted by the time at which each member expires. A Redis that is full judges a script by
/// its first write, so a member is removed without `ZADD`, and added before anything is removed.
const ENTER: &str = "
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
if ARGV[2] == '0' then redis.call('ZREM', KEYS[1], ARGV[1])
else redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1]) end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[2]) then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return redis.call('ZCARD', KEYS[1])";

const MEMBERS: &str = "
local time = redis.call('TIME')
return redis.call('ZRANGEBYSCORE', KEYS[1], time[1] * 1000 + math.floor(time[2] / 1000) + 1, '+inf')";

const SPEND: &str = "
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
for index, key in ipairs(KEYS) do
  local used = math.max((tonumber(redis.call('GET', key)) or 0) - now, 0)
  local wait = used - ARGV[2 * index]
  if wait > 0 then return {index - 1, wait} end
  used = used + ARGV[2 * index - 1]
  redis.call('SET', key, string.format('%.0f', now + used), 'PX', string.format('%.0f', used / 1000 + 1))
end
return false";

/// A [`Store`] on Redis or Valkey. `MCP_STORE_URL` makes one without any code.
///
/// ```
/// use mcp_runtime::{Server, store::RedisStore};
///
/// let store = RedisStore::new("redis://127.0.0.1:6379")?;
/// let server = Server::new("reports", "1.0.0").with_store(store);
/// # Ok::<(), mcp_runtime::store::StoreError>(())
/// ```
pub struct RedisStore {
    connector: Connector,
    /// Whether Redis has refused a script with keys of several slots, as it does in cluster mode.
    is_cluster: AtomicBool,
}

impl RedisStore {
    /// A store at a `redis://` or `rediss://` URL. It connects at its first use, and again after
    /// any failure.
    ///
    /// # Errors
    ///
    /// If that is no such URL.
    pub fn new(url: &str) -> Result<Self, StoreError> {
        // rustls panics if a program links two providers and chooses none. An earlier choice stays.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        Ok(Self {
            connector: Connector::new(Client::open(url)?),
            is_cluster: AtomicBool::new(false),
        })
    }

    pub(crate) fn password(&self) -> Option<&str> {
        let info = self.connector.client.get_connection_info();
        info.redis_settings().password()
    }

    fn read<T: FromRedisValue + Send>(&self, command: &mut Cmd) -> StoreFuture<'_, T> {
        let command = std::mem::take(command);
        Box::pin(async move { self.connector.read(&command).await.map_err(explain) })
    }

    fn write<T: FromRedisValue + Send>(&self, command: &mut Cmd) -> StoreFuture<'_, T> {
        let command = std::mem::take(command);
        Box::pin(async move { self.connector.write(&command).await.map_err(explain) })
    }

    async fn spend_together(
        &self,
        allowances: &[Allowance],
    ) -> RedisResult<Option<(usize, Duration)>> {
        let keys: Vec<_> = allowances.iter().map(Allowance::key).collect();
        let mut spend = script(SPEND, &keys);
        for allowance in allowances {
            spend.arg(micros(allowance.interval()));
            spend.arg(micros(allowance.burst()));
        }
        let refusal: Option<(usize, u64)> = self.connector.write(&spend).await?;
        Ok(refusal.map(|(index, wait)| (index, Duration::from_micros(wait))))
    }

    async fn spend_one_by_one(
        &self,
        allowances: &[Allowance],
    ) -> RedisResult<Option<(usize, Duration)>> {
        for (index, allowance) in allowances.iter().enumerate() {
            if let Some((_, wait)) = self.spend_together(slice::from_ref(allowance)).await? {
                return Ok(Some((index, wait)));
            }
        }
        Ok(None)
    }
}

/// Says what a refusal means for the operator, where Redis's own words do not.
fn explain(error: RedisError) -> StoreError {
    let meaning = match error.code() {
        Some("OOM") => "Redis is full",
        Some("READONLY") => "Redis is read-only, so MCP_STORE_URL must name the primary",
        Some("MOVED" | "ASK") => {
            "Redis is a cluster of several nodes, and MCP_STORE_URL must name one endpoint that serves every key"
        }
        _ => return error.into(),
    };
    format!("{meaning} ({error})").into()
}

/// The text goes with each call, so that a Redis which has restarted needs no second round trip.
fn script(text: &str, keys: &[&str]) -> Cmd {
    let mut command = cmd("EVAL");
    command.arg(text).arg(keys.len()).arg(keys);
    command
}

fn micros(time: Duration) -> u64 {
    time.min(LONGEST).as_micros() as u64
}

fn millis(time: Duration) -> u64 {
    micros(time).div_ceil(1000)
}

impl Store for RedisStore {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        self.read(cmd("GET").arg(key))
    }

    fn swap<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        new: Option<(&'a [u8], Duration)>,
    ) -> StoreFuture<'a, bool> {
        let (value, lifetime) = new.unwrap_or_default();
        if expected.is_none() && !lifetime.is_zero() {
            // Some services bill each command in a script, and this is what the probe sends.
            let mut set = cmd("SET");
            set.arg(key).arg(value).arg("NX");
            return self.write(set.arg("PX").arg(millis(lifetime)));
        }
        let mut swap = script(SWAP, &[key]);
        swap.arg(expected.is_some())
            .arg(expected.unwrap_or_default());
        self.write(swap.arg(value).arg(millis(lifetime)))
    }

    fn enter<'a>(
        &'a self,
        set: &'a str,
        member: &'a str,
        lifetime: Duration,
    ) -> StoreFuture<'a, usize> {
        self.write(script(ENTER, &[set]).arg(member).arg(millis(lifetime)))
    }

    fn members<'a>(&'a self, set: &'a str) -> StoreFuture<'a, Vec<String>> {
        self.read(&mut script(MEMBERS, &[set]))
    }

    fn spend<'a>(
        &'a self,
        allowances: &'a [Allowance],
    ) -> StoreFuture<'a, Option<(usize, Duration)>> {
        Box::pin(async move {
            if !self.is_cluster.load(Relaxed) {
                match self.spend_together(allowances).await {
                    // Redis refuses such a script before it runs, so nothing is counted twice.
                    Err(error) if error.code() == Some("CROSSSLOT") => {
                        self.is_cluster.store(true, Relaxed);
                    }
                    spent => return spent.map_err(explain),
                }
            }
            self.spend_one_by_one(allowances).await.map_err(explain)
        })
    }

    fn publish<'a>(&'a self, channel: &'a str, message: &'a [u8]) -> StoreFuture<'a, ()> {
        self.write(cmd("PUBLISH").arg(channel).arg(message))
    }

    fn listen<'a>(&'a self, channel: &'a str, listener: Listener) -> StoreFuture<'a, ()> {
        Box::pin(async move {
            let subscriber = self.connector.client.get_async_pubsub().await?;
            let (mut sink, mut messages) = subscriber.split();
            sink.subscribe(channel).await?;
            let deliver = async move {
                while let Some(message) = messages.next().await {
                    listener(message.get_payload_bytes().to_vec());
                }
            };
            let ping = async move {
                while let Ok(Ok(_)) = timeout(TIMEOUT, sink.ping::<redis::Value>()).await {
                    sleep(PING_INTERVAL).await;
                }
            };
            tokio::spawn(async {
                tokio::select! {
                    () = deliver => {}
                    () = ping => {}
                }
            });
            Ok(())
        })
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStore").finish_non_exhaustive()
    }
}
