//! Running unattended: fetching, the inbox and the schedule.

pub mod fetch;
pub mod inbox;
pub mod schedule;
