//! The vocabulary of floodcast and its statistics. No I/O and no tensors.

mod bridge;
mod calendar;
mod calibration;
mod cause;
mod climate;
mod correction;
mod distribution;
mod ensemble;
mod feed;
mod forecast;
pub mod frequency;
mod gauge;
mod grid;
mod inputs;
mod named;
pub mod outline;
mod plausible;
mod rating;
mod record;
pub mod screening;
mod series;
mod shard;
pub mod skill;
mod station;
pub mod steps;
mod thresholds;
mod unit;
mod variable;
pub mod words;

pub use bridge::{Bridged, Filling, RECENT_DAYS, guessed_days};
pub use calendar::{
    Clock, Date, LEAD_DAYS, Period, add_days, days_between, new_year, parse_date, valid_date,
};
pub use calibration::{Calibration, Driver};
pub use cause::Cause;
pub use climate::Climate;
pub use correction::{COMPARED_DAYS, Correction};
pub use distribution::{FlowDistribution, QUANTILE_LEVELS};
pub use ensemble::{
    DayWeather, ENSEMBLE_DAYS, Ensemble, Member, archived_member, climatology, corrected_weeks, days_from,
    distinct_members, ensemble_mean, ensemble_members, known_days, observed_member, rain_spread_mm,
};
pub use feed::{Attempt, Feed};
pub use forecast::{
    ForecastDay, GaugeForecast, HighReading, Reading, Reforecast, Run, RunKind, Severity, Trend,
};
pub use gauge::{BoundingBox, Gauge, POSSIBLE_AREA_KM2, m3s_per_mm};
pub use grid::{Field, Footprint, Grid, footprint_mean};
pub use inputs::{ExcludedDays, InputSummary, Loss};
pub use plausible::{Fit, Sample};
pub use rating::{Rating, WaterLevels};
pub use record::Record;
pub use series::{Moments, Series};
pub use shard::Shard;
pub use station::{Mark, MarkedDays, Station};
pub use thresholds::{AlertLevel, Basis, Level, MIN_YEARS, RETURN_PERIODS_YEARS, ThresholdError, Thresholds};
pub use unit::Unit;
pub use variable::{KM2_PER_MI2, M3S_PER_CFS, Variable};
