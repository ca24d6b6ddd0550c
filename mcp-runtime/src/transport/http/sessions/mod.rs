//! The sessions of `MCP_HTTP_SESSIONS`, which this process keeps. Each has a stream for change
//! events, and its requests go on when their connection is lost.

mod stream;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, StatusCode};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::error::HttpError;
use super::headers::SESSION_ID;
use crate::handler::context::{Caller, CallerKey};
use crate::service::Session;
use crate::share::{Hold, Owner, Pool, Shortage};
pub(super) use stream::EventStream;

/// A request's stream can be resumed for this long after its end, within the two limits below and
/// its caller's share of what all sessions may keep.
const RESUMABLE_FOR: Duration = Duration::from_secs(60);
const MAX_FINISHED_STREAMS: usize = 64;
const MAX_FINISHED_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) struct SessionLimits {
    pub(super) count: usize,
    pub(super) idle: Duration,
}

pub(super) struct Sessions {
    idle: Duration,
    places: Arc<Pool>,
    resumable_bytes: Arc<Pool>,
    /// A session's place is free as soon as it is closed, although its requests may go on.
    by_id: Mutex<OpenSessions>,
}

type OpenSessions = HashMap<HeaderValue, (Arc<HttpSession>, Hold)>;

pub(super) struct HttpSession {
    pub id: HeaderValue,
    /// There is no caller when authentication is disabled.
    caller: Option<CallerKey>,
    owner: Owner,
    resumable_bytes: Arc<Pool>,
    pub session: Arc<Session>,
    /// This is the stream that a GET request reads.
    pub standalone: Arc<EventStream>,
    /// This cancels the session's requests when it ends.
    pub ended: CancellationToken,
    state: Mutex<State>,
}

struct State {
    last_used: Instant,
    last_stream: u64,
    running: HashMap<u64, Arc<EventStream>>,
    /// Each has its bytes and the time of its end. The oldest comes first.
    finished: VecDeque<(Arc<EventStream>, Hold, Instant)>,
}

impl Sessions {
    pub fn new(limits: SessionLimits, resumable_bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            idle: limits.idle,
            places: Pool::new(limits.count),
            resumable_bytes: Pool::new(resumable_bytes),
            by_id: Mutex::default(),
        })
    }

    /// The state for a handshake, with the random key that will be its id.
    pub fn prepare() -> Result<Arc<Session>, HttpError> {
        let mut key = [0; 16];
        getrandom::fill(&mut key)
            .map_err(|error| HttpError::fault("No session id could be made", error.to_string()))?;
        Ok(Arc::new(Session::new(key)))
    }

    /// Keeps a session whose handshake has succeeded.
    pub fn open(
        self: &Arc<Self>,
        session: Arc<Session>,
        caller: Option<&Caller>,
    ) -> Result<Arc<HttpSession>, HttpError> {
        let owner = Caller::owner(caller);
        let place = self.places.take(owner, 1).map_err(|shortage| {
            let wait = self.first_expiry(owner, shortage);
            HttpError::no_room_for(wait, shortage, "open sessions", "MCP_HTTP_MAX_SESSIONS")
        })?;
        let id = format!("{:032x}", u128::from_be_bytes(session.key));
        let opened = Arc::new(HttpSession {
            id: id.try_into().expect("hex digits fit a header"),
            caller: caller.map(Caller::key),
            owner,
            resumable_bytes: Arc::clone(&self.resumable_bytes),
            session,
            standalone: EventStream::new(0),
            ended: CancellationToken::new(),
            state: Mutex::new(State {
                last_used: Instant::now(),
                last_stream: 0,
                running: HashMap::new(),
                finished: VecDeque::new(),
            }),
        });
        self.by_id()
            .insert(opened.id.clone(), (Arc::clone(&opened), place));
        let expiring = expire(Arc::downgrade(self), Arc::clone(&opened), self.idle);
        tokio::spawn(opened.ended.clone().run_until_cancelled_owned(expiring));
        Ok(opened)
    }

    /// To anyone but its caller, a session does not exist.
    pub fn find(
        &self,
        headers: &HeaderMap,
        caller: Option<&Caller>,
    ) -> Result<Arc<HttpSession>, HttpError> {
        let id = headers.get(SESSION_ID).ok_or_else(|| {
            let message = "This request needs the Mcp-Session-Id header that `initialize` gave";
            HttpError::new(StatusCode::BAD_REQUEST, message)
        })?;
        let found = self.by_id().get(id).map(|(session, _)| Arc::clone(session));
        let found = found.filter(|session| session.caller == caller.map(Caller::key));
        let found = found.ok_or_else(HttpError::unknown_session)?;
        found.state().last_used = Instant::now();
        Ok(found)
    }

    pub fn close(&self, session: &HttpSession) {
        self.by_id().remove(&session.id);
        session.end();
    }

    /// How long the first of the sessions that are in the owner's way lasts, if it is not used.
    fn first_expiry(&self, owner: Owner, shortage: Shortage) -> Duration {
        let is_in_the_way = |other: Owner| match shortage {
            Shortage::CallersShare => other == owner,
            Shortage::TenantsShare => other.is_of_same_tenant(owner),
            Shortage::Full => true,
        };
        let longest_unused = (self.by_id().values())
            .filter(|(session, _)| is_in_the_way(session.owner))
            .map(|(session, _)| session.state().unused_for())
            .max();
        longest_unused.map_or(Duration::ZERO, |unused| self.idle.saturating_sub(unused))
    }

    fn by_id(&self) -> MutexGuard<'_, OpenSessions> {
        self.by_id.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Sessions {
    fn drop(&mut self) {
        self.by_id().values().for_each(|(session, _)| session.end());
    }
}

/// Closes the session once it has been idle for too long. One with a request running is not idle.
async fn expire(sessions: Weak<Sessions>, session: Arc<HttpSession>, idle: Duration) {
    loop {
        let unused_for = {
            let mut state = session.state();
            state.forget_old_streams();
            state.unused_for()
        };
        if unused_for >= idle {
            break;
        }
        tokio::time::sleep(RESUMABLE_FOR.min(idle - unused_for)).await;
    }
    if let Some(sessions) = sessions.upgrade() {
        sessions.close(&session);
    }
}

impl HttpSession {
    /// Opens the stream of one request.
    pub fn begin_stream(&self) -> Arc<EventStream> {
        let mut state = self.state();
        state.last_stream += 1;
        let stream = EventStream::new(state.last_stream);
        state.running.insert(stream.number, Arc::clone(&stream));
        stream
    }

    pub fn finish_stream(&self, stream: Arc<EventStream>) {
        let bytes = stream.finish();
        let mut state = self.state();
        state.last_used = Instant::now();
        state.running.remove(&stream.number);
        // The newest reply is the one that a client is most likely to miss, so older ones make room.
        loop {
            if let Ok(held) = self.resumable_bytes.take(self.owner, bytes) {
                state.finished.push_back((stream, held, Instant::now()));
                break;
            }
            if state.finished.pop_front().is_none() {
                break;
            }
        }
        state.forget_old_streams();
    }

    /// The stream that a `Last-Event-ID` belongs to, and the index of that event.
    pub fn find_event(&self, id: &HeaderValue) -> Option<(Arc<EventStream>, u64)> {
        let (number, index) = EventStream::parse_id(id.to_str().ok()?)?;
        let state = self.state();
        let finished = state.finished.iter().map(|(stream, ..)| stream);
        let mut streams = finished
            .chain(state.running.get(&number))
            .chain([&self.standalone]);
        let stream = streams.find(|stream| stream.number == number)?;
        Some((Arc::clone(stream), index))
    }

    fn end(&self) {
        self.ended.cancel();
        self.standalone.finish();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn unused_for(&self) -> Duration {
        match self.running.is_empty() {
            true => self.last_used.elapsed(),
            false => Duration::ZERO,
        }
    }

    fn forget_old_streams(&mut self) {
        let mut total: usize = self
            .finished
            .iter()
            .map(|(_, bytes, _)| bytes.amount())
            .sum();
        while let Some((_, bytes, ended)) = self.finished.front() {
            let count = self.finished.len();
            let is_crowded =
                count > MAX_FINISHED_STREAMS || (count > 1 && total > MAX_FINISHED_BYTES);
            if !is_crowded && ended.elapsed() < RESUMABLE_FOR {
                return;
            }
            total -= bytes.amount();
            self.finished.pop_front();
        }
    }
}
