//! Reliability: whether events happen as often as their forecast probability says.

const EDGES: [f64; 5] = [0.05, 0.2, 0.4, 0.6, 0.8];

/// The days whose forecast probability lay in one range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bin {
    pub days: usize,
    pub mean_chance: f64,
    pub observed_share: f64,
}

/// Bins each day's probability and outcome. Empty bins are left out.
pub fn reliability(days: impl IntoIterator<Item = (f64, bool)>) -> Vec<Bin> {
    let mut sums = [(0, 0.0, 0.0); EDGES.len() + 1];
    for (chance, happened) in days {
        let sum = &mut sums[EDGES.partition_point(|&edge| edge <= chance)];
        *sum = (sum.0 + 1, sum.1 + chance, sum.2 + f64::from(happened));
    }
    let bin = |(days, chances, outcomes): (usize, f64, f64)| {
        (days > 0).then(|| Bin {
            days,
            mean_chance: chances / days as f64,
            observed_share: outcomes / days as f64,
        })
    };
    sums.into_iter().filter_map(bin).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bin_has_its_own_days() {
        let bins = reliability([(0.0, false), (0.25, true), (0.25, false), (1.0, true)]);
        let rows: Vec<_> = bins.iter().map(|bin| (bin.days, bin.mean_chance, bin.observed_share)).collect();
        assert_eq!(rows, [(1, 0.0, 0.0), (2, 0.25, 0.5), (1, 1.0, 1.0)]);
    }
}
