//! The emulator beside climatology. Every score is corrected for the size of its ensemble.

use gauges::{Date, DayWeather, LEAD_DAYS, Member, Period, Variable, valid_date};
use learn::Result;

use crate::{Archive, Emulator};

pub const VARIABLES: [Variable; 2] = [Variable::Precipitation, Variable::Temperature];

/// Sums over points and issue dates, by variable and lead.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally([[Sums; LEAD_DAYS]; VARIABLES.len()]);

#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    count: f64,
    squared_error: f64,
    variance: f64,
    crps: f64,
    climatology_squared_error: f64,
    climatology_crps: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Score {
    pub variable: Variable,
    pub lead_days: usize,
    /// Of the ensemble mean.
    pub rmse: f64,
    /// Of the smooth seasonal mean of the training years.
    pub rmse_climatology: f64,
    pub crps: f64,
    /// Of the same dates in the training years.
    pub crps_climatology: f64,
    /// 1 if the members are as far from each other as they are from the truth.
    pub spread_skill: f64,
}

/// The fair CRPS of two or more members.
fn fair_crps(members: &mut [f64], truth: f64) -> f64 {
    members.sort_by(f64::total_cmp);
    let n = members.len() as f64;
    let term = |(rank, member): (usize, &f64)| {
        (member - truth).abs() / n - member * (2.0 * rank as f64 - n + 1.0) / (n * (n - 1.0))
    };
    members.iter().enumerate().map(term).sum()
}

impl Tally {
    /// Scores one forecast of two or more members on its days within `period`. The archive also has
    /// to hold the emulator's training years.
    pub fn of(
        emulator: &Emulator,
        archive: &Archive,
        issue_date: Date,
        period: Period,
        members: usize,
        seed: u64,
    ) -> Result<Self> {
        let mut tally = Self::default();
        let forecast = emulator.forecast(archive, issue_date, members, seed)?;
        for day in (0..LEAD_DAYS).filter(|day| period.contains(valid_date(issue_date, day + 1))) {
            let date = valid_date(issue_date, day + 1);
            let anniversaries =
                (-100..=100).map(|years| gauges::add_days(date, (365.25 * f64::from(years)) as i64));
            let is_training = |other: &Date| {
                *other != date && emulator.card.periods.iter().any(|period| period.contains(*other))
            };
            let anniversaries: Vec<Date> = anniversaries.filter(is_training).collect();
            for (id, usual) in emulator.gauge_ids().zip(emulator.card.domain.climatology(date)) {
                for (index, variable) in VARIABLES.into_iter().enumerate() {
                    let pick = |weather: DayWeather| {
                        f64::from([weather.precipitation_mm, weather.temperature_c][index])
                    };
                    let on = |date: &Date| archive.get(id, variable, *date).map(f64::from);
                    let past: Vec<f64> = anniversaries.iter().filter_map(on).collect();
                    if let (Some(weeks), Some(truth), 2..) = (forecast.get(id), on(&date), past.len()) {
                        let members = weeks.iter().map(|week: &Member| pick(week[day])).collect();
                        tally.0[index][day].add(members, truth, pick(usual), past);
                    }
                }
            }
        }
        Ok(tally)
    }

    pub fn sum(tallies: &[Self]) -> Self {
        let cell = |variable: usize, day: usize| {
            let total =
                |pick: fn(&Sums) -> f64| tallies.iter().map(|tally| pick(&tally.0[variable][day])).sum();
            Sums {
                count: total(|sums| sums.count),
                squared_error: total(|sums| sums.squared_error),
                variance: total(|sums| sums.variance),
                crps: total(|sums| sums.crps),
                climatology_squared_error: total(|sums| sums.climatology_squared_error),
                climatology_crps: total(|sums| sums.climatology_crps),
            }
        };
        Self(std::array::from_fn(|variable| std::array::from_fn(|day| cell(variable, day))))
    }

    /// Nothing for a lead at which no forecast could be scored.
    pub fn scores(&self) -> Vec<Score> {
        let cells = VARIABLES
            .into_iter()
            .zip(&self.0)
            .flat_map(|(variable, leads)| leads.iter().zip(1..).map(move |cell| (variable, cell)));
        let score = |(variable, (sums, lead_days)): (Variable, (&Sums, usize))| Score {
            variable,
            lead_days,
            rmse: (sums.squared_error / sums.count).sqrt(),
            rmse_climatology: (sums.climatology_squared_error / sums.count).sqrt(),
            crps: sums.crps / sums.count,
            crps_climatology: sums.climatology_crps / sums.count,
            spread_skill: (sums.variance / sums.squared_error).sqrt(),
        };
        cells.filter(|(_, (sums, _))| sums.count > 0.0).map(score).collect()
    }
}

impl Sums {
    fn add(&mut self, mut members: Vec<f64>, truth: f64, usual: f64, mut past: Vec<f64>) {
        let n = members.len() as f64;
        let mean = members.iter().sum::<f64>() / n;
        let variance = members.iter().map(|member| (member - mean).powi(2)).sum::<f64>() / (n - 1.0);
        self.count += 1.0;
        self.squared_error += (mean - truth).powi(2) - variance / n;
        self.variance += variance;
        self.crps += fair_crps(&mut members, truth);
        self.climatology_squared_error += (usual - truth).powi(2);
        self.climatology_crps += fair_crps(&mut past, truth);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_perfect_ensemble_scores_the_same_whatever_its_size() {
        let mut rng = learn::seeded("test", &[]);
        let mut draw = |count| (0..count).map(|_| f64::from(learn::normal(&mut rng))).collect::<Vec<_>>();
        for members in [2, 20] {
            let mut tally = Tally::default();
            for truth in draw(40_000) {
                tally.0[0][0].add(draw(members), truth, 0.0, draw(3));
            }
            let score = tally.scores()[0];
            // The CRPS of a standard normal against its own draws is 1 / √π.
            for ratio in
                [score.rmse, score.spread_skill, score.crps / 0.5642, score.crps_climatology / 0.5642]
            {
                assert!((ratio - 1.0).abs() < 0.02, "{score:?}");
            }
        }
    }
}
