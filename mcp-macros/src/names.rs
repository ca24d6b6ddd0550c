//! The characters that names on the wire may have.

use syn::LitStr;

use crate::errors::Errors;

const LONGEST: usize = 64;

/// The names that every host takes for a tool.
pub(crate) fn check_tool(name: &LitStr, noun: &str, errors: &mut Errors) {
    let rule = "letters, digits, `_` and `-`";
    check(name, &format!("a {noun}"), "_-", rule, "name", errors);
}

pub(crate) fn check_event(name: &LitStr, errors: &mut Errors) {
    let rule = "letters, digits, `_`, `.` and `-`";
    check(name, "an event", "_.-", rule, "name", errors);
}

/// The names that every host takes for an argument.
pub(crate) fn check_argument(name: &LitStr, errors: &mut Errors) {
    check(
        name,
        "an argument",
        "_.-",
        "letters, digits, `_`, `.` and `-`",
        "rename",
        errors,
    );
}

pub(crate) fn check_tool_alias(alias: &LitStr, errors: &mut Errors) {
    check_alias(alias, "tool", "_-", "letters, digits, `_` and `-`", errors);
}

pub(crate) fn check_argument_alias(alias: &LitStr, errors: &mut Errors) {
    check_alias(
        alias,
        "argument",
        "_.-",
        "letters, digits, `_`, `.` and `-`",
        errors,
    );
}

/// An alias is a name from the past, so the fix is never to choose another.
fn check_alias(alias: &LitStr, noun: &str, marks: &str, rule: &str, errors: &mut Errors) {
    let text = alias.value();
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || marks.contains(character);
    if !(1..=LONGEST).contains(&text.len()) || !text.chars().all(is_allowed) {
        errors.add(
            alias,
            format!("no {noun} can have had this name: a name is 1 to {LONGEST} ASCII {rule}"),
            "write each former name by itself, exactly as it was listed",
        );
    }
}

fn check(name: &LitStr, what: &str, marks: &str, rule: &str, key: &str, errors: &mut Errors) {
    let text = name.value();
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || marks.contains(character);
    if text.is_empty() {
        errors.add(
            name,
            format!("the name of {what} cannot be empty"),
            format!("use ASCII {rule}"),
        );
    } else if let Some(refused) = text.chars().find(|character| !is_allowed(*character)) {
        let mended: String = text
            .chars()
            .map(|c| if is_allowed(c) { c } else { '_' })
            .take(LONGEST)
            .collect();
        errors.add(
            name,
            format!("hosts refuse {refused:?} in the name of {what}"),
            format!("use ASCII {rule}, as in `{key} = \"{mended}\"`"),
        );
    } else if text.len() > LONGEST {
        errors.add(
            name,
            format!(
                "this name has {} characters, and hosts refuse more than {LONGEST} for {what}",
                text.len()
            ),
            format!("give a shorter one with `{key} = \"..\"`"),
        );
    }
}

/// A `token` of RFC 9110, as the protocol requires of `x-mcp-header`.
pub(crate) fn check_header(name: &LitStr, errors: &mut Errors) {
    let text = name.value();
    let is_allowed = |character: char| {
        character.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(character)
    };
    let fix =
        "use ASCII letters, digits and `-`: `header = \"Region\"` is sent as `Mcp-Param-Region`";
    if text.is_empty() {
        errors.add(name, "the name of a header cannot be empty", fix);
    } else if let Some(refused) = text.chars().find(|character| !is_allowed(*character)) {
        errors.add(
            name,
            format!("HTTP refuses {refused:?} in the name of a header"),
            fix,
        );
    }
}

/// A `scope-token` of RFC 6749, which goes into a `WWW-Authenticate` header.
pub(crate) fn check_scope(scope: &LitStr, errors: &mut Errors) {
    let text = scope.value();
    if text.is_empty()
        || !text
            .chars()
            .all(|c| c.is_ascii_graphic() && c != '"' && c != '\\')
    {
        errors.add(
            scope,
            "a scope is one word of ASCII, without quotes or backslashes",
            "list each scope by itself, as in `scopes = [\"notes:read\", \"notes:write\"]`",
        );
    }
}

/// An operator lists tags in `MCP_TOOLSETS`, with commas between them.
pub(crate) fn check_tags(tags: Option<&Vec<LitStr>>, errors: &mut Errors) {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    for tag in tags.into_iter().flatten() {
        let text = tag.value();
        if !(1..=LONGEST).contains(&text.len()) || !text.bytes().all(is_allowed) {
            errors.add(
                tag,
                format!("a tag is 1 to {LONGEST} ASCII letters, digits, `_` and `-`"),
                "list each tag by itself, as in `tags = [\"billing\", \"year_end\"]`",
            );
        }
    }
}

pub(crate) fn check_list_name(name: &LitStr, errors: &mut Errors) {
    if matches!(
        &*name.value(),
        "nextCursor" | "total" | "truncated" | "truncatedBecause"
    ) {
        let problem = format!("every page has a field `{}` already", name.value());
        return errors.add(
            name,
            problem,
            "give the list another name, such as \"rows\"",
        );
    }
    let allowed = "letters, digits, `_`, `.` and `-`";
    check(name, "a list's name", "_.-", allowed, "rows", errors);
}

/// An envelope's key is a property of the output schema, so hosts hold it to an argument's rule.
pub(crate) fn check_envelope_key(name: &LitStr, errors: &mut Errors) {
    check(
        name,
        "an envelope's key",
        "_.-",
        "letters, digits, `_`, `.` and `-`",
        "key",
        errors,
    );
}
