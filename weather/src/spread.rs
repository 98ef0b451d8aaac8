//! Builds a basin's ensemble from a single outside forecast, or from the members of a grid's cells.
//!
//! Both use the season's normal scores. A member's score is the given score times a correlation, plus noise
//! that restores unit variance. So the members keep the basin's climate at any correlation, and at a
//! correlation of zero they are pure climatology.

use gauges::{Date, DayWeather, Gauge, Member, Moments, Record, days_from, known_days, valid_date};
use learn::Rng;
use rand::SeedableRng;

pub use crate::marginal::CLIMATE_YEARS;
use crate::{
    EnsembleRequest,
    layout::position_km,
    marginal::{Marginal, Weather, season},
    noise::{FIELDS, Noise},
};

/// The noise and the correlations cover this many leads, so no member of this module is longer.
const LEAD_DAYS: usize = 7;
/// The default error model: by lead, the correlation of a global forecast's daily basin mean with the truth.
const RAIN_CORRELATIONS: [f32; LEAD_DAYS] = [0.88, 0.85, 0.81, 0.76, 0.69, 0.61, 0.52];
const TEMPERATURE_CORRELATIONS: [f32; LEAD_DAYS] = [0.95, 0.93, 0.90, 0.86, 0.80, 0.73, 0.65];
/// Used when a forecast has no temperature, and the temperature of the day before replaces it.
const PERSISTENCE_CORRELATIONS: [f32; LEAD_DAYS] = [0.75, 0.45, 0.31, 0.23, 0.18, 0.14, 0.10];
/// The correlation of the noise from one day to the next, for rain and temperature.
const AUTOCORRELATIONS: [f32; 2] = [0.2, 0.65];
/// The spatial correlation length of the noise, for rain and temperature.
const LENGTHS_KM: [f32; 2] = [200.0, 600.0];
/// One draw of noise is bounded. The sum of this many draws has nearly normal tails.
const NOISE_DRAWS: usize = 4;
/// Normal scores are clamped to this. A season's record is too short to estimate rarer events, and the
/// basin's tail would magnify the error.
const MAX_SCORE: f32 = 4.5;
/// The fewest overlapping days from which the correlation of two records is estimated.
const MIN_SHARED_DAYS: usize = 60;

/// One member's noise at one place, all standard normal.
struct MemberNoise {
    /// For rain and temperature: of the day before, then of each lead.
    innovations: [f32; FIELDS],
    /// For each lead, the random number that picks a dry day's normal score.
    picks: [f32; FIELDS],
}

impl MemberNoise {
    /// Mixes the normal `scores` with this noise. `correlations` are by day, for rain and temperature.
    fn member(
        &self,
        scores: impl Fn(usize, f32) -> [f32; 2],
        to: &Marginal,
        correlations: impl Fn(usize) -> [f32; 2],
    ) -> Member {
        let mut noise = [self.innovations[0], self.innovations[1]];
        let blend =
            |share: f32, known: f32, unknown: f32| share * known + (1.0 - share * share).sqrt() * unknown;
        let weather_on = |day: usize| {
            noise = [0, 1].map(|field| {
                blend(AUTOCORRELATIONS[field], noise[field], self.innovations[2 * (day + 1) + field])
            });
            let (scores, correlations) = (scores(day, self.picks[day]), correlations(day));
            to.weather([0, 1].map(|field| blend(correlations[field], scores[field], noise[field])))
        };
        (0..LEAD_DAYS).map(weather_on).collect()
    }
}

/// The noise of a draw's members. Neighbouring basins share it.
pub struct EnsembleNoise {
    issue_date: Date,
    first_member: usize,
    members: Vec<[Noise; NOISE_DRAWS + 1]>,
}

impl EnsembleNoise {
    pub fn new(draw: &EnsembleRequest) -> Self {
        let layers = |rng: &mut Rng| {
            // A separate generator, so that this noise does not repeat the emulator's.
            let mut rng = Rng::from_rng(rng);
            std::array::from_fn(|_| {
                Noise::with_lengths(std::array::from_fn(|field| LENGTHS_KM[field % 2]), &mut rng)
            })
        };
        Self {
            issue_date: draw.issue_date,
            first_member: draw.members.start,
            members: draw.rngs().iter_mut().map(layers).collect(),
        }
    }

    /// Each member's noise at the gauge.
    fn at(&self, gauge: &Gauge) -> impl Iterator<Item = MemberNoise> {
        let position = position_km([gauge.lon, gauge.lat]);
        self.members.iter().map(move |[picks, layers @ ..]| {
            let layers = layers.each_ref().map(|layer| layer.at(position));
            let sum = |field: usize| {
                layers.iter().map(|layer| layer[field]).sum::<f32>() / (NOISE_DRAWS as f32).sqrt()
            };
            MemberNoise { innovations: std::array::from_fn(sum), picks: picks.at(position) }
        })
    }

    /// Perturbs each of the `forecasts` in turn into members. The forecasts are `age_days` old, and the
    /// members are as long as their longest run of rain values. `None` if no forecast is usable, or if the
    /// basin's record lacks this season.
    pub fn perturb(
        &self,
        forecasts: &[Member],
        age_days: usize,
        record: &Record,
        source: &str,
    ) -> Option<Vec<Member>> {
        let basin = record.weather(source)?;
        let (marginal, yesterday_c) =
            (Marginal::at(basin, self.issue_date)?, basin.1.get(valid_date(self.issue_date, 0)));
        let rain_days = |week: &Member| week.iter().take_while(|day| !day.precipitation_mm.is_nan()).count();
        let days = forecasts.iter().map(rain_days).max().filter(|&days| days > 0)?.min(LEAD_DAYS);
        let aged = |correlations: [f32; LEAD_DAYS]| -> [f32; LEAD_DAYS] {
            std::array::from_fn(|day| correlations[(day + age_days).min(LEAD_DAYS - 1)])
        };
        let seed = |week: &Member| {
            let persisting =
                |day: DayWeather| DayWeather { temperature_c: yesterday_c.unwrap_or(f32::NAN), ..day };
            let (week, temperature_correlations) = if known_days(week) >= days {
                (week.clone(), aged(TEMPERATURE_CORRELATIONS))
            } else {
                (week.iter().copied().map(persisting).collect(), PERSISTENCE_CORRELATIONS)
            };
            (known_days(&week) >= days).then_some((week, temperature_correlations))
        };
        let (seeds, rain_correlations): (Vec<_>, _) =
            (forecasts.iter().filter_map(seed).collect(), aged(RAIN_CORRELATIONS));
        let members = seeds.iter().cycle().skip(self.first_member).zip(self.at(&record.gauge)).map(
            |((week, temperature_correlations), member_noise)| {
                let scores = |day: usize, pick| marginal.scores(week[day.min(days - 1)], pick);
                days_from(
                    &member_noise.member(scores, &marginal, |day| {
                        [rain_correlations[day], temperature_correlations[day]]
                    })[..days],
                    0,
                    LEAD_DAYS,
                )
            },
        );
        (!seeds.is_empty()).then(|| members.collect())
    }

    /// Bias-corrects members of a grid's cells to the basin's climate. The less the two records correlate
    /// where they overlap, the more noise is added. `None` if either record lacks this season.
    pub fn bias_correct(
        &self,
        members: &[Member],
        cells: Weather,
        record: &Record,
        source: &str,
    ) -> Option<Vec<Member>> {
        let basin = record.weather(source)?;
        let (from, to) = (Marginal::at(cells, self.issue_date)?, Marginal::at(basin, self.issue_date)?);
        let past = |marginal: &Marginal, (rain, temperature): Weather| -> Vec<[f32; 2]> {
            let days = season(rain, self.issue_date).into_iter().zip(season(temperature, self.issue_date));
            days.map(|(precipitation_mm, temperature_c)| {
                marginal.scores(DayWeather { precipitation_mm, temperature_c }, 0.0)
            })
            .collect()
        };
        let (grid_scores, basin_scores) = (past(&from, cells), past(&to, basin));
        let agreement = [0, 1].map(|field| {
            correlation(
                grid_scores
                    .iter()
                    .zip(&basin_scores)
                    .map(|(grid_scores, basin_scores)| [grid_scores[field], basin_scores[field]]),
            )
        });
        let member = |(week, member_noise): (&Member, MemberNoise)| {
            member_noise.member(
                |day, pick| from.scores(week[day], pick).map(|score| score.clamp(-MAX_SCORE, MAX_SCORE)),
                &to,
                |_| agreement,
            )
        };
        Some(members.iter().zip(self.at(&record.gauge)).map(member).collect())
    }
}

/// The Pearson correlation, clamped to [0, 1]. It is 1 if there are too few pairs.
fn correlation(pairs: impl Iterator<Item = [f32; 2]>) -> f32 {
    let pairs: Vec<[f32; 2]> = pairs.filter(|[a, b]| !(a + b).is_nan()).collect();
    let [first, second] = [0, 1].map(|side| Moments::of(pairs.iter().map(|pair| pair[side])));
    let products = Moments::of(pairs.iter().map(|&[a, b]| first.standardise(a) * second.standardise(b)));
    if pairs.len() < MIN_SHARED_DAYS { 1.0 } else { products.mean.clamp(0.0, 1.0) }
}

#[cfg(test)]
mod tests {
    use gauges::{Series, Variable, add_days, new_year, observed_member};
    use learn::normal;

    use super::*;

    /// Twenty years of weather, with rain on the days whose normal score exceeds `dryness`.
    fn record(dryness: f32, scale_mm: f32, seed: u64) -> Record {
        let (mut rng, mut record) = (learn::seeded("test", &[seed]), Record::default());
        let mut series = |value: &dyn Fn(f32) -> f32| {
            Series::new(new_year(1980), (0..7305).map(|_| value(normal(&mut rng))).collect())
        };
        record.insert(
            "own",
            Variable::Precipitation,
            series(&|score| scale_mm * (score - dryness).max(0.0).powi(2)),
        );
        record.insert("own", Variable::Temperature, series(&|score| scale_mm + 3.0 * score));
        record
    }

    #[test]
    fn members_keep_the_basins_climate_even_where_most_days_are_dry() {
        for dryness in [0.0, 1.0] {
            let (basin, cells, mut drawn) =
                (record(dryness, 9.0, 1), record(0.3, 2.0, 2), [Vec::new(), Vec::new()]);
            for issue_date in (0..520).map(|week| add_days(new_year(1990), 7 * week)) {
                let chance = EnsembleNoise::new(&EnsembleRequest { issue_date, members: 0..8, seed: 0 });
                let perfect = observed_member(&basin, "own", issue_date, LEAD_DAYS);
                drawn[0].extend(chance.perturb(&[perfect], 0, &basin, "own").unwrap());
                let members = vec![observed_member(&cells, "own", issue_date, LEAD_DAYS); 8];
                drawn[1].extend(
                    chance.bias_correct(&members, cells.weather("own").unwrap(), &basin, "own").unwrap(),
                );
            }
            let mean_mm = Moments::of(basin.weather("own").unwrap().0.values()).mean;
            for members in &drawn {
                let mean =
                    |pick: fn(&DayWeather) -> f32| Moments::of(members.iter().flatten().map(pick)).mean;
                let ratio = mean(|day| day.precipitation_mm) / mean_mm;
                assert!(
                    (ratio - 1.0).abs() < 0.1 && (mean(|day| day.temperature_c) - 9.0).abs() < 0.2,
                    "{dryness}: {ratio}"
                );
            }
        }
    }

    #[test]
    fn a_storm_in_a_season_that_was_always_dry_lies_within_its_members() {
        let (basin, issue_date) = (record(9.0, 1.0, 1), new_year(1995));
        let storm = vec![DayWeather { precipitation_mm: 60.0, temperature_c: 1.0 }; LEAD_DAYS];
        let members = EnsembleNoise::new(&EnsembleRequest { issue_date, members: 0..200, seed: 0 })
            .perturb(&[storm], 0, &basin, "own")
            .unwrap();
        assert!((10..190).contains(&members.iter().filter(|week| week[0].precipitation_mm > 60.0).count()));
    }
}
