//! The rules for the types of an `#[mcp_event]`, and its `cursor` and `limit`.

use serde::{Serialize, de::DeserializeOwned};

use super::{
    Declaration, Probe, Spec, mistake,
    parameter::{Call, HoldsSecret, Parameter, Refused, Role},
    reported,
    returns::{Data, ResultShape, Success},
};
use crate::{
    extensions::{
        events::{self, returned::Events},
        interface::ExtensionSpec,
    },
    handler::{hooks::Kind, result::ToolResult, tool::Invocation},
    schema::Problem,
};

impl Declaration {
    #[inline]
    pub fn event(self) -> Spec {
        let ResultShape::Structured(output) = self.output else {
            return reported();
        };
        Spec::Extension(ExtensionSpec {
            kind: Kind::Event,
            common: self.common,
            output,
            install: events::install,
        })
    }
}

/// A parameter that the runtime fills in for each read.
pub struct Given<T>(fn(&Invocation) -> Result<T, Problem>);

impl<T: Send + 'static> Parameter for Given<T> {
    type Decoded = T;
    type Value = T;

    fn role(&self) -> Role {
        Role::Hidden
    }

    fn unread(&self, call: &Call) -> Result<T, Problem> {
        (self.0)(call.invocation)
    }

    fn supply(&self, decoded: T, _: &Invocation) -> ToolResult<T> {
        Ok(decoded)
    }
}

impl<T: Data + Send + 'static, K: Serialize + Send + 'static> Probe<0, Events<T, K>> {
    pub fn event_result<Written>(&self) -> Success<Events<T, K>> {
        Success {
            convert: |events| Ok(events.into_output()),
            shape: ResultShape::Structured(T::json_schema),
        }
    }
}

// Only the position is unfit, and the check of the cursor reports that.
impl<T: Data + Send + 'static, K> Probe<1, Events<T, K>> {
    pub fn event_result<Written>(&self) -> Success<Events<T, K>> {
        reported()
    }
}

impl<T: HoldsSecret, K> Probe<2, Events<T, K>> {
    pub fn event_result<Written: mistake::SecretFreeResult>(&self) -> Success<Events<T, K>> {
        reported()
    }
}

impl<T, K> Probe<3, Events<T, K>> {
    pub fn event_result<Written: mistake::EventPayload<T>>(&self) -> Success<Events<T, K>> {
        reported()
    }
}

impl<T> Probe<5, T> {
    pub fn event_result<Written: mistake::EventsResult<T>>(&self) -> Success<T> {
        reported()
    }
}

// These probes are of a pair: the type of a successful result, and the type of `cursor`.

impl<T, K: Serialize + DeserializeOwned + Send> Probe<0, (Events<T, K>, Option<K>)> {
    pub fn event_cursor<Written>(&self) -> Given<Option<K>> {
        Given(Invocation::position)
    }
}

impl<T, K> Probe<1, (Events<T, K>, Option<K>)> {
    pub fn event_cursor<Written: mistake::StoredPosition<K>>(&self) -> Refused<Option<K>> {
        reported()
    }
}

impl<T, K, Taken> Probe<2, (Events<T, K>, Option<Taken>)> {
    pub fn event_cursor<Written: mistake::CursorOfEvents<Taken, K>>(
        &self,
    ) -> Refused<Option<Taken>> {
        reported()
    }
}

impl<T, K, Taken> Probe<3, (Events<T, K>, Taken)> {
    pub fn event_cursor<Written: mistake::OptionalEventCursor<K>>(&self) -> Refused<Taken> {
        reported()
    }
}

// `event_result` has reported the result.
impl<NoEvents, Taken> Probe<4, (NoEvents, Taken)> {
    pub fn event_cursor<Written>(&self) -> Refused<Taken> {
        reported()
    }
}

pub trait Count: TryFrom<usize> {
    const MAX: Self;
}

impl Count for u32 {
    const MAX: Self = Self::MAX;
}

impl Count for u64 {
    const MAX: Self = Self::MAX;
}

impl Count for usize {
    const MAX: Self = Self::MAX;
}

impl<T: Count> Probe<0, T> {
    pub fn event_limit<Written>(&self) -> Given<T> {
        // The event past the cap shows that there are more.
        Given(|invocation| {
            let limit = invocation.context.item_cap().saturating_add(1);
            Ok(T::try_from(limit).unwrap_or(T::MAX))
        })
    }
}

impl<T> Probe<1, T> {
    pub fn event_limit<Written: mistake::EventLimit>(&self) -> Refused<T> {
        reported()
    }
}
