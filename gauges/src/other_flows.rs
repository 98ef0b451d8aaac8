//! The flows of another model at one gauge, such as `GloFAS` or a national forecast.

use std::collections::BTreeMap;

use crate::{
    Basis, Date, FlowDistribution, ForecastDay, MAX_HORIZON_DAYS, Moments, Period, Reforecast, Series,
    ThresholdError, Thresholds,
    frequency::{Distribution, Fit, annual_maxima, low_flow_month},
    valid_date,
};

/// `[members, leads from 1]`, in m³/s. A missing value is NaN.
pub type FlowMembers = Vec<Vec<f32>>;

#[derive(Clone, Debug, Default)]
pub struct OtherFlows {
    /// The model's flows with observed weather. Its return periods are fitted to these.
    pub simulated_m3s: Series,
    /// By issue date.
    pub forecasts: BTreeMap<Date, FlowMembers>,
}

/// The days of a forecast, up to the first day that most members lack.
fn forecast_days(members: &[Vec<f32>]) -> Vec<ForecastDay> {
    let day = |lead_days: usize| {
        let whole = members.iter().filter_map(|flows| flows.get(..lead_days));
        let whole: Vec<&[f32]> = whole.filter(|flows| !flows.iter().any(|flow| flow.is_nan())).collect();
        (2 * whole.len() > members.len()).then(|| ForecastDay {
            lead_days,
            flow: FlowDistribution::of_members(whole.iter().map(|flows| flows[lead_days - 1]).collect()),
            highest: Some(FlowDistribution::of_members(
                whole.iter().map(|flows| flows.iter().copied().fold(0.0, f32::max)).collect(),
            )),
        })
    };
    (1..=MAX_HORIZON_DAYS).map_while(day).collect()
}

fn reforecasts(issue_date: Date, members: &[Vec<f32>]) -> impl Iterator<Item = Reforecast> + use<> {
    let reforecast = move |day| Reforecast { issue_date, reading_age_days: None, is_degraded: false, day };
    forecast_days(members).into_iter().map(reforecast)
}

impl OtherFlows {
    /// Empty if the model issued no forecast on that date.
    pub fn days(&self, issue_date: Date) -> Vec<ForecastDay> {
        self.forecasts.get(&issue_date).map_or_else(Vec::new, |members| forecast_days(members))
    }

    /// The members' mean at one lead, by valid date. Lead 0 is the simulation.
    pub fn mean_m3s(&self, lead_days: usize) -> Series {
        let Some(index) = lead_days.checked_sub(1) else { return self.simulated_m3s.clone() };
        let mean = |(&issued, members): (&Date, &FlowMembers)| {
            let flows = members.iter().filter_map(|flows| flows.get(index).copied());
            let has_any = flows.clone().any(|flow| !flow.is_nan());
            has_any.then(|| (valid_date(issued, lead_days), Moments::of(flows).mean))
        };
        Series::from_days(&self.forecasts.iter().filter_map(mean).collect::<Vec<_>>())
    }

    /// The stored forecasts, in order of issue date.
    pub fn reforecasts(&self) -> Vec<Reforecast> {
        self.forecasts.iter().flat_map(|(&issued, members)| reforecasts(issued, members)).collect()
    }

    /// Forecasts that foresee the simulated flows exactly.
    pub fn perfect_reforecasts(&self, issue_dates: Period) -> Vec<Reforecast> {
        let issue = |from: Date| {
            let flows = self.simulated_m3s.window(Period { from, to: valid_date(from, MAX_HORIZON_DAYS) });
            reforecasts(from, &[flows])
        };
        issue_dates.days().flat_map(issue).collect()
    }

    /// The model's own flow of this return period.
    pub fn return_level_m3s(&self, years: f64, distribution: Distribution) -> Result<f64, ThresholdError> {
        let (flows, month) = (&self.simulated_m3s, low_flow_month(&self.simulated_m3s));
        Thresholds::fit(Basis::Model, distribution, flows, month)?;
        let maxima: Vec<f64> = annual_maxima(flows, month).iter().map(|year| year.discharge_m3s).collect();
        Ok(Fit::new(distribution, &maxima)?.return_level(years))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chances_are_the_shares_of_members_and_a_gap_ends_the_forecast() {
        // Of 50 members, ten flood on the first day and twenty others on the second.
        let member = |number| match number {
            ..10 => vec![200.0 + number as f32, 50.0, f32::NAN, 1.0],
            10..30 => vec![50.0, 200.0 + number as f32, f32::NAN, 1.0],
            _ => vec![50.0, 50.0, 50.0, 1.0],
        };
        let days = forecast_days(&(0..50).map(member).collect::<Vec<_>>());
        assert_eq!(days.len(), 2);
        let chances = [
            days[0].flow.exceedance(125.0),
            days[1].flow.exceedance(125.0),
            days[1].chance_within(125.0).unwrap(),
        ];
        for (chance, share) in chances.into_iter().zip([0.2, 0.4, 0.6]) {
            assert!((chance - share).abs() < 0.02, "{chances:?}");
        }
        assert!(forecast_days(&[]).is_empty());
    }
}
