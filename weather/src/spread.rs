//! Builds a basin's ensemble from a single outside forecast, or from the members of a grid's cells.
//!
//! Both use the season's normal scores. A member's score is the given score times a correlation, plus noise
//! that restores unit variance. So the members keep the basin's climate at any correlation, and at a
//! correlation of zero they are pure climatology.

use gauges::{
    ALERT_WINDOW_DAYS, Date, DayWeather, Gauge, MAX_HORIZON_DAYS, Member, Moments, Record,
    TEMPERATURE_PERSISTENCE, add_days, days_from, known_days, valid_date,
};
use learn::Rng;
use rand::SeedableRng;

pub use crate::marginal::CLIMATE_YEARS;
use crate::{
    EnsembleRequest,
    layout::position_km,
    marginal::{Marginal, Weather, season},
    noise::{FIELDS, Noise},
};

/// The second week has its own noise and its own season, so that the first does not depend on the horizon.
const WEEK_DAYS: usize = FIELDS / 2 - 1;
type ByLead = [f32; MAX_HORIZON_DAYS];
/// The default error model: by lead, the correlation of a global forecast's daily basin mean with the truth.
const RAIN_CORRELATIONS: ByLead =
    [0.88, 0.85, 0.81, 0.76, 0.69, 0.61, 0.52, 0.42, 0.32, 0.23, 0.16, 0.11, 0.08, 0.05, 0.03];
const TEMPERATURE_CORRELATIONS: ByLead =
    [0.95, 0.93, 0.90, 0.86, 0.80, 0.73, 0.65, 0.56, 0.47, 0.38, 0.30, 0.23, 0.17, 0.13, 0.10];
/// Used when a forecast has no temperature, and the temperature of the day before replaces it.
const PERSISTENCE_CORRELATIONS: ByLead =
    [0.75, 0.45, 0.31, 0.23, 0.18, 0.14, 0.10, 0.08, 0.06, 0.05, 0.04, 0.03, 0.02, 0.02, 0.01];
/// The correlation of the noise from one day to the next, for rain and temperature.
const AUTOCORRELATIONS: [f32; 2] = [0.2, TEMPERATURE_PERSISTENCE];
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
    innovations: [[f32; FIELDS]; 2],
    /// For each lead, the random number that picks a dry day's normal score.
    picks: [f32; FIELDS],
}

impl MemberNoise {
    /// Mixes the normal `scores` of `days` days with this noise. `correlations` are by day, for rain and
    /// temperature.
    fn member(
        &self,
        days: usize,
        scores: impl Fn(usize, f32) -> [f32; 2],
        to: &Climate,
        correlations: impl Fn(usize) -> [f32; 2],
    ) -> Member {
        let innovations = self.innovations.as_flattened();
        let mut noise = [innovations[0], innovations[1]];
        let blend =
            |share: f32, known: f32, unknown: f32| share * known + (1.0 - share * share).sqrt() * unknown;
        let weather_on = |day: usize| {
            noise = [0, 1].map(|field| {
                blend(AUTOCORRELATIONS[field], noise[field], innovations[2 * (day + 1) + field])
            });
            let (scores, correlations) = (scores(day, self.picks[day]), correlations(day));
            to.on(day).weather([0, 1].map(|field| blend(correlations[field], scores[field], noise[field])))
        };
        (0..days).map(weather_on).collect()
    }
}

/// A place's climate in the first and in the second week of a forecast.
struct Climate([Marginal; 2]);

impl Climate {
    fn of(weather: Weather, issue_date: Date, horizon_days: usize) -> Option<Self> {
        let first = Marginal::at(weather, issue_date)?;
        let second_week = (horizon_days > WEEK_DAYS).then(|| add_days(issue_date, WEEK_DAYS as i64));
        Some(Self([first, second_week.and_then(|date| Marginal::at(weather, date)).unwrap_or(first)]))
    }

    fn on(&self, day: usize) -> &Marginal {
        &self.0[usize::from(day >= WEEK_DAYS)]
    }
}

/// The noise of a draw's members. Neighbouring basins share it.
pub struct EnsembleNoise {
    issue_date: Date,
    horizon_days: usize,
    first_member: usize,
    /// For each member: the picks, and then `NOISE_DRAWS` layers for each week.
    members: Vec<Vec<Noise>>,
}

impl EnsembleNoise {
    /// `horizon_days` is at most [`MAX_HORIZON_DAYS`].
    pub fn new(draw: &EnsembleRequest, horizon_days: usize) -> Self {
        let weeks = if horizon_days > WEEK_DAYS { 2 } else { 1 };
        let layers = |rng: &mut Rng| {
            // A separate generator, so that this noise does not repeat the emulator's.
            let mut rng = Rng::from_rng(rng);
            let layer = |_| Noise::with_lengths(std::array::from_fn(|field| LENGTHS_KM[field % 2]), &mut rng);
            (0..=weeks * NOISE_DRAWS).map(layer).collect()
        };
        Self {
            issue_date: draw.issue_date,
            horizon_days,
            first_member: draw.members.start,
            members: draw.rngs().iter_mut().map(layers).collect(),
        }
    }

    /// Each member's noise at the gauge.
    fn at(&self, gauge: &Gauge) -> impl Iterator<Item = MemberNoise> {
        let position = position_km([gauge.lon, gauge.lat]);
        self.members.iter().map(move |layers| {
            let mut innovations = [[0.0; FIELDS]; 2];
            for (sums, layers) in innovations.iter_mut().zip(layers[1..].as_chunks::<NOISE_DRAWS>().0) {
                let layers = layers.each_ref().map(|layer| layer.at(position));
                *sums = std::array::from_fn(|field| {
                    layers.iter().map(|layer| layer[field]).sum::<f32>() / (NOISE_DRAWS as f32).sqrt()
                });
            }
            MemberNoise { innovations, picks: layers[0].at(position) }
        })
    }

    /// Perturbs each of the `forecasts` in turn into members, which end where their forecast ends. The forecasts
    /// are `age_days` old. One that covers less of the alert window than another is left out. `None` if no
    /// forecast is usable, or if the basin's record lacks this season.
    pub fn perturb(
        &self,
        forecasts: &[Member],
        age_days: usize,
        record: &Record,
        source: &str,
    ) -> Option<Vec<Member>> {
        let (basin, horizon_days) = (record.weather(source)?, self.horizon_days);
        let (climate, yesterday_c) =
            (Climate::of(basin, self.issue_date, horizon_days)?, basin.1.get(valid_date(self.issue_date, 0)));
        let rain_days = |days: &Member| days.iter().take_while(|day| !day.precipitation_mm.is_nan()).count();
        let needed_days =
            forecasts.iter().map(rain_days).max().filter(|&days| days > 0)?.min(ALERT_WINDOW_DAYS);
        let aged = |correlations: ByLead| -> ByLead {
            std::array::from_fn(|day| correlations[(day + age_days).min(MAX_HORIZON_DAYS - 1)])
        };
        let seed = |days: &Member| {
            let persisting =
                |day: DayWeather| DayWeather { temperature_c: yesterday_c.unwrap_or(f32::NAN), ..day };
            let (days, temperature_correlations) = if known_days(days) >= needed_days {
                (days.clone(), aged(TEMPERATURE_CORRELATIONS))
            } else {
                (days.iter().copied().map(persisting).collect(), PERSISTENCE_CORRELATIONS)
            };
            (known_days(&days) >= needed_days).then_some((days, temperature_correlations))
        };
        let (seeds, rain_correlations): (Vec<_>, _) =
            (forecasts.iter().filter_map(seed).collect(), aged(RAIN_CORRELATIONS));
        let members = seeds.iter().cycle().skip(self.first_member).zip(self.at(&record.gauge)).map(
            |((days, temperature_correlations), member_noise)| {
                let member = member_noise.member(
                    known_days(days).min(horizon_days),
                    |day, pick| climate.on(day).scores(days[day], pick),
                    &climate,
                    |day| [rain_correlations[day], temperature_correlations[day]],
                );
                days_from(&member, 0, horizon_days)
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
        let climate = |weather| Climate::of(weather, self.issue_date, self.horizon_days);
        let (from, to) = (climate(cells)?, climate(basin)?);
        let past = |marginal: &Marginal, (rain, temperature): Weather| -> Vec<[f32; 2]> {
            let days = season(rain, self.issue_date).into_iter().zip(season(temperature, self.issue_date));
            days.map(|(precipitation_mm, temperature_c)| {
                marginal.scores(DayWeather { precipitation_mm, temperature_c }, 0.0)
            })
            .collect()
        };
        let (grid_scores, basin_scores) = (past(from.on(0), cells), past(to.on(0), basin));
        let agreement = [0, 1].map(|field| {
            correlation(
                grid_scores
                    .iter()
                    .zip(&basin_scores)
                    .map(|(grid_scores, basin_scores)| [grid_scores[field], basin_scores[field]]),
            )
        });
        let member = |(days, member_noise): (&Member, MemberNoise)| {
            member_noise.member(
                days.len().min(self.horizon_days),
                |day, pick| {
                    from.on(day).scores(days[day], pick).map(|score| score.clamp(-MAX_SCORE, MAX_SCORE))
                },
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
                let chance = EnsembleNoise::new(
                    &EnsembleRequest { issue_date, members: 0..8, seed: 0 },
                    MAX_HORIZON_DAYS,
                );
                let perfect = observed_member(&basin, "own", issue_date, MAX_HORIZON_DAYS);
                drawn[0].extend(chance.perturb(&[perfect], 0, &basin, "own").unwrap());
                let members = vec![observed_member(&cells, "own", issue_date, MAX_HORIZON_DAYS); 8];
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
        let storm = vec![DayWeather { precipitation_mm: 60.0, temperature_c: 1.0 }; MAX_HORIZON_DAYS];
        let members =
            EnsembleNoise::new(&EnsembleRequest { issue_date, members: 0..200, seed: 0 }, MAX_HORIZON_DAYS)
                .perturb(&[storm], 0, &basin, "own")
                .unwrap();
        assert!((10..190).contains(&members.iter().filter(|week| week[0].precipitation_mm > 60.0).count()));
    }

    #[test]
    fn members_end_with_their_forecast_and_the_horizon_does_not_change_their_first_week() {
        let (basin, issue_date) = (record(0.0, 9.0, 1), new_year(1995));
        let forecasts = [7, 10].map(|days| observed_member(&basin, "own", issue_date, days));
        let [short, long] = [7, 15].map(|horizon_days| {
            let noise =
                EnsembleNoise::new(&EnsembleRequest { issue_date, members: 0..4, seed: 0 }, horizon_days);
            noise.perturb(&forecasts, 0, &basin, "own").unwrap()
        });
        assert_eq!(long.iter().map(|member| known_days(member)).collect::<Vec<_>>(), [7, 10, 7, 10]);
        assert!(short.iter().zip(&long).all(|(short, long)| short[..] == long[..7]));
    }
}
