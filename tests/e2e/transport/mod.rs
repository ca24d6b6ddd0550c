//! Both transports, against real processes.
#![cfg(unix)]

mod added_tools;
mod agreement;
mod api_keys;
mod audit;
mod auth;
mod blocking;
mod clients_in_the_wild;
mod edges;
mod guards;
mod hooks;
mod http_life_cycle;
mod introspection;
pub mod jwt;
mod links;
mod memory;
mod mounting;
mod operations;
mod overload;
pub mod process;
mod providers;
mod routes;
mod scopes;
mod session_ids;
mod sessions;
mod settings;
mod stdio_life_cycle;
mod stdio_streams;
mod stopping;
mod tenants;
mod toolsets;
pub mod wire;
