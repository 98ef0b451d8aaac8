//! Scores of forecasts against what the gauges recorded.

mod events;
mod reliability;
mod score;
mod scorecard;
mod truth;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    events::{EVENT_YEARS, EventScore},
    reliability::{Bin, reliability},
    score::{Baseline, EXCEEDANCE_YEARS, ExceedanceScore, Score},
    scorecard::{Scorecard, ScorecardRow},
    truth::Truth,
};
use crate::{Date, FlowDistribution, Period, Series};

/// A gauge is verified by an NSE of at least this, over at least that many days.
const GOOD_NSE: f64 = 0.5;
const MIN_VERIFYING_DAYS: usize = 365;
const OTHER_MODELS_WEATHER: &str = "unknown";

/// How a set of scored forecasts was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Evaluation {
    pub name: String,
    /// The valid dates that were scored.
    pub period: Period,
    /// `emulator`, `climatology`, an imported forecast's name, or `observed`, which is perfect
    /// foresight; `unknown` for another model.
    pub weather: String,
    pub members: usize,
    /// Whether the forecasts could use gauge readings.
    pub assimilation: bool,
    /// The hash of the river model's file, or the name of another model that was scored beside it.
    pub model: String,
    pub evaluated_at: DateTime<Utc>,
}

impl Evaluation {
    /// That of another model, which is scored on this one's days.
    pub fn of_other_model(&self, name: &str) -> Self {
        Self {
            name: format!("{name} beside {}", self.name),
            weather: OTHER_MODELS_WEATHER.into(),
            members: 1,
            assimilation: false,
            model: name.to_owned(),
            ..*self
        }
    }

    pub fn is_of_other_model(&self) -> bool {
        self.weather == OTHER_MODELS_WEATHER
    }

    /// Higher for an evaluation whose forecasts were made more as live ones are.
    pub fn likeness_to_live(&self) -> impl Ord + use<> {
        (self.weather != "observed", self.assimilation, self.weather != "climatology", self.evaluated_at)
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

/// How far a gauge's forecasts can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    /// Scored against a year or more of its record, with an NSE of at least 0.5.
    Verified,
    /// Scored, and worse than that.
    Poor,
    /// Not scored on days that the model had not seen.
    Unverified,
    /// Not scored, and its area or climate lies outside what the model learned from.
    OutsideTraining,
}

crate::named!(Confidence { Verified => "verified", Poor => "poor", Unverified => "unverified", OutsideTraining => "outside_training" });

impl Confidence {
    /// From all of a gauge's evaluations, of which those of this model count.
    pub fn under(model: &str, evaluations: &[(Evaluation, Vec<Score>)]) -> Self {
        let in_use = evaluations.iter().filter(|(evaluation, _)| evaluation.model == model);
        Self::of(in_use.flat_map(|(evaluation, scores)| scores.iter().map(move |score| (evaluation, score))))
    }

    /// Scores, where there are any, say more than the basin's likeness to others.
    pub fn given(self, outside_training: bool) -> Self {
        if self == Self::Unverified && outside_training { Self::OutsideTraining } else { self }
    }

    /// From the gauge's scores under the model in use. The shortest lead of the evaluation that is
    /// most like live operation decides; lead 0, which is no forecast, only if there is no other.
    fn of<'a>(scores: impl IntoIterator<Item = (&'a Evaluation, &'a Score)>) -> Self {
        let deciding = scores
            .into_iter()
            .filter(|(_, score)| !score.in_training && score.n_days >= MIN_VERIFYING_DAYS)
            .max_by_key(|(evaluation, score)| {
                (score.lead_days > 0, evaluation.likeness_to_live(), std::cmp::Reverse(score.lead_days))
            });
        match deciding.and_then(|(_, score)| score.nse) {
            Some(nse) if nse >= GOOD_NSE => Self::Verified,
            Some(_) => Self::Poor,
            None => Self::Unverified,
        }
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let upper = *values.get(values.len() / 2)?;
    Some(f64::midpoint(values[(values.len() - 1) / 2], upper))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn confidence_follows_the_evaluation_most_like_live_operation() {
        let evaluation = |weather: &str| Evaluation {
            name: weather.into(),
            period: Period::year(2000),
            weather: weather.into(),
            members: 1,
            assimilation: true,
            model: String::new(),
            evaluated_at: DateTime::UNIX_EPOCH,
        };
        let (observed, emulator) = (evaluation("observed"), evaluation("emulator"));
        let nse = |nse, in_training| Score { nse: Some(nse), n_days: 366, in_training, ..Score::default() };
        let both = [(&emulator, &nse(0.2, false)), (&observed, &nse(0.9, false))];
        assert_eq!(Confidence::of(both), Confidence::Poor);
        assert_eq!(Confidence::of([both[1]]).given(true), Confidence::Verified);
        assert_eq!(Confidence::of([(&observed, &nse(0.9, true))]), Confidence::Unverified);
        assert_eq!(Confidence::of([]).given(true), Confidence::OutsideTraining);
    }
}
