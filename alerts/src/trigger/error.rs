//! Errors in a trigger's definition.

use gauges::{Flood, NoThresholds, RatingError, ThresholdError};

use super::MAX_NAME_CHARS;

pub(super) const GAUGE_COUNT: &str = "the number of gauges";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TriggerError {
    #[error("{key} = {value}: expected {least} to {most}")]
    OutOfRange { key: &'static str, value: usize, least: usize, most: usize },
    #[error("a trigger and each stage need a name, of one line and up to {MAX_NAME_CHARS} characters")]
    Name,
    #[error("gauges names one twice")]
    RepeatedGauge,
    #[error("once_per_season needs a season; for a whole year, give from = \"01-01\" and to = \"12-31\"")]
    NoSeason,
    #[error(
        "gauges, season, once_per_season, rearm_days and stages belong to the whole trigger, above its stages"
    )]
    TriggerKeyInStage,
    #[error("requires_previous belongs to a stage after the first")]
    NoPreviousStage,
    #[error("return_period_years = {0}: expected above 1 and up to 1000")]
    ReturnPeriod(f64),
    #[error("give only one of return_period_years, discharge_m3s, level_m and people")]
    SeveralThresholds,
    #[error("give a threshold: return_period_years, discharge_m3s, level_m or people")]
    NoThreshold,
    #[error("{key} = {value}: expected between 0 and 1, like 0.5")]
    Probability { key: &'static str, value: f64 },
    #[error("give exactly one of probability, probability_within and mean = true")]
    ProbabilityOrMean,
    #[error(
        "probability_within needs min_lead_days = 1, because a forecast has that chance only for windows that \
         start on its first day. For a later window, use probability, the chance on one day"
    )]
    LateWindow,
    #[error(
        "probability_within is the chance that at least one day passes the threshold, so days_running must be 1. \
         For several days running, use probability"
    )]
    SeveralDaysWithin,
    #[error("in stage {name:?}: {cause}")]
    InStage { name: String, cause: Box<Self> },
    #[error("gauge {id:?}: {cause}")]
    AtGauge { id: String, cause: PinError },
}

impl TriggerError {
    /// The key that is wrong, for a form to point at. In a stage, it is `stage name.key`.
    pub fn field(&self) -> String {
        match self {
            Self::InStage { name, cause } => return format!("{name}.{}", cause.field()),
            Self::OutOfRange { key: GAUGE_COUNT, .. } | Self::RepeatedGauge => "gauges",
            Self::OutOfRange { key, .. } | Self::Probability { key, .. } => key,
            Self::Name => "name",
            Self::NoSeason => "season",
            Self::TriggerKeyInStage | Self::NoPreviousStage => "stages",
            Self::ProbabilityOrMean => "probability",
            Self::LateWindow => "min_lead_days",
            Self::SeveralDaysWithin => "days_running",
            Self::AtGauge { cause: PinError::NoOtherModel(_) | PinError::NoOtherThresholds(..), .. } => {
                "model"
            }
            Self::ReturnPeriod(_) | Self::SeveralThresholds | Self::NoThreshold | Self::AtGauge { .. } => {
                "threshold"
            }
        }
        .into()
    }

    /// The id of the gauge at which the threshold cannot be used.
    pub fn gauge_id(&self) -> Option<&str> {
        match self {
            Self::InStage { cause, .. } => cause.gauge_id(),
            Self::AtGauge { id, .. } => Some(id),
            _ => None,
        }
    }

    /// What is wrong with that key, without the names of keys or commands.
    pub fn hint(&self) -> String {
        match self {
            Self::InStage { cause, .. } => cause.hint(),
            Self::AtGauge { cause, .. } => cause.hint(),
            Self::OutOfRange { key: GAUGE_COUNT, most, .. } => format!("choose 1 to {most} gauges"),
            Self::OutOfRange { least, most, .. } => {
                format!("with the other settings, it must be from {least} to {most}")
            }
            Self::RepeatedGauge => "one gauge is listed twice".into(),
            Self::NoSeason => "to fire at most once in a season, give the season's first and last day".into(),
            Self::ReturnPeriod(_) => "a return period must be above 1 year and up to 1000 years".into(),
            Self::Probability { .. } | Self::ProbabilityOrMean => {
                "give a chance above 0 % and below 100 %".into()
            }
            Self::LateWindow | Self::SeveralDaysWithin => {
                "it must be 1, unless the chance is for a single day".into()
            }
            _ => self.to_string(),
        }
    }
}

impl PinError {
    fn hint(&self) -> String {
        match self {
            Self::NotCalibrated => "it has had no forecast yet, so its flood levels are not known".into(),
            Self::NoOtherModel(name) | Self::NoOtherThresholds(name, _) => {
                format!("this service has too few flows of the model “{name}” there")
            }
            Self::LevelOfOtherModel => {
                "another model has no water levels; give a return period or a flow".into()
            }
            Self::PeopleNotCounted => "this service has no flood maps or no population there".into(),
            Self::NoRating => "its water levels cannot be forecast; give a return period or a flow".into(),
            Self::NoBiasCorrection(_) => {
                "it has less than a year of flow record; give a return period".into()
            }
            _ => self.to_string(),
        }
    }
}

/// Why a threshold cannot be converted to a flow at a gauge.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PinError {
    #[error("it has no threshold of its own")]
    NotListed,
    #[error("it has no thresholds yet; run `floodcast forecast` or `evaluate river` first")]
    NotCalibrated,
    #[error(transparent)]
    NoThresholds(#[from] NoThresholds),
    #[error("it has no flows of the model {0:?}; fetch or import them first")]
    NoOtherModel(String),
    #[error(
        "no return periods can be fitted to the model {0:?} ({1}); import its history with `import series --simulated`"
    )]
    NoOtherThresholds(String, ThresholdError),
    #[error("another model has no water levels; give return_period_years or discharge_m3s")]
    LevelOfOtherModel,
    #[error(
        "the people in its floods are not counted; it needs flood maps and `floodcast import population`"
    )]
    PeopleNotCounted,
    /// Each flood has its number of people.
    #[error(
        "its maps can only judge more than {} and up to {} people, who live in the areas of {} and of {}",
        smallest.1, largest.1, smallest.0, largest.0
    )]
    PeopleOutsideMaps { smallest: (Flood, u64), largest: (Flood, u64) },
    #[error("another model can judge a number of people only if the flood maps are of return periods")]
    PeopleOfOtherModel,
    #[error("its maps mix return periods with flows or levels, and it has no record that relates them")]
    NoRealFlow,
    #[error("it has no rating table")]
    NoRating,
    #[error(transparent)]
    Rating(#[from] RatingError),
    #[error("its threshold must be a flow above zero")]
    NotPositive,
    #[error(
        "{0} m³/s cannot be judged there. It has less than a year of flow record, so the model's flows cannot be \
         corrected, and may be far off. Use a return period instead, like return_period_years = 5"
    )]
    NoBiasCorrection(f32),
}
