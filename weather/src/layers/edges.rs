//! Weighted sums over a graph in which every receiver has the same number of senders.

use std::sync::Arc;

use candle_core::{CpuStorage, CustomOp2, Layout, Result, Shape, Tensor};
use learn::simd::vectorised;

use super::values;

const SENDERS: usize = 0;
const WEIGHTS: usize = 1;
const RECEIVERS: usize = 2;

#[derive(Clone)]
pub struct Edges {
    /// `[receivers, degree]`
    senders: Arc<[u32]>,
    degree: usize,
}

impl Edges {
    /// `senders` lists the senders of each receiver.
    pub fn new(senders: &[Vec<u32>]) -> Self {
        Self { senders: senders.concat().into(), degree: senders.first().map_or(1, Vec::len).max(1) }
    }

    pub fn count(&self) -> usize {
        self.senders.len()
    }

    pub fn degree(&self) -> usize {
        self.degree
    }

    /// Maps `nodes [batch, senders, channels]` and `weights [edges, channels]` to
    /// `[batch, receivers, channels]`.
    pub fn sum(&self, nodes: &Tensor, weights: &Tensor) -> Result<Tensor> {
        if nodes.device().is_cpu() {
            nodes.contiguous()?.apply_op2(&weights.contiguous()?, self.clone())
        } else {
            self.plain_sum(nodes, weights)
        }
    }

    fn plain_sum(&self, nodes: &Tensor, weights: &Tensor) -> Result<Tensor> {
        let (batch, _, channels) = nodes.dims3()?;
        let sent = nodes.contiguous()?.index_select(&Tensor::new(&*self.senders, nodes.device())?, 1)?;
        sent.broadcast_mul(weights)?.reshape((batch, (), self.degree, channels))?.sum(2)
    }

    /// One loop computes the sum and both its gradients. Each edge of each sample has a row in the senders,
    /// the weights and the receivers. The two `factors`, in that order, are multiplied and added `INTO` the
    /// third.
    fn accumulate<const INTO: usize>(
        &self,
        sizes @ [batch, senders, channels]: [usize; 3],
        factors: [&[f32]; 2],
    ) -> (CpuStorage, Shape) {
        let shapes = [
            vec![batch, senders, channels],
            vec![self.count(), channels],
            vec![batch, self.count() / self.degree, channels],
        ];
        let shape = Shape::from(shapes[INTO].as_slice());
        let mut sums = vec![0.0; shape.elem_count()];
        match channels % 16 {
            0 => self.in_blocks::<INTO, 16>(sizes, factors, &mut sums),
            rest if rest % 2 == 0 => self.in_blocks::<INTO, 2>(sizes, factors, &mut sums),
            _ => self.in_blocks::<INTO, 1>(sizes, factors, &mut sums),
        }
        (CpuStorage::F32(sums), shape)
    }

    /// Rows are too short for a vectorised loop, so they are processed in blocks of one SIMD register.
    fn in_blocks<const INTO: usize, const LANES: usize>(
        &self,
        [batch, senders, channels]: [usize; 3],
        factors: [&[f32]; 2],
        sums: &mut [f32],
    ) {
        let ([left, right], sums) =
            (factors.map(|values| values.as_chunks::<LANES>().0), sums.as_chunks_mut::<LANES>().0);
        let (edges, degree, receivers, blocks) =
            (&*self.senders, self.degree, self.count() / self.degree, channels / LANES);
        vectorised(
            #[inline(always)]
            move || {
                for sample in 0..batch {
                    for (receiver, incoming) in edges.chunks_exact(degree).enumerate() {
                        for block in 0..blocks {
                            for (place, &sender) in incoming.iter().enumerate() {
                                let rows = [
                                    sample * senders + sender as usize,
                                    receiver * degree + place,
                                    sample * receivers + receiver,
                                ];
                                let at = |part: usize| rows[part] * blocks + block;
                                let (a, b) = (left[at([1, 0, 0][INTO])], right[at([2, 2, 1][INTO])]);
                                let mut sum = sums[at(INTO)];
                                for lane in 0..LANES {
                                    sum[lane] += a[lane] * b[lane];
                                }
                                sums[at(INTO)] = sum;
                            }
                        }
                    }
                }
            },
        );
    }
}

impl CustomOp2 for Edges {
    fn name(&self) -> &'static str {
        "edge-sum"
    }

    fn cpu_fwd(
        &self,
        nodes: &CpuStorage,
        layout: &Layout,
        weights: &CpuStorage,
        weights_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let factors = [values(nodes, layout)?, values(weights, weights_layout)?];
        Ok(self.accumulate::<RECEIVERS>(layout.shape().dims3()?.into(), factors))
    }

    fn bwd(
        &self,
        nodes: &Tensor,
        weights: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let (sizes, gradient) = (nodes.dims3()?.into(), gradient.contiguous()?);
        Ok((
            Some(weights.apply_op2_no_bwd(&gradient, &Gradient::<SENDERS>(self, sizes))?),
            Some(nodes.apply_op2_no_bwd(&gradient, &Gradient::<WEIGHTS>(self, sizes))?),
        ))
    }
}

/// The gradient of the edge sum for the senders or the weights. The array is the senders' shape.
struct Gradient<'a, const OF: usize>(&'a Edges, [usize; 3]);

impl<const OF: usize> CustomOp2 for Gradient<'_, OF> {
    fn name(&self) -> &'static str {
        "edge-sum-gradient"
    }

    fn cpu_fwd(
        &self,
        other: &CpuStorage,
        other_layout: &Layout,
        gradient: &CpuStorage,
        layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        Ok(self.0.accumulate::<OF>(self.1, [values(other, other_layout)?, values(gradient, layout)?]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layers::tests::assert_same_values_and_gradients;

    #[test]
    fn the_fused_sum_matches_the_plain_one() -> Result<()> {
        let edges = Edges::new(&[vec![3, 0], vec![1, 1], vec![0, 3]]);
        for channels in [3, 6, 32] {
            let mut fresh = learn::Weights::fresh(1);
            let (nodes, weights) = (
                fresh.get("nodes", &[3, 4, channels], 1.0, |_| 0.0)?,
                fresh.get("weights", &[6, channels], 1.0, |_| 0.0)?,
            );
            assert_same_values_and_gradients(
                &[&nodes, &weights],
                &edges.sum(&nodes, &weights)?,
                &edges.plain_sum(&nodes, &weights)?,
            )?;
        }
        Ok(())
    }
}
