//! Distributions of annual maxima. L-moment fits follow Hosking and Wallis (1997), and
//! log-Pearson III the plain moments of Bulletin 17.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};
use statrs::{
    consts::EULER_MASCHERONI,
    distribution::{ContinuousCDF, Normal},
    function::gamma::{gamma, gamma_lr},
};
use utoipa::ToSchema;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Distribution {
    Gev,
    /// The default: with no shape to estimate, its rare levels are the steadiest on short records.
    #[default]
    Gumbel,
    Lp3,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum FitError {
    #[error("a fit needs at least 4 annual maxima")]
    TooFew,
    #[error("the annual maxima are (all but one) the same, so no flow is rarer than another")]
    NoSpread,
    #[error("log-Pearson III cannot take years of zero flow; use gev or gumbel")]
    ZeroFlow,
}

/// Unbiased sample L-moments.
#[derive(Clone, Copy, Debug)]
pub struct LMoments {
    pub l1: f64,
    pub l2: f64,
    /// L-skewness.
    pub t3: f64,
}

impl LMoments {
    pub fn of(sample: &[f64]) -> Self {
        let mut sorted = sample.to_vec();
        sorted.sort_by(f64::total_cmp);
        let n = sorted.len() as f64;
        let (mut b0, mut b1, mut b2) = (0.0, 0.0, 0.0);
        for (rank, value) in sorted.into_iter().enumerate() {
            let rank = rank as f64;
            b0 += value / n;
            b1 += value / n * rank / (n - 1.0);
            b2 += value / n * rank * (rank - 1.0) / ((n - 1.0) * (n - 2.0));
        }
        let l2 = 2.0 * b1 - b0;
        Self { l1: b0, l2, t3: (6.0 * b2 - 6.0 * b1 + b0) / l2 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    /// `shape` has Hosking's sign: negative is a heavy tail.
    Gev {
        location: f64,
        scale: f64,
        shape: f64,
    },
    Gumbel {
        location: f64,
        scale: f64,
    },
    Lp3 {
        mean_log10: f64,
        sd_log10: f64,
        skew_log10: f64,
    },
}

impl Fit {
    pub fn new(distribution: Distribution, maxima: &[f64]) -> Result<Self, FitError> {
        if maxima.len() < 4 {
            return Err(FitError::TooFew);
        }
        let moments = LMoments::of(maxima);
        if moments.l2 <= 1e-9 * moments.l1.abs() || moments.t3.abs() > 1.0 - 1e-9 {
            return Err(FitError::NoSpread);
        }
        match distribution {
            Distribution::Gev => Ok(Self::gev(moments)),
            Distribution::Gumbel => Ok(Self::gumbel(moments)),
            Distribution::Lp3 => Self::lp3(maxima),
        }
    }

    fn gumbel(moments: LMoments) -> Self {
        let scale = moments.l2 / LN_2;
        Self::Gumbel { location: moments.l1 - EULER_MASCHERONI * scale, scale }
    }

    fn gev(moments: LMoments) -> Self {
        let decay = |base: f64, shape: f64| -(-shape * base.ln()).exp_m1();
        let skewness = |shape| 2.0 * decay(3.0, shape) / decay(2.0, shape) - 3.0;
        let shape = bisect(-1.0, 50.0, |shape| skewness(shape) < moments.t3);
        if shape.abs() < 1e-7 {
            return Self::gumbel(moments);
        }
        let scale = moments.l2 * shape / (decay(2.0, shape) * gamma(1.0 + shape));
        Self::Gev { location: moments.l1 - scale * (1.0 - gamma(1.0 + shape)) / shape, scale, shape }
    }

    fn lp3(maxima: &[f64]) -> Result<Self, FitError> {
        if maxima.iter().any(|&flow| flow <= 0.0) {
            return Err(FitError::ZeroFlow);
        }
        let n = maxima.len() as f64;
        let mean_log10 = maxima.iter().map(|flow| flow.log10()).sum::<f64>() / n;
        let central = |power| maxima.iter().map(|flow| (flow.log10() - mean_log10).powi(power)).sum::<f64>();
        let sd_log10 = (central(2) / (n - 1.0)).sqrt();
        let skew_log10 = n * central(3) / ((n - 1.0) * (n - 2.0) * sd_log10.powi(3));
        Ok(Self::Lp3 { mean_log10, sd_log10, skew_log10 })
    }

    /// The flow that a year's maximum passes once in `return_period_years` (above 1) on average.
    pub fn return_level(&self, return_period_years: f64) -> f64 {
        let level = 1.0 - 1.0 / return_period_years;
        match *self {
            Self::Gev { location, scale, shape } => {
                location + scale * (1.0 - (-level.ln()).powf(shape)) / shape
            }
            Self::Gumbel { location, scale } => location - scale * (-level.ln()).ln(),
            Self::Lp3 { mean_log10, sd_log10, skew_log10 } => {
                10_f64.powf(mean_log10 + sd_log10 * pearson3_quantile(skew_log10, level))
            }
        }
    }
}

/// The quantile of a Pearson III distribution with mean 0 and standard deviation 1.
fn pearson3_quantile(skew: f64, level: f64) -> f64 {
    if skew.abs() < 0.01 {
        // The gamma form loses its precision here, where one Cornish-Fisher term is enough.
        let normal = Normal::standard().inverse_cdf(level);
        return normal + (normal * normal - 1.0) * skew / 6.0;
    }
    if skew < 0.0 {
        return -pearson3_quantile(-skew, 1.0 - level);
    }
    let shape = 4.0 / (skew * skew);
    let spread = shape.sqrt();
    (bisect(0.0, shape + 40.0 * spread + 40.0, |x| gamma_lr(shape, x) > level) - shape) / spread
}

/// The point between `low` and `high` at which `is_past` turns true.
fn bisect(mut low: f64, mut high: f64, is_past: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..42 {
        let middle = f64::midpoint(low, high);
        if is_past(middle) { high = middle } else { low = middle }
    }
    f64::midpoint(low, high)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn pearson3_matches_the_published_frequency_factors() {
        // Bulletin 17B, appendix 3: skew, non-exceedance probability, frequency factor.
        for (skew, level, factor) in
            [(0.0, 0.99, 2.326_35), (1.0, 0.99, 3.022_56), (-1.0, 0.99, 1.588_38), (2.0, 0.5, -0.306_85)]
        {
            assert!((pearson3_quantile(skew, level) - factor).abs() < 1e-5, "skew {skew}");
        }
    }

    #[test]
    fn unfit_samples_are_refused() {
        assert_eq!(Fit::new(Distribution::Gev, &[5.0; 10]), Err(FitError::NoSpread));
        assert_eq!(Fit::new(Distribution::Gev, &[0.0, 0.0, 0.0, 0.0, 9.0]), Err(FitError::NoSpread));
        assert_eq!(Fit::new(Distribution::Lp3, &[0.0, 1.0, 2.0, 9.0]), Err(FitError::ZeroFlow));
        assert_eq!(Fit::new(Distribution::Gumbel, &[1.0, 2.0]), Err(FitError::TooFew));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn levels_rise_with_the_period_and_follow_the_unit(maxima in prop::collection::vec(1.0..1e3_f64, 8..60)) {
            let scaled: Vec<f64> = maxima.iter().map(|flow| flow * 35.3).collect();
            for distribution in [Distribution::Gev, Distribution::Gumbel, Distribution::Lp3] {
                let (fit, scaled) = (Fit::new(distribution, &maxima)?, Fit::new(distribution, &scaled)?);
                prop_assert!(fit.return_level(2.0) < fit.return_level(5.0));
                prop_assert!((scaled.return_level(20.0) / fit.return_level(20.0) - 35.3).abs() < 1e-4);
            }
        }
    }
}
