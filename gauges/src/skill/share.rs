//! A share of events with its confidence interval, where the events of one year are not independent.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use utoipa::ToSchema;

const UPPER_LEVEL: f64 = 0.95;

/// A share from 0 to 1, with its 90 % confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct Share {
    pub share: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Share {
    /// Each year gives its number of hits and its number of events. Returns `None` if there are no events.
    ///
    /// One storm floods many rivers, so the events count as fewer independent ones. Their effective number follows
    /// from how much the years differ, as in Korn and Graubard (1998), and gives a Wilson interval. A bootstrap over
    /// years would be too narrow for a few years, and would have no width if all events are hits.
    pub fn of_years(years: impl IntoIterator<Item = (usize, usize)>) -> Option<Self> {
        let years = years.into_iter().filter(|&(_, events)| events > 0);
        let years: Vec<(f64, f64)> = years.map(|(hits, events)| (hits as f64, events as f64)).collect();
        let sum = |term: &dyn Fn(f64, f64) -> f64| years.iter().map(|&(h, e)| term(h, e)).sum::<f64>();
        let (events, count) = (sum(&|_, events| events), years.len() as f64);
        let share = super::defined(sum(&|hits, _| hits) / events)?;
        let z = Normal::standard().inverse_cdf(UPPER_LEVEL);

        // At worst, all events of a year are one and the same. A single year cannot show that they are not.
        let fewest = events.powi(2) / sum(&|_, events| events.powi(2));
        let effective = StudentsT::new(0.0, 1.0, count - 1.0).map_or(fewest, |t| {
            let variance = count / (count - 1.0) * sum(&|hits, all| ((hits - share * all) / events).powi(2));
            let independent = if variance > 0.0 { share * (1.0 - share) / variance } else { events };
            (independent.min(events) * (z / t.inverse_cdf(UPPER_LEVEL)).powi(2)).max(fewest)
        });

        let weight = z * z / effective;
        let centre = (share + weight / 2.0) / (1.0 + weight);
        let half_width = (weight * (share * (1.0 - share) + weight / 4.0)).sqrt() / (1.0 + weight);
        Some(Self {
            share,
            lower: (centre - half_width).clamp(0.0, share),
            upper: (centre + half_width).clamp(share, 1.0),
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn percents(years: &[(usize, usize)]) -> [f64; 3] {
        let Share { share, lower, upper } = Share::of_years(years.iter().copied()).unwrap();
        [share, lower, upper].map(|value| (100.0 * value).round())
    }

    #[test]
    fn one_event_a_year_gives_the_wilson_interval() {
        assert_eq!(percents(&[[(1, 1); 5], [(0, 1); 5]].concat()), [50.0, 27.0, 73.0]);
        assert_eq!(percents(&[(1, 1); 3]), [100.0, 53.0, 100.0]);
        assert_eq!(Share::of_years([(0, 0)]), None);
    }

    #[test]
    fn copies_of_a_gauge_or_a_single_year_add_no_certainty() {
        assert_eq!(percents(&[[(40, 40); 5], [(0, 40); 5]].concat()), [50.0, 27.0, 73.0]);
        assert_eq!(percents(&[(50, 100)]), [50.0, 7.0, 93.0]);
        assert_eq!(percents(&[(20, 40); 10]), [50.0, 45.0, 55.0]);
    }

    #[test]
    fn intervals_hold_the_true_share_nine_times_in_ten_when_years_differ() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for years in [3, 10, 30] {
            let held = (0..1000).filter(|_| {
                let year = |_| {
                    let (chance, events) = (rng.random_range(0.3..0.9), rng.random_range(10..100));
                    ((0..events).filter(|_| rng.random_bool(chance)).count(), events)
                };
                let interval = Share::of_years((0..years).map(year)).unwrap();
                (interval.lower..interval.upper).contains(&0.6)
            });
            let held = held.count();
            assert!((860..950).contains(&held), "{years} years: {held}");
        }
    }
}
