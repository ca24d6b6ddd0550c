//! Walks a list across an API's own pages, for [`Pages`](super::Pages) and for imported tools.
//!
//! A walk yields every item once and in order, or ends in a [`Doubt`]. A [`Scheme`] only proposes
//! how the list is paged. What the replies show counts for more: [`reading`] finds their links,
//! tokens and totals, [`probe`] tests a counter before it is used, and [`step`] compares each page
//! with the one before. All that has been learnt travels in the [`Position`].

mod doubt;
mod list;
mod locator;
mod position;
mod probe;
mod reading;
mod resize;
mod scheme;
mod step;
mod walker;
pub(crate) mod words;

pub(crate) use doubt::Doubt;
pub(crate) use list::scalar;
pub use position::Position;
pub(crate) use reading::{NoPage, at, objects_around};
pub(crate) use scheme::{Counter, Items, Links, Scheme, Size, Start};
pub(crate) use step::Next;
pub(crate) use walker::{Halt, Walker};

use self::{
    list::List,
    position::{State, Way},
    probe::Probe,
    reading::Reading,
    scheme::SMALLEST_CAP,
    step::{Step, after_error, is_past_the_end, is_refusal},
    walker::Read,
};
use super::{Response, UpstreamError};
use crate::json::SparseNode;

/// One call stops looking for a new item after this many requests, and leaves that to the next.
const MAX_READS: usize = 25;

pub(crate) struct Page {
    /// `None` if no reply was needed, or if the API showed the end by an error.
    pub response: Option<Response>,
    /// The items of that reply.
    pub list: Option<List>,
    /// How many items at the start of the list were given before.
    pub old: usize,
    pub total: Option<u64>,
    /// The state in which this page was requested.
    state: State,
}

/// Whether a reply that no walk has asked for is a list that may go on. `takes_size` is whether its
/// request has a parameter for the size of a page, and `may_take_token` whether any could take a token.
#[cfg(feature = "openapi")]
pub(crate) fn kind_of_reply(response: &Response, takes_size: bool, may_take_token: bool) -> NoPage {
    let scheme = Scheme {
        has_pages: takes_size,
        may_take_token,
        ..Scheme::default()
    };
    match Reading::of(response, &scheme, false) {
        Ok(reading) => {
            let length = reading.length();
            let is_silent = reading.lead == reading::Lead::Silent;
            let may_go_on = reading.lead.goes_on()
                || reading.total > Some(length)
                || (is_silent && takes_size && length > 0);
            if may_go_on {
                NoPage::Part
            } else {
                NoPage::Other
            }
        }
        Err(kind) => kind,
    }
}

impl Walker<'_> {
    /// The next new items, from the start of the list or from `position`. `limit` is how many the
    /// caller will take, and the page may hold more or fewer.
    pub async fn page(
        &self,
        position: Option<Position>,
        limit: u64,
    ) -> Result<(Page, Next<Position>), Halt> {
        let (page, mut next) = match position {
            Some(position) => self.advance(self.open(position).await?, None).await?,
            None => {
                let mut first = self.start(limit).await?;
                if resize::shows_more(self, &first).await {
                    first.state.doubt = Some(Doubt::Full);
                }
                first.state.cut = self.find_cut(&first).await;
                first.reading.list.truncate(first.state.cut);
                self.advance(first.state.clone(), Some(first)).await?
            }
        };
        // A short page is likely to be the last. Making sure now saves the model a call.
        if let Next::At(state) = &next
            && page.new_items() as u64 <= limit
            && self.is_likely_over(state)
            && let Ok((rest, end)) = self.advance(state.clone(), None).await
            && rest.new_items() == 0
        {
            next = end;
        }
        let next = match next {
            Next::At(state) => Next::At(Position::new(state)),
            Next::End => Next::End,
            Next::Truncated(doubt) => Next::Truncated(doubt),
        };
        Ok((page, next))
    }

    /// Checks a position that a client may have forged.
    async fn open(&self, position: Position) -> Result<State, Halt> {
        let scheme = self.locator.scheme;
        let state = position.open(scheme);
        let Some(mut state) = state.filter(|state| self.locator.admits(state)) else {
            let message =
                "Invalid cursor: it is not from this listing. Omit the cursor to start again.";
            return Err(UpstreamError::new(message.into()).into());
        };
        if state.link.is_some() && scheme.links == Links::Vouched {
            let size = scheme.size.as_ref().map(|size| &size.parameter);
            let sizes = state.query.iter().filter(|(name, _)| Some(name) == size);
            let first = State {
                query: sizes.cloned().collect(),
                ..State::default()
            };
            let first = self.read(first, true).await?;
            let model = self.locator.follow(&first.state, &first.reading.lead);
            if !model.is_some_and(|model| self.locator.vouches(&model, &state)) {
                state.way = Way::Over;
                state.doubt = Some(Doubt::Link);
            }
        }
        Ok(state)
    }

    async fn start(&self, limit: u64) -> Result<Read, Halt> {
        let scheme = self.locator.scheme;
        let mut state = State {
            given: (!self.locator.starts_midway()).then_some(0),
            ..State::default()
        };
        let size = scheme.size.as_ref().filter(|size| !size.is_argument);
        state
            .query
            .extend(size.map(|size| size.pair(limit.max(size.floor))));
        let Some(counter) = &scheme.counter else {
            return Ok(resize::fit(self, self.read_first(state).await?).await);
        };
        match counter.start {
            Start::Omitted => {}
            Start::AtLeast(least) => state.set(&counter.parameter, least),
            Start::Stated(first) => {
                state.set(&counter.parameter, first);
                state.way = Way::of(counter);
                return self.read_first(state).await;
            }
        }
        let probe = Probe {
            walker: self,
            counter,
        };
        let first = resize::fit(self, self.read_first(state).await?).await;
        Ok(probe.run(first).await?)
    }

    /// Where in the first page the second begins, if it does. An API that ignores the size until a
    /// number is sent still works out its links from that size.
    async fn find_cut(&self, first: &Read) -> Option<usize> {
        let Read { state, reading, .. } = first;
        let mut next = self.locator.follow(state, &reading.lead)?;
        let may_overlap = self.locator.scheme.links == Links::Vouched
            && reading.length() > 1
            && self.locator.count(state).is_none()
            && self.locator.moves_by_number(&next)
            && reading.list.has_distinct_items();
        if !may_overlap {
            return None;
        }
        for _ in 0..MAX_READS {
            let second = self.read(next, true).await.ok()?;
            if let Some(head) = second.reading.list.mark(0) {
                return reading.list.find(head).filter(|place| *place > 0);
            }
            next = self.locator.follow(&second.state, &second.reading.lead)?;
        }
        None
    }

    /// If the API refuses what the walker has guessed, the other guesses get their turn.
    async fn read_first(&self, state: State) -> Result<Read, Halt> {
        let error = match self.read(state.clone(), false).await {
            Err(Halt::Failed(error)) if is_refusal(&error) || is_past_the_end(&error) => error,
            read => return read,
        };
        let scheme = self.locator.scheme;
        let mut guesses = vec![state.clone()];
        if let Some(counter) = &scheme.counter
            && counter.start == Start::AtLeast(0)
        {
            let mut from_one = state.clone();
            from_one.set(&counter.parameter, 1);
            guesses.push(from_one);
        }
        if let Some(size) = scheme.size.as_ref().filter(|size| !size.is_argument) {
            let (parameter, modest) = size.pair(size.default.unwrap_or(SMALLEST_CAP));
            if is_refusal(&error) && modest.parse().ok() < self.locator.size(&state) {
                for mut smaller in guesses.clone() {
                    smaller.set(&parameter, &modest);
                    guesses.push(smaller);
                }
            }
        }
        for guess in guesses.into_iter().skip(1) {
            if let Ok(read) = self.read(guess, false).await {
                return Ok(read);
            }
        }
        Err(error.into())
    }

    /// Reads on from `state` until a page has a new item, or the walk ends. `ready` is the reply
    /// to `state`, if it has been read already.
    async fn advance(
        &self,
        mut state: State,
        mut ready: Option<Read>,
    ) -> Result<(Page, Next<State>), Halt> {
        if let Some(doubt) = state.doubt.filter(|_| state.way == Way::Over) {
            return Ok((Page::empty(state), Next::Truncated(doubt)));
        }
        let mut reads = 0;
        loop {
            let read = match ready.take() {
                Some(read) => Ok(read),
                None => self.read(state.clone(), true).await,
            };
            if let Err(Halt::Failed(error)) = &read
                && let Some(next) = after_error(&self.locator, &state, error)
            {
                return Ok((Page::empty(state), next));
            }
            let Read {
                response, reading, ..
            } = read?;
            reads += 1;
            let step = Step::new(&self.locator, &state, &reading);
            match step.next() {
                Next::At(next) if !step.has_new_items() && reads < MAX_READS => state = next,
                next => {
                    state.doubt = step.state.doubt;
                    let page = Page {
                        response: Some(response),
                        old: step.old,
                        total: step
                            .state
                            .total
                            .filter(|total| step.state.given <= Some(*total)),
                        state,
                        list: Some(reading.list),
                    };
                    return Ok((page, next));
                }
            }
        }
    }

    fn is_likely_over(&self, next: &State) -> bool {
        let is_short = match next.has_moved() {
            true => next.shortfall > 0,
            false => next.widest < self.locator.size(next).unwrap_or(SMALLEST_CAP),
        };
        let is_unannounced = next.overlap > 0 || !self.locator.scheme.announces_in_body;
        let is_guessed = next.is_counted() || (next.way == Way::After && is_unannounced);
        is_guessed && is_short && !next.has_holes && !next.is_short_of_total()
    }
}

impl Page {
    fn empty(state: State) -> Self {
        Self {
            response: None,
            list: None,
            old: 0,
            total: None,
            state,
        }
    }

    pub fn new_items(&self) -> usize {
        self.list.as_ref().map_or(0, List::len) - self.old
    }

    /// The items that were not given before.
    pub fn items(&self) -> impl Iterator<Item = SparseNode<'_>> {
        self.list.iter().flat_map(List::items).skip(self.old)
    }

    /// The position after one of the new items, which finds that item again if the list has shifted.
    #[cfg(feature = "openapi")]
    pub fn position_after(&self, index: usize) -> Option<Position> {
        let served = index as u64 + 1;
        Some(Position::new(State {
            overlap: self.old + index + 1,
            tail: Some(self.list.as_ref()?.mark(self.old + index)?),
            given: self.state.given.map(|given| given.saturating_add(served)),
            ..self.state.clone()
        }))
    }
}
