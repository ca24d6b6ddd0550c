//! The last touch that a question needs before it is sent.

use serde_json::Value;

use super::Refusal;

/// Parses a result that has `inputRequests`, and adds the ids that they need.
pub(crate) fn with_ids(result: &str) -> Result<Value, Refusal> {
    let mut result: Value = serde_json::from_str(result)
        .map_err(|_| Refusal::new(Refusal::INTERNAL, "A question is nested too deeply."))?;
    let questions = result["inputRequests"].as_object_mut().into_iter();
    questions
        .flatten()
        .filter_map(|(_, question)| question.get_mut("params"))
        .for_each(add_id);
    Ok(result)
}

/// Version 2025-11-25, and rmcp in any version, want an id on a URL elicitation.
pub(crate) fn add_id(params: &mut Value) {
    if params["mode"] == "url" {
        params["elicitationId"] = format!("{:016x}", getrandom::u64().unwrap_or_default()).into();
    }
}
