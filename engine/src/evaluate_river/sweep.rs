//! What is needed to choose the alert probability: the warnings at other probabilities, and the reliability of the
//! chance of a flood within the week. Both pool all gauges, and neither is stored.

use gauges::skill::{Bin, Reliability, WarningRates, WeekChances, YearCounts};

const PROBABILITIES: [f64; 9] = [0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6];
const BIN_EDGES: [f64; 11] = [0.0, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0];

pub struct Sweep {
    counts: [Vec<YearCounts>; PROBABILITIES.len()],
    reliability: Reliability,
}

impl Default for Sweep {
    fn default() -> Self {
        Self { counts: Default::default(), reliability: Reliability::new(&BIN_EDGES) }
    }
}

impl Sweep {
    pub(super) fn add(&mut self, gauge: &WeekChances) {
        for (counts, probability) in self.counts.iter_mut().zip(PROBABILITIES) {
            *counts = YearCounts::by_year(counts.drain(..).chain(gauge.counts_at(probability)));
        }
        self.reliability.add(gauge.outcomes());
    }

    /// Each alert probability with its score.
    pub fn rates(&self) -> impl Iterator<Item = (f64, WarningRates)> {
        PROBABILITIES.into_iter().zip(self.counts.iter().map(|counts| WarningRates::of(counts.clone())))
    }

    pub fn reliability(&self) -> Vec<Bin> {
        self.reliability.bins()
    }
}
