//! Finds out how an API counts, by comparing its first page with the replies to other numbers.
//!
//! A name or a default proves nothing: `page` may start at 0 or 1, `offset` may count pages, and
//! `limit` may be ignored until `page` is sent. But whatever a counter counts, adding one to it
//! skips no item, and the reply shows what it did.

use super::{
    doubt::Doubt,
    position::{State, Way},
    reading::{Lead, Reading},
    scheme::Counter,
    step::{could_be_cut, is_past_the_end, is_refusal},
    walker::{Halt, Read, Walker},
};
use crate::upstream::UpstreamError;

/// How a reply compares with the reply to a number that is less by one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    /// It starts with the same items.
    None,
    /// It starts one item later.
    OneItem,
    /// It has other items.
    OnePage,
    /// The parameter does something other than paging.
    Other,
}

pub(super) struct Probe<'a> {
    pub walker: &'a Walker<'a>,
    pub counter: &'a Counter,
}

impl Probe<'_> {
    /// The first page, with the way that it was found to go on. It is another reply than `first`
    /// if only that one has the size that later pages will have.
    pub async fn run(&self, mut first: Read) -> Result<Read, UpstreamError> {
        if !self.is_needed(&first) {
            return Ok(first);
        }
        let locator = &self.walker.locator;
        let sent = locator.count(&first.state);
        if sent.is_none() && locator.sets(&self.counter.parameter) {
            return Ok(first);
        }
        let number = sent.unwrap_or(0);
        if self.is_total_confirmed(&first, number).await? {
            first.reading.lead = Lead::End;
            return Ok(first);
        }

        // A request without a number may have ignored the size, so only numbered pages are compared.
        let next = self.read(&first.state, number.saturating_add(1)).await?;
        let (numbered, later) = match (compare(&first.reading, &next), next) {
            (Change::None, Ok(same)) => {
                let later = self.read_after(&same, number).await?;
                (Some(same), later)
            }
            (_, next) if sent.is_some() => (None, next),
            (_, next) => {
                let zero = self.read(&first.state, 0).await?;
                let is_same = compare(&first.reading, &zero) == Change::None;
                (zero.ok().filter(|_| is_same), next)
            }
        };
        let start = numbered.as_ref().unwrap_or(&first);
        let change = compare(&start.reading, &later);
        let length = start.reading.length();
        let is_later_empty = !later.as_ref().is_ok_and(|later| later.reading.length() > 0);
        let is_numbered = numbered.is_some() || sent.is_some();
        let is_vague = self.counter.is_vague;
        // With fewer than two items, skipping one looks just like skipping a page.
        let may_count_items =
            self.counter.counts_items && length < 2 && (is_later_empty || !is_vague);
        let way = match change {
            Change::OneItem => Some(Way::Items),
            Change::OnePage if may_count_items => Some(Way::Items),
            _ if is_vague || !is_numbered => None,
            Change::OnePage => Some(Way::Pages),
            // Each number gives the same page, whose total says that there is no other.
            Change::None if start.reading.total == Some(length) => None,
            Change::None => Some(Way::of(self.counter)),
            // The walk asks for that page again, and then says what the API answered.
            Change::Other if later.is_err() => Some(Way::of(self.counter)),
            Change::Other => None,
        };
        if let Some(way) = way {
            let mut start = numbered.unwrap_or(first);
            start.state.way = way;
            return Ok(start);
        }
        // The parameter cannot be trusted to lead through the list, but it acts like one that does.
        let may_go_on = !is_later_empty || could_be_cut(length, locator.size(&first.state));
        if change == Change::OnePage && may_go_on && first.reading.lead == Lead::Silent {
            let is_short_of_total = first.reading.total > Some(first.reading.length());
            first.state.doubt = (!is_short_of_total).then_some(Doubt::Full);
        }
        Ok(first)
    }

    /// A total that equals the length of the first page may be only that length. It is the list's if
    /// a later page has another length and the same total.
    async fn is_total_confirmed(&self, first: &Read, number: u64) -> Result<bool, UpstreamError> {
        let length = first.reading.length();
        if first.reading.lead != Lead::Silent || first.reading.total != Some(length) {
            return Ok(false);
        }
        let later = self.read(&first.state, number.saturating_add(2)).await?;
        Ok(later.is_ok_and(|Read { reading, .. }| {
            reading.total == Some(length) && (reading.length() != length || length == 0)
        }))
    }

    /// The reply that follows `same`, which has the number after `number` and is still the first page.
    async fn read_after(
        &self,
        same: &Read,
        number: u64,
    ) -> Result<Result<Read, Change>, UpstreamError> {
        let later = self.read(&same.state, number.saturating_add(2)).await?;
        // The item that was skipped may be one that the API hides.
        match compare(&same.reading, &later) {
            Change::None if same.reading.length() > 0 => {
                self.read(&same.state, number.saturating_add(3)).await
            }
            _ => Ok(later),
        }
    }

    /// Whether the first reply leaves open how the list goes on, or whether it does.
    fn is_needed(&self, first: &Read) -> bool {
        let Read { state, reading, .. } = first;
        let locator = &self.walker.locator;
        let length = reading.length();
        let size = locator.size(state);
        let is_short_of_total = reading.total.is_some_and(|total| length < total);
        match &reading.lead {
            Lead::End => is_short_of_total,
            Lead::More | Lead::Silent => true,
            lead @ (Lead::Link(_) | Lead::Token(..)) => match locator.follow(state, lead) {
                // A number leads to the right page only if this one has the size that it assumes.
                Some(next) => size
                    .zip(locator.count(&next))
                    .is_some_and(|(size, number)| {
                        let is_by_number = next.query.len() <= state.query.len() + 1;
                        is_by_number && (length > size || (length < size && number <= 2))
                    }),
                None => true,
            },
        }
    }

    /// The reply to one value of the counter. Without a page, it is how that compares with any.
    async fn read(
        &self,
        first: &State,
        number: u64,
    ) -> Result<Result<Read, Change>, UpstreamError> {
        let mut state = first.clone();
        state.set(&self.counter.parameter, number);
        match self.walker.read(state, true).await {
            Ok(read) => Ok(Ok(read)),
            Err(Halt::Failed(error)) if is_past_the_end(&error) => Ok(Err(Change::OnePage)),
            Err(Halt::Failed(error)) if !is_refusal(&error) => Err(error),
            Err(_) => Ok(Err(Change::Other)),
        }
    }
}

fn compare(earlier: &Reading, later: &Result<Read, Change>) -> Change {
    let earlier = &earlier.list;
    let later = match later {
        Ok(later) => &later.reading.list,
        Err(change) => return *change,
    };
    let starts_at = |skipped: usize| {
        let mut pairs = earlier.marks().skip(skipped).zip(later.marks());
        earlier.len() > skipped && !later.is_empty() && pairs.all(|(left, right)| left == right)
    };
    match (starts_at(0), starts_at(1)) {
        (true, true) => Change::Other,
        (true, false) => Change::None,
        (false, true) => Change::OneItem,
        _ if earlier.is_empty() && later.is_empty() => Change::None,
        _ if earlier.has_ids() && earlier.shares_an_item_with(later) => Change::Other,
        _ => Change::OnePage,
    }
}
