//! Conversion between water level and flow.

use serde::{Deserialize, Serialize};

use utoipa::ToSchema;

use crate::{Date, FlowDistribution};

const MAX_FLOOD_M: f64 = 10.0;

/// The exponent of Manning's formula for a wide channel. It is used for a table of only two rows.
const USUAL_EXPONENT: f64 = 5.0 / 3.0;
/// The range of exponents, from a straight line to a channel that widens fast.
const EXPONENTS: [f64; 2] = [1.0, 3.5];

/// A rating table. It is linear between its rows and below them. Above them it goes on as the power law
/// Q = a (h - h0)^b of its upper part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rating {
    /// Floods reshape a river's bed, so a table is valid from this date until the next table starts.
    pub valid_from: Option<Date>,
    /// Level in m and flow in m³/s, both rising.
    rows: Vec<[f64; 2]>,
}

/// A day's flow distribution as water levels, to the millimetre.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct WaterLevels {
    pub q05_m: f64,
    pub q25_m: f64,
    pub q50_m: f64,
    pub q75_m: f64,
    pub q95_m: f64,
    /// Some of the levels lie outside the rating table, and are extrapolated.
    pub beyond_rating: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum RatingError {
    /// Each row is a level in m and a flow in m³/s.
    #[error(
        "the flow must rise with the level, but it is {} m³/s at {} m and {} m³/s at {} m",
        lower[1], lower[0], upper[1], upper[0]
    )]
    NotRising { lower: [f32; 2], upper: [f32; 2] },
    #[error("a rating table needs two or more different flows")]
    TooFewRows,
    #[error(
        "{level_m} m is far outside the rating table's {low_m} to {high_m} m; check the unit and the datum"
    )]
    FarOutside { level_m: f32, low_m: f32, high_m: f32 },
}

impl Rating {
    /// Builds a table from rows of level and flow in any order.
    pub fn new(mut rows: Vec<[f64; 2]>, valid_from: Option<Date>) -> Result<Self, RatingError> {
        rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
        rows.dedup();
        if let Some([low, high]) = rows.array_windows().find(|[a, b]| a[0] == b[0] || a[1] > b[1]) {
            let [lower, upper] = [low, high].map(|row| row.map(|value| value as f32));
            return Err(RatingError::NotRising { lower, upper });
        }
        // Rounding can give several levels the same flow. Keep the highest, where the flow starts to rise.
        rows.reverse();
        rows.dedup_by_key(|row| row[1]);
        rows.reverse();
        if rows.len() < 2 {
            return Err(RatingError::TooFewRows);
        }
        Ok(Self { valid_from, rows })
    }

    pub fn lowest(&self) -> [f64; 2] {
        self.rows[0]
    }

    pub fn highest(&self) -> [f64; 2] {
        self.rows[self.rows.len() - 1]
    }

    fn interpolate(&self, from: usize, value: f64) -> f64 {
        let upper = self.rows.partition_point(|row| row[from] < value).clamp(1, self.rows.len() - 1);
        let (low, high, to) = (self.rows[upper - 1], self.rows[upper], 1 - from);
        low[to] + (high[to] - low[to]) * (value - low[from]) / (high[from] - low[from])
    }

    /// The exponent b, and the rise of Q^(1/b) for each metre. The law runs through the top row and two rows
    /// well below it, since the last steps of a dense table are mostly rounding.
    fn power_law(&self) -> (f64, f64) {
        let (top, count) = (self.highest(), self.rows.len());
        let row_at = |share: f64| {
            let level_m = self.lowest()[0] + share * (top[0] - self.lowest()[0]);
            self.rows.partition_point(|row| row[0] <= level_m) - 1
        };
        let upper = row_at(0.8).max(1).min(count - 2);
        let slope = |exponent: f64, low: [f64; 2], high: [f64; 2]| {
            (high[1].powf(exponent.recip()) - low[1].powf(exponent.recip())) / (high[0] - low[0])
        };
        let mut exponent = USUAL_EXPONENT;
        if upper > 0 {
            let (lower, upper) = (self.rows[row_at(0.6).min(upper - 1)], self.rows[upper]);
            let [mut least, mut most] = EXPONENTS;
            for _ in 0..40 {
                exponent = least.midpoint(most);
                let is_still_bent = slope(exponent, upper, top) > slope(exponent, lower, upper);
                *(if is_still_bent { &mut least } else { &mut most }) = exponent;
            }
        }
        (exponent, slope(exponent, self.rows[upper], top))
    }

    /// Fails for a level far outside the table, which suggests a wrong unit or datum. The margin above the
    /// table is wide, because floods go well above a table that was measured in ordinary flows.
    pub fn discharge_m3s(&self, level_m: f64) -> Result<f64, RatingError> {
        let (low, high) = (self.lowest()[0], self.highest()[0]);
        if (2.0 * low - high..=high).contains(&level_m) {
            Ok(self.interpolate(0, level_m).max(0.0))
        } else if (high..=high + (high - low).max(MAX_FLOOD_M)).contains(&level_m) {
            let (exponent, slope) = self.power_law();
            Ok((self.highest()[1].powf(exponent.recip()) + slope * (level_m - high)).powf(exponent))
        } else {
            let [level_m, low_m, high_m] = [level_m, low, high].map(|metres| metres as f32);
            Err(RatingError::FarOutside { level_m, low_m, high_m })
        }
    }

    pub fn level_m(&self, discharge_m3s: f64) -> f64 {
        let [top_m, top_m3s] = self.highest();
        if discharge_m3s <= top_m3s {
            return self.interpolate(1, discharge_m3s);
        }
        let (exponent, slope) = self.power_law();
        top_m + (discharge_m3s.powf(exponent.recip()) - top_m3s.powf(exponent.recip())) / slope
    }

    pub fn levels(&self, flow: &FlowDistribution) -> WaterLevels {
        let flows = [0.05, 0.25, 0.5, 0.75, 0.95].map(|level| f64::from(flow.quantile_m3s(level)));
        let [q05_m, q25_m, q50_m, q75_m, q95_m] = flows.map(|flow| (self.level_m(flow) * 1e3).round() / 1e3);
        WaterLevels {
            q05_m,
            q25_m,
            q50_m,
            q75_m,
            q95_m,
            beyond_rating: !flows.iter().all(|&flow| self.covers(flow)),
        }
    }

    pub fn covers(&self, discharge_m3s: f64) -> bool {
        (self.lowest()[1]..=self.highest()[1]).contains(&discharge_m3s)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn table() -> Rating {
        Rating::new(vec![[3.0, 100.0], [0.5, 0.0], [1.0, 0.0], [2.0, 20.0]], None).unwrap()
    }

    #[test]
    fn a_level_above_the_table_is_extrapolated() {
        let flows = [0.2, 1.5, 2.5, 4.0].map(|level| table().discharge_m3s(level).unwrap().round());
        // The rows lie on 20 (h - 1)^2.32.
        assert_eq!(flows, [0.0, 10.0, 60.0, 256.0]);
        assert!(table().covers(100.0) && !table().covers(180.0));
        assert!(matches!(table().discharge_m3s(250.0), Err(RatingError::FarOutside { .. })));
        assert!(Rating::new(vec![[1.0, 5.0], [2.0, 4.0]], None).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_power_law_is_followed_above_its_table(
            exponent in 1.0..3.0_f64, zero_m in -2.0..0.9_f64, rows in 3..40_usize, above_m in 0.0..4.0_f64,
        ) {
            let law = |level_m: f64| 12.0 * (level_m - zero_m).powf(exponent);
            let levels = (0..rows).map(|row| 1.0 + 2.0 * row as f64 / (rows - 1) as f64);
            let rating = Rating::new(levels.map(|level| [level, law(level)]).collect(), None).unwrap();
            prop_assert!((rating.discharge_m3s(3.0 + above_m).unwrap() / law(3.0 + above_m) - 1.0).abs() < 1e-6);
        }

        #[test]
        fn level_to_flow_and_back_gives_the_same_level(level in 1.0..5.0_f64) {
            prop_assert!((table().level_m(table().discharge_m3s(level).unwrap()) - level).abs() < 1e-9);
        }
    }
}
