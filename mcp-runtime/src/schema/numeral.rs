//! A number as its decimal digits, so that none is lost on the way to a float.

use std::cmp::Ordering;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Numeral {
    is_negative: bool,
    /// With no zero at either end, so zero itself has none.
    digits: String,
    /// The power of ten at which the last digit stands.
    exponent: i64,
}

impl Numeral {
    /// Reads the likes of `12`, `-0.50` and `+1.5E-7`.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
        if !are_digits(whole) || !are_digits(fraction) {
            return None;
        }
        let exponent = i64::from(exponent.parse::<i32>().ok()?);
        let all = [whole, fraction].concat();
        let without_end = all.trim_end_matches('0');
        let digits = without_end.trim_start_matches('0');
        if digits.is_empty() {
            return Some(Self::ZERO);
        }
        Some(Self {
            is_negative: text.starts_with('-'),
            digits: digits.to_owned(),
            exponent: exponent + whole.len() as i64 - without_end.len() as i64,
        })
    }

    const ZERO: Self = Self {
        is_negative: false,
        digits: String::new(),
        exponent: 0,
    };

    pub fn significant_digits(&self) -> usize {
        self.digits.len()
    }

    /// How many digits stand before the point, which is negative for the likes of 0.01.
    fn magnitude(&self) -> i64 {
        self.digits.len() as i64 + self.exponent
    }

    /// Whether it is an integer below 2^96, over a power of ten up to the 28th. That is what the
    /// usual decimal type of fixed size holds.
    pub fn fits_fixed_decimal(&self) -> bool {
        let coefficient = || {
            let scale = 10_u128.checked_pow(self.exponent.max(0).try_into().ok()?)?;
            self.digits.parse::<u128>().ok()?.checked_mul(scale)
        };
        *self == Self::ZERO
            || (self.exponent >= -28 && coefficient().is_some_and(|whole| whole < 1 << 96))
    }

    /// Divides in decimal, in which 0.3 is a multiple of 0.1, as a schema's author expects.
    pub fn is_multiple_of(&self, divisor: &Self) -> bool {
        let Ok(modulus) = divisor.digits.parse::<u64>() else {
            return true;
        };
        let Ok(zeros) = usize::try_from(self.exponent - divisor.exponent) else {
            return *self == Self::ZERO;
        };
        // A divisor has fewer than 64 factors of 2 or 5, so more zeros change nothing.
        let zeros = std::iter::repeat_n(b'0', zeros.min(64));
        let remainder = self.digits.bytes().chain(zeros).fold(0, |rest, digit| {
            (rest * 10 + u128::from(digit - b'0')) % u128::from(modulus)
        });
        remainder == 0
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let sizes = self.size().cmp(&other.size());
        match (self.is_negative, other.is_negative) {
            (false, false) => sizes,
            (true, true) => sizes.reverse(),
            (true, false) => Ordering::Less,
            (false, true) => Ordering::Greater,
        }
    }

    /// A key that orders numerals by their distance from zero.
    fn size(&self) -> (bool, i64, &str) {
        (!self.digits.is_empty(), self.magnitude(), &self.digits)
    }
}

pub(super) fn are_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Numeral;

    /// A count of thousandths, written in one of several ways.
    fn spelled(thousandths: i64, way: u8) -> Numeral {
        let sign = if thousandths < 0 { "-" } else { "" };
        let size = thousandths.abs();
        let text = match way % 3 {
            0 => format!("{thousandths}e-3"),
            1 => format!("{sign}0{}.{:03}00", size / 1000, size % 1000),
            _ => format!("{sign}0.{size:07}E+4"),
        };
        Numeral::parse(&text).unwrap()
    }

    proptest! {
        #![proptest_config(crate::fuzzing::config(2000))]

        #[test]
        fn fuzz_a_numeral_has_one_value_however_it_is_spelled(
            left in -2000_i64..2000,
            right in -2000_i64..2000,
            ways: [u8; 2],
        ) {
            let (first, second) = (spelled(left, ways[0]), spelled(right, ways[1]));
            prop_assert_eq!(&first, &spelled(left, ways[1]));
            prop_assert_eq!(first.compare(&second), left.cmp(&right));
            let divisor = right.abs() % 25 + 1;
            prop_assert_eq!(first.is_multiple_of(&spelled(divisor, ways[1])), left % divisor == 0);
        }
    }

    #[test]
    fn other_text_is_no_numeral() {
        for text in [
            "",
            "-",
            ".5",
            "5.",
            " 5",
            "1_0",
            "0x1",
            "1e",
            "NaN",
            "1e99999999999",
        ] {
            assert_eq!(Numeral::parse(text), None, "{text}");
        }
    }
}
