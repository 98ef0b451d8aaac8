//! The backbones' layers. On a CPU the two most expensive are each one fused operation. Other devices use
//! candle's operations.

mod dense;
mod edges;

use candle_core::{CpuStorage, D, Layout, Result, Tensor, bail};
pub use dense::{Dense, Mlp};
pub use edges::Edges;

/// RMS normalisation of each row. It has no learned scale, because the next layer supplies one.
pub fn rms_norm(rows: &Tensor) -> Result<Tensor> {
    rows.broadcast_div(&(rows.sqr()?.mean_keepdim(D::Minus1)? + 1e-5)?.sqrt()?)
}

fn values<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let Some((from, to)) = layout.contiguous_offsets() else { bail!("a fused layer needs contiguous input") };
    Ok(&storage.as_slice()?[from..to])
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Asserts that the fused and plain operations give the same values and the same input gradients.
    pub fn assert_same_values_and_gradients(
        inputs: &[&Tensor],
        fused: &Tensor,
        plain: &Tensor,
    ) -> Result<()> {
        let gap = |a: &Tensor, b: &Tensor| (a - b)?.abs()?.max_all()?.to_scalar::<f32>();
        assert!(gap(fused, plain)? < 1e-5);
        let (fused, plain) = (fused.sin()?.sum_all()?.backward()?, plain.sin()?.sum_all()?.backward()?);
        for input in inputs {
            assert!(gap(fused.get(input).unwrap(), plain.get(input).unwrap())? < 1e-4);
        }
        Ok(())
    }
}
