//! The question that a policy is asked, and its ways to say no.

use std::{error::Error, fmt, sync::Arc};

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Target, arguments::Arguments};
use crate::handler::context::Caller;

pub(crate) type Rule = Arc<dyn Fn(Access) -> BoxFuture<'static, Result<(), Denied>> + Send + Sync>;

/// What a caller wants to do with a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Know that it exists. This is asked for each entry of a list, and before each other action.
    See,
    /// Call a tool, read a resource, get a prompt, or be sent events.
    Use,
    /// Get suggestions for an argument of a prompt or resource.
    Complete,
    /// Hear that a resource has changed. This is asked after [`Use`](Self::Use).
    Subscribe,
}

/// A question for a policy: may this caller do this?
#[derive(Clone)]
pub struct Access {
    caller: Option<Arc<Caller>>,
    target: Arc<Target>,
    uri: Option<Arc<str>>,
    action: Action,
    arguments: Option<Arc<Arguments>>,
}

impl Access {
    pub(crate) fn to_see(
        caller: Option<Arc<Caller>>,
        target: Arc<Target>,
        uri: Option<&str>,
    ) -> Self {
        Self {
            caller,
            target,
            uri: uri.map(Arc::from),
            action: Action::See,
            arguments: None,
        }
    }

    pub(crate) fn then(self, action: Action, arguments: &str) -> Self {
        Self {
            action,
            arguments: Some(Arc::new(Arguments::new(arguments))),
            ..self
        }
    }

    /// Who asks. There is no caller on stdio, or with authentication off.
    pub fn caller(&self) -> Option<&Caller> {
        self.caller.as_deref()
    }

    /// What they want to do.
    pub fn action(&self) -> Action {
        self.action
    }

    /// The tool, resource or prompt.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// A resource's URI, as the client wrote it. In a list or a completion, it may be a template.
    pub fn uri(&self) -> Option<&str> {
        self.uri.as_deref()
    }

    /// One of the [`arguments`](Self::arguments), read as a `T`. Ask for an `Option` unless every
    /// question that reaches this line has the argument: none has for [`Action::See`].
    ///
    /// ```
    /// use mcp_runtime::hooks::{Access, Denied};
    ///
    /// async fn small_payments_only(access: Access) -> Result<(), Denied> {
    ///     match access.argument::<Option<f64>>("amount")? {
    ///         Some(amount) if amount > 1000.0 => Err(Denied::because("Pay at most 1000.")),
    ///         _ => Ok(()),
    ///     }
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// A denial, if it is not a `T`. So a rule that uses `?` never passes a value that it has not read.
    pub fn argument<T: DeserializeOwned>(&self, name: &str) -> Result<T, Denied> {
        let Some(arguments) = &self.arguments else {
            return serde_json::from_str("null").map_err(|_| {
                format!(
                    "it needs the argument `{name}`, and `Action::See` has none: read an `Option`"
                )
                .into()
            });
        };
        let text = arguments.text_of(name)?;
        serde_json::from_str(text.unwrap_or("null")).map_err(|error| {
            let error = error.to_string();
            // serde quotes the value first, and gives its position last.
            let expected = error.rsplit_once(", expected ");
            let expected = expected.and_then(|(_, rest)| rest.split(" at line ").next());
            Denied::because(match (text, expected) {
                (None, _) => format!("The policy needs the argument `{name}`."),
                (_, Some(expected)) => format!("The policy can check `{name}` only as {expected}."),
                (_, None) => format!("The policy cannot read the argument `{name}`."),
            })
        })
    }

    /// The arguments after repair, as the handler will get them, or a resource's variables. For a
    /// completion they are those that are filled in so far, and for [`Action::See`] they are `null`.
    ///
    /// To decide by one of them, use [`argument`](Self::argument). The likes of `as_u64` give `None`
    /// for a value that is spelled another way, which a rule easily takes for consent.
    pub fn arguments(&self) -> &Value {
        self.arguments.as_ref().map_or(&Value::Null, |it| it.tree())
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access")
            .field("action", &self.action)
            .field("target", &self.target.name)
            .finish_non_exhaustive()
    }
}

/// A policy's refusal. `?` makes one from any error, which is logged and not shown to the caller.
#[derive(Debug)]
pub struct Denied(pub(crate) Denial);

#[derive(Debug)]
pub(crate) enum Denial {
    Hidden,
    Because(String),
    Scopes(Vec<String>),
    /// The rule gave no verdict.
    Failed(String),
}

impl Denied {
    /// The caller is told that the target does not exist.
    pub fn hidden() -> Self {
        Self(Denial::Hidden)
    }

    /// The caller is told this reason, so write it for the model.
    pub fn because(reason: impl Into<String>) -> Self {
        Self(Denial::Because(reason.into()))
    }

    /// This call needs these scopes. On HTTP that is a 403, whose challenge asks for them.
    pub fn needs_scopes(scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        Self(Denial::Scopes(scopes.into_iter().map(Into::into).collect()))
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for Denied {
    fn from(error: E) -> Self {
        Self(Denial::Failed(error.into().to_string()))
    }
}
