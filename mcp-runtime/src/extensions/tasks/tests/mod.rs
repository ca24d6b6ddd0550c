//! Replicas in one process, on paused clocks and a store that misbehaves.
//!
//! `faults` has one scripted run for each fault that is known. `simulation` makes up its runs from
//! seeds, and checks what each caller was told against what the handlers did.

mod caller;
mod faults;
mod rules;
mod server;
pub(crate) mod simulation;
mod store;
pub(crate) mod world;
