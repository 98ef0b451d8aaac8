//! The domain types of floodcast and their statistics. This crate has no I/O and no tensors.

mod assumed_temperature;
mod bridge;
mod calendar;
mod calibration;
mod cause;
mod climate;
mod continuation;
mod correction;
mod day_start;
mod distribution;
mod feed;
mod forecast;
mod forecast_errors;
mod forecast_inputs;
mod forecast_levels;
pub mod frequency;
mod further_rain;
mod gauge;
mod grid;
mod input_summary;
mod member;
mod missing_input;
pub mod names;
mod other_flows;
pub mod outline;
mod plausible;
mod raster;
mod rating;
mod reach;
mod reading;
mod record;
mod record_members;
mod review;
mod run;
pub mod screening;
pub mod search;
mod series;
mod severity;
mod shard;
mod signatures;
pub mod skill;
mod station;
pub mod steps;
mod thresholds;
mod unit;
mod variable;
mod warm_state;
mod watch;

pub use assumed_temperature::{TemperatureSource, assumed_temperature_c};
pub use bridge::{Bridged, Filling, guessed_days};
pub use calendar::{
    ALERT_WINDOW_DAYS, Clock, Date, DateError, MAX_HORIZON_DAYS, Period, RECENT_DAYS, add_days, days_between,
    new_year, parse_date, valid_date,
};
pub use calibration::{Calibration, Driver};
pub use cause::{Cause, Loss};
pub use climate::Climate;
pub use continuation::{Continuation, TEMPERATURE_PERSISTENCE, continue_members};
pub use correction::{COMPARED_DAYS, Correction};
pub use day_start::DayStart;
pub use distribution::{FlowDistribution, QUANTILE_LEVELS};
pub use feed::{Attempt, FETCHED_FORECAST_PREFIXES, Feed, is_fetched_forecast};
pub use forecast::{ForecastDay, GaugeForecast, Reforecast, chance_on_any_day};
pub use forecast_errors::{SkillCurve, measured_correlations, simulated_forecast};
pub use forecast_inputs::{ForecastInputs, FutureWeather, PastWeather, UpstreamGauge};
pub use forecast_levels::ForecastLevels;
pub use frequency::Level;
pub use gauge::{BoundingBox, BoundingBoxError, Gauge, OWN_SET, POSSIBLE_AREA_KM2};
pub use grid::{Field, Footprint, Grid, footprint_mean};
pub use input_summary::InputSummary;
pub use member::{
    DayWeather, ENSEMBLE_RESERVE_DAYS, Ensemble, Member, days_from, distinct_members, ensemble_mean,
    ensemble_members, known_days, rain_spread_mm,
};
pub use missing_input::MissingInput;
pub use names::{UnknownName, parse_name};
pub use other_flows::{FlowMembers, OtherFlows};
pub use plausible::{Fit, Sample};
pub use raster::{Cell, RasterGrid, Window};
pub use rating::{Rating, RatingError, WaterLevels};
pub use reach::{
    Flood, FloodedPeople, MapSource, PeopleCount, Reach, ReachPopulation, STEPS_PER_MAP, Site,
    gumbel_variate, years_of_gumbel_variate,
};
pub use reading::{HighReading, Reading, TimedReading};
pub use record::Record;
pub use record_members::{
    MIN_CLIMATOLOGY_MEMBERS, archived_member, climatology, climatology_starts, corrected_forecasts,
    observed_member, season_starts, with_temperature,
};
pub use review::{ActionKind, Decision, DeskAction, Note, Review, ReviewFields};
pub use run::{Run, RunKind};
pub use series::{Moments, Series, correlation};
pub use severity::{Severity, Trend};
pub use shard::{Shard, ShardError};
pub use signatures::{
    Adaptation, MIN_SIGNATURE_DAYS, RainSource, RainStatistics, Signatures, rain_statistics,
};
pub use station::{ExcludedDays, Mark, MarkedDays, OfficialLevelError, Station};
pub use thresholds::{
    AlertLevel, Basis, MIN_YEARS, NoThresholds, RETURN_PERIODS_YEARS, ThresholdError, Thresholds,
};
pub use unit::Unit;
pub use variable::{KM2_PER_MI2, M3S_PER_CFS, UnknownVariable, ValueError, Variable, m3s_per_mm};
pub use warm_state::WarmState;
pub use watch::{Watch, WatchFields};
