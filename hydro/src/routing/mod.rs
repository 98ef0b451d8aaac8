//! Corrects a gauge's forecast from the readings and the forecasts of the gauges upstream.
//!
//! For each lead, a linear model predicts the error of the median. Its inputs are the upstream flows around the
//! travel time, so its weights are a unit hydrograph that was learned from the records.

mod fit;
mod least_squares;
#[cfg(test)]
mod tests;

use gauges::{Date, FlowDistribution, ForecastDay, Period, Series, UpstreamGauge};
use serde::{Deserialize, Serialize};

pub use self::fit::{Candidate, MIN_FIT_DAYS};

const MAX_TRAVEL_DAYS: usize = 20;
/// A [`Hydrograph`] has the readings of this many days.
pub const HYDROGRAPH_DAYS: usize = MAX_TRAVEL_DAYS + 2;

/// What is known of one gauge's flow on one issue date.
#[derive(Clone, Debug)]
pub struct Hydrograph {
    /// From the day before the issue date backwards. A missing one is NaN.
    readings_m3s: Vec<f32>,
    /// The river model's own medians, from lead 0. Empty if it has made no forecast with the newest reading.
    medians_m3s: Vec<f32>,
}

impl Hydrograph {
    pub fn new(readings_m3s: &Series, issue_date: Date, medians_m3s: Vec<f32>) -> Self {
        let mut readings_m3s = readings_m3s.window(Period::before(issue_date, HYDROGRAPH_DAYS));
        readings_m3s.reverse();
        Self { readings_m3s, medians_m3s }
    }

    /// A reading up to lead 0, and the median after that.
    fn at(&self, lead_days: isize) -> f32 {
        let all = if lead_days > 0 { &self.medians_m3s } else { &self.readings_m3s };
        all.get(lead_days.unsigned_abs()).copied().unwrap_or(f32::NAN)
    }

    /// How far the newest reading is above the model's flow for that day.
    fn surprise_m3s(&self) -> f32 {
        self.at(0) - self.medians_m3s.first().copied().unwrap_or(f32::NAN)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Link {
    gauge: UpstreamGauge,
    /// False for a series without weather, such as a reservoir's release. Its last reading is then taken to last.
    has_forecast: bool,
}

/// The correction of one lead.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Correction {
    weights: Vec<f32>,
    band: Band,
}

/// How the width of the band changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Band {
    /// The factor for the part of the width that lead 1 already has. The rest comes from the weather.
    factor: f32,
    /// The width that each m³/s of correction adds.
    per_shift: f32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Routing {
    links: Vec<Link>,
    /// Between these two flows, the weights change from those of ordinary days to those of floods.
    flood_range_m3s: [f32; 2],
    /// From lead 1. `None` where the correction did not help on the years that were held out.
    corrections: Vec<Option<Correction>>,
}

/// The travel time in whole days. It is at least one, since no reading is newer than that.
fn arrival_days(gauge: &UpstreamGauge) -> usize {
    (gauge.travel_days.round() as usize).max(1)
}

/// The width of the middle half of the distribution.
fn width_m3s(flow: &FlowDistribution) -> f32 {
    (flow.quantile_m3s(0.75) - flow.quantile_m3s(0.25)).max(1e-4)
}

impl Link {
    fn inputs(&self, flows: &Hydrograph, lead: isize) -> [f32; 7] {
        let travel = arrival_days(&self.gauge) as isize;
        let change =
            |day: isize| if day > 0 && !self.has_forecast { 0.0 } else { flows.at(day) - flows.at(0) };
        [
            flows.at(0),
            if self.has_forecast { flows.surprise_m3s() } else { 0.0 },
            // The water that arrives around the valid day.
            change(lead - travel + 1),
            change(lead - travel),
            change(lead - travel - 1),
            // The water that has just arrived.
            change(-travel),
            change(-travel - 1),
        ]
    }
}

impl Band {
    /// Moves a distribution by `shift_m3s`, and stretches it around its median.
    fn apply(self, flow: &FlowDistribution, shift_m3s: f32, first_width_m3s: f32) -> FlowDistribution {
        let (median, width) = (flow.quantile_m3s(0.5), width_m3s(flow));
        let known_share = (first_width_m3s / width).min(1.0).powi(2);
        let stretch =
            (1.0 + (self.factor.powi(2) - 1.0) * known_share + (self.per_shift * shift_m3s / width).powi(2))
                .sqrt();
        let moved = |value: f32| (median + shift_m3s + stretch * (value - median)).max(0.0);
        FlowDistribution { mean_m3s: moved(flow.mean_m3s), quantiles_m3s: flow.quantiles_m3s.map(moved) }
    }
}

impl Routing {
    /// Empty if the routing corrects nothing.
    pub fn upstream(&self) -> impl Iterator<Item = &UpstreamGauge> {
        self.links.iter().map(|link| &link.gauge)
    }

    /// The inputs of one lead, in m³/s. `None` if any is missing.
    fn inputs(&self, own: &Hydrograph, upstream: &[&Hydrograph], lead_days: usize) -> Option<Vec<f32>> {
        let (lead, now) = (lead_days as isize, own.at(0));
        let mut inputs = vec![now, own.surprise_m3s()];
        inputs.extend([lead, lead - 1, -1].map(|day| own.at(day) - now));
        inputs.extend(self.links.iter().zip(upstream).flat_map(|(link, flows)| link.inputs(flows, lead)));
        let [ordinary, flood] = self.flood_range_m3s;
        let flood_share = ((own.at(lead).max(now) - ordinary) / (flood - ordinary).max(1e-4)).clamp(0.0, 1.0);
        let count = inputs.len();
        inputs.extend_from_within(..);
        inputs[count..].iter_mut().for_each(|input| *input *= flood_share);
        Some(inputs).filter(|inputs| inputs.iter().all(|input| input.is_finite()))
    }

    /// The first upstream gauge that lacks an input of lead 1. `upstream` is in the order of [`Self::upstream`].
    pub fn missing(&self, upstream: &[&Hydrograph]) -> Option<&UpstreamGauge> {
        let is_missing =
            |(link, flows): &(&Link, &&Hydrograph)| link.inputs(flows, 1).iter().any(|input| input.is_nan());
        self.links.iter().zip(upstream).find(is_missing).map(|(link, _)| &link.gauge)
    }

    /// Corrects the days, which start at lead 1. `upstream` is in the order of [`Self::upstream`]. A lead that lacks an
    /// input stays as it is. Returns whether any day has changed.
    pub fn apply(&self, own: &Hydrograph, upstream: &[&Hydrograph], days: &mut [ForecastDay]) -> bool {
        let Some(first) = days.first().map(|day| day.flow).filter(|_| self.missing(upstream).is_none())
        else {
            return false;
        };
        let (mut highest_before, mut highest_after) =
            (FlowDistribution::certain(0.0), FlowDistribution::certain(0.0));
        let mut has_changed = false;
        for (index, day) in days.iter_mut().enumerate() {
            highest_before = highest_before.at_least(&day.flow);
            if let Some(Some(Correction { weights, band })) = self.corrections.get(index)
                && let Some(inputs) = self.inputs(own, upstream, day.lead_days)
            {
                day.flow = band.apply(&day.flow, least_squares::dot(weights, &inputs), width_m3s(&first));
                has_changed = true;
            }
            highest_after = highest_after.at_least(&day.flow);
            if has_changed {
                day.highest =
                    day.highest.map(|highest| moved_with(&highest, &highest_before, &highest_after));
            }
        }
        for index in (1..days.len()).filter(|_| has_changed) {
            days[index].highest =
                days[index].highest.zip(days[index - 1].highest).map(|(own, earlier)| own.at_least(&earlier));
        }
        has_changed
    }
}

/// Moves each quantile of the highest flow as far as the highest of the days' quantiles has moved.
fn moved_with(
    highest: &FlowDistribution,
    before: &FlowDistribution,
    after: &FlowDistribution,
) -> FlowDistribution {
    let mut quantiles_m3s: [f32; _] = std::array::from_fn(|level| {
        highest.quantiles_m3s[level] + after.quantiles_m3s[level] - before.quantiles_m3s[level]
    });
    quantiles_m3s.sort_by(f32::total_cmp);
    FlowDistribution { mean_m3s: highest.mean_m3s + after.mean_m3s - before.mean_m3s, quantiles_m3s }
        .at_least(after)
}
