//! The marginal distributions of a place's rain and temperature in one season, as normal-score transforms.

use gauges::{Date, DayWeather, Moments, Period, Series, add_days, valid_date};
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

/// A season reaches this far to either side of the forecast's middle day.
const HALF_SEASON_DAYS: i64 = 20;
/// A season's sample comes from up to this many earlier years.
pub const CLIMATE_YEARS: i32 = 15;
const MIN_DAYS: usize = 30;
/// Rain below this fraction of `scale²` counts as a trace.
const TRACE: f64 = 0.02;
/// Lower bounds for the rain's moments, so that an almost dry season still has rare showers of normal size.
const MIN_MEAN_MM: f64 = 0.05;
const MIN_STD_MM: f64 = 1.0;

/// Precipitation and mean temperature.
pub type Weather<'a> = (&'a Series, &'a Series);

/// The values of the same season in earlier years, all from before the issue date.
pub fn season(series: &Series, issue_date: Date) -> Vec<f32> {
    let middles = (1..=CLIMATE_YEARS)
        .map(|years| add_days(valid_date(issue_date, 4), -(365.25 * f64::from(years)) as i64));
    middles
        .flat_map(|middle| {
            series.window(Period {
                from: add_days(middle, -HALF_SEASON_DAYS),
                to: add_days(middle, HALF_SEASON_DAYS),
            })
        })
        .collect()
}

/// Rain is (scale × max(0, score + wetness))², which is often exactly zero and has a long tail.
#[derive(Clone, Copy, Debug)]
pub struct Marginal {
    wetness: f64,
    scale: f64,
    dry_share: f64,
    temperature: Moments,
}

/// The mean of max(0, score + wetness) to the second and to the fourth power.
fn even_moments(wetness: f64) -> [f64; 2] {
    let (wet, density, square) =
        (Normal::standard().cdf(wetness), Normal::standard().pdf(wetness), wetness * wetness);
    [
        (1.0 + square) * wet + wetness * density,
        (square * square + 6.0 * square + 3.0) * wet + wetness * (square + 5.0) * density,
    ]
}

impl Marginal {
    pub fn at((rain, temperature): Weather, issue_date: Date) -> Option<Self> {
        let [rain, temperature] = [rain, temperature].map(|series| season(series, issue_date));
        let is_enough = |days: &[f32]| days.iter().filter(|day| !day.is_nan()).count() >= MIN_DAYS;
        (is_enough(&rain) && is_enough(&temperature))
            .then(|| Self::new(Moments::of(rain), Moments::of(temperature)))
    }

    /// Fits the distributions to these means and standard deviations (method of moments).
    fn new(rain: Moments, temperature: Moments) -> Self {
        let (mean, variance) =
            (f64::from(rain.mean).max(MIN_MEAN_MM), f64::from(rain.std).max(MIN_STD_MM).powi(2));
        let (mut low, mut high) = (-3.0_f64, 3.0);
        for _ in 0..14 {
            let [second, fourth] = even_moments(low.midpoint(high));
            *if fourth / (second * second) > 1.0 + variance / (mean * mean) { &mut low } else { &mut high } =
                low.midpoint(high);
        }
        Self {
            wetness: low,
            scale: (mean / even_moments(low)[0]).sqrt(),
            dry_share: Normal::standard().cdf(-low),
            temperature: Moments { std: temperature.std.max(0.1), ..temperature },
        }
    }

    /// The day's normal scores. A dry day can have any score below the wet threshold, so the standard normal
    /// `pick` chooses one.
    pub fn scores(&self, day: DayWeather, pick: f32) -> [f32; 2] {
        let (normal, rain_mm) = (Normal::standard(), f64::from(day.precipitation_mm));
        // Weather models drizzle where nature is dry, so traces count as mostly dry.
        let dryness = (-rain_mm / (TRACE * self.scale * self.scale)).exp();
        let dry = || normal.inverse_cdf((normal.cdf(pick.into()) * self.dry_share).max(1e-9)) + self.wetness;
        let rain =
            rain_mm.sqrt() / self.scale - self.wetness + if dryness > 1e-3 { dryness * dry() } else { 0.0 };
        [rain as f32, (day.temperature_c - self.temperature.mean) / self.temperature.std]
    }

    pub fn weather(&self, [rain, temperature]: [f32; 2]) -> DayWeather {
        DayWeather {
            precipitation_mm: (self.scale * (f64::from(rain) + self.wetness).max(0.0)).powi(2) as f32,
            temperature_c: self.temperature.mean + self.temperature.std * temperature,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normal_scores_give_back_the_seasons_mean_and_spread() {
        for (mean, std) in [(0.3, 2.0), (3.0, 7.0), (9.0, 10.0)] {
            let marginal = Marginal::new(Moments { mean, std }, Moments { mean: 5.0, std: 3.0 });
            let scores = (0..200_000)
                .map(|rank| Normal::standard().inverse_cdf((f64::from(rank) + 0.5) / 200_000.0) as f32);
            let drawn = Moments::of(scores.map(|score| marginal.weather([score, 0.0]).precipitation_mm));
            assert!(
                (drawn.mean / mean - 1.0).abs() < 0.01 && (drawn.std / std - 1.0).abs() < 0.01,
                "{drawn:?}"
            );
            let storm = DayWeather { precipitation_mm: 300.0, temperature_c: -4.0 };
            let back = marginal.weather(marginal.scores(storm, 0.0));
            assert!((back.precipitation_mm - 300.0).abs() < 0.01 && (back.temperature_c + 4.0).abs() < 1e-4);
        }
    }
}
