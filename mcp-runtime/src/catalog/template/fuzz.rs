use std::path::{Component, Path};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::json;

use super::*;
use crate::fuzzing::config;

const TEMPLATES: [&str; 5] = [
    "n://{a}",
    "n://{+a}",
    "n://{a}/{+b}",
    "n://{+a}.{b}",
    "n://{a}{b}?x",
];
const PIECES: [&str; 24] = [
    "a", "b", "é", "%C3%A9", "%25", ".", "..", "%2e", "%2E", "/", "%2f", "\\", "%5c", "%", "2",
    "%00", "%0a", "%c0%af", "C:", "?x", "#", " ", "{", "}",
];

fn hostile_text() -> impl Strategy<Value = String> {
    vec(select(&PIECES[..]), 0..6).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn fuzz_a_variable_joined_to_a_folder_stays_inside_it(
        template in select(&TEMPLATES[..]),
        rests in vec(hostile_text(), 20),
    ) {
        let template = Template::parse(template).unwrap().unwrap();
        for values in rests.iter().filter_map(|rest| template.variables(&format!("n://{rest}"))) {
            for variable in &template.variables {
                let value = values[&variable.name].as_str().unwrap();
                let parts: Vec<_> = Path::new(value).components().collect();
                prop_assert!(parts.iter().all(|part| matches!(part, Component::Normal(_))), "{value:?}");
                prop_assert!(parts.len() == 1 || variable.is_path && parts.len() > 1, "{value:?}");
                prop_assert!(!value.contains(['\\', '\0', '\n']), "{value:?}");
            }
        }
    }

    #[test]
    fn fuzz_an_encoded_name_comes_back_whatever_the_template_says_around_it(
        literal in "[a-z.*+()\\[\\]^$|}é\\\\]{0,6}",
        names in vec("[^/\\\\:\\pC]{0,5}[^./\\\\:\\pC]", 2..5),
    ) {
        let template = Template::parse(&format!("n://{literal}/{{a}}/{{+b}}")).unwrap().unwrap();
        let encode = |name: &String| utf8_percent_encode(name, NON_ALPHANUMERIC).to_string();
        let encoded: Vec<_> = names.iter().map(encode).collect();
        let values = template.variables(&format!("n://{literal}/{}", encoded.join("/")));
        prop_assert_eq!(values, Some(json!({"a": names[0], "b": names[1..].join("/")})));
    }

    #[test]
    fn fuzz_any_template_is_refused_or_has_a_variable_for_each_brace(
        text in "[{}+a/(\\\\é]{0,10}",
        uri in hostile_text(),
    ) {
        match Template::parse(&text) {
            Ok(None) => prop_assert_eq!(text.find('{'), None),
            Ok(Some(template)) => {
                prop_assert_eq!(template.pattern.captures_len(), template.variables.len() + 1);
                prop_assert!(template.variables(&uri).is_none_or(|values| values.is_object()));
            }
            Err(problem) => prop_assert_eq!(problem, "a `{` is never closed"),
        }
    }
}
