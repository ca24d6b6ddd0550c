//! The one connection that all commands share, which is replaced when it fails.

use std::{
    sync::{Arc, Mutex, MutexGuard, Once, PoisonError},
    time::Duration,
};

use futures_util::FutureExt;
use redis::{
    AsyncConnectionConfig, Client, Cmd, FromRedisValue, RedisResult, aio::MultiplexedConnection,
    cmd,
};
use tokio::time::Instant;

use super::durability;

pub(super) const TIMEOUT: Duration = Duration::from_secs(2);
/// The probe keeps a connection busier than this, unless the process was frozen. A firewall may then
/// have dropped the connection without a word.
const LONGEST_TRUSTED_SILENCE: Duration = Duration::from_secs(15);

pub(super) struct Connector {
    pub client: Client,
    current: tokio::sync::Mutex<Option<Arc<Connection>>>,
    durability_report: Once,
}

struct Connection {
    inner: MultiplexedConnection,
    /// When Redis last answered, or `None` once the connection must not be used again.
    last_reply: Mutex<Option<Instant>>,
}

impl Connector {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            current: tokio::sync::Mutex::default(),
            durability_report: Once::new(),
        }
    }

    /// Sends a command at most once, since one that failed may have been applied.
    pub async fn write<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        self.connection().await?.query(command).await
    }

    /// Sends a command that changes nothing, and sends it again if the connection closes under it.
    pub async fn read<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        match self.connection().await?.query(command).await {
            Err(error) if error.is_connection_dropped() => {}
            reply => return reply,
        }
        self.connection().await?.query(command).await
    }

    async fn connection(&self) -> RedisResult<Arc<Connection>> {
        let mut current = self.current.lock().await;
        if let Some(connection) = current.take()
            && connection.is_usable().await
        {
            return Ok(Arc::clone(current.insert(connection)));
        }
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        let inner = self
            .client
            .get_multiplexed_async_connection_with_config(&config)
            .await?;
        self.durability_report.call_once(|| {
            tokio::spawn(durability::report(inner.clone()));
        });
        let connection = Connection {
            inner,
            last_reply: Mutex::new(Some(Instant::now())),
        };
        Ok(Arc::clone(current.insert(Arc::new(connection))))
    }
}

impl Connection {
    async fn query<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        let reply = command.query_async(&mut self.inner.clone()).await;
        // Any other refusal may mean that this server is no longer the primary.
        let is_sound = reply
            .as_ref()
            .err()
            .is_none_or(|error| matches!(error.code(), Some("OOM" | "CROSSSLOT")));
        let mut last_reply = self.last_reply();
        *last_reply = last_reply.and(is_sound.then(Instant::now));
        reply
    }

    /// Finds out, before a command is sent, whether Redis has closed the connection.
    async fn is_usable(&self) -> bool {
        let Some(last_reply) = *self.last_reply() else {
            return false;
        };
        let command = cmd("PING");
        let ping = self.query::<()>(&command);
        if last_reply.elapsed() > LONGEST_TRUSTED_SILENCE {
            return ping.await.is_ok();
        }
        // The client has no `is_closed`. But a command fails at its first poll on a connection that
        // has closed, and is not sent if it is dropped after that poll, so this costs no round trip.
        let first_poll = tokio::task::unconstrained(ping).now_or_never();
        !matches!(first_poll, Some(Err(_)))
    }

    fn last_reply(&self) -> MutexGuard<'_, Option<Instant>> {
        self.last_reply
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
