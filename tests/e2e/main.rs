//! End-to-end tests, in one binary to keep the build short.

mod commands;
mod events;
mod files;
mod kit;
mod layout;
mod manual;
mod openapi;
mod pipeline;
mod printing;
mod protocol;
mod schemas;
mod secrets;
mod sign_in;
mod start_up;
mod store;
mod stored_formats;
mod transport;

// Users copy these two files as they are.
#[path = "../templates/integration.rs"]
mod integration_template;
#[path = "../templates/unit.rs"]
mod unit_template;
