//! From a gauge's flow distributions and thresholds to a word.

use chrono::NaiveDate;
use gauges::{
    AlertLevel, Date, ForecastDay, GaugeForecast, HighReading, LEAD_DAYS, Reading, Severity, Trend,
    days_between, guessed_days, valid_date,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An even chance would miss too many floods: a peak's timing spreads its chance over two days.
pub const DEFAULT_PROBABILITY: f64 = 0.3;
/// A river is steady while its median stays within this share of where it was.
const STEADY_SHARE: f32 = 0.1;
const TREND_DAYS: usize = 3;

/// The highest alert level that a reading is above, if any.
pub fn high_reading(reading: Reading, levels: &[AlertLevel]) -> Option<HighReading> {
    let level = levels.iter().rfind(|level| f64::from(reading.discharge_m3s) > level.discharge_m3s);
    level.map(|&AlertLevel { severity, discharge_m3s, return_period_years }| HighReading {
        reading,
        severity,
        return_period_years,
        threshold_m3s: discharge_m3s,
    })
}

/// The worst level that some day passes with at least `probability`, or that yesterday's reading
/// is above. A reading alone can raise an alert, but never shows that a river is `normal`.
pub fn severity(forecast: &GaugeForecast, probability: f64) -> Severity {
    let levels = forecast.alert_levels();
    let is_passed = |level: &&AlertLevel| {
        forecast.days.iter().any(|day| day.flow.exceedance(level.discharge_m3s) >= probability)
    };
    let passed = levels.iter().rfind(is_passed).map(|level| level.severity);
    match passed.max(forecast.high_reading.map(|high| high.severity)) {
        Some(severity) => severity,
        None if forecast.days.is_empty() || levels.is_empty() || forecast.reason.is_some() => {
            Severity::Unknown
        }
        None => Severity::Normal,
    }
}

/// Missing data never ends an alert. So a forecast that lacks more than one that alerted does not show
/// the river to be `normal`, until that one's week is over. Gives the reason.
pub fn cannot_clear(
    now: &GaugeForecast,
    issue_date: Date,
    alerting: &[(GaugeForecast, Date)],
) -> Option<String> {
    let lacks = |forecast: &GaugeForecast, date| {
        let age_days =
            forecast.reading.map_or(usize::MAX, |reading| days_between(reading.date, date) as usize);
        [age_days, forecast.fallbacks, guessed_days(&forecast.bridged)]
    };
    let knew_more = |(then, date): &&(GaugeForecast, Date)| {
        issue_date <= valid_date(*date, LEAD_DAYS)
            && lacks(now, issue_date).iter().zip(lacks(then, *date)).any(|(&now, then)| now > then)
    };
    let (_, date) = alerting.iter().rfind(knew_more).filter(|_| now.severity == Severity::Normal)?;
    Some(format!(
        "the forecast shows no flood, but has older readings or worse weather than the one that alerted on {date}"
    ))
}

/// Rising if any of the next three days' medians is well above yesterday's flow; else falling if
/// the third is well below it.
pub fn trend(yesterday_m3s: f32, days: &[ForecastDay]) -> Option<Trend> {
    let medians: Vec<f32> = days.iter().take(TREND_DAYS).map(|day| day.flow.quantile_m3s(0.5)).collect();
    let last = *medians.last()?;
    Some(if medians.iter().any(|&median| median > (1.0 + STEADY_SHARE) * yesterday_m3s) {
        Trend::Rising
    } else if last < (1.0 - STEADY_SHARE) * yesterday_m3s {
        Trend::Falling
    } else {
        Trend::Steady
    })
}

/// The day most likely to pass the level that a gauge's severity stands for. The chance can be
/// small where yesterday's reading, not the forecast, set the severity.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Peak {
    pub lead_days: usize,
    pub valid_date: NaiveDate,
    pub q50_m3s: f32,
    /// Null for an official level.
    pub return_period_years: Option<f64>,
    pub threshold_m3s: f64,
    pub probability: f64,
}

impl Peak {
    pub(crate) fn on(
        day: &ForecastDay,
        issue_date: Date,
        threshold_m3s: f64,
        return_period_years: Option<f64>,
    ) -> Self {
        Self {
            lead_days: day.lead_days,
            valid_date: valid_date(issue_date, day.lead_days),
            q50_m3s: day.flow.quantile_m3s(0.5),
            return_period_years,
            threshold_m3s,
            probability: day.flow.exceedance(threshold_m3s),
        }
    }
}

/// For a gauge that is not alerting, the level is its lowest.
pub fn peak(forecast: &GaugeForecast, issue_date: Date) -> Option<Peak> {
    let AlertLevel { discharge_m3s: threshold_m3s, return_period_years, .. } =
        forecast.alert_levels().into_iter().find(|level| level.severity >= forecast.severity)?;
    let on_day = |day| Peak::on(day, issue_date, threshold_m3s, return_period_years);
    forecast.days.iter().rev().map(on_day).max_by(|a, b| a.probability.total_cmp(&b.probability))
}

#[cfg(test)]
mod tests {
    use gauges::{Basis, FlowDistribution, Level, Period, QUANTILE_LEVELS, Thresholds, new_year};

    use super::*;

    /// Each day is uniform over 100 m³/s around its median. The T-year flow is 100 T.
    fn forecast(medians: &[f32], reading_m3s: Option<f32>) -> GaugeForecast {
        let level = |years: f64| Level {
            return_period_years: years,
            discharge_m3s: 100.0 * years,
            lower_m3s: 0.0,
            upper_m3s: 0.0,
        };
        let day = |(&median, lead_days)| ForecastDay {
            lead_days,
            flow: FlowDistribution {
                mean_m3s: median,
                quantiles_m3s: QUANTILE_LEVELS.map(|p| median + 100.0 * (p as f32 - 0.5)),
            },
        };
        let thresholds = Thresholds {
            basis: Basis::Record,
            distribution: gauges::frequency::Distribution::Gumbel,
            period: Period::year(2000),
            years: 8,
            scaled_by: None,
            levels: gauges::RETURN_PERIODS_YEARS.map(level).to_vec(),
        };
        let reading = reading_m3s.map(|discharge_m3s| Reading { date: new_year(2001), discharge_m3s });
        GaugeForecast {
            high_reading: reading.and_then(|reading| high_reading(reading, &thresholds.alert_levels())),
            thresholds: Some(thresholds),
            days: medians.iter().zip(1..).map(day).collect(),
            ..GaugeForecast::default()
        }
    }

    fn judged(forecast: &GaugeForecast) -> Severity {
        severity(forecast, DEFAULT_PROBABILITY)
    }

    #[test]
    fn a_thirty_percent_chance_on_any_day_raises_the_level() {
        let severities = [179.0, 181.0, 481.0, 1500.0, 1981.0]
            .map(|median| judged(&forecast(&[60.0, median, 60.0], None)));
        assert_eq!(severities.map(Severity::name), ["normal", "warning", "danger", "danger", "extreme"]);

        let danger = GaugeForecast { severity: Severity::Danger, ..forecast(&[60.0, 490.0, 470.0], None) };
        let peak = peak(&danger, new_year(2001)).unwrap();
        assert_eq!((peak.valid_date.to_string().as_str(), peak.threshold_m3s), ("2001-01-02", 500.0));
        assert!((peak.probability - 0.4).abs() < 1e-6);
    }

    #[test]
    fn a_reading_alerts_and_a_gap_is_never_normal() {
        assert_eq!(judged(&forecast(&[60.0], Some(501.0))), Severity::Danger);
        assert_eq!(judged(&forecast(&[], Some(201.0))), Severity::Warning);
        assert_eq!(judged(&forecast(&[], Some(5.0))), Severity::Unknown);
        assert_eq!(judged(&GaugeForecast { thresholds: None, ..forecast(&[60.0], None) }), Severity::Unknown);
    }

    #[test]
    fn a_worse_fallback_clears_no_alert_until_its_week_is_over() {
        let with =
            |fallbacks| GaugeForecast { fallbacks, severity: Severity::Normal, ..GaugeForecast::default() };
        let day = |number| gauges::add_days(new_year(2001), number);
        let alerting = [(with(2), day(0)), (with(4), day(1))];
        let is_held = |fallbacks, number| cannot_clear(&with(fallbacks), day(number), &alerting).is_some();
        assert_eq!([is_held(4, 2), is_held(4, 6), is_held(4, 7), is_held(2, 2)], [true, true, false, false]);
    }

    #[test]
    fn the_trend_looks_three_days_ahead() {
        let of = |medians: &[f32]| trend(100.0, &forecast(medians, None).days);
        assert_eq!(of(&[100.0, 150.0, 80.0]), Some(Trend::Rising));
        assert_eq!(of(&[100.0, 95.0, 80.0, 300.0]), Some(Trend::Falling));
        assert_eq!(of(&[105.0, 100.0, 95.0]), Some(Trend::Steady));
        assert_eq!(of(&[]), None);
    }
}
