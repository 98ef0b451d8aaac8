//! The layers that the backbones are made of. On a CPU the two that cost most are each one fused
//! operation; elsewhere they are made of candle's own.

mod dense;
mod edges;

use candle_core::{CpuStorage, D, Layout, Result, Tensor, bail};
pub use dense::{Dense, Mlp};
pub use edges::Edges;

/// Brings each row to a root mean square of 1. The layer after it has the scale.
pub fn normalised(rows: &Tensor) -> Result<Tensor> {
    rows.broadcast_div(&(rows.sqr()?.mean_keepdim(D::Minus1)? + 1e-5)?.sqrt()?)
}

fn values<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let Some((from, to)) = layout.contiguous_offsets() else { bail!("a fused layer needs contiguous input") };
    Ok(&storage.as_slice()?[from..to])
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Both ways must give the same values, and the same gradient for each input.
    pub fn assert_alike(inputs: &[&Tensor], fused: &Tensor, plain: &Tensor) -> Result<()> {
        let gap = |a: &Tensor, b: &Tensor| (a - b)?.abs()?.max_all()?.to_scalar::<f32>();
        assert!(gap(fused, plain)? < 1e-5);
        let (fused, plain) = (fused.sin()?.sum_all()?.backward()?, plain.sin()?.sum_all()?.backward()?);
        for input in inputs {
            assert!(gap(fused.get(input).unwrap(), plain.get(input).unwrap())? < 1e-4);
        }
        Ok(())
    }
}
