//! The refusals for what does not exist, which are also those for what is hidden.

use serde_json::json;

use crate::{
    handler::hooks::Kind,
    wire::{Outcome, Refusal, excerpt},
};

pub(crate) fn named(kind: Kind, name: &str, guess: Option<&str>) -> Refusal {
    let guess = guess.map(|guess| format!(" Did you mean {guess}?"));
    let message = format!(
        "{} {name} not found.{}",
        kind.as_str(),
        guess.unwrap_or_default()
    );
    Refusal::new(Refusal::INVALID_PARAMS, message).ending_as(Outcome::NotFound)
}

pub(crate) fn resource(uri: &str) -> Refusal {
    let uri = excerpt(uri);
    let message = format!("Resource not found: {uri}");
    Refusal::new(Refusal::RESOURCE_NOT_FOUND, message).with_data(json!({"uri": uri}))
}
