use proptest::{
    collection::{btree_map, vec},
    prelude::*,
};

use super::*;
use crate::fuzzing::{config, edited, edits};

fn responses() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<i32>().prop_map(|eighths| Value::from(f64::from(eighths) / 8.0)),
        ".{0,8}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 8, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            btree_map(".{0,4}", inner, 0..3).prop_map(Value::from_iter),
        ]
    })
}

prop_compose! {
    fn states()(
        expires in any::<u64>(),
        round in any::<u32>(),
        nonce in any::<u64>(),
        answers in btree_map(".{0,6}", (any::<Option<String>>(), responses()), 0..3),
        asked in btree_map(".{0,6}", ".{0,6}", 0..3),
    ) -> RequestState {
        let answers = answers.into_iter();
        let answers = answers.map(|(key, (to, response))| (key, GivenAnswer { to, response }));
        RequestState { expires, round, answers: answers.collect(), asked, call: CallId { nonce, ..CallId::default() } }
    }
}

proptest! {
    #![proptest_config(config(250))]

    #[test]
    fn fuzz_a_request_state_opens_only_as_it_was_sealed_and_in_time(
        state in states(),
        binding in ".{0,12}",
        now: u64,
        edits in edits(),
    ) {
        let key = Key::new(b"key");
        let sealed = state.seal(&key, &binding);
        let open = |text: &str, binding: &str, now| {
            RequestState::open(text, &key, binding, now).map(|opened| json!(opened))
        };
        let in_time = (now <= state.expires).then(|| json!(state));
        prop_assert_eq!(open(&sealed, &binding, now), in_time.ok_or("it has expired"));

        let sent = edited(&sealed, &edits);
        let other = edited(&binding, &edits);
        prop_assert_eq!(open(&sent, &binding, 0).is_ok(), sent == sealed, "{:?}", sent);
        prop_assert_eq!(open(&sealed, &other, 0).is_ok(), other == binding, "{:?}", other);
    }
}
