//! Decides from one reply which of its items are new, and where the walk goes next.

use super::{
    doubt::Doubt,
    locator::Locator,
    position::{Mark, State, Way},
    reading::{Lead, Reading},
    scheme::{Counter, SMALLEST_CAP, Start},
};
use crate::upstream::UpstreamError;

/// An API that leads the way may send empty pages, but a walk must have an end.
const MAX_LED_EMPTIES: u64 = 100;
/// Where nothing else shows the end, it is taken to be where pages for this many items are empty.
const EMPTY_SPAN: u64 = 100;
const LEAST_EMPTIES: u64 = 2;
const MOST_EMPTIES: u64 = 10;

/// What follows a page.
pub(crate) enum Next<Place> {
    At(Place),
    End,
    Truncated(Doubt),
}

/// One reply of a walk, once it has been compared with those before it.
pub(super) struct Step<'a> {
    locator: &'a Locator<'a>,
    reading: &'a Reading,
    /// How many items at the start of the reply were given before.
    pub old: usize,
    /// Whether the reply was expected to begin with such items.
    was_to_overlap: bool,
    /// The state after this reply, which still holds this reply's request.
    pub state: State,
}

impl<'a> Step<'a> {
    pub fn new(locator: &'a Locator<'a>, here: &State, reading: &'a Reading) -> Self {
        let (old, doubt) = old_items(here, reading);
        let mut state = here.clone();
        state.overlap = 0;
        state.cut = None;
        state.doubt = here.doubt.or(doubt);
        let length = reading.length();
        let new = length - old as u64;
        if length == 0 {
            state.empties = here.empties.saturating_add(1);
            // Past the end, some APIs count no rows.
            state.total = here.total.or(reading.total);
        } else {
            state.empties = 0;
            state.previous = reading.digest;
            state.total = reading.total.or(here.total);
            state.repeats = here.repeats.saturating_add(1);
        }
        if new > 0 {
            let width = locator.size(here).map_or(length, |size| size.min(length));
            state.widest = here.widest.max(width);
            state.shortfall = state.widest - width;
            state.has_holes |= here.empties > 0
                || here.repeats > 0
                || here.shortfall > 0
                || (1..width).contains(&here.widest);
            state.repeats = 0;
            state.pages = here.pages.saturating_add(1);
            state.tail = reading.list.last_mark();
            state.origin = here.origin.or(reading.head());
            state.given = here.given.map(|given| given.saturating_add(new));
        }
        // When an earlier item goes, the others move up, and one slips back to a page that was read.
        let has_shrunk = state.total < here.total && state.total > Some(length);
        if has_shrunk && here.overlap == 0 && locator.count(here).is_some() {
            state.doubt = state.doubt.or(Some(Doubt::Changed));
        }
        Self {
            locator,
            reading,
            old,
            was_to_overlap: here.overlap > 0,
            state,
        }
    }

    pub fn next(&self) -> Next<State> {
        let lead = &self.reading.lead;
        if let Some(next) = self.locator.follow(&self.state, lead) {
            return self.follow(next);
        }
        if *lead == Lead::End && !self.state.is_short_of_total() {
            return end(&self.state);
        }
        let scheme = self.locator.scheme;
        match (self.state.way, &scheme.counter, &scheme.after) {
            (Way::Pages | Way::Items, Some(counter), _) => self.count(counter, self.state.way),
            // An API that works its links out from a size that it does not honour stops them early.
            (Way::Led, Some(counter), _)
                if self.state.is_short_of_total() && self.is_led_by_number(counter) =>
            {
                self.count(counter, Way::of(counter))
            }
            (Way::Unknown | Way::After, _, Some(parameter)) if *lead != Lead::End => {
                self.go_after(parameter)
            }
            _ => self.stop(),
        }
    }

    fn follow(&self, mut next: State) -> Next<State> {
        let here = self.locator.url(&self.state);
        let there = self.locator.url(&next);
        let is_empty = self.reading.list.is_empty();
        // After one page, `total` may have been only the length of that page.
        let is_total_proven = self.state.has_moved() || self.reading.total == self.state.total;
        // Some APIs always name a next page, and show the end only by an empty one.
        if is_empty && (here == there || (self.state.has_met_total() && is_total_proven)) {
            return end(&self.state);
        }
        let mark = Mark::of(there.as_str());
        let is_repeat = !is_empty && !self.has_new_items();
        if here == there || self.state.landmark == Some(mark) || is_repeat {
            return Next::Truncated(Doubt::Loop);
        }
        if self.state.empties >= MAX_LED_EMPTIES {
            return Next::Truncated(Doubt::Empty);
        }
        if self.state.pages.is_power_of_two() {
            next.landmark = Some(mark);
        }
        Next::At(next)
    }

    fn count(&self, counter: &Counter, way: Way) -> Next<State> {
        let state = &self.state;
        let number = self.locator.count(state).unwrap_or(0);
        let length = self.reading.length();
        let size = self.locator.size(state);
        let is_last_page = way == Way::Pages
            && !self.state.is_short_of_total()
            && self.reading.page_count.is_some_and(|count| number >= count);
        // A total that is the length of its page may be no more than that.
        let is_total_proven = match self.reading.total {
            Some(total) => total != length && Some(total) == state.total,
            None => state.has_moved() || !self.has_new_items(),
        };
        let has_ended = is_last_page || (self.state.has_met_total() && is_total_proven);
        if has_ended && self.reading.lead != Lead::More {
            return end(state);
        }
        if state.empties >= self.empties_at_the_end() {
            return match self.reading.lead {
                Lead::More => Next::Truncated(Doubt::Empty),
                _ => end(state),
            };
        }
        let mut next = State {
            way,
            link: None,
            ..state.clone()
        };
        // This many items are known or assumed to lie within any page.
        let span = state
            .widest
            .max(size.unwrap_or(SMALLEST_CAP).min(SMALLEST_CAP));
        let is_stuck = length > 0
            && !self.has_new_items()
            && match way {
                // Where the API filters each page, an item stays in view while the page moves on.
                Way::Items => {
                    let moved = state.repeats.saturating_sub(1).saturating_mul(span);
                    moved > size.unwrap_or(0).max(EMPTY_SPAN)
                }
                // Many APIs take page 0 for page 1.
                _ => number > 1,
            };
        if is_stuck {
            return self.give_up(Doubt::Stuck);
        }
        let step = match way {
            // A longer step than any page that was seen could pass over an item.
            Way::Items if !self.has_new_items() => state.widest.max(1),
            // The next page begins with the last item of this one, which proves that none is lost.
            Way::Items if length > 1 && !matches!(counter.start, Start::Stated(_)) => {
                next.overlap = 1;
                length - 1
            }
            Way::Items => length,
            _ => 1,
        };
        next.set(&counter.parameter, number.saturating_add(step));
        Next::At(next)
    }

    fn go_after(&self, parameter: &str) -> Next<State> {
        let mut next = State {
            way: Way::After,
            ..self.state.clone()
        };
        let scheme = self.locator.scheme;
        let reading = self.reading;
        if self.state.way == Way::After && !self.has_new_items() {
            match (&reading.lead, reading.length(), self.was_to_overlap) {
                (Lead::Silent, 0, false) => return end(&self.state),
                (Lead::Silent, 1, true) if self.state.tail == reading.list.last_mark() => {}
                _ => return self.give_up(Doubt::Stuck),
            }
        }
        match (&reading.lead, &reading.last_id, &reading.second_last_id) {
            (Lead::More, Some(id), _) => next.set(parameter, id),
            _ if reading.lead != Lead::Silent || scheme.announces_in_body => return self.stop(),
            // Nothing says that the parameter takes an id, so the next page must prove it.
            (_, _, Some(id)) => {
                next.set(parameter, id);
                next.overlap = 1;
            }
            // The API may have hidden the rest of this page, so the widest page after it is read.
            (_, Some(id), None) => {
                next.set(parameter, id);
                if let Some(size) = &scheme.size {
                    next.set(&size.parameter, size.most);
                }
            }
            _ => return self.stop(),
        }
        Next::At(next)
    }

    /// There is no way to a next page.
    fn stop(&self) -> Next<State> {
        let scheme = self.locator.scheme;
        let is_silence_the_end = self.state.way != Way::Unknown
            || !scheme.has_pages
            || (scheme.announces_more
                && scheme
                    .counter
                    .as_ref()
                    .is_none_or(|counter| counter.is_vague));
        // The operation takes a token, and the reply has some text that may be it.
        let may_have_token = self.reading.has_unknown_text
            && self.state.way == Way::Unknown
            && scheme.token.is_some()
            && scheme.find_token.is_none()
            && !scheme.announces_in_body;
        match self.reading.lead {
            Lead::Silent if may_have_token && !self.state.is_short_of_total() => {
                Next::Truncated(Doubt::Full)
            }
            Lead::Link(_) | Lead::Token(..) => Next::Truncated(Doubt::Link),
            Lead::More => Next::Truncated(Doubt::Unreachable),
            Lead::Silent if !is_silence_the_end => self.give_up(Doubt::Full),
            Lead::Silent | Lead::End => end(&self.state),
        }
    }

    fn give_up(&self, doubt: Doubt) -> Next<State> {
        match self.reading.lead {
            Lead::More => Next::Truncated(doubt),
            _ => give_up(self.locator, &self.state, doubt),
        }
    }

    /// How many empty pages in a row show the end of a counted list.
    fn empties_at_the_end(&self) -> u64 {
        let state = &self.state;
        if state.has_holes || self.state.is_short_of_total() || self.reading.lead == Lead::More {
            return MOST_EMPTIES;
        }
        let is_width_known = state.has_moved() || state.widest >= SMALLEST_CAP;
        match is_width_known {
            true => EMPTY_SPAN
                .div_ceil(state.widest.max(1))
                .clamp(LEAST_EMPTIES, MOST_EMPTIES),
            false => LEAST_EMPTIES,
        }
    }

    fn is_led_by_number(&self, counter: &Counter) -> bool {
        let size = self.locator.scheme.size.as_ref();
        let is_plain = |name: &String| {
            *name == counter.parameter || size.is_some_and(|size| size.parameter == *name)
        };
        self.state.link.is_none()
            && self.locator.count(&self.state).is_some()
            && self.state.query.iter().all(|(name, _)| is_plain(name))
    }

    pub fn has_new_items(&self) -> bool {
        self.old < self.reading.list.len()
    }
}

/// How many items at the start of a reply were given before, and any doubt about that.
fn old_items(here: &State, reading: &Reading) -> (usize, Option<Doubt>) {
    let list = &reading.list;
    let through_tail = here.tail.and_then(|tail| list.find(tail));
    let through_tail = through_tail.map(|index| index + 1);
    let is_first_page_again = here.origin.is_some() && reading.head() == here.origin;
    if here.overlap > 0 {
        return match through_tail {
            _ if list.mark(here.overlap - 1) == here.tail => (here.overlap.min(list.len()), None),
            Some(old) => (
                old,
                (!list.has_distinct_items() && old > 1).then_some(Doubt::Changed),
            ),
            None if is_first_page_again || (here.way == Way::After && !here.has_moved()) => {
                (list.len(), None)
            }
            None if list.has_ids() => (0, Some(Doubt::Changed)),
            None => (here.overlap.min(list.len()), Some(Doubt::Changed)),
        };
    }
    let is_last_page_again = reading.digest.is_some() && reading.digest == here.previous;
    // An API that leads the way is believed, unless its items show that it is wrong.
    let may_repeat = here.way != Way::Led || list.has_distinct_items();
    match through_tail {
        Some(old) if list.has_ids() => (old, None),
        _ if may_repeat && (is_last_page_again || is_first_page_again) => (list.len(), None),
        Some(old) if here.way == Way::Items && (here.repeats > 0 || here.shortfall > 0) => {
            (old, None)
        }
        Some(_) if here.way != Way::Led && list.has_distinct_items() => (0, Some(Doubt::Changed)),
        _ => (0, None),
    }
}

/// What follows when the API answers a request that the walker made up with an error.
pub(super) fn after_error(
    locator: &Locator<'_>,
    here: &State,
    error: &UpstreamError,
) -> Option<Next<State>> {
    if !here.is_counted() && here.way != Way::After {
        return None;
    }
    let status = error.response()?.status();
    let is_end = is_past_the_end(error) && here.is_counted() && here.overlap == 0;
    match is_past_the_end(error) || is_refusal(error) {
        true if is_end || here.empties > 0 || here.repeats > 0 => Some(end(here)),
        true if here.overlap > 0 && here.has_moved() => {
            Some(Next::Truncated(Doubt::Refused(status)))
        }
        true => Some(give_up(locator, here, Doubt::Refused(status))),
        false => None,
    }
}

pub(super) fn is_past_the_end(error: &UpstreamError) -> bool {
    (error.response()).is_some_and(|response| matches!(response.status(), 404 | 416))
}

/// Whether the API has found fault with a parameter.
pub(super) fn is_refusal(error: &UpstreamError) -> bool {
    (error.response()).is_some_and(|response| matches!(response.status(), 400 | 422))
}

/// Whether a first page of this length may have been cut, by the size asked for or by a lower cap.
pub(super) fn could_be_cut(length: u64, size: Option<u64>) -> bool {
    length >= size.unwrap_or(SMALLEST_CAP).min(SMALLEST_CAP)
}

/// The walk cannot go on. That is its end if the last page shows it, and a doubt if not.
pub(super) fn give_up(locator: &Locator<'_>, state: &State, doubt: Doubt) -> Next<State> {
    let size = locator.size(state);
    let may_go_on = match state.has_moved() {
        true => state.has_holes || state.shortfall == 0,
        // The promised link is missing, and the parameter may well take a token and no id.
        false if state.way == Way::After && locator.scheme.announces_more => {
            state.widest >= size.unwrap_or(SMALLEST_CAP)
        }
        // An API that ignores the request for a second page shows nothing by the first one's length.
        false => (doubt == Doubt::Stuck && state.widest > 0) || could_be_cut(state.widest, size),
    };
    match end(state) {
        Next::End if may_go_on && !state.has_met_total() => Next::Truncated(doubt),
        next => next,
    }
}

/// The API has no more to give, which is the end only if nothing on the way said otherwise.
fn end(state: &State) -> Next<State> {
    let mismatch = state.given.zip(state.total).filter(|(given, total)| {
        // A total that fits in one page may be only the length of that page.
        given < total || (given > total && state.is_counted() && *total > state.widest)
    });
    let mismatch = mismatch.map(|(given, total)| Doubt::Total(total, given));
    state.doubt.or(mismatch).map_or(Next::End, Next::Truncated)
}
