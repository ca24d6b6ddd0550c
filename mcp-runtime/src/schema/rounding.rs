//! Keeps a number from reaching a handler as another number.
//!
//! A number can be rounded twice: by a host that holds every number as a float, and by the Rust
//! type that it is decoded into.

use std::{borrow::Cow, ops::Range};

use super::Problem;
use super::depth::{self, MAX_DEPTH};
use super::explain::path_of;
use super::forms::{Forms, Matching};
use super::numeral::Numeral;
use super::repair::Decode;
use super::rules::{Budget, Rule, RuleId, Rules, Types, as_sent};
use crate::json::{Kind, Node, long_numbers};

/// From here on a float no longer tells neighbouring integers apart.
const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;
/// From here on JavaScript prints a number with an exponent.
const PRINTED_IN_FULL: f64 = 1e21;
/// A float keeps any number that has this many significant digits.
const EXACT_DIGITS: usize = 15;
/// Only a decimal type without a fixed size decodes this.
const HUGE_DECIMAL: &str = "\"10000000000000000000000000000000000000000\"";

const ROUNDED_INTEGER: &str = "is an integer past 2^53, which a host may have rounded on its way \
    here. Send its exact digits as a string, in quotes. If it came from a result, you may have been \
    shown it rounded: take the digits from that result's note or text, and not from the number";
const ROUNDED_DECIMAL: &str = "has more digits than a JSON number is sure to keep. \
    Send its exact digits as a string, in quotes";
const OVERLONG_DECIMAL: &str = "has more digits than this tool can hold. \
    Send at most 28 significant digits and 28 decimal places";

/// Whether `sent` is worth [`refuse_rounded`]. Most arguments are not, and this is quick.
pub(super) fn may_be_rounded(sent: &str) -> bool {
    // JavaScript writes the exponent of a large number with a plus sign.
    let mut pluses = memchr::memchr_iter(b'+', sent.as_bytes());
    long_numbers(sent).next().is_some() || pluses.any(|at| sent[..at].ends_with('e'))
}

/// Refuses a number that may not be the one which the model wrote.
pub(super) fn refuse_rounded(
    rules: &Rules,
    sent: &str,
    is_exempt: &dyn Fn(&str) -> bool,
) -> Result<(), Problem> {
    // Text that cannot be read is left for validation to explain.
    let Ok(document) = depth::parse(sent, MAX_DEPTH) else {
        return Ok(());
    };
    let root = document.root();
    let exempt: Vec<_> = root
        .members()
        .filter(|(key, _)| is_exempt(key.name()))
        .collect();
    each_scalar(rules, root, &mut |value, forms| match doubt(value, forms) {
        Some(doubt) if !exempt.iter().any(|(_, member)| member.holds(value)) => {
            Err(Problem::new(path_of(root, value), doubt))
        }
        _ => Ok(()),
    })
}

fn doubt(value: Node<'_>, forms: &Forms<'_>) -> Option<&'static str> {
    if !matches!(value.kind(), Kind::Integer | Kind::Float) {
        return None;
    }
    let float: f64 = value.text().parse().ok()?;
    let is_large = float.abs() >= EXACT_INTEGERS;
    let is_rounded = match value.kind() {
        Kind::Integer => {
            is_large && float.abs() < PRINTED_IN_FULL && float.to_string() == value.text()
        }
        _ => is_large,
    };
    if forms.iter().any(|rule| rule.is_decimal) {
        let is_long = |numeral: Numeral| numeral.significant_digits() > EXACT_DIGITS;
        let is_unsure = is_rounded || (value.kind() == Kind::Float && is_long(as_sent(value)?));
        return is_unsure.then_some(ROUNDED_DECIMAL);
    }
    if forms.declare(Types::INTEGER) {
        return is_rounded.then_some(ROUNDED_INTEGER);
    }
    // A float is rounded by its nature. Any other `number` may be an id, as it is in TypeScript.
    if value.kind() == Kind::Float || forms.iter().any(|rule| rule.is_float) {
        return None;
    }
    let text = value.text();
    let fits_json_value = text.parse::<i64>().is_ok() || text.parse::<u64>().is_ok();
    if !fits_json_value && !forms.declare(Types::NUMBER) {
        return Some(ROUNDED_DECIMAL);
    }
    is_rounded.then_some(ROUNDED_INTEGER)
}

/// Valid arguments with each decimal as a string, since serde would read a number through a float.
/// It refuses a decimal that its type would round.
pub(super) fn with_exact_decimals<'a>(
    rules: &Rules,
    valid: &'a str,
    decode: Decode<'_>,
) -> Result<Cow<'a, str>, Problem> {
    let document = depth::parse(valid, MAX_DEPTH)?;
    let root = document.root();
    let mut quoted = String::new();
    let mut copied = 0;
    // For each place that has one, its first decimal that only some types can hold.
    let mut overlong: Vec<(Vec<RuleId>, Range<usize>, String)> = Vec::new();
    each_scalar(rules, root, &mut |value, forms| {
        let Some(start) = value.offset().filter(|_| is_decimal(value, forms)) else {
            return Ok(());
        };
        quoted.push_str(&valid[copied..start]);
        copied = start + value.text().len();
        let new_start = quoted.len();
        match value.kind() {
            Kind::String => quoted.push_str(value.text()),
            _ => quoted.extend(["\"", value.text(), "\""]),
        }
        if as_sent(value).is_some_and(|numeral| !numeral.fits_fixed_decimal())
            && !overlong.iter().any(|(ids, ..)| ids == forms.ids())
        {
            let range = new_start..quoted.len();
            overlong.push((forms.ids().to_vec(), range, path_of(root, value)));
        }
        Ok(())
    })?;
    if copied == 0 {
        return Ok(valid.into());
    }
    quoted.push_str(&valid[copied..]);
    // All decimal types have one schema, so only the type itself can tell whether it has a limit.
    for (_, range, path) in overlong {
        let question = [&quoted[..range.start], HUGE_DECIMAL, &quoted[range.end..]].concat();
        let is_about_it = |problem: Problem| problem.path == path || decode(&quoted).is_ok();
        if decode(&question).is_err_and(is_about_it) {
            return Err(Problem::new(path, OVERLONG_DECIMAL));
        }
    }
    Ok(quoted.into())
}

/// In an untagged enum another variant may take the value, or would take it once it is a string.
fn is_decimal(value: Node<'_>, forms: &Forms<'_>) -> bool {
    let is_rival = |rule: &Rule| {
        rule.choices.is_empty()
            && (rule.may_be(Kind::String)
                || rule.declares(Types::NUMBER)
                || (rule.declares(Types::INTEGER) && value.kind() == Kind::Integer))
    };
    let mut others = forms.iter().filter(|rule| !rule.is_decimal);
    forms.iter().any(|rule| rule.is_decimal) && as_sent(value).is_some() && !others.any(is_rival)
}

type Visit<'v, 'a> = &'v mut dyn FnMut(Node<'a>, &Forms<'_>) -> Result<(), Problem>;

/// Visits each value that is no list or object, in the order of the text.
fn each_scalar<'a>(rules: &Rules, root: Node<'a>, visit: Visit<'_, 'a>) -> Result<(), Problem> {
    let mut budget = Budget::for_text(root.text());
    descend(root, &Forms::of(rules, [Rules::ROOT]), &mut budget, visit)
}

fn descend<'a>(
    value: Node<'a>,
    forms: &Forms<'_>,
    budget: &mut Budget,
    visit: Visit<'_, 'a>,
) -> Result<(), Problem> {
    budget.spend(forms.ids().len())?;
    match value.kind() {
        Kind::Object => {
            let forms = forms.for_object(value, Matching::Loose, budget)?;
            for (key, member) in value.members() {
                descend(member, &forms.member(key.name()), budget, visit)?;
            }
        }
        Kind::Array => {
            for (position, element) in value.elements().enumerate() {
                descend(element, &forms.element(position), budget, visit)?;
            }
        }
        _ => visit(value, forms)?,
    }
    Ok(())
}
