//! The CMAL head (Klotz et al. 2022): from a hidden state to a day's mixture, and its loss.

use candle_core::{Result, Tensor};
use candle_nn::{Linear, ops};
use learn::{Weights, softplus};

use crate::{
    component::Component,
    throughput::{RAIN_DAYS, THROUGHPUT_WIDTH},
};

/// The likelihood alone can cover a flood peak with a wide tail. The squared error of the mean, weighted as
/// in the NSE, makes the model predict the peak itself.
const SQUARED_ERROR_WEIGHT: f64 = 6.0;

/// Alerts depend on the chance of passing a high flow, which the likelihood of ordinary days hardly tests.
const EXCEEDANCE_WEIGHT: f64 = 10.0;

/// The largest throughput share. It is above 1 since rain gauges undercatch and a river can keep rising.
const MAX_SHARE: f64 = 1.5;

pub struct Head(Linear);

/// A batch of mixtures. Each tensor is `[components, rows]`, in units of the scaled flow.
pub struct Mixtures {
    /// The weights sum to 1 over the components.
    log_weight: Tensor,
    location: Tensor,
    /// At least 0.001.
    scale: Tensor,
    /// Between 0.01 and 0.99.
    asymmetry: Tensor,
}

/// The training targets of a batch. Each tensor is `[rows]` and finite.
pub struct Targets {
    pub flow: Tensor,
    /// Sums to 1 over the scored rows, and is 0 on the others.
    pub weight: Tensor,
    /// The standard deviation of the flow in the row's basin.
    pub basin_std: Tensor,
    /// A flow that the basin passes on only a few days a year.
    pub high_flow: Tensor,
}

impl Head {
    pub fn new(weights: &mut Weights, cells: usize, components: usize) -> Result<Self> {
        // The rain's throughput shares start near zero.
        let bias = |output| if output < RAIN_DAYS { -3.0 } else { 0.0 };
        Ok(Self(weights.linear("head", [cells, THROUGHPUT_WIDTH + 4 * components], 1.0, bias)?))
    }

    /// Computes the mixtures from `hidden [rows, cells]` and the rows' [`crate::throughput::Throughput::tensor`].
    pub fn forward(&self, hidden: &Tensor, throughput: &Tensor) -> Result<Mixtures> {
        let raw = with_rows_last(&self.0, &hidden.t()?)?;
        let shares = (ops::sigmoid(&raw.narrow(0, 0, THROUGHPUT_WIDTH)?)? * MAX_SHARE)?;
        let passed = ((shares * throughput.narrow(0, 0, THROUGHPUT_WIDTH)?)?.sum(0)?
            + throughput.get(THROUGHPUT_WIDTH)?)?;
        let raw = raw.narrow(0, THROUGHPUT_WIDTH, raw.dim(0)? - THROUGHPUT_WIDTH)?.chunk(4, 0)?;
        Mixtures::new([&raw[0], &raw[1], &raw[2], &raw[3]], &passed, 1.0)
    }
}

/// Applies a layer to `[inputs, rows]`. With the rows last, every later operation runs over long contiguous stretches.
pub fn with_rows_last(layer: &Linear, inputs: &Tensor) -> Result<Tensor> {
    let product = layer.weight().matmul(inputs)?;
    layer.bias().map_or(Ok(product.clone()), |bias| product.broadcast_add(&bias.unsqueeze(1)?))
}

impl Mixtures {
    /// `raw` holds the unbounded weights, locations, scales and asymmetries. The flow that was `passed` through is
    /// added to the locations. The scales grow with it, from `least_scale` at zero.
    pub fn new(raw: [&Tensor; 4], passed: &Tensor, least_scale: f64) -> Result<Self> {
        Ok(Self {
            log_weight: ops::log_softmax(raw[0], 0)?,
            location: raw[1].broadcast_add(passed)?,
            scale: (softplus(&(raw[2] - 2.0)?)?.broadcast_mul(&(passed + least_scale)?)? + 0.001)?,
            asymmetry: ops::sigmoid(raw[3])?.affine(0.98, 0.01)?,
        })
    }

    /// `len` rows from `start`, without their gradient.
    pub fn detached_rows(&self, start: usize, len: usize) -> Result<Self> {
        let part = |all: &Tensor| all.detach().narrow(1, start, len)?.contiguous();
        Ok(Self {
            log_weight: part(&self.log_weight)?,
            location: part(&self.location)?,
            scale: part(&self.scale)?,
            asymmetry: part(&self.asymmetry)?,
        })
    }

    /// `mean` is that of these mixtures. Rows count more, by up to `emphasis` times their weight, where the model
    /// itself expects a high flow. Weights that depended on the observed flow would bias the probabilities.
    pub fn loss(&self, mean: &Tensor, targets: &Targets, emphasis: f64) -> Result<Tensor> {
        let squared_error = ((mean - &targets.flow)? / (&targets.basin_std + 0.1)?)?.sqr()?;
        let height = (mean.detach() / (&targets.high_flow + 0.01)?)?.minimum(1.0)?;
        let likelihood = (self.log_likelihood(&targets.flow)? * height.affine(emphasis, 1.0)?)?;
        let exceedance = (self.exceedance_log_likelihood(targets)? * EXCEEDANCE_WEIGHT)?;
        ((((squared_error * SQUARED_ERROR_WEIGHT)? - likelihood)? - exceedance)? * &targets.weight)?.sum_all()
    }

    /// The log of the chance that the mixture gave to the side of `high_flow` on which the flow fell.
    fn exceedance_log_likelihood(&self, targets: &Targets) -> Result<Tensor> {
        let (tau, rest) = (&self.asymmetry, &(1.0 - &self.asymmetry)?);
        let z = (self.location.neg()?.broadcast_add(&targets.high_flow)? / &self.scale)?;
        let (upper, lower) = ((tau * z.relu()?)?.neg()?.exp()?, (rest * z.neg()?.relu()?)?.neg()?.exp()?);
        let chance = (((rest * upper)? + (tau * (1.0 - lower)?)?)? * self.log_weight.exp()?)?.sum(0)?;
        let was_below = targets.flow.le(&targets.high_flow)?.to_dtype(chance.dtype())?;
        ((chance * was_below.affine(-2.0, 1.0)?)? + (was_below + 1e-4)?)?.log()
    }

    /// The mean length of the components' upper tails.
    pub fn spread(&self) -> Result<Tensor> {
        ((&self.scale / &self.asymmetry)? * self.log_weight.exp()?)?.sum(0)
    }

    fn log_likelihood(&self, flow: &Tensor) -> Result<Tensor> {
        let tau = &self.asymmetry;
        let z = (self.location.neg()?.broadcast_add(flow)? / &self.scale)?;
        let pinball = ((tau * &z)? + z.neg()?.relu()?)?;
        let log_peak = ((tau * (1.0 - tau)?)? / &self.scale)?.log()?;
        let terms = ((&self.log_weight + log_peak)? - pinball)?;
        let largest = terms.max(0)?.detach();
        terms.broadcast_sub(&largest)?.exp()?.sum(0)?.log()? + largest
    }

    /// The mean of max(flow, 0), as [`crate::Mixture::mean_m3s`] reports it.
    pub fn mean(&self) -> Result<Tensor> {
        let (tau, rest) = (&self.asymmetry, &(1.0 - &self.asymmetry)?);
        let above = self.location.relu()?;
        let below = (&self.location - &above)?;
        let (upper_length, lower_length) = ((&self.scale / tau)?, (&self.scale / rest)?);
        let upper = ((rest * &upper_length)? * (below / &upper_length)?.exp()?)?;
        let lower = ((tau * &lower_length)? * ((above.neg()? / &lower_length)?.exp()? - 1.0)?)?;
        (self.log_weight.exp()? * ((above + upper)? + lower)?)?.sum(0)
    }

    /// `[rows, components]`, still in units of the scaled flow.
    pub fn components(&self) -> Result<Vec<Component>> {
        let parts = [&self.log_weight, &self.location, &self.scale, &self.asymmetry];
        let values = Tensor::stack(&parts, 0)?.flatten_all()?.to_vec1::<f32>()?;
        if !values.iter().all(|value| value.is_finite()) {
            candle_core::bail!("the river model gave a value that is not a number; its file may be damaged");
        }
        let (width, rows) = self.location.dims2()?;
        let mut components = Vec::with_capacity(width * rows);
        for row in 0..rows {
            components.extend((0..width).map(|component| {
                let part = |part: usize| values[(part * width + component) * rows + row];
                Component {
                    weight: part(0).exp().into(),
                    location: part(1).into(),
                    scale: part(2).into(),
                    asymmetry: part(3).into(),
                }
            }));
        }
        Ok(components)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Mixture, throughput::Throughput};

    #[test]
    fn training_and_forecasting_use_the_same_distribution() -> Result<()> {
        let mut weights = Weights::fresh(3);
        let mixtures = Head::new(&mut weights, 4, 3)?.forward(
            &weights.get("hidden", &[50, 4], 3.0, |_| 0.0)?,
            &Throughput::tensor(std::iter::repeat_n(
                Throughput { rain: [0.5; RAIN_DAYS], reading: 0.2, direct: 0.1 },
                50,
            ))?,
        )?;
        let flows = weights.get("flows", &[50], 1.0, |_| 1.0)?;
        let (means, likelihoods) =
            (mixtures.mean()?.to_vec1::<f32>()?, mixtures.log_likelihood(&flows)?.to_vec1::<f32>()?);
        let components = mixtures.components()?;
        assert_eq!(components.len(), 50 * 3);
        for (row, components) in components.chunks(3).enumerate() {
            let mixture = Mixture { components: components.to_vec() };
            let density = mixture.cdf_and_density(flows.to_vec1::<f32>()?[row].into()).1;
            assert!((mixture.mean_m3s() - f64::from(means[row])).abs() < 1e-4);
            assert!((density.ln() - f64::from(likelihoods[row])).abs() < 1e-4);
        }
        Ok(())
    }
}
