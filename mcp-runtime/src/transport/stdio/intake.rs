//! Reads the client's lines, and starts each request when there is room for it.
//!
//! Requests that must wait are kept in a short queue. Reading goes on behind them, because a
//! cancellation or an answer further down may be the very thing that makes room.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::{Arc, atomic::Ordering};

use rmcp::model::{
    CancelledNotification, CancelledNotificationParam, ClientNotification, ClientRequest,
    ErrorData, GetExtensions, JsonRpcMessage, RequestId,
};
use tokio::io::AsyncRead;
use tokio_util::sync::CancellationToken;

use super::exchange::Exchange;
use super::give_way;
use super::lines::{Line, Lines};
use crate::handler::context::{Era, Origin, Permit};
use crate::handler::hooks::Trail;
use crate::service::message::{self, Malformed, SHUTTING_DOWN};
use crate::service::{Incoming, Lane, LaneRequest};
use crate::transport::admission::{Admission, Reserved, SMALL_REQUEST_BYTES};
use crate::wire::Outcome;
use crate::wire::{Class, Method};

/// Reading pauses when the waiting requests weigh this much, unless they are very few.
const READ_AHEAD_BYTES: usize = 1 << 20;
const READ_AHEAD_LINES: usize = 4;
/// What a waiting request weighs besides its text.
const OVERHEAD_BYTES: usize = 256;
/// After so many lines the handlers get a turn, so that quick ones fill the outbox and stop
/// admission long before the cap on calls does.
const LINES_IN_A_TURN: usize = 64;

pub(super) struct Intake {
    exchange: Arc<Exchange>,
    lane: Option<Lane>,
    admission: Arc<Admission>,
    waiting: VecDeque<Pending>,
    waiting_bytes: usize,
    stopping: CancellationToken,
    /// Cancelling it ends subscriptions and open questions.
    ending: CancellationToken,
    refuses_requests: bool,
    /// Whether rmcp was given a request that settles the connection's era.
    rmcp_has_opening: bool,
}

/// A line that is owed a reply.
struct Pending {
    work: Work,
    weight: usize,
    trail: Trail,
}

enum Work {
    OnLane(Box<LaneRequest>),
    /// With its arguments.
    ForRmcp(RequestId, Box<ClientRequest>, Option<Arc<str>>),
    /// The reply is known, but like any other it needs room in the outbox.
    Refusal(Vec<u8>),
}

impl Pending {
    fn refusal(id: Option<RequestId>, error: ErrorData, trail: Trail) -> Self {
        trail.end(Outcome::InvalidRequest);
        let reply = message::error_reply(id, error);
        Self {
            weight: reply.len(),
            work: Work::Refusal(reply),
            trail,
        }
    }

    fn id(&self) -> Option<&RequestId> {
        match &self.work {
            Work::OnLane(request) => Some(request.id()),
            Work::ForRmcp(id, ..) => Some(id),
            Work::Refusal(_) => None,
        }
    }

    fn class(&self) -> Class {
        match &self.work {
            Work::OnLane(request) => {
                Method::named(request.method()).map_or(Class::Query, Method::class)
            }
            Work::ForRmcp(_, request, _) => {
                Method::named(request.method()).map_or(Class::Query, Method::class)
            }
            Work::Refusal(_) => Class::Query,
        }
    }

    fn is_small(&self) -> bool {
        self.weight <= SMALL_REQUEST_BYTES
    }
}

impl Intake {
    pub(super) fn new(
        exchange: Arc<Exchange>,
        lane: Option<Lane>,
        admission: Arc<Admission>,
        stopping: CancellationToken,
        ending: CancellationToken,
    ) -> Self {
        Self {
            exchange,
            lane,
            admission,
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            stopping,
            ending,
            refuses_requests: false,
            rmcp_has_opening: false,
        }
    }

    /// Returns when no more requests will come, and all that came are answered and done.
    pub(super) async fn run(mut self, mut lines: Lines<impl AsyncRead + Unpin>) {
        let exchange = Arc::clone(&self.exchange);
        let mut hung_up = pin!(exchange.hung_up.cancelled());
        let mut stopped = pin!(self.stopping.clone().cancelled_owned());
        let mut input_open = true;
        loop {
            let is_winding_down = (self.refuses_requests || !input_open) && self.waiting.is_empty();
            tokio::select! {
                biased;
                () = &mut hung_up => break self.abandon().await,
                () = &mut stopped, if !self.refuses_requests => self.refuses_requests = true,
                () = self.room_for_next(), if !self.waiting.is_empty() => self.start_waiting().await,
                line = lines.next(), if input_open && self.may_read() => match line {
                    Some(line) => self.take_turn(line, &mut lines).await,
                    None => {
                        input_open = false;
                        self.ending.cancel();
                    }
                },
                () = exchange.all_answered(), if is_winding_down => break,
            }
        }
        self.admission.idle().await;
    }

    fn may_read(&self) -> bool {
        self.waiting_bytes < READ_AHEAD_BYTES || self.waiting.len() < READ_AHEAD_LINES
    }

    async fn take_turn(&mut self, first: Line, lines: &mut Lines<impl AsyncRead + Unpin>) {
        self.take(first).await;
        for _ in 1..LINES_IN_A_TURN {
            let Some(line) = self.may_read().then(|| lines.buffered()).flatten() else {
                return;
            };
            self.take(line).await;
        }
        give_way().await;
    }

    async fn take(&mut self, line: Line) {
        let trail = self
            .exchange
            .pipeline
            .as_ref()
            .map(|it| it.trail())
            .unwrap_or_default();
        let pending = match line {
            Line::Text(text) => match self.read(&text, trail.clone()).await {
                Ok(Some(pending)) => pending,
                Ok(None) => return,
                Err(_) if message::is_notification(&text) => return,
                Err(malformed) => Pending::refusal(malformed.id, *malformed.error, trail),
            },
            Line::TooLong { id, limit } => {
                let reason = format!(
                    "The message is over the limit of {limit} bytes (MCP_MAX_BODY_BYTES); send less"
                );
                Pending::refusal(id, ErrorData::invalid_request(reason, None), trail)
            }
        };
        // Calls start in the order they came, except that a small one passes large ones, which may be
        // waiting for the budget. Other requests need not wait at all.
        let is_ahead = |earlier: &Pending| earlier.is_small() || !pending.is_small();
        let held = if pending.class() == Class::Call && self.waiting.iter().any(is_ahead) {
            Some(pending)
        } else {
            self.try_start(pending).await
        };
        if let Some(pending) = held {
            self.waiting_bytes += pending.weight + OVERHEAD_BYTES;
            self.waiting.push_back(pending);
        }
    }

    /// The work that a line asks for. What needs no reply takes effect at once.
    async fn read(&mut self, line: &[u8], trail: Trail) -> Result<Option<Pending>, Malformed> {
        let incoming = Incoming::read(line, self.exchange.pipeline.as_deref(), &trail)?;
        let (weight, is_modern) = (incoming.weight, &self.exchange.opened_as_modern);
        if let Some(request) = self
            .lane
            .as_ref()
            .and_then(|it| it.recognize_line(&incoming))
        {
            if request.era() == Era::Modern && !self.rmcp_has_opening {
                is_modern.store(true, Ordering::Release);
            }
            let work = Work::OnLane(Box::new(request));
            return Ok(Some(Pending {
                work,
                weight,
                trail,
            }));
        }
        let parsed = Box::pin(incoming.for_rmcp(None, &trail)).await?;
        match parsed.message {
            JsonRpcMessage::Request(sent)
                if sent.request.method() == "initialize" && is_modern.load(Ordering::Acquire) =>
            {
                let reason = "This connection already speaks 2026-07-28; to use an older version, start the server again";
                let error = ErrorData::invalid_request(reason, None);
                Ok(Some(Pending::refusal(Some(sent.id), error, trail)))
            }
            JsonRpcMessage::Request(sent) => {
                self.rmcp_has_opening |=
                    !matches!(sent.request.method(), "server/discover" | "ping");
                let work = Work::ForRmcp(sent.id, Box::new(sent.request), parsed.arguments);
                Ok(Some(Pending {
                    work,
                    weight,
                    trail,
                }))
            }
            other => {
                if let JsonRpcMessage::Notification(sent) = &other
                    && let ClientNotification::CancelledNotification(cancel) = &sent.notification
                    && let Some(id) = &cancel.params.request_id
                {
                    self.cancel(id);
                }
                // Before its opening, rmcp would take anything else for a failed one.
                if self.rmcp_has_opening {
                    self.exchange.hand_to_rmcp(other).await;
                }
                Ok(None)
            }
        }
    }

    fn cancel(&mut self, id: &RequestId) {
        self.exchange.cancel(id);
        if let Some(index) = self.waiting.iter().position(|next| next.id() == Some(id))
            && let Some(pending) = self.waiting.remove(index)
        {
            self.waiting_bytes -= pending.weight + OVERHEAD_BYTES;
        }
    }

    async fn room_for_next(&self) {
        self.exchange.outbox.room().await;
        if let Some(next) = self.waiting.front()
            && next.class() != Class::Subscription
            && !self.refuses_requests
        {
            self.admission.vacancy(next.class(), next.weight).await;
        }
    }

    async fn start_waiting(&mut self) {
        for _ in 0..LINES_IN_A_TURN {
            let Some(pending) = self.waiting.pop_front() else {
                return;
            };
            let weight = pending.weight;
            if let Some(pending) = self.try_start(pending).await {
                self.waiting.push_front(pending);
                break;
            }
            self.waiting_bytes -= weight + OVERHEAD_BYTES;
        }
        give_way().await;
    }

    /// Starts or refuses the work, or gives it back if it has to wait.
    async fn try_start(&self, pending: Pending) -> Option<Pending> {
        if !self.exchange.outbox.has_room() {
            return Some(pending);
        }
        let reason = if self.refuses_requests {
            SHUTTING_DOWN
        } else if let Some(permit) = self.try_admit(&pending) {
            self.start(pending, permit).await;
            return None;
        } else if pending.class() == Class::Subscription {
            "Too many subscriptions are open; cancel one first"
        } else {
            return Some(pending);
        };
        pending.trail.end(Outcome::Unavailable);
        let id = pending.id().cloned();
        self.exchange.outbox.push(match pending.work {
            Work::Refusal(reply) => reply,
            _ => message::error_reply(id, ErrorData::internal_error(reason, None)),
        });
        None
    }

    fn try_admit(&self, pending: &Pending) -> Option<Permit> {
        let mut reserved = Reserved::default();
        let has_room = self.admission.try_reserve(&mut reserved, pending.weight);
        has_room.then(|| self.admission.try_admit(pending.class(), reserved))?
    }

    async fn start(&self, pending: Pending, permit: Permit) {
        let cancel = matches!(pending.work, Work::OnLane(_)).then(CancellationToken::new);
        if let Some(id) = pending.id()
            && !(self.exchange).begin(
                id.clone(),
                permit.clone(),
                pending.trail.clone(),
                cancel.clone(),
            )
        {
            let reason = "Invalid request: this id belongs to a request that is still running";
            let error = ErrorData::invalid_request(reason, None);
            let reply = message::error_reply(Some(id.clone()), error);
            pending.trail.end(Outcome::InvalidRequest);
            return self.exchange.outbox.push(reply);
        }
        let mut origin = Origin {
            permit: Some(permit),
            trail: pending.trail,
            ..Origin::default()
        };
        match pending.work {
            Work::OnLane(request) => {
                let exchange = Arc::clone(&self.exchange);
                // Boxed, because spawning copies a future several times, and this one is large.
                let serve = exchange.serve(request, origin, cancel.unwrap_or_default());
                tokio::spawn(Box::pin(serve));
            }
            Work::ForRmcp(id, mut request, arguments) => {
                origin.arguments = arguments;
                request.extensions_mut().insert(origin);
                let message = JsonRpcMessage::request(*request, id);
                self.exchange.hand_to_rmcp(message).await;
            }
            Work::Refusal(reply) => self.exchange.outbox.push(reply),
        }
    }

    /// Cancels everything, since no reply can be delivered.
    async fn abandon(&mut self) {
        tracing::debug!("The client closed stdout");
        self.ending.cancel();
        for id in self.exchange.open_requests() {
            self.exchange.cancel(&id);
            let cancel =
                CancelledNotification::new(CancelledNotificationParam::new(Some(id), None));
            self.exchange
                .hand_to_rmcp(JsonRpcMessage::notification(cancel.into()))
                .await;
        }
    }
}
