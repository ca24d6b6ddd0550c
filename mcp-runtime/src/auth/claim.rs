//! Claims that the operator names: finding one, and reading a caller's tenant from it.

use serde_json::{Map, Value};

use super::AuthError;
use crate::handler::context::Caller;

/// The claim of this name, or the one at a JSON pointer such as `/realm_access/roles`.
pub(super) fn find<'a>(claims: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    let Some(pointer) = name.strip_prefix('/') else {
        return claims.get(name);
    };
    let (claim, inside) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
    claims.get(claim)?.pointer(inside)
}

/// The caller, in the tenant that this claim names. A tenant that a verifier has set stays.
pub(super) fn with_tenant(caller: Caller, name: &str) -> Result<Caller, AuthError> {
    if caller.tenant().is_some() {
        return Ok(caller);
    }
    let claim = match find(caller.claims(), name) {
        // Keycloak lists a user's organizations, even if there is only one.
        Some(Value::Array(tenants)) if tenants.len() == 1 => tenants.first(),
        claim => claim,
    };
    let tenant = match claim {
        Some(Value::String(tenant)) if !tenant.trim().is_empty() => tenant.clone(),
        Some(Value::Number(tenant)) if !tenant.is_f64() => tenant.to_string(),
        None | Some(Value::Null) => {
            let message = format!("The token has no `{name}` claim to name its tenant");
            return Err(AuthError::unauthenticated(message));
        }
        Some(_) => {
            let message = format!("The token's `{name}` claim must name exactly one tenant");
            return Err(AuthError::unauthenticated(message));
        }
    };
    Ok(caller.with_tenant(tenant))
}
