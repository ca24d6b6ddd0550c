//! JSON pointers (RFC 6901).

/// A key as one step of a pointer.
pub(crate) fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// The key that one step of a pointer names.
pub(crate) fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

/// The pointer to a member of what `parent` points to.
pub(crate) fn child(parent: &str, key: &str) -> String {
    format!("{parent}/{}", escape(key))
}

/// The keys along a pointer.
#[cfg(feature = "upstream")]
pub(crate) fn keys(pointer: &str) -> Vec<String> {
    pointer.split('/').skip(1).map(unescape).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::{child, escape, unescape};

    proptest! {
        #![proptest_config(crate::fuzzing::config(200))]

        #[test]
        fn fuzz_a_pointer_leads_to_its_key(outer in "[~/01a]{0,5}", inner in "[~/01a]{0,5}") {
            let value = json!({&outer: {&inner: true}});
            prop_assert_eq!(value.pointer(&child(&child("", &outer), &inner)), Some(&json!(true)));
            prop_assert_eq!(unescape(&escape(&outer)), outer);
        }
    }
}
