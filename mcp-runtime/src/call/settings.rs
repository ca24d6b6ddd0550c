//! The server-wide settings of calls.

use std::{num::NonZeroU64, sync::Arc, time::Duration};

use crate::{
    catalog::caps::Caps,
    config::Reader,
    handler::tool::{Limits, Rate},
    observe::audit::AuditFile,
    seal::keys::Keys,
    store::RateLimiter,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_NETWORK_CALLS_PER_SECOND: u32 = 1000;

/// Who can reach the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exposure {
    Local,
    Network,
}

pub(crate) struct Settings {
    pub caps: Caps,
    pub timeout: Duration,
    pub(super) ignored_arguments: Vec<String>,
    pub(super) numbers_as_text: bool,
    pub keys: Keys,
    pub(super) rate: Option<RateLimiter>,
    pub(super) tenant_rate: Option<RateLimiter>,
    pub(super) log_error_detail: bool,
    pub audit: Option<Arc<AuditFile>>,
}

/// The builder's rates, where `Some(None)` lifts a limit.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rates {
    pub caller: Option<Option<Rate>>,
    pub tenant: Option<Option<Rate>>,
}

impl Settings {
    pub fn read(reader: &mut Reader, exposure: Exposure, limits: Limits, rates: Rates) -> Self {
        let caps = Caps::read(reader);
        let timeout = reader.optional::<NonZeroU64>("MCP_TOOL_TIMEOUT_MS");
        let rate = rates.caller.or_else(|| read_rate(reader, "MCP_RATE_LIMIT"));
        let rate = match rate {
            Some(rate) => limiter(rate, reader),
            None if exposure == Exposure::Network => {
                let default = Rate::new(DEFAULT_NETWORK_CALLS_PER_SECOND, Duration::from_secs(1));
                limiter(Some(default), reader).map(RateLimiter::for_this_replica)
            }
            None => None,
        };
        let tenant_rate = (rates.tenant).or_else(|| read_rate(reader, "MCP_TENANT_RATE_LIMIT"));
        Self {
            caps: caps.under(limits),
            timeout: timeout.map_or(DEFAULT_TIMEOUT, |ms| Duration::from_millis(ms.get())),
            ignored_arguments: reader.list("MCP_IGNORE_ARGUMENTS").unwrap_or_default(),
            numbers_as_text: reader.flag("MCP_NUMBERS_AS_TEXT").unwrap_or(false),
            keys: Keys::read(reader),
            rate,
            tenant_rate: limiter(tenant_rate.flatten(), reader),
            audit: (reader.optional("MCP_AUDIT_PATH")).map(|path| Arc::new(AuditFile::new(path))),
            log_error_detail: reader.lenient("LOG_ERROR_DETAIL").unwrap_or(false),
        }
    }
}

/// `Some(None)` if the variable lifts the limit.
fn read_rate(reader: &mut Reader, variable: &str) -> Option<Option<Rate>> {
    let text = reader.optional::<String>(variable)?;
    let rate = Rate::parse(&text);
    if rate.is_none() && !text.eq_ignore_ascii_case("none") {
        reader.problem(format!(
            "{variable} is not valid: write calls per s, min, h or day, such as 600/min, or none"
        ));
    }
    Some(rate)
}

fn limiter(rate: Option<Rate>, reader: &mut Reader) -> Option<RateLimiter> {
    let limiter = RateLimiter::new(rate?);
    (limiter.map_err(|problem| reader.problem(format!("the server's rate limit {problem}")))).ok()
}
