//! A countable mixture of asymmetric Laplacians (CMAL), in closed form. Nothing is sampled, and
//! probability below zero flow counts as zero flow.

use gauges::{FlowDistribution, QUANTILE_LEVELS};

use crate::{
    component::Component,
    quantiles::{LANES, solve},
};

/// One day's flow in m³/s. Pooling weather members averages their CDFs, so a pooled forecast is
/// just a mixture with more components.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mixture {
    pub(crate) components: Vec<Component>,
}

impl Mixture {
    /// A pooled mixture has the same number of components for each member, one member after another.
    pub fn components(&self) -> &[Component] {
        &self.components
    }

    /// The mixture of each of the equally likely members that this one pools.
    pub fn members(&self, count: usize) -> impl Iterator<Item = Self> {
        let whole = move |own: &Component| Component { weight: own.weight * count as f64, ..*own };
        self.components
            .chunks(self.components.len() / count)
            .map(move |own| Self { components: own.iter().map(whole).collect() })
    }

    pub fn mean_m3s(&self) -> f64 {
        self.components.iter().map(|component| component.weight * component.mean()).sum()
    }

    /// The reference that tests compare the quantile solver and the loss with.
    #[cfg(test)]
    pub(crate) fn cdf_and_density(&self, flow_m3s: f64) -> (f64, f64) {
        self.components.iter().fold((0.0, 0.0), |sum, component| {
            let (cdf, density) = component.cdf_and_density(flow_m3s);
            (sum.0 + component.weight * cdf, sum.1 + component.weight * density)
        })
    }

    /// The flow at each of the `levels`, which may come in any order.
    pub fn quantiles_m3s<const N: usize>(&self, levels: [f64; N]) -> [f32; N] {
        let mut flows = self.each_quantile_m3s(&levels);
        std::array::from_fn(|_| flows.next().unwrap_or(f32::NAN))
    }

    pub fn each_quantile_m3s(&self, levels: &[f64]) -> impl Iterator<Item = f32> {
        levels.chunks(LANES).flat_map(|levels| {
            let padded = std::array::from_fn(|lane| levels[lane.min(levels.len() - 1)] as f32);
            solve(&self.components, padded).into_iter().take(levels.len())
        })
    }

    pub fn distribution(&self) -> FlowDistribution {
        // Keeps the quantiles sorted, since rounding could swap two close ones.
        let mut highest = 0.0;
        let quantiles_m3s = self.quantiles_m3s(QUANTILE_LEVELS).map(|flow| {
            highest = flow.max(highest);
            highest
        });
        FlowDistribution { mean_m3s: self.mean_m3s() as f32, quantiles_m3s }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn mixtures(scales: std::ops::Range<f64>) -> impl Strategy<Value = Mixture> {
        prop::collection::vec((0.01..1.0, -5.0..20.0, scales, 0.01..0.99), 1..6).prop_map(|parts| {
            let total: f64 = parts.iter().map(|part| part.0).sum();
            let component = |(weight, location, log_scale, asymmetry): (f64, f64, f64, f64)| Component {
                weight: weight / total,
                location,
                scale: log_scale.exp(),
                asymmetry,
            };
            Mixture { components: parts.into_iter().map(component).collect() }
        })
    }

    /// The integral of `f` times the density of Klotz et al. (2022), implemented independently.
    fn integral(mixture: &Mixture, up_to: f64, f: impl Fn(f64) -> f64) -> f64 {
        const SLICES: usize = 20_000;
        let side = |c: &Component, from: f64, to: f64| {
            let (tau, width) = (c.asymmetry, (to.min(up_to) - from).max(0.0) / SLICES as f64);
            let term = |y: f64| {
                let error = y - c.location;
                f(y) * tau * (1.0 - tau) / c.scale
                    * (-f64::max(tau * error, (tau - 1.0) * error) / c.scale).exp()
            };
            c.weight * width * (0..SLICES).map(|i| term(from + (i as f64 + 0.5) * width)).sum::<f64>()
        };
        let both = |c: &Component| {
            side(c, c.location - 25.0 * c.scale / (1.0 - c.asymmetry), c.location)
                + side(c, c.location, c.location + 25.0 * c.scale / c.asymmetry)
        };
        mixture.components.iter().map(both).sum()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn mean_and_cdf_agree_with_numerical_integration(mixture in mixtures(-2.0..1.0), flow in 0.0..30.0) {
            prop_assert!((integral(&mixture, f64::INFINITY, |_| 1.0) - 1.0).abs() < 1e-5);
            prop_assert!((integral(&mixture, flow, |_| 1.0) - mixture.cdf_and_density(flow).0).abs() < 1e-5);
            let mean = integral(&mixture, f64::INFINITY, |y| y.max(0.0));
            prop_assert!((mixture.mean_m3s() - mean).abs() < 1e-4 * (1.0 + mean));
        }

        #[test]
        fn widening_keeps_the_mean_and_adds_the_variance(mixture in mixtures(-2.0..0.0)) {
            let one = Component { weight: 1.0, ..mixture.components[0] };
            let [(mean, variance), (wide_mean, wide_variance)] = [one, one.widened(0.4)].map(|component| {
                let moment = |power| integral(&Mixture { components: vec![component] }, f64::INFINITY, |y| y.powi(power));
                (moment(1), moment(2) - moment(1).powi(2))
            });
            prop_assert!((wide_mean - mean).abs() < 1e-3 * (1.0 + variance.sqrt()));
            prop_assert!((wide_variance / (variance + (0.4 * mean.max(0.0)).powi(2)) - 1.0).abs() < 1e-2);
        }

        #[test]
        fn quantiles_solve_the_cdf_even_between_narrow_modes(mixture in mixtures(-9.0..2.0)) {
            assert_solved(&mixture);
        }

        /// With equal weights, the flat stretches of the CDF lie exactly at some of the levels.
        #[test]
        fn quantiles_solve_the_cdf_of_pooled_members(
            count in prop::sample::select(vec![10, 20, 50]),
            members in prop::collection::vec((0.0..5.0_f64, -6.0..-2.0_f64, 0.1..0.9), 50),
        ) {
            let component = |&(log_flow, log_width, asymmetry): &(f64, f64, f64)| Component {
                weight: 1.0 / count as f64,
                location: log_flow.exp(),
                scale: log_width.exp(),
                asymmetry,
            };
            assert_solved(&Mixture { components: members[..count].iter().map(component).collect() });
        }
    }

    fn assert_solved(mixture: &Mixture) {
        let quantiles = mixture.distribution().quantiles_m3s;
        assert!(quantiles.is_sorted() && quantiles[0] >= 0.0);
        for (level, flow) in QUANTILE_LEVELS.into_iter().zip(quantiles.map(f64::from)) {
            let cdf = |factor: f64| mixture.cdf_and_density(flow * factor).0;
            let slack = 1e-4 * level.min(1.0 - level);
            assert!(
                cdf(1.0 + 1e-6) >= level - slack && (flow == 0.0 || cdf(1.0 - 1e-6) <= level + slack),
                "{level}"
            );
        }
    }
}
