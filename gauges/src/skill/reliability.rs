//! Reliability: whether events happen as often as their forecast probability says.

/// Few enough bins for the days of one gauge.
const EDGES: [f64; 7] = [0.0, 0.05, 0.2, 0.4, 0.6, 0.8, 1.0];

/// The days whose forecast probability lay in one range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bin {
    /// The lower end belongs to the range.
    pub range: [f64; 2],
    pub days: usize,
    pub mean_chance: f64,
    pub observed_share: f64,
}

/// Sums of probabilities and outcomes by bin, so that any number of days can be pooled.
pub struct Reliability {
    edges: &'static [f64],
    /// For each bin: its days, the sum of their chances, and the days on which the event happened.
    sums: Vec<(usize, f64, usize)>,
}

impl Reliability {
    /// The `edges` rise from 0 to 1.
    pub fn new(edges: &'static [f64]) -> Self {
        Self { edges, sums: vec![(0, 0.0, 0); edges.len() - 1] }
    }

    pub fn add(&mut self, days: impl IntoIterator<Item = (f64, bool)>) {
        let inner_edges = &self.edges[1..self.sums.len()];
        for (chance, happened) in days {
            let sum = &mut self.sums[inner_edges.partition_point(|&edge| edge <= chance)];
            *sum = (sum.0 + 1, sum.1 + chance, sum.2 + usize::from(happened));
        }
    }

    /// Empty bins are left out.
    pub fn bins(&self) -> Vec<Bin> {
        let bin = |(&(days, chances, events), ends): (&(usize, f64, usize), &[f64])| Bin {
            range: [ends[0], ends[1]],
            days,
            mean_chance: chances / days as f64,
            observed_share: events as f64 / days as f64,
        };
        self.sums.iter().zip(self.edges.windows(2)).map(bin).filter(|bin| bin.days > 0).collect()
    }
}

/// Bins each day's probability and outcome.
pub fn reliability(days: impl IntoIterator<Item = (f64, bool)>) -> Vec<Bin> {
    let mut sums = Reliability::new(&EDGES);
    sums.add(days);
    sums.bins()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bin_has_its_own_days() {
        let bins = reliability([(0.0, false), (0.25, true), (0.25, false), (1.0, true)]);
        let rows: Vec<_> = bins.iter().map(|bin| (bin.days, bin.mean_chance, bin.observed_share)).collect();
        assert_eq!(rows, [(1, 0.0, 0.0), (2, 0.25, 0.5), (1, 1.0, 1.0)]);
        assert_eq!([bins[1].range, bins[2].range], [[0.2, 0.4], [0.8, 1.0]]);
    }
}
