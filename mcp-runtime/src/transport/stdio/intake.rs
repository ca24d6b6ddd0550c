//! Reads the client's lines, and starts each request when there is room for it.
//!
//! Requests that must wait are kept in a short queue. Reading goes on behind them, because a
//! cancellation or an answer further down may be the very thing that makes room.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;

use rmcp::model::RequestId;
use tokio::io::AsyncRead;
use tokio_util::sync::CancellationToken;

use super::exchange::Exchange;
use super::lines::{Line, Lines};
use super::scheduling::give_way;
use crate::handler::context::Permit;
use crate::handler::first_poll;
use crate::handler::hooks::PendingRecord;
use crate::service::message::{self, Malformed, SHUTTING_DOWN};
use crate::service::{Link, Message, Reply, ServiceRequest, Session};
use crate::share::Owner;
use crate::transport::admission::{Admission, Reserved, SMALL_REQUEST_BYTES};
use crate::wire::{Class, Outcome, Refusal};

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
    session: Arc<Session>,
    admission: Arc<Admission>,
    waiting: VecDeque<Pending>,
    waiting_bytes: usize,
    stopping: CancellationToken,
    /// Cancelling it ends subscriptions and open questions.
    ending: CancellationToken,
    refuses_requests: bool,
}

/// A line that is owed a reply.
struct Pending {
    work: Work,
    weight: usize,
}

enum Work {
    Request(Box<ServiceRequest>),
    /// The reply is known, but like any other it needs room in the outbox.
    Refusal(Vec<u8>),
}

impl Pending {
    fn id(&self) -> Option<&RequestId> {
        match &self.work {
            Work::Request(request) => Some(&request.id),
            Work::Refusal(_) => None,
        }
    }

    fn class(&self) -> Class {
        match &self.work {
            Work::Request(request) => request.method.class(),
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
        admission: Arc<Admission>,
        stopping: CancellationToken,
        ending: CancellationToken,
    ) -> Self {
        Self {
            exchange,
            session: Arc::default(),
            admission,
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            stopping,
            ending,
            refuses_requests: false,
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
                () = &mut hung_up => break self.abandon(),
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
        self.take(first);
        for _ in 1..LINES_IN_A_TURN {
            let Some(line) = self.may_read().then(|| lines.buffered()).flatten() else {
                return;
            };
            self.take(line);
        }
        give_way().await;
    }

    fn take(&mut self, line: Line) {
        let pending_record = self.exchange.dispatcher.pending_record();
        let pending = match line {
            Line::Text(text) => match self.read(&text, &pending_record) {
                Ok(Some(pending)) => pending,
                Ok(None) => return,
                Err(_) if message::is_notification(&text) => return,
                Err(malformed) => self.refusal(malformed.id, *malformed.refusal, &pending_record),
            },
            Line::TooLong { id, limit } => {
                let reason = format!(
                    "The message is over the limit of {limit} bytes (MCP_MAX_BODY_BYTES); send less"
                );
                self.refusal(
                    id,
                    Refusal::new(Refusal::INVALID_REQUEST, reason),
                    &pending_record,
                )
            }
        };
        // Calls start in the order they came, except that a small one passes large ones, which may be
        // waiting for the budget. Other requests need not wait at all.
        let is_ahead = |earlier: &Pending| earlier.is_small() || !pending.is_small();
        let held = if pending.class() == Class::Call && self.waiting.iter().any(is_ahead) {
            Some(pending)
        } else {
            self.try_start(pending)
        };
        if let Some(pending) = held {
            self.waiting_bytes += pending.weight + OVERHEAD_BYTES;
            self.waiting.push_back(pending);
        }
    }

    /// The work that a line asks for. What needs no reply takes effect at once.
    fn read(
        &mut self,
        line: &[u8],
        pending_record: &PendingRecord,
    ) -> Result<Option<Pending>, Malformed> {
        let dispatcher = &self.exchange.dispatcher;
        let incoming = dispatcher.read(line, pending_record)?;
        let weight = incoming.weight;
        match dispatcher.decode(incoming, pending_record)? {
            Message::Request(parsed) => {
                let id = parsed.id.clone();
                let link = Link::Lasting(Arc::clone(&self.session));
                return Ok(Some(match dispatcher.accept(parsed, link) {
                    Ok(mut request) => {
                        request.context.origin.pending_record = pending_record.clone();
                        let work = Work::Request(request);
                        Pending { work, weight }
                    }
                    Err(refusal) => self.refusal(Some(id), refusal, pending_record),
                }));
            }
            Message::Notification {
                cancels: Some(id), ..
            } => self.cancel(&id),
            Message::Reply(Reply {
                id: Some(id),
                answer,
            }) => {
                // An answer that comes after its question was withdrawn is dropped.
                let _ = dispatcher
                    .inbox
                    .deliver_here(&(self.session.key, id), answer);
            }
            Message::Notification { .. } | Message::Reply(_) => {}
        }
        Ok(None)
    }

    fn refusal(
        &self,
        id: Option<RequestId>,
        refusal: Refusal,
        pending_record: &PendingRecord,
    ) -> Pending {
        let reply = self
            .exchange
            .dispatcher
            .refuse(id, refusal, pending_record)
            .json;
        Pending {
            weight: reply.len(),
            work: Work::Refusal(reply),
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
            if let Some(pending) = self.try_start(pending) {
                self.waiting.push_front(pending);
                break;
            }
            self.waiting_bytes -= weight + OVERHEAD_BYTES;
        }
        give_way().await;
    }

    /// Starts or refuses the work, or gives it back if it has to wait.
    fn try_start(&self, pending: Pending) -> Option<Pending> {
        if !self.exchange.outbox.has_room() {
            return Some(pending);
        }
        let request = match pending.work {
            Work::Request(request) => request,
            Work::Refusal(reply) => {
                self.exchange.outbox.push(reply);
                return None;
            }
        };
        let class = request.method.class();
        let unavailable =
            |reason| Refusal::new(Refusal::INTERNAL, reason).ending_as(Outcome::Unavailable);
        if self.refuses_requests {
            self.refuse(*request, unavailable(SHUTTING_DOWN));
        } else if let Some(permit) = self.try_admit(class, pending.weight) {
            self.start(request, permit);
        } else if class == Class::Subscription {
            self.refuse(
                *request,
                unavailable("Too many subscriptions are open; cancel one first"),
            );
        } else {
            return Some(Pending {
                work: Work::Request(request),
                weight: pending.weight,
            });
        }
        None
    }

    fn try_admit(&self, class: Class, weight: usize) -> Option<Permit> {
        let mut reserved = Reserved::nothing_for(Owner::SOLE);
        self.admission.try_reserve(&mut reserved, weight).ok()?;
        self.admission.try_admit(class, Owner::SOLE, reserved).ok()
    }

    fn start(&self, mut request: Box<ServiceRequest>, permit: Permit) {
        if !self.exchange.begin(&request, permit.clone()) {
            let reason = "Invalid request: this id belongs to a request that is still running";
            return self.refuse(*request, Refusal::new(Refusal::INVALID_REQUEST, reason));
        }
        request.context.origin.permit = Some(permit);
        first_poll::spawn(Box::pin(Arc::clone(&self.exchange).serve(request)));
    }

    fn refuse(&self, request: ServiceRequest, refusal: Refusal) {
        let pending_record = &request.context.origin.pending_record;
        let response = self
            .exchange
            .dispatcher
            .refuse(Some(request.id), refusal, pending_record);
        self.exchange.outbox.push(response.json);
    }

    /// Cancels everything, since no reply can be delivered.
    fn abandon(&self) {
        tracing::debug!("The client closed stdout");
        self.ending.cancel();
        self.exchange.cancel_all();
    }
}
