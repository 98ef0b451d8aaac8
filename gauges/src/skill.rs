//! Scores of forecasts against what the gauges recorded.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{FlowDistribution, Period};

/// A gauge is verified by an NSE of at least this, over at least that many days.
const GOOD_NSE: f64 = 0.5;
const MIN_VERIFYING_DAYS: usize = 365;

/// How a set of scored forecasts was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Evaluation {
    pub name: String,
    /// The valid dates that were scored.
    pub period: Period,
    /// `emulator`, `climatology`, or `observed`, which is perfect foresight.
    pub weather: String,
    pub members: usize,
    /// Whether the forecasts could use gauge readings.
    pub assimilation: bool,
    /// The hash of the river model's file.
    pub model: String,
    pub evaluated_at: DateTime<Utc>,
}

impl Evaluation {
    /// Higher for an evaluation whose forecasts were made more as live ones are.
    pub fn likeness_to_live(&self) -> impl Ord + use<> {
        (self.weather != "observed", self.assimilation, self.weather == "emulator", self.evaluated_at)
    }
}

/// The scores of one gauge at one lead. A score is null where it is undefined, as on a river
/// whose flow never varied.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Score {
    pub lead_days: usize,
    pub n_days: usize,
    /// Nash-Sutcliffe efficiency of the mean.
    pub nse: Option<f64>,
    /// Kling-Gupta efficiency (2009) of the mean.
    pub kge: Option<f64>,
    pub crps_m3s: Option<f64>,
    /// A model had learned from some of these days of this gauge, which flatters the scores.
    pub in_training: bool,
}

/// How far a gauge's forecasts can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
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

impl Confidence {
    /// From the gauge's scores under the model in use. The shortest lead of the evaluation that is
    /// most like live operation decides; lead 0, which is no forecast, only if there is no other.
    pub fn of<'a>(scores: impl IntoIterator<Item = (&'a Evaluation, Score)>, outside_training: bool) -> Self {
        let deciding = scores
            .into_iter()
            .filter(|(_, score)| !score.in_training && score.n_days >= MIN_VERIFYING_DAYS)
            .max_by_key(|(evaluation, score)| {
                (score.lead_days > 0, evaluation.likeness_to_live(), std::cmp::Reverse(score.lead_days))
            });
        match deciding.and_then(|(_, score)| score.nse) {
            Some(nse) if nse >= GOOD_NSE => Self::Verified,
            Some(_) => Self::Poor,
            None if outside_training => Self::OutsideTraining,
            None => Self::Unverified,
        }
    }
}

/// Running sums from which the scores follow, so that no forecast has to be kept.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    days: usize,
    observed_mean: f64,
    forecast_mean: f64,
    // Sums of products of deviations, updated as Welford does so that they do not cancel.
    observed_spread: f64,
    forecast_spread: f64,
    shared_spread: f64,
    squared_error: f64,
    crps: f64,
}

impl Tally {
    pub fn add(&mut self, flow: &FlowDistribution, observed_m3s: f32) {
        let (forecast, observed) = (f64::from(flow.mean_m3s), f64::from(observed_m3s));
        let (observed_step, forecast_step) = (observed - self.observed_mean, forecast - self.forecast_mean);
        self.days += 1;
        self.observed_mean += observed_step / self.days as f64;
        self.forecast_mean += forecast_step / self.days as f64;
        self.observed_spread += observed_step * (observed - self.observed_mean);
        self.forecast_spread += forecast_step * (forecast - self.forecast_mean);
        self.shared_spread += observed_step * (forecast - self.forecast_mean);
        self.squared_error += (forecast - observed).powi(2);
        self.crps += flow.crps_m3s(observed_m3s);
    }

    pub fn score(&self, lead_days: usize, in_training: bool) -> Score {
        let defined = |score: f64| score.is_finite().then_some(score);
        let correlation = self.shared_spread / (self.observed_spread * self.forecast_spread).sqrt();
        let variability = (self.forecast_spread / self.observed_spread).sqrt();
        let bias = self.forecast_mean / self.observed_mean;
        Score {
            lead_days,
            n_days: self.days,
            nse: defined(1.0 - self.squared_error / self.observed_spread),
            kge: defined(1.0 - (correlation - 1.0).hypot(variability - 1.0).hypot(bias - 1.0)),
            crps_m3s: defined(self.crps / self.days as f64),
            in_training,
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

    fn score(pairs: &[(f32, f32)]) -> Score {
        let mut tally = Tally::default();
        for &(forecast, observed) in pairs {
            tally.add(&FlowDistribution { mean_m3s: forecast, quantiles_m3s: [forecast; 25] }, observed);
        }
        tally.score(1, false)
    }

    #[test]
    fn a_doubled_flow_has_the_scores_of_the_definitions() {
        let doubled = score(&[(2.0, 1.0), (4.0, 2.0), (6.0, 3.0)]);
        assert!((doubled.nse.unwrap() - (1.0 - 14.0 / 2.0)).abs() < 1e-12);
        assert!((doubled.kge.unwrap() - (1.0 - 2_f64.sqrt())).abs() < 1e-12);
        assert!((doubled.crps_m3s.unwrap() - 2.0).abs() < 1e-12);
    }

    #[test]
    fn undefined_scores_are_absent() {
        let (constant, empty) = (score(&[(1.0, 0.1), (2.0, 0.1), (3.0, 0.1)]), score(&[]));
        assert_eq!([constant.nse, constant.kge, empty.nse, empty.crps_m3s], [None; 4]);
    }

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
        let nse = |nse, in_training| Score { nse: Some(nse), n_days: 366, in_training, ..score(&[]) };
        let both = [(&emulator, nse(0.2, false)), (&observed, nse(0.9, false))];
        assert_eq!(Confidence::of(both, false), Confidence::Poor);
        assert_eq!(Confidence::of([both[1]], true), Confidence::Verified);
        assert_eq!(Confidence::of([(&observed, nse(0.9, true))], false), Confidence::Unverified);
        assert_eq!(Confidence::of([], true), Confidence::OutsideTraining);
    }
}
