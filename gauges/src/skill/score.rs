//! One gauge's scores at one lead.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Truth, WarningCounts, defined,
    events::{EventScore, event_scores, peak_errors},
};
use crate::{Date, FlowDistribution, Series, add_days};

/// The share of days, those with the highest forecast medians, that count as high flow.
const HIGH_FLOW_SHARE: f64 = 0.02;
pub const EXCEEDANCE_YEARS: [f64; 2] = [2.0, 5.0];

/// A score is null where it is undefined, as on a river whose flow never varied.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Score {
    pub lead_days: usize,
    /// Days with both a forecast and an observed flow.
    pub n_days: usize,
    /// Nash-Sutcliffe efficiency of the mean.
    pub nse: Option<f64>,
    /// Kling-Gupta efficiency (2009) of the mean. Its three parts follow; each is 1 at best.
    pub kge: Option<f64>,
    pub correlation: Option<f64>,
    pub variability_ratio: Option<f64>,
    pub bias_ratio: Option<f64>,
    pub crps_m3s: Option<f64>,
    /// 1 minus the ratio of the CRPS to the error of persistence, which repeats the last reading.
    pub skill_persistence: Option<f64>,
    /// 1 minus the ratio of the CRPS to that of climatology: the season's flows outside the scored period.
    pub skill_climatology: Option<f64>,
    #[serde(default)]
    pub persistence: Baseline,
    #[serde(default)]
    pub climatology: Baseline,
    /// Set when another model is scored: floodcast's scores on the same days.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ours: Option<Baseline>,
    /// The share of observations within the 5-95 % band, ends included.
    pub coverage: Option<f64>,
    /// The coverage on the 2 % of days with the highest forecast medians.
    pub coverage_high_flow: Option<f64>,
    /// The mean distance from an observed peak to the forecast one within three days of it.
    pub peak_timing_days: Option<f64>,
    /// The relative error in the height of those forecast peaks. Positive means too high.
    pub peak_bias: Option<f64>,
    pub events: Vec<EventScore>,
    pub exceedances: Vec<ExceedanceScore>,
    /// The counts behind the gauge's floods warned of in time. Lead 7 holds them, because alerts look that far ahead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warnings: Option<WarningCounts>,
    /// A model was trained on some of these days at this gauge, so the scores are too optimistic.
    pub in_training: bool,
    /// The river model was trained on this gauge, in any years.
    pub gauge_in_training: bool,
}

/// A baseline's own scores, over the days on which it has a forecast.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Baseline {
    pub nse: Option<f64>,
    pub crps_m3s: Option<f64>,
}

/// The expected and observed number of days above a threshold of the record. They agree if the forecast
/// probabilities are well calibrated.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ExceedanceScore {
    pub return_period_years: f64,
    pub expected_days: f64,
    pub observed_days: usize,
}

struct Pair<'a> {
    date: Date,
    flow: &'a FlowDistribution,
    observed_m3s: f32,
    crps_m3s: f64,
}

impl Score {
    pub fn event(&self, return_period_years: f64) -> Option<&EventScore> {
        self.events.iter().find(|event| event.return_period_years == return_period_years)
    }

    pub fn exceedance(&self, return_period_years: f64) -> Option<&ExceedanceScore> {
        self.exceedances.iter().find(|days| days.return_period_years == return_period_years)
    }

    /// Scores the forecasts of one lead, given by valid date.
    pub fn of(lead_days: usize, forecasts: &[(Date, FlowDistribution)], truth: &Truth) -> Self {
        let pairs = forecasts.iter().filter_map(|(date, flow)| {
            let observed_m3s = truth.observed_m3s.get(*date)?;
            Some(Pair { date: *date, flow, observed_m3s, crps_m3s: flow.crps_m3s(observed_m3s) })
        });
        let pairs: Vec<Pair> = pairs.collect();
        let series = |value: fn(&Pair) -> f32| {
            Series::from_days(&pairs.iter().map(|pair| (pair.date, value(pair))).collect::<Vec<_>>())
        };
        let observed = series(|pair| pair.observed_m3s);
        let [peak_timing_days, peak_bias] = peak_errors(&observed, &series(|pair| pair.flow.mean_m3s));

        let mut highest: Vec<(f32, &Pair)> =
            pairs.iter().map(|pair| (pair.flow.quantile_m3s(0.5), pair)).collect();
        highest.sort_by(|a, b| b.0.total_cmp(&a.0));
        let high_days = (HIGH_FLOW_SHARE * pairs.len() as f64).round() as usize;
        // Like lead 1, lead 0 has the reading of the day before its valid date.
        let last_reading =
            |pair: &Pair| truth.observed_m3s.get(add_days(pair.date, -(lead_days.max(1) as i64)));
        let (skill_persistence, persistence) = skill_against(&pairs, |pair| {
            last_reading(pair).map(|flow| (flow, f64::from(flow - pair.observed_m3s).abs()))
        });
        let (skill_climatology, climatology) = skill_against(&pairs, |pair| {
            truth.climatology_on(pair.date).map(|usual| (usual.mean_m3s, usual.crps_m3s(pair.observed_m3s)))
        });
        Self {
            lead_days,
            n_days: pairs.len(),
            crps_m3s: defined(pairs.iter().map(|pair| pair.crps_m3s).sum::<f64>() / pairs.len() as f64),
            skill_persistence,
            skill_climatology,
            persistence,
            climatology,
            coverage: coverage(pairs.iter()),
            coverage_high_flow: coverage(highest[..high_days].iter().map(|(_, pair)| *pair)),
            peak_timing_days,
            peak_bias,
            events: event_scores(&observed, &series(|pair| pair.flow.quantile_m3s(0.5))),
            exceedances: EXCEEDANCE_YEARS
                .into_iter()
                .filter_map(|years| exceedance(&pairs, truth, years))
                .collect(),
            ..efficiencies(&pairs)
        }
    }
}

fn efficiencies(pairs: &[Pair]) -> Score {
    let values = || pairs.iter().map(|pair| (f64::from(pair.flow.mean_m3s), f64::from(pair.observed_m3s)));
    let mean =
        |term: &dyn Fn(f64, f64) -> f64| values().map(|(f, o)| term(f, o)).sum::<f64>() / pairs.len() as f64;
    let (forecast_mean, observed_mean) = (mean(&|f, _| f), mean(&|_, o| o));
    let forecast_variance = mean(&|f, _| (f - forecast_mean).powi(2));
    let observed_variance = mean(&|_, o| (o - observed_mean).powi(2));
    let correlation = mean(&|f, o| (f - forecast_mean) * (o - observed_mean))
        / (forecast_variance * observed_variance).sqrt();
    let (variability, bias) = ((forecast_variance / observed_variance).sqrt(), forecast_mean / observed_mean);
    Score {
        nse: defined(1.0 - mean(&|f, o| (f - o).powi(2)) / observed_variance),
        kge: defined(1.0 - (correlation - 1.0).hypot(variability - 1.0).hypot(bias - 1.0)),
        correlation: defined(correlation),
        variability_ratio: defined(variability),
        bias_ratio: defined(bias),
        ..Score::default()
    }
}

/// Returns the skill against a baseline, and the baseline's own scores. `baseline` gives a day's mean and
/// CRPS, or `None` if it has no forecast.
fn skill_against(pairs: &[Pair], baseline: impl Fn(&Pair) -> Option<(f32, f64)>) -> (Option<f64>, Baseline) {
    let days: Vec<_> = pairs.iter().filter_map(|pair| Some((pair, baseline(pair)?))).collect();
    let mean = |term: &dyn Fn(&Pair, (f32, f64)) -> f64| {
        days.iter().map(|(pair, theirs)| term(pair, *theirs)).sum::<f64>() / days.len() as f64
    };
    let (crps_m3s, observed_m3s) = (mean(&|_, theirs| theirs.1), mean(&|pair, _| pair.observed_m3s.into()));
    let squared_error = mean(&|pair, theirs| f64::from(theirs.0 - pair.observed_m3s).powi(2));
    let variance = mean(&|pair, _| (f64::from(pair.observed_m3s) - observed_m3s).powi(2));
    (
        defined(1.0 - mean(&|pair, _| pair.crps_m3s) / crps_m3s),
        Baseline { nse: defined(1.0 - squared_error / variance), crps_m3s: defined(crps_m3s) },
    )
}

fn coverage<'a>(pairs: impl ExactSizeIterator<Item = &'a Pair<'a>>) -> Option<f64> {
    let days = pairs.len() as f64;
    let is_covered = |pair: &&Pair| {
        (pair.flow.quantile_m3s(0.05)..=pair.flow.quantile_m3s(0.95)).contains(&pair.observed_m3s)
    };
    defined(pairs.filter(is_covered).count() as f64 / days)
}

fn exceedance(pairs: &[Pair], truth: &Truth, return_period_years: f64) -> Option<ExceedanceScore> {
    let threshold_m3s = truth.thresholds?.discharge_m3s(return_period_years)?;
    Some(ExceedanceScore {
        return_period_years,
        expected_days: pairs.iter().map(|pair| pair.flow.exceedance(threshold_m3s)).sum(),
        observed_days: pairs.iter().filter(|pair| f64::from(pair.observed_m3s) > threshold_m3s).count(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Period, new_year};

    fn score(lead_days: usize, pairs: &[(f32, f32)]) -> Score {
        let observed = Series::new(new_year(2000), pairs.iter().map(|pair| pair.1).collect());
        let days =
            new_year(2000).iter_days().zip(pairs).map(|(day, pair)| (day, FlowDistribution::certain(pair.0)));
        Score::of(lead_days, &days.collect::<Vec<_>>(), &Truth::new(&observed, None, Period::ALL))
    }

    #[test]
    fn a_doubled_flow_has_the_scores_of_the_definitions() {
        let doubled = score(2, &[(2.0, 1.0), (4.0, 2.0), (6.0, 3.0)]);
        for (value, expected) in [
            (doubled.nse, 1.0 - 14.0 / 2.0),
            (doubled.kge, 1.0 - 2_f64.sqrt()),
            (doubled.correlation, 1.0),
            (doubled.variability_ratio, 2.0),
            (doubled.bias_ratio, 2.0),
            (doubled.crps_m3s, 2.0),
            (doubled.skill_persistence, 1.0 - 3.0 / 2.0),
            (doubled.coverage, 0.0),
        ] {
            assert!((value.unwrap() - expected).abs() < 1e-12, "{doubled:?}");
        }
    }

    #[test]
    fn undefined_scores_are_absent_and_a_dry_day_is_covered() {
        let (constant, empty) = (score(1, &[(1.0, 0.1), (2.0, 0.1), (3.0, 0.1)]), score(1, &[]));
        assert_eq!(
            [constant.nse, constant.kge, constant.skill_climatology, empty.nse, empty.crps_m3s],
            [None; 5]
        );
        assert_eq!(score(1, &[(0.0, 0.0)]).coverage, Some(1.0));
    }
}
