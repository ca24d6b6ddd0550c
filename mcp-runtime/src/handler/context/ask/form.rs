//! Asking the user to fill in a form.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Question;
use crate::{
    handler::context::{CallContext, Capability},
    handler::result::{ToolError, ToolResult},
    schema::{InputSchema, Leniency},
};

/// What the user did with a question.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Answer<T> {
    /// They answered.
    Accept(T),
    /// They said no.
    Decline,
    /// They closed the question without choosing.
    Cancel,
}

impl<T> Answer<T> {
    /// The answer, unless the user declined or cancelled.
    pub fn accepted(self) -> Option<T> {
        match self {
            Self::Accept(answer) => Some(answer),
            Self::Decline | Self::Cancel => None,
        }
    }

    pub(crate) fn decode(
        response: &Value,
        content: impl FnOnce(&Value) -> Result<T, String>,
    ) -> Result<Self, String> {
        match response["action"].as_str() {
            Some("accept") => content(&response["content"]).map(Self::Accept),
            Some("decline") => Ok(Self::Decline),
            Some("cancel") => Ok(Self::Cancel),
            _ => Err("action: must be accept, decline or cancel".to_owned()),
        }
    }
}

impl CallContext {
    /// Asks the user to fill in a form, whose fields are those of `T`.
    ///
    /// **Ask before you act.** Until there is an answer this never resolves: the handler is
    /// dropped, and runs again from its start. `key` names the question within the call, and
    /// `message` must be the same on each run.
    ///
    /// - An answer counts only for the very question that was shown.
    /// - Questions that are awaited together, with `join!`, go out together. A call has at most 8
    ///   rounds.
    /// - A `Secret` in a form does not compile. An answer that does not fit is the error -32602.
    /// - Forms know only the formats `email`, `uri`, `date` and `date-time`. Any other, such as
    ///   that of a `Uuid`, is named in the field's description, and is still checked in the answer.
    /// - A client without the [`Capability`](crate::Capability) for a question gets the error
    ///   -32021. To fall back instead, ask [`supports`](crate::ClientInfo::supports) first.
    /// - A legacy client on HTTP can be asked if it sends its session id and accepts an event
    ///   stream, as the official clients do. Any other gets an error that says so, and `supports`
    ///   is false. In a session that the server keeps, such a client is asked on the session's own
    ///   stream instead.
    ///
    /// # Errors
    ///
    /// If `T` is not a flat struct of strings, numbers, booleans, plain enums and lists of them.
    pub async fn elicit<T: DeserializeOwned + JsonSchema>(
        &self,
        key: &str,
        message: impl Into<String>,
    ) -> ToolResult<Answer<T>> {
        let schema = InputSchema::derived(|generator| generator.subschema_for::<T>());
        let schema = schema.map_err(|problems| not_a_form(key, &problems))?;
        self.fill_in(key, message.into(), &schema).await
    }

    /// [`elicit`](Self::elicit) with a form that is only known at run time, given as the
    /// protocol's `requestedSchema`.
    ///
    /// # Errors
    ///
    /// If the schema is not one of the protocol's flat forms.
    pub async fn elicit_form(
        &self,
        key: &str,
        message: impl Into<String>,
        schema: Value,
    ) -> ToolResult<Answer<Value>> {
        let schema =
            InputSchema::supplied(schema).map_err(|problems| not_a_form(key, &problems))?;
        self.fill_in(key, message.into(), &schema).await
    }

    async fn fill_in<T: DeserializeOwned>(
        &self,
        key: &str,
        message: String,
        schema: &InputSchema,
    ) -> ToolResult<Answer<T>> {
        let form = flat_form(schema.published()).map_err(|problem| not_a_form(key, &problem))?;
        let mut fields = form["properties"].as_object().into_iter().flatten();
        if self.client().predates("2025-11-25") && fields.any(|(_, field)| field["type"] == "array")
        {
            return Err(not_a_form(
                key,
                &"this client's protocol version has no lists in forms",
            ));
        }
        let params = json!({"mode": "form", "message": message, "requestedSchema": form});
        let question = Question::new(
            self.masker(),
            Capability::Form,
            "elicitation/create",
            params,
        );
        self.ask(key, question, |response| {
            Answer::decode(response, |content| {
                let sent = content.to_string();
                let checked = schema.refuse_rounded(&sent, &|_| false);
                let valid = checked.and_then(|()| schema.repair(&sent, Leniency::default()));
                let valid = valid.map_err(|problems| problems.to_string())?;
                serde_json::from_str(&valid).map_err(|_| "it does not fit the form".to_owned())
            })
        })
        .await
    }
}

fn not_a_form(key: &str, problem: &dyn std::fmt::Display) -> ToolError {
    ToolError::new(format!(
        "the server's question `{key}` cannot be shown as a form: {problem}"
    ))
}

/// The schema with only the root keywords that a form may have.
fn flat_form(schema: &Value) -> Result<Value, String> {
    let no_fields = Map::new();
    let fields = schema["properties"].as_object().unwrap_or(&no_fields);
    if schema["type"] != "object" {
        return Err("it must be a struct with named fields".to_owned());
    }
    if let Some((name, _)) = fields.iter().find(|(_, field)| !is_flat(field)) {
        return Err(format!(
            "{name}: a field must be a string, a number, a boolean, a plain enum or a list of plain enums"
        ));
    }
    let mut fields = fields.clone();
    let keywords = fields.values_mut().filter_map(Value::as_object_mut);
    keywords.for_each(describe_other_format);
    let mut form = json!({"type": "object", "properties": fields});
    if let Some(required) = schema.get("required") {
        form["required"] = required.clone();
    }
    Ok(form)
}

/// Forms have only four formats. Any other is told in words, and still checked in the answer.
fn describe_other_format(field: &mut Map<String, Value>) {
    let format = field.get("format").and_then(Value::as_str);
    let Some(format) = format.filter(|it| !matches!(*it, "email" | "uri" | "date" | "date-time"))
    else {
        return;
    };
    let description = field.get("description").and_then(Value::as_str);
    let description = format!("{} Format: {format}.", description.unwrap_or_default());
    field.insert("description".into(), description.trim_start().into());
    field.shift_remove("format");
}

fn is_flat(field: &Value) -> bool {
    let choices = &field["items"];
    match field["type"].as_str() {
        Some("string" | "number" | "integer" | "boolean") => true,
        Some("array") => choices["enum"].is_array() || choices["anyOf"][0]["const"].is_string(),
        _ => false,
    }
}
