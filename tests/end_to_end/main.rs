//! The real binary, run as a user would run it.
#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod agency_files;
mod api;
mod archives;
mod bad_input;
mod daily_cycle;
mod devices;
mod ensembles;
mod evaluate;
mod feeds;
mod forecast;
mod forecast_tables;
mod gaps;
mod grids;
mod harness;
mod hindsight;
mod import;
mod lasting;
mod learning;
mod lost_inputs;
mod morning;
mod other_models;
mod own_files;
mod pi_forecast;
mod processes;
mod reference;
mod season;
mod services;
mod shards;
mod simulate;
mod suspect_values;
mod track_record;
mod training;
mod triggers;
mod within;
