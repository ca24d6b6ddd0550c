//! Webhooks on the simulated replicas and the faulty store of the tests of tasks.

mod outside;
mod simulation;
