mod properties;

use std::borrow::Cow;

use base64::prelude::*;
use serde_json::json;

use super::Masker;
use super::registry::{MAX_RECENT_BYTES, MAX_RECENT_SECRETS};

const TOKEN: &str = "tok/9f8e+7d6c=5b4a 3210";

fn masker_of(secret: &str) -> Masker {
    let masker = Masker::default();
    masker.register("KEY", secret);
    masker
}

#[test]
fn a_secret_is_masked_in_each_spelling() {
    let masker = masker_of("p\"ä/s s😀&");
    for spelling in [
        "p\"ä/s s😀&",
        "p%22%C3%A4%2Fs%20s%F0%9F%98%80%26",
        "p%22%c3%a4/s+s%f0%9f%98%80%26",
        "p%2522%25C3%25A4%252Fs%2520s%25F0%259F%2598%2580%2526",
        r#"p\"ä/s s😀&"#,
        r#"p\"\u00e4\/s s\ud83d\uDE00\u0026"#,
        r#"p\\\"\\u00e4/s s😀&"#,
        r#"p\"\u{e4}/s s\u{1f600}&"#,
        r#"p\"\xc3\xa4/s s\xf0\x9f\x98\x80&"#,
        &BASE64_STANDARD.encode("p\"ä/s s😀&"),
        &BASE64_URL_SAFE_NO_PAD.encode("p\"ä/s s😀&"),
    ] {
        assert_eq!(
            masker.mask(&format!("<{spelling}>")),
            "<[SECRET]>",
            "{spelling}"
        );
    }
}

#[test]
fn overlapping_secrets_become_one_marker() {
    let masker = masker_of("abcdef");
    masker.register("OTHER", "defghi");
    masker.register("INNER", "cd");
    assert_eq!(masker.mask("1abcdefghi2"), "1[SECRET]2");
    assert_eq!(masker_of("abab").mask("ababab."), "[SECRET].");
}

#[test]
fn the_password_of_a_secret_url_is_a_secret_too() {
    let masker = masker_of("postgres://app:hunter%402@db.internal/main?sslpassword=pem-pass");
    assert_eq!(
        masker.mask("hunter@2, hunter%402 and pem-pass failed for app"),
        "[SECRET], [SECRET] and [SECRET] failed for app"
    );
}

#[test]
fn surrounding_space_is_no_part_of_a_secret() {
    assert_eq!(
        masker_of("hunter2\r\n").mask("got hunter2."),
        "got [SECRET]."
    );
    assert_eq!(masker_of("").mask("a b"), "a b");
    assert_eq!(masker_of(" ").mask("a b"), "a b");
}

#[test]
fn unregistered_credentials_go_and_the_rest_stays_readable() {
    for template in [
        "postgres://app:{}@db:5432/main",
        "redis://:{}@cache",
        "(https://api.test/v1/notes?page=2&api_key={})",
        "https://api.test/?key={}&sort=asc, then",
        "https://s3.test/a?X-Amz-Signature={}#top",
        "https://api.test/?accessKey={}",
        "https://api.test/cb#access_token={}",
        r#"{"url":"https:\/\/app:{}@db\/main"}"#,
        r#""{\"url\":\"https://api.test/?token={}\"}""#,
        "host=db password={} user=app",
        "Authorization: Bearer {}",
        r#"{"authorization": "bearer {}"}"#,
        "sent Basic {}, got 401",
    ] {
        for value in ["dXNlcjpwdw==", "s3-cr/3t", "a@b:c9"] {
            let text = template.replace("{}", value);
            assert_eq!(
                Masker::default().mask(&text),
                template.replace("{}", "[SECRET]")
            );
        }
    }
    assert_eq!(
        Masker::default().mask("/go?to=https%3A%2F%2Fa.test%2F%3Ftoken%3Dabc%26x%3D1"),
        "/go?to=https%3A%2F%2Fa.test%2F%3Ftoken%3D[SECRET]%26x%3D1"
    );
}

#[test]
fn ordinary_text_is_left_alone() {
    for text in [
        "https://example.com:8443/@ada?monkey=1&keyword=x",
        "http://[::1]/users/ada@example.com",
        "ssh://git@example.com:22/repo",
        "expected key=value",
        "set MCP_API_KEY=<a long random key>",
        "a Bearer token is required; Basic authentication is not supported on the Basic plan.",
        r#"Bearer realm="mcp", error="invalid_token""#,
        r"100% of C:\users\x \u12 \u{ %zz \",
    ] {
        assert!(
            matches!(masker_of(TOKEN).mask(text), Cow::Borrowed(_)),
            "{text}"
        );
    }
}

#[test]
fn masking_twice_changes_nothing() {
    let masker = masker_of("SECRET");
    let once = masker.mask("SECRET at https://u:pw@h/?token=abc with Bearer xyz");
    assert_eq!(
        once,
        "[SECRET] at https://u:[SECRET]@h/?token=[SECRET] with Bearer [SECRET]"
    );
    assert_eq!(masker.mask(&once), once);
}

#[test]
fn values_lose_secrets_in_strings_and_keys() {
    let mut value = json!({"a": [1, {"hunter2": "is hunter2"}], "b": null});
    masker_of("hunter2").mask_value(&mut value);
    assert_eq!(
        value.to_string(),
        r#"{"a":[1,{"[SECRET]":"is [SECRET]"}],"b":null}"#
    );
}

#[test]
fn results_lose_only_registered_secrets_that_are_long_or_mixed() {
    let masker = masker_of("exactlysixteench");
    masker.register("WORD", "önlyfifteenchär");
    masker.register("MIXED", "äbcdefg8");
    masker.register("SHORT", "übcdef7");
    assert_eq!(
        masker.mask_result_text(
            "exactlysixteench önlyfifteenchär äbcdefg8 übcdef7 https://u:pw@h/?token=abc"
        ),
        "[SECRET:KEY] önlyfifteenchär [SECRET:MIXED] übcdef7 https://u:pw@h/?token=abc"
    );
    let bytes = masker.mask_result_bytes(b"\xff exactlysixteench \xfe");
    assert_eq!(*bytes, *b"\xff [SECRET:KEY] \xfe");
}

#[test]
fn json_results_change_inside_strings_only() {
    let masker = masker_of("1234567890123456");
    assert_eq!(
        masker.mask_result_json(r#"{"n": 1234567890123456, "s":"\\", "t":"\"1234567890123456"}"#),
        r#"{"n": 1234567890123456, "s":"\\", "t":"\"[SECRET:KEY]"}"#
    );
    assert!(matches!(
        masker.mask_result_json("[1234567890123456]"),
        Cow::Borrowed(_)
    ));
    let across_strings = masker_of(r#"aaaaaaaa","bbbbbbbb"#);
    let json = r#"["aaaaaaaa","bbbbbbbb"]"#;
    assert!(matches!(
        across_strings.mask_result_json(json),
        Cow::Borrowed(_)
    ));
}

#[test]
fn each_marker_that_a_result_gets_is_recognised_in_arguments() {
    for key in ["NOTES_TOKEN", "", "a \"quoted\"] key", &"k".repeat(500)] {
        let masker = Masker::default();
        masker.register(key, TOKEN);
        let marker = masker.mask_result_text(TOKEN).into_owned();
        let arguments = json!({"body": format!("[SECRET:] [SECRET: x] {marker}")});
        assert_eq!(masker.marker_in(arguments.to_string()), Some(marker));
    }
    let masker = Masker::default();
    assert_eq!(
        masker.marker_in(r#""\u005bSECRET:A]""#).as_deref(),
        Some("[SECRET:A]")
    );
    assert_eq!(
        masker.marker_in(r#""[SECRET] \\u005bSECRET:A] [SECRET:A""#),
        None
    );
}

#[test]
fn later_secrets_are_bounded_and_never_push_out_permanent_ones() {
    let masker = masker_of(TOKEN);
    let token = |number: usize| format!("refreshed-token-{number:04}");
    for number in 0..=MAX_RECENT_SECRETS {
        masker.clone().register_later("SESSION", &token(number));
        masker.register_later("SESSION", &token(0));
    }
    assert_eq!(masker.mask(&token(1)), token(1));
    for kept in [&token(0), &token(2), &token(MAX_RECENT_SECRETS), TOKEN] {
        assert_eq!(masker.mask(kept), "[SECRET]");
    }

    masker.register_later("SESSION", &"x".repeat(MAX_RECENT_BYTES));
    assert_eq!(masker.mask(&token(0)), token(0));
}

#[test]
fn the_secrets_of_one_key_do_not_push_out_those_of_another() {
    for length in [20, MAX_RECENT_BYTES / 10] {
        let masker = Masker::default();
        masker.register_later("REFRESH", TOKEN);
        let count = (MAX_RECENT_BYTES / length).min(MAX_RECENT_SECRETS) + 2;
        let token = |number: usize| format!("{number:04}{}", "x".repeat(length));
        for number in 0..count {
            masker.register_later("ACCESS", &token(number));
        }
        assert_eq!(masker.mask(TOKEN), "[SECRET]");
        assert_eq!(masker.mask(&token(0)), token(0));
    }
}

#[test]
fn a_secret_registered_after_a_search_is_found() {
    let masker = masker_of("hunter2");
    assert_eq!(masker.mask_result_text(TOKEN), TOKEN);
    masker.register_later("SESSION", TOKEN);
    assert_eq!(masker.mask_result_text(TOKEN), "[SECRET:SESSION]");
    assert_eq!(format!("{masker:?}"), "Masker { .. }");
}

/// A quadratic scan would take hours on these.
#[test]
fn repetitive_text_is_masked_to_its_end() {
    let masker = masker_of("aaaaaaaaaaaaaaaaaaaa");
    for unit in [
        "a", "://a:", "?key=", "x=", "Bearer ", "%25", "\\", "[SECRET:",
    ] {
        let text = unit.repeat(200_000 / unit.len()) + " ; aaaaaaaaaaaaaaaaaaaa";
        assert!(masker.mask(&text).ends_with(" [SECRET]"), "{unit}");
        assert_eq!(masker.marker_in(&text), None);
    }
}

#[test]
fn a_calls_secret_is_searched_for_by_that_call_alone_and_rebuilds_nothing() {
    let server = masker_of("1234567890-of-the-server");
    server.mask("builds the finders");
    let calls: Vec<_> = (0..2 * MAX_RECENT_SECRETS)
        .map(|number| {
            let call = server.for_one_call();
            call.register_own("OWN", &format!("of-caller-{number}-1234567890"));
            call
        })
        .collect();
    assert!(super::read(&server.registry).has_finders());

    let overlapping = "of-caller-0-1234567890-of-the-server";
    assert_eq!(calls[0].mask(overlapping), "[SECRET]");
    assert_eq!(calls[0].mask_result_text(overlapping), "[SECRET:OWN]");
    for other in [&calls[1], &server] {
        assert_eq!(other.mask(overlapping), "of-caller-0-[SECRET]");
    }
}

#[test]
fn a_result_loses_a_short_secret_that_mixes_letters_with_digits_or_signs() {
    for (secret, is_masked) in [
        ("Tr0ub4dor&3", true),
        ("hunter22", true),
        ("päss-wört", true),
        ("hunter2", false),
        ("postgres", false),
        ("20240131", false),
        ("open sesame", false),
    ] {
        let text = format!("it is {secret}.");
        let expected = if is_masked {
            "it is [SECRET:KEY]."
        } else {
            &text
        };
        assert_eq!(masker_of(secret).mask_result_text(&text), expected);
    }
}

#[test]
fn a_result_loses_any_secret_where_it_stands_as_a_credential() {
    let masker = masker_of("postgres://app:postgres@db/shop");
    masker.register("OTHER", "p@ss");
    for (text, expected) in [
        (
            "postgres://postgres:postgres@replica/postgres",
            "postgres://postgres:[SECRET:KEY]@replica/postgres",
        ),
        ("redis://:p%40ss@cache", "redis://:[SECRET:OTHER]@cache"),
        (
            "user=postgres password=postgres",
            "user=postgres password=[SECRET:KEY]",
        ),
    ] {
        assert_eq!(masker.mask_result_text(text), expected);
    }
    assert_eq!(
        masker.mask_result_json(r#"{"url":"pg:\/\/a:postgres@b"}"#),
        r#"{"url":"pg://a:[SECRET:KEY]@b"}"#
    );
    for data in [
        "We run postgres.",
        "ftp://a:postgres2@b",
        "ftp://a:theirs@b",
    ] {
        assert_eq!(masker.mask_result_text(data), data);
    }
}
