//! The built-in authorization server, in front of stand-ins on loopback.
//! `tests/clients/sign-in.test.ts` has a real provider, real clients and a real browser.
#![cfg(unix)]

mod accounts;
mod faults;
mod flow;
mod github;
mod people;
mod provider;
mod setup;
