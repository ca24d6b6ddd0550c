//! Gives a value without quotes its type, or refuses it if readers of YAML disagree on that.

use super::{Flaw, node::Node};

/// What a value without quotes is.
pub(super) fn typed(text: String) -> Result<Node, Flaw> {
    // More would be rounded by a host that reads each number as a float.
    const MAX_DIGITS: usize = 15;
    let lowered = text.to_ascii_lowercase();
    let unsigned = lowered.strip_prefix(['-', '+']).unwrap_or(&lowered);
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_json_number = is_digits(whole)
        && is_digits(fraction)
        && (whole == "0" || !whole.starts_with('0'))
        && unsigned.len() <= MAX_DIGITS
        && !text.starts_with('+')
        && text != "-0";
    let is_in_radix = |(prefix, radix)| {
        let digits = unsigned.strip_prefix(prefix);
        digits.is_some_and(|digits| {
            digits
                .chars()
                .all(|digit| digit.is_digit(radix) || digit == '_')
        })
    };
    let is_other_number = [".inf", ".nan"].contains(&unsigned)
        || [("0x", 16), ("0o", 8), ("0b", 2)]
            .into_iter()
            .any(is_in_radix)
        || (unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.')
            && unsigned.replace(['_', ':'], "").parse::<f64>().is_ok());
    match &*text {
        "" | "~" | "null" | "Null" | "NULL" => Ok(Node::Literal("null".to_owned())),
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Ok(Node::Literal(lowered)),
        _ if is_json_number => Ok(Node::Literal(text)),
        _ if is_other_number || ["yes", "no", "on", "off"].contains(&&*lowered) => {
            let problem = format!("readers of YAML disagree on what `{text}` is");
            Err(Flaw::new(
                problem,
                "put it in quotes, or write `true`, `false` or a plain number",
            ))
        }
        _ if is_timestamp(&text) || text == "=" => {
            let problem = format!("readers of YAML disagree on what `{text}` is");
            Err(Flaw::new(problem, "put it in quotes"))
        }
        _ => Ok(Node::Text(text)),
    }
}

/// Whether YAML 1.1 reads it as a date, alone or with a time and a zone.
fn is_timestamp(text: &str) -> bool {
    let has_numbers = |text: &str, separator: char| {
        let is_number =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        text.split(separator).count() == 3 && text.split(separator).all(is_number)
    };
    let (date, time) = text
        .split_once(['T', 't', ' ', '\t'])
        .unwrap_or((text, "0:0:0"));
    let time = time.trim_start();
    let (clock, rest) = time.split_at(time.find(['.', 'Z', '+', '-', ' ']).unwrap_or(time.len()));
    date.find('-') == Some(4)
        && has_numbers(date, '-')
        && has_numbers(clock, ':')
        && rest
            .chars()
            .all(|character| character.is_ascii_digit() || ".Z+-: ".contains(character))
}
