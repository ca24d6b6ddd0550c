//! What a scope may be called.

/// Each must be a `scope-token` of RFC 6749, since no token can hold any other.
pub(crate) fn check(scopes: &[String]) -> Result<(), String> {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let is_scope = |scope: &str| !scope.is_empty() && scope.bytes().all(is_allowed);
    match scopes.iter().find(|scope| !is_scope(scope)) {
        Some(scope) => Err(format!(
            "{scope:?} is no scope; give each by itself, without spaces or quotes"
        )),
        None => Ok(()),
    }
}
