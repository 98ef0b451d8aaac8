//! The rules for ERA5's precipitation that grids and tables share.

use gauges::steps::{DAY_SECONDS, HOUR_SECONDS};

/// ERA5's name for its total precipitation. Each value is the rain of the hour before its time.
pub const RAIN_NAME: &str = "tp";
/// The start of every message about an amount of rain whose time span is unknown.
pub const UNKNOWN_SPAN: &str = "is an amount, and the file does not show what time each step covers";

/// Why ERA5's rain cannot be added up. The message continues a sentence that starts with the variable.
#[derive(Debug, thiserror::Error)]
pub enum StepError {
    #[error(
        "is ERA5's rain of just the hour before each time, and the file has {steps_per_day} of each day's 24 hours; download all of them"
    )]
    MissingHours { steps_per_day: i64 },
    #[error(
        "{UNKNOWN_SPAN}. For the Climate Data Store's daily mean, pass --steps daily-mean; for its daily sum, pass --steps daily; \
         for ERA5-Land at 00 UTC, pass --steps since-midnight. One hour of ERA5 cannot stand for its day"
    )]
    UnknownSpan,
}

/// Checks that the steps are at most an hour apart. `step_seconds` is `None` for a single step.
pub fn check_step(step_seconds: Option<i64>) -> Result<(), StepError> {
    match step_seconds {
        Some(..=HOUR_SECONDS) => Ok(()),
        Some(step @ ..DAY_SECONDS) => Err(StepError::MissingHours { steps_per_day: DAY_SECONDS / step }),
        _ => Err(StepError::UnknownSpan),
    }
}
