//! Severity, the life of an alert, the forecaster's desk, triggers, backtests, news, bulletins and CAP, as pure functions.

pub mod backtest;
pub mod bulletin;
pub mod cap;
pub mod desk;
mod episode;
pub mod news;
mod peak;
mod severity;
mod subscription;
pub mod trigger;

pub use episode::{Alert, Change, Ending, GaugeResult, REOPEN_DAYS, Status, episodes};
pub use peak::{Heights, Peak, peak, trend, watch_peak};
pub use severity::{
    Assessment, DEFAULT_PROBABILITY, DEFAULT_WATCH_PROBABILITY, Earlier, Evidence, Probabilities, Readings,
    assess, forecast_to_show, high_reading, is_near_alert,
};
pub use subscription::{Channel, Coverage, Subscription, SubscriptionStatus};
