//! A matrix product with its bias, and optionally a ReLU.

use candle_core::{CpuStorage, CustomOp2, CustomOp3, Layout, Module, Result, Shape, Tensor};
use learn::{
    Weights,
    matmul::{Matrix, add_product},
};

use super::values;

/// A fully connected layer over the last dimension.
pub struct Dense {
    /// `[inputs, outputs]`
    weight: Tensor,
    pub(crate) bias: Tensor,
    has_relu: bool,
}

impl Dense {
    /// Initialises the layer so that its outputs are about `gain` times the size of its inputs.
    pub fn new(weights: &mut Weights, name: &str, shape: [usize; 2], gain: f32) -> Result<Self> {
        Self::with_bias(weights, name, shape, gain, |_| 0.0)
    }

    pub fn with_bias(
        weights: &mut Weights,
        name: &str,
        shape: [usize; 2],
        gain: f32,
        bias: impl Fn(usize) -> f32,
    ) -> Result<Self> {
        Ok(Self {
            weight: weights.get(
                &format!("{name}.weight"),
                &shape,
                gain * (3.0 / shape[0] as f32).sqrt(),
                |_| 0.0,
            )?,
            bias: weights.get(&format!("{name}.bias"), &shape[1..], 0.0, bias)?,
            has_relu: false,
        })
    }

    fn plain(&self, input: &Tensor) -> Result<Tensor> {
        let output = input.broadcast_matmul(&self.weight)?.broadcast_add(&self.bias)?;
        if self.has_relu { output.relu() } else { Ok(output) }
    }
}

impl Module for Dense {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        if !input.device().is_cpu() {
            return self.plain(input);
        }
        input.contiguous()?.apply_op3(&self.weight, &self.bias, Fused { has_relu: self.has_relu })
    }
}

/// Two layers with a ReLU between them. The hidden layer is twice as wide as the input.
pub struct Mlp([Dense; 2]);

impl Mlp {
    /// The output is initialised small, because it is used as a residual.
    pub fn new(weights: &mut Weights, name: &str, width: usize) -> Result<Self> {
        let inner = Dense::new(weights, &format!("{name}.inner"), [width, 2 * width], 1.0)?;
        Ok(Self([
            Dense { has_relu: true, ..inner },
            Dense::new(weights, &format!("{name}.outer"), [2 * width, width], 0.4)?,
        ]))
    }
}

impl Module for Mlp {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        input.apply(&self.0[0])?.apply(&self.0[1])
    }
}

struct Fused {
    has_relu: bool,
}

impl CustomOp3 for Fused {
    fn name(&self) -> &'static str {
        "dense"
    }

    fn cpu_fwd(
        &self,
        input: &CpuStorage,
        input_layout: &Layout,
        weight: &CpuStorage,
        weight_layout: &Layout,
        bias: &CpuStorage,
        bias_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let ((inputs, outputs), mut shape) = (weight_layout.shape().dims2()?, input_layout.dims().to_vec());
        let input = values(input, input_layout)?;
        let mut output = values(bias, bias_layout)?.repeat(input.len() / inputs);
        add_product(
            &mut output,
            Matrix::new(input, inputs),
            Matrix::new(values(weight, weight_layout)?, outputs),
        );
        if self.has_relu {
            for value in &mut output {
                // Unlike `max`, this keeps NaN, so that it is detected later.
                *value = if *value < 0.0 { 0.0 } else { *value };
            }
        }
        shape[input_layout.dims().len() - 1] = outputs;
        Ok((CpuStorage::F32(output), shape.into()))
    }

    fn bwd(
        &self,
        input: &Tensor,
        weight: &Tensor,
        _: &Tensor,
        output: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let ((inputs, outputs), gradient) = (weight.dims2()?, gradient.contiguous()?);
        let gradient =
            if self.has_relu { gradient.apply_op2_no_bwd(output, &ReluGradient)? } else { gradient };
        let gradient = gradient.reshape(((), outputs))?;
        // A product with ones sums the rows far faster than `sum` does.
        let ones = Tensor::ones((1, gradient.dim(0)?), gradient.dtype(), gradient.device())?;
        Ok((
            Some(gradient.matmul(&weight.detach().t()?.contiguous()?)?.reshape(input.shape())?),
            Some(input.detach().reshape(((), inputs))?.t()?.matmul(&gradient)?),
            Some(ones.matmul(&gradient)?.squeeze(0)?),
        ))
    }
}

/// The backward pass of ReLU: keeps the gradient where the output is above zero.
struct ReluGradient;

impl CustomOp2 for ReluGradient {
    fn name(&self) -> &'static str {
        "where-active"
    }

    fn cpu_fwd(
        &self,
        gradient: &CpuStorage,
        layout: &Layout,
        output: &CpuStorage,
        output_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let pairs = values(gradient, layout)?.iter().zip(values(output, output_layout)?);
        let kept = pairs.map(|(&gradient, &output)| if output > 0.0 { gradient } else { 0.0 });
        Ok((CpuStorage::F32(kept.collect()), layout.shape().clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layers::tests::assert_same_values_and_gradients;

    #[test]
    fn the_fused_layer_matches_the_plain_one() -> Result<()> {
        let mut weights = Weights::fresh(1);
        let input = weights.get("input", &[2, 7, 5], 1.0, |_| 0.0)?;
        for has_relu in [false, true] {
            let dense = Dense {
                has_relu,
                ..Dense::with_bias(&mut weights, "dense", [5, 3], 1.0, |i| 0.1 * i as f32)?
            };
            assert_same_values_and_gradients(
                &[&input, &dense.weight, &dense.bias],
                &dense.forward(&input)?,
                &dense.plain(&input)?,
            )?;
        }
        Ok(())
    }
}
