//! The distribution of a day's forecast flow, stored as a mean and quantiles.

use serde::{Deserialize, Serialize};

/// Dense in the upper tail, where floods are. Stored forecasts depend on these exact levels.
pub const QUANTILE_LEVELS: [f64; 25] = [
    0.002, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.925,
    0.95, 0.965, 0.98, 0.99, 0.995, 0.998, 0.999,
];
const LAST: usize = QUANTILE_LEVELS.len() - 1;

/// The distribution of one day's mean flow.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlowDistribution {
    pub mean_m3s: f32,
    /// At [`QUANTILE_LEVELS`]; never decreasing.
    pub quantiles_m3s: [f32; QUANTILE_LEVELS.len()],
}

fn logit(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln()
}

impl FlowDistribution {
    pub fn certain(flow_m3s: f32) -> Self {
        Self { mean_m3s: flow_m3s, quantiles_m3s: [flow_m3s; QUANTILE_LEVELS.len()] }
    }

    /// The distribution of an ensemble with at least one member. Each member stands at the middle of its share.
    pub fn of_members(mut flows_m3s: Vec<f32>) -> Self {
        flows_m3s.sort_unstable_by(f32::total_cmp);
        let count = flows_m3s.len() as f64;
        let quantile = |level: f64| {
            let rank = (level * count - 0.5).clamp(0.0, count - 1.0);
            let [below, above] = [rank.floor(), rank.ceil()].map(|rank| flows_m3s[rank as usize]);
            below + (above - below) * rank.fract() as f32
        };
        Self {
            mean_m3s: flows_m3s.iter().sum::<f32>() / count as f32,
            quantiles_m3s: QUANTILE_LEVELS.map(quantile),
        }
    }

    pub fn scaled(&self, factor: f64) -> Self {
        let scale = |flow: f32| flow * factor as f32;
        Self { mean_m3s: scale(self.mean_m3s), quantiles_m3s: self.quantiles_m3s.map(scale) }
    }

    /// The higher of the two at each quantile.
    pub fn at_least(&self, other: &Self) -> Self {
        let quantiles_m3s = std::array::from_fn(|i| self.quantiles_m3s[i].max(other.quantiles_m3s[i]));
        Self { mean_m3s: self.mean_m3s.max(other.mean_m3s), quantiles_m3s }
    }

    /// The flow that is not passed with the given probability; exact at the stored levels.
    pub fn quantile_m3s(&self, level: f64) -> f32 {
        let upper = QUANTILE_LEVELS.partition_point(|&stored| stored < level).clamp(1, LAST);
        let (low, high) = (logit(QUANTILE_LEVELS[upper - 1]), logit(QUANTILE_LEVELS[upper]));
        let share = (logit(level) - low) / (high - low);
        let [below, above] = [upper - 1, upper].map(|i| f64::from(self.quantiles_m3s[i]));
        ((1.0 - share) * below + share * above).max(0.0) as f32
    }

    /// The chance that the flow is above `threshold_m3s`. Between and beyond the stored quantiles
    /// the log-odds are linear in the flow, which suits the model's exponential tails.
    pub fn exceedance(&self, threshold_m3s: f64) -> f64 {
        let passed = self.quantiles_m3s.partition_point(|&flow| f64::from(flow) <= threshold_m3s);
        let upper = passed.clamp(1, LAST);
        let [below, above] = [upper - 1, upper].map(|i| f64::from(self.quantiles_m3s[i]));
        if below == above {
            return if passed == 0 { 1.0 } else { 0.0 };
        }
        let (low, high) = (logit(QUANTILE_LEVELS[upper - 1]), logit(QUANTILE_LEVELS[upper]));
        1.0 / (1.0 + (low + (high - low) * (threshold_m3s - below) / (above - below)).exp())
    }

    /// The continuous ranked probability score: twice the pinball loss, integrated over all levels
    /// of a quantile function that is linear between the stored levels and flat beyond them.
    pub fn crps_m3s(&self, observed_m3s: f32) -> f64 {
        let errors = self.quantiles_m3s.map(|flow| f64::from(flow - observed_m3s));
        let stored = QUANTILE_LEVELS.into_iter().zip(errors);
        let mut previous = (0.0, errors[0]);
        let mut total = 0.0;
        for knot in stored.chain([(1.0, errors[LAST])]) {
            if previous.1 < 0.0 && knot.1 > 0.0 {
                let crossing = (previous.0 + (knot.0 - previous.0) * previous.1 / (previous.1 - knot.1), 0.0);
                total += pinball_area(previous, crossing);
                previous = crossing;
            }
            total += pinball_area(previous, knot);
            previous = knot;
        }
        2.0 * total
    }
}

/// Between two (level, error) knots of one sign the loss is quadratic, so Simpson's rule is exact.
fn pinball_area(from: (f64, f64), to: (f64, f64)) -> f64 {
    let loss = |level: f64, error: f64| if error > 0.0 { (1.0 - level) * error } else { -level * error };
    let middle = loss(f64::midpoint(from.0, to.0), f64::midpoint(from.1, to.1));
    (to.0 - from.0) * (loss(from.0, from.1) + 4.0 * middle + loss(to.0, to.1)) / 6.0
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use statrs::distribution::{Continuous, ContinuousCDF, Exp, Normal};

    use super::*;

    fn stored(law: &impl ContinuousCDF<f64, f64>) -> FlowDistribution {
        FlowDistribution { mean_m3s: 0.0, quantiles_m3s: QUANTILE_LEVELS.map(|p| law.inverse_cdf(p) as f32) }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn crps_agrees_with_the_normal_closed_form(z in -6.0..6.0_f64) {
            let unit = Normal::standard();
            let exact = 10.0 * (z * (2.0 * unit.cdf(z) - 1.0) + 2.0 * unit.pdf(z) - std::f64::consts::PI.powf(-0.5));
            let crps = stored(&Normal::new(100.0, 10.0).unwrap()).crps_m3s((100.0 + 10.0 * z) as f32);
            prop_assert!((crps / exact - 1.0).abs() < 0.01, "{crps} against {exact}");
        }

        #[test]
        fn exceedance_follows_an_exponential_tail(flow in 0.0..120.0_f64) {
            let law = Exp::new(0.1).unwrap();
            prop_assert!((stored(&law).exceedance(flow) / law.sf(flow) - 1.0).abs() < 0.015);
        }

        #[test]
        fn exceedance_is_the_inverse_of_quantile(level in 0.002..0.9999_f64) {
            let flow = stored(&Exp::new(0.1).unwrap());
            prop_assert!((flow.exceedance(flow.quantile_m3s(level).into()) - (1.0 - level)).abs() < 1e-5);
        }
    }

    #[test]
    fn a_dry_river_has_zero_exceedance_probability() {
        let dry = FlowDistribution::certain(0.0);
        assert_eq!([dry.exceedance(0.0), dry.exceedance(1.0), dry.crps_m3s(0.0)], [0.0; 3]);
        assert!((dry.crps_m3s(2.0) - 2.0).abs() < 1e-9);
    }
}
