//! The real binary, run as a user would run it.
#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod api;
mod archives;
mod bad_input;
mod devices;
mod ensembles;
mod evaluate;
mod forecast;
mod grids;
mod harness;
mod import;
mod learning;
mod reference;
mod simulate;
mod training;
