//! What an operation does, as far as its method and its own words show.

use serde_json::Value;

use super::description::Route;
use crate::handler::tool::Annotations;

const DESTROYING: &[&str] = &[
    "deactivate",
    "delete",
    "deregister",
    "destroy",
    "erase",
    "invalidate",
    "logoff",
    "logout",
    "purge",
    "remove",
    "revoke",
    "signout",
    "terminate",
    "uninstall",
    "unlink",
    "unregister",
    "unsubscribe",
    "wipe",
];
/// These are often nouns too, as in "password reset status", so they count only first or last.
const DESTROYING_AT_AN_END: &[&str] = &["cancel", "clear", "disable", "flush", "reset"];
const READING: &[&str] = &[
    "can", "check", "count", "describe", "download", "fetch", "find", "get", "is", "list",
    "preview", "query", "read", "retrieve", "return", "search", "show", "view",
];
const CREATING: &[&str] = &["add", "create"];
const UPDATING: &[&str] = &[
    "change", "edit", "modify", "patch", "replace", "save", "set", "update", "upsert",
];

/// The effect of an operation for which nobody has stated one.
pub(super) fn implied(route: &Route, operation: &Value) -> Annotations {
    match &*route.method {
        _ if is_disguised_write(route, operation) => Annotations::destructive(),
        "GET" | "HEAD" | "OPTIONS" | "QUERY" => Annotations::read_only(),
        "PUT" | "DELETE" => Annotations::destructive().idempotent(),
        _ => Annotations::destructive(),
    }
}

/// Whether it is a GET that says that it deletes or revokes something.
pub(super) fn is_disguised_write(route: &Route, operation: &Value) -> bool {
    if route.method != "GET" {
        return false;
    }
    // AWS offers each action under both methods, with ids such as `GET_DeleteUser`.
    let id = route.id.as_deref().unwrap_or_default();
    let id = words(id.strip_prefix("GET_").unwrap_or(id));
    let summary = summary(operation);
    if destroys(&id) || destroys(&summary) {
        return true;
    }
    // Generated ids start with the method, so that "get" does not show that the operation reads.
    let own_words = id.iter().skip_while(|word| *word == "get");
    let says_it_reads = own_words
        .chain(&summary)
        .any(|word| is_among(word, READING));
    let last_name = (route.template().rsplit('/'))
        .find(|segment| !segment.is_empty() && !segment.starts_with('{'));
    !says_it_reads && destroys(&words(last_name.unwrap_or_default()))
}

/// Whether it changes something that exists, so that an empty value may mean "clear this".
pub(super) fn is_update(route: &Route, operation: &Value) -> bool {
    match &*route.method {
        "PUT" | "PATCH" => true,
        "POST" => {
            let id = words(route.id.as_deref().unwrap_or_default());
            let summary = summary(operation);
            let verbs = summary.first().into_iter().chain(&id);
            let says = |kind: &[&str]| verbs.clone().any(|word| is_among(word, kind));
            let mut before_creating = verbs.clone().take_while(|word| !is_among(word, CREATING));
            // A path such as `/users/{id}` names something that exists.
            let is_at_one_thing = route.template().trim_end_matches('/').ends_with('}');
            before_creating.any(|word| is_among(word, UPDATING))
                || (is_at_one_thing && !says(CREATING) && !says(READING))
        }
        _ => false,
    }
}

/// The words of the summary, or else the first of the description, which is often its verb.
fn summary(operation: &Value) -> Vec<String> {
    let text = |key: &str| operation[key].as_str().unwrap_or_default().trim();
    match text("summary") {
        "" => {
            let start = text("description").trim_start_matches("<p>");
            words(start.split_whitespace().next().unwrap_or_default())
        }
        summary => words(summary),
    }
}

/// After a verb that reads, a word only names what is read, as in "List the delete markers".
fn destroys(words: &[String]) -> bool {
    let mut is_reading = false;
    for (index, word) in words.iter().enumerate() {
        let next = words.get(index + 1).map(String::as_str);
        let is_at_an_end = index == 0 || next.is_none();
        let is_destroying = is_among(word, DESTROYING)
            || is_joined_to_its_object(word)
            || (is_at_an_end && is_among(word, DESTROYING_AT_AN_END))
            || (is_among(word, &["log", "sign"]) && next == Some("out"));
        if is_destroying && !is_reading {
            return true;
        }
        is_reading = is_among(word, READING) || (is_reading && word != "and" && word != "then");
    }
    false
}

/// Whether it is like `deleteuser`, and not like `deleted` or `removedusers`.
fn is_joined_to_its_object(word: &str) -> bool {
    let mut objects = ["delete", "remove", "revoke"]
        .iter()
        .filter_map(|verb| word.strip_prefix(verb));
    objects.any(|object| object.len() > 2 && !object.starts_with('d') && object != "able")
}

fn is_among(word: &str, verbs: &[&str]) -> bool {
    verbs
        .iter()
        .any(|verb| matches!(word.strip_prefix(verb), Some("" | "s" | "es")))
}

/// The words of a sentence or of a name in any style, in lower case.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut letters = text.chars().peekable();
    let mut previous = ' ';
    while let Some(letter) = letters.next() {
        let starts_lower = letters.peek().is_some_and(|next| next.is_lowercase());
        if letter.is_uppercase() && (previous.is_lowercase() || starts_lower) {
            spaced.push(' ');
        }
        spaced.push(letter.to_ascii_lowercase());
        previous = letter;
    }
    let words = spaced.split(|letter: char| !letter.is_alphabetic());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}
