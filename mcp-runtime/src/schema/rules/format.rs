//! The formats and encodings of strings.

use std::{
    net::{Ipv4Addr, Ipv6Addr},
    sync::LazyLock,
};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE},
};
use email_address::EmailAddress;
use fluent_uri::{Iri, IriRef, Uri, UriRef};
use regex::Regex;

use super::{Budget, Dialect, Pattern, TooMuchWork};
use crate::json::syntax_error;
use crate::schema::foreign::{DECIMAL, LOCAL_DATE_TIME, LOCAL_TIME};
use crate::schema::numeral::{Numeral, are_digits};

#[derive(Clone, Copy)]
pub(in crate::schema) enum Format {
    Plain(fn(&str) -> bool),
    Regex,
}

/// A check that the whole text matches a regular expression, which is compiled on first use.
macro_rules! matches_whole {
    ($($part:expr),+) => {
        |text| {
            static REGEX: LazyLock<Option<Regex>> =
                LazyLock::new(|| Regex::new(concat!("^(?:", $($part,)+ ")$")).ok());
            REGEX.as_ref().is_some_and(|regex| regex.is_match(text))
        }
    };
}

impl Format {
    /// `None` for a name that the dialect does not define, and for those of international domains.
    pub(super) fn named(name: &str, dialect: Dialect) -> Option<Self> {
        use Dialect::{Draft4, Draft6, Draft7, Draft2019};
        let (since, check): (_, fn(&str) -> bool) = match name {
            "regex" => return Some(Self::Regex),
            "date" => (Draft4, is_date),
            "time" => (Draft4, is_time),
            "date-time" => (Draft4, is_date_time),
            "email" => (Draft4, is_email),
            "hostname" => (Draft4, is_hostname),
            "ipv4" => (Draft4, |text| text.parse::<Ipv4Addr>().is_ok()),
            "ipv6" => (Draft4, |text| text.parse::<Ipv6Addr>().is_ok()),
            "uri" => (Draft4, |text| Uri::parse(text).is_ok()),
            "uri-reference" => (Draft6, |text| UriRef::parse(text).is_ok()),
            "iri" => (Draft7, |text| Iri::parse(text).is_ok()),
            "iri-reference" => (Draft7, |text| IriRef::parse(text).is_ok()),
            "uuid" => (Draft2019, |text| {
                text.len() == 36 && uuid::Uuid::try_parse(text).is_ok()
            }),
            "json-pointer" => (Draft6, matches_whole!("(/([^~]|~[01])*)?")),
            "relative-json-pointer" => (
                Draft7,
                matches_whole!("(0|[1-9][0-9]*)(#|(/([^~]|~[01])*)?)"),
            ),
            "uri-template" => (Draft6, is_uri_template),
            "duration" => (Draft2019, is_duration),
            DECIMAL => (Draft2019, |text| Numeral::parse(text).is_some()),
            LOCAL_TIME => (Draft2019, |text| is_time(&format!("{text}Z"))),
            LOCAL_DATE_TIME => (Draft2019, |text| is_date_time(&format!("{text}Z"))),
            _ => return None,
        };
        (dialect >= since).then_some(Self::Plain(check))
    }

    /// The format of this name in any dialect.
    pub fn latest(name: &str) -> Option<Self> {
        Self::named(name, Dialect::Draft2020)
    }

    /// For `contentEncoding`.
    pub(super) fn encoding(name: &str) -> Option<Self> {
        let check: fn(&str) -> bool = match name {
            "base64" => |text| STANDARD.decode(text).is_ok(),
            "base64url" => |text| URL_SAFE.decode(text).is_ok(),
            "base32" => |text| is_padded(text, 8, matches_whole!("[A-Z2-7]*={0,6}")),
            "base32hex" => |text| is_padded(text, 8, matches_whole!("[0-9A-V]*={0,6}")),
            "base16" => matches_whole!("([0-9A-Fa-f]{2})*"),
            _ => return None,
        };
        Some(Self::Plain(check))
    }

    /// For a `contentMediaType` of `application/json`.
    pub(super) fn json(encoding: Option<&str>) -> Option<Self> {
        let check: fn(&str) -> bool = match encoding {
            None => |text| syntax_error(text).is_none(),
            Some("base64") => |text| STANDARD.decode(text).ok().is_none_or(is_json),
            Some("base64url") => |text| URL_SAFE.decode(text).ok().is_none_or(is_json),
            Some(_) => return None,
        };
        Some(Self::Plain(check))
    }

    pub(super) fn admits(self, text: &str, budget: &mut Budget) -> Result<bool, TooMuchWork> {
        budget.spend(2 + text.len() / 4)?;
        match self {
            Self::Plain(check) => Ok(check(text)),
            Self::Regex => Pattern::is_valid(text, budget),
        }
    }
}

fn is_json(bytes: Vec<u8>) -> bool {
    String::from_utf8(bytes).is_ok_and(|text| syntax_error(&text).is_none())
}

fn is_padded(text: &str, block: usize, has_alphabet: fn(&str) -> bool) -> bool {
    text.len().is_multiple_of(block) && has_alphabet(text)
}

/// The numbers of a text such as `12:30`, which has exactly these many digits in each.
fn fields<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[i16; N]> {
    let (mut parts, mut numbers) = (text.split(separator), [0; N]);
    for (number, width) in numbers.iter_mut().zip(widths) {
        let digits = parts
            .next()
            .filter(|it| it.len() == width && are_digits(it))?;
        *number = digits.parse().ok()?;
    }
    parts.next().is_none().then_some(numbers)
}

// jiff's parsers read much of ISO 8601 that RFC 3339 forbids, so it judges only the calendar.
fn is_date(text: &str) -> bool {
    fields(text, '-', [4, 2, 2]).is_some_and(|[year, month, day]| {
        jiff::civil::Date::new(year, month as i8, day as i8).is_ok()
    })
}

fn is_time(text: &str) -> bool {
    const MINUTES_IN_DAY: i16 = 24 * 60;
    let minutes = |hour, minute| (hour < 24 && minute < 60).then_some(hour * 60 + minute);
    let check = || {
        let (clock, zone) = text.split_at(text.find(['Z', 'z', '+', '-'])?);
        let ahead = match zone.split_at(1) {
            ("Z" | "z", "") => 0,
            (sign @ ("+" | "-"), offset) => {
                let [hour, minute] = fields(offset, ':', [2, 2])?;
                minutes(hour, minute)? * if sign == "+" { 1 } else { -1 }
            }
            _ => return None,
        };
        let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
        let [hour, minute, second] = fields(clock, ':', [2, 2, 2])?;
        let in_utc: i16 = minutes(hour, minute)? - ahead;
        let may_leap = in_utc.rem_euclid(MINUTES_IN_DAY) == MINUTES_IN_DAY - 1;
        Some(are_digits(fraction) && second < 60 + i16::from(may_leap))
    };
    check().unwrap_or(false)
}

fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't'])
        .is_some_and(|(date, time)| is_date(date) && is_time(time))
}

/// The grammar in appendix A of RFC 3339.
fn is_duration(text: &str) -> bool {
    let has_order: fn(&str) -> bool = matches_whole!(
        "P[0-9]+W|P([0-9]+Y([0-9]+M([0-9]+D)?)?|[0-9]+M([0-9]+D)?|[0-9]+D)?",
        "(T([0-9]+H([0-9]+M([0-9]+S)?)?|[0-9]+M([0-9]+S)?|[0-9]+S))?"
    );
    text != "P" && has_order(text)
}

/// The grammar of RFC 6570.
fn is_uri_template(text: &str) -> bool {
    macro_rules! variable {
        () => {
            r"([0-9A-Za-z_]|%[[:xdigit:]]{2})(\.?([0-9A-Za-z_]|%[[:xdigit:]]{2}))*(:[1-9][0-9]{0,3}|\*)?"
        };
    }
    let check: fn(&str) -> bool = matches_whole!(
        r#"([^\x00-\x20\x7F"%<>\\^`{|}]|%[[:xdigit:]]{2}|\{[+#./;?&=,!@|]?"#,
        variable!(),
        "(,",
        variable!(),
        r")*\})*"
    );
    check(text)
}

fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || it == b'-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

fn is_email(text: &str) -> bool {
    let Ok(address) = text.parse::<EmailAddress>() else {
        return false;
    };
    let domain = address.domain();
    let is_host = match domain.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        None => is_hostname(domain),
        Some(literal) => match literal.to_ascii_lowercase().strip_prefix("ipv6:") {
            Some(address) => address.parse::<Ipv6Addr>().is_ok(),
            None => literal.parse::<Ipv4Addr>().is_ok(),
        },
    };
    is_host && address.local_part().is_ascii()
}
