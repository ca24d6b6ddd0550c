//! Finds out how an API counts, by comparing its first page with the replies to other numbers.
//!
//! A name or a default proves nothing: `page` may start at 0 or 1, `offset` may count pages, and
//! `limit` may be ignored until `page` is sent. But whatever a counter counts, adding one to it
//! skips no item, and the reply shows what it did.

use std::collections::HashSet;

use super::{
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
    pub async fn run(&self, first: Read) -> Result<Read, UpstreamError> {
        if !self.is_needed(&first) {
            return Ok(first);
        }
        let locator = &self.walker.locator;
        let sent = locator.count(&first.state);
        if sent.is_none() && locator.sets(&self.counter.parameter) {
            return Ok(first);
        }
        let size = locator.size(&first.state);
        let has_asked_size = size.is_none_or(|size| size == first.reading.length());
        if let Some(echo) = first.reading.echo.filter(|echo| *echo <= 1)
            && sent.is_none()
            && has_asked_size
            && !self.counter.counts_items
            && !self.counter.is_vague
        {
            let mut first = going(Way::Pages, first);
            first.state.set(&self.counter.parameter, echo);
            return Ok(first);
        }

        let number = sent.unwrap_or(0).saturating_add(1);
        let second = self.read(&first.state, number).await?;
        // With fewer than two items, skipping one looks just like skipping a page.
        let may_count_items = |read: &Read| self.counter.counts_items && read.reading.length() < 2;
        Ok(match (compare(&first.reading, &second), second) {
            (Change::OneItem, _) => going(Way::Items, first),
            (Change::None, Ok(second)) if self.counter.counts_items || self.counter.is_vague => {
                let third = self.read(&first.state, number.saturating_add(1)).await?;
                match compare(&second.reading, &third) {
                    Change::OneItem => going(Way::Items, second),
                    _ if self.counter.is_vague => first,
                    Change::OnePage if !may_count_items(&second) => going(Way::Pages, second),
                    Change::OnePage | Change::None => going(Way::Items, second),
                    Change::Other => first,
                }
            }
            _ if self.counter.is_vague => first,
            (Change::None, Ok(second)) => going(Way::Pages, second),
            (Change::OnePage, _) if may_count_items(&first) => going(Way::Items, first),
            (Change::OnePage, _) if sent.is_some() || (has_asked_size && first.reading.has_ids) => {
                going(Way::Pages, first)
            }
            (Change::OnePage, _) => {
                let zero = self.read(&first.state, 0).await?;
                match (compare(&first.reading, &zero), zero) {
                    (Change::None, Ok(zero)) => going(Way::Pages, zero),
                    _ => first,
                }
            }
            // A first page that ignored the size overlaps the second.
            (Change::Other, second @ Ok(_)) if sent.is_none() => {
                let zero = self.read(&first.state, 0).await?;
                match (compare(&first.reading, &zero), zero) {
                    (Change::None, Ok(zero))
                        if compare(&zero.reading, &second) == Change::OnePage =>
                    {
                        going(Way::Pages, zero)
                    }
                    _ => first,
                }
            }
            (Change::None | Change::Other, _) => first,
        })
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
            Lead::More => true,
            Lead::Silent => {
                let looks_whole = reading.total == Some(length)
                    || locator.scheme.announces_more
                    || !locator.scheme.has_pages;
                is_short_of_total || could_be_cut(length, size) || !looks_whole
            }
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

fn going(way: Way, mut read: Read) -> Read {
    read.state.way = way;
    read
}

fn compare(earlier: &Reading, later: &Result<Read, Change>) -> Change {
    let later = match later {
        Ok(later) => &later.reading,
        Err(change) => return *change,
    };
    let starts_at = |skipped: usize| {
        let rest = earlier.marks.get(skipped..).unwrap_or_default();
        let common = rest.len().min(later.marks.len());
        common > 0 && rest[..common] == later.marks[..common]
    };
    let shares_an_item = || {
        let earlier = HashSet::<_>::from_iter(&earlier.marks);
        later.marks.iter().any(|mark| earlier.contains(mark))
    };
    match (starts_at(0), starts_at(1)) {
        (true, true) => Change::Other,
        (true, false) => Change::None,
        (false, true) => Change::OneItem,
        _ if earlier.marks.is_empty() && later.marks.is_empty() => Change::None,
        _ if earlier.has_ids && shares_an_item() => Change::Other,
        _ => Change::OnePage,
    }
}
