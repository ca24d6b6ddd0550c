//! Events: by polling, by streams and by webhooks.

mod commands;
mod polls;
mod shop;
mod streams;
mod webhooks;

const NOT_FOUND: i64 = -32023;
const FORBIDDEN: i64 = -32024;
const INVALID_PARAMS: i64 = -32602;
const INTERNAL: i64 = -32603;
