//! Keeping the `limit` argument within the item cap.

use serde_json::{Value, value::RawValue};

use super::entry::Entry;
use crate::{handler::tool::ToolSpec, schema::InputSchema};

#[derive(Debug)]
pub(crate) struct LimitRule {
    /// The bounds, unless the tool opted out of clamping.
    clamp: Option<(u64, u64)>,
    /// The author's own default.
    default: Option<f64>,
    /// What a paged tool gets when there is neither a limit nor a default.
    page_size: Option<u64>,
}

/// A limit to use in place of the one that was sent.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Adjusted {
    pub limit: u64,
    pub clamped: Option<Clamped>,
}

/// The bound that took the place of what the caller asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clamped {
    Lowered(u64),
    Raised(u64),
}

impl Clamped {
    /// What the result tells the model.
    pub fn note(self, name: &str) -> String {
        match self {
            Self::Lowered(limit) => format!(
                "Note: {name} was lowered to {limit}, the most that one call allows, so there may be more than this."
            ),
            // Many APIs take 0 for "all", and a model that expects that would think it had everything.
            Self::Raised(limit) => format!(
                "Note: {name} was raised to {limit}, the least that one call allows, so there may be more than this."
            ),
        }
    }
}

impl LimitRule {
    /// `None` if the tool has no numeric `limit`, or leaves it alone.
    pub fn new(spec: &ToolSpec, entry: &Entry) -> Result<Option<Self>, String> {
        let name = &spec.limit_name;
        let Some(declared) = entry.input.number(name) else {
            return Ok(None);
        };
        let clamps = spec
            .clamp
            .or(declared.clamp)
            .or(entry.read_only.then_some(true));
        let clamps = clamps.ok_or_else(|| {
            format!(
                "{name}: the tool is not read-only, so say whether this is clamped to the item cap: \
                 `clamp = true` if it counts results, and `clamp = false` if it is data"
            )
        })?;
        let floor = declared.min.map_or(1, |min| min.ceil() as u64).max(1);
        let highest = declared.max.map_or(u64::MAX, |max| max as u64);
        let ceiling = highest.min(entry.caps.items as u64).max(floor);
        let rule = Self {
            clamp: clamps.then_some((floor, ceiling)),
            default: declared.default,
            page_size: spec.pages_list().then_some(ceiling),
        };
        Ok((clamps || spec.pages_list()).then_some(rule))
    }

    /// A value out of bounds is clamped and not refused, so the schema has no keyword for them.
    pub fn state_bounds(&self, name: &str, input: &mut InputSchema) {
        if let Some((floor, ceiling)) = self.clamp {
            input.extend_description(name, &format!("From {floor} to {ceiling}."));
            input.describe(
                name,
                &format!("The most items to return, from {floor} to {ceiling}."),
            );
        }
    }

    /// Whether a handler can be given this limit.
    pub fn admits(&self, limit: u64) -> bool {
        self.clamp
            .is_none_or(|(floor, ceiling)| (floor..=ceiling).contains(&limit))
    }

    /// `None` leaves what was sent as it is, for validation to judge.
    pub fn adjust(&self, sent: Option<&RawValue>) -> Option<Adjusted> {
        let sent = sent.map_or(Ok(Value::Null), |raw| serde_json::from_str(raw.get()));
        let number = match sent.ok()? {
            Value::Null => None,
            Value::String(text) if text.is_empty() => None,
            Value::String(text) => Some(text.trim().parse().ok().filter(|n: &f64| n.is_finite())?),
            other => Some(other.as_f64()?),
        };
        let adjusted = |limit, clamped| Some(Adjusted { limit, clamped });
        let Some(wanted) = number.or(self.default) else {
            return adjusted(self.page_size?, None);
        };
        match self.clamp {
            Some((_, ceiling)) if wanted > ceiling as f64 => {
                adjusted(ceiling, Some(Clamped::Lowered(ceiling)))
            }
            Some((floor, _)) if wanted < floor as f64 => {
                adjusted(floor, Some(Clamped::Raised(floor)))
            }
            // Paging reads the limit back from the arguments, so a default goes into them.
            _ if number.is_none() && self.page_size.is_some() => adjusted(wanted as u64, None),
            _ => None,
        }
    }
}
