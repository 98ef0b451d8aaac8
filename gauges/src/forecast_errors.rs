//! How good a single weather forecast is at each lead, and forecasts with errors of a given size.
//!
//! The measure of skill is the correlation of daily rain between the forecast and the gauge's own weather source.

use crate::{COMPARED_DAYS, Date, DayWeather, Member, Period, Record, Variable, correlation};

/// A measured correlation and the typical one count equally when the measurement has this many days.
const PRIOR_DAYS: f32 = 120.0;
/// A false storm is taken from between this many days before its date, so that it fits the season.
const FALSE_RAIN_AGE_DAYS: [f32; 2] = [16.0, 46.0];

/// The correlation of a forecast, which falls with the lead.
#[derive(Clone, Copy, Debug)]
pub struct SkillCurve {
    pub at_lead_1: f32,
    pub decay_days: f32,
}

impl SkillCurve {
    /// About 0.75, 0.55, 0.37 and 0.24 at leads 1, 4, 7 and 10. This is typical of global models over one basin.
    pub const TYPICAL: Self = Self { at_lead_1: 0.75, decay_days: 8.0 };

    pub fn at(self, lead_days: usize) -> f32 {
        self.at_lead_1 * (-((lead_days - 1) as f32 / self.decay_days).powf(1.2)).exp()
    }

    pub fn correlations(self, horizon_days: usize) -> Vec<f32> {
        (1..=horizon_days).map(|lead| self.at(lead)).collect()
    }
}

/// From lead 1: the correlation that the forecasts of this name had with `source` in the year before the issue date.
/// With few forecasts to measure, it stays near the typical one.
pub fn measured_correlations(
    record: &Record,
    name: &str,
    source: &str,
    issue_date: Date,
    horizon_days: usize,
) -> Vec<f32> {
    let year = Period::before(issue_date, COMPARED_DAYS);
    let observed =
        record.series(source, Variable::Precipitation).map_or_else(Vec::new, |rain| rain.window(year));
    let archive = record.archives.get(name);
    let forecasts: Vec<Option<&Member>> = year.days().map(|day| archive?.get(&day)).collect();
    let excess = |lead: usize| {
        let pairs = forecasts.iter().zip(observed.iter().skip(lead - 1));
        let pairs = pairs.filter_map(|(&days, &rain)| Some([days?.get(lead - 1)?.precipitation_mm, rain]));
        let days = pairs.clone().filter(|[forecast, rain]| !(forecast + rain).is_nan()).count() as f32;
        (correlation(pairs) - SkillCurve::TYPICAL.at(lead)) * days / (days + PRIOR_DAYS)
    };
    // One storm can move a single lead's correlation a long way, so neighbouring leads are averaged.
    let excess: Vec<f32> = (1..=horizon_days + 1).map(excess).collect();
    let smoothed = |lead: usize| {
        let mean = (excess[lead.saturating_sub(2)] + 2.0 * excess[lead - 1] + excess[lead]) / 4.0;
        (SkillCurve::TYPICAL.at(lead) + mean).clamp(0.0, 1.0)
    };
    (1..=horizon_days).map(smoothed).collect()
}

/// A forecast of `weather[first..]` that has about these correlations with it. Storms come early or late, have the
/// wrong size, are missed, or are invented. `weather` must start at least 46 days before `first`, and `normal` draws
/// from the standard normal distribution.
pub fn simulated_forecast(
    weather: &[DayWeather],
    first: usize,
    correlations: &[f32],
    mut normal: impl FnMut() -> f32,
) -> Member {
    let logistic = |x: f32| 1.0 / (1.0 + (-x).exp());
    let [youngest, oldest] = FALSE_RAIN_AGE_DAYS;
    let (delay, false_age) = (normal(), (youngest + (oldest - youngest) * logistic(1.7 * normal())) as usize);
    // Errors of the amount, of whether the storm comes at all, and of the temperature. Each lasts for a few days.
    let mut noise = [normal(), normal(), normal()];
    let day = |(index, &correlation): (usize, &f32)| {
        noise = noise.map(|before| 0.5 * before + 0.866 * normal());
        let (today, error) = (first + index, 1.0 - correlation);
        let truth = weather.get(today).copied().unwrap_or(DayWeather::MISSING);
        let rain_on =
            |day: usize| weather.get(day).filter(|day| day.is_known()).unwrap_or(&truth).precipitation_mm;
        let shifted = today as f32 + (0.8 * error * delay).clamp(-3.0, 3.0);
        let mistimed_mm = rain_on(shifted as usize) * (1.0 - shifted.fract())
            + rain_on(shifted as usize + 1) * shifted.fract();
        let false_share = logistic(2.0 * noise[1] + 7.0 * (error - 0.6));
        let rain_mm = (1.0 - false_share) * mistimed_mm + false_share * rain_on(today - false_age);
        let spread = 0.95 * error.sqrt().min(0.6);
        DayWeather {
            precipitation_mm: rain_mm * (spread * noise[0] - spread * spread / 2.0).exp(),
            temperature_c: truth.temperature_c + (0.5 + 4.0 * error) * noise[2],
        }
    };
    correlations.iter().enumerate().map(day).collect()
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::{Series, add_days, new_year};

    #[test]
    fn simulated_forecasts_have_the_skill_that_was_asked_for_and_it_can_be_measured() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut normal = move || (0..12).map(|_| rng.random::<f32>()).sum::<f32>() - 6.0;
        let rain: Vec<f32> = (0..8000).map(|_| 6.0 * normal().max(0.0).powi(2)).collect();
        let weather: Vec<_> = rain
            .iter()
            .map(|&precipitation_mm| DayWeather { precipitation_mm, temperature_c: 9.0 })
            .collect();
        let (start, mut record) = (new_year(1980), Record::default());
        record.insert("gauge", Variable::Precipitation, Series::new(start, rain.clone()));
        for (name, at_lead_1) in [("good", 0.9), ("poor", 0.5)] {
            let asked = SkillCurve { at_lead_1, decay_days: 10.0 }.correlations(7);
            let forecasts: Vec<Member> =
                (50..7990).map(|day| simulated_forecast(&weather, day, &asked, &mut normal)).collect();
            for lead in 0..7 {
                let pairs = forecasts
                    .iter()
                    .zip(&rain[50 + lead..])
                    .map(|(days, &mm)| [days[lead].precipitation_mm, mm]);
                // Below 0.5, the simulated correlations are about 0.06 too low. The rest is the sampling error.
                assert!((correlation(pairs) - asked[lead]).abs() < 0.11, "{name} at lead {}", lead + 1);
            }
            record.archives.insert(name.into(), add_days(start, 50).iter_days().zip(forecasts).collect());
        }
        let [good, poor, unknown] = ["good", "poor", "new"]
            .map(|name| measured_correlations(&record, name, "gauge", new_year(1990), 7));
        assert!(good[0] > 0.8 && poor[0] < 0.65, "{good:?} {poor:?}");
        assert_eq!(unknown, SkillCurve::TYPICAL.correlations(7));
    }
}
