//! Members for a basin from weather that is not quite its own: a single outside forecast, or a grid's cells.
//!
//! Both go through normal scores of the season. A member's score is the given one times a
//! correlation, plus the noise that makes up the rest. So at a correlation of zero the members are
//! the basin's climate, and at any correlation they keep that climate.

use gauges::{
    Date, DayWeather, Gauge, LEAD_DAYS, Member, Moments, Record, days_from, known_days, valid_date,
};
use learn::Rng;
use rand::SeedableRng;

pub use crate::marginal::YEARS;
use crate::{
    Draw,
    layout::position_km,
    marginal::{Marginal, Weather, season},
    noise::{FIELDS, Noise},
};

/// The default error model: by lead, how far a global forecast's daily basin mean is trusted.
const RAIN_CORRELATIONS: [f32; LEAD_DAYS] = [0.88, 0.85, 0.81, 0.76, 0.69, 0.61, 0.52];
const TEMPERATURE_CORRELATIONS: [f32; LEAD_DAYS] = [0.95, 0.93, 0.90, 0.86, 0.80, 0.73, 0.65];
/// Where a forecast has no temperature, that of the day before stands in for it.
const PERSISTENCE_CORRELATIONS: [f32; LEAD_DAYS] = [0.75, 0.45, 0.31, 0.23, 0.18, 0.14, 0.10];
/// The correlation of the noise from one day to the next, for rain and temperature.
const MEMORY: [f32; 2] = [0.2, 0.65];
/// The distance over which that noise is shared.
const LENGTHS_KM: [f32; 2] = [200.0, 600.0];
/// One draw of noise is bounded. The sum of so many has nearly the tails of a normal.
const LAYERS: usize = 4;
/// A season's record cannot say how rare anything beyond this is, and the basin's tail would magnify the error.
const MAX_SCORE: f32 = 4.5;
/// Fewer shared days than this say nothing of how well two records agree.
const MIN_SHARED_DAYS: usize = 60;

/// One member's noise at one place, all standard normal.
struct Luck {
    /// For rain and temperature: of the day before, then of each lead.
    fresh: [f32; FIELDS],
    /// For each lead, how dry a dry day is.
    picks: [f32; FIELDS],
}

impl Luck {
    /// `correlations` are by day, for rain and temperature.
    fn member(
        &self,
        scores: impl Fn(usize, f32) -> [f32; 2],
        to: &Marginal,
        correlations: impl Fn(usize) -> [f32; 2],
    ) -> Member {
        let mut noise = [self.fresh[0], self.fresh[1]];
        let blend =
            |share: f32, known: f32, unknown: f32| share * known + (1.0 - share * share).sqrt() * unknown;
        std::array::from_fn(|day| {
            noise = [0, 1].map(|field| blend(MEMORY[field], noise[field], self.fresh[2 * (day + 1) + field]));
            let (scores, correlations) = (scores(day, self.picks[day]), correlations(day));
            to.weather([0, 1].map(|field| blend(correlations[field], scores[field], noise[field])))
        })
    }
}

/// The noise of a draw's members. Neighbouring basins share it.
pub struct Chance {
    issue_date: Date,
    first_member: usize,
    members: Vec<[Noise; LAYERS + 1]>,
}

impl Chance {
    pub fn new(draw: &Draw) -> Self {
        let layers = |rng: &mut Rng| {
            // A generator of its own, so that this noise is not the emulator's again.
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

    /// Each member's, at the gauge.
    fn at(&self, gauge: &Gauge) -> impl Iterator<Item = Luck> {
        let position = position_km([gauge.lon, gauge.lat]);
        self.members.iter().map(move |[picks, layers @ ..]| {
            let layers = layers.each_ref().map(|layer| layer.at(position));
            let sum =
                |field: usize| layers.iter().map(|layer| layer[field]).sum::<f32>() / (LAYERS as f32).sqrt();
            Luck { fresh: std::array::from_fn(sum), picks: picks.at(position) }
        })
    }

    /// Members that take turns around forecasts which were made `age_days` ago, for as many days as the longest of
    /// them has rain. There are none without such a forecast, or without this season in the basin's record.
    pub fn around(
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
        let days = forecasts.iter().map(rain_days).max().filter(|&days| days > 0)?;
        let aged = |correlations: [f32; LEAD_DAYS]| -> [f32; LEAD_DAYS] {
            std::array::from_fn(|day| correlations[(day + age_days).min(LEAD_DAYS - 1)])
        };
        let seed = |week: &Member| {
            let persisting =
                |day: DayWeather| DayWeather { temperature_c: yesterday_c.unwrap_or(f32::NAN), ..day };
            let (week, trust) = if known_days(week) >= days {
                (*week, aged(TEMPERATURE_CORRELATIONS))
            } else {
                (week.map(persisting), PERSISTENCE_CORRELATIONS)
            };
            (known_days(&week) >= days).then_some((week, trust))
        };
        let (seeds, rain_trust): (Vec<_>, _) =
            (forecasts.iter().filter_map(seed).collect(), aged(RAIN_CORRELATIONS));
        let members = seeds.iter().cycle().skip(self.first_member).zip(self.at(&record.gauge)).map(
            |((week, trust), luck)| {
                let scores = |day: usize, pick| marginal.scores(week[day.min(days - 1)], pick);
                days_from(&luck.member(scores, &marginal, |day| [rain_trust[day], trust[day]])[..days], 0)
            },
        );
        (!seeds.is_empty()).then(|| members.collect())
    }

    /// Members of a grid's cells, brought to the basin's climate. Where the two records overlap, they
    /// gain as much noise as those differ. There are none without this season in both.
    pub fn corrected(
        &self,
        members: &[Member],
        cells: Weather,
        record: &Record,
        source: &str,
    ) -> Option<Vec<Member>> {
        let basin = record.weather(source)?;
        let (from, to) = (Marginal::at(cells, self.issue_date)?, Marginal::at(basin, self.issue_date)?);
        let past = |marginal: &Marginal, (rain, heat): Weather| -> Vec<[f32; 2]> {
            let days = season(rain, self.issue_date).into_iter().zip(season(heat, self.issue_date));
            days.map(|(precipitation_mm, temperature_c)| {
                marginal.scores(DayWeather { precipitation_mm, temperature_c }, 0.0)
            })
            .collect()
        };
        let (theirs, ours) = (past(&from, cells), past(&to, basin));
        let agreement = [0, 1].map(|field| {
            correlation(theirs.iter().zip(&ours).map(|(theirs, ours)| [theirs[field], ours[field]]))
        });
        let member = |(week, luck): (&Member, Luck)| {
            luck.member(
                |day, pick| from.scores(week[day], pick).map(|score| score.clamp(-MAX_SCORE, MAX_SCORE)),
                &to,
                |_| agreement,
            )
        };
        Some(members.iter().zip(self.at(&record.gauge)).map(member).collect())
    }
}

/// From 0 to 1, and 1 if it cannot be known.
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

    /// Twenty years in which it rains on the days whose score passes `dryness`.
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
                let chance = Chance::new(&Draw { issue_date, members: 0..8, seed: 0 });
                let perfect = observed_member(&basin, "own", issue_date);
                drawn[0].extend(chance.around(&[perfect], 0, &basin, "own").unwrap());
                let members = [observed_member(&cells, "own", issue_date); 8];
                drawn[1].extend(
                    chance.corrected(&members, cells.weather("own").unwrap(), &basin, "own").unwrap(),
                );
            }
            let usual_mm = Moments::of(basin.weather("own").unwrap().0.values()).mean;
            for members in &drawn {
                let mean =
                    |pick: fn(&DayWeather) -> f32| Moments::of(members.as_flattened().iter().map(pick)).mean;
                let ratio = mean(|day| day.precipitation_mm) / usual_mm;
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
        let storm = [DayWeather { precipitation_mm: 60.0, temperature_c: 1.0 }; LEAD_DAYS];
        let members = Chance::new(&Draw { issue_date, members: 0..200, seed: 0 })
            .around(&[storm], 0, &basin, "own")
            .unwrap();
        assert!((10..190).contains(&members.iter().filter(|week| week[0].precipitation_mm > 60.0).count()));
    }
}
