//! Climate indices, from precipitation and temperature alone.

use chrono::Datelike;
use serde::{Deserialize, Serialize};

use crate::{Date, Moments, Period, Series};

/// Each calendar month needs this many days of data.
const MIN_DAYS_PER_MONTH: usize = 20;

/// A basin's climate. No index depends on the hemisphere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Climate {
    pub period: Period,
    /// In the order of [`Climate::NAMES`].
    pub indices: [f32; 8],
}

impl Climate {
    pub const NAMES: [&str; 8] = [
        "log_precipitation_mm",
        "temperature_c",
        "temperature_seasonal_std_c",
        "log_aridity",
        "snow_fraction",
        "precipitation_seasonal_cv",
        "warm_season_wetness",
        "precipitation_daily_cv",
    ];

    /// Oudin's formula for one day, with a fixed radiation in place of the latitude's.
    pub fn potential_evaporation_mm(temperature_c: f32) -> f32 {
        0.13 * (temperature_c + 5.0).max(0.0)
    }

    /// The climate if every day had `factor` times its rain.
    pub fn with_rain_times(&self, factor: f32) -> Self {
        let mut scaled = self.clone();
        scaled.indices[0] += factor.ln();
        scaled.indices[3] -= factor.ln();
        scaled
    }

    /// `None` unless every calendar month is in the record.
    pub fn fit(precipitation_mm: &Series, temperature_c: &Series) -> Option<Self> {
        let days: Vec<(Date, f32, f32)> = precipitation_mm
            .days()
            .filter_map(|(day, rain)| Some((day, rain, temperature_c.get(day)?)))
            .collect();
        let mut months = [const { Vec::new() }; 12];
        for &(day, rain, temperature) in &days {
            months[day.month0() as usize].push((rain, temperature));
        }
        if months.iter().any(|month| month.len() < MIN_DAYS_PER_MONTH) {
            return None;
        }
        // Months have equal weight, so that a record of a year and a half is not biased towards one season.
        let monthly = |f: fn(f32, f32) -> f32| {
            months
                .each_ref()
                .map(|month| Moments::of(month.iter().map(|&(rain, temperature)| f(rain, temperature))).mean)
        };
        let (rain_by_month, temperature_by_month) =
            (monthly(|rain, _| rain), monthly(|_, temperature| temperature));
        let (rain, temperature) = (Moments::of(rain_by_month), Moments::of(temperature_by_month));
        let rain_mm = rain.mean.max(0.01);
        let snow_mm =
            Moments::of(monthly(|rain, temperature| if temperature < 0.0 { rain } else { 0.0 })).mean;
        let evaporation_mm =
            Moments::of(monthly(|_, temperature| Self::potential_evaporation_mm(temperature))).mean.max(0.01);
        let wet_when_warm = rain_by_month
            .iter()
            .zip(temperature_by_month)
            .map(|(rain, t)| rain / rain_mm * temperature.standardise(t));
        Some(Self {
            period: Period { from: days.first()?.0, to: days.last()?.0 },
            indices: [
                rain_mm.ln(),
                temperature.mean,
                temperature.std,
                (evaporation_mm / rain_mm).ln(),
                snow_mm / rain_mm,
                rain.std / rain_mm,
                Moments::of(wet_when_warm).mean,
                Moments::of(days.iter().map(|day| day.1)).std / rain_mm,
            ],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::new_year;

    fn climate(shift_days: usize, days: usize) -> Option<Climate> {
        let season = |day: usize| ((day + shift_days) as f32 / 365.25 * std::f32::consts::TAU).cos();
        let series =
            |f: &dyn Fn(f32) -> f32| Series::new(new_year(2001), (0..days).map(|d| f(season(d))).collect());
        Climate::fit(&series(&|s| 3.0 + 2.0 * s), &series(&|s| 5.0 - 12.0 * s))
    }

    #[test]
    fn the_hemisphere_does_not_matter() {
        let (north, south) = (climate(0, 1461).unwrap(), climate(183, 1461).unwrap());
        for (north, south) in north.indices.iter().zip(south.indices) {
            assert!((north - south).abs() < 0.02 * (1.0 + north.abs()), "{north} and {south}");
        }
        assert!((north.indices[0].exp() - 3.0).abs() < 0.05 && north.indices[6] < -0.4);
    }

    #[test]
    fn half_a_year_is_too_short_for_climate_indices() {
        assert!(climate(0, 180).is_none());
    }
}
