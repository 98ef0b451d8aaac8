//! A countable mixture of asymmetric Laplacians (CMAL), in closed form. Nothing is sampled, and
//! probability below zero flow counts as zero flow.

use gauges::{FlowDistribution, QUANTILE_LEVELS};

/// The solver stops when the level is met this closely, relative to the nearer tail.
const TOLERANCE: f64 = 1e-8;

/// Its density is τ(1-τ)/b · exp(-τ(y-μ)/b) above the location μ and τ(1-τ)/b · exp(-(1-τ)(μ-y)/b)
/// below it, with scale b and asymmetry τ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Component {
    pub weight: f64,
    pub location: f64,
    pub scale: f64,
    pub asymmetry: f64,
}

impl Component {
    fn cdf_and_density(&self, flow: f64) -> (f64, f64) {
        let (z, tau) = ((flow - self.location) / self.scale, self.asymmetry);
        let decay = (z * if z < 0.0 { 1.0 - tau } else { -tau }).exp();
        let cdf = if z < 0.0 { tau * decay } else { 1.0 - (1.0 - tau) * decay };
        (cdf, tau * (1.0 - tau) / self.scale * decay)
    }

    /// The mean of max(flow, 0), which is the integral of 1 - CDF from zero up.
    fn mean(&self) -> f64 {
        let &Self { location, scale, asymmetry: tau, .. } = self;
        let (above, below) = (location.max(0.0), location.min(0.0));
        let upper = (1.0 - tau) * scale / tau * (tau * below / scale).exp();
        above + upper + tau * scale / (1.0 - tau) * (-(1.0 - tau) * above / scale).exp_m1()
    }
}

/// One day's flow in m³/s. Pooling weather members averages their CDFs, so a pooled forecast is
/// just a mixture with more components.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mixture {
    pub(crate) components: Vec<Component>,
}

impl Mixture {
    pub fn mean_m3s(&self) -> f64 {
        self.components.iter().map(|component| component.weight * component.mean()).sum()
    }

    pub(crate) fn cdf_and_density(&self, flow_m3s: f64) -> (f64, f64) {
        self.components.iter().fold((0.0, 0.0), |sum, component| {
            let (cdf, density) = component.cdf_and_density(flow_m3s);
            (sum.0 + component.weight * cdf, sum.1 + component.weight * density)
        })
    }

    /// The flows at rising `levels`. Each is solved by Newton's method on the log-odds, which are
    /// nearly straight in both tails, starting from the one before and kept inside a bracket.
    pub fn quantiles_m3s<const N: usize>(&self, levels: [f64; N]) -> [f32; N] {
        let ceiling =
            self.components.iter().map(|c| c.location + 30.0 * c.scale / c.asymmetry).fold(0.0, f64::max);
        let dry = self.cdf_and_density(0.0).0;
        let (mut floor, mut flow) = (0.0, self.mean_m3s().min(ceiling));
        let (mut cdf, mut density) = self.cdf_and_density(flow);
        levels.map(|level| {
            if level <= dry {
                return 0.0;
            }
            let (mut low, mut high) = (floor, ceiling);
            for attempt in 0..200 {
                if (cdf - level).abs() <= TOLERANCE * level.min(1.0 - level) || high - low <= 1e-12 * high {
                    break;
                }
                *(if cdf < level { &mut low } else { &mut high }) = flow;
                let log_odds_gap = (cdf * (1.0 - level) / (level * (1.0 - cdf))).ln();
                let newton = flow - log_odds_gap * cdf * (1.0 - cdf) / density;
                // Newton can circle between two humps, so after a fair try every other step halves.
                let trusted = low < newton && newton < high && (attempt < 8 || attempt % 2 == 1);
                flow = if trusted { newton } else { f64::midpoint(low, high) };
                (cdf, density) = self.cdf_and_density(flow);
            }
            floor = flow;
            flow as f32
        })
    }

    pub fn distribution(&self) -> FlowDistribution {
        FlowDistribution {
            mean_m3s: self.mean_m3s() as f32,
            quantiles_m3s: self.quantiles_m3s(QUANTILE_LEVELS),
        }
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

    /// The integral of `f` times the density of Klotz et al. (2022), written out on its own.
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
        fn quantiles_solve_the_cdf_even_between_narrow_humps(mixture in mixtures(-9.0..2.0)) {
            let quantiles = mixture.distribution().quantiles_m3s;
            prop_assert!(quantiles.is_sorted() && quantiles[0] >= 0.0);
            for (level, flow) in QUANTILE_LEVELS.into_iter().zip(quantiles.map(f64::from)) {
                let cdf = |factor: f64| mixture.cdf_and_density(flow * factor).0;
                prop_assert!(cdf(1.0 + 1e-6) >= level - 1e-7 && (flow == 0.0 || cdf(1.0 - 1e-6) <= level + 1e-7));
            }
        }
    }
}
