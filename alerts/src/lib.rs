//! Severity, the life of an alert, triggers, backtests, news and CAP, as pure functions.

pub mod backtest;
pub mod cap;
mod episode;
pub mod news;
mod peak;
mod severity;
mod subscription;
pub mod trigger;

pub use episode::{Alert, Change, Ending, GaugeResult, REOPEN_DAYS, Status, episodes};
pub use peak::{Peak, peak, trend};
pub use severity::{
    Assessment, DEFAULT_PROBABILITY, Earlier, Evidence, Readings, assess, forecast_to_show, high_reading,
    is_near_alert,
};
pub use subscription::{Channel, Subscription, SubscriptionStatus, Watch};
