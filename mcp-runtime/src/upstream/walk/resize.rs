//! Asks for the first page again with another size, to test what its length seems to show.

use super::{
    position::Way,
    reading::Lead,
    step::{Next, Step},
    walker::{Read, Walker},
    words,
};

/// An API that ignores the size until a number is sent still works out from that size whether there
/// is a next page, and where it starts. So a page that is shorter than was asked for is requested
/// again at its own length, and that reply is used if it has the same items and leads on.
pub(super) async fn fit(walker: &Walker<'_>, first: Read) -> Read {
    let locator = &walker.locator;
    let scheme = locator.scheme;
    let Some(size) = scheme.size.as_ref().filter(|size| !size.is_argument) else {
        return first;
    };
    let length = first.reading.length();
    let is_short = length >= size.least && Some(length) < locator.size(&first.state);
    let is_token = |name: &String| words::is_among(name, words::TOKEN_PARAMETERS);
    let has_no_numbers =
        scheme.token.iter().any(is_token) || scheme.after.is_some() || scheme.find_token.is_some();
    let will_be_counted = matches!(first.reading.lead, Lead::Silent | Lead::More)
        && scheme.counter.iter().any(|counter| !counter.is_vague);
    if !is_short || has_no_numbers || will_be_counted || locator.count(&first.state).is_some() {
        return first;
    }
    let mut state = first.state.clone();
    state.set(&size.parameter, length);
    let is_same = |again: &Read| again.reading.list.marks().eq(first.reading.list.marks());
    match walker.read(state, true).await {
        Ok(again) if again.reading.lead.goes_on() && is_same(&again) => again,
        _ => first,
    }
}

/// Whether a first page that would be taken for the whole list, for want of a way to a second, grows
/// when the largest size is asked for.
pub(super) async fn shows_more(walker: &Walker<'_>, first: &Read) -> bool {
    let locator = &walker.locator;
    let Read { state, reading, .. } = first;
    let Some(size) = &locator.scheme.size else {
        return false;
    };
    let asked = locator.size(state);
    let lacks_promised_token = locator.scheme.announces_in_body && Some(reading.length()) < asked;
    let is_assumed_whole = reading.lead == Lead::Silent
        && state.way == Way::Unknown
        && matches!(Step::new(locator, state, reading).next(), Next::End);
    if !is_assumed_whole || lacks_promised_token || asked >= Some(size.most) {
        return false;
    }
    let mut largest = state.clone();
    largest.set(&size.parameter, size.most);
    let larger = walker.read(largest, true).await;
    larger.is_ok_and(|larger| larger.reading.length() > reading.length())
}
