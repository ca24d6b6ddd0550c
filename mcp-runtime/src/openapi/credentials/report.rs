//! Tells the operator where each credential goes, and where one is set in vain.

use std::collections::HashMap;

use super::{
    choice::{Choice, Sent, Source},
    variables::{Variable, Variables},
};
use crate::{config::Reader, upstream::Placement};

const RULE: &str = "credential";

/// `choices` has one entry for each operation, with whether that runs without a credential too.
pub(super) fn report(reader: &mut Reader, variables: &Variables, choices: &[(Choice<'_>, bool)]) {
    let total = choices.len();
    for token in variables.tokens() {
        let all_sent = choices.iter().flat_map(|(choice, _)| &choice.sent);
        let sent: Vec<_> = all_sent
            .filter(|sent| sent.variable.key == token.key)
            .collect();
        for (place, count) in tally(sent.iter().map(|sent| place(sent))) {
            let key = &token.key;
            reader.note(
                RULE,
                format!("{key} goes {place}, in {count} of {total} operations"),
            );
        }
        if sent.iter().any(|sent| may_lack_prefix(sent)) {
            reader.warn(lacks_prefix(token));
        }
    }
    for (name, header) in &variables.headers {
        let key = &header.key;
        reader.note(RULE, format!("{key} is the header {name} of every request"));
    }
    if variables.tokens().next().is_some() {
        warn_of_unsent(reader, variables, choices);
    }
}

fn warn_of_unsent(reader: &mut Reader, variables: &Variables, choices: &[(Choice<'_>, bool)]) {
    let total = choices.len();
    let without = choices.iter().filter(|(choice, _)| choice.sent.is_empty());
    let is_mostly_unsent = without.count() * 2 > total;
    for token in variables.tokens() {
        let unsent = choices.iter().filter(|(choice, _)| !choice.sends(token));
        let reasons = tally(unsent.map(|(choice, _)| reason(choice)));
        let count: usize = reasons.iter().map(|(_, count)| count).sum();
        if is_mostly_unsent || count == total {
            let reasons = reasons.iter().map(|(why, count)| format!("{count} {why}"));
            reader.warn(format!(
                "{} is set, but {count} of {total} operations would not send it: {}",
                token.key,
                reasons.collect::<Vec<_>>().join("; ")
            ));
        }
    }
    // These calls succeed, and show only what a stranger may see.
    let anonymous = choices
        .iter()
        .filter(|(choice, is_optional)| *is_optional && !choice.missing.is_empty());
    for (keys, count) in tally(anonymous.map(|(choice, _)| choice.missing.join(" and "))) {
        reader.warn(format!(
            "{count} of {total} operations would be called anonymously; set {keys} to sign them in"
        ));
    }
}

/// Why an operation does not send a token, as the end of a sentence about several.
fn reason(choice: &Choice<'_>) -> String {
    let sent: Vec<_> = choice.sent.iter().map(|sent| &*sent.variable.key).collect();
    if !sent.is_empty() {
        format!("send {} instead", sent.join(" and "))
    } else if !choice.missing.is_empty() {
        format!("need {}", choice.missing.join(" and "))
    } else {
        "take no credential by their `security`, which an overlay can correct".to_owned()
    }
}

fn place(sent: &Sent<'_>) -> String {
    let mut place = match sent.placement() {
        Some(Placement::Header(name)) => format!("into the header {}", name.escape_debug()),
        Some(Placement::Query(name)) => format!("into the query parameter {}", name.escape_debug()),
        Some(Placement::Cookie(name)) => format!("into the cookie {}", name.escape_debug()),
        _ if sent.variable.has_colon() => "as the user and password of a Basic login".to_owned(),
        _ => "as the user of a Basic login with no password".to_owned(),
    };
    if let Some(prefix) = sent.prefix() {
        place += &format!(" after the word {prefix:?}");
    }
    if !sent.scheme.name.is_empty() {
        place += &format!(" (scheme {})", sent.scheme.name.escape_debug());
    }
    place
}

fn may_lack_prefix(sent: &Sent<'_>) -> bool {
    sent.source != Source::FixedHeader
        && sent.scheme.is_in_authorization()
        && !sent.scheme.is_basic()
        && sent.scheme.prefix.is_none()
        && !sent.variable.has_prefix()
}

fn lacks_prefix(token: &Variable) -> String {
    format!(
        "{} is sent as the whole Authorization header, because the description names no word to \
         put before it. If the API wants one, such as \"Bearer\", \"Token\" or \"Bot\", start the \
         value with that word and a space. If it wants none, set OPENAPI_HEADER_AUTHORIZATION instead",
        token.key
    )
}

/// How often each text occurs, in the order of first occurrence.
pub(super) fn tally(texts: impl Iterator<Item = String>) -> Vec<(String, usize)> {
    let mut counts = Vec::new();
    let mut places = HashMap::new();
    for text in texts {
        let place = *places.entry(text).or_insert_with_key(|text: &String| {
            counts.push((text.clone(), 0));
            counts.len() - 1
        });
        counts[place].1 += 1;
    }
    counts
}
