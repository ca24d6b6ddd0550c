//! The names of the runtime's variables.

use std::collections::HashMap;

/// Each variable of the runtime that a server reads. A test compares this with the manual's table.
const KNOWN: &str = "
    MCP_ENV_FILE MCP_TRANSPORT MCP_REMOTE_CALLERS
    MCP_TOOL_TIMEOUT_MS MCP_MAX_RESULT_ITEMS MCP_MAX_RESULT_BYTES MCP_MAX_MEDIA_BYTES
    MCP_KEEP_OVERSIZE MCP_MAX_KEPT_BYTES
    MCP_STATE_KEY MCP_STATE_KEY_PREVIOUS MCP_STORE_URL MCP_MAX_STORE_BYTES
    MCP_TASK_TIMEOUT_MS MCP_TASK_TTL_MS MCP_TASK_LEASE_MS MCP_MAX_RUNNING_TASKS
    MCP_MAX_TASKS_PER_CALLER
    MCP_EVENT_POLL_MS MCP_MAX_WEBHOOKS MCP_WEBHOOK_PRIVATE_ORIGINS
    MCP_UPLOAD_FOLDERS MCP_MAX_UPLOAD_BYTES
    MCP_IGNORE_ARGUMENTS MCP_NUMBERS_AS_TEXT
    MCP_TOOLSETS MCP_EXCLUDE_TOOLS MCP_TOOL_SEARCH MCP_READ_ONLY MCP_HIDE_TOOLS_WITHOUT_SCOPES
    MCP_AUDIT_PATH MCP_METRICS_PORT MCP_METRICS_HOST
    MCP_RATE_LIMIT MCP_TENANT_RATE_LIMIT MCP_MAX_CONCURRENT_CALLS MCP_MAX_CALLS_PER_CALLER
    MCP_MAX_BUFFERED_BYTES MCP_MAX_BODY_BYTES MCP_SHUTDOWN_GRACE_MS
    MCP_HTTP_HOST PORT MCP_HTTP_SESSIONS MCP_HTTP_MAX_SESSIONS MCP_HTTP_SESSION_IDLE_MS
    MCP_HTTP_IDLE_TIMEOUT_MS MCP_ALLOWED_HOSTS MCP_ALLOWED_ORIGINS
    MCP_API_KEY MCP_API_KEY_HEADER MCP_API_KEY_SCOPES MCP_AUTH_DISABLED MCP_REQUIRED_SCOPES
    MCP_PUBLIC_URL MCP_RESOURCE_METADATA_URL
    MCP_OAUTH_ISSUER MCP_OAUTH_AUDIENCE MCP_OAUTH_CLIENT_IDS MCP_OAUTH_SCOPE_PREFIX
    MCP_OAUTH_SCOPE_CLAIMS MCP_OAUTH_TENANT_CLAIM MCP_OAUTH_INTROSPECTION_CLIENT_ID
    MCP_OAUTH_INTROSPECTION_SECRET MCP_OAUTH_INTROSPECTION_URL
    MCP_SIGN_IN MCP_SIGN_IN_CLIENT_ID MCP_SIGN_IN_CLIENT_SECRET MCP_SIGN_IN_ALLOW
    MCP_SIGN_IN_SCOPES MCP_SIGN_IN_PINNED_CLIENTS
    LOG_LEVEL LOG_FORMAT LOG_CONSOLE LOG_PATH LOG_FILE LOG_FILE_EXCEPTIONS LOG_FILE_DEBUG
    LOG_ERROR_DETAIL
    OTEL_SDK_DISABLED OTEL_SERVICE_NAME OTEL_TRACES_EXPORTER OTEL_METRICS_EXPORTER
    OTEL_EXPORTER_OTLP_ENDPOINT OTEL_EXPORTER_OTLP_PROTOCOL OTEL_EXPORTER_OTLP_HEADERS
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT OTEL_EXPORTER_OTLP_TRACES_PROTOCOL
    OTEL_EXPORTER_OTLP_TRACES_HEADERS OTEL_EXPORTER_OTLP_METRICS_ENDPOINT
    OTEL_EXPORTER_OTLP_METRICS_PROTOCOL OTEL_EXPORTER_OTLP_METRICS_HEADERS
    OPENAPI_TOKEN
";
/// The rest of such a name comes from an API's description.
const KNOWN_PREFIXES: [&str; 2] = ["OPENAPI_TOKEN_", "OPENAPI_HEADER_"];

/// Names and their values.
pub(crate) type Variables = HashMap<String, String>;

pub(crate) fn known_names<'a>() -> impl Iterator<Item = &'a str> {
    KNOWN.split_ascii_whitespace()
}

/// The runtime's variable that `name` misspells, if any. It must be very near, because hosts have
/// `MCP_` variables of their own, such as `MCP_TOOL_TIMEOUT`.
pub(crate) fn misspelt_by<'a>(name: &str) -> Option<&'a str> {
    const MOST_SLIPS: usize = 2;
    let upper_case = name.to_ascii_uppercase();
    // Windows takes a name in any letter case.
    let as_read = if cfg!(windows) { &upper_case } else { name };
    if !upper_case.starts_with("MCP") || known_names().any(|known| known == as_read) {
        return None;
    }
    let slips = |known| (strsim::osa_distance(&upper_case, known), known);
    let is_near = |known: &&str| known.len().abs_diff(name.len()) <= MOST_SLIPS;
    let (slips, known) = known_names().filter(is_near).map(slips).min()?;
    (slips <= MOST_SLIPS).then_some(known)
}

/// Whether an imported API reads it, and not the process as a whole.
pub(crate) fn is_for_imports(name: &str) -> bool {
    name.starts_with("OPENAPI_")
}

pub(crate) fn has_known_prefix(name: &str) -> bool {
    KNOWN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
