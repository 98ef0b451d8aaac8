//! Proportions estimated from few events, with confidence intervals.

use gauges::frequency::CONFIDENCE;
use serde::Serialize;
use statrs::distribution::{Beta, ContinuousCDF};
use utoipa::ToSchema;

/// An estimate with its 90 % Clopper-Pearson confidence interval. A null `value` or `upper` is infinite.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct Estimate {
    pub value: Option<f64>,
    pub lower: f64,
    pub upper: Option<f64>,
}

fn bounds(count: usize, of: usize) -> [f64; 2] {
    let (tail, count, rest) = ((1.0 - CONFIDENCE) / 2.0, count as f64, (of - count) as f64);
    let quantile = |a, b, level, limit| Beta::new(a, b).map_or(limit, |beta| beta.inverse_cdf(level));
    [quantile(count, rest + 1.0, tail, 0.0), quantile(count + 1.0, rest, 1.0 - tail, 1.0)]
}

impl Estimate {
    pub fn share(count: usize, of: usize) -> Option<Self> {
        let [lower, upper] = bounds(count, of);
        (of > 0).then_some(Self { value: Some(count as f64 / of as f64), lower, upper: Some(upper) })
    }

    /// Uses the formula that donors use: (years + 1) / (years with an activation).
    pub fn return_period_years(activated: usize, years: usize) -> Option<Self> {
        let [rarest, commonest] = bounds(activated, years);
        let value = (activated > 0).then(|| (years + 1) as f64 / activated as f64);
        (years > 0).then(|| Self { value, lower: 1.0 / commonest, upper: value.map(|_| 1.0 / rarest) })
    }
}
