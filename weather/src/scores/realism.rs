//! Statistics that show whether rain is realistic, regardless of its timing. Its tail causes floods.

const WET_MM: f32 = 1.0;
const BIN_MM: f32 = 0.5;
const BINS: usize = 2000;

/// A statistic that is not defined is NaN.
#[derive(Clone, Copy, Debug)]
pub struct RainStatistics {
    /// The share of days with at least 1 mm.
    pub wet_days: f64,
    pub p99_mm: f64,
    /// The 99th percentile of the total over the three days that end at this lead.
    pub p99_3_days_mm: f64,
    /// The correlation with the nearest other cell.
    pub neighbour_correlation: f64,
}

#[derive(Clone)]
pub struct RainSums {
    /// Histograms of one-day and three-day totals.
    amounts: [Vec<f64>; 2],
    /// Sums of 1, a, b, a², b² and ab over pairs of neighbours.
    pairs: [f64; 6],
}

impl Default for RainSums {
    fn default() -> Self {
        Self { amounts: [vec![0.0; BINS], vec![0.0; BINS]], pairs: [0.0; 6] }
    }
}

impl RainSums {
    pub fn add_day(&mut self, rain_mm: f32, three_days_mm: f32, neighbour_mm: f32) {
        for (bins, amount) in
            self.amounts.iter_mut().zip([rain_mm, three_days_mm]).filter(|(_, amount)| !amount.is_nan())
        {
            bins[((amount / BIN_MM) as usize).min(BINS - 1)] += 1.0;
        }
        let (a, b) = (f64::from(rain_mm), f64::from(neighbour_mm));
        if !(a + b).is_nan() {
            self.pairs.iter_mut().zip([1.0, a, b, a * a, b * b, a * b]).for_each(|(sum, term)| *sum += term);
        }
    }

    pub fn add(&mut self, other: &Self) {
        let sums = self.amounts.iter_mut().flatten().chain(&mut self.pairs);
        sums.zip(other.amounts.iter().flatten().chain(&other.pairs)).for_each(|(sum, term)| *sum += term);
    }

    pub fn realism(&self) -> RainStatistics {
        let [p99_mm, p99_3_days_mm] = self.amounts.each_ref().map(|bins| {
            let mut left = 0.99 * bins.iter().sum::<f64>();
            let passed =
                bins.iter().take_while(|&&count| (count < left).then(|| left -= count).is_some()).count();
            f64::from(BIN_MM) * (passed as f64 + left / bins[passed.min(BINS - 1)])
        });
        let [_, a, b, aa, bb, ab] = self.pairs.map(|sum| sum / self.pairs[0]);
        RainStatistics {
            wet_days: self.amounts[0][(WET_MM / BIN_MM) as usize..].iter().sum::<f64>()
                / self.amounts[0].iter().sum::<f64>(),
            p99_mm,
            p99_3_days_mm,
            neighbour_correlation: (ab - a * b) / ((aa - a * a) * (bb - b * b)).sqrt(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exponential_rain_has_its_known_figures() {
        let mut rain = RainSums::default();
        for amount in (0..100_000).map(|rank| -5.0 * ((rank as f32 + 0.5) / 100_000.0).ln()) {
            rain.add_day(amount, f32::NAN, 2.0 * amount);
        }
        let RainStatistics { wet_days, p99_mm, p99_3_days_mm, neighbour_correlation } = rain.realism();
        assert!((wet_days - (-0.2_f64).exp()).abs() < 1e-4 && (p99_mm - 5.0 * 100_f64.ln()).abs() < 0.02);
        assert!(p99_3_days_mm.is_nan() && (neighbour_correlation - 1.0).abs() < 1e-6);
    }
}
