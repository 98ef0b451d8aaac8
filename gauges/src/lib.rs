//! The vocabulary of floodcast and its statistics. No I/O and no tensors.

mod calendar;
mod calibration;
mod climate;
mod distribution;
mod ensemble;
mod forecast;
pub mod frequency;
mod gauge;
mod grid;
mod named;
mod record;
mod series;
pub mod skill;
mod thresholds;
mod variable;

pub use calendar::{
    Clock, Date, LEAD_DAYS, Period, add_days, days_between, new_year, parse_date, valid_date,
};
pub use calibration::{Calibration, Driver};
pub use climate::Climate;
pub use distribution::{FlowDistribution, QUANTILE_LEVELS};
pub use ensemble::{DayWeather, Member, archived_member, climatology, observed_member};
pub use forecast::{
    ForecastDay, GaugeForecast, HighReading, Reading, Reforecast, Run, RunKind, Severity, Trend,
};
pub use gauge::{BoundingBox, Gauge, POSSIBLE_AREA_KM2, m3s_per_mm};
pub use grid::{Field, Footprint, Grid, footprint_mean};
pub use record::Record;
pub use series::{Moments, Series};
pub use thresholds::{Basis, Level, MIN_YEARS, RETURN_PERIODS_YEARS, ThresholdError, Thresholds};
pub use variable::Variable;
