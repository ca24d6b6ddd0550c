//! How long values are as JSON.

use serde_json::Value;

pub(in crate::openapi) fn json_bytes(value: &Value) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// `false` if the values are sure to take more than `room` bytes. The work is bounded by `room`, so
/// every operation can ask this of one large value that they share.
pub(in crate::openapi) fn may_fit<'a>(
    values: impl IntoIterator<Item = &'a Value>,
    mut room: usize,
) -> bool {
    (values.into_iter()).all(|value| spend(value, &mut room).is_some())
}

/// Takes the fewest bytes that such a value can have.
fn spend(value: &Value, room: &mut usize) -> Option<()> {
    *room = room.checked_sub(value.as_str().map_or(1, |text| text.len() + 2))?;
    match value {
        Value::Array(items) => items.iter().try_for_each(|item| spend(item, room)),
        Value::Object(members) => members.iter().try_for_each(|(name, member)| {
            *room = room.checked_sub(name.len() + 3)?;
            spend(member, room)
        }),
        _ => Some(()),
    }
}
