//! Learns a routing from reforecasts with observed weather.

use std::collections::BTreeMap;

use gauges::{
    Date, FlowDistribution, ForecastDay, MAX_HORIZON_DAYS, Series, UpstreamGauge, correlation, valid_date,
};
use rayon::prelude::*;

use super::{
    Band, Correction, Hydrograph, Link, MAX_TRAVEL_DAYS, Routing, arrival_days,
    least_squares::{dot, solve},
    width_m3s,
};

/// A gauge and its upstream gauges need readings on this many common days.
pub const MIN_FIT_DAYS: usize = 1000;
/// Every further gauge is one more that can fail.
const MAX_LINKS: usize = 6;
/// A correction is kept only if it takes this share off the CRPS of the days that were held out.
const MIN_GAIN: f64 = 0.02;
/// The 90 % band must hold this share of those days. The margin is for years that are unlike them.
const MIN_COVERAGE: f64 = 0.92;
/// The strength of the correction on the days after the longest travel time. The water of those days has yet to fall,
/// and what was learned from observed weather does harm if the weather forecast is poor.
const FADING: [f32; 3] = [1.0, 0.5, 0.2];
const BAND_FACTORS: [f32; 9] = [0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2, 1.5, 2.0];
const BAND_PER_SHIFT: [f32; 3] = [0.25, 0.5, 1.0];

/// A gauge upstream, by issue date.
pub struct Candidate<'a> {
    pub gauge_id: &'a str,
    pub hydrographs: BTreeMap<Date, &'a Hydrograph>,
}

/// One forecast of one lead.
struct Case {
    inputs: Vec<f32>,
    flow: FlowDistribution,
    first_width_m3s: f32,
    observed_m3s: f32,
}

impl Routing {
    /// `forecasts` has the gauge's hydrograph and its days from lead 1, for each issue date in order. The earlier
    /// `candidates` are preferred.
    pub fn fit(
        forecasts: &[(Date, &Hydrograph, &[ForecastDay])],
        observed_m3s: &Series,
        candidates: &[Candidate],
    ) -> Self {
        let (mut forecasts, mut chosen) = (forecasts.to_vec(), Vec::new());
        for candidate in candidates {
            let is_read = |(date, ..): &(Date, _, _)| {
                candidate.hydrographs.get(date).is_some_and(|flows| flows.at(0).is_finite())
            };
            if chosen.len() < MAX_LINKS
                && forecasts.iter().filter(|each| is_read(each)).count() >= MIN_FIT_DAYS
            {
                forecasts.retain(is_read);
                chosen.push(candidate);
            }
        }
        if chosen.is_empty() {
            return Self::default();
        }
        let link = |candidate: &&Candidate| {
            let pairs: Vec<_> =
                forecasts.iter().map(|(date, own, _)| (*own, candidate.hydrographs[date])).collect();
            Link {
                gauge: UpstreamGauge {
                    gauge_id: candidate.gauge_id.to_owned(),
                    travel_days: travel_days(&pairs),
                },
                has_forecast: pairs.iter().filter(|(_, flows)| flows.at(1).is_finite()).count()
                    >= MIN_FIT_DAYS,
            }
        };
        let flows = FlowDistribution::of_members(forecasts.iter().map(|(_, own, _)| own.at(0)).collect());
        let flood_range_m3s = [0.6, 0.99].map(|level| flows.quantile_m3s(level));
        let routing =
            Self { links: chosen.iter().map(link).collect(), flood_range_m3s, corrections: Vec::new() };
        let cases_of = |index: usize| -> Vec<Case> {
            let case = |&(date, own, days): &(Date, &Hydrograph, &[ForecastDay])| {
                let upstream: Vec<&Hydrograph> =
                    chosen.iter().map(|candidate| candidate.hydrographs[&date]).collect();
                Some(Case {
                    flow: days.get(index)?.flow,
                    first_width_m3s: width_m3s(&days[0].flow),
                    inputs: routing.inputs(own, &upstream, index + 1)?,
                    observed_m3s: observed_m3s.get(valid_date(date, index + 1))?,
                })
            };
            forecasts.iter().filter_map(case).collect()
        };
        let slowest_days = routing.upstream().map(arrival_days).max().unwrap_or(0);
        let strengths: Vec<f32> =
            std::iter::repeat_n(1.0, slowest_days).chain(FADING).take(MAX_HORIZON_DAYS).collect();
        let fit = |(index, strength)| Some(Correction::fit(&cases_of(index))?.weakened(strength));
        let corrections: Vec<_> = strengths.into_par_iter().enumerate().map(fit).collect();
        if corrections.iter().any(Option::is_some) {
            Self { corrections, ..routing }
        } else {
            Self::default()
        }
    }
}

/// The lag at which the daily changes downstream are most like those upstream. Each pair starts with the downstream.
fn travel_days(pairs: &[(&Hydrograph, &Hydrograph)]) -> f32 {
    let change = |flows: &Hydrograph, days_ago: isize| flows.at(-days_ago) - flows.at(-days_ago - 1);
    // A negative lag is needed only to place a peak that lies between 0 and 1 day.
    let at_lag = |lag: isize| {
        let changes = pairs.iter().map(|(down, up)| [change(down, (-lag).max(0)), change(up, lag.max(0))]);
        correlation(changes.filter(|pair| pair.iter().all(|value| value.is_finite())))
    };
    let all: Vec<f32> = (-1..=MAX_TRAVEL_DAYS as isize).map(at_lag).collect();
    let best = (1..all.len() - 1).fold(1, |best, index| if all[index] > all[best] { index } else { best });
    let [before, peak, after] = [all[best - 1], all[best], all[best + 1]];
    let offset = (0.5 * (before - after) / (before - 2.0 * peak + after)).clamp(-0.5, 0.5);
    (10.0 * (best as f32 - 1.0 + offset).max(0.0)).round() / 10.0
}

impl Correction {
    fn weakened(self, strength: f32) -> Self {
        let band = Band { factor: 1.0 + strength * (self.band.factor - 1.0), ..self.band };
        Self { weights: self.weights.into_iter().map(|weight| strength * weight).collect(), band }
    }

    /// The weights are learned on the first two thirds of the cases. The last third sets the band, and decides whether
    /// the correction is kept. The weights are then learned again on all cases.
    fn fit(cases: &[Case]) -> Option<Self> {
        let (earlier, later) = cases.split_at(2 * cases.len() / 3);
        if earlier.len() < MIN_FIT_DAYS / 2 {
            return None;
        }
        let weights = (0..3).fold(Vec::new(), |weights, _| refined(earlier, &weights));
        let shifts: Vec<f32> = later.iter().map(|case| dot(&weights, &case.inputs)).collect();
        let score = |band: Band| {
            let flows = later
                .iter()
                .zip(&shifts)
                .map(|(case, &shift)| band.apply(&case.flow, shift, case.first_width_m3s));
            (band, crps_and_coverage(flows, later))
        };
        let (plain_crps, plain_coverage) = crps_and_coverage(later.iter().map(|case| case.flow), later);
        let bands = BAND_FACTORS
            .into_iter()
            .flat_map(|factor| BAND_PER_SHIFT.map(|per_shift| Band { factor, per_shift }));
        // A narrower band can score better and still hold too few days.
        let honest =
            bands.map(score).filter(|(_, (_, coverage))| *coverage >= plain_coverage.min(MIN_COVERAGE));
        let (band, (crps, _)) = honest.min_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
        (crps < (1.0 - MIN_GAIN) * plain_crps).then(|| Self { weights: refined(cases, &weights), band })
    }
}

/// The sum of the CRPS, and the share of the days that lie in the 90 % band.
fn crps_and_coverage(flows: impl Iterator<Item = FlowDistribution>, cases: &[Case]) -> (f64, f64) {
    flows.zip(cases).fold((0.0, 0.0), |(crps, coverage), (flow, case)| {
        let is_inside = (flow.quantile_m3s(0.05)..=flow.quantile_m3s(0.95)).contains(&case.observed_m3s);
        (crps + flow.crps_m3s(case.observed_m3s), coverage + f64::from(is_inside) / cases.len() as f64)
    })
}

/// One step towards the weights with the least absolute error. Each case counts less, the larger its error is now.
fn refined(cases: &[Case], weights: &[f32]) -> Vec<f32> {
    let rows = cases.iter().map(|Case { inputs, flow, observed_m3s, .. }| {
        let (error, width) = (observed_m3s - flow.quantile_m3s(0.5), width_m3s(flow));
        let size =
            if weights.is_empty() { width } else { (error - dot(weights, inputs)).abs().max(0.1 * width) };
        (&inputs[..], error, 1.0 / size)
    });
    solve(rows, cases[0].inputs.len())
}
