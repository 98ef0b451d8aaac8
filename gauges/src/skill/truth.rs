//! What forecasts are scored against.

use chrono::Datelike;

use crate::{Date, FlowDistribution, Period, QUANTILE_LEVELS, Series, Thresholds};

const PENTADS: usize = 73;
/// A season is a pentad and this many on either side of it, which makes 35 days.
const SEASON_HALF_WIDTH_PENTADS: usize = 3;
/// About three years of a season.
const MIN_SEASON_DAYS: usize = 100;

pub struct Truth<'a> {
    /// The whole record.
    pub observed_m3s: &'a Series,
    /// The thresholds fitted to the record.
    pub thresholds: Option<&'a Thresholds>,
    /// The valid dates that are scored.
    pub(super) scored: Period,
    climatology: [Option<FlowDistribution>; PENTADS],
}

pub(super) fn pentad(date: Date) -> usize {
    (date.ordinal0() as usize / 5).min(PENTADS - 1)
}

/// For each pentad: a summary of the values of its season, if there are enough.
pub(super) fn by_season<T>(
    days: impl Iterator<Item = (Date, f32)>,
    summarise: impl Fn(Vec<f32>) -> T,
) -> [Option<T>; PENTADS] {
    let mut pentads = [const { Vec::new() }; PENTADS];
    for (day, value) in days {
        pentads[pentad(day)].push(value);
    }
    std::array::from_fn(|centre| {
        let near = (0..=2 * SEASON_HALF_WIDTH_PENTADS)
            .map(|step| &pentads[(centre + PENTADS - SEASON_HALF_WIDTH_PENTADS + step) % PENTADS]);
        let values: Vec<f32> = near.flatten().copied().collect();
        (values.len() >= MIN_SEASON_DAYS).then(|| summarise(values))
    })
}

impl<'a> Truth<'a> {
    /// The climatology leaves out the `scored` days, so that it does not contain the values that it predicts.
    pub fn new(observed_m3s: &'a Series, thresholds: Option<&'a Thresholds>, scored: Period) -> Self {
        let climatology =
            by_season(observed_m3s.days().filter(|&(day, _)| !scored.contains(day)), |mut flows| {
                flows.sort_unstable_by(f32::total_cmp);
                FlowDistribution {
                    mean_m3s: flows.iter().sum::<f32>() / flows.len() as f32,
                    quantiles_m3s: QUANTILE_LEVELS.map(|level| flows[(level * flows.len() as f64) as usize]),
                }
            });
        Self { observed_m3s, thresholds, scored, climatology }
    }

    pub(super) fn climatology_on(&self, date: Date) -> Option<&FlowDistribution> {
        self.climatology[pentad(date)].as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::new_year;

    #[test]
    fn the_climatology_has_the_season_and_not_the_scored_years() {
        let flow = |day: Date| if day.year() == 2004 { 900.0 } else { day.month() as f32 };
        let record = Series::new(
            new_year(2000),
            Period::year(2000).hull(Period::year(2004)).days().map(flow).collect(),
        );
        let truth = Truth::new(&record, None, Period::year(2004));
        let june = truth.climatology_on("2004-06-15".parse().unwrap()).unwrap();
        assert_eq!([0.5, 0.999].map(|level| june.quantile_m3s(level).round()), [6.0, 7.0]);
    }
}
