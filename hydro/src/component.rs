//! One component of a flow mixture.

/// An asymmetric Laplace distribution with location μ, scale b and asymmetry τ. Its density is
/// τ(1-τ)/b · exp(-τ(y-μ)/b) above μ, and τ(1-τ)/b · exp(-(1-τ)(μ-y)/b) below μ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Component {
    pub weight: f64,
    pub location: f64,
    pub scale: f64,
    pub asymmetry: f64,
}

impl Component {
    /// Keeps the mean, and adds the variance of an error whose standard deviation is `share` times the mean.
    #[inline]
    pub fn widened(self, share: f64) -> Self {
        if share == 0.0 {
            return self;
        }
        let (upper, lower) = (1.0 / self.asymmetry, 1.0 / (1.0 - self.asymmetry));
        let mean = self.location + self.scale * (upper - lower);
        let scale =
            (self.scale.powi(2) + (share * mean.max(0.0)).powi(2) / (upper * upper + lower * lower)).sqrt();
        Self { location: mean - scale * (upper - lower), scale, ..self }
    }

    #[cfg(test)]
    pub fn cdf_and_density(&self, flow: f64) -> (f64, f64) {
        let (z, tau) = ((flow - self.location) / self.scale, self.asymmetry);
        let decay = (z * if z < 0.0 { 1.0 - tau } else { -tau }).exp();
        let cdf = if z < 0.0 { tau * decay } else { 1.0 - (1.0 - tau) * decay };
        (cdf, tau * (1.0 - tau) / self.scale * decay)
    }

    /// The mean of max(flow, 0), which is the integral of 1 - CDF from zero up.
    pub fn mean(&self) -> f64 {
        let &Self { location, scale, asymmetry: tau, .. } = self;
        let upper = (1.0 - tau) * scale / tau;
        if location < 0.0 {
            return upper * (tau * location / scale).exp();
        }
        location + upper + tau * scale / (1.0 - tau) * ((-(1.0 - tau) * location / scale).exp() - 1.0)
    }
}
