//! Recognises credentials that nobody registered, by what stands around them.
//!
//! Each log line passes through here, the first one at start-up, so there is no regular expression
//! to compile. No scan goes back over text that it has covered.

use std::ops::Range;

use memchr::{memchr_iter, memchr2, memchr2_iter};

/// A query parameter is secret-like if its name ends with one of these,
const SECRET_ENDINGS: &str = "token secret password passwd passphrase signature credential \
    credentials authorization assertion apikey accesskey secretkey privatekey authkey sessionid";
/// or if the last word of its name is one of these (`api_key` and `apiKey`, but not `monkey`).
const SECRET_WORDS: &str = "key sig auth pass pwd jwt";
/// These names are secret outside a URL too, in a form body or a connection string.
const SECRET_NAMES: &str =
    "password passwd api_key apikey client_secret access_token refresh_token";
/// What follows `Bearer` in a sentence or in a `WWW-Authenticate` challenge.
const NOT_CREDENTIALS: &str = "token tokens key keys credential credentials header scheme prefix \
    auth authentication authorization realm error scope resource_metadata and or of is in with";

/// Whether this byte is punctuation by which a credential is recognised.
pub(super) fn uses(byte: u8) -> bool {
    b":/@?&= ".contains(&byte)
}

/// If not, [`find`] finds nothing in any part of `text`.
pub(super) fn may_be_in(text: &[u8]) -> bool {
    memchr2(b'=', b'/', text).is_some() || authorization_schemes(text).next().is_some()
}

pub(super) fn find(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    find_url_passwords(text, &mut found);
    find_parameters(text, &mut found);
    find_authorizations(text, &mut found);
    found.retain(|range| !range.is_empty());
    found
}

fn find_url_passwords(text: &[u8], found: &mut Vec<Range<usize>>) {
    let separators = memchr_iter(b':', text).filter(|&at| text[at..].starts_with(b"://"));
    let mut separators = separators.peekable();
    while let Some(separator) = separators.next() {
        let start = separator + "://".len();
        let url = &text[start..separators.peek().copied().unwrap_or(text.len())];
        let url = &url[..length_until(url, ends_word)];
        found.extend(password_in(url).map(|range| start + range.start..start + range.end));
    }
}

/// `url` starts after the scheme.
fn password_in(url: &[u8]) -> Option<Range<usize>> {
    let ends_authority = |byte| b"/?#".contains(&byte);
    let mut end = length_until(url, ends_authority);
    let start = url[..end].iter().position(|&byte| byte == b':')? + 1;
    if !url[start..end].contains(&b'@') {
        let is_port = start < end && url[start..end].iter().all(u8::is_ascii_digit);
        if is_port || url.starts_with(b"[") {
            return None;
        }
        // People paste passwords that hold a `/` or a `#` without escaping them.
        end += url[end..].iter().position(|&byte| byte == b'@')?;
        end += length_until(&url[end..], ends_authority);
    }
    Some(start..url[..end].iter().rposition(|&byte| byte == b'@')?)
}

fn find_parameters(text: &[u8], found: &mut Vec<Range<usize>>) {
    let mut covered = 0;
    for equals in memchr_iter(b'=', text) {
        if equals < covered {
            continue;
        }
        let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
        let before = text[..equals].iter().rposition(|byte| !in_name(byte));
        let name = &text[before.map_or(0, |at| at + 1)..equals];
        let in_query = before.is_some_and(|at| b"?&;#".contains(&text[at]));
        if (in_query && is_secret_like(name)) || is_one_of(SECRET_NAMES, name) {
            let start = equals + 1;
            covered = start + length_until(&text[start..], |b| ends_word(b) || b"&#".contains(&b));
            found.push(without_punctuation(text, start..covered));
        }
    }
}

fn is_secret_like(name: &[u8]) -> bool {
    let ending_at = |ending: &str| {
        let at = name.len().checked_sub(ending.len())?;
        name[at..]
            .eq_ignore_ascii_case(ending.as_bytes())
            .then_some(at)
    };
    let starts_word = |at: usize| {
        at == 0
            || !name[at - 1].is_ascii_alphabetic()
            || (name[at - 1].is_ascii_lowercase() && name[at].is_ascii_uppercase())
    };
    SECRET_ENDINGS
        .split(' ')
        .any(|ending| ending_at(ending).is_some())
        || SECRET_WORDS
            .split(' ')
            .filter_map(ending_at)
            .any(starts_word)
}

/// Each `Bearer` or `Basic`, and where it starts.
fn authorization_schemes(text: &[u8]) -> impl Iterator<Item = (usize, &'static str)> {
    memchr2_iter(b'B', b'b', text).filter_map(|at| {
        let is_here = |scheme: &&str| {
            let here = text.get(at..at + scheme.len());
            here.is_some_and(|here| here.eq_ignore_ascii_case(scheme.as_bytes()))
        };
        Some((at, ["bearer ", "basic "].into_iter().find(is_here)?))
    })
}

fn find_authorizations(text: &[u8], found: &mut Vec<Range<usize>>) {
    for (at, scheme) in authorization_schemes(text) {
        let after = at + scheme.len();
        let start = after + length_until(&text[after..], |byte| byte != b' ');
        let end = start + length_until(&text[start..], |byte| ends_word(byte) || byte == b',');
        let range = without_punctuation(text, start..end);
        let word = &text[range.clone()];
        let is_prose = is_one_of(NOT_CREDENTIALS, &word[..length_until(word, |byte| byte == b'=')])
            // `Basic` is an everyday word, and base64 does not look like one.
            || (scheme == "basic "
                && word.iter().skip(1).all(|&byte| byte.is_ascii_lowercase() || byte == b'-'));
        if !is_prose {
            found.push(range);
        }
    }
}

fn is_one_of(words: &str, word: &[u8]) -> bool {
    words
        .split(' ')
        .any(|listed| word.eq_ignore_ascii_case(listed.as_bytes()))
}

fn ends_word(byte: u8) -> bool {
    byte.is_ascii_whitespace() || b"\"<>`".contains(&byte)
}

fn length_until(text: &[u8], is_end: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|&&byte| !is_end(byte)).count()
}

/// Leaves out the end that belongs to the sentence around a value.
fn without_punctuation(text: &[u8], range: Range<usize>) -> Range<usize> {
    let from_end = text[range.clone()].iter().rev();
    let punctuation = from_end.take_while(|byte| b".,:;)]}'\\".contains(byte));
    range.start..range.end - punctuation.count()
}
