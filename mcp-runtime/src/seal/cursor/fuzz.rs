use proptest::{collection::vec, option, prelude::*};

use super::*;
use crate::fuzzing::{config, edited, edits};

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn fuzz_a_cursor_opens_only_as_it_was_sealed(
        position in option::of(".{1,40}"),
        offset: Option<(u32, u32, Option<Anchor>)>,
        edits in edits(),
    ) {
        let key = Key::new(b"key");
        let walk = Walk::new(&key, "tool", "{}");
        let offset = offset.map(|(skip, limit, anchor)| Offset { skip, limit, anchor });
        let cursor = Cursor { position, offset };
        let sealed = walk.seal(&cursor);
        let sent = edited(&sealed, &edits);
        prop_assert_eq!(walk.open(&sealed), Ok(cursor));
        prop_assert!(sent == sealed || walk.open(&sent) == Err(Invalid::NotOurs), "{sent:?}");
    }

    /// Without `MCP_STATE_KEY` anyone can make the checksum, so any bytes reach the parser.
    #[test]
    fn fuzz_a_forged_cursor_is_refused_or_is_one_that_we_could_have_sealed(
        mut bytes in vec(prop_oneof![3 => 0..3_u8, 3 => 32..127_u8, 1 => any::<u8>()], 0..20),
        version in VERSION..=ANCHORED_VERSION,
        flag in option::weighted(0.8, 0..3_u8),
    ) {
        let key = Key::new(b"");
        let walk = Walk::new(&key, "tool", "{}");
        bytes.splice(..0, flag.into_iter().flat_map(|flag| [version, flag]));
        bytes.extend(walk.binding);
        bytes.extend(key.tag::<CHECKSUM_BYTES>(&[b"cursor", &bytes]));
        let forged = URL_SAFE_NO_PAD.encode(bytes);
        match walk.open(&forged) {
            Ok(cursor) => prop_assert_eq!(walk.seal(&cursor), forged),
            Err(invalid) => prop_assert_eq!(invalid, Invalid::OutOfRange),
        }
    }
}
