//! Named weights, either randomly initialised for training or read from a model file.

use std::collections::BTreeMap;

use candle_core::{DType, Result, Tensor, Var, bail};
use candle_nn::Linear;
use rand::Rng as _;

use crate::{device, seeded};

/// A network requests its weights by name, so the same code builds it for training and for inference.
#[derive(Clone, Default)]
pub struct Weights {
    pub(crate) tensors: BTreeMap<String, Tensor>,
    /// Set for a new network: missing weights are then randomly initialised and track gradients.
    seed: Option<u64>,
}

impl Weights {
    pub fn fresh(seed: u64) -> Self {
        Self { tensors: BTreeMap::new(), seed: Some(seed) }
    }

    pub(crate) fn fixed(tensors: BTreeMap<String, Tensor>) -> Self {
        Self { tensors, seed: None }
    }

    /// A copy of the current values that does not track gradients.
    pub fn snapshot(&self) -> Result<Self> {
        let copy = |(name, tensor): (&String, &Tensor)| Ok((name.clone(), tensor.detach().copy()?));
        Ok(Self::fixed(self.tensors.iter().map(copy).collect::<Result<_>>()?))
    }

    /// A copy that tracks gradients, so that training can start from it.
    pub fn trainable(&self) -> Result<Self> {
        let variable = |(name, tensor): (&String, &Tensor)| {
            Ok((name.clone(), Var::from_tensor(&tensor.detach())?.into_inner()))
        };
        Ok(Self::fixed(self.tensors.iter().map(variable).collect::<Result<_>>()?))
    }

    /// Adds another set of weights under a prefix that is empty or ends in `/`.
    pub fn with_part(mut self, prefix: &str, part: &Self) -> Self {
        self.tensors.extend(part.iter().map(|(name, tensor)| (format!("{prefix}{name}"), tensor.clone())));
        self
    }

    /// The weights under `prefix`: the inverse of [`Weights::with_part`].
    pub fn part(&self, prefix: &str) -> Self {
        let in_part = |(name, tensor): (&str, &Tensor)| {
            Some((name.strip_prefix(prefix).filter(|rest| !rest.contains('/'))?.to_owned(), tensor.clone()))
        };
        Self::fixed(self.iter().filter_map(in_part).collect())
    }

    /// Inserts `count` rows of zeros into a matrix, before row `at`.
    pub fn insert_rows(&mut self, name: &str, at: usize, count: usize) -> Result<()> {
        let Some(matrix) = self.tensors.get_mut(name) else { bail!("the model has no weight {name}") };
        let (before, after) = (matrix.narrow(0, 0, at)?, matrix.narrow(0, at, matrix.dim(0)? - at)?);
        *matrix = Tensor::cat(&[before.pad_with_zeros(0, 0, count)?, after], 0)?;
        Ok(())
    }

    /// Adds a tensor that is not learned. A `/` in its name excludes it from the network's [`Weights::part`].
    pub fn with(mut self, name: &str, tensor: Tensor) -> Self {
        self.tensors.insert(name.to_owned(), tensor);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.tensors.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Tensor)> {
        self.tensors.iter().map(|(name, tensor)| (name.as_str(), tensor))
    }

    /// Returns the named weight. In a new one, element `i` is drawn uniformly within `spread` of `centre(i)`.
    pub fn get(
        &mut self,
        name: &str,
        shape: &[usize],
        spread: f32,
        centre: impl Fn(usize) -> f32,
    ) -> Result<Tensor> {
        match (self.tensors.get(name), self.seed) {
            (Some(tensor), _) if tensor.dims() == shape && tensor.dtype() == DType::F32 => Ok(tensor.clone()),
            (None, Some(seed)) => {
                let mut rng = seeded(name, &[seed]);
                let draw = |i| centre(i) + spread * rng.random_range(-1.0..1.0_f32);
                let values: Vec<f32> = (0..shape.iter().product()).map(draw).collect();
                let tensor = Var::from_vec(values, shape, device())?.into_inner();
                self.tensors.insert(name.to_owned(), tensor.clone());
                Ok(tensor)
            }
            _ => bail!("the model has no weight {name} of shape {shape:?}"),
        }
    }

    /// A linear layer, with initial weights scaled by `gain` and initial biases `bias(output)`.
    pub fn linear(
        &mut self,
        name: &str,
        [inputs, outputs]: [usize; 2],
        gain: f32,
        bias: impl Fn(usize) -> f32,
    ) -> Result<Linear> {
        let spread = gain / (inputs as f32).sqrt();
        let weight = self.get(&format!("{name}.weight"), &[outputs, inputs], spread, |_| 0.0)?;
        Ok(Linear::new(weight, Some(self.get(&format!("{name}.bias"), &[outputs], 0.0, bias)?)))
    }
}

/// ln(1 + eˣ), in a form that does not overflow.
pub fn softplus(x: &Tensor) -> Result<Tensor> {
    x.relu()? + (x.abs()?.neg()?.exp()? + 1.0)?.log()?
}
