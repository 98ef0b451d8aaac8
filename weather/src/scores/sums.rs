//! The scores of one field at one lead.

use gauges::Field;

use super::{RainStatistics, ensemble::Ensemble};

const MAX_RANK_BINS: usize = 20;

/// A score that is not defined is NaN.
#[derive(Clone, Copy, Debug)]
pub struct Skill {
    /// The RMSE and the anomaly correlation are for the ensemble mean.
    pub rmse: f64,
    pub anomaly_correlation: f64,
    pub crps: f64,
    /// The Brier score for heavy rain.
    pub brier: f64,
}

#[derive(Clone, Debug)]
pub struct Score {
    pub field: Field,
    pub lead_days: usize,
    /// The number of cells × dates that were scored.
    pub cases: usize,
    pub forecast: Skill,
    /// The RMSE is for the smooth seasonal mean. Other scores use the same date in other years as members.
    pub climatology: Skill,
    /// The CRPS of the climatology that forecasts fall back on: real weather from the same season of earlier years.
    pub fallback_crps: f64,
    /// The skill of repeating the day before the issue date.
    pub persistence: Skill,
    /// The spread-skill ratio: 1 if the members are as far from each other as they are from the truth.
    pub spread_skill: f64,
    pub bias: f64,
    /// The root mean square of the members' anomalies, divided by that of the observed anomalies.
    pub activity: f64,
    /// The share of members outside their cell's range in the training years.
    pub outside_range: f64,
    /// The rank histogram of the observation among the members, as shares, from the lowest rank.
    pub ranks: Vec<f64>,
    /// For rain only: the statistics of the members, and of the observations.
    pub realism: Option<[RainStatistics; 2]>,
}

#[derive(Clone, Copy)]
pub struct Case {
    pub anomaly: f64,
    pub is_heavy: bool,
    pub weight: f64,
}

/// Weighted sums.
#[derive(Clone)]
pub struct Sums {
    /// The weight, the observed anomaly squared, and the members' error, variance and share outside the range.
    common: [f64; 5],
    /// For the forecast, climatology, persistence and the fallback: the squared error, the predicted anomaly times
    /// the observed anomaly, the predicted anomaly squared, the CRPS and the Brier score.
    skills: [[f64; 5]; 4],
    ranks: Vec<f64>,
    pub cases: usize,
}

fn add(sums: &mut [f64], terms: &[f64], weight: f64) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
}

impl Sums {
    pub fn new(members: usize) -> Self {
        Self {
            cases: 0,
            common: [0.0; 5],
            skills: [[0.0; 5]; 4],
            ranks: vec![0.0; MAX_RANK_BINS.min(members + 1)],
        }
    }

    pub fn add(&mut self, other: &Self) {
        add(&mut self.common, &other.common, 1.0);
        add(self.skills.as_flattened_mut(), other.skills.as_flattened(), 1.0);
        add(&mut self.ranks, &other.ranks, 1.0);
        self.cases += other.cases;
    }

    pub fn add_case(&mut self, Case { anomaly, is_heavy, weight }: Case, ensembles: [&Ensemble; 4]) {
        for (sums, ensemble) in self.skills.iter_mut().zip(ensembles) {
            let (error, sampling) = (ensemble.error(), ensemble.sampling_variance());
            let predicted = anomaly + error;
            add(
                sums,
                &[
                    error * error - sampling,
                    predicted * anomaly,
                    predicted * predicted - sampling,
                    ensemble.crps(),
                    ensemble.brier(is_heavy),
                ],
                weight,
            );
        }
        let members = ensembles[0];
        self.cases += 1;
        add(
            &mut self.common,
            &[
                1.0,
                anomaly * anomaly,
                members.error(),
                members.variance(),
                members.outside as f64 / members.count as f64,
            ],
            weight,
        );
        // A tie, such as a dry day with dry members, is split evenly among the ranks that it could have.
        let per_rank = self.ranks.len() as f64 / (members.count + 1) as f64;
        let (from, to) =
            (members.below as f64 * per_rank, (members.below + members.ties + 1) as f64 * per_rank);
        for (bin, sum) in self.ranks.iter_mut().enumerate().take(to.ceil() as usize).skip(from as usize) {
            *sum += weight * (to.min(bin as f64 + 1.0) - from.max(bin as f64)) / (to - from);
        }
    }

    pub fn score(
        &self,
        field: &Field,
        lead_days: usize,
        realism: Option<[RainStatistics; 2]>,
    ) -> Option<Score> {
        let total = Some(self.common[0]).filter(|&total| total > 0.0)?;
        let [_, anomalies, bias, variance, outside_range] = self.common.map(|sum| sum / total);
        let [forecast, climatology, persistence, fallback] = self.skills.map(|sums| {
            let [squared_error, product, predicted, crps, brier] = sums.map(|sum| sum / total);
            let brier = if realism.is_some() { brier } else { f64::NAN };
            Skill {
                rmse: squared_error.sqrt(),
                anomaly_correlation: product / (predicted * anomalies).sqrt(),
                crps,
                brier,
            }
        });
        Some(Score {
            field: field.clone(),
            lead_days,
            cases: self.cases,
            forecast,
            climatology: Skill { rmse: anomalies.sqrt(), anomaly_correlation: f64::NAN, ..climatology },
            fallback_crps: fallback.crps,
            persistence,
            spread_skill: if self.ranks.len() > 2 { variance.sqrt() / forecast.rmse } else { f64::NAN },
            bias,
            activity: ((self.skills[0][2] / total + variance) / anomalies).sqrt(),
            outside_range,
            ranks: self.ranks.iter().map(|sum| sum / total).collect(),
            realism,
        })
    }
}

#[cfg(test)]
mod tests {
    use gauges::Variable;

    use super::*;
    use crate::{domain::Scale, scores::realism::RainSums, seasons::Seasons};

    #[test]
    fn a_perfect_ensemble_scores_the_same_whatever_its_size_and_groups() {
        let mut rng = learn::seeded("test", &[]);
        let scale =
            Scale { seasons: Seasons([0.0; 5]), std: 1.0, persistence: 0.0, lowest: -9.0, highest: 9.0 };
        for groups in [&[2][..], &[20], &[16, 17]] {
            let mut sums = Sums::new(groups.iter().sum());
            for _ in 0..150_000 {
                // Half of the variance is predictable.
                let known = learn::normal(&mut rng);
                let mut draw =
                    |count| (0..count).map(|_| known + learn::normal(&mut rng)).collect::<Vec<_>>();
                let (truth, mut ensemble) = (draw(1)[0], Ensemble::default());
                for &size in groups {
                    ensemble.add(&mut draw(size), truth, 0.0, &scale);
                }
                sums.add_case(
                    Case { anomaly: truth.into(), is_heavy: truth >= 0.0, weight: 1.0 },
                    [&ensemble; 4],
                );
            }
            let score = sums
                .score(&Variable::Precipitation.into(), 1, Some([RainSums::default().realism(); 2]))
                .unwrap();
            let Skill { rmse, anomaly_correlation, crps, brier } = score.forecast;
            // A standard normal's CRPS against its own draws is 1 / √π.
            // The probability of exceeding zero is uniform, so the Brier score is 1/6.
            for ratio in [
                rmse,
                score.spread_skill,
                score.activity,
                crps / 0.5642,
                anomaly_correlation.powi(2) / 0.5,
                brier * 6.0,
            ] {
                assert!((ratio - 1.0).abs() < 0.03, "{score:?}");
            }
            assert!(!score.ranks.is_empty());
            assert!(
                score.ranks.iter().all(|share| (share * score.ranks.len() as f64 - 1.0).abs() < 0.07),
                "{score:?}"
            );
        }
    }
}
