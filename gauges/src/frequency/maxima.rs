//! Water years and their maxima.

use std::collections::BTreeMap;

use chrono::Datelike;

use crate::{Date, Moments, Period, Series};

/// A water year counts as complete with this many days, 95 % of it.
const MIN_DAYS: usize = 347;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct AnnualMaximum {
    /// The first and last day of the water year that have a value.
    pub period: Period,
    pub discharge_m3s: f64,
}

/// The month, 1 to 12, in the middle of the three with the lowest flow. A water year that starts
/// there is unlikely to cut one flood in two and count it twice.
pub fn low_flow_month(discharge_m3s: &Series) -> u32 {
    let mut months = [const { Vec::new() }; 12];
    for (day, flow) in discharge_m3s.days() {
        months[day.month0() as usize].push(flow);
    }
    let means = months.map(|flows| Moments::of(flows).mean);
    let season = |month: &usize| means[(month + 11) % 12] + means[*month] + means[(month + 1) % 12];
    (0..12).min_by(|a, b| season(a).total_cmp(&season(b))).map_or(1, |month| month as u32 + 1)
}

/// The largest daily flow of each complete water year.
pub fn annual_maxima(discharge_m3s: &Series, start_month: u32) -> Vec<AnnualMaximum> {
    maxima_of_years_with(MIN_DAYS, discharge_m3s, start_month)
}

pub(crate) fn maxima_of_years_with(
    min_days: usize,
    discharge_m3s: &Series,
    start_month: u32,
) -> Vec<AnnualMaximum> {
    let mut years: BTreeMap<i32, Vec<(Date, f32)>> = BTreeMap::new();
    for (day, flow) in discharge_m3s.days() {
        years.entry(day.year() - i32::from(day.month() < start_month)).or_default().push((day, flow));
    }
    let maximum = |days: Vec<(Date, f32)>| AnnualMaximum {
        period: Period { from: days[0].0, to: days[days.len() - 1].0 },
        discharge_m3s: days.iter().map(|day| day.1).fold(0.0, f32::max).into(),
    };
    years.into_values().filter(|days| days.len() >= min_days).map(maximum).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_over_new_year_counts_once_and_partial_years_not_at_all() {
        let period: Period = "2000-01-01..2003-12-31".parse().unwrap();
        let flood: Period = "2001-12-30..2002-01-02".parse().unwrap();
        let flow = |day: Date| if flood.contains(day) { 99.0 } else { (day.month() as f32 - 7.0).abs() };
        let series = Series::new(period.from, period.days().map(flow).collect());
        assert_eq!(low_flow_month(&series), 7);
        let maxima: Vec<f64> = annual_maxima(&series, 7).iter().map(|year| year.discharge_m3s).collect();
        assert_eq!(maxima, [6.0, 99.0, 6.0]);
    }
}
