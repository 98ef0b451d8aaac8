//! Scores of flood events: whether they were forecast, and the errors in their timing and height.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::defined;
use crate::{
    Date, Moments, Period, Series, add_days, days_between,
    frequency::{Distribution, Fit, maxima_of_years_with},
};

pub const EVENT_YEARS: [f64; 4] = [1.01, 2.0, 5.0, 10.0];
// As in Nearing et al. (2024): water years start in October and need half their days, and a fit needs five years.
const WATER_YEAR_START_MONTH: u32 = 10;
const MIN_DAYS_PER_YEAR: usize = 183;
const MIN_YEARS: usize = 5;
/// A peak is the highest flow within this many days on either side, and over a standard deviation above the mean.
const PEAK_WINDOW_DAYS: i64 = 50;
const PEAK_SEARCH_DAYS: i64 = 3;

/// An event is an upward crossing of a series' own return level, and it is matched by a crossing of
/// the other series within one day. A score is null where it would be 0/0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EventScore {
    pub return_period_years: f64,
    pub observed_events: usize,
    pub observed_matched: usize,
    pub forecast_events: usize,
    pub forecast_matched: usize,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
}

impl EventScore {
    /// Each pair is the number of all events and the number of matched events.
    pub fn new(
        return_period_years: f64,
        [observed_events, observed_matched]: [usize; 2],
        [forecast_events, forecast_matched]: [usize; 2],
    ) -> Self {
        let precision = defined(forecast_matched as f64 / forecast_events as f64);
        let recall = defined(observed_matched as f64 / observed_events as f64);
        let harmonic_mean = precision.zip(recall).and_then(|(p, r)| defined(2.0 * p * r / (p + r)));
        let f1 = harmonic_mean.or((observed_events + forecast_events > 0).then_some(0.0));
        Self {
            return_period_years,
            observed_events,
            observed_matched,
            forecast_events,
            forecast_matched,
            precision,
            recall,
            f1,
        }
    }
}

fn around(date: Date, days: i64) -> Period {
    Period { from: add_days(date, -days), to: add_days(date, days) }
}

/// The two series must have the same days. Returns no scores if either cannot be fitted.
pub fn event_scores(observed_m3s: &Series, forecast_m3s: &Series) -> Vec<EventScore> {
    let fit = |series| {
        let years = maxima_of_years_with(MIN_DAYS_PER_YEAR, series, WATER_YEAR_START_MONTH);
        let maxima: Vec<f64> = years.iter().map(|year| year.discharge_m3s).collect();
        Fit::new(Distribution::Lp3, &maxima).ok().filter(|_| maxima.len() >= MIN_YEARS)
    };
    let Some((observed_fit, forecast_fit)) = fit(observed_m3s).zip(fit(forecast_m3s)) else {
        return Vec::new();
    };
    let score = |years: f64| {
        let observed = crossings(observed_m3s, observed_fit.return_level(years));
        let forecast = crossings(forecast_m3s, forecast_fit.return_level(years));
        // A forecast event beside a gap in the record can be neither right nor wrong.
        let is_checkable = |date: &&Date| around(**date, 1).days().all(|day| observed_m3s.get(day).is_some());
        let checkable: Vec<Date> = forecast.iter().filter(is_checkable).copied().collect();
        let counts = |events: &[Date], others: &[Date]| {
            let is_matched =
                |date: &&Date| around(**date, 1).days().any(|day| others.binary_search(&day).is_ok());
            [events.len(), events.iter().filter(is_matched).count()]
        };
        EventScore::new(years, counts(&observed, &forecast), counts(&checkable, &observed))
    };
    EVENT_YEARS.map(score).into()
}

fn crossings(series: &Series, level_m3s: f64) -> Vec<Date> {
    let was_below = |day| series.get(add_days(day, -1)).is_some_and(|before| f64::from(before) < level_m3s);
    series
        .days()
        .filter(|&(day, flow)| f64::from(flow) >= level_m3s && was_below(day))
        .map(|(day, _)| day)
        .collect()
}

/// The mean timing error in days, and the bias in height.
pub fn peak_errors(observed_m3s: &Series, forecast_m3s: &Series) -> [Option<f64>; 2] {
    // In a tie, the first day is the peak.
    let highest = |series: &Series, days: Period| {
        days.days()
            .filter_map(|day| Some((day, series.get(day)?)))
            .reduce(|a, b| if b.1 > a.1 { b } else { a })
    };
    let Moments { mean, std } = Moments::of(observed_m3s.values());
    let peaks = observed_m3s.days().filter(|&day| {
        day.1 > mean + std && highest(observed_m3s, around(day.0, PEAK_WINDOW_DAYS)) == Some(day)
    });
    let (mut count, mut days_off, mut observed_sum, mut forecast_sum) = (0.0, 0.0, 0.0, 0.0);
    for (day, observed) in peaks {
        if let Some((forecast_day, forecast)) = highest(forecast_m3s, around(day, PEAK_SEARCH_DAYS)) {
            count += 1.0;
            days_off += days_between(day, forecast_day).abs() as f64;
            observed_sum += f64::from(observed);
            forecast_sum += f64::from(forecast);
        }
    }
    [defined(days_off / count), defined(forecast_sum / observed_sum - 1.0)]
}

#[cfg(test)]
mod tests {
    use chrono::Datelike;

    use super::*;
    use crate::new_year;

    /// Ten years, each with one flood that is higher than the one before.
    fn river(factor: f32, late_days: u32) -> Series {
        let flow = |day: Date| {
            if day.ordinal() == 100 + late_days { 100.0 + 10.0 * (day.year() - 2000) as f32 } else { 5.0 }
        };
        Series::new(
            new_year(2000),
            Period::year(2000).hull(Period::year(2009)).days().map(|day| factor * flow(day)).collect(),
        )
    }

    #[test]
    fn events_match_despite_a_bias_but_not_with_a_two_day_delay() {
        let [on_time, late] = [1, 2].map(|late_days| event_scores(&river(1.0, 0), &river(0.5, late_days))[1]);
        assert_eq!((on_time.observed_events, on_time.forecast_events, on_time.f1), (5, 5, Some(1.0)));
        assert_eq!([late.precision, late.recall, late.f1], [Some(0.0); 3]);
        assert_eq!(peak_errors(&river(1.0, 0), &river(0.5, 2)), [Some(2.0), Some(-0.5)]);
    }

    #[test]
    fn scores_are_undefined_without_events() {
        let (none, missed) = (EventScore::new(2.0, [0, 0], [0, 0]), EventScore::new(2.0, [3, 0], [0, 0]));
        assert_eq!([none.precision, none.recall, none.f1, missed.precision], [None; 4]);
        assert_eq!([missed.recall, missed.f1], [Some(0.0); 2]);
    }
}
