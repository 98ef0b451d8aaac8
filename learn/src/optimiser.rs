//! Muon (Jordan et al. 2024) for the large matrices, and AdamW for all other weights.

use candle_core::{Result, Tensor, Var};
use rayon::prelude::*;

use crate::Weights;

/// A matrix is orthogonalised if both its sides are at least this long.
const MIN_MATRIX_SIDE: usize = 24;
const MOMENTUM: f64 = 0.9;
const SQUARES_MOMENTUM: f64 = 0.99;
/// The only regularisation. Dropout scored worse, and made the river's prediction intervals too wide.
const WEIGHT_DECAY: f64 = 0.1;
/// The root mean square of Muon's update. It is close to Adam's, so one learning rate serves both.
const UPDATE_RMS: f64 = 0.5;

/// A weight with the running means of its gradient and of its squared gradient.
struct Parameter {
    name: String,
    weight: Var,
    mean: Tensor,
    squares: Tensor,
}

pub struct Optimiser {
    parameters: Vec<Parameter>,
}

impl Optimiser {
    pub fn new(weights: &Weights) -> Result<Self> {
        let parameter = |(name, weight): (&str, &Tensor)| {
            let (mean, squares) = (weight.zeros_like()?, weight.zeros_like()?);
            Ok(Parameter { name: name.to_owned(), weight: Var::from_tensor(weight)?, mean, squares })
        };
        Ok(Self { parameters: weights.iter().map(parameter).collect::<Result<_>>()? })
    }

    pub fn variables(&self) -> Vec<Var> {
        self.parameters.iter().map(|parameter| parameter.weight.clone()).collect()
    }

    /// The weights and the running means, for a checkpoint.
    pub fn state(&self) -> Weights {
        let named = self.parameters.iter().flat_map(|Parameter { name, weight, mean, squares }| {
            [("now", weight.as_tensor()), ("mean", mean), ("squares", squares)]
                .map(|(part, tensor)| (format!("{part}/{name}"), tensor.clone()))
        });
        Weights::fixed(named.collect())
    }

    pub fn restore(&mut self, state: &Weights) -> Result<()> {
        let mut state = state.clone();
        for parameter in &mut self.parameters {
            let mut part = |part: &str| {
                state.get(&format!("{part}/{}", parameter.name), parameter.weight.dims(), 0.0, |_| 0.0)
            };
            parameter.weight.set(&part("now")?)?;
            (parameter.mean, parameter.squares) = (part("mean")?, part("squares")?);
        }
        Ok(())
    }

    /// `gradients` are in the order of [`Self::variables`], and `steps` includes the current step.
    pub fn step(&mut self, gradients: &[Tensor], learning_rate: f64, steps: usize) -> Result<()> {
        self.parameters.par_iter_mut().zip(gradients).with_max_len(1).try_for_each(|(parameter, gradient)| {
            let update = parameter.update(&gradient.detach(), steps as i32)?;
            let decayed = (parameter.weight.detach() * (1.0 - learning_rate * WEIGHT_DECAY))?;
            parameter.weight.set(&(decayed - (update * learning_rate)?)?)
        })
    }
}

impl Parameter {
    fn update(&mut self, gradient: &Tensor, steps: i32) -> Result<Tensor> {
        let blend = |old: &Tensor, new: &Tensor, decay: f64| (old * decay)? + (new * (1.0 - decay))?;
        self.mean = blend(&self.mean, gradient, MOMENTUM)?;
        match *gradient.dims() {
            [rows, columns] if rows.min(columns) >= MIN_MATRIX_SIDE => {
                orthogonalised(&blend(&self.mean, gradient, MOMENTUM)?)?
                    * (UPDATE_RMS * (rows.max(columns) as f64).sqrt())
            }
            _ => {
                self.squares = blend(&self.squares, &gradient.sqr()?, SQUARES_MOMENTUM)?;
                let rms = ((&self.squares / (1.0 - SQUARES_MOMENTUM.powi(steps)))?.sqrt()? + 1e-8)?;
                (&self.mean / (1.0 - MOMENTUM.powi(steps)))? / rms
            }
        }
    }
}

/// The matrix with every singular value brought near 1, by Newton-Schulz iteration.
fn orthogonalised(matrix: &Tensor) -> Result<Tensor> {
    if matrix.dim(0)? > matrix.dim(1)? {
        return orthogonalised(&matrix.t()?.contiguous()?)?.t()?.contiguous();
    }
    let mut x = (matrix / (f64::from(matrix.sqr()?.sum_all()?.to_scalar::<f32>()?).sqrt() + 1e-12))?;
    for _ in 0..5 {
        let gram = x.matmul(&x.t()?)?;
        let polynomial = ((&gram * -4.775)? + (gram.matmul(&gram)? * 2.0315)?)?;
        x = ((&x * 3.4445)? + polynomial.matmul(&x)?)?;
    }
    Ok(x)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orthogonalising_evens_out_rows_of_very_different_size() -> Result<()> {
        let sizes = Tensor::from_iter((0..24).map(|row| 0.9_f32.powi(row)), &candle_core::Device::Cpu)?;
        let matrix = Weights::fresh(1).get("m", &[96, 24], 1.0, |_| 0.0)?.broadcast_mul(&sizes)?;
        let even = orthogonalised(&matrix)?;
        assert_eq!(even.dims(), matrix.dims());
        for (row, products) in even.t()?.matmul(&even)?.to_vec2::<f32>()?.iter().enumerate() {
            for (column, product) in products.iter().enumerate() {
                assert!((product - f32::from(row == column)).abs() < 0.55, "{row}, {column}: {product}");
            }
        }
        Ok(())
    }
}
