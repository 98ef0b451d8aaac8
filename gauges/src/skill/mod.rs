//! Scores of forecasts against what the gauges recorded.

mod confidence;
mod events;
mod live_setup;
mod measures;
mod reliability;
mod score;
mod scorecard;
mod share;
mod table;
mod truth;
mod warnings;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    confidence::{Confidence, GOOD_NSE, TrackRecord},
    events::{EVENT_YEARS, EventScore},
    live_setup::LiveSetup,
    measures::{Measure, useful_days},
    reliability::{Bin, Reliability, reliability},
    score::{Baseline, EXCEEDANCE_YEARS, ExceedanceScore, Score},
    scorecard::{Scorecard, ScorecardRow},
    share::Share,
    table::{ScoreTable, ScoreTotals, ScoredGauge},
    truth::Truth,
    warnings::{
        FLOOD_YEARS, WARNING_DAYS, WarningCounts, WarningRates, WarningSummary, WeekChances, YearCounts,
    },
};
use crate::{Date, FlowDistribution, Period, Series};

/// The weather that really came, in place of a forecast.
pub const OBSERVED_WEATHER: &str = "observed";
/// The weather that really came, with simulated forecast errors.
pub const SIMULATED_WEATHER: &str = "simulated";
/// The evaluation is of the live forecasts as they were issued, whatever weather each had.
pub const LIVE_WEATHER: &str = "as issued";
/// Open-Meteo's archive of single IFS forecasts. It stands in for the fetched forecasts, which have no archive.
pub const ARCHIVED_WEATHER: &str = "open-meteo-previous-runs";
/// No live run can have these, because they are made from the weather that came later.
const HINDSIGHT_WEATHER: [&str; 2] = [OBSERVED_WEATHER, SIMULATED_WEATHER];
pub const OTHER_MODELS_WEATHER: &str = "unknown";

/// How a set of scored forecasts was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Evaluation {
    pub name: String,
    /// The valid dates that were scored.
    pub period: Period,
    /// `emulator`, `climatology`, an imported forecast's name, `observed`, which is perfect foresight, or
    /// `simulated`, which is observed weather with simulated forecast errors; `as issued` for the live forecasts;
    /// `unknown` for another model.
    pub weather: String,
    pub members: usize,
    /// Whether the forecasts could use gauge readings.
    pub assimilation: bool,
    /// The hash of the river model's file, or the name of another model that was scored beside it.
    pub model: String,
    /// The hash of the emulator or seeds model that made the weather, if one did.
    #[serde(default)]
    pub weather_model: Option<String>,
    pub evaluated_at: DateTime<Utc>,
}

impl Evaluation {
    /// The evaluation of another model that is scored on the same days as this one.
    pub fn of_other_model(&self, name: &str) -> Self {
        Self {
            name: format!("{name} beside {}", self.name),
            weather: OTHER_MODELS_WEATHER.into(),
            members: 1,
            assimilation: false,
            model: name.to_owned(),
            weather_model: None,
            ..*self
        }
    }

    pub fn is_of_other_model(&self) -> bool {
        self.weather == OTHER_MODELS_WEATHER
    }

    /// Lead 0 is simulated from observed weather, whatever the other leads had.
    pub fn weather_at(&self, lead_days: usize) -> &str {
        if lead_days == 0 && !self.is_of_other_model() { OBSERVED_WEATHER } else { &self.weather }
    }

    pub fn has_perfect_foresight(&self) -> bool {
        self.weather == OBSERVED_WEATHER
    }
}

/// Our scores and another model's, on the days that both have.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub ours: Score,
    pub theirs: Score,
}

impl Comparison {
    pub fn of(
        lead_days: usize,
        forecasts: &[(Date, FlowDistribution)],
        other_m3s: Option<&Series>,
        truth: &Truth,
    ) -> Self {
        let both = |&(date, flow): &_| {
            Some(((date, flow), (date, FlowDistribution::certain(other_m3s?.get(date)?))))
        };
        let (ours, theirs): (Vec<_>, Vec<_>) = forecasts.iter().filter_map(both).unzip();
        Self { ours: Score::of(lead_days, &ours, truth), theirs: Score::of(lead_days, &theirs, truth) }
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let upper = *values.get(values.len() / 2)?;
    Some(f64::midpoint(values[(values.len() - 1) / 2], upper))
}

fn defined(score: f64) -> Option<f64> {
    score.is_finite().then_some(score)
}
