//! Decides whether a gauge without an alert has a watch.

use gauges::{Date, ForecastDay, GaugeForecast, Watch, chance_on_any_day, valid_date};

use super::Probabilities;

/// There is a watch if the whole forecast passes the lowest alert level with the alert probability, or else if the
/// alert window passes it with the watch probability.
pub(crate) fn watch(
    forecast: &GaugeForecast,
    issue_date: Date,
    probabilities: Probabilities,
) -> Option<Watch> {
    let threshold_m3s = forecast.levels.alerting().first()?.discharge_m3s;
    let over = |days: &[ForecastDay], least_chance: f64| {
        let (chance, last_lead_days) = (chance_on_any_day(days, threshold_m3s), days.last()?.lead_days);
        let last_date = valid_date(issue_date, last_lead_days);
        (chance >= least_chance).then_some(Watch { chance, threshold_m3s, last_lead_days, last_date })
    };
    over(&forecast.days, probabilities.alert).or_else(|| over(forecast.alert_window(), probabilities.watch))
}
