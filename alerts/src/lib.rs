//! Severity and the life of an alert, as pure functions.

mod episode;
mod severity;

pub use episode::{Alert, Change, Ending, Judgement, REOPEN_DAYS, Status, episodes};
pub use severity::{DEFAULT_PROBABILITY, Peak, cannot_clear, high_reading, peak, severity, trend};
