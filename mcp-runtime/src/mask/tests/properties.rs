use std::borrow::Cow;

use base64::prelude::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::masker_of;
use crate::mask::Masker;

const SECRET: &str = "[A-Z][a-zA-Z0-9 %\\\\\"/+&=:\n\té😀]{14,40}[A-Z]";
/// Holds nothing of a secret, its encodings or its escapes.
const FILLER: &str = "[#*~ü]{0,20}";
/// Pieces that the scanners react to.
const NOISE: &str = r#"(%|%2|%25|%5C|%C3|\\|\\u|\\ud83d|\\u\{|\}|://|[:@/?&="é a]|key|Bearer |Basic |\[SECRET:){0,30}"#;

fn encode(text: &str, encoding: usize) -> String {
    match encoding {
        0 => text.to_owned(),
        1 => utf8_percent_encode(text, NON_ALPHANUMERIC).to_string(),
        2 => {
            let quoted = json!(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        }
        _ => {
            let escape = |unit: u16| match char::from_u32(unit.into()) {
                Some(plain) if plain.is_ascii_alphanumeric() => plain.to_string(),
                _ => format!("\\u{unit:04x}"),
            };
            text.encode_utf16().map(escape).collect()
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn exactly_the_secret_goes_under_any_two_encodings(
        secret in SECRET, before in FILLER, after in FILLER, inner in 0..4_usize, outer in 0..4_usize,
    ) {
        let masker = masker_of(&secret);
        let text = format!("{before}{}{after}", encode(&encode(&secret, inner), outer));
        prop_assert_eq!(masker.mask(&text), format!("{before}[SECRET]{after}"));
        prop_assert_eq!(masker.mask_result_text(&text), format!("{before}[SECRET:KEY]{after}"));
    }

    #[test]
    fn a_secret_inside_longer_base64_goes(
        secret in SECRET, before in "[a-z:]{0,5}", after in "[a-z]{0,5}", encoding in 0..4_usize,
    ) {
        let encoded = BASE64_STANDARD.encode(format!("{before}{secret}{after}"));
        let text = encode(&encoded, encoding);
        let masked = masker_of(&secret).mask(&text).into_owned();
        let (left, right) = masked.split_once("[SECRET]").expect("a marker");
        // What is left belongs, at least in part, to the neighbours or the padding.
        let width = |characters: &str| encode(characters, encoding).len();
        prop_assert!(left.len() <= width(&encoded[..(before.len() * 8).div_ceil(6)]));
        prop_assert!(right.len() <= width(&encoded[(before.len() + secret.len()) * 8 / 6..]));
    }

    #[test]
    fn text_that_is_said_to_need_no_masking_has_no_part_that_does(
        secret in "[a-c]{2,18}",
        text in "([a-c ]{0,4}|%61|\\\\u0062|s://a:b@c|password=|Bearer |basic B){0,3}",
    ) {
        let masker = masker_of(&secret);
        for start in (0..text.len()).filter(|_| masker.leaves_every_part(&text)) {
            for end in start..=text.len() {
                prop_assert_eq!(masker.mask(&text[start..end]), &text[start..end]);
            }
        }
    }

    #[test]
    fn overlapping_secrets_mask_what_a_plain_search_covers(
        secrets in prop::collection::vec("[*~]{1,20}", 1..5),
        pieces in prop::collection::vec((0..5_usize, "[*~#]{0,3}"), 0..6),
    ) {
        let masker = Masker::default();
        secrets.iter().for_each(|secret| masker.register("KEY", secret));
        let piece = |(index, glue): &(usize, String)| format!("{}{glue}", secrets[index % secrets.len()]);
        let text: String = pieces.iter().map(piece).collect();
        let is_covered = |at: usize| secrets.iter().any(|secret| {
            (at.saturating_sub(secret.len() - 1)..=at).any(|start| text[start..].starts_with(secret))
        });
        let uncovered = text.char_indices().filter(|(at, _)| !is_covered(*at));
        let expected: String = uncovered.map(|(_, character)| character).collect();
        prop_assert_eq!(masker.mask(&text).replace("[SECRET]", ""), expected);
    }

    #[test]
    fn masked_json_equals_json_of_masked_strings(secret in SECRET, noise in NOISE) {
        let document = |secret: &str| json!({
            "rows": [1.5, noise, {secret: format!("{noise}#{secret}#")}, null],
        });
        let json = document(&secret).to_string();
        let masked: Value = serde_json::from_str(&masker_of(&secret).mask_result_json(&json))?;
        prop_assert_eq!(masked, document("[SECRET:KEY]"));
    }

    #[test]
    fn no_noise_hides_a_secret_or_changes_a_result(secret in SECRET, before in NOISE, after in NOISE) {
        let masker = masker_of(&secret);
        let text = format!("{before}{secret}{after}");
        let masked = masker.mask(&text);
        prop_assert!(!masked.contains(&secret[..secret.floor_char_boundary(12)]), "{}", masked);
        prop_assert!(!masked.contains(char::REPLACEMENT_CHARACTER));
        prop_assert!(matches!(masker.mask_result_json(&before), Cow::Borrowed(_)));
    }
}
