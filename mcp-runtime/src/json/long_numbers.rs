//! Finds the numbers that are too long for a float, without reading most of the text.

/// 2^53 has this many digits, and any shorter number survives a float.
const LONG: usize = 16;

/// Each run of 16 or more digits and points that stands where a number could. One may be in a
/// string, so a caller that must be sure parses the text afterwards.
pub(crate) fn long_numbers(json: &str) -> impl Iterator<Item = &str> {
    let bytes = json.as_bytes();
    let is_part = |byte: &&u8| byte.is_ascii_digit() || **byte == b'.';
    let mut probe = LONG - 1;
    std::iter::from_fn(move || {
        while probe < bytes.len() {
            let end = probe + bytes[probe..].iter().take_while(is_part).count();
            if end == probe {
                probe += LONG;
                continue;
            }
            let start = probe - bytes[..probe].iter().rev().take_while(is_part).count();
            probe = end + LONG;
            let before = json[..start].trim_end_matches('-').trim_ascii_end();
            if end - start >= LONG && (before.is_empty() || before.ends_with([':', ',', '['])) {
                return Some(&json[start..end]);
            }
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::long_numbers;

    proptest! {
        #![proptest_config(crate::fuzzing::config(1000))]

        #[test]
        fn fuzz_every_long_number_is_found(
            values in prop::collection::vec(" ?-?[1-9][0-9]{0,20}|\"é?[0-9]{0,20}\"", 0..8),
        ) {
            let json = format!("[{}]", values.join(","));
            let numbers = values.iter().map(|value| value.trim_start_matches([' ', '-']));
            let expected = numbers.filter(|number| number.len() >= 16 && !number.starts_with('"'));
            prop_assert_eq!(Vec::from_iter(long_numbers(&json)), Vec::from_iter(expected));
        }
    }
}
