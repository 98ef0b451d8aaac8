//! Severity, the life of an alert, triggers, backtests, news and CAP, as pure functions.

pub mod backtest;
pub mod cap;
mod episode;
pub mod news;
mod severity;
mod subscription;
pub mod trigger;

pub use episode::{Alert, Change, Ending, Judgement, REOPEN_DAYS, Status, episodes};
pub use severity::{DEFAULT_PROBABILITY, Peak, cannot_clear, high_reading, peak, severity, trend};
pub use subscription::{Channel, Subscription, SubscriptionStatus, Watch};
